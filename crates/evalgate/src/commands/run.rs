//! `evalgate run`

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use evalgate_core::Problem;
use evalgate_core::gate::Verdict;
use evalgate_core::report::{Status, Summary};
use evalgate_core::run::Census;
use evalgate_engine::Cache;
use evalgate_engine::comparison::Results;
use evalgate_engine::run::{MAX_CONCURRENCY, Plan, Slice};
use evalgate_engine::totals::{self, Ending};
use evalgate_store::{DEFAULT_WORKSPACE, NewRun, Purpose, Run, Store};
use tokio_util::sync::CancellationToken;

use super::baseline;
use crate::data::{DataDir, RunLock};
use crate::exit::{Broke, Exit};
use crate::output::{Outputs, Progress, note, print_estimate, remark};
use crate::suite::{Prepared, Suite};

#[derive(clap::Args)]
pub struct Args {
    /// The suite's file
    suite: PathBuf,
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
    #[command(flatten)]
    pub outputs: Outputs,
}

impl Args {
    pub fn discard_stale(&self) {
        if !self.dry_run {
            self.outputs.discard_stale(&self.suite);
        }
    }
}

/// With `regraded`, the answers are that run's.
pub async fn execute(args: Args, regraded: Option<&Run>, data: &DataDir) -> Result<Exit> {
    args.discard_stale();
    let mut suite = Suite::load(&args.suite)?;
    suite.concurrency = args.concurrency.map_or(suite.concurrency, usize::from);
    suite.reducer.repeats = args.repeats.unwrap_or(suite.reducer.repeats);
    if let Some(run) = regraded {
        ensure!(args.repeats.is_none(), "a regrade has the repeats of the run that it scores; leave --repeats out");
        suite.regrade(run);
    }
    ensure!(!(args.fail_fast && suite.ungated), "--fail-fast needs a mark to miss; give the suite a `gate`");
    let mut prepared = suite.prepare()?;
    if let Some(refusal) = prepared.missing_keys.pop().filter(|_| !args.dry_run) {
        return Err(refusal.into());
    }
    let series = args.suite.canonicalize().context("the suite's path cannot be resolved")?.display().to_string();
    // A regrade is no run of the suite, so it never becomes its baseline.
    let own_series = regraded.map_or_else(|| series.clone(), |run| format!("regrade:{}:{series}", run.id));
    if args.dry_run {
        prepared.settings.notes.iter().for_each(|note| remark(note));
        print_estimate(&suite.estimate(&prepared, &[series, own_series], data).await?, args.outputs.json);
        return Ok(Exit::Success);
    }
    let baseline =
        baseline::choose(args.baseline.as_deref(), &suite, &prepared.settings.variants, &series, data).await?;
    prepared.settings.fail_fast = args.fail_fast.then(|| vec![series]);
    let inputs = suite.inputs().into_iter().chain(args.baseline.iter().map(PathBuf::from).filter(|it| it.is_file()));
    args.outputs.check(&inputs.collect::<Vec<_>>())?;

    let store = data.store().await?;
    let (mut run, _lock) = if args.resume || args.retry_errors {
        reopen(&args, &own_series, &prepared, baseline.as_ref(), data).await?
    } else {
        freeze(&suite, &own_series, &prepared, regraded, data).await?
    };
    prepared.settings.notes.iter().for_each(|note| remark(note));
    prepared.plan.models.cache =
        args.cache.then(|| Cache { store: store.clone(), workspace_id: DEFAULT_WORKSPACE.into() });

    let finish = async {
        let summary = carry_out(store, &mut run, prepared.plan, args.retry_errors, baseline.as_ref()).await?;
        args.outputs.write(&(store, &run), &summary).await?;
        if let Some(advice) = advice(&summary) {
            note(&advice);
        }
        Ok(if summary.is_finished_comparison() { Exit::Success } else { summary.verdict.into() })
    };
    finish.await.map_err(|error| Broke(error).into())
}

/// Stores the run with a copy of its cases, all or nothing.
async fn freeze(
    suite: &Suite,
    series: &str,
    prepared: &Prepared,
    regraded: Option<&Run>,
    data: &DataDir,
) -> Result<(Run, RunLock)> {
    const BATCH_BYTES: usize = 1 << 20;
    let (batches, mut incoming) = tokio::sync::mpsc::channel(1);
    let cases = suite.cases.clone();
    let reader = tokio::task::spawn_blocking(move || {
        let (mut census, mut batch, mut bytes) = (Census::default(), Vec::new(), 0);
        cases.each(|case| {
            if case.enabled {
                bytes += census.add(&case);
                batch.push(case);
            }
            if batch.len() == 256 || bytes > BATCH_BYTES {
                bytes = 0;
                batches.blocking_send(std::mem::take(&mut batch)).map_err(|_| Problem::new("the store failed"))?;
            }
            Ok(())
        })?;
        batches.blocking_send(batch).map_err(|_| anyhow!("the store failed"))?;
        anyhow::Ok(census.hash())
    });
    let tx = data.store().await?.begin().await?;
    let settings = &prepared.settings;
    let run = tx
        .create_run(NewRun {
            workspace_id: DEFAULT_WORKSPACE,
            name: &suite.name,
            purpose: Purpose::Suite,
            series,
            settings,
        })
        .await?;
    let mut position = 0;
    while let Some(batch) = incoming.recv().await {
        tx.add_run_cases(&run, position, &batch).await?;
        position += batch.len() as u64;
    }
    if reader.await?? != prepared.cases_hash {
        bail!("{} changed while it was being read; run again", suite.cases.path.display());
    }
    if let Some(source) = regraded
        && tx.cases_in_common(&run, source).await? == 0
    {
        let cases = suite.cases.path.display();
        bail!("run {:.8} asked none of the cases in {cases}; name a suite with the same dataset", source.id);
    }
    let lock = data.lock(&run)?;
    tx.commit().await?;
    Ok((run, lock))
}

async fn reopen(
    args: &Args,
    series: &str,
    prepared: &Prepared,
    baseline: Option<&Results>,
    data: &DataDir,
) -> Result<(Run, RunLock)> {
    let (store, suite) = (data.store().await?, args.suite.display());
    let mut latest = store.read().latest_run(DEFAULT_WORKSPACE, series, args.resume).await?;
    if latest.is_none() && args.retry_errors {
        latest = store.read().latest_run(DEFAULT_WORKSPACE, series, false).await?;
    }
    let what = if args.retry_errors { "run" } else { "unfinished run" };
    let mut run =
        latest.with_context(|| format!("{suite} has no {what} to continue; leave the flag out to start one"))?;
    let changed = run.settings.fingerprint.changed_parts(&prepared.settings.fingerprint).join(" and ");
    if !changed.is_empty() {
        bail!("run {} cannot be continued, as {changed} changed since it began; undo that, or start a new run", run.id);
    }
    if baseline.is_some_and(|baseline| baseline.sides.iter().any(|side| side.about.run == run.id)) {
        bail!("run {} cannot be its own baseline; name the earlier run by its id", run.id);
    }
    let lock = data.lock(&run)?;
    (run.status, run.stop_reason, run.summary) = (Status::Running, None, None);
    run.settings.fail_fast.clone_from(&prepared.settings.fail_fast);
    save(store, &run).await?;
    Ok((run, lock))
}

async fn carry_out(
    store: &Store,
    run: &mut Run,
    plan: Plan,
    retry_errors: bool,
    baseline: Option<&Results>,
) -> Result<Summary> {
    let cancel = CancellationToken::new();
    tokio::spawn(stop_on_signal(cancel.clone()));
    let progress = Progress::new(&run.name, store.read().slots_to_do(run, retry_errors).await?);
    let on_saved = |_, digest: &evalgate_core::summary::Digest| progress.record(digest.outcome);
    let positions = 0..run.settings.cases;
    let executed =
        Slice { store, run, plan: Arc::new(plan), positions, retry_errors, cancel: &cancel, on_saved: &on_saved }
            .execute(baseline)
            .await;
    progress.clear();
    let reasons = executed.context("the run broke off; what had finished is kept, and --resume continues it")?;
    let summary = totals::conclude(store, run, Ending { status: Status::Interrupted, reasons }, baseline).await?;
    save(store, run).await?;
    Ok(summary)
}

async fn save(store: &Store, run: &Run) -> Result<()> {
    let tx = store.begin().await?;
    tx.update_run(run).await?;
    Ok(tx.commit().await?)
}

/// The first signal stops the run and still reports it. A second one ends the process.
async fn stop_on_signal(cancel: CancellationToken) {
    crate::exit::stop_signal().await;
    cancel.cancel();
    crate::exit::stop_signal().await;
    std::process::exit(Exit::Undecided as i32);
}

fn advice(summary: &Summary) -> Option<String> {
    let has_errors =
        summary.variants.iter().any(|variant| variant.scores.errored > variant.unscored * u64::from(summary.repeats));
    if summary.stopped_early && summary.verdict == Verdict::Failed {
        return Some(
            "To ask the other cases too, repeat the command with --resume in place of --fail-fast.".to_owned(),
        );
    }
    let (aim, flag) = match (summary.status == Status::Completed, has_errors) {
        (true, false) => return None,
        (true, true) => ("try the Errors again", "--retry-errors"),
        (false, false) => ("finish this run", "--resume"),
        (false, true) => ("finish this run and try its Errors again", "--resume --retry-errors"),
    };
    Some(format!("To {aim}, repeat the command with {flag}."))
}
