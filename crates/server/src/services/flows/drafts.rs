//! A flow's draft: saving, discarding and publishing it.

use evalgate_core::flow::Flow;
use evalgate_store::{Content, Db, Draft, ServedFlow, Timestamp, Tx, Version};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::FlowView;
use super::release::{self, ReleaseKind};
use super::versions::{self, VersionView};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::input::{self, FlowSource};
use crate::services::catalog::{self, FlowType, Verb, content};
use crate::services::gate::{self, GateView};
use crate::{Error, Result};

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DraftChange {
    #[schema(value_type = FlowSource)]
    pub flow_data: Value,
    /// The draft that the caller last saw, or null if they saw none.
    #[serde(default, deserialize_with = "input::present")]
    pub expected_draft_hash: Option<Option<String>>,
    /// The save is refused unless the flow still has this revision.
    pub revision: Option<String>,
}

#[derive(Deserialize, IntoParams)]
pub struct Discard {
    /// The draft is kept unless the flow still has this revision.
    revision: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Publish {
    pub expected_draft_hash: Option<String>,
    pub overwrite_live_changes: Option<bool>,
    #[serde(rename = "override")]
    pub overriding: Option<Override>,
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Override {
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DraftStatus {
    /// Whether the server has drafts.
    pub enabled: bool,
    pub mode: SaveMode,
    /// The revision changes whenever what an editor starts from does, or the mode. Send it back with a change.
    #[serde(default)]
    #[schema(required)]
    pub revision: String,
    pub publish_instantly: bool,
    pub publish_gate: GateView,
    pub draft: Option<DraftView>,
    pub last_published: Option<LastPublished>,
}

/// What saving a flow does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum SaveMode {
    Draft,
    /// A save goes straight to Live.
    Instant,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DraftView {
    #[schema(value_type = Flow)]
    pub flow_data: Value,
    pub hash: String,
    pub knowledge_hash: Option<String>,
    /// Live changed after the draft began.
    pub stale: bool,
    pub updated_date: String,
    pub updated_by: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LastPublished {
    pub sha: String,
    pub date: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Released {
    pub chatflow: FlowView,
    pub version: VersionView,
    pub status: DraftStatus,
}

pub async fn read(app: &App, who: &Actor, id: &str) -> Result<DraftStatus> {
    status(app, &app.db(), who, &catalog::open_flow(&app.db(), who, id, Verb::View).await?).await
}

pub async fn save(app: &App, who: &Actor, id: &str, request: DraftChange) -> Result<DraftStatus> {
    let tx = app.begin().await?;
    let mut flow = catalog::open_flow(&tx, who, id, Verb::Update).await?;
    request.expected_draft_hash.map_or(Ok(()), |expected| refuse_changed(&flow, input::filled(expected)))?;
    refuse_other_revision(app, &tx, &flow, request.revision).await?;
    let content =
        content::build(app, &tx, &who.workspace, FlowType::of(&flow)?, &content::parse(&request.flow_data)?).await?;
    put(app, &tx, who, &mut flow, content, ReleaseKind::Update).await?;
    conclude(app, tx, who, &flow).await
}

/// Makes `content` the draft or, where the flow has no drafts, Live.
pub(super) async fn put(
    app: &App,
    tx: &Tx,
    who: &Actor,
    flow: &mut ServedFlow,
    content: Content,
    release_kind: ReleaseKind,
) -> Result<()> {
    if is_instant(app, flow) && tx.live(flow).await?.is_none_or(|live| live.sha != content.sha) {
        flow.draft = None;
        return release::go_live(app, tx, who, flow, content, release_kind, None).await.map(drop);
    }
    release::stage(app, tx, who, flow, content).await
}

pub async fn discard(app: &App, who: &Actor, id: &str, request: Discard) -> Result<DraftStatus> {
    let tx = app.begin().await?;
    let mut flow = catalog::open_flow(&tx, who, id, Verb::Update).await?;
    refuse_other_revision(app, &tx, &flow, request.revision).await?;
    flow.draft = None;
    tx.update(&flow).await?;
    conclude(app, tx, who, &flow).await
}

pub async fn publish(app: &App, who: &Actor, id: &str, request: Publish) -> Result<Released> {
    let tx = app.begin().await?;
    let mut flow = catalog::open_flow(&tx, who, id, Verb::Update).await?;
    let reason = request.overriding.map(|overriding| {
        who.need_owner("override the test set")?;
        let reason = input::filled(overriding.reason).ok_or_else(|| Error::invalid("An override needs a `reason`."))?;
        input::cell("reason", &reason).map(|()| reason)
    });
    let reason = reason.transpose()?;
    let draft = catalog::required_draft(&flow)?.clone();
    request.expected_draft_hash.map_or(Ok(()), |expected| refuse_changed(&flow, Some(expected)))?;
    let live = tx.live(&flow).await?;
    if live.as_ref().is_some_and(|live| live.sha == draft.content.sha) {
        return Err(catalog::no_changes());
    }
    if is_stale(&draft, live.as_ref()) && request.overwrite_live_changes != Some(true) {
        return Err(Error::conflict(
            ErrorCode::LiveChanged,
            "Live changed after this draft began. Look at what changed, then publish with `overwriteLiveChanges`.",
        ));
    }
    let version =
        release::go_live(app, &tx, who, &mut flow, draft.content, ReleaseKind::Publish, reason.as_deref()).await?;
    released(app, tx, who, &flow, version).await
}

pub(super) fn refuse_changed(flow: &ServedFlow, expected: Option<String>) -> Result<()> {
    if flow.draft.as_ref().map(|draft| &draft.content.sha) == expected.as_ref() {
        return Ok(());
    }
    Err(Error::conflict(ErrorCode::DraftChanged, "The draft has changed since you read it. Read it again."))
}

pub(super) async fn refuse_other_revision(app: &App, db: &Db, flow: &ServedFlow, sent: Option<String>) -> Result<()> {
    match sent {
        Some(sent) if sent != revision(app, flow, db.live(flow).await?.as_ref()) => {
            Err(Error::conflict(ErrorCode::DraftChanged, "The flow has changed since you read it. Read it again."))
        }
        _ => Ok(()),
    }
}

/// Publishing a draft leaves the revision as it is, because an edit of that draft then loses nobody's work.
fn revision(app: &App, flow: &ServedFlow, live: Option<&Version>) -> String {
    let latest = flow.draft.as_ref().map(|draft| &draft.content.sha).or(live.map(|live| &live.sha));
    evalgate_core::hash::of(&(latest, is_instant(app, flow)))
}

fn is_instant(app: &App, flow: &ServedFlow) -> bool {
    flow.publish_instantly || !app.config.drafts
}

fn is_stale(draft: &Draft, live: Option<&Version>) -> bool {
    draft.base_sha.as_ref() != live.map(|live| &live.sha)
}

pub(super) async fn released(app: &App, tx: Tx, who: &Actor, flow: &ServedFlow, version: Version) -> Result<Released> {
    let chatflow = super::view(&tx, flow).await?;
    let version = versions::view(&tx, version).await?;
    Ok(Released { chatflow, version, status: conclude(app, tx, who, flow).await? })
}

/// Commits first: working out the gate's state can mean reading a whole dataset.
pub async fn conclude(app: &App, tx: Tx, who: &Actor, flow: &ServedFlow) -> Result<DraftStatus> {
    tx.commit().await?;
    status(app, &app.db(), who, flow).await
}

async fn status(app: &App, db: &Db, who: &Actor, flow: &ServedFlow) -> Result<DraftStatus> {
    let live = db.live(flow).await?;
    let draft = flow.draft.as_deref().map(|draft| DraftView {
        flow_data: draft.content.definition.clone(),
        hash: draft.content.sha.clone(),
        knowledge_hash: draft.content.knowledge.as_ref().map(|pinned| pinned.hash.clone()),
        stale: is_stale(draft, live.as_ref()),
        updated_date: Timestamp(draft.updated).to_string(),
        updated_by: draft.updated_by.clone(),
    });
    Ok(DraftStatus {
        enabled: app.config.drafts,
        mode: if is_instant(app, flow) { SaveMode::Instant } else { SaveMode::Draft },
        revision: revision(app, flow, live.as_ref()),
        publish_instantly: flow.publish_instantly,
        publish_gate: gate::view(app, db, who, flow, live.as_ref()).await?,
        draft,
        last_published: live.map(|live| LastPublished { date: live.created.to_string(), sha: live.sha }),
    })
}
