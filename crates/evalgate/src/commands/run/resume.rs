//! Picks the run that `--resume` or `--retry-errors` continues.

use std::path::Path;

use anyhow::{Context, Result, bail};
use evalgate_core::gate::Verdict;
use evalgate_core::report::Status;
use evalgate_core::run::Settings;
use evalgate_engine::comparison::Results;
use evalgate_store::{DEFAULT_WORKSPACE, Run};

use super::series::Series;
use crate::data::{DataDir, RunLock};

const NEWER_RUNS_READ: u64 = 200;

pub struct Continuation<'a> {
    pub suite: &'a Path,
    pub series: &'a [String],
    pub resumes: bool,
    pub retries_errors: bool,
}

pub struct Reopened {
    pub run: Run,
    pub lock: RunLock,
    /// These say that the report is about an older run than its reader may think. They are not stored.
    pub notes: Vec<String>,
}

impl Continuation<'_> {
    /// `settings` are those that a new run would have.
    pub async fn reopen(&self, settings: &Settings, baseline: Option<&Results>, data: &DataDir) -> Result<Reopened> {
        let store = data.store().await?;
        let mut run = self.pick(data).await?;
        let changed = run.settings.fingerprint.changed_parts(&settings.fingerprint).join(" and ");
        if !changed.is_empty() {
            bail!(
                "run {} cannot be continued, as {changed} changed since it began; undo that, or start a new run",
                run.id
            );
        }
        if baseline.is_some_and(|baseline| baseline.sides.iter().any(|side| side.about.run == run.id)) {
            bail!("run {} cannot be its own baseline; name the earlier run by its id", run.id);
        }
        let newer = store.read().runs_after(&run, self.series, NEWER_RUNS_READ).await?;
        let has_failed =
            |run: &&Run| run.summary.as_ref().is_some_and(|it| !it.ungated && it.verdict != Verdict::Passed);
        if let Some(failed) = newer.iter().find(has_failed) {
            bail!(
                "run {:.8} is unfinished, but the newer run {:.8} has finished and did not pass; leave --resume out to \
                start a new run",
                run.id,
                failed.id
            );
        }
        let mut notes = Vec::from_iter(newer.first().map(|newest| {
            format!(
                "This continues the older run {:.8} of {}. The newer run {:.8} has finished.",
                run.id, run.created, newest.id
            )
        }));
        if store.read().slots_to_do(&run, self.retries_errors).await? == 0 {
            let parts = store.read().runs_after(&run, &Series::of_parts(self.series), NEWER_RUNS_READ).await?;
            if let Some(failed) = parts.iter().find(has_failed) {
                bail!(
                    "run {:.8} has nothing to retry, and the newer partial run {:.8} did not pass; start a new run",
                    run.id,
                    failed.id
                );
            }
            notes.push(format!(
                "There is nothing to retry, so nothing was asked. This is the earlier run {:.8} of {}.",
                run.id, run.created
            ));
        }
        let lock = data.lock(&run)?;
        run.status = Status::Running;
        run.stop_reason = None;
        run.summary = None;
        run.settings.fail_fast.clone_from(&settings.fail_fast);
        run.settings.labels.clone_from(&settings.labels);
        run.settings.notes.clone_from(&settings.notes);
        data.save(&run).await?;
        Ok(Reopened { run, lock, notes })
    }

    async fn pick(&self, data: &DataDir) -> Result<Run> {
        let db = data.store().await?.read();
        let mut latest = None;
        if self.resumes {
            latest = db.latest_unfinished_run(DEFAULT_WORKSPACE, self.series).await?;
        }
        if latest.is_none() && self.retries_errors {
            latest = db.latest_runs(DEFAULT_WORKSPACE, self.series, 1).await?.pop();
        }
        if latest.is_none() && !db.latest_runs(DEFAULT_WORKSPACE, &Series::of_parts(self.series), 1).await?.is_empty() {
            bail!("{} has no whole run to continue; for a partial run, repeat its filters too", self.suite.display());
        }
        let what = if self.retries_errors { "run" } else { "unfinished run" };
        latest.with_context(|| {
            format!("{} has no {what} to continue; leave the flag out to start one", self.suite.display())
        })
    }
}
