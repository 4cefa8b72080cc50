//! Live scoring: chosen evaluators grade a sample of a flow's real answers. It informs, and decides nothing.

pub mod results;
pub mod scoring;

use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::{Evaluator, Type};
use evalgate_core::hash;
use evalgate_store::{Db, Json, LiveScoring, ServedFlow};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use self::results::{ScoringView, Window};
use super::audit;
use crate::access::Actor;
use crate::app::App;
use crate::permissions::{Permission, RUNNERS};
use crate::services::audit::Action;
use crate::services::catalog::{self, Connections, FlowType, Picked, Suite, Verb};
use crate::services::planning;
use crate::{Error, Result, input, revision};

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ScoringSettings {
    /// This share of live answers is scored, from 0 to 100. At 0 scoring is off.
    percent: u32,
    #[serde(deserialize_with = "input::list")]
    evaluator_ids: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StoredScoring {
    percent: i32,
    evaluator_ids: Vec<String>,
    revision: String,
}

/// A flow's settings, with those of its evaluators that are still there.
#[derive(Default)]
pub struct Setup {
    percent: i32,
    picked: Vec<Picked>,
    /// The one that the flow's suite would have.
    judge: Option<ModelRef>,
}

impl Setup {
    pub async fn of(db: &Db, flow: &ServedFlow) -> Result<Self> {
        let Some(stored) = db.find::<LiveScoring>(&flow.workspace_id, &flow.id).await? else {
            return Ok(Self::default());
        };
        let picked = catalog::remaining_evaluators(db, &flow.workspace_id, &stored.evaluator_ids).await?;
        Self::new(db, flow, stored.percent, picked).await
    }

    async fn new(db: &Db, flow: &ServedFlow, percent: i32, picked: Vec<Picked>) -> Result<Self> {
        let suite = Suite::of(flow)?;
        let judge = match db.live(flow).await? {
            Some(live) => planning::suite_spec(db, flow, &suite, Some(&live.content), &picked, None).await?.judge,
            None => suite.judge_model,
        };
        Ok(Self { percent, picked, judge })
    }

    fn settings(&self) -> StoredScoring {
        let evaluator_ids: Vec<String> = self.picked.iter().map(|it| it.id.clone()).collect();
        StoredScoring { revision: revision::of(&(self.percent, &evaluator_ids)), percent: self.percent, evaluator_ids }
    }

    /// Rates are comparable only while this stays the same.
    pub fn mark(&self) -> String {
        let mut checks: Vec<String> = self.picked.iter().map(|it| hash::of(&it.evaluator.substance())).collect();
        checks.sort();
        hash::of(&(checks, &self.judge))
    }
}

pub async fn update(app: &App, who: &Actor, id: &str, request: ScoringSettings) -> Result<ScoringView> {
    let tx = app.begin().await?;
    let flow = catalog::open_flow(&tx, who, id, Verb::Update).await?;
    who.need(Permission::EvaluationsView).and(who.need(Permission::EvaluatorsView))?;
    who.need_any(RUNNERS)?;
    FlowType::of(&flow)?.refuse_pipeline()?;
    let current = Setup::of(&tx, &flow).await?.settings();
    revision::check(who, &current.revision, &current)?;
    let ids = input::distinct(request.evaluator_ids);
    let setup = match request.percent {
        101.. => return Err(Error::invalid("`percent` must be from 0 to 100.")),
        1.. if ids.is_empty() => return Err(Error::invalid("Choose at least one evaluator, or set `percent` to 0.")),
        percent => {
            Setup::new(&tx, &flow, percent as i32, catalog::pick_evaluators(&tx, &who.workspace, &ids).await?).await?
        }
    };
    if setup.percent > 0 {
        let connections = Connections::of(app, &tx, &who.workspace).await?;
        let judge = &setup.judge;
        for Picked { evaluator, .. } in &setup.picked {
            let model = evaluator.model().or(judge.as_ref()).filter(|_| evaluator.calls_a_model());
            model.iter().try_for_each(|model| connections.check_task(model, evaluator.task()))?;
            if let Some(why) = unfitness(evaluator, model.is_some()) {
                return Err(Error::invalid(format!("{} cannot score live answers: {why}.", evaluator.name())));
            }
        }
    }
    if let Some(earlier) = tx.find::<LiveScoring>(&who.workspace, id).await? {
        tx.delete(&earlier).await?;
    }
    let (percent, details) = (setup.percent, json!({"percent": setup.percent, "evaluatorIds": ids}));
    let workspace_id = who.workspace.clone();
    tx.insert(&LiveScoring { id: flow.id, created: app.now(), workspace_id, percent, evaluator_ids: Json(ids) })
        .await?;
    audit::record(&tx, who, app.now(), Action::ScoringSet, id, details).await?;
    tx.commit().await?;
    results::read(app, who, id, Window::default()).await
}

/// Why it could give nothing but Errors.
fn unfitness(evaluator: &Evaluator, has_model: bool) -> Option<&'static str> {
    if evaluator.needs_expected() {
        Some("it compares with an expected output, and they have none")
    } else if evaluator.runs_a_command() {
        Some("it is a program, and a server runs none")
    } else if evaluator.spec().kind == Type::Effect {
        Some("it reads stubs, which only tests use")
    } else {
        (evaluator.calls_a_model() && !has_model).then_some("give it a `model`, or give the workspace a default judge")
    }
}
