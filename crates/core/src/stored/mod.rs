//! How values are written into the store: as JSON that starts with the version of its format.
//!
//! JSON with no version is format 1, which release 0.1.0 wrote. It is upgraded as it is read, and is never rewritten.
//! A field that the reader does not know is an error, so a renamed field cannot read as empty.

mod forms;

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Error, Result};

/// The format of what this release stores, and of the JSON report that it writes.
pub const FORMAT_VERSION: u32 = 2;
const VERSION_FIELD: &str = "formatVersion";
const VERSION_KEY: &str = r#"{"formatVersion":"#;

pub trait Stored: Sized {
    /// Whether `read` passes over a field that it does not know. The version then need not be cut out of a copy.
    const SKIPS_FIELDS: bool = false;

    fn write<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error>;

    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error>;

    /// Fills in what the earlier format `version` did not record.
    fn upgrade(&mut self, _version: u32) {}

    fn encode(&self) -> Result<String> {
        let mut json = Vec::with_capacity(256);
        self.write(&mut serde_json::Serializer::new(&mut json))?;
        let mut json = String::from_utf8(json).map_err(Error::custom)?;
        if json.starts_with('{') {
            let separator = if json == "{}" { "" } else { "," };
            json.replace_range(..1, &format!("{VERSION_KEY}{FORMAT_VERSION}{separator}"));
        }
        Ok(json)
    }

    fn decode(stored: &str) -> Result<Self> {
        let (version, json) = split_version(stored, Self::SKIPS_FIELDS)?;
        let mut parser = serde_json::Deserializer::from_str(&json);
        let mut unknown = None;
        let mut value = Self::read(serde_ignored::Deserializer::new(&mut parser, &mut note_in(&mut unknown)))?;
        parser.end()?;
        refuse(unknown)?;
        if version < FORMAT_VERSION {
            value.upgrade(version);
        }
        Ok(value)
    }
}

/// Implements `Stored` for types whose own serde form is the stored one.
#[doc(hidden)]
#[macro_export]
macro_rules! stored_as_serialized {
    ($($type:ty),* $(,)?) => {$(
        impl $crate::stored::Stored for $type {
            fn write<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
                serde::Serialize::serialize(self, serializer)
            }

            fn read<'de, D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
                serde::Deserialize::deserialize(deserializer)
            }
        }
    )*};
}

stored_as_serialized!(String, serde_json::Value, crate::evaluator::Evaluator, crate::knowledge::Splitting);

impl<T: Serialize + DeserializeOwned> Stored for BTreeMap<String, T> {
    fn write<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.serialize(serializer)
    }

    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::deserialize(deserializer)
    }
}

/// A list has no place for a version, so each of its items has one.
impl<T: Stored> Stored for Vec<T> {
    fn write<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let items: Result<Vec<_>> = self.iter().map(|item| RawValue::from_string(item.encode()?)).collect();
        items.map_err(serde::ser::Error::custom)?.serialize(serializer)
    }

    fn read<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let items = Vec::<serde_json::Value>::deserialize(deserializer)?;
        items.iter().map(|item| T::decode(&item.to_string()).map_err(D::Error::custom)).collect()
    }
}

/// Reads a part of what was stored as strictly as `decode` reads the whole.
pub fn from_value<T: DeserializeOwned>(part: &serde_json::Value) -> Result<T> {
    let mut unknown = None;
    let value = serde_ignored::deserialize(part, note_in(&mut unknown))?;
    refuse(unknown).map(|()| value)
}

fn note_in(unknown: &mut Option<String>) -> impl FnMut(serde_ignored::Path<'_>) {
    |path| *unknown = Some(path.to_string()).filter(|path| path != VERSION_FIELD).or(unknown.take())
}

fn refuse(unknown: Option<String>) -> Result<()> {
    unknown
        .map_or(Ok(()), |field| Err(Error::custom(format!("the stored field `{field}` is not known to this release"))))
}

/// Whether an earlier format wrote this JSON.
pub fn is_outdated(stored: &str) -> bool {
    version_of(stored).is_none_or(|(version, _)| version < FORMAT_VERSION)
}

fn version_of(stored: &str) -> Option<(u32, &str)> {
    let rest = stored.strip_prefix(VERSION_KEY)?;
    let (digits, fields) = rest.split_at(rest.find([',', '}'])?);
    Some((digits.parse().ok()?, fields.strip_prefix(',').unwrap_or(fields)))
}

fn split_version(stored: &str, may_stay: bool) -> Result<(u32, Cow<'_, str>)> {
    match version_of(stored) {
        None => Ok((1, stored.into())),
        Some((version @ ..=FORMAT_VERSION, _)) if may_stay => Ok((version, stored.into())),
        Some((version @ ..=FORMAT_VERSION, fields)) => Ok((version, format!("{{{fields}").into())),
        Some((version, _)) => Err(Error::custom(format!("a newer release stored this, in format {version}"))),
    }
}
