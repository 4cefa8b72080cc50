//! What an operator does straight on the store, with or without a server running.

mod rotation;

use evalgate_store::{DEFAULT_WORKSPACE, Db, Store, Timestamp, Tx, Workspace};
use serde_json::json;

pub use self::rotation::{Rotated, rotate_key};
use crate::access::Actor;
use crate::services::audit;
use crate::services::audit::Action;
use crate::services::team::{accounts, keys, members, roles, workspaces};
use crate::{Error, Result, permissions, vault};

const OPERATOR: &str = "operator";

pub struct NewUser<'a> {
    pub email: &'a str,
    pub name: Option<&'a str>,
    pub password: &'a str,
    pub is_owner: bool,
    /// A role's name, or its id.
    pub role: &'a str,
    pub workspace: Option<&'a str>,
}

pub fn new_password() -> String {
    vault::new_secret()[..24].to_owned()
}

/// Returns the key's secret. With no `keys` it has every permission.
pub async fn add_key(store: &Store, name: &str, keys: Option<&[String]>, workspace: Option<&str>) -> Result<String> {
    let granted = keys.map_or_else(|| Ok(permissions::all()), permissions::parse)?;
    let tx = store.begin().await?;
    let (_, secret) = keys::mint(&tx, &operator(&tx, workspace).await?, Some(name), granted, Timestamp::now()).await?;
    tx.commit().await?;
    Ok(secret)
}

/// Returns false if they had an account already, whose password stays as it was.
pub async fn add_user(store: &Store, new: NewUser<'_>) -> Result<bool> {
    let email = accounts::email(new.email)?;
    let hash = accounts::new_hash(new.password).await?;
    let tx = store.begin().await?;
    let now = Timestamp::now();
    let who = operator(&tx, new.workspace).await?;
    let (user, is_new) = match tx.user_by_email(&email).await? {
        Some(_) if new.is_owner => return Err(Error::invalid(format!("{email} has an account already."))),
        Some(user) => (user, false),
        None => (accounts::create(&tx, &email, new.name, hash, new.is_owner, now).await?, true),
    };
    if !user.is_owner {
        members::join(&tx, &who.workspace, &user, &roles::named(&tx, &who.workspace, new.role).await?.id, now).await?;
    }
    let role = if user.is_owner { "owner" } else { new.role };
    audit::record(&tx, &who, now, Action::MemberAdded, &user.id, json!({"email": email, "role": role})).await?;
    tx.commit().await?;
    Ok(is_new)
}

/// Also signs them out everywhere.
pub async fn reset_password(store: &Store, email: &str, password: &str) -> Result<()> {
    let email = accounts::email(email)?;
    let hash = accounts::new_hash(password).await?;
    let tx = store.begin().await?;
    let user = tx.user_by_email(&email).await?.ok_or_else(|| Error::invalid(format!("{email} has no account.")))?;
    let who = operator(&tx, None).await?;
    audit::record(&tx, &who, Timestamp::now(), Action::PasswordReset, &user.id, json!({"email": email})).await?;
    accounts::set_password(&tx, user, hash).await?;
    Ok(tx.commit().await?)
}

/// By its name or its id.
pub async fn find_workspace(db: &Db, name: &str) -> Result<Option<Workspace>> {
    Ok(db.workspaces().await?.into_iter().find(|it| it.id == name || it.name.eq_ignore_ascii_case(name.trim())))
}

/// Creates the workspace if none has that name or id.
async fn operator(tx: &Tx, workspace: Option<&str>) -> Result<Actor> {
    let Some(name) = workspace else { return Ok(Actor::system(OPERATOR, DEFAULT_WORKSPACE)) };
    let workspace = match find_workspace(tx, name).await? {
        Some(workspace) => workspace,
        None => workspaces::add(tx, Some(name), Timestamp::now()).await?,
    };
    Ok(Actor::system(OPERATOR, &workspace.id))
}
