//! The `command` step, which runs a program.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CommandLine, Definition};
use crate::template::Template;

/// This step runs a program, from standard input to standard output.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = CommandStep)]
pub struct Command {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub run: CommandLine,
    /// The application takes a case's `toolMocks` in place of its tools. With `false` it runs its real tools. If this is
    /// left out, a case with mocks is not sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses_mocks: Option<bool>,
}

impl Definition for Command {
    fn answers(&self) -> bool {
        true
    }

    fn templates(&self) -> Vec<&Template> {
        self.run.templates().collect()
    }
}
