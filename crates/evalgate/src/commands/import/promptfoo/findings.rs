//! What could not be carried over exactly, and what the user should know about the rest.

use std::collections::HashSet;

use evalgate_core::document::Kind;
use serde_json::{Value, json};

use super::source::Item;
use crate::exit::Refusal;

pub const REMEDY: &str =
    "The suite cannot pass while it has evaluators named `Not imported`. Mend each gap, then delete its evaluator.";

#[derive(Default)]
pub struct Findings {
    gaps: Vec<Refusal>,
    listed: HashSet<String>,
    notes: Vec<String>,
    blockers: Vec<Value>,
}

impl Findings {
    pub fn gap(&mut self, gap: Refusal) {
        let file = gap.file.file_name().unwrap_or_default().to_string_lossy();
        let name = format!("Not imported: {file}:{}", gap.problem.line.unwrap_or(1));
        // A blank value is an Error for any answer, and `required` shuts the gate at any threshold.
        let blocker = json!({"name": name, "type": "contains", "value": "", "required": true});
        if !self.blockers.contains(&blocker) {
            self.blockers.push(blocker);
        }
        if self.listed.insert(gap.to_string()) {
            self.gaps.push(gap);
        }
    }

    /// The value, or else its refusal becomes a gap.
    pub fn keep<T>(&mut self, result: Result<T, Refusal>) -> Option<T> {
        result.map_err(|gap| self.gap(gap)).ok()
    }

    /// Makes a gap of each key that is not among `known`.
    pub fn other_keys(&mut self, item: &Item, known: &[&str]) {
        if !matches!(item.node.kind, Kind::Map(_)) {
            self.gap(item.refuse("expected keys and values here, so this was left out"));
        }
        for entry in item.node.entries().iter().filter(|entry| !known.contains(&entry.key.as_str())) {
            self.gap(item.refuse_at(entry.line, format!("`{}` has no counterpart, and was left out", entry.key)));
        }
    }

    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// An evaluator for each gap since the last call.
    pub fn take_blockers(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.blockers)
    }

    pub fn finish(mut self) -> (Vec<Refusal>, Vec<String>) {
        self.gaps.sort_by(|a, b| (&a.file, a.problem.line).cmp(&(&b.file, b.problem.line)));
        (self.gaps, self.notes)
    }
}
