//! The files that cases attach, and what each MCP server was last seen to offer.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use super::{create, key, part_of};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let keyed_by = |table: &'static str, column: &'static str| {
            Table::create()
                .table(table)
                .col(text("workspace_id"))
                .col(text(column))
                .primary_key(&mut key(&["workspace_id", column]))
                .foreign_key(&mut part_of("workspace_id", "workspaces", "id"))
                .take()
        };
        let tables = vec![
            keyed_by("attachments", "hash").col(text("media_type")).col(blob("content")).take(),
            keyed_by("tool_listings", "key").col(text("body")).take(),
        ];
        create(manager, tables, Vec::new()).await
    }
}
