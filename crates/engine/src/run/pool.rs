//! What the slices of one run have in common within one process: its concurrency and its circuit breaker.

use std::sync::Arc;
use std::time::SystemTime;

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_store::{Result, Run, Slot, Store};
use tokio::sync::Semaphore;

use super::breaker::CircuitBreaker;
use super::{Answers, Plan};
use crate::totals;

/// Told of each execution once it is scored, and of when it began.
pub type Watcher = Arc<dyn Fn(Slot, &Case, &Execution, SystemTime) + Send + Sync>;

#[derive(Clone)]
pub struct WorkerPool {
    pub(super) breaker: Arc<CircuitBreaker>,
    pub(super) calling: Arc<Semaphore>,
    /// Bounds what a crash can lose, however far the disk falls behind.
    pub(super) uncommitted: Arc<Semaphore>,
    pub watcher: Option<Watcher>,
    /// With these, no flow is asked.
    pub(super) answers: Option<Arc<dyn Answers>>,
    /// The answers were submitted to the store, and no flow is asked.
    pub is_submitted: bool,
    /// Whether people are waiting for this process and its store, so that the run should hold back.
    pub must_give_way: Arc<dyn Fn() -> bool + Send + Sync>,
}

impl WorkerPool {
    /// A variant that has stored a sound result is not stopped for failing alike at first.
    pub async fn joining(store: &Store, run: &Run, plan: &Plan) -> Result<Self> {
        Self::with_proven(store, run, plan, &store.read().variants_without_error(run).await?).await
    }

    /// Every variant is stopped if its first executions fail alike.
    pub async fn starting(store: &Store, run: &Run, plan: &Plan) -> Result<Self> {
        Self::with_proven(store, run, plan, &[]).await
    }

    async fn with_proven(store: &Store, run: &Run, plan: &Plan, proven: &[usize]) -> Result<Self> {
        let spent = match plan.max_cost_usd {
            Some(_) => totals::spent_usd(store, run).await?,
            None => 0.0,
        };
        Ok(Self {
            breaker: Arc::new(CircuitBreaker::new(&run.settings.variants, proven, plan.max_cost_usd, spent)),
            calling: Arc::new(Semaphore::new(plan.concurrency)),
            uncommitted: Arc::new(Semaphore::new(2 * plan.concurrency)),
            watcher: None,
            answers: None,
            is_submitted: false,
            must_give_way: Arc::new(|| false),
        })
    }
}
