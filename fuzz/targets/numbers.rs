//! The number in a text never differs from itself.

#![no_main]

use std::sync::{Arc, LazyLock};

use evalgate_core::case::Case;
use evalgate_core::evaluator::{Check, Evaluator, Subject};
use evalgate_core::execution::Execution;
use evalgate_core::score::Outcome;
use evalgate_core::template::Scope;

static NUMBER: LazyLock<Evaluator> = LazyLock::new(|| serde_json::from_str(r#"{"type": "number"}"#).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Check::Rule(rule) = NUMBER.check() else { unreachable!() };
    let scope = Scope::for_evaluator(Arc::new(Case { expected: Some(text.to_owned()), ..Case::default() }));
    let score = rule.score(&Subject { scope: &scope, answer: text, execution: &Execution::default() });
    assert_ne!(score.result, Outcome::Fail);
});
