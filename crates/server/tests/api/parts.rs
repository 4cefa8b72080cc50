//! Tags and evaluators on a server: the gate's rules on them, the grid's filters, and the challenge.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::client::*;
use crate::gated::{Gated, parrot};
use crate::team::Team;

fn cases() -> Value {
    json!([
        {"id": "a", "input": "a", "expected": "a", "tags": ["Safety"]},
        {"id": "b", "input": "b", "expected": "no", "tags": ["safety", "money"]},
        {"id": "c", "input": "safety", "expected": "safety", "tags": ["money"]},
    ])
}

#[test]
fn the_grid_is_narrowed_to_a_tag_or_to_what_an_evaluator_did_not_pass() {
    let team = Team::new();
    let checks = [json!({"name": "has", "type": "contains"}), json!({"name": "long", "type": "regex", "value": ".."})];
    let order = json!({"datasetId": team.dataset_of(cases()), "chatflowId": [team.flow(parrot())], "selectedSimpleEvaluators": checks.map(|it| team.evaluator(it))});
    let run = id(&team.evaluate(order));
    for (query, ids) in [
        ("tag=SAFETY", json!(["a", "b"])),
        ("evaluator=has", json!(["b"])),
        ("evaluator=long&tag=money", json!(["b"])),
        ("tag=safe", json!([])),
    ] {
        assert_eq!(column(&team.get(&format!("/evaluations/grid/{run}?{query}"))["cases"], "caseId"), ids, "{query}");
    }
}

#[test]
fn a_rule_on_a_tag_binds_every_kind_of_attempt_and_its_removal_is_a_lowering() {
    let it = Gated::new();
    let settings = it.route("PUT", "/settings");
    let dataset = it.team.dataset_of(cases());
    it.team.set_gate(&it.flow, json!({"datasetId": dataset, "threshold": 50}));
    it.test();
    assert_eq!(it.block(), NOTHING);
    it.team.refuses(&settings, json!({"publishGate": {"tags": {"safty": 100}}}), 400, "did you mean `safety`");
    it.team.refuses(&settings, json!({"publishGate": {"tags": {"safety": 0.9}}}), 400, "a percentage");
    it.team.set_gate(&it.flow, json!({"tags": {"safety": 100}}));
    mentions(&it.block(), "settings have changed");
    // An evaluation has no such rule of its own, and is held to the gate's.
    it.team.evaluate(json!({"datasetId": dataset, "chatflowId": [it.flow], "versions": ["draft"], "selectedSimpleEvaluators": [it.evaluator]}));
    mentions(&it.block(), "for the tag `safety` needs 2 of 2 cases");
    it.team.set_gate(&it.flow, json!({"tags": {}}));
    assert_eq!(it.team.audited().iter().filter(|action| *action == "gate.lowered").count(), 2);
}

#[test]
fn a_mean_cannot_be_moved_to_another_evaluator_by_renaming() {
    let (it, judge) = (Gated::new(), Fake::start(|_| Reply::chat(r#"{"reason": "So.", "score": 0.9}"#)));
    it.team.connect("judge", &judge.url);
    let fields = |name: &str| json!({"name": name, "type": "judge", "rubric": "Kind.", "model": "judge/m"});
    let tone = it.team.evaluator(fields("tone"));
    it.team.set_gate(&it.flow, json!({"evaluatorIds": [tone], "means": {"tone": 0.8}}));
    it.test();
    assert_eq!(it.block(), NOTHING);
    it.team.ok(&format!("PUT /evaluators/{tone}"), fields("style"));
    mentions(&it.block(), "The test set has changed");
    it.team.refuses(&it.route("POST", "/check"), json!({"suite": true}), 400, "unknown evaluator `tone`");
}

#[test]
fn a_challenge_asks_no_judge_unless_it_is_told_to() {
    let (it, judge) = (Gated::new(), Fake::start(|_| Reply::chat(r#"{"reason": "So.", "score": 0}"#)));
    it.team.connect("judge", &judge.url);
    let route = format!("/flow-suites/{}/challenge", it.flow);
    let ban = it.team.evaluator(json!({"type": "contains", "not": true, "value": "darn"}));
    let strict = it.team.evaluator(json!({"type": "judge", "rubric": "Right.", "model": "judge/m"}));
    it.team.set_gate(&it.flow, json!({"evaluatorIds": [ban, strict], "count": "cases"}));
    let by_rules = it.team.get(&route);
    assert_eq!(
        (pick(&by_rules, "verdict judging.calls"), &by_rules["decoys"][0]["percent"], judge.calls()),
        (json!(["failed", 12]), &json!(100.0), 0)
    );
    let judged = it.team.ok(&format!("POST {route}"), NOTHING);
    assert_eq!((pick(&judged, "verdict judging"), judge.calls()), (json!(["passed", null]), 12));
}
