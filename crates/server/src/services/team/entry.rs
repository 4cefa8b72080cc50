//! What the web app asks before anyone is signed in, and the link that signs in without a password.

use evalgate_store::{DEFAULT_WORKSPACE, Db, Token};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::accounts::{self, Me, SignedIn};
use super::links::{self, LinkPurpose};
use crate::access::Caller;
use crate::app::App;
use crate::{Result, vault};

const SIGN_IN: &str = LinkPurpose::SignIn.into_str();
const SIGN_IN_SECONDS: i64 = 86_400;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    /// It is null for someone who is not signed in.
    me: Option<Me>,
    /// The set-up link has not been used yet.
    needs_owner: bool,
    /// This is `evalgate view`, which has no accounts.
    #[serde(skip_serializing_if = "evalgate_core::text::is_false")]
    is_viewer: bool,
}

#[derive(Deserialize, ToSchema)]
pub struct Link {
    token: String,
}

#[derive(Serialize, ToSchema)]
pub struct LinkView {
    #[schema(value_type = LinkPurpose)]
    purpose: String,
    /// A `setup` link has no email address.
    email: Option<String>,
}

pub async fn session(app: &App, caller: Caller) -> Result<Session> {
    let me = match caller.actor {
        Ok(who) => Some(accounts::me(app, &who).await?),
        Err(error) if error.is_internal() => return Err(error),
        Err(_) => None,
    };
    Ok(Session { me, needs_owner: app.db().owner().await?.is_none(), is_viewer: app.config.viewer_key.is_some() })
}

/// Does not use the link up.
pub async fn describe_link(app: &App, link: Link) -> Result<LinkView> {
    let token = match find_sign_in(app, &app.db(), &link).await? {
        Some(token) => token,
        None => links::open(app, &app.db(), &link.token).await?,
    };
    Ok(LinkView { purpose: token.purpose, email: token.email })
}

/// No route leads here: whoever holds this link is that person.
pub async fn sign_in_link(app: &App, email: &str) -> Result<String> {
    let (secret, token) = links::new_token(app, SIGN_IN, SIGN_IN_SECONDS);
    let tx = app.begin().await?;
    tx.insert(&Token { email: Some(accounts::email(email)?), ..token }).await?;
    tx.commit().await?;
    Ok(links::link(app, &secret))
}

pub async fn enter(app: &App, link: Link) -> Result<SignedIn> {
    // A stranger's guess must not take the one writer.
    find_sign_in(app, &app.db(), &link).await?.ok_or_else(links::spent)?;
    let tx = app.begin().await?;
    let token = find_sign_in(app, &tx, &link).await?.ok_or_else(links::spent)?;
    tx.delete(&token).await?;
    let user = tx.user_by_email(&token.email.unwrap_or_default()).await?.ok_or_else(links::spent)?;
    let signed_in = accounts::begin_session(app, &tx, user, DEFAULT_WORKSPACE).await?;
    tx.commit().await?;
    Ok(signed_in)
}

async fn find_sign_in(app: &App, db: &Db, link: &Link) -> Result<Option<Token>> {
    Ok(db.token(&vault::digest(&link.token), app.now()).await?.filter(|token| token.purpose == SIGN_IN))
}
