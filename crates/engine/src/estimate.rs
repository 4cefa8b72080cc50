//! Estimates a run from its plan and from earlier runs. It calls nothing.

use evalgate_core::estimate::{self, Estimate, Graders, Measured, Workload};
use evalgate_core::flow::Flow;
use evalgate_models::Tokens;
use evalgate_store::{Result, Run, Selection, Store};

use crate::Models;

pub struct Variant<'a> {
    /// None where the answers are stored already.
    pub flow: Option<&'a Flow>,
    /// Variants of earlier runs that it resembles, the likest first.
    pub earlier: Vec<(&'a Run, usize)>,
}

pub struct Forecast<'a> {
    pub variants: Vec<Variant<'a>>,
    pub graders: Graders<'a>,
    pub workload: &'a Workload,
    /// How many cases the run has. `workload` may hold only the first of them.
    pub cases: u64,
    pub repeats: u32,
    pub models: &'a Models,
}

impl Forecast<'_> {
    /// `store` is None where there is none yet.
    pub async fn estimate(&self, store: Option<&Store>) -> Result<Estimate> {
        let mut work = Vec::new();
        let mut based_on = Vec::new();
        for (index, variant) in self.variants.iter().enumerate() {
            let mut seen = Measured::default();
            for (store, (run, then)) in store.into_iter().cycle().zip(&variant.earlier) {
                let page = store.read().results(run, 0, Selection::All).await?;
                page.iter().filter_map(|case| case.variants.get(*then)).flatten().for_each(|(_, one)| seen.add(one));
                if !seen.is_empty() {
                    based_on.extend(Some(run.id.clone()).filter(|id| !based_on.contains(id)));
                    break;
                }
            }
            if let Some(flow) = variant.flow {
                work.extend(self.workload.of_flow(flow, self.graders.stage, index == 0, &seen));
                work.extend(self.models.simulator.as_ref().and_then(|model| self.workload.of_simulator(model, &seen)));
            }
            work.extend(self.workload.of_grading(&self.graders, &seen));
        }
        let times = f64::from(self.repeats) * self.cases as f64 / self.workload.cases().max(1) as f64;
        let price = |model: &_, input, output| {
            let tokens = Tokens { input: Some(input), output: Some(output), ..Tokens::default() };
            self.models.tariff(model).usage(tokens).cost_usd
        };
        Ok(Estimate {
            executions: self.cases * u64::from(self.repeats) * self.variants.len() as u64,
            based_on,
            has_outside_steps: self.variants.iter().filter_map(|it| it.flow).any(estimate::has_outside_steps),
            ..Estimate::add_up(&work, times, price)
        })
    }
}
