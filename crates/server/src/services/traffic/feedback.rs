//! Ratings of answers. Whoever may ask a flow may rate what it said.

use std::collections::HashMap;

use evalgate_store::{ChatMessage, Db, Feedback, Period, StaffRating, new_id};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{ANSWER, admit};
use crate::access::{Actor, Caller, Identity};
use crate::app::App;
use crate::error::ErrorCode;
use crate::paging::{Paging, Streamed, StreamedListing};
use crate::services::catalog::{self, Verb, chats};
use crate::{Error, Result, input, revision};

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
    /// The answer is named by this, or by `traceId`.
    pub message_id: Option<String>,
    /// The id is hexadecimal. An SDK sends its spans some seconds after the answer, and until then this is a 404.
    pub trace_id: Option<String>,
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
    /// The member of the team who gave the rating. It is null for a customer's.
    pub rated_by: Option<String>,
    #[serde(default)]
    #[schema(required)]
    pub revision: String,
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

impl FeedbackView {
    fn new(
        Feedback { id, created, flow_id, message_id, chat_id, rating, content, .. }: Feedback,
        rated_by: Option<String>,
    ) -> Self {
        let revision = revision::of(&(&rating, &content));
        Self {
            id,
            chatflowid: flow_id,
            chat_id,
            message_id,
            rating,
            content,
            rated_by,
            revision,
            created_date: created.to_string(),
        }
    }
}

pub(super) async fn views(db: &Db, ratings: Vec<Feedback>) -> Result<Vec<FeedbackView>> {
    let mut authors: HashMap<_, _> =
        db.staff_ratings(&ratings).await?.into_iter().map(|it| (it.id, it.author)).collect();
    let view = |rating: Feedback| {
        let author = authors.remove(&rating.id);
        FeedbackView::new(rating, author)
    };
    Ok(ratings.into_iter().map(view).collect())
}

/// Someone who is signed in rates for the team. A key passes on what a customer thinks.
fn staff(caller: &Caller) -> Option<Actor> {
    caller.actor.as_ref().ok().filter(|who| matches!(who.identity, Identity::User { .. })).cloned()
}

pub async fn list(
    app: &App,
    who: &Actor,
    flow_id: &str,
    filter: FeedbackFilter,
    paging: Paging,
) -> Result<StreamedListing<FeedbackView>> {
    let flow = catalog::open_flow(&app.db(), who, flow_id, Verb::View).await?;
    let (from, to) = input::span(filter.start_date.as_deref(), filter.end_date.as_deref())?;
    let ratings = Rating::names(filter.feedback_type.as_deref())?;
    let period = Period { from, to, before: None };
    let found = app.db().scroll_feedback(&flow, &ratings, &period);
    let page = paging.page()?;
    let envelope = paging.envelope(&found).await?;
    let app = app.clone();
    let views = move |piece| {
        let db = app.db();
        async move { views(&db, piece).await }
    };
    Streamed::new(envelope, found.pieces(page).err_into().and_then(views)).await
}

pub async fn create(app: &App, caller: Caller, request: NewFeedback) -> Result<FeedbackView> {
    let staff = staff(&caller);
    let message_id = match (request.message_id, request.trace_id) {
        (Some(id), None) => id,
        (None, Some(id)) => {
            let who = caller.actor.as_ref().map_err(Error::clone)?;
            chats::find_trace(&app.db(), &who.workspace, &id).await?.answer_id
        }
        _ => return Err(Error::invalid("Send one of `messageId` and `traceId`.")),
    };
    let workspace = workspace_of(app, caller, "Message", &message_id).await?;
    let tx = app.begin().await?;
    let answer: ChatMessage = tx.find(&workspace, &message_id).await?.ok_or_else(|| Error::not_found("Message"))?;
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
    let author = staff.filter(|who| who.workspace == feedback.workspace_id).map(|who| who.label());
    if let Some(author) = author.clone() {
        let workspace_id = feedback.workspace_id.clone();
        tx.insert(&StaffRating { id: feedback.id.clone(), created: feedback.created, workspace_id, author }).await?;
    }
    tx.commit().await?;
    Ok(FeedbackView::new(feedback, author))
}

pub async fn update(app: &App, caller: Caller, id: &str, request: FeedbackChange) -> Result<FeedbackView> {
    let staff = staff(&caller);
    let who = caller.actor.as_ref().ok().cloned();
    let workspace = workspace_of(app, caller, "Feedback", id).await?;
    let tx = app.begin().await?;
    let mut feedback: Feedback = tx.find(&workspace, id).await?.ok_or_else(|| Error::not_found("Feedback"))?;
    let staff = staff.filter(|who| who.workspace == workspace);
    let mut rater = tx.find::<StaffRating>(&workspace, id).await?;
    if staff.is_some() && rater.is_none() {
        return Err(Error::conflict(
            ErrorCode::AlreadyRated,
            "A customer gave this rating, so the team cannot change it.",
        ));
    }
    let current = FeedbackView::new(feedback.clone(), rater.as_ref().map(|it| it.author.clone()));
    who.iter().try_for_each(|who| revision::check(who, &current.revision, &current))?;
    if let Some((rater, who)) = rater.as_mut().zip(staff) {
        rater.author = who.label();
        tx.update(rater).await?;
    }
    feedback.rating = request.rating.map_or(feedback.rating, |rating| rating.name().to_owned());
    feedback.content = comment(request.content.or(feedback.content))?;
    tx.update(&feedback).await?;
    tx.commit().await?;
    Ok(FeedbackView::new(feedback, rater.map(|it| it.author)))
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
