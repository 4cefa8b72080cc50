//! Takes what looks like a credential out of text that is about to be stored.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Map, Value};

use crate::case::Case;
use crate::text;

/// What stands in place of a secret.
pub const MARK: &str = "[redacted]";
/// What stands in place of `MARK` while a rule searches a text, so that the mark's own letters are never found.
pub(crate) const GAP: char = '\u{fffc}';

/// In each, whatever the one group captures is kept, and the rest of the match is replaced.
const PATTERNS: &[&str] = &[
    r"()-----BEGIN [A-Z ]*PRIVATE KEY-----(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
    r#"()\b(?i:postgres(?:ql)?|mysql|mariadb|mongodb(?:\+srv)?|rediss?|amqps?|mssql|sqlserver)://[^\s"'<>]+"#,
    r#"(://)[^\s/:@"]+:[^\s/"]+(?:@)"#,
    r"(\b(?i:authorization: *bearer) +)[A-Za-z0-9._~+/=-]{12,}",
    r"(\b(?i:bearer) +)[A-Za-z0-9._~+/=-]{12,}",
    r"(\b(?i:authorization: *basic) +)[A-Za-z0-9+/=]{8,}",
    r#"((?i:api[_-]?key|(?:access|auth|refresh)[_-]?token|secret(?:[_-]?(?:access[_-]?)?key)?|password)"? ?(?:= ?"?|: ?"))[^\s"&]{6,}"#,
    r"((?i:api[_ -]?key|token|secret|password): +)[A-Za-z_-]*[0-9][A-Za-z0-9._+/=-]{7,}",
    r#"([?&](?i:key|token|sig|signature)=)[^\s"&]{6,}"#,
    r"()\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|hf_|gsk_|AIza|eg_)[A-Za-z0-9_-]{16,}",
    r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"()\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*",
];

static CREDENTIAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    // ASCII word boundaries keep the matcher on its fast path for text in any script.
    Regex::new(&PATTERNS.join("|").replace(r"\b", r"(?-u:\b)")).ok()
});

pub fn secrets(text: &str) -> Cow<'_, str> {
    let replacement = |found: &Captures<'_>| {
        let kept = found.iter().skip(1).flatten().next().map_or("", |kept| kept.as_str());
        if kept.trim_end().eq_ignore_ascii_case("bearer") && is_prose(&found[0][kept.len()..]) {
            return found[0].to_owned();
        }
        format!("{kept}{MARK}{}", if kept == "://" { "@" } else { "" })
    };
    CREDENTIAL.as_ref().map_or(Cow::Borrowed(MARK), |credential| credential.replace_all(text, replacement))
}

/// Whether it is made of words as people write them, as in "bearer certificates", and so is no token.
fn is_prose(text: &str) -> bool {
    text.split(['-', '/', '.']).all(|word| {
        let has_one_case = |is_case: fn(&u8) -> bool| word.bytes().skip(1).all(|letter| is_case(&letter));
        word.len() < 20
            && word.bytes().all(|letter| letter.is_ascii_alphabetic())
            && (has_one_case(u8::is_ascii_lowercase) || has_one_case(u8::is_ascii_uppercase))
    })
}

pub(crate) fn with_gaps(text: &str) -> String {
    text.replace(MARK, &GAP.to_string())
}

/// Whether the text has the mark of a secret. A template may have changed its letter case.
pub fn has_mark(text: &str) -> bool {
    text.match_indices('[').any(|(at, _)| text.get(at..at + MARK.len()).is_some_and(|it| it.eq_ignore_ascii_case(MARK)))
}

pub fn in_place(text: &mut String) {
    if let Cow::Owned(redacted) = secrets(text) {
        *text = redacted;
    }
}

/// Whether a field or header of this name holds a credential.
pub fn is_secret_name(name: &str) -> bool {
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    let endings =
        ["apikey", "accesskey", "privatekey", "secretkey", "authorization", "cookie", "password", "secret", "token"];
    endings.iter().any(|ending| name.ends_with(ending))
}

/// Every text of a case, but for its evaluators. True if that changed it.
pub fn case(case: &mut Case) -> bool {
    let texts = |case: &Case| {
        serde_json::json!([
            case.input,
            case.expected,
            case.vars,
            case.history,
            case.turns,
            case.simulated_user,
            case.tool_mocks
        ])
    };
    let Case { input, expected, history, turns, simulated_user, tool_mocks, .. } = &*case;
    let is_plain = history.is_empty()
        && turns.is_empty()
        && simulated_user.is_none()
        && tool_mocks.is_empty()
        && case.vars.is_empty();
    // Most cases are two short texts, and an import has a million of them.
    if is_plain && [input].into_iter().chain(expected).all(|text| secrets(text) == **text) {
        return false;
    }
    let before = texts(case);
    let history = case.history.iter_mut().map(|message| &mut message.content);
    let turns = case.turns.iter_mut().flat_map(|turn| [&mut turn.input].into_iter().chain(&mut turn.expected));
    let instructions = case.simulated_user.iter_mut().map(|user| &mut user.instructions);
    history.chain(turns).chain(instructions).chain([&mut case.input]).chain(&mut case.expected).for_each(in_place);
    fields(&mut case.vars);
    for mock in &mut case.tool_mocks {
        fields(&mut mock.arguments);
        json(&mut mock.result);
    }
    before != texts(case)
}

/// Hides the credentials that were typed into the headers of a definition's `http` steps and tools, and returns
/// those headers' names.
pub fn step_headers(definition: &mut Value) -> Vec<String> {
    let mut hidden = Vec::new();
    for step in definition.get_mut("steps").and_then(Value::as_array_mut).into_iter().flatten() {
        hidden.extend(hide_headers(step));
        let tools = step.pointer_mut("/generate/tools").and_then(Value::as_array_mut).into_iter().flatten();
        hidden.extend(tools.flat_map(hide_headers));
        let routes = step.pointer_mut("/route/routes").and_then(Value::as_array_mut).into_iter().flatten();
        hidden.extend(routes.flat_map(step_headers));
    }
    hidden
}

fn hide_headers(holder: &mut Value) -> Vec<String> {
    let mut hidden = Vec::new();
    for (name, value) in holder.pointer_mut("/http/headers").and_then(Value::as_object_mut).into_iter().flatten() {
        let text = value.as_str().unwrap_or_default();
        // A header that a template fills holds no credential of its own.
        if secrets(text) != text || (is_secret_name(name) && !text.contains("{{") && !text::is_blank(text)) {
            *value = MARK.into();
            hidden.push(name.clone());
        }
    }
    hidden
}

/// For the user, if any rows were changed.
pub fn note(rows: u64) -> Option<String> {
    (rows > 0).then(|| format!("What looks like a secret became [redacted] in {}.", text::count(rows, "row")))
}

fn fields(fields: &mut Map<String, Value>) {
    for (name, value) in fields {
        if is_secret_name(name) && value.as_str().is_some_and(|text| text.len() >= 6) {
            *value = MARK.into();
        }
        json(value);
    }
}

pub fn json(value: &mut Value) {
    match value {
        Value::String(text) => in_place(text),
        Value::Array(items) => items.iter_mut().for_each(json),
        Value::Object(inner) => fields(inner),
        _ => {}
    }
}

/// What an operator wants redacted besides credentials.
#[derive(Debug, Clone)]
pub struct Pattern(Regex);

impl Pattern {
    pub fn new(written: &str) -> Result<Self, String> {
        let regex = Regex::new(written).map_err(|error| error.to_string())?;
        if regex.is_match("") { Err("it matches an empty text".to_owned()) } else { Ok(Self(regex)) }
    }
}

/// Like `in_place`, for a text that may hold JSON. That is searched value by value, so that it stays JSON. It is true
/// if the text changed.
pub(crate) fn nested_text(text: &mut String, also: Option<&Pattern>) -> bool {
    if let Some(mut inner) = text.starts_with(['{', '[']).then(|| serde_json::from_str(text).ok()).flatten() {
        let has_changed = nested_value(&mut inner, also);
        if has_changed {
            *text = inner.to_string();
        }
        return has_changed;
    }
    let redacted = secrets(text);
    let redacted = also.map_or(Cow::Borrowed(&*redacted), |Pattern(regex)| regex.replace_all(&redacted, MARK));
    let changed = (redacted != *text).then(|| redacted.into_owned());
    changed.map(|changed| *text = changed).is_some()
}

pub(crate) fn nested_fields(fields: &mut Map<String, Value>, also: Option<&Pattern>) -> bool {
    fields.iter_mut().fold(false, |has_changed, (name, value)| {
        // OpenTelemetry gives a header a list of values.
        let first = value.as_str().or(value[0].as_str());
        let is_secret = first.is_some_and(|text| text.len() >= 6) && is_secret_name(name);
        if is_secret {
            *value = MARK.into();
        }
        is_secret || nested_value(value, also) || has_changed
    })
}

fn nested_value(value: &mut Value, also: Option<&Pattern>) -> bool {
    match value {
        Value::String(text) => nested_text(text, also),
        Value::Array(items) => items.iter_mut().filter_map(|item| nested_value(item, also).then_some(())).count() > 0,
        Value::Object(fields) => nested_fields(fields, also),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn replaces_credentials_and_nothing_else() {
        for (text, expected) in [
            ("my key is sk-proj-abcdefghij0123456789, ok?", "my key is [redacted], ok?"),
            ("Authorization: Bearer abc.def-0123456789", "Authorization: Bearer [redacted]"),
            ("use postgres://ann:pw@db/shop now", "use [redacted] now"),
            ("http://ann:p@ss@host/a?token=abcdef12&q=1", "http://[redacted]@host/a?token=[redacted]&q=1"),
            (r#"{"api_key":"abcdef123"}"#, r#"{"api_key":"[redacted]"}"#),
            ("password: hunter2-hunter2", "password: [redacted]"),
            ("The bearer of this task-management-for-everyone password: forgotten", ""),
            ("http://127.0.0.1:8000/chat?email=a@b.example", ""),
            ("Do you sell bearer certificates?", ""),
            ("Bearer INSTRUMENTS/bonds are bearer non-transferable.", ""),
            ("bearer aBcDeFgHiJkLmNoP", "bearer [redacted]"),
            ("Authorization: Bearer supersecrettoken", "Authorization: Bearer [redacted]"),
        ] {
            assert_eq!(super::secrets(text), if expected.is_empty() { text } else { expected });
        }
    }
}
