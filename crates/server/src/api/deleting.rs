//! Guards the routes that delete. A filter that one of them ignored would delete more than its caller meant.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use evalgate_core::document::Kind;
use evalgate_core::text;

use super::extract;
use crate::{Error, Result};

/// `filters` are the names that the route's query takes.
pub async fn refuse_ignored_filters(State(filters): State<Arc<[String]>>, request: Request) -> Result<Request> {
    for (name, value) in url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()) {
        let name = name.trim_end_matches("[]");
        if !filters.iter().any(|filter| filter == name) {
            return Err(refusal(&format!("the query has the {}", text::unknown("filter", name, &filters))));
        }
        // A list can be blank too, as in `[]` or `,`.
        if value.chars().all(|c| c.is_whitespace() || ",[]\"".contains(c)) {
            return Err(refusal(&format!("`{name}` is blank. Give it a value, or leave it out")));
        }
    }
    if filters.is_empty() {
        return Ok(request);
    }
    let (parts, body) = request.into_parts();
    let body = extract::bytes(Request::new(body), 64, || "This route takes no body.".into()).await?;
    match extract::json(&body, extract::Sender::Stranger)?.kind {
        Kind::Null => {}
        Kind::Map(fields) if fields.is_empty() => {}
        _ => return Err(refusal("this route reads its filters from the query, and not from a body")),
    }
    Ok(Request::from_parts(parts, Body::empty()))
}

fn refusal(cause: &str) -> Error {
    Error::invalid(format!("Nothing was deleted: {cause}."))
}
