//! How Jinja is set up: its limits, its further filters, and how it writes a value.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Rest, Serde, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Output, State, UndefinedBehavior, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::scope::{BLANK_NAME, ESCAPE_REGEX, ESCAPE_URL};

/// Enough instructions for any real prompt, and few enough that a runaway loop ends at once.
const FUEL: u64 = 500_000;
const RESERVED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(FUEL));
    environment.set_debug(true);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_formatter(write_value);
    if let Ok(syntax) = SyntaxConfig::builder().keep_trailing_newline(true).build() {
        environment.set_syntax(syntax);
    }
    // Marked safe so that a value in a URL is not encoded twice.
    environment
        .add_filter("urlencode", |value: &Value| minijinja::filters::urlencode(value).map(Value::from_safe_string));
    environment.add_filter("default", default);
    environment.add_filter("fromjson", from_json);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment
});

fn from_json(text: &str) -> Result<Value, Error> {
    let refusal = |_| {
        let message = format!("`fromjson` was given text that is not JSON: {}", crate::text::one_line(text, 80));
        Error::new(ErrorKind::InvalidOperation, message)
    };
    crate::json_text::parse(text).map(|json| Serde(json).into()).map_err(refusal)
}

fn is_blank(value: &Value) -> bool {
    value.is_none() || value.as_str().is_some_and(crate::text::is_blank)
}

/// Jinja's own, but for `Scope::refusing_blanks`.
fn default(state: &State<'_, '_>, value: &Value, arguments: Rest<Value>) -> Result<Value, Error> {
    if state.lookup(BLANK_NAME).is_none() || !(is_blank(value) || value.is_undefined()) {
        return minijinja::filters::default(state, value, arguments);
    }
    let fallback = minijinja::filters::default(state, &Value::UNDEFINED, arguments)?;
    // Marked safe, as the author asked for this blank.
    Ok(if is_blank(&fallback) { Value::from_safe_string(fallback.as_str().unwrap_or("").into()) } else { fallback })
}

fn write_value(output: &mut Output<'_>, state: &mut State<'_, '_>, value: &Value) -> Result<(), Error> {
    if is_blank(value)
        && !value.is_safe()
        && let Some(name) = state.lookup(BLANK_NAME)
    {
        let message = format!("`{name}` is blank for this case; fill it in, or allow for that with `| default`");
        return Err(Error::new(ErrorKind::InvalidOperation, message));
    }
    let text = match value.kind() {
        ValueKind::None => String::new(),
        ValueKind::Bool | ValueKind::Seq | ValueKind::Map => {
            serde_json::to_string(value).map_err(|error| Error::new(ErrorKind::BadSerialization, error.to_string()))?
        }
        _ => value.to_string(),
    };
    let escapes = |marker| !value.is_safe() && state.lookup(marker).is_some_and(|flag| flag.is_true());
    if escapes(ESCAPE_URL) {
        write!(output, "{}", utf8_percent_encode(&text, RESERVED_IN_URLS))?;
    } else if escapes(ESCAPE_REGEX) {
        output.write_str(&regex::escape(&text))?;
    } else {
        output.write_str(&text)?;
    }
    Ok(())
}
