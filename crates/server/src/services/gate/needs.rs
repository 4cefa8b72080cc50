//! What a flow's suite draws on, besides its own settings.

use evalgate_engine::planner::RunSpec;
use evalgate_store::{Content, Dataset, Db, ServedFlow};

use super::subject::Subject;
use crate::Result;
use crate::app::App;
use crate::services::catalog::{self, Picked, Suite, Survey, tools};
use crate::services::planning;

pub(super) struct Needs {
    /// None if the dataset is gone.
    pub survey: Option<Survey>,
    pub picked: Vec<Picked>,
    pub spec: RunSpec,
}

impl Needs {
    /// `known` spares reading the rows again, if they are as they were.
    pub async fn of(
        app: &App,
        db: &Db,
        flow: &ServedFlow,
        suite: &Suite,
        tested: Option<&Content>,
        known: Option<&Survey>,
    ) -> Result<Self> {
        let dataset = db.find::<Dataset>(&flow.workspace_id, suite.dataset_id.as_deref().unwrap_or_default()).await?;
        let survey = match (dataset, known) {
            (Some(dataset), Some(known)) if known.describes(&dataset) => Some(known.clone()),
            (Some(dataset), _) => Some(Survey::of(app, db, dataset).await?),
            (None, _) => None,
        };
        let picked = catalog::remaining_evaluators(db, &flow.workspace_id, &suite.evaluator_ids).await?;
        let mut spec = planning::suite_spec(db, flow, suite, tested, &picked, survey.as_ref()).await?;
        for variant in &mut spec.variants {
            variant.listings = tools::last_seen(app, db, &flow.workspace_id, &variant.flow).await?;
        }
        Ok(Self { survey, picked, spec })
    }

    /// For whatever would be checked next.
    pub async fn next(app: &App, db: &Db, flow: &ServedFlow, suite: &Suite) -> Result<Self> {
        let tested = catalog::next_content(db, flow).await?;
        let known = last_survey(db, flow).await?;
        Self::of(app, db, flow, suite, tested.as_ref(), known.as_ref()).await
    }

    pub fn measure_cost(&self) -> bool {
        self.spec.measures_cost(&planning::found(self.survey.as_ref()))
    }

    pub fn grade_with(&self, connection: &str) -> bool {
        self.spec.grading_connections(&planning::found(self.survey.as_ref())).contains(connection)
            || self.spec.simulator.as_ref().is_some_and(|model| model.connection == connection)
    }
}

async fn last_survey(db: &Db, flow: &ServedFlow) -> Result<Option<Survey>> {
    Ok(db.latest_attempt(flow).await?.as_ref().map(Subject::stored).transpose()?.and_then(|subject| subject.survey))
}
