//! Why a request was not carried out.

use axum::http::StatusCode;
use evalgate_core::Problem;
use evalgate_core::document::ProblemKind;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub type Result<T> = std::result::Result<T, Error>;

/// Programs read this code, as an error's message may change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum ErrorCode {
    AccountExists,
    AlreadyMember,
    AlreadyRated,
    AlreadySaved,
    Ambiguous,
    BaseInUse,
    Busy,
    BudgetUsedUp,
    Changed,
    CheckRunning,
    DatasetChanged,
    DraftChanged,
    DraftExists,
    Evidence,
    FlowFailed,
    Forbidden,
    GateBlocked,
    IdTaken,
    Internal,
    Invalid,
    InUse,
    LiveChanged,
    LocalRun,
    NameTaken,
    NothingLive,
    NotAJudge,
    NotDue,
    NotFound,
    NoDraft,
    NoSuite,
    OwnerExists,
    Running,
    Sealed,
    StoppedEarly,
    TooLarge,
    TooManyRequests,
    Unauthenticated,
    Unavailable,
    Unhealthy,
    WrongMethod,
    /// No server sends this. A client reads a code from a later release as it.
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub(crate) status: StatusCode,
    pub(crate) code: ErrorCode,
    pub(crate) message: String,
    pub(crate) retry_after: Option<i64>,
    /// The record that stood in the way of a write.
    pub(crate) current: Option<Box<serde_json::Value>>,
}

impl Error {
    pub(crate) fn new(status: StatusCode, code: ErrorCode, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), retry_after: None, current: None }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, ErrorCode::Invalid, message)
    }

    pub(crate) fn unauthenticated(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, ErrorCode::Unauthenticated, message)
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, ErrorCode::Forbidden, message)
    }

    pub(crate) fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, ErrorCode::NotFound, format!("{what} not found."))
    }

    pub(crate) fn conflict(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, code, message)
    }

    pub(crate) fn too_large(message: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, ErrorCode::TooLarge, message)
    }

    /// The same error under a status that no client retries by itself. OpenAI's and Vercel's clients retry every 5xx,
    /// and 408, 409 and 429.
    pub(crate) fn not_to_be_retried(self) -> Self {
        Self::new(StatusCode::FAILED_DEPENDENCY, ErrorCode::FlowFailed, self.public_message())
    }

    pub(crate) fn too_many(seconds: i64) -> Self {
        let message = format!("Too many requests. Try again in {seconds} seconds.");
        Self {
            retry_after: Some(seconds),
            ..Self::new(StatusCode::TOO_MANY_REQUESTS, ErrorCode::TooManyRequests, message)
        }
    }

    /// The server has more of this work than it can take now.
    pub(crate) fn busy() -> Self {
        let error =
            Self::new(StatusCode::SERVICE_UNAVAILABLE, ErrorCode::Busy, "The server is busy. Send this again soon.");
        Self { retry_after: Some(1), ..error }
    }

    pub(crate) fn internal<E: std::fmt::Display>(cause: E) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, ErrorCode::Internal, cause.to_string())
    }

    pub(crate) fn is_internal(&self) -> bool {
        self.status == StatusCode::INTERNAL_SERVER_ERROR || self.is_transient()
    }

    /// The database is down or full, so the same may work later.
    pub(crate) fn is_transient(&self) -> bool {
        self.code == ErrorCode::Unavailable
    }

    /// What a caller may be told. The cause of a fault of the server's own goes only to its log.
    pub(crate) fn public_message(&self) -> &str {
        if self.is_internal() {
            tracing::error!(cause = self.message, "failed");
            return if self.is_transient() {
                "The database is not available. Try again soon."
            } else {
                "The server failed. Its log has the cause."
            };
        }
        &self.message
    }

    /// Shows the caller the record that stood in their way, so that they can compare it with their own.
    pub(crate) fn showing(self, current: &impl Serialize) -> Self {
        Self { current: Some(Box::new(serde_json::json!(current))), ..self }
    }

    /// Says where in a request the problem is.
    pub(crate) fn within(self, place: &str) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        match problem.kind {
            ProblemKind::TooLarge => Self::too_large(problem.to_string()),
            _ => Self::invalid(problem.to_string()),
        }
    }
}

impl From<evalgate_store::Error> for Error {
    fn from(cause: evalgate_store::Error) -> Self {
        if let evalgate_store::Error::Superseded = cause {
            Self::conflict(ErrorCode::DatasetChanged, "The dataset was replaced while it was read. Try again.")
        } else if cause.is_transient() {
            Self::new(StatusCode::SERVICE_UNAVAILABLE, ErrorCode::Unavailable, cause.to_string())
        } else {
            Self::internal(cause)
        }
    }
}

/// What callers send is read through `input`, so JSON that fails here is the server's own.
impl From<serde_json::Error> for Error {
    fn from(cause: serde_json::Error) -> Self {
        Self::internal(cause)
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(cause: tokio::task::JoinError) -> Self {
        Self::internal(cause)
    }
}
