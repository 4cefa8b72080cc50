//! A workspace's saved evaluators.

pub mod trial;

use std::future::ready;

use evalgate_core::evaluator::{Evaluator, samples};
use evalgate_store::{Json, SavedEvaluator, new_id};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use utoipa::openapi::{RefOr, Schema};

use super::reviews::measuring;
use super::{Deleted, find};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging, StreamedListing};
use crate::permissions::Permission;
use crate::services::catalog;
use crate::services::gate::lock::{self, Part};
use crate::{Error, Result, input, revision};

#[derive(Serialize, Deserialize)]
pub struct EvaluatorFields(pub Map<String, Value>);

impl utoipa::PartialSchema for EvaluatorFields {
    fn schema() -> RefOr<Schema> {
        let mut schema = <Evaluator as utoipa::PartialSchema>::schema();
        if let RefOr::T(Schema::Object(fields)) = &mut schema {
            fields.required.clear();
            let description = "An evaluator, as in a suite file. A new one needs `name` and `type`. A change of the same \
                type keeps the fields that it leaves out, and clears those that are null.";
            fields.description = Some(description.to_owned());
        }
        schema
    }
}

impl ToSchema for EvaluatorFields {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        Evaluator::schemas(schemas);
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvaluatorView {
    pub id: String,
    #[serde(flatten)]
    pub fields: Evaluator,
    #[serde(default)]
    #[schema(required)]
    pub revision: String,
    pub created_date: String,
    pub updated_date: String,
}

impl From<SavedEvaluator> for EvaluatorView {
    fn from(saved: SavedEvaluator) -> Self {
        let created_date = saved.created.to_string();
        let updated_date = saved.updated.to_string();
        Self { revision: revision::of(&*saved.body), id: saved.id, fields: saved.body.0, created_date, updated_date }
    }
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<StreamedListing<EvaluatorView>> {
    who.need(Permission::EvaluatorsView)?;
    paging.stream(app.db().scroll::<SavedEvaluator>(&who.workspace), |saved| ready(Ok(saved.into()))).await
}

pub async fn list_samples(_: &App, who: &Actor) -> Result<Listing<Evaluator>> {
    who.need(Permission::EvaluatorsView)?;
    let fields = |sample: &samples::Sample| json!({"name": sample.name, "type": "llm", "prompt": sample.prompt, "outputSchema": samples::output_schema()});
    let evaluators = samples::ALL.iter().map(|sample| input::read(&fields(sample)));
    Ok(Listing::Whole(evaluators.collect::<Result<_>>()?))
}

pub async fn read(app: &App, who: &Actor, id: &str) -> Result<EvaluatorView> {
    who.need(Permission::EvaluatorsView)?;
    Ok(find::<SavedEvaluator>(&app.db(), who, "Evaluator", id).await?.into())
}

pub async fn create(app: &App, who: &Actor, request: EvaluatorFields) -> Result<EvaluatorView> {
    who.need(Permission::EvaluatorsCreate)?;
    let body = Json(parse(request.0)?);
    let now = app.now();
    let workspace_id = who.workspace.clone();
    let saved = SavedEvaluator { id: new_id(), created: now, updated: now, workspace_id, body };
    let tx = app.begin().await?;
    tx.insert(&saved).await?;
    tx.commit().await?;
    Ok(saved.into())
}

pub async fn update(app: &App, who: &Actor, id: &str, request: EvaluatorFields) -> Result<EvaluatorView> {
    who.need_any(&[Permission::EvaluatorsCreate, Permission::EvaluatorsUpdate])?;
    let tx = app.begin().await?;
    let saved: SavedEvaluator = find(&tx, who, "Evaluator", id).await?;
    let current = EvaluatorView::from(saved.clone());
    revision::check(who, &current.revision, &current)?;
    let mut fields: Map<String, Value> = serde_json::from_value(json!(*saved.body))?;
    if request.0.get("type").is_some_and(|kind| Some(kind) != fields.get("type")) {
        fields.retain(|key, _| ["name", "required"].contains(&key.as_str()));
    }
    fields.extend(request.0);
    let changed = parse(fields)?;
    if saved.body.substance() != changed.substance() {
        lock::protect(app, &tx, who, Part::Evaluator(id)).await?;
    }
    let saved = SavedEvaluator { body: Json(changed), updated: app.now(), ..saved };
    tx.update(&saved).await?;
    measuring::request(app, &tx, &saved).await?;
    tx.commit().await?;
    Ok(saved.into())
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    who.need(Permission::EvaluatorsDelete)?;
    let tx = app.begin().await?;
    tx.delete(&find::<SavedEvaluator>(&tx, who, "Evaluator", id).await?).await?;
    lock::protect(app, &tx, who, Part::Evaluator(id)).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

fn parse(mut fields: Map<String, Value>) -> Result<Evaluator> {
    // Clients send back what they read.
    fields.retain(|key, value| {
        !value.is_null() && !["id", "revision", "createdDate", "updatedDate"].contains(&key.as_str())
    });
    fields.insert("name".into(), input::name(fields.get("name").and_then(Value::as_str), "Evaluator")?.into());
    if let Some(schema) = fields.get_mut("outputSchema") {
        *schema = input::list::<_, Value>(schema.take()).map_err(|error| Error::invalid(error.to_string()))?.into();
    }
    let fields = Value::Object(fields);
    input::cell("evaluator", &fields.to_string())?;
    let evaluator: Evaluator = input::read(&fields)?;
    catalog::refuse_commands(std::slice::from_ref(&evaluator)).map_err(Error::invalid)?;
    Ok(evaluator)
}
