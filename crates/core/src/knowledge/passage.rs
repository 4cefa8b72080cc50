//! Cuts a source into passages.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Source;
use super::chunks::Chunker;
use crate::folding;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Passage {
    /// The name of the document.
    pub source: String,
    pub source_title: Option<String>,
    pub url: Option<String>,
    /// The heading that the text stands under, or else the document's title or name.
    pub title: String,
    pub text: String,
    pub score: f32,
}

/// A document that an answer rests on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Citation {
    pub source: String,
    pub title: String,
    pub url: Option<String>,
}

/// A document's name and URL, folded for the `source` rule.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Address {
    pub name: String,
    pub url: Option<String>,
}

impl Address {
    pub fn of(passage: &Passage) -> Self {
        Self { name: folding::fold(&passage.source), url: passage.url.as_deref().map(folding::fold) }
    }
}

/// In characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Splitting {
    pub size: usize,
    pub overlap: usize,
}

impl Default for Splitting {
    /// A few paragraphs, and well inside a small embedding model's window.
    fn default() -> Self {
        Self { size: 1200, overlap: 0 }
    }
}

impl Passage {
    /// What is indexed, embedded and reranked.
    pub fn with_heading(&self) -> String {
        format!("{}\n{}", self.title, self.text)
    }

    /// The URL or, for a source that has none, its name.
    pub fn address(&self) -> &str {
        self.url.as_deref().unwrap_or(&self.source)
    }

    pub fn citation(&self) -> Citation {
        let title = self.source_title.as_ref().unwrap_or(&self.title).clone();
        Citation { source: self.source.clone(), title, url: self.url.clone() }
    }
}

/// A passage never spans two headings, and each keeps its own.
pub(super) fn cut(source: &Source, splitting: Splitting) -> Vec<Passage> {
    let content = source.content();
    let mut sections = vec![(content.title.as_deref().unwrap_or(&source.name), String::new())];
    let mut in_code = false;
    let mut depth = 0;
    for line in content.body.lines() {
        in_code ^= line.starts_with("```") || line.starts_with("~~~");
        let heading = line.strip_prefix('#').and_then(|rest| rest.trim_start_matches('#').strip_prefix(' '));
        match (heading, sections.last_mut()) {
            (Some(title), last) if !in_code => {
                let deeper = line.len() - line.trim_start_matches('#').len();
                if let Some(last) = last.filter(|_| depth >= deeper) {
                    keep_bare_heading(last);
                }
                depth = deeper;
                sections.push((title.trim(), String::new()));
            }
            (_, Some((_, body))) => body.extend([line, "\n"]),
            (_, None) => {}
        }
    }
    sections.last_mut().filter(|_| depth > 0).into_iter().for_each(keep_bare_heading);
    let chunker = Chunker::new(splitting);
    let chunks =
        sections.iter().flat_map(|(title, body)| chunker.chunks(body).into_iter().map(move |text| (*title, text)));
    chunks
        .map(|(title, text)| Passage {
            source: source.name.clone(),
            source_title: content.title.clone(),
            url: content.url.clone(),
            title: title.into(),
            text: text.into(),
            score: 0.0,
        })
        .collect()
}

/// A heading with nothing under it may be a statement, such as "We are closed on Sundays".
fn keep_bare_heading((title, body): &mut (&str, String)) {
    if body.trim().is_empty() {
        body.push_str(title);
    }
}
