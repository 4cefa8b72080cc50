//! Decodes a request of OTLP over HTTP into spans.

use std::io::Read;

use evalgate_core::limits;
use evalgate_core::trace::TraceSpan;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value as Attribute;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::trace::v1::Span;
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use prost::Message;
use serde_json::{Map, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Protobuf,
    Json,
}

pub fn decode(body: &[u8], encoding: Encoding, is_gzipped: bool) -> Result<Vec<TraceSpan>, String> {
    let limit = limits::get().transcript_bytes;
    let mut unpacked = Vec::new();
    if is_gzipped {
        let mut reader = flate2::read::GzDecoder::new(body).take(limit.max as u64 + 1);
        reader.read_to_end(&mut unpacked).map_err(|error| format!("the body is not gzip: {error}"))?;
    }
    let body = if is_gzipped { &unpacked } else { body };
    limit.check("the request", body.len())?;
    let request = match encoding {
        Encoding::Protobuf => ExportTraceServiceRequest::decode(body).map_err(|error| error.to_string())?,
        Encoding::Json => serde_json::from_slice(body).map_err(|error| error.to_string())?,
    };
    Ok(request.resource_spans.into_iter().flat_map(|it| it.scope_spans).flat_map(|it| it.spans).map(span).collect())
}

fn span(span: Span) -> TraceSpan {
    let hexadecimal = |id: &[u8]| String::from_iter(id.iter().map(|byte| format!("{byte:02x}")));
    TraceSpan {
        trace_id: hexadecimal(&span.trace_id),
        span_id: hexadecimal(&span.span_id),
        parent_id: Some(hexadecimal(&span.parent_span_id)).filter(|id| !id.is_empty()),
        start_ns: span.start_time_unix_nano,
        end_ns: span.end_time_unix_nano,
        has_failed: span.status.is_some_and(|status| status.code() == StatusCode::Error),
        dropped_attributes: span.dropped_attributes_count,
        attributes: object(span.attributes),
    }
}

fn object(pairs: Vec<KeyValue>) -> Map<String, Value> {
    pairs.into_iter().map(|pair| (pair.key, pair.value.map(json).unwrap_or_default())).collect()
}

fn json(value: AnyValue) -> Value {
    match value.value {
        Some(Attribute::StringValue(text)) => text.into(),
        Some(Attribute::BoolValue(flag)) => flag.into(),
        Some(Attribute::IntValue(number)) => number.into(),
        Some(Attribute::DoubleValue(number)) => number.into(),
        Some(Attribute::ArrayValue(list)) => list.values.into_iter().map(json).collect(),
        Some(Attribute::KvlistValue(fields)) => object(fields.values).into(),
        _ => Value::Null,
    }
}
