//! Everything that a pass belongs to, as hashes.

use evalgate_core::run::{Fingerprint, Part};
use evalgate_core::stored;
use evalgate_engine::planner::Release;
use evalgate_store::{Attempt, Content, Db, ServedFlow};
use serde::{Deserialize, Serialize};

use super::needs::Needs;
use crate::Result;
use crate::app::App;
use crate::compat::SubjectOfFormat1;
use crate::services::catalog::{Connections, Suite, Survey};

#[derive(Serialize, Deserialize)]
pub struct Subject {
    pub sha: String,
    pub fingerprint: Fingerprint,
    /// It spares reading the rows again while the dataset's revision is the same. It is `None` if the dataset is gone.
    pub survey: Option<Survey>,
}

impl Subject {
    pub fn stored(attempt: &Attempt) -> Result<Self> {
        let tested = &attempt.subject["tested"];
        if tested.get("fingerprint").is_some() {
            return Ok(stored::from_value(tested)?);
        }
        let old: SubjectOfFormat1 = stored::from_value(tested)?;
        Ok(Self { fingerprint: old.fingerprint(), sha: old.sha, survey: old.survey })
    }

    /// What a run of `content` under the flow's suite would test at this moment.
    pub async fn now(app: &App, db: &Db, flow: &ServedFlow, content: &Content, known: Option<&Survey>) -> Result<Self> {
        let suite = Suite::of(flow)?;
        let Needs { survey, picked, spec } = Needs::of(app, db, flow, &suite, Some(content), known).await?;
        let live = db.live(flow).await?.filter(|_| suite.no_regression.is_some());
        let release = Release {
            sha: &content.sha,
            definition: &content.definition,
            baseline: live.as_ref().map(|live| live.sha.as_str()),
            dataset_id: suite.dataset_id.as_deref(),
            evaluator_ids: suite.evaluator_set(),
            found_ids: picked.iter().map(|picked| &picked.id).collect(),
        };
        let models = Connections::of(app, db, &flow.workspace_id).await?.models;
        let fingerprint = spec.release_fingerprint(&release, survey.as_ref().map(|survey| &survey.found), &models);
        Ok(Self { sha: content.sha.clone(), fingerprint, survey })
    }
}

/// How a refusal names a part that changed.
pub fn wording(part: Part) -> &'static str {
    match part {
        Part::Gate => "The test set settings have",
        Part::Cases | Part::Evaluators => "The test set has",
        Part::PostProcess => "The answer post-processing has",
        Part::Knowledge => "The knowledge has",
        Part::Connections => "A connection has",
        Part::Judge => "The judge has",
        Part::Simulator => "The model that plays the simulated users has",
        Part::Tools => "An MCP server cannot be reached, or its tools have",
        Part::Baseline => "Live has",
        _ => "The draft has",
    }
}
