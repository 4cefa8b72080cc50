//! What a flow's suite draws on, besides its own settings.

use evalgate_store::{Content, Dataset, Db, ServedFlow};

use super::Suite;
use super::subject::Subject;
use crate::Result;
use crate::services::datasets::Survey;
use crate::services::evaluators::{self, Picked};
use crate::services::flows::versions;
use crate::services::runs::Grading;

pub(super) struct Needs {
    /// None if the dataset is gone.
    pub survey: Option<Survey>,
    pub picked: Vec<Picked>,
    pub grading: Grading,
}

impl Needs {
    /// `known` spares reading the rows again, if they are as they were.
    pub async fn of(
        db: &Db,
        flow: &ServedFlow,
        suite: &Suite,
        tested: Option<&Content>,
        known: Option<&Survey>,
    ) -> Result<Self> {
        let dataset = db.find::<Dataset>(&flow.workspace_id, suite.dataset_id.as_deref().unwrap_or_default()).await?;
        let survey = match (dataset, known) {
            (Some(dataset), Some(known)) if known.describes(&dataset) => Some(known.clone()),
            (Some(dataset), _) => Some(Survey::of(db, dataset).await?),
            (None, _) => None,
        };
        let picked = evaluators::remaining(db, &flow.workspace_id, &suite.evaluator_ids).await?;
        let grading = Grading::resolve(db, flow, tested, &picked, survey.as_ref(), suite.judge_model.as_ref()).await?;
        Ok(Self { survey, picked, grading })
    }

    /// For whatever would be checked next.
    pub async fn next(db: &Db, flow: &ServedFlow, suite: &Suite) -> Result<Self> {
        let (tested, known) = (versions::next(db, flow).await?, last_survey(db, flow).await?);
        Self::of(db, flow, suite, tested.as_ref(), known.as_ref()).await
    }

    pub fn measure_cost(&self) -> bool {
        self.picked.iter().any(|it| it.evaluator.measures_cost())
            || self.survey.as_ref().is_some_and(|it| it.measures_cost)
    }
}

async fn last_survey(db: &Db, flow: &ServedFlow) -> Result<Option<Survey>> {
    Ok(db.latest_attempt(flow).await?.as_ref().map(Subject::stored).transpose()?.and_then(|subject| subject.survey))
}
