//! Finds the tests: in the config, and in the files that it names.

use std::path::Path;

use evalgate_core::document::{Kind, Node};
use evalgate_core::text;

use super::source::{Item, extension};
use super::{Findings, table};
use crate::exit::Refusal;
use crate::suite::read_text;

/// `defaultTest`, and every test.
pub fn read(config: &Item, findings: &mut Findings) -> (Option<Item>, Vec<Item>) {
    let defaults = config.get("defaultTest").and_then(|defaults| match defaults.as_text() {
        Some(written) => {
            let loaded = defaults.load(&defaults.path_of(written), findings);
            findings.keep(loaded)
        }
        None => Some(defaults),
    });
    let entries = config.get("tests").map(|tests| tests.each()).unwrap_or_default();
    if entries.is_empty() {
        // With no tests, promptfoo asks each prompt once.
        return (defaults, vec![config.with(&Node { line: config.node.line, kind: Kind::Map(Vec::new()) })]);
    }
    let mut tests = Vec::new();
    for entry in entries {
        let Some(written) = entry.as_text() else {
            tests.push(entry);
            continue;
        };
        for path in findings.keep(entry.paths_of(written)).into_iter().flatten() {
            let found = of_file(&entry, &path, findings);
            tests.extend(findings.keep(found).into_iter().flatten());
        }
    }
    (defaults, tests)
}

fn of_file(entry: &Item, path: &Path, findings: &mut Findings) -> Result<Vec<Item>, Refusal> {
    let tests = match extension(path).as_str() {
        "csv" => entry.in_file(path, table::read(path)?),
        "yaml" | "yml" | "json" => entry.load(path, findings)?.each(),
        "jsonl" => {
            let source = read_text(path)?;
            let lines = source.lines().zip(1..).filter(|(line, _)| !text::is_blank(line));
            let nodes = lines.map(|(line, number)| Node::from_json(line, number)).collect::<Result<_, _>>();
            entry.in_file(path, nodes.map_err(|problem| Refusal::new(path, problem))?)
        }
        _ => Vec::new(),
    };
    if tests.is_empty() {
        let message = format!("no test was read from {}; save them as CSV, YAML, JSON or JSON Lines", path.display());
        return Err(entry.refuse(message));
    }
    Ok(tests)
}
