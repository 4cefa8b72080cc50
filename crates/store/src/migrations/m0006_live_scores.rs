//! The scoring of live answers.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use super::{create, index, owned, part_of};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            owned("live_scorings")
                .col(integer("percent"))
                .col(text("evaluator_ids"))
                .foreign_key(&mut part_of("id", "flows", "id"))
                .take(),
            owned("live_scores")
                .col(text("flow_id"))
                .col(text("version_sha"))
                .col(big_integer_null("due"))
                .col(text("evaluators"))
                .col(text_null("result"))
                .col(text("scores"))
                .foreign_key(&mut part_of("id", "recordings", "id"))
                .take(),
        ];
        let indexes = vec![index("live_scores", &["due"]), index("live_scores", &["flow_id", "created"])];
        create(manager, tables, indexes).await
    }
}
