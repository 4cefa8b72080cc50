//! Asks a model to put documents in order of relevance. Cohere, Jina, vLLM and llama.cpp share one shape, and Voyage
//! differs from it in two names.

use std::collections::HashSet;

use evalgate_core::connection::{Provider, Task};
use serde_json::{Value, json};

use crate::wire::Call;
use crate::{CallError, Clock, Connection, Tokens};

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
        let (top_field, list) =
            if self.provider == Provider::Voyage { ("top_k", "data") } else { ("top_n", "results") };
        let call =
            Call::new(&["rerank"], json!({"model": model, "query": query, "documents": documents, top_field: top}));
        let body = self.fetch_json(&self.post(call)?, clock).await.map_err(|error| self.scrubbed(error))?;
        let ranking = read(&body[list], documents.len(), top)
            .ok_or_else(|| CallError::unusable(format!("the reply does not rank {top} of the documents, each once")))?;
        // Cohere bills by the search, and counts no tokens.
        Ok((ranking, Tokens { input: body["usage"]["total_tokens"].as_u64(), output: Some(0), ..Tokens::default() }))
    }
}

fn read(list: &Value, documents: usize, top: usize) -> Option<Ranking> {
    let mut seen = HashSet::new();
    let entry = |item: &Value| {
        let index = usize::try_from(item["index"].as_u64()?).ok().filter(|it| *it < documents && seen.insert(*it))?;
        Some((index, Some(item["relevance_score"].as_f64()? as f32).filter(|score| score.is_finite())?))
    };
    let mut ranking: Ranking = list.as_array()?.iter().map(entry).collect::<Option<_>>()?;
    ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranking.truncate(top);
    (ranking.len() == top).then_some(ranking)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ranking_names_enough_documents_each_once() {
        let top_two = |scores: &[(u64, f64)]| {
            read(&scores.iter().map(|(index, score)| json!({"index": index, "relevance_score": score})).collect(), 3, 2)
        };
        assert_eq!(top_two(&[(0, -9.0), (1, -2.0), (2, 4.0)]), Some(vec![(2, 4.0), (1, -2.0)]));
        for broken in [&[(0, 1.0)][..], &[(0, 1.0), (0, 0.5)], &[(0, 1.0), (3, 0.5)]] {
            assert_eq!(top_two(broken), None);
        }
    }
}
