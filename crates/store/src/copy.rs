//! Copies one store into another, of either kind. A backup, a restore and a move to PostgreSQL are all this.

use sea_orm::entity::prelude::*;
use sea_orm::sea_query::{ExprTrait, Query};
use sea_orm::{IntoActiveModel, Iterable, QueryOrder, QuerySelect, QueryTrait};

use crate::entities::*;
use crate::{DEFAULT_WORKSPACE, Db, Error, Result, Store, Timestamp, Tx};

const PAGE_ROWS: u64 = 128;

/// Calls `$job::<Table>($argument…)` for each table, parents first, and lists the tables' names with the results.
/// `counters` and the job queue are left out, as they hold nothing that lasts.
macro_rules! each_table {
    ($job:ident$arguments:tt) => {
        each_table!($job$arguments, setting workspace user token role member api_key audit_entry credential share
            dataset dataset_row evaluator knowledge_base snapshot source_text embeddings flow version attempt schedule
            delivery recording message feedback daily_usage budget run run_case execution cached_reply slice
            label label_score measurement live_scoring live_score former_name staff_rating attachment tool_listing submission submitted_answer upload trace span)
    };
    ($job:ident$arguments:tt, $($table:ident)*) => {
        vec![$(($table::Entity.table_name(), Box::pin($job::<$table::Entity>$arguments).await?)),*]
    };
}

/// How many rows each table has.
pub type Census = Vec<(&'static str, u64)>;

impl Store {
    /// Copies this store as it is at one moment, while it may be in use. `target` must be new, and gets all or nothing.
    pub async fn copy_to(&self, target: &Store) -> Result<Census> {
        let to = target.patient().begin().await?;
        // A server that has merely been started has left a workspace, the check of its key, and a set-up link.
        let is_new = |(table, rows): (&str, u64)| {
            rows == 0 || matches!((table, rows), ("tokens", _) | ("settings" | "workspaces", 1))
        };
        if !to.census().await?.into_iter().all(is_new) {
            return Err(Error::Occupied);
        }
        to.sql().execute_unprepared("DELETE FROM tokens; DELETE FROM settings; DELETE FROM workspaces").await?;
        let from = self.patient().snapshot().await?;
        let census = each_table!(copy(&from, &to));
        if to.is_shared() {
            let sql =
                "SELECT setval(pg_get_serial_sequence('runs', 'key'), COALESCE(MAX(key), 0) + 1, false) FROM runs";
            to.sql().execute_unprepared(sql).await?;
        }
        to.push_jobs(&to.all_slices().await?).await?;
        to.commit().await?;
        Ok(census)
    }

    /// Leaves one workspace, its members and the owner in a copy.
    pub async fn keep_only(&self, kept: &Workspace) -> Result<()> {
        let tx = self.begin().await?;
        tx.delete_where::<workspace::Entity>(workspace::Column::Id.ne(&kept.id)).await?;
        let members = Query::select().column(member::Column::UserId).from(member::Entity).to_owned();
        tx.delete_where::<user::Entity>(user::Column::IsOwner.eq(false).and(user::Column::Id.not_in_subquery(members)))
            .await?;
        token::Entity::delete_many().exec(&tx.sql()).await?;
        if kept.id != DEFAULT_WORKSPACE {
            let name = if kept.name.eq_ignore_ascii_case("Default") { "First" } else { "Default" }.to_owned();
            tx.insert(&Workspace { id: DEFAULT_WORKSPACE.into(), created: Timestamp(0), name, default_judge: None })
                .await?;
        }
        tx.commit().await?;
        // Deleted rows would otherwise stay readable in the file's free pages.
        Ok(self.link.pools().writer.execute_unprepared("VACUUM").await.map(drop)?)
    }
}

impl Db {
    pub async fn census(&self) -> Result<Census> {
        Ok(each_table!(count(self)))
    }
}

async fn count<E: EntityTrait<Model: Sync>>(db: &Db) -> Result<u64> {
    db.count(E::find()).await
}

async fn copy<E: EntityTrait<Model: IntoActiveModel<E::ActiveModel>>>(from: &Db, to: &Tx) -> Result<u64> {
    let key = || E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column);
    let holds_files = E::default().table_name() == attachment::Entity.table_name();
    let page_rows = if holds_files { 1 } else { PAGE_ROWS };
    let mut last = None;
    let mut copied = 0;
    loop {
        let page = key().fold(E::find(), QueryOrder::order_by_asc).limit(page_rows);
        let page =
            page.apply_if(last.take(), |page, last: Expr| page.filter(Expr::tuple(key().map(Expr::col)).gt(last)));
        let rows = from.all(page).await?;
        let Some(row) = rows.last() else { return Ok(copied) };
        last = Some(Expr::tuple(key().map(|column| Expr::val(row.get(column)))));
        copied += rows.len() as u64;
        E::insert_many(rows.into_iter().map(IntoActiveModel::into_active_model))
            .exec_without_returning(&to.sql())
            .await?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn every_table_is_copied() {
        let folder = tempfile::tempdir().unwrap();
        let db = Store::open(folder.path()).await.unwrap().read();
        let rows = db.query("SELECT name FROM sqlite_master WHERE type = 'table'", []).await.unwrap();
        let mut tables: Vec<String> = rows.iter().map(|row| row.try_get("", "name").unwrap()).collect();
        let census = db.census().await.unwrap();
        tables.retain(|table| census.iter().all(|(copied, _)| copied != table));
        tables.sort();
        assert_eq!(tables, ["counters", "seaql_migrations", "sqlite_sequence"]);
    }
}
