//! Executes a slice of a run: every case in a range, through every variant, as often as it repeats.
//!
//! `feed` hands out the work, `worker` does one execution, `brakes` decides when to stop, and one writer commits
//! whatever has finished. Slots that are filled are skipped, so a slice can be done twice without harm.

mod brakes;
mod budget;
mod crew;
mod feed;
mod worker;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::summary::Digest;
use evalgate_store::{Finished, Result, Run, Slot, Store, StoredSlice};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

pub use self::budget::{Budget, Spend, Spender};
pub use self::crew::{Crew, Watcher};
use self::worker::{Unsaved, Worker};
use crate::flow::Runnable;
use crate::{Grader, Models};

pub const DEFAULT_CONCURRENCY: usize = 8;
pub const MAX_CONCURRENCY: usize = 1024;
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

const STORE_RETRY: Duration = Duration::from_secs(1);

/// Everything that a run needs and the store does not hold.
pub struct Plan {
    /// In the order of the run's variants.
    pub variants: Vec<Runnable>,
    pub grader: Grader,
    pub models: Models,
    pub timeout: Duration,
    pub concurrency: usize,
    pub max_cost_usd: Option<f64>,
    pub budget: Option<Arc<dyn Budget>>,
}

pub struct Slice<'a> {
    pub store: &'a Store,
    pub run: &'a Run,
    pub plan: Arc<Plan>,
    pub positions: Range<u64>,
    /// Redo stored Errors: the whole execution if it broke, else only its errored scores.
    pub retry_errors: bool,
    pub cancel: &'a CancellationToken,
    /// Told of each execution once it is safely stored.
    pub on_saved: &'a (dyn Fn(Slot, &Digest) + Sync),
}

impl Slice<'_> {
    /// Returns why any work was left undone, other than by `cancel`.
    pub async fn execute(self) -> Result<Vec<String>> {
        // Errors that are being retried were picked for failing, so failing alike says nothing about the set-up.
        let crew = Crew::new(self.store, self.run, &self.plan, self.retry_errors).await?;
        self.execute_with(&crew, None).await
    }

    /// Under a server's `claim`, results are stored only while that is still to do, and wait for a store that is down.
    pub async fn execute_with(self, crew: &Crew, claim: Option<&StoredSlice>) -> Result<Vec<String>> {
        let (finished, unsaved) = mpsc::unbounded_channel();
        let worker = Worker::new(&self, crew.clone(), finished);
        let feed = async {
            self.cancel.run_until_cancelled(feed::all(worker, self.positions.clone())).await.unwrap_or(Ok(()))
        };
        tokio::try_join!(feed, self.write(unsaved, claim))?;
        Ok(crew.brakes.reasons())
    }

    async fn write(&self, mut queue: mpsc::UnboundedReceiver<Unsaved>, claim: Option<&StoredSlice>) -> Result<()> {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, 256).await > 0 {
            let (finished, _permits): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
            let saved: Vec<(Slot, Digest)> = finished.iter().map(|one| (one.slot, one.digest.clone())).collect();
            let is_saved = match claim {
                Some(claim) => self.save_patiently(&finished, claim).await?,
                None => self.save(finished, None).await?,
            };
            if !is_saved {
                self.cancel.cancel();
                break;
            }
            saved.iter().for_each(|(slot, digest)| (self.on_saved)(*slot, digest));
        }
        Ok(())
    }

    /// These answers have been paid for. No more are asked meanwhile, as they hold their permits.
    async fn save_patiently(&self, finished: &[Finished], claim: &StoredSlice) -> Result<bool> {
        loop {
            match self.save(finished.to_vec(), Some(claim)).await {
                Err(error) if error.may_pass() && !self.cancel.is_cancelled() => tokio::time::sleep(STORE_RETRY).await,
                outcome => return outcome,
            }
        }
    }

    async fn save(&self, finished: Vec<Finished>, claim: Option<&StoredSlice>) -> Result<bool> {
        let tx = self.store.begin_beside().await?;
        if let Some(claim) = claim
            && !tx.hold_slice(claim).await?
        {
            return Ok(false);
        }
        tx.save_executions(finished).await?;
        tx.commit().await.map(|()| true)
    }
}
