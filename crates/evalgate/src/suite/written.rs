//! A suite as its file spells it. The doc comments here are what editors show.

use std::collections::BTreeMap;

use evalgate_core::connection::{ConnectionSpec, ModelRef, Price};
use evalgate_core::evaluator::Evaluator;
use evalgate_core::flow::{Flow, Step};
use evalgate_core::gate::FullGate;
use evalgate_core::options::Options;
use evalgate_core::stage::Stage;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa::openapi::schema::{ObjectBuilder, SchemaType, Type};

// `flow`, `flows`, `matrix` and `dataset` each take several shapes, and are read apart.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct SuiteFile {
    /// Reports show this name. The default is the file's name.
    pub name: Option<String>,
    /// The suite tests an application that runs outside the server, where it has this name.
    pub application: Option<String>,
    /// Each provider with models also has a default connection of its name.
    #[serde(default)]
    pub connections: BTreeMap<String, ConnectionSpec>,
    /// The flow that is tested, or the path of its file.
    #[serde(rename = "flow")]
    #[schema(value_type = Option<FlowOrPath>)]
    _flow: Option<IgnoredAny>,
    /// Up to 16 named variants can stand in place of `flow`.
    #[serde(rename = "flows")]
    #[schema(value_type = Option<BTreeMap<String, FlowOrPath>>)]
    _flows: Option<IgnoredAny>,
    /// Each STEP.FIELD has a list of values, and each combination of those is a variant.
    #[serde(rename = "matrix")]
    #[schema(value_type = Option<BTreeMap<String, Vec<Value>>>)]
    _matrix: Option<IgnoredAny>,
    /// The cases are a file, or a list of cases and files.
    #[serde(rename = "dataset")]
    #[schema(value_type = Dataset, required)]
    _dataset: Option<IgnoredAny>,
    /// These check every answer.
    #[serde(default)]
    pub evaluators: Vec<Evaluator>,
    /// What a run must meet to pass.
    pub gate: Option<FullGate>,
    /// The run tries several models in one part of the flow.
    pub compare: Option<Compare>,
    /// How many executions run at once. The default is 8.
    #[schema(minimum = 1, maximum = 1024)]
    pub concurrency: Option<usize>,
    /// How long one execution may take, retries included. The default is 120.
    #[schema(exclusive_minimum = 0, maximum = 86400)]
    pub timeout_seconds: Option<f64>,
    /// How often each case is run.
    #[schema(minimum = 1, maximum = 100)]
    pub repeats: Option<u32>,
    /// The share of its repeats that a case must pass. The default is 1.
    #[schema(exclusive_minimum = 0, maximum = 100)]
    pub case_threshold: Option<f64>,
    /// The cases are asked in order, as the turns of one chat.
    #[serde(default)]
    pub conversation: bool,
    /// These settings apply to the evaluators that name no model.
    #[serde(default)]
    pub judge: JudgeSettings,
    /// These steps run before each execution, to reset an application.
    #[serde(default)]
    pub setup: Vec<Step>,
    /// These steps run after each execution, even after an Error.
    #[serde(default)]
    pub teardown: Vec<Step>,
    /// The run listens for the application's OpenTelemetry spans.
    pub traces: Option<Traces>,
    /// This model plays the simulated users.
    pub simulator: Option<Simulator>,
    /// The run stops once the flows and the judges have spent this many US dollars.
    #[schema(exclusive_minimum = 0)]
    pub max_cost_usd: Option<f64>,
    /// Each `connection/model` has its prices in US dollars for a million tokens.
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Price>)]
    pub prices: BTreeMap<ModelRef, Price>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Compare {
    pub stage: Stage,
    pub models: Vec<ModelRef>,
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Traces {
    /// The spans come to this port on loopback. The default is 4318, and 0 takes any that is free.
    #[schema(maximum = 65535)]
    pub port: Option<u16>,
    /// How long a turn waits for its trace to be whole. The default is 10.
    #[schema(exclusive_minimum = 0, maximum = 3600)]
    pub wait_seconds: Option<f64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Simulator {
    pub model: ModelRef,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct JudgeSettings {
    pub model: Option<ModelRef>,
    /// How often each answer is judged. The majority decides.
    #[schema(minimum = 1, maximum = 5)]
    pub samples: Option<u32>,
    #[schema(minimum = 0)]
    pub temperature: Option<f64>,
    #[schema(minimum = 1)]
    pub max_tokens: Option<u32>,
    #[serde(default)]
    pub options: Options,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DatasetFile {
    pub file: String,
    /// The column that holds the input, where it has none of the known names.
    pub input: Option<String>,
    /// The column that holds the expected output.
    pub expected: Option<String>,
    /// The column that holds the ids.
    pub id: Option<String>,
    /// The column that holds a list of the user's messages.
    pub turns: Option<String>,
    pub sheet: Option<String>,
    /// Whether the first row is a header.
    pub header: Option<bool>,
    /// The delimiter is one character, or `tab`.
    pub delimiter: Option<String>,
    /// An example is `windows-1252`.
    pub encoding: Option<String>,
}

#[derive(ToSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "it only describes a field that is read by hand")]
enum FlowOrPath {
    Path(String),
    Flow(Box<Flow>),
}

#[derive(ToSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "it only describes a field that is read by hand")]
enum Dataset {
    Path(String),
    File(Box<DatasetFile>),
    List(Vec<CaseOrFile>),
}

#[derive(ToSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "it only describes a field that is read by hand")]
enum CaseOrFile {
    Path(String),
    Case(Box<WrittenCase>),
}

/// A dataset's other column names, such as `question`, work here too. Any other key is a variable.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Case)]
struct WrittenCase {
    id: Option<Value>,
    /// The input is text, or a list of chat messages.
    input: Option<Value>,
    expected: Option<Value>,
    #[schema(schema_with = variables)]
    vars: Option<Value>,
    #[schema(schema_with = history)]
    history: Option<Value>,
    #[schema(schema_with = tags)]
    tags: Option<Value>,
    /// The case's own checks run after the suite's.
    evaluators: Option<CaseEvaluators>,
    enabled: Option<String>,
    #[schema(schema_with = turns)]
    turns: Option<Value>,
    #[schema(schema_with = simulated_user)]
    simulated_user: Option<Value>,
    #[schema(schema_with = tool_mocks)]
    tool_mocks: Option<Value>,
    #[schema(schema_with = attachments)]
    attachments: Option<Value>,
}

fn turns() -> ObjectBuilder {
    any_of(&[Type::Array, Type::String], "The user's messages are a list of `{input, expected, evaluators}`.")
}

fn simulated_user() -> ObjectBuilder {
    any_of(&[Type::Object, Type::String], "A model plays the user, as `{instructions, maxTurns}` describes.")
}

fn tool_mocks() -> ObjectBuilder {
    any_of(&[Type::Array, Type::String], "Tools' results in a test are a list of `{name, arguments, result, isError}`.")
}

fn attachments() -> ObjectBuilder {
    any_of(&[Type::Array, Type::String], "Images and PDFs are a list of `{file}`.")
}

fn variables() -> ObjectBuilder {
    any_of(&[Type::Object, Type::String], "Templates read these variables by name.")
}

fn history() -> ObjectBuilder {
    any_of(&[Type::Array, Type::String], "The earlier turns are a list of `{role, content}`.")
}

fn tags() -> ObjectBuilder {
    any_of(&[Type::Array, Type::String, Type::Number, Type::Boolean], "A case has one tag, or a list of them.")
}

fn any_of(types: &[Type], description: &str) -> ObjectBuilder {
    ObjectBuilder::new().schema_type(SchemaType::Array(types.to_vec())).description(Some(description))
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "it only describes a field that is read by hand")]
enum CaseEvaluators {
    Json(String),
    List(Vec<Evaluator>),
}
