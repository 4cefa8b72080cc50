//! What running a suite is likely to take.

use anyhow::Result;
use evalgate_core::estimate::{Estimate, Graders, Workload};
use evalgate_engine::estimate::{Forecast, Variant};
use evalgate_store::{DEFAULT_WORKSPACE, Store};

use super::{Prepared, Suite};
use crate::data::DataDir;

const RUNS_READ: u64 = 10;

impl Suite {
    /// It learns from the runs of these `series`, and creates no data folder.
    pub async fn estimate(&self, prepared: &Prepared, series: &[String], data: &DataDir) -> Result<Estimate> {
        let Prepared { settings, plan, .. } = prepared;
        let mut workload = Workload::default();
        self.cases.each_asked(|case| {
            workload.add(&case);
            Ok(())
        })?;
        let mut store = None;
        let mut runs = Vec::new();
        if Store::exists(&data.path) {
            runs = store.insert(data.store().await?).read().latest_runs(DEFAULT_WORKSPACE, series, RUNS_READ).await?;
        }
        runs.extend(self.regraded.clone());
        let variant = |(index, name): (usize, &String)| {
            let named =
                runs.iter().filter_map(|run| Some((run, run.settings.variants.iter().position(|it| it == name)?)));
            Variant {
                flow: plan.variants.get(index).filter(|_| self.asks_flows).map(|runnable| &runnable.flow),
                earlier: named.chain(runs.iter().map(|run| (run, 0))).collect(),
            }
        };
        let evaluators = &self.evaluators;
        let judge = plan.grader.judge.as_ref();
        let forecast = Forecast {
            variants: settings.variants.iter().enumerate().map(variant).collect(),
            graders: Graders { evaluators, judge, samples: self.judge_samples, stage: self.stage },
            workload: &workload,
            cases: settings.cases,
            repeats: settings.reducer.repeats,
            models: &plan.models,
        };
        Ok(forecast.estimate(store).await?)
    }
}
