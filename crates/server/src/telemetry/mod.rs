//! What an operator can watch: Prometheus metrics and OpenTelemetry traces. Neither leaves the process unless asked
//! for, and neither holds a question, an answer or an error's text.

mod metrics;
mod traces;

use std::time::SystemTime;

use evalgate_core::execution::Execution;

use self::metrics::Metrics;
pub use self::metrics::serve as serve_metrics;
use self::traces::Traces;
use crate::{Config, Result};

pub struct Telemetry {
    pub metrics: Metrics,
    traces: Option<Traces>,
}

/// Whose execution it was.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub workspace: &'a str,
    pub flow_id: &'a str,
    /// The ids of the run and the case, unless it was live traffic.
    pub test: Option<(&'a str, &'a str)>,
}

impl Subject<'_> {
    fn purpose(self) -> &'static str {
        if self.test.is_some() { "evaluation" } else { "live" }
    }
}

impl Telemetry {
    pub fn new(config: &Config) -> Result<Self> {
        Ok(Self { metrics: Metrics::new(), traces: config.traces_url.as_deref().map(Traces::new).transpose()? })
    }

    pub fn executed(&self, subject: Subject<'_>, execution: &Execution, began: SystemTime) {
        self.metrics.executed(subject, execution);
        if let Some(traces) = &self.traces {
            traces.record(subject, execution, began);
        }
    }

    pub async fn shut_down(&self) {
        if let Some(traces) = &self.traces {
            traces.shut_down().await;
        }
    }
}
