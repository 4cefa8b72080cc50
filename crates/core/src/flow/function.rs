//! The `function` step, which calls a function in Python or JavaScript.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Definition;
use crate::template::Template;
use crate::text;

/// This step calls a function with the input and its context. The process stays alive for the run.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = FunctionStep)]
pub struct Function {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The function is written FILE:NAME, as in app.py:answer.
    #[schema(value_type = String)]
    pub run: FunctionRef,
    /// The function gets this template's text in place of the input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Template>,
    /// The function takes a case's `toolMocks` in place of its tools. With `false` it runs its real tools. If this is
    /// left out, a case with mocks is not sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses_mocks: Option<bool>,
    /// The step runs only in a conversation's first turn, and later turns see its output.
    #[serde(default, skip_serializing_if = "text::is_false")]
    pub once: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct FunctionRef {
    pub file: String,
    pub name: String,
    pub language: Language,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    Python,
    JavaScript,
}

impl TryFrom<String> for FunctionRef {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let refusal = || {
            let written = text::one_line(&written, 100);
            format!("write the function `{written}` as FILE:NAME, such as app.py:answer or app.mjs:answer")
        };
        let (file, name) = written.trim().rsplit_once(':').ok_or_else(refusal)?;
        let language = match file.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).as_deref() {
            Some("py") => Language::Python,
            Some("js" | "mjs" | "cjs" | "ts" | "mts") => Language::JavaScript,
            _ => return Err(refusal()),
        };
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$'));
        if is_name { Ok(Self { file: file.to_owned(), name: name.to_owned(), language }) } else { Err(refusal()) }
    }
}

impl fmt::Display for FunctionRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.name)
    }
}

impl From<FunctionRef> for String {
    fn from(function: FunctionRef) -> String {
        function.to_string()
    }
}

impl Definition for Function {
    fn answers(&self) -> bool {
        true
    }

    fn templates(&self) -> Vec<&Template> {
        self.input.iter().collect()
    }
}
