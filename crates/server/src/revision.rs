//! The one guard against lost updates.
//!
//! Each record that people edit shows a `revision`. A write that sends it back as `If-Match` is refused if the record has
//! changed since, and the refusal holds the record as it is now. A write without that header always applies.

use axum::http::StatusCode;
use evalgate_core::hash;
use serde::Serialize;

use crate::access::Actor;
use crate::error::ErrorCode;
use crate::{Error, Result};

/// `edited` is all that a write to the record could overwrite.
pub fn of(edited: &impl Serialize) -> String {
    hash::of(edited).chars().take(16).collect()
}

/// Reads an `If-Match` header. It is `None` for `*`, which any revision matches.
pub fn read(header: &str) -> Option<String> {
    Some(header.trim().trim_start_matches("W/").trim_matches('"')).filter(|tag| *tag != "*").map(str::to_owned)
}

/// `current` must have been read in the transaction of the write.
pub fn check(who: &Actor, revision: &str, current: &impl Serialize) -> Result<()> {
    if who.based_on.as_ref().is_none_or(|based_on| based_on == revision) {
        return Ok(());
    }
    let message = "This has changed since you read it, so nothing was saved. Read it again.";
    Err(Error::new(StatusCode::PRECONDITION_FAILED, ErrorCode::Changed, message).showing(current))
}
