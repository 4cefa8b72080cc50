//! The review queue, labels, and a judge's calibration. The labels are the script's own.

use std::collections::BTreeSet;

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

/// An answer says how it is to be judged. The model `strict`, or a rubric that says so, passes only the true ones.
fn judge_model() -> Fake {
    Fake::start(|request| {
        let is_strict = request.model() == "strict" || request.text.contains("Be strict");
        let passes = request.prompt().contains(if is_strict { "true" } else { "liked" });
        match request.model() {
            "down" => Reply::error(400, "No such model."),
            _ => Reply::chat(&json!({"reason": "My secret reason.", "score": u8::from(passes)}).to_string()),
        }
    })
}

/// So many of each kind, all different.
fn answers(kinds: &[(&str, u32)]) -> Vec<String> {
    kinds.iter().flat_map(|(kind, count)| (0..*count).map(move |number| format!("{kind} {number}"))).collect()
}

struct Judged {
    team: Team,
    fake: Fake,
    judge: String,
    flow: String,
    run: Value,
}

impl Judged {
    /// The evaluation is also an attempt on the draft's gate.
    fn new(kinds: &[(&str, u32)]) -> Self {
        let (team, fake) = (Team::new(), judge_model());
        team.connect("fake", &fake.url);
        let judge = team.evaluator(json!({"type": "judge", "rubric": "Good.", "model": "fake/lenient"}));
        let dataset = team.dataset_of(answers(kinds).iter().map(|input| json!({"input": input})).collect());
        let flow = team.flow(replying("live"));
        team.set_gate(&flow, json!({"enabled": true, "datasetId": dataset, "evaluatorIds": [judge]}));
        team.save(&flow, replying("{{ input }}"));
        let run = team.evaluated(&team.create(&format!("/flow-suites/{flow}/runs"), json!({"version": "draft"})));
        Self { team, fake, judge, flow, run }
    }

    fn path(&self, rest: &str) -> String {
        format!("/evaluators/{}{rest}", self.judge)
    }

    fn import(&self, csv: &str) -> Answer {
        self.team
            .call(&format!("POST {}", self.path("/labels/import")), json!({"csvFile": data_uri("labels.csv", csv)}))
    }

    fn import_truthfully(&self, kinds: &[(&str, u32)]) {
        let rows = answers(kinds).into_iter().map(|answer| format!("q;{answer};{}\n", answer.contains("true")));
        assert_eq!(
            self.import(&format!("My labels\nQuestion;Answer;Correct\n{}", rows.collect::<String>())).status,
            200
        );
    }

    fn measured(&self) -> Value {
        self.team.read_until(&self.path("/calibration"), |read| read["isMeasuring"] == false)
    }

    fn corrected(&self) -> Value {
        pick(&self.team.get(&format!("/evaluations/corrected/{}", id(&self.run))), "judges.0.variants.0")
    }
}

const AGREEMENT: &str = "agreement.rightPassed agreement.rightFailed agreement.wrongPassed agreement.wrongFailed";

#[test]
fn the_queue_is_random_and_blind_and_changes_no_verdict() {
    let judged = Judged::new(&[("true liked", 12), ("true", 3), ("false liked", 2), ("false", 3)]);
    let (team, gate) = (&judged.team, format!("/flow-drafts/{}", judged.flow));
    let before = team.get(&gate);
    let draw = || team.get(&judged.path("/queue?limit=100"))["items"].take();
    let (queue, mut seen) = (draw(), BTreeSet::new());
    assert_ne!(column(&queue, "item"), column(&draw(), "item"));
    assert!(["Pass", "Fail", "secret", "score"].iter().all(|word| !queue.to_string().contains(word)), "{queue}");

    let route = format!("POST {}", judged.path("/labels"));
    for item in items(&queue) {
        let answer = item["answer"].as_str().unwrap();
        team.ok(&route, json!({"item": item["item"], "label": "wrong"}));
        let word = if answer.contains("true") { "right" } else { "wrong" };
        let label = team.ok(&route, json!({"item": item["item"], "label": word}));
        assert_eq!(label["verdict"]["result"] == "Pass", answer.contains("liked"));
        seen.insert(answer);
    }
    assert_eq!((seen.len(), draw()), (20, json!([])));
    let calibration = judged.measured();
    assert_eq!(pick(&calibration, AGREEMENT), json!([12, 3, 2, 3]));
    assert_eq!(pick(&calibration, "labels sensitivity.rate specificity.rate"), json!([20, 0.8, 0.6]));
    let mistakes = team.get(&judged.path("/labels?misjudged=true"));
    assert!(items(&mistakes).iter().all(|it| (it["label"] == "right") == (it["verdict"]["result"] == "Fail")));
    assert_eq!((items(&mistakes).len(), judged.fake.calls()), (5, 20));
    assert_eq!((team.evaluated(&id(&judged.run)), team.get(&gate)), (judged.run.clone(), before));

    team.ok(&format!("DELETE {}/{}", judged.path("/labels"), id(&mistakes[0])), NOTHING);
    assert_eq!(column(&draw(), "answer"), json!([mistakes[0]["answer"]]));
    team.refuses(&route, json!({"item": format!("{}.20.0.0", id(&judged.run)), "label": "right"}), 404, "Answer");
}

#[test]
fn imported_labels_correct_the_pass_rate() {
    let judged = Judged::new(&[("liked", 160), ("other", 40)]);
    assert_eq!(judged.corrected(), NOTHING);
    judged.import_truthfully(&[("true liked", 28), ("true", 2), ("false liked", 9), ("false", 21)]);
    assert_eq!(pick(&judged.measured(), AGREEMENT), json!([28, 2, 9, 21]));
    let rates = pick(&judged.corrected(), "raw.rate corrected.rate corrected.low corrected.high");
    for (rate, expected) in items(&rates).iter().zip([0.8, 0.789474, 0.644052, 0.992674]) {
        assert!((rate.as_f64().unwrap() - expected).abs() < 1e-6, "{rates}");
    }
    let refusal = judged.import("input,answer,label\nq,new,right\nq,newer,so-so").refusal(400);
    assert!(refusal.contains("line 3: `so-so` is no label"), "{refusal}");
    assert_eq!(judged.measured()["labels"], 60);
}

#[test]
fn a_new_rubric_or_model_is_measured_on_the_same_labels() {
    let judged = Judged::new(&[("liked", 3), ("other", 1)]);
    let (team, edit) = (&judged.team, format!("PUT {}", judged.path("")));
    judged.import_truthfully(&[("true liked", 4), ("false liked", 1), ("false", 3)]);
    assert_eq!(pick(&judged.measured(), AGREEMENT), json!([4, 0, 1, 3]));
    let corrected = judged.corrected();
    for (change, agreement, calls) in [
        (json!({"name": "Renamed", "required": true}), [4, 0, 1, 3], 12),
        (json!({"rubric": "Be strict."}), [4, 0, 0, 4], 20),
        (json!({"rubric": "Good."}), [4, 0, 1, 3], 20),
        (json!({"model": "fake/strict"}), [4, 0, 0, 4], 28),
        (json!({"model": "fake/down"}), [0, 0, 0, 0], 36),
    ] {
        team.ok(&edit, change.clone());
        assert_eq!((pick(&judged.measured(), AGREEMENT), judged.fake.calls()), (json!(agreement), calls), "{change}");
        assert_eq!(judged.corrected(), corrected, "the run keeps the figures of its own judge");
    }
    team.ok(&format!("POST {}", judged.path("/calibration")), json!({}));
    let calibration = judged.measured();
    assert_eq!((pick(&calibration, "agreement.errored sensitivity"), judged.fake.calls()), (json!([8, null]), 44));
}
