//! How a flow names a model, and the settings of the connection behind that name.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text;

/// `connection/model`, split at the first slash.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ModelRef {
    pub connection: String,
    pub name: String,
}

impl TryFrom<String> for ModelRef {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split_once('/') {
            Some((connection, name)) if !connection.is_empty() && !name.trim().is_empty() => {
                Ok(Self { connection: connection.to_owned(), name: name.to_owned() })
            }
            _ => Err(format!("write the model `{text}` as connection/model, such as openai/gpt-6-luna")),
        }
    }
}

impl From<ModelRef> for String {
    fn from(model: ModelRef) -> String {
        model.to_string()
    }
}

impl fmt::Display for ModelRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.connection, self.name)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    /// This also covers any other server that speaks OpenAI's protocol, such as vLLM or llama.cpp.
    Openai,
    Anthropic,
    Gemini,
    Ollama,
    Cohere,
    Jina,
    Voyage,
    /// No models: a key, pacing and retries for `http` steps.
    Http,
    /// No models: a mail server for `email` steps.
    Smtp,
    Openrouter,
    Groq,
    Mistral,
    Deepseek,
    Xai,
    Together,
    Azure,
}

/// What a model is asked to do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Task {
    Chat,
    Embed,
    Rerank,
}

impl Provider {
    /// The providers with models, other than the `COMPATIBLE` ones.
    pub const WITH_MODELS: [Provider; 7] =
        [Self::Openai, Self::Anthropic, Self::Gemini, Self::Ollama, Self::Cohere, Self::Jina, Self::Voyage];

    /// The providers that speak OpenAI's protocol, each at an address and with prices of its own.
    pub const COMPATIBLE: [Provider; 7] =
        [Self::Openrouter, Self::Groq, Self::Mistral, Self::Deepseek, Self::Xai, Self::Together, Self::Azure];

    /// Every provider that has models. Each has a default connection of its name.
    pub fn with_models() -> impl Iterator<Item = Provider> {
        Self::WITH_MODELS.into_iter().chain(Self::COMPATIBLE)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Openai => "openai",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Ollama => "ollama",
            Self::Cohere => "cohere",
            Self::Jina => "jina",
            Self::Voyage => "voyage",
            Self::Http => "http",
            Self::Smtp => "smtp",
            Self::Openrouter => "openrouter",
            Self::Groq => "groq",
            Self::Mistral => "mistral",
            Self::Deepseek => "deepseek",
            Self::Xai => "xai",
            Self::Together => "together",
            Self::Azure => "azure",
        }
    }

    /// `openai` reranks because vLLM and llama.cpp do.
    pub fn can(self, task: Task) -> bool {
        match task {
            Task::Chat => {
                matches!(self, Self::Openai | Self::Anthropic | Self::Gemini | Self::Ollama)
                    || Self::COMPATIBLE.contains(&self)
            }
            Task::Embed => matches!(
                self,
                Self::Openai
                    | Self::Gemini
                    | Self::Ollama
                    | Self::Jina
                    | Self::Voyage
                    | Self::Openrouter
                    | Self::Mistral
                    | Self::Together
                    | Self::Azure
            ),
            Task::Rerank => matches!(self, Self::Openai | Self::Cohere | Self::Jina | Self::Voyage | Self::Together),
        }
    }

    /// Refuses a task that it has no models for, naming the providers that do.
    pub fn check(self, task: Task) -> Result<(), String> {
        if self.can(task) {
            return Ok(());
        }
        let kind = match task {
            Task::Chat => "chat",
            Task::Embed => "embedding",
            Task::Rerank => "rerank",
        };
        let able: Vec<&str> = Self::with_models().filter(|it| it.can(task)).map(Self::name).collect();
        Err(format!("`{}` connections have no {kind} models; use one of {}", self.name(), text::quoted_list(&able)))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = Connection)]
pub struct ConnectionSpec {
    pub provider: Provider,
    pub base_url: Option<String>,
    /// This environment variable holds the address. If it is not set, `baseUrl` is used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url_env: Option<String>,
    /// The connection fetches a token with these client credentials, and sends it in place of a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oauth: Option<OAuth>,
    /// This environment variable holds the key.
    pub api_key_env: Option<String>,
    /// The header that carries the key as it is, in place of the provider's usual one.
    pub api_key_header: Option<String>,
    pub retries: Option<u32>,
    pub requests_per_minute: Option<f64>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// The sender of an `smtp` connection's mail.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// An `smtp` connection signs in with this name, and with the key as the password.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    #[serde(default, skip_serializing_if = "Thinking::is_usual")]
    pub thinking: Thinking,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = Oauth)]
pub struct OAuth {
    pub token_url: String,
    /// This environment variable holds the client's id.
    pub client_id_env: String,
    /// This environment variable holds the client's secret.
    pub client_secret_env: String,
    pub scope: Option<String>,
}

/// How a connection's models mark thinking that stands in the text of a reply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Thinking {
    /// It stands between tags such as `<think>` and `</think>`, before the answer.
    #[default]
    Tagged,
    /// The server leaves the opening tag out, so a reply begins inside its thinking.
    Unopened,
    /// The tags are part of the answer.
    Kept,
}

impl Thinking {
    pub fn is_usual(&self) -> bool {
        *self == Self::Tagged
    }
}

crate::checked_when_read!(ConnectionSpec);

impl ConnectionSpec {
    pub fn new(provider: Provider) -> Self {
        Self {
            provider,
            base_url: None,
            base_url_env: None,
            oauth: None,
            api_key_env: None,
            api_key_header: None,
            retries: None,
            requests_per_minute: None,
            headers: BTreeMap::new(),
            from: None,
            username: None,
            thinking: Thinking::default(),
        }
    }

    pub fn check(&self) -> Result<(), String> {
        if self.requests_per_minute.is_some_and(|rate| rate.is_nan() || rate < 0.01) {
            return Err("`requestsPerMinute` must be at least 0.01".to_owned());
        }
        if self.retries.is_some_and(|retries| retries > 100) {
            return Err("`retries` must be at most 100".to_owned());
        }
        if self.provider != Provider::Smtp && (self.from.is_some() || self.username.is_some()) {
            return Err("only an `smtp` connection has `from` and `username`".to_owned());
        }
        if !self.thinking.is_usual() && !self.provider.can(Task::Chat) {
            return Err("only a connection with chat models has `thinking`".to_owned());
        }
        // The value is left out of the message, as it may be the key itself.
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if self.api_key_env.as_deref().is_some_and(|name| !is_name(name)) {
            return Err("`apiKeyEnv` takes the name of an environment variable, such as MY_KEY, not the key".to_owned());
        }
        let mut variables =
            self.oauth.iter().flat_map(|it| [&it.client_id_env, &it.client_secret_env]).chain(&self.base_url_env);
        if variables.any(|name| !is_name(name)) {
            return Err(
                "a field that ends in `Env` takes the name of an environment variable, not its value".to_owned()
            );
        }
        if self.oauth.is_some()
            && (self.api_key_env.is_some() || self.api_key_header.is_some() || self.provider == Provider::Smtp)
        {
            return Err(
                "`oauth` takes the place of a key, so it goes with no `apiKeyEnv`, `apiKeyHeader` or `smtp`".to_owned()
            );
        }
        Ok(())
    }
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self", rename_all = "camelCase", deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    /// The default is the price of `input`.
    pub cached_input: Option<f64>,
    /// This is the price of input that the provider writes to its cache. The default is the price of `input`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
    pub output: f64,
}

crate::checked_when_read!(Price);

impl Price {
    fn check(&self) -> Result<(), String> {
        let usable = [self.input, self.output]
            .into_iter()
            .chain(self.cached_input)
            .chain(self.cache_write)
            .all(|price| price >= 0.0);
        if usable { Ok(()) } else { Err("a price cannot be negative".to_owned()) }
    }
}
