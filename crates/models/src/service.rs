//! The requests of `http` and `load` steps.

use evalgate_core::{limits, redact, text};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Request, Url};
use serde_json::Value;

use crate::connection::header;
use crate::secrets::Secrets;
use crate::transport::{Reader, Whole};
use crate::{CallError, Clock, Connection};

pub struct ServiceRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Value>,
}

impl Connection {
    /// Returns the body of a 2xx reply.
    pub async fn call(&self, request: &ServiceRequest, clock: &mut Clock) -> Result<String, CallError> {
        let mut reply = Whole::for_json();
        let secrets = self.exchange(request, clock, &mut reply).await?;
        let text = String::from_utf8(reply.bytes).map_err(|_| CallError::unusable("the reply is not UTF-8 text"))?;
        Ok(secrets.scrub_answer(text))
    }

    /// Returns a file's `Content-Type` and its bytes.
    pub async fn download(&self, url: &str, clock: &mut Clock) -> Result<(Option<String>, Vec<u8>), CallError> {
        let request = ServiceRequest { method: "GET".to_owned(), url: url.to_owned(), headers: Vec::new(), body: None };
        let mut file = Download { media_type: None, body: Whole::new(limits::get().upload_bytes.max) };
        self.exchange(&request, clock, &mut file).await?;
        Ok((file.media_type, file.body.bytes))
    }

    /// Returns the secrets that the reply may repeat.
    async fn exchange(
        &self,
        request: &ServiceRequest,
        clock: &mut Clock,
        reader: &mut dyn Reader,
    ) -> Result<Secrets, CallError> {
        let built = self.build(request).map_err(CallError::rejected)?;
        // A step may carry keys of its own, in a header or in its query.
        let mut secrets = self.secrets.clone();
        let query = built.url().query_pairs().map(|(name, value)| (name.into_owned(), value.into_owned()));
        for (name, value) in
            request.headers.iter().cloned().chain(query).filter(|(name, _)| redact::is_secret_name(name))
        {
            secrets.add_header(&name, &value);
        }
        let sent = self.send(&built, clock, reader).await;
        sent.map_err(|error| CallError { message: secrets.scrub_error(error.message), ..error })?;
        Ok(secrets)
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
            _ => Ok(url),
        }
    }
}

struct Download {
    media_type: Option<String>,
    body: Whole,
}

impl Reader for Download {
    fn head(&mut self, headers: &HeaderMap) {
        self.media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).map(str::to_owned);
    }

    fn chunk(&mut self, bytes: &[u8]) -> Result<(), CallError> {
        self.body.chunk(bytes).map_err(|_| CallError::unusable(limits::get().upload_bytes.refusal("the file")))
    }

    fn reset(&mut self) -> bool {
        self.body.reset()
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
