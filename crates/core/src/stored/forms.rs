//! The stored form of each domain type. The domain type's own serde form is what the API and the reports show.
//!
//! Each form mirrors its type, so the compiler points here when a field is added or renamed. A new field needs a
//! default. A renamed one keeps its stored name.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};
use serde_with::{As, DeserializeAs, SerializeAs};

use super::Stored;
use crate::attachment::Attachment;
use crate::calibration::Judged;
use crate::case::{self, Case};
use crate::compat;
use crate::conversation::{SimulatedUser, ToolMock, Turn};
use crate::evaluator::Evaluator;
use crate::execution::{Execution, Failure, KnownRoute, StepRecord};
use crate::flow::{AnswerKind, Blueprint, Choice};
use crate::gate::{Gate, PartRules};
use crate::knowledge::Passage;
use crate::reducer::Reducer;
use crate::report::Summary;
use crate::run::{Fingerprint, Settings};
use crate::score::{Cause, Mismatch, Outcome, Sample, Score};
use crate::stage::{Basis, Stage};
use crate::summary::Digest;
use crate::text::{is_false, is_zero};
use crate::transcript::{self, CallReport, EndedBy, Part, SpanKind, TurnRecord};
use crate::usage::Usage;

macro_rules! stored_in_form {
    ($($type:ty: $form:ident $(upgraded by $upgrade:path)?;)*) => {$(
        impl Stored for $type {
            const SKIPS_FIELDS: bool = true;

            fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $form::serialize(self, serializer)
            }

            fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $form::deserialize(deserializer)
            }

            $(fn upgrade(&mut self, _version: u32) {
                $upgrade(self);
            })?
        }
    )*};
}

stored_in_form! {
    Case: CaseForm;
    Execution: ExecutionForm upgraded by compat::number_scores;
    Judged: JudgedForm;
    Score: ScoreForm;
    Settings: SettingsForm;
    StepRecord: SpanForm;
    case::Message: HistoryForm;
    transcript::Message: MessageForm;
}

// A digest exists only to be stored, so it needs no second form.
crate::stored_as_serialized!(Digest);

/// A summary is stored as the JSON report shows it, and both have the same version.
impl Stored for Summary {
    fn write<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.serialize(serializer)
    }

    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }

    fn upgrade(&mut self, _version: u32) {
        compat::code_reasons(self);
    }
}

/// Writes a field in its type's stored form.
struct Form;

impl<T: Stored> SerializeAs<T> for Form {
    fn serialize_as<S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
        value.write(serializer)
    }
}

impl<'de, T: Stored> DeserializeAs<'de, T> for Form {
    fn deserialize_as<D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        T::read(deserializer)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Case", rename_all = "camelCase")]
struct CaseForm {
    id: String,
    input: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<String>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    vars: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "As::<Vec<Form>>")]
    history: Vec<case::Message>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    evaluators: Vec<Evaluator>,
    #[serde(default = "yes", skip_serializing_if = "Clone::clone")]
    enabled: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    turns: Vec<Turn>,
    #[serde(skip_serializing_if = "Option::is_none")]
    simulated_user: Option<SimulatedUser>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tool_mocks: Vec<ToolMock>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<Attachment>,
}

fn yes() -> bool {
    true
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "case::Message")]
struct HistoryForm {
    role: case::Role,
    content: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "transcript::Message")]
struct MessageForm {
    role: transcript::Role,
    parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Judged")]
struct JudgedForm {
    #[serde(with = "As::<Form>")]
    case: Case,
    answer: String,
    passages: Vec<Passage>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(remote = "Execution", rename_all = "camelCase")]
struct ExecutionForm {
    output: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", with = "As::<Vec<Form>>")]
    messages: Vec<transcript::Message>,
    #[serde(default, skip_serializing_if = "EndedBy::is_answer")]
    ended_by: EndedBy,
    failure: Option<Failure>,
    answer_kind: AnswerKind,
    latency_ms: u64,
    #[serde(with = "As::<Vec<Form>>")]
    steps: Vec<StepRecord>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    passages: Vec<Passage>,
    #[serde(with = "As::<Vec<Form>>")]
    scores: Vec<Score>,
    #[serde(default, skip_serializing_if = "Usage::is_empty")]
    earlier_usage: Usage,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    indexing: BTreeMap<String, Usage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    routes: Vec<KnownRoute>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    stubs: Vec<String>,
    stage: Option<Stage>,
    #[serde(default, skip_serializing_if = "is_false")]
    reused: bool,
    cause: Option<Cause>,
    #[serde(default, skip_serializing_if = "is_zero")]
    retried: u64,
    #[serde(default, skip_serializing_if = "is_false")]
    replaced_unusable: bool,
    redacted: Option<bool>,
    first_token_ms: Option<u64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    simulation: BTreeMap<String, Usage>,
    #[serde(default, skip_serializing_if = "CallReport::is_implied")]
    call_report: CallReport,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    turns: Vec<TurnRecord>,
    #[serde(default, skip_serializing_if = "is_false")]
    is_untimed: bool,
    report_gap: Option<String>,
    #[serde(skip)]
    found_calls: Option<bool>,
    #[serde(skip)]
    sought_tools: Vec<String>,
    #[serde(skip)]
    has_acted: bool,
    #[serialize_always]
    #[serde(skip)]
    blueprint: Option<Arc<Blueprint>>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(remote = "StepRecord", rename_all = "camelCase")]
struct SpanForm {
    kind: SpanKind,
    id: Option<String>,
    parent: Option<usize>,
    turn: Option<u32>,
    started_ms: Option<u64>,
    input: String,
    output: Option<String>,
    output_hash: Option<String>,
    error: Option<String>,
    model: Option<String>,
    attempts: u32,
    #[serde(default, skip_serializing_if = "Usage::is_empty")]
    usage: Usage,
    ms: u64,
    #[serde(default, skip_serializing_if = "is_false")]
    cached: bool,
    #[serde(default, skip_serializing_if = "is_false")]
    truncated: bool,
    would_send: Option<Value>,
    choice: Option<Choice>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    outages: Vec<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    shared: bool,
    thinking: Option<String>,
    log: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(remote = "Score", rename_all = "camelCase")]
struct ScoreForm {
    name: String,
    evaluator: Option<usize>,
    turn: Option<u32>,
    result: Outcome,
    message: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    required: bool,
    score: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    samples: Vec<Sample>,
    disagreed: Option<bool>,
    raw: Option<String>,
    #[serde(default, skip_serializing_if = "Usage::is_empty")]
    usage: Usage,
    basis: Option<Basis>,
    note: Option<String>,
    cause: Option<Cause>,
    log: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    mismatches: Vec<Mismatch>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(remote = "Settings", rename_all = "camelCase")]
struct SettingsForm {
    variants: Vec<String>,
    first_is_baseline: bool,
    gate: Gate,
    #[serde(default, skip_serializing_if = "PartRules::is_empty")]
    part_rules: PartRules,
    stage: Option<Stage>,
    ungated: bool,
    reducer: Reducer,
    conversation: bool,
    fail_fast: Option<Vec<String>>,
    regrade_of: Option<String>,
    cases: u64,
    scores: u64,
    notes: Vec<String>,
    fingerprint: Fingerprint,
    suite_path: Option<String>,
    filters: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    labels: BTreeMap<String, String>,
}
