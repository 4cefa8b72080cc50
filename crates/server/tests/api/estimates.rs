//! Estimates for each way of starting a run.

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::client::*;
use crate::team::Team;

#[test]
fn an_estimate_calls_nothing_and_learns_from_an_earlier_run() {
    let (team, fake) = (Team::new(), Fake::start(|_| Reply::chat(r#"{"reason": "Fine.", "score": 1}"#)));
    let prices = json!({"m": {"input": 1000, "output": 2000}, "judge": {"input": 1000, "output": 0}});
    team.create("/credentials", json!({"name": "fake", "provider": "openai", "baseUrl": fake.url, "prices": prices}));
    let (flow, dataset) = (team.flow(asking("fake/m")), team.dataset(&[("a", "a"), ("b", "b"), ("c", "c")]));
    let judge = team.evaluator(json!({"type": "judge", "rubric": "Kind.", "model": "fake/judge", "samples": 2}));
    team.set_gate(&flow, json!({"enabled": true, "datasetId": dataset, "evaluatorIds": [judge]}));
    let request = json!({"datasetId": dataset, "chatflowId": [flow], "selectedLLMEvaluators": [judge]});

    let guessed = team.ok("POST /evaluations/estimate", request.clone());
    assert_eq!(
        column(&guessed["models"], "model calls isGuess"),
        json!([["fake/m", 3, true], ["fake/judge", 6, true]])
    );
    assert_eq!((fake.calls(), team.get("/evaluations")), (0, json!([])));

    let run = id(&team.evaluate(request.clone()));
    team.save(&flow, asking("fake/unpriced"));
    for (route, body, expected) in [
        ("/evaluations/estimate".to_owned(), with(request, json!({"repeats": 2})), json!([6, 18, 180, 90, 240])),
        (format!("/evaluations/run-again/{run}/estimate"), json!({}), json!([3, 9, 90, 45, 120])),
        (format!("/evaluations/regrade/{run}/estimate"), json!({}), json!([3, 6, 60, 30, 60])),
        (format!("/flow-suites/{flow}/estimate"), json!({}), json!([3, 9, 90, 45, 120])),
        (format!("/flow-drafts/{flow}/check/estimate"), json!({"suite": true}), json!([6, 18, 180, 90, null])),
        (format!("/flow-drafts/{flow}/check/estimate"), json!({"questions": ["a"]}), json!([2, 2, 20, 10, null])),
    ] {
        let mut estimate = team.ok(&format!("POST {route}"), body);
        estimate["mills"] = json!(estimate["costUsd"].as_f64().map(|usd| (usd * 1000.0).round() as u64));
        assert_eq!(pick(&estimate, "executions calls inputTokens outputTokens mills"), expected, "{route}");
        assert_eq!(estimate["basedOn"], json!([run]));
    }
    assert_eq!((fake.calls(), team.get(&format!("/flow-drafts/{flow}/attempts"))), (9, json!([])));
}
