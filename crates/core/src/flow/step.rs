//! The steps of a flow. Each is written as its kind, with its fields beneath.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::{CommandLine, Decide, Email, Embed, Http, Index, Load, Route, Router, Split};
use crate::connection::{ModelRef, Task};
use crate::document::{Vetted, read_vetted};
use crate::evaluator::Sampling;
use crate::options::{Options, Setting};
use crate::schema::Schema;
use crate::template::Template;
use crate::text;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Step {
    Generate(Generate),
    Reply(Reply),
    Http(Http),
    Command(Command),
    Retrieve(Retrieve),
    Rerank(Rerank),
    Route(Router),
    Decide(Decide),
    Email(Email),
    Load(Load),
    Split(Split),
    Embed(Embed),
    Index(Index),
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
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
}

crate::checked_when_read!(Generate);

impl Generate {
    fn check(&self) -> Result<(), String> {
        Sampling { temperature: self.temperature, max_tokens: self.max_tokens, options: self.options.clone() }
            .check()?;
        self.options.refuse_twice(&[(Setting::Schema, self.schema.is_some())])
    }

    fn flaw(&self) -> Option<String> {
        let mut prompts = [("system", &self.system), ("prompt", &self.prompt)].into_iter();
        let of_prompts = prompts.find_map(|(field, template)| file_flaw(field, template.as_ref()?.source()));
        of_prompts.or_else(|| self.schema.as_ref()?.flaw().map(str::to_owned))
    }
}

/// Other tools load `file://PATH`. Here that text itself would go to the model.
pub(crate) fn file_flaw(field: &str, written: &str) -> Option<String> {
    let path = text::one_line(text::file_reference(written)?, 200);
    Some(format!(
        "`{field}` would be that address, and not the file's content; in a suite, write `{field}: {{file: {path}}}`"
    ))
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
    /// Makes the search hybrid.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embeddings: Option<ModelRef>,
}

crate::checked_when_read!(Retrieve);

impl Retrieve {
    fn default_top() -> usize {
        20
    }

    fn check(&self) -> Result<(), &'static str> {
        check_top(self.top)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Rerank {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub model: ModelRef,
    #[serde(default = "Rerank::default_top")]
    pub top: usize,
}

crate::checked_when_read!(Rerank);

impl Rerank {
    fn default_top() -> usize {
        6
    }

    fn check(&self) -> Result<(), &'static str> {
        check_top(self.top)
    }
}

fn check_top(top: usize) -> Result<(), &'static str> {
    if top == 0 { Err("`top` must be at least 1") } else { Ok(()) }
}

impl Step {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Generate(_) => "generate",
            Self::Reply(_) => "reply",
            Self::Http(_) => "http",
            Self::Command(_) => "command",
            Self::Retrieve(_) => "retrieve",
            Self::Rerank(_) => "rerank",
            Self::Route(_) => "route",
            Self::Decide(_) => "decide",
            Self::Email(_) => "email",
            Self::Load(_) => "load",
            Self::Split(_) => "split",
            Self::Embed(_) => "embed",
            Self::Index(_) => "index",
        }
    }

    pub fn id(&self) -> Option<&str> {
        let (Self::Generate(Generate { id, .. })
        | Self::Reply(Reply { id, .. })
        | Self::Http(Http { id, .. })
        | Self::Command(Command { id, .. })
        | Self::Retrieve(Retrieve { id, .. })
        | Self::Rerank(Rerank { id, .. })
        | Self::Route(Router { id, .. })
        | Self::Decide(Decide { id, .. })
        | Self::Email(Email { id, .. })
        | Self::Load(Load { id, .. })
        | Self::Split(Split { id, .. })
        | Self::Embed(Embed { id, .. })
        | Self::Index(Index { id, .. })) = self;
        id.as_deref()
    }

    fn id_mut(&mut self) -> &mut Option<String> {
        let (Self::Generate(Generate { id, .. })
        | Self::Reply(Reply { id, .. })
        | Self::Http(Http { id, .. })
        | Self::Command(Command { id, .. })
        | Self::Retrieve(Retrieve { id, .. })
        | Self::Rerank(Rerank { id, .. })
        | Self::Route(Router { id, .. })
        | Self::Decide(Decide { id, .. })
        | Self::Email(Email { id, .. })
        | Self::Load(Load { id, .. })
        | Self::Split(Split { id, .. })
        | Self::Embed(Embed { id, .. })
        | Self::Index(Index { id, .. })) = self;
        id
    }

    /// Its id, or else its kind.
    pub fn label(&self) -> &str {
        self.id().unwrap_or(self.kind())
    }

    /// Whether its output becomes the answer.
    pub fn answers(&self) -> bool {
        matches!(self, Self::Generate(_) | Self::Reply(_) | Self::Http(_) | Self::Command(_))
    }

    pub fn routes(&self) -> &[Route] {
        if let Self::Route(router) = self { &router.routes } else { &[] }
    }

    /// This step, then all those inside its routes.
    pub fn with_nested(&self) -> impl Iterator<Item = &Step> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let step = stack.pop()?;
            stack.extend(step.routes().iter().flat_map(|route| &route.steps).rev());
            Some(step)
        })
    }

    pub fn task(&self) -> Option<(&ModelRef, Task)> {
        match self {
            Self::Generate(Generate { model, .. })
            | Self::Route(Router { model, .. })
            | Self::Decide(Decide { model, .. }) => Some((model, Task::Chat)),
            Self::Retrieve(step) => step.embeddings.as_ref().map(|model| (model, Task::Embed)),
            Self::Embed(step) => Some((&step.model, Task::Embed)),
            Self::Rerank(step) => Some((&step.model, Task::Rerank)),
            Self::Reply(_) | Self::Http(_) | Self::Command(_) | Self::Email(_) => None,
            Self::Load(_) | Self::Split(_) | Self::Index(_) => None,
        }
    }

    /// Says why the step cannot do what its author meant. Only a step that an earlier release stored can have a flaw.
    pub fn flaw(&self) -> Option<String> {
        let own = if let Self::Generate(step) = self { step.flaw() } else { None };
        own.or_else(|| self.templates().into_iter().find_map(Vetted::flaw))
    }

    /// Its own, and not those of the steps inside its routes.
    pub fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Generate(step) => step.system.iter().chain(&step.prompt).collect(),
            Self::Reply(step) => vec![&step.text],
            Self::Http(step) => step.templates(),
            Self::Command(step) => step.run.templates().collect(),
            Self::Email(step) => vec![&step.to, &step.subject, &step.body],
            Self::Retrieve(_) | Self::Rerank(_) | Self::Route(_) | Self::Decide(_) => Vec::new(),
            Self::Load(_) | Self::Split(_) | Self::Embed(_) | Self::Index(_) => Vec::new(),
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
    Rerank,
    Route,
    Decide,
    Email,
    Load,
    Split,
    Embed,
    Index,
    Id,
}

impl Vetted for Step {
    /// Written by hand because `id` may stand beside the kind as well as under it.
    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(StepVisitor)
    }

    fn flaw(&self) -> Option<String> {
        Step::flaw(self)
    }
}

impl<'de> Deserialize<'de> for Step {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_vetted(deserializer)
    }
}

struct StepVisitor;

impl<'de> Visitor<'de> for StepVisitor {
    type Value = Step;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a step, such as `generate: {model: …}` or `retrieve: {}`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Step, A::Error> {
        let (mut id, mut step) = (None::<String>, None);
        while let Some(key) = map.next_key()? {
            let read = match key {
                Key::Generate => Step::Generate(map.next_value()?),
                Key::Reply => Step::Reply(map.next_value()?),
                Key::Http => Step::Http(map.next_value()?),
                Key::Command => Step::Command(map.next_value()?),
                Key::Retrieve => Step::Retrieve(map.next_value()?),
                Key::Rerank => Step::Rerank(map.next_value()?),
                Key::Route => Step::Route(map.next_value()?),
                Key::Decide => Step::Decide(map.next_value()?),
                Key::Email => Step::Email(map.next_value()?),
                Key::Load => Step::Load(map.next_value()?),
                Key::Split => Step::Split(map.next_value()?),
                Key::Embed => Step::Embed(map.next_value()?),
                Key::Index => Step::Index(map.next_value()?),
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
        if step.id().zip(id.as_deref()).is_some_and(|(under, beside)| under != beside) {
            return Err(de::Error::custom("this step has two ids; keep one"));
        }
        if id.is_some() {
            *step.id_mut() = id;
        }
        Ok(step)
    }
}
