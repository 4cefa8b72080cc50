//! The gate: its settings, its refusals word for word, and every way to Live.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::client::*;
use crate::gated::*;
use crate::team::Team;

#[test]
fn only_a_pass_of_this_draft_lets_it_through() {
    let it = Gated::new();
    it.is_blocked(NO_RESULT);
    assert_eq!(it.team.save(&it.flow, replying("a b c"))["publishGate"]["block"], NO_RESULT);
    assert_eq!(it.team.check(&it.flow, it.request())["matchesPublishGate"], true);
    it.is_blocked("Publish needs a passing test set at 100%. The last result was 75% and failed.");
    it.team.save(&it.flow, parrot());
    let check = it.test();
    let released = it.publish();
    let result = &released["status"]["publishGate"]["result"];
    assert_eq!(
        pick(result, "checkId draftHash verdict passRate passed threshold"),
        json!([check["id"], released["version"]["sha"], "passed", 100.0, 4, 100.0])
    );
    assert_eq!(
        (it.block(), it.attempts(), &it.team.ask(&it.flow, "q")["text"]),
        (NOTHING, json!(["passed", "failed"]), &json!("q"))
    );
    it.team.save(&it.flow, replying("next"));
    let unrelated = id(&it.team.check(&it.flow, json!({})));
    it.team.advance(3600);
    wait_until(|| it.team.call(&it.route("GET", &format!("/check/{unrelated}")), NOTHING).status == 404);
    assert_eq!(it.team.get(released["version"]["runPath"].as_str().unwrap())["id"], check["id"]);
    assert_eq!(it.team.ok(&it.route("DELETE", ""), NOTHING)["publishGate"]["block"], NOTHING);
}

#[test]
fn each_change_after_a_pass_has_its_own_refusal() {
    type Change = fn(&Gated) -> Value;
    let changes: [(&str, Change); 12] = [
        ("The draft has", |it| it.team.save(&it.flow, replying("{{ input }}."))),
        ("The test set settings have", |it| {
            it.team.set_gate(&it.flow, json!({"datasetId": it.team.dataset(&[("a", "a")])}))
        }),
        ("The test set settings have", |it| {
            it.team.set_gate(&it.flow, json!({"evaluatorIds": [it.team.evaluator(json!({"type": "exact"}))]}))
        }),
        ("The test set settings have", |it| it.team.set_gate(&it.flow, json!({"repeats": 2}))),
        ("The test set has", |it| it.team.ok(&it.row("PUT"), json!({"output": "A"}))),
        ("The test set has", |it| it.team.ok(&it.row("PUT"), json!({"enabled": false}))),
        ("The test set has", |it| it.team.ok(&it.row("DELETE"), NOTHING)),
        ("The test set has", |it| it.team.ok("POST /datasets/rows", json!({"datasetId": it.dataset, "input": "e"}))),
        ("The test set has", |it| it.team.ok(&format!("PUT /evaluators/{}", it.evaluator), json!({"not": true}))),
        ("The test set has", |it| it.team.ok(&format!("DELETE /evaluators/{}", it.evaluator), NOTHING)),
        ("The test set has", |it| it.team.ok(&format!("DELETE /datasets/set/{}", it.dataset), NOTHING)),
        ("The answer post-processing has", |it| it.team.save(&it.flow, with(parrot(), json!({"postProcess": "x"})))),
    ];
    for (what, change) in changes {
        let it = Gated::new();
        it.test();
        change(&it);
        it.is_blocked(&changed(what));
    }
    let it = Gated::new();
    it.test();
    let block = it.team.set_gate(&it.flow, json!({"threshold": 90}))["publishGate"]["block"].take();
    assert_eq!(block, changed("The test set settings have").replace("at 100%", "at 90%"));
    it.team.set_gate(&it.flow, json!({"threshold": 100}));
    assert_eq!(it.team.ok(&it.route("DELETE", ""), NOTHING)["publishGate"]["block"], changed("The draft has"));
}

#[test]
fn what_was_not_tested_may_change() {
    let it = Gated::new();
    let long = |end: &str| json!({"input": format!("{}{end}", "x".repeat(4000)), "output": format!("{}{end}", "x".repeat(4000))});
    it.team.ok(&it.row("PUT"), long("a"));
    it.test();
    it.team.ok(&it.row("PUT"), json!({"output": long("b")["output"]}));
    it.is_blocked(&changed("The test set has"));
    it.team.ok(&it.row("PUT"), long("a"));
    it.team.ok(&format!("PUT /evaluators/{}", it.evaluator), json!({"name": "Renamed"}));
    it.team.ok(&format!("PUT /datasets/set/{}", it.dataset), json!({"name": "Renamed"}));
    it.team.create("/datasets/rows", json!({"datasetId": it.dataset, "input": "not asked", "enabled": false}));
    it.team.ok(
        &format!("PUT /chatflows/{}", it.flow),
        with(it.team.get(&format!("/chatflows/{}", it.flow)), json!({"name": "Renamed"})),
    );
    it.publish();
}

#[test]
fn a_check_with_other_settings_neither_earns_nor_replaces_a_pass() {
    let it = Gated::new();
    let (same_rows, never) =
        (it.team.dataset(&[("a", "a")]), it.team.evaluator(json!({"type": "exact", "value": "never"})));
    let others = [
        with(it.request(), json!({"threshold": 50})),
        with(it.request(), json!({"datasetId": same_rows})),
        with(it.request(), json!({"evaluatorIds": [it.evaluator, never]})),
        json!({"questions": ["a"], "evaluatorIds": [it.evaluator]}),
    ];
    let run_others = || {
        others.iter().for_each(|other| assert_eq!(it.team.check(&it.flow, other.clone())["matchesPublishGate"], false))
    };
    run_others();
    it.is_blocked(NO_RESULT);
    it.test();
    run_others();
    it.publish();
}

#[test]
fn the_latest_attempt_decides_and_none_is_served_from_a_cache() {
    let fake = Fake::start(|request| match request.number / 4 {
        1 => Reply::chat("?"),
        3 => Reply::hang(),
        _ => Reply::chat(request.prompt()),
    });
    let it = Gated::new();
    it.team.connect("fake", &fake.url);
    it.team.save(&it.flow, asking("fake/m"));
    it.test();
    it.test();
    it.is_blocked("Publish needs a passing test set at 100%. The last result was 0% and failed.");
    it.test();
    let hanging = id(&it.team.ok(&it.route("POST", "/check"), it.request()));
    it.is_blocked(NO_RESULT);
    wait_until(|| fake.calls() == 16);
    it.team.ok(&it.route("DELETE", &format!("/check/{hanging}")), NOTHING);
    it.is_blocked(NO_RESULT);
    it.test();
    assert_eq!(it.attempts(), json!(["passed", "stopped", "passed", "failed", "passed"]));
    it.publish();
}

#[test]
fn a_result_that_cannot_be_saved_leaves_the_gate_shut() {
    for (table, survives_restart) in [("attempts", true), ("runs", false)] {
        let mut it = Gated::new();
        it.test();
        let condition = if table == "runs" { "NEW.status <> 'running'" } else { "true" };
        it.team.trigger(&format!("BEFORE UPDATE ON {table}"), condition, "UPDATE workspaces SET name = NULL");
        assert_eq!(
            pick(&it.test(), "status error verdict"),
            json!(["failed", "The test set result could not be saved.", null])
        );
        it.is_blocked(NOT_SAVED);
        if survives_restart {
            it.team.drop_trigger();
        }
        it.team.restart(&[]);
        wait_until(|| it.attempts() == json!(["unsaved", "passed"]));
        it.is_blocked(NOT_SAVED);
    }
}

#[test]
fn a_plain_evaluation_under_the_gates_settings_counts_either_way() {
    let it = Gated::new();
    let request = json!({"datasetId": it.dataset, "chatflowId": [it.flow], "versions": ["draft"], "selectedSimpleEvaluators": [it.evaluator]});
    for other in [
        json!({"datasetAsOneConversation": true}),
        json!({"repeats": 2}),
        json!({"versions": ["live"]}),
        json!({"selectedSimpleEvaluators": []}),
    ] {
        it.team.evaluate(with(request.clone(), other));
    }
    it.is_blocked(NO_RESULT);
    it.team.save(&it.flow, replying("a"));
    it.team.evaluate(with(request.clone(), json!({"threshold": 0})));
    it.is_blocked("Publish needs a passing test set at 100%. The last result was 25% and failed.");
    it.team.save(&it.flow, parrot());
    let run =
        it.team.evaluated(&it.team.create(&format!("/flow-suites/{}/runs", it.flow), json!({"version": "draft"})));
    assert_eq!(it.publish()["version"]["runId"], run["id"]);
    for route in [format!("DELETE /evaluations/{}", id(&run)), format!("POST /evaluations/resume/{}", id(&run))] {
        assert_eq!(it.team.call(&route, NOTHING).json["code"], "EVIDENCE");
    }
}

#[test]
fn a_suite_is_kept_and_runs_with_the_gate_off() {
    let it = Gated::new();
    let runs = format!("/flow-suites/{}/runs", it.flow);
    let sha = it.team.set_gate(&it.flow, json!({"enabled": false, "repeats": 3}))["lastPublished"]["sha"].take();
    it.publish();
    let [old, live] =
        [json!({"version": sha}), json!({})].map(|request| it.team.evaluated(&it.team.create(&runs, request)));
    assert_eq!(
        [pick(&old, "verdict total"), pick(&live, "verdict total")],
        [json!(["failed", 12]), json!(["passed", 12])]
    );
    assert_eq!((column(&it.team.get(&runs), "version"), it.attempts()), (json!([2, 1]), json!([])));
}

#[test]
fn count_required_and_no_regression_each_decide() {
    let it = Gated::new();
    let short = it.team.evaluator(
        json!({"name": "Short", "type": "numeric", "measure": "responseLength", "operator": "lessThan", "value": 9}),
    );
    it.team.save(&it.flow, replying("a b c"));
    let verdict = |gate: Value| {
        it.team.set_gate(&it.flow, gate);
        pick(&it.test()["verdict"], "result passRate")
    };
    assert_eq!(verdict(json!({"threshold": 80, "evaluatorIds": [it.evaluator, short]})), json!(["passed", 87.5]));
    assert_eq!(verdict(json!({"count": "cases"})), json!(["failed", 75.0]));
    assert_eq!(verdict(json!({"threshold": 50})), json!(["passed", 75.0]));
    it.team.ok(&format!("PUT /evaluators/{}", it.evaluator), json!({"required": true}));
    it.test();
    mentions(&it.block(), "The last result was 75% and failed. The required evaluator `contains` failed on case");
    assert!(!it.team.key("chatflows:view").ok(&it.route("GET", ""), NOTHING).to_string().contains("contains"));
    it.team.ok(&format!("PUT /evaluators/{}", it.evaluator), json!({"required": false}));
    it.test();
    it.publish();
    it.team.save(&it.flow, replying("b c d"));
    assert_eq!(verdict(json!({"noRegression": "any"})), json!(["failed", 75.0]));
    mentions(&it.block(), "1 case regressed");
    assert_eq!(verdict(json!({"noRegression": "significant"})), json!(["passed", 75.0]));
    let first = it.team.get(&format!("/flow-versions/{}", it.flow))["versions"][1]["sha"].take();
    it.team.ok(&it.route("POST", "/rollback"), json!({"sha": first}));
    mentions(&it.block(), "Live has changed since that check.");
}

#[test]
fn a_pass_belongs_to_its_connection_and_its_judge() {
    let verdict = |_: &evalgate_testkit::Request| Reply::chat(r#"{"reason": "fine", "score": 1}"#);
    let (it, model, judge, elsewhere) = (Gated::new(), Fake::echo(), Fake::start(verdict), Fake::start(verdict));
    let [model_id, judge_id] = [("model", &model), ("judge", &judge)]
        .map(|(name, fake)| format!("PUT /credentials/{}", it.team.connect(name, &fake.url)));
    let workspace = format!("PUT /workspaces/{}", id(&it.team.get("/workspaces")[0]));
    it.team.set_gate(
        &it.flow,
        json!({"evaluatorIds": [it.team.evaluator(json!({"type": "judge", "rubric": "Is polite."}))]}),
    );
    it.team.save(&it.flow, asking("model/m"));
    mentions(&it.test()["cases"][0]["draft"]["scores"], "could not be started");
    it.team.ok(&workspace, json!({"defaultJudge": "judge/a"}));
    it.test();
    for (route, change, undo, what) in [
        (&model_id, json!({"baseUrl": elsewhere.url}), json!({"baseUrl": model.url}), "A connection has"),
        (&judge_id, json!({"baseUrl": elsewhere.url}), json!({"baseUrl": judge.url}), "The judge has"),
        (&workspace, json!({"defaultJudge": "judge/b"}), json!({"defaultJudge": "judge/a"}), "The judge has"),
    ] {
        it.team.ok(route, change);
        it.is_blocked(&changed(what));
        it.team.ok(route, undo);
    }
    it.team.ok(&model_id, json!({"apiKey": "a-new-key"}));
    it.publish();
    let repoint = json!({"baseUrl": elsewhere.url, "apiKey": ""});
    it.team.refuses(&model_id, repoint.clone(), 403, "Only the owner");
    it.team.refused(&model_id.replace("PUT", "DELETE"), NOTHING, 403);
    it.team.owner().ok(&model_id, repoint);
    assert!(it.team.audited().ends_with(&["gate.connectionChanged".to_owned(), "connection.repointed".to_owned()]));
}

#[test]
fn turning_it_on_is_refused_for_each_reason() {
    let mut it = Gated::new();
    let (flow, outsider) = (it.team.flow(parrot()), it.team.outsider());
    let (route, on) = (format!("PUT /flow-drafts/{flow}/settings"), with(it.request(), json!({"enabled": true})));
    let gate = |more: Value| json!({"publishGate": with(on.clone(), more)});
    let unaskable = it.team.dataset_of(json!([{"input": "", "expected": "a"}, {"input": "q", "enabled": false}]));
    for (body, status, message) in [
        (
            with(gate(json!({})), json!({"publishInstantly": true})),
            400,
            "Turn off Publish instantly before requiring a passing test set.",
        ),
        (gate(json!({"datasetId": unaskable})), 400, "This dataset has no questions the check can ask."),
        (gate(json!({"datasetId": outsider.dataset(&[("q", "a")])})), 404, "Dataset not found."),
        (gate(json!({"evaluatorIds": [outsider.evaluator(json!({"type": "exact"}))]})), 404, "Evaluator not found."),
        (gate(json!({"evaluatorIds": []})), 400, "Choose at least one evaluator for the passing test set."),
        (gate(json!({"threshold": 50.5})), 400, "`threshold` must be a whole number from 0 to 100."),
    ] {
        assert_eq!(it.team.refused(&route, body, status), message);
    }
    it.team.refused(&route, gate(json!({"threshold": ""})), 400);
    for keys in ["chatflows:update datasets:view", "chatflows:update evaluators:view"] {
        it.team.key(keys).refused(&route, gate(json!({})), 403);
    }
    let harness = it.team.create("/chatflows", json!({"name": "h", "type": "HARNESS", "flowData": replying("a")}));
    it.team.refuses(&format!("PUT /flow-drafts/{harness}/settings"), gate(json!({})), 400, "harness");
    it.team.save(&harness, parrot());
    assert_eq!(
        pick(&it.team.check(&harness, it.request()), "verdict.result matchesPublishGate"),
        json!(["passed", false])
    );
    assert_eq!(
        pick(
            &it.team.get(&format!("/flow-drafts/{flow}")),
            "publishInstantly publishGate.enabled publishGate.datasetId"
        ),
        json!([false, false, null])
    );
    let instant = it.team.refused(&it.route("PUT", "/settings"), json!({"publishInstantly": true}), 400);
    assert_eq!(instant, "Turn off the passing test set before turning on Publish instantly.");
    let own = it.team.dataset_of(json!([{"input": "q", "evaluators": [{"type": "exact", "value": "q"}]}]));
    it.team.set_gate(&it.flow, json!({"datasetId": own, "evaluatorIds": [], "threshold": null}));
    it.team.restart(&[("DRAFTS", "off")]);
    assert_eq!(it.team.refused(&route, gate(json!({})), 400), "Drafts are off on this server.");
    assert_eq!(it.team.refused(&it.route("PUT", ""), json!({"flowData": replying("side door")}), 409), NO_RESULT);
}

#[test]
fn it_can_always_be_turned_off_and_that_is_audited() {
    let it = Gated::new();
    let flow = it.team.create("/chatflows", json!({"name": "agent", "type": "AGENTFLOW", "flowData": parrot()}));
    let (spare, it) = (it.team.evaluator(json!({"type": "exact"})), Gated { flow, ..it });
    it.team.set_gate(&it.flow, with(it.request(), json!({"enabled": true, "evaluatorIds": [it.evaluator, spare]})));
    it.team.ok(&format!("DELETE /evaluators/{spare}"), NOTHING);
    assert_eq!(it.team.ok(&it.route("GET", ""), NOTHING)["publishGate"]["evaluatorIds"][1], spare);
    it.team.set_gate(&it.flow, it.request());
    let status = it.team.save(&it.flow, with(parrot(), json!({"start": "form"})));
    it.is_blocked("A dataset check asks each row as a chat message. This flow starts with a form, so it cannot use a dataset. Turn off the passing test set before you publish.");
    it.team.key("agentflows:update").set_gate(&it.flow, with(status["publishGate"].clone(), json!({"enabled": false})));
    it.publish();
    let actions: Vec<String> = it.team.audited().into_iter().filter(|action| action.starts_with("gate")).collect();
    assert_eq!(actions, ["gate.on", "gate.on", "gate.testSetChanged", "gate.lowered", "gate.off"]);
}

#[test]
fn a_direct_update_goes_through_the_gate() {
    let it = Gated::new();
    let (route, update) =
        (format!("PUT /chatflows/{}", it.flow), |flow_data| json!({"name": "Renamed", "flowData": flow_data}));
    assert_eq!(it.team.refused(&route, update(parrot()), 409), NO_RESULT);
    it.test();
    assert_eq!(it.team.refused(&route, update(replying("other")), 409), changed("The draft has"));
    assert_eq!(it.team.get(&format!("/chatflows/{}", it.flow))["name"], "bakery");
    assert_eq!(pick(&it.team.ok(&route, update(parrot())), "name hasDraft"), json!(["Renamed", false]));
}

#[test]
fn a_broken_live_does_not_keep_its_repair_from_passing() {
    let (team, fake) = (Team::new(), Fake::start(|_| Reply::error(401, "wrong key")));
    team.connect("fake", &fake.url);
    let (flow, dataset, evaluator) =
        (team.flow(asking("fake/m")), team.dataset(&[("a", "a"); 40]), team.evaluator(json!({"type": "exact"})));
    team.set_gate(&flow, json!({"enabled": true, "datasetId": dataset, "evaluatorIds": [evaluator]}));
    team.save(&flow, parrot());
    let it = Gated { team, flow, dataset, evaluator };
    let check = it.test();
    mentions(&check["stopReason"], "wrong key");
    it.publish();
    it.team.save(&it.flow, asking("fake/m"));
    assert_eq!(it.test()["status"], "failed");
    it.is_blocked(NO_RESULT);
}

#[test]
fn redaction_earns_no_pass() {
    let (team, secret) = (Team::new(), "sk-abcdefghij0123456789");
    let evaluators = [
        json!({"type": "contains", "not": true}),
        json!({"type": "text", "operator": "DoesNotContainAny", "value": "{{ vars.hidden }}"}),
        json!({"type": "contains", "not": true, "value": secret}),
    ];
    let file =
        json!([{"input": "Your key?", "expected": secret, "vars": {"hidden": secret}, "evaluators": evaluators}]);
    let dataset =
        team.ok("POST /datasets/set", json!({"name": "Leaks", "csvFile": data_uri("a.json", file.to_string())}));
    mentions(&dataset["notes"], "[redacted] in 1 row");
    let run = team.evaluate(json!({"datasetId": dataset["id"], "chatflowId": [team.flow(replying(secret))]}));
    assert_eq!(column(&run["results"][0]["scores"], "result"), json!(["Error", "Error", "Fail"]));
}
