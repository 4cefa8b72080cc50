//! Reads cases from files as people save them, one case at a time.
//!
//! `delimited` and `workbook` produce rows, in which `table` finds the header. `json` and `parquet` produce objects.
//! `record` turns either into a case.

mod agent;
mod chat;
mod delimited;
mod example;
mod export;
mod hints;
mod ids;
mod json;
pub mod labels;
mod packed;
mod parquet;
mod paths;
mod record;
mod table;
mod workbook;

use std::collections::BTreeSet;
use std::io::{BufReader, Read, Seek};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;

pub use self::example::example_file;
pub use self::export::Exporter;
pub use self::ids::Ids;
use crate::case::Case;
use crate::document::Node;
use crate::{Problem, limits, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Csv,
    Tsv,
    Xlsx,
    Json,
    JsonLines,
    Parquet,
}

impl Format {
    pub fn of_file(name: &str) -> Result<Self, Problem> {
        let name = name.to_lowercase();
        let unpacked = name.strip_suffix(".gz").or(name.strip_suffix(".gzip")).unwrap_or(&name);
        match unpacked.rsplit('.').next().unwrap_or_default() {
            "csv" | "txt" => Ok(Self::Csv),
            "tsv" | "tab" => Ok(Self::Tsv),
            "xlsx" | "xlsm" => Ok(Self::Xlsx),
            "json" => Ok(Self::Json),
            "jsonl" | "ndjson" => Ok(Self::JsonLines),
            "parquet" | "pq" => Ok(Self::Parquet),
            _ => Err(Problem::new(
                "a dataset's name must end in .csv, .tsv, .xlsx, .json, .jsonl or .parquet; save it as one",
            )),
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The column that holds the input, where it has none of the known names. Likewise `expected` and `id`.
    pub input: Option<String>,
    pub expected: Option<String>,
    pub id: Option<String>,
    /// The column that holds a list of the user's messages, which are asked one after another.
    pub turns: Option<String>,
    pub sheet: Option<String>,
    pub header: Option<bool>,
    /// How a note tells the user to switch `header` on, if not by `header: true`.
    pub header_setting: Option<&'static str>,
    pub delimiter: Option<String>,
    pub encoding: Option<String>,
    /// The variables that templates read. They mark a row as the header, and settle a column's letter case.
    pub variables: BTreeSet<String>,
    /// Names that stay variables, though they usually mean the expected output. In lower case, with only letters.
    pub not_expected: &'static [&'static str],
}

impl Options {
    /// The columns that the options name.
    fn chosen(&self) -> impl Iterator<Item = &String> {
        [&self.input, &self.expected, &self.id, &self.turns].into_iter().flatten()
    }

    fn unused_in(&self, format: Format) -> impl Iterator<Item = &'static str> {
        let is_workbook = format == Format::Xlsx;
        let is_delimited = matches!(format, Format::Csv | Format::Tsv);
        let unused = [
            ("sheet", self.sheet.is_some() && !is_workbook),
            ("delimiter", self.delimiter.is_some() && !is_delimited),
            ("encoding", self.encoding.is_some() && (is_workbook || format == Format::Parquet)),
        ];
        unused.into_iter().filter(|(_, is_unused)| *is_unused).map(|(option, _)| option)
    }
}

/// Takes each case in order. Its id is empty unless the file gave one.
pub type Sink<'a> = &'a mut dyn FnMut(Case) -> Result<(), Problem>;

/// How a file was read.
#[derive(Debug, Default)]
pub struct Reading {
    /// The name of the column that was taken for the input. Likewise `expected`.
    pub input: Option<String>,
    pub expected: Option<String>,
    pub notes: Vec<String>,
}

/// Returns notes on whatever had to be inferred, for the user to check.
pub fn read(file: impl Read + Seek, format: Format, options: &Options, sink: Sink<'_>) -> Result<Vec<String>, Problem> {
    read_and_describe(file, format, options, sink).map(|reading| reading.notes)
}

pub fn read_and_describe(
    file: impl Read + Seek,
    format: Format,
    options: &Options,
    sink: Sink<'_>,
) -> Result<Reading, Problem> {
    let notes = options.unused_in(format).map(|option| format!("`{option}` does not apply to this kind of file."));
    let mut intake = Intake { sink, count: 0, reading: Reading::default() };
    match format {
        Format::Csv | Format::Tsv => delimited::read(decode(file, options)?, format, options, &mut intake),
        Format::Xlsx => workbook::read(BufReader::new(file), options, &mut intake),
        Format::Parquet => parquet::read(file, options, &mut intake),
        Format::Json => json::read_any(decode(file, options)?, options, &mut intake),
        Format::JsonLines => json::read_lines(decode(file, options)?, options, &mut intake),
    }?;
    intake.reading.notes.extend(notes);
    intake.finish()
}

/// Reads cases that are written out in a suite.
pub fn read_inline(cases: &[Node], sink: Sink<'_>) -> Result<Vec<String>, Problem> {
    let mut intake = Intake { sink, count: 0, reading: Reading::default() };
    cases.iter().try_for_each(|node| intake.accept(read_case(node)?, node.line))?;
    intake.finish().map(|reading| reading.notes)
}

/// Reads one case whose every key must be a known one.
pub fn read_case(node: &Node) -> Result<Case, Problem> {
    record::refuse_unknown_keys(node)?;
    let case = record::from_object(node, &Options::default(), &mut Vec::new())?;
    // Here no such key was ever a variable, so a wrong shape is a mistake.
    let mut fields = node.entries().iter().filter_map(|entry| Some((agent::Field::named(&entry.key)?, &entry.value)));
    match fields.find(|(field, value)| field.shaped(value).is_none()) {
        Some((field, value)) => {
            let content = record::structured(field.name(), value)?;
            field.fill(&mut Case::default(), &content).map_err(|problem| problem.or_at(value.line))?;
            Err(Problem::at(value.line, format!("`{}` is empty; fill it in, or leave it out", field.name())))
        }
        None => Ok(case),
    }
}

fn decode<'a>(file: impl Read + 'a, options: &Options) -> Result<BufReader<impl Read + 'a>, Problem> {
    let named = |label: &String| {
        Encoding::for_label(label.as_bytes())
            .ok_or_else(|| Problem::new(format!("unknown encoding `{label}`; try utf-8, utf-16 or windows-1252")))
    };
    // Unless it is left to pass through, the decoder would replace malformed UTF-8 instead of letting it be refused.
    let encoding = options.encoding.as_ref().map(named).transpose()?.filter(|named| *named != encoding_rs::UTF_8);
    let file = packed::unpack(file)?;
    let mut decoder = DecodeReaderBytesBuilder::new();
    Ok(BufReader::new(decoder.encoding(encoding).utf8_passthru(true).strip_bom(true).bom_override(true).build(file)))
}

/// Text that is copied from a chat keeps its Markdown fence, whose last line a table would take for a case.
fn refuse_fence(start: &[u8]) -> Result<(), Problem> {
    if start.starts_with(b"```") {
        return Err(Problem::at(1, "the file is inside a Markdown fence; delete the ``` lines at its start and end"));
    }
    Ok(())
}

fn not_utf8(line: u64) -> Problem {
    Problem::at(line, "this is not UTF-8 text; save the file as UTF-8, or set `encoding`, such as windows-1252")
}

fn unreadable(error: impl std::fmt::Display) -> Problem {
    Problem::new(format!("the file cannot be read: {error}"))
}

/// The most that one row or object may take in a file, so that reading it never fills memory.
fn record_limit() -> usize {
    limits::get().cell_bytes.max.saturating_mul(16)
}

fn oversized_record(line: u64) -> Problem {
    limits::get().cell_bytes.problem("a cell").or_at(line)
}

struct Intake<'a> {
    sink: Sink<'a>,
    count: usize,
    reading: Reading,
}

impl Intake<'_> {
    fn accept(&mut self, case: Case, line: u64) -> Result<(), Problem> {
        if case.is_empty() {
            return Ok(());
        }
        self.count += 1;
        limits::get().cases.admit("the dataset", self.count).map_err(|problem| problem.or_at(line))?;
        (self.sink)(case).map_err(|problem| problem.or_at(line))
    }

    /// Takes a case that is an object, as in JSON and Parquet.
    fn accept_object(&mut self, mut node: Node, cells: record::Cells, options: &Options) -> Result<(), Problem> {
        paths::lift(&mut node, options);
        let named: Vec<(&str, &Node)> = node.entries().iter().map(|entry| (entry.key.as_str(), &entry.value)).collect();
        let options = &*chat::as_input(&named, options);
        let case = record::from_object_of(&node, cells, options, &mut self.reading.notes)?;
        if self.count == 0 {
            let names: Vec<&str> = named.iter().map(|(name, _)| *name).collect();
            let columns = record::columns(&names, options).unwrap_or_default();
            self.reading.notes.extend(hints::of_names(&names, &columns, options));
            self.reading.notes.extend(hints::of_cells(&named, &columns, options));
            record::note_names(&names, &columns, &mut self.reading);
        }
        self.accept(case, node.line)
    }

    fn finish(self) -> Result<Reading, Problem> {
        if self.count == 0 {
            return Err(Problem::new("the dataset has no cases; add a row with an input and its expected output"));
        }
        Ok(self.reading)
    }
}

fn missing_column(wanted: &str, names: &[impl AsRef<str>]) -> String {
    text::unknown("column", wanted, names)
}
