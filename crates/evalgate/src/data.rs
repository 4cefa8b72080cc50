//! The data folder: its store, and its runs by name.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use evalgate_engine::comparison::Results;
pub use evalgate_store::RunLock;
use evalgate_store::{DEFAULT_WORKSPACE, Older, Run, Store};
use tokio::sync::OnceCell;

use crate::exit::Refusal;

pub struct DataDir {
    pub path: PathBuf,
    /// The command changes nothing, so the folder need not be writable.
    pub only_reads: bool,
    store: OnceCell<Store>,
}

impl DataDir {
    pub fn new(path: PathBuf) -> Self {
        Self { path, only_reads: false, store: OnceCell::new() }
    }

    pub async fn store(&self) -> Result<&Store> {
        self.store_with(Older::Migrate).await
    }

    pub async fn store_with(&self, older: Older) -> Result<&Store> {
        let open = async || {
            if self.only_reads {
                Store::open_to_read(&self.path, older).await
            } else {
                Store::open_with(&self.path, older).await
            }
        };
        Ok(self.store.get_or_try_init(open).await?)
    }

    /// The folder's absolute path without links, whether or not it exists yet.
    pub fn resolved_path(&self) -> std::io::Result<PathBuf> {
        let path = std::path::absolute(&self.path)?;
        let existing = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&path);
        Ok(existing.canonicalize()?.join(path.strip_prefix(existing).unwrap_or(Path::new(""))))
    }

    pub async fn save(&self, run: &Run) -> Result<()> {
        let tx = self.store().await?.begin().await?;
        tx.update_run(run).await?;
        Ok(tx.commit().await?)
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
        Ok(runs.into_iter().map(|run| run.with_true_status(&self.path)).collect())
    }

    /// Finds `latest`, or a run by the start of its id.
    pub async fn run(&self, name: &str) -> Result<Run> {
        let mut found = self.runs(1).await?;
        if name != "latest" && !found.is_empty() {
            found = self.store().await?.read().runs_by_prefix(DEFAULT_WORKSPACE, &name.to_lowercase()).await?;
        }
        match (found.pop(), found.is_empty()) {
            (Some(run), true) => Ok(run.with_true_status(&self.path)),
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
        let lock = run.lock(&self.path).with_context(|| format!("{} cannot be written", self.path.display()))?;
        lock.with_context(|| format!("run {} is going on in another process; wait for it, or stop it", run.id))
    }
}
