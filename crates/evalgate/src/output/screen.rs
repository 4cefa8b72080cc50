//! What a terminal shows of one run. The layout depends on how many variants the run has.

use evalgate_core::report::{CaseResults, Summary};

use super::overview::{self, Overview};
use super::terminal::{self, Failures};

pub enum Screen {
    Detailed(Failures),
    Overview(Overview),
}

impl Screen {
    pub fn new(summary: &Summary) -> Self {
        if overview::suits(summary) { Self::Overview(Overview::default()) } else { Self::Detailed(Failures::default()) }
    }

    /// Whether it has no room for another case.
    pub fn is_full(&self) -> bool {
        match self {
            Self::Detailed(failures) => failures.is_full(),
            Self::Overview(overview) => overview.is_full(),
        }
    }

    pub fn add(&mut self, summary: &Summary, results: &CaseResults) {
        match self {
            Self::Detailed(failures) => failures.add(summary, results),
            Self::Overview(overview) => overview.add(summary, results),
        }
    }

    /// `advice` says how to see the cases that it had no room for.
    pub fn finish(self, summary: &Summary, advice: &str) -> String {
        match self {
            Self::Detailed(failures) => {
                let parts = [terminal::parts(summary), terminal::comparisons(summary), terminal::conclusion(summary)];
                failures.finish(summary, advice) + &parts.concat()
            }
            Self::Overview(overview) => overview.finish(summary, advice),
        }
    }
}
