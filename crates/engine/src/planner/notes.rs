//! What a report says about a run's settings before any case is asked.

use std::collections::BTreeSet;

use evalgate_core::flow::{Flow, InTests};
use evalgate_core::{caution, text};

use super::survey::is_scored;
use super::{RunSpec, Survey};

impl RunSpec {
    pub(super) fn notes(&self, cases: &Survey) -> Vec<String> {
        let flows: Vec<&Flow> = self.asked_flows().skip(self.first_is_baseline.into()).collect();
        let mut notes = Vec::from_iter(self.left_out_note(cases).into_iter().chain(self.unscored_note(cases)));
        caution::add_new(&mut notes, flows.iter().copied().flat_map(effect_notes));
        let parts = caution::Parts {
            flows,
            evaluators: self.scored_evaluators().collect(),
            gate: (!self.ungated).then_some(self.gate.overall),
            reducer: self.reducer,
            judge_samples: self.judge_samples,
        };
        notes.extend(parts.notes());
        notes
    }

    fn left_out_note(&self, cases: &Survey) -> Option<String> {
        let shared = self.evaluators.iter().filter(|it| !is_scored(self.stage, it)).map(|it| it.name());
        let names: BTreeSet<&str> = shared.chain(cases.left_out.iter().map(String::as_str)).collect();
        let listed = text::quoted_list(&Vec::from_iter(&names));
        (!names.is_empty()).then(|| format!("This stage stops before the answer, so it does not score {listed}."))
    }

    /// A run with a gate and no evaluator at all is one that only shows its answers.
    fn unscored_note(&self, cases: &Survey) -> Option<String> {
        let unscored = cases.unscored(self.scored_evaluators().count());
        let fate = if self.ungated { "be left out of accuracy" } else { "count as errored" };
        (unscored > 0 && (unscored < cases.cases || self.ungated))
            .then(|| format!("{} with no evaluator will {fate}.", text::count(unscored, "case")))
    }
}

fn effect_notes(flow: &Flow) -> impl Iterator<Item = String> {
    let cases = if flow.routes().next().is_some() { "Every case that gets there" } else { "Every case" };
    let refused = flow.effects().filter(|effect| effect.in_tests == InTests::Refused);
    refused.map(move |effect| format!("{cases} will be an Error: {}.", effect.refusal()))
}
