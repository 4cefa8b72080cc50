//! What a call costs.

use evalgate_core::connection::{Price, Provider};
use evalgate_core::usage::Usage;
use genai_prices::{PriceRequest, UsageKey};
use serde::{Deserialize, Serialize};

use crate::Connection;
use crate::address::provider_at;

/// As providers count them, put on one footing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    /// Cached tokens included.
    pub input: Option<u64>,
    pub cache_read: u64,
    pub cache_write: u64,
    /// Thinking included.
    pub output: Option<u64>,
}

impl Tokens {
    pub(crate) fn plus(self, other: Self) -> Self {
        let sum = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
        Self {
            input: sum(self.input, other.input),
            cache_read: self.cache_read.saturating_add(other.cache_read),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            output: sum(self.output, other.output),
        }
    }
}

#[derive(Debug, Clone)]
pub enum Tariff {
    Own(Price),
    /// From the bundled list, under a provider's id.
    Listed {
        provider: &'static str,
        model: String,
    },
    /// From the bundled list, by the name with which an application reports its model.
    Named(String),
    Unknown,
}

/// The provider's id in the price list.
fn listed_id(provider: Provider) -> Option<&'static str> {
    match provider {
        Provider::Gemini => Some("google"),
        Provider::Xai => Some("x-ai"),
        Provider::Voyage => Some("voyageai"),
        Provider::Openai
        | Provider::Anthropic
        | Provider::Openrouter
        | Provider::Groq
        | Provider::Mistral
        | Provider::Deepseek
        | Provider::Together
        | Provider::Azure => Some(provider.name()),
        Provider::Ollama | Provider::Cohere | Provider::Jina | Provider::Http | Provider::Smtp => None,
    }
}

impl Connection {
    /// The list applies at a provider's own address, and to a connection that bears its provider's name, even through
    /// a proxy. Anything may speak the protocols of OpenAI, Anthropic and Gemini, so they alone say nothing.
    pub fn listed_tariff(&self, model: &str) -> Tariff {
        let is_protocol = matches!(self.provider, Provider::Openai | Provider::Anthropic | Provider::Gemini);
        let is_named = self.name == self.provider.name() && !self.host().ends_with(".azure.com");
        let vendor = provider_at(self.host()).or((!is_protocol || is_named).then_some(self.provider));
        vendor
            .and_then(listed_id)
            .map_or(Tariff::Unknown, |provider| Tariff::Listed { provider, model: model.to_owned() })
    }
}

impl Tariff {
    pub fn is_known(&self) -> bool {
        self.cost(Tokens { input: Some(1), output: Some(1), ..Tokens::default() }).is_some()
    }

    pub fn usage(&self, tokens: Tokens) -> Usage {
        Usage {
            input_tokens: tokens.input,
            output_tokens: tokens.output,
            cost_usd: self.cost(tokens),
            calls: 1,
            cached_calls: 0,
        }
    }

    fn cost(&self, tokens: Tokens) -> Option<f64> {
        let input = tokens.input? as f64;
        let output = tokens.output? as f64;
        let cached = (tokens.cache_read as f64).min(input);
        let written = (tokens.cache_write as f64).min(input - cached);
        match self {
            Self::Own(price) => {
                let of_input = (input - cached - written) * price.input
                    + cached * price.cached_input.unwrap_or(price.input)
                    + written * price.cache_write.unwrap_or(price.input);
                Some((of_input + output * price.output) / 1e6)
            }
            Self::Listed { model, .. } | Self::Named(model) => {
                let usage = genai_prices::Usage::from([
                    (UsageKey::INPUT_TOKENS, input),
                    (UsageKey::CACHE_READ_TOKENS, cached),
                    (UsageKey::CACHE_WRITE_TOKENS, written),
                    (UsageKey::OUTPUT_TOKENS, output),
                ]);
                let mut request = PriceRequest::new(model, &usage);
                if let Self::Listed { provider, .. } = self {
                    request = request.with_provider_id(provider);
                }
                genai_prices::calculate(&request).ok().map(|price| price.total_price)
            }
            Self::Unknown => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use evalgate_core::connection::ConnectionSpec;

    use super::*;

    fn cost(name: &str, base_url: &str, model: &str) -> Option<f64> {
        let spec = ConnectionSpec { base_url: Some(base_url.to_owned()), ..ConnectionSpec::new(Provider::Openai) };
        let tokens = Tokens { input: Some(2_000_000), cache_read: 1_000_000, cache_write: 0, output: Some(1_000_000) };
        Connection::new(name, &spec, None, Default::default()).unwrap().listed_tariff(model).cost(tokens)
    }

    #[test]
    fn the_list_applies_only_where_the_name_means_that_model() {
        let listed = cost("mine", "https://api.openai.com/v1", "gpt-4o-mini").unwrap();
        assert!((listed - (0.15 + 0.075 + 0.6)).abs() < 1e-9, "{listed}");
        assert_eq!(cost("openai", "http://proxy.test/v1", "gpt-4o-mini"), Some(listed));
        assert_eq!(cost("local", "http://127.0.0.1/v1", "gpt-4o-mini"), None);
        assert_eq!(cost("openai", "https://mine.openai.azure.com/openai/v1", "gpt-4o-mini"), None);
        assert_eq!(cost("openai", "https://api.openai.com/v1", "no-such-model"), None);
    }

    #[test]
    fn every_listed_id_is_a_provider_of_the_list() {
        let usage = genai_prices::Usage::new();
        for provider in Provider::with_models().filter_map(listed_id) {
            let error =
                genai_prices::calculate(&PriceRequest::new("?", &usage).with_provider_id(provider)).unwrap_err();
            assert_eq!(error.kind(), genai_prices::ErrorKind::ModelNotFound, "{provider}");
        }
    }
}
