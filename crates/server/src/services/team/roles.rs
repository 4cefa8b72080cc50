//! Roles: the three that are built in, and a workspace's own.

use evalgate_core::text;
use evalgate_store::{Db, Json, Member, Role, Tx, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::links::INVITATION;
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::paging::{Listing, Paging};
use crate::permissions::{self, Permission, Permissions};
use crate::services::audit::Action;
use crate::services::{self, Deleted, audit};
use crate::{Error, Result, input, revision};

#[derive(Deserialize, ToSchema)]
pub struct RoleChange {
    name: Option<String>,
    #[serde(default, deserialize_with = "input::given_list")]
    #[schema(value_type = Option<Vec<Permission>>)]
    permissions: Option<Vec<String>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoleView {
    pub id: String,
    pub name: String,
    #[schema(value_type = Vec<Permission>)]
    pub permissions: Permissions,
    built_in: bool,
    revision: String,
}

impl From<Role> for RoleView {
    fn from(role: Role) -> Self {
        Self {
            revision: revision::of(&(&role.name, &*role.permissions)),
            id: role.id,
            name: role.name,
            permissions: permissions::of_stored(&role.permissions),
            built_in: false,
        }
    }
}

async fn all(db: &Db, workspace: &str) -> Result<Vec<RoleView>> {
    let built_in = permissions::built_in_roles().map(|(id, name, permissions)| RoleView {
        id: id.into(),
        name: name.into(),
        permissions,
        built_in: true,
        revision: id.into(),
    });
    Ok(built_in.into_iter().chain(db.every::<Role>(workspace).await?.into_iter().map(RoleView::from)).collect())
}

pub async fn find(db: &Db, workspace: &str, id: &str) -> Result<RoleView> {
    all(db, workspace).await?.into_iter().find(|role| role.id == id).ok_or_else(|| Error::not_found("Role"))
}

pub async fn named(db: &Db, workspace: &str, name: &str) -> Result<RoleView> {
    let roles = all(db, workspace).await?;
    let refusal = text::unknown("role", name, &roles.iter().map(|role| &role.name).collect::<Vec<_>>());
    roles
        .into_iter()
        .find(|role| role.id == name || role.name.eq_ignore_ascii_case(name))
        .ok_or(Error::invalid(refusal))
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<RoleView>> {
    who.need_any(&[Permission::RolesManage, Permission::UsersManage])?;
    paging.slice(all(&app.db(), &who.workspace).await?)
}

pub async fn create(app: &App, who: &Actor, request: RoleChange) -> Result<RoleView> {
    who.need(Permission::RolesManage)?;
    let tx = app.begin().await?;
    let workspace_id = who.workspace.clone();
    let blank =
        Role { id: new_id(), created: app.now(), workspace_id, name: String::new(), permissions: Json::default() };
    tx.insert(&blank).await?;
    save(app, tx, who, blank, request, Action::RoleCreated).await
}

pub async fn update(app: &App, who: &Actor, id: &str, request: RoleChange) -> Result<RoleView> {
    let tx = app.begin().await?;
    let role = manageable(&tx, who, id).await?;
    let current = RoleView::from(role.clone());
    revision::check(who, &current.revision, &current)?;
    save(app, tx, who, role, request, Action::RoleChanged).await
}

async fn save(app: &App, tx: Tx, who: &Actor, mut role: Role, request: RoleChange, action: Action) -> Result<RoleView> {
    role.name = input::name(request.name.as_deref().or(Some(&role.name)), "Role")?;
    let is_namesake = |other: &RoleView| other.id != role.id && other.name.eq_ignore_ascii_case(&role.name);
    if all(&tx, &who.workspace).await?.iter().any(is_namesake) {
        return Err(Error::conflict(ErrorCode::NameTaken, format!("There is a role named {} already.", role.name)));
    }
    let granted = permissions::parse(request.permissions.as_ref().unwrap_or(&role.permissions))?;
    who.need_all(&granted)?;
    role.permissions = Json(permissions::keys(&granted));
    tx.update(&role).await?;
    audit::record(&tx, who, app.now(), action, &role.id, json!({"name": role.name, "permissions": *role.permissions}))
        .await?;
    tx.commit().await?;
    Ok(role.into())
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    let tx = app.begin().await?;
    let role = manageable(&tx, who, id).await?;
    let held = tx.every::<Member>(&who.workspace).await?.into_iter().map(|member| member.role_id);
    let promised =
        tx.tokens(&who.workspace, INVITATION, app.now()).await?.into_iter().filter_map(|token| token.role_id);
    if held.chain(promised).any(|role_id| role_id == id) {
        return Err(Error::conflict(
            ErrorCode::InUse,
            "A member or an invitation has this role. Give them another first.",
        ));
    }
    tx.delete(&role).await?;
    audit::record(&tx, who, app.now(), Action::RoleDeleted, id, json!({"name": role.name})).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

async fn manageable(db: &Db, who: &Actor, id: &str) -> Result<Role> {
    who.need(Permission::RolesManage)?;
    let role = find(db, &who.workspace, id).await?;
    if role.built_in {
        return Err(Error::invalid("A built-in role cannot be changed. Make a role of your own."));
    }
    who.need_all(&role.permissions)?;
    services::find(db, who, "Role", id).await
}
