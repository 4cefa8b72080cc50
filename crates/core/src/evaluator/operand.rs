//! An evaluator's `value`: one template, or a list of them.

use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::document::AS_WRITTEN;
use crate::template::{AS_TEXT, Escape, Scope, Template};
use crate::text;

pub(super) const NO_EXPECTED: &str = "This case has no expected answer. Fill it in.";

#[derive(Debug, Clone)]
pub(super) struct Operand {
    items: Vec<Template>,
    is_list: bool,
    uses_expected: bool,
    /// The variables that it cannot do without.
    needed: Vec<String>,
}

impl Operand {
    pub fn expected() -> Result<Self, String> {
        Self::one("{{ expected }}")
    }

    fn one(source: &str) -> Result<Self, String> {
        // A comment would quietly drop a text that the answer is meant to be checked for.
        if source.contains("{#") && !source.contains("{%") && !source.contains("{{") {
            return Err(format!("a value is a template, in which `{{#` begins a comment; {AS_TEXT}"));
        }
        Ok(Self::new(vec![Template::new(source)?], false))
    }

    fn new(items: Vec<Template>, is_list: bool) -> Self {
        let uses_expected = items.iter().any(|item| item.needs("expected"));
        let needed = items.iter().flat_map(|item| item.variables(Scope::CASE_NAMES).filter(|name| !item.guards(name)));
        Self { needed: needed.collect(), items, is_list, uses_expected }
    }

    pub fn templates(&self) -> &[Template] {
        &self.items
    }

    pub fn is_list(&self) -> bool {
        self.is_list
    }

    /// The values, if they are the same for every case.
    pub fn constants(&self) -> Option<Vec<String>> {
        self.items.iter().map(|item| item.constant().map(str::to_owned)).collect()
    }

    /// A blank value would match any answer, so it is an Error.
    pub fn render(&self, scope: &Scope, escape: Escape) -> Result<Vec<String>, String> {
        if self.uses_expected && scope.case().expectation().is_none() {
            return Err(NO_EXPECTED.to_owned());
        }
        let is_blank = |value: &serde_json::Value| value.is_null() || value.as_str().is_some_and(text::is_blank);
        if let Some(name) = self.needed.iter().find(|name| scope.case().vars.get(*name).is_some_and(is_blank)) {
            return Err(format!("`{name}` is blank for this case. Fill it in, or allow for that with `| default`."));
        }
        let render = |item: &Template| {
            // A value that is the whole pattern is meant as one.
            let value =
                item.render_escaped(scope, if item.sole_expression().is_some() { Escape::None } else { escape })?;
            if text::is_blank(&value) { Err("The value is blank for this case.".to_owned()) } else { Ok(value) }
        };
        if self.items.is_empty() {
            return Err("The list of values is empty.".to_owned());
        }
        self.items.iter().map(render).collect()
    }

    /// Like `render`, but a value that is itself a JSON list, as a variable or a cell may be, stands for its items.
    /// Taken as one text it would occur in no answer, and a list of banned words would ban nothing.
    pub fn render_items(&self, scope: &Scope) -> Result<(Vec<String>, bool), String> {
        let values = self.render(scope, Escape::None)?;
        match self.as_list::<serde_json::Value>(&values) {
            Some(list) => Ok((filled(list.iter().map(text::of_json).collect())?, true)),
            None => Ok((values, self.is_list)),
        }
    }

    /// A JSON list of texts stands for its items here too. As one pattern it would match any of its letters.
    pub fn render_patterns(&self, scope: &Scope) -> Result<Vec<String>, String> {
        let values = self.render(scope, Escape::Regex)?;
        self.as_list(&values).map_or(Ok(values), filled)
    }

    fn as_list<T: de::DeserializeOwned>(&self, values: &[String]) -> Option<Vec<T>> {
        match values {
            [only] if self.items[0].constant().is_none() => serde_json::from_str(only).ok(),
            _ => None,
        }
    }

    /// Refuses a list, for the types that compare with a single value.
    pub fn single(self) -> Result<Self, String> {
        if self.is_list { Err("`value` must be one value here, not a list".to_owned()) } else { Ok(self) }
    }

    pub fn render_one(&self, scope: &Scope) -> Result<String, String> {
        self.render(scope, Escape::None).map(|values| values.concat())
    }
}

fn filled(items: Vec<String>) -> Result<Vec<String>, String> {
    if items.is_empty() || items.iter().any(|item| text::is_blank(item)) {
        return Err("The list of values is empty, or has a blank one.".to_owned());
    }
    Ok(items)
}

impl Serialize for Operand {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.items.as_slice() {
            [only] if !self.is_list => only.serialize(serializer),
            items => items.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Operand {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(AS_WRITTEN, OperandVisitor)
    }
}

struct OperandVisitor;

impl<'de> Visitor<'de> for OperandVisitor {
    type Value = Operand;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, or a list of texts")
    }

    /// Formats that keep no spelling come this way.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Operand, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            list @ serde_json::Value::Array(_) => list.deserialize_seq(self).map_err(de::Error::custom),
            other => self.visit_str(&text::of_json(&other)),
        }
    }

    fn visit_str<E: de::Error>(self, source: &str) -> Result<Operand, E> {
        Operand::one(source).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Operand, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element::<Operand>()? {
            items.extend(item.single().map_err(de::Error::custom)?.items);
        }
        Ok(Operand::new(items, true))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Operand, A::Error> {
        let object = serde_json::Value::deserialize(de::value::MapAccessDeserializer::new(map))?;
        self.visit_str(&Template::quote(&object.to_string()))
    }
}
