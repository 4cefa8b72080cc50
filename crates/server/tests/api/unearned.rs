//! Ways in which a server could give a pass that was not earned, or carry an effect out twice.

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::client::*;
use crate::gated::Gated;
use crate::team::Team;

#[test]
fn a_locked_gate_stays_shut_for_a_blank_reply() {
    let gated = Gated::new();
    let ban = gated.team.evaluator(json!({"type": "contains", "not": true}));
    gated.team.owner().set_gate(&gated.flow, json!({"evaluatorIds": [ban], "locked": true}));
    gated.team.save(&gated.flow, replying("{{ '' }}"));
    assert_eq!(pick(&gated.test(), "verdict.result verdict.errored"), json!(["failed", 4]));
    gated.team.refused(&gated.route("POST", "/publish"), NOTHING, 409);
}

#[test]
fn a_locked_gate_stays_shut_when_live_had_an_outage_on_the_cases_that_fail() {
    let (team, model) =
        (Team::new(), Fake::start(|it| if it.prompt() == "a" { Reply::chat("a") } else { Reply::error(503, "down") }));
    team.connect("model", &model.url);
    let flow = team.flow(asking("model/m"));
    let gate = json!({
        "enabled": true, "locked": true, "threshold": 0, "noRegression": "any",
        "datasetId": team.dataset(&[("a", "a"), ("b", "b"), ("c", "c")]),
        "evaluatorIds": [team.evaluator(json!({"type": "exact"}))],
    });
    team.owner().set_gate(&flow, gate);
    team.save(&flow, replying("a"));
    let check = team.check(&flow, json!({"suite": true}));
    assert_eq!(
        team.get(&format!("/flow-drafts/{flow}/check/{}/report", id(&check)))["summary"]["verdict"],
        "undecided"
    );
    team.refuses(
        &format!("POST /flow-drafts/{flow}/publish"),
        NOTHING,
        409,
        "2 cases did not pass and may have regressed",
    );
    // A draft that passes those cases cannot have regressed on them.
    team.save(&flow, replying("{{ input }}"));
    team.check(&flow, json!({"suite": true}));
    team.ok(&format!("POST /flow-drafts/{flow}/publish"), NOTHING);
}

#[test]
fn a_caller_is_never_invited_to_repeat_an_effect() {
    let (team, service) = (Team::new(), Fake::start(|_| Reply::text(200, "sent")));
    let model = Fake::start(|request| Reply::error(if request.prompt() == "down" { 503 } else { 400 }, "no"));
    team.connect("model", &model.url);
    let generate = json!({"generate": {"model": "model/m"}});
    let acting = team.flow(json!({"steps": [{"http": {"url": service.url, "method": "POST"}}, generate]}));
    let harmless = team.flow(json!({"steps": [{"http": {"url": service.url}}, generate]}));
    for (flow, question, of_openai, of_prediction) in [
        (&acting, "down", 424, 424),
        (&acting, "wrong", 424, 424),
        (&harmless, "down", 502, 502),
        (&harmless, "wrong", 424, 502),
    ] {
        let chat = json!({"model": flow, "messages": [{"role": "user", "content": question}]});
        team.refused("POST /v1/chat/completions", chat, of_openai);
        team.refused(&format!("POST /prediction/{flow}"), json!({"question": question}), of_prediction);
    }
}

#[test]
fn what_a_file_is_refused_for_is_refused_here_too() {
    let team = Team::new();
    let schema = json!({"name": "a", "type": "jsonSchema", "schema": {"price": {"type": "number"}}});
    team.refuses("POST /evaluators", schema, 400, "checks nothing");
    team.refuses("POST /chatflows", json!({"name": "a", "flowData": replying("{{ input | uppr }}")}), 400, "`uppr`");
}

#[test]
fn a_run_shows_its_notes_and_what_a_retry_replaced() {
    let (team, model) = (Team::new(), Fake::start(|it| Reply::chat(if it.number == 0 { "<think>" } else { "a" })));
    team.connect("model", &model.url);
    let ban = team.evaluator(json!({"type": "contains", "not": true}));
    let request = json!({
        "datasetId": team.dataset(&[("q", r#"["a", "b"]"#)]), "chatflowId": [team.flow(asking("model/m"))],
        "selectedSimpleEvaluators": [ban],
    });
    let run = id(&team.evaluate(request));
    team.ok(&format!("POST /evaluations/resume/{run}"), NOTHING);
    team.evaluated(&run);
    let grid = team.get(&format!("/evaluations/grid/{run}?filter=flaky"));
    assert_eq!(pick(&grid, "variants.0.retried cases.0.cells.0.flaky"), json!([1, true]));
    mentions(&grid["notes"], "`match: any`");
}

#[test]
fn a_default_connection_needs_only_its_name_and_keeps_its_thinking_setting() {
    let team = Team::new();
    let created = team.ok("POST /credentials", json!({"name": "groq", "apiKey": "a-key", "thinking": "unopened"}));
    let changed = team.ok(&format!("PUT /credentials/{}", id(&created)), json!({"retries": 1}));
    assert_eq!(pick(&changed, "provider thinking"), json!(["groq", "unopened"]));
    team.refuses("POST /credentials", json!({"name": "azure"}), 400, "needs `baseUrl`");
}
