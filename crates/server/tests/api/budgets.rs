//! Usage, and the budget.

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::client::*;
use crate::team::Team;

/// Each call of `fake/m` costs a dollar, and each of `fake/judge` two.
fn priced(team: &Team) -> (Fake, String) {
    let fake = Fake::start(|request| {
        Reply::chat(if request.json["model"] == "judge" { r#"{"reason": "r", "score": 1}"# } else { "a" })
    });
    let prices = json!({"m": {"input": 100_000, "output": 0}, "judge": {"input": 200_000, "output": 0}});
    team.create("/credentials", json!({"name": "fake", "provider": "openai", "baseUrl": fake.url, "prices": prices}));
    (fake, team.flow(asking("fake/m")))
}

#[test]
fn usage_is_kept_by_day_flow_model_and_purpose() {
    let mut team = Team::new();
    let (_fake, flow) = priced(&team);
    team.owner().ok("PUT /usage/budget", json!({"monthlyUsd": 2.5}));
    let judge = team.evaluator(json!({"type": "judge", "rubric": "Is polite.", "model": "fake/judge"}));
    team.evaluate(
        json!({"datasetId": team.dataset(&[("q", "a"); 2]), "chatflowId": [flow], "selectedLLMEvaluators": [judge]}),
    );
    assert_eq!(pick(&team.get("/usage")["budget"], "spentUsd state"), json!([2.0, "near"]));
    for flow in [&flow, &flow, &team.flow(asking("fake/unpriced"))] {
        team.ask(flow, "q");
    }
    team.restart(&[]);
    let usage = team.get("/usage");
    let mut rows = items(&column(&usage["rows"], "purpose model calls inputTokens costUsd")).to_vec();
    rows.sort_by_key(ToString::to_string);
    let expected = json!([
        ["evaluation", "fake/m", 2, 20, 2.0],
        ["judge", "fake/judge", 2, 20, 4.0],
        ["live", "fake/m", 2, 20, 2.0],
        ["live", "fake/unpriced", 1, 10, null]
    ]);
    assert_eq!(
        (json!(rows), pick(&usage["budget"], "spentUsd unpricedCalls action state")),
        (expected, json!([4.0, 1, "warn", "over"]))
    );
    assert_eq!(team.audited().iter().filter(|action| *action == "budget.reached").count(), 1);
    assert_eq!(team.get("/usage?to=2001-01-01")["rows"], json!([]));
}

#[test]
fn running_out_stops_a_run_resumably_and_counts_against_no_model() {
    let team = Team::with_settings(&[("RUN_CONCURRENCY", "1")]);
    let ((fake, flow), owner) = (priced(&team), team.owner());
    owner.ok("PUT /usage/budget", json!({"monthlyUsd": 3, "action": "block"}));
    let request = json!({"datasetId": team.dataset(&[("q", "a"); 5]), "chatflowId": [flow], "selectedSimpleEvaluators": [team.evaluator(json!({"type": "exact"}))]});
    let run = team.evaluate(request.clone());
    assert_eq!(
        pick(&run, "status verdict variants.0.cases"),
        json!(["error", "undecided", {"total": 5, "passed": 3, "failed": 0, "errored": 0}])
    );
    mentions(&run["stopReason"], "budget");
    let resume = format!("POST /evaluations/resume/{}", id(&run));
    for (route, body) in [
        (&*resume, NOTHING),
        ("POST /evaluations", request),
        (&format!("POST /prediction/{flow}"), json!({"question": "q"})),
    ] {
        team.refuses(route, body, 429, "budget");
    }
    team.ask(&team.flow(replying("free")), "q");
    owner.ok("PUT /usage/budget", json!({"monthlyUsd": 5}));
    team.ok(&resume, NOTHING);
    assert_eq!((pick(&team.evaluated(&id(&run)), "status verdict"), fake.calls()), (json!(["completed", "passed"]), 5));
    team.refused(&format!("POST /prediction/{flow}"), json!({"question": "q"}), 429);
    team.advance(32 * 86_400);
    team.ask(&flow, "q");
}
