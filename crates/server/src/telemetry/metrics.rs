//! This process's metrics, on an address of their own so that they are never as public as the API.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use evalgate_core::execution::Execution;
use evalgate_core::report::Summary;
use evalgate_core::usage::Usage;
use evalgate_store::Queue;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use tokio::net::TcpListener;

use super::Subject;
use crate::app::App;
use crate::{Error, Result};

type By<M> = Family<Vec<(&'static str, String)>, M>;

pub struct Metrics {
    registry: Registry,
    requests: By<Histogram>,
    executions: By<Histogram>,
    tokens: By<Counter>,
    cost: By<Counter<f64, AtomicU64>>,
    runs: By<Counter>,
    slices: By<Gauge>,
}

impl Metrics {
    pub(super) fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let seconds = || By::<Histogram>::new_with_constructor(|| Histogram::new(exponential_buckets(0.004, 2.0, 16)));
        let mut registry = Registry::with_prefix("evalgate");
        let into = &mut registry;
        Self {
            requests: add(into, "request_seconds", "Time until an HTTP answer begins", seconds()),
            executions: add(into, "execution_seconds", "Time that a flow took to answer", seconds()),
            tokens: add(into, "tokens", "Tokens that providers reported", By::default()),
            cost: add(into, "cost_usd", "Cost of the calls that had a price", By::default()),
            runs: add(into, "runs_ended", "Runs that this process ended", By::default()),
            slices: add(into, "slices_to_do", "Slices waiting or in hand, in the whole store", By::default()),
            registry,
        }
    }

    /// `route` is the pattern, not the path, so that callers cannot multiply the series.
    pub fn answered(&self, route: &str, status: u16, time: Duration) {
        self.requests
            .get_or_create(&labels([("route", route), ("status", &status.to_string())]))
            .observe(time.as_secs_f64());
    }

    pub(super) fn executed(&self, subject: Subject<'_>, execution: &Execution) {
        let labels = labels([("purpose", subject.purpose()), ("result", execution.outcome().name())]);
        self.executions.get_or_create(&labels).observe(execution.latency_ms as f64 / 1000.0);
    }

    pub fn spent(&self, model: &str, purpose: &str, usage: &Usage) {
        for (side, tokens) in [("input", usage.input_tokens), ("output", usage.output_tokens)] {
            let labels = labels([("model", model), ("purpose", purpose), ("side", side)]);
            self.tokens.get_or_create(&labels).inc_by(tokens.unwrap_or(0));
        }
        self.cost
            .get_or_create(&labels([("model", model), ("purpose", purpose)]))
            .inc_by(usage.cost_usd.unwrap_or(0.0));
    }

    pub fn run_ended(&self, summary: &Summary) {
        self.runs
            .get_or_create(&labels([("status", summary.status.name()), ("verdict", summary.verdict.name())]))
            .inc();
    }
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Vec<(&'static str, String)> {
    pairs.into_iter().map(|(name, value)| (name, value.to_owned())).collect()
}

pub async fn serve(app: &App) -> Result<()> {
    let Some(address) = &app.config.metrics_address else { return Ok(()) };
    let listener = TcpListener::bind(address.trim()).await.map_err(|cause| {
        Error::invalid(format!(
            "cannot listen on `{address}` ({cause}); set EVALGATE_METRICS_ADDRESS to a free HOST:PORT"
        ))
    })?;
    let url = format!("http://{}/metrics", listener.local_addr().map_err(Error::internal)?);
    tracing::info!(url, "serving metrics");
    let routes = axum::Router::new().route("/metrics", get(page)).with_state(app.clone());
    let serving = axum::serve(listener, routes).with_graceful_shutdown(app.stopping.clone().cancelled_owned());
    app.tasks.spawn(serving.into_future());
    Ok(())
}

async fn page(State(app): State<App>) -> Result<impl IntoResponse> {
    let metrics = &app.telemetry.metrics;
    let db = app.db();
    let mut page = String::new();
    for queue in Queue::ALL {
        let labels = labels([("queue", queue.name())]);
        // The other metrics matter most while the database is down.
        match tokio::time::timeout(Duration::from_secs(1), db.slices_to_do(queue)).await {
            Ok(Ok(count)) => _ = metrics.slices.get_or_create(&labels).set(count as i64),
            _ => _ = metrics.slices.remove(&labels),
        }
    }
    text::encode(&mut page, &metrics.registry).map_err(Error::internal)?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page))
}
