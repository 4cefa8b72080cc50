//! Compares the arguments of a tool call with those that are wanted.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{folding, text};

/// How closely the arguments of a call must match.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ArgumentMatch)]
pub(crate) enum Strictness {
    /// An object may have further keys, at any depth. Lists match item by item.
    #[default]
    Partial,
    Exact,
    Ignore,
}

/// The first place at which two values differ.
#[derive(Debug, PartialEq)]
pub(crate) struct Difference<'a> {
    /// An example is `flights[0].date`. It is empty for the values themselves.
    pub path: String,
    wanted: Option<&'a Value>,
    found: Option<&'a Value>,
}

pub(crate) fn difference<'a>(wanted: &'a Value, found: &'a Value, strictness: Strictness) -> Option<Difference<'a>> {
    let here = |wanted, found| Difference { path: String::new(), wanted, found };
    let is_same = match (wanted, found) {
        _ if strictness == Strictness::Ignore => true,
        (Value::Object(wanted), Value::Object(found)) => {
            let differing = wanted.iter().find_map(|(key, value)| {
                let inner =
                    found.get(key).map_or(Some(here(Some(value), None)), |it| difference(value, it, strictness));
                Some(inner?.under(key))
            });
            let further = found.iter().find(|(key, _)| strictness == Strictness::Exact && !wanted.contains_key(*key));
            return differing.or(further.map(|(key, value)| here(None, Some(value)).under(key)));
        }
        (Value::Array(wanted), Value::Array(found)) if wanted.len() == found.len() => {
            let mut pairs = wanted.iter().zip(found).enumerate();
            return pairs.find_map(|(at, (a, b))| Some(difference(a, b, strictness)?.under(&format!("[{at}]"))));
        }
        (Value::String(a), Value::String(b)) => folding::canonical(a) == folding::canonical(b),
        // Whole numbers are compared as such, since two long ids can round to one float.
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        _ => wanted == found,
    };
    (!is_same).then(|| here(Some(wanted), Some(found)))
}

impl Difference<'_> {
    /// An example is `7` against `"7"`.
    pub fn is_only_of_type(&self) -> bool {
        self.wanted.zip(self.found).is_some_and(|(wanted, found)| text::of_json(wanted) == text::of_json(found))
    }

    fn under(self, key: &str) -> Self {
        let dot = if self.path.is_empty() || self.path.starts_with('[') { "" } else { "." };
        Self { path: format!("{key}{dot}{}", self.path), ..self }
    }
}

impl std::fmt::Display for Difference<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let shown = |value: &Value| text::one_line(&value.to_string(), 120);
        let subject = if self.path.is_empty() { "the arguments are".to_owned() } else { format!("`{}` is", self.path) };
        match (self.wanted.map(shown), self.found.map(shown)) {
            (Some(wanted), Some(found)) => write!(f, "{subject} {found}, not {wanted}"),
            (Some(_), None) => write!(f, "{subject} missing"),
            (None, _) => write!(f, "{subject} not expected"),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Strictness::{Exact, Partial};
    use super::*;

    #[test]
    fn names_the_first_argument_that_differs() {
        for (wanted, found, strictness, expected) in [
            (json!({"a": 1}), json!({"a": 1.0, "b": 2}), Partial, ""),
            (json!({"a": 1}), json!({"a": 1, "b": 2}), Exact, "`b` is not expected"),
            (json!({"a": "7"}), json!({"a": 7}), Partial, r#"`a` is 7, not "7""#),
            (json!({"a": [{"b": 1}]}), json!({"a": [{"b": 1, "c": 2}]}), Partial, ""),
            (json!({"a": [{"b": 1}]}), json!({"a": [{"c": 2}]}), Partial, "`a[0].b` is missing"),
            (json!({"a": [1]}), json!({"a": [1, 2]}), Partial, "`a` is [1,2], not [1]"),
            (json!({"a": null}), json!({}), Partial, "`a` is missing"),
            (json!({"a": "é"}), json!({"a": "e\u{301}"}), Exact, ""),
            (
                json!(u64::MAX),
                json!(u64::MAX - 1),
                Partial,
                "the arguments are 18446744073709551614, not 18446744073709551615",
            ),
        ] {
            assert_eq!(difference(&wanted, &found, strictness).map(|it| it.to_string()).unwrap_or_default(), expected);
        }
    }
}
