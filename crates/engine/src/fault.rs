//! Why a step or a grader's call failed.

use evalgate_core::connection::ModelRef;
use evalgate_core::score::Cause;
use evalgate_core::template::{Scope, Template};
use evalgate_models::{CallError, ErrorKind};

#[derive(Debug, Clone)]
pub struct Fault {
    pub message: String,
    /// Equal for faults that happened in the same way. Messages may differ by a request id.
    pub(crate) signature: String,
    /// Present if a call over the network failed.
    pub kind: Option<ErrorKind>,
    /// The application under test answered, with a fault of its own.
    pub(crate) is_finding: bool,
    /// A template reads a value that the case does not have.
    pub lacks_a_value: bool,
}

impl Fault {
    pub(crate) fn of_call(who: &str, error: &CallError) -> Self {
        let message = if who.is_empty() { error.message.clone() } else { format!("{who}: {error}") };
        Self {
            message,
            signature: format!("{who} {:?} {:?}", error.kind, error.status),
            kind: Some(error.kind),
            is_finding: false,
            lacks_a_value: false,
        }
    }

    pub(crate) fn injected_outage(model: &ModelRef) -> Self {
        Self { kind: Some(ErrorKind::Outage), ..format!("{model}: made unavailable by the `fallback` stage").into() }
    }

    /// Notes whether one of the failed step's templates is to blame.
    pub(crate) fn check_templates<'a>(&mut self, templates: impl IntoIterator<Item = &'a Template>, scope: &Scope) {
        self.lacks_a_value = self.kind.is_none() && templates.into_iter().any(|template| template.lacks_a_value(scope));
    }

    /// Says in what the fault arose.
    pub(crate) fn within(self, what: &str) -> Self {
        Self { message: format!("{what}: {}", self.message), ..self }
    }

    pub(crate) fn cause(&self) -> Cause {
        match self.kind {
            _ if self.is_finding => Cause::Unusable,
            Some(ErrorKind::Outage | ErrorKind::Exhausted) => Cause::Outage,
            Some(ErrorKind::Rejected) => Cause::Rejected,
            Some(ErrorKind::Unusable) | None => Cause::Unusable,
        }
    }

    /// Whether another model, or a later try, might do better.
    pub fn is_outage(&self) -> bool {
        matches!(self.kind, Some(ErrorKind::Outage | ErrorKind::Exhausted))
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.kind == Some(ErrorKind::Exhausted)
    }
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self { signature: message.clone(), message, kind: None, is_finding: false, lacks_a_value: false }
    }
}
