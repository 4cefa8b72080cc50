//! Counts the objects in a request before it is decoded. Two bytes of protobuf can become hundreds in memory.

use prost::encoding::{WireType, decode_key, decode_varint};
use serde_json::Value;

use super::otlp::{Encoding, Unreadable};
use crate::json_text;

const MOST_OBJECTS: usize = 500_000;
/// The store reads JSON only so deep, and each level of an attribute takes up to three of these.
const DEEPEST: usize = 96;

/// The messages of OTLP's traces that hold others.
#[derive(Clone, Copy)]
enum Kind {
    Request,
    ResourceSpans,
    Resource,
    ScopeSpans,
    Span,
    /// A scope and an event both have their attributes in field 3.
    ScopeOrEvent,
    Link,
    KeyValue,
    AnyValue,
    List,
    Map,
    /// An entity's reference holds lists of texts.
    Texts,
    Leaf,
}

impl Kind {
    fn of_field(self, field: u32) -> Option<Self> {
        Some(match (self, field) {
            (Self::Request, 1) => Self::ResourceSpans,
            (Self::ResourceSpans, 1) => Self::Resource,
            (Self::ResourceSpans, 2) => Self::ScopeSpans,
            (Self::Resource, 3) => Self::Texts,
            (Self::Texts, _) => Self::Leaf,
            (Self::ScopeSpans, 1) | (Self::Span, 11) => Self::ScopeOrEvent,
            (Self::ScopeSpans, 2) => Self::Span,
            (Self::Span, 13) => Self::Link,
            (Self::Resource | Self::Map, 1) | (Self::Span, 9) | (Self::ScopeOrEvent, 3) | (Self::Link, 4) => {
                Self::KeyValue
            }
            (Self::KeyValue, 2) | (Self::List, 1) => Self::AnyValue,
            (Self::AnyValue, 5) => Self::List,
            (Self::AnyValue, 6) => Self::Map,
            _ => return None,
        })
    }
}

pub(super) fn check(body: &[u8], encoding: Encoding) -> Result<(), Unreadable> {
    let mut objects = 0;
    match encoding {
        Encoding::Protobuf => count(body, Kind::Request, 0, &mut objects)?,
        // An attribute is two objects in protobuf, and about twice as many values in JSON.
        Encoding::Json if json_text::is_wider(body, 2 * MOST_OBJECTS) => objects = usize::MAX,
        // A brace in a text is counted too, which errs on the safe side.
        Encoding::Json => objects = body.iter().filter(|byte| **byte == b'{').count(),
    }
    if objects > MOST_OBJECTS {
        let message = format!("the request has over {MOST_OBJECTS} spans, attributes and values; send smaller batches");
        return Err(Unreadable::TooLarge(message));
    }
    Ok(())
}

/// A text that holds JSON is parsed later, so its values count too.
pub(super) fn check_attribute(value: &Value) -> Result<(), Unreadable> {
    match value {
        Value::String(text) if text.trim_start().starts_with(['{', '[']) => {
            json_text::check_width("an attribute", text.as_bytes()).map_err(Unreadable::TooLarge)
        }
        Value::Array(items) => items.iter().try_for_each(check_attribute),
        Value::Object(fields) => fields.values().try_for_each(check_attribute),
        _ => Ok(()),
    }
}

fn count(mut rest: &[u8], kind: Kind, depth: usize, objects: &mut usize) -> Result<(), Unreadable> {
    let malformed = || Unreadable::Malformed("the body is not OTLP's protobuf".to_owned());
    if depth > DEEPEST {
        return Err(Unreadable::TooLarge("an attribute is nested too deeply".to_owned()));
    }
    while !rest.is_empty() && *objects <= MOST_OBJECTS {
        let (field, wire_type) = decode_key(&mut rest).map_err(|_| malformed())?;
        let length = match wire_type {
            WireType::Varint => decode_varint(&mut rest).map(|_| 0).map_err(|_| malformed())?,
            WireType::LengthDelimited => decode_varint(&mut rest).map_err(|_| malformed())?,
            WireType::SixtyFourBit => 8,
            WireType::ThirtyTwoBit => 4,
            WireType::StartGroup | WireType::EndGroup => return Err(malformed()),
        };
        let (value, later) = rest.split_at_checked(length as usize).ok_or_else(malformed)?;
        rest = later;
        let Some(inner) = kind.of_field(field).filter(|_| wire_type == WireType::LengthDelimited) else { continue };
        *objects += 1;
        if !matches!(inner, Kind::Leaf) {
            count(value, inner, depth + 1, objects)?;
        }
    }
    Ok(())
}
