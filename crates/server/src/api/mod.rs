//! The HTTP API: `routes` is its table, and the other files hold the few handlers that do more than call a service.

mod auth;
mod describe;
mod extract;
mod openai;
mod prediction;
mod reply;
mod routes;
mod uploads;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json, Router};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use self::describe::Describe;
use self::extract::Id;
use self::reply::Events;
use crate::access::Actor;
use crate::app::App;
use crate::services::evaluations;
use crate::{Error, Result, web};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);

pub fn router(app: &App) -> Router {
    let (routes, document) = routes::all().finish();
    let wrong_method =
        || async { Error::new(StatusCode::METHOD_NOT_ALLOWED, "WRONG_METHOD", "This route takes another method.") };
    routes
        .fallback(web::serve)
        .method_not_allowed_fallback(wrong_method)
        .layer(Extension(Arc::new(json!(document))))
        .layer(middleware::from_fn_with_state(app.clone(), oversee))
        .with_state(app.clone())
}

/// Runs a request as a task of its own, so that neither a caller who hangs up nor a panic can cut a change short.
async fn oversee(State(app): State<App>, request: Request, next: Next) -> Response {
    // The query stays out of the log: a link's token is there.
    let (method, path, started) = (request.method().clone(), request.uri().path().to_owned(), Instant::now());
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

impl Describe for Extension<Arc<Value>> {}

async fn openapi(Extension(document): Extension<Arc<Value>>) -> Json<Value> {
    Json(Value::clone(&document))
}

async fn health(app: App) -> Result<Json<Value>> {
    let unwell = |cause: String| {
        tracing::error!(cause, "the health check failed");
        Error::new(StatusCode::SERVICE_UNAVAILABLE, "UNHEALTHY", "The database does not answer.")
    };
    app.db().owner().await.map_err(|cause| unwell(cause.to_string()))?;
    Ok(Json(json!({"status": "ok", "version": env!("CARGO_PKG_VERSION")})))
}

/// `progress` whenever more is stored, and then `end`. Each has the evaluation as its data.
async fn follow_evaluation(app: App, who: Actor, Id(id): Id) -> Result<Events> {
    evaluations::glance(&app, &who, &id).await?;
    let events = stream::unfold(Some((app, who, id, None)), |state| async move {
        let (app, who, id, told) = state?;
        loop {
            let now = evaluations::glance(&app, &who, &id).await.ok()?;
            if now.status != "pending" {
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
    Ok(Events(events.boxed()))
}
