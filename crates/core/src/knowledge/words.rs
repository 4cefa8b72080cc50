//! A BM25 index. Each word's weights are worked out once, so a search only adds them up.

use std::borrow::Cow;
use std::collections::HashMap;

use bm25::{DefaultTokenizer, Language, Tokenizer};
use icu_segmenter::WordSegmenter;
use icu_segmenter::options::WordBreakInvariantOptions;

/// BM25's usual k1 and b.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.75;

pub(super) struct WordIndex {
    tokenizer: DefaultTokenizer,
    /// For each stem, the passages that have it, with what it adds to their score.
    postings: HashMap<String, Vec<(u32, f32)>>,
    passages: usize,
}

impl WordIndex {
    pub fn new(texts: impl Iterator<Item = String>) -> Self {
        let tokenizer = DefaultTokenizer::new(Language::English);
        let mut postings = HashMap::<String, Vec<(u32, f32)>>::new();
        let mut lengths = Vec::new();
        for (passage, text) in (0..).zip(texts) {
            let stems = tokenizer.tokenize(&spaced(&text));
            lengths.push(stems.len() as f32);
            for stem in stems {
                let counts = postings.entry(stem).or_default();
                match counts.last_mut() {
                    Some((last, count)) if *last == passage => *count += 1.0,
                    _ => counts.push((passage, 1.0)),
                }
            }
        }
        let total = lengths.len() as f32;
        let mean_length = lengths.iter().sum::<f32>() / total;
        for counts in postings.values_mut() {
            let having = counts.len() as f32;
            let rarity = ((total - having + 0.5) / (having + 0.5)).ln_1p();
            for (passage, count) in counts {
                let length = 1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * lengths[*passage as usize] / mean_length;
                *count = rarity * *count * (SATURATION + 1.0) / (*count + SATURATION * length);
            }
        }
        Self { tokenizer, postings, passages: lengths.len() }
    }

    /// Scores the passages that share a stem with the query.
    pub fn scores(&self, query: &str) -> Vec<(usize, f32)> {
        let mut scores = vec![0.0; self.passages];
        for (passage, weight) in
            self.tokenizer.tokenize(&spaced(query)).iter().filter_map(|it| self.postings.get(it)).flatten()
        {
            scores[*passage as usize] += weight;
        }
        scores.into_iter().enumerate().filter(|(_, score)| *score > 0.0).collect()
    }
}

/// Thai, Lao, Burmese and Khmer are written without spaces, so a model has to find their words.
fn spaced(text: &str) -> Cow<'_, str> {
    let lacks_spaces = |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    if !text.contains(lacks_spaces) {
        return Cow::Borrowed(text);
    }
    let breaks: Vec<usize> = WordSegmenter::new_lstm(WordBreakInvariantOptions::default()).segment_str(text).collect();
    let words = breaks.windows(2).map(|ends| &text[ends[0]..ends[1]]);
    words.flat_map(|word| if word.contains(lacks_spaces) { [" ", word, " "] } else { ["", word, ""] }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn scores_as_the_bm25_crate_does() {
        let texts = ["Rye bread, and more rye", "We bake bread every morning before opening", "Cakes", "rye"];
        let reference = bm25::SearchEngineBuilder::<u32>::with_corpus(bm25::Language::English, texts).build();
        let expected = reference.search("baking rye breads", None);
        let scores = super::WordIndex::new(texts.into_iter().map(str::to_owned)).scores("baking rye breads");
        assert_eq!((scores.len(), expected.len()), (3, 3));
        for (passage, score) in scores {
            assert!(expected.iter().any(|it| it.document.id as usize == passage && (it.score - score).abs() < 1e-5));
        }
    }
}
