//! Serves the web app's files, which are inside the binary. The app finds its page from the address.

use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH, REFERRER_POLICY};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use rust_embed::{Embed, EmbeddedFile};

use crate::{Error, Result};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Embed)]
#[folder = "assets"]
struct Assets;

/// Answers whatever no route of the API takes.
pub async fn serve(method: Method, uri: Uri, headers: HeaderMap) -> Result<Response> {
    let name = file_name(uri.path()).filter(|_| method == Method::GET || method == Method::HEAD);
    let file = name.and_then(Assets::get).ok_or_else(|| Error::not_found("Route"))?;
    let tag = format!("\"{}\"", hex::encode(&file.metadata.sha256_hash()[..16]));
    // The names carry no version, so a browser must ask each time whether its copy still holds.
    let rules = [
        (ETAG, tag.as_str()),
        (CACHE_CONTROL, "no-cache"),
        (CONTENT_SECURITY_POLICY, POLICY),
        (REFERRER_POLICY, "no-referrer"),
    ];
    if headers.get(IF_NONE_MATCH).and_then(|held| held.to_str().ok()).is_some_and(|held| held.contains(&tag)) {
        return Ok((StatusCode::NOT_MODIFIED, rules).into_response());
    }
    Ok((rules, [(CONTENT_TYPE, media_type(&file))], file.data).into_response())
}

fn file_name(path: &str) -> Option<&str> {
    let path = path.trim_start_matches('/');
    match path.split_once('/').unwrap_or((path, "")) {
        ("api" | "v1", _) => None,
        ("assets", name) => Some(name),
        _ => Some("index.html"),
    }
}

fn media_type(file: &EmbeddedFile) -> String {
    match file.metadata.mimetype() {
        text if text.starts_with("text/") => format!("{text}; charset=utf-8"),
        other => other.to_owned(),
    }
}
