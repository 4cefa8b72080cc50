//! Replaces `{file: PATH}` in a suite or a flow with the content of that file.

use std::path::{Path, PathBuf};

use evalgate_core::Problem;
use evalgate_core::document::{Entry, Kind, Node};

use super::files::read_text;
use crate::exit::Refusal;

/// The fields that take a file, by the step or the list that they stand in.
pub(super) const FIELDS: &[(&str, &[&str])] = &[
    ("generate", &["system", "prompt", "schema", "tools", "messages"]),
    ("simulatedUser", &["instructions"]),
    ("reply", &["text"]),
    ("evaluators", &["rubric", "prompt", "schema"]),
];
/// The files of these fields hold YAML or JSON.
pub(super) const STRUCTURED: &[&str] = &["schema", "tools", "messages"];
/// Under these keys stands the user's own data, in which `{file: …}` stays as it is.
const DATA: &[&str] =
    &["body", "value", "vars", "stub", "options", "schema", "input", "expected", "inputs", "history", "matrix"];

/// Fills in the files that `node` names, and adds their paths to `included`. `document` is the file that it is from.
pub(super) fn fill(node: &mut Node, document: &Path, included: &mut Vec<PathBuf>) -> Result<(), Refusal> {
    fill_within(node, "", document, included)
}

fn fill_within(node: &mut Node, parent: &str, document: &Path, included: &mut Vec<PathBuf>) -> Result<(), Refusal> {
    let fields = FIELDS.iter().find(|(holder, _)| *holder == parent).map_or(&[][..], |(_, fields)| fields);
    match &mut node.kind {
        Kind::List(items) => items.iter_mut().try_for_each(|item| fill_within(item, parent, document, included)),
        Kind::Map(entries) => entries.iter_mut().try_for_each(|Entry { key, value, .. }| {
            match named_file(value).filter(|_| fields.contains(&key.as_str())) {
                Some(_) => fill_field(value, key, document, included),
                None if DATA.contains(&key.as_str()) && parent != "flows" => Ok(()),
                None => fill_within(value, key, document, included),
            }
        }),
        _ => Ok(()),
    }
}

/// Replaces `value` if it names a file, and `field` takes one.
pub(super) fn fill_field(
    value: &mut Node,
    field: &str,
    document: &Path,
    included: &mut Vec<PathBuf>,
) -> Result<(), Refusal> {
    if let Some(written) = named_file(value).filter(|_| FIELDS.iter().any(|(_, fields)| fields.contains(&field))) {
        let path = document.parent().unwrap_or(Path::new("")).join(written);
        value.kind = content(&path, field, document, value.line)?;
        included.push(path);
    }
    Ok(())
}

pub(super) fn named_file(node: &Node) -> Option<&str> {
    node.get("file").filter(|_| node.entries().len() == 1)?.spelling()
}

fn content(path: &Path, field: &str, document: &Path, line: u64) -> Result<Kind, Refusal> {
    if !path.is_file() {
        let message = format!("{} does not exist; a path is relative to the file that names it", path.display());
        return Err(Refusal::new(document, Problem::at(line, message)));
    }
    // The text is part of what is tested, which must not depend on the system that checked the file out.
    let text = read_text(path)?.replace("\r\n", "\n");
    if !STRUCTURED.contains(&field) {
        return Ok(Kind::Text(text));
    }
    Node::from_yaml(&text).map(|schema| schema.kind).map_err(|problem| Refusal::new(path, problem))
}
