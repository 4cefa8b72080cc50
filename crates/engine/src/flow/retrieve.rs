//! The `retrieve` and `rerank` steps.

use evalgate_core::execution::StepRecord;
use evalgate_core::flow::{Rerank, Retrieve};
use evalgate_core::knowledge::Passage;
use evalgate_core::text;
use evalgate_models::TextRole;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use super::{Output, Walk};
use crate::Fault;

impl Walk<'_> {
    pub(super) async fn retrieve(&mut self, step: &Retrieve, record: &mut StepRecord) -> Result<Output, Fault> {
        let knowledge = self.runnable.knowledge.clone().ok_or_else(|| "the flow's knowledge is missing".to_owned())?;
        let query = self.scope.case().input.clone();
        let top = step.top;
        let search = match step.embeddings.as_ref().filter(|_| !knowledge.is_empty() && !text::is_blank(&query)) {
            None => spawn_blocking(move || Ok(knowledge.search(&query, top))),
            Some(model) => {
                let started = Instant::now();
                let (vectors, usage) = self.models.embed_knowledge(&knowledge, model, self.timeout).await;
                // Indexing is done once for all questions, so it is none of this one's time.
                self.clock.queued(started.elapsed());
                if !usage.is_empty() {
                    *self.execution.indexing.entry(model.to_string()).or_default() += usage;
                }
                let vectors = vectors?;
                let called =
                    self.models.embed(model, TextRole::Query, &[&query], self.mode.draw(), &mut self.clock).await;
                let embedding = called.note(model, record)?.concat();
                spawn_blocking(move || knowledge.search_hybrid((&query, &embedding), &vectors, top))
            }
        };
        Ok(Output::Passages(search.await.map_err(|_| "the search broke off".to_owned())??))
    }

    pub(super) async fn rerank(&mut self, step: &Rerank, record: &mut StepRecord) -> Result<Output, Fault> {
        let passages = &self.execution.passages;
        if passages.is_empty() {
            return Ok(Output::Passages(Vec::new()));
        }
        let documents: Vec<String> = passages.iter().map(Passage::with_heading).collect();
        let question = (self.scope.case().input.as_str(), documents.as_slice());
        let called = self.models.rerank(&step.model, question, step.top, self.mode.draw(), &mut self.clock).await;
        let ranking = called.note(&step.model, record)?.into_iter();
        let ranked = ranking.filter_map(|(index, score)| Some(Passage { score, ..passages.get(index)?.clone() }));
        Ok(Output::Passages(ranked.collect()))
    }
}
