//! An evaluator's `value`: one template, or a list of them.

use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::finding::Aim;
use crate::document::{AS_WRITTEN, Kind, Node};
use crate::flow::Body;
use crate::template::{AS_TEXT, Escape, Scope, Template};
use crate::{folding, text};

pub(super) const NO_EXPECTED: &str = "This case has no expected answer. Fill it in.";

#[derive(Debug, Clone)]
pub(crate) struct Operand {
    items: Vec<Template>,
    is_list: bool,
    needs_expected: bool,
    /// The variables that it reads, with `expected` if it reads that.
    variables: Vec<String>,
    /// For each item, the object that was written in its place.
    objects: Vec<Option<Value>>,
    /// The objects stay objects, whose texts are templates. Otherwise an object stands for its JSON text.
    keeps_objects: bool,
}

/// An operand's texts for one case.
pub(super) struct Values {
    pub items: Vec<String>,
    /// They were written as a list, so none of them is split further.
    pub is_list: bool,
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
        let expected = items.iter().any(|item| item.uses("expected")).then(|| "expected".to_owned());
        let variables = items.iter().flat_map(|item| item.variables(Scope::CASE_NAMES)).chain(expected).collect();
        Self { objects: vec![None; items.len()], keeps_objects: false, items, is_list, needs_expected, variables }
    }

    pub(super) fn keeping_objects(self) -> Self {
        Self { keeps_objects: true, ..self }
    }

    /// The items that need no case to be read, as JSON. An object's templates are left as they are written.
    pub(super) fn written_structures(&self) -> Vec<Value> {
        let written =
            |(item, object): (&Template, &Option<Value>)| object.clone().or_else(|| Some(structure(item.constant()?)));
        self.items.iter().zip(&self.objects).filter_map(written).collect()
    }

    /// Each item as JSON. Text from a case is never rendered again.
    pub(super) fn render_structures(&self, scope: &Scope) -> Result<Vec<Value>, String> {
        let texts = if self.items.is_empty() { Vec::new() } else { self.render(scope, Escape::None)? };
        let rendered = |(text, object): (String, &Option<Value>)| match object {
            Some(object) => Body::try_from(object.clone())?.render(scope),
            None => Ok(structure(&text)),
        };
        texts.into_iter().zip(&self.objects).map(rendered).collect()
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

    pub fn is_constant(&self) -> bool {
        self.items.iter().all(|item| item.constant().is_some())
    }

    /// Like `constants`, but a value that is a JSON list of texts stands for its items.
    pub(super) fn written_values(&self) -> Option<Values> {
        let items = self.constants()?;
        let listed = items.first().filter(|_| !self.is_list).and_then(|only| list_of_texts(only));
        Some(Values { is_list: self.is_list || listed.is_some(), items: listed.unwrap_or(items) })
    }

    /// A blank value would match any answer, so it is an Error.
    pub fn render(&self, scope: &Scope, escape: Escape) -> Result<Vec<String>, String> {
        if self.needs_expected && scope.case().expectation().is_none() {
            return Err(NO_EXPECTED.to_owned());
        }
        // A blank inside a longer value leaves a part that nearly any answer has.
        let scope = &*scope.refusing_blanks(&self.variables);
        let render = |item: &Template| {
            // A value that is the whole pattern is meant as one.
            let value =
                item.render_escaped(scope, if item.sole_expression().is_some() { Escape::None } else { escape })?;
            if folding::is_invisible(&value) { Err("The value is blank for this case.".to_owned()) } else { Ok(value) }
        };
        if self.items.is_empty() {
            return Err("The list of values is empty.".to_owned());
        }
        self.items.iter().map(render).collect()
    }

    /// Like `render`, but a value that is itself a list, as a variable or a cell may be, stands for its items. Taken
    /// as one text it would occur in no answer, and a list of banned words would ban nothing.
    pub(super) fn render_items(&self, scope: &Scope, aim: Aim) -> Result<Values, String> {
        self.expand(scope, Escape::None, aim)
    }

    /// A list stands for its items here too: as one pattern it would match any of its letters. `[123]` is meant to.
    pub(super) fn render_patterns(&self, scope: &Scope, aim: Aim) -> Result<Vec<String>, String> {
        self.expand(scope, Escape::Regex, aim).map(|values| values.items)
    }

    fn expand(&self, scope: &Scope, escape: Escape, aim: Aim) -> Result<Values, String> {
        let mut values = Values { items: Vec::new(), is_list: self.is_list };
        for (template, rendered) in self.items.iter().zip(self.render(scope, escape)?) {
            let listed = match template.constant() {
                // The author may well mean `[1]` as text, but nobody bans `["a", "b"]` as it stands.
                Some(_) if aim == Aim::Ban && !self.is_list => list_of_texts(&rendered),
                Some(_) => None,
                None => list_from_case(rendered.trim(), escape, aim)?,
            };
            if listed.is_none() && aim == Aim::Ban {
                self.refuse_embedded_list(template, scope)?;
            }
            values.is_list |= listed.is_some();
            values.items.extend(listed.unwrap_or_else(|| vec![rendered]));
        }
        if values.items.is_empty() || values.items.iter().any(|item| folding::is_invisible(item)) {
            return Err("The list of values is empty, or has a blank one.".to_owned());
        }
        Ok(values)
    }

    /// A list that is printed inside a longer value gives a text that no answer has.
    fn refuse_embedded_list(&self, template: &Template, scope: &Scope) -> Result<(), String> {
        for name in &self.variables {
            let Some(written) = scope.case().vars.get(name).map(text::of_json) else { continue };
            if list_of_texts(&written).is_some() && template.render(scope)?.contains(&written) {
                return Err(format!(
                    "`{name}` is a list, and is printed inside a longer value. Give it as a value alone."
                ));
            }
        }
        Ok(())
    }

    /// Refuses a list, for the types that compare with a single value.
    pub fn single(self) -> Result<Self, String> {
        if self.is_list { Err("`value` must be one value here, not a list".to_owned()) } else { Ok(self) }
    }

    pub fn render_one(&self, scope: &Scope) -> Result<String, String> {
        self.render(scope, Escape::None).map(|values| values.concat())
    }
}

fn structure(text: &str) -> Value {
    let parsed = text.trim_start().starts_with(['[', '{']).then(|| Node::from_yaml(text).ok()).flatten();
    parsed.map_or_else(|| text.into(), |node| node.to_json())
}

fn list_of_texts(written: &str) -> Option<Vec<String>> {
    serde_json::from_str::<Vec<String>>(written).ok().filter(|items| !items.is_empty())
}

/// The items of a value from a case, if it is a list.
fn list_from_case(written: &str, escape: Escape, aim: Aim) -> Result<Option<Vec<String>>, String> {
    if !written.starts_with('[') || !written.ends_with(']') {
        return Ok(None);
    }
    let is_pattern = escape == Escape::Regex;
    let is_quoted = |quote: char| {
        written[1..].trim_start().starts_with(quote) && written[..written.len() - 1].trim_end().ends_with(quote)
    };
    // Python prints a list of texts in single quotes, which YAML reads.
    let is_from_python = aim == Aim::Ban && is_quoted('\'') && (!is_pattern || written.contains("',"));
    let parsed = if is_from_python { Node::from_yaml(written) } else { Node::from_json(written, 1) };
    match parsed.map(|node| node.kind) {
        Ok(Kind::List(items)) if is_pattern && matches!(items[..], [Node { kind: Kind::Literal { .. }, .. }]) => {
            Ok(None)
        }
        Ok(Kind::List(items)) => Ok(Some(items.iter().map(item_text).collect())),
        _ if is_from_python
            || (is_quoted('"') && if is_pattern { written.contains("\",") } else { aim == Aim::Ban }) =>
        {
            Err("The value looks like a list, and is not valid JSON. Write each backslash twice.".to_owned())
        }
        _ => Ok(None),
    }
}

/// A number keeps its spelling, so that `3.50` is looked for as `3.50`.
fn item_text(item: &Node) -> String {
    item.spelling().map_or_else(|| item.to_json().to_string(), str::to_owned)
}

impl Serialize for Operand {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let written = |(item, object): (&Template, &Option<Value>)| {
            object.clone().filter(|_| self.keeps_objects).unwrap_or_else(|| item.source().into())
        };
        match self.items.iter().zip(&self.objects).map(written).collect::<Vec<Value>>().as_slice() {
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
            object @ Value::Object(_) => object.deserialize_map(self).map_err(de::Error::custom),
            other => self.visit_str(&text::of_json(&other)),
        }
    }

    fn visit_str<E: de::Error>(self, source: &str) -> Result<Operand, E> {
        Operand::one(source).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Operand, A::Error> {
        let (mut items, mut objects) = (Vec::new(), Vec::new());
        while let Some(item) = list.next_element::<Operand>()? {
            let item = item.single().map_err(de::Error::custom)?;
            items.extend(item.items);
            objects.extend(item.objects);
        }
        Ok(Operand { objects, ..Operand::new(items, true) })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Operand, A::Error> {
        let object = Value::deserialize(de::value::MapAccessDeserializer::new(map))?;
        Ok(Operand {
            objects: vec![Some(object.clone())],
            ..self.visit_str::<A::Error>(&Template::quote(&object.to_string()))?
        })
    }
}
