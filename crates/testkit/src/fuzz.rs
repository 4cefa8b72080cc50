//! Spoils good input in seeded ways.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const PIECES: &[&str] = &[
    "\"",
    "'",
    ",",
    ";",
    "\t",
    "\n",
    "\r",
    " ",
    "{",
    "}",
    "[",
    "]",
    ":",
    "\\",
    "\0",
    "\u{feff}",
    "é",
    "İ",
    "𝟘",
    "\u{a0}",
    "-",
    ".",
    "/",
    "_",
    "0",
    "9",
    "e999",
    "1e999",
    "null",
    "true",
    "\"\"",
    "{{",
    "&a ",
    "*a",
    "#",
    "\\ud800",
    "99999999999999999999",
];

/// Calls `check` with each sample and with mutations of them, and names the input on which it panics.
pub fn mutations(samples: &[&str], check: impl Fn(&[u8])) {
    let count = std::env::var("EVALGATE_TEST_MUTATIONS").map_or(300, |count| count.parse().unwrap());
    let mut random = StdRng::seed_from_u64(1);
    let mutated = (0..count).map(|_| mutate(samples, &mut random));
    for input in samples.iter().map(|sample| sample.as_bytes().to_vec()).chain(mutated) {
        let outcome = catch_unwind(AssertUnwindSafe(|| check(&input)));
        assert!(outcome.is_ok(), "the input was b\"{}\"", input.escape_ascii());
    }
}

fn mutate(samples: &[&str], random: &mut StdRng) -> Vec<u8> {
    let mut bytes = samples.choose(random).unwrap().as_bytes().to_vec();
    for _ in 0..random.random_range(1..4) {
        let start = random.random_range(0..=bytes.len());
        let end = bytes.len().min(start + [0, 0, 1, 3, 12].choose(random).unwrap());
        let other = samples.choose(random).unwrap().as_bytes();
        let piece = match random.random_range(0..8) {
            0 => vec![random.random()],
            1 => bytes[start..end].repeat(2),
            2 => other
                .iter()
                .skip(random.random_range(0..other.len()))
                .take(random.random_range(1..20))
                .copied()
                .collect(),
            3 => Vec::new(),
            _ => PIECES.choose(random).unwrap().as_bytes().to_vec(),
        };
        bytes.splice(start..end, piece);
    }
    bytes
}
