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
    #[schema(value_type = Vec<HashMap<String, Value>>)]
    pub messages: Vec<Value>,
    pub stream: Option<bool>,
    pub stream_options: Option<StreamOptions>,
    /// The server refuses any number but 1.
    pub n: Option<u32>,
    /// The flow's last model is offered these functions, and its calls of them are returned.
    #[schema(value_type = Option<Vec<HashMap<String, Value>>>)]
    pub tools: Option<Vec<Value>>,
    pub tool_choice: Option<Value>,
    pub parallel_tool_calls: Option<bool>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub response_format: Option<Value>,
    /// The server refuses this older form of `tools`.
    #[schema(value_type = Option<Vec<HashMap<String, Value>>>)]
    pub functions: Option<Value>,
}

#[derive(Deserialize, ToSchema)]
pub struct StreamOptions {
    /// Any value but true counts as false.
    #[schema(value_type = Option<bool>)]
    pub include_usage: Option<serde_json::Value>,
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
    pub tool_calls: Option<Vec<ChatCall>>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct ChatCall {
    pub index: u32,
    pub id: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub function: CalledFunction,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct CalledFunction {
    pub name: String,
    /// The arguments are JSON in a text.
    pub arguments: String,
}

#[derive(Clone, Copy, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FinishReason {
    Stop,
    Length,
    ToolCalls,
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

impl Said {
    pub fn by_assistant() -> Self {
        Self { role: Some(Role::Assistant), ..Self::default() }
    }
}
