//! A flow's draft: saving, discarding and publishing it.

use evalgate_core::flow::Flow;
use evalgate_core::redact;
use evalgate_store::{Content, Db, Draft, Json, ServedFlow, Timestamp, Tx, Version};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::FlowView;
use super::release::{self, ReleaseKind};
use super::versions::{self, VersionView};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::input::{self, FlowSource};
use crate::services::audit::{self, Action};
use crate::services::catalog::{self, FlowType, Verb, content};
use crate::services::gate::{self, GateView, lock};
use crate::{Error, Result, revision};

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DraftChange {
    #[schema(value_type = FlowSource)]
    pub flow_data: Value,
    /// The draft that the caller last saw, or null if they saw none.
    #[serde(default, deserialize_with = "input::present")]
    pub expected_draft_hash: Option<Option<String>>,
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
    /// The revision changes whenever what an editor starts from does, or the mode. Send it back as `If-Match`.
    #[serde(default)]
    #[schema(required)]
    pub revision: String,
    pub publish_instantly: bool,
    pub publish_gate: GateView,
    pub draft: Option<DraftView>,
    pub last_published: Option<LastPublished>,
    /// The draft, or else Live, as it was last saved as text. Only editors get it, and only while it is still that flow.
    pub yaml: Option<String>,
    /// What an editor should mend in the draft, or else in Live.
    #[serde(default)]
    #[schema(required)]
    pub warnings: Vec<String>,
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

impl Override {
    pub(crate) fn reason_of(self, who: &Actor) -> Result<String> {
        who.need_owner("override the test set")?;
        let reason = input::filled(self.reason).ok_or_else(|| Error::invalid("An override needs a `reason`."))?;
        input::cell("reason", &reason).map(|()| reason)
    }
}

pub async fn read(app: &App, who: &Actor, id: &str) -> Result<DraftStatus> {
    let flow = catalog::open_flow(&app.db(), who, id, Verb::View).await?;
    gate::look_at_tools(app, &flow).await?;
    status(app, &app.db(), who, &flow).await
}

pub async fn save(app: &App, who: &Actor, id: &str, request: DraftChange) -> Result<DraftStatus> {
    let tx = lock::begin_on_flow(app, &who.workspace, id).await?;
    let mut flow = catalog::open_flow(&tx, who, id, Verb::Update).await?;
    request.expected_draft_hash.map_or(Ok(()), |expected| refuse_changed(&flow, input::filled(expected)))?;
    refuse_stale(app, &tx, who, &flow).await?;
    flow.yaml = request.flow_data.as_str().map(str::to_owned);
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

pub async fn discard(app: &App, who: &Actor, id: &str) -> Result<DraftStatus> {
    let tx = app.begin().await?;
    let mut flow = catalog::open_flow(&tx, who, id, Verb::Update).await?;
    refuse_stale(app, &tx, who, &flow).await?;
    if let Some(Json(draft)) = flow.draft.take() {
        let details = json!({"flow": flow.name, "sha": draft.content.sha, "savedBy": draft.updated_by});
        audit::record(&tx, who, app.now(), Action::DraftDiscarded, id, details).await?;
    }
    tx.update(&flow).await?;
    conclude(app, tx, who, &flow).await
}

pub async fn publish(app: &App, who: &Actor, id: &str, request: Publish) -> Result<Released> {
    gate::look_at_tools(app, &catalog::open_flow(&app.db(), who, id, Verb::Update).await?).await?;
    let tx = lock::begin_on_flow(app, &who.workspace, id).await?;
    let mut flow = catalog::open_flow(&tx, who, id, Verb::Update).await?;
    let reason = request.overriding.map(|overriding| overriding.reason_of(who)).transpose()?;
    FlowType::of(&flow)?.refuse_steps()?;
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

/// What stood in the way of a stale change to a draft.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Editable<'a> {
    revision: &'a str,
    mode: SaveMode,
    flow_data: Option<&'a Value>,
    yaml: Option<&'a str>,
    updated_by: Option<&'a str>,
}

pub(super) async fn refuse_stale(app: &App, db: &Db, who: &Actor, flow: &ServedFlow) -> Result<()> {
    let live = db.live(flow).await?;
    let latest = flow.draft.as_ref().map(|draft| (&draft.content, draft.updated_by.as_str()));
    let (content, updated_by) = latest.or(live.as_ref().map(|live| (&*live.content, live.author.as_str()))).unzip();
    let revision = &revision_of(app, flow, live.as_ref());
    let current = Editable {
        revision,
        mode: mode(app, flow),
        flow_data: content.map(|it| &it.definition),
        yaml: content.and_then(|it| yaml_of(flow, it)),
        updated_by,
    };
    revision::check(who, revision, &current)
}

/// Publishing a draft leaves the revision as it is, because an edit of that draft then loses nobody's work.
fn revision_of(app: &App, flow: &ServedFlow, live: Option<&Version>) -> String {
    let latest = flow.draft.as_ref().map(|draft| &draft.content).or(live.map(|live| &*live.content));
    revision::of(&(latest.map(|content| &content.sha), &flow.yaml, mode(app, flow)))
}

fn mode(app: &App, flow: &ServedFlow) -> SaveMode {
    if is_instant(app, flow) { SaveMode::Instant } else { SaveMode::Draft }
}

fn is_instant(app: &App, flow: &ServedFlow) -> bool {
    flow.publish_instantly || !app.config.drafts
}

fn is_stale(draft: &Draft, live: Option<&Version>) -> bool {
    draft.base_sha.as_ref() != live.map(|live| &live.sha)
}

pub async fn released(app: &App, tx: Tx, who: &Actor, flow: &ServedFlow, version: Version) -> Result<Released> {
    let chatflow = super::view(&tx, who, flow).await?;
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
    let latest = flow.draft.as_ref().map(|draft| &draft.content).or(live.as_ref().map(|live| &*live.content));
    let editable = latest.filter(|_| FlowType::of(flow).is_ok_and(|kind| who.can(kind.permission(Verb::Update))));

    let shown = flow.draft.as_ref().map(|it| content::shown(who, flow, it.content.definition.clone())).transpose()?;
    let draft = flow.draft.as_deref().zip(shown).map(|(draft, flow_data)| DraftView {
        flow_data,
        hash: draft.content.sha.clone(),
        knowledge_hash: draft.content.knowledge.as_ref().map(|pinned| pinned.hash.clone()),
        stale: is_stale(draft, live.as_ref()),
        updated_date: Timestamp(draft.updated).to_string(),
        updated_by: draft.updated_by.clone(),
    });
    Ok(DraftStatus {
        enabled: app.config.drafts,
        mode: mode(app, flow),
        revision: revision_of(app, flow, live.as_ref()),
        yaml: editable.and_then(|it| yaml_of(flow, it)).map(str::to_owned),
        warnings: editable.map(warnings).unwrap_or_default(),
        publish_instantly: flow.publish_instantly,
        publish_gate: gate::view(app, db, who, flow, live.as_ref()).await?,
        draft,
        last_published: live.map(|live| LastPublished { date: live.created.to_string(), sha: live.sha }),
    })
}

/// The text that was last saved, if it still says the same as `content`.
fn yaml_of<'a>(flow: &'a ServedFlow, content: &Content) -> Option<&'a str> {
    flow.yaml
        .as_deref()
        .filter(|yaml| content::read(&(*yaml).into()).is_ok_and(|read| json!(read) == content.definition))
}

fn warnings(content: &Content) -> Vec<String> {
    let warning = |name: String| {
        format!(
            "The header {name} seems to hold a credential, which every editor can read and every version keeps. Put it in a \
             connection, and name that connection in the step."
        )
    };
    input::distinct(redact::step_headers(&mut content.definition.clone())).into_iter().map(warning).collect()
}
