//! Asks a model for an answer, whole or token by token.

use std::sync::{Arc, PoisonError};

use evalgate_core::attachment::Attachment;
use evalgate_core::case::Message;
use evalgate_core::connection::{Provider, Task, Thinking};
use evalgate_core::flow::Offer;
use evalgate_core::options::Options;
use evalgate_core::transcript::ToolCall;
use evalgate_core::{json_text, limits, redact, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::dialect::{Dialect, Format, Lesson};
use crate::stream::Events;
use crate::transport::oversized;
use crate::wire::Wire;
use crate::{CallError, Clock, Connection, Native, Sent, Tokens, Unclear, thinking, wire};

/// Its serialized form is hashed as the key of the cache. No provider is sent that form.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ChatRequest {
    pub model: String,
    #[serde(serialize_with = "evalgate_core::hashed::serialize_messages")]
    pub messages: Vec<Message>,
    pub temperature: Option<f64>,
    /// The temperature is Evalgate's preference and not the user's, so it is dropped for a model that refuses it.
    pub temperature_is_optional: bool,
    pub max_tokens: Option<u32>,
    pub schema: Option<Value>,
    /// Asks for the reply's log probabilities, where the model gives them.
    #[serde(skip_serializing_if = "text::is_false")]
    pub wants_probabilities: bool,
    #[serde(skip_serializing_if = "Options::is_empty")]
    pub options: Options,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub tools: Arc<[Offer]>,
    /// The reply must call one of the tools.
    #[serde(skip_serializing_if = "text::is_false")]
    pub must_call: bool,
    /// These follow `messages`.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub continuation: Arc<[Sent]>,
    /// This has the content of the files that the continuation names by their hashes.
    #[serde(skip)]
    pub files: Vec<Attachment>,
    /// The reply is streamed only to be timed, so one that was cached whole will not do.
    #[serde(skip_serializing_if = "text::is_false")]
    pub is_timed: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ChatReply {
    /// Exactly as the model wrote it, without its thinking.
    pub text: String,
    pub stop: Stop,
    pub tokens: Tokens,
    /// Each token of the reply with its own, if they were asked for and given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub log_probabilities: Vec<(String, f64)>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub thinking: String,
    /// Why the answer cannot be told from the thinking. Such a reply is never cached.
    #[serde(skip)]
    pub unclear: Option<Unclear>,
    /// Whether a secret was taken out of the text. It is absent only in the cache of version 0.1.0.
    #[serde(default)]
    pub redacted: Option<bool>,
    /// The tokens of the text alone, where OpenAI's protocol tells them.
    #[serde(skip)]
    pub visible_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// Only a reply with tool calls has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
    /// How long a stream went on after the first piece of its answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub streamed_ms: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    /// The provider gave no reason.
    #[default]
    Unstated,
    Clean,
    /// At the cap on tokens.
    Length,
    /// A refusal, a filter or anything else, in the provider's words.
    Other(String),
}

pub type TokenSink<'a> = &'a (dyn Fn(&str) + Send + Sync);

impl Connection {
    pub async fn chat(
        &self,
        request: &ChatRequest,
        clock: &mut Clock,
        sink: Option<TokenSink<'_>>,
    ) -> Result<ChatReply, CallError> {
        request.check_files()?;
        let mut reply = self.negotiate(request, clock, sink).await.map_err(|error| self.scrubbed(error))?;
        if reply.text.len() > limits::get().answer_bytes.max {
            return Err(oversized());
        }
        // A server that holds a reply to a schema leaves the model no room to think.
        let is_constrained =
            self.thinking == Thinking::Unopened && request.schema.is_some() && json_text::parse(&reply.text).is_ok();
        thinking::separate(&mut reply, if is_constrained { Thinking::Tagged } else { self.thinking });
        reply.redacted = Some(self.secrets.scrub(&mut reply.text));
        self.secrets.scrub(&mut reply.thinking);
        // Tokens are cached with the reply, and a secret cannot be taken out of them.
        if self.secrets.scrub(&mut reply.log_probabilities.iter().map(|(token, _)| token.as_str()).collect()) {
            reply.log_probabilities.clear();
        }
        if let Stop::Other(reason) = reply.stop {
            reply.stop = Stop::Other(text::one_line(&self.secrets.scrub_error(reason), 300));
        }
        Ok(reply)
    }

    /// Asks until the request is one that the model takes. Each lesson gives something up, so this ends.
    async fn negotiate(
        &self,
        request: &ChatRequest,
        clock: &mut Clock,
        sink: Option<TokenSink<'_>>,
    ) -> Result<ChatReply, CallError> {
        let dialects = || self.dialects.lock().unwrap_or_else(PoisonError::into_inner);
        let wire = wire::of(self.provider, Task::Chat)?;
        let mut dialect = dialects().get(&request.model).copied().unwrap_or_else(|| Dialect::usual_for(self.vendor()));
        let mut is_remembered = true;
        // Most servers hold the whole reply to a schema, which would leave the model no way to call a tool.
        let would_block_tools = !request.tools.is_empty() && !self.is_openai() && self.provider != Provider::Anthropic;
        if request.schema.as_ref().is_some_and(|schema| would_block_tools || !wire.can_enforce(schema)) {
            dialect.format = Format::Prompted;
            is_remembered = false;
        }
        let mut wasted = None;
        loop {
            let sent = dialect.fit(request);
            let result = self.chat_once(wire, &sent, &dialect, clock, sink).await;
            let lesson = match &result {
                Ok(reply) => dialect.after_reply(&sent, reply),
                Err(error) => dialect.after_refusal(&sent, error),
            };
            let Some(Lesson { dialect: learned, is_general }) = lesson else {
                return result.map(|reply| ChatReply {
                    tokens: wasted.map_or(reply.tokens, |it| reply.tokens.plus(it)),
                    ..reply
                });
            };
            dialect = learned;
            is_remembered &= is_general;
            if is_remembered {
                dialects().insert(request.model.clone(), dialect);
            }
            match result {
                // What has been streamed cannot be taken back.
                Ok(reply) if sink.is_some() => return Ok(reply),
                Ok(reply) => wasted = Some(reply.tokens),
                Err(_) => {}
            }
        }
    }

    async fn chat_once(
        &self,
        wire: &'static dyn Wire,
        chat: &ChatRequest,
        dialect: &Dialect,
        clock: &mut Clock,
        sink: Option<TokenSink<'_>>,
    ) -> Result<ChatReply, CallError> {
        let mut call = wire.chat(chat, dialect, sink.is_some());
        chat.options.add_to(&mut call.body);
        if chat.must_call {
            let (field, value) = wire.demand_for_a_call();
            call.body[field] = value;
        }
        let request = self.post(call)?;
        let mut reply = ChatReply::blank(chat, wire.empty_form());
        match sink {
            None => wire.read(&self.fetch_json(&request, clock).await?, &mut reply)?,
            Some(sink) => {
                let mut events = Events::new(wire, sink, self, reply);
                self.send(&request, clock, &mut events).await?;
                reply = events.reply;
            }
        }
        if let Some(form) = reply.form_mut() {
            let calls = wire::calls_in(form);
            reply.take_calls(calls, chat.continuation.len(), &self.secrets);
        }
        Ok(reply)
    }
}

impl ChatReply {
    /// Brings a cached reply up to date. Version 0.1.0 kept the thinking in the text, and did not say whether it had
    /// redacted a secret. It is None if the reply would not be cached today.
    pub fn upgraded(mut self) -> Option<Self> {
        if self.redacted.is_none() {
            thinking::separate(&mut self, Thinking::Tagged);
            self.redacted = Some(redact::has_mark(&self.text));
            return Some(self).filter(|reply| reply.unclear.is_none() && !text::is_blank(&reply.text));
        }
        Some(self)
    }
}
