//! Applications that run elsewhere: their revisions under test, their uploaded runs, and their traces.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use super::{create, index, key, owned, part_of, unique};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        manager.alter_table(Table::alter().table("attempts").add_column(text_null("revision")).take()).await?;
        let tables = vec![
            owned("submissions")
                .col(boolean("is_sealed"))
                .col(big_integer("due"))
                .foreign_key(&mut part_of("id", "runs", "id"))
                .take(),
            Table::create()
                .table("submitted_answers")
                .col(big_integer("run"))
                .col(big_integer("position"))
                .col(integer("repeat"))
                .col(text("body"))
                .col(boolean_null("found_calls"))
                .col(text_null("scores"))
                .primary_key(&mut key(&["run", "position", "repeat"]))
                .foreign_key(&mut part_of("run", "runs", "key"))
                .take(),
            owned("uploads").col(text("mark")).col(text("author")).foreign_key(&mut part_of("id", "runs", "id")).take(),
            owned("traces")
                .col(text("flow_id"))
                .col(text("trace_id"))
                .col(text("session_id"))
                .col(text("revision"))
                .col(big_integer("received"))
                .col(big_integer("spans"))
                .col(big_integer("bytes"))
                .col(text("question_id"))
                .col(text("answer_id"))
                .foreign_key(&mut part_of("id", "recordings", "id"))
                .take(),
            Table::create()
                .table("spans")
                .col(text("trace"))
                .col(text("span_id"))
                .col(text("body"))
                .primary_key(&mut key(&["trace", "span_id"]))
                .foreign_key(&mut part_of("trace", "traces", "id"))
                .take(),
        ];
        let indexes = vec![
            index("attempts", &["flow_id", "revision", "number"]),
            index("uploads", &["workspace_id", "mark"]),
            unique("traces", &["trace_id", "flow_id"]),
            index("traces", &["flow_id", "created", "id"]),
            index("traces", &["flow_id", "session_id", "created", "id"]),
            index("traces", &["flow_id", "revision", "created", "id"]),
            index("traces", &["received"]),
            index("messages", &["flow_id", "created", "number"]),
        ];
        manager.drop_index(Index::drop().name("messages_by_flow_id_created").to_owned()).await?;
        create(manager, tables, indexes).await
    }
}
