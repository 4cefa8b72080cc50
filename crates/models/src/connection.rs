//! A configured way to one provider or service.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use evalgate_core::connection::{ConnectionSpec, Provider, Task};
use evalgate_core::hash;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::Network;
use crate::chat::Extra;
use crate::mail::{self, Sender};
use crate::pacer::{Pacer, SharedTurns};
use crate::secrets::{Secrets, is_secret_header};

pub struct Connection {
    pub(crate) name: String,
    pub(crate) provider: Provider,
    /// Ends in a slash. Absent for `http` steps that name no connection.
    pub(crate) base_url: Option<Url>,
    pub(crate) headers: HeaderMap,
    pub(crate) secrets: Secrets,
    pub(crate) retries: u32,
    pub(crate) pacer: Pacer,
    pub(crate) network: Arc<Network>,
    /// By the name of the model that refused it.
    pub(crate) refused_extras: Mutex<HashSet<(String, Extra)>>,
    /// Of an `smtp` connection.
    pub(crate) sender: Option<Sender>,
    identity: String,
}

const DEFAULT_RETRIES: u32 = 4;

/// The environment variables in which a provider's own tools look for its key.
pub fn default_key_variables(provider: Provider) -> &'static [&'static str] {
    match provider {
        Provider::Openai => &["OPENAI_API_KEY"],
        Provider::Anthropic => &["ANTHROPIC_API_KEY"],
        Provider::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        Provider::Cohere => &["CO_API_KEY", "COHERE_API_KEY"],
        Provider::Jina => &["JINA_API_KEY"],
        Provider::Voyage => &["VOYAGE_API_KEY"],
        Provider::Ollama | Provider::Http | Provider::Smtp => &[],
    }
}

impl Connection {
    pub fn new(name: &str, spec: &ConnectionSpec, key: Option<&str>, network: Arc<Network>) -> Result<Self, String> {
        let base_url = base_url(spec)?;
        let mut connection = Self {
            name: name.to_owned(),
            provider: spec.provider,
            retries: spec.retries.unwrap_or(DEFAULT_RETRIES),
            pacer: Pacer::new(spec.requests_per_minute),
            identity: identity(spec, &base_url),
            base_url: Some(base_url),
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
            headers: HeaderMap::new(),
            secrets: Secrets::default(),
            retries: DEFAULT_RETRIES,
            pacer: Pacer::new(None),
            network,
            refused_extras: Mutex::default(),
            sender: None,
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
        let host = self.base_url.as_ref().and_then(Url::host_str).unwrap_or_default();
        let is_openai = host == "api.openai.com" || host.ends_with(".openai.azure.com");
        self.provider.can(task) && !(task == Task::Rerank && is_openai)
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
    hash::of(&(spec.provider, base_url.as_str(), headers.collect::<BTreeMap<_, _>>()))
}

fn base_url(spec: &ConnectionSpec) -> Result<Url, String> {
    // Providers' own tools take a base with or without the version, so users write both.
    let (default, version) = match spec.provider {
        Provider::Openai => (Some("https://api.openai.com/v1"), None),
        Provider::Anthropic => (Some("https://api.anthropic.com"), Some("v1")),
        Provider::Gemini => (Some("https://generativelanguage.googleapis.com"), Some("v1beta")),
        Provider::Ollama => (Some("http://127.0.0.1:11434"), Some("v1")),
        Provider::Cohere => (Some("https://api.cohere.com"), Some("v2")),
        Provider::Jina => (Some("https://api.jina.ai"), Some("v1")),
        Provider::Voyage => (Some("https://api.voyageai.com"), Some("v1")),
        Provider::Http => (None, None),
        Provider::Smtp => return mail::server_url(spec.base_url.as_deref()),
    };
    let written = spec.base_url.as_deref().or(default).ok_or("an `http` connection needs `baseUrl`")?;
    let url = Url::parse(written.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or("`baseUrl` must be an address that starts with http:// or https://")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("`baseUrl` cannot hold a user name or password; give the key separately".to_owned());
    }
    let path = url.path().trim_end_matches('/');
    let has_version = path.rsplit('/').next().is_some_and(|last| last.starts_with("v1") || last == "v2");
    let version = version.filter(|_| !has_version).map(|version| format!("{version}/")).unwrap_or_default();
    url.set_path(&format!("{path}/{version}"));
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base_urls_keep_or_gain_their_version() {
        for (provider, written, expected) in [
            (Provider::Openai, "http://h/v1", "http://h/v1/"),
            (Provider::Openai, "https://h/openai/v1/?api-version=preview", "https://h/openai/v1/?api-version=preview"),
            (Provider::Anthropic, "http://h", "http://h/v1/"),
            (Provider::Anthropic, "http://h/v1/", "http://h/v1/"),
            (Provider::Gemini, "http://h/", "http://h/v1beta/"),
            (Provider::Cohere, "http://h", "http://h/v2/"),
            (Provider::Cohere, "http://h/v2", "http://h/v2/"),
            (Provider::Smtp, "smtps://H", "smtps://h:465"),
            (Provider::Ollama, "http://h:11434", "http://h:11434/v1/"),
        ] {
            let spec = ConnectionSpec { base_url: Some(written.to_owned()), ..ConnectionSpec::new(provider) };
            assert_eq!(base_url(&spec).unwrap().as_str(), expected);
        }
    }
}
