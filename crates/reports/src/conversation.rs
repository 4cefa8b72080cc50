//! A conversation in the order in which people read one: each tool call with its result, and each verdict at its turn.

use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_core::score::Score;
use evalgate_core::transcript::{Call, CallReport, EndedBy, Message, Role, Transcript, with_turns};

pub enum Line<'a> {
    Said(Role, String),
    /// This is the name of an attachment.
    File(&'a str),
    Call(Call),
    Verdict(&'a Score),
    Ending(&'static str),
}

/// It is empty if there is no more to show than the input and the answer.
pub fn lines<'a>(case: &'a Case, execution: &'a Execution) -> Vec<Line<'a>> {
    let transcript = Transcript::new(case, execution);
    let calls = execution.tool_calls().unwrap_or_default();
    if execution.messages.is_empty() && case.attachments.is_empty() && calls.is_empty() {
        return Vec::new();
    }
    let mut lines: Vec<Line<'a>> =
        case.history.iter().map(|it| Line::Said(it.role.into(), it.content.clone())).collect();
    let are_placed = execution.call_report == CallReport::InMessages;
    let mut calls = calls.into_iter();
    let mut files = case.attachments.iter().map(|attachment| Line::File(&attachment.file));
    let exchange = transcript.exchange();
    let numbered: Vec<(u32, &Message)> = with_turns(&exchange).collect();
    for turn in numbered.chunk_by(|a, b| a.0 == b.0) {
        for (_, message) in turn {
            let text = message.said();
            lines.extend((!text.is_empty()).then_some(Line::Said(message.role, text)));
            let own_calls = match (are_placed, message.role) {
                (true, _) => message.calls().count(),
                // A bare list of calls says only in which turn each was made.
                (false, Role::User) => calls.clone().take_while(|call| call.turn <= turn[0].0).count(),
                (false, _) => 0,
            };
            if message.role == Role::User {
                lines.extend(files.by_ref());
            }
            lines.extend(calls.by_ref().take(own_calls).map(Line::Call));
        }
        lines.extend(execution.scores.iter().filter(|score| score.turn == Some(turn[0].0)).map(Line::Verdict));
    }
    lines.extend(transcript.ended_by().and_then(ending).map(Line::Ending));
    lines
}

pub fn speaker(role: Role) -> &'static str {
    match role {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
        Role::Tool => "tool",
    }
}

fn ending(ended_by: EndedBy) -> Option<&'static str> {
    match ended_by {
        EndedBy::User => Some("The user ended the conversation."),
        EndedBy::ToolCall => Some("The conversation ended at a tool call."),
        other => other.failure(),
    }
}
