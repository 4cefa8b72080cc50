//! Decides when two texts are the same. Every rule compares text through this module.

use std::borrow::Cow;

use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strictness {
    /// Texts are equal if Unicode calls them canonically equivalent.
    Strict,
    /// Letter case and typography are ignored as well.
    Loose,
}

impl Strictness {
    pub fn of(ignores_case: bool) -> Self {
        if ignores_case { Self::Loose } else { Self::Strict }
    }

    /// The form in which texts are compared. Line endings depend on where a file was saved, so they never count.
    pub fn key(self, text: &str) -> String {
        let text = if text.contains('\r') { text.replace("\r\n", "\n").into() } else { Cow::Borrowed(text) };
        match self {
            Self::Strict => canonical(&text).into_owned(),
            Self::Loose => fold(&text),
        }
    }
}

/// The text in Unicode's normal form C.
pub(crate) fn canonical(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { Cow::Borrowed(text) } else { ComposingNormalizer::new_nfc().normalize(text) }
}

/// The value with every string and key in normal form C.
pub(crate) fn canonical_json(value: Value) -> Value {
    match value {
        Value::String(text) => canonical(&text).into(),
        Value::Array(items) => items.into_iter().map(canonical_json).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (canonical(&key).into_owned(), canonical_json(value))).collect()
        }
        other => other,
    }
}

/// The text without its letter case and its typography.
pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let plain: String = text.chars().filter_map(plain).collect();
    let decomposed = DecomposingNormalizer::new_nfd().normalize(&plain);
    // Turkish pairs I with ı and İ with i. The language is not known, so all four count as one letter.
    let folded = CaseMapper::new().fold_string(&decomposed).replace('ı', "i").replace("i\u{307}", "i");
    canonical(&folded).into_owned()
}

/// The character that a plain keyboard has for a typographic one. None stands for one that cannot be seen.
fn plain(character: char) -> Option<char> {
    match character {
        '‘' | '’' | '‚' | '‛' | 'ʼ' => Some('\''),
        '“' | '”' | '„' | '‟' => Some('"'),
        '\u{2010}' | '\u{2011}' => Some('-'),
        '\u{a0}' | '\u{1680}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => Some(' '),
        '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}' => None,
        other => Some(other),
    }
}

/// Whether a reader would see nothing in the text.
pub fn is_invisible(text: &str) -> bool {
    let shows_nothing = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{200c}'..='\u{200f}');
    text.chars().filter_map(plain).all(shows_nothing)
}

/// Names the characters that differ, if the answer holds the value but for its typography.
pub(crate) fn typographic_difference(answer: &str, value: &str) -> Option<String> {
    if answer.is_ascii() && value.is_ascii() {
        return None;
    }
    let in_plain = |text: &str| text.chars().filter_map(plain).collect::<String>();
    let plain_answer = in_plain(answer);
    let characters_before = plain_answer[..plain_answer.find(&in_plain(value))?].chars().count();
    let (start, _) = answer.char_indices().filter(|(_, c)| plain(*c).is_some()).nth(characters_before)?;
    let (found, wanted) = answer[start..].chars().zip(value.chars()).find(|(found, wanted)| found != wanted)?;
    let named = |c: char| format!("\"{c}\" (U+{:04X})", u32::from(c));
    Some(format!("The answer has {} where the value has {}", named(found), named(wanted)))
}
