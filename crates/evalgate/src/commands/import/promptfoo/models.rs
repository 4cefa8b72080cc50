//! Providers that are models, and the connections that reach them.

use evalgate_core::connection::{Provider, Task};
use evalgate_core::redact::is_secret_name;
use evalgate_core::text;
use serde_json::{Map, Value, json};

use super::settings::{Dialect, Settings};
use super::source::Item;
use super::template::has_markup;
use super::{Context, filled, fixed_regex};
use crate::exit::Refusal;

const CONNECTION_KEYS: &[&str] = &["apiBaseUrl", "apiHost", "apiKey", "apiKeyEnvar", "apiKeyRequired", "headers"];
const LITELLM: &str = "litellm";

/// How promptfoo names a provider, and where it looks for the key.
struct Vendor {
    prefix: &'static str,
    provider: Provider,
    key_variable: &'static str,
}

const VENDORS: &[Vendor] = &[
    Vendor { prefix: "openai", provider: Provider::Openai, key_variable: "OPENAI_API_KEY" },
    Vendor { prefix: "anthropic", provider: Provider::Anthropic, key_variable: "ANTHROPIC_API_KEY" },
    Vendor { prefix: "ollama", provider: Provider::Ollama, key_variable: "OLLAMA_API_KEY" },
    Vendor { prefix: "google", provider: Provider::Gemini, key_variable: "GOOGLE_API_KEY" },
    Vendor { prefix: "azure", provider: Provider::Azure, key_variable: "AZURE_API_KEY" },
    Vendor { prefix: "azureopenai", provider: Provider::Azure, key_variable: "AZURE_API_KEY" },
    Vendor { prefix: "groq", provider: Provider::Groq, key_variable: "GROQ_API_KEY" },
    Vendor { prefix: "mistral", provider: Provider::Mistral, key_variable: "MISTRAL_API_KEY" },
    Vendor { prefix: "deepseek", provider: Provider::Deepseek, key_variable: "DEEPSEEK_API_KEY" },
    Vendor { prefix: "xai", provider: Provider::Xai, key_variable: "XAI_API_KEY" },
    Vendor { prefix: "openrouter", provider: Provider::Openrouter, key_variable: "OPENROUTER_API_KEY" },
    Vendor { prefix: "togetherai", provider: Provider::Together, key_variable: "TOGETHER_API_KEY" },
    Vendor { prefix: LITELLM, provider: Provider::Openai, key_variable: "LITELLM_API_KEY" },
];

/// A provider as a config names it: by its id alone, as `{id, label, config}`, or as `{ID: {config}}`.
pub struct Named {
    pub id: String,
    pub label: Option<String>,
    pub config: Option<Item>,
    pub origin: Item,
}

pub struct Model {
    pub provider: Provider,
    /// `connection/model`
    pub reference: String,
    pub settings: Settings,
}

#[derive(Default)]
pub struct Connections(Map<String, Value>);

impl Named {
    pub fn read(item: &Item, context: &mut Context) -> Result<Self, Refusal> {
        let named = |id: &str, details: &Item| Self {
            id: id.to_owned(),
            label: details.text("label").map(str::to_owned),
            config: details.get("config"),
            origin: item.clone(),
        };
        let (id, details) = match (item.as_text(), item.text("id"), item.node.entries()) {
            (Some(id), ..) => return Ok(named(id, item)),
            (_, Some(id), _) => (id, item.clone()),
            (.., [only]) => (only.key.as_str(), item.with(&only.value)),
            _ => return Err(item.refuse("this provider has no `id`, and was left out")),
        };
        context.findings.other_keys(&details, &["id", "label", "config"]);
        Ok(named(id, &details))
    }

    pub fn setting<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Refusal> {
        self.config.as_ref().map_or(Ok(None), |config| config.read(key))
    }

    pub fn check_settings(&self, known: &[&str], context: &mut Context) {
        self.config.iter().for_each(|config| context.findings.other_keys(config, known));
    }

    /// The environment variable for a key that is written as `key`. A key itself is never copied.
    pub fn key_variable(&self, key: &str, usual: &str, context: &mut Context) -> String {
        if let Some(found) = fixed_regex!(r"^\{\{\s*env\.(\w+)\s*\}\}$").captures(key) {
            return found[1].to_owned();
        }
        let variable = format!("{usual}_{}", self.origin.node.line);
        let line = self.origin.node.line;
        context.findings.note(format!("The key of the provider on line {line} was not copied. Set {variable} to it."));
        variable
    }
}

impl Model {
    pub fn read(named: &Named, task: Task, context: &mut Context) -> Result<Self, Refusal> {
        let (vendor, model) = identify(named, task, context)?;
        let provider = vendor.provider;
        let other_keys = if provider == Provider::Ollama { &[] } else { CONNECTION_KEYS };
        let omits_defaults = vendor.prefix == LITELLM;
        let settings = Settings::read(named, &Dialect { provider, model, omits_defaults, other_keys }, context)?;
        let spec = connection(named, vendor, context)?;
        let stem = if vendor.prefix == LITELLM { LITELLM } else { provider.name() };
        Ok(Self { provider, reference: format!("{}/{model}", context.connections.name(stem, spec)), settings })
    }
}

fn identify<'a>(named: &'a Named, task: Task, context: &mut Context) -> Result<(&'static Vendor, &'a str), Refusal> {
    let parts = fixed_regex!(r"^(\w+):(?:(chat|messages|responses|embeddings?):)?([^{]+)$").captures(&named.id);
    let part = |index: usize| parts.as_ref().and_then(|parts| parts.get(index)).map_or("", |part| part.as_str());
    let (prefix, kind, name) = (part(1), part(2), part(3));
    let other_kind = fixed_regex!(
        r"^(?:chat|responses|embeddings?|completion|assistant|agents?|foundry-agent|image|video|voice|live|realtime|moderation|transcription|codex.*)(?::|$)"
    );
    let other_api = fixed_regex!(
        r"^gpt-(?:5\.[6-9]|[6-9])|-pro\b|codex|instruct|davinci|babbage|realtime|audio|tts|transcribe|research|moderation"
    );
    let is_known = match (prefix, kind, task) {
        ("openai", "", Task::Embed) => name.starts_with("text-embedding-"),
        (_, _, Task::Embed) => kind.starts_with("embedding"),
        ("anthropic", ..) => kind == "messages" || name.starts_with("claude-"),
        ("ollama" | "azure" | "azureopenai", ..) | (_, "chat", _) => kind == "chat",
        ("openai", "" | "responses", _) => !other_kind.is_match(name) && !name.contains(':'),
        _ => kind.is_empty() && !other_kind.is_match(name),
    };
    let Some(vendor) = VENDORS.iter().find(|it| it.prefix == prefix && is_known && it.provider.can(task)) else {
        let id = text::clip(&named.id, 60);
        let role = if task == Task::Embed { "embedding model" } else { "provider" };
        return Err(named.origin.refuse(format!("the {role} `{id}` has no counterpart, and was left out")));
    };
    if (prefix, task) == ("openai", Task::Chat)
        && (kind == "responses" || (kind.is_empty() && other_api.is_match(name)))
    {
        let message = format!("Evalgate asks `{name}` for chat completions, and promptfoo used another API");
        context.findings.gap(named.origin.refuse(message));
    }
    if vendor.provider == Provider::Ollama {
        context.findings.note("Evalgate finds Ollama at OLLAMA_HOST, where promptfoo reads OLLAMA_BASE_URL.");
    }
    Ok((vendor, name))
}

fn connection(named: &Named, vendor: &Vendor, context: &mut Context) -> Result<Value, Refusal> {
    let provider = vendor.provider;
    let is_litellm = vendor.prefix == LITELLM;
    let path = if matches!(provider, Provider::Azure | Provider::Gemini) { "" } else { "/v1" };
    let host = named
        .setting::<String>("apiHost")?
        .map(|host| format!("https://{}{path}", host.trim_start_matches("https://")));
    let mut base_url = host.or(named.setting("apiBaseUrl")?);
    let from_variable = base_url.as_deref().and_then(|url| fixed_regex!(r"^\{\{\s*env\.(\w+)\s*\}\}$").captures(url));
    let mut address_variable = from_variable.map(|found| found[1].to_owned());
    base_url.take_if(|_| address_variable.is_some());
    if is_litellm && base_url.is_none() && address_variable.is_none() {
        (base_url, address_variable) = (Some("http://127.0.0.1:4000".to_owned()), Some("LITELLM_API_BASE".to_owned()));
    }
    let has_address = base_url.is_some() || address_variable.is_some();
    if provider == Provider::Azure && !has_address {
        context.findings.note("Evalgate finds Azure at AZURE_OPENAI_ENDPOINT, with the key in AZURE_OPENAI_API_KEY.");
    }
    let headers: Option<Map<String, Value>> = named.setting("headers")?;
    if base_url.as_deref().is_some_and(has_markup) {
        return Err(named.origin.refuse("this provider was left out, as its address is a template; write it out"));
    }
    let (headers, withheld): (Map<_, _>, Map<_, _>) = headers
        .into_iter()
        .flatten()
        .partition(|(name, value)| !is_secret_name(name) && !has_markup(&text::of_json(value)));
    for name in withheld.keys() {
        let message = format!("the header `{name}` was not copied; give it by `apiKeyHeader` and `apiKeyEnv`");
        context.findings.gap(named.origin.refuse(message));
    }
    let usual = vendor.key_variable.to_owned();
    let variable = match (named.setting::<String>("apiKey")?, named.setting("apiKeyEnvar")?) {
        (Some(key), _) => Some(named.key_variable(&key, &usual, context)),
        (None, Some(variable)) => Some(variable),
        // promptfoo sends the usual key to any address, and Evalgate only if the suite says so.
        (None, None) => (has_address && named.setting("apiKeyRequired")?.unwrap_or(!is_litellm)).then_some(usual),
    };
    if is_litellm && variable.is_none() {
        context.findings.note("If your LiteLLM proxy needs a key, give its connection `apiKeyEnv: LITELLM_API_KEY`.");
    }
    let headers = Some(headers).filter(|headers| !headers.is_empty());
    Ok(filled(
        json!({"provider": provider.name(), "baseUrl": base_url, "baseUrlEnv": address_variable, "apiKeyEnv": variable, "headers": headers}),
    ))
}

impl Connections {
    /// The name of the connection with these settings, which is added if it is new.
    pub fn name(&mut self, stem: &str, spec: Value) -> String {
        let names = (1..).map(|rank| if rank == 1 { stem.to_owned() } else { format!("{stem}-{rank}") });
        let name =
            names.into_iter().find(|name| self.0.get(name).is_none_or(|known| *known == spec)).unwrap_or_default();
        self.0.insert(name.clone(), spec);
        name
    }

    /// Without those that exist by default.
    pub fn into_json(mut self) -> Option<Value> {
        self.0.retain(|name, spec| *spec != json!({"provider": name}));
        (!self.0.is_empty()).then_some(self.0.into())
    }
}
