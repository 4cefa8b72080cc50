//! Sends one request: its turn, its retries, its deadline and the cap on its reply.

use std::time::Duration;

use evalgate_core::connection::Provider;
use evalgate_core::{json_text, limits, text};
use reqwest::Request;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use crate::network::{is_refused_by_guard, is_untrusted, root_cause};
use crate::refusal::FailedAttempt;
use crate::{CallError, Clock, Connection, ErrorKind};

/// How often a 429 may be retried beyond `retries`, while the connection's other calls are getting through.
const EXTRA_TURNS: u32 = 20;

/// Takes a successful reply's body as it arrives.
pub(crate) trait Reader: Send {
    fn head(&mut self, _: &HeaderMap) {}

    fn chunk(&mut self, bytes: &[u8]) -> Result<(), FailedAttempt>;

    /// Looks at the whole body, which may still turn out to be a failure that is worth a retry.
    fn end(&mut self) -> Result<(), FailedAttempt> {
        Ok(())
    }

    /// Forgets a body that broke off. False if some of it has been passed on, which rules out a retry.
    fn reset(&mut self) -> bool;
}

/// A whole body, up to a cap.
pub(crate) struct Whole {
    pub bytes: Vec<u8>,
    pub media_type: Option<String>,
    cap: usize,
}

impl Whole {
    pub fn new(cap: usize) -> Self {
        Self { bytes: Vec::new(), media_type: None, cap }
    }

    /// With room for the escapes and fields around an answer.
    pub fn for_json() -> Self {
        Self::new(limits::get().answer_bytes.max.saturating_mul(2).saturating_add(1 << 20))
    }

    pub fn json(&self) -> Result<Value, CallError> {
        let (body, _) = encoding_rs::UTF_8.decode_without_bom_handling(&self.bytes);
        json_text::parse(&body).map_err(|_| {
            CallError::unusable(format!("the reply is not JSON (is `baseUrl` right?): {}", text::clip(&body, 2000)))
        })
    }
}

pub(crate) fn oversized() -> CallError {
    CallError::unusable(limits::get().answer_bytes.refusal("the reply"))
}

impl Reader for Whole {
    fn head(&mut self, headers: &HeaderMap) {
        self.media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).map(str::to_owned);
    }

    fn chunk(&mut self, bytes: &[u8]) -> Result<(), FailedAttempt> {
        self.bytes.extend(bytes);
        if self.bytes.len() > self.cap { Err(oversized().into()) } else { Ok(()) }
    }

    fn reset(&mut self) -> bool {
        self.bytes.clear();
        true
    }
}

impl Connection {
    pub(crate) async fn send(
        &self,
        request: &Request,
        clock: &mut Clock,
        reader: &mut dyn Reader,
    ) -> Result<(), CallError> {
        tokio::select! {
            biased;
            () = self.network.closed() => Err(CallError::new(ErrorKind::Outage, "Evalgate is stopping")),
            sent = self.send_with_retries(request, clock, reader) => sent,
        }
    }

    async fn send_with_retries(
        &self,
        request: &Request,
        clock: &mut Clock,
        reader: &mut dyn Reader,
    ) -> Result<(), CallError> {
        let mut retries = 0;
        let mut extra_turns = 0;
        let mut successes = self.pacer.successes();
        let mut refused_token = None;
        let mut has_renewed = false;
        loop {
            let bearer = self.bearer(refused_token.take().as_ref(), clock).await?;
            let queued_at = Instant::now();
            self.pacer.take_turn().await;
            let sent_at = Instant::now();
            clock.queued(sent_at - queued_at);
            clock.attempts += 1;
            let failed = match timeout_at(clock.deadline(), self.attempt(request, bearer.as_ref(), reader)).await {
                Ok(Ok(())) => break,
                Ok(Err(failed)) => failed,
                Err(_) => return Err(CallError::new(ErrorKind::Outage, clock.overrun())),
            };
            // An issuer can end a token's life early.
            if failed.error.status == Some(401) && bearer.is_some() && !std::mem::replace(&mut has_renewed, true) {
                refused_token = bearer;
                continue;
            }
            if !failed.can_retry || !reader.reset() {
                return Err(failed.error);
            }
            let is_throttled = failed.error.status == Some(429);
            // Without a connection, one step's service must not slow another's.
            if is_throttled && self.base_url.is_some() {
                self.pacer.throttled(sent_at, failed.asked_wait);
            }
            let others_get_through = std::mem::replace(&mut successes, self.pacer.successes()) < successes;
            if is_throttled && others_get_through && self.retries > 0 && extra_turns < EXTRA_TURNS {
                extra_turns += 1;
            } else {
                retries += 1;
            }
            let wait = failed.asked_wait.unwrap_or_else(|| backoff(retries));
            if retries > self.retries || Instant::now() + wait >= clock.deadline() {
                let tries = text::count((retries + extra_turns).into(), "attempt");
                return Err(CallError { message: format!("{} (after {tries})", failed.error.message), ..failed.error });
            }
            sleep(wait).await;
            clock.waited += sent_at.elapsed();
        }
        self.pacer.accepted();
        Ok(())
    }

    async fn attempt(
        &self,
        request: &Request,
        bearer: Option<&HeaderValue>,
        reader: &mut dyn Reader,
    ) -> Result<(), FailedAttempt> {
        let client = self.network.client(request.url())?;
        let broken = |error| self.broken(request, &error);
        let mut copy = request.try_clone().ok_or_else(|| CallError::rejected("the request cannot be repeated"))?;
        copy.headers_mut().extend(bearer.map(|token| (AUTHORIZATION, token.clone())));
        let mut response = client.execute(copy).await.map_err(broken)?;
        if !response.status().is_success() {
            let mut failed = self.refusal(response).await;
            // A proxy's own refusal looks just like one of the service behind it.
            if matches!(failed.error.status, Some(403 | 407 | 500 | 502..=504)) {
                failed.error.message.extend(self.network.proxy_remark(request.url()));
            }
            return Err(failed);
        }
        reader.head(response.headers());
        while let Some(bytes) = response.chunk().await.map_err(broken)? {
            reader.chunk(&bytes)?;
        }
        reader.end()
    }

    fn broken(&self, request: &Request, error: &reqwest::Error) -> FailedAttempt {
        if is_refused_by_guard(error) {
            return CallError::rejected(root_cause(error)).into();
        }
        let host = request.url().origin().ascii_serialization();
        let what = if error.is_connect() { "could not connect to" } else { "lost the connection to" };
        let mut message = format!("{what} {host}: {}", root_cause(error));
        message.extend(self.network.proxy_remark(request.url()));
        if is_untrusted(error) {
            message.push_str("; to trust a private certificate authority, set SSL_CERT_FILE to its PEM file");
        }
        FailedAttempt {
            error: CallError::new(ErrorKind::Outage, message),
            // An application may have acted on a request that it never answered.
            can_retry: self.provider != Provider::Http && !is_untrusted(error),
            asked_wait: None,
        }
    }
}

/// Half a second, doubling to eight, less up to a quarter so that callers spread out.
fn backoff(retry: u32) -> Duration {
    Duration::from_millis(250 << retry.clamp(1, 5)).mul_f64(rand::random_range(0.75..1.0))
}
