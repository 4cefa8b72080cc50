//! The `reply` step, which answers from a template.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Definition;
use crate::template::Template;

/// This step answers from a template.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ReplyStep)]
pub struct Reply {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub text: Template,
    #[serde(default)]
    pub outcome: AnswerKind,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum AnswerKind {
    #[default]
    Answered,
    Fallback,
    Refused,
}

impl Definition for Reply {
    fn answers(&self) -> bool {
        true
    }

    fn templates(&self) -> Vec<&Template> {
        vec![&self.text]
    }
}
