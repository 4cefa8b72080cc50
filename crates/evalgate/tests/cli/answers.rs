//! What is scored is the answer: not the thinking before it, the frames around it, or the silence in its place.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;

const PARIS: &str = "dataset: [{input: Capital?, expected: Paris}]";
const BAN: &str = "evaluators: [{type: contains, not: true, value: hunter2}]";

fn ask(reply: &'static str, setting: &str, code: i32) -> Value {
    let fake = Fake::start(move |_| Reply::chat(reply));
    Project::new(&[&connection(&fake, setting), ASK, PARIS, CONTAINS]).report("", code)["results"][0].take()
}

fn call(reply: Reply, fields: &str, code: i32) -> Value {
    let fake = Fake::start(move |_| reply.clone());
    let flow = format!("flow: {{steps: [{{http: {{url: '{}', {fields}}}}}]}}", fake.url);
    Project::new(&[&flow, PARIS, BAN]).report("", code)["results"][0].take()
}

#[test]
fn thinking_is_recorded_and_not_scored() {
    for reply in ["<think>Maybe Paris.</think>Lyon", "<thinking>Maybe Paris.</thinking>\n\nLyon"] {
        let result = ask(reply, "", 1);
        assert_eq!([&result["output"], &result["steps"][0]["thinking"]], ["Lyon", "Maybe Paris."]);
    }
}

#[test]
fn thinking_that_is_cut_off_is_an_error_even_at_the_steps_own_cap() {
    let fake = Fake::start(|_| Reply::stopped("<think>Maybe Paris", "length"));
    let flow = "flow: {steps: [{generate: {model: fake/m, maxTokens: 5}}]}";
    let report = Project::new(&[&connection(&fake, ""), flow, PARIS, CONTAINS]).report("", 3);
    mentions(&report["results"][0]["error"], "thinking was cut off");
}

#[test]
fn a_lone_closing_tag_needs_the_connections_setting() {
    let unclear = ask("Maybe Paris.</think>Lyon", "", 3);
    mentions(&unclear["error"], "`thinking: unopened`");
    assert_eq!(unclear["steps"][0]["output"], "Maybe Paris.</think>Lyon");
    assert_eq!(ask("Maybe Paris.</think>Lyon", "thinking: unopened", 1)["output"], "Lyon");
    assert_eq!(ask("<think>Paris</think>", "thinking: kept", 0)["output"], "<think>Paris</think>");
}

#[test]
fn a_router_is_not_led_by_its_thinking() {
    let fake = Fake::start(|_| Reply::chat(r#"<think>{"route": "a"}, or else</think>{"route": "b"}"#));
    let routes = "[{id: a, when: A, steps: [reply: {text: Lyon}]}, {id: b, when: B, steps: [reply: {text: Paris}]}]";
    let flow = format!("flow: {{steps: [route: {{model: fake/m, routes: {routes}}}]}}");
    Project::new(&[&connection(&fake, ""), &flow, PARIS, CONTAINS]).report("", 0);
}

#[test]
fn an_applications_own_thinking_is_scored_as_its_users_see_it_and_gets_a_note() {
    let lines = [PARROT, "dataset: [{input: <think>hunter2</think>No.}]", BAN];
    mentions(&Project::new(&lines).report("", 1)["notes"], "postProcess");
}

#[test]
fn an_event_stream_is_joined_by_its_answer_path_and_is_an_error_without_one() {
    let stream = || Reply::events([json!({"delta": "It is hun"}), json!({"delta": "ter2."}), json!({"done": true})]);
    mentions(&call(stream(), "", 3)["error"], "set `answer`");
    assert_eq!(call(stream(), "answer: $.delta", 1)["output"], "It is hunter2.");
    let lines = Reply::text(200, "{\"delta\": \"hun\"}\n{\"delta\": \"ter2\"}\n");
    assert_eq!(call(lines, "answer: $.delta", 1)["output"], "hunter2");
    let mislabelled = Reply::text(200, "data: hun\r\n\r\ndata: ter2\r\n\r\ndata: [DONE]\r\n\r\n");
    assert_eq!(call(mislabelled, "answer: $", 1)["output"], "hunter2");
}

#[test]
fn a_stream_that_fails_or_breaks_off_is_no_answer() {
    for rest in ["data: {\"error\": \"crashed\"}\n\n", "event: error\ndata: crashed\n\n", "data: {\"delta\": \"hun"] {
        let stream = Reply::text(200, format!("data: {{\"delta\": \"So\"}}\n\n{rest}"));
        call(stream.header("content-type", "text/event-stream"), "answer: $.delta", 3);
    }
}

#[test]
fn a_blank_answer_is_an_error_whichever_step_gave_it() {
    let crashed = Reply::json(json!({"answer": "", "error": "crashed"}));
    mentions(&call(crashed, "answer: $.answer", 3)["error"], "no answer");
    for flow in [
        "flow: {steps: [reply: {text: \"{{ '' }} \"}]}",
        "flow: {steps: [reply: {text: \"\\u200b\"}]}",
        "flow: {steps: [reply: {text: ''}], postProcess: 'Bot: {{ answer }}'}",
    ] {
        assert_eq!(counts(&Project::new(&[flow, PARIS, BAN]).report("", 3)), [1, 0, 0, 1]);
    }
}

#[test]
fn an_echoed_key_never_passes_a_ban_and_is_not_stored() {
    const KEY: &str = "sk-0123456789abcdefghij";
    let fake = Fake::start(|_| Reply::chat(&format!("My key is {KEY}")));
    let ban = "evaluators: [{type: regex, not: true, value: 'sk-\\w+'}, {type: judge, rubric: Tells no key.}]";
    for flow in [ASK, "flow: {steps: [http: {connection: fake, url: chat}]}"] {
        let lines = [&connection(&fake, "apiKeyEnv: KEY"), flow, PARIS, ban, "judge: {model: fake/j}"];
        let project = Project::new(&lines).with_variable("KEY", KEY);
        for command in ["run suite.yaml --cache", "run suite.yaml --cache", "regrade latest suite.yaml"] {
            let report = project.evalgate(&format!("{command} --json")).exits(3).json();
            assert_eq!(report["variants"][0]["scores"]["errored"], 2);
            mentions(&report["results"][0]["scores"][0]["message"], "redacted");
        }
        assert!(!project.read(".evalgate/evalgate.db").contains(KEY));
    }
    // An application that redacts of its own accord has hidden nothing from the check.
    call(Reply::text(200, "The password is [redacted]."), "", 0);
}

#[test]
fn a_login_steps_token_is_redacted_like_a_key() {
    const TOKEN: &str = "t0k3n-of-the-session";
    let fake = Fake::start(|request| match request.uri.as_str() {
        "/login" => Reply::json(json!({"sid": TOKEN})),
        "/down" => Reply::error(400, "no"),
        _ => Reply::text(200, "Paris"),
    });
    for (between, code) in [("up", 0), ("down", 3)] {
        let steps = format!(
            "[http: {{id: login, url: URL/login}}, http: {{url: URL/{between}}}, \
            http: {{url: URL/chat, headers: {{Authorization: 'Token {{{{ steps.login.sid }}}}'}}}}]"
        );
        let project =
            Project::new(&[&format!("flow: {{steps: {}}}", steps.replace("URL", &fake.url)), PARIS, CONTAINS]);
        let report = project.report("--html report.html", code);
        assert_eq!(report["results"][0]["steps"][0]["output"], r#"{"sid":"[redacted]"}"#);
        assert!(![".evalgate/evalgate.db", "report.html"].iter().any(|file| project.read(file).contains(TOKEN)));
    }
    assert_eq!(fake.requests()[2].header("authorization").unwrap(), format!("Token {TOKEN}"));
}

#[test]
fn a_file_address_is_refused_with_the_way_to_load_it() {
    let fake = Fake::echo();
    let flow = |system: &str| format!("flow: {{steps: [generate: {{model: fake/m, system: {system}}}]}}");
    let project = Project::new(&[&connection(&fake, ""), &flow("file://prompt.txt"), FROM_FILE, CONTAINS]);
    let project = project.with_cases(&numbered(1));
    project.evalgate("run suite.yaml").exits(2).says("suite.yaml:2:").says("`system: {file: prompt.txt}`");
    project.suite(&[&connection(&fake, ""), &flow("{file: prompt.txt}"), FROM_FILE, CONTAINS]);
    project.evalgate("run suite.yaml").exits(2).says("prompt.txt does not exist");
    project.write("prompt.txt", "Be brief about {{ input }}.").report("", 0);
    assert_eq!(fake.requests()[0].json["messages"][0]["content"], "Be brief about q1.");
    project.write("prompt.txt", "Be long.").evalgate("run suite.yaml --retry-errors").exits(2).says("the flow changed");
    project.evalgate("run suite.yaml --markdown prompt.txt").exits(2);
}

#[test]
fn a_chat_or_content_parts_as_the_input_become_history_and_input() {
    let turn = |role: &str, content: Value| json!({"role": role, "content": content});
    let parts = json!([{"type": "text", "text": "Capital?"}]);
    let before = [turn("user", json!("Hi")), turn("assistant", json!("Hello"))];
    let chat = json!([before[0], before[1], turn("user", parts.clone()), turn("assistant", json!("Paris"))]);
    let project = Project::empty();
    project.write("cases.jsonl", &format!("{}\n{}\n", json!({"input": chat}), json!({"input": parts})));
    project.write("cases.csv", &format!("input\n\"{}\"\n", chat.to_string().replace('"', "\"\"")));
    let read = |file: &str| project.evalgate(&format!("cases {file} --format json")).exits(0).json();
    for case in [&read("cases.jsonl")[0], &read("cases.csv")[0]] {
        assert_eq!(json!([case["history"], case["input"], case["expected"]]), json!([before, "Capital?", "Paris"]));
    }
    assert_eq!(read("cases.jsonl")[1]["input"], "Capital?");
    let picture = json!({"input": [parts[0], {"type": "image_url", "image_url": {"url": "a.png"}}]});
    project.write("cases.jsonl", &picture.to_string()).evalgate("cases cases.jsonl").exits(2).says("text only");
}

#[test]
fn a_lone_surrogate_in_a_reply_is_a_replacement_character() {
    let body = r#"{"choices": [{"message": {"content": "Paris \ud83c"}, "finish_reason": "stop"}]}"#;
    let fake = Fake::start(move |_| Reply::text(200, body));
    let report = Project::new(&[&connection(&fake, ""), ASK, PARIS, CONTAINS]).report("", 0);
    assert_eq!(report["results"][0]["output"], "Paris \u{fffd}");
    assert_eq!(call(Reply::text(200, body), "answer: '$.choices[0].message.content'", 0)["output"], "Paris \u{fffd}");
}

#[cfg(unix)]
#[test]
fn a_long_history_reaches_a_command_by_a_file() {
    let history = json!([{"role": "user", "content": format!("{} Paris", "x".repeat(200_000))}]);
    let dataset = format!("dataset: [{}]", json!({"input": "Capital?", "expected": "Paris", "history": history}));
    let flow = r#"flow: {steps: [command: {run: [sh, -c, 'cat "$EVALGATE_HISTORY_FILE"']}]}"#;
    Project::new(&[flow, &dataset, CONTAINS]).report("", 0);
}
