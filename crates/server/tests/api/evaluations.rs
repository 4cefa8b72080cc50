//! Evaluations: their scores, their versions, and their life in the background.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

fn numbered(count: usize) -> Value {
    (0..count).map(|number| json!({"input": format!("q{number}"), "expected": format!("q{number}")})).collect()
}

fn grade(evaluator: &str) -> Value {
    let schema = json!([{"property": evaluator, "type": if evaluator == "score" { "number" } else { "boolean" }, "required": true}]);
    json!({"type": "llm", "prompt": "Is {actualOutput} the same as {expectedOutput}?", "outputSchema": schema})
}

#[test]
fn every_rule_of_the_reference_scores_as_it_says() {
    let (team, fake) = (Team::new(), Fake::echo());
    team.connect("fake", &fake.url);
    let text = |operator, value| json!({"type": "text", "operator": operator, "value": value});
    let numeric = |measure, operator, value: Value| json!({"type": "numeric", "measure": measure, "operator": operator, "value": value});
    let table = [
        (text("ContainsAny", "spelt, RYE "), "Pass Fail"),
        (text("ContainsAll", "rye,loaf"), "Pass Fail"),
        (text("DoesNotContainAny", "rye,spelt"), "Fail Pass"),
        (text("DoesNotContainAll", "rye,spelt"), "Pass Pass"),
        (text("StartsWith", "RYE"), "Pass Fail"),
        (text("NotStartsWith", "rye"), "Fail Pass"),
        (json!({"type": "json", "operator": "IsValidJSON"}), "Fail Pass"),
        (json!({"type": "json", "operator": "IsNotValidJSON"}), "Pass Fail"),
        (numeric("responseLength", "equals", json!("8")), "Pass Fail"),
        (numeric("totalTokens", "notEquals", json!(15)), "Fail Fail"),
        (numeric("promptTokens", "greaterThan", json!(9)), "Pass Pass"),
        (numeric("completionTokens", "lessThan", json!(5)), "Fail Fail"),
        (numeric("apiLatency", "greaterThanOrEquals", json!(0)), "Pass Pass"),
        (numeric("llm", "lessThanOrEquals", json!(1e9)), "Pass Pass"),
        (numeric("chain", "lessThan", json!(0)), "Fail Fail"),
        (numeric("costUsd", "lessThan", json!(1)), "Error Error"),
    ];
    let evaluators: Value = table.iter().map(|(fields, _)| team.evaluator(fields.clone())).collect();
    let run = team.evaluate(json!({
        "datasetId": team.dataset(&[("  Rye loaf ", ""), (" True ", "")]),
        "chatflowId": json!([team.flow(asking("fake/m"))]).to_string(),
        "selectedSimpleEvaluators": evaluators.to_string(),
    }));
    for (index, (fields, expected)) in table.iter().enumerate() {
        assert_eq!(
            column(&run["results"], &format!("scores.{index}.result")),
            expected.split(' ').collect::<Value>(),
            "{fields}"
        );
    }
    assert_eq!(
        pick(&run, "name status passRate results.0.steps.0.model"),
        json!(["cases", "completed", 50.0, "fake/m"])
    );
}

#[test]
fn a_model_grades_with_the_connection_that_was_chosen() {
    let judge = Fake::start(|request| {
        Reply::chat(if request.text.contains("\"score\"") { r#"{"score": 1}"# } else { r#"{"pass": true}"# })
    });
    let team = Team::new();
    let (connection, flow) = (team.connect("judge", &judge.url), team.flow(replying("a")));
    let request = json!({
        "datasetId": team.dataset(&[("q", "a"), ("no expected answer", "")]), "chatflowId": [flow],
        "selectedSimpleEvaluators": [team.evaluator(json!({"type": "contains", "value": "a"}))],
        "selectedLLMEvaluators": [team.evaluator(grade("pass")), team.evaluator(grade("score"))],
    });
    let results = "scores.0.result scores.1.result scores.2.result";
    let ungraded = team.evaluate(request.clone());
    assert_eq!(
        pick(&ungraded["results"][0], "scores.0.result scores.1.message"),
        json!(["Pass", "The grading model could not be started."])
    );
    let graded = team.evaluate(with(request.clone(), json!({"credentialId": connection, "model": "j"})));
    assert_eq!(ungraded["passRate"], 33.33);
    assert_eq!(column(&graded["results"], results), json!([["Pass", "Pass", "Error"], ["Pass", "Error", "Error"]]));
    assert_eq!((judge.calls(), &graded["judge"]), (2, &json!("judge/j")));
    let foreign = team.outsider().connect("theirs", &judge.url);
    team.refused("POST /evaluations", with(request.clone(), json!({"credentialId": foreign, "model": "j"})), 404);
    team.refused("POST /evaluations", with(request.clone(), json!({"credentialId": connection})), 400);
    team.ok(&format!("PUT /workspaces/{}", id(&team.get("/workspaces")[0])), json!({"defaultJudge": "judge/usual"}));
    assert_eq!(team.evaluate(request)["judge"], "judge/usual");
}

#[test]
fn what_cannot_run_is_refused_and_nothing_is_saved() {
    let team = Team::new();
    let (flow, outsider) = (team.flow(replying("a")), team.outsider());
    let request = json!({"datasetId": team.dataset(&[("q", "a")]), "chatflowId": [flow]});
    for (more, status) in [
        (json!({"datasetId": null}), 400),
        (json!({"datasetId": team.dataset(&[])}), 400),
        (json!({"datasetId": outsider.dataset(&[("q", "a")])}), 404),
        (json!({"chatflowId": []}), 400),
        (json!({"chatflowId": flow}), 400),
        (json!({"chatflowId": ["../x"]}), 400),
        (json!({"chatflowId": ["x".repeat(65)]}), 400),
        (json!({"chatflowId": [flow, "unknown"]}), 404),
        (json!({"chatflowId": [outsider.flow(replying("a"))]}), 404),
        (json!({"selectedSimpleEvaluators": [outsider.evaluator(json!({"type": "exact"}))]}), 404),
        (json!({"versions": ["draft"]}), 409),
        (json!({"repeats": 0}), 400),
        (json!({"judgeSamples": 6}), 400),
    ] {
        team.refused("POST /evaluations", with(request.clone(), more), status);
    }
    team.key("evaluations:create agentflows:view").refused("POST /evaluations", request.clone(), 403);
    assert_eq!(team.get("/evaluations"), json!([]));
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"apikeyid": team.create("/apikey", json!({"keyName": "k"}))}));
    let unscored = team.evaluate(request);
    assert_eq!(
        pick(&unscored, "status verdict passRate results.0.output"),
        json!(["completed", "undecided", null, "a"])
    );
    assert_eq!(team.get(&format!("/chatmessage/{flow}")), json!([]));
}

#[test]
fn running_again_adds_a_version_of_what_is_there_now() {
    let team = Team::new();
    let (flow, dataset, exact) =
        (team.flow(replying("no")), team.dataset(&[("q", "yes")]), team.evaluator(json!({"type": "exact"})));
    let first = team.evaluate(
        json!({"name": "Nightly", "datasetId": dataset, "chatflowId": [flow], "selectedSimpleEvaluators": [exact]}),
    );
    let (again, outdated) = (format!("POST /evaluations/run-again/{}", id(&first)), || {
        team.get(&format!("/evaluations/is-outdated/{}", id(&first)))
    });
    team.ok(&format!("PUT /evaluators/{exact}"), json!({"name": "Renamed"}));
    assert_eq!((&first["passRate"], outdated()), (&json!(0.0), json!({"isOutdated": false, "changed": []})));
    team.ok(&format!("PUT /chatflows/{flow}"), json!({"flowData": replying("yes")}));
    team.ok(&format!("PUT /evaluators/{exact}"), json!({"ignoreCase": true}));
    team.create("/datasets/rows", json!({"datasetId": dataset, "input": "new", "output": "YES"}));
    assert_eq!(outdated(), json!({"isOutdated": true, "changed": ["dataset", "evaluators", "flows"]}));
    team.key("evaluations:run").refused(&again, NOTHING, 403);
    let [second, third] = ["evaluations:run", "evaluations:create"]
        .map(|key| team.evaluated(&id(&team.key(&format!("{key} chatflows:view")).ok(&again, NOTHING))));
    assert_eq!(pick(&second, "name version passRate"), json!(["Nightly", 2, 100.0]));
    let compared = team.get(&format!("/evaluations/compare?a={}&b={}", id(&first), id(&second)));
    assert_eq!(
        (pick(&compared, "verdict flips.0.a flips.0.b"), items(&compared["added"]).len()),
        (json!(["undecided", "no", "yes"]), 1)
    );
    team.ok(&format!("DELETE /chatflows/{flow}"), NOTHING);
    team.refused(&again, NOTHING, 404);
    team.ok(&format!("DELETE /evaluations/{}", id(&second)), NOTHING);
    assert_eq!(
        column(&team.get(&format!("/evaluations/versions/{}", id(&first)))["versions"], "version"),
        json!([1, 3])
    );
    assert_eq!(team.ok("PATCH /evaluations", json!({"ids": [third["id"]], "isDeleteAllVersion": true}))["affected"], 2);
    assert_eq!(team.get("/evaluations"), json!([]));
}

#[test]
fn flows_run_at_chosen_versions_and_every_repeat_is_paged_and_exported() {
    let team = Team::new();
    let flow = team.flow(replying("old"));
    let sha = team.save(&flow, replying("{{ input }}"))["lastPublished"]["sha"].take();
    let request = json!({"datasetId": team.dataset_of(numbered(300)), "chatflowId": [flow, flow], "versions": [sha, "draft"], "repeats": 2});
    let run =
        id(&team
            .evaluate(with(request, json!({"selectedSimpleEvaluators": [team.evaluator(json!({"type": "exact"}))]}))));
    let page = team.get(&format!("/evaluations/{run}?page=300&limit=1"));
    assert_eq!(column(&page["results"], "output repeat"), json!([["old", 0], ["old", 1], ["q299", 0], ["q299", 1]]));
    assert_eq!(
        pick(&page, "totalCases variants.1.name variants.1.againstFirst.verdict"),
        json!([300, "bakery (draft)", "better"])
    );
    assert_eq!(items(&team.get(&format!("/evaluations/export/{run}"))["results"]).len(), 1200);
    assert_eq!(team.call(&format!("GET /evaluations/export/{run}?format=csv"), NOTHING).text.lines().count(), 1201);
    team.refuses(&format!("GET /evaluations/compare?a={run}&b={run}"), NOTHING, 400, "variantA");
}

#[test]
fn rows_can_be_one_conversation() {
    let team = Team::new();
    let request = json!({"datasetId": team.dataset_of(numbered(3)), "chatflowId": [team.flow(replying("{{ history | length }}"))]});
    assert_eq!(column(&team.evaluate(request.clone())["results"], "output"), json!(["0", "0", "0"]));
    let run = team.evaluate(with(request, json!({"datasetAsOneConversation": true})));
    assert_eq!(column(&run["results"], "output"), json!(["0", "2", "4"]));
}

/// A model that answers `q0` to `q4` and live questions, and hangs on the rest until it is let go.
fn stuck() -> (Team, Fake, Value, Arc<AtomicBool>) {
    let (team, is_free) = (Team::new(), Arc::new(AtomicBool::new(false)));
    let free = is_free.clone();
    let fake = Fake::start(move |request| {
        // By arrival, since slices that run side by side do not ask in the order of the cases.
        let is_held = request.number > 4 && request.prompt() != "live" && !free.load(Ordering::SeqCst);
        if is_held { Reply::hang() } else { Reply::chat(request.prompt()) }
    });
    team.connect("fake", &fake.url);
    let request = json!({
        "datasetId": team.dataset_of(numbered(200)), "chatflowId": [team.flow(asking("fake/m"))],
        "selectedSimpleEvaluators": [team.evaluator(json!({"type": "exact"}))],
    });
    (team, fake, request, is_free)
}

#[test]
fn a_run_can_be_followed_cancelled_and_resumed_while_traffic_goes_on() {
    let (team, _fake, request, is_free) = stuck();
    let run = team.create("/evaluations", request.clone());
    let running = team.read_until(&format!("/evaluations/{run}"), |read| read["variants"][0]["cases"]["passed"] == 5);
    assert_eq!(pick(&running, "status passRate verdict completed"), json!(["pending", null, null, 5]));
    assert_eq!(team.ask(request["chatflowId"][0].as_str().unwrap(), "live")["text"], "live");
    let mut events = team.block_on(team.request(&format!("GET /evaluations/events/{run}")).send()).unwrap();
    let mut next = || String::from_utf8(team.block_on(events.chunk()).unwrap().unwrap().into()).unwrap();
    assert!(next().starts_with(r#"data: {"event":"progress""#));
    team.refused(&format!("POST /evaluations/resume/{run}"), NOTHING, 409);
    assert_eq!(
        pick(&team.ok(&format!("POST /evaluations/cancel/{run}"), NOTHING), "status verdict completed"),
        json!(["cancelled", "undecided", 5])
    );
    wait_until(|| next().contains(r#""event":"end""#));
    is_free.store(true, Ordering::SeqCst);
    team.ok(&format!("POST /evaluations/resume/{run}"), NOTHING);
    assert_eq!(pick(&team.evaluated(&run), "status verdict completed"), json!(["completed", "passed", 200]));
}

#[test]
fn a_run_goes_on_after_a_restart_with_what_it_began_with() {
    let (mut team, fake, request, is_free) = stuck();
    let run = team.create("/evaluations", request.clone());
    team.read_until(&format!("/evaluations/{run}"), |read| read["completed"] == 5);
    team.ok(&format!("DELETE /datasets/set/{}", request["datasetId"].as_str().unwrap()), NOTHING);
    team.ok(
        &format!("PUT /chatflows/{}", request["chatflowId"][0].as_str().unwrap()),
        json!({"flowData": replying("changed")}),
    );
    team.stop();
    is_free.store(true, Ordering::SeqCst);
    team.restart(&[]);
    assert_eq!(pick(&team.evaluated(&run), "status variants.0.cases.passed"), json!(["completed", 200]));
    let requests = fake.requests();
    assert_eq!(requests.iter().filter(|request| request.prompt() == requests[0].prompt()).count(), 1);
}

#[test]
fn a_run_does_not_go_on_through_a_connection_that_now_leads_elsewhere() {
    let ((mut team, _fake, request, _), other) = (stuck(), Fake::echo());
    let run = team.create("/evaluations", request);
    team.read_until(&format!("/evaluations/{run}"), |read| read["completed"] == 5);
    team.ok(&format!("PUT /credentials/{}", id(&team.get("/credentials")[0])), json!({"baseUrl": other.url}));
    team.restart(&[]);
    let ended = team.evaluated(&run);
    mentions(&ended["stopReason"], "A connection has changed");
    assert_eq!((pick(&ended, "status verdict"), other.calls()), (json!(["error", "undecided"]), 0));
}
