//! What exists only for programs and data of release 0.1.0.

use std::fmt;
use std::ops::Deref;

use crate::execution::{Execution, StepRecord};
use crate::gate::{Objection, ObjectionCode};
use crate::knowledge::{Source, SourceFormat};
use crate::reducer::Reducer;
use crate::report::{CaseResults, Summary};
use crate::trail::{self, Phase};
use crate::transcript::SpanKind;

#[deprecated(since = "0.2.0", note = "read `Objection::code`")]
pub const MISSED_MARK: &str = THRESHOLD_REASON;
const THRESHOLD_REASON: &str = "The mark of";

/// Format 1 knew a score's evaluator only by the score's place. A stage leaves evaluators out, so there the places
/// say nothing, and the grader falls back on their order.
pub(crate) fn number_scores(execution: &mut Execution) {
    if execution.stage.is_none() {
        execution.scores.iter_mut().enumerate().for_each(|(index, score)| score.evaluator = Some(index));
    }
}

/// Format 1 kept only the sentences of the gate's reasons. Those sentences can no longer change.
pub(crate) fn code_reasons(summary: &mut Summary) {
    let objection = |message: &String| {
        let code = match message {
            _ if message.starts_with(THRESHOLD_REASON) => ObjectionCode::Threshold,
            _ if message.starts_with("The required evaluator") => ObjectionCode::Required,
            _ if message.contains("the baseline") => ObjectionCode::Regression,
            _ => ObjectionCode::Incomplete,
        };
        Objection { code, message: message.clone() }
    };
    for variant in &mut summary.variants {
        variant.objections = variant.reasons.iter().map(objection).collect();
    }
}

#[deprecated(since = "0.2.0", note = "use `suspects`")]
pub fn telling(steps: &[StepRecord]) -> impl Iterator<Item = (Phase, &StepRecord)> {
    trail::suspects(steps)
}

impl CaseResults {
    #[deprecated(since = "0.2.0", note = "use `representative`")]
    pub fn telling(&self, variant: usize, reducer: &Reducer) -> Option<&Execution> {
        self.representative(variant, reducer)
    }
}

impl Source {
    /// This is `parse` with only the message of its problem.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self, String> {
        Self::parse(name, bytes).map_err(|problem| problem.message)
    }

    /// This is `parse_as` with only the message of its problem.
    pub fn read_as(name: &str, format: SourceFormat, media_type: Option<&str>, bytes: &[u8]) -> Result<Self, String> {
        Self::parse_as(name, format, media_type, bytes).map_err(|problem| problem.message)
    }
}

// A step's kind was a `String`. The rest of this file lets it be written, read and compared as text.

impl SpanKind {
    #[doc(hidden)]
    pub fn as_str(&self) -> &str {
        self.name()
    }
}

impl From<&str> for SpanKind {
    fn from(name: &str) -> Self {
        Self::all().find(|kind| kind.name() == name).unwrap_or_default()
    }
}

impl From<String> for SpanKind {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl Deref for SpanKind {
    type Target = str;

    fn deref(&self) -> &str {
        self.name()
    }
}

impl fmt::Display for SpanKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl PartialEq<str> for SpanKind {
    fn eq(&self, name: &str) -> bool {
        self.name() == name
    }
}

impl PartialEq<&str> for SpanKind {
    fn eq(&self, name: &&str) -> bool {
        self.name() == *name
    }
}
