//! Tables of small cases for the readers of datasets and sources, and the evaluators.

#![allow(clippy::unwrap_used, clippy::panic)]

mod breakdowns;
mod datasets;
mod findings;
mod foreign_files;
mod fuzz;
mod rules;
mod sources;
mod stored;
mod verdicts;

use std::sync::Arc;

use evalgate_core::document::Node;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::template::Scope;

fn evaluator(yaml: &str) -> Result<Evaluator, String> {
    Node::from_yaml(yaml).and_then(|node| node.read()).map_err(|problem| problem.message)
}

fn scope(expected: &str) -> Scope {
    let case = serde_json::json!({"input": "Rye?", "expected": expected, "vars": {"city": "St. Ives", "blank": ""}});
    Scope::for_evaluator(Arc::new(serde_json::from_value(case).unwrap()))
}
