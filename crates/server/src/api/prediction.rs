//! Asking a flow, as Flowise's clients do it, and by webhook.

use axum::Json;
use axum::extract::Request;
use evalgate_core::knowledge::Passage;
use futures::StreamExt;
use futures::channel::mpsc;
use futures::stream::{self, BoxStream};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::openapi::path::Operation;
use utoipa::{PartialSchema, ToSchema};

use super::describe::{Describe, Schemas, accept};
use super::extract::{self, Body, Id, Sender, Unread};
use super::reply::{Events, WholeOrStreamed};
use crate::access::Caller;
use crate::app::App;
use crate::services::traffic::prediction::{self, Prediction};
use crate::services::traffic::{Answer, Chat, Turn, admit};
use crate::{Result, input};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Predicted {
    pub text: String,
    pub question: String,
    pub chat_id: Option<String>,
    pub chat_message_id: Option<String>,
    pub session_id: Option<String>,
    pub execution_id: String,
    pub source_documents: Vec<SourceDocument>,
}

/// A passage that the answer rests on.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceDocument {
    pub page_content: String,
    pub metadata: SourceMetadata,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceMetadata {
    pub source: String,
    pub source_title: Option<String>,
    pub url: Option<String>,
    pub title: String,
    pub score: f64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Streaming {
    is_streaming: bool,
}

impl Predicted {
    fn new(question: String, chat: Option<Chat>, answer: Answer) -> Self {
        let document = |passage: &Passage| {
            let Passage { source, source_title, url, title, text, score } = passage.clone();
            let metadata = SourceMetadata { source, source_title, url, title, score: score.into() };
            SourceDocument { page_content: text, metadata }
        };
        let (chat_id, session_id) = chat.map(|chat| (chat.id, chat.session_id)).unzip();
        Self {
            text: answer.text,
            question,
            chat_message_id: chat_id.is_some().then_some(answer.message_id),
            chat_id,
            session_id,
            execution_id: answer.execution_id,
            source_documents: answer.execution.cited_passages().iter().map(document).collect(),
        }
    }
}

pub(super) enum Piece {
    Token(String),
    End(Box<Result<Answer>>),
}

/// The turn is finished and recorded even if its caller has gone.
pub(super) fn pieces(app: &App, turn: Turn) -> BoxStream<'static, Piece> {
    let (sender, pieces) = mpsc::unbounded();
    let task_app = app.clone();
    app.tasks.spawn(async move {
        let answer =
            turn.run(&task_app, Some(&|token| drop(sender.unbounded_send(Piece::Token(token.to_owned()))))).await;
        drop(sender.unbounded_send(Piece::End(Box::new(answer))));
    });
    pieces.boxed()
}

pub(super) async fn predict(
    app: App,
    caller: Caller,
    id: Id,
    body: Unread<Body<Prediction>>,
) -> Result<WholeOrStreamed<Predicted>> {
    let admitted = admit(&app, caller, &id.0).await?;
    let Body(request) = body.read(&app).await?;
    let is_streamed = request.streaming == Some(true);
    let turn = prediction::ask(&app, admitted, request).await?;
    let question = turn.case.input.clone();
    let chat = turn.chat.clone();
    if !is_streamed {
        return Ok(WholeOrStreamed::Whole(Predicted::new(question, chat, turn.run(&app, None).await?)));
    }
    let events = pieces(&app, turn).flat_map(move |piece| {
        stream::iter(match piece {
            Piece::Token(token) => vec![event("token", json!(token))],
            Piece::End(answer) => match *answer {
                Ok(answer) => ending(Predicted::new(question.clone(), chat.clone(), answer)),
                Err(error) => vec![event("error", json!(error.public_message()))],
            },
        })
    });
    Ok(WholeOrStreamed::Streamed(Events::new(stream::iter([event("start", json!(""))]).chain(events))))
}

fn ending(predicted: Predicted) -> Vec<String> {
    let Predicted { question, chat_id, chat_message_id, session_id, execution_id, source_documents, .. } = predicted;
    let metadata = json!({
        "chatId": chat_id, "chatMessageId": chat_message_id, "question": question, "sessionId": session_id,
        "executionId": execution_id,
    });
    let sources = (!source_documents.is_empty()).then(|| event("sourceDocuments", json!(source_documents)));
    sources.into_iter().chain([event("metadata", metadata), event("end", json!("[DONE]"))]).collect()
}

/// Flowise's Python client deletes every `data:` in a line, so none may be left in the JSON.
fn event(name: &str, data: Value) -> String {
    json!({"event": name, "data": data}).to_string().replace("data:", "data\\u003a")
}

/// Clients ask this with no key. Every flow streams, so the answer gives away nothing about any.
pub(super) async fn is_streaming(_: Id) -> Json<Streaming> {
    Json(Streaming { is_streaming: true })
}

pub(super) async fn webhook(app: App, caller: Caller, id: Id, request: Request) -> Result<Json<Predicted>> {
    let admitted = admit(&app, caller, &id.0).await?;
    let headers =
        request.headers().iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())));
    let query = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    let parts: [Map<String, Value>; 2] =
        [headers.collect(), query.map(|(name, value)| (name.into_owned(), value.into())).collect()];
    let sender = Sender::of(&request);
    let body = extract::text(&extract::small_body(request).await?)?.to_owned();
    // Any other body is plain text, whose commas are no values.
    if body.trim_start().starts_with(['[', '{']) {
        input::count_values(body.as_bytes(), sender.most_values())?;
    }
    let turn = prediction::call_webhook(&app, admitted, parts, body).await?;
    Ok(Json(Predicted::new(turn.case.input.clone(), None, turn.run(&app, None).await?)))
}

impl Describe for Request {
    fn describe(operation: &mut Operation, _: &mut Schemas) {
        accept(operation, &["*/*"], &String::schema());
    }
}
