//! Listens on loopback for the spans of the application under test, for as long as the command runs.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use evalgate_core::limits;
use evalgate_core::trace::otlp::{self, Encoding};
use evalgate_engine::traces::Inbox;
use tokio::net::TcpListener;

use super::written::Traces;

/// This is the port that OTLP over HTTP has by default.
const USUAL_PORT: u16 = 4318;
const USUAL_WAIT_SECONDS: f64 = 10.0;

impl Traces {
    pub fn check(self) -> Result<Self, &'static str> {
        let is_usable = self.wait_seconds.is_none_or(|seconds| seconds > 0.0 && seconds <= 3600.0);
        if is_usable { Ok(self) } else { Err("`waitSeconds` must be above 0, and at most an hour") }
    }

    pub async fn listen(self) -> Result<Arc<Inbox>, String> {
        let port = self.port.unwrap_or(USUAL_PORT);
        let refusal = |error| {
            format!("spans cannot be taken on port {port}: {error}; stop what listens there, or set another `port`")
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(refusal)?;
        let wait = Duration::from_secs_f64(self.wait_seconds.unwrap_or(USUAL_WAIT_SECONDS));
        let inbox = Arc::new(Inbox::new(format!("http://{}", listener.local_addr().map_err(refusal)?), wait));
        let routes = axum::Router::new().route("/v1/traces", axum::routing::post(take)).with_state(inbox.clone());
        tokio::spawn(
            axum::serve(listener, routes.layer(DefaultBodyLimit::max(limits::get().transcript_bytes.max)))
                .into_future(),
        );
        Ok(inbox)
    }
}

async fn take(State(inbox): State<Arc<Inbox>>, headers: HeaderMap, body: Bytes) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let encoding = header(CONTENT_TYPE).and_then(Encoding::of).unwrap_or(Encoding::Protobuf);
    let media_type = [(CONTENT_TYPE, encoding.media_type())];
    match otlp::decode(&body, encoding, header(CONTENT_ENCODING) == Some("gzip")) {
        Ok(batches) => {
            inbox.deliver(batches.into_iter().flat_map(|batch| batch.spans).collect());
            (media_type, encoding.success(None)).into_response()
        }
        Err(cause) => {
            let failure = encoding.failure(&format!("These spans cannot be read: {cause}"));
            (StatusCode::BAD_REQUEST, media_type, failure).into_response()
        }
    }
}
