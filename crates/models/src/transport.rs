//! Sends one request: its turn, its retries, its deadline and the cap on its reply.

use std::time::{Duration, SystemTime};

use evalgate_core::connection::Provider;
use evalgate_core::{limits, text};
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Request, Response, StatusCode};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use crate::network::{is_refused_by_guard, root_cause};
use crate::{CallError, Clock, Connection, ErrorKind};

const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// How often a 429 may be retried beyond `retries`, while the connection's other calls are getting through.
const EXTRA_TURNS: u32 = 20;
const BILLING_CODES: &[&str] = &["insufficient_quota", "enforced_spend_limit_reached"];

/// Takes a successful reply's body as it arrives.
pub(crate) trait Reader: Send {
    fn head(&mut self, _: &HeaderMap) {}

    fn chunk(&mut self, bytes: &[u8]) -> Result<(), CallError>;

    /// Forgets a body that broke off. False if some of it has been passed on, which rules out a retry.
    fn reset(&mut self) -> bool;
}

/// A whole body, up to a cap.
pub(crate) struct Whole {
    pub bytes: Vec<u8>,
    cap: usize,
}

impl Whole {
    pub fn new(cap: usize) -> Self {
        Self { bytes: Vec::new(), cap }
    }

    /// With room for the escapes and fields around an answer.
    pub fn for_json() -> Self {
        Self::new(limits::get().answer_bytes.max.saturating_mul(2).saturating_add(1 << 20))
    }

    pub fn json(&self) -> Result<Value, CallError> {
        serde_json::from_slice(&self.bytes).map_err(|_| {
            let start = String::from_utf8_lossy(&self.bytes);
            CallError::unusable(format!("the reply is not JSON (is `baseUrl` right?): {}", text::clip(&start, 2000)))
        })
    }
}

pub(crate) fn oversized() -> CallError {
    CallError::unusable(limits::get().answer_bytes.refusal("the reply"))
}

impl Reader for Whole {
    fn chunk(&mut self, bytes: &[u8]) -> Result<(), CallError> {
        self.bytes.extend(bytes);
        if self.bytes.len() > self.cap { Err(oversized()) } else { Ok(()) }
    }

    fn reset(&mut self) -> bool {
        self.bytes.clear();
        true
    }
}

struct Setback {
    error: CallError,
    can_retry: bool,
    asked_wait: Option<Duration>,
}

impl From<CallError> for Setback {
    fn from(error: CallError) -> Self {
        Self { error, can_retry: false, asked_wait: None }
    }
}

impl Connection {
    pub(crate) async fn send(
        &self,
        request: &Request,
        clock: &mut Clock,
        reader: &mut dyn Reader,
    ) -> Result<(), CallError> {
        let (mut retries, mut extra_turns) = (0, 0);
        let mut successes = self.pacer.successes();
        loop {
            let queued_at = Instant::now();
            self.pacer.take_turn().await;
            let sent_at = Instant::now();
            clock.queued(sent_at - queued_at);
            clock.attempts += 1;
            let setback = match timeout_at(clock.deadline(), self.attempt(request, reader)).await {
                Ok(Ok(())) => break,
                Ok(Err(setback)) => setback,
                Err(_) => return Err(CallError::new(ErrorKind::Outage, clock.overrun())),
            };
            if !setback.can_retry || !reader.reset() {
                return Err(setback.error);
            }
            let is_throttled = setback.error.status == Some(429);
            // Without a connection, one step's service must not slow another's.
            if is_throttled && self.base_url.is_some() {
                self.pacer.throttled(sent_at, setback.asked_wait);
            }
            let others_get_through = std::mem::replace(&mut successes, self.pacer.successes()) < successes;
            if is_throttled && others_get_through && self.retries > 0 && extra_turns < EXTRA_TURNS {
                extra_turns += 1;
            } else {
                retries += 1;
            }
            let wait = setback.asked_wait.unwrap_or_else(|| backoff(retries));
            if retries > self.retries || Instant::now() + wait >= clock.deadline() {
                let tries = text::count((retries + extra_turns).into(), "attempt");
                return Err(CallError {
                    message: format!("{} (after {tries})", setback.error.message),
                    ..setback.error
                });
            }
            sleep(wait).await;
            clock.waited += sent_at.elapsed();
        }
        self.pacer.accepted();
        Ok(())
    }

    async fn attempt(&self, request: &Request, reader: &mut dyn Reader) -> Result<(), Setback> {
        let client = self.network.client(request.url())?;
        let broken = |error: reqwest::Error| {
            if is_refused_by_guard(&error) {
                return CallError::rejected(root_cause(&error)).into();
            }
            let host = request.url().origin().ascii_serialization();
            let what = if error.is_connect() { "could not connect to" } else { "lost the connection to" };
            Setback {
                error: CallError::new(ErrorKind::Outage, format!("{what} {host}: {}", root_cause(&error))),
                // An application may have acted on a request that it never answered.
                can_retry: self.provider != Provider::Http,
                asked_wait: None,
            }
        };
        let copy = request.try_clone().ok_or_else(|| CallError::rejected("the request cannot be repeated"))?;
        let mut response = client.execute(copy).await.map_err(broken)?;
        if !response.status().is_success() {
            return Err(self.refusal(response).await);
        }
        reader.head(response.headers());
        while let Some(bytes) = response.chunk().await.map_err(broken)? {
            reader.chunk(&bytes)?;
        }
        Ok(())
    }

    async fn refusal(&self, mut response: Response) -> Setback {
        let (status, asked_wait) = (response.status(), asked_wait(response.headers()));
        let location = response.headers().get(LOCATION).and_then(|value| value.to_str().ok()).map(str::to_owned);
        let mut start = Whole::new(64 * 1024);
        while let Ok(Some(bytes)) = response.chunk().await
            && start.chunk(&bytes).is_ok()
        {}
        let body = self.secrets.scrub_error(String::from_utf8_lossy(&start.bytes).into_owned());
        let json: Value = serde_json::from_str(&body).unwrap_or_default();
        let asked_wait = asked_wait.or_else(|| retry_delay(&json));
        let detail = match location.filter(|_| status.is_redirection()) {
            Some(target) => format!("a redirect to {target} is not followed; use that address if you trust it"),
            None => stated_cause(&json).unwrap_or(&body).to_owned(),
        };
        let mut message = format!("HTTP {}", status.to_string().trim_end_matches(" <unknown status code>"));
        if !text::is_blank(&detail) {
            message = format!("{message}: {}", text::one_line(&self.secrets.scrub_error(detail), 500));
        }
        let is_passing = matches!(status.as_u16(), 408 | 409 | 429 | 500 | 502..=599);
        let too_long = asked_wait.filter(|wait| is_passing && *wait > LONGEST_WAIT);
        let kind = if let Some(wait) = too_long {
            message = format!("{message} (it asks for a wait of {} s)", wait.as_secs());
            ErrorKind::Exhausted
        } else if status == StatusCode::TOO_MANY_REQUESTS && BILLING_CODES.iter().any(|code| body.contains(code)) {
            ErrorKind::Exhausted
        } else if is_passing {
            ErrorKind::Outage
        } else {
            ErrorKind::Rejected
        };
        // An application's own 500 is a finding of the test, which a retry would hide.
        let invites_retry = status == StatusCode::TOO_MANY_REQUESTS || asked_wait.is_some();
        let can_retry = kind == ErrorKind::Outage && (self.provider != Provider::Http || invites_retry);
        Setback { error: CallError { kind, status: Some(status.as_u16()), message }, can_retry, asked_wait }
    }
}

pub(crate) fn stated_cause(body: &Value) -> Option<&str> {
    ["/error/message", "/error", "/message", "/detail", "/0/error/message"]
        .iter()
        .find_map(|at| body.pointer(at)?.as_str())
}

/// Half a second, doubling to eight, less up to a quarter so that callers spread out.
fn backoff(retry: u32) -> Duration {
    Duration::from_millis(250 << retry.clamp(1, 5)).mul_f64(rand::random_range(0.75..1.0))
}

fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let in_ms = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    in_ms.or_else(|| {
        let written = header(RETRY_AFTER.as_str())?;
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
