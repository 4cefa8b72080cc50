//! Puts a recorded turn together again. Its earlier turns are stored once, as messages, and go when those are deleted.

use evalgate_core::case::{Case, Message};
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
    let turns = messages.windows(2).filter(|pair| pair[0].role == USER && pair[1].role == ANSWER);
    turns.flat_map(|pair| [Message::user(&pair[0].content), Message::assistant(&pair[1].content)]).collect()
}

/// What the flow was asked, with all the history that it was given and that has not been deleted since.
pub async fn asked(db: &Db, flow: &ServedFlow, recording: &Recording) -> Result<Case> {
    let mut case = recording.asked.0.clone();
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
