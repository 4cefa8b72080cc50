//! The log of who changed rights, connections, gates and what is Live.

use evalgate_store::{AuditEntry, Json, Timestamp, Tx, new_id};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::permissions::Permission;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditView {
    id: String,
    created_date: String,
    actor: String,
    action: String,
    target_id: String,
    /// What the action changed. Its fields depend on the action.
    #[schema(value_type = HashMap<String, Value>)]
    details: Value,
}

/// In the transaction of the change itself, so that neither exists without the other.
pub async fn record(tx: &Tx, who: &Actor, now: Timestamp, action: &str, target: &str, details: Value) -> Result<()> {
    let entry = AuditEntry {
        id: new_id(),
        created: now,
        workspace_id: who.workspace.clone(),
        actor: who.label(),
        action: action.to_owned(),
        target_id: target.to_owned(),
        details: Json(details),
    };
    Ok(tx.insert(&entry).await?)
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<AuditView>> {
    who.need(Permission::AuditView)?;
    let (entries, total) = app.db().list::<AuditEntry>(&who.workspace, paging.page()?).await?;
    let view = |AuditEntry { id, created, actor, action, target_id, details, .. }| AuditView {
        created_date: created.to_string(),
        details: details.0,
        id,
        actor,
        action,
        target_id,
    };
    Ok(paging.listing(entries.into_iter().map(view), total))
}
