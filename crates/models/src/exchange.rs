//! Posts JSON to a provider, and reads the JSON that comes back.

use evalgate_core::text;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Request};
use serde_json::Value;

use crate::transport::{Whole, stated_cause};
use crate::wire::Call;
use crate::{CallError, Clock, Connection, ErrorKind};

impl Connection {
    pub(crate) async fn fetch_json(&self, request: &Request, clock: &mut Clock) -> Result<Value, CallError> {
        let mut body = Whole::for_json();
        self.send(request, clock, &mut body).await?;
        body.json().and_then(refuse_error)
    }

    pub(crate) fn post(&self, call: Call) -> Result<Request, CallError> {
        let mut url = self.base_url.clone().ok_or_else(|| CallError::rejected("this connection has no address"))?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(&call.path);
        }
        if let Some((name, value)) = call.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        let mut request = Request::new(Method::POST, url);
        *request.headers_mut() = self.headers.clone();
        request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        *request.body_mut() = Some(call.body.to_string().into());
        Ok(request)
    }

    /// Scrubs before it cuts, so that no half of a secret is left.
    pub(crate) fn scrubbed(&self, error: CallError) -> CallError {
        CallError { message: text::one_line(&self.secrets.scrub_error(error.message), 700), ..error }
    }
}

/// Gateways, and streams that have begun, report an error under a 200.
pub(crate) fn refuse_error(body: Value) -> Result<Value, CallError> {
    if body["error"].is_null() {
        return Ok(body);
    }
    Err(CallError::new(
        ErrorKind::Outage,
        format!("the reply is an error: {}", stated_cause(&body).unwrap_or("no cause given")),
    ))
}
