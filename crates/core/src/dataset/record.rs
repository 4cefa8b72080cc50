//! Turns named cells, from a row or an object, into a case.

use serde_json::{Map, Value};

use super::agent::Field;
use super::{Options, Reading, chat, example, missing_column};
use crate::case::Case;
use crate::document::{Kind, Node};
use crate::{Problem, limits, text};

pub(super) const INPUT_NAMES: &[&str] = &["input", "question", "prompt", "query"];
pub(super) const EXPECTED_NAMES: &[&str] = &[
    "expected",
    "output",
    "expectedoutput",
    "anticipatedoutput",
    "answer",
    "reference",
    "expectedanswer",
    "expectedresult",
    "expectedresponse",
];
const CASE_KEYS: &[&str] = &[
    "id",
    "input",
    "expected",
    "vars",
    "history",
    "tags",
    "evaluators",
    "enabled",
    "turns",
    "simulatedUser",
    "toolMocks",
    "attachments",
];

/// The column in which an export lists the cells that it put behind an apostrophe.
pub(super) const ESCAPED_COLUMN: &str = "evalgateEscaped";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Column {
    Input,
    /// An input that is a variable too: it has no known name, or a template reads it by its name.
    InputAndVariable(String),
    /// A list of the user's messages, as texts.
    UserTurns,
    Expected,
    Id,
    Vars,
    History,
    Tags,
    Evaluators,
    Enabled,
    Escaped,
    ExampleInputs,
    ExampleOutputs,
    Variable(String),
}

/// A name without its letter case, spaces and punctuation.
pub(super) fn normal(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(super) fn is_input_name(name: &str) -> bool {
    INPUT_NAMES.contains(&normal(name).as_str())
}

/// How many of these cells read as the names of columns.
pub(super) fn count_known(cells: &[String], options: &Options) -> usize {
    let chosen = options.chosen().chain(&options.variables);
    let chosen: Vec<String> = chosen.map(|name| normal(name)).collect();
    let is_known = |cell: &&String| {
        let name = normal(cell);
        // `Question?` is a case, not a name.
        let is_bare = !cell.trim_end().ends_with(['?', '.', '!']);
        let is_usual = [INPUT_NAMES, EXPECTED_NAMES, &["id"]].iter().any(|names| names.contains(&name.as_str()));
        (is_usual && is_bare) || (!name.is_empty() && chosen.contains(&name))
    };
    cells.iter().filter(|cell| cell.len() < 200).filter(is_known).count()
}

/// Says what each named column holds.
pub(super) fn columns(names: &[impl AsRef<str>], options: &Options) -> Result<Vec<Column>, String> {
    let normals: Vec<String> = names.iter().map(|name| normal(name.as_ref())).collect();
    let mut columns: Vec<Column> =
        names.iter().zip(&normals).map(|(name, normal)| by_name(name.as_ref().trim(), normal, options)).collect();
    let mut unnamed = Vec::new();
    for (column, chosen, usual) in [
        (Column::Input, &options.input, INPUT_NAMES),
        (Column::Expected, &options.expected, EXPECTED_NAMES),
        (Column::Id, &options.id, &["id"][..]),
        (Column::UserTurns, &options.turns, &[][..]),
    ] {
        let Some(chosen) = chosen else {
            unnamed.push((column, usual));
            continue;
        };
        let exact = names.iter().position(|name| name.as_ref().trim() == chosen);
        let index = exact.or_else(|| normals.iter().position(|name| *name == normal(chosen)));
        columns[index.ok_or_else(|| missing_column(chosen, names))?] = column;
    }
    for (column, usual) in unnamed {
        let is_free = |index: &usize| {
            matches!(columns[*index], Column::Variable(_)) && !options.not_expected.contains(&normals[*index].as_str())
        };
        if let Some(index) =
            usual.iter().find_map(|name| (0..names.len()).filter(is_free).find(|i| normals[*i] == *name))
        {
            columns[index] = column;
        }
    }
    if columns.contains(&Column::Input)
        && let Some(index) = columns.iter().position(|column| *column == Column::ExampleInputs)
    {
        columns[index] = by_name(names[index].as_ref().trim(), "", options);
    }
    if !columns
        .iter()
        .any(|column| matches!(column, Column::Input | Column::ExampleInputs | Column::Vars | Column::UserTurns))
    {
        use_first_two(&mut columns, options);
    }
    if let Some(index) = columns.iter().position(|column| *column == Column::Input)
        && let Column::Variable(name) = by_name(names[index].as_ref().trim(), "", options)
        && options.variables.contains(&name)
    {
        columns[index] = Column::InputAndVariable(name);
    }
    Ok(columns)
}

fn by_name(name: &str, normal_name: &str, options: &Options) -> Column {
    match normal_name {
        "vars" => Column::Vars,
        "history" => Column::History,
        "tags" => Column::Tags,
        "evaluators" => Column::Evaluators,
        "enabled" => Column::Enabled,
        "evalgateescaped" => Column::Escaped,
        "inputs" => Column::ExampleInputs,
        "referenceoutputs" => Column::ExampleOutputs,
        _ => {
            let as_read = || options.variables.iter().find(|used| used.to_lowercase() == name.to_lowercase());
            Column::Variable(options.variables.get(name).or_else(as_read).map_or(name, String::as_str).to_owned())
        }
    }
}

fn use_first_two(columns: &mut [Column], options: &Options) {
    let has_expected = columns.contains(&Column::Expected);
    let mut free = columns.iter_mut().filter_map(|column| match column {
        Column::Variable(name) => Some((name.clone(), column)),
        _ => None,
    });
    if let Some((name, column)) = free.next() {
        *column = Column::InputAndVariable(name);
    }
    if let Some((_, column)) = free
        .next()
        .filter(|(name, _)| !has_expected && !options.variables.contains(name) && Field::named(name).is_none())
    {
        *column = Column::Expected;
    }
}

/// Says which columns were taken for the input and the expected output.
pub(super) fn describe(names: &[&str], columns: &[Column]) -> Option<String> {
    let input = columns.iter().position(|column| matches!(column, Column::Input | Column::InputAndVariable(_)))?;
    let expected =
        columns.iter().position(|column| *column == Column::Expected).map(|at| text::one_line(names[at], 60));
    let expected =
        expected.map_or_else(|| "no expected output".to_owned(), |name| format!("`{name}` as the expected output"));
    Some(format!("`{}` as the input, and {expected}", text::one_line(names[input], 60)))
}

pub(super) fn note_names(names: &[&str], columns: &[Column], reading: &mut Reading) {
    for (name, column) in names.iter().zip(columns) {
        match column {
            Column::Input | Column::InputAndVariable(_) | Column::ExampleInputs | Column::UserTurns => {
                reading.input = Some((*name).into())
            }
            Column::Expected => reading.expected = Some((*name).into()),
            _ => {}
        }
    }
}

pub(super) fn is_input_guessed(names: &[&str], columns: &[Column], options: &Options) -> bool {
    let asks = |name: &&str| is_input_name(name) || Field::named(name).is_some_and(Field::asks);
    let is_unnamed = options.input.is_none() && !names.iter().any(asks);
    is_unnamed && columns.iter().any(|column| matches!(column, Column::InputAndVariable(_)))
}

pub(super) fn refuse_unknown_keys(node: &Node) -> Result<(), Problem> {
    for entry in node.entries() {
        let name = normal(&entry.key);
        let known = [CASE_KEYS, INPUT_NAMES, EXPECTED_NAMES, &["inputs", "referenceoutputs"]];
        if !known.iter().any(|names| names.contains(&name.as_str())) && Field::named(&name).is_none() {
            let message = text::unknown("key", &entry.key, CASE_KEYS);
            return Err(Problem::at(entry.line, format!("{message}. Variables go under `vars`")));
        }
    }
    Ok(())
}

pub(super) fn from_object(node: &Node, options: &Options, notes: &mut Vec<String>) -> Result<Case, Problem> {
    from_object_of(node, Cells::Typed, options, notes)
}

pub(super) fn from_object_of(
    node: &Node,
    cells: Cells,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Case, Problem> {
    let Kind::Map(entries) = &node.kind else {
        return Err(Problem::at(node.line, "a case must have keys and values, such as `input` and `expected`"));
    };
    let names: Vec<&str> = entries.iter().map(|entry| entry.key.as_str()).collect();
    let columns = columns(&names, options).map_err(|message| Problem::at(node.line, message))?;
    if notes.is_empty() && is_input_guessed(&names, &columns, options) {
        let reading = describe(&names, &columns).unwrap_or_default();
        notes.push(format!(
            "Line {} has no key with a known name for the input, and was read with {reading}.",
            node.line
        ));
    }
    from_cells(columns.iter().zip(entries.iter().map(|entry| &entry.value)), cells, options, notes)
}

/// Whether a file can tell a list from a text that holds one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cells {
    Typed,
    AllText,
}

pub(super) fn from_cells<'a>(
    cells: impl Iterator<Item = (&'a Column, &'a Node)>,
    kind: Cells,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Case, Problem> {
    let mut case = Case::default();
    let cells = take_fields(&mut case, cells.collect(), options, notes)?;
    let mut escaped = String::new();
    let mut input = None;
    for (column, cell) in cells {
        if let Column::InputAndVariable(name) = column
            && case.is_conversation()
            && !is_input_name(name)
            && options.input.is_none()
        {
            // This column was only guessed to be the input, and the case has turns instead.
            case.vars.insert(name.clone(), as_variable(cell)?);
            continue;
        }
        match column {
            Column::Escaped => escaped = as_text(cell)?,
            _ => fill(&mut case, column, cell).map_err(|problem| problem.or_at(cell.line))?,
        }
        match column {
            Column::Input | Column::ExampleInputs => input = Some(cell),
            // A template that reads the column by its name wants the list as it is.
            Column::InputAndVariable(name) if !options.variables.contains(name) => input = Some(cell),
            _ => {}
        }
    }
    if let Some(cell) = input {
        let parsed = if kind == Cells::AllText { chat::list_in(&case.input, cell.line, options)? } else { None };
        chat::fill(&mut case, parsed.as_ref().unwrap_or(cell))?;
    }
    for (name, cell) in
        [("id", Some(&mut case.id)), ("input", Some(&mut case.input)), ("expected", case.expected.as_mut())]
    {
        if let Some(cell) = cell.filter(|cell| cell.starts_with('\'') && escaped.contains(name)) {
            cell.remove(0);
        }
    }
    Ok(case)
}

/// Fills in the case's turns, simulated user, mocks and attachments, and returns the other cells.
fn take_fields<'a>(
    case: &mut Case,
    cells: Vec<(&'a Column, &'a Node)>,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Vec<(&'a Column, &'a Node)>, Problem> {
    let is_export = cells.iter().any(|(column, _)| **column == Column::Escaped);
    let mut others = Vec::with_capacity(cells.len());
    for (column, cell) in cells {
        let name =
            if let Column::Variable(name) | Column::InputAndVariable(name) = column { name.as_str() } else { "" };
        let Some(field) = Some(name).filter(|name| name.len() >= "turns".len()).and_then(Field::named) else {
            others.push((column, cell));
            continue;
        };
        let is_read = options.variables.contains(name) && field != Field::ToolMocks;
        let is_blank = text::is_blank(&as_text(cell)?);
        match field.shaped(cell).filter(|_| !is_read) {
            Some(node) => field.fill(case, &node).map_err(|problem| problem.or_at(cell.line))?,
            None if is_blank && is_export => {}
            None => {
                crate::caution::add_new(notes, (!is_blank).then(|| field.note(is_read)));
                others.push((column, cell));
            }
        }
    }
    Ok(others)
}

pub(super) fn fill(case: &mut Case, column: &Column, cell: &Node) -> Result<(), Problem> {
    match column {
        Column::Input => case.input = as_text(cell)?,
        Column::InputAndVariable(name) => {
            case.input = as_text(cell)?;
            case.vars.insert(name.clone(), as_variable(cell)?);
        }
        Column::UserTurns => chat::fill_turns(case, &structured("turns", cell)?)?,
        Column::Expected => case.expected = Some(as_text(cell)?).filter(|text| !text.is_empty()),
        Column::Id => case.id = as_text(cell)?.trim().to_owned(),
        Column::Vars => {
            let vars = structured("vars", cell)?;
            vars.read::<Map<String, Value>>()?;
            for entry in vars.entries() {
                case.vars.insert(entry.key.clone(), as_variable(&entry.value)?);
            }
        }
        Column::History => case.history = structured("history", cell)?.read()?,
        Column::Evaluators => case.evaluators.extend(structured("evaluators", cell)?.read::<Vec<_>>()?),
        Column::Tags => case.tags = as_tags(cell)?,
        Column::Enabled => case.enabled = as_enabled(cell)?,
        Column::ExampleInputs if matches!(cell.kind, Kind::Map(_)) => example::fill_inputs(case, cell)?,
        Column::ExampleInputs => case.input = as_text(cell)?,
        Column::ExampleOutputs => case.evaluators.extend(example::evaluators(&structured("reference_outputs", cell)?)?),
        Column::Variable(name) => {
            let value = as_variable(cell)?;
            refuse_misspelt_evaluators(name, &value)?;
            case.vars.insert(name.clone(), value);
        }
        Column::Escaped => {}
    }
    Ok(())
}

/// Taken for a variable, a misspelt `evaluators` would drop the case's checks without a word.
fn refuse_misspelt_evaluators(name: &str, value: &Value) -> Result<(), Problem> {
    let is_near = name.len() >= 8 && text::typos_between(&normal(name), "evaluators") <= 2;
    if is_near && text::of_json(value).starts_with(['[', '{']) {
        return Err(Problem::new(format!("unknown key `{name}`; did you mean `evaluators`?")));
    }
    Ok(())
}

fn as_text(cell: &Node) -> Result<String, Problem> {
    let text = match (&cell.kind, cell.spelling()) {
        (Kind::Null, _) => String::new(),
        (_, Some(spelling)) => spelling.to_owned(),
        (_, None) => cell.to_json().to_string(),
    };
    limits::get().cell_bytes.admit("a cell", text.len()).map_err(|problem| problem.or_at(cell.line))?;
    Ok(text)
}

/// A number that would not print as it was written, such as `3.50`, is kept as text.
fn as_variable(cell: &Node) -> Result<Value, Problem> {
    let written = as_text(cell)?;
    Ok(match &cell.kind {
        Kind::Text(_) => written.into(),
        Kind::Literal { value, .. } if text::of_json(value) != written => written.into(),
        _ => cell.to_json(),
    })
}

/// In a table, structured fields are JSON in a cell.
pub(super) fn structured(name: &str, cell: &Node) -> Result<Node, Problem> {
    let written = as_text(cell)?;
    match cell.kind {
        Kind::Text(_) if text::is_blank(&written) => Ok(Node { line: cell.line, kind: Kind::Null }),
        Kind::Text(_) => Node::from_json(&written, cell.line).map_err(|problem| {
            let advice = "rename the column if it holds something else";
            Problem::at(cell.line, format!("`{name}` must hold JSON, but {}; {advice}", problem.message))
        }),
        _ => Ok(cell.clone()),
    }
}

fn as_tags(cell: &Node) -> Result<Vec<String>, Problem> {
    match cell.spelling().filter(|text| !text.starts_with('[')) {
        Some(text) => Ok(text.split([',', ';']).map(str::trim).filter(|tag| !tag.is_empty()).map(Into::into).collect()),
        None => structured("tags", cell)?.read(),
    }
}

fn as_enabled(cell: &Node) -> Result<bool, Problem> {
    match as_text(cell)?.trim().to_lowercase().as_str() {
        "" | "true" | "yes" | "y" | "1" | "on" => Ok(true),
        "false" | "no" | "n" | "0" | "off" => Ok(false),
        other => Err(Problem::new(format!("`enabled` must be true or false, not `{}`", text::one_line(other, 40)))),
    }
}
