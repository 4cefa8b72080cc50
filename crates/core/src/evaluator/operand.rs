//! An evaluator's `value`: one template, or a list of them.

use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::case::Case;
use crate::document::AS_WRITTEN;
use crate::template::{AS_TEXT, Escape, Scope, Template};
use crate::text;

pub(super) const NO_EXPECTED: &str = "This case has no expected answer. Fill it in.";

#[derive(Debug, Clone)]
pub(super) struct Operand {
    items: Vec<Template>,
    is_list: bool,
    needs_expected: bool,
    /// Those that it reads.
    variables: Vec<String>,
    reads_expected: bool,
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
        let needs_expected = items.iter().any(|item| item.needs("expected"));
        let variables = items.iter().flat_map(|item| item.variables(Scope::CASE_NAMES)).collect();
        let reads_expected = items.iter().any(|item| item.uses("expected"));
        Self { items, is_list, needs_expected, variables, reads_expected }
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
        if self.needs_expected && scope.case().expectation().is_none() {
            return Err(NO_EXPECTED.to_owned());
        }
        // A blank inside a longer value leaves a part that nearly any answer has.
        let wary = self.first_blank(scope.case()).map(|name| scope.refusing_blanks(name));
        let scope = wary.as_ref().unwrap_or(scope);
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

    fn first_blank(&self, case: &Case) -> Option<&str> {
        let variable = self.variables.iter().find(|name| case.vars.get(*name).is_some_and(text::is_blank_json));
        variable.map(String::as_str).or((self.reads_expected && case.expectation().is_none()).then_some("expected"))
    }

    /// Like `render`, but a value that is itself a JSON list, as a variable or a cell may be, stands for its items.
    /// Taken as one text it would occur in no answer, and a list of banned words would ban nothing.
    pub fn render_items(&self, scope: &Scope) -> Result<(Vec<String>, bool), String> {
        let values = self.render(scope, Escape::None)?;
        match self.sole_value(&values).and_then(|only| serde_json::from_str::<Vec<Value>>(only).ok()) {
            Some(list) => Ok((filled(&list)?, true)),
            None => Ok((values, self.is_list)),
        }
    }

    /// A JSON list stands for its items here too: as one pattern it would match any of its letters. `[123]` is meant to.
    pub fn render_patterns(&self, scope: &Scope) -> Result<Vec<String>, String> {
        let values = self.render(scope, Escape::Regex)?;
        let Some(only) = self.sole_value(&values) else { return Ok(values) };
        match serde_json::from_str::<Vec<Value>>(only) {
            Ok(list) if !matches!(list[..], [Value::Number(_)]) => filled(&list),
            Err(_) if only.starts_with("[\"") && only.ends_with("\"]") && only.contains("\",") => {
                Err("The value looks like a list, and is not valid JSON. Write each backslash twice.".to_owned())
            }
            _ => Ok(values),
        }
    }

    /// If it is the only one, and comes from the case.
    fn sole_value<'a>(&self, values: &'a [String]) -> Option<&'a str> {
        match values {
            [only] if self.items[0].constant().is_none() => Some(only.trim()),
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

fn filled(list: &[Value]) -> Result<Vec<String>, String> {
    let items: Vec<String> = list.iter().map(text::of_json).collect();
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
        match Value::deserialize(deserializer)? {
            list @ Value::Array(_) => list.deserialize_seq(self).map_err(de::Error::custom),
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
        let object = Value::deserialize(de::value::MapAccessDeserializer::new(map))?;
        self.visit_str(&Template::quote(&object.to_string()))
    }
}
