//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::schema::narrowed;
use super::{Call, Wire, items, split_system};
use crate::dialect::{Dialect, Format};
use crate::{CallError, ChatReply, ChatRequest, Stop, Tokens};

/// The API demands a cap, and thinking counts toward it. Every current model allows this much.
const DEFAULT_MAX_TOKENS: u32 = 8192;

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn chat(&self, request: &ChatRequest, dialect: &Dialect, stream: bool) -> Call {
        let (system, turns) = split_system(&request.messages);
        let schema = request.schema.as_ref().filter(|_| dialect.format == Format::Schema).and_then(narrowed);
        let output = schema.map(|schema| json!({"format": {"type": "json_schema", "schema": schema}}));
        let body = json!({
            "model": request.model,
            "system": system,
            "messages": turns,
            "max_tokens": request.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
            "temperature": request.temperature,
            "output_config": output,
            "stream": stream.then_some(true),
        });
        Call::new(&["messages"], body)
    }

    fn can_enforce(&self, schema: &Value) -> bool {
        narrowed(schema).is_some()
    }

    fn read(&self, body: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        let texts = items(&body["content"]).iter().filter(|block| block["type"] == "text");
        reply.text.extend(texts.filter_map(|block| block["text"].as_str()));
        reply.thinking.extend(items(&body["content"]).iter().filter_map(|block| block["thinking"].as_str()));
        read_stop(&body["stop_reason"], reply);
        read_usage(&body["usage"], &mut reply.tokens);
        Ok(())
    }

    fn read_event(&self, event: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        match event["type"].as_str() {
            Some("message_start") => read_usage(&event["message"]["usage"], &mut reply.tokens),
            Some("content_block_delta") => {
                reply.text.extend(event["delta"]["text"].as_str());
                reply.thinking.extend(event["delta"]["thinking"].as_str());
            }
            Some("message_delta") => {
                read_stop(&event["delta"]["stop_reason"], reply);
                read_usage(&event["usage"], &mut reply.tokens);
            }
            _ => {}
        }
        Ok(())
    }
}

fn read_stop(reason: &Value, reply: &mut ChatReply) {
    reply.stop = match reason.as_str() {
        None => return,
        Some("end_turn" | "stop_sequence") => Stop::Clean,
        Some("max_tokens") => Stop::Length,
        Some(other) => Stop::Other(other.to_owned()),
    };
}

/// Here cached tokens come on top of the input count. A stream's later figures are totals, and may leave some out.
fn read_usage(usage: &Value, tokens: &mut Tokens) {
    if let Some(fresh) = usage["input_tokens"].as_u64() {
        tokens.cache_read = usage["cache_read_input_tokens"].as_u64().unwrap_or(tokens.cache_read);
        tokens.cache_write = usage["cache_creation_input_tokens"].as_u64().unwrap_or(tokens.cache_write);
        tokens.input = Some(fresh.saturating_add(tokens.cache_read).saturating_add(tokens.cache_write));
    }
    tokens.output = usage["output_tokens"].as_u64().or(tokens.output);
}
