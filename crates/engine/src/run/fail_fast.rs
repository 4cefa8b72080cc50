//! Failing fast: which cases to ask first, and when the rest cannot change the verdict. Both come from stored rows.

use std::collections::HashSet;

use evalgate_store::{Result, Run, Store};

use super::breaker::{CircuitBreaker, StopReason};
use crate::comparison::Results;
use crate::totals;

const RUNS_REMEMBERED: u64 = 10;
const MOST_SUSPECTS: usize = 10_000;
/// Adding up reads the whole run, so it is done again only once the run has grown by one part in this many.
const GROWTH: u64 = 16;

/// The positions of the cases that failed lately, the latest failures first. None unless the run fails fast.
pub(super) async fn suspects(store: &Store, run: &Run) -> Result<Vec<u64>> {
    let Some(series) = &run.settings.fail_fast else { return Ok(Vec::new()) };
    let db = store.read();
    let mut positions = Vec::new();
    let mut seen = HashSet::new();
    for earlier in db.runs_before(run, series, RUNS_REMEMBERED).await? {
        let failed = db.positions_that_failed_in(run, &earlier, MOST_SUSPECTS).await?;
        positions.extend(failed.into_iter().filter(|position| seen.insert(*position)));
    }
    positions.truncate(MOST_SUSPECTS);
    Ok(positions)
}

pub(super) struct Watch<'a> {
    store: &'a Store,
    run: &'a Run,
    baseline: Option<&'a Results>,
    breaker: &'a CircuitBreaker,
    saved: u64,
    next_look: u64,
}

impl<'a> Watch<'a> {
    pub fn new(store: &'a Store, run: &'a Run, baseline: Option<&'a Results>, breaker: &'a CircuitBreaker) -> Self {
        Self { store, run, baseline, breaker, saved: 0, next_look: 0 }
    }

    /// Halts a run that fails fast, if what is stored now settles that it has failed.
    pub async fn after_saving(&mut self, executions: usize) -> Result<()> {
        self.saved += executions as u64;
        if self.run.settings.fail_fast.is_none() || self.saved < self.next_look {
            return Ok(());
        }
        self.next_look = self.saved + self.saved / GROWTH;
        if self.store.read().has_a_fail(self.run).await?
            && totals::has_failed(self.store, self.run, self.baseline).await?
        {
            self.next_look = u64::MAX;
            self.breaker.halt(StopReason::OutOfReach);
        }
        Ok(())
    }
}
