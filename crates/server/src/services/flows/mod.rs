//! The flows that a workspace serves.

pub mod drafts;
pub mod editor;
mod names;
pub mod release;
pub mod settings;
pub mod versions;

use evalgate_core::flow::Flow;
use evalgate_store::{ApiKey, Db, Json, ServedFlow, Tx, new_id};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use self::release::ReleaseKind;
use super::{Deleted, audit, find};
use crate::access::Actor;
use crate::app::App;
use crate::input::{self, FlowSource};
use crate::paging::{Listing, Paging};
use crate::permissions::Permission;
use crate::services::audit::Action;
use crate::services::catalog::{self, FlowType, Suite, Verb, content};
use crate::services::gate::lock;
use crate::{Error, Result, revision};

/// In a change, what is absent stays as it is.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlowChange {
    pub name: Option<String>,
    /// The type is CHATFLOW by default, and never changes.
    #[serde(rename = "type")]
    #[schema(value_type = Option<FlowType>)]
    pub kind: Option<String>,
    /// The definition, as an object or as JSON or YAML in a string. It goes Live, if the gate allows.
    #[schema(value_type = Option<FlowSource>)]
    pub flow_data: Option<Value>,
    /// The only key that may ask this flow.
    #[serde(default, deserialize_with = "input::present")]
    pub apikeyid: Option<Option<String>>,
    pub is_public: Option<bool>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct FlowView {
    pub id: String,
    pub name: String,
    /// What an OpenAI client sends as `model`: the name, or the id where that name reaches another flow.
    #[serde(default)]
    #[schema(required)]
    pub model_name: String,
    #[serde(rename = "type")]
    pub kind: FlowType,
    /// What is Live.
    #[schema(value_type = Option<Flow>)]
    pub flow_data: Option<Value>,
    pub live_sha: Option<String>,
    pub knowledge_hash: Option<String>,
    pub has_draft: bool,
    pub is_gated: bool,
    pub apikeyid: Option<String>,
    pub is_public: bool,
    #[serde(default)]
    #[schema(required)]
    pub revision: String,
    pub created_date: String,
    pub updated_date: String,
}

#[derive(Deserialize, IntoParams)]
pub struct FlowFilter {
    #[serde(rename = "type")]
    kind: Option<String>,
}

/// Those of the kinds that the caller may view.
pub async fn list(app: &App, who: &Actor, filter: FlowFilter, paging: Paging) -> Result<Listing<FlowView>> {
    who.need_any(&[Permission::ChatflowsView, Permission::AgentflowsView, Permission::AssistantsView])?;
    let db = app.db();
    let wanted = filter.kind.as_deref().map(FlowType::parse).transpose()?;
    let mut views = Vec::new();
    for flow in db.every::<ServedFlow>(&who.workspace).await? {
        let kind = FlowType::of(&flow)?;
        if who.can(kind.permission(Verb::View)) && wanted.is_none_or(|wanted| wanted == kind) {
            views.push(view(&db, who, &flow).await?);
        }
    }
    paging.slice(views)
}

pub async fn read(app: &App, who: &Actor, id: &str) -> Result<FlowView> {
    view(&app.db(), who, &catalog::open_flow(&app.db(), who, id, Verb::View).await?).await
}

pub async fn create(app: &App, who: &Actor, request: FlowChange) -> Result<FlowView> {
    let kind = request.kind.as_deref().map_or(Ok(FlowType::Chatflow), FlowType::parse)?;
    let tx = app.begin().await?;
    let flow = add(app, &tx, who, request.name.as_deref(), kind).await?;
    save(app, tx, who, flow, request, ReleaseKind::Create).await
}

/// A flow with nothing Live.
pub async fn add(app: &App, tx: &Tx, who: &Actor, name: Option<&str>, kind: FlowType) -> Result<ServedFlow> {
    who.need(kind.permission(Verb::Create))?;
    let flow = ServedFlow {
        id: new_id(),
        created: app.now(),
        updated: app.now(),
        workspace_id: who.workspace.clone(),
        name: input::name(name, "Flow")?,
        kind: kind.name().to_owned(),
        is_public: false,
        api_key_id: None,
        publish_instantly: false,
        draft: None,
        suite: Json(json!(Suite::default())),
        yaml: None,
    };
    names::claim(tx, who, &flow.id, &flow.name).await?;
    tx.insert(&flow).await?;
    Ok(flow)
}

pub async fn update(app: &App, who: &Actor, id: &str, request: FlowChange) -> Result<FlowView> {
    let tx = lock::begin_on_flow(app, &who.workspace, id).await?;
    let flow = catalog::open_flow(&tx, who, id, Verb::Update).await?;
    if request.kind.as_ref().is_some_and(|kind| !kind.eq_ignore_ascii_case(&flow.kind)) {
        return Err(Error::invalid("A flow's type never changes. Create another flow."));
    }
    let current = view(&tx, who, &flow).await?;
    revision::check(who, &current.revision, &current)?;
    save(app, tx, who, flow, request, ReleaseKind::Update).await
}

async fn save(
    app: &App,
    tx: Tx,
    who: &Actor,
    mut flow: ServedFlow,
    request: FlowChange,
    release_kind: ReleaseKind,
) -> Result<FlowView> {
    let access =
        (request.is_public.unwrap_or(flow.is_public), request.apikeyid.map_or(flow.api_key_id.clone(), input::filled));
    if let Some(key) = access.1.as_ref().filter(|_| access.1 != flow.api_key_id) {
        find::<ApiKey>(&tx, who, "API key", key).await?;
    }
    if access != (flow.is_public, flow.api_key_id.clone()) {
        let details = json!({"flow": flow.name, "isPublic": access.0, "apikeyid": access.1});
        audit::record(&tx, who, app.now(), Action::FlowAccess, &flow.id, details).await?;
    }
    (flow.is_public, flow.api_key_id) = access;
    let name = input::name(request.name.as_deref().or(Some(&flow.name)), "Flow")?;
    if name != flow.name {
        names::rename(app, &tx, who, &mut flow, name).await?;
    }
    flow.updated = app.now();
    tx.update(&flow).await?;
    if let Some(definition) = request.flow_data.as_ref().map(content::parse).transpose()?
        // Clients send the whole record back to rename it.
        && tx.live(&flow).await?.is_none_or(|live| live.content.definition != json!(definition))
    {
        let content = content::build(app, &tx, &who.workspace, FlowType::of(&flow)?, &definition).await?;
        release::go_live(app, &tx, who, &mut flow, content, release_kind, None).await?;
    }
    let view = view(&tx, who, &flow).await?;
    tx.commit().await?;
    Ok(view)
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    let tx = app.begin().await?;
    let flow = catalog::open_flow(&tx, who, id, Verb::Delete).await?;
    if Suite::of(&flow)?.locked {
        who.need_owner("delete a flow whose test set is locked")?;
    }

    audit::record(&tx, who, app.now(), Action::FlowDeleted, id, json!({"flow": flow.name})).await?;
    tx.discard_flow(flow).await?;
    tx.commit().await?;
    app.discarded.notify_one();
    Ok(Deleted::ONE)
}

pub async fn view(db: &Db, who: &Actor, flow: &ServedFlow) -> Result<FlowView> {
    let live = db.live(flow).await?;
    let knowledge_hash = live.as_ref().and_then(|live| Some(live.content.knowledge.as_ref()?.hash.clone()));
    let (live_sha, flow_data) = live.map(|live| (live.sha, live.content.0.definition)).unzip();
    let has_its_name =
        catalog::flow_called(db, &flow.workspace_id, &flow.name).await?.is_some_and(|it| it.id == flow.id);
    Ok(FlowView {
        id: flow.id.clone(),
        model_name: if has_its_name { &flow.name } else { &flow.id }.clone(),
        revision: revision::of(&(&flow.name, flow.is_public, &flow.api_key_id, &live_sha)),
        name: flow.name.clone(),
        kind: FlowType::of(flow)?,
        flow_data: flow_data.map(|definition| content::shown(who, flow, definition)).transpose()?,
        live_sha,
        knowledge_hash,
        has_draft: flow.draft.is_some(),
        is_gated: Suite::of(flow)?.enabled,
        apikeyid: flow.api_key_id.clone(),
        is_public: flow.is_public,
        created_date: flow.created.to_string(),
        updated_date: flow.updated.to_string(),
    })
}
