//! Workspaces, runs with their frozen cases and executions, and the cache of model replies.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use super::{create, index, key, part_of, records};
use crate::{DEFAULT_WORKSPACE, Timestamp};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            records("workspaces").col(text_uniq("name")).col(text_null("default_judge")).take(),
            Table::create()
                .table("runs")
                .col(big_pk_auto("key"))
                .col(text_uniq("id"))
                .col(text("workspace_id"))
                .col(text("name"))
                .col(text("purpose"))
                .col(text("series"))
                .col(integer("version"))
                .col(boolean("is_stage"))
                .col(text("status"))
                .col(text_null("stop_reason"))
                .col(big_integer("created"))
                .col(big_integer("updated"))
                .col(text("settings"))
                .col(text_null("summary"))
                .col(text_null("recipe"))
                .foreign_key(&mut part_of("workspace_id", "workspaces", "id"))
                .take(),
            Table::create()
                .table("run_cases")
                .col(big_integer("run"))
                .col(big_integer("position"))
                .col(text("case_id"))
                .col(big_integer("expected_mark"))
                .col(text("body"))
                .primary_key(&mut key(&["run", "position"]))
                .foreign_key(&mut part_of("run", "runs", "key"))
                .take(),
            // `body` is last, so that a scan of the other columns never has to read past it.
            Table::create()
                .table("executions")
                .col(big_integer("run"))
                .col(big_integer("position"))
                .col(integer("variant"))
                .col(integer("repeat"))
                .col(text("outcome"))
                .col(boolean("has_error"))
                .col(text("digest"))
                .col(text("body"))
                .primary_key(&mut key(&["run", "position", "variant", "repeat"]))
                .foreign_key(&mut part_of("run", "runs", "key"))
                .take(),
            Table::create()
                .table("cached_replies")
                .col(text("workspace_id"))
                .col(text("key"))
                .col(text("body"))
                .primary_key(&mut key(&["workspace_id", "key"]))
                .foreign_key(&mut part_of("workspace_id", "workspaces", "id"))
                .take(),
        ];
        create(manager, tables, vec![index("runs", &["workspace_id", "series"])]).await?;
        let default = [DEFAULT_WORKSPACE.into(), "Default".into(), Timestamp::now().0.into()];
        let mut insert = Query::insert();
        insert.into_table("workspaces").columns(["id", "name", "created"]).values_panic(default);
        manager.execute(insert).await
    }
}
