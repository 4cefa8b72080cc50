//! Describes the server's runs to the planner in `evalgate_engine`.

mod order;
mod recipe;

use evalgate_core::connection::ModelRef;
use evalgate_engine::Listings;
use evalgate_engine::planner::{self, JudgeOffer, RunSpec};
use evalgate_store::{Content, Db, ServedFlow};

pub use self::order::{FlowVersion, Order, Submitted};
pub use self::recipe::{Baseline, Recipe, Tested};
use crate::Result;
use crate::services::catalog::{self, FlowType, Picked, Suite, Survey, content};

/// The judge is the run's, else the workspace's, else Live's first model. A draft that could choose its own judge
/// could pass itself, so the version under test supplies one only while nothing is Live, and nothing is locked.
async fn choose_judge(
    db: &Db,
    spec: &mut RunSpec,
    flow: &ServedFlow,
    chosen: Option<ModelRef>,
    cases: &planner::Survey,
) -> Result<()> {
    if spec.needs_judge(cases) {
        let lender = match db.live(flow).await? {
            Some(live) => Some(content::flow(&live.content)?),
            None if Suite::of(flow)?.locked => None,
            None => spec.variants.first().map(|tested| tested.flow.clone()),
        };
        let default = catalog::default_judge(db, &flow.workspace_id).await?;
        spec.choose_judge(cases, JudgeOffer { chosen, default, lender });
    }
    Ok(())
}

/// What a run of `tested` would be under the flow's own suite, with these evaluators and cases.
pub async fn suite_spec(
    db: &Db,
    flow: &ServedFlow,
    suite: &Suite,
    tested: Option<&Content>,
    picked: &[Picked],
    survey: Option<&Survey>,
) -> Result<RunSpec> {
    let mut spec = RunSpec {
        variants: Vec::from_iter(
            tested.map(|content| variant(flow.name.clone(), content, Listings::new())).transpose()?,
        ),
        evaluators: picked.iter().map(|picked| picked.evaluator.clone()).collect(),
        judge_samples: suite.judge_samples,
        gate: suite.gate(),
        reducer: suite.reducer(),
        has_answers: FlowType::of(flow)? == FlowType::Application,
        ..RunSpec::default()
    };
    let cases = found(survey);
    choose_judge(db, &mut spec, flow, suite.judge_model.clone(), &cases).await?;
    spec.choose_simulator(&cases, suite.simulator_model.clone());
    Ok(spec)
}

/// Where no cases have been read, none of them asks for anything.
pub fn found(survey: Option<&Survey>) -> planner::Survey {
    survey.map(|survey| survey.found.clone()).unwrap_or_default()
}

fn variant(name: String, content: &Content, listings: Listings) -> Result<planner::Variant> {
    let knowledge_hash = content.knowledge.as_ref().map(|pinned| pinned.hash.clone());
    Ok(planner::Variant { name, flow: content::flow(content)?, knowledge_hash, listings })
}
