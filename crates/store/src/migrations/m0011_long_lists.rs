//! The indexes by which a workspace's datasets and evaluators are listed a piece at a time.

use sea_orm_migration::prelude::*;

use super::{create, index};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let indexes = ["datasets", "evaluators"].map(|table| index(table, &["workspace_id", "created", "id"]));
        create(manager, Vec::new(), indexes.into()).await
    }
}
