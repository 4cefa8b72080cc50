//! Everything that a pass belongs to, as hashes.

use std::collections::BTreeMap;

use evalgate_core::hash;
use evalgate_store::{Attempt, Content, Db, ServedFlow};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Suite;
use super::needs::Needs;
use crate::Result;
use crate::app::App;
use crate::services::connections::Usable;
use crate::services::datasets::Survey;
use crate::services::flows::content;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    pub sha: String,
    pub settings: String,
    /// Without its post-processing and its knowledge, which have refusals of their own.
    pub draft: String,
    test_set: String,
    post_process: String,
    knowledge: String,
    connections: String,
    judge: String,
    /// What is Live, if the draft is held to it.
    baseline: Option<String>,
    /// Spares reading the rows again while the dataset's revision is the same. None if the dataset is gone.
    pub survey: Option<Survey>,
}

impl Subject {
    pub fn stored(attempt: &Attempt) -> Result<Self> {
        Ok(Self::deserialize(&attempt.subject["tested"])?)
    }

    /// What a run of `content` under the flow's suite would test at this moment.
    pub async fn now(app: &App, db: &Db, flow: &ServedFlow, content: &Content, known: Option<&Survey>) -> Result<Self> {
        let (suite, workspace) = (Suite::of(flow)?, &flow.workspace_id);
        let needs = Needs::of(db, flow, &suite, Some(content), known).await?;
        let measures_cost = needs.measure_cost();
        let Needs { survey, picked, grading } = needs;
        let checks: BTreeMap<&String, Value> = picked.iter().map(|it| (&it.id, it.substance())).collect();
        let (usable, definition) = (Usable::of(app, db, workspace).await?, content::flow(content)?);
        let called = content::connections(&definition);
        let prices: Vec<_> = usable
            .models
            .prices
            .iter()
            .filter(|(model, _)| measures_cost && called.contains(&*model.connection))
            .collect();
        let mut steps = content.definition.clone();
        let [post_process, base] = ["postProcess", "knowledge"].map(|field| steps[field].take());
        let rules = (&suite.dataset_id, suite.evaluator_set(), suite.gate(), suite.reducer(), suite.judge_samples);
        Ok(Self {
            sha: content.sha.clone(),
            settings: hash::of(&rules),
            draft: hash::of(&steps),
            test_set: hash::of(&(survey.as_ref().map(|survey| &survey.hash), checks)),
            post_process: hash::of(&post_process),
            knowledge: hash::of(&(base, content.knowledge.as_ref().map(|pinned| &pinned.hash))),
            connections: hash::of(&(usable.identities(called), prices)),
            judge: hash::of(&(&grading.judge, usable.identities(grading.connections.iter().map(String::as_str)))),
            baseline: db.live(flow).await?.map(|live| live.sha).filter(|_| suite.no_regression.is_some()),
            survey,
        })
    }

    /// The first of the remaining parts that differs, as a refusal names it.
    pub fn changed_since(&self, then: &Self) -> Option<&'static str> {
        let parts = [
            (self.test_set != then.test_set, "The test set has"),
            (self.post_process != then.post_process, "The answer post-processing has"),
            (self.knowledge != then.knowledge, "The knowledge has"),
            (self.connections != then.connections, "A connection has"),
            (self.judge != then.judge, "The judge has"),
            (self.baseline != then.baseline, "Live has"),
            (self.sha != then.sha, "The draft has"),
        ];
        parts.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }
}
