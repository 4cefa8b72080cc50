//! Embeds a knowledge base's passages, once for each model, however many executions want them.

use std::sync::Arc;
use std::time::Duration;

use evalgate_core::connection::ModelRef;
use evalgate_core::hash;
use evalgate_core::knowledge::{Knowledge, Passage, Vectors};
use evalgate_core::usage::Usage;
use evalgate_models::{Clock, TextRole};

use crate::models::Draw;
use crate::{Fault, Models};

/// Under Gemini's limit of 100. A connection cuts it further for a server that refuses so many.
const BATCH: usize = 64;

impl Models {
    /// What a `Knowledge` keeps this model's vectors under. It changes if the connection is pointed elsewhere.
    pub fn embeddings_key(&self, model: &ModelRef) -> Result<String, Fault> {
        Ok(hash::of(&(self.connection(Some(&model.connection))?.identity(), &model.name)))
    }

    /// Makes the vectors that are still missing, and says what that spent. Those made before a fault are kept.
    /// `timeout` is for each call.
    pub async fn embed_knowledge(
        &self,
        knowledge: &Knowledge,
        model: &ModelRef,
        timeout: Duration,
    ) -> (Result<Arc<Vectors>, Fault>, Usage) {
        let mut spent = Usage::default();
        let embed = async {
            let embeddings = knowledge.embeddings(&self.embeddings_key(model)?);
            let mut vectors = embeddings.lock().await;
            for batch in knowledge.passages()[vectors.len()..].chunks(BATCH) {
                let texts: Vec<String> = batch.iter().map(Passage::with_heading).collect();
                let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
                let called =
                    self.embed(model, TextRole::Document, &texts, Draw::default(), &mut Clock::new(timeout)).await;
                spent += called.spent();
                Arc::make_mut(&mut vectors).extend(&called.result?).map_err(|cause| format!("{model}: {cause}"))?;
            }
            Ok(vectors.clone())
        };
        (embed.await, spent)
    }
}
