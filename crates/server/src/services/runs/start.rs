//! Starts a run: copies its cases a page at a time, so that traffic is not held up, then fixes the rest in one
//! transaction.

use evalgate_core::case::Case;
use evalgate_core::run::Settings;
use evalgate_store::{Dataset, NewRun, Purpose, Run, Schedule};

use super::account::Account;
use super::{Order, Recipe, execute};
use crate::access::Actor;
use crate::app::App;
use crate::services::datasets::{Reader, Survey, Surveyor};
use crate::services::gate::attempts;
use crate::services::{find, schedules};
use crate::{Error, Result};

const DATASET_CHANGED: &str = "DATASET_CHANGED";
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
    Account::new(app, &who.workspace, &Recipe::new(app, &app.db(), who, order, None).await?)?.admit().await?;
    let start = Start { app, who, purpose, order, questions, schedule };
    for _ in 1..TRIES {
        match start.once().await {
            Err(error) if error.code == DATASET_CHANGED => {}
            outcome => return outcome,
        }
    }
    start.once().await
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
        let (Order { name, series, .. }, tx) = (self.order, self.app.begin().await?);
        let (workspace_id, purpose) = (&self.who.workspace, self.purpose);
        let hidden =
            tx.create_run(NewRun { workspace_id, name, purpose, series, settings: &Settings::default() }).await?;
        tx.commit().await?;
        let started = async { self.activate(hidden.clone(), self.copy_cases(&hidden).await?).await }.await;
        if started.is_err() {
            let tx = self.app.begin().await?;
            tx.delete_run(&hidden).await?;
            tx.commit().await?;
        }
        started
    }

    async fn copy_cases(&self, run: &Run) -> Result<Survey> {
        let Some(id) = &self.order.dataset_id else {
            let (mut surveyor, mut questions) = (Surveyor::default(), self.questions.to_vec());
            questions.iter_mut().for_each(|question| surveyor.add(question));
            self.store(run, 0, &questions).await?;
            return Ok(surveyor.finish());
        };
        let db = self.app.db();
        let (mut reader, mut position) = (Reader::new(find(&db, self.who, "Dataset", id).await?, self.order.stage), 0);
        while let Some(cases) = reader.next(&db).await? {
            self.store(run, position, &cases).await?;
            position += cases.len() as u64;
        }
        Ok(reader.finish())
    }

    async fn store(&self, run: &Run, position: u64, cases: &[Case]) -> Result<()> {
        let tx = self.app.begin().await?;
        for (batch, first) in cases.chunks(256).zip((position..).step_by(256)) {
            tx.add_run_cases(run, first, batch).await?;
        }
        Ok(tx.commit().await?)
    }

    async fn activate(&self, mut run: Run, survey: Survey) -> Result<Run> {
        let (app, who, tx) = (self.app, self.who, self.app.begin().await?);
        let mut recipe = Recipe::new(app, &tx, who, self.order, Some(survey.clone())).await?;
        if let Some(id) = &self.order.dataset_id {
            let dataset: Dataset = find(&tx, who, "Dataset", id).await?;
            if !survey.describes(&dataset) {
                return Err(Error::conflict(
                    DATASET_CHANGED,
                    "The dataset kept changing while it was read. Try again.",
                ));
            }
            survey.refuse_empty()?;
            recipe.dataset_name = Some(dataset.name);
        }
        let last = tx.last_in_series(&who.workspace, self.purpose, &run.series).await?;
        let is_running = |last: &Run| last.status == run.status && app.running.has(&last.id);
        if self.purpose == Purpose::Check && last.as_ref().is_some_and(is_running) {
            return Err(Error::conflict("CHECK_RUNNING", "A check is already running for this flow."));
        }
        if let Some(schedule) = self.schedule {
            schedules::use_due_time(app, &tx, schedule, None).await?;
            recipe.schedule_id = Some(schedule.id.clone());
        }
        (run.version, run.settings) = (last.map_or(1, |last| last.version + 1), recipe.settings(&survey));
        run.recipe = Some(serde_json::to_string(&recipe)?);
        tx.update_run(&run).await?;
        attempts::open(app, &tx, who, &run, &recipe).await?;
        let claim = execute::claim(app, &run)?;
        tx.commit().await?;
        execute::spawn(app, claim, run.clone(), recipe, false);
        Ok(run)
    }
}
