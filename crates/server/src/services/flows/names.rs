//! A flow's name is an address, so no other flow may come to answer its callers.

use evalgate_store::{FormerName, ServedFlow, Tx, new_id};
use serde_json::json;

use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::services::audit::{self, Action};
use crate::services::catalog::{self, Suite};
use crate::{Error, Result};

/// Lets a flow have `name`. Only the owner can take a name from a gated flow that used to have it.
pub(super) async fn claim(tx: &Tx, who: &Actor, flow_id: &str, name: &str) -> Result<()> {
    let Some(former) = tx.former_name(&who.workspace, name).await? else { return Ok(()) };
    if let Some(holder) = tx.find::<ServedFlow>(&who.workspace, &former.flow_id).await?
        && holder.id != flow_id
        && Suite::of(&holder)?.is_guarded()
        && !who.is_owner()
    {
        let message = format!(
            "Callers of that name still reach the gated flow {}. Choose another name, or ask the owner.",
            holder.name
        );
        return Err(Error::conflict(ErrorCode::NameTaken, message));
    }
    Ok(tx.delete(&former).await?)
}

pub(super) async fn rename(app: &App, tx: &Tx, who: &Actor, flow: &mut ServedFlow, name: String) -> Result<()> {
    let suite = Suite::of(flow)?;
    if suite.locked {
        who.need_owner("rename a flow whose test set is locked")?;
    }
    claim(tx, who, &flow.id, &name).await?;
    // Callers of a name reach the oldest flow that has it.
    let holder = tx.oldest_flow_named(&who.workspace, &name).await?;
    if holder.is_some_and(|holder| (holder.created, &holder.id) > (flow.created, &flow.id)) {
        let message = "Another flow has that name, and would lose the callers who use it. Choose another name.";
        return Err(Error::conflict(ErrorCode::NameTaken, message));
    }
    if suite.is_guarded()
        && catalog::flow_called(tx, &who.workspace, &flow.name).await?.is_some_and(|it| it.id == flow.id)
    {
        let workspace_id = who.workspace.clone();
        let former = FormerName {
            id: new_id(),
            created: app.now(),
            workspace_id,
            flow_id: flow.id.clone(),
            name: flow.name.clone(),
        };
        if tx.former_name(&who.workspace, &flow.name).await?.is_none() {
            tx.insert(&former).await?;
        }
    }
    audit::record(tx, who, app.now(), Action::FlowRenamed, &flow.id, json!({"flow": name, "before": flow.name}))
        .await?;
    flow.name = name;
    Ok(())
}
