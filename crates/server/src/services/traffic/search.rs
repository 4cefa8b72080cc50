//! Searches a flow's messages from the newest back, for as long as one request may take.

use std::time::{Duration, Instant};

use evalgate_store::{MessageFilter, Page};
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::history::{MessageQuery, MessageView, message_views};
use crate::access::Actor;
use crate::app::App;
use crate::services::catalog::{self, Verb};
use crate::{Error, Result};

const SEARCH_TIME: Duration = Duration::from_millis(60);
/// One query looks through so many messages.
const STRETCH: i64 = 2000;
const MOST_FOUND: Page = Page { offset: 0, limit: 50 };

#[derive(Deserialize, IntoParams)]
pub struct Position {
    /// This is the `nextCursor` of the request before.
    cursor: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FoundMessages {
    /// The newest is first, whatever `order` says. The list can be empty although older messages match.
    items: Vec<MessageView>,
    /// It is null once the oldest message has been reached.
    next_cursor: Option<String>,
}

pub async fn search(app: &App, who: &Actor, id: &str, query: MessageQuery, from: Position) -> Result<FoundMessages> {
    let (db, began) = (app.db(), Instant::now());
    let flow = catalog::open_flow(&db, who, id, Verb::View).await?;
    let mut filter = MessageFilter { newest_first: true, ..query.filter()? };
    let newest = db.first_messages(&flow, &MessageFilter { newest_first: true, ..Default::default() }, 1).await?;
    let cursor = from.cursor.map(|cursor| cursor.parse::<u32>()).transpose();
    let cursor = cursor.map_err(|_| Error::invalid("Send `cursor` as it was given."))?;
    let mut next = newest.first().map_or(-1, |it| it.number).min(cursor.map_or(i64::MAX, i64::from));
    let mut found = Vec::new();
    while next >= 0 && found.is_empty() {
        filter.numbers = Some(next - STRETCH + 1..=next);
        found = db.scroll_messages(&flow, &filter).pieces(Some(MOST_FOUND)).try_next().await?.unwrap_or_default();
        next = found.last().map_or(next - STRETCH, |oldest| oldest.number - 1);
        if began.elapsed() > SEARCH_TIME {
            break;
        }
    }
    Ok(FoundMessages { items: message_views(db, found).await?, next_cursor: (next >= 0).then(|| next.to_string()) })
}
