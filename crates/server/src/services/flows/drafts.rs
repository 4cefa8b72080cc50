//! A flow's draft: saving, discarding and publishing it.

use evalgate_store::{Content, Db, Draft, ServedFlow, Timestamp, Tx, Version};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::release::{self, Way};
use super::versions::{self, VersionView};
use super::{FlowView, Kind, content, open};
use crate::access::Actor;
use crate::app::App;
use crate::services::gate::{self, GateView};
use crate::{Error, Result, input};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Save {
    flow_data: Value,
    /// The draft that the caller last saw, or null if they saw none.
    #[serde(default, deserialize_with = "input::present")]
    expected_draft_hash: Option<Option<String>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Publish {
    expected_draft_hash: Option<String>,
    overwrite_live_changes: Option<bool>,
    #[serde(rename = "override")]
    overriding: Option<Override>,
}

#[derive(Deserialize, ToSchema)]
pub struct Override {
    reason: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// Whether the server has drafts.
    enabled: bool,
    /// `draft`, or `instant` where a save goes straight to Live.
    mode: &'static str,
    publish_instantly: bool,
    publish_gate: GateView,
    draft: Option<DraftView>,
    last_published: Option<LastPublished>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DraftView {
    flow_data: Value,
    hash: String,
    knowledge_hash: Option<String>,
    /// Live changed after the draft began.
    stale: bool,
    updated_date: String,
    updated_by: String,
}

#[derive(Serialize, ToSchema)]
pub struct LastPublished {
    sha: String,
    date: String,
}

#[derive(Serialize, ToSchema)]
pub struct Released {
    chatflow: FlowView,
    version: VersionView,
    status: Status,
}

pub async fn read(app: &App, who: &Actor, id: &str) -> Result<Status> {
    status(app, &app.db(), who, &open(&app.db(), who, id, "view").await?).await
}

pub async fn save(app: &App, who: &Actor, id: &str, request: Save) -> Result<Status> {
    let tx = app.begin().await?;
    let mut flow = open(&tx, who, id, "update").await?;
    request.expected_draft_hash.map_or(Ok(()), |expected| refuse_changed(&flow, input::filled(expected)))?;
    let content =
        content::build(app, &tx, &who.workspace, Kind::of(&flow)?, &content::parse(&request.flow_data)?).await?;
    put(app, &tx, who, &mut flow, content, Way::Update).await?;
    conclude(app, tx, who, &flow).await
}

/// Makes `content` the draft or, where the flow has no drafts, Live.
pub(super) async fn put(
    app: &App,
    tx: &Tx,
    who: &Actor,
    flow: &mut ServedFlow,
    content: Content,
    way: Way<'_>,
) -> Result<()> {
    if is_instant(app, flow) && tx.live(flow).await?.is_none_or(|live| live.sha != content.sha) {
        flow.draft = None;
        return release::go_live(app, tx, who, flow, content, way).await.map(drop);
    }
    release::stage(app, tx, who, flow, content).await
}

pub async fn discard(app: &App, who: &Actor, id: &str) -> Result<Status> {
    let tx = app.begin().await?;
    let flow = ServedFlow { draft: None, ..open(&tx, who, id, "update").await? };
    tx.update(&flow).await?;
    conclude(app, tx, who, &flow).await
}

pub async fn publish(app: &App, who: &Actor, id: &str, request: Publish) -> Result<Released> {
    let tx = app.begin().await?;
    let mut flow = open(&tx, who, id, "update").await?;
    let reason = request.overriding.map(|overriding| {
        who.need_owner("override the test set")?;
        let reason = input::filled(overriding.reason).ok_or_else(|| Error::invalid("An override needs a `reason`."))?;
        input::cell("reason", &reason).map(|()| reason)
    });
    let (reason, draft) = (reason.transpose()?, required(&flow)?.clone());
    request.expected_draft_hash.map_or(Ok(()), |expected| refuse_changed(&flow, Some(expected)))?;
    let live = tx.live(&flow).await?;
    if live.as_ref().is_some_and(|live| live.sha == draft.content.sha) {
        return Err(no_changes());
    }
    if is_stale(&draft, live.as_ref()) && request.overwrite_live_changes != Some(true) {
        return Err(Error::conflict(
            "LIVE_CHANGED",
            "Live changed after this draft began. Look at what changed, then publish with `overwriteLiveChanges`.",
        ));
    }
    let version = release::go_live(app, &tx, who, &mut flow, draft.content, Way::Publish(reason.as_deref())).await?;
    released(app, tx, who, &flow, version).await
}

pub fn required(flow: &ServedFlow) -> Result<&Draft> {
    flow.draft.as_deref().ok_or_else(no_changes)
}

fn no_changes() -> Error {
    Error::conflict("NO_DRAFT", "This flow has no unpublished changes.")
}

pub(super) fn refuse_changed(flow: &ServedFlow, expected: Option<String>) -> Result<()> {
    if flow.draft.as_ref().map(|draft| &draft.content.sha) == expected.as_ref() {
        return Ok(());
    }
    Err(Error::conflict("DRAFT_CHANGED", "The draft has changed since you read it. Read it again."))
}

fn is_instant(app: &App, flow: &ServedFlow) -> bool {
    flow.publish_instantly || !app.config.drafts
}

fn is_stale(draft: &Draft, live: Option<&Version>) -> bool {
    draft.base_sha.as_ref() != live.map(|live| &live.sha)
}

pub(super) async fn released(app: &App, tx: Tx, who: &Actor, flow: &ServedFlow, version: Version) -> Result<Released> {
    let (chatflow, version) = (super::view(&tx, flow).await?, versions::view(&tx, version).await?);
    Ok(Released { chatflow, version, status: conclude(app, tx, who, flow).await? })
}

/// Commits first: working out the gate's state can mean reading a whole dataset.
pub async fn conclude(app: &App, tx: Tx, who: &Actor, flow: &ServedFlow) -> Result<Status> {
    tx.commit().await?;
    status(app, &app.db(), who, flow).await
}

async fn status(app: &App, db: &Db, who: &Actor, flow: &ServedFlow) -> Result<Status> {
    let live = db.live(flow).await?;
    let draft = flow.draft.as_deref().map(|draft| DraftView {
        flow_data: draft.content.definition.clone(),
        hash: draft.content.sha.clone(),
        knowledge_hash: draft.content.knowledge.as_ref().map(|pinned| pinned.hash.clone()),
        stale: is_stale(draft, live.as_ref()),
        updated_date: Timestamp(draft.updated).to_string(),
        updated_by: draft.updated_by.clone(),
    });
    Ok(Status {
        enabled: app.config.drafts,
        mode: if is_instant(app, flow) { "instant" } else { "draft" },
        publish_instantly: flow.publish_instantly,
        publish_gate: gate::view(app, db, who, flow, live.as_ref()).await?,
        draft,
        last_published: live.map(|live| LastPublished { date: live.created.to_string(), sha: live.sha }),
    })
}
