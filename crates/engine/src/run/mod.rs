//! Executes a slice of a run: every case in a range, through every variant, as often as it repeats.
//!
//! `feed` hands out the work, `worker` does one execution, `brakes` decides when to stop, and one writer commits
//! whatever has finished. Slots that are filled are skipped, so a slice can be done twice without harm.

mod brakes;
mod budget;
mod fail_fast;
mod feed;
mod regrade;
mod worker;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::summary::Digest;
use evalgate_store::{Result, Run, Slot, Store};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::brakes::Brakes;
pub use self::budget::{Budget, Spend, Spender};
pub(crate) use self::fail_fast::OUT_OF_REACH;
use self::fail_fast::Watch;
use self::worker::{Unsaved, Worker};
use crate::comparison::Results;
use crate::flow::Runnable;
use crate::{Grader, Models, totals};

pub const DEFAULT_CONCURRENCY: usize = 8;
pub const MAX_CONCURRENCY: usize = 1024;
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);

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
        self.execute_against(None).await
    }

    /// For a run that fails fast, and whose gate holds it to another run.
    pub async fn execute_against(self, baseline: Option<&Results>) -> Result<Vec<String>> {
        let spent = match self.plan.max_cost_usd {
            Some(_) => totals::spent_usd(self.store, self.run).await?,
            None => 0.0,
        };
        // Errors that are being retried were picked for failing, so failing alike says nothing about the set-up.
        let proven =
            if self.retry_errors { self.store.read().variants_without_error(self.run).await? } else { Vec::new() };
        let brakes = Arc::new(Brakes::new(&self.run.settings.variants, &proven, self.plan.max_cost_usd, spent));
        let mut watch = Watch::new(self.store, self.run, baseline, &brakes);
        watch.after_saving(0).await?;
        let (finished, unsaved) = mpsc::unbounded_channel();
        let worker = Worker::new(&self, brakes.clone(), finished);
        let feed = async {
            self.cancel.run_until_cancelled(feed::all(worker, self.positions.clone())).await.unwrap_or(Ok(()))
        };
        tokio::try_join!(feed, self.write(unsaved, watch))?;
        Ok(brakes.reasons())
    }

    async fn write(&self, mut queue: mpsc::UnboundedReceiver<Unsaved>, mut watch: Watch<'_>) -> Result<()> {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, 256).await > 0 {
            let (finished, _permits): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
            let saved: Vec<(Slot, Digest)> = finished.iter().map(|one| (one.slot, one.digest.clone())).collect();
            let tx = self.store.begin().await?;
            tx.save_executions(finished).await?;
            tx.commit().await?;
            saved.iter().for_each(|(slot, digest)| (self.on_saved)(*slot, digest));
            watch.after_saving(saved.len()).await?;
        }
        Ok(())
    }
}
