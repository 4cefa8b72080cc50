//! Stores turns. Those that wait at the same time share a transaction, and so one wait for the disk.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use evalgate_store::{ChatMessage, HeldFlow, Recording, Tx};
use tokio::sync::oneshot;

use crate::app::App;
use crate::services::live_scoring::scoring;
use crate::{Error, Result};

const BUSY_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Recorder {
    waiting: Mutex<Vec<(Record, oneshot::Sender<Result<()>>)>>,
    writing: tokio::sync::Mutex<()>,
    last_turn: Mutex<Option<Instant>>,
}

/// A question and its answer are numbered together, so that turns at the same time never interleave.
pub(super) struct Record {
    pub recording: Recording,
    pub messages: Vec<ChatMessage>,
}

impl Recorder {
    /// Whether a turn came in lately, and so more are likely.
    pub fn is_busy(&self) -> bool {
        self.last_turn.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|at| at.elapsed() < BUSY_FOR)
    }

    /// Returns once it is committed.
    pub(super) async fn store(&self, app: &App, record: Record) -> Result<()> {
        *self.last_turn.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
        let (done, mut outcome) = oneshot::channel();
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner).push((record, done));
        tokio::select! {
            biased;
            outcome = &mut outcome => return outcome.map_err(Error::internal)?,
            _turn = self.writing.lock() => self.write_all(app).await,
        }
        outcome.await.map_err(Error::internal)?
    }

    async fn write_all(&self, app: &App) {
        // The batch is taken only once the transaction has begun, so that it has all that came meanwhile.
        let tx = app.store.begin_beside().await;
        let batch = std::mem::take(&mut *self.waiting.lock().unwrap_or_else(PoisonError::into_inner));
        // In the order of their ids, so that two servers never wait for each other's flows.
        let mut by_flow = BTreeMap::<String, Vec<Record>>::new();
        let mut waiters = Vec::new();
        for (record, done) in batch {
            waiters.push((record.recording.flow_id.clone(), done));
            by_flow.entry(record.recording.flow_id.clone()).or_default().push(record);
        }
        let deleted = async { write(tx?, by_flow).await }.await;
        for (flow, done) in waiters {
            let _ = done.send(match &deleted {
                Ok(deleted) if deleted.contains(&flow) => Err(Error::not_found("Flow")),
                Ok(_) => Ok(()),
                Err(error) => Err(error.clone()),
            });
        }
    }
}

/// Returns the ids of the flows that have been deleted meanwhile.
async fn write(tx: Tx, by_flow: BTreeMap<String, Vec<Record>>) -> Result<Vec<String>> {
    let mut deleted = Vec::new();
    for (flow, records) in by_flow {
        let Some(HeldFlow { next_number, scored_percent }) = tx.hold_flow(&flow).await? else {
            deleted.push(flow);
            continue;
        };
        let (recordings, messages): (Vec<_>, Vec<_>) =
            records.into_iter().map(|it| (it.recording, it.messages)).unzip();
        let numbered =
            messages.into_iter().flatten().zip(next_number..).map(|(it, number)| ChatMessage { number, ..it });
        tx.insert_all(&recordings).await?;
        tx.insert_all(&numbered.collect::<Vec<_>>()).await?;
        scoring::draw(&tx, &recordings, scored_percent).await?;
    }
    tx.commit().await?;
    Ok(deleted)
}
