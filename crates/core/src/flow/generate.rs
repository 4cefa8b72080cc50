//! The `generate` step, which asks a model.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Definition;
use crate::connection::{ModelRef, Task};
use crate::evaluator::Sampling;
use crate::options::{Options, Setting};
use crate::schema::Schema;
use crate::template::Template;
use crate::text;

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
}

crate::checked_when_read!(Generate);

impl Generate {
    fn check(&self) -> Result<(), String> {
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
        self.system.iter().chain(&self.prompt).collect()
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
