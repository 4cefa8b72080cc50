//! Chooses what a run is compared with, and refuses a baseline that could hide regressions.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use evalgate_core::gate::Verdict;
use evalgate_core::report::{Status, Summary};
use evalgate_core::run::{Part, Settings};
use evalgate_core::text;
use evalgate_engine::comparison::Results;
use evalgate_store::{DEFAULT_WORKSPACE, Db, Run};

use crate::data::DataDir;
use crate::suite::Suite;

const RUNS_READ: u64 = 200;
const IDS_AT_ONCE: usize = 1000;

pub async fn choose(
    name: Option<&str>,
    suite: &Suite,
    settings: &Settings,
    series: &[String],
    data: &DataDir,
) -> Result<Option<Results>> {
    let Some(name) = name else {
        if suite.gate.no_regression.is_some() {
            let message = "`noRegression` needs something to compare with; add --baseline RUN_OR_REPORT";
            return Err(suite.document.refuse_text("noRegression", message).into());
        }
        return Ok(None);
    };
    let is_gated = suite.gate.no_regression.is_some();
    let baseline = if name == "latest" {
        latest_baseline(suite, settings, series, data).await?
    } else {
        data.results(name).await?
    };
    if is_gated && baseline.status != Status::Completed {
        bail!(
            "the baseline `{name}` is unfinished, so it could hide regressions; finish it with --resume, or name another"
        );
    }
    if is_gated && baseline.is_partial() {
        bail!("the baseline `{name}` is a partial run, so it could hide regressions; name a run of the whole suite");
    }
    match settings.variants.iter().find(|variant| baseline.counterpart(variant).is_none()) {
        Some(variant) => {
            bail!("the baseline has an {}", text::unknown("variant", variant, &baseline.variant_names()))
        }
        None => Ok(Some(baseline)),
    }
}

/// A case that failed in the baseline can never regress, so a baseline that did not pass protects less.
pub fn note(baseline: &Results, suite: &Suite) -> Option<String> {
    let verdict =
        baseline.verdict.filter(|verdict| *verdict != Verdict::Passed && suite.gate.no_regression.is_some())?;
    Some(format!(
        "The baseline did not pass its own gate (its verdict is {}). `noRegression` does not protect the cases that failed in it.",
        verdict.name()
    ))
}

/// Under `noRegression` a failed run is no baseline, as repeating the command would then open the gate. Neither is a
/// run of a few of the cases, while there is one of more.
async fn latest_baseline(suite: &Suite, settings: &Settings, series: &[String], data: &DataDir) -> Result<Results> {
    let store = data.store().await?;
    let mut runs = store.read().latest_runs(DEFAULT_WORKSPACE, series, RUNS_READ).await?;
    runs.retain(|run| run.status == Status::Completed);
    let run = if suite.gate.no_regression.is_some() {
        let let_in_regressions =
            |summary: &Summary| summary.gate.no_regression.is_some() && summary.verdict != Verdict::Passed;
        runs.retain(|run| !run.summary.as_ref().is_some_and(let_in_regressions));
        // One that failed its threshold before there was `noRegression` serves only if none has passed.
        let has_passed = |run: &Run| run.summary.as_ref().is_some_and(|summary| summary.verdict == Verdict::Passed);
        if runs.iter().any(has_passed) {
            runs.retain(has_passed);
        }
        sharing_most_cases(runs, suite, settings, &store.read()).await?
    } else {
        runs.into_iter().next()
    };
    let run =
        run.context("this suite has no finished run of all its cases to serve as the baseline; name one by its id")?;
    Ok(Results::of_run(store, run).await?)
}

/// Takes the runs with the newest first, which wins a tie.
async fn sharing_most_cases(runs: Vec<Run>, suite: &Suite, settings: &Settings, db: &Db) -> Result<Option<Run>> {
    let dataset = |settings: &Settings| settings.fingerprint.get(Part::Cases).cloned();
    if runs.first().is_some_and(|newest| dataset(&newest.settings) == dataset(settings)) {
        return Ok(runs.into_iter().next());
    }
    let mut ids = Vec::new();
    suite.cases.each_asked(|case| {
        ids.push(case.id);
        Ok(())
    })?;
    let ids: Vec<&str> = ids.iter().map(String::as_str).collect();
    let mut best: Option<(u64, Run)> = None;
    let mut datasets_seen = HashSet::new();
    for run in runs {
        let could_share = run.settings.cases.min(settings.cases);
        if best.as_ref().is_some_and(|(most, _)| *most >= could_share) || !datasets_seen.insert(dataset(&run.settings))
        {
            continue;
        }
        let mut shared = 0;
        for some in ids.chunks(IDS_AT_ONCE) {
            shared += db.positions_of(&run, some).await?.len() as u64;
        }
        if best.as_ref().is_none_or(|(most, _)| shared > *most) {
            best = Some((shared, run));
        }
    }
    Ok(best.map(|(_, run)| run))
}
