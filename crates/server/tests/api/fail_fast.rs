//! Checks that fail fast.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

/// A gated flow whose rows expect their own number, from 1.
fn gated(team: &Team, rows: u32, live: Value, gate: Value) -> String {
    let cases = (1..=rows).map(|number| json!({"input": number.to_string(), "expected": number.to_string()}));
    let (flow, exact) = (team.flow(live), team.evaluator(json!({"type": "exact"})));
    let suite = json!({"enabled": true, "datasetId": team.dataset_of(cases.collect()), "evaluatorIds": [exact]});
    team.set_gate(&flow, with(suite, gate));
    flow
}

#[test]
fn ten_failures_of_400_are_refused_again_within_20_calls() {
    let fake = Fake::start(|request| {
        let is_wrong = request.model() == "new" && request.prompt().parse::<u32>().unwrap() % 40 == 0;
        Reply::chat(if is_wrong { "no" } else { request.prompt() })
    });
    let team = Team::new();
    team.connect("fake", &fake.url);
    let flow = gated(&team, 400, asking("fake/old"), json!({"threshold": 98}));
    team.save(&flow, asking("fake/new"));
    assert_eq!(pick(&team.check(&flow, json!({"suite": true})), "verdict.failed"), 10);

    let check = team.check(&flow, json!({"suite": true, "failFast": true}));
    println!("refused after {} calls", fake.calls() - 800);
    assert!(fake.calls() <= 820, "{}", fake.calls());
    let paths = "status verdict.result verdict.stoppedEarly summary.scores.draft.interval comparison.pValue";
    assert_eq!(pick(&check, paths), json!(["done", "failed", true, null, null]));
    assert_eq!(check["cases"][0]["question"], "40");
    team.refuses(&format!("POST /flow-drafts/{flow}/publish"), json!({}), 409, "failed, and was stopped early");

    team.save(&flow, asking("fake/mended"));
    assert_eq!(pick(&team.check(&flow, json!({"suite": true, "failFast": true})), "verdict.passed"), 400);
    team.ok(&format!("POST /flow-drafts/{flow}/publish"), json!({}));
    team.save(&flow, asking("fake/new"));
    team.refuses(&format!("POST /flow-drafts/{flow}/check"), json!({"failFast": true}), 400, "a threshold to miss");
}

#[test]
fn regressions_do_not_stop_it_while_later_fixes_could_outweigh_them() {
    let team = Team::with_settings(&[("RUN_CONCURRENCY", "1")]);
    let right_if = |test: &str| replying(&format!("{{{{ input if input | int {test} else 'no' }}}}"));
    let flow = gated(&team, 30, right_if("<= 15"), json!({"threshold": 0, "noRegression": "significant"}));
    team.save(&flow, right_if("> 15"));
    let check = team.check(&flow, json!({"suite": true, "failFast": true}));
    assert_eq!(pick(&check, "verdict.result comparison.regressed comparison.fixed"), json!(["passed", 15, 15]));
    assert_eq!(check["comparison"]["groups"], json!([{"beganAt": "answer", "regressed": 15, "fixed": 15}]));
}
