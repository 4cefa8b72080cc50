//! The example format: `{id, inputs: {question, history, …}, reference_outputs}`.

use serde_json::json;

use super::record::{self, Column};
use crate::case::Case;
use crate::document::{Kind, Node};
use crate::evaluator::Evaluator;
use crate::template::Template;
use crate::{Problem, text};

/// A small dataset in this format, for users to start from.
pub fn example_file() -> &'static str {
    include_str!("example.json")
}

pub(super) fn fill_inputs(case: &mut Case, inputs: &Node) -> Result<(), Problem> {
    let entries = inputs.entries();
    let question = inputs.get("question").map(|_| "question");
    let question = question.or(entries.iter().map(|entry| entry.key.as_str()).find(|key| record::is_input_name(key)));
    entries.iter().try_for_each(|entry| {
        let column = match entry.key.as_str() {
            key if Some(key) == question => Column::Input,
            "history" => Column::History,
            key => Column::Variable(key.to_owned()),
        };
        record::fill(case, &column, &entry.value).map_err(|problem| problem.or_at(entry.line))
    })
}

/// Each reference output becomes an evaluator. Its values are literal text, never templates.
pub(super) fn evaluators(outputs: &Node) -> Result<Vec<Evaluator>, Problem> {
    const FIELDS: &[&str] = &["answer_contains", "source_url_contains", "flow_id", "flow_name"];
    outputs.read::<serde_json::Map<_, _>>()?;
    let filled = outputs.entries().iter().filter(|entry| !matches!(entry.value.kind, Kind::Null));
    filled
        .map(|entry| {
            let mut spec = match entry.key.as_str() {
                "answer_contains" => json!({"type": "contains", "ignoreCase": true}),
                "source_url_contains" => json!({"type": "source"}),
                "flow_id" | "flow_name" => json!({"type": "route"}),
                other => return Err(Problem::at(entry.line, text::unknown("reference output", other, FIELDS))),
            };
            let values = entry.value.spelling().map_or_else(|| entry.value.read(), |one| Ok(vec![one.to_owned()]))?;
            spec["name"] = entry.key.as_str().into();
            spec["value"] = values.iter().map(|value| Template::quote(value)).collect();
            serde_json::from_value(spec).map_err(|error| Problem::at(entry.line, error.to_string()))
        })
        .collect()
}
