//! A request of spans is refused, or all that is made of it can be stored and read again.

#![no_main]

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_core::stored::Stored;
use evalgate_core::trace::otlp::{self, Encoding};
use evalgate_core::trace::{Exchange, TraceSpan};
use evalgate_core::transcript::ReportedUsage;

fn store(mut spans: Vec<TraceSpan>) {
    for span in &mut spans {
        span.redact(None);
        TraceSpan::decode(&span.encode().unwrap()).unwrap();
    }
    let Exchange { case, execution, .. } = Exchange::of(spans, ReportedUsage::as_stated);
    Case::decode(&case.encode().unwrap()).unwrap();
    Execution::decode(&execution.encode().unwrap()).unwrap().measured_usage();
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let requests = [Encoding::Protobuf, Encoding::Json].map(|encoding| otlp::decode(bytes, encoding, false));
    requests.into_iter().flatten().flatten().for_each(|batch| store(batch.spans));
    // Spans in their stored form are short, so mutations reach the conventions sooner.
    serde_json::from_slice(bytes).into_iter().for_each(store);
});
