//! Hands out readers and transactions. `sqlite` and `postgres` open them.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sea_orm::{
    AccessMode, ConnectionTrait, DatabaseConnection, DatabaseExecutor, DatabaseTransaction, DbBackend, IsolationLevel,
    QueryResult, SqliteTransactionMode, Statement, TransactionOptions, TransactionTrait, Value,
};

use crate::text::WithoutNul;
use crate::{Result, postgres};

/// Long enough for another process to import the largest dataset.
pub(crate) const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Store {
    /// One connection: there is one writer at a time, and a pool queues fairly where a lock does not.
    pub(crate) writer: DatabaseConnection,
    /// For `begin_beside`. On SQLite it is the writer.
    pub(crate) beside: DatabaseConnection,
    pub(crate) readers: DatabaseConnection,
    pub(crate) changes: Arc<AtomicU64>,
}

pub struct Db(Handle);

enum Handle {
    Pool(DatabaseConnection),
    Transaction(DatabaseTransaction),
}

/// Rolls back unless it is committed.
pub struct Tx {
    db: Db,
    /// Counts its commit, if it took its turn.
    changes: Option<Arc<AtomicU64>>,
}

impl Store {
    /// Whether several servers and workers can use it at once.
    pub fn is_shared(&self) -> bool {
        self.read().is_shared()
    }

    pub fn read(&self) -> Db {
        Db(Handle::Pool(self.readers.clone()))
    }

    /// How many transactions of `begin` this process has committed. None where others make such changes too.
    pub fn changes(&self) -> Option<u64> {
        (!self.is_shared()).then(|| self.changes.load(Ordering::SeqCst))
    }

    /// Sees the store as it was at its first query, whatever is written meanwhile.
    pub(crate) async fn snapshot(&self) -> Result<Db> {
        let options = TransactionOptions {
            isolation_level: self.is_shared().then_some(IsolationLevel::RepeatableRead),
            access_mode: self.is_shared().then_some(AccessMode::ReadOnly),
            sqlite_transaction_mode: None,
        };
        Ok(Db(Handle::Transaction(self.readers.begin_with_options(options).await?)))
    }

    /// These take turns, across processes too, so what one has read still holds when it commits.
    pub async fn begin(&self) -> Result<Tx> {
        let tx = Tx { db: begin_on(&self.writer).await?, changes: Some(self.changes.clone()) };
        if self.is_shared() {
            tx.sql().execute_unprepared(postgres::TAKE_TURN).await?;
        }
        Ok(tx)
    }

    /// Need not wait its turn, so it must hold what it relies on. It is for results and traffic.
    pub async fn begin_beside(&self) -> Result<Tx> {
        Ok(Tx { db: begin_on(&self.beside).await?, changes: None })
    }

    /// Folds SQLite's write-ahead log into the database, so that the one file holds everything.
    pub async fn close(self) -> Result<()> {
        for pool in [self.readers, self.beside, self.writer] {
            pool.close().await?;
        }
        Ok(())
    }
}

async fn begin_on(pool: &DatabaseConnection) -> Result<Db> {
    // A transaction that asks for SQLite's write lock only later fails instead of waiting.
    let options =
        TransactionOptions { sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate), ..Default::default() };
    Ok(Db(Handle::Transaction(pool.begin_with_options(options).await?)))
}

impl Db {
    pub(crate) fn is_shared(&self) -> bool {
        self.sql().get_database_backend() == DbBackend::Postgres
    }

    pub(crate) fn sql(&self) -> WithoutNul<'_> {
        WithoutNul(match &self.0 {
            Handle::Pool(pool) => DatabaseExecutor::Connection(pool),
            Handle::Transaction(transaction) => DatabaseExecutor::Transaction(transaction),
        })
    }

    /// For the few queries that read better as SQL. Placeholders are `$1`, `$2`.
    pub(crate) async fn query(&self, sql: &str, values: impl IntoIterator<Item = Value>) -> Result<Vec<QueryResult>> {
        let statement = Statement::from_sql_and_values(self.sql().get_database_backend(), sql, values);
        Ok(self.sql().query_all_raw(statement).await?)
    }
}

impl Tx {
    pub async fn commit(self) -> Result<()> {
        let Handle::Transaction(transaction) = self.db.0 else { return Ok(()) };
        let committed = transaction.commit().await;
        // One that reports a failure may have been stored all the same.
        if let Some(changes) = self.changes {
            changes.fetch_add(1, Ordering::SeqCst);
        }
        Ok(committed?)
    }
}

impl Deref for Tx {
    type Target = Db;

    fn deref(&self) -> &Db {
        &self.db
    }
}
