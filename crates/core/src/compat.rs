//! What exists only for programs and data of release 0.1.0.
#![allow(deprecated)]

use std::fmt;
use std::ops::Deref;

use crate::case::Case;
use crate::evaluator::Evaluator;
use crate::execution::{Execution, StepRecord};
use crate::gate::{Objection, ObjectionCode};
use crate::hash::Hasher;
use crate::knowledge::{Source, SourceFormat};
use crate::reducer::Reducer;
use crate::report::{CaseResults, Summary};
use crate::stage::Stage;
use crate::trail::{self, Phase};
use crate::transcript::SpanKind;

#[deprecated(since = "0.2.0", note = "read `Objection::code`")]
pub const MISSED_MARK: &str = "The threshold of";

#[deprecated(since = "0.2.0", note = "use `Template::lacks_a_value`")]
pub const UNDEFINED: &str = "is undefined in a template";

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
            _ if message.starts_with("The mark of") => ObjectionCode::Threshold,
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

/// Counts and hashes the cases of a run as they stream past.
#[deprecated(since = "0.2.0", note = "use `evalgate_engine::planner::Surveyor`")]
#[derive(Default)]
pub struct Census {
    shared_evaluators: usize,
    stage: Option<Stage>,
    hasher: Hasher,
    pub cases: u64,
    pub scores: u64,
    /// Cases with no evaluator at all.
    pub unscored: u64,
}

impl Census {
    /// Leaves out the evaluators that the stage, if there is one, does not score.
    pub fn of_stage(stage: Option<Stage>, shared_evaluators: &[Evaluator]) -> Self {
        Self { stage, shared_evaluators: counted(stage, shared_evaluators), ..Self::default() }
    }

    /// Returns the case's size, for callers that fill batches.
    pub fn add(&mut self, case: &Case) -> usize {
        let evaluators = self.shared_evaluators + counted(self.stage, &case.evaluators);
        self.cases += 1;
        self.scores += evaluators.max(1) as u64;
        self.unscored += u64::from(evaluators == 0);
        self.hasher.add(&crate::hashed::case(case))
    }

    pub fn hash(&self) -> String {
        self.hasher.clone().finish()
    }
}

fn counted(stage: Option<Stage>, evaluators: &[Evaluator]) -> usize {
    evaluators.iter().filter(|evaluator| stage.is_none_or(|stage| stage.counts(evaluator))).count()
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
