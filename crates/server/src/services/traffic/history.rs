//! Reading what a flow was asked and what it did: its messages, and its executions with their steps.

use std::collections::HashMap;

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_store::{MessageFilter, Period, Recording};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::feedback::{FeedbackView, Rating};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::services::catalog::{self, Verb};
use crate::services::{Deleted, audit, find};
use crate::{Error, Result, input};

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct MessageQuery {
    chat_id: Option<String>,
    session_id: Option<String>,
    /// The order is `ASC` (the default) or `DESC`.
    order: Option<String>,
    start_date: Option<String>,
    end_date: Option<String>,
    /// With `THUMBS_UP`, `THUMBS_DOWN` or both, the list has the answers so rated and their questions.
    feedback_type: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageView {
    id: String,
    #[schema(value_type = super::ChatRole)]
    role: String,
    chatflowid: String,
    content: String,
    chat_type: String,
    chat_id: String,
    session_id: Option<String>,
    memory_type: Option<String>,
    execution_id: Option<String>,
    feedback: Option<FeedbackView>,
    created_date: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct ExecutionQuery {
    /// This is how the flow starts.
    start: Option<String>,
    start_date: Option<String>,
    end_date: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExecutionView {
    id: String,
    chatflowid: String,
    /// This is the sha of the version that ran.
    sha: String,
    #[schema(value_type = evalgate_core::flow::Start)]
    start: String,
    asked: Case,
    #[serde(flatten)]
    execution: Execution,
    created_date: String,
}

impl From<Recording> for ExecutionView {
    fn from(Recording { id, created, flow_id, version_sha, start, asked, body, .. }: Recording) -> Self {
        Self {
            id,
            chatflowid: flow_id,
            sha: version_sha,
            start,
            asked: asked.0,
            execution: body.0,
            created_date: created.to_string(),
        }
    }
}

impl MessageQuery {
    fn filter(self) -> Result<MessageFilter> {
        let (from, to) = input::span(self.start_date.as_deref(), self.end_date.as_deref())?;
        Ok(MessageFilter {
            chat_id: self.chat_id,
            session_id: self.session_id,
            role: None,
            period: Period { from, to, before: None },
            ratings: Rating::names(self.feedback_type.as_deref())?,
            newest_first: match self.order.map(|order| order.to_uppercase()).as_deref() {
                None | Some("ASC") => false,
                Some("DESC") => true,
                Some(_) => return Err(Error::invalid("`order` must be ASC or DESC.")),
            },
        })
    }
}

pub async fn messages(
    app: &App,
    who: &Actor,
    flow_id: &str,
    query: MessageQuery,
    paging: Paging,
) -> Result<Listing<MessageView>> {
    let db = app.db();
    let (found, total) = db
        .messages(&catalog::open_flow(&db, who, flow_id, Verb::View).await?, &query.filter()?, paging.page()?)
        .await?;
    let mut ratings: HashMap<_, _> =
        db.feedback_on(&found).await?.into_iter().map(|it| (it.message_id.clone(), it)).collect();
    let views = found.into_iter().map(|message| MessageView {
        feedback: ratings.remove(&message.id).map(FeedbackView::from),
        id: message.id,
        role: message.role,
        chatflowid: message.flow_id,
        content: message.content,
        chat_type: message.chat_type,
        chat_id: message.chat_id,
        session_id: message.session_id,
        memory_type: message.memory_type,
        execution_id: message.recording_id,
        created_date: message.created.to_string(),
    });
    Ok(paging.listing(views, total))
}

/// Their ratings and executions go with them. Rows that were saved from them stay.
pub async fn delete_messages(app: &App, who: &Actor, flow_id: &str, query: MessageQuery) -> Result<Deleted> {
    let tx = app.begin().await?;
    let affected =
        tx.delete_messages(&catalog::open_flow(&tx, who, flow_id, Verb::Delete).await?, &query.filter()?).await?;
    audit::record(&tx, who, app.now(), "messages.deleted", flow_id, serde_json::json!({"count": affected})).await?;
    tx.commit().await?;
    Ok(Deleted { affected })
}

/// The newest first.
pub async fn executions(
    app: &App,
    who: &Actor,
    flow_id: &str,
    query: ExecutionQuery,
    paging: Paging,
) -> Result<Listing<ExecutionView>> {
    let flow = catalog::open_flow(&app.db(), who, flow_id, Verb::View).await?;
    let (from, to) = input::span(query.start_date.as_deref(), query.end_date.as_deref())?;
    let period = Period { from, to, before: None };
    let page = paging.page_or_first(100)?;
    let (found, total) = app.db().recordings(&flow, query.start.as_deref(), &period, Some(page)).await?;
    Ok(paging.listing(found.into_iter().map(ExecutionView::from), total))
}

pub async fn execution(app: &App, who: &Actor, flow_id: &str, id: &str) -> Result<ExecutionView> {
    catalog::open_flow(&app.db(), who, flow_id, Verb::View).await?;
    let recording: Recording = find(&app.db(), who, "Execution", id).await?;
    if recording.flow_id == flow_id { Ok(recording.into()) } else { Err(Error::not_found("Execution")) }
}
