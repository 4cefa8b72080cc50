//! The requests and replies of OpenAI's protocol, as far as flows serve it.

use evalgate_core::case::Role;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// The flow does its own sampling, so `temperature` and the like are ignored.
#[derive(Deserialize, ToSchema)]
#[schema(as = ChatCompletionRequest)]
pub struct Completion {
    /// The flow's id, or its name.
    pub model: String,
    pub messages: Vec<ChatTurn>,
    pub stream: Option<bool>,
    pub stream_options: Option<StreamOptions>,
    /// The server refuses any number but 1.
    pub n: Option<u32>,
    /// The server refuses a list that is not empty.
    #[serde(default)]
    #[schema(value_type = Vec<String>, max_items = 0)]
    pub tools: Vec<Value>,
}

#[derive(Deserialize, ToSchema)]
pub struct StreamOptions {
    /// Any value but true counts as false.
    #[schema(value_type = Option<bool>)]
    pub include_usage: Option<serde_json::Value>,
}

#[derive(Deserialize, ToSchema)]
pub struct ChatTurn {
    pub role: Role,
    pub content: Option<ChatContent>,
}

/// The content is text, or a list of parts that each have `text`.
#[derive(ToSchema)]
#[serde(untagged)]
pub enum ChatContent {
    Text(String),
    Parts(Vec<ContentPart>),
}

#[derive(Deserialize, ToSchema)]
pub struct ContentPart {
    pub text: Option<String>,
}

impl<'de> Deserialize<'de> for ChatContent {
    /// Content of any other shape reads as a part with no text, so that it gets the refusal that flows take text only.
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Value::deserialize(deserializer)? {
            Value::String(text) => Self::Text(text),
            other => Self::Parts(serde_json::from_value(other).unwrap_or_else(|_| vec![ContentPart { text: None }])),
        })
    }
}

/// This is a whole reply, or one chunk of a stream.
#[derive(Clone, Serialize, ToSchema)]
pub struct ChatCompletion {
    /// The id of the answer's message, by which it can be rated.
    pub id: String,
    pub created: i64,
    pub model: String,
    pub object: &'static str,
    pub choices: Vec<Choice>,
    pub usage: Option<TokenUsage>,
}

#[derive(Clone, Serialize, ToSchema)]
#[schema(as = ChatChoice)]
pub struct Choice {
    pub index: u32,
    /// A whole reply has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Said>,
    /// A chunk has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delta: Option<Said>,
    pub finish_reason: Option<FinishReason>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Default, Serialize, ToSchema)]
#[schema(as = ChatAnswer)]
pub struct Said {
    pub role: Option<Role>,
    pub content: Option<String>,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FinishReason {
    Stop,
    Length,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct TokenUsage {
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    pub total_tokens: u64,
}

#[derive(Serialize, ToSchema)]
pub struct ModelList {
    pub object: &'static str,
    pub data: Vec<ListedModel>,
}

#[derive(Serialize, ToSchema)]
pub struct ListedModel {
    /// The flow's id.
    pub id: String,
    pub object: &'static str,
    pub created: i64,
    pub owned_by: &'static str,
    pub name: String,
}

impl Choice {
    pub fn whole(text: String, finish_reason: FinishReason) -> Self {
        Self { index: 0, message: Some(Said::by_assistant(text)), delta: None, finish_reason: Some(finish_reason) }
    }
}

impl Said {
    pub fn by_assistant(text: String) -> Self {
        Self { role: Some(Role::Assistant), content: Some(text) }
    }
}
