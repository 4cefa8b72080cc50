//! What exists only for programs of release 0.1.0.

use evalgate_store::{Result, Run, Store};

use crate::run::{Plan, WorkerPool};

#[deprecated(since = "0.2.0", note = "use `WorkerPool`")]
pub type Crew = WorkerPool;

impl WorkerPool {
    #[deprecated(since = "0.2.0", note = "use `joining` or `starting`")]
    pub async fn new(store: &Store, run: &Run, plan: &Plan, trusts_results: bool) -> Result<Self> {
        if trusts_results { Self::joining(store, run, plan).await } else { Self::starting(store, run, plan).await }
    }
}
