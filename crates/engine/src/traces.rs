//! Collects the spans that applications send during a run, each for the turn that it belongs to.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use evalgate_core::case::Case;
use evalgate_core::trace::{self, Gap, TraceSpan};
use evalgate_core::transcript::Reported;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

const MOST_SPANS: usize = 10_000;
/// This is three times the delay with which an SDK is told to send its spans.
const QUIET: Duration = Duration::from_millis(150);

pub struct Inbox {
    /// The address at which spans are taken, without its path.
    endpoint: String,
    wait: Duration,
    open: Mutex<HashMap<String, watch::Sender<Vec<TraceSpan>>>>,
    has_strays: AtomicBool,
}

/// A trace that an application is asked to continue. Spans that come after it is dropped are ignored.
pub(crate) struct OpenTrace {
    inbox: Arc<Inbox>,
    id: String,
    root_id: String,
    pub traceparent: String,
    spans: watch::Receiver<Vec<TraceSpan>>,
}

impl Inbox {
    pub fn new(endpoint: String, wait: Duration) -> Self {
        Self { endpoint, wait, open: Mutex::default(), has_strays: AtomicBool::new(false) }
    }

    /// A span that is sent twice counts once.
    pub fn deliver(&self, spans: Vec<TraceSpan>) {
        let mut by_trace: HashMap<String, Vec<TraceSpan>> = HashMap::new();
        spans.into_iter().for_each(|span| by_trace.entry(span.trace_id.clone()).or_default().push(span));
        let open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        for (id, arrived) in by_trace {
            let Some(trace) = open.get(&id) else {
                self.has_strays.store(true, Ordering::Relaxed);
                continue;
            };
            // The spans of one request are added together, so that nobody judges the trace by half of them.
            trace.send_modify(|known| {
                for span in arrived {
                    if known.len() <= MOST_SPANS && known.iter().all(|it| it.span_id != span.span_id) {
                        known.push(span);
                    }
                }
            });
        }
    }

    /// The variables that make an SDK send its spans here, and soon. One that the user has set is left alone.
    pub(crate) fn exporter_settings(&self) -> Vec<(&'static str, String)> {
        let usual = [("OTEL_EXPORTER_OTLP_PROTOCOL", "http/protobuf"), ("OTEL_BSP_SCHEDULE_DELAY", "50")];
        let unset = usual.into_iter().filter(|(name, _)| std::env::var_os(name).is_none());
        let endpoint = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("{}/v1/traces", self.endpoint));
        unset.map(|(name, value)| (name, value.to_owned())).chain([endpoint]).collect()
    }

    pub(crate) fn open(self: &Arc<Self>) -> OpenTrace {
        let random = || evalgate_store::new_id().replace('-', "");
        let (id, root_id) = (random(), random().split_off(16));
        let (sender, spans) = watch::channel(Vec::new());
        self.open.lock().unwrap_or_else(PoisonError::into_inner).insert(id.clone(), sender);
        OpenTrace { inbox: self.clone(), traceparent: format!("00-{id}-{root_id}-01"), id, root_id, spans }
    }
}

impl OpenTrace {
    /// Waits until the trace is whole, or says why it is not.
    pub async fn read(&mut self, case: &Case, answer: &str) -> Result<Reported, String> {
        let deadline = Instant::now() + self.inbox.wait;
        let gap = loop {
            let (read, is_enclosed) = {
                let spans = self.spans.borrow_and_update();
                if spans.len() > MOST_SPANS {
                    return Err(format!("The trace has more than {MOST_SPANS} spans."));
                }
                (trace::read(&spans, &self.root_id, case, answer), trace::is_enclosed(&spans, &self.root_id))
            };
            match read {
                // A tool may have run after the last model call, and its span may be on its way.
                Ok(_) if !is_enclosed && self.grows_before(deadline.min(Instant::now() + QUIET)).await => {}
                Ok(reported) => return Ok(reported),
                Err(gap) if gap.may_close() && self.grows_before(deadline).await => {}
                Err(gap) => break gap,
            }
        };
        let advice = match (gap, self.inbox.has_strays.load(Ordering::Relaxed)) {
            (Gap::NoSpans, true) => {
                ". Spans of other traces did, so make the application continue the `traceparent` that it is sent"
                    .to_owned()
            }
            (Gap::NoSpans, false) => format!(". Make the application send OTLP over HTTP to {}", self.inbox.endpoint),
            _ => String::new(),
        };
        Err(format!("The trace is not whole: {gap}{advice}."))
    }

    async fn grows_before(&mut self, deadline: Instant) -> bool {
        matches!(timeout_at(deadline, self.spans.changed()).await, Ok(Ok(())))
    }
}

impl Drop for OpenTrace {
    fn drop(&mut self) {
        self.inbox.open.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.id);
    }
}
