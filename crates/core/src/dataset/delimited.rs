//! CSV and TSV: finds the separator, and refuses quoting that would silently merge rows.

use std::collections::VecDeque;
use std::io::{self, Read};

use super::table::{self, HEADER_REACH, Row};
use super::{Format, Intake, Options, not_utf8, oversized_record, record, record_limit, refuse_fence, unreadable};
use crate::Problem;

const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];
const SAMPLE_BYTES: u64 = 64 * 1024;

pub(super) fn read(
    mut text: impl Read,
    format: Format,
    options: &Options,
    intake: &mut Intake<'_>,
) -> Result<(), Problem> {
    let mut sample = Vec::new();
    text.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample).map_err(unreadable)?;
    refuse_other_formats(&sample, options)?;
    let declared = take_declared_separator(&mut sample);
    let separator = match options.delimiter.as_deref() {
        Some("tab" | "\\t") => b'\t',
        Some(one) if one.len() == 1 => one.as_bytes()[0],
        Some(other) => return Err(Problem::new(format!("`delimiter` must be one character or `tab`, not `{other}`"))),
        None => declared.map_or_else(|| find_separator(&sample, format, options), Ok)?,
    };
    let padded = is_padded(&sample, separator, options);
    let text = sample.as_slice().chain(text);
    let checked = Quoting {
        text,
        separator,
        padded,
        state: State::CellStart,
        line: 1,
        previous: 0,
        row: (1, 0),
        starts: VecDeque::new(),
    };
    let mut reader = reader(checked, separator);
    let mut record = csv::ByteRecord::new();
    let rows = std::iter::from_fn(|| match reader.read_byte_record(&mut record) {
        Ok(more) => more.then(|| row(&record, reader.get_mut().starts.pop_front().unwrap_or(1))),
        Err(error) => Some(Err(explain(error))),
    });
    table::read(rows, options, intake)
}

fn refuse_other_formats(sample: &[u8], options: &Options) -> Result<(), Problem> {
    let lines = || sample.trim_ascii_start().split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    let is_rule = |line: &[u8]| {
        line.contains(&b'|') && line.windows(3).any(|it| it == b"---") && line.iter().all(|byte| b"|-: ".contains(byte))
    };
    let start: Vec<u8> = sample.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).take(3).collect();
    let is_object = |line| serde_json::from_slice::<serde_json::Map<_, _>>(line).is_ok();
    let is_json = options.header.is_none() && (start == b"[{\"" || lines().next().is_some_and(is_object));
    let cause = if sample.starts_with(b"PK\x03\x04") {
        "this is a workbook, not text; end its name in .xlsx"
    } else if sample.starts_with(b"\xd0\xcf\x11\xe0") {
        "this is an old .xls workbook, not text; save it as .xlsx"
    } else if sample.iter().take(4).any(|byte| *byte == 0) {
        "this is not UTF-8 text; save the file as UTF-8, or set `encoding`, which may be utf-16le or utf-16be"
    } else if is_json {
        "this is JSON, not a table; end its name in .json, or in .jsonl if it has one case on each line"
    } else if lines().take(2).any(is_rule) {
        "this is a Markdown table; paste it into a spreadsheet, and save that as CSV"
    } else {
        return refuse_fence(sample);
    };
    Err(Problem::new(cause))
}

/// Excel takes a first line `sep=X` for the separator. The line stays, empty, so that the others keep their numbers.
fn take_declared_separator(sample: &mut Vec<u8>) -> Option<u8> {
    let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator, b'\r' | b'\n', ..] = sample[..] else { return None };
    sample.drain(..5);
    Some(separator)
}

fn reader<R: Read>(text: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text)
}

fn row(record: &csv::ByteRecord, line: u64) -> Result<Row, Problem> {
    let cells = record.iter().map(|cell| String::from_utf8(cell.to_vec()).map_err(|_| not_utf8(line)));
    Ok(Row::new(line, cells.collect::<Result<_, _>>()?))
}

fn explain(error: csv::Error) -> Problem {
    let cause = if let csv::ErrorKind::Io(error) = error.kind() { error.get_ref() } else { None };
    cause.and_then(|cause| cause.downcast_ref::<Problem>()).cloned().unwrap_or_else(|| unreadable(&error))
}

fn first_rows(sample: &[u8], separator: u8) -> Vec<Row> {
    let lossy = |record: csv::ByteRecord| record.iter().map(|cell| String::from_utf8_lossy(cell).into()).collect();
    let rows = reader(sample, separator).into_byte_records().flatten().map(|record| Row::new(0, lossy(record)));
    rows.filter(|row| !row.cells.is_empty()).take(50).collect()
}

fn header<'a>(rows: &'a [Row], options: &Options) -> Option<&'a [String]> {
    Some(&rows[table::find_header(&rows[..rows.len().min(HEADER_REACH)], options)?].cells)
}

/// A header typed as `input, expected` shows that the space belongs to the separator, and not to the cell.
fn is_padded(sample: &[u8], separator: u8, options: &Options) -> bool {
    let rows = first_rows(sample, separator);
    header(&rows, options).is_some_and(|names| names.len() > 1 && names[1..].iter().all(|name| name.starts_with(' ')))
}

/// Prefers the separator under which a header appears, then one that gives every row the same width.
fn find_separator(sample: &[u8], format: Format, options: &Options) -> Result<u8, Problem> {
    let readings = SEPARATORS.map(|separator| (separator, first_rows(sample, separator)));
    // A row of one cell may be a title, or a case with no expected output.
    let split_widths = |rows: &[Row]| rows.iter().map(|row| row.cells.len()).filter(|n| *n > 1).collect::<Vec<_>>();
    let by_header = readings.iter().rev().filter_map(|(separator, rows)| {
        let header = header(rows, options)?;
        let known = record::count_known(header, options);
        let fits = rows.iter().all(|row| row.cells.len() <= header.len());
        // `Input,` is a name and its separator.
        let is_unsplit = header.iter().any(|name| name.bytes().last().is_some_and(|end| SEPARATORS.contains(&end)));
        (known > 0 && !is_unsplit).then_some(((known, header.len(), fits), *separator))
    });
    if let Some((_, separator)) = by_header.max_by_key(|(evidence, _)| *evidence) {
        return Ok(separator);
    }
    if format == Format::Tsv {
        return Ok(b'\t');
    }
    let evidence = readings.map(|(separator, rows)| {
        let widths = split_widths(&rows);
        let splits_most = widths.len() * 2 > rows.len();
        (splits_most.then(|| (widths.len(), widths.iter().all(|width| *width == widths[0]))), separator)
    });
    let best = evidence.iter().filter_map(|(evidence, _)| *evidence).max();
    let tied: Vec<u8> = evidence.iter().filter(|(this, _)| best.is_some() && *this == best).map(|(_, s)| *s).collect();
    match tied.as_slice() {
        [] => Ok(b','),
        [only] => Ok(*only),
        _ if tied.contains(&b'\t') => Ok(b'\t'),
        [first, second, ..] => Err(Problem::new(format!(
            "both `{}` and `{}` could be the separator; add a header row (input, expected), or set `delimiter`",
            char::from(*first),
            char::from(*second)
        ))),
    }
}

/// Watches the bytes on their way to the CSV reader, which never reports a quote that is left open.
struct Quoting<R> {
    text: R,
    separator: u8,
    padded: bool,
    state: State,
    line: u64,
    previous: u8,
    /// The line on which the current row began, and its length so far.
    row: (u64, usize),
    /// The first line of each row not yet read. The CSV reader's own count is off after blank lines and CRLF.
    starts: VecDeque<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    CellStart,
    /// After a separator, where its space may follow.
    Padding,
    Bare,
    Quoted,
    AfterQuote,
}

impl<R> Quoting<R> {
    fn step(&mut self, byte: u8) -> Result<(), Problem> {
        if self.row.1 == 0 && !matches!(byte, b'\n' | b'\r') {
            self.starts.push_back(self.line);
        }
        self.line += u64::from(byte == b'\r' || (byte == b'\n' && self.previous != b'\r'));
        self.previous = byte;
        self.row.1 += 1;
        self.state = match (self.state, byte) {
            (State::Quoted, b'"') => State::AfterQuote,
            (State::Quoted, _) | (State::CellStart | State::Padding | State::AfterQuote, b'"') => State::Quoted,
            (_, b'\n' | b'\r') => {
                self.row = (self.line, 0);
                State::CellStart
            }
            _ if byte == self.separator && self.padded => State::Padding,
            _ if byte == self.separator => State::CellStart,
            (State::AfterQuote, b' ') => State::AfterQuote,
            (State::AfterQuote, _) => return Err(self.bad_quote("has text after its closing quote")),
            _ => State::Bare,
        };
        if self.row.1 > record_limit() { Err(oversized_record(self.row.0)) } else { Ok(()) }
    }

    fn bad_quote(&self, fault: &str) -> Problem {
        let advice = "put double quotes around the whole cell, and write each quote inside it twice";
        Problem::at(self.row.0, format!("a cell that starts with a double quote {fault}; {advice}"))
    }
}

impl<R: Read> Read for Quoting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.text.read(buffer)?;
            if length == 0 && self.state == State::Quoted {
                return Err(io::Error::other(self.bad_quote("never closes it")));
            }
            let mut kept = 0;
            for index in 0..length {
                if self.state == State::Padding && buffer[index] == b' ' {
                    self.state = State::CellStart;
                    continue;
                }
                self.step(buffer[index]).map_err(io::Error::other)?;
                buffer[kept] = buffer[index];
                kept += 1;
            }
            // Returning nothing would mean the end of the file.
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}
