//! Rows by hand: adding, editing, ordering and deleting them.

use std::collections::HashMap;

use evalgate_core::attachment::Attachment;
use evalgate_core::case::{Case, Message};
use evalgate_core::conversation::{MOST_TURNS, SimulatedUser, ToolMock, Turn};
use evalgate_core::evaluator::Evaluator;
use evalgate_core::redact;
use evalgate_store::{Dataset, DatasetRow, Db, Json};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::appender::{self, Appender, RowOrigin};
use super::{DatasetView, EDITORS, attachments, conclude};
use crate::access::Actor;
use crate::app::App;
use crate::permissions::Permission;
use crate::services::Deleted;
use crate::services::gate::lock::{self, Part};
use crate::{Error, Result, input, revision};

/// In a change, what is absent stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RowChange {
    /// A new row goes into this dataset.
    pub dataset_id: Option<String>,
    input: Option<String>,
    /// The expected answer.
    #[serde(alias = "expected")]
    output: Option<String>,
    case_id: Option<String>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    vars: Option<Map<String, Value>>,
    history: Option<Vec<Message>>,
    tags: Option<Vec<String>>,
    evaluators: Option<Vec<Evaluator>>,
    enabled: Option<bool>,
    turns: Option<Vec<Turn>>,
    /// Null takes the simulated user away.
    #[serde(default, deserialize_with = "input::present")]
    simulated_user: Option<Option<SimulatedUser>>,
    tool_mocks: Option<Vec<ToolMock>>,
    /// Each is as `POST /attachments` returned it.
    attachments: Option<Vec<Attachment>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RowView {
    id: String,
    dataset_id: String,
    input: String,
    output: String,
    sequence_no: i64,
    needs_expected_answer: bool,
    case_id: Option<String>,
    #[schema(value_type = HashMap<String, Value>)]
    vars: Map<String, Value>,
    history: Vec<Message>,
    tags: Vec<String>,
    evaluators: Vec<Evaluator>,
    enabled: bool,
    turns: Vec<Turn>,
    simulated_user: Option<SimulatedUser>,
    tool_mocks: Vec<ToolMock>,
    attachments: Vec<Attachment>,
    /// Something that looked like a secret became `[redacted]`.
    is_redacted: bool,
    revision: String,
    #[serde(flatten)]
    origin: RowOrigin,
    created_date: String,
    updated_date: String,
}

#[derive(Deserialize, ToSchema)]
pub struct RowIds {
    #[serde(deserialize_with = "input::list")]
    ids: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reorder {
    dataset_id: String,
    /// These are the rows that move. If a number is taken, all rows are numbered anew from 0.
    #[serde(deserialize_with = "input::list")]
    rows: Vec<RowPlace>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RowPlace {
    id: String,
    sequence_no: u32,
}

impl RowView {
    pub(super) fn new(dataset: &Dataset, row: DatasetRow) -> Self {
        let case = row.body.0;
        let reads_expected =
            case.all_evaluators().next().is_none() || case.evaluators.iter().any(Evaluator::needs_expected);
        Self {
            is_redacted: redact::has_mark(
                &json!([case.input, case.expected, case.vars, case.history, case.turns, case.tool_mocks]).to_string(),
            ),
            revision: revision::of(&case),
            id: row.id,
            dataset_id: row.dataset_id,
            sequence_no: row.sequence - dataset.first_sequence,
            needs_expected_answer: case.expectation().is_none() && reads_expected,
            input: case.input,
            output: case.expected.unwrap_or_default(),
            case_id: row.case_id,
            vars: case.vars,
            history: case.history,
            tags: case.tags,
            evaluators: case.evaluators,
            enabled: case.enabled,
            turns: case.turns,
            simulated_user: case.simulated_user,
            tool_mocks: case.tool_mocks,
            attachments: case.attachments,
            origin: row.origin.and_then(|origin| serde_json::from_value(origin.0).ok()).unwrap_or_default(),
            created_date: row.created.to_string(),
            updated_date: row.updated.to_string(),
        }
    }
}

impl RowChange {
    fn onto(self, mut case: Case) -> Result<Case> {
        // An input column with a name of its own is a variable too, and the two must not come apart.
        if let Some(input) = self.input.as_ref().filter(|_| !case.input.is_empty()) {
            case.vars
                .values_mut()
                .filter(|value| **value == *case.input)
                .for_each(|value| *value = input.as_str().into());
        }
        let case = Case {
            id: self.case_id.map_or(case.id, |id| id.trim().to_owned()),
            input: self.input.unwrap_or(case.input),
            expected: self.output.or(case.expected).filter(|output| !output.is_empty()),
            vars: self.vars.unwrap_or(case.vars),
            history: self.history.unwrap_or(case.history),
            tags: self.tags.unwrap_or(case.tags),
            evaluators: self.evaluators.unwrap_or(case.evaluators),
            enabled: self.enabled.unwrap_or(case.enabled),
            turns: self.turns.unwrap_or(case.turns),
            simulated_user: self.simulated_user.unwrap_or(case.simulated_user),
            tool_mocks: self.tool_mocks.unwrap_or(case.tool_mocks),
            attachments: self.attachments.unwrap_or(case.attachments),
        };
        if case.turns.len() > MOST_TURNS {
            return Err(Error::invalid(format!("A case can have at most {MOST_TURNS} turns.")));
        }
        input::cell("input", &case.input)?;
        input::cell("output", case.expected.as_deref().unwrap_or_default())?;
        for (name, cell) in [
            ("caseId", json!(case.id)),
            ("vars", json!(case.vars)),
            ("history", json!(case.history)),
            ("turns", json!(case.turns)),
            ("simulatedUser", json!(case.simulated_user)),
            ("toolMocks", json!(case.tool_mocks)),
        ] {
            input::cell(name, &cell.to_string())?;
        }
        Ok(case)
    }
}

pub async fn add(app: &App, who: &Actor, dataset_id: &str, request: RowChange) -> Result<RowView> {
    who.need(Permission::DatasetsCreate)?;
    let (tx, mut dataset) = appender::begin_adding(app, who, dataset_id).await?;
    let is_conversation = request.turns.is_some() || request.simulated_user.is_some();
    if request.input.is_none() && request.vars.is_none() && !is_conversation {
        return Err(Error::invalid("A row needs an `input`. To add rows from a file, send `csvFile`."));
    }
    lock::protect(app, &tx, who, Part::Rows(dataset_id)).await?;
    let mut case = request.onto(Case::default())?;
    attachments::check(&tx, who, &mut case.attachments).await?;
    let row = Appender::new(&tx, &mut dataset, app.now()).await?.add_one(case, None).await?;
    tx.commit().await?;
    Ok(RowView::new(&dataset, row))
}

pub async fn update(app: &App, who: &Actor, id: &str, request: RowChange) -> Result<RowView> {
    who.need_any(EDITORS)?;
    let tx = app.begin().await?;
    let (mut dataset, row) = find_row(&tx, who, id).await?;
    let current = RowView::new(&dataset, row.clone());
    revision::check(who, &current.revision, &current)?;
    lock::protect(app, &tx, who, Part::Rows(&dataset.id)).await?;
    let mut case = request.onto(row.body.0)?;
    attachments::check(&tx, who, &mut case.attachments).await?;
    appender::admit(&mut case)?;
    let case_id = Some(case.id.clone()).filter(|id| !id.is_empty());
    appender::refuse_taken(&tx, &dataset, case_id.as_deref().filter(|_| case_id != row.case_id).into_iter().collect())
        .await?;
    let row = DatasetRow { case_id, body: Json(case), updated: app.now(), ..row };
    tx.update(&row).await?;
    tx.touch_dataset(&mut dataset, app.now()).await?;
    tx.commit().await?;
    Ok(RowView::new(&dataset, row))
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    delete_many(app, who, RowIds { ids: vec![id.to_owned()] }).await
}

pub async fn delete_many(app: &App, who: &Actor, request: RowIds) -> Result<Deleted> {
    who.need(Permission::DatasetsDelete)?;
    let tx = app.begin().await?;
    let ids = input::distinct(request.ids);
    let mut datasets = HashMap::new();
    for id in &ids {
        let (dataset, row) = find_row(&tx, who, id).await?;
        tx.delete(&row).await?;
        datasets.insert(row.dataset_id, dataset);
    }
    for (id, mut dataset) in datasets {
        lock::protect(app, &tx, who, Part::Rows(&id)).await?;
        tx.touch_dataset(&mut dataset, app.now()).await?;
    }
    tx.commit().await?;
    Ok(Deleted { affected: ids.len() as u64 })
}

pub async fn reorder(app: &App, who: &Actor, request: Reorder) -> Result<DatasetView> {
    who.need_any(EDITORS)?;
    let (tx, mut dataset) = appender::begin_adding(app, who, &request.dataset_id).await?;
    let first = dataset.first_sequence;
    let mut moves: HashMap<String, i64> =
        request.rows.into_iter().map(|row| (row.id, first + i64::from(row.sequence_no))).collect();
    let place = |(id, old): (String, i64)| (moves.remove(&id).unwrap_or(old), old, id);
    let mut rows: Vec<(i64, i64, String)> = tx.row_order(&dataset).await?.into_iter().map(place).collect();
    if !moves.is_empty() {
        return Err(Error::not_found("Row"));
    }
    // A row that moves up goes before the one whose number it takes, and one that moves down goes after.
    rows.sort_by_key(|(new, old, _)| (*new, new.cmp(old), *old));
    let has_ties = rows.windows(2).any(|pair| pair[0].0 == pair[1].0);
    for (rank, (new, old, id)) in (first..).zip(rows) {
        let sequence = if has_ties { rank } else { new };
        if sequence != old {
            tx.move_row(&dataset, &id, sequence).await?;
        }
    }
    tx.touch_dataset(&mut dataset, app.now()).await?;
    conclude(app, tx, dataset).await
}

async fn find_row(db: &Db, who: &Actor, id: &str) -> Result<(Dataset, DatasetRow)> {
    db.row(&who.workspace, id).await?.ok_or_else(|| Error::not_found("Row"))
}
