//! The server plans a run by the rules of the command line.

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::client::*;
use crate::gated::{Gated, parrot};
use crate::team::Team;

const MISSPELT: &str = "{{ inptu }}";
const REFUSAL: &str = "unknown name `inptu`";

#[test]
fn an_evaluation_with_a_misspelt_name_is_refused_before_it_starts() {
    let team = Team::new();
    let dataset = team.dataset_of(json!([{"input": "a", "expected": "a", "vars": {"city": "Leeds"}}]));
    let request = |template, evaluator| {
        let (flow, evaluator) = (team.flow(replying(template)), team.evaluator(evaluator));
        json!({"datasetId": dataset, "chatflowId": [flow], "selectedSimpleEvaluators": [evaluator]})
    };
    team.refuses("POST /evaluations", request(MISSPELT, json!({"type": "contains"})), 400, REFUSAL);
    team.refuses("POST /evaluations", request("a", json!({"type": "contains", "value": MISSPELT})), 400, REFUSAL);
    assert_eq!(team.get("/evaluations"), json!([]));
    let sound = team.evaluate(request("{{ city }}", json!({"type": "exact", "value": "{{ city }}"})));
    assert_eq!(sound["verdict"], "passed");
}

#[test]
fn a_misspelt_name_refuses_a_drafts_check_but_not_the_repair_of_live() {
    let gated = Gated::new();
    gated.team.save(&gated.flow, replying(MISSPELT));
    for request in [json!({"suite": true}), gated.request()] {
        gated.team.refuses(&gated.route("POST", "/check"), request, 400, REFUSAL);
    }
    assert_eq!(gated.attempts(), json!([]));

    let broken = gated.team.flow(replying(MISSPELT));
    gated.team.save(&broken, parrot());
    assert_eq!(gated.team.check(&broken, gated.request())["verdict"]["hasPassed"], true);
}

#[test]
fn a_check_that_only_errors_held_back_is_undecided_and_opens_no_gate() {
    let (gated, fake) = (Gated::new(), Fake::start(|_| Reply::error(500, "down")));
    gated.team.connect("fake", &fake.url);
    for (draft, is_undecided) in [(asking("fake/m"), json!(true)), (replying("wrong!"), NOTHING)] {
        gated.team.save(&gated.flow, draft);
        assert_eq!(pick(&gated.test(), "verdict.hasPassed verdict.isUndecided"), json!([false, is_undecided]));
        gated.team.refused(&gated.route("POST", "/publish"), NOTHING, 409);
    }
}
