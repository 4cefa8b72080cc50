//! Stores a file's rows in short transactions. Readers see all of them or none.

use std::time::Duration;

use evalgate_core::hash::Hasher;
use evalgate_core::{Problem, hashed, redact, text};
use evalgate_store::{Dataset, DatasetRow, Timestamp, Tx};
use futures::TryStreamExt;
use serde::Deserialize;
use tokio::sync::mpsc;
use utoipa::IntoParams;

use super::appender::{self, RowMaker};
use super::upload::Upload;
use super::{DatasetView, refuse_stale, view};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::permissions::Permission;
use crate::services::gate::lock::{self, Part};
use crate::{Error, Result};

/// A transaction ends at whichever of these comes first.
const BATCH_ROWS: usize = 2048;
const BATCH_BYTES: usize = 2 << 20;
/// An import whose file is slow to read shows this often that it is alive.
const HEARTBEAT: Duration = Duration::from_secs(5);

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct Replacement {
    /// Only the rows that came with the last such file are replaced. Those that were added since stay, after the file's.
    #[serde(default)]
    keep_added: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Create,
    Append,
    Replace { keeps_added: bool },
}

struct Import<'a> {
    app: &'a App,
    who: &'a Actor,
    mode: Mode,
    /// The dataset as it was when the import began.
    begun: Dataset,
    now: Timestamp,
}

/// What a replacement finds in the dataset.
#[derive(Default)]
struct Earlier {
    /// The hash of the rows that go. Those that are disabled count too, as they can be switched on again.
    replaced: Hasher,
    /// How many of those someone has edited since they were imported.
    edited: u64,
    /// Each row that stays has its id, and the id under which a file would have its case.
    kept: Vec<(String, String)>,
}

struct Staged {
    maker: RowMaker,
    hasher: Hasher,
    notes: Vec<String>,
}

pub(super) async fn create(app: &App, who: &Actor, mut dataset: Dataset, upload: Upload) -> Result<DatasetView> {
    let tx = app.begin().await?;
    tx.insert_unseen(&mut dataset).await?;
    import(app, who, (tx, dataset), Mode::Create, upload).await
}

pub async fn add_rows(app: &App, who: &Actor, id: &str, upload: Upload) -> Result<DatasetView> {
    who.need(Permission::DatasetsCreate)?;
    import(app, who, appender::begin_adding(app, who, id).await?, Mode::Append, upload).await
}

pub async fn replace_rows(
    app: &App,
    who: &Actor,
    id: &str,
    replacement: Replacement,
    upload: Option<Upload>,
) -> Result<DatasetView> {
    who.need(Permission::DatasetsCreate).and(who.need(Permission::DatasetsDelete))?;
    let upload = upload.ok_or_else(|| Error::invalid("Send a file, or `csvFile`."))?;
    let (tx, dataset) = appender::begin_adding(app, who, id).await?;
    refuse_stale(&tx, who, &dataset).await?;
    import(app, who, (tx, dataset), Mode::Replace { keeps_added: replacement.keep_added }, upload).await
}

async fn import(
    app: &App,
    who: &Actor,
    (tx, mut begun): (Tx, Dataset),
    mode: Mode,
    upload: Upload,
) -> Result<DatasetView> {
    let first = tx.begin_import(&mut begun).await?;
    tx.commit().await?;
    let import = Import { app, who, mode, begun, now: app.now() };
    let outcome = Box::pin(import.run(first, upload)).await;
    if outcome.is_err() {
        let tx = app.begin().await?;
        tx.abandon_import(&import.begun).await?;
        tx.commit().await?;
    }
    app.discarded.notify_one();
    let (dataset, notes) = outcome?;
    Ok(DatasetView { notes, ..view(&app.db(), dataset).await? })
}

impl Import<'_> {
    async fn run(&self, first: i64, upload: Upload) -> Result<(Dataset, Vec<String>)> {
        let earlier = self.with_heartbeat(self.earlier()).await?;
        let staying = match self.mode {
            Mode::Append => self.app.db().row_count(&self.begun).await?,
            Mode::Create | Mode::Replace { .. } => earlier.kept.len() as u64,
        };
        let staged = self.stage(RowMaker::new(&self.begun, first, staying, self.now), upload).await?;
        self.finish(earlier, staged).await
    }

    async fn earlier(&self) -> Result<Earlier> {
        let mut earlier = Earlier::default();
        let Mode::Replace { keeps_added } = self.mode else { return Ok(earlier) };
        let db = self.app.db();
        let imported = db.time_of_import(&self.begun).await?;
        let mut pieces = db.scroll_rows(&self.begun).pieces(None);
        while let Some(rows) = pieces.try_next().await? {
            for row in rows {
                if keeps_added && Some(row.created) != imported {
                    earlier.kept.push((row.id.clone(), super::portable_id(&row)));
                } else {
                    earlier.edited += u64::from(keeps_added && row.updated != row.created);
                    earlier.replaced.add(&hashed::case(&row.body));
                }
            }
        }
        Ok(earlier)
    }

    async fn stage(&self, maker: RowMaker, upload: Upload) -> Result<Staged> {
        let (sender, mut batches) = mpsc::channel(1);
        let reader = tokio::task::spawn_blocking(move || read_batches(upload, maker, &sender));
        while let Some(rows) = self.with_heartbeat(async { Ok(batches.recv().await) }).await? {
            let (tx, dataset) = self.resume().await?;
            if self.mode == Mode::Append {
                appender::refuse_taken(&tx, &dataset, rows.iter().filter_map(|row| row.case_id.as_deref()).collect())
                    .await?;
            }
            tx.insert_all(&rows).await?;
            tx.commit().await?;
        }
        reader.await?
    }

    async fn finish(
        &self,
        earlier: Earlier,
        Staged { maker, hasher, mut notes }: Staged,
    ) -> Result<(Dataset, Vec<String>)> {
        let (tx, mut dataset) = self.resume().await?;
        let is_replacement = matches!(self.mode, Mode::Replace { .. });
        if is_replacement {
            refuse_stale(&tx, self.who, &dataset).await?;
        }
        // Sending the same rows again changes no test set, so a lock allows it.
        let is_same =
            is_replacement && dataset.revision == self.begun.revision && earlier.replaced.finish() == hasher.finish();
        if !is_same && self.mode != Mode::Create {
            lock::protect(self.app, &tx, self.who, Part::Rows(&dataset.id)).await?;
        }
        tx.finish_import(&mut dataset, &self.who.workspace, self.mode != Mode::Append, self.now).await?;
        let mut kept = 0;
        for (id, case_id) in &earlier.kept {
            // A case that was added here and has since been put into the file is the file's.
            if tx.row_with_case_id(&dataset, vec![case_id]).await?.is_none() {
                tx.move_row(&dataset, id, maker.sequence + kept as i64).await?;
                kept += 1;
            }
        }
        tx.commit().await?;
        notes.extend(redact::note(maker.redacted));
        notes.extend(
            (kept > 0).then(|| format!("The dataset keeps {} that came from elsewhere.", text::count(kept, "row"))),
        );
        let edited = text::count(earlier.edited, "row");
        notes.extend(
            (earlier.edited > 0).then(|| format!("This replaced edits that were made on the server to {edited}.")),
        );
        Ok((dataset, notes))
    }

    /// Begins the import's next transaction.
    async fn resume(&self) -> Result<(Tx, Dataset)> {
        let tx = self.app.begin().await?;
        let message = "Nothing was imported: the dataset was deleted meanwhile, or the import stalled. Try again.";
        let dataset = tx.continue_import(&self.begun).await?;
        Ok((tx, dataset.ok_or_else(|| Error::conflict(ErrorCode::DatasetChanged, message))?))
    }

    async fn with_heartbeat<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = std::pin::pin!(work);
        loop {
            match tokio::time::timeout(HEARTBEAT, &mut work).await {
                Ok(outcome) => return outcome,
                Err(_) => self.resume().await?.0.commit().await?,
            }
        }
    }
}

/// It blocks.
fn read_batches(upload: Upload, mut maker: RowMaker, batches: &mpsc::Sender<Vec<DatasetRow>>) -> Result<Staged> {
    let send = |rows| batches.blocking_send(rows).map_err(|_| Problem::new("the upload was given up"));
    let mut hasher = Hasher::default();
    let (mut rows, mut bytes, mut refusal) = (Vec::new(), 0, None);
    let reading = upload.read(&mut |case| {
        let row = maker.row(case, None).map_err(|error| Problem::new(refusal.insert(error).message.clone()))?;
        bytes += hasher.add(&hashed::case(&row.body));
        rows.push(row);
        if rows.len() == BATCH_ROWS || bytes > BATCH_BYTES {
            bytes = 0;
            send(std::mem::take(&mut rows))?;
        }
        Ok(())
    });
    let notes = reading.map_err(|error| refusal.unwrap_or(error))?.notes;
    send(rows)?;
    Ok(Staged { maker, hasher, notes })
}
