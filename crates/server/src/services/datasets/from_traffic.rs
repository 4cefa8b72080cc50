//! Rows from what a flow was really asked.

use evalgate_core::case::Case;
use evalgate_core::evaluator::Evaluator;
use evalgate_store::{ChatMessage, Dataset, Recording, Tx};
use serde::Deserialize;
use utoipa::ToSchema;

use super::appender::{Appender, RowOrigin, SourceType, begin_adding};
use super::exchange::Exchange;
use super::rows::RowView;
use super::{DatasetChange, DatasetView, blank, conclude, find};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::permissions::Permission;
use crate::services;
use crate::services::catalog::chats::{self, ANSWER};
use crate::services::catalog::{self, Verb};
use crate::services::checks::questions;
use crate::services::gate::lock::{self, Part};
use crate::{Error, Result, input};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FromQuestions {
    flow_id: String,
    name: Option<String>,
    description: Option<String>,
    #[serde(deserialize_with = "input::list")]
    question_ids: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FromMessage {
    dataset_id: String,
    message_id: String,
    /// The expected answer. By default it is the real one, unless that was rated down.
    output: Option<String>,
    /// The case's own evaluators.
    evaluators: Option<Vec<Evaluator>>,
    /// An answer that is a row already is refused with `ALREADY_SAVED`. By default that row is returned as it is.
    only_new: Option<bool>,
}

/// The fields are as for a message.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FromExecution {
    dataset_id: String,
    execution_id: String,
    output: Option<String>,
    evaluators: Option<Vec<Evaluator>>,
    only_new: Option<bool>,
}

/// The fields are as for a message.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FromTrace {
    dataset_id: String,
    /// The id is hexadecimal.
    trace_id: String,
    output: Option<String>,
    evaluators: Option<Vec<Evaluator>>,
    only_new: Option<bool>,
}

pub(super) fn need_to_add(who: &Actor) -> Result<()> {
    if who.can(Permission::DatasetsCreate) || (who.can(Permission::DatasetsUpdate) && who.can(Permission::DatasetsView))
    {
        return Ok(());
    }
    Err(Error::forbidden("This needs the permission datasets:create, or datasets:update together with datasets:view."))
}

pub async fn from_questions(app: &App, who: &Actor, request: FromQuestions) -> Result<DatasetView> {
    who.need(Permission::DatasetsCreate)?;
    let tx = app.begin().await?;
    let most = app.config.check_count_max;
    let flow = catalog::open_flow(&tx, who, &request.flow_id, Verb::View).await?;
    let mut dataset = blank(app, who, DatasetChange { name: request.name, description: request.description })?;
    tx.insert(&dataset).await?;
    if !(1..=most).contains(&request.question_ids.len()) {
        return Err(Error::invalid(format!("Pick 1 to {most} questions.")));
    }
    let mut rows = Vec::new();
    for question in questions::picked(&tx, &flow, request.question_ids).await? {
        let Some(((date, id), case)) = question.place.zip(question.case) else { continue };
        let message = tx.find::<ChatMessage>(&who.workspace, &id).await?;
        let execution_id = message.as_ref().map_or(Some(&id), |message| message.recording_id.as_ref());
        let case = match tx.find::<Recording>(&who.workspace, execution_id.map_or("", String::as_str)).await? {
            Some(recording) => chats::asked(&tx, &flow, &recording).await?,
            None => case,
        };
        let origin = RowOrigin {
            source_type: Some(if message.is_some() { SourceType::ChatQuestion } else { SourceType::Execution }),
            source_execution_id: message.is_none().then_some(id),
            source_message_id: message.map(|message| message.id),
            source_flow_id: Some(flow.id.clone()),
            source_date: Some(date.to_string()),
            ..RowOrigin::default()
        };
        rows.push((case, Some(origin)));
    }
    Appender::new(&tx, &mut dataset, app.now()).await?.add(rows).await?;
    conclude(app, tx, dataset).await
}

pub async fn from_message(app: &App, who: &Actor, request: FromMessage) -> Result<RowView> {
    need_to_add(who)?;
    let db = app.db();
    let answer: ChatMessage = services::find(&db, who, "Message", &request.message_id).await?;
    let flow = catalog::open_flow(&db, who, &answer.flow_id, Verb::View).await?;
    find(&db, who, &request.dataset_id).await?;
    let refusal = if answer.role == ANSWER {
        "This answer has no question before it."
    } else {
        "Only an answer can be added to a test set."
    };
    let date = answer.created;
    let exchange = Exchange::of_answer(&db, &flow, answer).await?.ok_or_else(|| Error::invalid(refusal))?;
    let case = exchange.case(request.output, request.evaluators.unwrap_or_default())?;
    let (tx, dataset) = begin_adding(app, who, &request.dataset_id).await?;
    match exchange.saved_in(&tx, &dataset).await? {
        Some(row) => already_saved(RowView::new(&dataset, row), request.only_new),
        None => save(app, tx, who, dataset, case, exchange.origin(SourceType::ChatMessage, date)).await,
    }
}

pub async fn from_execution(app: &App, who: &Actor, request: FromExecution) -> Result<RowView> {
    need_to_add(who)?;
    let db = app.db();
    let recording: Recording = services::find(&db, who, "Execution", &request.execution_id).await?;
    let flow = catalog::open_flow(&db, who, &recording.flow_id, Verb::View).await?;
    let date = recording.created;
    let exchange = Exchange::of_recording(&db, &flow, recording).await?;
    let case = exchange.case(request.output, request.evaluators.unwrap_or_default())?;
    let (tx, dataset) = begin_adding(app, who, &request.dataset_id).await?;
    // A program may keep an execution beside the row of its message, as it could in release 0.1.0.
    let saved = match request.only_new {
        Some(true) => exchange.saved_in(&tx, &dataset).await?,
        _ => tx.row_from_source(&dataset, &request.execution_id).await?,
    };
    match saved {
        Some(row) => already_saved(RowView::new(&dataset, row), request.only_new),
        None => save(app, tx, who, dataset, case, exchange.origin(SourceType::Execution, date)).await,
    }
}

pub async fn from_trace(app: &App, who: &Actor, request: FromTrace) -> Result<RowView> {
    need_to_add(who)?;
    let db = app.db();
    let trace = chats::find_trace(&db, &who.workspace, &request.trace_id).await?;
    let flow = catalog::open_flow(&db, who, &trace.flow_id, Verb::View).await?;
    let exchange = Exchange::of_recording(&db, &flow, services::find(&db, who, "Trace", &trace.id).await?).await?;
    if !exchange.asked.can_be_asked() {
        return Err(Error::invalid("No span of this trace says what was asked, so it cannot become a case."));
    }
    let case = exchange.case(request.output, request.evaluators.unwrap_or_default())?;
    let (tx, dataset) = begin_adding(app, who, &request.dataset_id).await?;
    match exchange.saved_in(&tx, &dataset).await? {
        Some(row) => already_saved(RowView::new(&dataset, row), request.only_new),
        None => save(app, tx, who, dataset, case, exchange.origin(SourceType::Execution, trace.created)).await,
    }
}

fn already_saved(row: RowView, only_new: Option<bool>) -> Result<RowView> {
    if only_new == Some(true) {
        return Err(
            Error::conflict(ErrorCode::AlreadySaved, "This answer is a case of that dataset already.").showing(&row)
        );
    }
    Ok(row)
}

async fn save(app: &App, tx: Tx, who: &Actor, mut dataset: Dataset, case: Case, origin: RowOrigin) -> Result<RowView> {
    lock::protect(app, &tx, who, Part::Rows(&dataset.id)).await?;
    let row = Appender::new(&tx, &mut dataset, app.now()).await?.add_one(case, Some(origin)).await?;
    tx.commit().await?;
    Ok(RowView::new(&dataset, row))
}
