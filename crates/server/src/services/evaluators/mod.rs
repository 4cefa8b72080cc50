//! A workspace's saved evaluators.

pub mod trial;

use evalgate_core::evaluator::{Evaluator, samples};
use evalgate_store::{Db, Json, SavedEvaluator, new_id};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::reviews::measuring;
use super::{Deleted, find};
use crate::access::Actor;
use crate::app::App;
use crate::paging::{Listing, Paging};
use crate::services::gate::lock::{self, Part};
use crate::{Error, Result, input};

/// `name`, `type`, and that type's fields, as in a suite file. A change of the same type keeps the fields that it
/// leaves out, and clears those that are null.
#[derive(Deserialize, ToSchema)]
#[schema(value_type = Object)]
pub struct EvaluatorFields(Map<String, Value>);

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EvaluatorView {
    id: String,
    #[serde(flatten)]
    #[schema(value_type = Object)]
    fields: Evaluator,
    created_date: String,
    updated_date: String,
}

impl From<SavedEvaluator> for EvaluatorView {
    fn from(saved: SavedEvaluator) -> Self {
        let (created_date, updated_date) = (saved.created.to_string(), saved.updated.to_string());
        Self { id: saved.id, fields: saved.body.0, created_date, updated_date }
    }
}

/// An evaluator as a run or a gate found it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Picked {
    pub id: String,
    pub evaluator: Evaluator,
}

impl Picked {
    /// What it checks. Its name is no part of that.
    pub fn substance(&self) -> Value {
        let mut fields = json!(self.evaluator);
        fields["name"] = Value::Null;
        fields
    }
}

/// Leaves out those that are gone.
pub async fn remaining(db: &Db, workspace: &str, ids: &[String]) -> Result<Vec<Picked>> {
    let mut picked = Vec::new();
    for id in ids {
        let saved = db.find::<SavedEvaluator>(workspace, id).await?;
        picked.extend(saved.map(|saved| Picked { id: saved.id, evaluator: saved.body.0 }));
    }
    Ok(picked)
}

pub async fn pick(db: &Db, workspace: &str, ids: &[String]) -> Result<Vec<Picked>> {
    let picked = remaining(db, workspace, ids).await?;
    if picked.len() == ids.len() { Ok(picked) } else { Err(Error::not_found("Evaluator")) }
}

pub fn refuse_commands(evaluators: &[Evaluator]) -> std::result::Result<(), &'static str> {
    if evaluators.iter().any(Evaluator::runs_a_command) {
        return Err("A `command` evaluator runs only from the command line, never on a server.");
    }
    Ok(())
}

pub async fn list(app: &App, who: &Actor, paging: Paging) -> Result<Listing<EvaluatorView>> {
    who.need("evaluators:view")?;
    let (saved, total) = app.db().list::<SavedEvaluator>(&who.workspace, paging.page()?).await?;
    Ok(paging.listing(saved.into_iter().map(EvaluatorView::from), total))
}

pub async fn list_samples(_: &App, who: &Actor) -> Result<Listing<Value>> {
    who.need("evaluators:view")?;
    let fields = |sample: &samples::Sample| json!({"name": sample.name, "type": "llm", "prompt": sample.prompt, "outputSchema": samples::output_schema()});
    Ok(Listing::Whole(samples::ALL.iter().map(fields).collect()))
}

pub async fn read(app: &App, who: &Actor, id: &str) -> Result<EvaluatorView> {
    who.need("evaluators:view")?;
    Ok(find::<SavedEvaluator>(&app.db(), who, "Evaluator", id).await?.into())
}

pub async fn create(app: &App, who: &Actor, request: EvaluatorFields) -> Result<EvaluatorView> {
    who.need("evaluators:create")?;
    let (body, now, workspace_id) = (Json(parse(request.0)?), app.now(), who.workspace.clone());
    let (saved, tx) =
        (SavedEvaluator { id: new_id(), created: now, updated: now, workspace_id, body }, app.begin().await?);
    tx.insert(&saved).await?;
    tx.commit().await?;
    Ok(saved.into())
}

pub async fn update(app: &App, who: &Actor, id: &str, request: EvaluatorFields) -> Result<EvaluatorView> {
    who.need_any(&["evaluators:create", "evaluators:update"])?;
    let tx = app.begin().await?;
    let saved: SavedEvaluator = find(&tx, who, "Evaluator", id).await?;
    let mut fields: Map<String, Value> = serde_json::from_value(json!(*saved.body))?;
    if request.0.get("type").is_some_and(|kind| Some(kind) != fields.get("type")) {
        fields.retain(|key, _| ["name", "required"].contains(&key.as_str()));
    }
    fields.extend(request.0);
    let [before, after] =
        [saved.body.0.clone(), parse(fields)?].map(|evaluator| Picked { id: id.to_owned(), evaluator });
    if before.substance() != after.substance() {
        lock::protect(app, &tx, who, Part::Evaluator(id)).await?;
    }
    let saved = SavedEvaluator { body: Json(after.evaluator), updated: app.now(), ..saved };
    tx.update(&saved).await?;
    measuring::request(app, &tx, &saved).await?;
    tx.commit().await?;
    Ok(saved.into())
}

pub async fn delete(app: &App, who: &Actor, id: &str) -> Result<Deleted> {
    who.need("evaluators:delete")?;
    let tx = app.begin().await?;
    tx.delete(&find::<SavedEvaluator>(&tx, who, "Evaluator", id).await?).await?;
    lock::protect(app, &tx, who, Part::Evaluator(id)).await?;
    tx.commit().await?;
    Ok(Deleted::ONE)
}

fn parse(mut fields: Map<String, Value>) -> Result<Evaluator> {
    // Clients send back what they read.
    fields.retain(|key, value| !value.is_null() && !["id", "createdDate", "updatedDate"].contains(&key.as_str()));
    fields.insert("name".into(), input::name(fields.get("name").and_then(Value::as_str), "Evaluator")?.into());
    if let Some(schema) = fields.get_mut("outputSchema") {
        *schema = input::list::<_, Value>(schema.take()).map_err(|error| Error::invalid(error.to_string()))?.into();
    }
    let fields = Value::Object(fields);
    input::cell("evaluator", &fields.to_string())?;
    let evaluator: Evaluator = input::read(&fields)?;
    refuse_commands(std::slice::from_ref(&evaluator)).map_err(Error::invalid)?;
    Ok(evaluator)
}
