//! A knowledge base: documents cut into passages, and searched by their words and their embeddings.

mod chunks;
mod html;
mod passage;
mod pdf;
mod source;
mod vectors;
mod words;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

pub(crate) use self::passage::Address;
pub use self::passage::{Citation, Passage, Splitting};
pub use self::source::{Content, Source, SourceFormat};
pub use self::vectors::Vectors;
use self::words::WordIndex;
use crate::hash;

/// The constant of reciprocal rank fusion, and how far down each ranking it reads at least.
const FUSION_OFFSET: f32 = 60.0;
const FUSION_DEPTH: usize = 100;

/// Build it once for each snapshot, and share it: it holds the index, and the embeddings made so far.
pub struct Knowledge {
    passages: Vec<Passage>,
    addresses: Arc<[Address]>,
    index: WordIndex,
    hash: String,
    embeddings: Mutex<HashMap<String, Embeddings>>,
}

/// One model's vectors of the first passages, or of all. Whoever holds the lock makes the rest.
pub type Embeddings = Arc<futures::lock::Mutex<Arc<Vectors>>>;

/// Identifies a snapshot on a server by its texts alone, so a client can tell whether its own files are the same.
/// `texts` has the hash of each source's text under the source's name.
pub fn snapshot_hash<'a>(texts: impl Iterator<Item = (&'a String, String)>, splitting: Splitting) -> String {
    crate::hash::of(&(texts.collect::<std::collections::BTreeMap<_, _>>(), splitting))
}

impl Knowledge {
    pub fn new(sources: Vec<Source>) -> Self {
        Self::split(sources, Splitting::default())
    }

    pub fn split(mut sources: Vec<Source>, splitting: Splitting) -> Self {
        sources.sort_by(|a, b| a.name.cmp(&b.name));
        let passages: Vec<Passage> = sources.iter().flat_map(|source| passage::cut(source, splitting)).collect();
        let index = WordIndex::new(passages.iter().map(Passage::with_heading));
        let hash = if splitting == Splitting::default() { hash::of(&sources) } else { hash::of(&(sources, splitting)) };
        let addresses = passages.chunk_by(|a, b| a.source == b.source).map(|same| Address::of(&same[0])).collect();
        Self { passages, addresses, index, hash, embeddings: Mutex::default() }
    }

    pub fn hash(&self) -> &str {
        &self.hash
    }

    pub fn is_empty(&self) -> bool {
        self.passages.is_empty()
    }

    pub fn passages(&self) -> &[Passage] {
        &self.passages
    }

    /// About how much memory it takes. Its index is about as large as its text, and so are its embeddings.
    pub fn bytes(&self) -> usize {
        3 * self.passages.iter().map(|it| size_of::<Passage>() + it.text.len() + it.title.len()).sum::<usize>()
    }

    /// One for each document.
    pub(crate) fn addresses(&self) -> Arc<[Address]> {
        self.addresses.clone()
    }

    /// `key` stands for a model at one address.
    pub fn embeddings(&self, key: &str) -> Embeddings {
        self.embeddings.lock().unwrap_or_else(PoisonError::into_inner).entry(key.to_owned()).or_default().clone()
    }

    /// Takes back vectors that were stored. False if they cannot be of these passages, which are then embedded anew.
    pub fn restore(&self, key: &str, vectors: Vectors) -> bool {
        let fits = vectors.len() == self.passages.len();
        if fits {
            let embeddings = Arc::new(Arc::new(vectors).into());
            self.embeddings.lock().unwrap_or_else(PoisonError::into_inner).insert(key.to_owned(), embeddings);
        }
        fits
    }

    /// The best `top` passages that share a word with the query.
    pub fn search(&self, query: &str, top: usize) -> Vec<Passage> {
        self.found(best(self.index.scores(query), top))
    }

    /// Fuses the ranking by words with that by cosine. Their scores have no common scale, so only ranks count.
    pub fn search_hybrid(
        &self,
        (query, embedding): (&str, &[f32]),
        vectors: &Vectors,
        top: usize,
    ) -> Result<Vec<Passage>, String> {
        if vectors.len() != self.passages.len() {
            return Err("the embeddings are not those of this knowledge".to_owned());
        }
        let mut fused = BTreeMap::new();
        for scores in [self.index.scores(query), vectors.cosines(embedding)?] {
            for (rank, (passage, _)) in best(scores, top.max(FUSION_DEPTH)).into_iter().enumerate() {
                *fused.entry(passage).or_default() += (FUSION_OFFSET + 1.0 + rank as f32).recip();
            }
        }
        Ok(self.found(best(fused.into_iter().collect(), top)))
    }

    fn found(&self, scores: Vec<(usize, f32)>) -> Vec<Passage> {
        scores.into_iter().map(|(passage, score)| Passage { score, ..self.passages[passage].clone() }).collect()
    }
}

/// Ties keep the documents' order, so runs repeat.
fn best(mut scores: Vec<(usize, f32)>, top: usize) -> Vec<(usize, f32)> {
    let order = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if top < scores.len() {
        scores.select_nth_unstable_by(top, order);
        scores.truncate(top);
    }
    scores.sort_unstable_by(order);
    scores
}

#[cfg(test)]
mod tests {
    use super::*;

    fn knowledge(documents: &[(&str, &str)]) -> Knowledge {
        Knowledge::new(documents.iter().map(|&(name, text)| Source { name: name.into(), text: text.into() }).collect())
    }

    #[test]
    fn finds_the_section_by_stem_and_heading() {
        let base = knowledge(&[("a.md", "# Delivery\r\nWe ride bikes.\r\n## Hours\nWe open at 8.\n```\n# code\n```")]);
        let hits = base.search("When are you opening?", 5);
        assert_eq!((hits.len(), hits[0].title.as_str()), (1, "Hours"));
        assert!(hits[0].text.ends_with("# code\n```"));
        assert_eq!(base.search("deliveries", 5)[0].text, "We ride bikes.");
        assert!(base.search("submarine", 5).is_empty());
    }

    #[test]
    fn ties_follow_the_names() {
        let base = knowledge(&[("c", "rye"), ("a", "rye"), ("b", "rye")]);
        let sources: Vec<_> = base.search("rye", 2).into_iter().map(|passage| passage.source).collect();
        assert_eq!(sources, ["a", "b"]);
    }
}
