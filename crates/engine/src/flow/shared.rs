//! The steps that a stage does once for all its candidates.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use evalgate_core::execution::{Execution, StepRecord};
use evalgate_core::flow::StepKind;
use evalgate_core::transcript::SpanKind;
use tokio::sync::OnceCell;

use super::Output;
use crate::Fault;

pub(super) type Done = (StepRecord, Result<Output, Fault>);

/// The steps that are shared for one repeat of one case. Its candidates all take the same route, so a step is known by
/// its kind and by how many spans of that kind came before it.
#[derive(Default)]
pub(crate) struct Shared(Mutex<HashMap<Occurrence, Arc<OnceCell<Done>>>>);

type Occurrence = (SpanKind, usize);

impl Shared {
    pub(super) fn step(&self, kind: SpanKind, before: &[StepRecord]) -> Arc<OnceCell<Done>> {
        let occurrence = (kind, before.iter().filter(|span| span.kind == kind).count());
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(occurrence).or_default().clone()
    }

    /// Holds the remaining candidates to the routing of one that was stored earlier, and to its final passages.
    pub fn follow(&self, stored: &Execution) {
        let finds_passages = |step: &StepRecord| {
            (step.kind.is(StepKind::Retrieve) || step.kind.is(StepKind::Rerank)) && step.error.is_none()
        };
        let last_search = stored.steps.iter().rposition(finds_passages);
        for (place, step) in stored.steps.iter().enumerate() {
            let output = match &step.choice {
                Some(choice) => Output::Choice(choice.clone()),
                None if Some(place) == last_search => Output::Passages(stored.passages.clone()),
                None => continue,
            };
            let _ = self.step(step.kind, &stored.steps[..place]).set((step.clone(), Ok(output)));
        }
    }
}
