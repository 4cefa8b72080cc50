//! Puts a recorded turn together again. Its earlier turns are stored once, as messages, and go when those are deleted.

use evalgate_core::case::{Case, Message};
use evalgate_core::transcript::{self, Role};
use evalgate_store::{ChatMessage, Db, MessageFilter, Recording, ServedFlow};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Result;

/// How many of a session's latest messages a flow is given.
pub const REMEMBERED: u64 = 40;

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
    let mut case = Case { tool_mocks: recording.body.tool_mocks(), ..recording.asked.0.clone() };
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
