//! What was said and done for one case, whoever produced it. Grading, reports and traces read only this.

mod calls;
mod message;
mod recorded;
mod reported;
mod span;
mod spellings;
mod turns;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(crate) use self::calls::TimedCall;
pub use self::calls::{Call, CallReport, calls_in, with_turns};
pub(crate) use self::message::WrittenMessage;
pub use self::message::{File, Message, Part, Role, ToolCall, ToolResult};
pub use self::recorded::Recorded;
pub use self::reported::{Reported, ReportedUsage, read_passage};
pub use self::span::SpanKind;
pub use self::spellings::{parse_arguments, read_calls, read_messages};
pub use self::turns::{TurnRecord, Turns};
use crate::case::Case;
use crate::conversation::ToolMock;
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

    /// Says why a conversation that ended so has failed, whatever its evaluators make of it.
    pub fn failure(self) -> Option<&'static str> {
        match self {
            Self::MaxSteps => Some("The model was still calling tools at `maxSteps`."),
            Self::MaxTurns => Some("The user had not ended the conversation at `maxTurns`."),
            Self::Answer | Self::ToolCall | Self::User => None,
        }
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
        history.chain(self.exchange()).collect()
    }

    /// The conversation without the case's history. Its turns are counted from its start.
    pub fn exchange(self) -> Vec<Message> {
        let has_opening = self.execution.messages.iter().any(|message| message.role == Role::User);
        let opening = (!has_opening).then(|| {
            let mut opening = Message::text(Role::User, self.case.scripted_inputs().next().unwrap_or_default());
            opening.parts.extend(self.case.attachments.iter().map(|it| Part::File(it.reference())));
            opening
        });
        opening.into_iter().chain(self.replies()).collect()
    }

    /// The messages that followed the input. Those of a case with several turns begin with the first turn.
    pub fn replies(self) -> Vec<Message> {
        match (&self.execution.messages[..], &self.execution.output) {
            ([], Some(answer)) => vec![Message::text(Role::Assistant, answer)],
            (messages, _) => messages.to_vec(),
        }
    }

    /// Whether the conversation is no more than the input and the output.
    pub fn is_single_exchange(self) -> bool {
        self.case.history.is_empty() && self.case.attachments.is_empty() && self.execution.messages.is_empty()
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

impl Execution {
    /// It is `None` if the application did not say which tools it called.
    pub fn tool_calls(&self) -> Option<Vec<Call>> {
        Some(self.timed_calls()?.into_iter().map(|timed| timed.call).collect())
    }

    pub(crate) fn timed_calls(&self) -> Option<Vec<TimedCall>> {
        let is_outside = |span: &Span| span.kind.is_outside() && span.would_send.is_none();
        match &self.call_report {
            CallReport::InMessages => Some(calls::of_messages(&self.messages)),
            CallReport::Listed(list) => Some(calls::of_list(list)),
            CallReport::Implied if !self.steps.is_empty() && !self.steps.iter().any(is_outside) => Some(Vec::new()),
            CallReport::Implied | CallReport::Unknown => None,
        }
    }

    /// The results of its tools, with which it can be replayed. A call that never reached a tool has no mock.
    pub fn tool_mocks(&self) -> Vec<ToolMock> {
        let spans = self.steps.iter().filter(|span| span.kind == SpanKind::Tool);
        let calls = self.tool_calls().into_iter().flatten().zip(spans).filter(|(_, span)| span.error.is_none());
        calls.filter_map(|(call, _)| call.into_mock()).collect()
    }

    /// Every text of the assistant, in order.
    pub fn answers(&self) -> Vec<String> {
        self.messages.iter().filter_map(Message::answer).collect()
    }

    /// How many of the user's messages got a reply.
    pub fn turn_count(&self) -> u32 {
        let replies = with_turns(&self.messages).filter(|(_, message)| message.role == Role::Assistant);
        replies.last().map_or(1, |(turn, _)| turn + 1)
    }
}
