//! Hands out readers and transactions. `sqlite` and `postgres` open them.

use std::ops::Deref;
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
}

pub struct Db(Handle);

enum Handle {
    Pool(DatabaseConnection),
    Transaction(DatabaseTransaction),
}

/// Rolls back unless it is committed.
pub struct Tx(Db);

impl Store {
    /// Whether several servers and workers can use it at once.
    pub fn is_shared(&self) -> bool {
        self.read().is_shared()
    }

    pub fn read(&self) -> Db {
        Db(Handle::Pool(self.readers.clone()))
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
        let tx = begin_on(&self.writer).await?;
        if self.is_shared() {
            tx.sql().execute_unprepared(postgres::TAKE_TURN).await?;
        }
        Ok(tx)
    }

    /// Need not wait its turn, so it must hold what it relies on. It is for results and traffic.
    pub async fn begin_beside(&self) -> Result<Tx> {
        begin_on(&self.beside).await
    }

    /// Folds SQLite's write-ahead log into the database, so that the one file holds everything.
    pub async fn close(self) -> Result<()> {
        for pool in [self.readers, self.beside, self.writer] {
            pool.close().await?;
        }
        Ok(())
    }
}

async fn begin_on(pool: &DatabaseConnection) -> Result<Tx> {
    // A transaction that asks for SQLite's write lock only later fails instead of waiting.
    let options =
        TransactionOptions { sqlite_transaction_mode: Some(SqliteTransactionMode::Immediate), ..Default::default() };
    Ok(Tx(Db(Handle::Transaction(pool.begin_with_options(options).await?))))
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
