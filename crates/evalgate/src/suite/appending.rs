//! Adds cases to a dataset's file in that file's own form. The file is replaced only if it then reads back right.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use evalgate_core::case::Case;
use evalgate_core::dataset::{self, Format, Options};
use evalgate_core::text;
use serde_json::{Map, Value, json};

use super::{Cases, folder_of};

const ADVICE: &str = "list a file such as pulled.jsonl under `dataset` too, with one case in it, and it takes them";

impl Cases {
    pub fn file_for_more(&self) -> Result<&Path> {
        Ok(self.last_file().with_context(|| format!("this suite has its cases in itself; {ADVICE}"))?.0)
    }

    /// Each case must have an id.
    pub fn append(&self, added: &[Case]) -> Result<()> {
        let path = self.file_for_more()?;
        let options = self.last_file().map(|(_, options)| options.clone()).unwrap_or_default();
        let format = Format::of_file(&path.to_string_lossy())?;
        let unfit = || format!("{} cannot hold these cases; {ADVICE}", path.display());
        let old = std::fs::read_to_string(path).with_context(unfit)?;
        let mut cases = if text::is_blank(&old) { Vec::new() } else { read(path, format, &options)? };
        let new = match format {
            Format::Json if old.trim_end().ends_with(']') => with_items(&old, added),
            Format::Json | Format::JsonLines => Some(with_lines(&old, added)),
            Format::Csv | Format::Tsv => cases.first().and_then(|first| with_rows(&old, first, added)),
            _ => None,
        };
        let mut copy = tempfile::NamedTempFile::new_in(folder_of(path))?;
        copy.write_all(new.with_context(unfit)?.as_bytes())?;
        cases.extend_from_slice(added);
        if !read(copy.path(), format, &options).is_ok_and(|read| json!(read) == json!(cases)) {
            bail!(unfit());
        }
        std::fs::set_permissions(copy.path(), path.metadata()?.permissions())?;
        Ok(copy.persist(path.canonicalize()?).map(drop)?)
    }
}

fn read(path: &Path, format: Format, options: &Options) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    dataset::read(std::fs::File::open(path)?, format, options, &mut |case| {
        cases.push(case);
        Ok(())
    })?;
    Ok(cases)
}

fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn with_lines(old: &str, added: &[Case]) -> String {
    let lines = [old.trim_end().to_owned()].into_iter().chain(added.iter().map(|case| json!(case).to_string()));
    lines.filter(|line| !line.is_empty()).map(|line| line + line_ending(old)).collect()
}

fn with_items(old: &str, added: &[Case]) -> Option<String> {
    let (head, end) = (old.trim_end().strip_suffix(']')?.trim_end(), line_ending(old));
    let items: String = added.iter().map(|case| format!(",{end}  {}", json!(case))).collect();
    Some(format!("{head}{items}{end}]{end}"))
}

/// The file's first case shows which column has which field. A field with no column gets a new one.
fn with_rows(old: &str, first: &Case, added: &[Case]) -> Option<String> {
    let (delimiter, mut rows) = [b',', b';', b'\t', b'|'].into_iter().find_map(|delimiter| {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(old.as_bytes());
        let rows: Vec<Vec<String>> = reader.deserialize().collect::<Result<_, _>>().ok()?;
        rows.get(1)?.contains(&first.input).then_some((delimiter, rows))
    })?;
    let known = [("input", Some(&first.input)), ("expected", first.expected.as_ref()), ("id", Some(&first.id))];
    let mut names: Vec<String> = rows[0].iter().map(|name| name.trim().to_owned()).collect();
    for (field, value) in known.into_iter().filter(|(_, value)| value.is_some_and(|it| !it.is_empty())) {
        let is_free = |column: &usize| names.get(*column).is_some_and(|name| known.iter().all(|(it, _)| it != name));
        let column = (0..rows[1].len()).filter(is_free).find(|column| Some(&rows[1][*column]) == value);
        if let Some(column) = column.filter(|_| !names.iter().any(|name| name == field)) {
            names[column] = field.to_owned();
        }
    }
    for case in added {
        let mut row: Vec<String> = names.iter().map(|name| empty_cell(name)).collect();
        for (field, value) in cells(case, &names) {
            match names.iter().position(|name| name.eq_ignore_ascii_case(&field)) {
                Some(column) => row[column] = text::of_json(&value),
                None => {
                    rows[0].push(field.clone());
                    names.push(field);
                    row.push(text::of_json(&value));
                }
            }
        }
        rows.push(row);
    }
    // Users' text must not become a formula in a spreadsheet.
    if rows[rows.len() - added.len()..].iter().flatten().any(|cell| text::is_formula(cell)) {
        return None;
    }
    let terminator = if line_ending(old) == "\n" { csv::Terminator::Any(b'\n') } else { csv::Terminator::CRLF };
    let mark = if old.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).terminator(terminator).from_writer(Vec::from(mark));
    for mut row in rows {
        row.extend(names.iter().skip(row.len()).map(|name| empty_cell(name)));
        writer.write_record(&row).ok()?;
    }
    String::from_utf8(writer.into_inner().ok()?).ok()
}

/// In these columns a blank cell would be read as a variable.
fn empty_cell(column: &str) -> String {
    let is_list = ["turns", "toolMocks", "attachments"].iter().any(|name| name.eq_ignore_ascii_case(column));
    if is_list { "[]" } else { "" }.to_owned()
}

/// A variable that has a column of its own goes there.
fn cells(case: &Case, columns: &[String]) -> Map<String, Value> {
    let (own, others): (Map<_, _>, Map<_, _>) =
        case.vars.clone().into_iter().partition(|(name, _)| columns.contains(name));
    let fields = json!(Case { vars: others, ..case.clone() });
    fields.as_object().cloned().into_iter().flatten().chain(own).collect()
}
