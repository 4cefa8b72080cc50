//! An assistant with every kind of step, and the scripted models that play its parts.

use std::collections::BTreeMap;

use evalgate_testkit::{Fake, Reply, Request};
use serde_json::{Value, json};

use crate::project::*;

pub const FLOW: &str = "
knowledge: docs
steps:
  - decide: {model: fake/guesser, threshold: 0.9}
  - route:
      model: fake/router
      routes:
        - id: help
          when: A question.
          steps:
            - retrieve: {embeddings: fake/embedder}
            - rerank: {model: fake/ranker, top: 2}
            - generate: {model: fake/writer, reserves: [fake/spare]}
        - id: person
          name: Staff
          steps:
            - email: {connection: mail, to: staff@shop.example, subject: Help, body: '{{ input }}', stub: queued}
            - reply: {text: Passed on.}
        - {id: other, default: true, steps: [{reply: {text: Sorry., outcome: fallback}}]}
";

/// Each is one document, whose text is `All about TOPIC.`
const TOPICS: [&str; 8] = ["returns", "delivery", "bulbs", "cables", "shades", "switches", "dimmers", "gifts"];

/// Four cases have references, and three go to `help`.
pub fn cases() -> Value {
    let about = |topic: &str| {
        let references = json!({"flow_id": "help", "answer_contains": format!("about {topic}"), "source_url_contains": format!("/help/{topic}")});
        json!({"id": topic, "inputs": {"question": format!("{topic}?")}, "reference_outputs": references})
    };
    json!([
        about("returns"),
        about("delivery"),
        {"id": "staff", "inputs": {"question": "staff!"}, "reference_outputs": {"flow_name": "staff"}},
        {"id": "football", "inputs": {"question": "football"}, "reference_outputs": {"flow_id": "other"}},
        {"id": "bare", "inputs": {"question": "bulbs?"}},
    ])
}

pub fn assistant(fake: &Fake, lines: &[&str]) -> Project {
    let connections = format!(
        "connections:\n  fake: {{provider: openai, baseUrl: '{}/v1', retries: 0}}\n  \
        mail: {{provider: smtp, baseUrl: 'smtp://mail.invalid', from: a@shop.example, apiKeyEnv: UNSET}}",
        fake.url
    );
    let project = Project::new(&[&[&*connections, "flow: flow.yaml", "dataset: cases.json"], lines].concat());
    project.write("flow.yaml", FLOW).write("cases.json", &cases().to_string());
    for topic in TOPICS {
        let front = format!("---\ntitle: Guide\nurl: https://shop.example/help/{topic}\n---");
        project.write(&format!("docs/{topic}.md"), &format!("{front}\nAll about {topic}."));
    }
    project
}

/// The step that sent it.
pub fn step(request: &Request) -> &'static str {
    let schema = &request.json["response_format"]["json_schema"]["schema"]["properties"];
    match request.uri.rsplit('/').next().unwrap() {
        "embeddings" => "retrieve",
        "rerank" => "rerank",
        _ if schema["confidence"].is_object() => "decide",
        _ if schema["route"].is_object() => "route",
        _ if schema.is_object() => "judge",
        _ => "generate",
    }
}

pub fn right_route(request: &Request) -> &'static str {
    match request.prompt().chars().last() {
        Some('?') => "help",
        Some('!') => "person",
        _ => "other",
    }
}

pub fn pick(route: &str, confidence: f64) -> Reply {
    Reply::chat(&json!({"route": route, "confidence": confidence}).to_string())
}

/// Does each job well, but for a pre-flight that is wrong and unsure. The writer repeats its prompt.
pub fn sound(request: &Request) -> Reply {
    match step(request) {
        "retrieve" => Reply::embeddings(request, |text| TOPICS.map(|it| 0.1 + f32::from(text.contains(it))).into()),
        "rerank" => Reply::ranking(request, |document| f64::from(is_on_topic(request, document))),
        "decide" => pick("other", 0.1),
        "route" => pick(right_route(request), 1.0),
        _ => Reply::chat(request.prompt()),
    }
}

pub fn is_on_topic(request: &Request, document: &str) -> bool {
    document.contains(request.json["query"].as_str().unwrap().trim_end_matches('?'))
}

/// How many requests each step sent to each model.
pub fn calls(fake: &Fake) -> Value {
    let mut counts = BTreeMap::<String, u64>::new();
    for request in fake.requests() {
        *counts.entry(format!("{} {}", step(&request), request.model())).or_default() += 1;
    }
    json!(counts)
}
