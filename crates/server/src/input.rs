//! Reading and checking the fields that many requests share.

use chrono::{DateTime, NaiveDate, NaiveTime};
use evalgate_core::document::Node;
use evalgate_core::flow::Flow;
use evalgate_core::stored::Stored;
use evalgate_core::{Problem, json_text, limits};
use evalgate_store::Timestamp;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{Error, Result};

const LONGEST_NAME: usize = 200;
/// A value takes far more memory once it is parsed than as text, so a limit in bytes is not enough.
pub const MOST_VALUES: usize = json_text::MOST_VALUES;

/// A flow's definition, as an object or as JSON or YAML in a string.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[allow(dead_code, reason = "it only describes a field that is read by hand")]
pub enum FlowSource {
    Definition(Box<Flow>),
    Text(String),
}

/// `what` begins the refusal, as in "Dataset name is required."
pub fn name(written: Option<&str>, what: &str) -> Result<String> {
    match written.unwrap_or_default().trim() {
        "" => Err(Error::invalid(format!("{what} name is required."))),
        name if name.chars().count() > LONGEST_NAME => {
            Err(Error::invalid(format!("{what} name can be at most {LONGEST_NAME} characters.")))
        }
        name if name.contains(char::is_control) => Err(Error::invalid(format!("{what} name must be on one line."))),
        name => Ok(name.to_owned()),
    }
}

pub fn search(text: String) -> Result<String> {
    if text.chars().count() > LONGEST_NAME {
        return Err(Error::invalid(format!("`search` can be at most {LONGEST_NAME} characters.")));
    }
    Ok(text)
}

pub fn cell(field: &str, text: &str) -> Result<()> {
    limits::get().cell_bytes.check(&format!("`{field}`"), text.len()).map_err(Error::too_large)
}

/// Refuses JSON with more than `most` values, without parsing it.
pub fn count_values(json: &[u8], most: usize) -> Result<()> {
    if json_text::is_wider(json, most) {
        return Err(Error::too_large(format!("The request has more than {most} JSON values. Send less at a time.")));
    }
    Ok(())
}

/// Reads part of a request as strictly as a file is read.
pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T> {
    Node::from_json(&value.to_string(), 1).and_then(|node| node.read()).map_err(without_line)
}

/// Reads a field that holds JSON in a stored form, as the command line sends it.
pub fn stored<T: Stored>(field: &str, json: &str) -> Result<T> {
    count_values(json.as_bytes(), MOST_VALUES)?;
    T::decode(json).map_err(|cause| {
        Error::invalid(format!("`{field}` cannot be read: {cause}. Use the release of Evalgate that the server has."))
    })
}

/// A line's number means nothing to someone whose program wrote the request.
pub fn without_line(problem: Problem) -> Error {
    Problem { line: None, ..problem }.into()
}

/// A list, which older clients send as JSON inside a string.
pub fn list<'de, D: Deserializer<'de>, T: DeserializeOwned>(from: D) -> std::result::Result<Vec<T>, D::Error> {
    Ok(given_list(from)?.unwrap_or_default())
}

pub fn given_list<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    from: D,
) -> std::result::Result<Option<Vec<T>>, D::Error> {
    let list = match Value::deserialize(from)? {
        Value::Null => return Ok(None),
        Value::String(text) if text.trim().is_empty() => return Ok(Some(Vec::new())),
        Value::String(text) => {
            count_values(text.as_bytes(), MOST_VALUES).map_err(D::Error::custom)?;
            serde_json::from_str(&text).unwrap_or(Value::String(text))
        }
        list => list,
    };
    read(&list).map(Some).map_err(D::Error::custom)
}

/// Tells a field that is null, which clears a value, from one that is absent, which keeps it.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> std::result::Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

/// Clients send an empty string for "none".
pub fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

/// Keeps the first of each.
pub fn distinct(mut ids: Vec<String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    ids.retain(|id| seen.insert(id.clone()));
    ids
}

/// A gate's threshold.
pub fn threshold(threshold: f64) -> Result<u8> {
    if threshold.fract() == 0.0 && (0.0..=100.0).contains(&threshold) {
        Ok(threshold as u8)
    } else {
        Err(Error::invalid("`threshold` must be a whole number from 0 to 100."))
    }
}

/// Both ends are included. A bare date stands for its whole day in UTC.
pub fn span(from: Option<&str>, to: Option<&str>) -> Result<(Option<Timestamp>, Option<Timestamp>)> {
    let moment = |text: &str, into_day: i64| {
        // An offset's plus sign arrives as a space unless it was escaped.
        let exact =
            DateTime::parse_from_rfc3339(text).or_else(|_| DateTime::parse_from_rfc3339(&text.replace(' ', "+")));
        let day = || {
            text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN).and_utc().timestamp_micros() + into_day)
        };
        exact.map(|exact| exact.timestamp_micros()).or_else(|_| day()).map(Timestamp).map_err(|_| {
            Error::invalid(format!("`{text}` is not a date; write it as 2026-01-31 or 2026-01-31T08:00:00Z."))
        })
    };
    Ok((from.map(|text| moment(text, 0)).transpose()?, to.map(|text| moment(text, 86_400_000_000 - 1)).transpose()?))
}
