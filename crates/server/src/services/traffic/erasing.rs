//! Deletes messages, with every copy of their text.

use std::collections::HashSet;

use evalgate_core::case::{Message, Role};
use evalgate_store::{ChatMessage, MessageFilter, ServedFlow};
use futures::TryStreamExt;
use serde_json::json;

use super::USER;
use super::history::MessageQuery;
use crate::access::Actor;
use crate::app::App;
use crate::services::Deleted;
use crate::services::audit::{self, Action};
use crate::services::catalog::{self, Verb};
use crate::{Result, input};

/// Their ratings and executions go with them. Rows that were saved from them stay.
///
/// The oldest go first, about a thousand in a transaction. If it is cut short, the same request deletes the rest.
pub async fn delete_messages(app: &App, who: &Actor, flow_id: &str, query: MessageQuery) -> Result<Deleted> {
    let db = app.db();
    let flow = catalog::open_flow(&db, who, flow_id, Verb::Delete).await?;
    let newest = db.first_messages(&flow, &MessageFilter { newest_first: true, ..MessageFilter::default() }, 1).await?;
    // A message that comes meanwhile stays.
    let numbers = Some(0..=newest.first().map_or(-1, |message| message.number));
    let chosen = db.scroll_messages(&flow, &MessageFilter { numbers, newest_first: false, ..query.filter()? });
    let details = json!({"flow": flow.name, "count": chosen.count().await?});
    let tx = app.begin().await?;
    audit::record(&tx, who, app.now(), Action::MessagesDeleted, flow_id, details).await?;
    tx.commit().await?;
    let mut affected = 0;
    let mut pieces = chosen.pieces(None);
    while let Some(messages) = pieces.try_next().await? {
        erase_copies(app, &flow, &messages).await?;
        let tx = app.store.begin_beside().await?;
        affected += tx.delete_these_messages(&messages).await?;
        tx.commit().await?;
    }
    Ok(Deleted { affected })
}

/// A later turn holds its own copy of these if its caller sent them as `history`, or if release 0.1.0 recorded it.
async fn erase_copies(app: &App, flow: &ServedFlow, messages: &[ChatMessage]) -> Result<()> {
    let texts: HashSet<(bool, &str)> = messages.iter().map(|it| (it.role == USER, it.content.as_str())).collect();
    let is_erased = |turn: &Message| texts.contains(&(turn.role == Role::User, turn.content.as_str()));
    let sessions = input::distinct(messages.iter().filter_map(|message| message.session_id.clone()).collect());
    let mut pieces = app.db().scroll_recordings_with_history(flow, sessions).pieces(None);
    while let Some(recordings) = pieces.try_next().await? {
        let tx = app.store.begin_beside().await?;
        for mut recording in recordings {
            let history = &recording.asked.history;
            let exchanges = history.chunk_by(|first, next| first.role == Role::User && next.role == Role::Assistant);
            let kept: Vec<Message> = exchanges.filter(|it| !it.iter().all(is_erased)).flatten().cloned().collect();
            if kept.len() < history.len() {
                recording.asked.history = kept;
                tx.update(&recording).await?;
            }
        }
        tx.commit().await?;
    }
    Ok(())
}
