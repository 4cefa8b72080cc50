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
    let case = &job.case;
    let stored = match store.read().answer_in(run, source, &case.id, job.slot).await? {
        None => Execution::broken("case", NO_ANSWER),
        Some((position, then, execution)) => {
            // In a conversation, the history is the turns before it.
            let has_same_past =
                if run.settings.conversation { position == job.slot.position } else { then.history == case.history };
            let is_same = has_same_past && (&then.input, &then.vars) == (&case.input, &case.vars);
            if is_same { execution } else { Execution::broken("case", OTHER_QUESTION) }
        }
    };
    let stage = run.settings.stage;
    Ok(Some(Execution { scores: Vec::new(), earlier_usage: Usage::default(), reused: true, stage, ..stored }))
}
