//! A flow's history, and the ways to bring a version back or carry it elsewhere.

use evalgate_core::flow::diff;
use evalgate_store::{Content, Db, Purpose, ServedFlow, Version};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::drafts::{self, Released, Status};
use super::release::{self, Way};
use super::{FlowView, Kind, content, open};
use crate::access::Actor;
use crate::app::App;
use crate::paging::Paging;
use crate::{Error, Result, input};

pub const LIVE: &str = "live";
pub const DRAFT: &str = "draft";

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct VersionView {
    sha: String,
    date: String,
    author: String,
    /// How it became Live.
    kind: String,
    /// The run that let it through the gate, and where to read that.
    run_id: Option<String>,
    run_path: Option<String>,
    /// `{by, reason, block}`, if the owner overrode the gate.
    #[serde(rename = "override")]
    overridden: Option<Value>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct History {
    /// The newest first.
    versions: Vec<VersionView>,
    total: u64,
    live_sha: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WholeVersion {
    #[serde(flatten)]
    version: VersionView,
    flow_data: Value,
    knowledge_snapshot_id: Option<String>,
}

#[derive(Deserialize, IntoParams)]
pub struct Against {
    /// A sha, `live` or `draft`. By default the version before or, for the draft, Live.
    against: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Diff {
    sha: String,
    against: Option<String>,
    /// Each is `{step, field, change, before, after}`.
    #[schema(value_type = Vec<Object>)]
    changes: Vec<diff::Difference>,
}

#[derive(Deserialize, ToSchema)]
pub struct Rollback {
    sha: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Restore {
    #[serde(default, deserialize_with = "input::present")]
    expected_draft_hash: Option<Option<String>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Promote {
    workspace_id: Option<String>,
    /// Without it, a new flow is made in that workspace.
    target_flow_id: Option<String>,
    /// Open it as the target's draft, so that it can be checked there.
    #[serde(default)]
    as_draft: bool,
    /// Needed if the target has another draft, which is then lost.
    #[serde(default)]
    replace_draft: bool,
}

/// `version` is a sha, `live` or `draft`.
pub async fn content_at(db: &Db, flow: &ServedFlow, version: &str) -> Result<Content> {
    match version {
        DRAFT => Ok(drafts::required(flow)?.content.clone()),
        _ => Ok(entry(db, flow, version).await?.content.0),
    }
}

/// The draft, or else Live: what a check would test. None for a flow that has no content yet.
pub async fn next(db: &Db, flow: &ServedFlow) -> Result<Option<Content>> {
    match &flow.draft {
        Some(draft) => Ok(Some(draft.content.clone())),
        None => Ok(db.live(flow).await?.map(|live| live.content.0)),
    }
}

async fn entry(db: &Db, flow: &ServedFlow, version: &str) -> Result<Version> {
    match version {
        LIVE => {
            db.live(flow).await?.ok_or_else(|| Error::conflict("NOTHING_LIVE", "This flow has not been published yet."))
        }
        sha => db.versions_with_sha(flow, sha).await?.into_iter().next().ok_or_else(|| Error::not_found("Version")),
    }
}

pub async fn list(app: &App, who: &Actor, id: &str, paging: Paging) -> Result<History> {
    let (db, mut versions) = (app.db(), Vec::new());
    let flow = open(&db, who, id, "view").await?;
    let (found, total) = db.versions(&flow, paging.page()?).await?;
    for version in found {
        versions.push(view(&db, version).await?);
    }
    Ok(History { versions, total, live_sha: db.live(&flow).await?.map(|live| live.sha) })
}

pub async fn read(app: &App, who: &Actor, id: &str, sha: &str) -> Result<WholeVersion> {
    let db = app.db();
    let flow = open(&db, who, id, "view").await?;
    let mut version = entry(&db, &flow, sha).await?;
    // An override stays on show, even if the same content passed later.
    version.overridden = db.versions_with_sha(&flow, &version.sha).await?.into_iter().find_map(|it| it.overridden);
    let Content { definition, knowledge, .. } = version.content.0.clone();
    let knowledge_snapshot_id = knowledge.map(|pinned| pinned.snapshot_id);
    Ok(WholeVersion { version: view(&db, version).await?, flow_data: definition, knowledge_snapshot_id })
}

pub async fn diff(app: &App, who: &Actor, id: &str, sha: &str, query: Against) -> Result<Diff> {
    let db = app.db();
    let flow = open(&db, who, id, "view").await?;
    let after = content_at(&db, &flow, sha).await?;
    let before = match query.against {
        Some(against) => Some(content_at(&db, &flow, &against).await?),
        None if sha == DRAFT => db.live(&flow).await?.map(|live| live.content.0),
        None => db.version_before(&flow, &entry(&db, &flow, sha).await?).await?.map(|version| version.content.0),
    };
    let with_snapshot = |content: &Content| {
        let mut fields = content.definition.clone();
        fields["knowledgeSnapshot"] = json!(content.knowledge.as_ref().map(|pinned| &pinned.hash));
        fields
    };
    let changes = diff::between(&before.as_ref().map(with_snapshot).unwrap_or_default(), &with_snapshot(&after));
    Ok(Diff { sha: after.sha, against: before.map(|before| before.sha), changes })
}

pub async fn rollback(app: &App, who: &Actor, id: &str, request: Rollback) -> Result<Released> {
    let tx = app.begin().await?;
    let mut flow = open(&tx, who, id, "update").await?;
    let (earlier, mut version) = (entry(&tx, &flow, &request.sha).await?, entry(&tx, &flow, LIVE).await?);
    if earlier.sha != version.sha {
        version = release::go_live(app, &tx, who, &mut flow, earlier.content.0, Way::Rollback).await?;
    }
    drafts::released(app, tx, who, &flow, version).await
}

pub async fn restore(app: &App, who: &Actor, id: &str, sha: &str, request: Restore) -> Result<Status> {
    let tx = app.begin().await?;
    let mut flow = open(&tx, who, id, "update").await?;
    request.expected_draft_hash.map_or(Ok(()), |expected| drafts::refuse_changed(&flow, input::filled(expected)))?;
    let content = entry(&tx, &flow, sha).await?.content.0;
    flow.draft = None;
    drafts::put(app, &tx, who, &mut flow, content, Way::Restore).await?;
    drafts::conclude(app, tx, who, &flow).await
}

/// In another workspace, connections and knowledge are matched by name. In its own, it keeps its snapshot.
pub async fn promote(app: &App, who: &Actor, id: &str, sha: &str, request: Promote) -> Result<FlowView> {
    let tx = app.begin().await?;
    let source = open(&tx, who, id, "view").await?;
    let version = entry(&tx, &source, sha).await?.content.0;
    let there = who.moved_to(&tx, request.workspace_id.as_ref().unwrap_or(&who.workspace)).await?;
    let mut target = match &request.target_flow_id {
        Some(target) => open(&tx, &there, target, "update").await?,
        None => super::add(app, &tx, &there, Some(&source.name), Kind::of(&source)?).await?,
    };
    let rebuilt = content::build(app, &tx, &there.workspace, Kind::of(&target)?, &content::flow(&version)?).await?;
    let content = if there.workspace == who.workspace { version } else { rebuilt };
    if request.as_draft {
        if target.draft.take().is_some_and(|draft| draft.content.sha != content.sha) && !request.replace_draft {
            let message = format!(
                "{} has a draft. Publish or discard it there, or choose to replace it (`replaceDraft`).",
                target.name
            );
            return Err(Error::conflict("DRAFT_EXISTS", message));
        }
        release::stage(app, &tx, &there, &mut target, content).await?;
    } else if tx.live(&target).await?.is_none_or(|live| live.sha != content.sha) {
        release::go_live(app, &tx, &there, &mut target, content, Way::Promote).await?;
    }
    let view = super::view(&tx, &target).await?;
    tx.commit().await?;
    Ok(view)
}

pub async fn run_path(db: &Db, workspace: &str, flow_id: &str, run_id: &str) -> Result<Option<String>> {
    Ok(db.run(workspace, run_id).await?.map(|run| match run.purpose {
        Purpose::Check => format!("/api/v1/flow-drafts/{flow_id}/check/{run_id}"),
        Purpose::Evaluation | Purpose::Suite => format!("/api/v1/evaluations/{run_id}"),
    }))
}

pub(super) async fn view(db: &Db, version: Version) -> Result<VersionView> {
    let Version { sha, created, author, kind, run_id, overridden, workspace_id, flow_id, .. } = version;
    let run_path = match &run_id {
        Some(run_id) => run_path(db, &workspace_id, &flow_id, run_id).await?,
        None => None,
    };
    Ok(VersionView {
        sha,
        date: created.to_string(),
        author,
        kind,
        run_id,
        run_path,
        overridden: overridden.map(|it| it.0),
    })
}
