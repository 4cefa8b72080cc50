//! What happened when one case went through one flow once.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::flow::{AnswerKind, Blueprint, Choice, Step, StepKind, label};
use crate::knowledge::{Citation, Passage};
use crate::score::{Cause, Outcome, Score};
use crate::stage::Stage;
use crate::text::{is_false, is_zero};
use crate::transcript::{CallReport, EndedBy, Message, SpanKind, TurnRecord};
use crate::usage::Usage;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Execution {
    /// The last answer. It is absent when the execution broke.
    #[schema(required)]
    pub output: Option<String>,
    /// The messages that followed the input, where those are more than the output.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<Message>,
    #[serde(skip_serializing_if = "EndedBy::is_answer")]
    pub ended_by: EndedBy,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[schema(required)]
    pub answer_kind: AnswerKind,
    /// The latency leaves out the time spent waiting for a turn or for a retry.
    #[schema(required)]
    pub latency_ms: u64,
    #[schema(required)]
    pub steps: Vec<StepRecord>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passages: Vec<Passage>,
    #[schema(required)]
    pub scores: Vec<Score>,
    /// What attempts that a retry replaced had spent on the flow.
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub earlier_usage: Usage,
    /// What embedding the knowledge took, by model, if that fell to this execution. It is no part of the answer.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub indexing: BTreeMap<String, Usage>,
    /// All the flow's routes and stubbed steps, by which evaluators tell one that was not reached from a misspelt one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<KnownRoute>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stubs: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    /// The answer is another run's, which paid for it.
    #[serde(skip_serializing_if = "is_false")]
    pub reused: bool,
    /// Why the execution broke.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// How many Errors this result replaced.
    #[serde(skip_serializing_if = "is_zero")]
    pub retried: u64,
    /// One of those Errors was a reply that could not be used.
    #[serde(skip_serializing_if = "is_false")]
    pub replaced_unusable: bool,
    /// Whether Evalgate took a secret out. It is kept only for an answer with the mark, which the application may
    /// have written itself. Version 0.1.0 did not record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redacted: Option<bool>,
    /// How long the user waited for the first piece of the answer. In a conversation it is the longest such wait.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_token_ms: Option<u64>,
    /// What the simulated user took, by model. It is no part of the answer.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub simulation: BTreeMap<String, Usage>,
    #[serde(skip_serializing_if = "CallReport::is_implied")]
    pub call_report: CallReport,
    /// A conversation that Evalgate held has one record for each turn.
    #[serde(skip)]
    pub turns: Vec<TurnRecord>,
    /// The answer was made elsewhere, and came with no latency.
    #[serde(skip_serializing_if = "is_false")]
    pub is_untimed: bool,
    /// Why what the application did is not known, though it was expected to say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub report_gap: Option<String>,
    /// Whether a path with `toolCallsOptional` matched, if the flow has one. It is not stored.
    #[serde(skip)]
    pub found_calls: Option<bool>,
    /// The tools that its evaluators name, where nothing says which tools the application has. It is not stored.
    #[serde(skip)]
    pub sought_tools: Vec<String>,
    /// A step has sent, or tried to send, something with an outside effect. Doing it all again could repeat that.
    #[serde(skip)]
    pub has_acted: bool,
    /// What the flow could have done. It is not stored, as it is the same for every execution.
    #[serde(skip)]
    pub blueprint: Option<Arc<Blueprint>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct KnownRoute {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub taken: bool,
}

impl KnownRoute {
    pub fn is_called(&self, written: &str) -> bool {
        [&self.id].into_iter().chain(&self.name).any(|known| label(known) == label(written))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Failure {
    /// Where it arose: a step's id or kind, `postProcess`, or `case`.
    pub stage: String,
    pub message: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct StepRecord {
    #[schema(required)]
    pub kind: SpanKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The index of the step that this one belongs to, such as the `route` that led to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    /// The turn of a conversation that it belongs to, counted from 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    /// When the step began, in milliseconds after the execution did. Waits count. Release 0.1.0 did not record it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_ms: Option<u64>,
    #[schema(required)]
    pub input: String,
    #[schema(required)]
    pub output: Option<String>,
    /// This is the hash of the whole output, where `output` is only its start or the titles of passages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_hash: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[schema(required)]
    pub attempts: u32,
    /// `usage` and `ms` are those of the provider's reply, also when the reply now came from the cache.
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    #[schema(required)]
    pub ms: u64,
    #[serde(skip_serializing_if = "is_false")]
    pub cached: bool,
    /// The model stopped at the step's `maxTokens`.
    #[serde(skip_serializing_if = "is_false")]
    pub truncated: bool,
    /// What a stubbed effect would have sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_send: Option<Value>,
    /// A `route` or a `decide` step has a choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
    /// Why each model before `model` gave way to a reserve.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub outages: Vec<String>,
    /// Another candidate of the stage did this step, and paid for it.
    #[serde(skip_serializing_if = "is_false")]
    pub shared: bool,
    /// What the model thought before it answered. It is never scored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thinking: Option<String>,
    /// What a function printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
}

impl StepRecord {
    pub fn of(step: &Step) -> Self {
        Self { kind: SpanKind::Step(step.step_kind()), id: step.id().map(Into::into), ..Self::default() }
    }

    /// Its id, or else its kind.
    pub fn label(&self) -> &str {
        self.id.as_deref().unwrap_or(self.kind.name())
    }

    fn spent(&self) -> Usage {
        match (self.shared, self.cached) {
            (true, _) => Usage::default(),
            (false, true) => Usage::CACHED,
            (false, false) => self.usage,
        }
    }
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

    /// Whether one of its Errors has this cause.
    pub fn has_error_of(&self, cause: Cause) -> bool {
        self.cause == Some(cause) || self.scores.iter().any(|score| score.cause == Some(cause))
    }

    /// Records that this result takes the place of an earlier one with an Error.
    pub fn replace(&mut self, earlier: &Execution) {
        self.retried = earlier.retried + 1;
        self.replaced_unusable = earlier.replaced_unusable || earlier.has_error_of(Cause::Unusable);
    }

    /// Whether the same question got an unusable reply once, and a usable one later.
    pub fn is_flaky(&self) -> bool {
        self.replaced_unusable && !self.has_error()
    }

    pub(crate) fn has_retrieved(&self) -> bool {
        !self.passages.is_empty() || self.steps.iter().any(|step| step.kind.is(StepKind::Retrieve))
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
        if self.reused {
            return Usage::default();
        }
        self.earlier_usage + self.indexing.values().copied().sum() + self.steps.iter().map(StepRecord::spent).sum()
    }

    /// What this attempt spent on each `connection/model`.
    pub fn spent_by_model(&self) -> BTreeMap<String, Usage> {
        let mut spent = self.indexing.clone();
        for (model, usage) in self.steps.iter().filter_map(|step| Some((step.model.as_ref()?, step.spent()))) {
            *spent.entry(model.clone()).or_default() += usage;
        }
        spent.retain(|_, usage| !usage.is_empty() && !self.reused);
        spent
    }

    /// The innermost route that was taken.
    pub fn route(&self) -> Option<&KnownRoute> {
        self.routes.iter().rfind(|route| route.taken)
    }

    /// A canned fallback, a refusal and a broken execution rest on nothing, whatever was retrieved.
    pub fn cited_passages(&self) -> &[Passage] {
        if self.failure.is_none() && self.answer_kind == AnswerKind::Answered { &self.passages } else { &[] }
    }

    /// The documents of the cited passages, the best first.
    pub fn sources(&self) -> Vec<Citation> {
        let mut seen = HashSet::new();
        self.cited_passages().iter().filter(|passage| seen.insert(&passage.source)).map(Passage::citation).collect()
    }

    pub fn simulator_usage(&self) -> Usage {
        self.simulation.values().copied().filter(|_| !self.reused).sum()
    }

    pub fn judge_usage(&self) -> Usage {
        self.scores.iter().map(|score| score.usage).sum()
    }
}
