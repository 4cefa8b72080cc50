//! Compares the arguments of a tool call with those that are wanted.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{folding, text};

/// Shorter keys that are one letter apart are often both meant, as `cc` and `bcc` are.
const SHORTEST_WITH_A_TYPO: usize = 4;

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

/// Words how two values differ if they match but for slips of the pen: `7` for `"7"`, or `orderId` for `order_id`.
pub(crate) fn slip(wanted: &Value, found: &Value) -> Option<String> {
    let difference = difference(wanted, found, Strictness::Partial).filter(|_| was_meant(wanted, found))?;
    Some(match misspelt_key(wanted, found).filter(|_| difference.found.is_none()) {
        Some((written, meant)) => format!("the call has `{}`, not `{written}`", text::one_line(meant, 60)),
        None => difference.to_string(),
    })
}

fn was_meant(wanted: &Value, found: &Value) -> bool {
    match (wanted, found) {
        (Value::Object(wanted), Value::Object(found)) => wanted.iter().all(|(key, value)| match found.get(key) {
            Some(inner) => was_meant(value, inner),
            None => found
                .iter()
                .any(|(other, inner)| !wanted.contains_key(other) && is_alike(key, other) && was_meant(value, inner)),
        }),
        (Value::Array(wanted), Value::Array(found)) => {
            wanted.len() == found.len() && wanted.iter().zip(found).all(|(a, b)| was_meant(a, b))
        }
        _ => difference(wanted, found, Strictness::Partial).is_none() || text::of_json(wanted) == text::of_json(found),
    }
}

/// The first key of `wanted` that `found` lacks, with the key that it has in that place and that was plainly meant.
pub(crate) fn misspelt_key<'a>(wanted: &'a Value, found: &'a Value) -> Option<(&'a str, &'a str)> {
    match (wanted, found) {
        (Value::Object(wanted), Value::Object(found)) => wanted.iter().find_map(|(key, value)| match found.get(key) {
            Some(inner) => misspelt_key(value, inner),
            None => found.keys().find(|it| !wanted.contains_key(*it) && is_alike(key, it)).map(|it| (&**key, &**it)),
        }),
        (Value::Array(wanted), Value::Array(found)) => found.iter().find_map(|it| misspelt_key(wanted.first()?, it)),
        _ => None,
    }
}

/// Whether one key could be typed for the other, as `ammount` for `amount`, or `id` for `order_id`.
fn is_alike(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(text::squeezed);
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let is_numbered = long.ends_with(|last: char| last.is_ascii_digit());
    let typos = usize::from(short.len() >= SHORTEST_WITH_A_TYPO && !is_numbered);
    text::typos_between(&short, &long) <= typos || (short == "id" && long.ends_with("id"))
}

impl Difference<'_> {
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

    #[test]
    fn a_slip_is_told_from_another_call() {
        for (wanted, found, is_slip) in [
            (json!({"id": 7}), json!({"id": "7"}), true),
            (json!({"ammount": 5}), json!({"amount": 5}), true),
            (json!({"orderId": 7}), json!({"order_id": "7", "note": "x"}), true),
            (json!({"id": 7}), json!({"order_id": 7}), true),
            (json!({"items": [{"SKU": "a"}]}), json!({"items": [{"sku": "a"}]}), true),
            (json!({"id": 7}), json!({"id": 7}), false),
            (json!({"ammount": 5}), json!({"amount": 6}), false),
            (json!({"id": 7, "force": true}), json!({"id": "7", "force": false}), false),
            (json!({"force": true}), json!({"dry_run": true}), false),
            (json!({"force": true}), json!({"force_refresh": true}), false),
            (json!({"include_deleted": true}), json!({"exclude_deleted": true}), false),
            (json!({"max_price": 100}), json!({"min_price": 100}), false),
            (json!({"bcc": "a"}), json!({"cc": "a"}), false),
            (json!({"line1": "a"}), json!({"line2": "a"}), false),
            (json!({"id": 7, "user_id": 7}), json!({"user_id": 7}), false),
        ] {
            assert_eq!(slip(&wanted, &found).is_some(), is_slip, "{wanted} {found}");
        }
    }
}
