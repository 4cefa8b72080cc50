//! What an application reports beside its answer, in a whole reply or in a stream.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::agents::*;
use crate::project::*;
use crate::served::Node;

const PATHS: &str = "answer: $.text, toolCalls: $.tools, passages: $.context, usage: $.usage";
const ONE_CASE: &str = "dataset: [{input: Where?, expected: It has shipped.}]";
const PRICES: &str = "prices: {app/small: {input: 1000, output: 2000}}";
const CHECKS: &str = "evaluators: [{type: exact}, {type: source, value: faq.md}, \
    {type: toolCalls, match: exact, value: [{name: lookup, arguments: {id: '7'}}]}]";

fn asking(app: &Fake, paths: &str) -> String {
    format!("flow: {{steps: [http: {{url: '{}', body: '{{{{ input }}}}', safeInTests: true, {paths}}}]}}", app.url)
}

/// The parts of one reply, as a stream would send them.
fn parts() -> [Value; 5] {
    [
        json!({"tools": [{"name": "lookup", "arguments": {"id": "7"}, "result": "shipped"}]}),
        json!({"context": [{"text": "We ship daily.", "source": "faq.md"}], "usage": {"inputTokens": 1}}),
        json!({"text": "It has "}),
        json!({"text": "shipped."}),
        json!({"usage": {"prompt_tokens": 300, "completion_tokens": 100, "model": "small"}}),
    ]
}

fn whole() -> Value {
    let mut whole: Value = parts().into_iter().flat_map(|part| part.as_object().unwrap().clone()).collect();
    whole["text"] = "It has shipped.".into();
    whole
}

#[track_caller]
fn assert_all_is_reported(project: &Project) {
    let report = project.report("", 0);
    let usage = &report["variants"][0]["usage"];
    assert_eq!(json!([usage["inputTokens"], usage["outputTokens"], usage["costUsd"]]), json!([300, 100, 0.5]));
    assert_eq!(report["results"][0]["toolCalls"][0]["result"], "shipped");
}

#[test]
fn calls_passages_and_usage_are_read_from_a_reply_of_any_form() {
    let lines = String::from_iter(parts().map(|part| format!("{part}\n")));
    for reply in [Reply::json(whole()), Reply::events(parts()), Reply::text(200, &lines)] {
        let app = Fake::start(move |_| reply.clone());
        assert_all_is_reported(&Project::new(&[&asking(&app, PATHS), ONE_CASE, CHECKS, PRICES]));
    }
    for printed in [whole().to_string(), lines] {
        let flow = format!("flow: {{steps: [command: {{run: [cat, reply.txt], {PATHS}}}]}}");
        assert_all_is_reported(Project::new(&[&flow, ONE_CASE, CHECKS, PRICES]).write("reply.txt", &printed));
    }
}

#[test]
fn what_is_not_reported_is_unknown_and_never_none() {
    let app = Fake::start(|_| Reply::json(json!({"text": "It has shipped."})));
    let ban = "evaluators: [{type: toolCalls, not: true, value: [refund]}]";
    let project = Project::new(&[&asking(&app, "answer: $.text"), ONE_CASE, ban]);
    assert_eq!(counts(&project.report("", 3)), [1, 0, 0, 1]);
    project.suite(&[&asking(&app, PATHS), ONE_CASE, ban]);
    mentions(&project.report("", 3)["results"][0]["error"], "toolCallsOptional: true");
    let report =
        project.suite(&[&asking(&app, &format!("{PATHS}, toolCallsOptional: true")), ONE_CASE, ban]).report("", 0);
    mentions(&report, "matched nothing in any reply");
    assert_eq!(report["variants"][0]["usage"]["costUsd"], Value::Null);
    project
        .suite(&[&asking(&app, "usage: $.usage"), ONE_CASE, ban])
        .evalgate("run suite.yaml")
        .exits(2)
        .says("set `answer`");
}

#[test]
fn a_cap_counts_what_the_application_spends() {
    let app = Fake::start(|_| Reply::json(whole()));
    let project =
        Project::new(&[&asking(&app, PATHS), FROM_FILE, ALWAYS, PRICES, "maxCostUsd: 1.2"]).with_cases(&numbered(20));
    project.evalgate("run suite.yaml").exits(3);
    assert!((2..=3).contains(&app.calls()), "{}", app.calls());
}

#[test]
fn a_models_stream_is_read_as_it_is_passed_on_and_only_if_it_ends() {
    let delta = |delta: Value| json!({"choices": [{"delta": delta}]});
    let fragment = |function: Value| delta(json!({"tool_calls": [{"index": 0, "function": function}]}));
    let events = [
        fragment(json!({"name": "lookup", "arguments": "{\"id\":"})),
        fragment(json!({"arguments": "\"7\"}"})),
        delta(json!({"content": "It has shipped."})),
        json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
    ];
    let text = String::from_iter(events.iter().map(|event| format!("data: {event}\n\n")));
    let cut = Reply::text(200, &text[..text.len() - 9]).header("content-type", "text/event-stream");
    for (reply, code) in [(Reply::events(events.clone()), 0), (Reply::events(events[..3].to_vec()), 3), (cut, 3)] {
        let app = Fake::start(move |_| reply.clone());
        let paths = "answer: '$.choices[0].delta.content', toolCalls: '$.choices[0].delta.tool_calls'";
        let checks = format!(
            "evaluators: [{{type: exact}}, {TIMED}, {{type: toolCalls, value: [{{name: lookup, arguments: {{id: '7'}}}}]}}]"
        );
        let report = Project::new(&[&asking(&app, paths), ONE_CASE, &checks]).report("", code);
        assert_eq!(report["results"][0]["error"].is_string(), code == 3, "{report}");
    }
}

#[test]
fn the_guides_suites_pass_against_the_example_application() {
    let (project, example) = (Project::empty(), repository().join("examples/own-app"));
    let mut python = project.program("python3");
    let mut app =
        Node(python.arg(example.join("app.py")).arg("0").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let greeting = BufReader::new(app.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    for name in ["suite.yaml", "agent.yaml"] {
        let suite = std::fs::read_to_string(example.join(name)).unwrap();
        project.suite(&[&suite.replace("http://127.0.0.1:8000", greeting.rsplit(' ').next().unwrap())]).report("", 0);
    }
    Ran::from(project.command("run").arg(example.join("function.yaml")).output().unwrap()).exits(0);
}

#[test]
fn init_writes_a_starter_for_an_address() {
    let (app, project) = (Fake::start(|_| Reply::json(json!({"answer": "8 AM, with a receipt"}))), Project::empty());
    project.evalgate("init --url ftp://127.0.0.1/chat").exits(2);
    project.evalgate(&format!("init --url {}/chat", app.url)).exits(0);
    assert_eq!((counts(&project.report("", 0)), &*app.requests()[0].uri), ([2, 2, 0, 0], "/chat"));
}
