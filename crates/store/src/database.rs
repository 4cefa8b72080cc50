//! Opens the database, and hands out readers and transactions.

use std::fs::{self, File};
use std::ops::Deref;
use std::path::Path;
use std::time::Duration;

use sea_orm::sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};
use sea_orm::{
    ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DatabaseExecutor, DatabaseTransaction, QueryResult,
    SqliteTransactionMode, Statement, TransactionOptions, TransactionTrait, Value,
};

use crate::{Error, Result, migrations};

const FILE_NAME: &str = "evalgate.db";
/// Long enough for another process to import the largest dataset.
const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Store {
    /// One connection: SQLite has one writer at a time, and a pool queues fairly where its lock does not.
    writer: DatabaseConnection,
    readers: DatabaseConnection,
}

pub struct Db(Handle);

enum Handle {
    Pool(DatabaseConnection),
    Transaction(DatabaseTransaction),
}

/// Rolls back unless it is committed.
pub struct Tx(Db);

impl Store {
    pub fn exists(folder: &Path) -> bool {
        folder.join(FILE_NAME).exists()
    }

    /// Creates the folder and the database if need be, and brings the schema up to date.
    pub async fn open(folder: &Path) -> Result<Self> {
        let unusable = |cause| Error::Folder { path: folder.to_owned(), cause };
        if !folder.exists() {
            fs::create_dir_all(folder).map_err(unusable)?;
            fs::write(folder.join(".gitignore"), "*\n").map_err(unusable)?;
        }
        // Migrations take no lock of their own, and two processes may start at once.
        let lock = File::create(folder.join("migration.lock")).map_err(unusable)?;
        let locking = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock));
        let _lock = locking.await.map_err(std::io::Error::other).flatten().map_err(unusable)?;
        let path = folder.join(FILE_NAME);
        let store = Self { writer: connect(&path, 1).await?, readers: connect(&path, 4).await? };
        migrations::apply(&store).await?;
        Ok(store)
    }

    pub fn read(&self) -> Db {
        Db(Handle::Pool(self.readers.clone()))
    }

    /// Takes the write lock at once. A transaction that asks for it only later fails instead of waiting.
    pub async fn begin(&self) -> Result<Tx> {
        let options = TransactionOptions {
            sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate),
            ..Default::default()
        };
        Ok(Tx(Db(Handle::Transaction(self.writer.begin_with_options(options).await?))))
    }

    /// Folds the write-ahead log into the database, so that the one file holds everything.
    pub async fn close(self) -> Result<()> {
        self.readers.close().await?;
        Ok(self.writer.close().await?)
    }
}

async fn connect(path: &Path, connections: u32) -> Result<DatabaseConnection> {
    let path = path.to_owned();
    // The file is named apart from the URL, in which a `?` or `%` of its path would mean something else.
    let mut options = ConnectOptions::new("sqlite://unnamed");
    options.max_connections(connections).acquire_timeout(PATIENCE).test_before_acquire(false);
    options.connect_lazy(true).sqlx_logging(false).map_sqlx_sqlite_opts(move |sqlite| {
        let sqlite = sqlite.filename(&path).create_if_missing(true).busy_timeout(PATIENCE);
        sqlite.journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full)
    });
    Ok(Database::connect(options).await?)
}

impl Db {
    pub(crate) fn sql(&self) -> DatabaseExecutor<'_> {
        match &self.0 {
            Handle::Pool(pool) => DatabaseExecutor::Connection(pool),
            Handle::Transaction(transaction) => DatabaseExecutor::Transaction(transaction),
        }
    }

    /// For the few queries that read better as SQL. Placeholders are `$1`, `$2`.
    pub(crate) async fn query(&self, sql: &str, values: impl IntoIterator<Item = Value>) -> Result<Vec<QueryResult>> {
        let statement = Statement::from_sql_and_values(self.sql().get_database_backend(), sql, values);
        Ok(self.sql().query_all_raw(statement).await?)
    }
}

impl Tx {
    pub async fn commit(self) -> Result<()> {
        if let Handle::Transaction(transaction) = self.0.0 {
            transaction.commit().await?;
        }
        Ok(())
    }
}

impl Deref for Tx {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.0
    }
}
