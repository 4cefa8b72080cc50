//! Labels and their judges' verdicts, and finding a run's case by its id.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use super::{create, index, owned, part_of, unique};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            owned("labels")
                .col(text("evaluator_id"))
                .col(text("key"))
                .col(boolean("is_right"))
                .col(text("author"))
                .col(text_null("run_id"))
                .col(text("body"))
                .foreign_key(&mut part_of("evaluator_id", "evaluators", "id"))
                .take(),
            owned("label_scores")
                .col(text("label_id"))
                .col(text("judge"))
                .col(text("result"))
                .col(text("body"))
                .foreign_key(&mut part_of("label_id", "labels", "id"))
                .take(),
            owned("measurements").col(big_integer("due")).foreign_key(&mut part_of("id", "evaluators", "id")).take(),
        ];
        let indexes = vec![
            unique("labels", &["evaluator_id", "key"]),
            unique("label_scores", &["label_id", "judge"]),
            index("run_cases", &["run", "case_id"]),
        ];
        create(manager, tables, indexes).await
    }
}
