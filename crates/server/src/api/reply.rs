//! Replies other than plain JSON.

use std::convert::Infallible;

use axum::Json;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderName, StatusCode};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{AppendHeaders, IntoResponse, Response, Sse};
use evalgate_core::attachment::{Attachment, PDF};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use utoipa::openapi::path::Operation;
use utoipa::openapi::{Content, RefOr};
use utoipa::{PartialSchema, ToSchema};

use super::describe::{Describe, Schemas, respond, schema_of};
use crate::Error;
use crate::error::ErrorCode;
use crate::paging::Streamed;
use crate::services::Download;
use crate::services::datasets::attachments::Stored;

/// Every refusal and every failure has this shape.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Error)]
pub struct ErrorBody {
    status_code: u16,
    /// It is always false.
    success: bool,
    pub message: String,
    stack: NoStack,
    pub code: ErrorCode,
    /// Only the routes under `/v1` have it, where OpenAI's clients look for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<OpenAiError>,
    /// With `CHANGED` and `ALREADY_SAVED`, this is the record as it is now.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, serde_json::Value>>)]
    current: Option<Box<serde_json::Value>>,
}

/// It is always empty. Flowise's clients expect the field.
#[derive(Serialize, Deserialize, ToSchema)]
struct NoStack {}

#[derive(Serialize, Deserialize, ToSchema)]
pub(super) struct OpenAiError {
    message: String,
    #[serde(rename = "type")]
    kind: OpenAiErrorType,
    /// It is always null.
    param: Option<String>,
    code: ErrorCode,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum OpenAiErrorType {
    ServerError,
    InvalidRequestError,
}

impl Error {
    pub(super) fn for_openai(&self) -> OpenAiError {
        let kind = if self.status.is_server_error() {
            OpenAiErrorType::ServerError
        } else {
            OpenAiErrorType::InvalidRequestError
        };
        OpenAiError { message: self.public_message().to_owned(), kind, param: None, code: self.code }
    }

    /// Under `/v1`, it has the shape that OpenAI's clients read.
    pub(super) fn for_path(self, path: &str) -> Response {
        let addition = path.starts_with("/v1/").then(|| self.for_openai());
        self.reply(addition)
    }

    pub(super) fn reply(self, error: Option<OpenAiError>) -> Response {
        let (status_code, headers) = (self.status.as_u16(), self.headers());
        let message = self.public_message().to_owned();
        let body = ErrorBody {
            status_code,
            success: false,
            message,
            stack: NoStack {},
            code: self.code,
            error,
            current: self.current,
        };
        (self.status, headers, Json(body)).into_response()
    }

    pub(super) fn headers(&self) -> AppendHeaders<Vec<(HeaderName, String)>> {
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then(|| (WWW_AUTHENTICATE, "Bearer".to_owned()));
        AppendHeaders(self.retry_after.map(|it| (RETRY_AFTER, it.to_string())).into_iter().chain(challenge).collect())
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        self.reply(None)
    }
}

pub struct Accepted<T>(pub T);

impl<T: Serialize> IntoResponse for Accepted<T> {
    fn into_response(self) -> Response {
        (StatusCode::ACCEPTED, Json(self.0)).into_response()
    }
}

impl<T: ToSchema> Describe for Accepted<T> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        respond(operation, "202", "application/json", schema_of::<T>(schemas));
    }
}

/// Server-sent events, each with one line of data.
pub struct Events(BoxStream<'static, Event>);

impl Events {
    pub fn new(data: impl Stream<Item = String> + Send + 'static) -> Self {
        Self(data.map(|data| Event::default().data(data)).boxed())
    }

    pub fn named(events: impl Stream<Item = (&'static str, String)> + Send + 'static) -> Self {
        Self(events.map(|(name, data)| Event::default().event(name).data(data)).boxed())
    }
}

impl IntoResponse for Events {
    fn into_response(self) -> Response {
        let events = self.0.map(Ok::<_, Infallible>);
        // Without this header nginx holds the events back.
        ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response()
    }
}

impl Describe for Events {
    fn describe(operation: &mut Operation, _: &mut Schemas) {
        respond(operation, "200", "text/event-stream", String::schema());
    }
}

pub enum WholeOrStreamed<T> {
    Whole(T),
    Streamed(Events),
}

impl<T: Serialize> IntoResponse for WholeOrStreamed<T> {
    fn into_response(self) -> Response {
        match self {
            Self::Whole(whole) => Json(whole).into_response(),
            Self::Streamed(events) => events.into_response(),
        }
    }
}

impl<T: ToSchema> Describe for WholeOrStreamed<T> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        Json::<T>::describe(operation, schemas);
        if let Some(RefOr::T(response)) = operation.responses.responses.get_mut("200") {
            response.content.insert("text/event-stream".to_owned(), Content::new(Some(String::schema())).into());
        }
    }
}

impl IntoResponse for Download {
    fn into_response(self) -> Response {
        let plain = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let media_type = match self.extension.as_str() {
            "csv" => "text/csv; charset=utf-8",
            "json" => "application/json",
            // Never as a page of this origin.
            _ => "text/plain; charset=utf-8",
        };
        let mut disposition = format!("attachment; filename=\"{}.{}\"", plain(&self.name), plain(&self.extension));
        if !self.name.is_ascii() {
            let name = self.name.replace(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c), "-");
            let name = utf8_percent_encode(&name, NON_ALPHANUMERIC);
            disposition.push_str(&format!("; filename*=UTF-8''{name}.{}", plain(&self.extension)));
        }
        ([(CONTENT_TYPE, media_type), (CONTENT_DISPOSITION, &disposition)], axum::body::Body::from_stream(self.pieces))
            .into_response()
    }
}

impl Describe for Download {
    fn describe(operation: &mut Operation, _: &mut Schemas) {
        respond(operation, "200", "*/*", String::schema());
    }
}

impl IntoResponse for Stored {
    fn into_response(self) -> Response {
        let Attachment { media_type, content, .. } = self.0;
        // A PDF can hold scripts, so it is never opened as a page of this origin.
        let disposition = if media_type == PDF { "attachment; filename=\"attachment.pdf\"" } else { "inline" };
        let body = axum::body::Bytes::from_owner(content.unwrap_or_default());
        ([(CONTENT_TYPE, media_type.as_str()), (CONTENT_DISPOSITION, disposition)], body).into_response()
    }
}

impl Describe for Stored {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        Download::describe(operation, schemas);
    }
}

impl<Shape> IntoResponse for Streamed<Shape> {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, "application/json")], axum::body::Body::from_stream(self.pieces)).into_response()
    }
}

impl<Shape: ToSchema> Describe for Streamed<Shape> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        Json::<Shape>::describe(operation, schemas);
    }
}
