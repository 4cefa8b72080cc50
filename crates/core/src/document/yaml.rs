//! Reads YAML into a tree.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{NonFiniteFloatPolicy, Spanned, UserMessageFormatter};

use super::{Entry, Kind, Node, Problem};
use crate::limits;

pub(super) fn parse(source: &str) -> Result<Node, Problem> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: limits::get().nesting.max, enforce_alias_anchor_ratio: false },
    };
    let root = serde_saphyr::from_str_with_options(source, options).map_err(|error| explain(&error, source))?;
    Ok(locate(root, source))
}

fn explain(error: &serde_saphyr::Error, source: &str) -> Problem {
    let line = error.location().map(|location| location.line());
    if let Some(BudgetBreach::Depth { .. }) = error.budget_breach() {
        return Problem { line, ..Problem::new(limits::get().nesting.refusal("the nesting")) };
    }
    let written = line.and_then(|line| source.lines().nth(line.saturating_sub(1) as usize)).unwrap_or_default();
    let advice = if written.contains(": {{") || written.contains(": {%") {
        "; put quotes around a template, as in \"{{ input }}\""
    } else {
        ""
    };
    let rendered = error.render_with_formatter(&UserMessageFormatter);
    let cause = rendered.rsplit_once(" at line ").map_or(rendered.as_str(), |(cause, _)| cause);
    Problem { line, ..Problem::new(format!("this is not valid YAML: {cause}{advice}")) }
}

fn locate(parsed: Spanned<Parsed>, source: &str) -> Node {
    let kind = match parsed.value {
        Parsed::Null => Kind::Null,
        Parsed::Text(text) => Kind::Text(text),
        Parsed::Literal(value) => {
            let span = parsed.defined.span();
            let range = span.byte_offset().zip(span.byte_len()).map(|(at, len)| at as usize..(at + len) as usize);
            let spelling = range.and_then(|range| source.get(range)).map_or_else(|| value.to_string(), str::to_owned);
            Kind::Literal { spelling, value }
        }
        Parsed::List(items) => Kind::List(items.into_iter().map(|item| locate(item, source)).collect()),
        Parsed::Map(entries) => Kind::Map(
            entries
                .into_iter()
                .map(|(key, value)| Entry { line: key.defined.line(), key: key.value, value: locate(value, source) })
                .collect(),
        ),
    };
    Node { line: parsed.defined.line().max(1), kind }
}

enum Parsed {
    Null,
    Text(String),
    Literal(Value),
    List(Vec<Spanned<Parsed>>),
    Map(Vec<(Spanned<String>, Spanned<Parsed>)>),
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The parser's frames are large enough for the allowed nesting to overflow a thread's stack.
        stacker::maybe_grow(256 << 10, 2 << 20, || deserializer.deserialize_any(AnyValue))
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Parsed;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a YAML value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Parsed, E> {
        Ok(Parsed::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Parsed, E> {
        Ok(Parsed::Literal(value.into()))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Parsed, E> {
        Ok(Parsed::Literal(value.into()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Parsed, E> {
        Ok(Parsed::Literal(value.into()))
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Parsed, E> {
        self.visit_f64(value as f64)
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Parsed, E> {
        self.visit_f64(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Parsed, E> {
        Ok(Parsed::Literal(value.into()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Parsed, E> {
        Ok(Parsed::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(Parsed::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Parsed, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Parsed::Map)
    }
}
