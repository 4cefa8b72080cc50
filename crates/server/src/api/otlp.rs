//! OTLP over HTTP. Every reply has the encoding of its request.

use std::time::Duration;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use evalgate_core::limits;
use evalgate_core::trace::otlp::{self, Encoding};
use utoipa::PartialSchema;
use utoipa::openapi::path::Operation;

use super::describe::{Describe, Schemas, respond};
use super::extract;
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::services::traces::{self, Rejected};
use crate::{Error, Result};

/// A sender that stalls must not keep its place from others.
const TIME_TO_SEND: Duration = Duration::from_secs(30);

pub(super) struct Exported(Encoding, Result<Rejected>);

pub(super) async fn export(app: App, who: Result<Actor>, request: Request) -> Exported {
    let encoding = request.headers().get(CONTENT_TYPE).and_then(|it| Encoding::of(it.to_str().ok()?));
    Exported(encoding.unwrap_or(Encoding::Json), async { take(&app, &who?, encoding, request).await }.await)
}

async fn take(app: &App, who: &Actor, encoding: Option<Encoding>, request: Request) -> Result<Rejected> {
    let _place = app.intake.admit(who).await?;
    let unsupported = |message| Error::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, ErrorCode::Invalid, message);
    let encoding = encoding.ok_or_else(|| unsupported("Send spans as application/x-protobuf or application/json."))?;
    let is_gzipped =
        match request.headers().get(CONTENT_ENCODING).map(|it| it.as_bytes().to_ascii_lowercase()).as_deref() {
            None | Some(b"identity") => false,
            Some(b"gzip") => true,
            Some(_) => return Err(unsupported("Send spans as they are, or with gzip.")),
        };
    let limit = limits::get().transcript_bytes;
    let reading = extract::bytes(request, limit.max, || limit.refusal("The request"));
    let body = tokio::time::timeout(TIME_TO_SEND, reading).await.map_err(|_| Error::busy())??;
    traces::take(app, who, move || otlp::decode(&body, encoding, is_gzipped)).await
}

impl IntoResponse for Exported {
    fn into_response(self) -> Response {
        let Self(encoding, outcome) = self;
        let media_type = [(CONTENT_TYPE, encoding.media_type())];
        match outcome {
            Ok(Rejected { spans, reasons }) => {
                (media_type, encoding.success((spans > 0).then(|| (spans, reasons.join(" "))))).into_response()
            }
            Err(error) => {
                let body = encoding.failure(error.public_message());
                (error.status, error.headers(), media_type, body).into_response()
            }
        }
    }
}

impl Describe for Exported {
    fn describe(operation: &mut Operation, _: &mut Schemas) {
        respond(operation, "200", "*/*", String::schema());
    }
}
