//! Reads why a service turned a request down, and decides whether to send it again.

use std::time::{Duration, SystemTime};

use evalgate_core::connection::Provider;
use evalgate_core::{json_text, text};
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Response, StatusCode};
use serde_json::Value;

use crate::transport::{Reader, Whole};
use crate::{CallError, Connection, ErrorKind};

const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// How providers say that an account can make no more calls, by the status that they say it with.
const EXHAUSTED: &[(u16, &[&str])] = &[
    (400, &["credit balance is too low", "reached your specified API usage limits", "billing_hard_limit_reached"]),
    (403, &["used all available credits"]),
    (
        429,
        &[
            "insufficient_quota",
            "enforced_spend_limit_reached",
            "contract_spend_limit_reached",
            "billing_not_active",
            "used all available credits",
            "PerDay",
        ],
    ),
];

/// The status that goes with each type of error that Anthropic and OpenAI send inside a stream.
const ERROR_TYPES: &[(&str, u16)] = &[
    ("invalid_request_error", 400),
    ("authentication_error", 401),
    ("billing_error", 402),
    ("permission_error", 403),
    ("not_found_error", 404),
    ("request_too_large", 413),
    ("rate_limit_error", 429),
    ("rate_limit_exceeded", 429),
    ("insufficient_quota", 429),
    ("overloaded_error", 529),
];

/// One attempt that failed.
pub(crate) struct FailedAttempt {
    pub error: CallError,
    pub can_retry: bool,
    pub asked_wait: Option<Duration>,
}

impl From<CallError> for FailedAttempt {
    fn from(error: CallError) -> Self {
        Self { error, can_retry: false, asked_wait: None }
    }
}

/// What a service said, whether by its status or in a body under a 200.
struct Refusal<'a> {
    status: u16,
    message: String,
    body: &'a str,
    asked_wait: Option<Duration>,
    /// The header `x-should-retry`.
    should_retry: Option<bool>,
    /// It comes from the application under test, and not from a model's provider.
    is_from_application: bool,
}

impl Refusal<'_> {
    fn failed(self) -> FailedAttempt {
        let Self { status, mut message, asked_wait, .. } = self;
        let is_payment = status == 402 && !self.is_from_application;
        let is_passing = matches!(status, 408 | 409 | 429 | 500 | 502..=599) || (is_payment && asked_wait.is_some());
        let is_passing = is_passing || self.should_retry == Some(true);
        let phrases =
            EXHAUSTED.iter().filter(|(with, _)| *with == status && (status == 429 || !self.is_from_application));
        let is_out_of_credit = phrases.flat_map(|(_, phrases)| *phrases).any(|phrase| self.body.contains(phrase));
        let kind = if let Some(wait) = asked_wait.filter(|wait| is_passing && *wait > LONGEST_WAIT) {
            message = format!("{message} (it asks for a wait of {} s)", wait.as_secs());
            ErrorKind::Exhausted
        } else if is_out_of_credit || (is_payment && !is_passing) {
            ErrorKind::Exhausted
        } else if is_passing {
            ErrorKind::Outage
        } else {
            ErrorKind::Rejected
        };
        // An application's own 500 is a finding of the test, which a retry would hide.
        let is_invited = !self.is_from_application || status == 429 || asked_wait.is_some();
        let can_retry = kind == ErrorKind::Outage && self.should_retry.unwrap_or(is_invited);
        FailedAttempt { error: CallError { kind, status: Some(status), message }, can_retry, asked_wait }
    }
}

impl Connection {
    /// Reads a reply whose status is not 2xx.
    pub(crate) async fn refusal(&self, mut response: Response) -> FailedAttempt {
        let status = response.status();
        let headers = std::mem::take(response.headers_mut());
        let mut start = Whole::new(64 * 1024);
        while let Ok(Some(bytes)) = response.chunk().await
            && start.chunk(&bytes).is_ok()
        {}
        let body = self.secrets.scrub_error(String::from_utf8_lossy(&start.bytes).into_owned());
        let json = json_text::parse(&body).unwrap_or_default();
        let detail = match header(&headers, LOCATION.as_str()).filter(|_| status.is_redirection()) {
            Some(target) => format!("a redirect to {target} is not followed; use that address if you trust it"),
            None => stated_cause(&json).unwrap_or_else(|| body.clone()),
        };
        let mut message = format!("HTTP {}", status.to_string().trim_end_matches(" <unknown status code>"));
        if !text::is_blank(&detail) {
            message = format!("{message}: {}", text::one_line(&self.secrets.scrub_error(detail), 500));
        }
        let refusal = Refusal {
            status: status.as_u16(),
            message,
            body: &body,
            asked_wait: asked_wait(&headers).or_else(|| retry_delay(&json)),
            should_retry: header(&headers, "x-should-retry").and_then(|it| it.parse().ok()),
            is_from_application: self.provider == Provider::Http,
        };
        refusal.failed()
    }
}

/// Gateways, and streams that have begun, report an error under a 200. It is treated as its own code says.
pub(crate) fn refuse_error(body: Value) -> Result<Value, FailedAttempt> {
    let Some(holder) = [&body, &body["choices"][0]].into_iter().find(|it| !it["error"].is_null()) else {
        return Ok(body);
    };
    let error = &holder["error"];
    let code = text::of_json(&error["code"]).parse().ok().filter(|code| (400..600).contains(code));
    let by_type = ERROR_TYPES.iter().find(|(name, _)| error["code"] == *name || error["type"] == *name);
    let status = code.or(by_type.map(|(_, status)| *status));
    let cause = stated_cause(holder).unwrap_or_else(|| "no cause given".to_owned());
    let refusal = Refusal {
        status: status.unwrap_or(StatusCode::BAD_GATEWAY.as_u16()),
        message: format!("the reply is an error{}: {cause}", status.map(|it| format!(" ({it})")).unwrap_or_default()),
        body: &error.to_string(),
        asked_wait: retry_delay(holder),
        should_retry: None,
        is_from_application: false,
    };
    Err(refusal.failed())
}

/// The service's own words. OpenRouter keeps those of the provider behind it apart, and OpenAI the field at fault.
fn stated_cause(body: &Value) -> Option<String> {
    let places = ["/error/message", "/error", "/message", "/detail", "/0/error/message"];
    let mut cause = places.iter().find_map(|at| body.pointer(at)?.as_str())?.to_owned();
    if let Some(raw) = body.pointer("/error/metadata/raw").filter(|raw| !raw.is_null()).map(text::of_json) {
        let upstream = json_text::parse(&raw).ok().and_then(|json| stated_cause(&json));
        cause = format!("{cause}: {}", upstream.unwrap_or(raw));
    }
    if let Some(field) = body.pointer("/error/param").and_then(Value::as_str).filter(|field| !cause.contains(field)) {
        cause = format!("{cause} (in `{field}`)");
    }
    Some(cause)
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let in_ms = header(headers, "retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    in_ms.or_else(|| {
        let written = header(headers, RETRY_AFTER.as_str())?;
        let until =
            || Some(httpdate::parse_http_date(written).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
        seconds(written).or_else(until)
    })
}

/// Gemini names its wait in the body.
fn retry_delay(body: &Value) -> Option<Duration> {
    let details = body["error"]["details"].as_array()?;
    details.iter().find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?))
}

fn seconds(written: &str) -> Option<Duration> {
    let seconds = written.parse::<f64>().ok().filter(|seconds| *seconds >= 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(headers: &[(&'static str, &str)]) -> Option<f64> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
        asked_wait(&headers).map(|wait| wait.as_secs_f64())
    }

    #[test]
    fn reads_every_form_of_wait() {
        assert_eq!(wait(&[("retry-after", "1.5")]), Some(1.5));
        assert_eq!(wait(&[("retry-after", "9"), ("retry-after-ms", "250")]), Some(0.25));
        assert_eq!(wait(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")]), Some(0.0));
        assert!(wait(&[("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT")]).unwrap() > 1e6);
        assert!(wait(&[("retry-after", "1e99")]).unwrap() > 1e6);
        assert_eq!(wait(&[("retry-after", "soon")]), None);
        let body = serde_json::json!({"error": {"details": [{}, {"retryDelay": "3s"}]}});
        assert_eq!(retry_delay(&body), Some(Duration::from_secs(3)));
    }
}
