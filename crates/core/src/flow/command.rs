//! The `command` step, which runs a program.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CommandLine, Definition, JsonPath, Paths};
use crate::template::Template;
use crate::text;

/// This step runs a program, from standard input to standard output.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = CommandStep)]
pub struct Command {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub run: CommandLine,
    /// The application takes a case's `toolMocks` in place of its tools. With `false` it runs its real tools. If this is
    /// left out, a case with mocks is not sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses_mocks: Option<bool>,
    /// The answer is at this JSONPath in what the program prints. The default is all of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<JsonPath>,
    /// The tool calls are at this JSONPath in the reply. A reply that has none there is an Error.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_calls: Option<JsonPath>,
    /// The application leaves its tool calls out when it has made none.
    #[serde(default, skip_serializing_if = "text::is_false")]
    tool_calls_optional: bool,
    /// What the application retrieved is at this JSONPath.
    #[serde(skip_serializing_if = "Option::is_none")]
    passages: Option<JsonPath>,
    /// Its tokens, and perhaps `costUsd` or `model`, are at this JSONPath.
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<JsonPath>,
    /// Its whole exchange with its model is at this JSONPath.
    #[serde(skip_serializing_if = "Option::is_none")]
    messages: Option<JsonPath>,
    /// The step runs only in a conversation's first turn, and later turns see its output.
    #[serde(default, skip_serializing_if = "text::is_false")]
    pub once: bool,
}

crate::checked_when_read!(Command);

impl Command {
    pub fn paths(&self) -> Paths<'_> {
        Paths {
            answer: self.answer.as_ref(),
            tool_calls: self.tool_calls.as_ref(),
            are_calls_optional: self.tool_calls_optional,
            passages: self.passages.as_ref(),
            usage: self.usage.as_ref(),
            messages: self.messages.as_ref(),
        }
    }

    fn check(&self) -> Result<(), &'static str> {
        self.paths().check()
    }
}

impl Definition for Command {
    fn answers(&self) -> bool {
        true
    }

    fn templates(&self) -> Vec<&Template> {
        self.run.templates().collect()
    }
}
