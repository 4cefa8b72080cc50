//! A workspace's ways to providers and services. Their keys go in, and never come out.

pub mod probe;
pub mod sharing;

use std::collections::BTreeMap;

use evalgate_core::connection::{ConnectionSpec, Price, Provider, Thinking};
use evalgate_store::{Credential, Db, Json, ServedFlow, Tx, new_id};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;
use utoipa::ToSchema;

use super::gate::lock::{self, Part};
use super::{Deleted, audit, find};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::paging::{Listing, Paging};
use crate::permissions::Permission;
use crate::services::audit::Action;
use crate::services::catalog::{self, OauthClient, Opened, Sealed, Suite, content};
use crate::{Error, Result, input, revision};

/// In a change, what is absent stays as it is.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ConnectionChange {
    /// Flows refer to it by this name, which never changes.
    name: Option<String>,
    provider: Option<Provider>,
    base_url: Option<String>,
    /// The new `baseUrl` keeps the query of the old one, which is never shown. Both must have the same host.
    keep_query: Option<bool>,
    /// Empty text means no key.
    api_key: Option<String>,
    /// The server always refuses this, because it does not read its environment for a user.
    api_key_env: Option<String>,
    api_key_header: Option<String>,
    #[serde(default, deserialize_with = "input::present")]
    oauth: Option<Option<OauthClient>>,
    headers: Option<BTreeMap<String, String>>,
    /// `from` and `username` belong to an `smtp` connection. Its password is `apiKey`.
    from: Option<String>,
    username: Option<String>,
    /// How its models mark thinking in their text: `tagged`, `unopened` or `kept`.
    thinking: Option<Thinking>,
    retries: Option<u32>,
    /// The number of retries goes back to the default.
    reset_retries: Option<bool>,
    #[serde(default, deserialize_with = "input::present")]
    requests_per_minute: Option<Option<f64>>,
    /// Each model's name has its prices, in US dollars for a million tokens.
    prices: Option<BTreeMap<String, Price>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConnectionView {
    pub id: String,
    pub name: String,
    pub provider: Provider,
    /// The URL is shown without its query, which may hold a key.
    pub base_url: Option<String>,
    /// The names in that query.
    #[serde(default)]
    #[schema(required)]
    pub query_names: Vec<String>,
    pub has_key: bool,
    pub api_key_header: Option<String>,
    pub oauth: Option<OauthClient>,
    pub header_names: Vec<String>,
    pub from: Option<String>,
    pub username: Option<String>,
    #[serde(default)]
    #[schema(required)]
    pub thinking: Thinking,
    pub retries: Option<u32>,
    pub requests_per_minute: Option<f64>,
    pub prices: BTreeMap<String, Price>,
    /// It belongs to another workspace.
    pub shared: bool,
    pub shared_with: Vec<String>,
    #[serde(default)]
    #[schema(required)]
    pub revision: String,
    pub created_date: String,
    pub updated_date: String,
}

impl ConnectionChange {
    /// A model's name with a space at its end would never match.
    fn take_prices(&mut self) -> Option<BTreeMap<String, Price>> {
        Some(self.prices.take()?.into_iter().map(|(model, price)| (model.trim().to_owned(), price)).collect())
    }
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<ConnectionView>> {
    who.need(Permission::CredentialsView)?;
    let db = app.db();
    let mut views = Vec::new();
    for credential in db.usable_credentials(&who.workspace).await? {
        views.push(view(app, &db, who, credential).await?);
    }
    paging.slice(views)
}

pub async fn read(app: &App, who: &Actor, id: &str) -> Result<ConnectionView> {
    who.need(Permission::CredentialsView)?;
    view(app, &app.db(), who, catalog::usable_credential(&app.db(), who, id).await?).await
}

pub async fn create(app: &App, who: &Actor, mut request: ConnectionChange) -> Result<ConnectionView> {
    who.need(Permission::CredentialsCreate)?;
    let name = input::name(request.name.as_deref(), "Connection")?;
    if name.contains('/') {
        return Err(Error::invalid("A connection's name cannot hold a slash: flows write models as connection/model."));
    }
    let provider = request.provider.or(Provider::with_models().find(|provider| provider.name() == name));
    let provider = provider.ok_or_else(|| Error::invalid("A connection needs a `provider`, such as openai."))?;
    let id = new_id();
    let now = app.now();
    let prices = Json(request.take_prices().unwrap_or_default());
    let opened = apply(app, &name, Sealed { spec: ConnectionSpec::new(provider), key: None, oauth: None }, request)?;
    lock::survey_gates(app, &who.workspace).await?;
    let tx = app.begin().await?;
    let sealed = app.vault.seal(&tx, &id, &opened.sealed).await?;
    let workspace_id = who.workspace.clone();
    let credential = Credential { id, created: now, updated: now, workspace_id, name, prices, sealed };
    refuse_taken(&tx, &who.workspace, &credential.name).await?;
    protect_gated(app, &tx, who, &who.workspace, &credential).await?;
    tx.insert(&credential).await?;
    conclude(app, tx, who, Action::ConnectionCreated, credential).await
}

pub async fn update(app: &App, who: &Actor, id: &str, mut request: ConnectionChange) -> Result<ConnectionView> {
    who.need(Permission::CredentialsUpdate)?;
    let (tx, mut credential) = begin_change(app, who, id).await?;
    if request.name.as_ref().is_some_and(|name| *name != credential.name) {
        return Err(Error::invalid("A connection cannot be renamed, as flows name it. Add another."));
    }
    let before = Opened::of(app, &credential).await?;
    let keeps_secrets = (request.api_key.is_none() && before.sealed.key.is_some())
        || (request.headers.is_none() && !before.sealed.spec.headers.is_empty());
    if let Some(prices) = request.take_prices().map(Json).filter(|prices| *prices != credential.prices) {
        for workspace in users(&tx, &credential).await? {
            lock::protect(app, &tx, &who.seen_in(&workspace), Part::Prices).await?;
        }
        credential.prices = prices;
    }
    let after = apply(app, &credential.name, before.sealed.clone(), request)?;
    let is_repointed = after.connection.identity() != before.connection.identity();
    if is_repointed {
        protect_users(app, &tx, who, &credential).await?;
    }
    // Or whoever may edit a connection could have its key sent to a host of their own.
    let has_moved = after.connection.base_url() != before.connection.base_url()
        || after.sealed.token_url() != before.sealed.token_url();
    if keeps_secrets && has_moved {
        return Err(Error::invalid("A new address needs `apiKey` again, and `headers` if the connection has any."));
    }
    credential.sealed = app.vault.seal(&tx, id, &after.sealed).await?;
    credential.updated = app.now();
    tx.update(&credential).await?;
    conclude(
        app,
        tx,
        who,
        if is_repointed { Action::ConnectionRepointed } else { Action::ConnectionChanged },
        credential,
    )
    .await
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    who.need(Permission::CredentialsDelete)?;
    let (tx, credential) = begin_change(app, who, id).await?;
    protect_users(app, &tx, who, &credential).await?;
    for share in tx.shares(&credential).await? {
        audit_there(app, &tx, who, &share.workspace_id, Action::ConnectionWithdrawn, &credential).await?;
    }
    tx.delete(&credential).await?;
    conclude(app, tx, who, Action::ConnectionDeleted, credential).await.map(|_| Deleted::ONE)
}

/// Begins a transaction in which the gates of every workspace that uses the connection may have to be looked at.
async fn begin_change(app: &App, who: &Actor, id: &str) -> Result<(Tx, Credential)> {
    for workspace in users(&app.db(), &find(&app.db(), who, "Connection", id).await?).await? {
        lock::survey_gates(app, &workspace).await?;
    }
    let tx = app.begin().await?;
    let credential: Credential = find(&tx, who, "Connection", id).await?;
    let current = view(app, &tx, who, credential.clone()).await?;
    revision::check(who, &current.revision, &current)?;
    Ok((tx, credential))
}

/// Tells a workspace that the connection is shared with.
async fn audit_there(
    app: &App,
    tx: &Tx,
    who: &Actor,
    workspace: &str,
    action: Action,
    credential: &Credential,
) -> Result<()> {
    audit::record(tx, &who.seen_in(workspace), app.now(), action, &credential.id, json!({"name": credential.name}))
        .await
}

/// The query may hold a key, which must not follow the address to another host.
fn with_query_of(old: Option<&str>, new: String) -> Result<String> {
    let Some((old, mut url)) = old.and_then(|old| Url::parse(old).ok()).zip(Url::parse(&new).ok()) else {
        return Ok(new);
    };
    if url.query().is_some() || old.query().is_none() {
        return Ok(new);
    }
    if url.origin() != old.origin() {
        return Err(Error::invalid("The hidden query cannot move to another host. Write it into `baseUrl` again."));
    }
    url.set_query(old.query());
    Ok(url.into())
}

fn apply(app: &App, name: &str, Sealed { spec, key, oauth }: Sealed, request: ConnectionChange) -> Result<Opened> {
    if request.api_key_env.is_some() {
        return Err(Error::invalid("A server does not read `apiKeyEnv`. Send the key itself as `apiKey`."));
    }
    let base_url = match request.base_url {
        Some(new) if request.keep_query == Some(true) => Some(with_query_of(spec.base_url.as_deref(), new)?),
        new => new,
    };
    let spec = ConnectionSpec {
        provider: request.provider.unwrap_or(spec.provider),
        base_url: input::filled(base_url.or(spec.base_url)),
        api_key_header: input::filled(request.api_key_header.or(spec.api_key_header)),
        thinking: request.thinking.unwrap_or(spec.thinking),
        retries: request.retries.or(spec.retries.filter(|_| request.reset_retries != Some(true))),
        requests_per_minute: request.requests_per_minute.unwrap_or(spec.requests_per_minute),
        headers: request.headers.unwrap_or(spec.headers),
        from: input::filled(request.from.or(spec.from)),
        username: input::filled(request.username.or(spec.username)),
        ..spec
    };
    spec.check().map_err(Error::invalid)?;
    let sealed = Sealed { spec, key: input::filled(request.api_key.or(key)), oauth: request.oauth.unwrap_or(oauth) };
    sealed.check_oauth(app)?;
    let opened = Opened::new(app, name, sealed)?;
    opened.connection.base_url().map_or(Ok(()), |url| app.network.check(url)).map_err(Error::invalid)?;
    Ok(opened)
}

async fn conclude(app: &App, tx: Tx, who: &Actor, action: Action, credential: Credential) -> Result<ConnectionView> {
    let view = view(app, &tx, who, credential).await?;
    let details = json!({"name": view.name, "provider": view.provider, "baseUrl": view.base_url});
    audit::record(&tx, who, app.now(), action, &view.id, details).await?;
    tx.commit().await?;
    Ok(view)
}

async fn refuse_taken(db: &Db, workspace: &str, name: &str) -> Result<()> {
    if db.usable_credentials(workspace).await?.iter().any(|other| other.name == name) {
        return Err(Error::conflict(
            ErrorCode::NameTaken,
            format!("That workspace has a connection named {name} already."),
        ));
    }
    Ok(())
}

/// The workspaces that can use it.
pub async fn users(db: &Db, credential: &Credential) -> Result<Vec<String>> {
    let shares = db.shares(credential).await?.into_iter().map(|share| share.workspace_id);
    Ok(shares.chain([credential.workspace_id.clone()]).collect())
}

async fn protect_users(app: &App, tx: &Tx, who: &Actor, credential: &Credential) -> Result<()> {
    for workspace in users(tx, credential).await? {
        protect_gated(app, tx, who, &workspace, credential).await?;
    }
    Ok(())
}

/// Changing what a name leads to changes a Live flow without a test, so behind a gate only the owner may.
async fn protect_gated(app: &App, tx: &Tx, who: &Actor, workspace: &str, credential: &Credential) -> Result<()> {
    let there = who.seen_in(workspace);
    let name = credential.name.as_str();
    lock::protect(app, tx, &there, Part::Connection(name)).await?;
    if !credential.prices.is_empty() {
        lock::protect(app, tx, &there, Part::Prices).await?;
    }
    for flow in tx.every::<ServedFlow>(workspace).await? {
        if Suite::of(&flow)?.enabled
            && let Some(live) = tx.live(&flow).await?
            && content::flow(&live.content)?.live_connections().any(|used| used == name)
        {
            who.need_owner("repoint or remove a connection that a gated Live flow uses")?;
            let details = json!({"flow": flow.name, "connection": name});
            audit::record(tx, &there, app.now(), Action::GateConnectionChanged, &flow.id, details).await?;
        }
    }
    Ok(())
}

async fn view(app: &App, db: &Db, who: &Actor, credential: Credential) -> Result<ConnectionView> {
    let opened = Opened::of(app, &credential).await?;
    let shared = credential.workspace_id != who.workspace;
    let shares = if shared { Vec::new() } else { db.shares(&credential).await? };
    let mut shared_with: Vec<String> = shares.into_iter().map(|share| share.workspace_id).collect();
    shared_with.sort();
    let address = opened.sealed.spec.base_url.as_deref().and_then(|url| Url::parse(url).ok());
    let Sealed { spec, key, oauth } = &opened.sealed;
    Ok(ConnectionView {
        revision: revision::of(&(&credential.sealed, &*credential.prices, &shared_with)),
        // A part with no value may be a key itself.
        query_names: address
            .iter()
            .flat_map(Url::query_pairs)
            .map(|(name, value)| if value.is_empty() { "…".into() } else { name.into() })
            .collect(),
        id: credential.id,
        name: credential.name,
        provider: spec.provider,
        base_url: spec.base_url.as_ref().and_then(|url| url.split(['?', '#']).next()).map(str::to_owned),
        has_key: key.is_some(),
        api_key_header: spec.api_key_header.clone(),
        oauth: oauth.clone(),
        header_names: spec.headers.keys().cloned().collect(),
        from: spec.from.clone(),
        username: spec.username.clone(),
        thinking: spec.thinking,
        retries: spec.retries,
        requests_per_minute: spec.requests_per_minute,
        prices: credential.prices.0,
        shared,
        shared_with,
        created_date: credential.created.to_string(),
        updated_date: credential.updated.to_string(),
    })
}
