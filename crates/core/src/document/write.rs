//! Writes YAML as a person would, in only those forms that are read back unchanged.

use serde_json::Value;

const INDENT: &str = "  ";
/// YAML wants a key of over 1,024 characters announced by `?`.
const LONGEST_SIMPLE_KEY: usize = 1000;
/// What some reader of YAML takes for other than text.
const RESERVED: &[&str] = &["true", "false", "null", "yes", "no", "on", "off", "y", "n", "nan", "inf", "infinity"];

pub fn to_yaml(value: &Value) -> String {
    lines(value).into_iter().map(|line| line + "\n").collect()
}

/// The lines of a value that stands at the left margin.
fn lines(value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().flat_map(|(key, value)| entry(key, value)).collect()
        }
        Value::Array(items) if !items.is_empty() => items.iter().flat_map(item).collect(),
        Value::String(text) if fits_block(text) => {
            let (header, body) = text.strip_suffix('\n').map_or(("|-", text.as_str()), |body| ("|", body));
            [header.to_owned()].into_iter().chain(body.split('\n').map(indented)).collect()
        }
        Value::String(text) => vec![scalar(text)],
        other => vec![other.to_string()],
    }
}

fn entry(key: &str, value: &Value) -> Vec<String> {
    let key = scalar(key);
    let mut lines = lines(value);
    if is_nested(value) {
        lines = [String::new()].into_iter().chain(lines.iter().map(|line| indented(line))).collect();
    } else {
        lines[0].insert(0, ' ');
    }
    if key.len() > LONGEST_SIMPLE_KEY {
        lines[0].insert(0, ':');
        lines.insert(0, format!("? {key}"));
    } else {
        lines[0].insert_str(0, &format!("{key}:"));
    }
    lines
}

fn item(value: &Value) -> Vec<String> {
    let mut lines = lines(value);
    if is_nested(value) {
        lines.iter_mut().skip(1).for_each(|line| *line = indented(line));
    }
    lines[0].insert_str(0, "- ");
    lines
}

fn is_nested(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| !fields.is_empty()) || value.as_array().is_some_and(|list| !list.is_empty())
}

fn indented(line: &str) -> String {
    if line.is_empty() { String::new() } else { format!("{INDENT}{line}") }
}

/// A block's first line sets its margin, and blank lines at its end are dropped.
fn fits_block(text: &str) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    body.contains('\n')
        && !body.starts_with(char::is_whitespace)
        && !body.ends_with(char::is_whitespace)
        && body.chars().all(|c| c == '\n' || is_printable(c))
}

fn scalar(text: &str) -> String {
    if is_plain(text) {
        return text.to_owned();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        '\t' => "\\t".to_owned(),
        c if is_printable(c) => c.to_string(),
        c => format!("\\u{:04x}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn is_plain(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '$')
        && !text.ends_with(|c: char| c.is_whitespace() || c == ':')
        && !text.contains(": ")
        && !text.contains(" #")
        && text.chars().all(is_printable)
        && !RESERVED.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::document::Node;
    use crate::flow::Flow;

    #[test]
    fn reads_like_a_suite_file() {
        let flow = json!({"steps": [
            {"retrieve": {}},
            {"generate": {"model": "a/b", "system": "Be brief.\n\n  Be kind.\n", "prompt": "{{ input }}", "maxTokens": 5}},
        ]});
        let yaml = "steps:\n  - retrieve: {}\n  - generate:\n      model: a/b\n      system: |\n        Be brief.\n\n          \
            Be kind.\n      prompt: \"{{ input }}\"\n      maxTokens: 5\n";
        assert_eq!(to_yaml(&flow), yaml);
    }

    fn text() -> impl Strategy<Value = String> {
        let tricky =
            ["", "<<", "~", "No", "null", "3.50", "007", "1e3", ".inf", "---", "a\n---\n...", "a\n \nb", "é\u{a0}"];
        prop_oneof![
            4 => "[ab \n\t\r:#'\"\\\\|>{}\\[\\],&*!%@`?.$-]{0,8}",
            4 => "a[ab \n:#-]{0,8}",
            2 => prop::collection::vec(any::<char>(), 0..6).prop_map(String::from_iter),
            2 => prop::sample::select(tricky.map(String::from).to_vec()),
            1 => Just("long ".repeat(300)),
        ]
    }

    fn json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            6 => text().prop_map(Value::from),
            1 => any::<Option<bool>>().prop_map(Value::from),
            1 => any::<i64>().prop_map(Value::from),
            1 => any::<f64>().prop_map(Value::from),
        ];
        leaf.prop_recursive(4, 24, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #[test]
        fn any_value_is_read_back(value in json()) {
            let yaml = to_yaml(&value);
            prop_assert_eq!(Node::from_yaml(&yaml).map(|node| node.to_json()), Ok(value), "{}", yaml);
        }

        #[test]
        fn any_flow_is_read_back(system in text(), reply in text(), stub in json(), temperature in 0.0..2.0) {
            let read = |node: Result<Node, _>| node.and_then(|node| node.read::<Flow>()).map(|flow| json!(flow));
            let written = json!({"steps": [
                {"generate": {"model": "a/b", "system": system, "temperature": temperature}},
                {"http": {"url": "http://shop.example/", "body": {"order": stub}, "stub": {"ok": stub}}},
                {"reply": {"text": reply}},
            ]});
            let definition = read(Node::from_json(&written.to_string(), 1));
            // A random text may be no valid template.
            prop_assume!(definition.is_ok());
            prop_assert_eq!(read(Node::from_yaml(&to_yaml(definition.as_ref().unwrap()))), definition);
        }
    }
}
