//! Google's Gemini API.

use evalgate_core::case::{Message, Role};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::gemini_tools::{self, Content, Tools};
use super::{Call, Wire, parse, replies, split_system};
use crate::continuation::Form;
use crate::dialect::{Dialect, Format};
use crate::{CallError, ChatReply, ChatRequest, Stop, TextRole, Tokens};

pub(super) struct Gemini;

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Request<'a> {
    system_instruction: Option<Content<'a>>,
    contents: Vec<Content<'a>>,
    tools: Option<[Tools<'a>; 1]>,
    generation_config: GenerationConfig<'a>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct GenerationConfig<'a> {
    temperature: Option<f64>,
    max_output_tokens: Option<u32>,
    response_mime_type: Option<&'static str>,
    response_json_schema: Option<&'a Value>,
    response_logprobs: Option<bool>,
}

#[derive(Serialize)]
struct EmbeddingBatch<'a> {
    requests: Vec<EmbeddingRequest<'a>>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EmbeddingRequest<'a> {
    model: &'a str,
    content: Content<'a>,
    task_type: Option<&'static str>,
}

replies! {
    /// This is a whole reply, or one event of a stream.
    #[serde(rename_all = "camelCase")]
    struct Reply {
        candidates: Vec<Candidate>,
        prompt_feedback: PromptFeedback,
        usage_metadata: Usage,
    }

    #[serde(rename_all = "camelCase")]
    struct Candidate {
        content: Said,
        finish_reason: Option<String>,
        logprobs_result: Probabilities,
    }

    struct Said {
        parts: Vec<Part>,
    }

    struct Part {
        text: String,
        thought: bool,
    }

    #[serde(rename_all = "camelCase")]
    struct Probabilities {
        chosen_candidates: Vec<Probability>,
    }

    #[serde(rename_all = "camelCase")]
    struct PromptFeedback {
        block_reason: Option<String>,
    }

    /// Counts of zero are left out, and thinking is counted apart from the output.
    #[serde(rename_all = "camelCase")]
    struct Usage {
        prompt_token_count: Option<u64>,
        cached_content_token_count: u64,
        candidates_token_count: u64,
        thoughts_token_count: u64,
    }

    #[serde(rename_all = "camelCase")]
    struct Embeddings {
        embeddings: Vec<Embedding>,
        usage_metadata: Usage,
    }

    struct Embedding {
        values: Option<Vec<f32>>,
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Probability {
    token: String,
    log_probability: f64,
}

impl<'a> Content<'a> {
    fn of_text(text: &'a str) -> Self {
        Self { role: None, parts: vec![gemini_tools::Part::Text { text: text.to_owned() }] }
    }

    fn of_turn(turn: &'a Message) -> Self {
        Self { role: Some(if turn.role == Role::Assistant { "model" } else { "user" }), ..Self::of_text(&turn.content) }
    }
}

impl Wire for Gemini {
    fn demand_for_a_call(&self) -> (&'static str, Value) {
        ("toolConfig", serde_json::json!({"functionCallingConfig": {"mode": "ANY"}}))
    }

    fn chat(&self, request: &ChatRequest, dialect: &Dialect, stream: bool) -> Call {
        let (system, turns) = split_system(&request.messages);
        let wants_json = request.schema.is_some() && dialect.format != Format::Prompted;
        let body = Request {
            system_instruction: system.as_deref().map(Content::of_text),
            contents: turns.into_iter().map(Content::of_turn).chain(gemini_tools::contents(request)).collect(),
            tools: gemini_tools::tools(&request.tools),
            generation_config: GenerationConfig {
                temperature: request.temperature,
                max_output_tokens: request.max_tokens,
                response_mime_type: wants_json.then_some("application/json"),
                response_json_schema: request.schema.as_ref().filter(|_| dialect.format == Format::Schema),
                response_logprobs: request.wants_probabilities.then_some(true),
            },
        };
        let method = if stream { "streamGenerateContent" } else { "generateContent" };
        Call { query: stream.then_some(("alt", "sse")), ..call(&request.model, method, &body) }
    }

    fn empty_form(&self) -> Form {
        Form::GeminiParts(Vec::new())
    }

    fn read(&self, body: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        let Reply { candidates, prompt_feedback, usage_metadata: usage } = parse(body);
        let Candidate { content, finish_reason, logprobs_result } = candidates.into_iter().next().unwrap_or_default();
        if let Some(Form::GeminiParts(parts)) = reply.form_mut() {
            parts.extend(body["candidates"][0]["content"]["parts"].as_array().into_iter().flatten().cloned());
        }
        for part in content.parts {
            let written = if part.thought { &mut reply.thinking } else { &mut reply.text };
            written.push_str(&part.text);
        }
        reply.log_probabilities =
            logprobs_result.chosen_candidates.into_iter().map(|it| (it.token, it.log_probability)).collect();
        match finish_reason.or(prompt_feedback.block_reason).as_deref() {
            None => {}
            Some("STOP") => reply.stop = Stop::Clean,
            Some("MAX_TOKENS") => reply.stop = Stop::Length,
            Some(other) => reply.stop = Stop::Other(other.to_owned()),
        }
        if usage.prompt_token_count.is_some() {
            reply.tokens = Tokens {
                input: usage.prompt_token_count,
                cache_read: usage.cached_content_token_count,
                cache_write: 0,
                output: Some(usage.candidates_token_count.saturating_add(usage.thoughts_token_count)),
            };
        }
        Ok(())
    }

    fn read_event(&self, event: &Value, reply: &mut ChatReply) -> Result<(), CallError> {
        self.read(event, reply)
    }

    fn embed(&self, model: &str, texts: &[&str], role: TextRole) -> Result<Call, CallError> {
        let name = format!("models/{}", bare(model));
        let task_type = match role {
            TextRole::Query => Some("RETRIEVAL_QUERY"),
            TextRole::Document => Some("RETRIEVAL_DOCUMENT"),
            TextRole::Peer => None,
        };
        let requests =
            texts.iter().map(|text| EmbeddingRequest { model: &name, content: Content::of_text(text), task_type });
        Ok(call(model, "batchEmbedContents", &EmbeddingBatch { requests: requests.collect() }))
    }

    fn read_embeddings(&self, body: &Value) -> Option<(Vec<Vec<f32>>, Tokens)> {
        let Embeddings { embeddings, usage_metadata } = parse(body);
        let vectors = embeddings.into_iter().map(|embedding| embedding.values).collect::<Option<_>>()?;
        Some((vectors, Tokens { input: usage_metadata.prompt_token_count, output: Some(0), ..Tokens::default() }))
    }
}

fn call(model: &str, method: &str, body: &impl Serialize) -> Call {
    Call::new(&["models", &format!("{}:{method}", bare(model))], body)
}

fn bare(model: &str) -> &str {
    model.strip_prefix("models/").unwrap_or(model)
}
