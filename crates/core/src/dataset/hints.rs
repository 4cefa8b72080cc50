//! Notes on columns that were read by the rules, and may still not be what their author meant.

use super::Options;
use super::record::{Column, EXPECTED_NAMES, INPUT_NAMES, normal};
use crate::document::{Kind, Node};

/// Other tools keep the expected output under these names. Here such a column is a variable.
const FOREIGN_NAMES: &[&str] = &[
    "ideal",
    "target",
    "groundtruth",
    "gold",
    "goldanswer",
    "correctanswer",
    "referenceanswer",
    "idealanswer",
    "label",
    "solution",
];

fn names_an_answer(name: &str) -> bool {
    [EXPECTED_NAMES, FOREIGN_NAMES].iter().any(|names| names.contains(&normal(name).as_str()))
}

pub(super) fn of_names(names: &[&str], columns: &[Column], options: &Options) -> Option<String> {
    let named = || names.iter().zip(columns);
    let variable_among = |usual: &'static [&'static str]| {
        let is_usual = |name: &str| usual.contains(&name) && !options.not_expected.contains(&name);
        named().find(|(name, column)| matches!(column, Column::Variable(_)) && is_usual(&normal(name)))
    };
    if options.expected.is_some() {
        return None;
    }
    let Some((taken, _)) = named().find(|(_, column)| **column == Column::Expected) else {
        // A file of labels has columns such as `label` for another purpose.
        let is_unread = |name: &str| options.not_expected.is_empty() && !options.variables.contains(name);
        let (name, _) = variable_among(FOREIGN_NAMES).filter(|(name, _)| is_unread(name))?;
        return Some(format!("`{name}` was read as a variable. If it is the expected output, set `expected: {name}`."));
    };
    // `output` may hold a model's earlier answers, beside a column of the right ones.
    let rival = variable_among(EXPECTED_NAMES)
        .or_else(|| variable_among(FOREIGN_NAMES).filter(|(it, _)| normal(it) != "label"));
    let (rival, _) = rival.filter(|_| normal(taken) != "expected")?;
    Some(format!(
        "`{taken}` was read as the expected output, and not `{rival}`. If that is wrong, name the right column \
        `expected`, or set `expected: {rival}`."
    ))
}

/// Looks at the first case.
pub(super) fn of_cells(cells: &[(&str, &Node)], columns: &[Column], options: &Options) -> Vec<String> {
    let hint = |((name, cell), column): (&(&str, &Node), &Column)| {
        let parsed = cell.spelling().and_then(|json| Node::from_json(json, cell.line).ok());
        let cell = parsed.as_ref().unwrap_or(cell);
        match column {
            Column::InputAndVariable(_) if options.input.is_none() && names_an_answer(name) => Some(format!(
                "The input would hold the expected answer, as `{name}` was taken for it. Set `input` to the right column."
            )),
            Column::Input | Column::InputAndVariable(_) => answer_within(name, cell),
            Column::Variable(_) if normal(name) == "tag" && !options.variables.contains(*name) => {
                Some(format!("`{name}` was read as a variable. If it holds the cases' tags, name it `tags`."))
            }
            _ => None,
        }
        .or_else(|| turns_within(name, cell, column))
    };
    cells.iter().zip(columns).filter_map(hint).collect()
}

fn answer_within(name: &str, cell: &Node) -> Option<String> {
    let keys = || cell.entries().iter().map(|entry| entry.key.as_str());
    let answer = keys().find(|key| names_an_answer(key))?;
    let input = keys().find(|key| INPUT_NAMES.contains(&normal(key).as_str())).or(keys().find(|key| *key != answer))?;
    Some(format!(
        "The input would hold the expected answer, as it is all of `{name}`, with its `{answer}`. Set \
        `input: {name}.{input}` and `expected: {name}.{answer}`."
    ))
}

fn turns_within(name: &str, cell: &Node, column: &Column) -> Option<String> {
    let is_texts = matches!(&cell.kind, Kind::List(items) if items.len() > 1 && items.iter().all(|it| matches!(it.kind, Kind::Text(_))));
    let may_be_turns = matches!(column, Column::Input) || (normal(name) == "turns" && *column != Column::UserTurns);
    (is_texts && may_be_turns)
        .then(|| format!("`{name}` is a list of texts. If the user says them one after another, set `turns: {name}`."))
}
