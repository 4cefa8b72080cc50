//! The organization's workspaces.

use evalgate_core::connection::ModelRef;
use evalgate_store::{DEFAULT_WORKSPACE, Db, ServedFlow, Timestamp, Tx, Workspace, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::paging::{Listing, Paging};
use crate::permissions::Permission;
use crate::services::audit::Action;
use crate::services::catalog::Connections;
use crate::services::gate::lock::{self, Part};
use crate::services::{Deleted, audit};
use crate::{Error, Result, input, revision};

#[derive(Deserialize, ToSchema)]
pub struct NewWorkspace {
    name: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WorkspaceChange {
    name: Option<String>,
    /// The judge is written as `connection/model`. Null means none.
    #[serde(default, deserialize_with = "input::present")]
    default_judge: Option<Option<ModelRef>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceView {
    id: String,
    name: String,
    default_judge: Option<String>,
    /// The first workspace cannot be deleted.
    is_first: bool,
    revision: String,
    created_date: String,
}

impl From<Workspace> for WorkspaceView {
    fn from(Workspace { id, created, name, default_judge }: Workspace) -> Self {
        Self {
            is_first: id == DEFAULT_WORKSPACE,
            revision: revision::of(&(&name, &default_judge)),
            id,
            name,
            default_judge,
            created_date: created.to_string(),
        }
    }
}

/// Those that the caller belongs to.
pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<WorkspaceView>> {
    let db = app.db();
    let mut views = Vec::new();
    for workspace in db.workspaces().await? {
        match who.moved_to(&db, &workspace.id).await {
            Ok(_) => views.push(workspace.into()),
            Err(error) if error.is_internal() => return Err(error),
            Err(_) => {}
        }
    }
    paging.slice(views)
}

pub async fn create(app: &App, who: &Actor, request: NewWorkspace) -> Result<WorkspaceView> {
    who.need_owner("create a workspace")?;
    let tx = app.begin().await?;
    let workspace = add(&tx, request.name.as_deref(), app.now()).await?;
    audit::record(&tx, who, app.now(), Action::WorkspaceCreated, &workspace.id, json!({"name": workspace.name}))
        .await?;
    tx.commit().await?;
    Ok(workspace.into())
}

pub async fn add(tx: &Tx, name: Option<&str>, now: Timestamp) -> Result<Workspace> {
    let workspace = Workspace { id: new_id(), created: now, name: free_name(tx, name, "").await?, default_judge: None };
    tx.insert(&workspace).await?;
    Ok(workspace)
}

async fn free_name(db: &Db, written: Option<&str>, own_id: &str) -> Result<String> {
    let name = input::name(written, "Workspace")?;
    if db.workspaces().await?.iter().any(|other| other.id != own_id && other.name.eq_ignore_ascii_case(&name)) {
        return Err(Error::conflict(ErrorCode::NameTaken, format!("There is a workspace named {name} already.")));
    }
    Ok(name)
}

pub async fn update(app: &App, who: &Actor, id: &str, request: WorkspaceChange) -> Result<WorkspaceView> {
    let tx = app.begin().await?;
    let who = &who.moved_to(&tx, id).await?;
    who.need(Permission::EvaluatorsUpdate)?;
    let mut workspace = tx.workspace(id).await?.ok_or_else(|| Error::not_found("Workspace"))?;
    let current = WorkspaceView::from(workspace.clone());
    revision::check(who, &current.revision, &current)?;
    if let Some(name) = request.name.filter(|name| *name != workspace.name) {
        who.need_owner("rename a workspace")?;
        workspace.name = free_name(&tx, Some(&name), id).await?;
    }
    if let Some(judge) =
        request.default_judge.filter(|judge| judge.clone().map(String::from) != workspace.default_judge)
    {
        lock::protect(app, &tx, who, Part::DefaultJudge).await?;
        Connections::of(app, &tx, id).await?.check_models(judge.iter())?;
        workspace.default_judge = judge.map(String::from);
    }
    tx.update(&workspace).await?;
    let details = json!({"name": workspace.name, "defaultJudge": workspace.default_judge});
    audit::record(&tx, who, app.now(), Action::WorkspaceChanged, id, details).await?;
    tx.commit().await?;
    Ok(workspace.into())
}

pub async fn refuse_deletion(db: &Db, who: &Actor, id: &str) -> Result<()> {
    if id == DEFAULT_WORKSPACE || id == who.workspace {
        return Err(Error::invalid("The first workspace, and the one that you are in, cannot be deleted."));
    }
    let has_connections = db.usable_credentials(id).await?.iter().any(|credential| credential.workspace_id == id);
    if has_connections || !db.every::<ServedFlow>(id).await?.is_empty() {
        return Err(Error::conflict(ErrorCode::InUse, "This workspace has flows or connections. Delete them first."));
    }
    Ok(())
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    who.need_owner("delete a workspace")?;
    let tx = app.begin().await?;
    let workspace = tx.workspace(id).await?.ok_or_else(|| Error::not_found("Workspace"))?;
    refuse_deletion(&tx, who, id).await?;
    tx.discard_workspace(&workspace).await?;
    audit::record(&tx, who, app.now(), Action::WorkspaceDeleted, id, json!({"name": workspace.name})).await?;
    tx.commit().await?;
    app.discarded.notify_one();
    Ok(Deleted::ONE)
}
