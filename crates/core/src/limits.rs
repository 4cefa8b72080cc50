//! The sizes past which input is refused. They are set once, when the process starts.

use std::sync::OnceLock;

use crate::document::{Problem, ProblemKind};

const MIB: usize = 1024 * 1024;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub cases: Limit,
    pub cell_bytes: Limit,
    pub answer_bytes: Limit,
    pub upload_bytes: Limit,
    pub workbook_bytes: Limit,
    /// It bounds a dataset in gzip or Parquet.
    pub unpacked_bytes: Limit,
    pub nesting: Limit,
    pub steps: Limit,
    pub attachment_bytes: Limit,
    /// It bounds all the messages of one execution together.
    pub transcript_bytes: Limit,
}

/// A maximum, with the environment variable that changes it, so that every refusal can name the remedy.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub max: usize,
    pub setting: &'static str,
    unit: &'static str,
}

impl Limit {
    /// Refuses input that is over the limit.
    pub fn admit(&self, what: &str, size: usize) -> Result<(), Problem> {
        if size > self.max { Err(self.problem(what)) } else { Ok(()) }
    }

    pub fn problem(&self, what: &str) -> Problem {
        Problem { kind: ProblemKind::TooLarge, ..Problem::new(self.refusal(what)) }
    }

    pub fn refusal(&self, what: &str) -> String {
        format!("{what} is over the limit of {} {} ({} changes it)", self.max, self.unit, self.setting)
    }

    pub fn check(&self, what: &str, size: usize) -> Result<(), String> {
        if size > self.max { Err(self.refusal(what)) } else { Ok(()) }
    }
}

impl Limits {
    fn all(&mut self) -> [&mut Limit; 10] {
        [
            &mut self.cases,
            &mut self.cell_bytes,
            &mut self.answer_bytes,
            &mut self.upload_bytes,
            &mut self.workbook_bytes,
            &mut self.unpacked_bytes,
            &mut self.nesting,
            &mut self.steps,
            &mut self.attachment_bytes,
            &mut self.transcript_bytes,
        ]
    }
}

const DEFAULTS: Limits = Limits {
    cases: Limit { max: 1_000_000, setting: "EVALGATE_MAX_CASES", unit: "cases" },
    cell_bytes: Limit { max: MIB, setting: "EVALGATE_MAX_CELL_BYTES", unit: "bytes" },
    answer_bytes: Limit { max: 4 * MIB, setting: "EVALGATE_MAX_ANSWER_BYTES", unit: "bytes" },
    upload_bytes: Limit { max: 100 * MIB, setting: "EVALGATE_MAX_UPLOAD_BYTES", unit: "bytes" },
    workbook_bytes: Limit { max: 500 * MIB, setting: "EVALGATE_MAX_WORKBOOK_BYTES", unit: "bytes" },
    unpacked_bytes: Limit { max: 1024 * MIB, setting: "EVALGATE_MAX_UNPACKED_BYTES", unit: "bytes" },
    nesting: Limit { max: 64, setting: "EVALGATE_MAX_NESTING", unit: "levels" },
    steps: Limit { max: 200, setting: "EVALGATE_MAX_STEPS", unit: "steps" },
    transcript_bytes: Limit { max: 32 * MIB, setting: "EVALGATE_MAX_TRANSCRIPT_BYTES", unit: "bytes" },
    attachment_bytes: Limit { max: 10 * MIB, setting: "EVALGATE_MAX_ATTACHMENT_BYTES", unit: "bytes" },
};

static CONFIGURED: OnceLock<Limits> = OnceLock::new();

pub fn get() -> &'static Limits {
    CONFIGURED.get().unwrap_or(&DEFAULTS)
}

/// Replaces each default for which `setting` has a value.
pub fn configure(setting: impl Fn(&str) -> Option<String>) -> Result<(), String> {
    let mut limits = DEFAULTS;
    for limit in limits.all() {
        if let Some(text) = setting(limit.setting) {
            let max = text.trim().parse().ok().filter(|max| *max > 0);
            limit.max = max.ok_or_else(|| format!("{} must be a whole number above 0, not `{text}`", limit.setting))?;
        }
    }
    CONFIGURED.set(limits).map_err(|_| "the limits are already set".to_owned())
}
