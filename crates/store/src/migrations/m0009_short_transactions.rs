//! What imports in short transactions need, who made a key or a rating, a flow's former names, and the indexes by which
//! long lists are read a piece at a time.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::*;

use super::{create, index, owned, part_of, unique};

#[derive(DeriveMigrationName)]
pub struct Migration;

#[async_trait::async_trait]
impl MigrationTrait for Migration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        for (table, column) in [
            ("datasets", big_integer("first_sequence").default(0).take()),
            ("datasets", big_integer_null("staged_from")),
            ("datasets", text_null("importer")),
            ("datasets", big_integer_null("importer_seen")),
            ("datasets", big_integer_null("imported")),
            ("api_keys", text_null("maker")),
            ("flows", text_null("yaml")),
            ("recordings", text_null("remembered")),
        ] {
            manager.alter_table(Table::alter().table(table).add_column(column).take()).await?;
        }
        let makers = "UPDATE api_keys SET maker = (SELECT MIN(actor) FROM audit_entries \
            WHERE audit_entries.workspace_id = api_keys.workspace_id AND target_id = api_keys.id AND action = 'key.created')";
        manager.get_connection().execute_unprepared(makers).await?;

        let tables = vec![
            owned("former_names")
                .col(text("flow_id"))
                .col(text("name"))
                .foreign_key(&mut part_of("flow_id", "flows", "id"))
                .take(),
            owned("staff_ratings").col(text("author")).foreign_key(&mut part_of("id", "feedback", "id")).take(),
        ];
        let mut indexes = vec![
            unique("former_names", &["workspace_id", "name"]),
            index("flows", &["workspace_id", "name"]),
            index("messages", &["flow_id", "created"]),
            index("feedback", &["flow_id", "created"]),
        ];
        // Rows that replace others are stored beside them for a while, so these two can no longer be unique.
        for column in ["case_id", "source_id"] {
            manager.drop_index(Index::drop().name(format!("dataset_rows_by_dataset_id_{column}")).to_owned()).await?;
            indexes
                .push(index("dataset_rows", &["dataset_id", column]).and_where(Expr::col(column).is_not_null()).take());
        }
        create(manager, tables, indexes).await
    }
}
