//! The steps of a flow. Each is written as its kind, with its fields beneath.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::{CommandLine, Http};
use crate::connection::ModelRef;
use crate::schema::Schema;
use crate::template::Template;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    Generate(Generate),
    Reply(Reply),
    Http(Http),
    Command(Command),
    Retrieve(Retrieve),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
pub struct Generate {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub model: ModelRef,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reserves: Vec<ModelRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<Template>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Template>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Schema>,
}

crate::checked_when_read!(Generate);

impl Generate {
    fn check(&self) -> Result<(), &'static str> {
        if self.temperature.is_some_and(|temperature| temperature < 0.0) {
            return Err("`temperature` cannot be negative");
        }
        if self.max_tokens == Some(0) { Err("`maxTokens` must be at least 1") } else { Ok(()) }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub text: Template,
    #[serde(default)]
    pub outcome: AnswerKind,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AnswerKind {
    #[default]
    Answered,
    Fallback,
    Refused,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Command {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub run: CommandLine,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Retrieve {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(default = "Retrieve::default_top")]
    pub top: usize,
}

crate::checked_when_read!(Retrieve);

impl Retrieve {
    fn default_top() -> usize {
        20
    }

    fn check(&self) -> Result<(), &'static str> {
        if self.top == 0 { Err("`top` must be at least 1") } else { Ok(()) }
    }
}

impl Step {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Generate(_) => "generate",
            Self::Reply(_) => "reply",
            Self::Http(_) => "http",
            Self::Command(_) => "command",
            Self::Retrieve(_) => "retrieve",
        }
    }

    pub fn id(&self) -> Option<&str> {
        let (Self::Generate(Generate { id, .. })
        | Self::Reply(Reply { id, .. })
        | Self::Http(Http { id, .. })
        | Self::Command(Command { id, .. })
        | Self::Retrieve(Retrieve { id, .. })) = self;
        id.as_deref()
    }

    fn id_mut(&mut self) -> &mut Option<String> {
        let (Self::Generate(Generate { id, .. })
        | Self::Reply(Reply { id, .. })
        | Self::Http(Http { id, .. })
        | Self::Command(Command { id, .. })
        | Self::Retrieve(Retrieve { id, .. })) = self;
        id
    }

    pub fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Generate(step) => step.system.iter().chain(&step.prompt).collect(),
            Self::Reply(step) => vec![&step.text],
            Self::Http(step) => step.templates(),
            Self::Command(step) => step.run.templates().collect(),
            Self::Retrieve(_) => Vec::new(),
        }
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "camelCase")]
enum Key {
    Generate,
    Reply,
    Http,
    Command,
    Retrieve,
    Id,
}

/// Written by hand because `id` may stand beside the kind as well as under it.
impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(StepVisitor)
    }
}

struct StepVisitor;

impl<'de> Visitor<'de> for StepVisitor {
    type Value = Step;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a step, such as `generate: {model: …}` or `retrieve: {}`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Step, A::Error> {
        let (mut id, mut step) = (None, None);
        while let Some(key) = map.next_key()? {
            let read = match key {
                Key::Generate => Step::Generate(map.next_value()?),
                Key::Reply => Step::Reply(map.next_value()?),
                Key::Http => Step::Http(map.next_value()?),
                Key::Command => Step::Command(map.next_value()?),
                Key::Retrieve => Step::Retrieve(map.next_value()?),
                Key::Id => {
                    id = map.next_value()?;
                    continue;
                }
            };
            if step.replace(read).is_some() {
                return Err(de::Error::custom("this step has two kinds; start each step with its own dash"));
            }
        }
        let mut step = step.ok_or_else(|| de::Error::invalid_type(de::Unexpected::Unit, &self))?;
        if id.is_some() {
            *step.id_mut() = id;
        }
        Ok(step)
    }
}
