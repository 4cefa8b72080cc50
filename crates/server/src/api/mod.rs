//! The HTTP API: `routes` is its table, and the other files hold the few handlers that do more than call a service.

mod auth;
mod deleting;
mod describe;
mod extract;
mod openai;
mod otlp;
pub mod prediction;
pub mod reply;
mod routes;
mod uploads;
mod viewer;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json, Router};
use futures::stream;
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use self::describe::{Describe, Document};
use self::extract::Id;
use self::reply::Events;
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::services::evaluations::{self, EvaluationStatus};
use crate::{Error, Result, web};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

pub fn router(app: &App) -> Router {
    let (routes, document) = routes::all().finish();
    let wrong_method = |uri: Uri| async move {
        let error =
            Error::new(StatusCode::METHOD_NOT_ALLOWED, ErrorCode::WrongMethod, "This route takes another method.");
        error.for_path(uri.path())
    };
    routes
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(Extension(Arc::new(document)))
        .layer(middleware::from_fn_with_state(app.clone(), viewer::admit))
        .layer(middleware::from_fn_with_state(app.clone(), run_detached))
        .with_state(app.clone())
}

async fn no_route(method: Method, uri: Uri, headers: HeaderMap) -> Response {
    web::serve(method, uri.clone(), headers).await.unwrap_or_else(|error| error.for_path(uri.path()))
}

/// Runs a request as a task of its own, so that neither a caller who hangs up nor a panic can cut a change short.
async fn run_detached(State(app): State<App>, request: Request, next: Next) -> Response {
    // The query stays out of the log: a link's token is there.
    let method = request.method().clone();
    let path = request.uri().path().to_owned();
    let started = Instant::now();
    let route = request.extensions().get::<MatchedPath>().map(|route| format!("{method} {}", route.as_str()));
    let mut response =
        app.tasks.spawn(next.run(request)).await.unwrap_or_else(|panic| Error::from(panic).into_response());
    for (name, value) in [("x-content-type-options", "nosniff"), ("cache-control", "no-store")] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    // A method that the route does not take may be any word.
    let route = route.filter(|_| response.status() != StatusCode::METHOD_NOT_ALLOWED);
    app.telemetry.metrics.answered(route.as_deref().unwrap_or("other"), response.status().as_u16(), started.elapsed());
    tracing::info!(%method, path, status = response.status().as_u16(), ms = started.elapsed().as_millis() as u64, "request");
    response
}

impl Describe for Extension<Arc<Document>> {}

/// An OpenAPI 3.1 document.
#[derive(Serialize, ToSchema)]
#[schema(value_type = HashMap<String, Value>)]
struct OpenApiDocument(Value);

async fn openapi(Extension(document): Extension<Arc<Document>>) -> Result<Json<OpenApiDocument>> {
    Ok(Json(OpenApiDocument(tokio::task::spawn_blocking(move || document.json().clone()).await?)))
}

#[derive(Serialize, ToSchema)]
struct Health {
    /// It is always `ok`.
    status: &'static str,
    version: &'static str,
}

async fn health(app: App) -> Result<Json<Health>> {
    let unwell = |cause: String| {
        tracing::error!(cause, "the health check failed");
        Error::new(StatusCode::SERVICE_UNAVAILABLE, ErrorCode::Unhealthy, "The database does not answer.")
    };
    app.db().owner().await.map_err(|cause| unwell(cause.to_string()))?;
    Ok(Json(Health { status: "ok", version: env!("CARGO_PKG_VERSION") }))
}

/// `progress` whenever more is stored, and then `end`. Each has the evaluation as its data.
async fn follow_evaluation(app: App, who: Actor, Id(id): Id) -> Result<Events> {
    evaluations::overview(&app, &who, &id).await?;
    let events = stream::unfold(Some((app, who, id, None)), |state| async move {
        let (app, who, id, told) = state?;
        loop {
            let now = evaluations::overview(&app, &who, &id).await.ok()?;
            if now.status != EvaluationStatus::Pending {
                return Some((json!({"event": "end", "data": now}).to_string(), None));
            }
            if told != Some(now.completed) {
                return Some((
                    json!({"event": "progress", "data": now}).to_string(),
                    Some((app, who, id, Some(now.completed))),
                ));
            }
            app.stopping.run_until_cancelled(tokio::time::sleep(PROGRESS_INTERVAL)).await?;
        }
    });
    Ok(Events::new(events))
}
