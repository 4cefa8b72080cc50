//! Ratings of answers. Whoever may ask a flow may rate what it said.

use evalgate_store::{ChatMessage, Feedback, Period, new_id};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{ANSWER, admit};
use crate::access::{Actor, Caller};
use crate::app::App;
use crate::error::ErrorCode;
use crate::paging::{Listing, Paging};
use crate::services::catalog::{self, Verb};
use crate::{Error, Result, input};

const LONGEST_COMMENT: usize = 10_000;

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Rating {
    ThumbsUp,
    ThumbsDown,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewFeedback {
    pub message_id: String,
    pub rating: Rating,
    pub content: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct FeedbackChange {
    rating: Option<Rating>,
    content: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct FeedbackFilter {
    start_date: Option<String>,
    end_date: Option<String>,
    /// The type is `THUMBS_UP`, `THUMBS_DOWN`, or both.
    feedback_type: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FeedbackView {
    pub id: String,
    pub chatflowid: String,
    pub chat_id: String,
    pub message_id: String,
    #[schema(value_type = Rating)]
    pub rating: String,
    pub content: Option<String>,
    pub created_date: String,
}

impl Rating {
    pub fn name(self) -> &'static str {
        match self {
            Self::ThumbsUp => "THUMBS_UP",
            Self::ThumbsDown => "THUMBS_DOWN",
        }
    }

    /// Reads a query's list, with commas or as JSON.
    pub(super) fn names(written: Option<&str>) -> Result<Vec<String>> {
        let names = written.unwrap_or_default().split([',', '[', ']', '"', ' ']).filter(|name| !name.is_empty());
        names.map(|name| input::read::<Self>(&name.into()).map(|rating| rating.name().to_owned())).collect()
    }
}

impl From<Feedback> for FeedbackView {
    fn from(Feedback { id, created, flow_id, message_id, chat_id, rating, content, .. }: Feedback) -> Self {
        Self { id, chatflowid: flow_id, chat_id, message_id, rating, content, created_date: created.to_string() }
    }
}

pub async fn list(
    app: &App,
    who: &Actor,
    flow_id: &str,
    filter: FeedbackFilter,
    paging: Paging,
) -> Result<Listing<FeedbackView>> {
    let flow = catalog::open_flow(&app.db(), who, flow_id, Verb::View).await?;
    let (from, to) = input::span(filter.start_date.as_deref(), filter.end_date.as_deref())?;
    let ratings = Rating::names(filter.feedback_type.as_deref())?;
    let period = Period { from, to, before: None };
    let (found, total) = app.db().feedback(&flow, &ratings, &period, paging.page()?).await?;
    Ok(paging.listing(found.into_iter().map(FeedbackView::from), total))
}

pub async fn create(app: &App, caller: Caller, request: NewFeedback) -> Result<FeedbackView> {
    let workspace = workspace_of(app, caller, "Message", &request.message_id).await?;
    let tx = app.begin().await?;
    let answer: ChatMessage =
        tx.find(&workspace, &request.message_id).await?.ok_or_else(|| Error::not_found("Message"))?;
    if answer.role != ANSWER {
        return Err(Error::invalid("Only an answer can be rated."));
    }
    if !tx.feedback_on(std::slice::from_ref(&answer)).await?.is_empty() {
        return Err(Error::conflict(
            ErrorCode::AlreadyRated,
            "This answer is rated already. Change that rating instead.",
        ));
    }
    let feedback = Feedback {
        id: new_id(),
        created: app.now(),
        workspace_id: workspace,
        flow_id: answer.flow_id,
        message_id: answer.id,
        chat_id: answer.chat_id,
        rating: request.rating.name().to_owned(),
        content: comment(request.content)?,
    };
    tx.insert(&feedback).await?;
    tx.commit().await?;
    Ok(feedback.into())
}

pub async fn update(app: &App, caller: Caller, id: &str, request: FeedbackChange) -> Result<FeedbackView> {
    let workspace = workspace_of(app, caller, "Feedback", id).await?;
    let tx = app.begin().await?;
    let mut feedback: Feedback = tx.find(&workspace, id).await?.ok_or_else(|| Error::not_found("Feedback"))?;
    feedback.rating = request.rating.map_or(feedback.rating, |rating| rating.name().to_owned());
    feedback.content = comment(request.content.or(feedback.content))?;
    tx.update(&feedback).await?;
    tx.commit().await?;
    Ok(feedback.into())
}

fn comment(content: Option<String>) -> Result<Option<String>> {
    if content.as_ref().is_some_and(|content| content.chars().count() > LONGEST_COMMENT) {
        return Err(Error::too_large(format!("`content` can be at most {LONGEST_COMMENT} characters.")));
    }
    Ok(input::filled(content))
}

/// The workspace of a message or a rating, if the caller may use its flow.
async fn workspace_of(app: &App, caller: Caller, what: &str, id: &str) -> Result<String> {
    let flow_id = app.db().flow_id_of(id).await?.unwrap_or_default();
    match admit(app, caller, &flow_id).await {
        Ok(admitted) => Ok(admitted.flow.workspace_id),
        Err(refusal) if refusal.status == Error::not_found(what).status => Err(Error::not_found(what)),
        Err(refusal) => Err(refusal),
    }
}
