//! Opens a store on PostgreSQL.

use std::time::Duration;

use sea_orm::{DatabaseConnection, SqlxPostgresConnector};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection};

use crate::database::PATIENCE;
use crate::pools::{DEADLINE, Link, Pools};
use crate::{Error, Older, Result, Store, jobs, migrations};

/// The key spells `evalgate` in ASCII.
pub(crate) const TAKE_TURN: &str = "SELECT pg_advisory_xact_lock(7311138163301381221)";
pub(crate) const AWAIT_TURN: &str = "SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(7311138163301381221)";
/// A connection that has gone silent must not hold its locks for longer than this.
const LONGEST_IDLE: Duration = Duration::from_secs(20);

const FRESH: Duration = Duration::from_millis(500);

impl Store {
    /// A process that falls silent in a transaction loses it, and so its locks, after `longest_silence`, or
    /// after 20 seconds if that is sooner.
    pub async fn connect(url: &str, longest_silence: Duration, older: Older) -> Result<Self> {
        let options: PgConnectOptions = url.parse().map_err(unreachable)?;
        let options = options.application_name("evalgate").disable_statement_logging();
        // A pool would keep trying, and then say only that it had timed out.
        let first = tokio::time::timeout(DEADLINE, PgConnection::connect_with(&options)).await;
        first
            .map_err(|_| unreachable("it did not answer"))?
            .map_err(unreachable)?
            .close()
            .await
            .map_err(unreachable)?;
        let pool = move |size| pool(&options, size, longest_silence);
        let store =
            Self::new(Link::with_deadline(move || Pools { writer: pool(1), beside: pool(4), readers: pool(6) }));
        migrations::apply(&store, older).await?;
        jobs::migrate(&store).await?;
        Ok(store)
    }
}

fn pool(options: &PgConnectOptions, size: u32, longest_silence: Duration) -> DatabaseConnection {
    // Transactions rely on each statement seeing what was committed before it, whatever the server's default is.
    let settings = format!(
        "SET idle_in_transaction_session_timeout = {}; SET lock_timeout = {}; \
         SET default_transaction_isolation = 'read committed'",
        longest_silence.min(LONGEST_IDLE).as_millis(),
        // A caller that has given up must not get the lock later, and then sit on it.
        DEADLINE.as_millis(),
    );
    let pool = PgPoolOptions::new().max_connections(size).acquire_timeout(PATIENCE);
    // A restart breaks every connection. Asking each time would double the round trips of a busy one.
    let pool = pool.test_before_acquire(false).before_acquire(|connection, about| {
        Box::pin(async move {
            if about.idle_for > FRESH {
                connection.ping().await?;
            }
            Ok(true)
        })
    });
    let pool = pool.after_connect(move |connection, _| {
        let settings = sqlx::AssertSqlSafe(settings.clone());
        Box::pin(async move { connection.execute(settings).await.map(drop) })
    });
    SqlxPostgresConnector::from_sqlx_postgres_pool(pool.connect_lazy_with(options.clone()))
}

/// The URL stays out of the message, as it may hold a password.
fn unreachable(cause: impl ToString) -> Error {
    Error::Unreachable(cause.to_string())
}
