//! Lets another workspace use a connection, without seeing or changing it.

use evalgate_store::{Share, new_id};
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::{ConnectionView, audit_there, begin_change, protect_gated, refuse_taken, view};
use crate::access::Actor;
use crate::app::App;
use crate::permissions::Permission;
use crate::services::audit;
use crate::services::audit::Action;
use crate::services::gate::lock;
use crate::{Error, Result, input};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sharing {
    /// All that are to have it. The others lose it.
    #[serde(deserialize_with = "input::list")]
    workspace_ids: Vec<String>,
}

pub async fn share(app: &App, who: &Actor, id: &str, request: Sharing) -> Result<ConnectionView> {
    who.need(Permission::CredentialsUpdate)?;
    let wanted = input::distinct(request.workspace_ids);
    for workspace in &wanted {
        lock::survey_gates(app, workspace).await?;
    }
    let (tx, credential) = begin_change(app, who, id).await?;
    if wanted.contains(&who.workspace) {
        return Err(Error::invalid("A connection cannot be shared into its own workspace."));
    }
    let shares = tx.shares(&credential).await?;
    for share in shares.iter().filter(|share| !wanted.contains(&share.workspace_id)) {
        protect_gated(app, &tx, who, &share.workspace_id, &credential).await?;
        tx.delete(share).await?;
        audit_there(app, &tx, who, &share.workspace_id, Action::ConnectionWithdrawn, &credential).await?;
    }
    for workspace in wanted.iter().filter(|workspace| shares.iter().all(|share| share.workspace_id != **workspace)) {
        who.moved_to(&tx, workspace).await?.need(Permission::CredentialsCreate)?;
        refuse_taken(&tx, workspace, &credential.name).await?;
        protect_gated(app, &tx, who, workspace, &credential).await?;
        audit_there(app, &tx, who, workspace, Action::ConnectionSharedIn, &credential).await?;
        let workspace_id = workspace.clone();
        let credential_id = id.to_owned();
        tx.insert(&Share { id: new_id(), created: app.now(), workspace_id, credential_id }).await?;
    }
    audit::record(
        &tx,
        who,
        app.now(),
        Action::ConnectionShared,
        id,
        json!({"name": credential.name, "workspaceIds": wanted}),
    )
    .await?;
    let view = view(app, &tx, who, credential).await?;
    tx.commit().await?;
    Ok(view)
}
