//! Puts a recorded turn together again. Its earlier turns are stored once, as messages, and go when those are deleted.

use evalgate_core::case::{Case, Message};
use evalgate_core::transcript::{self, Role};
use evalgate_store::{ChatMessage, Db, MessageFilter, Recording, ServedFlow, Trace};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Error, Result};

/// How many of a session's latest messages a flow is given.
pub const REMEMBERED: u64 = 40;

/// The `chat_type` of a message that came with a key or a sign-in, and of one that came with neither. A session of one
/// type never remembers the other's messages.
pub const EXTERNAL: &str = "EXTERNAL";
pub const PUBLIC: &str = "PUBLIC";

/// Who wrote a stored chat message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", const_into_str)]
pub enum ChatRole {
    UserMessage,
    ApiMessage,
}

pub const USER: &str = ChatRole::UserMessage.into_str();
pub const ANSWER: &str = ChatRole::ApiMessage.into_str();

/// `messages` has the oldest first. A question that got no answer is left out.
pub fn history_of(messages: &[ChatMessage]) -> Vec<Message> {
    turns(messages).flat_map(|pair| [Message::user(&pair[0].content), Message::assistant(&pair[1].content)]).collect()
}

/// Like `history_of`, with the tool calls that led to each answer and their results.
pub async fn history_with_calls(db: &Db, messages: &[ChatMessage]) -> Result<Vec<transcript::Message>> {
    let mut history = Vec::new();
    for pair in turns(messages) {
        let recording =
            db.find::<Recording>(&pair[1].workspace_id, pair[1].recording_id.as_deref().unwrap_or_default()).await?;
        let replies = recording.map(|it| it.body.0.messages).filter(|replies| !replies.is_empty());
        history.push(transcript::Message::text(Role::User, &pair[0].content));
        history.extend(replies.unwrap_or_else(|| vec![transcript::Message::text(Role::Assistant, &pair[1].content)]));
    }
    Ok(history)
}

fn turns(messages: &[ChatMessage]) -> impl Iterator<Item = &[ChatMessage]> {
    messages.windows(2).filter(|pair| pair[0].role == USER && pair[1].role == ANSWER)
}

/// What the flow was asked, with all the history that it was given and that has not been deleted since. The
/// results of its tools are the case's mocks, so that asking it again has no effect.
pub async fn asked(db: &Db, flow: &ServedFlow, recording: &Recording) -> Result<Case> {
    let mut case = recording.asked.0.clone();
    if case.tool_mocks.is_empty() {
        case.tool_mocks = recording.body.tool_mocks();
    }
    if let Some(remembered) = &recording.remembered {
        let filter = MessageFilter {
            session_id: Some(remembered.session_id.clone()),
            chat_type: Some(remembered.chat_type.clone()),
            numbers: Some(remembered.first..=remembered.last),
            ..MessageFilter::default()
        };
        let mut earlier = db.first_messages(flow, &filter, REMEMBERED).await?;
        // The numbers of deleted messages can be given out again, even to this turn's own.
        earlier.retain(|message| message.recording_id.as_ref() != Some(&recording.id));
        case.history.extend(history_of(&earlier));
    }
    Ok(case)
}

/// A request may have gone through several applications, and it is the one that answered which is meant.
pub async fn find_trace(db: &Db, workspace: &str, trace_id: &str) -> Result<Trace> {
    let mut parts = db.parts_of_trace(workspace, trace_id.trim()).await?;
    parts.sort_by_key(|part| (part.created, part.id.clone()));
    for (index, part) in parts.iter().enumerate() {
        if db.find::<ChatMessage>(workspace, &part.answer_id).await?.is_some() {
            return Ok(parts.swap_remove(index));
        }
    }
    parts.into_iter().next().ok_or_else(|| Error::not_found("Trace"))
}
