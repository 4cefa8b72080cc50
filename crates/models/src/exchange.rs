//! Posts JSON to a provider, and reads the JSON that comes back.

use evalgate_core::text;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, Request};
use serde_json::Value;

use crate::refusal::{FailedAttempt, refuse_error};
use crate::transport::{Reader, Whole};
use crate::wire::Call;
use crate::{CallError, Clock, Connection};

impl Connection {
    pub(crate) async fn fetch_json(&self, request: &Request, clock: &mut Clock) -> Result<Value, CallError> {
        let mut body = JsonBody { unread: Whole::for_json(), json: Value::Null };
        self.send(request, clock, &mut body).await.map(|()| body.json)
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
        let body = serde_json::to_vec(&call.body).map_err(|error| CallError::rejected(error.to_string()))?;
        *request.body_mut() = Some(body.into());
        Ok(request)
    }

    /// Scrubs before it cuts, so that no half of a secret is left.
    pub(crate) fn scrubbed(&self, error: CallError) -> CallError {
        CallError { message: text::one_line(&self.secrets.scrub_error(error.message), 700), ..error }
    }
}

struct JsonBody {
    unread: Whole,
    json: Value,
}

impl Reader for JsonBody {
    fn chunk(&mut self, bytes: &[u8]) -> Result<(), FailedAttempt> {
        self.unread.chunk(bytes)
    }

    fn end(&mut self) -> Result<(), FailedAttempt> {
        self.json = refuse_error(self.unread.json()?)?;
        Ok(())
    }

    fn reset(&mut self) -> bool {
        self.unread.reset()
    }
}
