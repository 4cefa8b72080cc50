//! People and their rights, connections, datasets, evaluators and knowledge.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use super::{create, index, owned, part_of, records, unique};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = vec![
            records("settings").col(text("value")).take(),
            records("users")
                .col(text_uniq("email"))
                .col(text("name"))
                .col(text("password_hash"))
                .col(boolean("is_owner"))
                .take(),
            records("tokens")
                .col(text("purpose"))
                .col(big_integer("expires"))
                .col(text_null("email"))
                .col(text_null("workspace_id"))
                .col(text_null("role_id"))
                .col(text_null("issuer"))
                .take(),
            owned("roles").col(text("name")).col(text("permissions")).take(),
            owned("members")
                .col(text("user_id"))
                .col(text("role_id"))
                .foreign_key(&mut part_of("user_id", "users", "id"))
                .take(),
            owned("api_keys")
                .col(big_integer("updated"))
                .col(text("name"))
                .col(text_uniq("hash"))
                .col(text("prefix"))
                .col(text("permissions"))
                .take(),
            owned("audit_entries")
                .col(text("actor"))
                .col(text("action"))
                .col(text("target_id"))
                .col(text("details"))
                .take(),
            owned("credentials")
                .col(big_integer("updated"))
                .col(text("name"))
                .col(text("prices"))
                .col(text("sealed"))
                .take(),
            owned("shares")
                .col(text("credential_id"))
                .foreign_key(&mut part_of("credential_id", "credentials", "id"))
                .take(),
            owned("datasets")
                .col(big_integer("updated"))
                .col(text("name"))
                .col(text("description"))
                .col(big_integer("revision"))
                .take(),
            records("dataset_rows")
                .col(big_integer("updated"))
                .col(text("dataset_id"))
                .col(big_integer("sequence"))
                .col(text_null("case_id"))
                .col(text_null("source_id"))
                .col(text_null("origin"))
                .col(text("body"))
                .foreign_key(&mut part_of("dataset_id", "datasets", "id"))
                .take(),
            owned("evaluators").col(big_integer("updated")).col(text("body")).take(),
            owned("knowledge_bases").col(big_integer("updated")).col(text("name")).col(text("snapshot_id")).take(),
            owned("snapshots")
                .col(text("base_id"))
                .col(text("hash"))
                .col(text("splitting"))
                .col(text("sources"))
                .take(),
            owned("source_texts").col(text("text")).take(),
        ];
        // Most rows have neither, and then cost these indexes nothing.
        let where_given =
            |column| unique("dataset_rows", &["dataset_id", column]).and_where(Expr::col(column).is_not_null()).take();
        let indexes = vec![
            unique("members", &["workspace_id", "user_id"]),
            index("audit_entries", &["workspace_id", "created"]),
            unique("credentials", &["workspace_id", "name"]),
            unique("shares", &["workspace_id", "credential_id"]),
            index("dataset_rows", &["dataset_id", "sequence"]),
            where_given("case_id"),
            where_given("source_id"),
            unique("knowledge_bases", &["workspace_id", "name"]),
            index("snapshots", &["base_id"]),
        ];
        create(manager, tables, indexes).await
    }
}
