//! The shape of a run's report, which every output format and the JSON contract are made from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::attachment::Attachment;
use crate::breakdown::{EvaluatorSummary, TagSummary};
use crate::case::Case;
use crate::compare::Comparison;
use crate::execution::{Execution, StepRecord};
use crate::gate::{FullGate, Objection, Verdict};
use crate::knowledge::Citation;
use crate::reducer::{self, Reducer};
use crate::reliability::Reliability;
use crate::score::{Counts, Outcome, Score};
use crate::stage::{Metrics, Stage};
use crate::stats::Interval;
use crate::text::{is_false, is_zero};
use crate::transcript::{Call, EndedBy, Message, Transcript};
use crate::usage::Usage;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = RunStatus)]
pub enum Status {
    Running,
    Completed,
    Cancelled,
    Interrupted,
    Failed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
        }
    }
}

/// A report without its results, which are too many to hold.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub id: String,
    pub name: String,
    pub created_date: String,
    pub status: Status,
    pub stop_reason: Option<String>,
    pub verdict: Verdict,
    pub gate: FullGate,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<Stage>,
    /// The run only compares, so `gate` does not apply and the verdict is undecided.
    #[serde(default, skip_serializing_if = "is_false")]
    pub ungated: bool,
    /// It was to fail fast and did not finish, so the cases that it asked are no random sample.
    #[serde(default, skip_serializing_if = "is_false")]
    pub stopped_early: bool,
    /// Filters left some of the suite's cases out, so the verdict is only about the others.
    #[serde(default, skip_serializing_if = "is_false")]
    pub partial: bool,
    /// These say what was tested, such as the `commit` and the `branch`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// The run whose stored answers were scored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub regrade_of: Option<String>,
    pub repeats: u32,
    pub case_threshold: f64,
    /// What had to be inferred, and settings that may not do what their author expects.
    pub notes: Vec<String>,
    pub variants: Vec<VariantSummary>,
}

impl Summary {
    /// Whether it had no gate to meet, and did all that it set out to.
    pub fn is_finished_comparison(&self) -> bool {
        self.ungated && self.status == Status::Completed
    }

    pub fn reducer(&self) -> Reducer {
        Reducer { repeats: self.repeats, case_threshold: self.case_threshold }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct VariantSummary {
    pub name: String,
    pub verdict: Verdict,
    /// The messages of `objections`.
    pub reasons: Vec<String>,
    /// Why the variant did not pass. The objection that decides the verdict comes first.
    #[serde(default)]
    #[schema(required)]
    pub objections: Vec<Objection>,
    pub cases: Counts,
    pub scores: Counts,
    pub interval: Option<Interval>,
    /// The tags are in alphabetical order.
    #[serde(default)]
    #[schema(required)]
    pub by_tag: Vec<TagSummary>,
    /// Evaluators that have the same name count as one.
    #[serde(default)]
    #[schema(required)]
    pub by_evaluator: Vec<EvaluatorSummary>,
    pub flaky: u64,
    /// Cases with no evaluator. They are among `cases.errored`.
    pub unscored: u64,
    /// Answers that stopped at `maxTokens`.
    pub truncated: u64,
    /// How many Errors were replaced by trying them again.
    #[serde(default)]
    pub retried: u64,
    /// The executions with an Error that an outage caused.
    #[serde(default)]
    pub outages: u64,
    pub usage: Usage,
    pub judge_usage: Usage,
    /// What the simulated users took.
    #[serde(default, skip_serializing_if = "Usage::is_empty")]
    pub simulator_usage: Usage,
    /// Only a finished run with repeats has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reliability: Option<Reliability>,
    /// The mean of the answers.
    pub latency_ms: Option<f64>,
    /// Only a stage run has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metrics: Option<Metrics>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Comparison>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against_first: Option<Comparison>,
}

impl VariantSummary {
    /// Drops the figures that hold only for a random sample of the cases.
    pub fn forget_estimates(&mut self) {
        self.interval = None;
        self.by_tag.iter_mut().for_each(|tag| tag.interval = None);
        self.by_evaluator.iter_mut().for_each(|evaluator| (evaluator.interval, evaluator.mean) = (None, None));
    }
}

/// One case, with what each variant made of it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct CaseResults {
    pub position: u64,
    pub case: Case,
    /// Each variant has the repeats that finished, with their numbers.
    pub variants: Vec<Vec<(u32, Execution)>>,
}

impl CaseResults {
    pub fn outcomes(&self, variant: usize) -> Vec<Outcome> {
        self.variants[variant].iter().map(|(_, execution)| execution.outcome()).collect()
    }

    /// Whether the repeats differ, or a retry replaced a reply that could not be used.
    pub fn is_flaky(&self, variant: usize) -> bool {
        reducer::is_flaky(&self.outcomes(variant)) || self.variants[variant].iter().any(|(_, it)| it.is_flaky())
    }

    /// The repeat that best shows why the case came out as it did.
    pub fn representative(&self, variant: usize, reducer: &Reducer) -> Option<&Execution> {
        let outcome = reducer.outcome(&self.outcomes(variant));
        let mut executions = self.variants[variant].iter().map(|(_, execution)| execution);
        executions.clone().find(|execution| Some(execution.outcome()) == outcome).or_else(|| executions.next())
    }

    pub fn rows<'a>(&'a self, summary: &'a Summary) -> impl Iterator<Item = ResultRow<'a>> {
        self.variants.iter().zip(&summary.variants).enumerate().flat_map(move |(index, (repeats, variant))| {
            let flaky = self.is_flaky(index);
            let repeats = repeats.iter().map(|(repeat, it)| (repeat, it, Transcript::new(&self.case, it)));
            repeats.map(move |(repeat, execution, transcript)| ResultRow {
                variant: &variant.name,
                case_id: &self.case.id,
                repeat: *repeat,
                input: if self.case.is_conversation() { self.case.opening() } else { &self.case.input },
                expected: self.case.expected.as_deref(),
                vars: &self.case.vars,
                tags: &self.case.tags,
                output: execution.output.as_deref(),
                messages: (!transcript.is_single_exchange()).then(|| transcript.messages()),
                tool_calls: execution.tool_calls(),
                history_length: self.case.history.len() as u64,
                attachments: &self.case.attachments,
                ended_by: transcript.ended_by(),
                route: execution.route().map(|route| route.id.as_str()),
                sources: execution.sources(),
                result: execution.outcome(),
                error: execution.failure.as_ref().map(|failure| failure.message.as_str()),
                error_stage: execution.failure.as_ref().map(|failure| failure.stage.as_str()),
                latency_ms: execution.latency_ms,
                flaky,
                retried: execution.retried,
                cached: execution.is_cached(),
                usage: execution.spent(),
                scores: &execution.scores,
                steps: transcript.spans(),
            })
        })
    }
}

/// One entry of a report's `results`.
#[derive(Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ResultRow<'a> {
    pub variant: &'a str,
    pub case_id: &'a str,
    pub repeat: u32,
    pub input: &'a str,
    pub expected: Option<&'a str>,
    #[serde(skip_serializing_if = "serde_json::Map::is_empty")]
    #[schema(value_type = HashMap<String, serde_json::Value>)]
    pub vars: &'a serde_json::Map<String, serde_json::Value>,
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    pub tags: &'a [String],
    pub output: Option<&'a str>,
    /// The whole conversation, where that is more than the input and the output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub messages: Option<Vec<Message>>,
    /// This many of the `messages` are the case's history. Turns are counted from the next.
    #[serde(skip_serializing_if = "is_zero")]
    pub history_length: u64,
    /// It is absent if the application did not say which tools it called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_calls: Option<Vec<Call>>,
    #[serde(skip_serializing_if = "<[Attachment]>::is_empty")]
    pub attachments: &'a [Attachment],
    /// It is absent if the execution broke.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_by: Option<EndedBy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub route: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Citation>,
    pub result: Outcome,
    pub error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_stage: Option<&'a str>,
    pub latency_ms: u64,
    #[serde(skip_serializing_if = "is_false")]
    pub flaky: bool,
    #[serde(skip_serializing_if = "is_zero")]
    pub retried: u64,
    #[serde(skip_serializing_if = "is_false")]
    pub cached: bool,
    pub usage: Usage,
    pub scores: &'a [Score],
    pub steps: &'a [StepRecord],
}
