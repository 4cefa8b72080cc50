//! The tool calls of a transcript, each with its result.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Message, Part, Role, ToolCall};
use crate::conversation::ToolMock;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = CallWithResult)]
pub struct Call {
    pub name: String,
    /// Arguments that are not JSON are kept as the text that the model wrote.
    pub arguments: Value,
    /// It is null if the tool was not run, or its result is not known.
    #[schema(required)]
    pub result: Option<String>,
    pub is_error: bool,
    /// The turn is counted from 0.
    pub turn: u32,
}

/// Where an execution's tool calls are to be found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum CallReport {
    /// There were none if Evalgate ran every step itself. An application may have made calls that it does not show.
    #[default]
    Implied,
    InMessages,
    Listed(Vec<Call>),
    Unknown,
}

/// A call, with the places in the conversation at which it was made and at which it returned.
#[derive(Debug, Clone)]
pub(crate) struct TimedCall {
    pub call: Call,
    pub made_at: usize,
    pub returned_at: Option<usize>,
}

impl Call {
    /// `refund({"id":"7"})`
    pub fn signature(&self) -> String {
        format!("{}({})", self.name, self.arguments)
    }

    /// A call with no result gives no mock. Arguments that are not known fit any call.
    pub(crate) fn into_mock(self) -> Option<ToolMock> {
        let Self { name, arguments, result, is_error, .. } = self;
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        Some(ToolMock { name, arguments, result: result?.into(), is_error })
    }
}

impl CallReport {
    pub(crate) fn is_implied(&self) -> bool {
        *self == Self::Implied
    }

    /// Picks whichever shows all that the other does: a list of calls, or the calls that are `placed` in messages.
    pub fn choose(listed: Option<Vec<Call>>, placed: Option<&[Call]>) -> Self {
        match (listed, placed) {
            (None, Some(_)) => Self::InMessages,
            (Some(listed), Some(placed)) if covers(placed, &listed) => Self::InMessages,
            (Some(listed), placed) if covers(&listed, placed.unwrap_or_default()) => Self::Listed(listed),
            _ => Self::Unknown,
        }
    }

    pub(super) fn listed(&self) -> &[Call] {
        if let Self::Listed(calls) = self { calls } else { &[] }
    }

    /// Takes in a further report, with the calls that it lists. `has_placed_calls` says whether any message has a call.
    pub fn add(&mut self, listed: impl IntoIterator<Item = Call>, has_placed_calls: impl FnOnce() -> bool) {
        let mut calls = match std::mem::replace(self, Self::Unknown) {
            Self::Unknown => return,
            Self::Listed(calls) => calls,
            Self::Implied | Self::InMessages => Vec::new(),
        };
        calls.extend(listed);
        // A list could not say which of the calls in the messages were made together, so a mix stays unknown.
        if calls.is_empty() {
            *self = Self::InMessages;
        } else if !has_placed_calls() {
            *self = Self::Listed(calls);
        }
    }
}

/// Whether `whole` has at least as many calls of each tool as `part`, and as many that failed.
fn covers(whole: &[Call], part: &[Call]) -> bool {
    let mut spare: HashMap<&str, (i64, i64)> = HashMap::new();
    for (sign, call) in whole.iter().map(|call| (1, call)).chain(part.iter().map(|call| (-1, call))) {
        let (calls, errors) = spare.entry(&call.name).or_default();
        *calls += sign;
        *errors += sign * i64::from(call.is_error);
    }
    spare.values().all(|(calls, errors)| *calls >= 0 && *errors >= 0)
}

/// Each call of a bare list returned before the next one was made.
pub(super) fn of_list(calls: &[Call]) -> Vec<TimedCall> {
    let timed =
        |(at, call): (usize, &Call)| TimedCall { call: call.clone(), made_at: 2 * at, returned_at: Some(2 * at + 1) };
    calls.iter().enumerate().map(timed).collect()
}

pub fn calls_in(messages: &[Message]) -> Vec<Call> {
    of_messages(messages).into_iter().map(|timed| timed.call).collect()
}

pub(super) fn of_messages(messages: &[Message]) -> Vec<TimedCall> {
    let mut calls: Vec<TimedCall> = Vec::new();
    // Ids repeat, so a result is that of the nearest message, and there of its first open call. That call is on top.
    let mut open: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, (turn, message)) in with_turns(messages).enumerate() {
        let first = calls.len();
        let made: Vec<&ToolCall> = message.calls().collect();
        calls.extend(made.iter().map(|made| {
            let call = Call {
                name: made.name.clone(),
                arguments: made.arguments.clone(),
                result: None,
                is_error: false,
                turn,
            };
            TimedCall { call, made_at: at, returned_at: None }
        }));
        for (place, made) in made.into_iter().enumerate().rev() {
            open.entry(&made.id).or_default().push(first + place);
        }
        for part in &message.parts {
            if let Part::ToolResult(result) = part
                && let Some(place) = open.get_mut(result.call_id.as_str()).and_then(Vec::pop)
            {
                let timed = &mut calls[place];
                timed.returned_at = Some(at);
                timed.call.result = Some(result.content.clone());
                timed.call.is_error = result.is_error;
            }
        }
    }
    calls
}

/// Gives each message its turn. A turn begins with a message of the user.
pub fn with_turns(messages: &[Message]) -> impl Iterator<Item = (u32, &Message)> {
    messages.iter().scan(0_u32, |begun, message| {
        *begun += u32::from(message.role == Role::User);
        Some((begun.saturating_sub(1), message))
    })
}
