//! The steps that a stage does once for all its candidates.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use evalgate_core::execution::{Execution, StepRecord};
use tokio::sync::OnceCell;

use super::Output;
use crate::Fault;

pub(super) type Done = (StepRecord, Result<Output, Fault>);

/// For one repeat of one case. Its candidates all take the same route, so a step is known by its place in the record.
#[derive(Default)]
pub(crate) struct Shared(Mutex<HashMap<usize, Arc<OnceCell<Done>>>>);

impl Shared {
    pub(super) fn step(&self, place: usize) -> Arc<OnceCell<Done>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(place).or_default().clone()
    }

    /// Holds the remaining candidates to the routing of one that was stored earlier, and to its final passages.
    pub fn follow(&self, stored: &Execution) {
        let finds_passages = |step: &StepRecord| ["retrieve", "rerank"].contains(&&*step.kind) && step.error.is_none();
        let last_search = stored.steps.iter().rposition(finds_passages);
        for (place, step) in stored.steps.iter().enumerate() {
            let output = match &step.choice {
                Some(choice) => Output::Choice(choice.clone()),
                None if Some(place) == last_search => Output::Passages(stored.passages.clone()),
                None => continue,
            };
            let _ = self.step(place).set((step.clone(), Ok(output)));
        }
    }
}
