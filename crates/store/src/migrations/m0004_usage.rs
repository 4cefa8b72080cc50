//! Usage and budgets, and the embeddings of knowledge.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use super::{create, index, owned, part_of, unique};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            owned("daily_usage")
                .col(text("flow_id"))
                .col(text("flow_name"))
                .col(text("model"))
                .col(text("purpose"))
                .col(big_integer("calls"))
                .col(big_integer("input_tokens"))
                .col(big_integer("output_tokens"))
                .col(double("cost_usd"))
                .col(big_integer("unpriced_calls"))
                .take(),
            owned("budgets").col(double("monthly_usd")).col(boolean("blocks")).take(),
            owned("embeddings")
                .col(text("snapshot_id"))
                .col(text("key"))
                .col(blob("vectors"))
                .foreign_key(&mut part_of("snapshot_id", "snapshots", "id"))
                .take(),
        ];
        let indexes =
            vec![index("daily_usage", &["workspace_id", "created"]), unique("embeddings", &["snapshot_id", "key"])];
        create(manager, tables, indexes).await
    }
}
