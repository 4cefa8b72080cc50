//! A test's variables, as promptfoo has them when it renders a prompt.

use evalgate_core::document::Kind;
use evalgate_core::limits;
use serde_json::Value;

use super::Findings;
use super::source::{FILE_SCHEME, Item, extension};
use super::template::{Vars, has_markup};
use crate::exit::Refusal;
use crate::suite::read_text;

/// One set for each case that the test stands for: a list of texts is a case for each of them.
pub fn expand(layers: &[&Item], expands: bool, images: &[String], findings: &mut Findings) -> Vec<Vars> {
    let mut named: Vec<(String, Item)> = Vec::new();
    for vars in layers.iter().filter_map(|test| test.get("vars")) {
        if !matches!(vars.node.kind, Kind::Map(_)) {
            findings.gap(vars.refuse("`vars` from a file were left out; write them in the test"));
        }
        for entry in vars.node.entries() {
            match named.iter_mut().find(|(name, _)| *name == entry.key) {
                Some((_, value)) => *value = vars.with(&entry.value),
                None => named.push((entry.key.clone(), vars.with(&entry.value))),
            }
        }
    }
    let mut sets = vec![Vars::new()];
    for (name, item) in named {
        let each = item.each();
        let mut choices =
            if expands && each.first().is_some_and(|first| first.as_text().is_some()) { each } else { vec![item] };
        if let Err(message) = limits::get().cases.check("this test", sets.len() * choices.len()) {
            findings.gap(choices[0].refuse(message));
            choices.truncate(1);
        }
        let values: Vec<Value> = choices
            .iter()
            .map(|it| if images.contains(&name) { it.node.to_json() } else { value(&name, it, findings) })
            .collect();
        let with = |set: &Vars, value: &Value| set.clone().into_iter().chain([(name.clone(), value.clone())]).collect();
        sets = sets.iter().flat_map(|set| values.iter().map(|value| with(set, value))).collect();
    }
    sets
}

fn value(name: &str, item: &Item, findings: &mut Findings) -> Value {
    let Some(written) = item.as_text() else {
        let value = item.node.to_json();
        if name == "$ref" || [r#""$ref":"#, r#""file://"#].iter().any(|mark| value.to_string().contains(mark)) {
            findings.gap(item.refuse(format!("the reference inside `{name}` was not followed; write its value there")));
        }
        return value;
    };
    let text = if name == "$ref" || written.starts_with("package:") {
        Err(item.refuse(format!("the reference in `{name}` was not followed; write its value there")))
    } else if written.starts_with(FILE_SCHEME) {
        of_file(item, written, findings)
    } else {
        Ok(written.strip_suffix('\n').unwrap_or(written).to_owned())
    };
    let text = findings.keep(text).unwrap_or_else(|| written.to_owned());
    if has_markup(&text) {
        findings.gap(item.refuse(format!("promptfoo renders `{name}` as a template, and Evalgate keeps it as text")));
    }
    text.into()
}

fn of_file(item: &Item, written: &str, findings: &mut Findings) -> Result<String, Refusal> {
    let path = item.path_of(written);
    match extension(&path).as_str() {
        "yaml" | "yml" => Ok(item.load(&path, findings)?.node.to_json().to_string()),
        "txt" | "md" | "json" | "csv" | "html" | "xml" | "sql" if path.is_file() => {
            Ok(read_text(&path)?.trim().to_owned())
        }
        _ => Err(item.refuse(format!("`{written}` was not read: a variable can come only from one text file"))),
    }
}
