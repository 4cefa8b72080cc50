//! Opens a suite's connections, with keys from the environment.

use std::sync::Arc;

use evalgate_core::connection::{ConnectionSpec, ModelRef, OAuth, Provider, Task};
use evalgate_core::text;
use evalgate_models::{ClientCredentials, Connection, Network, default_address_variable, default_key_variables};

use super::Suite;
use super::environment::Environment;
use crate::exit::Refusal;
use crate::setting;

impl Suite {
    /// The suite's own connection of that name, or else a provider's default one.
    pub(super) fn connection_spec(&self, name: &str) -> Result<ConnectionSpec, String> {
        let default = Provider::with_models().find(|provider| provider.name() == name).map(ConnectionSpec::new);
        self.connections.get(name).cloned().or(default).ok_or_else(|| {
            let own = self.connections.keys().map(String::as_str);
            let mut names: Vec<&str> = own.chain(Provider::with_models().map(|provider| provider.name())).collect();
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
        let environment = Environment::beside(&self.document.path);
        let variable = |name: &str| environment.get(name);
        let unset_address =
            spec.base_url_env.clone().filter(|name| variable(name).is_none() && spec.base_url.is_none());
        // Checking a suite needs no address, so one that never resolves stands in for a variable that is not set.
        let stand_in = unset_address.as_ref().map(|_| "https://unset.invalid".to_owned());
        spec.base_url = spec.base_url_env.as_deref().and_then(variable).or(spec.base_url.take()).or(stand_in);
        // A provider's usual key goes only where its own tools would send it, never to a `baseUrl` of the suite's.
        let usual =
            if spec.base_url.is_none() && spec.oauth.is_none() { default_key_variables(spec.provider) } else { &[] };
        let variables: Vec<&str> = spec.api_key_env.as_deref().map_or_else(|| usual.to_vec(), |own| vec![own]);
        let key = variables
            .iter()
            .find_map(|name| setting(name))
            .or_else(|| variables.iter().find_map(|name| variable(name)));
        // A test sends no mail, so it needs no password.
        let mut missing = variables
            .first()
            .filter(|_| key.is_none() && spec.provider != Provider::Smtp)
            .map(|name| refuse(format!("it needs a key; {}", environment.advice(name))));
        // A key of the real environment never goes to an address that only the file has.
        let has_real_key = variables.iter().any(|name| setting(name).is_some());
        let address = default_address_variable(spec.provider)
            .and_then(|name| if has_real_key { setting(name) } else { variable(name) });
        spec.base_url = spec.base_url.take().or(address.map(|address| whole_address(spec.provider, address)));
        // Azure has no address of its own. Checking a suite needs none, so a name that never resolves stands in.
        if spec.provider == Provider::Azure && spec.base_url.is_none() {
            missing = Some(refuse(
                "it needs an address and a key; set AZURE_OPENAI_ENDPOINT and AZURE_OPENAI_API_KEY".into(),
            ));
            spec.base_url = Some("https://azure.invalid".to_owned());
        }
        let mut connection = Connection::new(name, &spec, key.as_deref(), network.clone()).map_err(refuse)?;
        let mut needed = Vec::from_iter(unset_address);
        if let Some(OAuth { token_url, client_id_env, client_secret_env, scope }) = spec.oauth {
            let [client_id, client_secret] =
                [&client_id_env, &client_secret_env].map(|it| variable(it).unwrap_or_default().trim().to_owned());
            needed.extend([client_id_env, client_secret_env].into_iter().filter(|name| variable(name).is_none()));
            connection.authorize_with(ClientCredentials {
                token_url,
                client_id,
                client_secret: client_secret.into(),
                scope,
            });
        }
        Ok((connection, missing.or((!needed.is_empty()).then(|| refuse(environment.advice(&needed.join(" and ")))))))
    }
}

/// Ollama allows a bare host, with or without its port.
fn whole_address(provider: Provider, address: String) -> String {
    match (provider == Provider::Ollama && !address.contains("://"), address.contains(':')) {
        (false, _) => address,
        (true, true) => format!("http://{address}"),
        (true, false) => format!("http://{address}:11434"),
    }
}

/// Notes on the fields of a connection that do nothing.
pub(super) fn notes(name: &str, spec: &ConnectionSpec) -> impl Iterator<Item = String> {
    let has_key =
        spec.api_key_env.is_some() || (spec.base_url.is_none() && !default_key_variables(spec.provider).is_empty());
    let has_http_fields = spec.retries.is_some() || spec.api_key_header.is_some() || !spec.headers.is_empty();
    let notes = [
        (
            spec.api_key_header.is_some() && !has_key,
            "has `apiKeyHeader`, and no key to send in it. Name one with `apiKeyEnv`",
        ),
        (
            spec.provider == Provider::Smtp && has_http_fields,
            "sends mail, so `retries`, `headers` and `apiKeyHeader` do not apply",
        ),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(move |(_, note)| format!("The connection `{name}` {note}."))
}
