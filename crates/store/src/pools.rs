//! A store's connections, and the deadline on every call to PostgreSQL.
//!
//! A connection that has gone silent keeps its place in its pool for good. So one missed deadline replaces all pools.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use sea_orm::{ConnAcquireErr, DatabaseConnection, DbErr};

/// How long one call waits for PostgreSQL, including the wait for a connection or for its turn.
pub(crate) const DEADLINE: Duration = Duration::from_secs(15);

pub(crate) struct Pools {
    /// One connection: there is one writer at a time, and a pool queues fairly where a lock does not.
    pub writer: DatabaseConnection,
    /// For `begin_beside`. On SQLite it is the writer.
    pub beside: DatabaseConnection,
    pub readers: DatabaseConnection,
}

type Reopen = Arc<dyn Fn() -> Pools + Send + Sync>;

/// Leads to the pools that are in use now.
#[derive(Clone)]
pub(crate) struct Link {
    current: Arc<RwLock<Arc<Pools>>>,
    /// Without it, calls have no deadline.
    reopen: Option<Reopen>,
}

impl Pools {
    pub async fn close(&self) -> Result<(), DbErr> {
        for pool in [&self.readers, &self.beside, &self.writer] {
            pool.close_by_ref().await?;
        }
        Ok(())
    }

    /// Sends away whoever waits at any of the pools, without waiting for one pool after another.
    async fn close_at_once(&self) {
        futures::future::join_all([&self.readers, &self.beside, &self.writer].map(|pool| pool.close_by_ref())).await;
    }
}

impl Link {
    pub fn without_deadline(pools: Pools) -> Self {
        Self { current: Arc::new(RwLock::new(Arc::new(pools))), reopen: None }
    }

    pub fn with_deadline(open: impl Fn() -> Pools + Send + Sync + 'static) -> Self {
        Self { current: Arc::new(RwLock::new(Arc::new(open()))), reopen: Some(Arc::new(open)) }
    }

    /// The same pools, for work that may rightly take long.
    pub fn patient(&self) -> Self {
        Self { current: self.current.clone(), reopen: None }
    }

    pub fn is_patient(&self) -> bool {
        self.reopen.is_none()
    }

    pub fn pools(&self) -> Arc<Pools> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// `used` are the pools that `call` has its connection from.
    pub async fn in_time<T>(
        &self,
        used: &Arc<Pools>,
        call: impl Future<Output = Result<T, DbErr>>,
    ) -> Result<T, DbErr> {
        let Some(reopen) = &self.reopen else { return call.await };
        if let Ok(outcome) = tokio::time::timeout(DEADLINE, call).await {
            return outcome;
        }
        let mut current = self.current.write().unwrap_or_else(PoisonError::into_inner);
        if Arc::ptr_eq(&current, used) {
            let silent = std::mem::replace(&mut *current, Arc::new(reopen()));
            tokio::spawn(async move { tokio::time::timeout(DEADLINE, silent.close_at_once()).await });
        }
        Err(DbErr::ConnectionAcquire(ConnAcquireErr::Timeout))
    }
}
