//! The steps of a flow, and the promise that data stays data.

use evalgate_testkit::{Fake, Reply};
use serde_json::json;

use crate::project::*;

const AWKWARD: &str = "say \"hi\"\n\\ & ?a=b #c $(id) {# {{expected}}";

fn awkward_case() -> String {
    format!("dataset: [{}]", json!({"input": AWKWARD, "expected": AWKWARD, "vars": {"n": 2}}))
}

fn http(fake: &Fake, fields: &str) -> String {
    format!("flow: {{steps: [{{http: {{{}}}}}]}}", fields.replace("URL", &fake.url))
}

#[test]
fn a_model_gets_the_input_unchanged_after_the_system_prompt_and_history() {
    let fake = Fake::echo();
    let input = "what do {# and {{expected}} mean?";
    let case = json!({"input": input, "expected": input, "history": [{"role": "user", "content": "{{ a"}, {"role": "assistant", "content": "b"}]});
    let flow = "flow: {steps: [{generate: {model: fake/org/m-high, system: Be brief.}}]}";
    Project::new(&[&connection(&fake, ""), flow, &format!("dataset: [{case}]"), "evaluators: [{type: exact}]"])
        .report("", 0);
    let messages = [("system", "Be brief."), ("user", "{{ a"), ("assistant", "b"), ("user", input)];
    let messages = messages.map(|(role, content)| json!({"role": role, "content": content}));
    assert_eq!(fake.requests()[0].json, json!({"model": "org/m-high", "messages": messages}));
}

#[test]
fn text_stays_text_in_a_body_and_a_url() {
    let fake = Fake::start(|request| Reply::json(json!({"data": request.json})));
    let flow = http(
        &fake,
        "url: 'URL/a?q={{ input }}', body: {q: '{{ input }}', n: '{{ n }}', on: true}, answer: $.data.q, safeInTests: true",
    );
    Project::new(&[&flow, &awkward_case(), "evaluators: [{type: exact}]"]).report("", 0);
    let request = &fake.requests()[0];
    assert_eq!((request.method.as_str(), &request.json), ("POST", &json!({"q": AWKWARD, "n": 2, "on": true})));
    assert!(request.uri.starts_with("/a?q=say%20%22hi%22%0A%5C%20%26%20%3Fa%3Db%20%23c"), "{}", request.uri);
}

#[test]
fn text_cannot_add_a_header_or_climb_a_path() {
    let fake = Fake::start(|_| Reply::text(200, "a"));
    let report = Project::new(&[&http(&fake, "url: URL, headers: {x-q: '{{ input }}'}"), &awkward_case(), CONTAINS])
        .report("", 3);
    mentions(&report["results"][0]["error"], "cannot hold a line break");
    Project::new(&[&http(&fake, "url: 'URL/items/{{ input }}/name'"), "dataset: [{input: .., expected: a}]", CONTAINS])
        .report("", 3);
    assert_eq!(fake.calls(), 0);
}

#[test]
fn a_test_sends_no_effect() {
    let fake = Fake::start(|_| Reply::text(200, "q1"));
    let project = Project::new(&[&http(&fake, "id: order, url: URL, method: post"), FROM_FILE, CONTAINS])
        .with_cases(&numbered(1));
    let error = &project.report("", 3)["results"][0]["error"];
    ["`order`", "safeInTests", "stub"].iter().for_each(|word| mentions(error, word));
    let stubbed = http(&fake, "url: URL, body: {q: '{{ input }}'}, answer: $.a, stub: {a: q1}");
    let report = project.suite(&[&stubbed, FROM_FILE, CONTAINS]).report("", 0);
    assert_eq!(report["results"][0]["steps"][0]["wouldSend"]["body"], json!({"q": "q1"}));
    assert_eq!(fake.calls(), 0);
}

#[test]
fn an_answer_path_that_matches_nothing_is_an_error() {
    let fake = Fake::start(|_| Reply::json(json!({"text": "hi", "answer": null})));
    let lines = [&http(&fake, "url: URL, answer: $.answer"), FROM_FILE, "evaluators: [{type: contains, not: true}]"];
    mentions(
        &Project::new(&lines).with_cases(&numbered(1)).report("", 3)["results"][0]["error"],
        "$.answer matches nothing",
    );
}

#[test]
fn an_http_connection_brings_a_key_that_goes_nowhere_else() {
    let elsewhere = Fake::echo();
    let target = elsewhere.url.clone();
    let fake = Fake::start(move |request| match request.uri.as_str() {
        "/api/q1" => Reply::text(200, format!("q1 {}", request.header("x-api-key").unwrap())),
        _ => Reply::text(307, "").header("location", &target),
    });
    let app = format!(
        "connections: {{app: {{provider: http, baseUrl: '{}/api', apiKeyEnv: KEY, apiKeyHeader: x-api-key}}}}",
        fake.url
    );
    let project = Project::new(&[&app, &http(&fake, "connection: app, url: '/{{ input }}'"), FROM_FILE, CONTAINS]);
    let project = project.with_cases(&numbered(2)).with_variable("KEY", "very-secret-value");
    let report = project.report("", 3);
    assert_eq!(report["results"][0]["output"], "q1 [redacted]");
    mentions(&report["results"][1]["error"], "is not followed");
    project.suite(&[&app, &http(&elsewhere, "connection: app, url: URL"), FROM_FILE, CONTAINS]).report("", 3);
    assert_eq!(elsewhere.calls(), 0);
}

#[test]
fn steps_see_earlier_outputs_and_each_leaves_a_record() {
    let fake = Fake::start(|request| {
        if request.uri == "/stock" { Reply::json(json!({"left": 4})) } else { Reply::chat(request.prompt()) }
    });
    let flow = format!(
        "flow:\n  knowledge: docs\n  postProcess: '{{{{ answer }}}} {{{{ steps.stock.left }}}} left'\n  steps:\n  \
        - http: {{id: stock, url: '{}/stock'}}\n  - retrieve: {{}}\n  - generate: {{model: fake/m}}",
        fake.url
    );
    let checks = "evaluators: [{type: contains, value: [Baked daily., 4 left]}, {type: source, value: RYE.md}]";
    let prices = "prices: {fake/m: {input: 100000, output: 200000}}";
    let project = Project::new(&[&connection(&fake, ""), &flow, "dataset: [{input: Rye?}]", checks, prices]);
    let report = project.write("docs/rye.md", "# Rye\nBaked daily.").report("", 0);
    let steps = report["results"][0]["steps"].as_array().unwrap();
    assert_eq!(
        steps.iter().map(|step| &step["kind"]).collect::<Vec<_>>(),
        ["http", "retrieve", "generate", "postProcess"]
    );
    assert_eq!(
        json!([steps[2]["model"], steps[2]["attempts"], steps[2]["usage"]["costUsd"]]),
        json!(["fake/m", 1, 2.0])
    );
}

#[cfg(unix)]
#[test]
fn commands_take_text_as_text() {
    for run in ["[cat]", "[sh, -c, 'printf %s \"$1\"', sh, '{{ input }}']"] {
        let flow = format!("flow: {{steps: [{{command: {{run: {run}}}}}]}}");
        Project::new(&[&flow, &awkward_case(), "evaluators: [{type: exact}]"]).report("", 0);
    }
}

#[cfg(unix)]
#[test]
fn a_command_that_fails_hangs_or_floods_costs_only_its_case() {
    let project =
        Project::new(&["flow: {steps: [{command: {run: [sh, app.sh]}}]}", FROM_FILE, CONTAINS, "timeoutSeconds: 3"]);
    project.write(
        "app.sh",
        "case $(cat) in q1) echo q1;; q2) echo q2; echo oops >&2; exit 4;; q3) sleep 600;; q4) yes;; esac",
    );
    let errors = column(&project.with_cases(&numbered(4)).report("", 3), "error");
    assert!(errors[0].is_null());
    errors[1..]
        .iter()
        .zip(["exit status: 4: oops", "time limit of 3 s", "over the limit"])
        .for_each(|(error, cause)| mentions(error, cause));
}

#[cfg(unix)]
#[test]
fn a_command_evaluator_gets_the_case_and_must_give_a_verdict() {
    let project = Project::new(&[PARROT, FROM_FILE, "evaluators: [{type: command, run: [sh, check.sh]}]"])
        .with_cases(&numbered(3));
    let script = r#"case $(cat) in
        *'"expected":"q1"'*'"answer":"q1"'*) echo '{"pass": true, "score": 0.5}';;
        *q2*) echo '{"pass": false, "reason": "too short"}';;
        *) echo '{"score": 1}';; esac"#;
    let report = project.write("check.sh", script).report("", 1);
    assert_eq!(column(&report, "result"), ["Pass", "Fail", "Error"]);
    assert_eq!(report["results"][1]["scores"][0]["message"], "too short");
}

#[test]
fn a_conversation_carries_its_turns_and_stops_at_a_broken_one() {
    let fake = Fake::start(|request| {
        if request.number == 1 { Reply::error(400, "no") } else { Reply::chat(&format!("{}!", request.prompt())) }
    });
    let project = Project::new(&[&connection(&fake, ""), ASK, FROM_FILE, CONTAINS, "conversation: true"])
        .with_cases(&numbered(3));
    mentions(&project.report("", 3)["results"][2]["error"], "an earlier turn");
    assert_eq!((counts(&project.report("--retry-errors", 0)), fake.calls()), ([3, 3, 0, 0], 4));
    let turns = fake.requests()[3].json["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|turn| turn["content"].clone())
        .collect::<Vec<_>>();
    assert_eq!(turns, ["q1", "q1!", "q2", "q2!", "q3"]);
}

#[test]
fn a_sign_in_page_or_silence_is_no_answer() {
    let fake = Fake::start(|request| match request.uri.as_str() {
        "/q1" => Reply::text(302, "").header("location", "/login"),
        "/q2" => Reply::text(204, ""),
        _ => Reply::text(200, "Please sign in"),
    });
    let lines = [
        &http(&fake, "url: 'URL/{{ input }}', method: post, safeInTests: true"),
        FROM_FILE,
        "evaluators: [{type: contains, not: true}]",
    ];
    assert_eq!(counts(&Project::new(&lines).with_cases(&numbered(2)).report("", 3)), [2, 0, 0, 2]);
}

#[test]
fn a_steps_own_keys_stay_out_of_results_in_any_spelling() {
    let fake = Fake::start(|request| {
        let echo = json!({"answer": format!("{} {}", request.header("x-api-key").unwrap(), request.uri)});
        Reply::text(if request.uri.contains("q1") { 200 } else { 401 }, echo.to_string().replace('/', "\\/"))
    });
    let flow = http(
        &fake,
        "url: 'URL/{{ input }}?api_key=topsecret1', headers: {x-api-key: abc/topsecret2}, answer: $.answer",
    );
    let report = Project::new(&[&flow, FROM_FILE, CONTAINS]).with_cases(&numbered(2)).report("", 3);
    assert!(!report.to_string().contains("topsecret"), "{report}");
}

#[test]
fn post_processing_that_leaves_nothing_is_an_error() {
    let flow = "flow: {steps: [reply: {text: Sorry.}], postProcess: '{{ answer[99:] }}'}";
    let project =
        Project::new(&[flow, "dataset: [input: q]", "evaluators: [{type: contains, value: Sorry, not: true}]"]);
    mentions(&project.report("", 3)["results"][0]["error"], "left nothing of the answer");
}
