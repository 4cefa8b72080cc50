//! One suite on its way to being run: loaded, then prepared, and then carried out.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use evalgate_core::estimate::Estimate;
use evalgate_core::report::{Status, Summary};
use evalgate_core::run::Part;
use evalgate_engine::Cache;
use evalgate_engine::comparison::Results;
use evalgate_engine::run::{Answers, Slice};
use evalgate_engine::totals::{self, Ending};
use evalgate_store::{DEFAULT_WORKSPACE, NewRun, Purpose, Run};
use tokio_util::sync::CancellationToken;

use super::resume::{Continuation, Reopened};
use super::series::Series;
use super::{How, Origin, baseline, labels, remark_all};
use crate::data::{DataDir, RunLock};
use crate::exit::{Broke, Exit, stop_signal};
use crate::output::Progress;
use crate::suite::{AnswerFile, Prepared, Suite, folder_of};

pub(super) struct Pending<'a> {
    pub path: &'a Path,
    pub suite: Suite,
    pub series: Series,
    /// It is there if filters leave cases out.
    pub part: Option<Narrowed>,
    /// These name the command's other suites that filters leave out altogether.
    pub notes: Vec<String>,
    how: &'a How,
    origin: Origin<'a>,
    answers: Option<AnswerFile>,
}

pub(super) struct Narrowed {
    /// The filters, as they were typed.
    pub filters: String,
    pub note: String,
}

pub(super) struct Ready<'a> {
    pending: Pending<'a>,
    prepared: Prepared,
    baseline: Option<Results>,
}

/// It listens for signals only once a run has begun. Until then they end the process at once.
#[derive(Default)]
pub(super) struct Stopper(OnceCell<CancellationToken>);

impl<'a> Pending<'a> {
    pub async fn load(path: &'a Path, how: &'a How, origin: Origin<'a>, data: &DataDir) -> Result<Self> {
        let mut suite = if let Origin::Flows = origin { Suite::load(path)? } else { Suite::load_for_grading(path)? };
        suite.concurrency = how.concurrency.map_or(suite.concurrency, usize::from);
        suite.reducer.repeats = how.repeats.unwrap_or(suite.reducer.repeats);
        if let Origin::Run(run) = origin {
            ensure!(how.repeats.is_none(), "a regrade has the repeats of the run that it scores; leave --repeats out");
            suite.regrade(run);
        }
        ensure!(!(how.fail_fast && suite.ungated), "--fail-fast needs a threshold to miss; give the suite a `gate`");
        let answers = if let Origin::File(file) = origin { Some(suite.take_answers(file, how.repeats)?) } else { None };
        Ok(Self {
            path,
            suite,
            series: Series::of(path, data).await?,
            part: None,
            notes: Vec::new(),
            how,
            origin,
            answers,
        })
    }

    /// The files that no report may replace.
    pub fn inputs(all: &[Self]) -> Result<Vec<PathBuf>> {
        let mut inputs = Vec::new();
        for Self { suite, how, origin, .. } in all {
            inputs.extend(suite.inputs()?);
            inputs.extend(how.baseline.iter().map(PathBuf::from).filter(|it| it.is_file()));
            inputs.extend(if let Origin::File(file) = origin { Some(file.to_path_buf()) } else { None });
        }
        Ok(inputs)
    }

    /// The series of the runs that ask every case.
    pub fn whole_series(&self) -> Vec<String> {
        match self.origin {
            Origin::Flows => self.series.paths.clone(),
            Origin::Run(run) => self.series.of_regrades(run),
            Origin::File(_) => self.series.of_recorded(),
        }
    }

    fn own_series(&self) -> Vec<String> {
        if self.part.is_some() { Series::of_parts(&self.whole_series()) } else { self.whole_series() }
    }

    /// Makes every refusal that needs nothing to be started.
    pub async fn check(&self, data: &DataDir) -> Result<()> {
        let mut prepared = self.suite.prepare()?;
        if let Some(refusal) = prepared.missing_keys.pop() {
            return Err(refusal.into());
        }
        self.choose_baseline(&prepared, data).await.map(drop)
    }

    pub async fn estimate(&self, data: &DataDir) -> Result<Estimate> {
        let prepared = self.complete(self.suite.prepare()?);
        remark_all(&prepared.settings.notes);
        self.suite.estimate(&prepared, &[self.series.paths.clone(), self.own_series()].concat(), data).await
    }

    pub async fn prepare(self, data: &DataDir) -> Result<Ready<'a>> {
        let mut prepared = self.complete(self.suite.prepare_to_run().await?);
        let baseline = self.choose_baseline(&prepared, data).await?;
        let settings = &mut prepared.settings;
        settings.notes.extend(baseline.as_ref().and_then(|baseline| baseline::note(baseline, &self.suite)));
        settings.fail_fast = self.how.fail_fast.then(|| self.series.paths.clone());
        settings.suite_path = Some(self.series.relative_path.clone());
        settings.labels = labels::find(&folder_of(self.path), &self.how.labels);
        Ok(Ready { pending: self, prepared, baseline })
    }

    async fn choose_baseline(&self, prepared: &Prepared, data: &DataDir) -> Result<Option<Results>> {
        let series = if self.answers.is_some() { self.whole_series() } else { self.series.paths.clone() };
        baseline::choose(self.how.baseline.as_deref(), &self.suite, &prepared.settings, &series, data).await
    }

    /// Adds what the suite itself does not know.
    fn complete(&self, mut prepared: Prepared) -> Prepared {
        let settings = &mut prepared.settings;
        if let Some(answers) = &self.answers {
            settings.variants.clone_from(&answers.variants);
            settings.fingerprint.set(Part::Answers, &answers.hash);
        }
        if let Some(Narrowed { filters, note }) = &self.part {
            settings.filters = Some(filters.clone());
            settings.notes.insert(0, note.clone());
        }
        settings.notes.extend_from_slice(&self.notes);
        prepared
    }
}

impl Ready<'_> {
    pub async fn run(self, stopper: &Stopper, data: &DataDir) -> Result<(Run, Summary)> {
        let store = data.store().await?;
        let Reopened { mut run, lock: _lock, notes: passing_notes } = self.open(data).await?;
        remark_all(run.settings.notes.iter().chain(&passing_notes));
        let Self { pending: Pending { how, answers, .. }, prepared: Prepared { mut plan, .. }, baseline } = self;
        plan.models.cache = how.cache.then(|| Cache { store: store.clone(), workspace_id: DEFAULT_WORKSPACE.into() });
        let retry_errors = how.retry_errors;
        let carry_out = async {
            let cancel = &stopper.token();
            let progress = Progress::new(&run.name, store.read().slots_to_do(&run, retry_errors).await?);
            let on_saved = &|_, digest: &evalgate_core::summary::Digest| progress.record(digest.outcome);
            let positions = 0..run.settings.cases;
            let slice = Slice { store, run: &run, plan: Arc::new(plan), positions, retry_errors, cancel, on_saved };
            let executed =
                slice.execute_from(answers.map(|it| Arc::new(it) as Arc<dyn Answers>), baseline.as_ref()).await;
            progress.clear();
            let reasons =
                executed.context("the run broke off; what had finished is kept, and --resume continues it")?;
            let ending = Ending { status: Status::Interrupted, reasons };
            let summary = totals::conclude(store, &mut run, ending, baseline.as_ref()).await?;
            data.save(&run).await.map(|()| summary)
        };
        let mut summary = carry_out.await.map_err(Broke)?;
        remark_all(summary.notes.iter().skip(run.settings.notes.len()));
        summary.notes.extend(passing_notes);
        Ok((run, summary))
    }

    async fn open(&self, data: &DataDir) -> Result<Reopened> {
        let Pending { path, how, .. } = self.pending;
        let series = self.pending.own_series();
        if !how.continues() {
            let (run, lock) = self.freeze(&series[0], data).await?;
            return Ok(Reopened { run, lock, notes: Vec::new() });
        }
        let continuation =
            Continuation { suite: path, series: &series, resumes: how.resume, retries_errors: how.retry_errors };
        continuation.reopen(&self.prepared.settings, self.baseline.as_ref(), data).await
    }

    /// Stores the run with a copy of its cases, all or nothing.
    async fn freeze(&self, series: &str, data: &DataDir) -> Result<(Run, RunLock)> {
        let suite = &self.pending.suite;
        let (mut batches, reader) = suite.cases.batches();
        let tx = data.store().await?.begin().await?;
        let settings = &self.prepared.settings;
        let new =
            NewRun { workspace_id: DEFAULT_WORKSPACE, name: &suite.name, purpose: Purpose::Suite, series, settings };
        let run = tx.create_run(new).await?;
        let mut position = 0;
        while let Some(batch) = batches.recv().await {
            tx.add_run_cases(&run, position, &batch).await?;
            for file in batch.iter().flat_map(|case| &case.attachments) {
                tx.keep_attachment(DEFAULT_WORKSPACE, file).await?;
            }
            position += batch.len() as u64;
        }
        let cases = suite.cases.path.display();
        if reader.await?? != self.prepared.cases_hash {
            bail!("{cases} changed while it was being read; run again");
        }
        if let Origin::Run(source) = self.pending.origin
            && tx.cases_in_common(&run, source).await? == 0
        {
            bail!("run {:.8} asked none of the cases in {cases}; name a suite with the same dataset", source.id);
        }
        let lock = data.lock(&run)?;
        tx.commit().await?;
        Ok((run, lock))
    }
}

impl Stopper {
    /// The first signal stops the runs and still reports them. A second one ends the process.
    fn token(&self) -> CancellationToken {
        let listen = || {
            let token = CancellationToken::new();
            let signalled = token.clone();
            tokio::spawn(async move {
                stop_signal().await;
                signalled.cancel();
                stop_signal().await;
                std::process::exit(Exit::Undecided as i32);
            });
            token
        };
        self.0.get_or_init(listen).child_token()
    }
}
