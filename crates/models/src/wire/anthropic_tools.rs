//! Tools and files in Anthropic's Messages API.

use evalgate_core::attachment::{Attachment, PDF};
use evalgate_core::flow::Offer;
use evalgate_core::text;
use evalgate_core::transcript::{ToolCall, ToolResult, parse_arguments};
use serde::Serialize;
use serde_json::{Value, json};

use crate::continuation::{Form, sendable_arguments};
use crate::{ChatRequest, Sent};

/// A streamed call's arguments are collected in this field of its block, until the reply has ended.
const PARTIAL: &str = "partial_json";

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub(super) struct Tool<'a> {
    name: &'a str,
    description: Option<&'a str>,
    input_schema: &'a Value,
    strict: Option<bool>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block<'a> {
    Text {
        text: String,
    },
    Image {
        source: Source<'a>,
    },
    Document {
        source: Source<'a>,
    },
    ToolUse {
        id: String,
        name: &'a str,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        content: &'a str,
        #[serde(skip_serializing_if = "text::is_false")]
        is_error: bool,
    },
    #[serde(untagged)]
    AsReceived(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
pub(super) struct Source<'a> {
    media_type: &'a str,
    data: String,
}

impl<'a> From<&'a Offer> for Tool<'a> {
    fn from(Offer { name, description, parameters, strict }: &'a Offer) -> Self {
        Self { name, description: description.as_deref(), input_schema: parameters.source(), strict: *strict }
    }
}

pub(super) fn blocks<'a>(sent: &'a Sent, request: &'a ChatRequest) -> Vec<Block<'a>> {
    if let Some(Form::AnthropicBlocks(received)) = sent.form_for(&request.model) {
        return received.iter().map(Block::AsReceived).collect();
    }
    let message = &sent.message;
    let file = |(file, data): (&'a Attachment, String)| {
        let source = Source { media_type: &file.media_type, data };
        if file.media_type == PDF { Block::Document { source } } else { Block::Image { source } }
    };
    let said = Some(message.said()).filter(|said| !text::is_blank(said)).map(|text| Block::Text { text });
    let call =
        |call: &'a ToolCall| Block::ToolUse { id: id(&call.id), name: &call.name, input: sendable_arguments(call) };
    let files = request.files_of(message).into_iter().map(file);
    message.tool_result().map(result).into_iter().chain(files).chain(said).chain(message.calls().map(call)).collect()
}

fn result(result: &ToolResult) -> Block<'_> {
    // The API refuses an error that says nothing.
    let content = if result.is_error && text::is_blank(&result.content) { "Error" } else { &result.content };
    Block::ToolResult { tool_use_id: id(&result.call_id), content, is_error: result.is_error }
}

/// The ids of other providers can have characters that this one refuses.
fn id(written: &str) -> String {
    written.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Adds a `content_block_delta` to its block.
pub(super) fn add_delta(block: &mut Value, delta: &Value) {
    let Some(block) = block.as_object_mut() else { return };
    for field in ["text", "thinking", "signature", PARTIAL] {
        if let Some(piece) = delta[field].as_str() {
            match block.get_mut(field) {
                Some(Value::String(known)) => known.push_str(piece),
                _ => drop(block.insert(field.to_owned(), piece.into())),
            }
        }
    }
}

/// Makes the blocks fit to be sent back, and returns their calls.
pub(super) fn finish(blocks: &mut Vec<Value>) -> Vec<ToolCall> {
    blocks.retain(|block| block.is_object() && !(block["type"] == "text" && text::is_blank_json(&block["text"])));
    let mut calls = Vec::new();
    for block in blocks.iter_mut().filter(|block| block.get("input").is_some() || block["type"] == "tool_use") {
        let streamed = block.as_object_mut().and_then(|fields| fields.shift_remove(PARTIAL));
        let written = streamed.filter(|json| !text::is_blank_json(json)).or(block.get("input").cloned());
        let [id, name] = ["id", "name"].map(|field| block[field].as_str().unwrap_or_default().to_owned());
        let call = ToolCall { id, name, arguments: parse_arguments(&text::of_json(&written.unwrap_or(json!({})))) };
        block["input"] = sendable_arguments(&call);
        calls.extend((block["type"] == "tool_use").then_some(call));
    }
    calls
}
