//! Who belongs to a workspace, and in which role.

use evalgate_store::{Db, Member, Timestamp, Tx, User, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use super::{keys, links, roles};
use crate::access::{Actor, key_label};
use crate::app::App;
use crate::error::ErrorCode;
use crate::paging::{Listing, Paging};
use crate::permissions::Permission;
use crate::services::audit::Action;
use crate::services::{Deleted, audit, find};
use crate::{Error, Result, revision};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MemberChange {
    role_id: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MemberView {
    id: String,
    pub email: String,
    name: String,
    role_id: String,
    revision: String,
    created_date: String,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
pub struct Removal {
    /// The ids of the API keys that the member made and that go with them, with commas between.
    revoke_keys: Option<String>,
}

pub(super) async fn refuse_member(db: &Db, workspace: &str, user: &User) -> Result<()> {
    if user.is_owner || db.member(workspace, &user.id).await?.is_some() {
        return Err(Error::conflict(
            ErrorCode::AlreadyMember,
            format!("{} belongs to this workspace already.", user.email),
        ));
    }
    Ok(())
}

pub async fn join(tx: &Tx, workspace: &str, user: &User, role_id: &str, now: Timestamp) -> Result<()> {
    refuse_member(tx, workspace, user).await?;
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
    let current = view(&tx, member.clone()).await?;
    revision::check(who, &current.revision, &current)?;
    let role = roles::find(&tx, &who.workspace, &request.role_id).await?;
    who.need_all(&role.permissions)?;
    let member = Member { role_id: role.id, ..member };
    tx.update(&member).await?;
    let view = view(&tx, member).await?;
    links::revoke_for_and_by(app, &tx, &who.workspace, &view.email).await?;
    audit::record(&tx, who, app.now(), Action::MemberChanged, id, json!({"email": view.email, "role": role.name}))
        .await?;
    tx.commit().await?;
    Ok(view)
}

pub async fn remove(app: &App, who: &Actor, id: &str, removal: Removal) -> Result<Deleted> {
    let tx = app.begin().await?;
    let member = manageable(&tx, who, id).await?;
    tx.delete(&member).await?;
    let email = view(&tx, member).await?.email;
    let own_keys = keys::made_by(&tx, &who.workspace, &email).await?;
    for key_id in removal.revoke_keys.iter().flat_map(|ids| ids.split(',')) {
        if own_keys.iter().all(|key| key.id != key_id) {
            return Err(Error::invalid(format!(
                "Nothing was removed: `revokeKeys` names a key that {email} did not make."
            )));
        }
        let key = keys::revoke(app, &tx, who, key_id).await?;
        links::revoke_for_and_by(app, &tx, &who.workspace, &key_label(&key.name)).await?;
    }
    links::revoke_for_and_by(app, &tx, &who.workspace, &email).await?;
    audit::record(&tx, who, app.now(), Action::MemberRemoved, id, json!({"email": email})).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

pub async fn manageable(db: &Db, who: &Actor, id: &str) -> Result<Member> {
    who.need(Permission::UsersManage)?;
    let member: Member = find(db, who, "Member", id).await?;
    who.need_all(&roles::find(db, &who.workspace, &member.role_id).await?.permissions)?;
    Ok(member)
}

pub async fn view(db: &Db, member: Member) -> Result<MemberView> {
    let User { email, name, .. } = db.user(&member.user_id).await?.ok_or_else(|| Error::not_found("Member"))?;
    Ok(MemberView {
        revision: revision::of(&member.role_id),
        id: member.id,
        email,
        name,
        role_id: member.role_id,
        created_date: member.created.to_string(),
    })
}
