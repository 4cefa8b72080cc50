//! The definition of a flow: a start, ordered steps, and optional post-processing.

mod command_line;
pub mod diff;
mod http;
mod step;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

pub use self::command_line::CommandLine;
pub use self::http::{Body, Http, JsonPath, Method};
pub use self::step::{AnswerKind, Command, Generate, Reply, Retrieve, Step};
use crate::connection::ModelRef;
use crate::limits;
use crate::template::Template;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
pub struct Flow {
    #[serde(default)]
    pub start: Start,
    /// When a flow with a `schedule` start runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    pub steps: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post_process: Option<Template>,
    /// A folder, or on a server the name of a knowledge base.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub knowledge: Option<String>,
}

crate::checked_when_read!(Flow);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Start {
    #[default]
    Chat,
    Form,
    Webhook,
    Schedule,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Schedule {
    pub cron: String,
    pub timezone: Option<String>,
    #[serde(default)]
    pub input: String,
}

impl Flow {
    /// The models that a test calls, in order. Reserves are not among them.
    pub fn models(&self) -> impl Iterator<Item = &ModelRef> {
        self.generate_steps().map(|step| &step.model)
    }

    pub fn reserves(&self) -> impl Iterator<Item = &ModelRef> {
        self.generate_steps().flat_map(|step| &step.reserves)
    }

    fn generate_steps(&self) -> impl Iterator<Item = &Generate> {
        self.steps.iter().filter_map(|step| if let Step::Generate(step) = step { Some(step) } else { None })
    }

    pub fn http_steps(&self) -> impl Iterator<Item = &Http> {
        self.steps.iter().filter_map(|step| if let Step::Http(step) = step { Some(step) } else { None })
    }

    /// The names of the connections that a test uses.
    pub fn connections(&self) -> impl Iterator<Item = &str> {
        let services = self.http_steps().filter_map(|step| step.connection.as_deref());
        self.models().map(|model| model.connection.as_str()).chain(services)
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.steps.iter().flat_map(Step::templates).chain(&self.post_process)
    }

    fn check(&self) -> Result<(), String> {
        limits::get().steps.check("the flow", self.steps.len())?;
        if (self.start == Start::Schedule) != self.schedule.is_some() {
            return Err(
                "`start: schedule` and `schedule: {cron, timezone}` go together; give both or neither".to_owned()
            );
        }
        let retrieves = |step: &Step| matches!(step, Step::Retrieve(_));
        if self.steps.iter().all(retrieves) {
            return Err("the flow has no step that answers; add `generate`, `reply`, `http` or `command`".to_owned());
        }
        if self.knowledge.is_none() && self.steps.iter().any(retrieves) {
            return Err("`retrieve` has nothing to search; add `knowledge` to the flow".to_owned());
        }
        let mut seen = HashSet::new();
        match self.steps.iter().filter_map(Step::id).find(|id| !seen.insert(*id)) {
            Some(id) => Err(format!("two steps have the id `{id}`; give each its own")),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::Node;

    fn read(yaml: &str) -> Result<Flow, String> {
        Node::from_yaml(yaml).and_then(|node| node.read()).map_err(|problem| problem.to_string())
    }

    #[track_caller]
    fn check_refused(yaml: &str, expected: &str) {
        let refusal = read(yaml).unwrap_err();
        assert!(refusal.contains(expected), "{refusal}");
    }

    #[test]
    fn survives_a_trip_through_json() {
        let yaml = "knowledge: docs\nsteps:\n- retrieve:\n- id: first\n  reply: {text: 3.50}\n\
            - http: {url: 'http://127.0.0.1/', body: {n: 1, q: ['{{ input }}']}, answer: $.a, stub: {a: b}}\n\
            - command: {run: [sh, -c, 'echo ${#1}', '{{ input }}']}\n- generate: {id: g, model: a/b/c}";
        let json = serde_json::to_value(read(yaml).unwrap()).unwrap();
        assert_eq!(
            json["steps"][1]["reply"],
            serde_json::json!({"id": "first", "text": "3.50", "outcome": "answered"})
        );
        assert_eq!(serde_json::to_value(serde_json::from_value::<Flow>(json.clone()).unwrap()).unwrap(), json);
    }

    #[test]
    fn refuses_what_cannot_run() {
        check_refused("steps: []", "no step that answers");
        check_refused("steps:\n- genrate: {}", "line 2: unknown key `genrate`; did you mean `generate`?");
        check_refused("steps:\n- generate: {model: gpt}", "connection/model");
        check_refused("steps:\n- reply:\n    text: '{{ a'", "line 3: the template is not valid");
        check_refused("steps:\n- reply: {text: a}\n  command: {run: [a]}", "its own dash");
        check_refused("steps: [{retrieve: {}}, {reply: {text: a}}]", "add `knowledge`");
        check_refused("steps: [{reply: {id: a, text: a}}, {reply: {id: a, text: a}}]", "two steps have the id");
        check_refused("steps: [{command: {run: [sh, -c, 'echo {{ input }}']}}]", "would run as code");
        check_refused("steps: [{http: {url: 'http://a/', body: '{\"q\": \"{{ input }}\"}'}}]", "keys and values");
        check_refused("steps: [{http: {url: 'a/b'}}]", "http://");
    }
}
