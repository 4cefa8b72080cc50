//! A message with typed parts, and the way that reports and the API spell it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::case;
use crate::text::is_false;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "WrittenMessage", into = "WrittenMessage")]
pub struct Message {
    pub role: Role,
    pub parts: Vec<Part>,
}

/// Who a message of a transcript is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = MessageRole)]
pub enum Role {
    System,
    User,
    Assistant,
    /// The message has one part, which is a tool's result.
    Tool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Part {
    Text(String),
    /// What a model thought. It is no part of the answer.
    Reasoning(String),
    File(File),
    ToolCall(ToolCall),
    ToolResult(ToolResult),
}

/// A file that a message refers to by the hash of its content.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Attachment)]
pub struct File {
    pub hash: String,
    pub media_type: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub call_id: String,
    pub content: String,
    pub is_error: bool,
}

impl Message {
    pub fn text(role: Role, text: &str) -> Self {
        Self { role, parts: vec![Part::Text(text.to_owned())] }
    }

    pub fn result(result: ToolResult) -> Self {
        Self { role: Role::Tool, parts: vec![Part::ToolResult(result)] }
    }

    /// Its text, without its thinking.
    pub fn said(&self) -> String {
        self.parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(&**text) } else { None }).collect()
    }

    /// The text of an assistant's message, unless that is blank.
    pub fn answer(&self) -> Option<String> {
        Some(self.said()).filter(|text| self.role == Role::Assistant && !crate::folding::is_invisible(text))
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| if let Part::ToolCall(call) = part { Some(call) } else { None })
    }

    pub fn has_calls(&self) -> bool {
        self.calls().next().is_some()
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.parts.iter().filter_map(|part| if let Part::File(file) = part { Some(file) } else { None })
    }

    /// This is about as many bytes as it takes to store.
    pub fn size(&self) -> usize {
        let size = |part: &Part| match part {
            Part::Text(text) | Part::Reasoning(text) => text.len(),
            Part::File(file) => file.hash.len(),
            Part::ToolCall(call) => call.name.len() + call.arguments.to_string().len(),
            Part::ToolResult(result) => result.content.len(),
        };
        self.parts.iter().map(size).sum()
    }

    pub fn tool_result(&self) -> Option<&ToolResult> {
        self.parts.iter().find_map(|part| if let Part::ToolResult(result) = part { Some(result) } else { None })
    }

    /// The message as a turn of a case's history. It is `None` for a message with no text.
    pub fn as_history(&self) -> Option<case::Message> {
        let role = match self.role {
            Role::System => case::Role::System,
            Role::User => case::Role::User,
            Role::Assistant => case::Role::Assistant,
            Role::Tool => return None,
        };
        Some(case::Message { role, content: self.said() }).filter(|message| !message.content.is_empty())
    }
}

impl From<case::Role> for Role {
    fn from(role: case::Role) -> Self {
        match role {
            case::Role::System => Self::System,
            case::Role::User => Self::User,
            case::Role::Assistant => Self::Assistant,
        }
    }
}

/// One message of a conversation.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct WrittenMessage {
    role: Role,
    /// The message's text, or the tool's result.
    content: String,
    /// What the model thought before it wrote the message.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    thinking: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<File>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall>,
    /// The id of the call that a tool's message answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    is_error: bool,
}

impl From<Message> for WrittenMessage {
    fn from(Message { role, parts }: Message) -> Self {
        let mut written = Self {
            role,
            content: String::new(),
            thinking: String::new(),
            attachments: Vec::new(),
            tool_calls: Vec::new(),
            tool_call_id: None,
            is_error: false,
        };
        for part in parts {
            match part {
                Part::Text(text) => written.content.push_str(&text),
                Part::Reasoning(text) => written.thinking.push_str(&text),
                Part::File(file) => written.attachments.push(file),
                Part::ToolCall(call) => written.tool_calls.push(call),
                Part::ToolResult(result) => {
                    written.content.push_str(&result.content);
                    written.tool_call_id = Some(result.call_id);
                    written.is_error = result.is_error;
                }
            }
        }
        written
    }
}

impl From<WrittenMessage> for Message {
    fn from(written: WrittenMessage) -> Self {
        let WrittenMessage { role, content, thinking, attachments, tool_calls, tool_call_id, is_error } = written;
        let mut parts = Vec::from_iter((!thinking.is_empty()).then_some(Part::Reasoning(thinking)));
        parts.extend(match tool_call_id {
            Some(call_id) => Some(Part::ToolResult(ToolResult { call_id, content, is_error })),
            None => (!content.is_empty()).then_some(Part::Text(content)),
        });
        parts.extend(attachments.into_iter().map(Part::File));
        parts.extend(tool_calls.into_iter().map(Part::ToolCall));
        Self { role, parts }
    }
}
