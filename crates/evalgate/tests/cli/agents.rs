//! What the tests of agents share.

use evalgate_testkit::{Fake, Reply};
use serde_json::{Value, json};

use crate::project::*;

pub const PROVIDERS: [&str; 4] = ["openai", "ollama", "anthropic", "gemini"];
pub const PNG: &[u8] = b"\x89PNG\r\n\x1a\nnot much of a picture";
/// With this evaluator, a test streams its answers.
pub const TIMED: &str = "{type: numeric, measure: firstTokenMs, operator: greaterThanOrEquals, value: 0}";
pub const ALWAYS: &str = "evaluators: [{type: numeric, measure: turns, operator: greaterThan, value: 0}]";

pub fn connection_to(provider: &str, fake: &Fake) -> String {
    format!("connections: {{fake: {{provider: {provider}, baseUrl: '{}', retries: 0}}}}", fake.url)
}

pub fn agent_flow(tools: &str) -> String {
    format!("flow: {{steps: [generate: {{model: fake/m, tools: [{tools}]}}]}}")
}

/// A model that makes the calls which the last question lists as `[[name, arguments], …]`, and then answers with all
/// the results that it has had. It speaks OpenAI's protocol.
pub fn obedient() -> Fake {
    Fake::start(|request| {
        let calls: Vec<(String, Value)> = match request.turns().last().unwrap()["role"] == "user" {
            true => serde_json::from_str(request.prompt()).unwrap_or_default(),
            false => Vec::new(),
        };
        let calls: Vec<(&str, Value)> = calls.iter().map(|(name, arguments)| (&**name, arguments.clone())).collect();
        let answer = if calls.is_empty() { format!("Got {}", request.results().join("|")) } else { String::new() };
        Reply::agent(request, &answer, &calls)
    })
}

/// A case whose input makes `obedient` call these.
pub fn calling(calls: Value) -> Value {
    json!({"input": calls.to_string()})
}

pub fn agent_project(model: &Fake, tools: &str, cases: Value, more: &[&str]) -> Project {
    let lines = [connection_to("openai", model), agent_flow(tools), format!("dataset: {cases}")];
    Project::new(&[&lines.each_ref().map(String::as_str), more].concat())
}

/// Each result's answer, or else its Error.
pub fn answers(report: &Value) -> Vec<String> {
    let results = report["results"].as_array().unwrap().iter();
    results.map(|it| it["output"].as_str().or(it["error"].as_str()).unwrap().to_owned()).collect()
}

#[cfg(target_os = "linux")]
#[track_caller]
pub fn assert_ended(project: &Project, file_of_ids: &str) {
    for id in project.read(file_of_ids).split_whitespace() {
        // A process that nobody has waited for yet is still listed, as a zombie.
        wait_until(|| std::fs::read_to_string(format!("/proc/{id}/stat")).map_or(true, |it| it.contains(") Z ")));
    }
}
