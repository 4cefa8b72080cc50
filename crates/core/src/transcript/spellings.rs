//! Reads messages and tool calls as Evalgate, OpenAI's two APIs and Anthropic write them.

use serde_json::Value;

use super::{Call, Message, Part, Role, ToolCall, ToolResult};
use crate::{json_text, text};

/// A block whose type has one of these words is about a tool. So is one that has no type, and such a field.
const WORDS_OF_CALLS: &[&str] = &["tool", "function", "_call"];
/// Other libraries keep a message's calls at these places.
const UNREAD_PLACES: &[&str] =
    &["/parts", "/toolInvocations", "/invalid_tool_calls", "/additional_kwargs/tool_calls", "/executed_tools"];

pub fn read_messages(written: &[Value]) -> Result<Vec<Message>, String> {
    let mut messages: Vec<Message> = Vec::new();
    for (number, item) in (1..).zip(written) {
        read_item(item, &mut messages).map_err(|cause| format!("message {number} {cause}"))?;
    }
    Ok(messages)
}

/// Reads a bare list of calls, in which a name alone stands for a call with no arguments.
pub fn read_calls(written: &[Value]) -> Result<Vec<Call>, String> {
    let read = |(number, item): (u64, &Value)| {
        let ToolCall { name, arguments, .. } = call(item).map_err(|cause| format!("tool call {number} {cause}"))?;
        let result = field(item, &["result", "output"]).map(text::of_json);
        let turn = item["turn"].as_u64().and_then(|turn| turn.try_into().ok()).unwrap_or(0);
        Ok(Call { name, arguments, result, is_error: is_error(item), turn })
    };
    (1..).zip(written).map(read).collect()
}

/// Models write a call's arguments as JSON text, and write nothing for a call that has none.
pub fn parse_arguments(written: &str) -> Value {
    if text::is_blank(written) {
        return Value::Object(serde_json::Map::new());
    }
    json_text::parse(written).ok().filter(Value::is_object).unwrap_or_else(|| written.into())
}

fn read_item(item: &Value, messages: &mut Vec<Message>) -> Result<(), String> {
    let role = match (item["role"].as_str().map(str::to_lowercase).as_deref(), item["type"].as_str()) {
        (Some("system" | "developer"), _) => Role::System,
        (Some("user"), _) => Role::User,
        (Some("assistant"), _) => Role::Assistant,
        (Some("tool" | "function"), _) | (None, Some("function_call_output")) => {
            messages.push(result(item));
            return Ok(());
        }
        (None, Some("reasoning")) => return Ok(()),
        (None, Some("function_call")) => {
            // The Responses API writes the calls of one reply as items of their own.
            let made = Part::ToolCall(call(item)?);
            match messages.last_mut().filter(|last| last.role == Role::Assistant) {
                Some(last) => last.parts.push(made),
                None => messages.push(Message { role: Role::Assistant, parts: vec![made] }),
            }
            return Ok(());
        }
        _ => return Err("needs a `role`, which is `system`, `user`, `assistant` or `tool`".to_owned()),
    };
    let mut parts = Vec::from_iter(item["thinking"].as_str().map(|it| Part::Reasoning(it.to_owned())));
    let known = messages.len();
    match &item["content"] {
        Value::Null => {}
        Value::Array(blocks) => blocks.iter().try_for_each(|block| read_block(block, &mut parts, messages))?,
        content => parts.push(Part::Text(text::of_json(content))),
    }
    let listed = match field(item, &["toolCalls", "tool_calls", "function_call"]) {
        Some(Value::Array(calls)) => calls.iter().collect(),
        one => Vec::from_iter(one),
    };
    // A call that was passed over would get past every ban.
    let is_filled = |place: &&&str| item.pointer(place).and_then(Value::as_array).is_some_and(|it| !it.is_empty());
    if let Some(place) = UNREAD_PLACES.iter().find(is_filled).filter(|_| listed.is_empty()) {
        let name = place[1..].replace('/', ".");
        return Err(format!("has `{name}`, which cannot be read; write it with `content` and `toolCalls`"));
    }
    for written in listed {
        parts.push(Part::ToolCall(call(written)?));
    }
    // Anthropic sends tools' results in a message of the user, which then begins no turn.
    if !parts.is_empty() || messages.len() == known {
        messages.push(Message { role, parts });
    }
    Ok(())
}

fn read_block(block: &Value, parts: &mut Vec<Part>, messages: &mut Vec<Message>) -> Result<(), String> {
    match block["type"].as_str().unwrap_or_default() {
        "tool_use" => parts.push(Part::ToolCall(call(block)?)),
        "tool_result" => messages.push(result(block)),
        "thinking" | "reasoning" => {
            parts.extend(field(block, &["thinking", "text"]).map(text::of_json).map(Part::Reasoning))
        }
        kind => {
            let fields = block.as_object().into_iter().flatten().filter(|(_, it)| kind.is_empty() && !it.is_null());
            let is_of_call = |name: &&str| WORDS_OF_CALLS.iter().any(|word| name.contains(word));
            if let Some(kind) = fields.map(|(name, _)| name.as_str()).chain([kind]).find(is_of_call) {
                return Err(format!("has a block of the type `{}`, which cannot be read", text::one_line(kind, 40)));
            }
            parts.extend(text_of(block).map(Part::Text));
        }
    }
    Ok(())
}

fn text_of(block: &Value) -> Option<String> {
    block.as_str().or(block["text"].as_str()).or(block["refusal"].as_str()).map(str::to_owned)
}

fn call(written: &Value) -> Result<ToolCall, String> {
    let inner = written.get("function").unwrap_or(written);
    let name = inner.as_str().or(inner["name"].as_str()).ok_or("has a call with no `name`")?;
    let arguments = match field(inner, &["arguments", "input", "args", "parameters", "params"]) {
        Some(Value::String(json)) => parse_arguments(json),
        given => given.cloned().unwrap_or_else(|| parse_arguments("")),
    };
    let id = field(written, &["call_id", "id"]).map(text::of_json).unwrap_or_default();
    Ok(ToolCall { id, name: name.to_owned(), arguments })
}

fn result(written: &Value) -> Message {
    let call_id = field(written, &["toolCallId", "tool_call_id", "tool_use_id", "call_id"]).map(text::of_json);
    let content = match field(written, &["content", "output"]) {
        Some(Value::Array(blocks))
            if blocks.iter().any(|block| block["type"].is_string() && text_of(block).is_some()) =>
        {
            blocks.iter().filter_map(text_of).collect::<Vec<_>>().join("\n")
        }
        given => given.map(text::of_json).unwrap_or_default(),
    };
    Message::result(ToolResult { call_id: call_id.unwrap_or_default(), content, is_error: is_error(written) })
}

fn is_error(written: &Value) -> bool {
    field(written, &["isError", "is_error"]).is_some_and(|flag| *flag != false)
        || error_in(written).is_some()
        || written["status"] == "error"
}

/// The field `error`, unless that says that there was none.
pub(super) fn error_in(object: &Value) -> Option<String> {
    field(object, &["error"]).filter(|error| **error != false && !text::is_blank_json(error)).map(text::of_json)
}

/// The first of these fields that is there and is not null.
pub(super) fn field<'a>(object: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names.iter().filter_map(|name| object.get(name)).find(|value| !value.is_null())
}
