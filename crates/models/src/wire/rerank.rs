//! The rerank protocol that Cohere began. Voyage spells two of its fields otherwise.

use evalgate_core::connection::Provider;
use serde::Serialize;
use serde_json::Value;

use super::{Call, parse, replies};
use crate::Tokens;

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Request<'a> {
    model: &'a str,
    query: &'a str,
    documents: &'a [String],
    top_n: Option<usize>,
    top_k: Option<usize>,
}

replies! {
    struct Reply {
        results: Vec<Ranked>,
        data: Vec<Ranked>,
        usage: Usage,
    }

    struct Ranked {
        index: Option<usize>,
        relevance_score: Option<f32>,
    }

    struct Usage {
        total_tokens: Option<u64>,
    }
}

pub(crate) fn request(provider: Provider, model: &str, query: &str, documents: &[String], top: usize) -> Call {
    let is_voyage = provider == Provider::Voyage;
    let top_n = (!is_voyage).then_some(top);
    Call::new(&["rerank"], &Request { model, query, documents, top_n, top_k: is_voyage.then_some(top) })
}

/// Returns each document's index with its score, or `None` if an entry lacks one of them.
pub(crate) fn read(provider: Provider, body: &Value) -> Option<(Vec<(usize, f32)>, Tokens)> {
    let Reply { results, data, usage } = parse(body);
    let ranked = if provider == Provider::Voyage { data } else { results };
    let scores = ranked.into_iter().map(|entry| entry.index.zip(entry.relevance_score)).collect::<Option<_>>()?;
    // Cohere bills by the search, and counts no tokens.
    Some((scores, Tokens { input: usage.total_tokens, output: Some(0), ..Tokens::default() }))
}
