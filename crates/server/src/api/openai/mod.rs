//! OpenAI's protocols, with a flow as the model.

pub(super) mod chat;
mod reading;
pub(super) mod responses;
mod types;

use axum::Json;
use axum::response::{IntoResponse, Response};
use evalgate_store::ServedFlow;
use utoipa::openapi::path::Operation;

use self::types::{ListedModel, ModelList};
use super::describe::{Describe, Schemas};
use super::extract::Id;
use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::services::traffic::{Answer, completion};

/// Adds to an error what OpenAI's clients read.
pub(super) struct ForOpenai<T>(Result<T>);

fn is_cut_off(answer: &Answer) -> bool {
    answer.execution.steps.last().is_some_and(|step| step.truncated)
}

fn listed(flow: ServedFlow) -> ListedModel {
    let created = flow.created.utc().timestamp();
    ListedModel { id: flow.id, object: "model", created, owned_by: "evalgate", name: flow.name }
}

pub(super) async fn models(app: App, who: Result<Actor>) -> ForOpenai<Json<ModelList>> {
    let flows = async { completion::models(&app, &who?).await }.await;
    ForOpenai(flows.map(|flows| Json(ModelList { object: "list", data: flows.into_iter().map(listed).collect() })))
}

pub(super) async fn model(app: App, who: Result<Actor>, id: Id) -> ForOpenai<Json<ListedModel>> {
    ForOpenai(async { completion::model(&app, &who?, &id.0).await }.await.map(listed).map(Json))
}

impl<T: IntoResponse> IntoResponse for ForOpenai<T> {
    fn into_response(self) -> Response {
        self.0.map(T::into_response).unwrap_or_else(|error| {
            let addition = error.for_openai();
            error.reply(Some(addition))
        })
    }
}

impl<T: Describe> Describe for ForOpenai<T> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        T::describe(operation, schemas);
    }
}
