//! Reading what a flow was asked and what it did: its messages, and its executions with their steps.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use evalgate_core::case::Case;
use evalgate_core::execution::{Execution, Failure};
use evalgate_core::usage::Usage;
use evalgate_store::{ChatMessage, Db, MessageFilter, Period, Recording, ServedFlow, Trace};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::feedback::{self, FeedbackView, Rating};
use super::{ANSWER, EXTERNAL, PUBLIC};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{self, Paging, Streamed, StreamedListing};
use crate::services::catalog::{self, Verb, chats};
use crate::services::find;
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
    /// The list has only the turns whose question or answer has this text, in any letter case.
    search: Option<String>,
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
    /// A question that got no answer has the reason.
    failure: Option<Failure>,
    /// It came to a public flow, from a caller with no key.
    is_public: bool,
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
    /// Only an application's execution came as a trace.
    trace_id: Option<String>,
    /// What all its steps took together.
    usage: Usage,
    asked: Case,
    #[serde(flatten)]
    execution: Execution,
    created_date: String,
}

impl MessageQuery {
    pub(super) fn filter(self) -> Result<MessageFilter> {
        let (from, to) = input::span(self.start_date.as_deref(), self.end_date.as_deref())?;
        Ok(MessageFilter {
            chat_id: self.chat_id,
            session_id: self.session_id,
            role: None,
            chat_type: None,
            numbers: None,
            period: Period { from, to, before: None },
            ratings: Rating::names(self.feedback_type.as_deref())?,
            search: self.search.map(input::search).transpose()?,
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
) -> Result<StreamedListing<MessageView>> {
    let flow = catalog::open_flow(&app.db(), who, flow_id, Verb::View).await?;
    let (db, mut filter, page) = (app.db(), query.filter()?, paging.page()?);
    let envelope = match filter.period.from.or(filter.period.to) {
        Some(_) => paging.listing([], db.narrow_messages(&flow, &mut filter).await?),
        None => paging.envelope(&db.scroll_messages(&flow, &filter)).await?,
    };
    let found = db.scroll_messages(&flow, &filter);
    let app = app.clone();
    Streamed::new(envelope, found.pieces(page).err_into().and_then(move |piece| message_views(app.db(), piece))).await
}

pub(super) async fn message_views(db: Db, messages: Vec<ChatMessage>) -> Result<Vec<MessageView>> {
    let ratings = feedback::views(&db, db.feedback_on(&messages).await?).await?;
    let mut ratings: HashMap<_, _> = ratings.into_iter().map(|it| (it.message_id.clone(), it)).collect();
    let answered: HashSet<String> =
        messages.iter().filter(|it| it.role == ANSWER).filter_map(|it| it.recording_id.clone()).collect();
    let mut views = Vec::new();
    for message in messages {
        let unanswered = match message.recording_id.as_ref().filter(|id| !answered.contains(*id)) {
            Some(id) => db.find::<Recording>(&message.workspace_id, id).await?,
            None => None,
        };
        views.push(MessageView {
            feedback: ratings.remove(&message.id),
            failure: unanswered.and_then(|recording| recording.body.0.failure),
            is_public: message.chat_type == PUBLIC,
            chat_type: EXTERNAL.to_owned(),
            id: message.id,
            role: message.role,
            chatflowid: message.flow_id,
            content: message.content,
            chat_id: message.chat_id,
            session_id: message.session_id,
            memory_type: message.memory_type,
            execution_id: message.recording_id,
            created_date: message.created.to_string(),
        });
    }
    Ok(views)
}

/// The newest first.
pub async fn executions(
    app: &App,
    who: &Actor,
    flow_id: &str,
    query: ExecutionQuery,
    paging: Paging,
) -> Result<StreamedListing<ExecutionView>> {
    let flow = Arc::new(catalog::open_flow(&app.db(), who, flow_id, Verb::View).await?);
    let (from, to) = input::span(query.start_date.as_deref(), query.end_date.as_deref())?;
    let page = paging.page_or_first(100)?;
    let found = app.db().scroll_recordings(&flow, query.start.as_deref(), &Period { from, to, before: None });
    let envelope = paging.envelope(&found).await?;
    let app = app.clone();
    let view = move |recording| execution_view(app.db(), flow.clone(), recording);
    Streamed::new(envelope, paging::views(found, Some(page), view)).await
}

pub async fn execution(app: &App, who: &Actor, flow_id: &str, id: &str) -> Result<ExecutionView> {
    let flow = catalog::open_flow(&app.db(), who, flow_id, Verb::View).await?;
    let recording = Some(find::<Recording>(&app.db(), who, "Execution", id).await?).filter(|it| it.flow_id == flow_id);
    execution_view(app.db(), Arc::new(flow), recording.ok_or_else(|| Error::not_found("Execution"))?).await
}

async fn execution_view(db: Db, flow: Arc<ServedFlow>, recording: Recording) -> Result<ExecutionView> {
    Ok(ExecutionView {
        asked: chats::asked(&db, &flow, &recording).await?,
        trace_id: db.find::<Trace>(&flow.workspace_id, &recording.id).await?.map(|trace| trace.trace_id),
        id: recording.id,
        chatflowid: recording.flow_id,
        usage: recording.body.measured_usage(),
        sha: recording.version_sha,
        start: recording.start,
        execution: recording.body.0,
        created_date: recording.created.to_string(),
    })
}
