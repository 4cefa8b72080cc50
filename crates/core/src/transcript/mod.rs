//! What was said and done for one case, whoever produced it. Grading, reports and traces read only this.

mod message;
mod span;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::message::WrittenMessage;
pub use self::message::{File, Message, Part, Role, ToolCall, ToolResult};
pub use self::span::SpanKind;
use crate::case::Case;
use crate::execution::{Execution, StepRecord};

/// One timed piece of work: a step, a model call or a tool call. Spans form a tree by their `parent`.
pub type Span = StepRecord;

/// What ended a conversation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum EndedBy {
    #[default]
    Answer,
    /// The assistant called a tool that nobody runs.
    ToolCall,
    User,
    MaxSteps,
    MaxTurns,
}

impl EndedBy {
    pub(crate) fn is_answer(&self) -> bool {
        *self == Self::Answer
    }
}

/// A case together with its execution. The execution does not repeat the case's messages, so that a run stores each
/// of them once.
#[derive(Clone, Copy)]
pub struct Transcript<'a> {
    case: &'a Case,
    execution: &'a Execution,
}

impl<'a> Transcript<'a> {
    pub fn new(case: &'a Case, execution: &'a Execution) -> Self {
        Self { case, execution }
    }

    /// The whole conversation: the history, the input, and all that followed.
    pub fn messages(self) -> Vec<Message> {
        let history = self.case.history.iter().map(|message| Message::text(message.role.into(), &message.content));
        history.chain([Message::text(Role::User, &self.case.input)]).chain(self.replies()).collect()
    }

    /// The messages that followed the input.
    pub fn replies(self) -> Vec<Message> {
        match (&self.execution.messages[..], &self.execution.output) {
            ([], Some(answer)) => vec![Message::text(Role::Assistant, answer)],
            (messages, _) => messages.to_vec(),
        }
    }

    /// Whether the conversation is no more than the input and the output.
    pub fn is_single_exchange(self) -> bool {
        self.case.history.is_empty() && self.execution.messages.is_empty()
    }

    /// The spans in the order in which they began. A span's parent always comes before it.
    pub fn spans(self) -> &'a [Span] {
        &self.execution.steps
    }

    /// It is `None` if the execution broke.
    pub fn ended_by(self) -> Option<EndedBy> {
        self.execution.failure.is_none().then_some(self.execution.ended_by)
    }
}
