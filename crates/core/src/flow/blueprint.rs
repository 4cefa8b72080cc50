//! What a flow could cite or send, whatever one case makes it do. With it a ban can tell what did not happen from
//! what never could.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Body, Flow, Step};
use crate::knowledge::{Address, Knowledge};
use crate::schema::Schema;
use crate::text;

#[derive(Debug)]
pub struct Blueprint {
    /// It is empty for a flow that does not retrieve.
    pub(crate) documents: std::sync::Arc<[Address]>,
    pub(crate) effects: Vec<EffectShape>,
    /// It is `None` unless the flow itself names every tool.
    tools: Option<Vec<String>>,
    /// Each tool that the flow itself describes has its name here, with its `parameters`.
    parameters: Vec<(String, Option<Schema>)>,
}

/// The fields that a stubbed step would send.
#[derive(Debug)]
pub(crate) struct EffectShape {
    pub step: String,
    pub fields: Value,
    /// A case can add fields to the body.
    pub has_open_body: bool,
}

impl Blueprint {
    pub fn new(flow: &Flow, knowledge: Option<&Knowledge>) -> Self {
        let shape = |step: &Step| {
            let (fields, has_open_body) = match step {
                Step::Http(http) => {
                    let body = http.body.as_ref();
                    (json!({"method": "", "url": "", "body": body.map(Body::written)}), body.is_some_and(Body::is_open))
                }
                _ => (json!({"to": "", "subject": "", "body": ""}), false),
            };
            EffectShape { step: step.label().to_owned(), fields, has_open_body }
        };
        // An application may have a tool of the same name, with other arguments.
        let described = (!flow.calls_an_application()).then(|| flow.tools()).into_iter().flatten();
        Self {
            documents: knowledge.filter(|_| flow.retrieves()).map(Knowledge::addresses).unwrap_or_default(),
            effects: flow.all_steps().filter(|step| step.has_stub()).map(shape).collect(),
            tools: flow.tool_names(&BTreeMap::new()),
            parameters: described.filter_map(|tool| Some((tool.name.clone()?, tool.parameters.clone()))).collect(),
        }
    }

    pub fn knows_tools(&self) -> bool {
        self.tools.is_some()
    }

    /// Words the first of these names that is no tool of the flow.
    pub(crate) fn unknown_tool<'a>(&self, mut names: impl Iterator<Item = &'a String>) -> Option<String> {
        let known = self.tools.as_ref()?;
        names.find(|name| !known.contains(name)).map(|name| text::unknown("tool", name, known))
    }

    /// Words the first of these arguments that the tool does not take. Two steps may each have a tool of that name.
    pub(crate) fn unknown_argument(&self, tool: &str, arguments: &Value) -> Option<String> {
        let namesakes = self.parameters.iter().filter(|(name, _)| name == tool);
        let refusals = namesakes.map(|(_, parameters)| parameters.as_ref()?.unknown_argument(arguments));
        refusals.collect::<Option<Vec<_>>>()?.pop()
    }
}
