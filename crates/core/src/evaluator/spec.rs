//! An evaluator as it is written, in a file or over HTTP: one flat set of fields.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::command::Run;
use super::grading::Material;
use super::list::{Match, Mode};
use super::llm::Property;
use super::measure::Measure;
use super::operand::Operand;
use super::reach::Reach;
use crate::arguments;
use crate::connection::ModelRef;
use crate::flow::JsonPath;
use crate::folding::Strictness;
use crate::options::Options;
use crate::schema::Schema;
use crate::template::Template;
use crate::text::{self, is_false};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = Evaluator)]
pub struct Spec {
    #[serde(rename = "type")]
    pub kind: Type,
    /// Reports show this name.
    pub name: Option<String>,
    /// This swaps Pass and Fail, and never Error.
    #[serde(default, skip_serializing_if = "is_false")]
    pub not: bool,
    /// The gate stays shut unless every score of this evaluator passes.
    #[serde(default, skip_serializing_if = "is_false")]
    pub required: bool,
    pub(super) value: Option<Operand>,
    pub(super) ignore_case: Option<bool>,
    pub(super) tolerance: Option<f64>,
    pub(super) path: Option<JsonPath>,
    /// This is the id of a stubbed step.
    pub(super) step: Option<String>,
    /// The operators depend on the type. Examples are `ContainsAny`, `IsValidJSON`, `equals` and `lessThan`.
    pub(super) operator: Option<String>,
    pub(super) measure: Option<Measure>,
    pub(super) schema: Option<Schema>,
    pub(super) run: Option<Run>,
    /// `evalgate push` fills this in with the hash of the files that `run` names.
    pub(super) program_hash: Option<String>,
    /// The rubric says what a good answer does.
    pub(super) rubric: Option<Template>,
    /// The prompt may use `{question}`, `{actualOutput}`, `{expectedOutput}` and `{passages}`.
    pub(super) prompt: Option<String>,
    pub(super) output_schema: Option<Vec<Property>>,
    /// This names a built-in prompt: `correctness`, `hallucination`, `faithfulness` or `relevance`.
    pub(super) sample: Option<String>,
    pub(super) model: Option<ModelRef>,
    pub(super) threshold: Option<f64>,
    /// Each answer is judged this many times, from 1 to 5.
    pub(super) samples: Option<u32>,
    /// This says whether any one item of a list must be there, or all of them. For `toolCalls` it says how
    /// the calls must match.
    #[serde(rename = "match")]
    pub(super) matching: Option<Mode>,
    /// The path's matches are always compared as a list.
    pub(super) all: Option<bool>,
    /// JSON that stands in a Markdown fence is read too.
    pub(super) allow_fence: Option<bool>,
    /// The grading model is shown these, besides the question and the answers.
    pub(super) sees: Option<Vec<Material>>,
    pub(super) temperature: Option<f64>,
    pub(super) max_tokens: Option<u32>,
    pub(super) options: Option<Options>,
    /// The answers of a conversation that are checked. The default is `last`, and `every` for a ban.
    pub(super) scope: Option<Reach>,
    pub(super) arguments: Option<arguments::Strictness>,
    /// Only the calls of these tools are looked at.
    pub(super) tools: Option<Vec<String>>,
    /// A call whose result is an error is left out.
    pub(super) skip_failed: Option<bool>,
    /// This tool must have returned without an error before `then` is called.
    pub(super) first: Option<String>,
    pub(super) then: Option<String>,
    /// The two calls must have equal values for these arguments.
    pub(super) same_arguments: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::VariantArray, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = EvaluatorType)]
pub enum Type {
    Exact,
    Contains,
    Regex,
    Number,
    JsonPath,
    JsonSchema,
    Text,
    Json,
    Numeric,
    Llm,
    Judge,
    Similar,
    Route,
    Source,
    Effect,
    Command,
    ToolCalls,
    ToolOrder,
    Function,
}

impl Type {
    pub fn name(self) -> &'static str {
        self.name_and_fields().0
    }

    /// The fields that it takes besides `type`, `name`, `not` and `required`.
    pub fn fields(self) -> &'static [&'static str] {
        self.name_and_fields().1
    }

    fn name_and_fields(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Exact => ("exact", &["value", "ignoreCase", "match", "scope"]),
            Self::Contains => ("contains", &["value", "ignoreCase", "match", "scope"]),
            Self::Regex => ("regex", &["value", "ignoreCase", "match", "scope"]),
            Self::Number => ("number", &["value", "tolerance", "scope"]),
            Self::JsonPath => ("jsonPath", &["path", "operator", "value", "all", "allowFence", "scope"]),
            Self::JsonSchema => ("jsonSchema", &["schema", "allowFence", "scope"]),
            Self::Text => ("text", &["operator", "value", "scope"]),
            Self::Json => ("json", &["operator", "schema", "allowFence", "scope"]),
            Self::Numeric => ("numeric", &["measure", "operator", "value"]),
            Self::Llm => (
                "llm",
                &[
                    "prompt",
                    "outputSchema",
                    "sample",
                    "model",
                    "threshold",
                    "sees",
                    "temperature",
                    "maxTokens",
                    "options",
                ],
            ),
            Self::Judge => {
                ("judge", &["rubric", "threshold", "model", "samples", "sees", "temperature", "maxTokens", "options"])
            }
            Self::Similar => ("similar", &["value", "model", "threshold"]),
            Self::Route => ("route", &["value", "match"]),
            Self::Source => ("source", &["value", "match"]),
            Self::Effect => ("effect", &["value", "step", "path", "match"]),
            Self::Command => ("command", &["run", "programHash"]),
            Self::Function => ("function", &["run", "programHash"]),
            Self::ToolCalls => ("toolCalls", &["value", "match", "arguments", "tools", "skipFailed"]),
            Self::ToolOrder => ("toolOrder", &["first", "then", "sameArguments"]),
        }
    }
}

impl Spec {
    /// A field that its type would ignore is a check that the author believes in and does not have.
    pub(super) fn refuse_foreign_fields(&self) -> Result<(), String> {
        let (kind, own) = self.kind.name_and_fields();
        let written = serde_json::json!(self);
        let mut keys = written.as_object().into_iter().flat_map(|fields| fields.keys().map(String::as_str));
        match keys.find(|key| !own.contains(key) && !["type", "name", "not", "required"].contains(key)) {
            Some(key) => Err(format!("a `{kind}` evaluator has no `{key}`; its fields are {}", text::quoted_list(own))),
            None => Ok(()),
        }
    }

    /// Whether its type takes a `value`, which is left at its default.
    pub(super) fn compares_with_expected(&self) -> bool {
        let only_looks = self.operator.as_ref().is_some_and(|operator| operator.eq_ignore_ascii_case("exists"));
        self.value.is_none() && self.kind.fields().contains(&"value") && !only_looks
    }

    pub(super) fn need<T: Clone>(&self, name: &str, field: &Option<T>) -> Result<T, String> {
        field.clone().ok_or_else(|| format!("a `{}` evaluator needs `{name}`; add it", self.kind.name()))
    }

    pub(super) fn value_or_expected(&self) -> Result<Operand, String> {
        self.value.clone().map_or_else(Operand::expected, Ok)
    }

    pub(super) fn list_match(&self) -> Result<Option<Match>, String> {
        match self.matching {
            None => Ok(None),
            Some(Mode::Any) => Ok(Some(Match::Any)),
            Some(Mode::All) => Ok(Some(Match::All)),
            Some(_) => Err(format!("the `match` of a `{}` evaluator is `any` or `all`", self.kind.name())),
        }
    }

    pub(super) fn strictness(&self) -> Strictness {
        Strictness::of(self.ignore_case.unwrap_or(false))
    }

    pub(super) fn operator<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, String> {
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        let written = self.operator.as_deref().ok_or_else(|| {
            format!("a `{}` evaluator needs `operator`: one of {}", self.kind.name(), text::quoted_list(&names))
        })?;
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(written));
        chosen.map(|(_, operator)| *operator).ok_or_else(|| text::unknown("operator", written, &names))
    }

    /// The threshold of a score that runs from 0 to 1.
    pub(super) fn share_threshold(&self, default: f64) -> Result<f64, String> {
        let threshold = self.threshold.unwrap_or(default);
        if (0.0..=1.0).contains(&threshold) { Ok(threshold) } else { Err("`threshold` must be from 0 to 1".to_owned()) }
    }
}
