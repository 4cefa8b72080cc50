//! A lock also holds the judge and the prices that a gate draws on.

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::client::*;
use crate::team::Team;

#[test]
fn a_locked_gates_judge_cannot_be_swapped() {
    let verdict = |request: &evalgate_testkit::Request| {
        Reply::chat(&json!({"reason": "So.", "score": u8::from(request.model() == "lenient")}).to_string())
    };
    let (team, fake, elsewhere) = (Team::new(), Fake::start(verdict), Fake::start(verdict));
    let (owner, connection) = (team.owner(), team.connect("fake", &fake.url));
    let (flow, judge) =
        (team.flow(asking("fake/lenient")), team.evaluator(json!({"type": "judge", "rubric": "Polite."})));
    let lenient = team.get(&format!("/flow-versions/{flow}"))["liveSha"].take();
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"flowData": asking("fake/strict")}));
    let gate =
        json!({"enabled": true, "locked": true, "datasetId": team.dataset(&[("q", "a")]), "evaluatorIds": [judge]});
    assert_eq!(owner.set_gate(&flow, gate)["publishGate"]["judgeModel"], "fake/strict");
    team.ok(&format!("POST /flow-drafts/{flow}/rollback"), json!({"sha": lenient}));
    team.save(&flow, replying("Go away."));
    assert_eq!(team.check(&flow, json!({"suite": true}))["verdict"]["result"], "failed");
    let grader = team.connect("grader", &fake.url);
    owner.set_gate(&flow, json!({"judgeModel": "grader/strict"}));
    team.refuses(
        &format!("PUT /credentials/{grader}"),
        json!({"baseUrl": elsewhere.url}),
        403,
        "the judge of the locked",
    );
    team.refuses(&format!("DELETE /credentials/{grader}"), NOTHING, 403, "the judge of the locked");
    team.ok(&format!("PUT /credentials/{connection}"), json!({"prices": {"strict": {"input": 1, "output": 1}}}));
    owner.ok(&format!("PUT /credentials/{grader}"), json!({"baseUrl": elsewhere.url}));
    assert!(team.audited().ends_with(&["gate.testSetChanged".into(), "connection.repointed".into()]));
}

#[test]
fn a_pass_on_cost_belongs_to_its_prices() {
    let (team, fake) = (Team::new(), Fake::echo());
    let (flow, priced) =
        (team.flow(replying("live")), |usd: u32| json!({"prices": {"m": {"input": usd, "output": usd}}}));
    let edit = format!("PUT /credentials/{}", team.connect("fake", &fake.url));
    let cheap = team.evaluator(json!({"type": "numeric", "measure": "costUsd", "operator": "lessThan", "value": 0.01}));
    team.set_gate(&flow, json!({"enabled": true, "datasetId": team.dataset(&[("q", "a")]), "evaluatorIds": [cheap]}));
    team.save(&flow, asking("fake/m"));
    team.ok(&edit, priced(0));
    assert_eq!(team.check(&flow, json!({"suite": true}))["verdict"]["result"], "passed");
    team.ok(&edit, priced(9000));
    team.refuses(&format!("POST /flow-drafts/{flow}/publish"), NOTHING, 409, "A connection has changed");
    team.owner().set_gate(&flow, json!({"locked": true}));
    team.refuses(&edit, priced(0), 403, "the prices of the locked");
    let twin = with(json!({"name": "twin", "provider": "openai", "baseUrl": fake.url}), priced(0));
    team.refuses("POST /credentials", twin, 403, "the prices of the locked");
}
