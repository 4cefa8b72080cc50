//! Where each provider is, and the environment variables by which its own tools are configured.

use evalgate_core::connection::{ConnectionSpec, Provider};
use reqwest::Url;

use crate::mail;

/// The environment variables in which a provider's own tools look for its key.
pub fn default_key_variables(provider: Provider) -> &'static [&'static str] {
    match provider {
        Provider::Openai => &["OPENAI_API_KEY"],
        Provider::Anthropic => &["ANTHROPIC_API_KEY"],
        Provider::Gemini => &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        Provider::Cohere => &["CO_API_KEY", "COHERE_API_KEY"],
        Provider::Jina => &["JINA_API_KEY"],
        Provider::Voyage => &["VOYAGE_API_KEY"],
        Provider::Openrouter => &["OPENROUTER_API_KEY"],
        Provider::Groq => &["GROQ_API_KEY"],
        Provider::Mistral => &["MISTRAL_API_KEY"],
        Provider::Deepseek => &["DEEPSEEK_API_KEY"],
        Provider::Xai => &["XAI_API_KEY"],
        Provider::Together => &["TOGETHER_API_KEY"],
        Provider::Azure => &["AZURE_OPENAI_API_KEY"],
        Provider::Ollama | Provider::Http | Provider::Smtp => &[],
    }
}

/// The environment variable that gives a provider's default connection another address.
pub fn default_address_variable(provider: Provider) -> Option<&'static str> {
    match provider {
        Provider::Openai => Some("OPENAI_BASE_URL"),
        Provider::Anthropic => Some("ANTHROPIC_BASE_URL"),
        Provider::Gemini => Some("GOOGLE_GEMINI_BASE_URL"),
        Provider::Ollama => Some("OLLAMA_HOST"),
        Provider::Openrouter => Some("OPENROUTER_BASE_URL"),
        Provider::Groq => Some("GROQ_BASE_URL"),
        Provider::Mistral => Some("MISTRAL_BASE_URL"),
        Provider::Deepseek => Some("DEEPSEEK_BASE_URL"),
        Provider::Xai => Some("XAI_BASE_URL"),
        Provider::Together => Some("TOGETHER_BASE_URL"),
        Provider::Azure => Some("AZURE_OPENAI_ENDPOINT"),
        Provider::Cohere | Provider::Jina | Provider::Voyage | Provider::Http | Provider::Smtp => None,
    }
}

/// The provider's own address, and the path that a `baseUrl` gains if it has no version.
fn own_address(provider: Provider) -> (Option<&'static str>, Option<&'static str>) {
    match provider {
        Provider::Openai => (Some("https://api.openai.com/v1"), None),
        Provider::Anthropic => (Some("https://api.anthropic.com"), Some("v1")),
        Provider::Gemini => (Some("https://generativelanguage.googleapis.com"), Some("v1beta")),
        Provider::Ollama => (Some("http://127.0.0.1:11434"), Some("v1")),
        Provider::Cohere => (Some("https://api.cohere.com"), Some("v2")),
        Provider::Jina => (Some("https://api.jina.ai"), Some("v1")),
        Provider::Voyage => (Some("https://api.voyageai.com"), Some("v1")),
        Provider::Openrouter => (Some("https://openrouter.ai/api/v1"), None),
        Provider::Groq => (Some("https://api.groq.com"), Some("openai/v1")),
        Provider::Mistral => (Some("https://api.mistral.ai"), Some("v1")),
        Provider::Deepseek => (Some("https://api.deepseek.com"), None),
        Provider::Xai => (Some("https://api.x.ai"), Some("v1")),
        Provider::Together => (Some("https://api.together.ai"), Some("v1")),
        Provider::Azure => (None, Some("openai/v1")),
        Provider::Http | Provider::Smtp => (None, None),
    }
}

/// The provider whose own address has this host. Together also answers at its earlier one.
pub(crate) fn provider_at(host: &str) -> Option<Provider> {
    let is_there = |provider: &Provider| {
        let address = own_address(*provider).0.and_then(|address| address.strip_prefix("https://"));
        address.is_some_and(|address| address.split('/').next() == Some(host))
    };
    Provider::with_models().find(is_there).or((host == "api.together.xyz").then_some(Provider::Together))
}

/// The address that the connection's paths start from. It ends in a slash.
pub(crate) fn base_url(spec: &ConnectionSpec) -> Result<Url, String> {
    if spec.provider == Provider::Smtp {
        return mail::server_url(spec.base_url.as_deref());
    }
    let (default, version) = own_address(spec.provider);
    let missing = || format!("an `{}` connection needs `baseUrl`", spec.provider.name());
    let written = spec.base_url.as_deref().or(default).ok_or_else(missing)?;
    let url = Url::parse(written.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or("`baseUrl` must be an address that starts with http:// or https://")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("`baseUrl` cannot hold a user name or password; give the key separately".to_owned());
    }
    // Providers' own tools take a base with or without the version, so users write both.
    let path = url.path().trim_end_matches('/');
    let has_version = path.rsplit('/').next().is_some_and(|last| last.starts_with("v1") || last == "v2");
    let path = match version.filter(|_| !has_version) {
        Some(version) if version.starts_with("openai/") => format!("{}/{version}/", path.trim_end_matches("/openai")),
        Some(version) => format!("{path}/{version}/"),
        None => format!("{path}/"),
    };
    url.set_path(&path);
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
            (Provider::Groq, "http://h", "http://h/openai/v1/"),
            (Provider::Azure, "https://h/", "https://h/openai/v1/"),
            (Provider::Azure, "https://h/openai", "https://h/openai/v1/"),
            (Provider::Ollama, "http://h:11434", "http://h:11434/v1/"),
        ] {
            let spec = ConnectionSpec { base_url: Some(written.to_owned()), ..ConnectionSpec::new(provider) };
            assert_eq!(base_url(&spec).unwrap().as_str(), expected);
        }
    }
}
