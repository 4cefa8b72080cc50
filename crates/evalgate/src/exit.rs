//! Exit codes, and how errors reach the user.
//!
//! An error before the first call is bad input, and exits 2. One after it is wrapped in [`Broke`], and exits 3.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use console::style;
use evalgate_core::Problem;
use evalgate_core::gate::Verdict;

use crate::output::{note, print};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failed = 1,
    BadInput = 2,
    Undecided = 3,
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Passed => Self::Success,
            Verdict::Failed => Self::Failed,
            Verdict::Undecided => Self::Undecided,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// A problem in a file, in the `file:line: message` form that editors and CI logs link.
#[derive(Debug, thiserror::Error)]
pub struct Refusal {
    pub file: PathBuf,
    pub problem: Problem,
}

impl Refusal {
    pub fn new(file: &Path, problem: Problem) -> Self {
        Self { file: file.to_owned(), problem }
    }

    pub fn unreadable(file: &Path, error: &dyn fmt::Display) -> Self {
        Self::new(file, Problem::new(format!("it cannot be read: {error}")))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.problem.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.file.display(), self.problem.message)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub struct Broke(pub anyhow::Error);

pub fn report(error: &anyhow::Error, wants_json: bool) -> Exit {
    note(&format!("{} {error:#}", style("error:").red().bold().for_stderr()));
    if error.is::<Broke>() {
        return Exit::Undecided;
    }
    if wants_json {
        let refusal = error.downcast_ref::<Refusal>();
        let file = refusal.map(|it| it.file.display().to_string());
        let line = refusal.and_then(|it| it.problem.line);
        print(&serde_json::json!({"error": {"message": format!("{error:#}"), "file": file, "line": line}}).to_string());
    }
    Exit::BadInput
}

/// Waits for Ctrl-C, or for the signal with which CI systems and service managers stop a process.
pub async fn stop_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        tokio::select! {
            _ = terminate.recv() => return,
            Ok(()) = tokio::signal::ctrl_c() => return,
        }
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
