//! Who belongs to a workspace, and in which role.

use evalgate_store::{Db, Member, Timestamp, Tx, User, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::{links, roles};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::paging::{Listing, Paging};
use crate::permissions::Permission;
use crate::services::{Deleted, audit, find};
use crate::{Error, Result};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MemberChange {
    role_id: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MemberView {
    id: String,
    email: String,
    name: String,
    role_id: String,
    created_date: String,
}

pub async fn join(tx: &Tx, workspace: &str, user: &User, role_id: &str, now: Timestamp) -> Result<()> {
    if user.is_owner || tx.member(workspace, &user.id).await?.is_some() {
        return Err(Error::conflict(
            ErrorCode::AlreadyMember,
            format!("{} belongs to this workspace already.", user.email),
        ));
    }
    let workspace_id = workspace.to_owned();
    let user_id = user.id.clone();
    let role_id = role_id.to_owned();
    Ok(tx.insert(&Member { id: new_id(), created: now, workspace_id, user_id, role_id }).await?)
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<MemberView>> {
    who.need(Permission::UsersManage)?;
    let db = app.db();
    let mut views = Vec::new();
    let (members, total) = db.list::<Member>(&who.workspace, paging.page()?).await?;
    for member in members {
        views.push(view(&db, member).await?);
    }
    Ok(paging.listing(views, total))
}

pub async fn update(app: &App, who: &Actor, id: &str, request: MemberChange) -> Result<MemberView> {
    let tx = app.begin().await?;
    let member = manageable(&tx, who, id).await?;
    let role = roles::find(&tx, &who.workspace, &request.role_id).await?;
    who.need_all(&role.permissions)?;
    let member = Member { role_id: role.id, ..member };
    tx.update(&member).await?;
    let view = view(&tx, member).await?;
    links::revoke_for_and_by(app, &tx, &who.workspace, &view.email).await?;
    audit::record(&tx, who, app.now(), "member.changed", id, json!({"email": view.email, "role": role.name})).await?;
    tx.commit().await?;
    Ok(view)
}

pub async fn remove(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    let tx = app.begin().await?;
    let member = manageable(&tx, who, id).await?;
    tx.delete(&member).await?;
    let email = view(&tx, member).await?.email;
    links::revoke_for_and_by(app, &tx, &who.workspace, &email).await?;
    audit::record(&tx, who, app.now(), "member.removed", id, json!({"email": email})).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

async fn manageable(db: &Db, who: &Actor, id: &str) -> Result<Member> {
    who.need(Permission::UsersManage)?;
    let member: Member = find(db, who, "Member", id).await?;
    who.need_all(&roles::find(db, &who.workspace, &member.role_id).await?.permissions)?;
    Ok(member)
}

async fn view(db: &Db, member: Member) -> Result<MemberView> {
    let User { email, name, .. } = db.user(&member.user_id).await?.ok_or_else(|| Error::not_found("Member"))?;
    Ok(MemberView { id: member.id, email, name, role_id: member.role_id, created_date: member.created.to_string() })
}
