//! The `generate` step, which asks a model.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Definition, Examples, Listing, Tool};
use crate::connection::{ModelRef, Task};
use crate::evaluator::Sampling;
use crate::options::{Options, Setting};
use crate::schema::Schema;
use crate::template::Template;
use crate::text;

const USUAL_MAX_STEPS: u32 = 20;
const MOST_STEPS: u32 = 500;

/// This step asks a model.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = GenerateStep)]
pub struct Generate {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub model: ModelRef,
    /// Live traffic tries these models in order when the first is down. A test never does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reserves: Vec<ModelRef>,
    /// The system prompt is a template.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system: Option<Template>,
    /// These `{role, content}` come after the system prompt, as examples do. Their texts are templates.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<serde_json::Value>)]
    pub messages: Option<Examples>,
    /// The prompt is a template. The default is the input, with any passages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Template>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 0)]
    pub temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1)]
    pub max_tokens: Option<u32>,
    /// The reply must fit this JSON Schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<Schema>,
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
    /// The model may call these. It gets their results, and is asked again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Tool>,
    /// How often the model is asked in one turn. The default is 20.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 500)]
    pub max_steps: Option<u32>,
}

crate::checked_when_read!(Generate);

impl Generate {
    pub fn max_steps(&self) -> u32 {
        self.max_steps.unwrap_or(USUAL_MAX_STEPS)
    }

    fn check_tools(&self) -> Result<(), String> {
        if self.max_steps.is_some() && self.tools.is_empty() {
            return Err(
                "`maxSteps` limits the calls of a model that has `tools`; add those, or leave it out".to_owned()
            );
        }
        if !(1..=MOST_STEPS).contains(&self.max_steps()) {
            return Err(format!("`maxSteps` must be from 1 to {MOST_STEPS}"));
        }
        if !self.tools.is_empty() && self.options.has("tools") {
            return Err("`options` sets what `tools` sets too; keep one".to_owned());
        }
        self.doubled_tool(&BTreeMap::new())
            .map_or(Ok(()), |name| Err(format!("two tools are named `{name}`; keep one")))
    }

    pub(super) fn doubled_tool<'a>(&'a self, listings: &'a BTreeMap<String, Listing>) -> Option<&'a String> {
        let mut seen = HashSet::new();
        self.tools.iter().filter_map(|tool| tool.names(listings)).flatten().find(|name| !seen.insert(*name))
    }

    fn check(&self) -> Result<(), String> {
        self.check_tools()?;
        self.messages.iter().try_for_each(Examples::check)?;
        Sampling { temperature: self.temperature, max_tokens: self.max_tokens, options: self.options.clone() }
            .check()?;
        self.options.refuse_twice(&[(Setting::Schema, self.schema.is_some())])
    }
}

impl Definition for Generate {
    fn answers(&self) -> bool {
        true
    }

    fn task(&self) -> Option<(&ModelRef, Task)> {
        Some((&self.model, Task::Chat))
    }

    fn reserves(&self) -> &[ModelRef] {
        &self.reserves
    }

    fn templates(&self) -> Vec<&Template> {
        self.system.iter().chain(self.messages.iter().flat_map(Examples::templates)).chain(&self.prompt).collect()
    }

    fn flaw(&self) -> Option<String> {
        let mut prompts = [("system", &self.system), ("prompt", &self.prompt)].into_iter();
        let of_prompts = prompts.find_map(|(field, template)| file_flaw(field, template.as_ref()?.source()));
        let of_tools = || self.tools.iter().flat_map(Tool::templates).find_map(crate::document::Vetted::flaw);
        of_prompts.or_else(of_tools).or_else(|| self.schema.as_ref()?.flaw().map(str::to_owned))
    }
}

/// Other tools load `file://PATH`. Here that text itself would go to the model.
pub(crate) fn file_flaw(field: &str, written: &str) -> Option<String> {
    let path = text::one_line(text::file_reference(written)?, 200);
    Some(format!(
        "`{field}` would be that address, and not the file's content; in a suite, write `{field}: {{file: {path}}}`"
    ))
}
