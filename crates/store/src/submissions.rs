//! The answers that a command line submits for a run, until the server has graded them. The first of each counts.

use evalgate_core::execution::Execution;
use evalgate_core::score::Score;
use evalgate_core::stored::Stored;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, OnConflict};
use sea_orm::{IntoActiveModel, QuerySelect};

use crate::entities::submission;
use crate::entities::submitted_answer::{Column, Entity, Model};
use crate::{Db, Result, Run, Slot, Submission, Timestamp, Tx};

fn at(run: &Run, slot: Slot) -> Expr {
    Column::Run.eq(run.key).and(Column::Position.eq(slot.position as i64)).and(Column::Repeat.eq(slot.repeat as i32))
}

impl Db {
    pub async fn submitted_answer(&self, run: &Run, slot: Slot) -> Result<Option<Execution>> {
        let Some(row) = self.one(Entity::find().filter(at(run, slot))).await? else { return Ok(None) };
        let scores = row.scores.as_deref().map(Vec::decode).transpose()?.unwrap_or_default();
        Ok(Some(Execution { scores, found_calls: row.found_calls, ..Execution::decode(&row.body)? }))
    }

    /// This covers every workspace, for the server's own clock.
    pub async fn overdue_submissions(&self, now: Timestamp) -> Result<Vec<Submission>> {
        self.all(submission::Entity::find().filter(submission::Column::Due.lte(now))).await
    }
}

impl Tx {
    /// Nobody else changes or ends it until this transaction has ended.
    pub async fn hold_submission(&self, run_id: &str) -> Result<Option<Submission>> {
        self.one(submission::Entity::find_by_id(run_id).lock_exclusive()).await
    }

    pub async fn add_submitted(&self, run: &Run, answers: &[(Slot, Execution)]) -> Result<()> {
        for batch in answers.chunks(256) {
            let row = |(slot, execution): &(Slot, Execution)| {
                let (position, repeat) = (slot.position as i64, slot.repeat as i32);
                let (body, found_calls) = (execution.encode()?, execution.found_calls);
                Ok(Model { run: run.key, position, repeat, body, found_calls, scores: None }.into_active_model())
            };
            let keep_first =
                OnConflict::columns([Column::Run, Column::Position, Column::Repeat]).do_nothing().to_owned();
            let rows = batch.iter().map(row).collect::<Result<Vec<_>>>()?;
            Entity::insert_many(rows).on_conflict(keep_first).exec_without_returning(&self.sql()).await?;
        }
        Ok(())
    }

    pub async fn score_submitted(&self, run: &Run, slot: Slot, scores: Vec<Score>) -> Result<()> {
        let change = Entity::update_many().col_expr(Column::Scores, Expr::val(scores.encode()?));
        change.filter(at(run, slot).and(Column::Scores.is_null())).exec(&self.sql()).await?;
        Ok(())
    }

    /// Deletes some of them. It is true once all are gone.
    pub async fn purge_submitted(&self, run: &Run) -> Result<bool> {
        self.purge(Entity, Column::Position, Column::Run.eq(run.key)).await
    }
}
