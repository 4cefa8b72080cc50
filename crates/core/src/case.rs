//! One test case.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::evaluator::Evaluator;
use crate::text::{is_blank, is_blank_json};

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Case {
    #[schema(required)]
    pub id: String,
    #[schema(required)]
    pub input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = HashMap<String, Value>)]
    pub vars: Map<String, Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evaluators: Vec<Evaluator>,
    #[serde(skip_serializing_if = "Clone::clone")]
    pub enabled: bool,
}

impl Default for Case {
    fn default() -> Self {
        Self {
            id: String::new(),
            input: String::new(),
            expected: None,
            vars: Map::new(),
            history: Vec::new(),
            tags: Vec::new(),
            evaluators: Vec::new(),
            enabled: true,
        }
    }
}

impl Case {
    /// Whether there is anything to send to a flow.
    pub fn can_be_asked(&self) -> bool {
        !is_blank(&self.input) || !self.vars.values().all(is_blank_json)
    }

    /// The input or, for a case that has only variables, those.
    pub fn question(&self) -> Cow<'_, str> {
        if is_blank(&self.input) && !self.vars.is_empty() {
            Value::Object(self.vars.clone()).to_string().into()
        } else {
            self.input.as_str().into()
        }
    }

    /// The expected output, unless it is blank.
    pub fn expectation(&self) -> Option<&str> {
        self.expected.as_deref().filter(|text| !is_blank(text))
    }

    /// A row that asks nothing and expects nothing is not a case.
    pub fn is_empty(&self) -> bool {
        !self.can_be_asked() && self.expectation().is_none() && self.evaluators.is_empty() && self.history.is_empty()
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = HistoryMessage)]
pub struct Message {
    pub role: Role,
    #[serde(alias = "text", alias = "message")]
    pub content: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = HistoryRole)]
pub enum Role {
    #[serde(alias = "userMessage", alias = "User")]
    User,
    #[serde(alias = "apiMessage", alias = "Assistant")]
    Assistant,
    #[serde(alias = "developer", alias = "System")]
    System,
}

impl Message {
    pub fn user(content: impl Into<String>) -> Self {
        Self { role: Role::User, content: content.into() }
    }

    pub fn assistant(content: impl Into<String>) -> Self {
        Self { role: Role::Assistant, content: content.into() }
    }

    pub fn system(content: impl Into<String>) -> Self {
        Self { role: Role::System, content: content.into() }
    }
}
