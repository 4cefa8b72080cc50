//! Why a step or a grader's call failed.

use evalgate_core::connection::ModelRef;
use evalgate_models::{CallError, ErrorKind};

#[derive(Debug, Clone)]
pub struct Fault {
    pub message: String,
    /// Equal for faults that happened in the same way. Messages may differ by a request id.
    pub(crate) signature: String,
    /// Present if a call over the network failed.
    pub kind: Option<ErrorKind>,
}

impl Fault {
    pub(crate) fn of_call(who: &str, error: &CallError) -> Self {
        let message = if who.is_empty() { error.message.clone() } else { format!("{who}: {error}") };
        Self { message, signature: format!("{who} {:?} {:?}", error.kind, error.status), kind: Some(error.kind) }
    }

    pub(crate) fn injected_outage(model: &ModelRef) -> Self {
        Self { kind: Some(ErrorKind::Outage), ..format!("{model}: made unavailable by the `fallback` stage").into() }
    }

    /// Whether another model might do better.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(self.kind, Some(ErrorKind::Outage | ErrorKind::Exhausted))
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.kind == Some(ErrorKind::Exhausted)
    }
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self { signature: message.clone(), message, kind: None }
    }
}
