//! The work that a server's run still has in hand. A run is going on for exactly as long as it has slices, or
//! waits for a submission.
//!
//! Results are stored only under a slice that is not done, and only by whoever took it last. So a worker that was given
//! up for dead and has come back adds nothing, and once all slices are done nothing can change the run's totals.

use sea_orm::QuerySelect;
use sea_orm::entity::prelude::*;
use sea_orm::sea_query::ExprTrait;

use crate::entities::slice::{Column, Entity};
use crate::entities::submission;
use crate::{Db, Json, Queue, Result, StoredSlice, Tx, new_id};

impl StoredSlice {
    pub fn queue(&self) -> Queue {
        if self.is_check { Queue::Checks } else { Queue::Evaluations }
    }
}

fn of_run(run_id: &str) -> Select<Entity> {
    Entity::find().filter(Column::RunId.eq(run_id))
}

fn held(slice: &StoredSlice) -> Expr {
    Column::Id.eq(&slice.id).and(Column::Holder.eq(&slice.holder))
}

impl Db {
    /// For a worker, which is given only the id.
    pub async fn slice(&self, id: &str) -> Result<Option<StoredSlice>> {
        self.one(Entity::find_by_id(id)).await
    }

    /// This covers every workspace, for a server that is starting.
    pub async fn all_slices(&self) -> Result<Vec<StoredSlice>> {
        self.all(Entity::find()).await
    }

    pub async fn slices(&self, run_id: &str) -> Result<Vec<StoredSlice>> {
        self.all(of_run(run_id)).await
    }

    pub async fn is_going(&self, run_id: &str) -> Result<bool> {
        // Slices take the place of a submission, so looking in this order cannot miss both.
        let is_awaited = self.one(submission::Entity::find_by_id(run_id)).await?.is_some();
        Ok(is_awaited || self.one(of_run(run_id)).await?.is_some())
    }

    pub async fn has_slices_to_do(&self, run_id: &str) -> Result<bool> {
        Ok(self.one(of_run(run_id).filter(Column::IsDone.eq(false))).await?.is_some())
    }

    pub async fn slices_to_do(&self, queue: Queue) -> Result<u64> {
        self.count(Entity::find().filter(Column::IsDone.eq(false).and(Column::IsCheck.eq(queue == Queue::Checks))))
            .await
    }
}

impl Tx {
    pub async fn add_slices(&self, slices: &[StoredSlice]) -> Result<()> {
        self.insert_all(slices).await?;
        self.push_jobs(slices).await
    }

    /// Makes the caller its holder, unless it is done.
    pub async fn take_slice(&self, id: &str) -> Result<Option<StoredSlice>> {
        let change = Entity::update_many().col_expr(Column::Holder, Expr::val(new_id()));
        change.filter(Column::Id.eq(id).and(Column::IsDone.eq(false))).exec(&self.sql()).await?;
        self.slice(id).await
    }

    /// Whether it is still the caller's to do. If so, it stays so until this transaction ends.
    pub async fn hold_slice(&self, slice: &StoredSlice) -> Result<bool> {
        Ok(self.one(Entity::find().filter(held(slice).and(Column::IsDone.eq(false))).lock_shared()).await?.is_some())
    }

    /// `reasons` say why any of its work was left undone.
    pub async fn finish_slice(&self, slice: &StoredSlice, reasons: &[String]) -> Result<()> {
        let change = Entity::update_many().col_expr(Column::Reasons, Expr::val(Json(reasons.to_vec())));
        self.finish(change.filter(held(slice))).await
    }

    pub async fn cancel_slices(&self, run_id: &str) -> Result<()> {
        let change = Entity::update_many().col_expr(Column::IsCancelled, Expr::val(true));
        self.finish(change.filter(Column::RunId.eq(run_id))).await
    }

    async fn finish(&self, change: sea_orm::UpdateMany<Entity>) -> Result<()> {
        change.col_expr(Column::IsDone, Expr::val(true)).filter(Column::IsDone.eq(false)).exec(&self.sql()).await?;
        Ok(())
    }

    /// Deletes the slices that were cut together with this one. False if another process has done so.
    pub async fn end_round(&self, slice: &StoredSlice) -> Result<bool> {
        Ok(self.delete_where::<Entity>(Column::RunId.eq(&slice.run_id).and(Column::Round.eq(&slice.round))).await? > 0)
    }
}
