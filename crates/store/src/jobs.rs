//! Hands slices to workers, on PostgreSQL. Claiming, heartbeats and taking over from a dead worker are apalis's work.

use std::pin::Pin;
use std::time::Duration;

use apalis::prelude::{BackendExt, WorkerBuilder, WorkerBuilderExt, WorkerError};
use apalis_postgres::{Config, PostgresStorage};
use futures::{Stream, StreamExt, stream};
use sea_orm::ConnectionTrait;
use sea_orm::sea_query::Query;
use sqlx::postgres::PgPoolOptions;
use sqlx::{Executor, PgPool};
use tokio::sync::watch;

use crate::pools::DEADLINE;
use crate::{Error, Result, Store, StoredSlice, Tx, new_id};

const POLL: Duration = Duration::from_millis(250);
const MISSED_HEARTBEATS: u32 = 3;
const WATCH: Duration = Duration::from_secs(2);

/// Checks have workers' places of their own, since someone is waiting for them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Queue {
    Checks,
    Evaluations,
}

pub struct Worker {
    pub queue: Queue,
    /// Slices at once.
    pub places: usize,
    /// How long it may be silent before others take its slices over.
    pub takeover: Duration,
    /// Makes it look for work at once.
    pub nudges: watch::Receiver<()>,
}

impl Queue {
    pub const ALL: [Self; 2] = [Self::Checks, Self::Evaluations];

    pub fn name(self) -> &'static str {
        match self {
            Self::Checks => "evalgate-checks",
            Self::Evaluations => "evalgate-evaluations",
        }
    }
}

pub(crate) async fn migrate(store: &Store) -> Result<()> {
    let pools = store.link.pools();
    PostgresStorage::setup(pools.beside.get_postgres_connection_pool()).await.map_err(failed)
}

impl Worker {
    /// Calls `work` with the id of each slice that it claims, until `stop` or until the database fails. A slice for
    /// which `work` gives false is handed out again.
    pub async fn run<F: Future<Output = bool> + Send + 'static>(
        &self,
        store: &Store,
        work: impl Fn(String) -> F + Clone + Send + Sync + 'static,
        stop: impl Future<Output = ()> + Send + 'static,
    ) -> Result<()> {
        let pools = store.link.pools();
        // Its own connection, so that a heartbeat never waits behind results.
        let options = pools.beside.get_postgres_connection_pool();
        let pool: PgPoolOptions = options.options().clone().max_connections(1);
        let pool = pool.connect_lazy_with((*options.connect_options()).clone());
        // It claims no more than it can start, or a small run would sit in one worker's buffer.
        let config = Config::default().queue(self.queue.name()).batch_size(1);
        let config =
            config.heartbeat_interval(self.takeover / MISSED_HEARTBEATS).missed_heartbeats(MISSED_HEARTBEATS as usize);
        let backend = PostgresStorage::<String>::new(&pool).with_config(config).poll_with_stream(self.moments());
        let handle = move |slice: String| {
            let finished = work(slice);
            async move { finished.await.then_some(()).ok_or_else(|| std::io::Error::other("the slice was put back")) }
        };
        let worker = WorkerBuilder::new(new_id()).backend(backend).concurrency(self.places).build(handle);
        let stop = async {
            stop.await;
            Ok::<(), WorkerError>(())
        };
        // Boxed, as the compiler cannot otherwise prove that a task which awaits it is `Send`.
        let working: Pin<Box<dyn Future<Output = _> + Send>> = Box::pin(worker.run_until(stop));
        let ended = tokio::select! {
            ended = working => ended.map_err(failed),
            () = gone_silent(&pool) => Err(failed("the database did not answer")),
        };
        tokio::spawn(async move { tokio::time::timeout(DEADLINE, pool.close()).await });
        ended
    }

    /// When to look for work.
    fn moments(&self) -> impl Stream<Item = ()> + Unpin + use<> {
        let mut moments = Box::pin(stream::unfold(self.nudges.clone(), |mut nudges| async {
            let _ = tokio::time::timeout(POLL, nudges.changed()).await;
            Some(((), nudges))
        }));
        stream::poll_fn(move |context| {
            let moment = moments.poll_next_unpin(context);
            // apalis does not ask again after an item, which would leave the next timer unset.
            if moment.is_ready() {
                context.waker().wake_by_ref();
            }
            moment
        })
    }
}

/// apalis would wait for a silent connection for ever.
async fn gone_silent(pool: &PgPool) {
    while tokio::time::timeout(DEADLINE, pool.execute("SELECT 1")).await.is_ok() {
        tokio::time::sleep(WATCH).await;
    }
}

impl Tx {
    /// apalis can push only on a connection of its own, and a run must never be committed without its jobs.
    pub(crate) async fn push_jobs(&self, slices: &[StoredSlice]) -> Result<()> {
        if !self.is_shared() {
            return Ok(());
        }
        for batch in slices.chunks(1000) {
            let mut insert = Query::insert();
            insert.into_table(("apalis", "jobs")).columns(["id", "job_type", "job", "max_attempts", "priority"]);
            for slice in batch {
                let id = ulid::Ulid::generate().to_string();
                let job = serde_json::to_vec(&slice.id)?;
                // Every run's first slices go before any run's later ones, so a small run overtakes a large one.
                let queue = slice.queue().name();
                let priority = -slice.number;
                insert
                    .values([id.into(), queue.into(), job.into(), i32::MAX.into(), priority.into()])
                    .map_err(failed)?;
            }
            self.sql().execute(&insert).await?;
        }
        Ok(())
    }

    pub async fn delete_finished_jobs(&self) -> Result<()> {
        if self.is_shared() {
            let sql = "DELETE FROM apalis.jobs WHERE status = 'Done'; \
                DELETE FROM apalis.workers WHERE last_seen < now() - interval '30 days' \
                AND NOT EXISTS (SELECT FROM apalis.jobs WHERE lock_by = workers.id)";
            self.sql().execute_unprepared(sql).await?;
        }
        Ok(())
    }
}

fn failed(cause: impl ToString) -> Error {
    Error::Jobs(cause.to_string())
}
