//! Store format 2: JSON has a version, and totals can read a case's tags without its text.
//!
//! No row is rewritten. Release 0.1.0 does not know this migration, so it refuses a store that may hold such JSON.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::text_null;

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        manager.alter_table(Table::alter().table("run_cases").add_column(text_null("tags")).take()).await
    }
}
