//! Every statement passes through here, and gets its deadline.

use std::sync::Arc;

use sea_orm::{
    ConnectionTrait, DatabaseExecutor, DatabaseTransaction, DbBackend, DbErr, ExecResult, QueryResult, Statement, Value,
};
use sea_orm_migration::async_trait::async_trait;

use crate::pools::{Link, Pools};

pub(crate) struct Statements<'a> {
    pub link: &'a Link,
    pub pools: Arc<Pools>,
    pub transaction: Option<&'a DatabaseTransaction>,
}

impl Statements<'_> {
    pub fn executor(&self) -> DatabaseExecutor<'_> {
        self.transaction.map_or(DatabaseExecutor::Connection(&self.pools.readers), DatabaseExecutor::Transaction)
    }
}

/// PostgreSQL's text cannot hold NUL, so on both databases a plain column gets U+FFFD in its place. Cases, answers and
/// step records are kept as JSON, which escapes it, and so they stay exact.
fn mended(mut statement: Statement) -> Statement {
    for value in statement.values.iter_mut().flat_map(|values| &mut values.0) {
        if let Value::String(Some(text)) = value
            && text.contains('\0')
        {
            *text = text.replace('\0', "\u{fffd}");
        }
    }
    statement
}

#[async_trait]
impl ConnectionTrait for Statements<'_> {
    fn get_database_backend(&self) -> DbBackend {
        self.executor().get_database_backend()
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        self.link.in_time(&self.pools, self.executor().execute_raw(mended(statement))).await
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        self.link.in_time(&self.pools, self.executor().execute_unprepared(sql)).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        self.link.in_time(&self.pools, self.executor().query_one_raw(mended(statement))).await
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        self.link.in_time(&self.pools, self.executor().query_all_raw(mended(statement))).await
    }
}
