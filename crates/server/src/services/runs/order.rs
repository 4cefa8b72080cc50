//! What a run is asked to be, and what that came to when it started.

use std::collections::{BTreeMap, BTreeSet};

use evalgate_core::caution;
use evalgate_core::connection::{ModelRef, Price};
use evalgate_core::gate::Gate;
use evalgate_core::reducer::Reducer;
use evalgate_core::run::{MAX_VARIANTS, Settings};
use evalgate_core::stage::Stage;
use evalgate_store::{Content, Db, Run, ServedFlow};
use serde::{Deserialize, Serialize};

use crate::access::Actor;
use crate::app::App;
use crate::services::connections::Usable;
use crate::services::datasets::Survey;
use crate::services::evaluators::{self, Picked};
use crate::services::find;
use crate::services::flows::versions::{self, DRAFT, LIVE};
use crate::services::flows::{Kind, content};
use crate::services::gate::Suite;
use crate::services::team::workspaces;
use crate::{Error, Result};

/// It names things, so that running it again takes them as they are then.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Order {
    pub name: String,
    /// Runs of one series are versions of each other.
    pub series: String,
    pub flows: Vec<Wanted>,
    /// Live runs first, to be compared with, if there is one and it is something else.
    pub beside_live: bool,
    /// None where the questions come from elsewhere.
    pub dataset_id: Option<String>,
    pub evaluator_ids: Vec<String>,
    pub judge: Option<ModelRef>,
    pub judge_samples: u32,
    pub gate: Gate,
    pub reducer: Reducer,
    pub conversation: bool,
    /// Each of `models` takes this part in the one flow.
    pub stage: Option<Stage>,
    pub models: Vec<ModelRef>,
    /// It only compares, and has no verdict.
    pub ungated: bool,
    pub fail_fast: bool,
    /// The id of the run whose answers are scored, with no call to a flow.
    pub regrade_of: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wanted {
    pub flow_id: String,
    /// A sha, `live` or `draft`.
    pub version: String,
}

/// All that a run needs to be carried out, also by a later process.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recipe {
    pub order: Order,
    pub variants: Vec<Tested>,
    pub dataset_name: Option<String>,
    pub survey: Option<Survey>,
    pub evaluators: Vec<Picked>,
    pub judge: Option<ModelRef>,
    /// What each name led to.
    pub connections: BTreeMap<String, Option<String>>,
    /// Fixed when the run starts, as an evaluator may measure cost.
    #[serde(default)]
    pub prices: Vec<(ModelRef, Price)>,
    pub author: String,
    pub schedule_id: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tested {
    pub flow_id: String,
    pub flow_name: String,
    pub version: String,
    pub content: Content,
}

pub struct Grading {
    /// For the evaluators that name no model. None if there are none such, or no model to be had.
    pub judge: Option<ModelRef>,
    /// Of every model that grades.
    pub connections: BTreeSet<String>,
}

impl Order {
    /// The flow's suite, against one of its versions.
    pub fn of_suite(flow: &ServedFlow, version: &str) -> Result<Self> {
        let suite = Suite::of(flow)?;
        Ok(Self {
            name: flow.name.clone(),
            series: Self::suite_series(&flow.id),
            flows: vec![Wanted { flow_id: flow.id.clone(), version: version.to_owned() }],
            beside_live: suite.no_regression.is_some(),
            gate: suite.gate(),
            reducer: suite.reducer(),
            dataset_id: suite.dataset_id,
            evaluator_ids: suite.evaluator_ids,
            judge: suite.judge_model,
            judge_samples: suite.judge_samples,
            ..Self::default()
        })
    }

    pub fn suite_series(flow_id: &str) -> String {
        format!("flow:{flow_id}")
    }

    /// The series whose runs say most about how this one will go: its own, and its flows' checks and suite runs.
    pub fn related_series(&self) -> Vec<String> {
        let of_flows = self.flows.iter().flat_map(|it| [it.flow_id.clone(), Self::suite_series(&it.flow_id)]);
        of_flows.chain([self.series.clone()]).collect()
    }

    pub fn need_dataset(self) -> Result<Self> {
        let refusal = || Error::conflict("NO_SUITE", "This flow has no suite yet. Give it a dataset in its settings.");
        if self.dataset_id.is_some() { Ok(self) } else { Err(refusal()) }
    }

    /// Only a plain run can earn a pass.
    pub fn is_plain(&self) -> bool {
        self.dataset_id.is_some() && !self.conversation && self.stage.is_none() && self.regrade_of.is_none()
    }
}

impl Grading {
    /// The judge is the run's, else the workspace's, else Live's first model. A draft that could choose its own judge
    /// could pass itself, so the version under test supplies one only while nothing is Live, and nothing is locked.
    pub async fn resolve(
        db: &Db,
        flow: &ServedFlow,
        tested: Option<&Content>,
        picked: &[Picked],
        survey: Option<&Survey>,
        chosen: Option<&ModelRef>,
    ) -> Result<Self> {
        let mut judge = None;
        if picked.iter().any(|it| it.evaluator.needs_judge()) || survey.is_some_and(|survey| survey.needs_judge) {
            let default = workspaces::default_judge(db, &flow.workspace_id).await?;
            let live = db.live(flow).await?;
            let is_locked = Suite::of(flow)?.locked;
            let lender = live.as_ref().map(|live| &live.content.0).or(tested.filter(|_| !is_locked));
            let first = lender.map(content::flow).transpose()?.and_then(|it| it.chat_model().cloned());
            judge = chosen.cloned().or(default).or(first);
        }
        let models = picked.iter().filter_map(|it| it.evaluator.model()).chain(&judge);
        let mut connections: BTreeSet<String> = models.map(|model| model.connection.clone()).collect();
        connections.extend(survey.iter().flat_map(|survey| survey.connections.clone()));
        Ok(Self { judge, connections })
    }
}

impl Recipe {
    /// None for a run of the command line.
    pub fn of(run: &Run) -> Result<Option<Self>> {
        Ok(run.recipe.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub async fn new(app: &App, db: &Db, who: &Actor, order: &Order, survey: Option<Survey>) -> Result<Self> {
        let (mut flows, mut variants) = (Vec::new(), Vec::new());
        for Wanted { flow_id, version } in &order.flows {
            let flow: ServedFlow = find(db, who, "Flow", flow_id).await?;
            Kind::of(&flow)?.refuse_questions()?;
            if order.regrade_of.is_some() {
                flows.push(flow);
                continue;
            }
            let content = versions::content_at(db, &flow, version).await?;
            let live = db.live(&flow).await?.filter(|live| order.beside_live && live.sha != content.sha);
            for (version, content) in live.map(|live| (LIVE, live.content.0)).into_iter().chain([(&**version, content)])
            {
                variants.push(Tested {
                    flow_id: flow.id.clone(),
                    flow_name: flow.name.clone(),
                    version: version.into(),
                    content,
                });
            }
            flows.push(flow);
        }
        let usable = Usable::of(app, db, &who.workspace).await?;
        if let Some(id) = &order.regrade_of {
            let source = db.run(&who.workspace, id).await?.as_ref().map(Self::of).transpose()?.flatten();
            variants = source.ok_or_else(|| Error::not_found("Evaluation"))?.variants;
        } else if let Some(stage) = order.stage {
            order.models.iter().try_for_each(|model| usable.check_task(model, stage.task()))?;
            variants = candidates(stage, &order.models, variants)?;
        }
        let (Some(flow), Some(first), ..=MAX_VARIANTS) = (flows.first(), variants.first(), variants.len()) else {
            return Err(Error::invalid(format!("A run needs 1 to {MAX_VARIANTS} flows.")));
        };
        let evaluators = evaluators::pick(db, &who.workspace, &order.evaluator_ids).await?;
        let Grading { mut judge, mut connections } =
            Grading::resolve(db, flow, Some(&first.content), &evaluators, survey.as_ref(), order.judge.as_ref())
                .await?;
        for tested in variants.iter().filter(|_| order.regrade_of.is_none()) {
            let definition = content::flow(&tested.content)?;
            connections.extend(definition.connections().map(str::to_owned));
            // The `fallback` stage promises that the flow's own model is never called.
            if order.stage.zip(judge.as_ref()).is_some_and(|(stage, judge)| stage.takes_down(&definition, judge)) {
                judge = order.judge.clone().or(order.models.first().cloned());
            }
        }
        connections.extend(order.models.iter().map(|model| model.connection.clone()));
        Ok(Self {
            order: order.clone(),
            connections: usable.identities(connections.iter().map(String::as_str)),
            prices: usable
                .models
                .prices
                .into_iter()
                .filter(|(model, _)| connections.contains(&model.connection))
                .collect(),
            variants,
            survey,
            evaluators,
            judge,
            author: who.label(),
            dataset_name: None,
            schedule_id: None,
        })
    }

    pub fn has_evaluators(&self) -> bool {
        !self.evaluators.is_empty() || self.survey.as_ref().is_some_and(|survey| survey.own_evaluators > 0)
    }

    pub fn settings(&self, survey: &Survey) -> Result<Settings> {
        let first_is_baseline = self.order.beside_live && self.variants.len() > 1;
        let Order { gate, reducer, conversation, stage, ungated, .. } = self.order;
        let counted = self.evaluators.iter().filter(|it| stage.is_none_or(|stage| stage.counts(&it.evaluator)));
        let tested = self.variants.iter().skip(usize::from(first_is_baseline));
        let flows = tested.map(|tested| content::flow(&tested.content)).collect::<Result<Vec<_>>>()?;
        let parts = caution::Parts {
            flows: flows.iter().collect(),
            evaluators: counted.clone().map(|picked| &picked.evaluator).collect(),
            gate: (!ungated).then_some(gate),
            judge_samples: self.order.judge_samples,
            reducer,
        };
        Ok(Settings {
            notes: parts.notes(),
            variants: self.variant_names(),
            first_is_baseline,
            gate: Gate { no_regression: gate.no_regression.filter(|_| first_is_baseline), ..gate },
            reducer,
            conversation,
            cases: survey.cases,
            scores: survey.scores(counted.count()),
            stage,
            ungated,
            fail_fast: self.order.fail_fast.then(|| self.order.related_series()),
            regrade_of: self.order.regrade_of.clone(),
            ..Settings::default()
        })
    }

    fn variant_names(&self) -> Vec<String> {
        if self.order.stage.is_some() {
            return self.order.models.iter().map(ToString::to_string).collect();
        }
        let mut names: Vec<String> = Vec::new();
        for Tested { flow_name, version, .. } in &self.variants {
            let stem = match version.as_str() {
                LIVE if self.variants.iter().filter(|other| other.flow_name == *flow_name).count() == 1 => {
                    flow_name.clone()
                }
                LIVE => format!("{flow_name} (Live)"),
                DRAFT => format!("{flow_name} (draft)"),
                sha => format!("{flow_name} ({})", sha.get(..8).unwrap_or(sha)),
            };
            let mut candidates = (1..).map(|rank| if rank == 1 { stem.clone() } else { format!("{stem} {rank}") });
            names.extend(candidates.find(|name| !names.contains(name)));
        }
        names
    }
}

/// Each keeps the sha of the version that it was made from.
fn candidates(stage: Stage, models: &[ModelRef], flows: Vec<Tested>) -> Result<Vec<Tested>> {
    let [tested] = &flows[..] else { return Err(Error::invalid("A stage is compared in one flow at a time.")) };
    let variants = stage.variants(&content::flow(&tested.content)?, models).map_err(Error::invalid)?;
    let candidate = |(_, flow)| Tested {
        content: Content { definition: serde_json::json!(flow), ..tested.content.clone() },
        ..tested.clone()
    };
    Ok(variants.into_iter().map(candidate).collect())
}
