//! Starts a run: copies its cases a page at a time, so that traffic is not held up, then fixes the rest in one
//! transaction.

use evalgate_core::case::Case;
use evalgate_core::report::Status;
use evalgate_core::run::Settings;
use evalgate_core::stored::Stored;
use evalgate_store::{Dataset, NewRun, Purpose, Run, Schedule};

use super::account::Account;
use super::{awaiting, slices};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::services::catalog::{Connections, Reader, Survey, content, tools};
use crate::services::gate::{attempts, baseline};
use crate::services::planning::{Order, Recipe};
use crate::services::{find, schedules};
use crate::{Error, Result};

const TRIES: usize = 3;

/// `questions` are asked where the order has no dataset. A `schedule` uses up its due time as the run starts.
pub async fn start(
    app: &App,
    who: &Actor,
    purpose: Purpose,
    order: &Order,
    questions: &[Case],
    schedule: Option<&Schedule>,
) -> Result<Run> {
    // What will be refused is refused before anything is copied.
    let recipe = Recipe::new(app, &app.db(), who, order, None).await?;
    Account::new(app, &who.workspace, &recipe)?.admit().await?;
    for (index, tested) in recipe.variants.iter().enumerate().filter(|_| order.regrade_of.is_none()) {
        let unlisted = tools::refresh(app, &who.workspace, &content::flow(&tested.content)?).await?;
        // Live's server may be what is broken, and that must not keep its repair from being tested.
        if let Some(cause) = unlisted.filter(|_| !recipe.is_baseline(index)) {
            return Err(Error::invalid(format!("{cause}.")).within(&tested.flow_name));
        }
    }
    let start = Start { app, who, purpose, order, questions, schedule };
    for _ in 1..TRIES {
        match start.once().await {
            Err(error) if error.code == ErrorCode::DatasetChanged => {}
            outcome => return outcome,
        }
    }
    start.once().await
}

/// Finishes a run that had stopped, and tries its Errors again.
pub async fn resume(app: &App, mut run: Run, recipe: Recipe) -> Result<Run> {
    Account::new(app, &run.workspace_id, &recipe)?.admit().await?;
    let tx = app.begin().await?;
    tx.run(&run.workspace_id, &run.id).await?.ok_or_else(|| Error::not_found("Evaluation"))?;
    if tx.is_going(&run.id).await? {
        return Err(Error::conflict(ErrorCode::Running, "This run is still going on."));
    }
    // One that was stopped stays stopped, whatever its run goes on to do.
    if !tx.attempts_by(&run).await?.iter().all(attempts::was_stopped) {
        return Err(Error::conflict(
            ErrorCode::Evidence,
            "This run decided a gate, so it stays as it is. Run it again.",
        ));
    }
    run.status = Status::Running;
    run.stop_reason = None;
    run.summary = None;
    tx.update_run(&run).await?;
    slices::commit(app, tx, &run, true).await?;
    Ok(run)
}

struct Start<'a> {
    app: &'a App,
    who: &'a Actor,
    purpose: Purpose,
    order: &'a Order,
    questions: &'a [Case],
    schedule: Option<&'a Schedule>,
}

impl Start<'_> {
    async fn once(&self) -> Result<Run> {
        let Order { name, series, .. } = self.order;
        let tx = self.app.begin().await?;
        let workspace_id = &self.who.workspace;
        let purpose = self.purpose;
        let hidden =
            tx.create_run(NewRun { workspace_id, name, purpose, series, settings: &Settings::default() }).await?;
        tx.commit().await?;
        let started = async { self.activate(hidden.clone(), self.copy_cases(&hidden).await?).await }.await;
        if started.is_err() {
            let tx = self.app.begin().await?;
            // A commit whose answer was lost has started the run after all, and an attempt may name it.
            if tx.run(workspace_id, &hidden.id).await?.is_none() {
                tx.discard_run(&hidden).await?;
            }
            tx.commit().await?;
            self.app.discarded.notify_one();
        }
        started
    }

    async fn copy_cases(&self, run: &Run) -> Result<Survey> {
        let Some(id) = &self.order.dataset_id else {
            let mut questions = self.questions.to_vec();
            let survey = Survey::of_questions(&mut questions);
            self.store(run, 0, &questions).await?;
            return Ok(survey);
        };
        let db = self.app.db();
        let mut reader = Reader::new(find(&db, self.who, "Dataset", id).await?, self.order.stage);
        let mut position = 0;
        while let Some(cases) = reader.next(&db).await? {
            self.store(run, position, &cases).await?;
            position += cases.len() as u64;
        }
        Ok(reader.finish())
    }

    async fn store(&self, run: &Run, position: u64, cases: &[Case]) -> Result<()> {
        let tx = self.app.store.begin_beside().await?;
        for (batch, first) in cases.chunks(256).zip((position..).step_by(256)) {
            tx.add_run_cases(run, first, batch).await?;
        }
        Ok(tx.commit().await?)
    }

    async fn activate(&self, mut run: Run, survey: Survey) -> Result<Run> {
        let app = self.app;
        let who = self.who;
        let tx = self.app.begin().await?;
        let mut recipe = Recipe::new(app, &tx, who, self.order, Some(survey.clone())).await?;
        if let Some(id) = &self.order.dataset_id {
            let dataset: Dataset = find(&tx, who, "Dataset", id).await?;
            if !survey.describes(&dataset) {
                return Err(Error::conflict(
                    ErrorCode::DatasetChanged,
                    "The dataset kept changing while it was read. Try again.",
                ));
            }
            survey.refuse_empty()?;
            recipe.dataset_name = Some(dataset.name);
        }
        let last = tx.last_in_series(&who.workspace, self.purpose, &run.series).await?;
        if let Some(last) = last.as_ref().filter(|_| self.purpose == Purpose::Check)
            && tx.is_going(&last.id).await?
        {
            return Err(Error::conflict(ErrorCode::CheckRunning, "A check is already running for this flow."));
        }
        if let Some(schedule) = self.schedule {
            schedules::use_due_time(app, &tx, schedule, None).await?;
            recipe.schedule_id = Some(schedule.id.clone());
        }
        recipe.baseline = baseline::choose(app, &tx, &who.workspace, &recipe).await?;
        run.version = last.map_or(1, |last| last.version + 1);
        run.settings = recipe.settings(&survey, &Connections::of(app, &tx, &who.workspace).await?.models)?;
        run.recipe = Some(recipe.encode()?);
        tx.update_run(&run).await?;
        attempts::open(app, &tx, who, &run, &recipe).await?;
        match recipe.revision() {
            None => slices::commit(app, tx, &run, false).await?,
            Some(_) if tx.attempts_by(&run).await?.is_empty() => {
                return Err(Error::conflict(ErrorCode::Changed, "The gate changed as the check began. Check again."));
            }
            Some(_) => awaiting::commit(app, tx, &run).await?,
        }
        Ok(run)
    }
}
