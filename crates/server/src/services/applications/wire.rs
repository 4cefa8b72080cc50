//! What a command line and the server send each other while a revision is checked.

use std::collections::BTreeMap;

use evalgate_core::case::Case;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::score::Outcome;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAttempt {
    pub revision: String,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct OpenAttempt {
    /// The attempt's run is read as an evaluation.
    pub run_id: String,
    pub cases: u64,
    pub repeats: u32,
}

#[derive(Deserialize, IntoParams)]
pub struct Place {
    /// The position of the first case wanted.
    #[serde(default)]
    pub from: u32,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CasesPage {
    /// The list is empty past the end.
    pub cases: Vec<NumberedCase>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NumberedCase {
    pub position: u64,
    /// It has no expected output and no evaluators.
    pub case: Case,
    /// An evaluator measures the time to the first token.
    pub times_first_token: bool,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = SubmittedAnswers)]
pub struct Answers {
    pub answers: Vec<SubmittedAnswer>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubmittedAnswer {
    pub position: u64,
    pub repeat: u32,
    /// This is JSON in the form in which the command line stores an execution. Its scores are ignored.
    pub execution: String,
    /// Whether a path with `toolCallsOptional` matched.
    pub found_calls: Option<bool>,
}

/// The cases that a program scores, with their checks and their answers.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct AnswersPage {
    /// These score every case. A case's own come after them.
    pub evaluators: Vec<Evaluator>,
    pub cases: Vec<AnsweredCase>,
    /// Where the next page begins. It is null at the end.
    pub next: Option<u64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AnsweredCase {
    pub case: Case,
    pub answers: Vec<SubmittedAnswer>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ProgramScores {
    pub repeats: Vec<ScoredRepeat>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ScoredRepeat {
    pub position: u64,
    pub repeat: u32,
    pub scores: Vec<GivenScore>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct GivenScore {
    /// The evaluator's index among those of the page, followed by the case's own. Only a program's score is taken.
    pub evaluator: usize,
    pub result: Outcome,
    pub message: Option<String>,
    pub score: Option<f64>,
    pub log: Option<String>,
}
