//! Scoring an evaluation's stored answers again.

use evalgate_testkit::Fake;
use serde_json::json;

use crate::client::*;
use crate::team::Team;

#[test]
fn a_regrade_calls_no_flow_and_never_opens_a_gate() {
    let (team, fake) = (Team::new(), Fake::echo());
    team.connect("fake", &fake.url);
    let (flow, dataset) = (team.flow(replying("live")), team.dataset(&[("rye bread", "rye"), ("bun", "bun")]));
    let [exact, contains] = ["exact", "contains"].map(|kind| team.evaluator(json!({"type": kind})));
    team.set_gate(&flow, json!({"enabled": true, "datasetId": dataset, "evaluatorIds": [contains]}));
    team.save(&flow, asking("fake/m"));
    let request = json!({"datasetId": dataset, "chatflowId": [flow], "versions": ["draft"]});
    let first = team.evaluate(with(request, json!({"selectedSimpleEvaluators": [exact]})));
    assert_eq!(pick(&first, "verdict passRate"), json!(["failed", 50.0]));

    let path = format!("/evaluations/regrade/{}", id(&first));
    let regraded = team.evaluated(&team.create(&path, json!({"evaluatorIds": [contains]})));
    assert_eq!(pick(&regraded, "verdict regradeOf variants.0.usage.calls"), json!(["passed", first["id"], 0]));
    assert_eq!((column(&regraded["results"], "output"), fake.calls()), (json!(["rye bread", "bun"]), 2));
    assert_eq!(team.evaluated(&id(&first)), first);
    assert_eq!(team.get(&format!("/flow-drafts/{flow}/attempts")), json!([]));
    team.refuses(&format!("POST /flow-drafts/{flow}/publish"), json!({}), 409, "no result for this draft");

    team.ok(&format!("DELETE /flow-drafts/{flow}"), NOTHING);
    let again = team.evaluated(&team.create(&path, json!({"threshold": 50})));
    assert_eq!((pick(&again, "verdict passRate version"), fake.calls()), (json!(["passed", 50.0, 2]), 2));
}
