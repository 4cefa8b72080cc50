//! What is the owner's alone: overriding a gate, and changing a locked one or anything that it draws on.

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::client::*;
use crate::gated::*;
use crate::team::Team;

#[test]
fn only_the_owner_locks_and_overrides() {
    let it = Gated::new();
    let (owner, admin, settings, publish) =
        (it.team.owner(), it.team.person("admin"), it.route("PUT", "/settings"), it.route("POST", "/publish"));
    admin.refused(&settings, json!({"publishGate": {"locked": true}}), 403);
    owner.set_gate(&it.flow, json!({"locked": true}));
    for change in [json!({"enabled": false}), json!({"threshold": 0}), json!({"locked": false})] {
        admin.refused(&settings, json!({"publishGate": change}), 403);
    }
    let overriding = json!({"override": {"reason": "The oven is on fire."}});
    [&admin, &it.team].iter().for_each(|other| drop(other.refused(&publish, overriding.clone(), 403)));
    owner.refuses(&publish, json!({"override": {"reason": " "}}), 400, "reason");
    owner.refused(&publish, NOTHING, 409);
    let version = owner.ok(&publish, overriding)["version"].take();
    assert_eq!(
        version["override"],
        json!({"by": "owner@bakery.example", "reason": "The oven is on fire.", "block": NO_RESULT})
    );
    assert_eq!(it.team.audited().last().unwrap(), "flow.overridden");
    let path = format!("/flow-versions/{}", it.flow);
    it.team.ok(&it.route("POST", "/rollback"), json!({"sha": it.team.get(&path)["versions"][1]["sha"]}));
    assert_eq!(it.team.get(&format!("{path}/{}", version["sha"].as_str().unwrap()))["override"], version["override"]);
}

#[test]
fn a_lock_also_holds_what_the_gate_points_at() {
    let it = Gated::new();
    let owner = it.team.owner();
    owner.set_gate(&it.flow, json!({"locked": true}));
    let (evaluator, rows) =
        (format!("PUT /evaluators/{}", it.evaluator), format!("PUT /datasets/set/{}/rows", it.dataset));
    for (route, body) in [
        (evaluator.clone(), json!({"type": "regex", "value": "."})),
        (evaluator.replace("PUT", "DELETE"), NOTHING),
        (it.row("PUT"), json!({"enabled": false})),
        (it.row("DELETE"), NOTHING),
        (rows.clone(), json!({"csvFile": data_uri("a.csv", "a,a")})),
        (format!("DELETE /datasets/set/{}", it.dataset), NOTHING),
        (format!("PUT /workspaces/{}", id(&it.team.get("/workspaces")[0])), json!({"defaultJudge": "kind/judge"})),
        (format!("PUT /chatflows/{}", it.flow), json!({"name": "Another"})),
        (format!("DELETE /chatflows/{}", it.flow), NOTHING),
    ] {
        it.team.refuses(&route, body, 403, "Only the owner");
    }
    it.team.ok(&evaluator, json!({"name": "Renamed"}));
    it.team.ok(&rows, json!({"csvFile": data_uri("a.csv", "a,a\nb,b\nc,c\nd,d")}));
    let answer = it.team.ask(&it.flow, "q");
    let rating = it.team.create("/feedback", json!({"messageId": answer["chatMessageId"], "rating": "THUMBS_UP"}));
    for (way, body) in [
        ("", json!({"input": "easy"})),
        ("", json!({"csvFile": data_uri("a.csv", "easy,easy")})),
        ("/from-message", json!({"messageId": answer["chatMessageId"]})),
        ("/from-execution", json!({"executionId": answer["executionId"]})),
        ("/from-ratings", json!({"flowId": it.flow, "rating": "THUMBS_UP", "days": 1, "feedbackIds": [rating]})),
    ] {
        it.team.refuses(
            &format!("POST /datasets/rows{way}"),
            with(body, json!({"datasetId": it.dataset})),
            403,
            "Only the owner",
        );
    }
    owner.ok(&it.row("DELETE"), NOTHING);
    assert_eq!(it.team.audited().last().unwrap(), "gate.testSetChanged");
}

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
fn a_judge_that_a_row_brings_to_a_locked_gate_survives_a_rollback() {
    let (team, fake) = (Team::new(), Fake::echo());
    team.connect("fake", &fake.url);
    let (owner, flow, dataset) = (team.owner(), team.flow(asking("fake/lenient")), team.dataset(&[("q", "a")]));
    let lenient = team.get(&format!("/flow-versions/{flow}"))["liveSha"].take();
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"flowData": asking("fake/strict")}));
    let evaluators = [team.evaluator(json!({"type": "contains"}))];
    let gate = json!({"enabled": true, "locked": true, "datasetId": dataset, "evaluatorIds": evaluators});
    assert!(owner.set_gate(&flow, gate)["publishGate"]["judgeModel"].is_null());
    let judged = json!({"datasetId": dataset, "input": "b", "evaluators": [{"type": "judge", "rubric": "Polite."}]});
    owner.ok("POST /datasets/rows", judged);
    team.ok(&format!("POST /flow-drafts/{flow}/rollback"), json!({"sha": lenient}));
    assert_eq!(team.get(&format!("/flow-drafts/{flow}"))["publishGate"]["judgeModel"], "fake/strict");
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

#[test]
fn a_run_keeps_the_prices_that_it_began_with() {
    let (mut team, fake) =
        (Team::new(), Fake::start(|it| if it.number == 0 { Reply::hang() } else { Reply::chat("a") }));
    let (flow, priced) =
        (team.flow(replying("live")), |usd: u32| json!({"prices": {"m": {"input": usd, "output": usd}}}));
    let edit = format!("PUT /credentials/{}", team.connect("fake", &fake.url));
    let cheap = team.evaluator(json!({"type": "numeric", "measure": "costUsd", "operator": "lessThan", "value": 0.01}));
    team.set_gate(&flow, json!({"enabled": true, "datasetId": team.dataset(&[("q", "a")]), "evaluatorIds": [cheap]}));
    team.save(&flow, asking("fake/m"));
    team.ok(&edit, priced(9000));
    let check = team.create(&format!("/flow-drafts/{flow}/check"), json!({"suite": true}));
    wait_until(|| fake.calls() == 1);
    team.ok(&edit, priced(0));
    team.restart(&[]);
    assert_eq!(team.checked(&flow, &check)["verdict"]["result"], "failed");
}

#[test]
fn a_lock_holds_while_the_flow_is_empty_and_for_rows_that_are_disabled() {
    let (team, fake) = (Team::new(), Fake::echo());
    let (grader, dataset) = (team.connect("grader", &fake.url), team.dataset(&[("q", "a")]));
    team.ok("POST /datasets/rows", json!({"datasetId": dataset, "input": "hard", "enabled": false}));
    let (flow, judge) = (
        team.create("/chatflows", json!({"name": "Empty"})),
        team.evaluator(json!({"type": "judge", "rubric": "Kind."})),
    );
    let gate = json!({"enabled": true, "locked": true, "datasetId": dataset, "evaluatorIds": [judge]});
    let owner = team.owner();
    owner.set_gate(&flow, gate);
    team.save(&flow, asking("grader/lenient"));
    let verdict = team.check(&flow, json!({"suite": true}))["verdict"].take();
    assert_eq!((&verdict["errored"], fake.calls()), (&json!(1), 1), "the draft judged itself: {verdict}");
    team.ok(&format!("DELETE /flow-drafts/{flow}"), NOTHING);
    owner.set_gate(&flow, json!({"judgeModel": "grader/strict"}));
    team.refuses(&format!("DELETE /credentials/{grader}"), NOTHING, 403, "the judge of the locked");
    let asked_only = json!({"csvFile": data_uri("a.csv", "q,a")});
    team.refuses(&format!("PUT /datasets/set/{dataset}/rows"), asked_only, 403, "the rows of the locked");
}
