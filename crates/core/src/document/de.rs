//! Reads typed values from a tree, with refusals in plain words.

use std::fmt::Display;
use std::slice::Iter;

use serde::de::{self, DeserializeSeed, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};

use super::vet::VETTED;
use super::{Entry, Kind, Node, Problem};
use crate::text;

/// The newtype name by which a field that takes either text or a list asks for a scalar's spelling.
pub(crate) const AS_WRITTEN: &str = "AsWritten";

impl<'de> Deserializer<'de> for &'de Node {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match &self.kind {
            Kind::Null => visitor.visit_unit(),
            Kind::Text(text) => visitor.visit_borrowed_str(text),
            Kind::Literal { value, .. } => match (value.as_bool(), value.as_u64(), value.as_i64()) {
                (Some(flag), ..) => visitor.visit_bool(flag),
                (_, Some(number), _) => visitor.visit_u64(number),
                (.., Some(number)) => visitor.visit_i64(number),
                _ => visitor.visit_f64(value.as_f64().unwrap_or(f64::NAN)),
            },
            Kind::List(items) => visitor.visit_seq(Items(items.iter())),
            Kind::Map(entries) => visitor.visit_map(Entries { rest: entries.iter(), current: None }),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.spelling() {
            Some(text) => visitor.visit_borrowed_str(text),
            None => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if matches!(self.kind, Kind::Null) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Problem> {
        match name {
            AS_WRITTEN => self.deserialize_str(visitor),
            VETTED => visitor.visit_some(self),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        if matches!(self.kind, Kind::Null) {
            visitor.visit_seq(Items([].iter()))
        } else {
            self.deserialize_any(visitor)
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.kind {
            Kind::Null => visitor.visit_map(Entries { rest: [].iter(), current: None }),
            // serde would fill a struct's fields from a list, by position.
            Kind::List(_) => Err(de::Error::invalid_type(Unexpected::Seq, &visitor)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Problem> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, names: &[&str], visitor: V) -> Result<V::Value, Problem> {
        match self.spelling() {
            Some(name) => visitor.visit_enum(name.into_deserializer()),
            None => Err(Problem::new(format!("expected one of {}", text::quoted_list(names)))),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct
        identifier ignored_any
    }
}

struct Items<'de>(Iter<'de, Node>);

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = Problem;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Problem> {
        self.0.next().map(|item| seed.deserialize(item).map_err(|problem| problem.or_at(item.line))).transpose()
    }
}

struct Entries<'de> {
    rest: Iter<'de, Entry>,
    current: Option<&'de Entry>,
}

impl<'de> de::MapAccess<'de> for Entries<'de> {
    type Error = Problem;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Problem> {
        self.current = self.rest.next();
        let Some(entry) = self.current else { return Ok(None) };
        let key = de::value::BorrowedStrDeserializer::<Problem>::new(&entry.key);
        seed.deserialize(key).map(Some).map_err(|problem| problem.or_at(entry.line))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Problem> {
        let entry = self.current.ok_or_else(|| Problem::new("a value has no key"))?;
        seed.deserialize(&entry.value).map_err(|problem| problem.or_at(entry.line))
    }
}

impl de::Error for Problem {
    fn custom<T: Display>(message: T) -> Self {
        Problem::new(message.to_string())
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Str(text) => format!("the text {:?}", text::clip(text, 60)),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "keys and values".to_owned(),
            Unexpected::Unit => "nothing".to_owned(),
            other => other.to_string(),
        };
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "f64" => "a number",
            "u8" | "u16" | "u32" | "u64" | "usize" => "a whole number that is not negative",
            "i32" | "i64" => "a whole number",
            "a boolean" => "`true` or `false`",
            "a string" => "text",
            "a sequence" => "a list",
            named if named == "a map" || named.starts_with("struct ") => "keys and values",
            other => other,
        };
        Problem::new(format!("expected {expected}, but found {found}"))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(name: &str, valid: &'static [&'static str]) -> Self {
        Problem::new(text::unknown("name", name, valid))
    }

    fn unknown_field(name: &str, valid: &'static [&'static str]) -> Self {
        Problem::new(text::unknown("key", name, valid))
    }

    fn missing_field(name: &'static str) -> Self {
        Problem::new(format!("`{name}` is missing; add it"))
    }
}
