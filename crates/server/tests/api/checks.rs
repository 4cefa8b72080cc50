//! The Publish check.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

fn drafted(team: &Team, live: Value, draft: Value) -> String {
    let flow = team.flow(live);
    team.save(&flow, draft);
    flow
}

#[test]
fn recent_picked_and_typed_questions_go_to_both_sides() {
    let team = Team::with_settings(&[("CHECK_COUNT_MAX", "6")]);
    let flow = team.flow(replying("{{ input }} {{ history | length }}"));
    let (route, path) = (format!("POST /flow-drafts/{flow}/check"), format!("/flow-drafts/{flow}/check"));
    team.refuses(&route, NOTHING, 409, "no unpublished changes");
    team.save(&flow, replying("{{ input | upper }}  {{ 1 if input == 'c' else 0 }}"));
    team.refuses(&route, NOTHING, 400, "no questions");
    for question in ["a", "b", "c", " D", "Bearer abcdefghijkl0123", &"x".repeat(2001), "d"] {
        team.ok(&format!("POST /prediction/{flow}"), json!({"question": question, "chatId": "one"}));
    }
    let check = team.check(&flow, json!({"questions": ["typed"]}));
    assert_eq!(
        column(&check["cases"], "question same"),
        json!([["d", true], ["Bearer [redacted]", true], ["c", false], ["b", true], ["typed", true]])
    );
    assert_eq!(
        pick(&check, "status total completed verdict summary.same summary.changed summary.scores.draft.passRate"),
        json!(["done", 5, 5, null, 4, 1, null])
    );
    assert_eq!(pick(&check["cases"][0], "live.text draft.text"), json!(["d 0", "D  0"]));
    let first = team.get(&format!("{path}/history?limit=1&q=D"));
    let rest = team.get(&format!("{path}/history?q=D&cursor={}", first["nextCursor"].as_str().unwrap()));
    assert_eq!((column(&rest["items"], "text"), &rest["nextCursor"]), (json!(["Bearer [redacted]", " D"]), &NOTHING));
    let picked = team.check(&flow, json!({"questionIds": [rest["items"][1]["id"]]}));
    assert_eq!(column(&picked["cases"], "question"), json!([" D"]));
    assert_eq!(
        pick(&team.get(&path), "unavailable limits.maxCount liveEmpty check.id questions.3.text"),
        json!([null, 6, false, picked["id"], "b"])
    );
    for bad in [
        json!({"count": 7}),
        json!({"count": 1, "datasetId": "x"}),
        json!({"questions": ["x".repeat(2001)]}),
        json!({"threshold": 99.5}),
        json!({"threshold": 101}),
    ] {
        team.refused(&route, bad, 400);
    }
    assert_eq!(items(&team.get(&format!("/chatmessage/{flow}"))).len(), 14);
    team.advance(32 * 60);
    wait_until(|| team.call(&format!("GET {path}/{}", id(&check)), NOTHING).status == 404);
}

#[test]
fn recorded_runs_are_replayed_and_a_dataset_is_refused() {
    let team = Team::new();
    let gate = json!({"enabled": true, "datasetId": team.dataset(&[("q", "a")]), "evaluatorIds": [team.evaluator(json!({"type": "exact"}))]});
    for (start, more) in [
        ("form", json!({})),
        ("webhook", json!({})),
        ("schedule", json!({"schedule": {"cron": "* * * * *", "input": "tick"}})),
    ] {
        let flow_data = |text| with(replying(text), with(more.clone(), json!({"start": start})));
        let flow = drafted(&team, flow_data("{{ input }}"), flow_data("{{ input }}!"));
        let input = match start {
            "form" => team.ok(&format!("POST /prediction/{flow}"), json!({"form": {"loaf": "rye"}}))["text"].take(),
            "webhook" => team.ok(&format!("POST /webhook/{flow}"), json!({"order": 7}))["text"].take(),
            _ => {
                team.advance(61);
                team.read_until(&format!("/executions/{flow}"), |runs| !runs[0].is_null())[0]["output"].take()
            }
        };
        assert_eq!(
            column(&team.check(&flow, NOTHING)["cases"], "live.text draft.text"),
            json!([[input, format!("{}!", input.as_str().unwrap())]])
        );
        let refusal = format!(
            "A dataset check asks each row as a chat message. This flow starts with a {start}, so it cannot use a dataset."
        );
        assert_eq!(
            team.refused(&format!("POST /flow-drafts/{flow}/check"), json!({"datasetId": gate["datasetId"]}), 400),
            refusal
        );
        assert_eq!(
            team.refused(&format!("PUT /flow-drafts/{flow}/settings"), json!({"publishGate": gate}), 400),
            refusal
        );
        assert_eq!(team.get(&format!("/flow-drafts/{flow}"))["publishGate"]["datasetId"], NOTHING);
    }
}

#[test]
fn a_dataset_check_scores_both_sides_against_the_mark() {
    let team = Team::new();
    let long = "x".repeat(4000);
    let flow = drafted(&team, replying("no"), replying("{{ input }}"));
    let mut rows = vec![("a", "a"); 6];
    let whole = format!("{long}end");
    rows.extend([(&*whole, "end"), ("b", "c"), ("no expected answer", ""), ("", "no input")]);
    let (dataset, contains) = (team.dataset(&rows), team.evaluator(json!({"type": "contains"})));
    team.create("/datasets/rows", json!({"datasetId": dataset, "input": "", "output": ""}));
    team.create("/datasets/rows", json!({"datasetId": dataset, "input": "off", "enabled": false}));
    let request = json!({"datasetId": dataset, "evaluatorIds": [contains]});
    let check = team.check(&flow, request.clone());
    assert_eq!(
        pick(&check["verdict"], "result threshold passRate passed failed errored"),
        json!(["failed", 100.0, 70.0, 7, 1, 2])
    );
    assert_eq!(
        pick(&check, "summary.scores.live.passRate summary.errors comparison.verdict matchesPublishGate"),
        json!([0.0, 1, "better", false])
    );
    assert!(
        check["summary"]["scores"]["draft"]["interval"]["low"].as_f64().is_some_and(|low| (low - 0.3968).abs() < 1e-4)
    );
    assert_eq!(
        pick(&check["cases"][6], "expected draft.text draft.scores"),
        json!(["end", long, [{"id": contains, "name": "contains", "result": "Pass"}]])
    );
    let verdict = |more| team.check(&flow, with(request.clone(), more))["verdict"]["result"].take();
    assert_eq!(
        [json!({"threshold": 70}), json!({"threshold": 71}), json!({"threshold": 0, "evaluatorIds": []})].map(verdict),
        ["passed", "failed", "failed"]
    );
}

#[test]
fn a_rate_that_rounds_to_100_does_not_pass_at_100() {
    let team = Team::new();
    let flow = team.create("/chatflows", json!({"name": "new"}));
    team.save(&flow, replying("a"));
    let dataset = team.dataset(&[vec![("q", "a"); 2000], vec![("q", "b")]].concat());
    let check =
        team.check(&flow, json!({"datasetId": dataset, "evaluatorIds": [team.evaluator(json!({"type": "exact"}))]}));
    assert_eq!(pick(&check, "verdict.result verdict.passRate total cases.0.live"), json!(["failed", 99.9, 2001, null]));
}

#[test]
fn roles_see_and_send_only_what_their_view_keys_allow() {
    let team = Team::new();
    let flow = drafted(&team, replying("a"), replying("b"));
    let (dataset, exact) = (
        team.dataset(&[("Hidden question", "Hidden answer")]),
        team.evaluator(json!({"name": "Secret check", "type": "exact"})),
    );
    let (route, request) =
        (format!("POST /flow-drafts/{flow}/check"), json!({"datasetId": dataset, "evaluatorIds": [exact]}));
    team.key("chatflows:update evaluators:view").refuses(&route, request.clone(), 403, "datasets:view");
    team.key("chatflows:update datasets:view").refuses(&route, request.clone(), 403, "evaluators:view");
    assert_eq!(team.get(&format!("/flow-drafts/{flow}/check"))["check"], NOTHING);
    team.check(&flow, request);
    let read = |keys: &str| team.key(keys).get(&format!("/flow-drafts/{flow}/check"))["check"].take();
    let no_datasets = read("chatflows:view evaluators:view");
    assert_eq!(
        pick(&no_datasets, "cases.0.question cases.0.draft.scores.0.name verdict.passRate"),
        json!(["", "Secret check", 0.0])
    );
    assert!(!no_datasets.to_string().contains("Hidden"));
    assert_eq!(
        pick(&read("chatflows:view datasets:view")["cases"][0], "expected draft.scores"),
        json!(["Hidden answer", [{"result": "Fail"}]])
    );
}

#[test]
fn one_check_runs_at_a_time_and_can_be_stopped() {
    let (team, fake) = (Team::new(), Fake::start(|_| Reply::hang()));
    team.connect("fake", &fake.url);
    let flow = drafted(&team, replying("a"), asking("fake/m"));
    let (path, request) = (format!("/flow-drafts/{flow}/check"), json!({"questions": ["q"]}));
    let check = team.create(&path, request.clone());
    team.refuses(&format!("POST {path}"), request.clone(), 409, "already running");
    team.save(&flow, replying("b"));
    assert_eq!(
        pick(&team.ok(&format!("DELETE {path}/{check}"), NOTHING), "status completed draftChanged"),
        json!(["stopped", 0, true])
    );
    assert_eq!(team.check(&flow, request)["status"], "done");
}

#[test]
fn a_check_sends_no_effect() {
    let (team, fake) = (Team::new(), Fake::start(|_| Reply::text(200, "sent")));
    let posting = |more| json!({"steps": [{"http": with(json!({"url": fake.url, "method": "POST"}), more)}]});
    let flow = drafted(&team, posting(json!({})), posting(json!({"id": "order", "stub": "stubbed"})));
    assert_eq!(
        team.get(&format!("/flow-drafts/{flow}/check"))["riskySteps"],
        json!([{"step": "order", "inTests": "stubbed"}])
    );
    let case = team.check(&flow, json!({"questions": ["q"]}))["cases"][0].take();
    mentions(&case["live"]["error"], "safeInTests");
    assert_eq!((&case["draft"]["text"], fake.calls()), (&json!("stubbed"), 0));
    assert_eq!((&team.ask(&flow, "q")["text"], fake.calls()), (&json!("sent"), 1));
}
