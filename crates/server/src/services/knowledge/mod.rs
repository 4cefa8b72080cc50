//! Knowledge bases. Every change makes a new snapshot, and no snapshot ever changes.

mod index;
pub mod pipelines;
mod sources;

use std::collections::BTreeMap;

use evalgate_core::knowledge::{Passage, Source, Splitting};
use evalgate_core::{hash, text};
use evalgate_store::{Db, Json, KnowledgeBase, Pinned, ServedFlow, Snapshot, SourceText, Tx, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

pub use self::index::{index, keep_embeddings};
use self::sources::NewSource;
use super::flows::release;
use super::{Deleted, audit, find};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::{Error, Result, input};

const BASE: &str = "Knowledge base";

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BaseChange {
    /// By which flows name it. It never changes.
    name: Option<String>,
    /// Replaces them all.
    sources: Option<Vec<NewSource>>,
    /// Each replaces the source of its name, if there is one.
    #[serde(default)]
    add: Vec<NewSource>,
    #[serde(default)]
    remove: Vec<String>,
}

struct Edit {
    /// Whether the sources that are there go.
    replaces: bool,
    add: Vec<Source>,
    remove: Vec<String>,
    splitting: Option<Splitting>,
}

impl BaseChange {
    async fn edit(self) -> Result<Edit> {
        let (replaces, sent) = (self.sources.is_some(), self.sources.into_iter().flatten().chain(self.add).collect());
        Ok(Edit { replaces, add: sources::read_all(sent).await?, remove: self.remove, splitting: None })
    }
}

#[derive(Serialize, ToSchema)]
pub struct SourceView {
    name: String,
    title: Option<String>,
    url: Option<String>,
    /// As Markdown, with its title and URL in front matter.
    text: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BaseView {
    id: String,
    name: String,
    snapshot: SnapshotView,
    created_date: String,
    updated_date: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SnapshotView {
    id: String,
    hash: String,
    sources: Vec<String>,
    created_date: String,
}

impl From<Snapshot> for SnapshotView {
    fn from(Snapshot { id, created, hash, sources, .. }: Snapshot) -> Self {
        Self { id, hash, sources: sources.0.into_keys().collect(), created_date: created.to_string() }
    }
}

#[derive(Deserialize, IntoParams)]
pub struct SourceName {
    name: String,
}

#[derive(Deserialize, IntoParams)]
pub struct Search {
    q: String,
    top: Option<u8>,
}

#[derive(Serialize, ToSchema)]
pub struct Found {
    #[schema(value_type = Vec<Object>)]
    passages: Vec<Passage>,
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<BaseView>> {
    who.need("knowledge:view")?;
    let (db, mut views) = (app.db(), Vec::new());
    let (bases, total) = db.list::<KnowledgeBase>(&who.workspace, paging.page()?).await?;
    for base in bases {
        views.push(view(&db, base).await?);
    }
    Ok(paging.listing(views, total))
}

async fn viewable(app: &App, who: &Actor, id: &str) -> Result<KnowledgeBase> {
    who.need("knowledge:view")?;
    find(&app.db(), who, BASE, id).await
}

pub async fn read(app: &App, who: &Actor, id: &str) -> Result<BaseView> {
    view(&app.db(), viewable(app, who, id).await?).await
}

pub async fn snapshots(app: &App, who: &Actor, id: &str, paging: Paging) -> Result<Listing<SnapshotView>> {
    paging.slice(app.db().snapshots(&viewable(app, who, id).await?).await?.into_iter().map(Into::into).collect())
}

pub async fn source(app: &App, who: &Actor, id: &str, SourceName { name }: SourceName) -> Result<SourceView> {
    let snapshot = current(&app.db(), &viewable(app, who, id).await?).await?;
    let text_id = snapshot.sources.get(&name).ok_or_else(|| Error::not_found("Source"))?;
    let source = Source { text: find::<SourceText>(&app.db(), who, "Source", text_id).await?.text, name };
    let content = source.content();
    Ok(SourceView { name: source.name, title: content.title, url: content.url, text: source.text })
}

pub async fn search(app: &App, who: &Actor, id: &str, query: Search) -> Result<Found> {
    let index = index(app, &who.workspace, &viewable(app, who, id).await?.snapshot_id).await?;
    Ok(Found { passages: index.search(&query.q, query.top.unwrap_or(20).into()) })
}

pub async fn create(app: &App, who: &Actor, request: BaseChange) -> Result<BaseView> {
    who.need("knowledge:create")?;
    let (name, edit) = (request.name.clone(), request.edit().await?);
    let tx = app.begin().await?;
    let base = add(app, &tx, who, name.as_deref()).await?;
    conclude(app, tx, who, base, edit).await
}

/// It has no snapshot until it is saved.
async fn add(app: &App, tx: &Tx, who: &Actor, name: Option<&str>) -> Result<KnowledgeBase> {
    let (name, now) = (input::name(name, BASE)?, app.now());
    if tx.every::<KnowledgeBase>(&who.workspace).await?.iter().any(|other| other.name == name) {
        return Err(Error::conflict("NAME_TAKEN", format!("There is a knowledge base named {name} already.")));
    }
    let (workspace_id, snapshot_id) = (who.workspace.clone(), String::new());
    let base = KnowledgeBase { id: new_id(), created: now, updated: now, workspace_id, name, snapshot_id };
    tx.insert(&base).await?;
    Ok(base)
}

pub async fn update(app: &App, who: &Actor, id: &str, request: BaseChange) -> Result<BaseView> {
    who.need("knowledge:update")?;
    let (name, edit) = (request.name.clone(), request.edit().await?);
    let tx = app.begin().await?;
    let base: KnowledgeBase = find(&tx, who, BASE, id).await?;
    if name.is_some_and(|name| name != base.name) {
        return Err(Error::invalid("A knowledge base cannot be renamed, as flows name it. Add another."));
    }
    conclude(app, tx, who, base, edit).await
}

async fn conclude(app: &App, tx: Tx, who: &Actor, mut base: KnowledgeBase, edit: Edit) -> Result<BaseView> {
    save(app, &tx, who, &mut base, edit).await?;
    let view = view(&tx, base).await?;
    tx.commit().await?;
    Ok(view)
}

async fn save(app: &App, tx: &Tx, who: &Actor, base: &mut KnowledgeBase, edit: Edit) -> Result<()> {
    let (before, now) = (tx.find::<Snapshot>(&who.workspace, &base.snapshot_id).await?, app.now());
    let mut sources = before.as_ref().filter(|_| !edit.replaces).map(|kept| kept.sources.0.clone()).unwrap_or_default();
    for name in &edit.remove {
        sources.remove(name).ok_or_else(|| Error::not_found(&format!("Source `{}`", text::one_line(name, 60))))?;
    }
    let mut added = BTreeMap::new();
    for Source { name, text } in edit.add {
        if added.insert(name.clone(), tx.keep_source_text(&who.workspace, text, now).await?).is_some() {
            return Err(Error::invalid(format!("Two sources are named `{name}`. Give each its own name.")));
        }
    }
    sources.extend(added);
    let splitting = edit.splitting.or(before.as_ref().map(|before| *before.splitting)).unwrap_or_default();
    // It depends on the texts alone, so a client can tell whether its own files are the same.
    let texts: BTreeMap<_, _> = sources.iter().map(|(name, id)| (name, SourceText::hash_in(id))).collect();
    let hash = hash::of(&(texts, splitting));
    if before.is_some_and(|before| before.hash == hash) {
        return Ok(());
    }
    let (workspace_id, base_id, splitting) = (who.workspace.clone(), base.id.clone(), Json(splitting));
    let snapshot =
        Snapshot { id: new_id(), created: now, workspace_id, base_id, hash, splitting, sources: Json(sources) };
    (base.snapshot_id, base.updated) = (snapshot.id.clone(), now);
    tx.insert(&snapshot).await?;
    tx.update(base).await?;
    audit::record(tx, who, now, "knowledge.changed", &base.id, json!({"name": base.name, "snapshotId": snapshot.id}))
        .await?;
    release::follow_knowledge(app, tx, who, &pinned(snapshot)).await
}

/// Its snapshots stay, as earlier versions and runs name them.
pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    who.need("knowledge:delete")?;
    let tx = app.begin().await?;
    let base: KnowledgeBase = find(&tx, who, BASE, id).await?;
    for flow in tx.every::<ServedFlow>(&who.workspace).await? {
        let (live, draft) = (tx.live(&flow).await?.map(|live| live.content.0), flow.draft.map(|draft| draft.0.content));
        if live.into_iter().chain(draft).filter_map(|content| content.knowledge).any(|pinned| pinned.base_id == id) {
            return Err(Error::conflict("IN_USE", format!("The flow {} uses this knowledge base.", flow.name)));
        }
    }
    tx.delete(&base).await?;
    audit::record(&tx, who, app.now(), "knowledge.deleted", id, json!({"name": base.name})).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

/// The current snapshot of the base that a flow names.
pub async fn pin(db: &Db, workspace: &str, name: &str) -> Result<Pinned> {
    let bases = db.every::<KnowledgeBase>(workspace).await?;
    let base = bases.iter().find(|base| base.name == name || base.id == name).ok_or_else(|| {
        Error::invalid(text::unknown("knowledge base", name, &bases.iter().map(|base| &base.name).collect::<Vec<_>>()))
    })?;
    Ok(pinned(current(db, base).await?))
}

fn pinned(snapshot: Snapshot) -> Pinned {
    Pinned { base_id: snapshot.base_id, snapshot_id: snapshot.id, hash: snapshot.hash }
}

async fn current(db: &Db, base: &KnowledgeBase) -> Result<Snapshot> {
    db.find(&base.workspace_id, &base.snapshot_id).await?.ok_or_else(|| Error::not_found("Snapshot"))
}

async fn view(db: &Db, base: KnowledgeBase) -> Result<BaseView> {
    let (created_date, updated_date) = (base.created.to_string(), base.updated.to_string());
    Ok(BaseView {
        snapshot: current(db, &base).await?.into(),
        id: base.id,
        name: base.name,
        created_date,
        updated_date,
    })
}
