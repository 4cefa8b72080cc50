//! Where a run's transcripts come from. Producing one and grading it are separate phases, and grading is the same for
//! every source.

use std::sync::Arc;

use evalgate_core::case::Case;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::execution::Execution;
use evalgate_core::flow::Blueprint;
use evalgate_core::hashed;
use evalgate_core::score::Score;
use evalgate_core::usage::Usage;
use evalgate_store::{Result, Run, Slot, Store};

use super::{Plan, WorkerPool};
use crate::flow::{Conditions, Mode, Runnable, Trial};
use crate::{Fault, Models};

const NO_ANSWER: &str = "the run that is regraded has no answer to this case";
const NOT_SUBMITTED: &str = "no answer to this case was submitted";
const SCORED_ELSEWHERE: &str = "The command line ran this evaluator, and the server took its word.";
const OTHER_QUESTION: &str = "this case has changed since it was answered, so the stored answer is not to it";

pub(super) enum Source {
    /// The plan's flows are asked.
    Flows,
    /// The answers of the run with this id are read.
    StoredRun(String),
    Recorded(Arc<dyn Answers>),
    /// The command line asked an application, and sent its answers to the server.
    Submitted,
}

/// Answers that were made elsewhere.
pub trait Answers: Send + Sync {
    /// An answer that is missing or cannot be read is a broken execution. `models` has the prices.
    fn execution(&self, case: &Case, slot: Slot, models: &Models) -> Execution;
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
    pub fn of(run: &Run, pool: &WorkerPool) -> Self {
        let elsewhere = pool.answers.clone().map(Self::Recorded).or(pool.is_submitted.then_some(Self::Submitted));
        elsewhere.or(run.settings.regrade_of.clone().map(Self::StoredRun)).unwrap_or(Self::Flows)
    }

    /// Answers that were made elsewhere were also paid for there.
    pub fn is_paid_elsewhere(&self) -> bool {
        matches!(self, Self::Recorded(_) | Self::Submitted)
    }

    /// Returns an execution with no scores but those that only the source can give. If it broke just now, the fault comes with it.
    pub async fn produce(&self, request: Request<'_>) -> Result<(Execution, Option<Fault>)> {
        match self {
            Self::Flows => ask_flow(request).await,
            Self::Recorded(answers) => Ok((answers.execution(request.case, request.slot, &request.plan.models), None)),
            Self::StoredRun(id) => Ok((read_stored(id, request).await?, None)),
            Self::Submitted => Ok((read_submitted(request).await?, None)),
        }
    }

    /// What the variant could have done. A regrade's flow says that only if it has documents or tools.
    pub fn blueprint(&self, variant: &Runnable) -> Option<Arc<Blueprint>> {
        match self {
            Self::Flows => Some(variant.blueprint()),
            Self::Recorded(_) | Self::Submitted => None,
            Self::StoredRun(_) => {
                (variant.flow.retrieves() || variant.flow.tools().next().is_some()).then(|| variant.blueprint())
            }
        }
    }
}

async fn ask_flow(Request { store, run, plan, slot, case, trial }: Request<'_>) -> Result<(Execution, Option<Fault>)> {
    let Some(variant) = plan.variants.get(slot.variant) else {
        return Ok((Execution::broken("case", "the variant is missing"), None));
    };
    let mut case = case.clone();
    if !case.attachments.is_empty() {
        store.read().load_attachments(&run.workspace_id, &mut Arc::make_mut(&mut case).attachments).await?;
    }
    let times_first_token =
        plan.grader.evaluators.iter().chain(case.all_evaluators()).any(Evaluator::measures_first_token);
    let mode = Mode::Test { repeat: slot.repeat };
    Ok(variant
        .execute_in(case, Conditions { models: &plan.models, mode, timeout: plan.timeout, trial, times_first_token })
        .await)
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
            let is_same = hashed::is_same_question(&then, case) && (place == position || !run.settings.conversation);
            if is_same { execution } else { Execution::broken("case", OTHER_QUESTION) }
        }
    };
    Ok(Execution { scores: Vec::new(), earlier_usage: Usage::default(), reused: true, ..stored })
}

/// Of the scores that came with an answer, only those of programs count. The server gives all others itself.
async fn read_submitted(Request { store, run, plan, slot, case, .. }: Request<'_>) -> Result<Execution> {
    let Some(mut execution) = store.read().submitted_answer(run, slot).await? else {
        return Ok(Execution::broken("case", NOT_SUBMITTED));
    };
    let shared = plan.grader.evaluators.iter().map(|evaluator| (evaluator, None));
    let evaluators: Vec<_> = shared.chain(case.evaluators_by_turn()).collect();
    let vetted = |Score { evaluator: index, result, message, score, log, .. }: Score| {
        let (evaluator, turn) = evaluators.get(index?).filter(|(it, _)| it.runs_a_command())?;
        let (name, required) = (evaluator.name().to_owned(), evaluator.spec().required);
        let (turn, note) = (turn.map(|(number, _)| number), Some(SCORED_ELSEWHERE.to_owned()));
        Some(Score { name, evaluator: index, turn, result, message, required, score, note, log, ..Score::default() })
    };
    let scores = std::mem::take(&mut execution.scores).into_iter().filter(|_| execution.output.is_some());
    Ok(Execution { scores: scores.filter_map(vetted).collect(), ..execution })
}
