//! Reads JSON into a tree.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Entry, Kind, Node, Problem};
use crate::{limits, text};

pub(super) fn parse(source: &str, first_line: u64) -> Result<Node, Problem> {
    let root = serde_json::from_str(source).map_err(|error| Problem::from_json(&error, first_line))?;
    Cursor { source, offset: 0, line: first_line }.node(root, 0)
}

impl Problem {
    /// A syntax error in JSON that starts on `first_line` of its file.
    pub fn from_json(error: &serde_json::Error, first_line: u64) -> Self {
        let rendered = error.to_string();
        let cause = rendered.rsplit_once(" at line ").map_or(rendered.as_str(), |(cause, _)| cause);
        let line = first_line + (error.line() as u64).saturating_sub(1);
        Problem::at(line, format!("this is not valid JSON: {cause} (column {})", error.column()))
    }
}

/// Values are visited in the order written, so lines are counted once.
struct Cursor<'a> {
    source: &'a str,
    offset: usize,
    line: u64,
}

impl<'a> Cursor<'a> {
    fn node(&mut self, raw: &'a RawValue, depth: usize) -> Result<Node, Problem> {
        let written = raw.get();
        let line = self.advance_to(written);
        limits::get().nesting.check("the nesting", depth).map_err(|message| Problem::at(line, message))?;
        let invalid = |error| Problem::from_json(&error, line);
        let kind = if written.starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(written).map_err(invalid)?;
            Kind::List(items.into_iter().map(|item| self.node(item, depth + 1)).collect::<Result<_, _>>()?)
        } else if written.starts_with('{') {
            Kind::Map(self.entries(serde_json::from_str(written).map_err(invalid)?, depth)?)
        } else {
            match serde_json::from_str(written).map_err(invalid)? {
                Value::Null => Kind::Null,
                Value::String(text) => Kind::Text(text),
                value => Kind::Literal { spelling: written.to_owned(), value },
            }
        };
        Ok(Node { line, kind })
    }

    fn entries(&mut self, Members(members): Members<'a>, depth: usize) -> Result<Vec<Entry>, Problem> {
        let mut seen = HashSet::new();
        let entry = |(key, raw): (String, &'a RawValue)| {
            let value = self.node(raw, depth + 1)?;
            if !seen.insert(key.clone()) {
                let key = text::one_line(&key, 60);
                return Err(Problem::at(value.line, format!("the key `{key}` is given twice; keep one")));
            }
            Ok(Entry { key, line: value.line, value })
        };
        members.into_iter().map(entry).collect()
    }

    fn advance_to(&mut self, part: &str) -> u64 {
        let offset = part.as_ptr() as usize - self.source.as_ptr() as usize;
        self.line += self.source[self.offset..offset].matches('\n').count() as u64;
        self.offset = offset;
        self.line
    }
}

/// An object's members in order, repeated keys included.
struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
