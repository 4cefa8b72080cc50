//! A run's report in each file format, written piece by piece so that no format needs all results at once.

pub mod conversation;
mod csv;
mod html;
mod json;
mod junit;
mod markdown;
pub mod stage;
pub mod words;

use evalgate_core::report::{CaseResults, Summary};

/// Call `start`, then `case` for each case in order, then `end`, and write out what each returns.
pub trait Report: Send {
    fn start(&mut self, summary: &Summary) -> String;

    fn case(&mut self, summary: &Summary, results: &CaseResults) -> String;

    fn end(&mut self, summary: &Summary) -> String;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Junit,
    Markdown,
    Csv,
    Html,
}

impl Format {
    /// Whether a file that starts so is a report in this format.
    pub fn recognises(self, start: &[u8]) -> bool {
        let opening = match self {
            // A report of format 1 has no version, and starts with its id.
            Self::Json if start.starts_with(b"{\n  \"id\": ") => return true,
            Self::Json => "{\n  \"formatVersion\": ",
            Self::Junit => "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites ",
            Self::Markdown => {
                return ["## ✅", "## ❌", "## ⚠", "## 📊"].iter().any(|opening| start.starts_with(opening.as_bytes()));
            }
            Self::Csv => "\u{feff}\"variant\",\"caseId\",",
            Self::Html => "<!DOCTYPE html><html lang=\"en\"><head>",
        };
        start.starts_with(opening.as_bytes())
    }

    pub fn report(self) -> Box<dyn Report> {
        match self {
            Self::Json => Box::new(json::Json::default()),
            Self::Junit => Box::new(junit::Junit),
            Self::Markdown => Box::new(markdown::Markdown::default()),
            Self::Csv => Box::new(csv::Csv),
            Self::Html => Box::new(html::Html),
        }
    }
}
