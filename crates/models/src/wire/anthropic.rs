//! Anthropic's Messages API.

use evalgate_core::case::{Message, Role};
use evalgate_core::transcript;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::anthropic_tools::{self, Tool};
use super::schema::narrowed;
use super::{Call, Wire, parse, replies, split_system};
use crate::continuation::Form;
use crate::dialect::{Dialect, Format};
use crate::{CallError, ChatReply, ChatRequest, Sent, Stop, Tokens};

/// The API demands a cap, and thinking counts toward it. Every current model allows this much.
const DEFAULT_MAX_TOKENS: u32 = 8192;

pub(super) struct Anthropic;

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    system: Option<String>,
    messages: Vec<Turn<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    max_tokens: u32,
    temperature: Option<f64>,
    output_config: Option<OutputConfig>,
    stream: Option<bool>,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'static str,
    content: Content<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(&'a str),
    Blocks(Vec<anthropic_tools::Block<'a>>),
}

#[derive(Serialize)]
struct OutputConfig {
    format: OutputFormat,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum OutputFormat {
    JsonSchema { schema: Value },
}

replies! {
    struct Reply {
        content: Vec<Block>,
        stop_reason: Option<String>,
        usage: Usage,
    }

    struct Event {
        r#type: EventType,
        index: usize,
        content_block: Value,
        message: Reply,
        delta: Delta,
        usage: Usage,
    }

    struct Delta {
        text: String,
        thinking: String,
        stop_reason: Option<String>,
    }

    struct Usage {
        input_tokens: Option<u64>,
        cache_read_input_tokens: Option<u64>,
        cache_creation_input_tokens: Option<u64>,
        output_tokens: Option<u64>,
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    Thinking {
        #[serde(default)]
        thinking: String,
    },
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum EventType {
    MessageStart,
    ContentBlockStart,
    ContentBlockDelta,
    MessageDelta,
    #[default]
    Other,
}

impl Wire for Anthropic {
    fn demand_for_a_call(&self) -> (&'static str, Value) {
        ("tool_choice", serde_json::json!({"type": "any"}))
    }

    fn chat(&self, request: &ChatRequest, dialect: &Dialect, stream: bool) -> Call {
        let (system, turns) = split_system(&request.messages);
        let schema = request.schema.as_ref().filter(|_| dialect.format == Format::Schema).and_then(narrowed);
        let body = Request {
            model: &request.model,
            system,
            messages: turns
                .into_iter()
                .map(turn)
                .chain(request.grouped().map(|group| turn_of_blocks(group, request)))
                .collect(),
            tools: request.tools.iter().map(Tool::from).collect(),
            max_tokens: request.max_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
            temperature: request.temperature,
            output_config: schema.map(|schema| OutputConfig { format: OutputFormat::JsonSchema { schema } }),
            stream: stream.then_some(true),
        };
        Call::new(&["messages"], &body)
    }

    fn can_enforce(&self, schema: &Value) -> bool {
        narrowed(schema).is_some()
    }

    fn empty_form(&self) -> Form {
        Form::AnthropicBlocks(Vec::new())
    }

    fn read(&self, body: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        let Reply { content, stop_reason, usage } = parse(body);
        if let Some(Form::AnthropicBlocks(blocks)) = reply.form_mut() {
            blocks.extend(body["content"].as_array().into_iter().flatten().cloned());
        }
        for block in content {
            match block {
                Block::Text { text } => reply.text.push_str(&text),
                Block::Thinking { thinking } => reply.thinking.push_str(&thinking),
                Block::Other => {}
            }
        }
        read_stop(stop_reason.as_deref(), reply);
        read_usage(&usage, &mut reply.tokens);
        Ok(())
    }

    fn read_event(&self, written: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        let event: Event = parse(written);
        match event.r#type {
            EventType::MessageStart => read_usage(&event.message.usage, &mut reply.tokens),
            EventType::ContentBlockStart => {
                if let Some(Form::AnthropicBlocks(blocks)) = reply.form_mut() {
                    blocks.push(event.content_block);
                }
            }
            EventType::ContentBlockDelta => {
                if let Some(Form::AnthropicBlocks(blocks)) = reply.form_mut()
                    && let Some(block) = blocks.get_mut(event.index)
                {
                    anthropic_tools::add_delta(block, &written["delta"]);
                }
                reply.text.push_str(&event.delta.text);
                reply.thinking.push_str(&event.delta.thinking);
            }
            EventType::MessageDelta => {
                read_stop(event.delta.stop_reason.as_deref(), reply);
                read_usage(&event.usage, &mut reply.tokens);
            }
            EventType::Other => {}
        }
        Ok(())
    }
}

fn turn(message: &Message) -> Turn<'_> {
    Turn {
        role: if message.role == Role::Assistant { "assistant" } else { "user" },
        content: Content::Text(&message.content),
    }
}

/// The results of one reply's calls must all be in the one message of the user that follows it.
fn turn_of_blocks<'a>(group: &'a [Sent], request: &'a ChatRequest) -> Turn<'a> {
    let is_reply = group.iter().any(|sent| sent.message.role == transcript::Role::Assistant);
    let blocks = group.iter().flat_map(|sent| anthropic_tools::blocks(sent, request)).collect();
    Turn { role: if is_reply { "assistant" } else { "user" }, content: Content::Blocks(blocks) }
}

fn read_stop(reason: Option<&str>, reply: &mut ChatReply) {
    reply.stop = match reason {
        None => return,
        Some("end_turn" | "stop_sequence") => Stop::Clean,
        Some("tool_use") if reply.native.is_some() => Stop::Clean,
        Some("max_tokens") => Stop::Length,
        Some(other) => Stop::Other(other.to_owned()),
    };
}

/// Here cached tokens come on top of the input count. A stream's later figures are totals, and may leave some out.
fn read_usage(usage: &Usage, tokens: &mut Tokens) {
    if let Some(fresh) = usage.input_tokens {
        tokens.cache_read = usage.cache_read_input_tokens.unwrap_or(tokens.cache_read);
        tokens.cache_write = usage.cache_creation_input_tokens.unwrap_or(tokens.cache_write);
        tokens.input = Some(fresh.saturating_add(tokens.cache_read).saturating_add(tokens.cache_write));
    }
    tokens.output = usage.output_tokens.or(tokens.output);
}
