//! `evalgate run`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use evalgate_core::Problem;
use evalgate_core::gate::Verdict;
use evalgate_core::report::{Status, Summary};
use evalgate_core::run::Part;
use evalgate_engine::Cache;
use evalgate_engine::comparison::Results;
use evalgate_engine::planner::Surveyor;
use evalgate_engine::run::{Answers, MAX_CONCURRENCY, Plan, Slice};
use evalgate_engine::totals::{self, Ending};
use evalgate_store::{DEFAULT_WORKSPACE, NewRun, Purpose, Run};
use tokio_util::sync::CancellationToken;

use super::baseline;
use super::resume::{Continuation, Reopened};
use super::series::Series;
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

/// Where a run's answers come from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    Flows,
    Run(&'a Run),
    File(&'a Path),
}

pub async fn execute(args: Args, origin: Origin<'_>, data: &DataDir) -> Result<Exit> {
    args.discard_stale();
    let (mut suite, regraded, answer_path) = match origin {
        Origin::Flows => (Suite::load(&args.suite)?, None, None),
        Origin::Run(run) => (Suite::load_for_grading(&args.suite)?, Some(run), None),
        Origin::File(path) => (Suite::load_for_grading(&args.suite)?, None, Some(path)),
    };
    suite.concurrency = args.concurrency.map_or(suite.concurrency, usize::from);
    suite.reducer.repeats = args.repeats.unwrap_or(suite.reducer.repeats);
    if let Some(run) = regraded {
        ensure!(args.repeats.is_none(), "a regrade has the repeats of the run that it scores; leave --repeats out");
        suite.regrade(run);
    }
    ensure!(!(args.fail_fast && suite.ungated), "--fail-fast needs a mark to miss; give the suite a `gate`");
    let answers = answer_path.map(|path| suite.take_answers(path, args.repeats)).transpose()?;
    let mut prepared = if args.dry_run { suite.prepare()? } else { suite.prepare_to_run().await? };
    if let Some(answers) = &answers {
        prepared.settings.variants.clone_from(&answers.variants);
        prepared.settings.fingerprint.set(Part::Answers, &answers.hash);
    }
    let series = Series::of(&args.suite, data).await?;
    let own_series = regraded.map_or_else(|| series.paths.clone(), |run| series.of_regrades(run));
    if args.dry_run {
        prepared.settings.notes.iter().for_each(|note| remark(note));
        let related = [series.paths, own_series].concat();
        print_estimate(&suite.estimate(&prepared, &related, data).await?, args.outputs.json);
        return Ok(Exit::Success);
    }
    let baseline = baseline::choose(args.baseline.as_deref(), &suite, &prepared.settings, &series.paths, data).await?;
    prepared.settings.notes.extend(baseline.as_ref().and_then(|baseline| baseline::note(baseline, &suite)));
    prepared.settings.fail_fast = args.fail_fast.then_some(series.paths);
    prepared.settings.suite_path = Some(series.relative_path);
    if args.outputs.writes_files() {
        let baseline_report = args.baseline.iter().map(PathBuf::from).filter(|it| it.is_file());
        args.outputs.check(
            Some(&Vec::from_iter(
                suite.inputs()?.into_iter().chain(baseline_report).chain(answer_path.map(Path::to_owned)),
            )),
            data,
        )?;
    }

    let store = data.store().await?;
    let Reopened { mut run, lock: _lock, notes: passing_notes } = if args.resume || args.retry_errors {
        let continuation = Continuation {
            suite: &args.suite,
            series: &own_series,
            resumes: args.resume,
            retries_errors: args.retry_errors,
        };
        continuation.reopen(&prepared.settings, baseline.as_ref(), data).await?
    } else {
        let (run, lock) = freeze(&suite, &own_series[0], &prepared, regraded, data).await?;
        Reopened { run, lock, notes: Vec::new() }
    };
    run.settings.notes.iter().chain(&passing_notes).for_each(|note| remark(note));
    prepared.plan.models.cache =
        args.cache.then(|| Cache { store: store.clone(), workspace_id: DEFAULT_WORKSPACE.into() });

    let answers = answers.map(|answers| Arc::new(answers) as Arc<dyn Answers>);
    let finish = async {
        let mut summary =
            carry_out(data, &mut run, (prepared.plan, answers), args.retry_errors, baseline.as_ref()).await?;
        summary.notes.iter().skip(run.settings.notes.len()).for_each(|note| remark(note));
        summary.notes.extend(passing_notes);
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
        let mut surveyor = Surveyor::default();
        let mut batch = Vec::new();
        let mut bytes = 0;
        cases.each(|case| {
            if case.enabled {
                bytes += surveyor.add(&case)
                    + case.attachments.iter().flat_map(|it| &it.content).map(|it| it.len()).sum::<usize>();
                batch.push(case);
            }
            if batch.len() == 256 || bytes > BATCH_BYTES {
                bytes = 0;
                batches.blocking_send(std::mem::take(&mut batch)).map_err(|_| Problem::new("the store failed"))?;
            }
            Ok(())
        })?;
        batches.blocking_send(batch).map_err(|_| anyhow!("the store failed"))?;
        anyhow::Ok(surveyor.finish().hash)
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
        for file in batch.iter().flat_map(|case| &case.attachments) {
            tx.keep_attachment(DEFAULT_WORKSPACE, file).await?;
        }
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

async fn carry_out(
    data: &DataDir,
    run: &mut Run,
    (plan, answers): (Plan, Option<Arc<dyn Answers>>),
    retry_errors: bool,
    baseline: Option<&Results>,
) -> Result<Summary> {
    let store = data.store().await?;
    let cancel = CancellationToken::new();
    tokio::spawn(stop_on_signal(cancel.clone()));
    let progress = Progress::new(&run.name, store.read().slots_to_do(run, retry_errors).await?);
    let on_saved = |_, digest: &evalgate_core::summary::Digest| progress.record(digest.outcome);
    let positions = 0..run.settings.cases;
    let executed =
        Slice { store, run, plan: Arc::new(plan), positions, retry_errors, cancel: &cancel, on_saved: &on_saved }
            .execute_from(answers, baseline)
            .await;
    progress.clear();
    let reasons = executed.context("the run broke off; what had finished is kept, and --resume continues it")?;
    let summary = totals::conclude(store, run, Ending { status: Status::Interrupted, reasons }, baseline).await?;
    data.save(run).await?;
    Ok(summary)
}

/// The first signal stops the run and still reports it. A second one ends the process.
async fn stop_on_signal(cancel: CancellationToken) {
    crate::exit::stop_signal().await;
    cancel.cancel();
    crate::exit::stop_signal().await;
    std::process::exit(Exit::Undecided as i32);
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
