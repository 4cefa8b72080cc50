//! The requests of `http` and `load` steps.

use std::sync::{Mutex, PoisonError};

use cookie_store::CookieStore;
use evalgate_core::{limits, text};
use reqwest::header::{CONTENT_TYPE, COOKIE, HeaderMap, HeaderValue, SET_COOKIE};
use reqwest::{Method, Request, Url};
use serde_json::Value;

use crate::connection::header;
use crate::events::{self, Event};
use crate::pieces::{Pieces, Relay};
use crate::refusal::FailedAttempt;
use crate::secrets::Secrets;
use crate::transport::{Reader, Whole};
use crate::{CallError, Clock, Connection};

pub struct ServiceRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Value>,
}

/// What ties a request to the others of its execution.
#[derive(Clone, Copy, Default)]
pub struct Visit<'a> {
    pub cookies: Option<&'a Cookies>,
    pub traceparent: Option<&'a str>,
    pub pieces: Option<Pieces<'a>>,
}

/// The cookies that applications have set during one execution.
#[derive(Default)]
pub struct Cookies(Mutex<CookieStore>);

impl Cookies {
    /// It is `None` if there is nothing to add to the step's `own` header.
    fn header_for(&self, url: &Url, own: Option<&HeaderValue>) -> Option<String> {
        let store = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let kept: Vec<String> = store.get_request_values(url).map(|(name, value)| format!("{name}={value}")).collect();
        let own = own.and_then(|own| own.to_str().ok()).map(str::to_owned);
        (!kept.is_empty()).then(|| Vec::from_iter(own.into_iter().chain(kept)).join("; "))
    }

    fn keep(&self, url: &Url, headers: &HeaderMap) {
        let mut store = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        for cookie in headers.get_all(SET_COOKIE).iter().filter_map(|cookie| cookie.to_str().ok()) {
            // A browser also passes over a cookie that it cannot take.
            let _ = store.parse(cookie, url);
        }
    }
}

/// A 2xx reply of a service.
pub struct ServiceReply {
    /// The body, without the secrets of its request.
    pub text: String,
    /// Whether the body repeated one of those secrets.
    pub is_redacted: bool,
    pub secrets: Secrets,
    media_type: Option<String>,
}

impl ServiceReply {
    /// A reply that stands in for a real one.
    pub fn stub(text: String) -> Self {
        Self { text, is_redacted: false, secrets: Secrets::default(), media_type: None }
    }

    pub fn is_event_stream(&self) -> bool {
        events::is_event_stream(self.media_type.as_deref(), &self.text)
    }

    /// The server-sent events of the body, or else its lines.
    pub fn events(&self) -> Vec<Event> {
        if self.is_event_stream() { events::of_event_stream(&self.text) } else { events::of_lines(&self.text) }
    }
}

impl Connection {
    /// Returns the body of a 2xx reply.
    pub async fn call(&self, request: &ServiceRequest, clock: &mut Clock) -> Result<String, CallError> {
        self.fetch(request, clock).await.map(|reply| reply.text)
    }

    /// Like `call`, with what else is known of the reply.
    pub async fn fetch(&self, request: &ServiceRequest, clock: &mut Clock) -> Result<ServiceReply, CallError> {
        self.visit(request, Visit::default(), clock).await
    }

    /// Like `fetch`, for a request that is one of several to an application.
    pub async fn visit(
        &self,
        request: &ServiceRequest,
        visit: Visit<'_>,
        clock: &mut Clock,
    ) -> Result<ServiceReply, CallError> {
        let (mut built, secrets) = self.prepare(request)?;
        let url = built.url().clone();
        let mut added = Vec::from_iter(visit.traceparent.map(|parent| ("traceparent", parent.to_owned())));
        added.extend(
            visit
                .cookies
                .and_then(|cookies| cookies.header_for(&url, built.headers().get(COOKIE)))
                .map(|it| ("cookie", it)),
        );
        for (name, value) in added {
            let (name, value) = header(name, &value).map_err(CallError::rejected)?;
            built.headers_mut().insert(name, value);
        }
        let relay = visit.pieces.map(|pieces| Relay::new(pieces, secrets.clone()));
        let mut reply = ApplicationReply { body: Whole::for_json(), url, cookies: visit.cookies, relay };
        self.exchange(&built, &secrets, clock, &mut reply).await?;
        let Whole { bytes, media_type, .. } = reply.body;
        let mut text = String::from_utf8(bytes).map_err(|_| CallError::unusable("the reply is not UTF-8 text"))?;
        Ok(ServiceReply { is_redacted: secrets.scrub(&mut text), text, secrets, media_type })
    }

    /// Returns a file's `Content-Type` and its bytes.
    pub async fn download(&self, url: &str, clock: &mut Clock) -> Result<(Option<String>, Vec<u8>), CallError> {
        let request = ServiceRequest { method: "GET".to_owned(), url: url.to_owned(), headers: Vec::new(), body: None };
        let mut file = Download(Whole::new(limits::get().upload_bytes.max));
        let (built, secrets) = self.prepare(&request)?;
        self.exchange(&built, &secrets, clock, &mut file).await?;
        Ok((file.0.media_type, file.0.bytes))
    }

    /// Also returns the secrets that the reply may repeat.
    fn prepare(&self, request: &ServiceRequest) -> Result<(Request, Secrets), CallError> {
        let built = self.build(request).map_err(CallError::rejected)?;
        // A step may carry keys of its own, in a header or in its query.
        let mut secrets = self.secrets.clone();
        let query = built.url().query_pairs().map(|(name, value)| (name.into_owned(), value.into_owned()));
        request.headers.iter().cloned().chain(query).for_each(|(name, value)| secrets.learn(&name, &value));
        Ok((built, secrets))
    }

    async fn exchange(
        &self,
        request: &Request,
        secrets: &Secrets,
        clock: &mut Clock,
        reader: &mut dyn Reader,
    ) -> Result<(), CallError> {
        let sent = self.send(request, clock, reader).await;
        sent.map_err(|error| CallError { message: secrets.scrub_error(error.message), ..error })
    }

    fn build(&self, step: &ServiceRequest) -> Result<Request, String> {
        let method = Method::from_bytes(step.method.as_bytes()).map_err(|error| error.to_string())?;
        let mut request = Request::new(method, self.resolve(&step.url)?);
        for (name, value) in &step.headers {
            let (name, value) = header(name, value)?;
            if self.base_url.is_some() && name == reqwest::header::HOST {
                return Err("a step with a `connection` cannot set the header `host`".to_owned());
            }
            request.headers_mut().insert(name, value);
        }
        request.headers_mut().extend(self.headers.clone());
        if let Some(body) = &step.body {
            let default = if body.is_string() { "text/plain; charset=utf-8" } else { "application/json" };
            let media = request.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(default));
            let encoded = encode(body, &media.to_str().unwrap_or_default().to_lowercase());
            *request.body_mut() = Some(encoded.into());
        }
        Ok(request)
    }

    /// A connection's key goes only to addresses under its base.
    fn resolve(&self, written: &str) -> Result<Url, String> {
        let url = Url::options().base_url(self.base_url.as_ref()).parse(written.trim_start_matches('/'));
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(
            "`url` is not an http:// or https:// address; to use a value as the address itself, write {{ value | safe }}",
        )?;
        match &self.base_url {
            Some(base) if url.origin() != base.origin() || !format!("{}/", url.path()).starts_with(base.path()) => {
                Err(format!("`url` is not under the `baseUrl` of the connection `{}`", self.name))
            }
            Some(base) => Ok(with_query_of(base, url)),
            None => Ok(url),
        }
    }
}

/// Joining a path to a base drops the base's query, which often holds an API's version or its key.
fn with_query_of(base: &Url, mut url: Url) -> Url {
    for (name, value) in base.query_pairs() {
        if url.query_pairs().all(|(own, _)| own != name) {
            url.query_pairs_mut().append_pair(&name, &value);
        }
    }
    url
}

struct ApplicationReply<'a> {
    body: Whole,
    url: Url,
    cookies: Option<&'a Cookies>,
    relay: Option<Relay<'a>>,
}

impl Reader for ApplicationReply<'_> {
    fn head(&mut self, headers: &HeaderMap) {
        self.body.head(headers);
        self.cookies.inspect(|cookies| cookies.keep(&self.url, headers));
        self.relay.take_if(|_| {
            self.body.media_type.as_ref().is_some_and(|it| it.split(';').next() == Some("application/json"))
        });
    }

    fn chunk(&mut self, bytes: &[u8]) -> Result<(), FailedAttempt> {
        self.body.chunk(bytes)?;
        self.relay.iter_mut().for_each(|relay| relay.read(&self.body.bytes));
        Ok(())
    }

    fn end(&mut self) -> Result<(), FailedAttempt> {
        self.relay.iter_mut().for_each(|relay| relay.finish(&self.body.bytes));
        Ok(())
    }

    fn reset(&mut self) -> bool {
        let has_passed_on = self.relay.as_ref().is_some_and(|relay| relay.has_passed_on);
        self.relay.iter_mut().for_each(Relay::restart);
        self.body.reset() && !has_passed_on
    }
}

struct Download(Whole);

impl Reader for Download {
    fn head(&mut self, headers: &HeaderMap) {
        self.0.head(headers);
    }

    fn chunk(&mut self, bytes: &[u8]) -> Result<(), FailedAttempt> {
        self.0.chunk(bytes).map_err(|_| CallError::unusable(limits::get().upload_bytes.refusal("the file")).into())
    }

    fn reset(&mut self) -> bool {
        self.0.reset()
    }
}

fn encode(body: &Value, media_type: &str) -> String {
    match body {
        Value::Object(fields) if media_type.starts_with("application/x-www-form-urlencoded") => {
            let pairs = fields.iter().map(|(name, value)| (name, text::of_json(value)));
            url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
        }
        Value::String(text) if !media_type.contains("json") => text.clone(),
        // JSON that the author wrote out as text.
        Value::String(text)
            if text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<Value>(text).is_ok() =>
        {
            text.clone()
        }
        json => json.to_string(),
    }
}
