//! The HTTP clients that all outbound calls share.

use std::net::SocketAddr;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, Url, redirect};

use crate::guard::{Passage, Refused};
use crate::{CallError, ErrorKind, Guard};

#[derive(Default)]
pub struct Network {
    guard: Option<Guard>,
    /// By whether they speak TLS, and whether they check what a name resolves to. Loading the system's certificates
    /// costs more than a short run does, so each is built only when it is needed.
    clients: [[OnceLock<Result<Client, String>>; 2]; 2],
}

impl Network {
    pub fn guarded(guard: Guard) -> Self {
        Self { guard: Some(guard), ..Self::default() }
    }

    /// Refuses an address that the guard would, as far as that can be told without looking its name up.
    pub fn check(&self, url: &Url) -> Result<(), String> {
        self.passage(url).map(drop).map_err(|refused| refused.to_string())
    }

    fn passage(&self, url: &Url) -> Result<Passage, Refused> {
        self.guard.as_ref().map_or(Ok(Passage::Open), |guard| guard.passage(url))
    }

    /// For a caller that opens its own socket, and must connect to these and nothing else.
    pub(crate) async fn addresses(&self, url: &Url) -> Result<Vec<SocketAddr>, CallError> {
        let refusal = |refused: Refused| CallError::rejected(refused.to_string());
        let passage = self.passage(url).map_err(refusal)?;
        let host = url.host_str().unwrap_or_default();
        let found = tokio::net::lookup_host(format!("{host}:{}", url.port_or_known_default().unwrap_or(0))).await;
        let unknown = |error| CallError::new(ErrorKind::Outage, format!("could not look up {host}: {error}"));
        let addresses: Vec<SocketAddr> = found.map_err(unknown)?.collect();
        if let Some(guard) = self.guard.as_ref().filter(|_| passage == Passage::AfterLookup) {
            guard.check_lookup(host, &addresses).map_err(refusal)?;
        }
        Ok(addresses)
    }

    pub(crate) fn client(&self, url: &Url) -> Result<&Client, CallError> {
        let checks_names =
            self.passage(url).map_err(|refused| CallError::rejected(refused.to_string()))? == Passage::AfterLookup;
        let is_secure = url.scheme() == "https";
        let client = &self.clients[usize::from(is_secure)][usize::from(checks_names)];
        let resolver = self.guard.as_ref().filter(|_| checks_names);
        client.get_or_init(|| build(is_secure, resolver)).as_ref().map_err(CallError::rejected)
    }
}

fn build(is_secure: bool, resolver: Option<&Guard>) -> Result<Client, String> {
    // Keys travel in headers, and only configured hosts may be called, so a redirect never leaves its origin.
    let same_origin = redirect::Policy::custom(|attempt| {
        let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        // Other redirects turn a POST into a GET, typically of a sign-in page that would then be scored.
        let keeps_request = matches!(attempt.status().as_u16(), 307 | 308);
        if stays && keeps_request && attempt.previous().len() <= 5 { attempt.follow() } else { attempt.stop() }
    });
    let builder = Client::builder()
        .user_agent(concat!("evalgate/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .redirect(same_origin);
    let builder = if is_secure { builder } else { builder.tls_certs_only([]) };
    // A proxy would look the name up itself, out of the guard's sight.
    let builder = match resolver {
        Some(guard) => builder.no_proxy().dns_resolver(guard.clone()),
        None => builder,
    };
    builder.build().map_err(|error| format!("HTTP could not be set up: {}", root_cause(&error)))
}

/// The outer errors name the URL, which may hold a secret, and say little else.
pub(crate) fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    causes.last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}

pub(crate) fn is_refused_by_guard(error: &reqwest::Error) -> bool {
    std::iter::successors(std::error::Error::source(error), |cause| cause.source()).any(|cause| cause.is::<Refused>())
}
