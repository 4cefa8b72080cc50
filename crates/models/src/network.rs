//! The HTTP clients that all outbound calls share.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, Url, redirect};

use crate::CallError;

#[derive(Default)]
pub struct Network {
    /// Loading the system's certificates costs more than a short run does, so plain HTTP goes without.
    plain: OnceLock<Result<Client, String>>,
    secure: OnceLock<Result<Client, String>>,
}

impl Network {
    pub(crate) fn client(&self, url: &Url) -> Result<&Client, CallError> {
        let is_secure = url.scheme() == "https";
        let client = if is_secure { &self.secure } else { &self.plain };
        client.get_or_init(|| build(is_secure)).as_ref().map_err(CallError::rejected)
    }
}

fn build(is_secure: bool) -> Result<Client, String> {
    // Keys travel in headers, and only configured hosts may be called, so a redirect never leaves its origin.
    let same_origin = redirect::Policy::custom(|attempt| {
        let stays = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        if stays && attempt.previous().len() <= 5 { attempt.follow() } else { attempt.stop() }
    });
    let builder = Client::builder()
        .user_agent(concat!("evalgate/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        .redirect(same_origin);
    let builder = if is_secure { builder } else { builder.tls_certs_only([]) };
    builder.build().map_err(|error| format!("HTTP could not be set up: {}", root_cause(&error)))
}

/// The outer errors name the URL, which may hold a secret, and say little else.
pub(crate) fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |cause| cause.source());
    causes.last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}
