//! The one way to Live. Nothing else writes a version.

use evalgate_store::{Content, Draft, Json, Pinned, ServedFlow, Tx, Version, new_id};
use serde_json::json;

use super::content;
use crate::access::Actor;
use crate::app::App;
use crate::services::gate::{self, Ruling, Suite, lock};
use crate::services::{audit, schedules};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub enum Way<'a> {
    Create,
    /// With the owner's reason, if they mean to override the gate.
    Publish(Option<&'a str>),
    Update,
    Restore,
    Promote,
    Knowledge,
    Rollback,
}

impl Way<'_> {
    fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Publish(_) => "publish",
            Self::Update => "update",
            Self::Restore => "restore",
            Self::Promote => "promote",
            Self::Knowledge => "knowledge",
            Self::Rollback => "rollback",
        }
    }
}

/// Checks the gate, switches, and writes the audit record, all in `tx`, in which `flow` must have been read.
pub async fn go_live(
    app: &App,
    tx: &Tx,
    who: &Actor,
    flow: &mut ServedFlow,
    content: Content,
    way: Way<'_>,
) -> Result<Version> {
    let (run_id, overridden) = if let Way::Rollback = way {
        let earlier = tx.versions_with_sha(flow, &content.sha).await?.into_iter().next();
        earlier.map(|earlier| (earlier.run_id, earlier.overridden)).ok_or_else(|| Error::not_found("Version"))?
    } else {
        match (gate::rule(app, tx, who, flow, &content).await?, way) {
            (Ruling::Off, _) => (None, None),
            (Ruling::Passed { run_id }, _) => (Some(run_id), None),
            (Ruling::Blocked(block), Way::Publish(Some(reason))) if who.is_owner() => {
                (None, Some(Json(json!({"by": who.label(), "reason": reason, "block": block}))))
            }
            (Ruling::Blocked(block), _) => return Err(Error::conflict("GATE_BLOCKED", block)),
        }
    };
    // The suite may have come to need a judge since it was locked.
    let mut suite = Suite::of(flow)?;
    lock::pin_judge(tx, flow, &mut suite).await?;
    flow.suite = Json(json!(suite));
    let version = Version {
        id: new_id(),
        created: app.now(),
        workspace_id: flow.workspace_id.clone(),
        flow_id: flow.id.clone(),
        number: tx.live(flow).await?.map_or(1, |live| live.number + 1),
        sha: content.sha.clone(),
        author: who.label(),
        kind: way.name().to_owned(),
        run_id,
        overridden,
        content: Json(content),
    };
    tx.insert(&version).await?;
    if !matches!(way, Way::Rollback) {
        flow.draft.take_if(|draft| draft.content.sha == version.sha);
    }
    flow.updated = version.created;
    tx.update(flow).await?;
    schedules::follow_start(app, tx, flow, content::flow(&version.content)?.schedule).await?;
    let is_override = matches!(way, Way::Publish(_)) && version.overridden.is_some();
    let details = json!({
        "flow": flow.name, "sha": version.sha, "kind": version.kind, "runId": version.run_id,
        "override": version.overridden.as_deref(),
    });
    audit::record(
        tx,
        who,
        version.created,
        if is_override { "flow.overridden" } else { "flow.live" },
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
pub async fn follow_knowledge(app: &App, tx: &Tx, who: &Actor, snapshot: &Pinned) -> Result<()> {
    let repinned = |content: &Content| {
        let uses_it = content.knowledge.as_ref().is_some_and(|pinned| pinned.base_id == snapshot.base_id);
        uses_it.then(|| content::of(content.definition.clone(), Some(snapshot.clone())))
    };
    for mut flow in tx.every::<ServedFlow>(&who.workspace).await? {
        let live = tx.live(&flow).await?;
        let next_live = live.as_ref().and_then(|live| repinned(&live.content).filter(|next| next.sha != live.sha));
        let mut next_draft = flow.draft.as_ref().and_then(|draft| repinned(&draft.content));
        match next_live {
            Some(next) if !Suite::of(&flow)?.enabled => {
                // The draft gets the same snapshot, so it has missed nothing.
                if let Some(draft) = flow.draft.as_mut().filter(|draft| draft.base_sha == live.map(|live| live.sha)) {
                    draft.base_sha = Some(next.sha.clone());
                }
                go_live(app, tx, who, &mut flow, next, Way::Knowledge).await?;
            }
            Some(next) if flow.draft.is_none() => next_draft = Some(next),
            _ => {}
        }
        if let Some(next) = next_draft {
            stage(app, tx, who, &mut flow, next).await?;
        }
    }
    Ok(())
}
