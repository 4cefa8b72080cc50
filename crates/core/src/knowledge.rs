//! A knowledge base: documents cut into passages, and a BM25 index over them.

use bm25::{Document, Language, SearchEngine, SearchEngineBuilder};
use serde::{Deserialize, Serialize};
use text_splitter::MarkdownSplitter;

use crate::hash;

/// In characters: a few paragraphs, and well inside a small embedding model's window.
const PASSAGE_SIZE: usize = 1200;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The name of the document.
    pub source: String,
    /// The heading that the text stands under, or else the document's name.
    pub title: String,
    pub text: String,
    pub score: f32,
}

pub struct Knowledge {
    passages: Vec<Passage>,
    index: SearchEngine<usize>,
    hash: String,
}

impl Knowledge {
    pub fn new(mut sources: Vec<Source>) -> Self {
        sources.sort_by(|a, b| a.name.cmp(&b.name));
        let passages: Vec<Passage> = sources.iter().flat_map(cut).collect();
        let documents = passages
            .iter()
            .enumerate()
            .map(|(index, passage)| Document::new(index, format!("{}\n{}", passage.title, passage.text)));
        let index = SearchEngineBuilder::with_documents(Language::English, documents).build();
        Self { passages, index, hash: hash::of(&sources) }
    }

    pub fn hash(&self) -> &str {
        &self.hash
    }

    pub fn is_empty(&self) -> bool {
        self.passages.is_empty()
    }

    /// The best `top` passages that share a word with the query. Ties keep the documents' order, so runs repeat.
    pub fn search(&self, query: &str, top: usize) -> Vec<Passage> {
        let mut hits = self.index.search(query, None);
        hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.document.id.cmp(&b.document.id)));
        hits.iter()
            .take(top)
            .map(|hit| Passage { score: hit.score, ..self.passages[hit.document.id].clone() })
            .collect()
    }
}

/// A passage never spans two headings, and each keeps its own.
fn cut(source: &Source) -> Vec<Passage> {
    let mut sections = vec![(source.name.as_str(), String::new())];
    let mut in_code = false;
    for line in source.text.lines() {
        in_code ^= line.starts_with("```") || line.starts_with("~~~");
        let heading = line.strip_prefix('#').and_then(|rest| rest.trim_start_matches('#').strip_prefix(' '));
        match (heading, sections.last_mut()) {
            (Some(title), _) if !in_code => sections.push((title.trim(), String::new())),
            (_, Some((_, body))) => body.extend([line, "\n"]),
            (_, None) => {}
        }
    }
    let splitter = MarkdownSplitter::new(PASSAGE_SIZE);
    let chunks = sections.iter().flat_map(|(title, body)| splitter.chunks(body).map(move |text| (*title, text)));
    chunks
        .map(|(title, text)| Passage {
            source: source.name.clone(),
            title: title.into(),
            text: text.into(),
            score: 0.0,
        })
        .collect()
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
