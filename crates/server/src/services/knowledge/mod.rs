//! Knowledge bases. Every change makes a new snapshot, and no snapshot ever changes.

pub mod pipelines;
pub mod sources;

use std::collections::{BTreeMap, BTreeSet};
use std::future::ready;

use evalgate_core::knowledge::{Passage, Source, Splitting, snapshot_hash};
use evalgate_core::text;
use evalgate_store::{Db, Json, KnowledgeBase, ServedFlow, Snapshot, SourceText, Tx, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use self::sources::NewSource;
use super::flows::release;
use super::gate::lock;
use super::{Deleted, audit, find};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::paging::{Listing, Paging, StreamedListing};
use crate::permissions::Permission;
use crate::services::audit::Action;
use crate::services::catalog;
use crate::{Error, Result, input, revision};

const BASE: &str = "Knowledge base";
const AUDITED_NAMES: usize = 100;

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BaseChange {
    /// Flows refer to it by this name, which never changes.
    pub name: Option<String>,
    /// These documents replace all that are there.
    pub sources: Option<Vec<NewSource>>,
    /// Each replaces the source of its name, if there is one.
    #[serde(default)]
    pub add: Vec<NewSource>,
    #[serde(default)]
    pub remove: Vec<String>,
    /// The change starts from the snapshot with this id, in place of the current one.
    pub restore: Option<String>,
}

struct Edit {
    /// Whether the sources that are there go.
    replaces: bool,
    add: Vec<Source>,
    remove: Vec<String>,
    splitting: Option<Splitting>,
    restore: Option<String>,
}

impl BaseChange {
    async fn edit(self) -> Result<Edit> {
        let replaces = self.sources.is_some();
        let sent = self.sources.into_iter().flatten().chain(self.add).collect();
        Ok(Edit {
            replaces,
            add: sources::read_all(sent).await?,
            remove: self.remove,
            splitting: None,
            restore: self.restore,
        })
    }
}

#[derive(Serialize, ToSchema)]
pub struct SourceView {
    name: String,
    title: Option<String>,
    url: Option<String>,
    /// The text is Markdown, with the title and URL in its front matter.
    text: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct BaseView {
    pub id: String,
    pub name: String,
    pub snapshot: SnapshotView,
    /// Each source's name has the revision of its text.
    #[serde(default)]
    #[schema(required)]
    pub source_revisions: BTreeMap<String, String>,
    #[serde(default)]
    #[schema(required)]
    pub revision: String,
    pub created_date: String,
    pub updated_date: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SnapshotView {
    pub id: String,
    pub hash: String,
    pub sources: Vec<String>,
    pub created_date: String,
}

impl From<Snapshot> for SnapshotView {
    fn from(Snapshot { id, created, hash, sources, .. }: Snapshot) -> Self {
        Self { id, hash, sources: sources.0.into_keys().collect(), created_date: created.to_string() }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct SourceName {
    name: String,
    /// The default is the current snapshot.
    snapshot_id: Option<String>,
}

#[derive(Deserialize, IntoParams)]
pub struct Search {
    q: String,
    top: Option<u8>,
}

#[derive(Serialize, ToSchema)]
pub struct SearchResults {
    passages: Vec<Passage>,
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<BaseView>> {
    who.need(Permission::KnowledgeView)?;
    let db = app.db();
    let mut views = Vec::new();
    let (bases, total) = db.list::<KnowledgeBase>(&who.workspace, paging.page()?).await?;
    for base in bases {
        views.push(view(&db, base).await?);
    }
    Ok(paging.listing(views, total))
}

async fn viewable(app: &App, who: &Actor, id: &str) -> Result<KnowledgeBase> {
    who.need(Permission::KnowledgeView)?;
    find(&app.db(), who, BASE, id).await
}

pub async fn read(app: &App, who: &Actor, id: &str) -> Result<BaseView> {
    view(&app.db(), viewable(app, who, id).await?).await
}

pub async fn snapshots(app: &App, who: &Actor, id: &str, paging: Paging) -> Result<StreamedListing<SnapshotView>> {
    paging
        .stream(app.db().scroll_snapshots(&viewable(app, who, id).await?), |snapshot| ready(Ok(snapshot.into())))
        .await
}

async fn snapshot_of(db: &Db, base: &KnowledgeBase, id: &str) -> Result<Snapshot> {
    let found = db.find::<Snapshot>(&base.workspace_id, id).await?;
    found.filter(|snapshot| snapshot.base_id == base.id).ok_or_else(|| Error::not_found("Snapshot"))
}

pub async fn source(
    app: &App,
    who: &Actor,
    id: &str,
    SourceName { name, snapshot_id }: SourceName,
) -> Result<SourceView> {
    let base = viewable(app, who, id).await?;
    let snapshot = snapshot_of(&app.db(), &base, snapshot_id.as_ref().unwrap_or(&base.snapshot_id)).await?;
    let text_id = snapshot.sources.get(&name).ok_or_else(|| Error::not_found("Source"))?;
    let source = Source { text: find::<SourceText>(&app.db(), who, "Source", text_id).await?.text, name };
    let content = source.content();
    Ok(SourceView { name: source.name, title: content.title, url: content.url, text: source.text })
}

pub async fn search(app: &App, who: &Actor, id: &str, query: Search) -> Result<SearchResults> {
    let index = catalog::index(app, &who.workspace, &viewable(app, who, id).await?.snapshot_id).await?;
    Ok(SearchResults { passages: index.search(&query.q, query.top.unwrap_or(20).into()) })
}

pub async fn create(app: &App, who: &Actor, request: BaseChange) -> Result<BaseView> {
    who.need(Permission::KnowledgeCreate)?;
    let name = request.name.clone();
    let edit = request.edit().await?;
    let tx = app.begin().await?;
    let base = add(app, &tx, who, name.as_deref()).await?;
    conclude(app, tx, who, base, edit).await
}

/// It has no snapshot until it is saved.
async fn add(app: &App, tx: &Tx, who: &Actor, name: Option<&str>) -> Result<KnowledgeBase> {
    let name = input::name(name, BASE)?;
    let now = app.now();
    if tx.every::<KnowledgeBase>(&who.workspace).await?.iter().any(|other| other.name == name) {
        return Err(Error::conflict(ErrorCode::NameTaken, format!("There is a knowledge base named {name} already.")));
    }
    let workspace_id = who.workspace.clone();
    let snapshot_id = String::new();
    let base = KnowledgeBase { id: new_id(), created: now, updated: now, workspace_id, name, snapshot_id };
    tx.insert(&base).await?;
    Ok(base)
}

pub async fn update(app: &App, who: &Actor, id: &str, request: BaseChange) -> Result<BaseView> {
    who.need(Permission::KnowledgeUpdate)?;
    let name = request.name.clone();
    let edit = request.edit().await?;
    lock::survey_gates(app, &who.workspace).await?;
    let tx = app.begin().await?;
    let base: KnowledgeBase = find(&tx, who, BASE, id).await?;
    let current = view(&tx, base.clone()).await?;
    revision::check(who, &current.revision, &current)?;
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
    let before = tx.find::<Snapshot>(&who.workspace, &base.snapshot_id).await?;
    let now = app.now();
    let start = match &edit.restore {
        Some(id) => Some(snapshot_of(tx, base, id).await?),
        None => before.clone(),
    };
    let mut sources = start.as_ref().filter(|_| !edit.replaces).map(|kept| kept.sources.0.clone()).unwrap_or_default();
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
    let splitting = edit.splitting.or(start.map(|start| *start.splitting)).unwrap_or_default();
    let hash = snapshot_hash(sources.iter().map(|(name, id)| (name, SourceText::hash_in(id).to_owned())), splitting);
    if before.as_ref().is_some_and(|before| before.hash == hash) {
        return Ok(());
    }
    let workspace_id = who.workspace.clone();
    let base_id = base.id.clone();
    let splitting = Json(splitting);
    let snapshot =
        Snapshot { id: new_id(), created: now, workspace_id, base_id, hash, splitting, sources: Json(sources) };
    base.snapshot_id = snapshot.id.clone();
    base.updated = now;
    tx.insert(&snapshot).await?;
    tx.update(base).await?;
    let details =
        json!({"name": base.name, "snapshotId": snapshot.id, "sources": changed_names(before.as_ref(), &snapshot)});
    audit::record(tx, who, now, Action::KnowledgeChanged, &base.id, details).await?;
    let still_live = release::follow_knowledge(app, tx, who, &catalog::pinned(snapshot)).await?;
    if let Some(before) = before.filter(|before| !still_live.contains(&before.id)) {
        app.indexes.forget(&before.id);
    }
    Ok(())
}

/// The first of the sources that were added, edited or removed.
fn changed_names(before: Option<&Snapshot>, after: &Snapshot) -> Vec<String> {
    let earlier = |name: &String| before.and_then(|before| before.sources.get(name));
    let names: BTreeSet<&String> = before.into_iter().chain([after]).flat_map(|it| it.sources.keys()).collect();
    names.into_iter().filter(|name| earlier(name) != after.sources.get(*name)).take(AUDITED_NAMES).cloned().collect()
}

/// The names of the flows whose Live version or draft searches this base.
pub async fn users(db: &Db, base: &KnowledgeBase) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for flow in db.every::<ServedFlow>(&base.workspace_id).await? {
        let live = db.live(&flow).await?.map(|live| live.content.0);
        let draft = flow.draft.map(|draft| draft.0.content);
        if live.into_iter().chain(draft).filter_map(|content| content.knowledge).any(|pinned| pinned.base_id == base.id)
        {
            names.push(flow.name);
        }
    }
    Ok(names)
}

/// Its snapshots stay, as earlier versions and runs name them.
pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    who.need(Permission::KnowledgeDelete)?;
    let tx = app.begin().await?;
    let base: KnowledgeBase = find(&tx, who, BASE, id).await?;
    if let Some(flow) = users(&tx, &base).await?.first() {
        return Err(Error::conflict(ErrorCode::InUse, format!("The flow {flow} uses this knowledge base.")));
    }
    tx.delete(&base).await?;
    audit::record(&tx, who, app.now(), Action::KnowledgeDeleted, id, json!({"name": base.name})).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

async fn view(db: &Db, base: KnowledgeBase) -> Result<BaseView> {
    let created_date = base.created.to_string();
    let updated_date = base.updated.to_string();
    let snapshot = catalog::current_snapshot(db, &base).await?;
    Ok(BaseView {
        source_revisions: snapshot
            .sources
            .iter()
            .map(|(name, text_id)| (name.clone(), revision::of(text_id)))
            .collect(),
        revision: revision::of(&snapshot.hash),
        snapshot: snapshot.into(),
        id: base.id,
        name: base.name,
        created_date,
        updated_date,
    })
}
