//! Google's Gemini API.

use evalgate_core::case::Role;
use serde_json::{Value, json};

use super::{Call, Wire, items, log_probabilities, split_system, vector, without_nulls};
use crate::dialect::{Dialect, Format};
use crate::{CallError, ChatReply, ChatRequest, Stop, TextRole, Tokens};

pub(super) struct Gemini;

impl Wire for Gemini {
    fn chat(&self, request: &ChatRequest, dialect: &Dialect, stream: bool) -> Call {
        let (system, turns) = split_system(&request.messages);
        let contents = turns.iter().map(|turn| {
            json!({"role": if turn.role == Role::Assistant { "model" } else { "user" }, "parts": [{"text": turn.content}]})
        });
        let body = json!({
            "systemInstruction": system.map(|text| json!({"parts": [{"text": text}]})),
            "contents": contents.collect::<Vec<_>>(),
            "generationConfig": without_nulls(json!({
                "temperature": request.temperature,
                "maxOutputTokens": request.max_tokens,
                "responseMimeType": request.schema.as_ref().filter(|_| dialect.format != Format::Prompted).map(|_| "application/json"),
                "responseJsonSchema": request.schema.as_ref().filter(|_| dialect.format == Format::Schema),
                "responseLogprobs": request.wants_probabilities.then_some(true),
            })),
        });
        let method = if stream { "streamGenerateContent" } else { "generateContent" };
        Call { query: stream.then_some(("alt", "sse")), ..call(&request.model, method, body) }
    }

    fn read(&self, body: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        let candidate = &body["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            let written = if part["thought"] == true { &mut reply.thinking } else { &mut reply.text };
            written.extend(part["text"].as_str());
        }
        reply.log_probabilities = log_probabilities(&candidate["logprobsResult"]["chosenCandidates"], "logProbability");
        match candidate["finishReason"].as_str().or(body["promptFeedback"]["blockReason"].as_str()) {
            None => {}
            Some("STOP") => reply.stop = Stop::Clean,
            Some("MAX_TOKENS") => reply.stop = Stop::Length,
            Some(other) => reply.stop = Stop::Other(other.to_owned()),
        }
        let usage = &body["usageMetadata"];
        if let Some(input) = usage["promptTokenCount"].as_u64() {
            // Counts of zero are left out, and thinking is counted apart from the output.
            let count = |name: &str| usage[name].as_u64().unwrap_or(0);
            let output = Some(count("candidatesTokenCount").saturating_add(count("thoughtsTokenCount")));
            reply.tokens =
                Tokens { input: Some(input), cache_read: count("cachedContentTokenCount"), cache_write: 0, output };
        }
        Ok(())
    }

    fn read_event(&self, event: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        self.read(event, reply)
    }

    fn embed(&self, model: &str, texts: &[&str], role: TextRole) -> Result<Call, CallError> {
        let name = format!("models/{}", bare(model));
        let task = match role {
            TextRole::Query => Some("RETRIEVAL_QUERY"),
            TextRole::Document => Some("RETRIEVAL_DOCUMENT"),
            TextRole::Peer => None,
        };
        let requests = texts.iter().map(|text| {
            without_nulls(json!({"model": name, "content": {"parts": [{"text": text}]}, "taskType": task}))
        });
        Ok(call(model, "batchEmbedContents", json!({"requests": requests.collect::<Vec<_>>()})))
    }

    fn read_embeddings(&self, body: &Value) -> Option<(Vec<Vec<f32>>, Tokens)> {
        let vectors = items(&body["embeddings"]).iter().map(|item| vector(&item["values"])).collect::<Option<_>>()?;
        let input = body["usageMetadata"]["promptTokenCount"].as_u64();
        Some((vectors, Tokens { input, output: Some(0), ..Tokens::default() }))
    }
}

fn call(model: &str, method: &str, body: Value) -> Call {
    Call::new(&["models", &format!("{}:{method}", bare(model))], body)
}

fn bare(model: &str) -> &str {
    model.strip_prefix("models/").unwrap_or(model)
}
