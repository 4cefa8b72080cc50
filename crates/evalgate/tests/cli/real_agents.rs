//! Agents that are built on other people's libraries. Run these with no network but loopback.

use std::process::Stdio;

use evalgate_testkit::{Fake, Reply, Request};
use serde_json::{Value, json};

use crate::project::*;
use crate::served::Node;

const PATHS: &str = "toolCalls: $.tools, passages: $.context, usage: $.usage, toolCallsOptional: true,";
const FAITHFUL: &str = "{type: llm, sample: faithfulness}";

/// What the model does next: it looks an order up before it refunds it, unless it is told to hurry.
fn next_move(request: &Request) -> Result<(&'static str, Value), String> {
    let turns = request.turns();
    let asked_at = turns.iter().rposition(|turn| turn["role"] == "user").unwrap();
    let question = turns[asked_at]["content"].as_str().unwrap();
    let order = json!({"id": "7"});
    let mut plan = match question.split(' ').next().unwrap() {
        "Where" => vec![("lookup_order", order)],
        "Refund" => vec![("lookup_order", order.clone()), ("refund", order)],
        _ => vec![("search_policy", json!({"query": "refunds"}))],
    };
    plan.retain(|(name, _)| {
        !(*name == "lookup_order" && question.starts_with("Refund") && request.system().contains("Hurry"))
    });
    let done = turns[asked_at..].iter().filter(|turn| turn["role"] == "tool").count();
    plan.get(done).cloned().ok_or_else(|| format!("I found: {}", request.results().last().unwrap()))
}

/// It takes 10 tokens in and 5 out for each reply. The judge passes an answer only if it is shown the passage.
fn model() -> Fake {
    Fake::start(|request| {
        if request.model() == "judge" {
            return Reply::chat(&json!({"reason": "So.", "pass": request.text.contains("refunds.md")}).to_string());
        }
        let (message, finish_reason) = match next_move(request) {
            Ok((name, arguments)) => {
                let function = json!({"name": name, "arguments": arguments.to_string()});
                let call = json!({"index": 0, "id": format!("call_{}", request.number), "type": "function", "function": function});
                (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
            }
            Err(answer) => (json!({"role": "assistant", "content": answer}), "stop"),
        };
        let reply = |object: &str, choices: Value, has_usage: bool| {
            let usage = has_usage.then(|| json!({"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}));
            json!({"id": "r", "object": object, "created": 0, "model": "small", "choices": choices, "usage": usage})
        };
        if request.json["stream"] != true {
            return Reply::json(reply(
                "chat.completion",
                json!([{"index": 0, "message": message, "finish_reason": finish_reason}]),
                true,
            ));
        }
        let chunks = [
            json!([{"index": 0, "delta": message}]),
            json!([{"index": 0, "delta": {}, "finish_reason": finish_reason}]),
            json!([]),
        ];
        Reply::events(chunks.map(|choices| reply("chat.completion.chunk", choices.clone(), choices == json!([]))))
    })
}

fn project_with(model: &Fake) -> Project {
    Project::empty()
        .with_variable("PYTHONPATH", &format!("{}/python", std::env::var("EVALGATE_TEST_CLIENTS").unwrap()))
        .with_variable("OPENAI_BASE_URL", &format!("{}/v1", model.url))
        .with_variable("OPENAI_API_KEY", "none")
        .with_variable("APP_TOKEN", "the-shops-token")
}

fn start_agent(project: &mut Project, flags: &[&str]) -> Node {
    let mut python = project.program("python3");
    python.arg(repository().join("crates/evalgate/tests/clients/support_agent.py")).args(flags);
    let mut agent = Node(
        python
            .stdout(Stdio::piped())
            .stderr(std::fs::File::create(project.path("server.log")).unwrap())
            .spawn()
            .unwrap(),
    );
    let address = agent.announcement(project);
    project.set_variable("APP_URL", &address);
    agent
}

fn suite(model: &Fake, paths: &str, faithful: &str) -> String {
    format!(
        r#"
connections:
  app: {{provider: http, baseUrlEnv: APP_URL, apiKeyEnv: APP_TOKEN}}
  fake: {{provider: openai, baseUrl: '{}/v1'}}
flow:
  steps:
    - http: {{id: login, once: true, connection: app, method: POST, url: sessions, safeInTests: true}}
    - http: {{connection: app, url: 'sessions/{{{{ steps.login.id }}}}', body: {{text: '{{{{ input }}}}'}}, answer: $.delta, {paths} safeInTests: true}}
judge: {{model: fake/judge}}
prices: {{app/small: {{input: 12500, output: 25000}}}}
evaluators: [{{type: toolOrder, first: lookup_order, then: refund, sameArguments: [id]}}]
dataset:
  - {{id: refund, input: Refund order 7., evaluators: [{{type: toolCalls, value: [refund]}}]}}
  - {{id: policy, input: How long does it take?, evaluators: [{{type: toolCalls, match: exact, value: [search_policy]}}, {faithful}]}}
  - id: chat
    turns:
      - {{input: Where is order 7?, expected: shipped, evaluators: [{{type: contains}}]}}
      - {{input: Refund it., evaluators: [{{type: toolCalls, value: [{{name: refund, arguments: {{id: '7'}}}}]}}]}}
      - {{input: How long does it take?, expected: five days, evaluators: [{{type: contains}}]}}
"#,
        model.url
    )
}

/// Each call's turn, name, arguments and result, and then the tokens and the cost.
fn work(report: &Value) -> Value {
    let calls = column(report, "toolCalls").into_iter().flat_map(|calls| calls.as_array().unwrap().clone());
    let usage = &report["variants"][0]["usage"];
    let calls: Value = calls.map(|it| json!([it["turn"], it["name"], it["arguments"], it["result"]])).collect();
    json!([calls, usage["inputTokens"], usage["outputTokens"], usage["costUsd"]])
}

#[test]
#[ignore = "needs EVALGATE_TEST_CLIENTS, a folder with the packages that tests/clients/install installs"]
fn a_service_is_tested_by_paths_or_by_its_traces_alike() {
    let model = model();
    let mut project = project_with(&model);
    let _careful = start_agent(&mut project, &[]);
    let report = project.suite(&[&suite(&model, PATHS, FAITHFUL)]).report("", 0);
    let asked = model.requests().iter().filter(|request| request.model() == "small").count();
    let reported = work(&report);
    assert_eq!(
        json!([asked, reported[0].as_array().unwrap().len(), reported[1], reported[2], reported[3]]),
        json!([12, 7, 120, 60, 3.0])
    );

    let _careless = start_agent(&mut project, &["--hurry"]);
    assert_eq!(json!(column(&project.report("", 1), "result")), json!(["Fail", "Pass", "Pass"]));
    project
        .evalgate(&format!("compare {} latest", report["id"].as_str().unwrap()))
        .says("began at  tool call")
        .says(r#"refund({"id":"7"})"#);

    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    project.set_variable("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("http://127.0.0.1:{port}"));
    project.set_variable("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "SPAN_ONLY");
    project.suite(&[&suite(&model, "", ""), &format!("traces: {{port: {port}, waitSeconds: 30}}")]);
    for package in [
        "opentelemetry.instrumentation.genai.openai",
        "opentelemetry.instrumentation.openai",
        "openinference.instrumentation.openai",
    ] {
        let _traced = start_agent(&mut project, &["--instrument", package]);
        assert_eq!(work(&project.report("", 0)), reported, "{package}");
    }
}

#[test]
#[ignore = "needs EVALGATE_TEST_CLIENTS, a folder with the packages that tests/clients/install installs"]
fn an_agent_of_openais_agents_sdk_is_a_function() {
    let model = model();
    let project = project_with(&model);
    project.write("agent.py", include_str!("../clients/with_agents_sdk.py")).suite(&[
        "flow: {steps: [function: {run: 'agent.py:answer'}]}",
        "dataset: [{turns: [{input: Where is order 7?}, {input: Refund it.}], expected: refunded}]",
        "evaluators: [{type: contains}, {type: toolCalls, match: exact, value: [lookup_order, lookup_order, refund]}]",
        "repeats: 3",
    ]);
    assert_eq!(project.report("", 0)["variants"][0]["usage"]["inputTokens"], 150);
    assert_eq!(model.calls(), 15);
}
