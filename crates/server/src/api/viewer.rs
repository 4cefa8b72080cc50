//! The door of `evalgate view`, which shows a folder's runs to whoever has its link, and changes nothing.

use axum::extract::{Request, State};
use axum::http::header::SET_COOKIE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::extract::cookie;
use crate::app::App;
use crate::{Error, vault};

/// Other people on the machine, and pages that point a name at loopback, can reach the port too. So the link has a
/// key, which its first request trades for a cookie.
pub(super) async fn admit(State(app): State<App>, request: Request, next: Next) -> Response {
    let Some(key) = &app.config.viewer_key else { return next.run(request).await };
    // Hashes are compared, so that the time this takes says nothing about the key.
    let is_key = |given: &str| vault::digest(given) == vault::digest(key);
    // Cookies ignore the port, so each viewer has a name of its own.
    let name = format!("evalgate_view_{}", app.url.rsplit(':').next().unwrap_or_default());
    if request.uri().query().and_then(|query| query.strip_prefix("key=")).is_some_and(is_key) {
        let cookie = format!("{name}={key}; Path=/; HttpOnly; SameSite=Lax");
        let path = format!("/{}", request.uri().path().trim_start_matches('/'));
        return ([(SET_COOKIE, cookie)], Redirect::to(&path)).into_response();
    }
    if !cookie(request.headers(), &name).is_some_and(is_key) {
        return Error::unauthenticated("Open the link that `evalgate view` printed.").into_response();
    }
    if !request.method().is_safe() {
        return Error::forbidden("`evalgate view` only shows runs. To change anything, use `evalgate serve`.")
            .into_response();
    }
    next.run(request).await
}
