//! Hands out readers and transactions. `sqlite` and `postgres` open them.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sea_orm::{
    AccessMode, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, IsolationLevel, QueryResult,
    SqliteTransactionMode, Statement, TransactionOptions, TransactionTrait, Value,
};
use tempfile::TempDir;

use crate::pools::{Link, Pools};
use crate::statements::Statements;
use crate::{Result, postgres};

/// How long SQLite waits for another process, which may be migrating or restoring.
pub(crate) const PATIENCE: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Store {
    pub(crate) link: Link,
    changes: Arc<AtomicU64>,
    /// Holds the upgraded copy of a store that can only be read.
    pub(crate) scratch: Option<Arc<TempDir>>,
}

pub struct Db {
    link: Link,
    /// Without one, each statement takes any reader.
    transaction: Option<(DatabaseTransaction, Arc<Pools>)>,
}

/// Rolls back unless it is committed.
pub struct Tx {
    db: Db,
    /// Counts its commit, if it took its turn.
    changes: Option<Arc<AtomicU64>>,
}

impl Store {
    pub(crate) fn new(link: Link) -> Self {
        Self { link, changes: Arc::default(), scratch: None }
    }

    /// The same store with no deadlines, for a migration or a copy of the whole.
    pub(crate) fn patient(&self) -> Self {
        Self { link: self.link.patient(), ..self.clone() }
    }

    /// Whether several servers and workers can use it at once.
    pub fn is_shared(&self) -> bool {
        self.read().is_shared()
    }

    pub fn read(&self) -> Db {
        Db { link: self.link.clone(), transaction: None }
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
        self.begin_with(|pools| &pools.readers, options).await
    }

    /// These take turns, across processes too, so what one has read still holds when it commits.
    pub async fn begin(&self) -> Result<Tx> {
        let tx = Tx { db: self.begin_to_write(|pools| &pools.writer).await?, changes: Some(self.changes.clone()) };
        if self.is_shared() {
            let take_turn = if self.link.is_patient() { postgres::AWAIT_TURN } else { postgres::TAKE_TURN };
            tx.sql().execute_unprepared(take_turn).await?;
        }
        Ok(tx)
    }

    /// Need not wait its turn, so it must hold what it relies on. It is for results and traffic.
    pub async fn begin_beside(&self) -> Result<Tx> {
        Ok(Tx { db: self.begin_to_write(|pools| &pools.beside).await?, changes: None })
    }

    /// Folds SQLite's write-ahead log into the database, so that the one file holds everything.
    pub async fn close(self) -> Result<()> {
        Ok(self.link.pools().close().await?)
    }

    async fn begin_to_write(&self, pool: fn(&Pools) -> &DatabaseConnection) -> Result<Db> {
        // A transaction that asks for SQLite's write lock only later fails instead of waiting.
        let sqlite_transaction_mode = Some(SqliteTransactionMode::Immediate);
        self.begin_with(pool, TransactionOptions { sqlite_transaction_mode, ..Default::default() }).await
    }

    async fn begin_with(&self, pool: fn(&Pools) -> &DatabaseConnection, options: TransactionOptions) -> Result<Db> {
        let pools = self.link.pools();
        let transaction = self.link.in_time(&pools, pool(&pools).begin_with_options(options)).await?;
        Ok(Db { link: self.link.clone(), transaction: Some((transaction, pools)) })
    }
}

impl Db {
    pub(crate) fn is_shared(&self) -> bool {
        self.sql().get_database_backend() == DbBackend::Postgres
    }

    pub(crate) fn sql(&self) -> Statements<'_> {
        let (transaction, pools) = self.transaction.as_ref().map(|(it, pools)| (it, pools.clone())).unzip();
        Statements { link: &self.link, pools: pools.unwrap_or_else(|| self.link.pools()), transaction }
    }

    /// Reads the same store, outside any transaction.
    pub(crate) fn reader(&self) -> Db {
        Db { link: self.link.clone(), transaction: None }
    }

    /// For the few queries that read better as SQL. Placeholders are `$1`, `$2`.
    pub(crate) async fn query(&self, sql: &str, values: impl IntoIterator<Item = Value>) -> Result<Vec<QueryResult>> {
        let statement = Statement::from_sql_and_values(self.sql().get_database_backend(), sql, values);
        Ok(self.sql().query_all_raw(statement).await?)
    }
}

impl Tx {
    pub async fn commit(self) -> Result<()> {
        let Some((transaction, pools)) = self.db.transaction else { return Ok(()) };
        let committed = self.db.link.in_time(&pools, transaction.commit()).await;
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
