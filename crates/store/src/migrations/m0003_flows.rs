//! Served flows, their versions and gates, schedules, and traffic.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use super::{create, index, owned, part_of, unique};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            owned("flows")
                .col(big_integer("updated"))
                .col(text("name"))
                .col(text("kind"))
                .col(boolean("is_public"))
                .col(text_null("api_key_id"))
                .col(boolean("publish_instantly"))
                .col(text_null("draft"))
                .col(text("suite"))
                .take(),
            owned("versions")
                .col(text("flow_id"))
                .col(big_integer("number"))
                .col(text("sha"))
                .col(text("author"))
                .col(text("kind"))
                .col(text_null("run_id"))
                .col(text_null("overridden"))
                .col(text("content"))
                .foreign_key(&mut part_of("flow_id", "flows", "id"))
                .take(),
            owned("attempts")
                .col(text("flow_id"))
                .col(big_integer("number"))
                .col(text("run_id"))
                .col(text("author"))
                .col(text("subject"))
                .col(text("state"))
                .col(text_null("result"))
                .foreign_key(&mut part_of("flow_id", "flows", "id"))
                .take(),
            owned("schedules")
                .col(text("flow_id"))
                .col(text("target"))
                .col(text("cron"))
                .col(text("timezone"))
                .col(big_integer_null("due"))
                .col(text_null("sealed"))
                .col(text_null("last_run_id"))
                .col(text_null("last_error"))
                .foreign_key(&mut part_of("flow_id", "flows", "id"))
                .take(),
            owned("deliveries")
                .col(text("schedule_id"))
                .col(big_integer("due"))
                .col(integer("tries"))
                .col(text("body"))
                .foreign_key(&mut part_of("schedule_id", "schedules", "id"))
                .take(),
            owned("recordings")
                .col(text("flow_id"))
                .col(text("version_sha"))
                .col(text("start"))
                .col(text("asked"))
                .col(text("body"))
                .foreign_key(&mut part_of("flow_id", "flows", "id"))
                .take(),
            owned("messages")
                .col(text("flow_id"))
                .col(big_integer("number"))
                .col(text("role"))
                .col(text("chat_type"))
                .col(text("chat_id"))
                .col(text_null("session_id"))
                .col(text_null("memory_type"))
                .col(text_null("recording_id"))
                .col(text("content"))
                .foreign_key(&mut part_of("flow_id", "flows", "id"))
                .take(),
            owned("feedback")
                .col(text("flow_id"))
                .col(text_uniq("message_id"))
                .col(text("chat_id"))
                .col(text("rating"))
                .col(text_null("content"))
                .foreign_key(&mut part_of("flow_id", "flows", "id"))
                .foreign_key(&mut part_of("message_id", "messages", "id"))
                .take(),
        ];
        let indexes = vec![
            unique("versions", &["flow_id", "number"]),
            unique("attempts", &["flow_id", "number"]),
            index("attempts", &["run_id"]),
            index("schedules", &["due"]),
            index("recordings", &["flow_id", "created"]),
            unique("messages", &["flow_id", "number"]),
            index("messages", &["flow_id", "chat_id", "number"]),
            index("messages", &["flow_id", "session_id", "number"]),
            index("feedback", &["flow_id", "rating", "created"]),
        ];
        create(manager, tables, indexes).await
    }
}
