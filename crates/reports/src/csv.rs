//! A row for each execution, safe to open in a spreadsheet.

use evalgate_core::report::{CaseResults, ResultRow, Summary};
use evalgate_core::text;

use crate::{Place, Report, words};

pub(crate) struct Csv(pub Place);

const HEADER: [&str; 20] = [
    "variant",
    "caseId",
    "repeat",
    "input",
    "expected",
    "output",
    "result",
    "error",
    "scores",
    "flaky",
    "cached",
    "latencyMs",
    "inputTokens",
    "outputTokens",
    "costUsd",
    "retried",
    "tags",
    "suite",
    "labels",
    "partial",
];

impl Report for Csv {
    fn start(&mut self, _: &Summary) -> String {
        if !self.0.is_first() {
            return String::new();
        }
        // Without the byte-order mark, Excel takes UTF-8 for the local code page.
        format!("\u{feff}{}", text::table_row(&HEADER, b','))
    }

    fn case(&mut self, summary: &Summary, results: &CaseResults) -> String {
        results
            .rows(summary)
            .map(|row| text::table_row(&cells(&row, summary).each_ref().map(|cell| text::spreadsheet_safe(cell)), b','))
            .collect()
    }

    fn end(&mut self, _: &Summary) -> String {
        String::new()
    }
}

fn cells(row: &ResultRow<'_>, summary: &Summary) -> [String; HEADER.len()] {
    fn known(value: Option<impl ToString>) -> String {
        value.map(|value| value.to_string()).unwrap_or_default()
    }
    let scores: Vec<String> =
        row.scores.iter().map(|score| format!("[{}] {}", score.result.name(), words::score(score))).collect();
    [
        row.variant.to_owned(),
        row.case_id.to_owned(),
        row.repeat.to_string(),
        row.input.to_owned(),
        known(row.expected),
        known(row.output),
        row.result.name().to_owned(),
        known(row.error),
        scores.join("\n"),
        row.flaky.to_string(),
        row.cached.to_string(),
        row.latency_ms.to_string(),
        known(row.usage.input_tokens),
        known(row.usage.output_tokens),
        known(row.usage.cost_usd),
        row.retried.to_string(),
        row.tags.join(", "),
        summary.name.clone(),
        words::labels(summary).unwrap_or_default(),
        summary.partial.to_string(),
    ]
}
