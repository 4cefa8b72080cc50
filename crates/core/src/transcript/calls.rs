//! The tool calls of a transcript, each with its result.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Message, Part, Role};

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
}

impl CallReport {
    pub(crate) fn is_implied(&self) -> bool {
        *self == Self::Implied
    }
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
    let mut calls: Vec<(&str, TimedCall)> = Vec::new();
    for (at, (turn, message)) in with_turns(messages).enumerate() {
        for part in &message.parts {
            match part {
                Part::ToolCall(made) => {
                    let (name, arguments) = (made.name.clone(), made.arguments.clone());
                    let call = Call { name, arguments, result: None, is_error: false, turn };
                    calls.push((&made.id, TimedCall { call, made_at: at, returned_at: None }));
                }
                Part::ToolResult(result) => {
                    // Ids repeat, so the result is that of the nearest message, and there of its first open call.
                    let open = calls.iter_mut().filter(|(id, it)| *id == result.call_id && it.returned_at.is_none());
                    if let Some((_, timed)) = open.rev().max_by_key(|(_, it)| it.made_at) {
                        timed.returned_at = Some(at);
                        timed.call.result = Some(result.content.clone());
                        timed.call.is_error = result.is_error;
                    }
                }
                _ => {}
            }
        }
    }
    calls.into_iter().map(|(_, timed)| timed).collect()
}

/// Gives each message its turn. A turn begins with a message of the user.
pub fn with_turns(messages: &[Message]) -> impl Iterator<Item = (u32, &Message)> {
    messages.iter().scan(0_u32, |begun, message| {
        *begun += u32::from(message.role == Role::User);
        Some((begun.saturating_sub(1), message))
    })
}
