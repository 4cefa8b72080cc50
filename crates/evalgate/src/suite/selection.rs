//! The part of a suite's cases that a run asks.

use std::collections::HashSet;
use std::sync::Arc;

use evalgate_core::case::Case;
use evalgate_core::tag;

/// A case must meet each condition that is set.
#[derive(Clone, Default)]
pub struct Selection {
    /// It has any of these.
    pub tags: Vec<String>,
    pub ids: Option<Arc<HashSet<String>>>,
    pub limit: Option<u64>,
}

impl Selection {
    /// `chosen` counts the cases that were admitted before it.
    pub(super) fn admits(&self, case: &Case, chosen: u64) -> bool {
        self.limit.is_none_or(|limit| chosen < limit)
            && self.ids.as_ref().is_none_or(|ids| ids.contains(&case.id))
            && (self.tags.is_empty() || self.tags.iter().any(|wanted| tag::is_among(wanted, &case.tags)))
    }
}
