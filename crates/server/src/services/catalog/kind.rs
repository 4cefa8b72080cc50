//! The kinds of flow: one runtime under five labels, and applications that run elsewhere.

use evalgate_core::text;
use evalgate_store::ServedFlow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::permissions::Permission;
use crate::{Error, Result};

/// What a caller wants to do with a flow.
#[derive(Debug, Clone, Copy)]
pub enum Verb {
    View,
    Create,
    Update,
    Delete,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum FlowType {
    Chatflow,
    Agentflow,
    Assistant,
    Harness,
    Etl,
    /// It has no steps, and its versions are revisions such as commits.
    Application,
}

impl FlowType {
    pub const ALL: [FlowType; 6] =
        [Self::Chatflow, Self::Agentflow, Self::Assistant, Self::Harness, Self::Etl, Self::Application];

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
            Self::Application => "APPLICATION",
        }
    }

    pub(crate) fn permission(self, verb: Verb) -> Permission {
        use Permission::*;
        let [view, create, update, delete] = match self {
            Self::Chatflow | Self::Harness | Self::Etl | Self::Application => {
                [ChatflowsView, ChatflowsCreate, ChatflowsUpdate, ChatflowsDelete]
            }
            Self::Agentflow => [AgentflowsView, AgentflowsCreate, AgentflowsUpdate, AgentflowsDelete],
            Self::Assistant => [AssistantsView, AssistantsCreate, AssistantsUpdate, AssistantsDelete],
        };
        match verb {
            Verb::View => view,
            Verb::Create => create,
            Verb::Update => update,
            Verb::Delete => delete,
        }
    }

    pub fn can_be_gated(self) -> bool {
        !matches!(self, Self::Harness | Self::Etl)
    }

    /// Refuses a flow that the server cannot ask itself.
    pub(crate) fn refuse_questions(self) -> Result<()> {
        if self == Self::Application {
            return Err(Error::invalid(
                "An application runs elsewhere, so the server cannot ask it. Test it with `evalgate check --revision`.",
            ));
        }
        self.refuse_pipeline()
    }

    pub(crate) fn refuse_steps(self) -> Result<()> {
        if self == Self::Application {
            return Err(Error::invalid("An application runs elsewhere, so it has no steps and no draft."));
        }
        Ok(())
    }

    pub(crate) fn refuse_pipeline(self) -> Result<()> {
        match self {
            Self::Etl => {
                Err(Error::invalid("A pipeline answers no questions, so it cannot be asked, checked or evaluated."))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn refuse_gate(self) -> Result<()> {
        if self.can_be_gated() {
            Ok(())
        } else {
            Err(Error::invalid("A harness or a pipeline cannot require a passing test set."))
        }
    }
}
