//! Changing a flow's suite, its gate, and Publish instantly.

use std::collections::BTreeMap;

use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::Judge;
use evalgate_core::gate::{Count, NoRegression};
use evalgate_core::reducer::Reducer;
use evalgate_store::{Dataset, Db, Json, ServedFlow};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::drafts::{self, DraftStatus};
use crate::access::Actor;
use crate::app::App;
use crate::permissions::Permission;
use crate::services::audit::Action;
use crate::services::catalog::{self, Connections, FlowType, RunKind, Suite, Survey, Verb, content};
use crate::services::gate::attempts::GateResult;
use crate::services::gate::{self, lock};
use crate::services::{audit, find, planning};
use crate::{Error, Result, input, revision};

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SettingsChange {
    pub publish_instantly: Option<bool>,
    pub publish_gate: Option<SuiteChange>,
}

/// What is absent stays as it is.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SuiteChange {
    pub enabled: Option<bool>,
    #[serde(deserialize_with = "input::present")]
    pub dataset_id: Option<Option<String>>,
    #[serde(deserialize_with = "input::given_list")]
    pub evaluator_ids: Option<Vec<String>>,
    pub threshold: Option<f64>,
    pub count: Option<Count>,
    #[serde(deserialize_with = "input::present")]
    pub no_regression: Option<Option<NoRegression>>,
    /// These replace all the rules on tags. So do `means`.
    pub tags: Option<BTreeMap<String, f64>>,
    pub means: Option<BTreeMap<String, f64>>,
    #[serde(deserialize_with = "input::present")]
    pub judge_model: Option<Option<ModelRef>>,
    pub judge_samples: Option<u32>,
    #[serde(deserialize_with = "input::present")]
    pub simulator_model: Option<Option<ModelRef>>,
    pub repeats: Option<u32>,
    pub case_threshold: Option<f64>,
    pub locked: Option<bool>,
    /// The server ignores this and the fields after it, so that what was read can be sent back.
    #[serde(rename = "block")]
    #[schema(value_type = Option<String>)]
    pub _block: Option<Value>,
    #[serde(rename = "result")]
    #[schema(value_type = Option<GateResult>)]
    pub _result: Option<Value>,
    #[serde(rename = "resultKind")]
    #[schema(value_type = Option<RunKind>)]
    pub _result_kind: Option<Value>,
    #[serde(rename = "revision")]
    #[schema(value_type = Option<String>)]
    pub _revision: Option<Value>,
}

/// What stood in the way of a stale change.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Settings<'a> {
    #[serde(flatten)]
    suite: &'a Suite,
    publish_instantly: bool,
    revision: &'a str,
}

impl SuiteChange {
    fn onto(self, suite: Suite) -> Result<Suite> {
        let reducer =
            Reducer::new(self.repeats.unwrap_or(suite.repeats), self.case_threshold.or(Some(suite.case_threshold)));
        let Reducer { repeats, case_threshold } = reducer.map_err(Error::invalid)?;
        Ok(Suite {
            enabled: self.enabled.unwrap_or(suite.enabled),
            dataset_id: self.dataset_id.map_or(suite.dataset_id, input::filled),
            evaluator_ids: self.evaluator_ids.map_or(suite.evaluator_ids, input::distinct),
            threshold: self.threshold.map_or(Ok(suite.threshold), input::threshold)?,
            count: self.count.unwrap_or(suite.count),
            no_regression: self.no_regression.unwrap_or(suite.no_regression),
            tags: self.tags.unwrap_or(suite.tags),
            means: self.means.unwrap_or(suite.means),
            judge_model: self.judge_model.unwrap_or(suite.judge_model),
            judge_samples: Judge::check_samples(self.judge_samples.unwrap_or(suite.judge_samples))
                .map_err(Error::invalid)?,
            simulator_model: self.simulator_model.unwrap_or(suite.simulator_model),
            repeats,
            case_threshold,
            locked: self.locked.unwrap_or(suite.locked),
        })
    }
}

pub async fn update(app: &App, who: &Actor, id: &str, request: SettingsChange) -> Result<DraftStatus> {
    survey_dataset(app, who, id, request.publish_gate.as_ref()).await?;
    let tx = app.begin().await?;
    let mut flow = catalog::open_flow(&tx, who, id, Verb::Update).await?;
    let before = Suite::of(&flow)?;
    let revision = &gate::settings_revision(&flow)?;
    revision::check(who, revision, &Settings { suite: &before, publish_instantly: flow.publish_instantly, revision })?;
    let was_instant = flow.publish_instantly;
    let mut after = request.publish_gate.unwrap_or_default().onto(before.clone())?;
    after.gate().parts.check().map_err(|message| Error::invalid(format!("{message}.")))?;
    flow.publish_instantly = request.publish_instantly.unwrap_or(was_instant);
    if flow.publish_instantly {
        FlowType::of(&flow)?.refuse_steps()?;
    }
    if before.enabled && after.enabled && flow.publish_instantly {
        return Err(Error::invalid("Turn off the passing test set before turning on Publish instantly."));
    }
    if after != before {
        if before.locked || after.locked {
            who.need_owner("lock a test set, or change one that is locked")?;
        }
        lock::pin_judge(app, &tx, &flow, &mut after).await?;
        check_new_parts(app, &tx, who, &before, &after).await?;
        if after.enabled && after != (Suite { locked: after.locked, ..before.clone() }) {
            check_gate(app, &tx, who, &flow, &after).await?;
        }
        let action = match (before.enabled, after.enabled) {
            (false, true) => Action::GateOn,
            (true, false) => Action::GateOff,
            (true, true) if after.is_lower_than(&before) => Action::GateLowered,
            _ => Action::GateChanged,
        };
        audit::record(&tx, who, app.now(), action, id, json!({"flow": flow.name, "before": before, "after": after}))
            .await?;
    }
    if flow.publish_instantly != was_instant {
        let details = json!({"flow": flow.name, "publishInstantly": flow.publish_instantly});
        audit::record(&tx, who, app.now(), Action::FlowPublishInstantly, id, details).await?;
    }
    flow.suite = Json(json!(after));
    tx.update(&flow).await?;
    drafts::conclude(app, tx, who, &flow).await
}

/// Reads the rows that the gate is to have before the transaction begins, where the change may need them.
async fn survey_dataset(app: &App, who: &Actor, id: &str, change: Option<&SuiteChange>) -> Result<()> {
    let db = app.db();
    let suite = Suite::of(&catalog::open_flow(&db, who, id, Verb::Update).await?)?;
    let is_guarded = |it: &&SuiteChange| it.enabled.unwrap_or(suite.enabled) || it.locked.unwrap_or(suite.locked);
    let dataset_id = change.filter(is_guarded).and_then(|it| it.dataset_id.clone().unwrap_or(suite.dataset_id.clone()));
    if let Some(dataset) = db.find(&who.workspace, &dataset_id.unwrap_or_default()).await? {
        Survey::of(app, &db, dataset).await?;
    }
    Ok(())
}

/// Only what is new is looked up, so that a gate can be turned off whatever has been deleted, and by whoever may.
async fn check_new_parts(app: &App, db: &Db, who: &Actor, before: &Suite, after: &Suite) -> Result<()> {
    let added: Vec<String> =
        after.evaluator_set().difference(&before.evaluator_set()).map(|id| id.to_string()).collect();
    let dataset_id = after.dataset_id.as_ref().filter(|_| after.dataset_id != before.dataset_id);
    let is_gated = after.enabled;
    for (key, is_needed) in
        [(Permission::DatasetsView, dataset_id.is_some()), (Permission::EvaluatorsView, !added.is_empty())]
    {
        if is_needed || is_gated {
            who.need(key)?;
        }
    }
    if let Some(id) = dataset_id {
        find::<Dataset>(db, who, "Dataset", id).await?;
    }
    catalog::pick_evaluators(db, &who.workspace, &added).await?;
    let models = [(&before.judge_model, &after.judge_model), (&before.simulator_model, &after.simulator_model)];
    let connections = Connections::of(app, db, &who.workspace).await?;
    connections.check_models(models.into_iter().filter(|(was, is)| was != is).flat_map(|(_, is)| is))
}

async fn check_gate(app: &App, db: &Db, who: &Actor, flow: &ServedFlow, suite: &Suite) -> Result<()> {
    FlowType::of(flow)?.refuse_gate()?;
    if !app.config.drafts && FlowType::of(flow)? != FlowType::Application {
        return Err(Error::invalid("Drafts are off on this server."));
    }
    if flow.publish_instantly {
        return Err(Error::invalid("Turn off Publish instantly before requiring a passing test set."));
    }
    if let Some(next) = catalog::next_content(db, flow).await? {
        content::refuse_dataset(content::flow(&next)?.start)?;
    }
    let dataset_id =
        suite.dataset_id.as_ref().ok_or_else(|| Error::invalid("Choose a dataset for the passing test set."))?;
    let dataset = find(db, who, "Dataset", dataset_id).await?;
    let picked = catalog::pick_evaluators(db, &who.workspace, &suite.evaluator_ids).await?;
    let survey = Survey::of(app, db, dataset).await?;
    survey.refuse_empty()?;
    if picked.is_empty() && survey.found.own_evaluators == 0 {
        return Err(Error::invalid("Choose at least one evaluator for the passing test set."));
    }
    let spec = planning::suite_spec(db, flow, suite, None, &picked, Some(&survey)).await?;
    spec.check_gate(&survey.found).map_err(|unknown| Error::invalid(format!("{unknown}.")))
}
