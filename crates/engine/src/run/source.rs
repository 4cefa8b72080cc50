//! Where a run's transcripts come from. Producing one and grading it are separate phases, and grading is the same for
//! every source.

use std::sync::Arc;

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_core::flow::Blueprint;
use evalgate_core::usage::Usage;
use evalgate_store::{Result, Run, Slot, Store};

use super::Plan;
use crate::Fault;
use crate::flow::{Mode, Runnable, Trial};

const NO_ANSWER: &str = "the run that is regraded has no answer to this case";
const OTHER_QUESTION: &str = "this case has changed since it was answered, so the stored answer is not to it";

pub(super) enum Source {
    /// The plan's flows are asked.
    Flows,
    /// The answers of the run with this id are read.
    StoredRun(String),
}

/// One transcript that is wanted.
pub(super) struct Request<'a> {
    pub store: &'a Store,
    pub run: &'a Run,
    pub plan: &'a Plan,
    pub slot: Slot,
    pub case: &'a Arc<Case>,
    pub trial: Option<&'a Trial>,
}

impl Source {
    pub fn of(run: &Run) -> Self {
        run.settings.regrade_of.clone().map_or(Self::Flows, Self::StoredRun)
    }

    /// Returns an execution with no scores. If it broke just now, the fault comes with it.
    pub async fn produce(&self, request: Request<'_>) -> Result<(Execution, Option<Fault>)> {
        match self {
            Self::Flows => Ok(ask_flow(request).await),
            Self::StoredRun(id) => Ok((read_stored(id, request).await?, None)),
        }
    }

    /// What the variant could have done. A regrade's flow says that only of the documents that it retrieves.
    pub fn blueprint(&self, variant: &Runnable) -> Option<Arc<Blueprint>> {
        match self {
            Self::Flows => Some(variant.blueprint()),
            Self::StoredRun(_) => variant.flow.retrieves().then(|| variant.blueprint()),
        }
    }
}

async fn ask_flow(Request { plan, slot, case, trial, .. }: Request<'_>) -> (Execution, Option<Fault>) {
    let Some(variant) = plan.variants.get(slot.variant) else {
        return (Execution::broken("case", "the variant is missing"), None);
    };
    variant.execute_in(trial, case.clone(), &plan.models, Mode::Test { repeat: slot.repeat }, plan.timeout).await
}

async fn read_stored(source_id: &str, Request { store, run, slot, case, .. }: Request<'_>) -> Result<Execution> {
    let db = store.read();
    let position = slot.position;
    // In a conversation the case's history also has the earlier turns, and a change to one of those is an obstacle.
    let own = if run.settings.conversation { db.run_cases(run, position..position + 1).await?.pop() } else { None };
    let case = own.as_ref().map_or(&**case, |(_, case)| case);
    let stored = match db.answer_in(run, source_id, &case.id, slot).await? {
        None => Execution::broken("case", NO_ANSWER),
        Some((place, then, execution)) => {
            let has_same_past = then.history == case.history && (place == position || !run.settings.conversation);
            let is_same = has_same_past && (&then.input, &then.vars) == (&case.input, &case.vars);
            if is_same { execution } else { Execution::broken("case", OTHER_QUESTION) }
        }
    };
    Ok(Execution { scores: Vec::new(), earlier_usage: Usage::default(), reused: true, ..stored })
}
