//! Trying something before it is relied on: an evaluator, a connection, a file and a definition.

use evalgate_testkit::{Fake, FakeSmtp, Reply};
use serde_json::{Value, json};

use crate::client::*;
use crate::team::Team;

const TRY: &str = "POST /evaluators/try";
const PREVIEW: &str = "POST /datasets/preview";
const PARSE: &str = "POST /chatflows/parse";

fn trial(evaluator: Value) -> Value {
    json!({"evaluator": evaluator, "input": "Any rye?", "expected": "rye", "answer": "We have rye."})
}

#[test]
fn a_rule_is_tried_on_a_typed_answer_and_passes_nothing_it_cannot_see() {
    let team = Team::new();
    let under = |measure| json!({"type": "numeric", "measure": measure, "operator": "lessThan", "value": 100});
    for (evaluator, result) in [
        (json!({"type": "contains"}), "Pass"),
        (json!({"type": "exact", "name": ""}), "Fail"),
        (under("responseLength"), "Pass"),
        (under("apiLatency"), "Error"),
        (under("chain"), "Error"),
        (json!({"type": "source", "value": "a.md", "not": true}), "Error"),
    ] {
        assert_eq!(team.key("evaluators:view").ok(TRY, trial(evaluator.clone()))["result"], result, "{evaluator}");
    }
    team.refuses(TRY, trial(json!({"type": "command", "run": ["true"]})), 400, "never on a server");
    team.refused(TRY, trial(json!({"type": "regex", "value": "("})), 400);
    assert_eq!(team.get("/evaluators"), json!([]));
}

#[test]
fn a_judge_is_tried_with_its_own_model_or_the_workspaces_and_is_paid_for() {
    let (team, fake) = (Team::new(), Fake::start(|_| Reply::chat(r#"{"reason": "It is polite.", "score": 1}"#)));
    team.connect("fake", &fake.url);
    let judge = json!({"type": "judge", "rubric": "Is polite."});
    let with_own_model = trial(with(judge.clone(), json!({"model": "fake/own"})));
    team.refuses(TRY, trial(judge.clone()), 400, "default judge");
    team.key("evaluators:view").refused(TRY, with_own_model.clone(), 403);
    team.outsider().refuses(TRY, with_own_model.clone(), 400, "unknown connection");

    let workspace = team.get("/auth/me")["workspaceId"].take();
    team.ok(&format!("PUT /workspaces/{}", workspace.as_str().unwrap()), json!({"defaultJudge": "fake/usual"}));
    for request in [trial(judge), with_own_model] {
        let score = team.ok(TRY, request);
        assert_eq!(score["result"], "Pass");
        mentions(&score, "It is polite.");
    }
    assert_eq!(fake.requests().iter().map(|request| request.model()).collect::<Vec<_>>(), ["usual", "own"]);
    assert_eq!(
        column(&team.get("/usage")["rows"], "purpose calls inputTokens"),
        json!(vec![json!(["judge", 1, 10]); 2])
    );
}

fn test_route(team: &Team, connection: Value) -> String {
    format!("POST /credentials/{}/test", team.create("/credentials", connection))
}

#[test]
fn a_connection_is_tested_by_whatever_its_model_does_and_its_key_stays_secret() {
    const KEY: &str = "a-key-that-must-stay-in";
    let fake = Fake::start(|request| match (request.uri.as_str(), request.model()) {
        ("/models", _) => Reply::json(json!({"data": []})),
        ("/chat/completions", "writer") => Reply::chat("OK"),
        ("/embeddings", "embedder") => Reply::embeddings(request, |_| vec![1.0]),
        (_, "down") => Reply::error(503, "overloaded"),
        (_, "secret") => Reply::error(401, &format!("{} is wrong", request.header("authorization").unwrap())),
        _ => Reply::error(404, "no such model"),
    });
    let team = Team::new();
    let route = test_route(&team, json!({"name": "fake", "provider": "openai", "baseUrl": fake.url, "apiKey": KEY}));
    for (model, is_ok, words, calls) in [
        (NOTHING, true, "listed its models", 1),
        (json!("writer"), true, "writer answered", 1),
        (json!("embedder"), true, "embedder answered", 2),
        (json!("missing"), false, "no such model", 3),
        (json!("down"), false, "overloaded", 1),
        (json!("secret"), false, "is wrong", 1),
    ] {
        let before = fake.calls();
        let finding = team.ok(&route, json!({"model": model}));
        assert_eq!((&finding["ok"], fake.calls() - before), (&json!(is_ok), calls), "{model}: {finding}");
        mentions(&finding["message"], words);
        assert!(!finding.to_string().contains(KEY));
    }
    assert_eq!(column(&team.get("/usage")["rows"], "purpose calls"), json!(vec![json!(["evaluation", 1]); 2]));
}

#[test]
fn a_web_page_is_no_provider_and_a_mail_server_is_sent_nothing() {
    let (team, site, mail) = (Team::new(), Fake::start(|_| Reply::text(200, "<html>")), FakeSmtp::start());
    let is_ok = |connection| team.ok(&test_route(&team, connection), json!({}))["ok"].take();
    assert_eq!(is_ok(json!({"name": "a", "provider": "openai", "baseUrl": site.url})), false);
    assert_eq!(is_ok(json!({"name": "b", "provider": "http", "baseUrl": site.url})), true);
    assert_eq!(is_ok(json!({"name": "c", "provider": "smtp", "baseUrl": mail.url, "from": "a@bakery.example"})), true);
    assert_eq!((mail.connections(), mail.mails().len()), (1, 0));
}

#[test]
fn a_test_goes_through_the_guard() {
    let (mut team, fake) = (Team::new(), Fake::echo());
    let route = format!("POST /credentials/{}/test", team.connect("fake", &fake.url));
    team.restart(&[("ALLOW_HOSTS", "")]);
    for request in [json!({}), json!({"model": "m"})] {
        let finding = team.ok(&route, request);
        assert_eq!(finding["ok"], false);
        mentions(&finding["message"], "EVALGATE_ALLOW_HOSTS");
    }
    assert_eq!(fake.calls(), 0);
}

#[test]
fn a_preview_names_the_columns_that_an_upload_would_take() {
    let team = Team::new();
    for (name, text, is_header, columns, first) in [
        ("a.csv", "city,Answer,Question\nLeeds,yes,Open?", false, json!(["Question", "Answer", ["city"]]), "Open?"),
        ("a.csv", "ask,want\nOpen?,yes,more", false, json!(["column1", "column2", ["column3"]]), "ask"),
        ("a.csv", "ask,want\nOpen?,yes", true, json!(["ask", "want", ["ask"]]), "Open?"),
        ("a.csv", "Open?\nClosed?", false, json!(["column1", null, []]), "Open?"),
        ("a.jsonl", r#"{"prompt": "Open?", "reference": "yes"}"#, false, json!(["prompt", "reference", []]), "Open?"),
    ] {
        let preview = team.ok(PREVIEW, json!({"csvFile": data_uri(name, text), "firstRowHeaders": is_header}));
        assert_eq!(pick(&preview["columns"], "input expected variables"), columns, "{text}");
        assert_eq!(preview["rows"][0]["input"], first);
    }
    assert_eq!(team.get("/datasets"), json!([]));
}

#[test]
fn a_preview_reads_the_whole_file_as_an_upload_does() {
    let team = Team::new();
    let rows: String = (0..25).map(|n| format!("q{n} sk-{},a\n", "a1B2c3D4".repeat(5))).collect();
    let file = json!({"name": "cases", "csvFile": data_uri("a.csv", &rows)});
    let (preview, uploaded) = (team.ok(PREVIEW, file.clone()), team.ok("POST /datasets/set", file));
    assert_eq!((items(&preview["rows"]).len(), &preview["total"]), (10, &json!(25)));
    assert_eq!(preview["notes"], uploaded["notes"]);
    assert_eq!(preview["rows"][9]["input"], team.rows(&id(&uploaded))[9]["input"]);
    let broken = format!("input,expected\n{rows}one,too,many");
    team.refuses(PREVIEW, json!({"csvFile": data_uri("a.csv", broken)}), 400, "a.csv: line 27");
    team.refuses(PREVIEW, json!({}), 400, "Send a file");
}

#[test]
fn a_definition_goes_to_yaml_and_back_and_a_problem_has_its_line() {
    let team = Team::new();
    let parse = |flow_data: &Value| team.ok(PARSE, json!({"flowData": flow_data}));
    let parsed = parse(&replying("Dear {{ input }}:\n\n  3.50\n"));
    assert_eq!(parse(&parsed["yaml"]), parsed);
    assert_eq!(parsed["flowData"], team.get(&format!("/chatflows/{}", team.flow(parsed["yaml"].clone())))["flowData"]);
    for (written, line, words) in [
        (json!("steps:\n- reply: {text: a}\n- genrate: {}"), json!(3), "did you mean `generate`?"),
        (json!("steps:\n- reply:\n    text: {{ input }}"), json!(3), "quotes"),
        (json!({"steps": []}), NOTHING, "no step that answers"),
        (json!({"nodes": []}), NOTHING, "Flowise canvas"),
    ] {
        let parsed = parse(&written);
        assert_eq!(pick(&parsed, "flowData problem.line"), json!([null, line]), "{written}");
        mentions(&parsed["problem"]["message"], words);
    }
    assert_eq!(parse(&json!({"steps": []}))["yaml"], "steps: []\n");
}
