//! Rows from what a flow was really asked.

use evalgate_core::case::Case;
use evalgate_store::{ChatMessage, Dataset, Db, Recording, Tx};
use serde::Deserialize;
use utoipa::ToSchema;

use super::appender::{Appender, RowOrigin, SourceType};
use super::rows::RowView;
use super::{DatasetChange, DatasetView, add, conclude, find};
use crate::access::Actor;
use crate::app::App;
use crate::permissions::Permission;
use crate::services;
use crate::services::catalog::{self, Verb};
use crate::services::checks::questions;
use crate::services::gate::lock::{self, Part};
use crate::services::traffic::{ANSWER, USER};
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
    /// The expected answer: by default the real one.
    output: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FromExecution {
    dataset_id: String,
    execution_id: String,
    /// The expected answer: by default the real one.
    output: Option<String>,
}

pub(super) fn need_to_add(who: &Actor) -> Result<()> {
    if who.can(Permission::DatasetsCreate) || (who.can(Permission::DatasetsUpdate) && who.can(Permission::DatasetsView))
    {
        return Ok(());
    }
    Err(Error::forbidden("This needs the permission datasets:create, or datasets:update together with datasets:view."))
}

/// The message just before an answer in its session, if that is a question.
pub(super) async fn question_of(db: &Db, answer: &ChatMessage) -> Result<Option<Case>> {
    let before = db.message_before(answer).await?.filter(|before| before.role == USER && answer.role == ANSWER);
    let Some(question) = before else { return Ok(None) };
    // A form's fields are part of what was asked.
    let recording =
        db.find::<Recording>(&answer.workspace_id, question.recording_id.as_deref().unwrap_or_default()).await?;
    Ok(Some(Case {
        input: question.content,
        vars: recording.map(|it| it.asked.0.vars).unwrap_or_default(),
        ..Case::default()
    }))
}

pub async fn from_questions(app: &App, who: &Actor, request: FromQuestions) -> Result<DatasetView> {
    who.need(Permission::DatasetsCreate)?;
    let tx = app.begin().await?;
    let most = app.config.check_count_max;
    let flow = catalog::open_flow(&tx, who, &request.flow_id, Verb::View).await?;
    let mut dataset =
        add(app, &tx, who, DatasetChange { name: request.name, description: request.description }).await?;
    if !(1..=most).contains(&request.question_ids.len()) {
        return Err(Error::invalid(format!("Pick 1 to {most} questions.")));
    }
    let row = |question: questions::Question| {
        let (date, id) = question.place?;
        let is_message = question.id.starts_with("chat:");
        let origin = RowOrigin {
            source_type: Some(if is_message { SourceType::ChatQuestion } else { SourceType::Execution }),
            source_message_id: is_message.then(|| id.clone()),
            source_execution_id: (!is_message).then_some(id),
            source_flow_id: Some(flow.id.clone()),
            source_date: Some(date.to_string()),
            ..RowOrigin::default()
        };
        Some((question.case?, Some(origin)))
    };
    let rows = questions::picked(&tx, &flow, request.question_ids).await?.into_iter().filter_map(row).collect();
    Appender::new(&tx, &mut dataset, app.now()).await?.add(rows).await?;
    conclude(tx, dataset).await
}

pub async fn from_message(app: &App, who: &Actor, request: FromMessage) -> Result<RowView> {
    need_to_add(who)?;
    let tx = app.begin().await?;
    let answer: ChatMessage = services::find(&tx, who, "Message", &request.message_id).await?;
    catalog::open_flow(&tx, who, &answer.flow_id, Verb::View).await?;
    let dataset = find(&tx, who, &request.dataset_id).await?;
    let refusal = if answer.role == ANSWER {
        "This answer has no question before it."
    } else {
        "Only an answer can be added to a test set."
    };
    let question = question_of(&tx, &answer).await?.ok_or_else(|| Error::invalid(refusal))?;
    let origin = RowOrigin {
        source_type: Some(SourceType::ChatMessage),
        source_message_id: Some(answer.id),
        source_flow_id: Some(answer.flow_id),
        source_date: Some(answer.created.to_string()),
        ..RowOrigin::default()
    };
    save(
        app,
        tx,
        who,
        dataset,
        &request.message_id,
        Case { expected: request.output.or(Some(answer.content)), ..question },
        origin,
    )
    .await
}

/// Unlike a row from a message, this one keeps the turns before the question.
pub async fn from_execution(app: &App, who: &Actor, request: FromExecution) -> Result<RowView> {
    need_to_add(who)?;
    let tx = app.begin().await?;
    let recording: Recording = services::find(&tx, who, "Execution", &request.execution_id).await?;
    catalog::open_flow(&tx, who, &recording.flow_id, Verb::View).await?;
    let dataset = find(&tx, who, &request.dataset_id).await?;
    let origin = RowOrigin {
        source_type: Some(SourceType::Execution),
        source_execution_id: Some(recording.id),
        source_flow_id: Some(recording.flow_id),
        source_date: Some(recording.created.to_string()),
        ..RowOrigin::default()
    };
    let case = Case { expected: request.output.or(recording.body.0.output), ..recording.asked.0 };
    save(app, tx, who, dataset, &request.execution_id, case, origin).await
}

/// Saving the same thing again gives the row that is there.
async fn save(
    app: &App,
    tx: Tx,
    who: &Actor,
    mut dataset: Dataset,
    source_id: &str,
    mut case: Case,
    origin: RowOrigin,
) -> Result<RowView> {
    if let Some(stored) = tx.row_from_source(&dataset, source_id).await? {
        return Ok(stored.into());
    }
    lock::protect(app, &tx, who, Part::Rows(&dataset.id)).await?;
    case.expected = input::filled(case.expected);
    input::cell("output", case.expected.as_deref().unwrap_or_default())?;
    let row = Appender::new(&tx, &mut dataset, app.now()).await?.add_one(case, Some(origin)).await?;
    tx.commit().await?;
    Ok(row.into())
}
