//! Providers that are models, and the connections that reach them.

use evalgate_core::connection::{Provider, Task};
use evalgate_core::redact::is_secret_name;
use evalgate_core::text;
use serde_json::{Map, Value, json};

use super::source::Item;
use super::template::has_markup;
use super::{Context, filled, fixed_regex};
use crate::exit::Refusal;

const CONNECTION_KEYS: &[&str] = &["apiBaseUrl", "apiHost", "apiKey", "apiKeyEnvar", "apiKeyRequired", "headers"];
const USUAL_MAX_TOKENS: u32 = 1024;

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
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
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
        let (provider, name) = identify(named, task, context)?;
        let cap_key = match provider {
            Provider::Openai if is_reasoning(name) => "max_completion_tokens",
            Provider::Ollama => "num_predict",
            _ => "max_tokens",
        };
        let known = if provider == Provider::Ollama { &[] } else { CONNECTION_KEYS };
        named.check_settings(&[known, &["temperature", cap_key]].concat(), context);
        let temperature = named.setting("temperature")?;
        let max_tokens = named.setting(cap_key)?;
        // promptfoo fills in both, but not for the models that refuse them.
        let (temperature, max_tokens) = match provider {
            Provider::Openai if is_reasoning(name) => (None, max_tokens),
            Provider::Ollama => (temperature, max_tokens),
            Provider::Anthropic if refuses_temperature(name) => (None, max_tokens),
            _ => (temperature.or(Some(0.0)), max_tokens.or(Some(USUAL_MAX_TOKENS))),
        };
        let spec = connection(named, provider, context)?;
        let reference = format!("{}/{name}", context.connections.name(provider.name(), spec));
        Ok(Self { provider, reference, temperature, max_tokens })
    }
}

fn identify<'a>(named: &'a Named, task: Task, context: &mut Context) -> Result<(Provider, &'a str), Refusal> {
    let parts = fixed_regex!(r"^(\w+):(?:(chat|messages|responses|embeddings?):)?([^{]+)$").captures(&named.id);
    let part = |index: usize| parts.as_ref().and_then(|parts| parts.get(index)).map_or("", |part| part.as_str());
    let name = part(3);
    let other_kind =
        fixed_regex!(r":|^(?:chat|responses|embeddings?|completion|assistant|agents|image|video|codex.*)$");
    let other_api = fixed_regex!(
        r"^gpt-(?:5\.[6-9]|[6-9])|-pro\b|codex|instruct|davinci|babbage|realtime|audio|tts|transcribe|research|moderation"
    );
    match (part(1), part(2), task) {
        ("openai", "chat", Task::Chat) | ("openai", "embedding" | "embeddings", Task::Embed) => {
            Ok((Provider::Openai, name))
        }
        ("openai", "", Task::Embed) if name.starts_with("text-embedding-") => Ok((Provider::Openai, name)),
        ("openai", kind @ ("" | "responses"), Task::Chat) if !other_kind.is_match(name) => {
            if kind == "responses" || other_api.is_match(name) {
                let message = format!("Evalgate asks `{name}` for chat completions, and promptfoo used another API");
                context.findings.gap(named.origin.refuse(message));
            }
            Ok((Provider::Openai, name))
        }
        ("anthropic", kind, Task::Chat) if kind == "messages" || name.starts_with("claude-") => {
            Ok((Provider::Anthropic, name))
        }
        ("ollama", "chat", Task::Chat) | ("ollama", "embedding" | "embeddings", Task::Embed) => {
            context.findings.note("Evalgate finds Ollama at OLLAMA_HOST, where promptfoo reads OLLAMA_BASE_URL.");
            Ok((Provider::Ollama, name))
        }
        _ => {
            let id = text::clip(&named.id, 60);
            let role = if task == Task::Embed { "embedding model" } else { "provider" };
            Err(named.origin.refuse(format!("the {role} `{id}` has no counterpart, and was left out")))
        }
    }
}

fn is_reasoning(name: &str) -> bool {
    fixed_regex!(r"(?:^|/)(?:ft:)?(?:o[134]|gpt-[56])").is_match(name)
}

fn refuses_temperature(name: &str) -> bool {
    fixed_regex!(r"^claude-(?:opus-4-[78]|mythos|[a-z]+-[5-9])(?:\b|$)").is_match(name)
}

fn connection(named: &Named, provider: Provider, context: &mut Context) -> Result<Value, Refusal> {
    let host = named.setting::<String>("apiHost")?.map(|host| format!("https://{host}/v1"));
    let base_url = host.or(named.setting("apiBaseUrl")?);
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
    let usual = format!("{}_API_KEY", provider.name().to_uppercase());
    let variable = match (named.setting::<String>("apiKey")?, named.setting("apiKeyEnvar")?) {
        (Some(key), _) => Some(named.key_variable(&key, &usual, context)),
        (None, Some(variable)) => Some(variable),
        // promptfoo sends the usual key to any address, and Evalgate only if the suite says so.
        (None, None) => (base_url.is_some() && named.setting("apiKeyRequired")? != Some(false)).then_some(usual),
    };
    let headers = Some(headers).filter(|headers| !headers.is_empty());
    Ok(filled(json!({"provider": provider.name(), "baseUrl": base_url, "apiKeyEnv": variable, "headers": headers})))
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
