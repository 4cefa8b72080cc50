//! Executes a slice of a run: every case in a range, through every variant, as often as it repeats.
//!
//! `feed` hands out the work, `worker` does one execution, `breaker` decides when to stop, and one writer commits
//! whatever has finished. Slots that are filled are skipped, so a slice can be done twice without harm.

mod breaker;
mod budget;
mod fail_fast;
mod feed;
mod pool;
mod source;
mod worker;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::summary::Digest;
use evalgate_store::{Finished, Result, Run, Slot, Store, StoredSlice};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::breaker::StopReason;
pub use self::budget::{Budget, Spend, Spender};
use self::fail_fast::Watch;
pub use self::pool::{Watcher, WorkerPool};
pub use self::source::Answers;
use self::worker::{Unsaved, Worker};
use crate::comparison::Results;
#[allow(deprecated)]
pub use crate::compat::Crew;
use crate::flow::Runnable;
use crate::{Grader, Models};

pub const DEFAULT_CONCURRENCY: usize = 8;
pub const MAX_CONCURRENCY: usize = 1024;
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

const TIME_TO_HAND_OVER: Duration = Duration::from_secs(10);
const STORE_RETRY: Duration = Duration::from_secs(1);
const BATCH: usize = 256;
const SMALL_BATCH: usize = 8;
/// A commit costs as much as several executions, so the writer waits for more: so often, and each time so long.
const WAITS: usize = 4;
const WAIT: Duration = Duration::from_millis(2);
/// A run that gives way stores small batches, and rests this long after each. No more is asked meanwhile.
const REST: Duration = Duration::from_millis(8);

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
    /// Returns why any work was left undone, other than by `cancel`. The `baseline` is for a run that fails fast, and
    /// whose gate holds it to another run.
    pub async fn execute(self, baseline: Option<&Results>) -> Result<Vec<String>> {
        self.execute_from(None, baseline).await
    }

    /// Like `execute`. With `answers`, those are graded, and no flow is asked.
    pub async fn execute_from(
        self,
        answers: Option<Arc<dyn Answers>>,
        baseline: Option<&Results>,
    ) -> Result<Vec<String>> {
        // Errors that are being retried were picked for failing, so failing alike says nothing about the set-up.
        let mut pool = if self.retry_errors {
            WorkerPool::joining(self.store, self.run, &self.plan).await?
        } else {
            WorkerPool::starting(self.store, self.run, &self.plan).await?
        };
        pool.answers = answers;
        self.execute_with(&pool, None, baseline).await
    }

    /// Results are stored only while the `claim` holds, and wait for a store that is down.
    pub async fn execute_claimed(self, pool: &WorkerPool, claim: &StoredSlice) -> Result<Vec<String>> {
        self.execute_with(pool, Some(claim), None).await
    }

    async fn execute_with(
        self,
        pool: &WorkerPool,
        claim: Option<&StoredSlice>,
        baseline: Option<&Results>,
    ) -> Result<Vec<String>> {
        let mut watch = Watch::new(self.store, self.run, baseline, &pool.breaker);
        watch.after_saving(0).await?;
        let (finished, unsaved) = mpsc::unbounded_channel();
        let worker = Worker::new(&self, pool.clone(), finished);
        // A read that fails must not end the writer, which still has answers to store.
        let feed = async { Ok(self.feed(worker, claim).await) };
        tokio::try_join!(feed, self.write(unsaved, pool, claim, watch))?.0?;
        Ok(pool.breaker.reasons())
    }

    async fn feed(&self, worker: Arc<Worker>, claim: Option<&StoredSlice>) -> Result<()> {
        // As a task it runs beside the executions, so that none of them has to wake another thread.
        let mut feeding = AbortOnDropHandle::new(tokio::spawn(feed::all(worker, self.positions.clone())));
        if let Some(fed) = self.cancel.run_until_cancelled(&mut feeding).await {
            // A panic leaves slots empty, and an empty slot never passes.
            return fed.unwrap_or(Ok(()));
        }
        let Some(claim) = claim else { return Ok(()) };
        let now = self.store.read().slice(&claim.id).await;
        if now.map_or(true, |now| now.is_some_and(|now| !now.is_cancelled)) {
            // Another worker has the slice now. The calls under way are paid for, so they may end and be booked.
            let _ = tokio::time::timeout(TIME_TO_HAND_OVER, feeding).await;
        }
        Ok(())
    }

    async fn write(
        &self,
        mut queue: mpsc::UnboundedReceiver<Unsaved>,
        pool: &WorkerPool,
        claim: Option<&StoredSlice>,
        mut watch: Watch<'_>,
    ) -> Result<()> {
        while let Some(first) = queue.recv().await {
            let mut batch = vec![first];
            let most = if (pool.must_give_way)() { SMALL_BATCH } else { gather(&queue, pool).await };
            batch.extend(std::iter::from_fn(|| queue.try_recv().ok()).take(most - 1));
            let (finished, permits): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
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
            watch.after_saving(saved.len()).await?;
            drop(permits);
            if (pool.must_give_way)() {
                tokio::time::sleep(REST).await;
            }
        }
        Ok(())
    }

    /// These answers have been paid for. No more are asked meanwhile, as they hold their permits.
    async fn save_patiently(&self, finished: &[Finished], claim: &StoredSlice) -> Result<bool> {
        loop {
            match self.save(finished.to_vec(), Some(claim)).await {
                Err(error) if error.is_transient() && !self.cancel.is_cancelled() => {
                    tokio::time::sleep(STORE_RETRY).await
                }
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

/// Returns the size of the next batch, whose first execution has been taken already. It waits only while there is
/// ample room for further executions, so that it holds none up.
async fn gather(queue: &mpsc::UnboundedReceiver<Unsaved>, pool: &WorkerPool) -> usize {
    for _ in 0..WAITS {
        if queue.is_closed() || pool.uncommitted.available_permits() < 3 * SMALL_BATCH {
            break;
        }
        tokio::time::sleep(WAIT).await;
    }
    // Each size of batch is a prepared statement of its own, so few sizes keep memory low.
    (queue.len() + 1).clamp(SMALL_BATCH, BATCH) / SMALL_BATCH * SMALL_BATCH
}
