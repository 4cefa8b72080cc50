//! The kinds of flow: one runtime under five labels.

use evalgate_core::text;
use evalgate_store::ServedFlow;

use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Chatflow,
    Agentflow,
    Assistant,
    Harness,
    Etl,
}

impl Kind {
    pub const ALL: [Kind; 5] = [Self::Chatflow, Self::Agentflow, Self::Assistant, Self::Harness, Self::Etl];

    pub fn parse(written: &str) -> Result<Self> {
        match Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(written)) {
            Some(kind) => Ok(kind),
            None if written.eq_ignore_ascii_case("MULTIAGENT") => {
                Err(Error::invalid("MULTIAGENT flows are not supported. Use an AGENTFLOW, or a HARNESS."))
            }
            None => Err(Error::invalid(text::unknown("type", written, &Self::ALL.map(Self::name)))),
        }
    }

    pub fn of(flow: &ServedFlow) -> Result<Self> {
        Self::parse(&flow.kind)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Chatflow => "CHATFLOW",
            Self::Agentflow => "AGENTFLOW",
            Self::Assistant => "ASSISTANT",
            Self::Harness => "HARNESS",
            Self::Etl => "ETL",
        }
    }

    pub fn permission(self, verb: &str) -> String {
        match self {
            Self::Chatflow | Self::Harness | Self::Etl => format!("chatflows:{verb}"),
            Self::Agentflow => format!("agentflows:{verb}"),
            Self::Assistant => format!("assistants:{verb}"),
        }
    }

    pub fn refuse_questions(self) -> Result<()> {
        match self {
            Self::Etl => {
                Err(Error::invalid("A pipeline answers no questions, so it cannot be asked, checked or evaluated."))
            }
            _ => Ok(()),
        }
    }

    pub fn refuse_gate(self) -> Result<()> {
        match self {
            Self::Harness | Self::Etl => {
                Err(Error::invalid("A harness or a pipeline cannot require a passing test set."))
            }
            _ => Ok(()),
        }
    }
}
