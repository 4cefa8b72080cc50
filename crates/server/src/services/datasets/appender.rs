//! The one way by which a case becomes a row.

use std::time::Duration;

use evalgate_core::case::Case;
use evalgate_core::{limits, redact, text};
use evalgate_store::{Dataset, DatasetRow, Db, Json, Timestamp, Tx, new_ordered_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::services::catalog;
use crate::{Error, Result};

/// Ids are indexed, and PostgreSQL's index entries have a limit.
const LONGEST_ID: usize = 1000;
const IMPORT_POLL: Duration = Duration::from_millis(100);

/// Where a row came from, if not from a file or a person's hand.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct RowOrigin {
    pub source_type: Option<SourceType>,
    pub source_message_id: Option<String>,
    pub source_execution_id: Option<String>,
    pub source_trace_id: Option<String>,
    /// The revision of the application that gave the answer.
    pub source_revision: Option<String>,
    pub source_flow_id: Option<String>,
    pub source_date: Option<String>,
    pub source_feedback_id: Option<String>,
    pub source_rating: Option<String>,
    pub source_feedback_text: Option<String>,
    pub source_rejected_answer: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SourceType {
    ChatMessage,
    ChatRating,
    ChatQuestion,
    Execution,
}

/// Begins a transaction in which rows may be added to the dataset, or moved. It waits while a file is being imported.
pub(super) async fn begin_adding(app: &App, who: &Actor, id: &str) -> Result<(Tx, Dataset)> {
    loop {
        let tx = app.begin().await?;
        let dataset = super::find(&tx, who, id).await?;
        if dataset.staged_from.is_none() {
            return Ok((tx, dataset));
        }
        drop(tx);
        // The import may have died, and then its rows have to go first.
        if !app.store.purge_some().await? {
            tokio::time::sleep(IMPORT_POLL).await;
        }
    }
}

/// Makes the next rows of a dataset.
pub(super) struct RowMaker {
    dataset_id: String,
    now: Timestamp,
    pub sequence: i64,
    count: usize,
    /// How many of the rows have had a secret taken out.
    pub redacted: u64,
}

pub(super) struct Appender<'a> {
    tx: &'a Tx,
    dataset: &'a Dataset,
    maker: RowMaker,
}

impl RowMaker {
    /// `count` rows come before the first that this makes.
    pub fn new(dataset: &Dataset, sequence: i64, count: u64, now: Timestamp) -> Self {
        Self { dataset_id: dataset.id.clone(), now, sequence, count: count as usize, redacted: 0 }
    }

    pub fn row(&mut self, mut case: Case, mut origin: Option<RowOrigin>) -> Result<DatasetRow> {
        self.count += 1;
        limits::get().cases.check("the dataset", self.count).map_err(Error::too_large)?;
        self.redacted += u64::from(admit(&mut case)?);
        let texts = origin.iter_mut().flat_map(|it| [&mut it.source_feedback_text, &mut it.source_rejected_answer]);
        texts.flatten().for_each(redact::in_place);
        self.sequence += 1;
        Ok(DatasetRow {
            id: new_ordered_id(),
            created: self.now,
            updated: self.now,
            dataset_id: self.dataset_id.clone(),
            sequence: self.sequence - 1,
            case_id: Some(case.id.clone()).filter(|id| !id.is_empty()),
            source_id: origin.as_ref().and_then(|it| it.source_message_id.clone().or(it.source_execution_id.clone())),
            origin: origin.map(|origin| Json(json!(origin))),
            body: Json(case),
        })
    }
}

impl<'a> Appender<'a> {
    /// `tx` must come from `begin_adding`, or have made the dataset.
    pub async fn new(tx: &'a Tx, dataset: &'a mut Dataset, now: Timestamp) -> Result<Self> {
        tx.touch_dataset(dataset, now).await?;
        let maker = RowMaker::new(dataset, tx.next_sequence(dataset).await?, tx.row_count(dataset).await?, now);
        Ok(Self { tx, dataset, maker })
    }

    /// The cases' own ids must differ from each other.
    pub async fn add(&mut self, cases: Vec<(Case, Option<RowOrigin>)>) -> Result<Vec<DatasetRow>> {
        let rows = cases.into_iter().map(|(case, origin)| self.maker.row(case, origin)).collect::<Result<Vec<_>>>()?;
        refuse_taken(self.tx, self.dataset, rows.iter().filter_map(|row| row.case_id.as_deref()).collect()).await?;
        self.tx.insert_all(&rows).await?;
        Ok(rows)
    }

    pub async fn add_one(mut self, case: Case, origin: Option<RowOrigin>) -> Result<DatasetRow> {
        self.add(vec![(case, origin)]).await?.pop().ok_or_else(|| Error::not_found("Row"))
    }
}

/// Makes a case fit to be stored. True if that changed it.
pub(super) fn admit(case: &mut Case) -> Result<bool> {
    catalog::refuse_commands(case.all_evaluators()).map_err(Error::invalid)?;
    if case.id.len() > LONGEST_ID {
        let id = text::one_line(&case.id, 60);
        return Err(Error::invalid(format!("The case id `{id}` is over {LONGEST_ID} bytes. Shorten it.")));
    }
    Ok(redact::case(case))
}

pub(super) async fn refuse_taken(db: &Db, dataset: &Dataset, case_ids: Vec<&str>) -> Result<()> {
    let Some(row) = db.row_with_case_id(dataset, case_ids).await? else { return Ok(()) };
    let message = format!("This dataset has a case with the id `{}` already.", text::one_line(&row.body.id, 60));
    Err(Error::conflict(ErrorCode::IdTaken, message))
}
