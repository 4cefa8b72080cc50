//! Asks a model for an answer, whole or token by token, or for embeddings.

use std::sync::PoisonError;

use evalgate_core::case::Message;
use evalgate_core::connection::Task;
use evalgate_core::{limits, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::stream::Events;
use crate::transport::oversized;
use crate::{CallError, Clock, Connection, Tokens, wire};

#[derive(Debug, Clone, Default, Serialize)]
pub struct ChatRequest {
    pub model: String,
    pub messages: Vec<Message>,
    pub temperature: Option<f64>,
    /// The temperature is Evalgate's preference and not the user's, so it is dropped for a model that refuses it.
    pub temperature_is_optional: bool,
    pub max_tokens: Option<u32>,
    pub schema: Option<Value>,
    /// Asks for the reply's log probabilities, where the model gives them.
    #[serde(skip_serializing_if = "text::is_false")]
    pub wants_probabilities: bool,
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

/// What Evalgate asks for of its own accord, and does without if a model refuses it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Extra {
    Temperature,
    Probabilities,
}

impl Extra {
    const ALL: [Extra; 2] = [Self::Temperature, Self::Probabilities];

    /// Whether the request had it.
    fn take_from(self, request: &mut ChatRequest) -> bool {
        match self {
            Self::Temperature => request.temperature_is_optional && request.temperature.take().is_some(),
            Self::Probabilities => std::mem::take(&mut request.wants_probabilities),
        }
    }

    fn is_refused_by(self, error: &CallError) -> bool {
        let word = if self == Self::Temperature { "temperature" } else { "logprobs" };
        matches!(error.status, Some(400 | 403 | 422)) && error.message.to_lowercase().contains(word)
    }
}

pub type TokenSink<'a> = &'a (dyn Fn(&str) + Send + Sync);

impl Connection {
    pub async fn chat(
        &self,
        request: &ChatRequest,
        clock: &mut Clock,
        sink: Option<TokenSink<'_>>,
    ) -> Result<ChatReply, CallError> {
        let refused = || self.refused_extras.lock().unwrap_or_else(PoisonError::into_inner);
        let mut request = request.clone();
        for extra in Extra::ALL {
            if refused().contains(&(request.model.clone(), extra)) {
                extra.take_from(&mut request);
            }
        }
        let mut result = self.chat_once(&request, clock, sink).await;
        while let Err(error) = &result
            && let Some(extra) = Extra::ALL.into_iter().find(|it| it.is_refused_by(error) && it.take_from(&mut request))
        {
            refused().insert((request.model.clone(), extra));
            result = self.chat_once(&request, clock, sink).await;
        }
        let mut reply = result.map_err(|error| self.scrubbed(error))?;
        if reply.text.len() > limits::get().answer_bytes.max {
            return Err(oversized());
        }
        reply.text = self.secrets.scrub_answer(reply.text);
        let spelt: String = reply.log_probabilities.iter().map(|(token, _)| token.as_str()).collect();
        // Tokens are cached with the reply, and a secret cannot be taken out of them.
        if self.secrets.scrub_answer(spelt.clone()) != spelt {
            reply.log_probabilities.clear();
        }
        if let Stop::Other(reason) = reply.stop {
            reply.stop = Stop::Other(text::one_line(&self.secrets.scrub_error(reason), 300));
        }
        Ok(reply)
    }

    async fn chat_once(
        &self,
        chat: &ChatRequest,
        clock: &mut Clock,
        sink: Option<TokenSink<'_>>,
    ) -> Result<ChatReply, CallError> {
        let wire = wire::of(self.provider, Task::Chat)?;
        let request = self.post(wire.chat(chat, sink.is_some()))?;
        let Some(sink) = sink else {
            let mut reply = ChatReply::default();
            wire.read(&self.fetch_json(&request, clock).await?, &mut reply)?;
            return Ok(reply);
        };
        let mut events = Events::new(wire, sink, self);
        self.send(&request, clock, &mut events).await?;
        events.finish()
    }

    /// One vector for each text, in order.
    pub async fn embed(
        &self,
        model: &str,
        texts: &[&str],
        clock: &mut Clock,
    ) -> Result<(Vec<Vec<f32>>, Tokens), CallError> {
        let wire = wire::of(self.provider, Task::Embed)?;
        let request = self.post(wire.embed(model, texts)?)?;
        let body = self.fetch_json(&request, clock).await.map_err(|error| self.scrubbed(error))?;
        let embeddings = wire.read_embeddings(&body).filter(|(vectors, _)| vectors.len() == texts.len());
        embeddings.ok_or_else(|| CallError::unusable("the reply does not hold one embedding for each text"))
    }
}
