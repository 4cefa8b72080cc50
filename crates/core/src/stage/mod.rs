//! Comparing models in one part of a flow. A stage is data for the one executor: the flows to run, the steps that
//! candidates share, the models that are down, and the evaluators that count.

mod metrics;
mod variants;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::metrics::{AtThreshold, Basis, Confusion, Meter, Metrics, Reading};
use crate::connection::{ModelRef, Task};
use crate::evaluator::{Evaluator, Type};
use crate::flow::{Flow, Step};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    Answer,
    Classifier,
    Orchestration,
    Fallback,
    Preflight,
    Reranker,
}

impl Stage {
    pub const ALL: [Stage; 6] =
        [Self::Answer, Self::Classifier, Self::Orchestration, Self::Fallback, Self::Preflight, Self::Reranker];

    pub fn name(self) -> &'static str {
        match self {
            Self::Answer => "answer",
            Self::Classifier => "classifier",
            Self::Orchestration => "orchestration",
            Self::Fallback => "fallback",
            Self::Preflight => "preflight",
            Self::Reranker => "reranker",
        }
    }

    /// What its candidates must be able to do.
    pub fn task(self) -> Task {
        if self == Self::Reranker { Task::Rerank } else { Task::Chat }
    }

    /// A stage that stops before the answer is scored only on what it did.
    pub fn only_evaluator(self) -> Option<Type> {
        match self {
            Self::Classifier | Self::Preflight => Some(Type::Route),
            Self::Reranker => Some(Type::Source),
            Self::Answer | Self::Orchestration | Self::Fallback => None,
        }
    }

    pub fn counts(self, evaluator: &Evaluator) -> bool {
        self.only_evaluator().is_none_or(|kind| evaluator.spec().kind == kind)
    }

    /// Takes one of its variants. In the `fallback` stage, the candidate is only among the reserves.
    pub fn models_called(self, variant: &Flow) -> Vec<&ModelRef> {
        let reserves = variant.reserves().filter(|_| self == Self::Fallback);
        variant.models().filter(|model| !self.takes_down(variant, model)).chain(reserves).collect()
    }

    /// Whether the step is done once for all candidates. None of these reads an answer, so none can differ by candidate.
    pub fn shares(self, step: &Step) -> bool {
        match step {
            Step::Retrieve(_) => matches!(self, Self::Answer | Self::Reranker),
            Step::Decide(_) | Step::Route(_) | Step::Rerank(_) => self == Self::Answer,
            _ => false,
        }
    }

    /// Whether the model is made unavailable, to every step that names it.
    pub fn takes_down(self, flow: &Flow, model: &ModelRef) -> bool {
        self == Self::Fallback && flow.all_steps().any(|it| matches!(it, Step::Generate(step) if step.model == *model))
    }
}
