//! `evalgate run`, and all that `regrade` and `score` share with it.

mod baseline;
mod filters;
pub(super) mod labels;
mod pending;
mod resume;
mod series;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use evalgate_core::gate::Verdict;
use evalgate_core::report::{Status, Summary};
use evalgate_engine::run::MAX_CONCURRENCY;
use evalgate_store::Run;

use self::filters::Filters;
use self::pending::{Pending, Stopper};
pub use self::series::Series;
use super::USUAL_SUITE;
use crate::data::DataDir;
use crate::exit::{Broke, Exit};
use crate::output::{Outputs, note, print_estimates, remark};
use crate::remote::Remote;

#[derive(clap::Args)]
pub struct Args {
    /// The suites' files, which run one after another [default: suite.yaml]
    #[arg(value_name = "SUITE")]
    suites: Vec<PathBuf>,
    #[command(flatten)]
    pub how: How,
}

#[derive(clap::Args)]
pub struct How {
    /// How many cases to run at once
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_CONCURRENCY as i64))]
    concurrency: Option<u16>,
    /// How often to run each case
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    repeats: Option<u32>,
    /// Continue this suite's latest unfinished run
    #[arg(long)]
    resume: bool,
    /// Continue this suite's latest run, and try its Errors again
    #[arg(long)]
    retry_errors: bool,
    /// Compare with a stored run (its id, or `latest` of this suite), or with a JSON report
    #[arg(long, value_name = "RUN_OR_REPORT")]
    baseline: Option<String>,
    /// Reuse models' replies to the same requests
    #[arg(long)]
    cache: bool,
    /// Ask recently failing cases first, and stop once the gate is out of reach
    #[arg(long)]
    fail_fast: bool,
    /// Estimate the calls, tokens and cost, and call nothing
    #[arg(long, conflicts_with_all = ["resume", "retry_errors"])]
    dry_run: bool,
    /// Note what is tested, as in prompt=v2. The commit and the branch are added automatically
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = labels::parse)]
    labels: Vec<(String, String)>,
    /// Share the run on the server that --server names
    #[arg(long, requires = "server", conflicts_with = "dry_run")]
    upload: bool,
    /// The server's address. The key is read from EVALGATE_API_KEY
    #[arg(long, env = "EVALGATE_SERVER", value_name = "URL")]
    server: Option<String>,
    #[command(flatten)]
    pub outputs: Outputs,
    #[command(flatten)]
    filters: Filters,
}

impl How {
    pub fn discard_stale(&self, suites: &[PathBuf]) {
        if !self.dry_run {
            self.outputs.discard_stale(suites);
        }
    }

    fn continues(&self) -> bool {
        self.resume || self.retry_errors
    }
}

/// Where a run's answers come from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Flows,
    Run(&'a Run),
    File(&'a Path),
}

pub async fn execute(Args { mut suites, how }: Args, data: &DataDir) -> Result<Exit> {
    if suites.is_empty() {
        suites.push(USUAL_SUITE.into());
        how.discard_stale(&suites);
        ensure!(suites[0].exists(), "there is no {USUAL_SUITE} here; name a suite, or write one with `evalgate init`");
    }
    run_all(&suites, &how, Origin::Flows, data).await
}

/// Every suite is checked before any is run. The exit code is that of the worst verdict.
pub async fn run_all(suites: &[PathBuf], how: &How, origin: Origin<'_>, data: &DataDir) -> Result<Exit> {
    how.discard_stale(suites);
    let remote = how.server.as_deref().filter(|_| how.upload).map(Remote::at).transpose()?;
    let mut all = Vec::new();
    for path in suites {
        all.push(Pending::load(path, how, origin, data).await?);
    }
    let mut all = how.filters.narrow(all, how.continues(), data).await?;
    if how.dry_run {
        let mut estimates = Vec::new();
        for pending in &all {
            estimates.push((pending.suite.name.as_str(), pending.estimate(data).await?));
        }
        print_estimates(&estimates, suites.len() > 1, how.outputs.json);
        return Ok(Exit::Success);
    }
    if all.len() > 1 {
        ensure!(
            how.baseline.as_deref().is_none_or(|name| name == "latest"),
            "one run or report is the baseline of one suite; run the suites apart, or use --baseline latest"
        );
        ensure!(!how.continues(), "--resume and --retry-errors continue one suite's run; name only that suite");
        for pending in &all {
            pending.check(data).await?;
        }
    }

    let stopper = Stopper::default();
    let mut finished = Vec::new();
    let inputs = if how.outputs.writes_files() { Some(Pending::inputs(&all)?) } else { None };
    for (index, pending) in all.drain(..).enumerate() {
        if suites.len() > 1 {
            note(&console::style(format!("Running {}", pending.path.display())).dim().for_stderr().to_string());
        }
        let ready = pending.prepare(data).await.and_then(|ready| match &inputs {
            Some(inputs) if index == 0 => how.outputs.check(Some(inputs), data).map(|()| ready),
            _ => Ok(ready),
        });
        // Exit 2 promises that nothing was called.
        let ready = ready.map_err(|error| if index == 0 { error } else { Broke(error).into() })?;
        finished.push(ready.run(&stopper, data).await?);
    }
    let store = data.store().await?;
    let (runs, summaries): (Vec<Run>, Vec<Summary>) = finished.into_iter().unzip();
    let results: Vec<_> = runs.iter().map(|run| (store, run)).collect();
    how.outputs.write_all(&results, &summaries, suites.len() > 1).await.map_err(Broke)?;
    summaries.iter().filter_map(advice).take(1).for_each(|advice| note(&advice));
    let verdict = |it: &Summary| if it.is_finished_comparison() { Verdict::Passed } else { it.verdict };
    let mut worst = summaries.iter().map(verdict).max().unwrap_or(Verdict::Undecided);
    for (remote, run) in remote.iter().flat_map(|remote| runs.iter().map(move |run| (remote, run))) {
        match remote.upload(store, run).await {
            Ok(id) => note(&format!("Uploaded to {}", remote.page_of_run(&id))),
            Err(error) => {
                note(&format!("The run was not uploaded: {error:#}\nTo try again: evalgate upload {:.8}", run.id));
                worst = worst.max(Verdict::Undecided);
            }
        }
    }
    Ok(worst.into())
}

fn remark_all<'a>(notes: impl IntoIterator<Item = &'a String>) {
    notes.into_iter().for_each(|note| remark(note));
}

fn advice(summary: &Summary) -> Option<String> {
    // Trying any other Error again would only hide it.
    let has_outages = summary.variants.iter().any(|variant| variant.outages > 0);
    if summary.stopped_early && summary.verdict == Verdict::Failed {
        return Some(
            "To ask the other cases too, repeat the command with --resume in place of --fail-fast.".to_owned(),
        );
    }
    let (aim, flag) = match (summary.status == Status::Completed, has_outages) {
        (true, false) => return None,
        (true, true) => ("try the Errors again", "--retry-errors"),
        (false, false) => ("finish this run", "--resume"),
        (false, true) => ("finish this run and try its Errors again", "--resume --retry-errors"),
    };
    Some(format!("To {aim}, repeat the command with {flag}."))
}
