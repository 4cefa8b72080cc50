//! A configured way to one provider or service.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use evalgate_core::connection::{ConnectionSpec, Provider, Task, Thinking};
use evalgate_core::hash;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::Network;
use crate::address::{base_url, provider_at};
use crate::dialect::Dialect;
use crate::mail::Sender;
use crate::oauth::Authorizer;
use crate::pacer::{Pacer, SharedTurns};
use crate::secrets::{Secrets, is_secret_header};

pub struct Connection {
    pub(crate) name: String,
    pub(crate) provider: Provider,
    /// Ends in a slash. Absent for `http` steps that name no connection.
    pub(crate) base_url: Option<Url>,
    /// The address as it was written. An MCP server tells its endpoint from the same with a slash.
    pub(crate) endpoint: Option<Url>,
    pub(crate) headers: HeaderMap,
    pub(crate) secrets: Secrets,
    pub(crate) retries: u32,
    pub(crate) pacer: Pacer,
    pub(crate) network: Arc<Network>,
    pub(crate) thinking: Thinking,
    /// What each model has shown that it takes, by its name.
    pub(crate) dialects: Mutex<HashMap<String, Dialect>>,
    /// How many texts each embedding model has shown that it takes at once.
    pub(crate) largest_batches: Mutex<HashMap<String, usize>>,
    /// Only an `smtp` connection has a sender.
    pub(crate) sender: Option<Sender>,
    pub(crate) authorizer: Option<Box<Authorizer>>,
    identity: String,
}

const DEFAULT_RETRIES: u32 = 4;

impl Connection {
    pub fn new(name: &str, spec: &ConnectionSpec, key: Option<&str>, network: Arc<Network>) -> Result<Self, String> {
        let base_url = base_url(spec)?;
        let mut connection = Self {
            name: name.to_owned(),
            provider: spec.provider,
            thinking: spec.thinking,
            retries: spec.retries.unwrap_or(DEFAULT_RETRIES),
            pacer: Pacer::new(spec.requests_per_minute),
            identity: identity(spec, &base_url),
            base_url: Some(base_url),
            endpoint: spec.base_url.as_ref().and_then(|written| written.trim().parse().ok()),
            sender: (spec.provider == Provider::Smtp).then(|| Sender::new(spec, key.map(str::trim))).transpose()?,
            ..Self::direct(network)
        };
        if spec.provider == Provider::Anthropic {
            connection.headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let query = connection
            .base_url
            .iter()
            .flat_map(Url::query_pairs)
            .map(|(name, value)| (name.into_owned(), value.into_owned()));
        for (name, value) in query.collect::<Vec<_>>() {
            connection.secrets.add_header(&name, &value);
        }
        for (header, value) in &spec.headers {
            connection.add_header(header, value)?;
        }
        if let Some(key) = key.map(str::trim) {
            match (spec.api_key_header.as_deref(), spec.provider) {
                (_, Provider::Smtp) => Ok(()),
                (Some(header), _) => connection.add_header(header, key),
                (None, Provider::Anthropic) => connection.add_header("x-api-key", key),
                (None, Provider::Gemini) => connection.add_header("x-goog-api-key", key),
                (None, Provider::Azure) => connection.add_header("api-key", key),
                (None, _) => connection.add_header("authorization", &format!("Bearer {key}")),
            }?;
            connection.secrets.add_header("key", key);
        }
        Ok(connection)
    }

    /// For `http` steps that name no connection.
    pub fn direct(network: Arc<Network>) -> Self {
        Self {
            name: String::new(),
            provider: Provider::Http,
            base_url: None,
            endpoint: None,
            headers: HeaderMap::new(),
            secrets: Secrets::default(),
            retries: DEFAULT_RETRIES,
            pacer: Pacer::new(None),
            network,
            thinking: Thinking::default(),
            dialects: Mutex::default(),
            largest_batches: Mutex::default(),
            sender: None,
            authorizer: None,
            identity: String::new(),
        }
    }

    /// Makes `requestsPerMinute` count the requests of other processes too.
    pub fn share_turns(&mut self, turns: SharedTurns) {
        self.pacer.shared_turns = Some(turns);
    }

    pub fn base_url(&self) -> Option<&Url> {
        self.base_url.as_ref()
    }

    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// As `Provider::can`, but knowing that OpenAI itself has no rerank models.
    pub fn can(&self, task: Task) -> bool {
        self.provider.can(task) && !(task == Task::Rerank && self.is_openai())
    }

    pub(crate) fn is_openai(&self) -> bool {
        self.host() == "api.openai.com" || self.host().ends_with(".openai.azure.com")
    }

    /// Whether the connection sends this header itself, in which case a step's own would be replaced.
    pub fn sends_header(&self, name: &str) -> bool {
        self.headers.contains_key(name.to_lowercase())
            || (self.authorizer.is_some() && name.eq_ignore_ascii_case("authorization"))
    }

    pub(crate) fn host(&self) -> &str {
        self.base_url.as_ref().and_then(Url::host_str).unwrap_or_default()
    }

    /// The provider that answers, also where the connection calls it `openai` and gives its address.
    pub(crate) fn vendor(&self) -> Provider {
        provider_at(self.host()).unwrap_or(self.provider)
    }

    /// A hash of what decides the answers. Keys, retries and pacing are not part of it.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    fn add_header(&mut self, name: &str, value: &str) -> Result<(), String> {
        let (header, mut header_value) = header(name, value)?;
        header_value.set_sensitive(true);
        self.headers.insert(header, header_value);
        self.secrets.add_header(name, value);
        Ok(())
    }
}

/// The value stays out of the message, as it may be a secret.
pub(crate) fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let header = HeaderName::try_from(name).map_err(|_| format!("`{name}` cannot be the name of a header"))?;
    let value = HeaderValue::from_bytes(value.as_bytes())
        .map_err(|_| format!("the header `{name}` cannot hold a line break or another control character"))?;
    Ok((header, value))
}

fn identity(spec: &ConnectionSpec, base_url: &Url) -> String {
    let headers = spec.headers.iter().filter(|(name, _)| !is_secret_header(name));
    let address = (spec.provider, base_url.as_str(), headers.collect::<BTreeMap<_, _>>());
    // The usual setting stays out, so that the hashes of version 0.1.0 still hold.
    if spec.thinking.is_usual() { hash::of(&address) } else { hash::of(&(address, spec.thinking)) }
}
