//! The page behind a one-time link, on which the owner or an invited person sets up their account.

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, SET_COOKIE};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde::Deserialize;

use crate::api::extract::{self, Address, Params};
use crate::app::App;
use crate::services::team::links::{self, Acceptance};
use crate::{Error, Result, api};

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'";

#[derive(Deserialize)]
struct Link {
    #[serde(default)]
    token: String,
}

pub fn routes() -> Router<App> {
    Router::new().route("/", get(home)).route("/welcome", get(show).post(submit))
}

async fn home() -> Response {
    page(StatusCode::OK, "Evalgate is running", &next_steps())
}

async fn show(app: App, Params(link): Params<Link>) -> Response {
    form(&app, &link.token, None).await
}

async fn submit(app: App, Address(address): Address, request: Request) -> Result<Response> {
    // Another site could post an invitation of its own, and so sign a visitor in as someone else.
    if request.headers().get("sec-fetch-site").is_some_and(|site| site != "same-origin") {
        return Err(Error::forbidden("Open the link itself, and send the form from there."));
    }
    let body = extract::small_body(request).await?;
    let acceptance: Acceptance =
        serde_urlencoded::from_bytes(&body).map_err(|cause| Error::invalid(cause.to_string()))?;
    let token = acceptance.token.clone();
    Ok(match links::accept(&app, &address, acceptance).await {
        Ok(signed_in) => {
            let cookie = [(SET_COOKIE, api::auth::cookie(&app, &signed_in.secret))];
            (cookie, page(StatusCode::OK, "Your account is ready", &next_steps())).into_response()
        }
        Err(refusal) => form(&app, &token, Some(refusal)).await,
    })
}

async fn form(app: &App, token: &str, refusal: Option<Error>) -> Response {
    let invited = match links::open(app, &app.db(), token).await {
        Ok(link) => link.email,
        Err(error) => return page(error.status, "This link does not work", &html! { p { (error.told()) } }),
    };
    let fields = html! {
        @if let Some(refusal) = &refusal { p role="alert" { (refusal.told()) } }
        form method="post" action="welcome" {
            input type="hidden" name="token" value=(token);
            label { "Name" input name="name" autocomplete="name" maxlength="200"; }
            label { "Email" input type="email" name="email" autocomplete="username" required value=[&invited] readonly[invited.is_some()]; }
            label { "Password" input type="password" name="password" autocomplete="new-password" required minlength="8"; }
            @if invited.is_some() { small { "If you have an account here already, give its password." } }
            button { "Continue" }
        }
    };
    let title = if invited.is_some() { "Join your team" } else { "Create the owner's account" };
    page(refusal.map_or(StatusCode::OK, |refusal| refusal.status), title, &fields)
}

fn next_steps() -> Markup {
    html! {
        p { "Make an API key on the server's machine with " code { "evalgate admin add-key --name NAME" } "." }
        p { "Every route is described in " a href="api/v1/openapi.json" { "the OpenAPI document" } "." }
    }
}

fn page(status: StatusCode, title: &str, content: &Markup) -> Response {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Evalgate" }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { main { header { "Evalgate" } h1 { (title) } (content) } }
        }
    };
    (status, [(CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "no-referrer")], Html(page.0)).into_response()
}
