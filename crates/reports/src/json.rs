//! The JSON report: the summary's fields, then `results`.

use evalgate_core::report::{CaseResults, Summary};
use evalgate_core::stored::FORMAT_VERSION;
use serde::Serialize;

use crate::{Place, Report};

/// Several runs make a list of reports.
pub(crate) struct Json {
    place: Place,
    has_rows: bool,
}

impl Json {
    pub fn new(place: Place) -> Self {
        Self { place, has_rows: false }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Head<'a> {
    format_version: u32,
    #[serde(flatten)]
    summary: &'a Summary,
}

impl Report for Json {
    fn start(&mut self, summary: &Summary) -> String {
        let head = format!("{:#}", serde_json::json!(Head { format_version: FORMAT_VERSION, summary }));
        let opening = if self.place.is_in_list && self.place.is_first() { "[\n" } else { "" };
        format!("{opening}{},\n  \"results\": [", head.strip_suffix("\n}").unwrap_or(&head))
    }

    fn case(&mut self, summary: &Summary, results: &CaseResults) -> String {
        let mut text = String::new();
        for row in results.rows(summary) {
            let separator = if std::mem::replace(&mut self.has_rows, true) { ",\n    " } else { "\n    " };
            text.extend([separator, &serde_json::to_string(&row).unwrap_or_default()]);
        }
        text
    }

    fn end(&mut self, _: &Summary) -> String {
        let closing = match (self.place.is_in_list, self.place.is_last()) {
            (false, _) => "",
            (_, true) => "\n]",
            (_, false) => ",",
        };
        format!("\n  ]\n}}{closing}\n")
    }
}
