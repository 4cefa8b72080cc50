//! The client for a team server.

mod applications;
pub mod pushed;
mod routes;
mod upload;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use evalgate_core::text;
use evalgate_server::types::{ErrorBody, ErrorCode, FlowType, FlowView};
use reqwest::{Method, StatusCode, Url, redirect};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::applications::Attempt;
pub use self::routes::RemoteRun;
use crate::exit::Broke;
use crate::setting;
use crate::suite::Suite;

const TRIES: u32 = 60;

#[derive(clap::Args)]
pub struct Target {
    /// The server's address. The key is read from EVALGATE_API_KEY
    #[arg(long, env = "EVALGATE_SERVER", value_name = "URL")]
    server: String,
    /// The flow's name or id on the server (default: the suite's `application`, or its name)
    #[arg(long, value_name = "NAME")]
    pub flow: Option<String>,
}

pub struct Remote {
    client: reqwest::Client,
    base: String,
    key: String,
}

/// The server's answer to a request that it would not carry out.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refused {
    pub code: ErrorCode,
    pub message: String,
}

/// The suite that a command names, if it names a suite's file and not a flow, and the name of the flow.
pub fn subject(written: &str, target: &Target) -> Result<(Option<Suite>, String)> {
    let is_file = Path::new(written).is_file() || [".yaml", ".yml", ".json"].iter().any(|end| written.ends_with(end));
    let suite = is_file.then(|| Suite::load_for_grading(Path::new(written))).transpose()?;
    suite.iter().filter(|suite| suite.application.is_none()).try_for_each(Suite::need_flow)?;
    if suite.as_ref().is_some_and(|suite| suite.variants.len() > 1 || suite.stage.is_some()) {
        bail!(
            "{written} has several variants, and a server's flow is one; use a suite with one `flow` and no `compare`"
        );
    }
    let name = target
        .flow
        .clone()
        .or(suite.as_ref().map(|it| it.application.as_ref().unwrap_or(&it.name).clone()))
        .unwrap_or_else(|| written.to_owned());
    Ok((suite, name))
}

/// An application is checked and published by revision, and a hosted flow by its draft.
pub fn revision_of<'a>(flow: &FlowView, given: Option<&'a str>) -> Result<Option<&'a str>> {
    match (flow.kind == FlowType::Application, given) {
        (true, None) => {
            bail!("`{}` is an application; name what is tested, as in --revision $(git rev-parse HEAD)", flow.name)
        }
        (false, Some(_)) => {
            bail!("the server hosts `{}`, so it has a draft and no revisions; leave --revision out", flow.name)
        }
        _ => Ok(given),
    }
}

impl Remote {
    pub fn new(target: &Target) -> Result<Self> {
        Self::at(&target.server)
    }

    pub fn at(server: &str) -> Result<Self> {
        let url = Url::parse(server).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("--server must start with http:// or https://")?;
        let client =
            reqwest::Client::builder().redirect(redirect::Policy::none()).connect_timeout(Duration::from_secs(10));
        let client = if url.scheme() == "http" { client.tls_certs_only([]) } else { client };
        let client = if evalgate_models::is_loopback(&url) { client.no_proxy() } else { client };
        Ok(Self {
            client: client.read_timeout(Duration::from_secs(600)).build()?,
            base: format!("{}/api/v1", url.as_str().trim_end_matches('/').trim_end_matches("/api/v1")),
            key: setting("EVALGATE_API_KEY").context("set EVALGATE_API_KEY; `evalgate admin add-key` makes a key")?,
        })
    }

    /// For a server in this very process, which no proxy could reach.
    pub fn on_loopback(url: &str, key: String) -> Result<Self> {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Self { client, base: format!("{url}/api/v1"), key })
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::GET, path, None::<&()>).await
    }

    async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.send(Method::POST, path, Some(body)).await
    }

    async fn put<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        self.send(Method::PUT, path, Some(body)).await
    }

    /// For a request that does no harm if it is sent twice. It waits out a server that restarts.
    async fn send_patiently<T: DeserializeOwned>(&self, path: &str, body: Option<&impl Serialize>) -> Result<T> {
        let method = if body.is_some() { Method::POST } else { Method::GET };
        for _ in 1..TRIES {
            match self.send(method.clone(), path, body).await {
                Err(error) if error.is::<Broke>() => tokio::time::sleep(Duration::from_secs(1)).await,
                outcome => return outcome,
            }
        }
        self.send(method, path, body).await
    }

    async fn send<T: DeserializeOwned>(&self, method: Method, path: &str, body: Option<&impl Serialize>) -> Result<T> {
        let bytes = self.exchange(method, path, body).await?;
        serde_json::from_slice(&bytes).with_context(|| self.foreign(StatusCode::OK))
    }

    fn foreign(&self, status: StatusCode) -> String {
        format!("{} answered {status}, and not as Evalgate does; check --server", self.base)
    }

    /// A server that cannot be reached, or that fails, leaves the outcome undecided. One that refuses was given bad input.
    async fn exchange(&self, method: Method, path: &str, body: Option<&impl Serialize>) -> Result<Vec<u8>> {
        let request = self.client.request(method, format!("{}{path}", self.base)).bearer_auth(self.key.trim());
        let exchange = async {
            let response = body.iter().fold(request, |request, body| request.json(body)).send().await?;
            reqwest::Result::Ok((response.status(), response.bytes().await?))
        };
        let unreachable = |error: reqwest::Error| {
            let cause = anyhow::Error::from(error).root_cause().to_string();
            Broke(anyhow::anyhow!("{} cannot be reached: {cause}", self.base))
        };
        let (status, bytes) = exchange.await.map_err(unreachable)?;
        if status.is_success() {
            return Ok(bytes.into());
        }
        let refused = match serde_json::from_slice::<ErrorBody>(&bytes) {
            Ok(body) => Refused { code: body.code, message: text::one_line(&body.message, 2000) },
            Err(_) => Refused { code: ErrorCode::Unknown, message: self.foreign(status) },
        };
        Err(if status.is_server_error() { Broke(refused.into()).into() } else { refused.into() })
    }
}
