//! Reads the JSON that models and applications write.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

/// Two bytes of JSON can become a hundred in memory, so a large text may have only so many values.
pub const MOST_VALUES: usize = 500_000;

/// Whether the JSON has more than `most` values. It is not parsed for that.
pub fn is_wider(json: &[u8], most: usize) -> bool {
    if json.len() <= most {
        return false;
    }
    let mut bytes = json.iter();
    let (mut is_in_string, mut values) = (false, 0);
    while let Some(byte) = bytes.next().filter(|_| values <= most) {
        match (is_in_string, byte) {
            (_, b'"') => is_in_string = !is_in_string,
            (true, b'\\') => drop(bytes.next()),
            (false, b',' | b'[' | b'{') => values += 1,
            _ => {}
        }
    }
    values > most
}

/// Refuses JSON that has more than `MOST_VALUES`.
pub fn check_width(what: &str, json: &[u8]) -> Result<(), String> {
    if is_wider(json, MOST_VALUES) { Err(format!("{what} has more than {MOST_VALUES} JSON values")) } else { Ok(()) }
}

/// Parses JSON in which half of a surrogate pair may stand alone, as it does where a text was cut inside an emoji.
pub fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&mend_surrogates(text)))
}

/// Whole pairs and escaped backslashes are matched too, so that no part of them is taken for a lone half.
static ESCAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"\\\\|\\u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|(\\u(?i:d[89a-f][0-9a-f]{2}))").ok()
});

/// Replaces the escape of each lone surrogate with that of U+FFFD.
pub(crate) fn mend_surrogates(text: &str) -> Cow<'_, str> {
    let mended = |found: &Captures<'_>| found.get(1).map_or(&found[0], |_| r"\ufffd").to_owned();
    match ESCAPES.as_ref().filter(|_| text.contains("\\u")) {
        Some(escapes) => escapes.replace_all(text, mended),
        None => Cow::Borrowed(text),
    }
}

/// The content of the text's one Markdown fence, if that content is JSON.
pub(crate) fn in_fence(text: &str) -> Option<&str> {
    let (_, opened) = text.split_once("```")?;
    let (inside, _) = opened.rsplit_once("```")?;
    let inside = inside.trim_start_matches('`').trim_start_matches(|c: char| c.is_ascii_alphabetic());
    Some(inside.trim_end_matches('`').trim()).filter(|inside| parse(inside).is_ok())
}

/// The values without their keys and their escapes.
pub(crate) fn leaves(json: &Value) -> Vec<String> {
    match json {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values().flat_map(leaves).collect(),
        leaf => vec![crate::text::of_json(leaf)],
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_lone_surrogate_is_replaced() {
        for (written, read) in [
            (r#""a\ud83c""#, "a\u{fffd}"),
            (r#""\uDF5E\ud83c\udf5e\ud83c b""#, "\u{fffd}🍞\u{fffd} b"),
            (r#""\\ud83c\ud83c""#, "\\ud83c\u{fffd}"),
        ] {
            assert_eq!(super::parse(written).unwrap(), read);
        }
    }
}
