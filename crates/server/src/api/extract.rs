//! Reads the parts of a request. Whatever is wrong with one becomes the one error shape.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::marker::PhantomData;
use std::net::{IpAddr, SocketAddr};

use axum::body::Bytes;
use axum::extract::{ConnectInfo, FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, CONTENT_LENGTH, IF_MATCH};
use axum::http::request::Parts;
use evalgate_core::document::{Entry, Kind, Node};
use evalgate_core::limits;
use futures::TryStreamExt;
use serde::de::DeserializeOwned;

use crate::access::{Actor, Caller};
use crate::app::App;
use crate::services::team::accounts;
use crate::{Error, Result, input, revision, vault};

pub const COOKIE: &str = "evalgate_session";
const WORKSPACE: &str = "x-workspace-id";

/// The first value in the path.
pub struct Id(pub String);
/// The second.
pub struct Part(pub String);
pub struct Params<T>(pub T);
/// JSON. An empty body is an empty object.
pub struct Body<T>(pub T);
/// A body that is not read until its sender has been let in.
pub struct Unread<E>(Request, PhantomData<fn() -> E>);

/// Whom limits are counted against.
pub struct Address(pub String);

/// Who sent a body. A route's caller is checked before its body is read, and leaves this on the request.
#[derive(Clone, Copy)]
pub enum Sender {
    Stranger,
    Authenticated,
}

impl Sender {
    pub fn of(request: &Request) -> Self {
        request.extensions().get().copied().unwrap_or(Self::Stranger)
    }

    pub fn most_values(self) -> usize {
        match self {
            Self::Stranger => input::MOST_VALUES / 25,
            Self::Authenticated => input::MOST_VALUES,
        }
    }
}

impl FromRequestParts<App> for App {
    type Rejection = Infallible;

    async fn from_request_parts(_: &mut Parts, app: &App) -> std::result::Result<Self, Infallible> {
        Ok(app.clone())
    }
}

macro_rules! from_parts {
    ($type:ident$(<$generic:ident>)?, |$parts:ident, $app:pat_param| $read:expr) => {
        impl$(<$generic: DeserializeOwned>)? FromRequestParts<App> for $type$(<$generic>)? {
            type Rejection = Error;

            async fn from_request_parts($parts: &mut Parts, $app: &App) -> Result<Self> {
                $read
            }
        }
    };
}

from_parts!(Id, |parts, _| path_value(parts, 0).await.map(Id));
from_parts!(Part, |parts, _| path_value(parts, 1).await.map(Part));
from_parts!(Params<T>, |parts, _| query(parts).map(Params));
from_parts!(Address, |parts, app| Ok(Address(address(parts, app))));
from_parts!(Actor, |parts, app| authenticate(parts, app).await);
from_parts!(Caller, |parts, app| Ok(Caller { actor: authenticate(parts, app).await, address: address(parts, app) }));

async fn path_value(parts: &mut Parts, index: usize) -> Result<String> {
    let values =
        RawPathParams::from_request_parts(parts, &()).await.map_err(|_| Error::invalid("The path is not UTF-8."))?;
    values.iter().nth(index).map(|(_, value)| value.to_owned()).ok_or_else(|| Error::not_found("Route"))
}

/// Clients leave values empty, and write a list as `a[]=1&a[]=2`.
fn query<T: DeserializeOwned>(parts: &Parts) -> Result<T> {
    let mut values: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (name, value) in url::form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()) {
        values
            .entry(name.trim_end_matches("[]").to_owned())
            .or_default()
            .extend(input::filled(Some(value.into_owned())));
    }
    let pairs = values.iter().filter(|(_, values)| !values.is_empty()).map(|(name, values)| (name, values.join(",")));
    let tidy = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    serde_urlencoded::from_str(&tidy).map_err(|cause| Error::invalid(format!("The query is not valid: {cause}.")))
}

fn header<'a>(parts: &'a Parts, name: &str) -> Option<&'a str> {
    parts.headers.get_all(name).iter().next_back().and_then(|value| value.to_str().ok())
}

fn address(parts: &Parts, app: &App) -> String {
    // Only the last entry is the proxy's own word.
    let forwarded = header(parts, "x-forwarded-for").filter(|_| app.config.trust_proxy);
    let forwarded = forwarded.and_then(|list| list.rsplit(',').next()?.trim().parse::<IpAddr>().ok());
    match forwarded
        .or(parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip()))
        .map(|ip| ip.to_canonical())
    {
        // One subscriber has a whole /64.
        Some(IpAddr::V6(address)) => format!("{:x}", address.to_bits() >> 64),
        other => other.map(|address| address.to_string()).unwrap_or_default(),
    }
}

async fn authenticate(parts: &mut Parts, app: &App) -> Result<Actor> {
    let mut who = actor(parts, app).await?;
    if let Some(workspace) = workspace_meant(parts) {
        who = who.moved_to(&app.db(), &workspace).await?;
    }
    parts.extensions.insert(Sender::Authenticated);
    Ok(Actor { based_on: header(parts, IF_MATCH.as_str()).and_then(revision::read), ..who })
}

/// A browser's windows share one sign-in, so each names the workspace that it shows. A link cannot send a header.
fn workspace_meant(parts: &Parts) -> Option<String> {
    let in_query = || {
        let mut query = url::form_urlencoded::parse(parts.uri.query().filter(|_| parts.method.is_safe())?.as_bytes());
        query.find(|(name, _)| name == "inWorkspace").map(|(_, id)| id.into_owned())
    };
    input::filled(header(parts, WORKSPACE).map(str::to_owned).or_else(in_query))
}

async fn actor(parts: &Parts, app: &App) -> Result<Actor> {
    // `viewer::admit` has checked the link's key.
    if app.config.viewer_key.is_some() {
        return Ok(Actor::viewer());
    }
    let bearer = header(parts, AUTHORIZATION.as_str()).and_then(|value| value.split_once(' '));
    if let Some((_, secret)) = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
        let hash = vault::digest(secret.trim());
        return app.memo.get(hash.clone(), Actor::of_key(&app.db(), &hash)).await;
    }
    let secret = cookie(&parts.headers, COOKIE).map(str::to_owned);
    let secret =
        secret.ok_or_else(|| Error::unauthenticated("Send an API key as `Authorization: Bearer KEY`, or sign in."))?;
    let who = accounts::of_session(app, &secret).await?;
    // Hashes are compared, so that the time this takes says nothing about the token.
    let sent = header(parts, "x-csrf-token").map(vault::digest);
    let own = accounts::csrf_token(&who);
    if !parts.method.is_safe() && sent != own.as_deref().map(vault::digest) {
        return Err(Error::forbidden("With a cookie, send the `csrfToken` of /api/v1/auth/me as `X-CSRF-Token`."));
    }
    Ok(who)
}

/// Nought if the request does not say.
pub fn declared_length(request: &Request) -> usize {
    request.headers().get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok()).unwrap_or(0)
}

/// The whole body, or a refusal as soon as it is known to be over `most` bytes.
pub async fn bytes(request: Request, most: usize, refusal: impl Fn() -> String) -> Result<Bytes> {
    let declared = declared_length(&request);
    let mut pieces = request.into_body().into_data_stream();
    let mut body = Vec::new();
    while declared.max(body.len()) <= most {
        match pieces.try_next().await.map_err(|_| Error::invalid("The request's body was cut off."))? {
            Some(piece) => body.extend_from_slice(&piece),
            None => return Ok(body.into()),
        }
    }
    Err(Error::too_large(refusal()))
}

/// Room for a few cells of the largest size, and their escapes.
pub async fn small_body(request: Request) -> Result<Bytes> {
    let cell = limits::get().cell_bytes;
    let most = cell.max.saturating_mul(8);
    bytes(request, most, || format!("The request is over {most} bytes, which is eight times {}.", cell.setting)).await
}

pub fn text(body: &[u8]) -> Result<&str> {
    std::str::from_utf8(body).map_err(|_| Error::invalid("The request's body is not UTF-8 text."))
}

pub fn json(body: &[u8], sender: Sender) -> Result<Node> {
    input::count_values(body, sender.most_values())?;
    let text = Some(text(body)?.trim_start_matches('\u{feff}').trim()).filter(|text| !text.is_empty());
    Node::from_json(text.unwrap_or("{}"), 1).map_err(|problem| Error::from(problem).within("The request's body"))
}

/// Names the field at fault, which a request on one line leaves no other way to find.
pub fn fields<T: DeserializeOwned>(node: &Node) -> Result<T> {
    node.read().map_err(|problem| {
        let fails_alike = |entries: &[Entry]| {
            let part = Node { line: node.line, kind: Kind::Map(entries.to_vec()) };
            part.read::<T>().is_err_and(|own| own.message == problem.message)
        };
        let culprit = node.entries().chunks(1).take(64).find(|entry| fails_alike(entry) && !fails_alike(&[]));
        let place = culprit.map(|entry| format!("`{}`", entry[0].key)).filter(|place| !problem.message.contains(place));
        place.iter().fold(input::without_line(problem), |error, place| error.within(place))
    })
}

impl<T: DeserializeOwned> FromRequest<App> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, _: &App) -> Result<Self> {
        let sender = Sender::of(&request);
        fields(&json(&small_body(request).await?, sender)?).map(Body)
    }
}

impl<E> FromRequest<App> for Unread<E> {
    type Rejection = Infallible;

    async fn from_request(request: Request, _: &App) -> std::result::Result<Self, Infallible> {
        Ok(Self(request, PhantomData))
    }
}

impl<E: FromRequest<App, Rejection = Error>> Unread<E> {
    pub async fn read(self, app: &App) -> Result<E> {
        E::from_request(self.0, app).await
    }
}

pub(super) fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut cookies =
        headers.get_all("cookie").iter().filter_map(|value| value.to_str().ok()).flat_map(|it| it.split(';'));
    cookies.find_map(|cookie| cookie.trim().strip_prefix(name)?.strip_prefix('='))
}
