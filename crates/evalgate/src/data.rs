//! The data folder: its store, its runs by name, and the locks that say which runs are alive.

use std::fs::{self, File, TryLockError};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use evalgate_core::report::Status;
use evalgate_engine::comparison::Results;
use evalgate_store::{DEFAULT_WORKSPACE, Purpose, Run, Store};
use tokio::sync::OnceCell;

use crate::exit::Refusal;

pub struct DataDir {
    pub path: PathBuf,
    store: OnceCell<Store>,
}

/// Held while a run is executed. The system releases it however the process ends.
pub struct RunLock {
    _file: File,
    path: PathBuf,
}

impl Drop for RunLock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl DataDir {
    pub fn new(path: PathBuf) -> Self {
        Self { path, store: OnceCell::new() }
    }

    pub async fn store(&self) -> Result<&Store> {
        Ok(self.store.get_or_try_init(|| Store::open(&self.path)).await?)
    }

    pub async fn close(self) -> Result<()> {
        match self.store.into_inner() {
            Some(store) => Ok(store.close().await?),
            None => Ok(()),
        }
    }

    /// The newest first. Reading never creates a data folder.
    pub async fn runs(&self, limit: u64) -> Result<Vec<Run>> {
        if !Store::exists(&self.path) {
            return Ok(Vec::new());
        }
        let runs = self.store().await?.read().runs(DEFAULT_WORKSPACE, limit).await?;
        Ok(runs.into_iter().map(|run| self.with_true_status(run)).collect())
    }

    /// Finds `latest`, or a run by the start of its id.
    pub async fn run(&self, name: &str) -> Result<Run> {
        let mut found = self.runs(1).await?;
        if name != "latest" && !found.is_empty() {
            found = self.store().await?.read().runs_by_prefix(DEFAULT_WORKSPACE, &name.to_lowercase()).await?;
        }
        match (found.pop(), found.is_empty()) {
            (Some(run), true) => Ok(self.with_true_status(run)),
            (Some(_), false) => bail!("several runs start with `{name}`; give more of the id"),
            (None, _) => bail!("there is no run `{name}` in {}; `evalgate runs` lists them", self.path.display()),
        }
    }

    /// A JSON report's file, or else a stored run.
    pub async fn results(&self, name: &str) -> Result<Results> {
        let path = Path::new(name);
        if path.is_file() || name.contains(['.', '/', '\\']) {
            let file = File::open(path).map_err(|error| Refusal::unreadable(path, &error))?;
            // Windows PowerShell's `>` writes UTF-16.
            let text = BufReader::new(encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(file));
            return Ok(Results::of_report(text).map_err(|problem| Refusal::new(path, problem))?);
        }
        let run = self.run(name).await?;
        Ok(Results::of_run(self.store().await?, run).await?)
    }

    pub fn lock(&self, run: &Run) -> Result<RunLock> {
        let path = self.lock_path(run);
        let file = File::create(&path).with_context(|| format!("{} cannot be written", path.display()))?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            bail!("run {} is going on in another process; wait for it, or stop it", run.id);
        }
        Ok(RunLock { _file: file, path })
    }

    /// A process that was killed could not record that its run had stopped.
    fn with_true_status(&self, mut run: Run) -> Run {
        let is_held = || File::open(self.lock_path(&run)).is_ok_and(|file| file.try_lock_shared().is_err());
        if run.purpose == Purpose::Suite && run.status == Status::Running && !is_held() {
            run.status = Status::Interrupted;
        }
        run
    }

    fn lock_path(&self, run: &Run) -> PathBuf {
        self.path.join(format!("{}.lock", run.id))
    }
}
