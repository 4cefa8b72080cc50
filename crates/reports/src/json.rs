//! The JSON report: the summary's fields, then `results`.

use evalgate_core::report::{CaseResults, Summary};

use crate::Report;

#[derive(Default)]
pub(crate) struct Json {
    has_rows: bool,
}

impl Report for Json {
    fn start(&mut self, summary: &Summary) -> String {
        let head = format!("{:#}", serde_json::json!(summary));
        format!("{},\n  \"results\": [", head.strip_suffix("\n}").unwrap_or(&head))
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
        "\n  ]\n}\n".to_owned()
    }
}
