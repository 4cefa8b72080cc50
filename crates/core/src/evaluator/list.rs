//! Looks for the values of a list, of which any one or all must be there.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::finding::{Aim, Finding};
use crate::text;

/// `any` and `all` are for a list of values. The others are for `toolCalls`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::VariantArray, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = Match)]
pub(super) enum Mode {
    Any,
    All,
    Includes,
    IncludesInOrder,
    AnyOrder,
    Exact,
    Within,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Match {
    Any,
    All,
}

impl Match {
    /// A requirement wants every value, and a ban forbids each one.
    pub fn usual_for(aim: Aim) -> Self {
        match aim {
            Aim::Require => Self::All,
            Aim::Ban => Self::Any,
        }
    }
}

pub(super) struct Found {
    pub present: Vec<String>,
    pub missing: Vec<String>,
}

impl Found {
    pub fn among(values: Vec<String>, mut is_present: impl FnMut(&str) -> bool) -> Self {
        let (present, missing) = values.into_iter().partition(|value| is_present(value));
        Self { present, missing }
    }

    pub fn holds(&self, wanted: Match) -> bool {
        match wanted {
            Match::Any => !self.present.is_empty(),
            Match::All => self.missing.is_empty(),
        }
    }

    /// `has` and `lacks` begin the message.
    pub fn finding(&self, wanted: Match, has: &str, lacks: &str) -> Finding {
        let is_there = self.holds(wanted);
        let (words, values) = if is_there { (has, &self.present) } else { (lacks, &self.missing) };
        Finding::new(is_there, format!("{words} {}", quoted(values)))
    }
}

pub(super) fn quoted(values: &[String]) -> String {
    values.iter().map(|value| format!("\"{}\"", text::clip(value, 120))).collect::<Vec<_>>().join(", ")
}
