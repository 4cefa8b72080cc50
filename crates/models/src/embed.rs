//! Asks a model for embeddings, in batches as large as its server takes.

use std::sync::PoisonError;

use evalgate_core::connection::Task;

use crate::{CallError, Clock, Connection, Tokens, wire};

/// What the texts are to a search. Some models embed a question and its answer differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextRole {
    Query,
    Document,
    /// The texts are compared with each other as equals.
    Peer,
}

type Embedded = (Vec<Vec<f32>>, Tokens);

impl Connection {
    /// One vector for each text, in order.
    pub async fn embed(&self, model: &str, texts: &[&str], clock: &mut Clock) -> Result<Embedded, CallError> {
        self.embed_as(TextRole::Peer, model, texts, clock).await
    }

    /// Like `embed`, for texts with a role in a search.
    pub async fn embed_as(
        &self,
        role: TextRole,
        model: &str,
        texts: &[&str],
        clock: &mut Clock,
    ) -> Result<Embedded, CallError> {
        let largest_batches = || self.largest_batches.lock().unwrap_or_else(PoisonError::into_inner);
        let mut size = largest_batches().get(model).copied().unwrap_or(usize::MAX);
        let mut vectors = Vec::new();
        let mut input_tokens = Some(0);
        while vectors.len() < texts.len() {
            let rest = &texts[vectors.len()..];
            let batch = &rest[..size.min(rest.len())];
            match self.embed_batch(role, model, batch, clock).await {
                Ok((embedded, tokens)) => {
                    vectors.extend(embedded);
                    input_tokens = input_tokens.zip(tokens.input).map(|(before, more)| before + more);
                }
                Err(error) if batch.len() > 1 && is_too_large(&error) => size = batch.len() / 2,
                Err(error) => return Err(error),
            }
        }
        if size < texts.len() {
            largest_batches().insert(model.to_owned(), size);
        }
        Ok((vectors, Tokens { input: input_tokens, output: Some(0), ..Tokens::default() }))
    }

    async fn embed_batch(
        &self,
        role: TextRole,
        model: &str,
        texts: &[&str],
        clock: &mut Clock,
    ) -> Result<Embedded, CallError> {
        let wire = wire::of(self.provider, Task::Embed)?;
        let request = self.post(wire.embed(model, texts, role)?)?;
        let body = self.fetch_json(&request, clock).await.map_err(|error| self.scrubbed(error))?;
        let embeddings = wire.read_embeddings(&body).filter(|(vectors, _)| vectors.len() == texts.len());
        embeddings.ok_or_else(|| CallError::unusable("the reply does not hold one embedding for each text"))
    }
}

fn is_too_large(error: &CallError) -> bool {
    let said = error.message.to_lowercase();
    let speaks_of_size = ["batch", "too many", "per request", "at most"].iter().any(|words| said.contains(words));
    error.status == Some(413) || (matches!(error.status, Some(400 | 422)) && speaks_of_size)
}
