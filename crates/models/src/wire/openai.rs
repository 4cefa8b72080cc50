//! OpenAI's chat completions, which most other providers and local servers speak too.

use serde_json::{Value, json};

use super::schema::is_strict;
use super::{Call, Wire, items, log_probabilities, vector};
use crate::dialect::{Dialect, Format};
use crate::{CallError, ChatReply, ChatRequest, Stop, TextRole, Tokens};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OpenAi {
    Usual,
    /// It counts thinking outside `completion_tokens`.
    Xai,
    /// It is told whether a text is a query or a document.
    Voyage,
}

impl Wire for OpenAi {
    fn chat(&self, request: &ChatRequest, dialect: &Dialect, stream: bool) -> Call {
        let format = request.schema.as_ref().and_then(|schema| match dialect.format {
            Format::Schema => {
                Some(json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": is_strict(schema), "schema": schema}}))
            }
            Format::AnyObject if schema["type"].is_null() || schema["type"] == "object" => Some(json!({"type": "json_object"})),
            Format::AnyObject | Format::Prompted => None,
        });
        let body = json!({
            "model": request.model,
            "messages": request.messages,
            "temperature": request.temperature,
            dialect.cap_field.name(): request.max_tokens,
            "response_format": format,
            "logprobs": request.wants_probabilities.then_some(true),
            "stream": stream.then_some(true),
            "stream_options": (stream && dialect.takes_stream_options).then(|| json!({"include_usage": true})),
        });
        Call::new(&["chat", "completions"], body)
    }

    fn read(&self, body: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        if items(&body["choices"]).is_empty() {
            return Err(CallError::unusable("the reply has no choices"));
        }
        read_choice(body, "message", reply);
        self.read_usage(&body["usage"], reply);
        reply.log_probabilities = log_probabilities(&body["choices"][0]["logprobs"]["content"], "logprob");
        Ok(())
    }

    fn read_event(&self, event: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        read_choice(event, "delta", reply);
        // Groq reports a stream's usage under a name of its own.
        self.read_usage(&event["x_groq"]["usage"], reply);
        self.read_usage(&event["usage"], reply);
        Ok(())
    }

    fn embed(&self, model: &str, texts: &[&str], role: TextRole) -> Result<Call, CallError> {
        let input_type = match role {
            TextRole::Query if *self == Self::Voyage => Some("query"),
            TextRole::Document if *self == Self::Voyage => Some("document"),
            _ => None,
        };
        Ok(Call::new(&["embeddings"], json!({"model": model, "input": texts, "input_type": input_type})))
    }

    fn read_embeddings(&self, body: &Value) -> Option<(Vec<Vec<f32>>, Tokens)> {
        let mut data: Vec<&Value> = items(&body["data"]).iter().collect();
        data.sort_by_key(|item| item["index"].as_u64());
        // Voyage gives only the total.
        let input = body["usage"]["prompt_tokens"].as_u64().or(body["usage"]["total_tokens"].as_u64());
        let tokens = Tokens { input, output: Some(0), ..Tokens::default() };
        Some((data.iter().map(|item| vector(&item["embedding"])).collect::<Option<_>>()?, tokens))
    }
}

fn read_choice(body: &Value, part: &str, reply: &mut ChatReply) {
    let choice = &body["choices"][0];
    let content = &choice[part]["content"];
    let text_parts = items(content).iter().filter(|part| part["type"] == "text").map(|part| &part["text"]);
    reply.text.extend([content].into_iter().chain(text_parts).filter_map(Value::as_str));
    let thoughts = items(content).iter().flat_map(|part| items(&part["thinking"])).map(|thought| &thought["text"]);
    let field = ["reasoning_content", "reasoning"].into_iter().find_map(|name| choice[part][name].as_str());
    reply.thinking.extend(field.into_iter().chain(thoughts.filter_map(Value::as_str)));
    if let Some(refusal) = choice[part]["refusal"].as_str().filter(|refusal| !refusal.is_empty()) {
        reply.stop = Stop::Other(format!("refusal: {refusal}"));
    } else if let (Stop::Unstated, Some(reason)) = (&reply.stop, choice["finish_reason"].as_str()) {
        reply.stop = match reason {
            "" => Stop::Unstated,
            "stop" | "eos" => Stop::Clean,
            "length" => Stop::Length,
            other => Stop::Other(other.to_owned()),
        };
    }
}

impl OpenAi {
    fn read_usage(self, usage: &Value, reply: &mut ChatReply) {
        if !usage.is_object() {
            return;
        }
        let count = |path: &str| usage.pointer(path).and_then(Value::as_u64);
        let (input, completion) = (count("/prompt_tokens"), count("/completion_tokens"));
        let thinking = count("/completion_tokens_details/reasoning_tokens").unwrap_or(0);
        let beyond_input = count("/total_tokens").zip(input).map(|(total, input)| total.saturating_sub(input));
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
            cache_read: count("/prompt_tokens_details/cached_tokens")
                .or(count("/prompt_cache_hit_tokens"))
                .unwrap_or(0),
            cache_write: count("/prompt_tokens_details/cache_write_tokens").unwrap_or(0),
            output,
        };
    }
}
