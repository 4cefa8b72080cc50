//! Opens a suite's connections, with keys from the environment.

use std::sync::Arc;

use evalgate_core::connection::{ConnectionSpec, ModelRef, Provider, Task};
use evalgate_core::text;
use evalgate_models::{Connection, Network, default_key_variables};

use super::Suite;
use crate::exit::Refusal;
use crate::setting;

impl Suite {
    /// The suite's own connection of that name, or else a provider's default one.
    pub(super) fn connection_spec(&self, name: &str) -> Result<ConnectionSpec, String> {
        let default =
            Provider::WITH_MODELS.into_iter().find(|provider| provider.name() == name).map(ConnectionSpec::new);
        self.connections.get(name).cloned().or(default).ok_or_else(|| {
            let own = self.connections.keys().map(String::as_str);
            let mut names: Vec<&str> = own.chain(Provider::WITH_MODELS.map(Provider::name)).collect();
            names.sort_unstable();
            names.dedup();
            format!("{}. Add it under `connections`", text::unknown("connection", name, &names))
        })
    }

    pub(super) fn check_model(&self, model: &ModelRef, task: Task) -> Result<(), String> {
        self.connection_spec(&model.connection)?.provider.check(task).map_err(|cause| format!("{model}: {cause}"))
    }

    /// With the connection comes a refusal if its key is missing, which only a run has to heed.
    pub(super) fn open(&self, name: &str, network: &Arc<Network>) -> Result<(Connection, Option<Refusal>), Refusal> {
        let refuse = |message: String| self.document.refuse_text(name, format!("the connection `{name}`: {message}"));
        let mut spec = self.connection_spec(name).map_err(refuse)?;
        // A provider's usual key goes only where its own tools would send it, never to a `baseUrl` of the suite's.
        let usual = if spec.base_url.is_none() { default_key_variables(spec.provider) } else { &[] };
        let variables: Vec<&str> = spec.api_key_env.as_deref().map_or_else(|| usual.to_vec(), |own| vec![own]);
        let key = variables.iter().find_map(|variable| setting(variable));
        // A test sends no mail, so it needs no password.
        let missing = variables
            .first()
            .filter(|_| key.is_none() && spec.provider != Provider::Smtp)
            .map(|variable| refuse(format!("it needs a key; set {variable}")));
        spec.base_url = spec.base_url.take().or_else(|| usual_address(spec.provider));
        Ok((Connection::new(name, &spec, key.as_deref(), network.clone()).map_err(refuse)?, missing))
    }
}

fn usual_address(provider: Provider) -> Option<String> {
    match provider {
        Provider::Openai => setting("OPENAI_BASE_URL"),
        Provider::Anthropic => setting("ANTHROPIC_BASE_URL"),
        Provider::Gemini => setting("GOOGLE_GEMINI_BASE_URL"),
        // Ollama allows a bare host, with or without its port.
        Provider::Ollama => setting("OLLAMA_HOST").map(|host| match (host.contains("://"), host.contains(':')) {
            (true, _) => host,
            (false, true) => format!("http://{host}"),
            (false, false) => format!("http://{host}:11434"),
        }),
        _ => None,
    }
}
