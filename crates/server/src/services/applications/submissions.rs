//! A check of a revision, in which a command line asks the application and the server grades.
//!
//! The attempt is recorded first. Cases go out without their checks, and answers come in until the attempt is sealed.
//! Only then are the checks shown, for the evaluators that are programs. Each step can be sent twice.

use evalgate_core::case::Case;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::execution::Execution;
use evalgate_core::score::{Outcome, Score};
use evalgate_core::stored::Stored;
use evalgate_core::text;
use evalgate_store::{Purpose, Run, Slot, Submission, Tx};

use super::wire::*;
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::permissions::Permission;
use crate::services::catalog::{Suite, Verb};
use crate::services::planning::{Order, Recipe, Submitted};
use crate::services::runs::{self, awaiting};
use crate::{Error, Result, input};

const MOST_LABELS: usize = 50;
const PAGE_BYTES: usize = 2 << 20;

pub async fn begin(app: &App, who: &Actor, id: &str, request: NewAttempt) -> Result<OpenAttempt> {
    let flow = super::open(&app.db(), who, id, Verb::Update).await?;
    need_to_check(who)?;
    if !Suite::of(&flow)?.enabled {
        return Err(Error::conflict(
            ErrorCode::NoSuite,
            "This application has no gate. Send its suite with `evalgate push`.",
        ));
    }
    let NewAttempt { revision, labels } = request;
    if labels.len() > MOST_LABELS {
        return Err(Error::invalid(format!("A run can have at most {MOST_LABELS} labels.")));
    }
    let labels = labels.iter().map(|(key, value)| (text::one_line(key, 100), text::one_line(value, 200))).collect();
    let order =
        Order { beside_live: false, submitted: Some(Submitted { labels }), ..Order::of_suite(&flow, &revision)? };
    let run = runs::start(app, who, Purpose::Evaluation, &order.need_dataset()?, &[], None).await?;
    Ok(OpenAttempt::of(&run))
}

impl OpenAttempt {
    fn of(run: &Run) -> Self {
        Self { run_id: run.id.clone(), cases: run.settings.cases, repeats: run.settings.reducer.repeats }
    }
}

/// The result is read as an evaluation, so an attempt that could not be read is not begun.
pub fn need_to_check(who: &Actor) -> Result<()> {
    let needed = [Permission::DatasetsView, Permission::EvaluatorsView, Permission::EvaluationsView];
    needed.into_iter().try_for_each(|permission| who.need(permission))
}

async fn find(app: &App, who: &Actor, id: &str, run_id: &str) -> Result<(Run, Recipe)> {
    let flow = super::open(&app.db(), who, id, Verb::Update).await?;
    need_to_check(who)?;
    let run = app.db().run(&who.workspace, run_id).await?.ok_or_else(|| Error::not_found("Attempt"))?;
    let is_its_own =
        |it: &Recipe| it.revision().is_some() && it.variants.iter().all(|tested| tested.flow_id == flow.id);
    let recipe = Recipe::of(&run)?.filter(is_its_own).ok_or_else(|| Error::not_found("Attempt"))?;
    Ok((run, recipe))
}

fn ended() -> Error {
    Error::conflict(ErrorCode::Sealed, "This attempt has ended, and takes nothing more. Check the revision again.")
}

/// Begins a transaction in which the attempt stays sealed, or stays open.
async fn hold(app: &App, run: &Run, is_sealed: bool) -> Result<Tx> {
    let tx = app.store.begin_beside().await?;
    let submission = tx.hold_submission(&run.id).await?.ok_or_else(ended)?;
    need_state(&submission, is_sealed)?;
    tx.update(&Submission { due: awaiting::deadline(app), ..submission }).await?;
    Ok(tx)
}

fn need_state(submission: &Submission, is_sealed: bool) -> Result<()> {
    match (submission.is_sealed, is_sealed) {
        (true, false) => Err(Error::conflict(ErrorCode::Sealed, "This attempt is sealed, and takes no more answers.")),
        (false, true) => Err(Error::conflict(ErrorCode::Running, "This attempt still takes answers. Seal it first.")),
        _ => Ok(()),
    }
}

fn slot(run: &Run, position: u64, repeat: u32) -> Result<Slot> {
    if position >= run.settings.cases || repeat >= run.settings.reducer.repeats {
        return Err(Error::invalid(format!("This attempt has no repeat {repeat} of a case at position {position}.")));
    }
    Ok(Slot { position, variant: 0, repeat })
}

pub async fn cases(app: &App, who: &Actor, id: &str, run_id: &str, place: Place) -> Result<CasesPage> {
    let (run, recipe) = find(app, who, id, run_id).await?;
    let for_all = recipe.evaluators.iter().any(|picked| picked.evaluator.measures_first_token());
    let numbered = |(position, case): (u64, Case)| {
        let times_first_token = for_all || case.all_evaluators().any(Evaluator::measures_first_token);
        NumberedCase { position, times_first_token, case: case.without_checks() }
    };
    let page = app.db().run_cases(&run, place.from.into()..run.settings.cases).await?;
    Ok(CasesPage { cases: page.into_iter().map(numbered).collect() })
}

/// The first answer to a repeat of a case counts.
pub async fn add_answers(app: &App, who: &Actor, id: &str, run_id: &str, request: Answers) -> Result<OpenAttempt> {
    let (run, _) = find(app, who, id, run_id).await?;
    let read = |SubmittedAnswer { position, repeat, execution, found_calls }| {
        let sent: Execution = input::stored("execution", &execution)?;
        // These say how a run treated an answer, which is for this run to say.
        let execution = Execution {
            scores: Vec::new(),
            stage: None,
            reused: false,
            retried: 0,
            replaced_unusable: false,
            found_calls,
            ..sent
        };
        Ok((slot(&run, position, repeat)?, execution))
    };
    let answers = request.answers.into_iter().map(read).collect::<Result<Vec<_>>>()?;
    let tx = hold(app, &run, false).await?;
    tx.add_submitted(&run, &answers).await?;
    tx.commit().await?;
    Ok(OpenAttempt::of(&run))
}

pub async fn seal(app: &App, who: &Actor, id: &str, run_id: &str) -> Result<OpenAttempt> {
    let (run, _) = find(app, who, id, run_id).await?;
    let tx = app.store.begin_beside().await?;
    let submission = tx.hold_submission(run_id).await?.ok_or_else(ended)?;
    tx.update(&Submission { is_sealed: true, due: awaiting::deadline(app), ..submission }).await?;
    tx.commit().await?;
    Ok(OpenAttempt::of(&run))
}

pub async fn answers(app: &App, who: &Actor, id: &str, run_id: &str, place: Place) -> Result<AnswersPage> {
    let (run, recipe) = find(app, who, id, run_id).await?;
    let db = app.db();
    need_state(&db.find(&who.workspace, run_id).await?.ok_or_else(ended)?, true)?;
    let evaluators: Vec<Evaluator> = recipe.evaluators.into_iter().map(|picked| picked.evaluator).collect();
    let (mut cases, mut next, mut bytes) = (Vec::new(), None, 0);
    for (position, case) in db.run_cases(&run, place.from.into()..run.settings.cases).await? {
        next = Some(position + 1).filter(|next| *next < run.settings.cases);
        if !evaluators.iter().chain(case.all_evaluators()).any(Evaluator::runs_a_command) {
            continue;
        }
        let mut answers = Vec::new();
        for repeat in 0..run.settings.reducer.repeats {
            let Some(answer) = db.submitted_answer(&run, slot(&run, position, repeat)?).await? else { continue };
            let execution = Execution { scores: Vec::new(), ..answer }.encode()?;
            bytes += execution.len();
            answers.push(SubmittedAnswer { position, repeat, execution, found_calls: None });
        }
        cases.push(AnsweredCase { case, answers });
        if bytes > PAGE_BYTES {
            break;
        }
    }
    Ok(AnswersPage { evaluators, cases, next })
}

pub async fn add_scores(app: &App, who: &Actor, id: &str, run_id: &str, request: ProgramScores) -> Result<OpenAttempt> {
    let (run, _) = find(app, who, id, run_id).await?;
    let score = |GivenScore { evaluator, result, message, score, log }| {
        let result = if result.is_decided() { result } else { Outcome::Error };
        Score { evaluator: Some(evaluator), result, message, score, log, ..Score::default() }
    };
    let tx = hold(app, &run, true).await?;
    for ScoredRepeat { position, repeat, scores } in request.repeats {
        tx.score_submitted(&run, slot(&run, position, repeat)?, scores.into_iter().map(score).collect()).await?;
    }
    tx.commit().await?;
    Ok(OpenAttempt::of(&run))
}

/// A case with no answer, and a program with no score, are Errors.
pub async fn grade(app: &App, who: &Actor, id: &str, run_id: &str) -> Result<OpenAttempt> {
    let (run, _) = find(app, who, id, run_id).await?;
    awaiting::grade(app, &run).await?;
    Ok(OpenAttempt::of(&run))
}

pub async fn stop(app: &App, who: &Actor, id: &str, run_id: &str) -> Result<OpenAttempt> {
    let (run, _) = find(app, who, id, run_id).await?;
    runs::stop(app, run_id).await?;
    Ok(OpenAttempt::of(&run))
}
