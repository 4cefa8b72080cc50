//! Finds the header among a table's first rows, and reads the rest as cases.

use std::borrow::Cow;

use super::record::{self, Cells, Column};
use super::{Intake, Options, Reading, chat, hints, missing_column};
use crate::document::{Kind, Node};
use crate::{Problem, text};

/// How far down a header is looked for, in rows that are not blank.
pub(super) const HEADER_REACH: usize = 12;

pub(super) struct Row {
    pub line: u64,
    /// Without the blank cells at its end.
    pub cells: Vec<String>,
    /// The columns in which a workbook shows an error, such as #N/A.
    pub errors: Vec<usize>,
}

impl Row {
    pub fn new(line: u64, mut cells: Vec<String>) -> Self {
        while cells.pop_if(|cell| text::is_blank(cell)).is_some() {}
        Self { line, cells, errors: Vec::new() }
    }

    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !text::is_blank(cell)).count()
    }
}

pub(super) fn read(
    rows: impl Iterator<Item = Result<Row, Problem>>,
    options: &Options,
    intake: &mut Intake<'_>,
) -> Result<(), Problem> {
    let mut rows = rows.filter(|row| !row.as_ref().is_ok_and(|row| row.cells.is_empty()));
    let mut first: Vec<Row> = rows.by_ref().take(HEADER_REACH).collect::<Result<_, _>>()?;
    if first.is_empty() {
        return Ok(());
    }
    let options = &*with_chat_column(&first, options);
    let mut layout = match find_header(&first, options) {
        Some(index) => {
            let header = first.remove(index);
            first.drain(..index);
            if index > 0 {
                let above = text::count(index as u64, "row");
                intake.reading.notes.push(format!("The header is on line {}, under {above} of title.", header.line));
            }
            Layout::named(header, options, &mut intake.reading)?
        }
        None => Layout::positional(&first, options, &mut intake.reading)?,
    };
    let mut totals_line = None;
    let mut first_error = None;
    for row in first.into_iter().map(Ok).chain(rows) {
        let Row { line, mut cells, errors } = row?;
        layout.blank_errors(line, &mut cells, &errors, options)?;
        first_error = first_error.or(errors.first().map(|_| line));
        if layout.is_header(&cells) {
            continue;
        }
        totals_line = is_totals(&cells).then_some(line);
        let cells = layout.fit(line, cells)?;
        if intake.count == 0 {
            intake.reading.notes.extend(layout.hints(&cells, options));
        }
        let sound = layout.columns.iter().zip(&cells).enumerate().filter(|(index, _)| !errors.contains(index));
        let cells = sound.filter_map(|(_, (column, cell))| Some((column.as_ref()?, cell)));
        let case = record::from_cells(cells, Cells::AllText, options, &mut intake.reading.notes)?;
        intake.accept(case, line)?;
    }
    intake.reading.notes.extend(first_error.map(|line| {
        format!("Cells that show an error such as #N/A were left out of their cases' variables, first on line {line}.")
    }));
    intake.reading.notes.extend(totals_line.map(|line| {
        format!("Line {line} looks like a row of totals, and was read as a case. Delete it if it is none.")
    }));
    Ok(())
}

/// Only the cell below it tells a column of chats from a case that reads `messages`.
fn with_chat_column<'a>(rows: &[Row], options: &'a Options) -> Cow<'a, Options> {
    let changed = rows.windows(2).find_map(|pair| {
        let below: Vec<Node> =
            pair[1].cells.iter().map(|it| Node { line: pair[1].line, kind: Kind::Text(it.clone()) }).collect();
        let named: Vec<(&str, &Node)> = pair[0].cells.iter().map(|name| name.trim()).zip(&below).collect();
        Some(chat::as_input(&named, options)).filter(|options| matches!(options, Cow::Owned(_)))
    });
    changed.unwrap_or(Cow::Borrowed(options))
}

fn is_totals(cells: &[String]) -> bool {
    let label = cells.iter().map(|cell| cell.trim().trim_end_matches(':')).find(|cell| !cell.is_empty());
    label.is_some_and(|label| ["total", "totals", "grand total", "sum"].iter().any(|it| label.eq_ignore_ascii_case(it)))
}

/// A row is the header if it has known names and the rows above it could be a title. One known name is not enough to
/// discard rows as wide as it is: they may be cases.
pub(super) fn find_header(rows: &[Row], options: &Options) -> Option<usize> {
    if options.header == Some(false) {
        return None;
    }
    let under_title = |index: usize| rows[..index].iter().all(|above| above.filled() < rows[index].filled());
    let known: Vec<usize> = rows.iter().map(|row| record::count_known(&row.cells, options)).collect();
    let widest = rows.iter().map(Row::filled).max().unwrap_or(0);
    let is_lone_title = |index: usize| rows[index].filled() == 1 && widest > 1;
    let is_only_column =
        |index: usize| widest == 1 && index < 3 && rows[index].cells.iter().any(|c| record::is_input_name(c));
    let indexes = || 0..rows.len();
    let one_name = indexes().find(|i| known[*i] == 1 && !is_lone_title(*i) && (under_title(*i) || is_only_column(*i)));
    let has_id = |index: usize| rows[index].cells.iter().any(|cell| record::normal(cell) == "id");
    // Whoever says that there is a header means the first row, unless that is a title.
    let may_be_it = |index: &usize| options.header.is_none() || under_title(*index);
    let two_names = indexes().filter(may_be_it).find(|i| known[*i] >= 2 + usize::from(has_id(*i) && !under_title(*i)));
    let named = one_name.into_iter().chain(two_names).min().or(indexes().next().filter(|first| known[*first] == 1));
    named.or_else(|| indexes().find(|i| !is_lone_title(*i)).filter(|_| options.header == Some(true)))
}

struct Layout {
    header: Option<Vec<String>>,
    /// None for a column that is ignored: it has no name, or is empty.
    columns: Vec<Option<Column>>,
}

impl Layout {
    fn named(header: Row, options: &Options, reading: &mut Reading) -> Result<Self, Problem> {
        let names: Vec<&str> = header.cells.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect();
        let mut seen = std::collections::HashSet::new();
        if let Some(name) = names.iter().find(|name| !seen.insert(name.to_lowercase())) {
            return Err(Problem::at(header.line, format!("two columns are named `{name}`; rename one")));
        }
        let columns = record::columns(&names, options).map_err(|message| Problem::at(header.line, message))?;
        // One known name could be a coincidence in a row of data.
        let known = record::count_known(&header.cells, options);
        // So could `id`, beside a column of answers with an unknown name.
        let may_lack_expected = columns.contains(&Column::Id)
            && !columns.contains(&Column::Expected)
            && known < 3
            && columns.iter().any(|column| matches!(column, Column::Variable(_)));
        let is_doubtful = (names.len() > 1 && known < 2) || may_lack_expected;
        if is_doubtful || record::is_input_guessed(&names, &columns, options) {
            let taken = record::describe(&names, &columns);
            reading
                .notes
                .extend(taken.map(|taken| format!("Line {} was read as a header, with {taken}.", header.line)));
        }
        reading.notes.extend(hints::of_names(&names, &columns, options));
        record::note_names(&names, &columns, reading);
        let mut columns = columns.into_iter();
        let columns =
            header.cells.iter().map(|name| if text::is_blank(name) { None } else { columns.next() }).collect();
        Ok(Self { header: Some(header.cells), columns })
    }

    fn positional(rows: &[Row], options: &Options, reading: &mut Reading) -> Result<Self, Problem> {
        if let Some(chosen) = options.chosen().next() {
            return Err(Problem::at(rows[0].line, missing_column(chosen, &rows[0].cells)));
        }
        if options.header.is_none() {
            reading.notes.push(format!(
                "No column has a known name, so row one was read as a case, not a header: column one is the input \
                and column two the expected output. If it is a header, set `{}`.",
                options.header_setting.unwrap_or("header: true")
            ));
        }
        let margin = rows.iter().map(|row| row.cells.iter().take_while(|cell| text::is_blank(cell)).count()).min();
        let margin = margin.unwrap_or(0);
        let name = |index: usize| rows.iter().any(|row| row.cells.len() > index).then(|| unnamed(index));
        reading.input = name(margin);
        reading.expected = name(margin + 1);
        let columns = vec![None; margin].into_iter().chain([Some(Column::Input), Some(Column::Expected)]);
        Ok(Self { header: None, columns: columns.collect() })
    }

    fn hints(&self, cells: &[Node], options: &Options) -> Vec<String> {
        let named = self.header.iter().flatten().zip(cells).zip(&self.columns);
        let (named, columns): (Vec<_>, Vec<_>) =
            named.filter_map(|((name, cell), column)| Some(((name.trim(), cell), column.clone()?))).unzip();
        hints::of_cells(&named, &columns, options)
    }

    /// Files that were joined together repeat their header, and its byte-order mark.
    fn is_header(&self, cells: &[String]) -> bool {
        self.header
            .as_ref()
            .is_some_and(|header| header.iter().eq(cells.iter().map(|it| it.trim_start_matches('\u{feff}'))))
    }

    /// An error is left out where nothing is known to read its column. Anywhere else it would change the case.
    fn blank_errors(
        &self,
        line: u64,
        cells: &mut Vec<String>,
        errors: &[usize],
        options: &Options,
    ) -> Result<(), Problem> {
        for index in errors {
            let shown = cells.get_mut(*index).map(std::mem::take).unwrap_or_default();
            match self.columns.get(*index).and_then(Option::as_ref) {
                Some(Column::Variable(name)) if !options.variables.contains(name) => {}
                None => {}
                Some(_) => return Err(Problem::at(line, format!("a cell shows the error {shown}; mend its formula"))),
            }
        }
        *cells = Row::new(line, std::mem::take(cells)).cells;
        Ok(())
    }

    /// Gives a row one cell for each column.
    fn fit(&mut self, line: u64, mut cells: Vec<String>) -> Result<Vec<Node>, Problem> {
        match &self.header {
            Some(header) if cells.len() > header.len() => {
                let found = cells.len();
                let named = header.len();
                let advice = "name the further column or, in a text file, put double quotes around a cell that holds the separator";
                return Err(Problem::at(
                    line,
                    format!("this row has {found} cells, but the header has {named}; {advice}"),
                ));
            }
            Some(header) => cells.resize(header.len(), String::new()),
            None => {
                let further = self.columns.len()..cells.len();
                self.columns.extend(further.map(|index| Some(Column::Variable(unnamed(index)))));
            }
        }
        Ok(cells.into_iter().map(|cell| Node { line, kind: Kind::Text(cell) }).collect())
    }
}

fn unnamed(index: usize) -> String {
    format!("column{}", index + 1)
}
