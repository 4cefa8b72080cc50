//! Picks the model that grades for the evaluators that name none, and the one that plays simulated users.

use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::flow::Flow;

use super::{RunSpec, Survey};

/// The models that could be the judge, in the order in which they are tried.
#[derive(Debug, Default)]
pub struct JudgeOffer {
    /// The judge that the suite or the request names.
    pub chosen: Option<ModelRef>,
    /// The workspace's default judge.
    pub default: Option<ModelRef>,
    /// The flow whose first model serves if there is no other.
    pub lender: Option<Flow>,
}

impl RunSpec {
    pub fn needs_judge(&self, cases: &Survey) -> bool {
        cases.needs_judge || self.scored_evaluators().any(Evaluator::needs_judge)
    }

    /// Sets `simulator`, if any case needs one. Returns false if one does and there is none.
    pub fn choose_simulator(&mut self, cases: &Survey, chosen: Option<ModelRef>) -> bool {
        let is_needed = cases.has_simulated_user && !self.has_answers;
        self.simulator = chosen.filter(|_| is_needed);
        self.simulator.is_some() == is_needed
    }

    /// Sets `judge`. It stays `None` if no evaluator needs one, or if there is no model to be had.
    pub fn choose_judge(&mut self, cases: &Survey, offer: JudgeOffer) {
        let JudgeOffer { chosen, default, lender } = offer;
        let mut usual = default.or_else(|| lender?.chat_model().cloned());
        // The `fallback` stage promises that the flow's own model is never called.
        if let Some((stage, first)) = self.stage.zip(self.variants.first())
            && usual.as_ref().is_some_and(|model| stage.takes_down(&first.flow, model))
        {
            usual = first.flow.reserves().next().cloned();
        }
        self.judge = chosen.or(usual).filter(|_| self.needs_judge(cases));
    }
}
