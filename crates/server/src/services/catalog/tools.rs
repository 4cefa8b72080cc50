//! What the MCP servers of a flow offer. A pass holds only for the tools with which it was earned.

use std::time::Duration;

use evalgate_core::flow::{Flow, Listing, Tool};
use evalgate_core::hash;
use evalgate_engine::{Listings, Models};
use evalgate_store::Db;

use super::Connections;
use crate::Result;
use crate::app::App;

pub const LISTING_TIME: Duration = Duration::from_secs(10);

/// Each has its key in a flow's listings, and its key in the store, which changes with the connection's address.
fn keys<'a>(flow: &'a Flow, models: &'a Models) -> impl Iterator<Item = (String, String)> {
    let keys = |tool: &Tool| {
        let key = tool.listing_key()?;
        let stored = hash::of(&(&key, tool.connection().map(|name| models.identity(name))));
        Some((key, stored))
    };
    flow.tools().filter_map(keys)
}

pub fn has_servers(flow: &Flow) -> bool {
    flow.tools().any(|tool| tool.mcp.is_some())
}

/// What was seen when the servers were last asked. It calls nothing, so it can be read in a transaction.
pub async fn last_seen(app: &App, db: &Db, workspace: &str, flow: &Flow) -> Result<Listings> {
    let mut listings = Listings::new();
    if has_servers(flow) {
        let models = Connections::of(app, db, workspace).await?.models;
        for (key, stored) in Vec::from_iter(keys(flow, &models)) {
            listings.extend(db.tool_listing(workspace, &stored).await?.map(|listing| (key, listing)));
        }
    }
    Ok(listings)
}

/// Asks the servers, and stores what they offer. If they cannot say, no pass holds until they can, and the cause is
/// returned.
pub async fn refresh(app: &App, workspace: &str, flow: &Flow) -> Result<Option<String>> {
    if !has_servers(flow) {
        return Ok(None);
    }
    let models = Connections::of(app, &app.db(), workspace).await?.models;
    let listed = Box::pin(models.list_tools(flow, None, LISTING_TIME)).await;
    let unknown = Listing { names: Vec::new(), hash: String::new() };
    for (key, stored) in Vec::from_iter(keys(flow, &models)) {
        let listing = listed.as_ref().ok().and_then(|listings| listings.get(&key)).unwrap_or(&unknown);
        if app.db().tool_listing(workspace, &stored).await?.as_ref() != Some(listing) {
            let tx = app.store.begin_beside().await?;
            tx.set_tool_listing(workspace, &stored, listing).await?;
            tx.commit().await?;
        }
    }
    Ok(listed.err().map(|fault| fault.message))
}
