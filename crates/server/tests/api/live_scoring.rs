//! Scoring a sample of live answers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

fn score(team: &Team, flow: &str, percent: u32, evaluator: &str) {
    team.ok(&format!("PUT /flow-scoring/{flow}"), json!({"percent": percent, "evaluatorIds": [evaluator]}));
}

fn settled(team: &Team, flow: &str) -> Value {
    team.read_until(&format!("/flow-scoring/{flow}"), |read| read["waiting"] == 0)
}

fn kind() -> Value {
    json!({"type": "judge", "rubric": "Kind.", "model": "fake/judge"})
}

const PASS: &str = r#"{"reason": "Kind.", "score": 1}"#;

#[test]
fn each_version_gets_a_rate_and_failures_become_rows() {
    let team = Team::new();
    let flow = team.flow(replying("{{ input if input != 'boom' else input.x.y }}"));
    let polite = team.evaluator(json!({"type": "contains", "value": "please"}));
    team.ask(&flow, "before it is on");
    score(&team, &flow, 100, &polite);
    for question in ["rye please", "buns please", "cake"] {
        team.ask(&flow, question);
    }
    assert_ne!(team.call(&format!("POST /prediction/{flow}"), json!({"question": "boom"})).status, 200);
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"flowData": replying("No.")}));
    team.ask(&flow, "tea please");
    let versions = settled(&team, &flow)["versions"].take();
    let counts = column(&versions, "answers.total answers.passed answers.failed answers.errored");
    assert_eq!(counts, json!([[4, 2, 1, 1], [1, 0, 1, 0]]));
    assert_eq!(versions[1]["sha"], team.get(&format!("/flow-versions/{flow}"))["liveSha"]);
    assert_eq!(column(&team.get(&format!("/flow-scoring/{flow}/failures")), "input"), json!(["tea please", "cake"]));
    assert_eq!(column(&team.get(&format!("/flow-scoring/{flow}/failures?errors=true")), "input"), json!(["boom"]));

    let dataset = team.dataset(&[]);
    let add =
        || team.ok("POST /datasets/rows/from-failures", json!({"datasetId": dataset, "flowId": flow}))["count"].take();
    assert_eq!([add(), add()], [2, 0]);
    let rows = column(&team.rows(&dataset), "input needsExpectedAnswer sourceRejectedAnswer");
    assert_eq!(rows, json!([["cake", true, "cake"], ["tea please", true, "No."]]));

    team.ok(&format!("PUT /evaluators/{polite}"), json!({"value": "thanks"}));
    assert_eq!(pick(&settled(&team, &flow), "versions outdated"), json!([[], 5]));
    team.ok(&format!("DELETE /chatmessage/{flow}"), NOTHING);
    assert_eq!(settled(&team, &flow)["outdated"], 0);
}

#[test]
fn only_a_share_is_scored_and_only_by_evaluators_that_can() {
    let team = Team::new();
    let (flow, any) = (team.flow(replying("Hello")), team.evaluator(json!({"type": "contains", "value": "H"})));
    score(&team, &flow, 50, &any);
    (0..40).for_each(|_| drop(team.ask(&flow, "Hi")));
    let scored = settled(&team, &flow)["versions"][0]["answers"]["total"].as_u64().unwrap();
    assert!((1..40).contains(&scored), "{scored}");
    for (evaluator, words) in [
        (json!({"type": "contains"}), "expected output"),
        (json!({"type": "llm", "sample": "Correctness"}), "expected output"),
        (json!({"type": "judge", "rubric": "Kind."}), "give it a `model`"),
        (kind(), "unknown connection"),
    ] {
        let request = json!({"percent": 10, "evaluatorIds": [team.evaluator(evaluator)]});
        team.refuses(&format!("PUT /flow-scoring/{flow}"), request, 400, words);
    }
}

#[test]
fn judging_stops_at_the_budget() {
    let (team, fake) = (Team::new(), Fake::start(|_| Reply::chat(PASS)));
    let prices = json!({"judge": {"input": 100_000, "output": 0}});
    team.create("/credentials", json!({"name": "fake", "provider": "openai", "baseUrl": fake.url, "prices": prices}));
    team.owner().ok("PUT /usage/budget", json!({"monthlyUsd": 2, "action": "warn"}));
    let flow = team.flow(replying("Hello"));
    score(&team, &flow, 100, &team.evaluator(kind()));
    for _ in 0..5 {
        team.ask(&flow, "Hi");
        settled(&team, &flow);
    }
    assert_eq!(pick(&settled(&team, &flow), "versions.0.answers.total skipped isPaused"), json!([2, 3, true]));
    let usage = pick(&team.get("/usage"), "rows.0.purpose budget.spentUsd");
    assert_eq!((usage, fake.calls()), (json!(["scoring", 2.0]), 2));
}

#[test]
fn no_user_waits_for_the_judge_and_a_restart_loses_nothing() {
    let answers = Arc::new(AtomicBool::new(false));
    let is_up = answers.clone();
    let fake = Fake::start(move |_| if is_up.load(Ordering::SeqCst) { Reply::chat(PASS) } else { Reply::hang() });
    let mut team = Team::new();
    team.connect("fake", &fake.url);
    let flow = team.flow(replying("Hello"));
    score(&team, &flow, 100, &team.evaluator(kind()));
    assert_eq!(team.ask(&flow, "Hi")["text"], "Hello");
    wait_until(|| fake.calls() == 1);
    answers.store(true, Ordering::SeqCst);
    team.restart(&[]);
    assert_eq!(pick(&team.get(&format!("/flow-scoring/{flow}")), "waiting versions"), json!([1, []]));
    team.advance(601);
    assert_eq!(pick(&settled(&team, &flow), "versions.0.answers.passed versions.0.answers.total"), json!([1, 1]));
}
