//! Measures searches of 100,000 made-up passages, and fails if a median is over 50 ms.
//!
//! `cargo run --release -p evalgate-core --example retrieval`

use std::time::Instant;

use evalgate_core::knowledge::{Knowledge, Passage, Source, Vectors};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const PASSAGES: usize = 100_000;
const WORDS_IN_PASSAGE: usize = 120;
const WORDS_IN_QUESTION: usize = 8;
const VOCABULARY: f64 = 50_000.0;
const QUESTIONS: usize = 300;
const TOP: usize = 20;
const LIMIT_MS: f64 = 50.0;

fn main() -> Result<(), String> {
    let mut random = StdRng::seed_from_u64(1);
    let texts: Vec<Vec<String>> =
        (0..PASSAGES).map(|_| (0..WORDS_IN_PASSAGE).map(|_| word(&mut random)).collect()).collect();
    let sources =
        texts.iter().enumerate().map(|(at, words)| Source { name: format!("{at:06}"), text: words.join(" ") });
    let sources = sources.collect();
    let started = Instant::now();
    let knowledge = Knowledge::new(sources);
    println!("indexed {} passages in {:.1} s", knowledge.passages().len(), started.elapsed().as_secs_f64());

    let question = |at: usize| texts[at][..WORDS_IN_QUESTION].join(" ");
    measure("words", |at| Ok(knowledge.search(&question(at), TOP)))?;
    for dimensions in [384, 1536] {
        let mut vectors = Vectors::default();
        (0..PASSAGES).try_for_each(|at| vectors.extend(&[embedding(at, dimensions)]))?;
        measure(&format!("hybrid, {dimensions} dimensions"), |at| {
            knowledge.search_hybrid((&question(at), &embedding(at, dimensions)), &vectors, TOP)
        })?;
    }
    Ok(())
}

/// Zipf's law, as in real text: the commonest words are in nearly every passage, and none is a stop word.
fn word(random: &mut StdRng) -> String {
    format!("w{}", VOCABULARY.powf(random.random()) as u32)
}

fn embedding(passage: usize, dimensions: usize) -> Vec<f32> {
    let mut random = StdRng::seed_from_u64(passage as u64);
    (0..dimensions).map(|_| random.random_range(-1.0..1.0)).collect()
}

/// Each question is made from one passage, which the search should find.
fn measure(name: &str, search: impl Fn(usize) -> Result<Vec<Passage>, String>) -> Result<(), String> {
    let (mut times, mut found) = (Vec::new(), 0);
    for at in (0..QUESTIONS).map(|question| question * (PASSAGES / QUESTIONS)) {
        let started = Instant::now();
        let passages = search(at)?;
        times.push(started.elapsed().as_secs_f64() * 1000.0);
        found += usize::from(passages.iter().any(|passage| passage.source == format!("{at:06}")));
    }
    times.sort_by(f64::total_cmp);
    let (median, p95) = (times[QUESTIONS / 2], times[QUESTIONS * 95 / 100]);
    println!("{name}: median {median:.1} ms, p95 {p95:.1} ms, found {found} of {QUESTIONS}");
    if median < LIMIT_MS && found * 10 > QUESTIONS * 9 { Ok(()) } else { Err(format!("{name} is too slow, or misses")) }
}
