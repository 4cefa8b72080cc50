//! What a rule finds when it looks at an answer.

use crate::score::{Mismatch, Score};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    There,
    NotThere,
    /// Nothing is known either way, so neither a check nor its negation can pass.
    CouldNotLook,
}

/// Whether a rule passes when it finds what it looks for, or when it does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Aim {
    Require,
    Ban,
}

#[derive(Debug)]
pub(super) struct Finding {
    pub presence: Presence,
    message: String,
    note: Option<String>,
    mismatches: Vec<Mismatch>,
}

impl Finding {
    pub fn new(is_there: bool, message: impl Into<String>) -> Self {
        let presence = if is_there { Presence::There } else { Presence::NotThere };
        Self { presence, message: message.into(), note: None, mismatches: Vec::new() }
    }

    pub fn could_not_look(cause: impl Into<String>) -> Self {
        Self { presence: Presence::CouldNotLook, ..Self::new(false, cause) }
    }

    /// The answer lacks the form that the rule reads, such as JSON or a number. That misses a requirement for certain.
    /// It does not show that a banned thing is absent.
    pub fn unreadable(aim: Aim, message: impl Into<String>) -> Self {
        match aim {
            Aim::Require => Self::new(false, message),
            Aim::Ban => Self::could_not_look(format!("{}, so the ban cannot be checked.", message.into())),
        }
    }

    /// Adds a remark for the report, unless the finding has one already.
    pub fn noting(self, note: Option<String>) -> Self {
        Self { note: self.note.or(note), ..self }
    }

    pub fn showing(self, mismatches: Vec<Mismatch>) -> Self {
        Self { mismatches, ..self }
    }

    /// Says which of several answers it is about.
    pub fn within(self, place: &str) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// The score before `not` is applied. It is a Pass if the finding is `passing`.
    pub fn score(self, passing: Presence) -> Score {
        let score = match self.presence {
            Presence::CouldNotLook => Score::error(self.message),
            presence => Score::decided(presence == passing, self.message),
        };
        Score { note: self.note, mismatches: self.mismatches, ..score }
    }
}
