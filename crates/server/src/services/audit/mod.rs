//! The log of who changed rights, connections, gates and what is Live.

mod action;

use std::collections::HashMap;
use std::future::ready;

use evalgate_store::{AuditEntry, Json, Role, Timestamp, Tx, new_id};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

pub use self::action::Action;
use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Paging, StreamedListing};
use crate::permissions::{self, Permission};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditView {
    id: String,
    created_date: String,
    actor: String,
    action: String,
    /// The action in words.
    label: String,
    /// The action weakens a gate, or gets around it.
    weakens_a_gate: bool,
    target_id: String,
    /// What the action changed. Its fields depend on the action.
    #[schema(value_type = HashMap<String, Value>)]
    details: Value,
}

/// In the transaction of the change itself, so that neither exists without the other.
pub async fn record(tx: &Tx, who: &Actor, now: Timestamp, action: Action, target: &str, details: Value) -> Result<()> {
    let entry = AuditEntry {
        id: new_id(),
        created: now,
        workspace_id: who.workspace.clone(),
        actor: who.label(),
        action: action.key().to_owned(),
        target_id: target.to_owned(),
        details: Json(details),
    };
    Ok(tx.insert(&entry).await?)
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<StreamedListing<AuditView>> {
    who.need(Permission::AuditView)?;
    let own = app.db().every::<Role>(&who.workspace).await?.into_iter().map(|role| (role.id, role.name));
    let built_in = permissions::built_in_roles().map(|(id, name, _)| (id.to_owned(), name.to_owned()));
    let role_names: HashMap<String, String> = own.chain(built_in).collect();
    let is_owner = who.is_owner();
    paging.stream(app.db().scroll(&who.workspace), move |entry| ready(Ok(view(entry, &role_names, is_owner)))).await
}

fn view(entry: AuditEntry, role_names: &HashMap<String, String>, is_owner: bool) -> AuditView {
    let action = Action::of_key(&entry.action);
    let mut details = entry.details.0;
    if let Some(name) = details["role"].as_str().and_then(|id| role_names.get(id)) {
        details["role"] = name.as_str().into();
    }
    // Only the owner belongs to every workspace.
    if !is_owner && matches!(action, Some(Action::WorkspaceCreated | Action::WorkspaceDeleted)) {
        details["name"] = "Another workspace".into();
    }
    AuditView {
        id: entry.id,
        created_date: entry.created.to_string(),
        actor: entry.actor,
        label: action.map_or(entry.action.as_str(), |action| action.label()).to_owned(),
        weakens_a_gate: action.is_some_and(Action::weakens_a_gate),
        action: entry.action,
        target_id: entry.target_id,
        details,
    }
}
