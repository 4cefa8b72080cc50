//! Chooses what a run is compared with, and refuses a baseline that could hide regressions.

use anyhow::{Context, Result, bail};
use evalgate_core::gate::Verdict;
use evalgate_core::report::{Status, Summary};
use evalgate_core::text;
use evalgate_engine::comparison::Results;
use evalgate_store::{DEFAULT_WORKSPACE, Page, Run};

use crate::data::DataDir;
use crate::suite::Suite;

pub async fn choose(
    name: Option<&str>,
    suite: &Suite,
    variants: &[String],
    series: &str,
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
    let baseline =
        if name == "latest" { latest_baseline(series, is_gated, data).await? } else { data.results(name).await? };
    if is_gated && baseline.status != Status::Completed {
        bail!(
            "the baseline `{name}` is unfinished, so it could hide regressions; finish it with --resume, or name another"
        );
    }
    match variants.iter().find(|variant| baseline.counterpart(variant).is_none()) {
        Some(variant) => {
            bail!("the baseline has an {}", text::unknown("variant", variant, &baseline.variant_names()))
        }
        None => Ok(Some(baseline)),
    }
}

/// Under `noRegression` a failed run is no baseline: repeating the command would otherwise open the gate.
async fn latest_baseline(series: &str, is_gated: bool, data: &DataDir) -> Result<Results> {
    let store = data.store().await?;
    let (runs, _) =
        store.read().evaluations(DEFAULT_WORKSPACE, Some(series), Some(Page { offset: 0, limit: 200 })).await?;
    let let_in_regressions =
        |summary: &Summary| summary.gate.no_regression.is_some() && summary.verdict != Verdict::Passed;
    let is_fit = |run: &Run| {
        run.status == Status::Completed && !(is_gated && run.summary.as_ref().is_some_and(let_in_regressions))
    };
    // One that failed its mark before there was `noRegression` serves only if none has passed.
    let has_passed = |run: &Run| run.summary.as_ref().is_some_and(|summary| summary.verdict == Verdict::Passed);
    let run = runs
        .into_iter()
        .filter(is_fit)
        .min_by_key(|run| is_gated && !has_passed(run))
        .context("this suite has no finished run to serve as the baseline; name one by its id")?;
    Ok(Results::of_run(store, run).await?)
}
