//! OTLP over HTTP: its requests as spans, and its replies.

use std::borrow::Cow;
use std::io::Read;

use opentelemetry_proto::tonic::collector::trace::v1::{
    ExportTracePartialSuccess, ExportTraceServiceRequest, ExportTraceServiceResponse,
};
use opentelemetry_proto::tonic::common::v1::any_value::Value as Attribute;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue};
use opentelemetry_proto::tonic::trace::v1::status::StatusCode;
use opentelemetry_proto::tonic::trace::v1::{ResourceSpans, Span};
use prost::Message;
use serde_json::{Map, Value, json};

use super::{TraceSpan, census};
use crate::{limits, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Protobuf,
    Json,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    Malformed(String),
}

/// The spans of one process.
pub struct Batch {
    pub service: Option<String>,
    pub version: Option<String>,
    pub spans: Vec<TraceSpan>,
}

impl Encoding {
    pub fn of(content_type: &str) -> Option<Self> {
        let media_type = content_type.split(';').next().unwrap_or_default().trim();
        [Self::Protobuf, Self::Json].into_iter().find(|it| it.media_type().eq_ignore_ascii_case(media_type))
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Protobuf => "application/x-protobuf",
            Self::Json => "application/json",
        }
    }

    /// The body of a 200. `rejected` says how many spans were not taken, and why.
    pub fn success(self, rejected: Option<(u64, String)>) -> Vec<u8> {
        let partial_success = rejected
            .map(|(spans, error_message)| ExportTracePartialSuccess { rejected_spans: spans as i64, error_message });
        match (self, partial_success) {
            (Self::Protobuf, partial_success) => ExportTraceServiceResponse { partial_success }.encode_to_vec(),
            (Self::Json, None) => b"{}".to_vec(),
            (Self::Json, Some(it)) => {
                // Protobuf's JSON writes a number of 64 bits as a text.
                let part = json!({"rejectedSpans": it.rejected_spans.to_string(), "errorMessage": it.error_message});
                json!({"partialSuccess": part}).to_string().into_bytes()
            }
        }
    }

    /// The body of any other reply is a `google.rpc.Status`, of which OTLP uses only the message.
    pub fn failure(self, message: &str) -> Vec<u8> {
        let mut status = Vec::new();
        match self {
            Self::Protobuf => prost::encoding::string::encode(2, &message.to_owned(), &mut status),
            Self::Json => status = json!({"message": message}).to_string().into_bytes(),
        }
        status
    }
}

pub fn decode(body: &[u8], encoding: Encoding, is_gzipped: bool) -> Result<Vec<Batch>, Unreadable> {
    let body = if is_gzipped { Cow::Owned(unpack(body)?) } else { Cow::Borrowed(body) };
    limits::get().transcript_bytes.check("the request", body.len()).map_err(Unreadable::TooLarge)?;
    census::check(&body, encoding)?;
    let request = match encoding {
        Encoding::Protobuf => ExportTraceServiceRequest::decode(&*body).map_err(|error| error.to_string()),
        Encoding::Json => from_json(&body).map_err(|error| error.to_string()),
    };
    let batches: Vec<Batch> = request.map_err(Unreadable::Malformed)?.resource_spans.into_iter().map(batch).collect();
    let spans = batches.iter().flat_map(|batch| &batch.spans);
    spans.flat_map(|span| span.attributes.values()).try_for_each(census::check_attribute)?;
    Ok(batches)
}

/// A request with no spans may leave their list out.
fn from_json(body: &[u8]) -> serde_json::Result<ExportTraceServiceRequest> {
    #[derive(serde::Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Written {
        #[serde(default)]
        resource_spans: Vec<ResourceSpans>,
    }
    serde_json::from_slice(body).map(|Written { resource_spans }| ExportTraceServiceRequest { resource_spans })
}

fn unpack(body: &[u8]) -> Result<Vec<u8>, Unreadable> {
    let mut unpacked = Vec::new();
    let mut reader = flate2::read::MultiGzDecoder::new(body).take(limits::get().transcript_bytes.max as u64 + 1);
    reader
        .read_to_end(&mut unpacked)
        .map_err(|error| Unreadable::Malformed(format!("the body is not gzip: {error}")))?;
    Ok(unpacked)
}

fn batch(sent: ResourceSpans) -> Batch {
    let resource = object(sent.resource.map(|it| it.attributes).unwrap_or_default());
    let named = |name: &str| resource.get(name).filter(|it| !text::is_blank_json(it)).map(text::of_json);
    let spans = sent.scope_spans.into_iter().flat_map(|it| it.spans).map(span).collect();
    Batch { service: named("service.name"), version: named("service.version"), spans }
}

fn span(span: Span) -> TraceSpan {
    let hexadecimal = |id: &[u8]| hex::encode(&id[..id.len().min(32)]);
    let status = span.status.unwrap_or_default();
    TraceSpan {
        name: span.name,
        trace_id: hexadecimal(&span.trace_id),
        span_id: hexadecimal(&span.span_id),
        parent_id: span.parent_span_id.iter().any(|byte| *byte != 0).then(|| hexadecimal(&span.parent_span_id)),
        start_ns: span.start_time_unix_nano,
        end_ns: span.end_time_unix_nano,
        has_failed: status.code() == StatusCode::Error,
        status_message: status.message,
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
