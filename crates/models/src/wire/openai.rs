//! OpenAI's chat completions, which most other providers and local servers speak too.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::openai_tools::{Draft, Tool, Turn};
use super::schema::is_strict;
use super::{Call, Wire, parse, replies};
use crate::continuation::Form;
use crate::dialect::{CapField, Dialect, Format};
use crate::{CallError, ChatReply, ChatRequest, Stop, TextRole, Tokens};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OpenAi {
    Usual,
    /// It counts thinking outside `completion_tokens`.
    Xai,
    /// It is told whether a text is a query or a document.
    Voyage,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    messages: Vec<Turn<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    temperature: Option<f64>,
    max_completion_tokens: Option<u32>,
    max_tokens: Option<u32>,
    response_format: Option<ResponseFormat<'a>>,
    logprobs: Option<bool>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ResponseFormat<'a> {
    JsonSchema { json_schema: NamedSchema<'a> },
    JsonObject,
}

#[derive(Serialize)]
struct NamedSchema<'a> {
    name: &'static str,
    strict: bool,
    schema: &'a Value,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct EmbeddingRequest<'a> {
    model: &'a str,
    input: &'a [&'a str],
    input_type: Option<&'static str>,
}

replies! {
    /// This is a whole reply, or one event of a stream.
    struct Completion {
        choices: Vec<Choice>,
        usage: Option<Usage>,
        x_groq: GroqExtension,
    }

    /// Groq reports a stream's usage here.
    struct GroqExtension {
        usage: Option<Usage>,
    }

    struct Choice {
        message: Said,
        delta: Said,
        finish_reason: Option<String>,
        logprobs: Probabilities,
    }

    struct Said {
        content: Option<Content>,
        reasoning_content: Option<String>,
        reasoning: Option<String>,
        refusal: String,
    }

    /// Mistral sends the text and the thinking as a list of these.
    struct Chunk {
        r#type: String,
        text: String,
        thinking: Vec<Chunk>,
    }

    struct Probabilities {
        content: Vec<Probability>,
    }

    struct Usage {
        prompt_tokens: Option<u64>,
        completion_tokens: Option<u64>,
        total_tokens: Option<u64>,
        prompt_tokens_details: InputDetails,
        completion_tokens_details: OutputDetails,
        /// This is DeepSeek's name for the cached tokens.
        prompt_cache_hit_tokens: u64,
    }

    struct InputDetails {
        cached_tokens: Option<u64>,
        cache_write_tokens: u64,
    }

    struct OutputDetails {
        reasoning_tokens: u64,
    }

    struct Embeddings {
        data: Vec<Embedding>,
        usage: Usage,
    }

    struct Embedding {
        index: Option<u64>,
        embedding: Option<Vec<f32>>,
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Chunks(Vec<Chunk>),
}

#[derive(Deserialize)]
struct Probability {
    token: String,
    logprob: f64,
}

impl Wire for OpenAi {
    fn demand_for_a_call(&self) -> (&'static str, Value) {
        ("tool_choice", "required".into())
    }

    fn chat(&self, request: &ChatRequest, dialect: &Dialect, stream: bool) -> Call {
        let plain = request.messages.iter().map(|it| Turn::text(it.role.into(), it.content.clone()));
        let tools = request.tools.iter().map(|function| Tool::Function { function });
        let cap_in = |field: CapField| request.max_tokens.filter(|_| dialect.cap_field == field);
        let body = Request {
            model: &request.model,
            messages: plain.chain(request.continuation.iter().map(|sent| Turn::of(sent, request))).collect(),
            tools: tools.collect(),
            temperature: request.temperature,
            max_completion_tokens: cap_in(CapField::MaxCompletionTokens),
            max_tokens: cap_in(CapField::MaxTokens),
            response_format: request.schema.as_ref().and_then(|schema| response_format(schema, dialect.format)),
            logprobs: request.wants_probabilities.then_some(true),
            stream: stream.then_some(true),
            stream_options: (stream && dialect.takes_stream_options).then_some(StreamOptions { include_usage: true }),
        };
        Call::new(&["chat", "completions"], &body)
    }

    fn empty_form(&self) -> Form {
        Form::OpenAi(Draft::default())
    }

    fn read(&self, body: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        let Completion { choices, usage, .. } = parse(body);
        let choice = choices.into_iter().next().ok_or_else(|| CallError::unusable("the reply has no choices"))?;
        if let Some(Form::OpenAi(draft)) = reply.form_mut() {
            draft.read(&body["choices"][0]["message"]);
        }
        read_said(choice.message, choice.finish_reason.as_deref(), reply);
        reply.log_probabilities = choice.logprobs.content.into_iter().map(|it| (it.token, it.logprob)).collect();
        if let Some(usage) = usage {
            self.read_usage(&usage, reply);
        }
        Ok(())
    }

    fn read_event(&self, event: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        let Completion { choices, usage, x_groq } = parse(event);
        if let Some(choice) = choices.into_iter().next() {
            if let Some(Form::OpenAi(draft)) = reply.form_mut() {
                draft.read_delta(&event["choices"][0]["delta"]);
            }
            read_said(choice.delta, choice.finish_reason.as_deref(), reply);
        }
        if let Some(usage) = usage.or(x_groq.usage) {
            self.read_usage(&usage, reply);
        }
        Ok(())
    }

    fn embed(&self, model: &str, texts: &[&str], role: TextRole) -> Result<Call, CallError> {
        let input_type = match role {
            TextRole::Query if *self == Self::Voyage => Some("query"),
            TextRole::Document if *self == Self::Voyage => Some("document"),
            _ => None,
        };
        Ok(Call::new(&["embeddings"], &EmbeddingRequest { model, input: texts, input_type }))
    }

    fn read_embeddings(&self, body: &Value) -> Option<(Vec<Vec<f32>>, Tokens)> {
        let Embeddings { mut data, usage } = parse(body);
        data.sort_by_key(|item| item.index);
        // Voyage gives only the total.
        let tokens = Tokens { input: usage.prompt_tokens.or(usage.total_tokens), output: Some(0), ..Tokens::default() };
        Some((data.into_iter().map(|item| item.embedding).collect::<Option<_>>()?, tokens))
    }
}

fn response_format(schema: &Value, format: Format) -> Option<ResponseFormat<'_>> {
    match format {
        Format::Schema => {
            let json_schema = NamedSchema { name: "reply", strict: is_strict(schema), schema };
            Some(ResponseFormat::JsonSchema { json_schema })
        }
        Format::AnyObject if schema["type"].is_null() || schema["type"] == "object" => Some(ResponseFormat::JsonObject),
        Format::AnyObject | Format::Prompted => None,
    }
}

fn read_said(said: Said, finish_reason: Option<&str>, reply: &mut ChatReply) {
    reply.thinking.extend(said.reasoning_content.or(said.reasoning));
    match said.content {
        Some(Content::Text(text)) => reply.text.push_str(&text),
        Some(Content::Chunks(chunks)) => {
            reply.text.extend(chunks.iter().filter(|chunk| chunk.r#type == "text").map(|chunk| &*chunk.text));
            reply.thinking.extend(chunks.iter().flat_map(|chunk| &chunk.thinking).map(|thought| &*thought.text));
        }
        None => {}
    }
    if !said.refusal.is_empty() {
        reply.stop = Stop::Other(format!("refusal: {}", said.refusal));
    } else if reply.stop == Stop::Unstated {
        reply.stop = match finish_reason {
            None | Some("") => Stop::Unstated,
            Some("stop" | "eos") => Stop::Clean,
            Some("tool_calls") if reply.native.is_some() => Stop::Clean,
            Some("length") => Stop::Length,
            Some(other) => Stop::Other(other.to_owned()),
        };
    }
}

impl OpenAi {
    fn read_usage(self, usage: &Usage, reply: &mut ChatReply) {
        let input = usage.prompt_tokens;
        let completion = usage.completion_tokens;
        let thinking = usage.completion_tokens_details.reasoning_tokens;
        let beyond_input = usage.total_tokens.zip(input).map(|(total, input)| total.saturating_sub(input));
        // xAI, and Google's compatible endpoint, count thinking outside the completion. The total shows it.
        let output = completion.map(|completion| match beyond_input {
            Some(beyond_input) if beyond_input > completion => beyond_input,
            _ if self == Self::Xai || thinking > completion => completion.saturating_add(thinking),
            _ => completion,
        });
        reply.visible_tokens =
            output.zip(completion).map(|(output, completion)| completion.min(output.saturating_sub(thinking)));
        reply.tokens = Tokens {
            input,
            cache_read: usage.prompt_tokens_details.cached_tokens.unwrap_or(usage.prompt_cache_hit_tokens),
            cache_write: usage.prompt_tokens_details.cache_write_tokens,
            output,
        };
    }
}
