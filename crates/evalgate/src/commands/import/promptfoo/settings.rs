//! A model's settings, as the fields of a `generate` step.

use evalgate_core::connection::Provider;
use serde_json::{Map, Value, json};

use super::models::Named;
use super::source::{FILE_SCHEME, extension};
use super::template::has_markup;
use super::{Context, filled, fixed_regex};
use crate::exit::Refusal;

const USUAL_MAX_TOKENS: u32 = 1024;
/// promptfoo sends these under their own names.
const OPENAI_OPTIONS: &[&str] = &[
    "top_p",
    "seed",
    "stop",
    "presence_penalty",
    "frequency_penalty",
    "response_format",
    "tool_choice",
    "parallel_tool_calls",
    "reasoning_effort",
    "verbosity",
    "service_tier",
    "user",
];
const MISTRAL_OPTIONS: &[&str] = &[
    "top_p",
    "random_seed",
    "safe_prompt",
    "stop",
    "presence_penalty",
    "frequency_penalty",
    "response_format",
    "tool_choice",
    "parallel_tool_calls",
];
const ANTHROPIC_OPTIONS: &[&str] = &["top_p", "top_k", "stop_sequences", "thinking", "tool_choice"];
const GEMINI_OPTIONS: &[&str] = &["generationConfig", "safetySettings", "toolConfig"];
const GEMINI_GENERATION: &[&str] = &["topP", "topK", "stopSequences"];

#[derive(Default)]
pub struct Settings {
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    pub options: Map<String, Value>,
    pub tools: Vec<Value>,
}

/// What tells providers of one protocol apart.
pub struct Dialect<'a> {
    pub provider: Provider,
    pub model: &'a str,
    /// promptfoo then fills in no temperature and no cap on tokens.
    pub omits_defaults: bool,
    /// The keys that the connection has read.
    pub other_keys: &'a [&'a str],
}

impl Settings {
    pub fn read(named: &Named, dialect: &Dialect<'_>, context: &mut Context) -> Result<Self, Refusal> {
        let Dialect { provider, model, .. } = *dialect;
        let speaks_openai =
            !matches!(provider, Provider::Anthropic | Provider::Gemini | Provider::Ollama | Provider::Mistral);
        let reasons = speaks_openai && fixed_regex!(r"(?:^|/)(?:ft:)?(?:o[134]|gpt-[56])").is_match(model);
        let (cap_key, option_keys, further): (_, _, &[&str]) = match provider {
            Provider::Ollama => ("num_predict", &[][..], &[]),
            Provider::Gemini => ("maxOutputTokens", GEMINI_OPTIONS, GEMINI_GENERATION),
            Provider::Anthropic => ("max_tokens", ANTHROPIC_OPTIONS, &[]),
            Provider::Mistral => ("max_tokens", MISTRAL_OPTIONS, &[]),
            _ => (
                if reasons { "max_completion_tokens" } else { "max_tokens" },
                OPENAI_OPTIONS,
                &["passthrough", "omitDefaults"],
            ),
        };
        let own = ["temperature", cap_key, "tools", "showThinking"];
        named.check_settings(&[dialect.other_keys, option_keys, further, &own].concat(), context);
        let mut options = Map::new();
        for key in option_keys {
            options.extend(loaded(named, key, context)?.map(|value| ((*key).to_owned(), value)));
        }
        if speaks_openai {
            options.extend(
                loaded(named, "passthrough", context)?.and_then(|it| it.as_object().cloned()).into_iter().flatten(),
            );
        }
        let mut settings = Self {
            temperature: named.setting("temperature")?,
            max_tokens: named.setting(cap_key)?,
            tools: loaded(named, "tools", context)?.iter().flat_map(tools).collect(),
            options,
        };
        // promptfoo fills in both, but not for the models that refuse them.
        let refuses_temperature = reasons
            || settings.options.contains_key("thinking")
            || fixed_regex!(r"^claude-(?:opus-4-[78]|mythos|[a-z]+-[5-9])(?:\b|$)").is_match(model);
        match provider {
            Provider::Gemini => settings.gather_generation_config(named)?,
            _ if refuses_temperature => settings.temperature = None,
            Provider::Ollama => {}
            Provider::Mistral => {
                settings.max_tokens.get_or_insert(USUAL_MAX_TOKENS);
                settings.options.entry("top_p").or_insert(1.into());
            }
            _ if dialect.omits_defaults || named.setting("omitDefaults")? == Some(true) => {}
            _ => {
                settings.temperature.get_or_insert(0.0);
                settings.max_tokens =
                    settings.max_tokens.or((provider != Provider::Deepseek).then_some(USUAL_MAX_TOKENS));
            }
        }
        settings.yield_to_options();
        Ok(settings)
    }

    fn gather_generation_config(&mut self, named: &Named) -> Result<(), Refusal> {
        let mut config = Map::new();
        for key in GEMINI_GENERATION {
            config.extend(named.setting::<Value>(key)?.map(|value| ((*key).to_owned(), value)));
        }
        config.extend(
            self.options.shift_remove("generationConfig").and_then(|it| it.as_object().cloned()).into_iter().flatten(),
        );
        self.options.extend((!config.is_empty()).then(|| ("generationConfig".to_owned(), config.into())));
        Ok(())
    }

    /// What is passed through wins in promptfoo, and a step refuses a setting that is given twice.
    fn yield_to_options(&mut self) {
        let has = |key: &str| {
            self.options.contains_key(key)
                || self.options.get("generationConfig").is_some_and(|it| it.get(key).is_some())
        };
        self.temperature = self.temperature.filter(|_| !has("temperature"));
        self.max_tokens = self
            .max_tokens
            .filter(|_| !["max_tokens", "max_completion_tokens", "maxOutputTokens"].into_iter().any(has));
    }

    /// promptfoo then gives an assertion the reply as a structure.
    pub fn has_json_output(&self) -> bool {
        self.options.get("response_format").is_some_and(|format| format["type"] == "json_schema")
    }

    pub fn options(&self) -> Option<&Map<String, Value>> {
        Some(&self.options).filter(|options| !options.is_empty())
    }
}

/// A setting, or the content of the YAML or JSON file that it names.
fn loaded(named: &Named, key: &str, context: &mut Context) -> Result<Option<Value>, Refusal> {
    let Some(item) = named.config.as_ref().and_then(|config| config.get(key)) else { return Ok(None) };
    let path = item.as_text().filter(|written| written.starts_with(FILE_SCHEME)).map(|written| item.path_of(written));
    let value = match path.filter(|path| matches!(extension(path).as_str(), "json" | "yaml" | "yml")) {
        Some(path) => item.load(&path, &mut context.findings)?.node.to_json(),
        None => item.node.to_json(),
    };
    let written = value.to_string();
    if has_markup(&written) || written.contains("\"file://") {
        context
            .findings
            .gap(item.refuse(format!("`{key}` was left out, as it has a template or names code; write it out")));
        return Ok(None);
    }
    Ok(Some(value))
}

/// Reads the spellings of OpenAI, Anthropic and Gemini. Any other tool stays as it is, and the suite's check names it.
fn tools(written: &Value) -> Vec<Value> {
    match written {
        Value::Array(items) => items.iter().flat_map(tools).collect(),
        _ if written["functionDeclarations"].is_array() => tools(&written["functionDeclarations"]),
        _ if written["input_schema"].is_object() => vec![filled(
            json!({"name": written["name"], "description": written["description"], "parameters": written["input_schema"]}),
        )],
        _ => vec![written.clone()],
    }
}
