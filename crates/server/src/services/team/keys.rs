//! API keys. Only their hashes are stored.

use evalgate_store::{ApiKey, Db, Json, Timestamp, Tx, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use crate::access::{Actor, Identity};
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::permissions::{self, Permission, Permissions};
use crate::services::audit::Action;
use crate::services::{Deleted, audit, find};
use crate::{Result, input, revision, vault};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyChange {
    key_name: Option<String>,
    /// A new key with none can still ask flows, and rate their answers.
    #[serde(default, deserialize_with = "input::given_list")]
    #[schema(value_type = Option<Vec<Permission>>)]
    permissions: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyView {
    pub id: String,
    pub key_name: String,
    pub prefix: String,
    pub permissions: Vec<Permission>,
    /// Who made it. A key that another key made has that key's maker.
    pub made_by: Option<String>,
    #[serde(default)]
    #[schema(required)]
    pub revision: String,
    pub created_date: String,
    pub updated_date: String,
    /// The key is shown only once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key: Option<String>,
}

impl From<ApiKey> for KeyView {
    fn from(key: ApiKey) -> Self {
        Self {
            revision: revision::of(&(&key.name, &*key.permissions)),
            made_by: key.maker,
            id: key.id,
            key_name: key.name,
            prefix: key.prefix,
            permissions: permissions::of_stored(&key.permissions).into_iter().collect(),
            created_date: key.created.to_string(),
            updated_date: key.updated.to_string(),
            api_key: None,
        }
    }
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<KeyView>> {
    who.need(Permission::ApikeysView)?;
    let (keys, total) = app.db().list::<ApiKey>(&who.workspace, paging.page()?).await?;
    Ok(paging.listing(keys.into_iter().map(KeyView::from), total))
}

pub async fn create(app: &App, who: &Actor, request: KeyChange) -> Result<KeyView> {
    who.need(Permission::ApikeysCreate)?;
    let granted = permissions::parse(&request.permissions.unwrap_or_default())?;
    let tx = app.begin().await?;
    let (key, secret) = mint(&tx, who, request.key_name.as_deref(), granted, app.now()).await?;
    tx.commit().await?;
    Ok(KeyView { api_key: Some(secret), ..key.into() })
}

pub async fn mint(
    tx: &Tx,
    who: &Actor,
    name: Option<&str>,
    granted: Permissions,
    now: Timestamp,
) -> Result<(ApiKey, String)> {
    who.need_all(&granted)?;
    let secret = format!("eg_{}", vault::new_secret());
    let inherited = match &who.identity {
        Identity::Key { id, .. } => tx.find::<ApiKey>(&who.workspace, id).await?.and_then(|key| key.maker),
        Identity::User { .. } | Identity::System(_) => None,
    };
    let key = ApiKey {
        maker: Some(inherited.unwrap_or_else(|| who.label())),
        id: new_id(),
        created: now,
        updated: now,
        workspace_id: who.workspace.clone(),
        name: input::name(name, "Key")?,
        hash: vault::digest(&secret),
        prefix: secret[..9].to_owned(),
        permissions: Json(permissions::keys(&granted)),
    };
    tx.insert(&key).await?;
    record(tx, who, now, Action::KeyCreated, &key).await?;
    Ok((key, secret))
}

pub async fn update(app: &App, who: &Actor, id: &str, request: KeyChange) -> Result<KeyView> {
    who.need(Permission::ApikeysUpdate)?;
    let tx = app.begin().await?;
    let mut key = manageable(&tx, who, id).await?;
    let current = KeyView::from(key.clone());
    revision::check(who, &current.revision, &current)?;
    let granted = permissions::parse(request.permissions.as_ref().unwrap_or(&key.permissions))?;
    who.need_all(&granted)?;
    key.name = input::name(request.key_name.as_deref().or(Some(&key.name)), "Key")?;
    key.permissions = Json(permissions::keys(&granted));
    key.updated = app.now();
    tx.update(&key).await?;
    record(&tx, who, app.now(), Action::KeyChanged, &key).await?;
    tx.commit().await?;
    Ok(key.into())
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    who.need(Permission::ApikeysDelete)?;
    let tx = app.begin().await?;
    revoke(app, &tx, who, id).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

pub(super) async fn revoke(app: &App, tx: &Tx, who: &Actor, id: &str) -> Result<ApiKey> {
    let key = manageable(tx, who, id).await?;
    tx.delete(&key).await?;
    record(tx, who, app.now(), Action::KeyDeleted, &key).await.map(|()| key)
}

pub async fn made_by(db: &Db, workspace: &str, email: &str) -> Result<Vec<ApiKey>> {
    let mut keys = db.every::<ApiKey>(workspace).await?;
    keys.retain(|key| key.maker.as_deref() == Some(email));
    Ok(keys)
}

async fn manageable(db: &Db, who: &Actor, id: &str) -> Result<ApiKey> {
    let key: ApiKey = find(db, who, "API key", id).await?;
    who.need_all(&permissions::of_stored(&key.permissions))?;
    Ok(key)
}

async fn record(tx: &Tx, who: &Actor, now: Timestamp, action: Action, key: &ApiKey) -> Result<()> {
    audit::record(tx, who, now, action, &key.id, json!({"name": key.name, "permissions": *key.permissions})).await
}
