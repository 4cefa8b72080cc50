//! The settings that `judge` and `llm` share: what the grading model sees, and how it is asked.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Spec;
use crate::options::{Options, Setting};

/// Material that a grading model can be shown, besides the question, the expected output and the answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) enum Material {
    Conversation,
    ToolCalls,
    Passages,
}

/// How a grading model is asked. What is left out has Evalgate's default.
#[derive(Debug, Clone, Default)]
pub struct Sampling {
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub options: Options,
}

impl Sampling {
    pub(super) fn of(spec: &Spec) -> Self {
        Self {
            temperature: spec.temperature,
            max_tokens: spec.max_tokens,
            options: spec.options.clone().unwrap_or_default(),
        }
    }

    pub fn check(&self) -> Result<(), String> {
        if self.temperature.is_some_and(|temperature| temperature < 0.0) {
            return Err("`temperature` cannot be negative".to_owned());
        }
        if self.max_tokens == Some(0) {
            return Err("`maxTokens` must be at least 1".to_owned());
        }
        let fields =
            [(Setting::Temperature, self.temperature.is_some()), (Setting::MaxTokens, self.max_tokens.is_some())];
        self.options.refuse_twice(&fields)
    }

    /// Fills in what `spec` leaves out. None if it leaves out nothing that is set here.
    pub(super) fn fill(&self, spec: &Spec) -> Option<Spec> {
        let own = Self::of(spec);
        let options = spec.options.clone().or(Some(self.options.clone()).filter(|it| !it.is_empty()));
        let is_open = |setting| !own.options.sets(setting);
        let temperature = own.temperature.or(self.temperature.filter(|_| is_open(Setting::Temperature)));
        let max_tokens = own.max_tokens.or(self.max_tokens.filter(|_| is_open(Setting::MaxTokens)));
        let is_changed = (temperature, max_tokens, &options) != (own.temperature, own.max_tokens, &spec.options);
        is_changed.then(|| Spec { temperature, max_tokens, options, ..spec.clone() })
    }
}

impl Spec {
    /// Whether the grading model is shown the material. Without `sees` it is `usual`. `is_read` says that the rubric or
    /// the prompt points to it.
    pub(super) fn shows(&self, material: Material, usual: bool, is_read: bool) -> Result<bool, String> {
        match self.sees.as_ref().map(|sees| sees.contains(&material)) {
            Some(false) if is_read => {
                Err(format!("`sees` leaves out {}, which the evaluator reads; add it", serde_json::json!(material)))
            }
            shown => Ok(shown.unwrap_or(usual)),
        }
    }
}
