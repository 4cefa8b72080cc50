//! The answers of a run that scores those of another.

use evalgate_core::execution::Execution;
use evalgate_core::usage::Usage;
use evalgate_store::{Result, Run, Store};

use super::worker::Job;

const NO_ANSWER: &str = "the run that is regraded has no answer to this case";
const OTHER_QUESTION: &str = "this case has changed since it was answered, so the stored answer is not to it";

/// The execution that is to be scored. None unless the run is a regrade.
pub(super) async fn answer(store: &Store, run: &Run, job: &Job) -> Result<Option<Execution>> {
    let Some(source) = &run.settings.regrade_of else { return Ok(None) };
    if let Some(earlier) = job.earlier.as_ref().filter(|earlier| earlier.failure.is_none()) {
        return Ok(Some(earlier.clone()));
    }
    if let Some(obstacle) = job.obstacle {
        return Ok(Some(Execution::broken("case", obstacle)));
    }
    let (db, position) = (store.read(), job.slot.position);
    // In a conversation the job's history also has the earlier turns, and a change to one of those is an obstacle.
    let own = if run.settings.conversation { db.run_cases(run, position..position + 1).await?.pop() } else { None };
    let case = own.as_ref().map_or(&*job.case, |(_, case)| case);
    let stored = match db.answer_in(run, source, &case.id, job.slot).await? {
        None => Execution::broken("case", NO_ANSWER),
        Some((place, then, execution)) => {
            let has_same_past = then.history == case.history && (place == position || !run.settings.conversation);
            let is_same = has_same_past && (&then.input, &then.vars) == (&case.input, &case.vars);
            if is_same { execution } else { Execution::broken("case", OTHER_QUESTION) }
        }
    };
    let stage = run.settings.stage;
    Ok(Some(Execution { scores: Vec::new(), earlier_usage: Usage::default(), reused: true, stage, ..stored }))
}
