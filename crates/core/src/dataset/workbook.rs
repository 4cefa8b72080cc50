//! Excel workbooks, read cell by cell as the sheet shows them.

use std::collections::BTreeMap;
use std::io::{self, Read, Seek};

use calamine::{DataRef, Dimensions, NumberFormat, Reader, SheetType, SheetVisible, Xlsx};

use super::table::{self, HEADER_REACH, Row};
use super::{Intake, Options, oversized_record, record, record_limit, unreadable};
use crate::{Problem, limits, text};

pub(super) fn read(mut file: impl Read + Seek, options: &Options, intake: &mut Intake<'_>) -> Result<(), Problem> {
    refuse_if_huge(&mut file)?;
    file.rewind().map_err(unreadable)?;
    let mut workbook = Xlsx::new(file).map_err(not_a_workbook)?;
    let sheet = choose_sheet(&mut workbook, options, &mut intake.reading.notes)?;
    let mut merges = Merges::new(workbook.merge_cells_by_sheet_name(&sheet).map_err(not_a_workbook)?);
    table::read(rows(&mut workbook, &sheet)?.map(|row| merges.fill(row?, options)), options, intake)
}

fn rows<R: Read + Seek>(
    workbook: &mut Xlsx<R>,
    sheet: &str,
) -> Result<impl Iterator<Item = Result<Row, Problem>>, Problem> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(not_a_workbook)?;
    let formats: Vec<String> =
        reader.styles().iter().map(|style| style.number_format.as_ref().map(format_code).unwrap_or_default()).collect();
    let mut sizes = Sizes::default();
    let cells = std::iter::from_fn(move || {
        let next = reader.next_cell_with_style_id().map_err(not_a_workbook).transpose()?;
        Some(next.and_then(|(cell, style)| {
            let (row, column) = cell.get_position();
            let line = u64::from(row) + 1;
            let shown = shown(cell.get_value(), formats.get(style).map_or("", String::as_str));

            sizes.add(line, shown.len())?;
            Ok((line, column as usize, matches!(cell.get_value(), DataRef::Error(_)), shown))
        }))
    });
    // The reader fails if it is asked again after its end.
    let mut cells = cells.fuse().filter(|cell| !cell.as_ref().is_ok_and(|(.., text)| text.is_empty())).peekable();
    Ok(std::iter::from_fn(move || {
        Some(cells.next()?.map(|first| {
            let line = first.0;
            let rest =
                std::iter::from_fn(|| cells.next_if(|cell| cell.as_ref().is_ok_and(|cell| cell.0 == line))?.ok());
            let mut row = Vec::new();
            let mut errors = Vec::new();
            for (_, column, is_error, text) in std::iter::once(first).chain(rest).filter(|cell| cell.1 < LAST_COLUMN) {
                row.resize(row.len().max(column + 1), String::new());
                row[column] = text;
                errors.extend(is_error.then_some(column));
            }
            Row { errors, ..Row::new(line, row) }
        }))
    }))
}

/// A cell that is merged down over several rows shows in each of them, and is stored only in the first.
struct Merges {
    /// The last line of each, by its first line and its column.
    ends: BTreeMap<(u64, usize), u64>,
    /// Those that have begun: the column, the last line and the text.
    open: Vec<(usize, u64, String)>,
    sizes: Sizes,
}

impl Merges {
    fn new(ranges: Vec<Dimensions>) -> Self {
        let line = |row: u32| u64::from(row) + 1;
        let ends = ranges.iter().map(|it| ((line(it.start.0), it.start.1 as usize), line(it.end.0)));
        Self { ends: ends.collect(), open: Vec::new(), sizes: Sizes::default() }
    }

    fn fill(&mut self, Row { line, mut cells, errors }: Row, options: &Options) -> Result<Row, Problem> {
        self.open.retain(|(_, end, _)| line <= *end);
        for (column, _, text) in &self.open {
            self.sizes.add(line, text.len() + 1)?;
            cells.resize(cells.len().max(column + 1), String::new());
            cells[*column].clone_from(text);
        }
        let beginning = self.ends.range((line, 0)..(line + 1, 0));
        let begun = beginning.filter_map(|((_, column), end)| Some((*column, *end, cells.get(*column)?.clone())));
        // A header that is two rows high is still one header.
        self.open.extend(begun.filter(|(.., text)| record::count_known(std::slice::from_ref(text), options) == 0));
        Ok(Row { errors, ..Row::new(line, cells) })
    }
}

/// Excel has no column beyond XFD.
const LAST_COLUMN: usize = 16_384;

/// Any number of cells can show one stored text, so the archive's size does not bound what is read.
#[derive(Default)]
struct Sizes {
    line: u64,
    row: usize,
    sheet: usize,
}

impl Sizes {
    fn add(&mut self, line: u64, bytes: usize) -> Result<(), Problem> {
        let before = if line == self.line { self.row } else { 0 };
        *self = Self { line, row: before + bytes, sheet: self.sheet + bytes };
        if self.row > record_limit() {
            return Err(oversized_record(line));
        }
        limits::get().workbook_bytes.admit("the unpacked workbook", self.sheet)
    }
}

fn not_a_workbook(error: impl std::fmt::Display) -> Problem {
    Problem::new(format!("this is not a readable .xlsx workbook ({error}); save it again as .xlsx, with no password"))
}

/// Unpacks into nothing, since the sizes that an archive declares can be false.
fn refuse_if_huge(file: impl Read + Seek) -> Result<(), Problem> {
    let limit = limits::get().workbook_bytes;
    let mut archive = zip::ZipArchive::new(file).map_err(not_a_workbook)?;
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(not_a_workbook)?;
        let room = (limit.max - unpacked) as u64;
        let declared = part.size();
        let size = if declared > room { Ok(declared) } else { io::copy(&mut part.take(room + 1), &mut io::sink()) };
        unpacked = unpacked.saturating_add(size.map_err(not_a_workbook)? as usize);
        limit.admit("the unpacked workbook", unpacked)?;
    }
    Ok(())
}

fn choose_sheet<R: Read + Seek>(
    workbook: &mut Xlsx<R>,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<String, Problem> {
    let sheets = workbook.sheets_metadata().to_vec();
    if let Some(wanted) = &options.sheet {
        let names: Vec<&str> = sheets.iter().map(|sheet| sheet.name.as_str()).collect();
        let found = names.iter().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
        return found
            .map(|name| (*name).to_owned())
            .ok_or_else(|| Problem::new(text::unknown("sheet", wanted, &names)));
    }
    let visible =
        sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet);
    let mut has_cells = |name: &&str| {
        workbook.worksheet_cells_reader(name).is_ok_and(|mut cells| cells.next_cell().is_ok_and(|cell| cell.is_some()))
    };
    let mut filled: Vec<&str> = visible.map(|sheet| sheet.name.as_str()).filter(&mut has_cells).collect();
    // A cover or a page of notes often comes before the cases.
    let mut has_header = |name: &str| {
        let first = rows(workbook, name).and_then(|rows| rows.take(HEADER_REACH).collect::<Result<Vec<_>, _>>());
        // A sheet that cannot be read is not passed over, so that its fault is reported.
        first.map_or(true, |first| table::find_header(&first, options).is_some())
    };
    if let Some(index) = filled.iter().position(|name| filled.len() > 1 && has_header(name)) {
        filled[..=index].rotate_right(1);
    }
    let (first, others) = filled.split_first().ok_or_else(|| Problem::new("the workbook is empty; add cases to it"))?;
    if !others.is_empty() {
        notes
            .push(format!("The sheet `{first}` was read. Set `sheet` to read another: {}.", text::quoted_list(others)));
    }
    Ok((*first).to_owned())
}

fn shown(value: &DataRef<'_>, format: &str) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Bool(flag) => flag.to_string().to_uppercase(),
        DataRef::Int(number) => shown_number(*number as f64, format),
        DataRef::Float(number) => shown_number(*number, format),
        DataRef::DateTime(moment) if moment.is_duration() || moment.as_f64() < 1.0 => {
            let seconds = (moment.as_f64() * 86_400.0).round() as i64;
            clock(seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        DataRef::DateTime(moment) => match moment.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year:04}-{month:02}-{day:02} {}", clock(hour.into(), minute.into(), second.into()))
            }
        },
        DataRef::Error(error) => error.to_string(),
    }
}

fn clock(hours: i64, minutes: i64, seconds: i64) -> String {
    if seconds == 0 { format!("{hours:02}:{minutes:02}") } else { format!("{hours:02}:{minutes:02}:{seconds:02}") }
}

/// The built-in formats 5 to 8 show the local currency, so a workbook need not spell them out.
fn format_code(format: &NumberFormat) -> String {
    match (format.format_id, format.format_code.as_str()) {
        (Some(5 | 6), "General") => "0",
        (Some(7 | 8), "General") => "0.00",
        (_, code) => code,
    }
    .to_owned()
}

/// The placeholders for digits in a format's first section, without a currency, a colour or padding.
fn placeholders(format: &str) -> String {
    let mut kept = String::new();
    let mut characters = format.chars();
    while let Some(character) = characters.next() {
        match character {
            ';' => break,
            '"' => drop(characters.find(|next| *next == '"')),
            '[' => drop(characters.find(|next| *next == ']')),
            '\\' | '_' | '*' => drop(characters.next()),
            _ if character.is_ascii_alphanumeric() || "#?.,%/@".contains(character) => kept.push(character),
            _ => {}
        }
    }
    kept
}

/// Follows the formats that typing `3.50`, `$3.50`, `1,234.50`, `007` or `15%` leaves behind. Any other shows Excel's
/// 15 digits.
fn shown_number(number: f64, format: &str) -> String {
    let format = &*placeholders(format);
    let (digits, number, suffix) =
        format.strip_suffix('%').map_or((format, number, ""), |rest| (rest, number * 100.0, "%"));
    let digits = digits.trim_start_matches(['#', ',']);
    let number: f64 = format!("{number:.14e}").parse().unwrap_or(number);
    let (whole, decimals) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() || !whole.chars().chain(decimals.chars()).all(|c| c == '0') {
        return format!("{number}{suffix}");
    }
    let scale = 10f64.powi(decimals.len() as i32);
    format!(
        "{:0width$.precision$}{suffix}",
        (number * scale).round() / scale,
        width = digits.len() + usize::from(number < 0.0),
        precision = decimals.len()
    )
}
