//! Slices and counters, and the indexes by which old traffic is found.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use super::{create, index, owned, part_of};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            owned("slices")
                .col(text("run_id"))
                .col(text("round"))
                .col(integer("number"))
                .col(big_integer("first"))
                .col(big_integer("past"))
                .col(boolean("is_check"))
                .col(boolean("retries_errors"))
                .col(text("holder"))
                .col(boolean("is_done"))
                .col(boolean("is_cancelled"))
                .col(text("reasons"))
                .foreign_key(&mut part_of("run_id", "runs", "id"))
                .take(),
            Table::create()
                .table("counters")
                .col(text("id").primary_key())
                .col(big_integer("ends"))
                .col(big_integer("attempts"))
                .take(),
        ];
        let indexes = vec![
            index("slices", &["run_id", "is_done"]),
            index("messages", &["created"]),
            index("recordings", &["created"]),
        ];
        create(manager, tables, indexes).await
    }
}
