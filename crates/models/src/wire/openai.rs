//! OpenAI's chat completions, which Azure, vLLM, llama.cpp and Ollama speak too.

use serde_json::{Value, json};

use super::{Call, Wire, items, log_probabilities, vector};
use crate::{CallError, ChatReply, ChatRequest, Stop, Tokens};

pub(super) struct OpenAi {
    /// OpenAI's newer models refuse `max_tokens`, and Ollama reads nothing else.
    pub cap_field: &'static str,
}

impl Wire for OpenAi {
    fn chat(&self, request: &ChatRequest, stream: bool) -> Call {
        let format = request.schema.as_ref().map(|schema| {
            json!({"type": "json_schema", "json_schema": {"name": "reply", "strict": is_strict(schema), "schema": schema}})
        });
        let body = json!({
            "model": request.model,
            "messages": request.messages,
            "temperature": request.temperature,
            self.cap_field: request.max_tokens,
            "response_format": format,
            "logprobs": request.wants_probabilities.then_some(true),
            "stream": stream.then_some(true),
            "stream_options": stream.then(|| json!({"include_usage": true})),
        });
        Call::new(&["chat", "completions"], body)
    }

    fn read(&self, body: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        if items(&body["choices"]).is_empty() {
            return Err(CallError::unusable("the reply has no choices"));
        }
        read_choice(body, "message", reply);
        reply.log_probabilities = log_probabilities(&body["choices"][0]["logprobs"]["content"], "logprob");
        Ok(())
    }

    fn read_event(&self, event: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        read_choice(event, "delta", reply);
        Ok(())
    }

    fn embed(&self, model: &str, texts: &[&str]) -> Result<Call, CallError> {
        Ok(Call::new(&["embeddings"], json!({"model": model, "input": texts})))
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
    if let Some(usage) = body.get("usage").filter(|usage| usage.is_object()) {
        reply.tokens = Tokens {
            input: usage["prompt_tokens"].as_u64(),
            cache_read: usage["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap_or(0),
            cache_write: 0,
            output: usage["completion_tokens"].as_u64(),
        };
    }
}

/// Strict mode refuses a schema unless each object is closed and requires all its properties.
fn is_strict(schema: &Value) -> bool {
    let is_closed = |object: &Value| {
        let properties = object["properties"].as_object().map_or(0, |properties| properties.len());
        object["additionalProperties"] == false && items(&object["required"]).len() == properties
    };
    match schema {
        Value::Object(fields) => (schema["type"] != "object" || is_closed(schema)) && fields.values().all(is_strict),
        Value::Array(list) => list.iter().all(is_strict),
        _ => true,
    }
}
