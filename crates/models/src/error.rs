//! Why a call gave no usable reply.

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct CallError {
    pub kind: ErrorKind,
    pub status: Option<u16>,
    /// Free of secrets, and of the request.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The service is down, overloaded or too slow, even after retries.
    Outage,
    /// The account is out of credit, or was told to wait too long. Further calls are pointless for now.
    Exhausted,
    /// The request, or the key, is not accepted.
    Rejected,
    /// The reply cannot be used.
    Unusable,
}

impl CallError {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, status: None, message: message.into() }
    }

    pub(crate) fn unusable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unusable, message)
    }

    pub(crate) fn rejected(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Rejected, message)
    }
}
