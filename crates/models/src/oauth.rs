//! Fetches a token with OAuth's client credentials (RFC 6749, section 4.4), and renews it when it runs out.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evalgate_core::json_text;
use reqwest::header::HeaderValue;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::{CallError, Clock, Connection, ErrorKind, ServiceRequest};

/// A token is given up after this share of its life, so that it does not run out on the way.
const USED_SHARE: f64 = 0.9;
const LONGEST_LIFE_SECONDS: f64 = 365.0 * 86_400.0;

pub struct ClientCredentials {
    pub token_url: String,
    pub client_id: String,
    pub client_secret: SecretString,
    pub scope: Option<String>,
}

pub(crate) struct Authorizer {
    credentials: ClientCredentials,
    issuer: Connection,
    /// The lock is held while a token is fetched, so that all who wait for one get the same.
    token: Mutex<Option<Token>>,
}

struct Token {
    header: HeaderValue,
    stale_at: Option<Instant>,
}

impl Connection {
    pub fn authorize_with(&mut self, credentials: ClientCredentials) {
        let mut issuer = Connection::direct(self.network.clone());
        issuer.secrets.add_header("key", credentials.client_secret.expose_secret());
        self.secrets.extend(&issuer.secrets);
        self.secrets.expect_tokens();
        self.authorizer = Some(Box::new(Authorizer { credentials, issuer, token: Mutex::default() }));
    }

    /// The value of the header `Authorization`, if the connection has a token. `refused` is one that got a 401.
    pub(crate) async fn bearer(
        &self,
        refused: Option<&HeaderValue>,
        clock: &mut Clock,
    ) -> Result<Option<HeaderValue>, CallError> {
        let Some(authorizer) = &self.authorizer else { return Ok(None) };
        let started = Instant::now();
        let mut token = authorizer.token.lock().await;
        token.take_if(|token| Some(&token.header) == refused || token.stale_at.is_some_and(|at| at <= started));
        if token.is_none() {
            let fetched = Box::pin(authorizer.fetch(self, clock.clone())).await;
            let failed = |error: CallError| CallError {
                message: format!("no OAuth token was issued: {error}"),
                status: None,
                ..error
            };
            *token = Some(fetched.map_err(failed)?);
        }
        clock.queued(started.elapsed());
        Ok(token.as_ref().map(|token| token.header.clone()))
    }
}

impl Authorizer {
    async fn fetch(&self, owner: &Connection, mut clock: Clock) -> Result<Token, CallError> {
        let asked_at = Instant::now();
        // Every issuer should take the credentials in a header, and some take them only in the form.
        let reply = match self.issuer.call(&self.request(true), &mut clock).await {
            Err(CallError { status: Some(400 | 401 | 403), .. }) => {
                self.issuer.call(&self.request(false), &mut clock).await
            }
            reply => reply,
        };
        let reply = json_text::parse(&reply?).unwrap_or_default();
        let token = reply["access_token"].as_str().filter(|token| !token.is_empty());
        let header = token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
        let mut header =
            header.ok_or_else(|| CallError::new(ErrorKind::Rejected, "the reply has no `access_token`"))?;
        header.set_sensitive(true);
        owner.secrets.add_token(token.unwrap_or_default());
        let life = evalgate_core::text::of_json(&reply["expires_in"]).parse::<f64>().ok();
        let used = life.filter(|life| (0.0..LONGEST_LIFE_SECONDS).contains(life)).map(|life| life * USED_SHARE);
        Ok(Token { header, stale_at: used.map(|seconds| asked_at + Duration::from_secs_f64(seconds)) })
    }

    fn request(&self, uses_header: bool) -> ServiceRequest {
        let ClientCredentials { token_url, client_id, client_secret, scope } = &self.credentials;
        let client = [("client_id", client_id.as_str()), ("client_secret", client_secret.expose_secret())];
        let mut headers = vec![
            ("content-type", "application/x-www-form-urlencoded".to_owned()),
            ("accept", "application/json".to_owned()),
        ];
        let mut form = vec![("grant_type", "client_credentials")];
        form.extend(scope.as_deref().map(|scope| ("scope", scope)));
        if uses_header {
            let encoded =
                client.map(|(_, value)| url::form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>());
            headers.push(("authorization", format!("Basic {}", STANDARD.encode(encoded.join(":")))));
        } else {
            form.extend(client);
        }
        ServiceRequest {
            method: "POST".to_owned(),
            url: token_url.clone(),
            headers: headers.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            body: Some(form.into_iter().map(|(name, value)| (name, json!(value))).collect::<Value>()),
        }
    }
}
