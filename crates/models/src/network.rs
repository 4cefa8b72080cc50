//! The HTTP clients that all outbound calls share.

use std::net::SocketAddr;
use std::sync::OnceLock;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Client, Url, redirect};
use tokio::sync::watch;
use url::Host;

use crate::guard::{Passage, Refused};
use crate::{CallError, ErrorKind, Guard};

#[derive(Default)]
pub struct Network {
    guard: Option<Guard>,
    /// By whether they speak TLS, and by their `Route`. Loading the system's certificates costs more than a short run
    /// does, so each is built only when it is needed.
    clients: [[OnceLock<Result<Client, String>>; 3]; 2],
    closed: watch::Sender<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Route {
    /// The request goes through the system's proxy, if there is one.
    Proxied,
    /// A proxy would take a loopback address for its own.
    Direct,
    /// The guard checks what the name resolves to. A proxy would look the name up out of its sight.
    Guarded,
}

/// Whether the address is on this machine, where no proxy can reach it.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => false,
    }
}

impl Network {
    pub fn guarded(guard: Guard) -> Self {
        Self { guard: Some(guard), ..Self::default() }
    }

    /// Ends every request that is under way with an error, and refuses all later ones.
    pub fn close(&self) {
        self.closed.send_replace(true);
    }

    pub fn is_closed(&self) -> bool {
        *self.closed.borrow()
    }

    pub(crate) async fn closed(&self) {
        let _ = self.closed.subscribe().wait_for(|is_closed| *is_closed).await;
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

    fn route(&self, url: &Url) -> Result<Route, Refused> {
        Ok(match self.passage(url)? {
            Passage::AfterLookup => Route::Guarded,
            _ if is_loopback(url) => Route::Direct,
            _ => Route::Proxied,
        })
    }

    pub(crate) fn client(&self, url: &Url) -> Result<&Client, CallError> {
        let route = self.route(url).map_err(|refused| CallError::rejected(refused.to_string()))?;
        let is_secure = url.scheme() == "https";
        let client = &self.clients[usize::from(is_secure)][route as usize];
        client.get_or_init(|| build(is_secure, route, self.guard.as_ref())).as_ref().map_err(CallError::rejected)
    }

    /// Names the proxy that a request to this address goes through, without its password.
    pub(crate) fn proxy_remark(&self, url: &Url) -> Option<String> {
        self.route(url).ok().filter(|route| *route == Route::Proxied)?;
        let proxy = Matcher::from_system().intercept(&url.origin().ascii_serialization().parse().ok()?)?;
        let port = proxy.uri().port().map(|port| format!(":{port}")).unwrap_or_default();
        Some(format!(" (through the proxy {}{port}; NO_PROXY lists the hosts to call directly)", proxy.uri().host()?))
    }
}

fn build(is_secure: bool, route: Route, guard: Option<&Guard>) -> Result<Client, String> {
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
    let builder = match (route, guard) {
        (Route::Proxied, _) => builder,
        (Route::Guarded, Some(guard)) => builder.no_proxy().dns_resolver(guard.clone()),
        (Route::Direct | Route::Guarded, _) => builder.no_proxy(),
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

/// Whether the server's certificate comes from an authority that is not known here.
pub(crate) fn is_untrusted(error: &reqwest::Error) -> bool {
    let mut cause = std::error::Error::source(error);
    while let Some(error) = cause {
        if let Some(rustls::Error::InvalidCertificate(fault)) = error.downcast_ref() {
            return matches!(fault, rustls::CertificateError::UnknownIssuer | rustls::CertificateError::Other(_));
        }
        // The source of an I/O error skips the error that it wraps.
        let wrapped = error.downcast_ref::<std::io::Error>().and_then(std::io::Error::get_ref);
        cause = wrapped.map(|wrapped| wrapped as _).or(error.source());
    }
    false
}
