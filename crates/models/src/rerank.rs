//! Asks a model to put documents in order of relevance. Cohere, Jina, vLLM and llama.cpp share one shape, and Voyage
//! differs from it in two names.

use std::collections::HashSet;

use evalgate_core::connection::Task;

use crate::{CallError, Clock, Connection, Tokens, wire};

/// Places among the documents, with their scores, the best first. Scores may be raw logits, so only the order tells.
pub type Ranking = Vec<(usize, f32)>;

impl Connection {
    pub async fn rerank(
        &self,
        model: &str,
        (query, documents): (&str, &[String]),
        top: usize,
        clock: &mut Clock,
    ) -> Result<(Ranking, Tokens), CallError> {
        self.provider.check(Task::Rerank).map_err(CallError::rejected)?;
        let top = top.min(documents.len());
        let call = wire::rerank::request(self.provider, model, query, documents, top);
        let body = self.fetch_json(&self.post(call)?, clock).await.map_err(|error| self.scrubbed(error))?;
        wire::rerank::read(self.provider, &body)
            .and_then(|(scores, tokens)| Some((best(scores, documents.len(), top)?, tokens)))
            .ok_or_else(|| CallError::unusable(format!("the reply does not rank {top} of the documents, each once")))
    }
}

fn best(mut ranking: Ranking, documents: usize, top: usize) -> Option<Ranking> {
    let mut seen = HashSet::new();
    let is_sound = ranking.iter().all(|(index, score)| *index < documents && seen.insert(*index) && score.is_finite());
    ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranking.truncate(top);
    (is_sound && ranking.len() == top).then_some(ranking)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ranking_names_enough_documents_each_once() {
        let top_two = |scores: &[(usize, f32)]| best(scores.to_vec(), 3, 2);
        assert_eq!(top_two(&[(0, -9.0), (1, -2.0), (2, 4.0)]), Some(vec![(2, 4.0), (1, -2.0)]));
        for broken in [&[(0, 1.0)][..], &[(0, 1.0), (0, 0.5)], &[(0, 1.0), (3, 0.5)]] {
            assert_eq!(top_two(broken), None);
        }
    }
}
