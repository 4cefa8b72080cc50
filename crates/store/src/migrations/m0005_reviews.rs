//! Finding a run's case by its id.

use sea_orm_migration::prelude::*;

use super::{create, index};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        create(manager, Vec::new(), vec![index("run_cases", &["run", "case_id"])]).await
    }
}
