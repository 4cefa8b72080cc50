//! A run's report in each file format, written piece by piece so that no format needs all results at once.

pub mod breakdown;
pub mod conversation;
mod csv;
mod html;
mod json;
mod junit;
mod markdown;
pub mod stage;
pub mod table;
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
        self.section(&[], 0)
    }

    /// The part that the run at `index` has in one file for all `runs`. Write the parts in their order.
    pub fn section(self, runs: &[Summary], index: usize) -> Box<dyn Report> {
        let place = Place { index, count: runs.len().max(1), is_in_list: !runs.is_empty() };
        match self {
            Self::Json => Box::new(json::Json::new(place)),
            Self::Junit => Box::new(junit::Junit::new(place, runs)),
            Self::Markdown => Box::new(markdown::Markdown::new(place)),
            Self::Csv => Box::new(csv::Csv(place)),
            Self::Html => Box::new(html::Html::new(place, runs)),
        }
    }
}

/// Where a run stands among those that share a file.
#[derive(Clone, Copy)]
struct Place {
    index: usize,
    count: usize,
    /// Several suites were named, though filters may have left only one.
    is_in_list: bool,
}

impl Place {
    fn is_first(self) -> bool {
        self.index == 0
    }

    fn is_last(self) -> bool {
        self.index + 1 == self.count
    }
}
