//! What happened when one case went through one flow once.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::flow::AnswerKind;
use crate::knowledge::Passage;
use crate::score::{Outcome, Score};
use crate::text::is_false;
use crate::usage::Usage;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Execution {
    /// Absent when the execution broke.
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    pub answer_kind: AnswerKind,
    /// Without the time spent waiting for a turn or for a retry.
    pub latency_ms: u64,
    pub steps: Vec<StepRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passages: Vec<Passage>,
    pub scores: Vec<Score>,
    /// What attempts that a retry replaced had spent on the flow.
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub earlier_usage: Usage,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// Where it arose: a step's id or kind, `postProcess`, or `case`.
    pub stage: String,
    pub message: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StepRecord {
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub input: String,
    pub output: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub attempts: u32,
    /// As the provider reported it, also when the reply now came from the cache. So is `ms`.
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    pub ms: u64,
    #[serde(skip_serializing_if = "is_false")]
    pub cached: bool,
    /// The model stopped at the step's `maxTokens`.
    #[serde(skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// What a stubbed effect would have sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_send: Option<Value>,
}

impl Execution {
    pub fn broken(stage: &str, message: impl Into<String>) -> Self {
        Self { failure: Some(Failure { stage: stage.to_owned(), message: message.into() }), ..Self::default() }
    }

    /// Failed if any score failed; else errored if anything errored; else passed.
    pub fn outcome(&self) -> Outcome {
        let any = |outcome| self.scores.iter().any(|score| score.result == outcome);
        if any(Outcome::Fail) {
            Outcome::Fail
        } else if self.has_error() {
            Outcome::Error
        } else if self.scores.is_empty() {
            Outcome::Unscored
        } else {
            Outcome::Pass
        }
    }

    pub fn has_error(&self) -> bool {
        self.failure.is_some() || self.scores.iter().any(|score| score.result == Outcome::Error)
    }

    pub fn is_cached(&self) -> bool {
        self.steps.iter().any(|step| step.cached)
    }

    /// What the answer takes to produce, which is what evaluators measure: the cache earns no pass.
    pub fn measured_usage(&self) -> Usage {
        self.steps.iter().map(|step| step.usage).sum()
    }

    /// What the flow really spent.
    pub fn spent(&self) -> Usage {
        self.earlier_usage + self.steps.iter().map(|step| if step.cached { Usage::CACHED } else { step.usage }).sum()
    }

    pub fn judge_usage(&self) -> Usage {
        self.scores.iter().map(|score| score.usage).sum()
    }
}
