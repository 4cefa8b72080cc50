//! An evaluator together with the model that applies it. A calibration holds only for both.

use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::{Check, Evaluator};
use evalgate_core::hash;
use evalgate_engine::{Grader, calibration};
use evalgate_store::{Db, Page, Run, SavedEvaluator};
use serde_json::{Value, json};

use crate::Result;
use crate::app::App;
use crate::services::catalog::{self, Connections};
use crate::services::planning::Recipe;

/// How many of a workspace's latest evaluations are looked through.
const RUNS_READ: u64 = 50;

pub(super) struct Judge {
    evaluator: Evaluator,
    pub model: Option<ModelRef>,
    samples: u32,
    /// Equal for judges that would give the same verdicts.
    pub key: String,
}

/// An evaluator as one run used it.
pub(super) struct Use {
    pub run: Run,
    pub judge: Judge,
    /// This is the place of the judge's score in the run's executions.
    pub place: usize,
}

impl Judge {
    /// `identity` says where a connection leads.
    fn new(
        evaluator: &Evaluator,
        (model, samples): (Option<ModelRef>, u32),
        identity: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let model = evaluator.model().cloned().or(model);
        let samples = if let Check::Judge(judge) = evaluator.check() { judge.samples.unwrap_or(samples) } else { 1 };
        let mut fields = json!(evaluator);
        if let Value::Object(fields) = &mut fields {
            fields.retain(|key, _| !["name", "required", "model", "samples"].contains(&key.as_str()));
        }
        let key = hash::of(&(fields, &model, samples, model.as_ref().and_then(|model| identity(&model.connection))));
        Self { evaluator: evaluator.clone(), model, samples, key }
    }

    /// What the evaluator leaves open is as in its latest evaluation, or else the workspace's.
    pub async fn now(app: &App, db: &Db, saved: &SavedEvaluator) -> Result<Self> {
        let latest = Use::recent(db, saved).await?.into_iter().next().map(|it| it.judge);
        let default = catalog::default_judge(db, &saved.workspace_id).await?;
        let samples = latest.as_ref().map_or(1, |judge| judge.samples);
        let model = latest.filter(|judge| judge.evaluator.needs_judge()).and_then(|judge| judge.model).or(default);
        let connections = Connections::of(app, db, &saved.workspace_id).await?;
        Ok(Self::new(&saved.body, (model, samples), |name| connections.models.identity(name).map(str::to_owned)))
    }

    pub fn grader(&self) -> Grader {
        let evaluators = vec![self.evaluator.clone()];
        Grader { evaluators, judge: self.model.clone(), judge_samples: self.samples, folders: None }
    }
}

impl Use {
    /// None unless the run had a model grade with that evaluator.
    pub fn of(run: &Run, evaluator_id: &str) -> Result<Option<Self>> {
        let Some(recipe) = Recipe::of(run)? else { return Ok(None) };
        let all = || recipe.evaluators.iter();
        let found = all().enumerate().find(|(_, it)| it.id == evaluator_id && it.evaluator.calls_a_model());
        Ok(found.and_then(|(index, picked)| {
            let identity = |name: &str| recipe.connections.get(name).cloned().flatten();
            let judge = Judge::new(&picked.evaluator, (recipe.judge.clone(), recipe.order.judge_samples), identity);
            Some(Self {
                run: run.clone(),
                judge,
                place: calibration::place(run, all().map(|it| &it.evaluator), index)?,
            })
        }))
    }

    /// The newest first.
    pub async fn recent(db: &Db, saved: &SavedEvaluator) -> Result<Vec<Self>> {
        let (runs, _) = db.evaluations(&saved.workspace_id, None, Some(Page { offset: 0, limit: RUNS_READ })).await?;
        runs.iter().filter_map(|run| Self::of(run, &saved.id).transpose()).collect()
    }
}
