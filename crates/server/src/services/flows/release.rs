//! The one way to Live. Nothing else writes a version.

use evalgate_store::{Content, Draft, Json, Pinned, ServedFlow, Tx, Version, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::services::audit::Action;
use crate::services::catalog::{Suite, content};
use crate::services::gate::{self, Ruling, lock};
use crate::services::{audit, schedules};
use crate::{Error, Result};

/// How a version became Live.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", const_into_str)]
pub enum ReleaseKind {
    Create,
    Publish,
    Update,
    Restore,
    Promote,
    Knowledge,
    Rollback,
}

/// The record that the owner overrode the gate.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Overridden {
    pub by: String,
    pub reason: String,
    /// What the gate had said.
    pub block: String,
}

/// Checks the gate, switches, and writes the audit record, all in `tx`, in which `flow` must have been read.
pub async fn go_live(
    app: &App,
    tx: &Tx,
    who: &Actor,
    flow: &mut ServedFlow,
    content: Content,
    release_kind: ReleaseKind,
    override_reason: Option<&str>,
) -> Result<Version> {
    let (run_id, overridden) = if let ReleaseKind::Rollback = release_kind {
        let earlier = tx.versions_with_sha(flow, &content.sha).await?.into_iter().next();
        earlier.map(|earlier| (earlier.run_id, earlier.overridden)).ok_or_else(|| Error::not_found("Version"))?
    } else {
        match (gate::rule(app, tx, who, flow, &content).await?, override_reason) {
            (Ruling::Off, _) => (None, None),
            (Ruling::Passed { run_id }, _) => (Some(run_id), None),
            (Ruling::Blocked(block), Some(reason)) if who.is_owner() => {
                (None, Some(Json(json!(Overridden { by: who.label(), reason: reason.to_owned(), block }))))
            }
            (Ruling::Blocked(block), _) => return Err(Error::conflict(ErrorCode::GateBlocked, block)),
        }
    };
    // The suite may have come to need a judge since it was locked.
    let mut suite = Suite::of(flow)?;
    lock::pin_judge(app, tx, flow, &mut suite).await?;
    flow.suite = Json(json!(suite));
    let version = Version {
        id: new_id(),
        created: app.now(),
        workspace_id: flow.workspace_id.clone(),
        flow_id: flow.id.clone(),
        number: tx.live(flow).await?.map_or(1, |live| live.number + 1),
        sha: content.sha.clone(),
        author: who.label(),
        kind: release_kind.into_str().to_owned(),
        run_id,
        overridden,
        content: Json(content),
    };
    tx.insert(&version).await?;
    if !matches!(release_kind, ReleaseKind::Rollback) {
        flow.draft.take_if(|draft| draft.content.sha == version.sha);
    }
    flow.updated = version.created;
    tx.update(flow).await?;
    schedules::follow_start(app, tx, flow, content::flow(&version.content)?.schedule).await?;
    let is_override = release_kind == ReleaseKind::Publish && version.overridden.is_some();
    let details = json!({
        "flow": flow.name, "sha": version.sha, "kind": version.kind, "runId": version.run_id,
        "override": version.overridden.as_deref(),
    });
    audit::record(
        tx,
        who,
        version.created,
        if is_override { Action::FlowOverridden } else { Action::FlowLive },
        &flow.id,
        details,
    )
    .await?;
    Ok(version)
}

/// Makes `content` the draft. There is none if it is what is Live.
pub async fn stage(app: &App, tx: &Tx, who: &Actor, flow: &mut ServedFlow, content: Content) -> Result<()> {
    let live_sha = tx.live(flow).await?.map(|live| live.sha);
    let differs = live_sha.as_ref() != Some(&content.sha);
    let base_sha = flow.draft.take().map_or(live_sha, |draft| draft.0.base_sha);
    flow.draft = differs.then(|| Json(Draft { content, base_sha, updated: app.now().0, updated_by: who.label() }));
    Ok(tx.update(flow).await?)
}

/// Brings a new snapshot to the flows that use its base: to Live where there is no gate, and else to the draft.
/// Returns the ids of the earlier snapshots that are still Live.
pub async fn follow_knowledge(app: &App, tx: &Tx, who: &Actor, snapshot: &Pinned) -> Result<Vec<String>> {
    let mut still_live = Vec::new();
    let repinned = |content: &Content| {
        let uses_it = content.knowledge.as_ref().is_some_and(|pinned| pinned.base_id == snapshot.base_id);
        uses_it.then(|| content::of(content.definition.clone(), Some(snapshot.clone())))
    };
    for mut flow in tx.every::<ServedFlow>(&who.workspace).await? {
        let live = tx.live(&flow).await?;
        let next_live = live.as_ref().and_then(|live| repinned(&live.content).filter(|next| next.sha != live.sha));
        if Suite::of(&flow)?.enabled {
            still_live
                .extend(live.as_ref().and_then(|live| Some(live.content.knowledge.as_ref()?.snapshot_id.clone())));
        }
        let mut next_draft = flow.draft.as_ref().and_then(|draft| repinned(&draft.content));
        match next_live {
            Some(next) if !Suite::of(&flow)?.enabled => {
                // The draft gets the same snapshot, so it has missed nothing.
                if let Some(draft) = flow.draft.as_mut().filter(|draft| draft.base_sha == live.map(|live| live.sha)) {
                    draft.base_sha = Some(next.sha.clone());
                }
                go_live(app, tx, who, &mut flow, next, ReleaseKind::Knowledge, None).await?;
            }
            Some(next) if flow.draft.is_none() => next_draft = Some(next),
            _ => {}
        }
        if let Some(next) = next_draft {
            stage(app, tx, who, &mut flow, next).await?;
        }
    }
    Ok(still_live)
}
