//! Writes cases so that reading them again gives the same cases.

use serde::Serialize;

use super::Format;
use super::record::ESCAPED_COLUMN;
use crate::case::Case;
use crate::text;

/// Gives the file piece by piece: `start`, `case` for each, then `end`.
pub struct Exporter {
    format: Format,
    written: u64,
}

impl Exporter {
    pub fn new(format: &str) -> Result<Self, String> {
        match Format::of_file(format) {
            Ok(format) if format != Format::Xlsx => Ok(Self { format, written: 0 }),
            _ => Err(text::unknown("format", format, &["csv", "tsv", "json", "jsonl"])),
        }
    }

    pub fn start(&self) -> String {
        let header = [
            "id",
            "input",
            "expected",
            "vars",
            "history",
            "tags",
            "evaluators",
            "enabled",
            ESCAPED_COLUMN,
            "turns",
            "simulatedUser",
            "toolMocks",
            "attachments",
        ];
        match self.format {
            Format::Json => "[".to_owned(),
            Format::JsonLines => String::new(),
            // Without the byte-order mark, Excel takes UTF-8 for the local code page.
            _ => format!("\u{feff}{}", self.row(&header)),
        }
    }

    pub fn case(&mut self, case: &Case) -> String {
        self.written += 1;
        match self.format {
            Format::Json => format!("{}\n  {}", if self.written > 1 { "," } else { "" }, json(case)),
            Format::JsonLines => format!("{}\n", json(case)),
            _ => self.table_row(case),
        }
    }

    pub fn end(&self) -> &'static str {
        if self.format == Format::Json { "\n]\n" } else { "" }
    }

    fn table_row(&self, case: &Case) -> String {
        let texts = [("id", &*case.id), ("input", &case.input), ("expected", case.expected.as_deref().unwrap_or(""))];
        let escaped: Vec<&str> =
            texts.iter().filter(|(_, cell)| text::is_formula(cell)).map(|(name, _)| *name).collect();
        let structured = [json(&case.vars), json(&case.history), json(&case.tags), json(&case.evaluators)];
        let mut cells: Vec<String> = texts.iter().map(|(_, cell)| text::spreadsheet_safe(cell).into_owned()).collect();
        let unless_empty =
            |cell: String| if matches!(cell.as_str(), "{}" | "[]" | "null") { String::new() } else { cell };
        cells.extend(structured.map(unless_empty));
        cells.extend([case.enabled.to_string(), escaped.join(" ")]);
        cells.extend(
            [json(&case.turns), json(&case.simulated_user), json(&case.tool_mocks), json(&case.attachments)]
                .map(unless_empty),
        );
        self.row(&cells)
    }

    fn row(&self, cells: &[impl AsRef<str>]) -> String {
        text::table_row(cells, if self.format == Format::Tsv { b'\t' } else { b',' })
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::json!(value).to_string()
}
