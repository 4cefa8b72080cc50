//! A trace for each execution, with a span for each step, sent to a collector by OTLP over HTTP.

use std::time::{Duration, SystemTime};

use evalgate_core::execution::{Execution, StepRecord};
use opentelemetry::trace::{Span, Status, TraceContextExt, Tracer, TracerProvider};
use opentelemetry::{Context, KeyValue};
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider};

use super::Subject;
use crate::{Error, Result};

pub struct Traces {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

impl Traces {
    pub fn new(url: &str) -> Result<Self> {
        let exporter = SpanExporter::builder().with_http().with_endpoint(url).build();
        let exporter = exporter.map_err(|cause| Error::invalid(format!("OTEL_EXPORTER_OTLP_ENDPOINT: {cause}")))?;
        let resource = Resource::builder().with_service_name("evalgate").build();
        let provider = SdkTracerProvider::builder().with_batch_exporter(exporter).with_resource(resource).build();
        Ok(Self { tracer: provider.tracer("evalgate"), provider })
    }

    /// A span's length leaves out its waits, which show as the gap before the next.
    pub fn record(&self, subject: Subject<'_>, execution: &Execution, began: SystemTime) {
        let test = subject.test.into_iter().flat_map(|(run, case)| [("evalgate.run", run), ("evalgate.case", case)]);
        let about = [
            ("evalgate.workspace", subject.workspace),
            ("evalgate.flow", subject.flow_id),
            ("evalgate.purpose", subject.purpose()),
            ("evalgate.result", execution.outcome().name()),
        ];
        let about = about.into_iter().chain(test).map(|(key, value)| KeyValue::new(key, value.to_owned()));
        let root = self.tracer.span_builder("execution").with_start_time(began).with_attributes(about);
        let root = Context::new().with_span(root.start_with_context(&self.tracer, &Context::new()));
        let mut contexts: Vec<Context> = Vec::new();
        let mut last_end = began;
        for step in &execution.steps {
            let start = began + Duration::from_millis(step.started_ms.unwrap_or(0));
            let parent = step.parent.and_then(|index| contexts.get(index)).unwrap_or(&root);
            let span = self.tracer.span_builder(step.kind.name()).with_start_time(start).with_attributes(facts(step));
            let mut span = span.start_with_context(&self.tracer, parent);
            if step.error.is_some() {
                span.set_status(Status::error("the step failed"));
            }
            let end = start + Duration::from_millis(step.ms);
            span.end_with_timestamp(end);
            last_end = last_end.max(end);
            contexts.push(Context::new().with_span(span));
        }
        if let Some(failure) = &execution.failure {
            root.span().set_status(Status::error(format!("it broke at {}", failure.stage)));
        }
        root.span().end_with_timestamp(last_end.max(SystemTime::now()));
    }

    pub async fn shut_down(&self) {
        let provider = self.provider.clone();
        let _ = tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(Duration::from_secs(4))).await;
    }
}

fn facts(step: &StepRecord) -> impl Iterator<Item = KeyValue> {
    let tokens = |key, count: Option<u64>| count.map(|count| KeyValue::new(key, count as i64));
    let facts = [
        step.id.clone().map(|id| KeyValue::new("evalgate.step", id)),
        Some(KeyValue::new("evalgate.attempts", i64::from(step.attempts))),
        step.model.clone().map(|model| KeyValue::new("gen_ai.request.model", model)),
        tokens("gen_ai.usage.input_tokens", step.usage.input_tokens),
        tokens("gen_ai.usage.output_tokens", step.usage.output_tokens),
    ];
    facts.into_iter().flatten()
}
