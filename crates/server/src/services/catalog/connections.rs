//! The connections that a workspace's flows and judges can reach, by name.

use std::sync::Arc;
use std::time::Duration;

use evalgate_core::connection::{ConnectionSpec, ModelRef, Provider, Task};
use evalgate_core::flow::Flow;
use evalgate_core::text;
use evalgate_engine::Models;
use evalgate_models::{ClientCredentials, Connection};
use evalgate_store::{Credential, Db, Store};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::access::Actor;
use crate::app::App;
use crate::{Error, Result};

/// What a credential keeps encrypted. Its address and headers are here too, as either may hold a key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sealed {
    pub spec: ConnectionSpec,
    pub key: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub oauth: Option<OauthClient>,
}

/// The connection fetches a token with OAuth's client credentials. The client's secret is `apiKey`.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct OauthClient {
    pub token_url: String,
    pub client_id: String,
    pub scope: Option<String>,
}

pub struct Opened {
    pub sealed: Sealed,
    pub connection: Arc<Connection>,
}

impl Opened {
    pub fn new(app: &App, name: &str, sealed: Sealed) -> Result<Self> {
        Ok(Self { connection: Arc::new(sealed.connect(app, name)?), sealed })
    }

    pub async fn of(app: &App, credential: &Credential) -> Result<Arc<Self>> {
        let open = async {
            let sealed: Sealed = app.vault.unseal(&credential.id, &credential.sealed)?;
            let mut connection = sealed.connect(app, &credential.name)?;
            if app.store.is_shared() {
                let store = app.store.clone();
                let key = format!("turn {}", credential.id);
                connection.share_turns(Arc::new(move |gap| Box::pin(take_turn(store.clone(), key.clone(), gap))));
            }
            Ok(Self { connection: Arc::new(connection), sealed })
        };
        app.connections.get(&credential.sealed, open).await
    }
}

impl Sealed {
    fn connect(&self, app: &App, name: &str) -> Result<Connection> {
        let key = self.key.as_deref().filter(|_| self.oauth.is_none());
        let mut connection = Connection::new(name, &self.spec, key, app.network.clone()).map_err(Error::invalid)?;
        if let Some(OauthClient { token_url, client_id, scope }) = self.oauth.clone() {
            let client_secret = self.key.as_deref().unwrap_or_default().trim().into();
            connection.authorize_with(ClientCredentials { token_url, client_id, client_secret, scope });
        }
        Ok(connection)
    }

    pub fn token_url(&self) -> Option<&str> {
        self.oauth.as_ref().map(|client| client.token_url.as_str())
    }

    pub fn check_oauth(&self, app: &App) -> Result<()> {
        let Some(token_url) = self.token_url() else { return Ok(()) };
        if self.key.is_none() || self.spec.api_key_header.is_some() || self.spec.provider == Provider::Smtp {
            return Err(Error::invalid(
                "`oauth` needs the client's secret as `apiKey`, and goes with no `apiKeyHeader` or `smtp`.",
            ));
        }
        let url = Url::parse(token_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::invalid("`tokenUrl` must start with http:// or https://."))?;
        app.network.check(&url).map_err(Error::invalid)
    }
}

/// While the database is down nobody knows whose turn it is, so nobody calls.
async fn take_turn(store: Store, key: String, gap: Duration) {
    loop {
        match store.read().book_turn(&key, gap).await {
            Ok(wait) => return tokio::time::sleep(wait).await,
            Err(cause) => tracing::error!(%cause, "a turn at a provider could not be booked"),
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

pub struct Connections {
    pub models: Models,
}

impl Connections {
    pub async fn of(app: &App, db: &Db, workspace: &str) -> Result<Self> {
        let mut models = Models::new(app.network.clone());
        for credential in db.usable_credentials(workspace).await? {
            let connection = Opened::of(app, &credential).await?.connection.clone();
            let model = |name| ModelRef { connection: credential.name.clone(), name };
            models.prices.extend(credential.prices.0.clone().into_iter().map(|(name, price)| (model(name), price)));
            models.connections.insert(credential.name, connection);
        }
        Ok(Self { models })
    }

    pub fn check(&self, name: &str) -> Result<&Connection> {
        self.models.connections.get(name).map(Arc::as_ref).ok_or_else(|| {
            let refusal = text::unknown("connection", name, &self.models.connections.keys().collect::<Vec<_>>());
            Error::invalid(format!("{refusal}. Add it to this workspace's connections."))
        })
    }

    /// Each must be one that can chat.
    pub fn check_models<'a>(&self, models: impl IntoIterator<Item = &'a ModelRef>) -> Result<()> {
        models.into_iter().try_for_each(|model| self.check_task(model, Task::Chat))
    }

    pub fn check_task(&self, model: &ModelRef, task: Task) -> Result<()> {
        let connection = self.check(&model.connection)?;
        let able = connection
            .provider()
            .check(task)
            .and(connection.can(task).then_some(()).ok_or("OpenAI has no such models".into()));
        able.map_err(|cause| Error::invalid(format!("{model}: {cause}.")))
    }

    /// Whether everything that the flow names is here, and is of the right kind.
    pub fn check_flow(&self, flow: &Flow) -> Result<()> {
        flow.tasks().try_for_each(|(model, task)| self.check_task(model, task))?;
        self.check_models(flow.reserves())?;
        let services = flow.http_steps().filter_map(|step| Some((step.connection.as_ref()?, false)));
        let services =
            services.chain(flow.tools().filter_map(|tool| Some((tool.mcp.as_ref()?.connection.as_ref()?, false))));
        for (name, is_mail) in services.chain(flow.email_steps().map(|step| (&step.connection, true))) {
            if (self.check(name)?.provider() == Provider::Smtp) != is_mail {
                return Err(Error::invalid(format!(
                    "`{name}` is the wrong connection: `email`, and only `email`, takes an smtp one."
                )));
            }
        }
        self.models.check_headers(flow).map_err(Error::invalid)
    }
}

/// The connection with this id, if it is the workspace's own or is shared with it.
pub async fn usable_credential(db: &Db, who: &Actor, id: &str) -> Result<Credential> {
    let found = db.usable_credentials(&who.workspace).await?.into_iter().find(|credential| credential.id == id);
    found.ok_or_else(|| Error::not_found("Connection"))
}
