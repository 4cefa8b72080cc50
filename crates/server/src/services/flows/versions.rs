//! A flow's history, and the ways to bring a version back or carry it elsewhere.

use evalgate_core::flow::{Flow, diff};
use evalgate_core::stored;
use evalgate_store::{Content, Db, Version};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::FlowView;
use super::drafts::{self, DraftStatus, Released};
use super::release::{self, ReleaseKind};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::paging::{self, Paging, Streamed};
use crate::services::catalog::{self, DRAFT, FlowType, LIVE, RunKind, Verb, content};
use crate::services::gate::lock;
use crate::{Error, Result, input};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct VersionView {
    /// Its place in the history, from 1. A rollback has an earlier sha under a new number.
    #[serde(default)]
    #[schema(required)]
    pub number: i64,
    pub sha: String,
    pub date: String,
    pub author: String,
    pub kind: ReleaseKind,
    /// The run that let it through the gate, and where to read that.
    pub run_id: Option<String>,
    pub run_path: Option<String>,
    pub run_kind: Option<RunKind>,
    #[serde(rename = "override")]
    pub overridden: Option<release::Overridden>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct VersionHistory {
    pub total: u64,
    pub live_sha: Option<String>,
    /// The newest first.
    pub versions: Vec<VersionView>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WholeVersion {
    #[serde(flatten)]
    version: VersionView,
    #[schema(value_type = Flow)]
    flow_data: Value,
    knowledge_snapshot_id: Option<String>,
}

#[derive(Deserialize, IntoParams)]
pub struct Against {
    /// A sha, `live` or `draft`. By default the version before or, for the draft, Live.
    against: Option<String>,
    /// This says which time that the sha went Live is meant. The default is the latest.
    number: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub struct Diff {
    sha: String,
    against: Option<String>,
    changes: Vec<diff::Difference>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Rollback {
    pub sha: String,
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
    /// If it is absent, a new flow is made in that workspace.
    target_flow_id: Option<String>,
    /// Open it as the target's draft, so that it can be checked there.
    #[serde(default)]
    as_draft: bool,
    /// This must be true if the target has another draft, which is then lost.
    #[serde(default)]
    replace_draft: bool,
}

pub async fn list(app: &App, who: &Actor, id: &str, paging: Paging) -> Result<Streamed<VersionHistory>> {
    let db = app.db();
    let flow = catalog::open_flow(&db, who, id, Verb::View).await?;
    let versions = db.scroll_versions(&flow);
    let live_sha = db.live(&flow).await?.map(|live| live.sha);
    let history = VersionHistory { total: versions.count().await?, live_sha, versions: Vec::new() };
    let app = app.clone();
    let view = move |version| {
        let db = app.db();
        async move { view(&db, version).await }
    };
    Streamed::new(history, paging::views(versions, paging.page()?, view)).await
}

pub async fn read(app: &App, who: &Actor, id: &str, sha: &str) -> Result<WholeVersion> {
    let db = app.db();
    let flow = catalog::open_flow(&db, who, id, Verb::View).await?;
    let mut version = catalog::version_entry(&db, &flow, sha).await?;
    // An override stays on show, even if the same content passed later.
    version.overridden = db.versions_with_sha(&flow, &version.sha).await?.into_iter().find_map(|it| it.overridden);
    let Content { definition, knowledge, .. } = version.content.0.clone();
    let knowledge_snapshot_id = knowledge.map(|pinned| pinned.snapshot_id);
    Ok(WholeVersion {
        version: view(&db, version).await?,
        flow_data: content::shown(who, &flow, definition)?,
        knowledge_snapshot_id,
    })
}

pub async fn diff(app: &App, who: &Actor, id: &str, sha: &str, query: Against) -> Result<Diff> {
    let db = app.db();
    let flow = catalog::open_flow(&db, who, id, Verb::View).await?;
    let after = catalog::content_at(&db, &flow, sha).await?;
    let before = match query.against {
        Some(against) => Some(catalog::content_at(&db, &flow, &against).await?),
        None if sha == DRAFT => db.live(&flow).await?.map(|live| live.content.0),
        None => {
            let version = match query.number {
                Some(number) => db.version_numbered(&flow, number).await?.filter(|it| it.sha == after.sha),
                None => Some(catalog::version_entry(&db, &flow, sha).await?),
            };
            db.version_before(&flow, &version.ok_or_else(|| Error::not_found("Version"))?).await?.map(|it| it.content.0)
        }
    };
    let with_snapshot = |content: &Content| {
        let mut fields = content::shown(who, &flow, content.definition.clone())?;
        fields["knowledgeSnapshot"] = json!(content.knowledge.as_ref().map(|pinned| &pinned.hash));
        Result::Ok(fields)
    };
    let changes =
        diff::between(&before.as_ref().map(with_snapshot).transpose()?.unwrap_or_default(), &with_snapshot(&after)?);
    Ok(Diff { sha: after.sha, against: before.map(|before| before.sha), changes })
}

pub async fn rollback(app: &App, who: &Actor, id: &str, request: Rollback) -> Result<Released> {
    let tx = lock::begin_on_flow(app, &who.workspace, id).await?;
    let mut flow = catalog::open_flow(&tx, who, id, Verb::Update).await?;
    let earlier = catalog::version_entry(&tx, &flow, &request.sha).await?;
    let mut version = catalog::version_entry(&tx, &flow, LIVE).await?;
    if earlier.sha != version.sha {
        version = release::go_live(app, &tx, who, &mut flow, earlier.content.0, ReleaseKind::Rollback, None).await?;
    }
    drafts::released(app, tx, who, &flow, version).await
}

pub async fn restore(app: &App, who: &Actor, id: &str, sha: &str, request: Restore) -> Result<DraftStatus> {
    let tx = lock::begin_on_flow(app, &who.workspace, id).await?;
    let mut flow = catalog::open_flow(&tx, who, id, Verb::Update).await?;
    request.expected_draft_hash.map_or(Ok(()), |expected| drafts::refuse_changed(&flow, input::filled(expected)))?;
    FlowType::of(&flow)?.refuse_steps()?;
    drafts::refuse_stale(app, &tx, who, &flow).await?;
    let content = catalog::version_entry(&tx, &flow, sha).await?.content.0;
    flow.draft = None;
    drafts::put(app, &tx, who, &mut flow, content, ReleaseKind::Restore).await?;
    drafts::conclude(app, tx, who, &flow).await
}

/// In another workspace, connections and knowledge are matched by name. In its own, it keeps its snapshot.
pub async fn promote(app: &App, who: &Actor, id: &str, sha: &str, request: Promote) -> Result<FlowView> {
    let workspace = request.workspace_id.as_ref().unwrap_or(&who.workspace);
    let tx = lock::begin_on_flow(app, workspace, request.target_flow_id.as_deref().unwrap_or_default()).await?;
    let source = catalog::open_flow(&tx, who, id, Verb::View).await?;
    FlowType::of(&source)?.refuse_steps()?;
    let version = catalog::version_entry(&tx, &source, sha).await?.content.0;
    if content::shown(who, &source, version.definition.clone())? != version.definition {
        return Err(Error::forbidden("This version has a credential in a header, so only its editors can copy it."));
    }
    let there = who.moved_to(&tx, workspace).await?;
    let mut target = match &request.target_flow_id {
        Some(target) => catalog::open_flow(&tx, &there, target, Verb::Update).await?,
        None => super::add(app, &tx, &there, Some(&source.name), FlowType::of(&source)?).await?,
    };
    let rebuilt = content::build(app, &tx, &there.workspace, FlowType::of(&target)?, &content::flow(&version)?).await?;
    let content = if there.workspace == who.workspace { version } else { rebuilt };
    if request.as_draft {
        if target.draft.take().is_some_and(|draft| draft.content.sha != content.sha) && !request.replace_draft {
            let message = format!(
                "{} has a draft. Publish or discard it there, or choose to replace it (`replaceDraft`).",
                target.name
            );
            return Err(Error::conflict(ErrorCode::DraftExists, message));
        }
        release::stage(app, &tx, &there, &mut target, content).await?;
    } else if tx.live(&target).await?.is_none_or(|live| live.sha != content.sha) {
        release::go_live(app, &tx, &there, &mut target, content, ReleaseKind::Promote, None).await?;
    }
    let view = super::view(&tx, &there, &target).await?;
    tx.commit().await?;
    Ok(view)
}

pub(super) async fn view(db: &Db, version: Version) -> Result<VersionView> {
    let Version { number, sha, created, author, kind, run_id, overridden, workspace_id, flow_id, .. } = version;
    let run_kind = match &run_id {
        Some(run_id) => RunKind::of(db, &workspace_id, run_id).await?,
        None => None,
    };
    Ok(VersionView {
        number,
        sha,
        date: created.to_string(),
        author,
        kind: stored::from_value(&kind.into())?,
        run_path: run_kind.zip(run_id.as_ref()).map(|(kind, run_id)| kind.path(&flow_id, run_id)),
        run_kind,
        run_id,
        overridden: overridden.as_deref().map(stored::from_value).transpose()?,
    })
}
