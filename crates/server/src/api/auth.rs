//! Signing in with a cookie.

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::http::header::{CONTENT_TYPE, SET_COOKIE};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use utoipa::ToSchema;
use utoipa::openapi::path::Operation;

use super::describe::{Describe, Schemas};
use super::extract::{Address, Body, COOKIE};
use crate::access::{Actor, Caller};
use crate::app::App;
use crate::services::team::accounts::{self, Me, NewPassword, SESSION_SECONDS, SignIn, SignedIn};
use crate::services::team::entry::{self, Link, LinkView, Session};
use crate::services::team::links::{self, Acceptance};
use crate::{Error, Result};

/// A body that says it is JSON. A form on another site cannot say so, and so cannot sign a visitor in.
pub(super) struct Declared<T>(T);

pub(super) struct WithCookie<T>(String, T);

#[derive(Serialize, ToSchema)]
pub(super) struct SignedOut {}

fn cookie(app: &App, secret: &str) -> String {
    let seconds = if secret.is_empty() { 0 } else { SESSION_SECONDS };
    let secure = if app.url.starts_with("https://") { "; Secure" } else { "" };
    format!("{COOKIE}={secret}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
}

fn welcome(app: &App, SignedIn { secret, me }: SignedIn) -> WithCookie<Me> {
    WithCookie(cookie(app, &secret), me)
}

pub(super) async fn sign_in(app: App, from: Address, body: Declared<SignIn>) -> Result<WithCookie<Me>> {
    Ok(welcome(&app, accounts::sign_in(&app, &from.0, body.0).await?))
}

pub(super) async fn accept(app: App, from: Address, body: Declared<Acceptance>) -> Result<WithCookie<Me>> {
    Ok(welcome(&app, links::accept(&app, &from.0, body.0).await?))
}

pub(super) async fn enter(app: App, body: Declared<Link>) -> Result<WithCookie<Me>> {
    Ok(welcome(&app, entry::enter(&app, body.0).await?))
}

pub(super) async fn describe_link(app: App, body: Body<Link>) -> Result<Json<LinkView>> {
    entry::describe_link(&app, body.0).await.map(Json)
}

pub(super) async fn session(app: App, caller: Caller) -> Result<Json<Session>> {
    entry::session(&app, caller).await.map(Json)
}

pub(super) async fn change_password(
    app: App,
    who: Actor,
    from: Address,
    body: Body<NewPassword>,
) -> Result<WithCookie<Me>> {
    Ok(welcome(&app, accounts::change_password(&app, &who, &from.0, body.0).await?))
}

pub(super) async fn sign_out(app: App, who: Actor) -> Result<WithCookie<SignedOut>> {
    accounts::sign_out(&app, &who).await?;
    Ok(WithCookie(cookie(&app, ""), SignedOut {}))
}

impl<T: DeserializeOwned> FromRequest<App> for Declared<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        if !request.headers().get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"application/json")) {
            return Err(Error::invalid("Send this with `Content-Type: application/json`."));
        }
        Ok(Self(Body::from_request(request, app).await?.0))
    }
}

impl<T: Serialize> IntoResponse for WithCookie<T> {
    fn into_response(self) -> Response {
        ([(SET_COOKIE, self.0)], Json(self.1)).into_response()
    }
}

impl Describe for Address {}

impl<T: ToSchema> Describe for Declared<T> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        Body::<T>::describe(operation, schemas);
    }
}

impl<T: ToSchema> Describe for WithCookie<T> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        Json::<T>::describe(operation, schemas);
    }
}
