//! The start of the texts behind an outcome, which a flip is shown with.

use evalgate_core::execution::StepRecord;
use evalgate_core::text;
use evalgate_core::trail::{self, Mark, Phase};
use serde::{Deserialize, Deserializer};

const SHOWN_CHARACTERS: usize = 1000;

#[derive(Clone, Default)]
pub(super) struct Shown {
    pub input: String,
    pub expected: Option<String>,
    pub output: Option<String>,
    pub steps: Steps,
    /// A JSON report does not have them.
    pub passages: Vec<String>,
}

/// The steps that a flip can begin at.
#[derive(Clone, Default)]
pub(super) struct Steps {
    pub trail: Vec<Mark>,
    pub shown: Vec<ShownStep>,
}

#[derive(Clone)]
pub(super) struct ShownStep {
    pub phase: Phase,
    pub label: String,
    pub turn: Option<u32>,
    pub output: String,
}

impl Steps {
    pub fn new(records: &[StepRecord]) -> Self {
        let shown = |(phase, step): (Phase, &StepRecord)| {
            let output = step.would_send.as_ref().map(ToString::to_string).or(step.output.clone()).unwrap_or_default();
            let output = match (phase, &step.output) {
                (Phase::ToolCall, Some(_)) => format!("{}({}) gave {output}", step.label(), step.input),
                (Phase::ToolCall, None) => format!("{}({})", step.label(), step.input),
                _ => output,
            };
            ShownStep { phase, label: step.label().to_owned(), turn: step.turn, output: start(&output) }
        };
        Self { trail: trail::of(records), shown: trail::suspects(records).map(shown).collect() }
    }
}

impl<'de> Deserialize<'de> for Steps {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::new(&Vec::deserialize(deserializer)?))
    }
}

pub(super) fn start(text: &str) -> String {
    text::clip(text, SHOWN_CHARACTERS).into_owned()
}
