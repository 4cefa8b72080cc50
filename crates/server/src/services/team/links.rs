//! One-time links: the one that creates the owner, and invitations.

use evalgate_store::{DEFAULT_WORKSPACE, Db, Token, Tx};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::accounts::{self, SignedIn};
use super::{members, roles};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::permissions::Permission;
use crate::services::audit::Action;
use crate::services::{Deleted, audit};
use crate::{Error, Result, vault};

/// What a one-time link is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", const_into_str)]
pub enum LinkPurpose {
    Setup,
    Invitation,
    SignIn,
}

const SETUP: &str = LinkPurpose::Setup.into_str();
pub(super) const INVITATION: &str = LinkPurpose::Invitation.into_str();
const LINK_SECONDS: i64 = 7 * 86_400;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewInvitation {
    email: String,
    role_id: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InvitationView {
    id: String,
    email: Option<String>,
    role_id: Option<String>,
    expires_date: String,
    /// The link is shown only once. Pass it on to the person.
    link: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct Acceptance {
    pub token: String,
    /// Only the owner gives an address. An invitation has its own.
    pub email: Option<String>,
    pub name: Option<String>,
    /// A new one, or that of the account which the invited person has already.
    pub password: String,
}

pub(super) fn new_token(app: &App, purpose: &str, seconds: i64) -> (String, Token) {
    let secret = vault::new_secret();
    let created = app.now();
    let id = vault::digest(&secret);
    let expires = created.plus_seconds(seconds);
    (
        secret,
        Token {
            id,
            created,
            purpose: purpose.to_owned(),
            expires,
            email: None,
            workspace_id: None,
            role_id: None,
            issuer: None,
        },
    )
}

pub(super) fn link(app: &App, secret: &str) -> String {
    format!("{}/welcome?token={secret}", app.url)
}

pub async fn for_setup(app: &App) -> Result<Option<String>> {
    let tx = app.begin().await?;
    tx.revoke_tokens(SETUP, None).await?;
    let made = tx.owner().await?.is_none().then(|| new_token(app, SETUP, LINK_SECONDS));
    if let Some((_, token)) = &made {
        tx.insert(token).await?;
    }
    tx.commit().await?;
    Ok(made.map(|(secret, _)| link(app, &secret)))
}

pub async fn invite(app: &App, who: &Actor, request: NewInvitation) -> Result<InvitationView> {
    who.need(Permission::UsersManage)?;
    let email = accounts::email(&request.email)?;
    let tx = app.begin().await?;
    let role = roles::find(&tx, &who.workspace, &request.role_id).await?;
    who.need_all(&role.permissions)?;
    if let Some(user) = tx.user_by_email(&email).await? {
        members::refuse_member(&tx, &who.workspace, &user).await?;
    }
    let (secret, token) = new_token(app, INVITATION, LINK_SECONDS);
    let workspace_id = Some(who.workspace.clone());
    let issuer = Some(who.label());
    let token = Token { email: Some(email), workspace_id, role_id: Some(role.id), issuer, ..token };
    tx.insert(&token).await?;
    audit::record(
        &tx,
        who,
        app.now(),
        Action::MemberInvited,
        &token.id,
        json!({"email": token.email, "role": role.name}),
    )
    .await?;
    tx.commit().await?;
    Ok(InvitationView { link: Some(link(app, &secret)), ..view(token) })
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<InvitationView>> {
    who.need(Permission::UsersManage)?;
    paging.slice(app.db().tokens(&who.workspace, INVITATION, app.now()).await?.into_iter().map(view).collect())
}

pub async fn revoke(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    who.need(Permission::UsersManage)?;
    let tx = app.begin().await?;
    let token = tx.tokens(&who.workspace, INVITATION, app.now()).await?.into_iter().find(|token| token.id == id);
    let token = token.ok_or_else(|| Error::not_found("Invitation"))?;
    tx.delete(&token).await?;
    audit::record(&tx, who, app.now(), Action::InvitationRevoked, id, json!({"email": token.email})).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

/// Whoever loses rights must not get them back through an invitation that they kept.
pub(super) async fn revoke_for_and_by(app: &App, tx: &Tx, workspace: &str, email: &str) -> Result<()> {
    for token in tx.tokens(workspace, INVITATION, app.now()).await? {
        if [token.email.as_deref(), token.issuer.as_deref()].contains(&Some(email)) {
            tx.delete(&token).await?;
        }
    }
    Ok(())
}

fn view(token: Token) -> InvitationView {
    let expires_date = token.expires.to_string();
    InvitationView { id: token.id, email: token.email, role_id: token.role_id, expires_date, link: None }
}

/// A link that is still good. It has an email unless it creates the owner.
pub async fn open(app: &App, db: &Db, secret: &str) -> Result<Token> {
    let token = db.token(&vault::digest(secret), app.now()).await?;
    let token = token.filter(|token| [SETUP, INVITATION].contains(&token.purpose.as_str()));
    token.ok_or_else(spent)
}

pub(super) fn spent() -> Error {
    Error::unauthenticated("This link has been used, or has expired. Ask for a new one.")
}

pub async fn accept(app: &App, address: &str, request: Acceptance) -> Result<SignedIn> {
    let token = open(app, &app.db(), &request.token).await?;
    let email = accounts::email(token.email.as_deref().or(request.email.as_deref()).unwrap_or_default())?;
    // Whoever invites holds the link too, so the link alone must not open an account that exists.
    let (known, hash) = match app.db().user_by_email(&email).await? {
        Some(_) if token.purpose == INVITATION => {
            (Some(accounts::verify(app, address, &email, request.password).await?), String::new())
        }
        _ => (None, accounts::new_hash(&request.password).await?),
    };
    let tx = app.begin().await?;
    let now = app.now();
    tx.delete(&open(app, &tx, &request.token).await?).await?;
    let user = match known {
        Some(user) => user,
        None => accounts::create(&tx, &email, request.name.as_deref(), hash, token.purpose == SETUP, now).await?,
    };
    let workspace = token.workspace_id.as_deref().unwrap_or(DEFAULT_WORKSPACE);
    tx.workspace(workspace).await?.ok_or_else(|| Error::not_found("Workspace"))?;
    if let Some(role) = &token.role_id {
        members::join(&tx, workspace, &user, role, now).await?;
    }
    let details = json!({"email": email, "role": token.role_id.as_deref().unwrap_or("owner")});
    audit::record(&tx, &Actor::system("link", workspace), now, Action::MemberAdded, &user.id, details).await?;
    let signed_in = accounts::begin_session(app, &tx, user, workspace).await?;
    tx.commit().await?;
    Ok(signed_in)
}
