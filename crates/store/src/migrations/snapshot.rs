//! Gives a new SQLite store its schema in one go. Every job in CI starts with a new store, and going through the
//! migrations would be a third of a short run.

use sea_orm::ConnectionTrait;
use sea_orm_migration::MigratorTrait;

use super::Migrator;
use crate::{DEFAULT_WORKSPACE, Db, Result, Timestamp, Tx};

/// The migrations leave this schema. The test below fails if they do not, and says how to write the file anew.
const SCHEMA: &str = include_str!("snapshot.sql");

pub(super) async fn is_empty_sqlite(db: &Db) -> Result<bool> {
    Ok(!db.is_shared() && db.query("SELECT 1 FROM sqlite_master LIMIT 1", []).await?.is_empty())
}

pub(super) async fn load(tx: &Tx) -> Result<()> {
    let applied: Vec<String> =
        Migrator::migrations().iter().map(|it| format!("('{}', unixepoch())", it.name())).collect();
    let (applied, now) = (applied.join(", "), Timestamp::now().0);
    let script = format!(
        "{SCHEMA}INSERT INTO seaql_migrations (version, applied_at) VALUES {applied}; \
        INSERT INTO workspaces (id, name, created) VALUES ('{DEFAULT_WORKSPACE}', 'Default', {now})"
    );
    Ok(tx.sql().execute_unprepared(&script).await.map(drop)?)
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::Store;

    async fn texts(db: &Db, sql: &str) -> Vec<String> {
        db.query(sql, []).await.unwrap().iter().map(|row| row.try_get_by_index(0).unwrap()).collect()
    }

    async fn schema(db: &Db) -> String {
        let sql = "SELECT sql || ';' || char(10) FROM sqlite_master WHERE name NOT LIKE 'sqlite%' ORDER BY rowid";
        texts(db, sql).await.concat()
    }

    /// Every row of every table, without the times at which they were made.
    async fn rows(db: &Db) -> Vec<String> {
        let mut rows = Vec::new();
        for table in texts(db, "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name").await {
            let columns =
                format!("SELECT name FROM pragma_table_info('{table}') WHERE name NOT IN ('created', 'applied_at')");
            let columns = texts(db, &columns).await.join(r#"", ""#);
            rows.extend(
                texts(db, &format!(r#"SELECT json_array('{table}', "{columns}") FROM "{table}" ORDER BY 1"#)).await,
            );
        }
        rows
    }

    #[tokio::test]
    async fn a_new_store_is_what_the_migrations_would_make() {
        let [first, second] = [(); 2].map(|()| TempDir::new().unwrap());
        // A store with any table in it goes through the migrations.
        let url = format!("sqlite://{}?mode=rwc", Store::file_in(first.path()).display());
        Migrator::install(&sea_orm::Database::connect(url).await.unwrap()).await.unwrap();
        let migrated = Store::open(first.path()).await.unwrap().read();
        let wanted = schema(&migrated).await;
        if std::env::var_os("EVALGATE_TEST_RECORD").is_some() {
            return std::fs::write("src/migrations/snapshot.sql", wanted).unwrap();
        }
        let new = Store::open(second.path()).await.unwrap().read();
        assert!(schema(&new).await == wanted, "snapshot.sql is out of date; run this test with EVALGATE_TEST_RECORD=1");
        assert_eq!(rows(&new).await, rows(&migrated).await);
    }
}
