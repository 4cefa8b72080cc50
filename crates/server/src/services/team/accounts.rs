//! Accounts, and signing in and out.

use evalgate_store::{DEFAULT_WORKSPACE, Timestamp, Token, Tx, User, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::links;
use crate::access::{Actor, Identity};
use crate::app::App;
use crate::error::ErrorCode;
use crate::permissions::Permission;
use crate::services::audit::{self, Action};
use crate::{Error, Result, input, vault};

const SESSION: &str = "session";
pub const SESSION_SECONDS: i64 = 14 * 86_400;
const PASSWORD_LENGTHS: std::ops::RangeInclusive<usize> = 8..=1024;

#[derive(Deserialize, ToSchema)]
pub struct SignIn {
    email: String,
    password: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewPassword {
    current_password: String,
    new_password: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceSwitch {
    workspace_id: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Me {
    name: String,
    email: Option<String>,
    is_owner: bool,
    workspace_id: String,
    permissions: Vec<Permission>,
    /// With a cookie, every request that changes something sends this as `X-CSRF-Token`.
    csrf_token: Option<String>,
}

/// The secret goes into a cookie.
pub struct SignedIn {
    pub secret: String,
    pub me: Me,
}

pub async fn sign_in(app: &App, address: &str, request: SignIn) -> Result<SignedIn> {
    let user = verify(app, address, &request.email.trim().to_lowercase(), request.password).await?;
    let tx = app.begin().await?;
    let workspace = match tx.memberships(&user).await?.into_iter().next() {
        _ if user.is_owner => DEFAULT_WORKSPACE.to_owned(),
        Some(member) => member.workspace_id,
        None => return Err(Error::forbidden("You belong to no workspace. Ask for an invitation.")),
    };
    let signed_in = begin_session(app, &tx, user, &workspace).await?;
    tx.commit().await?;
    Ok(signed_in)
}

/// Failed attempts are limited for the account, and for the address whichever account it tries.
pub(super) async fn verify(app: &App, address: &str, email: &str, password: String) -> Result<User> {
    let limits = [(format!("address {address}"), 50), (format!("account {}", vault::digest(email)), 5)];
    for (key, most) in &limits {
        app.throttle.admit(key, *most, 300, app.now()).await?;
    }
    let user = app.db().user_by_email(email).await?;
    let is_right = vault::is_password(password, user.as_ref().map(|user| user.password_hash.clone())).await?;
    let user = user.filter(|_| is_right).ok_or_else(wrong_password)?;
    for (key, _) in &limits {
        app.throttle.refund(key).await?;
    }
    Ok(user)
}

fn wrong_password() -> Error {
    Error::unauthenticated("The email or the password is wrong.")
}

pub(super) async fn begin_session(app: &App, tx: &Tx, user: User, workspace: &str) -> Result<SignedIn> {
    // A reset may have come between checking the password and this transaction.
    if tx.user(&user.id).await?.is_none_or(|now| now.password_hash != user.password_hash) {
        return Err(wrong_password());
    }
    let (secret, token) = links::new_token(app, SESSION, SESSION_SECONDS);
    let token = Token { email: Some(user.email.clone()), workspace_id: Some(workspace.to_owned()), ..token };
    tx.insert(&token).await?;
    let who = Actor::of_user(tx, user, token.id, workspace).await?.ok_or_else(|| Error::not_found("Workspace"))?;
    Ok(SignedIn { secret, me: describe(&who) })
}

pub async fn of_session(app: &App, secret: &str) -> Result<Actor> {
    let db = app.db();
    let ended = || Error::unauthenticated("Your sign-in has ended. Sign in again.");
    let token =
        db.token(&vault::digest(secret), app.now()).await?.filter(|it| it.purpose == SESSION).ok_or_else(ended)?;
    let user = db.user_by_email(&token.email.unwrap_or_default()).await?.ok_or_else(ended)?;
    Actor::of_user(&db, user, token.id, &token.workspace_id.unwrap_or_default()).await?.ok_or_else(ended)
}

pub fn csrf_token(who: &Actor) -> Option<String> {
    person(who).ok().map(|(_, session)| vault::digest(&format!("csrf {session}")))
}

pub async fn me(_: &App, who: &Actor) -> Result<Me> {
    Ok(describe(who))
}

fn describe(who: &Actor) -> Me {
    let user = person(who).ok().map(|(user, _)| user);
    Me {
        name: user.map_or_else(|| who.label(), |user| user.name.clone()),
        email: user.map(|user| user.email.clone()),
        is_owner: who.is_owner(),
        workspace_id: who.workspace.clone(),
        permissions: who.permissions.iter().copied().collect(),
        csrf_token: csrf_token(who),
    }
}

fn person(who: &Actor) -> Result<(&User, &str)> {
    match &who.identity {
        Identity::User { user, session } => Ok((user, session)),
        Identity::Key { .. } | Identity::System(_) => Err(Error::forbidden("This is for people who are signed in.")),
    }
}

pub async fn switch(app: &App, who: &Actor, request: WorkspaceSwitch) -> Result<Me> {
    let session = person(who)?.1;
    let tx = app.begin().await?;
    let moved = who.moved_to(&tx, &request.workspace_id).await?;
    if let Some(token) = tx.token(session, app.now()).await? {
        tx.update(&Token { workspace_id: Some(request.workspace_id), ..token }).await?;
    }
    tx.commit().await?;
    Ok(describe(&moved))
}

pub async fn sign_out(app: &App, who: &Actor) -> Result<()> {
    let session = person(who)?.1;
    let tx = app.begin().await?;
    if let Some(token) = tx.token(session, app.now()).await? {
        tx.delete(&token).await?;
    }
    Ok(tx.commit().await?)
}

/// Ends every sign-in of theirs, and begins a new one.
pub async fn change_password(app: &App, who: &Actor, address: &str, request: NewPassword) -> Result<SignedIn> {
    let user = verify(app, address, &person(who)?.0.email, request.current_password).await?;
    let hash = new_hash(&request.new_password).await?;
    let tx = app.begin().await?;
    for workspace in input::distinct(
        tx.memberships(&user).await?.into_iter().map(|it| it.workspace_id).chain([who.workspace.clone()]).collect(),
    ) {
        audit::record(
            &tx,
            &who.seen_in(&workspace),
            app.now(),
            Action::PasswordChanged,
            &user.id,
            json!({"email": user.email}),
        )
        .await?;
    }
    let signed_in = begin_session(app, &tx, set_password(&tx, user, hash).await?, &who.workspace).await?;
    tx.commit().await?;
    Ok(signed_in)
}

pub async fn set_password(tx: &Tx, user: User, password_hash: String) -> Result<User> {
    let user = User { password_hash, ..user };
    tx.update(&user).await?;
    tx.revoke_tokens(SESSION, Some(&user.email)).await?;
    Ok(user)
}

pub async fn create(
    tx: &Tx,
    email: &str,
    name: Option<&str>,
    password_hash: String,
    is_owner: bool,
    now: Timestamp,
) -> Result<User> {
    if is_owner && let Some(owner) = tx.owner().await? {
        return Err(Error::conflict(ErrorCode::OwnerExists, format!("There is an owner already: {}.", owner.email)));
    }
    if tx.user_by_email(email).await?.is_some() {
        return Err(Error::conflict(ErrorCode::AccountExists, format!("{email} has an account already.")));
    }
    let name = input::name(name.filter(|name| !name.trim().is_empty()).or(email.split('@').next()), "Your")?;
    let user = User { id: new_id(), created: now, email: email.to_owned(), name, password_hash, is_owner };
    tx.insert(&user).await?;
    Ok(user)
}

pub fn email(written: &str) -> Result<String> {
    let email = written.trim().to_lowercase();
    let is_whole = email.split_once('@').is_some_and(|(name, host)| !name.is_empty() && !host.is_empty());
    if is_whole && email.len() <= 254 && !email.contains(|c: char| c.is_whitespace() || c.is_control()) {
        Ok(email)
    } else {
        Err(Error::invalid("That is not an email address."))
    }
}

pub async fn new_hash(password: &str) -> Result<String> {
    if !PASSWORD_LENGTHS.contains(&password.chars().count()) {
        let (least, most) = PASSWORD_LENGTHS.into_inner();
        return Err(Error::invalid(format!("A password needs {least} to {most} characters.")));
    }
    vault::hash_password(password.to_owned()).await
}
