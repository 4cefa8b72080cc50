//! What an operator can set.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use evalgate_core::redact::Pattern;
use evalgate_engine::run::{DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT, MAX_CONCURRENCY};
use evalgate_models::Guard;
use evalgate_store::Timestamp;

pub struct Config {
    pub(crate) data_dir: PathBuf,
    pub(crate) secret_key: Option<String>,
    pub(crate) guard: Guard,
    pub(crate) public_url: Option<String>,
    pub(crate) trust_proxy: bool,
    pub(crate) drafts: bool,
    pub(crate) check_count_max: usize,
    pub(crate) check_keep_minutes: usize,
    pub(crate) public_requests_per_minute: usize,
    pub(crate) run_concurrency: usize,
    pub(crate) runs_at_once: usize,
    pub(crate) timeout: Duration,
    /// How long a server that is stopping lets the answers go on that it has begun.
    pub(crate) grace: Duration,
    pub(crate) index_bytes: usize,
    pub(crate) keep_messages_days: Option<usize>,
    pub(crate) keep_runs_days: Option<usize>,
    pub(crate) keep_traces_days: usize,
    /// What is taken out of spans, besides credentials.
    pub(crate) trace_redaction: Option<Pattern>,
    pub(crate) metrics_address: Option<String>,
    pub(crate) traces_url: Option<String>,
    /// With it, the server only shows runs, to whoever has this key.
    pub(crate) viewer_key: Option<String>,
    /// How long a worker may be silent before others take its slices over.
    pub takeover: Duration,
    /// Whether a server also carries out runs.
    pub has_worker: bool,
    /// The source of the time, and how often what is due is looked for.
    pub clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    pub tick: Duration,
}

impl Config {
    /// `setting` looks up an environment variable.
    pub fn new(data_dir: PathBuf, setting: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let number = |name: &str, default: usize, max: usize| match setting(name) {
            None => Ok(default),
            Some(text) => (text.trim().parse().ok().filter(|number| (1..=max).contains(number)))
                .ok_or_else(|| format!("{name} must be a whole number from 1 to {max}, not `{text}`")),
        };
        let switch = |name: &str, default: bool| match setting(name).map(|text| text.trim().to_lowercase()).as_deref() {
            None => Ok(default),
            Some("true" | "on" | "yes" | "1") => Ok(true),
            Some("false" | "off" | "no" | "0") => Ok(false),
            Some(other) => Err(format!("{name} must be true or false, not `{other}`")),
        };
        let public_url = setting("EVALGATE_PUBLIC_URL").map(|url| url.trim().trim_end_matches('/').to_owned());
        if public_url.as_ref().is_some_and(|url| !url.starts_with("http://") && !url.starts_with("https://")) {
            return Err("EVALGATE_PUBLIC_URL must start with http:// or https://".to_owned());
        }
        let days = |name: &str| setting(name).map(|_| number(name, 0, 36_500)).transpose();
        let takeover = number("EVALGATE_TAKEOVER_SECONDS", 30, 3600)?;
        // apalis counts in whole seconds, and three heartbeats must fit.
        if takeover < 3 {
            return Err("EVALGATE_TAKEOVER_SECONDS must be at least 3".to_owned());
        }
        let collector = || {
            setting("OTEL_EXPORTER_OTLP_ENDPOINT").map(|url| format!("{}/v1/traces", url.trim().trim_end_matches('/')))
        };
        let timeout = number("EVALGATE_TIMEOUT_SECONDS", DEFAULT_TIMEOUT.as_secs() as usize, 86_400)?;
        Ok(Self {
            data_dir,
            public_url,
            secret_key: setting("EVALGATE_SECRET_KEY"),
            guard: Guard::new(&setting("EVALGATE_ALLOW_HOSTS").unwrap_or_default())
                .map_err(|message| format!("EVALGATE_ALLOW_HOSTS: {message}"))?,
            trust_proxy: switch("EVALGATE_TRUST_PROXY", false)?,
            drafts: switch("EVALGATE_DRAFTS", true)?,
            check_count_max: number("EVALGATE_CHECK_COUNT_MAX", 100, 10_000)?,
            check_keep_minutes: number("EVALGATE_CHECK_KEEP_MINUTES", 30, 1_000_000)?,
            public_requests_per_minute: number("EVALGATE_PUBLIC_REQUESTS_PER_MINUTE", 60, 1_000_000)?,
            run_concurrency: number("EVALGATE_RUN_CONCURRENCY", DEFAULT_CONCURRENCY, MAX_CONCURRENCY)?,
            runs_at_once: number("EVALGATE_RUNS_AT_ONCE", 4, 1000)?,
            timeout: Duration::from_secs(timeout as u64),
            grace: Duration::from_secs(number("EVALGATE_GRACE_SECONDS", 20, 86_400)? as u64),
            index_bytes: number("EVALGATE_INDEX_MEGABYTES", 256, 1 << 20)?.saturating_mul(1 << 20),
            keep_messages_days: days("EVALGATE_KEEP_MESSAGES_DAYS")?,
            keep_runs_days: days("EVALGATE_KEEP_RUNS_DAYS")?,
            keep_traces_days: number("EVALGATE_KEEP_TRACES_DAYS", 90, 36_500)?,
            trace_redaction: (setting("EVALGATE_REDACT_IN_TRACES").as_deref().map(Pattern::new).transpose())
                .map_err(|message| format!("EVALGATE_REDACT_IN_TRACES must be a regular expression: {message}"))?,
            metrics_address: setting("EVALGATE_METRICS_ADDRESS"),
            traces_url: setting("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or_else(collector),
            takeover: Duration::from_secs(takeover as u64),
            viewer_key: None,
            has_worker: true,
            clock: Arc::new(Timestamp::now),
            tick: Duration::from_secs(1),
        })
    }

    pub(crate) fn key_file(&self) -> PathBuf {
        self.data_dir.join("secret.key")
    }
}
