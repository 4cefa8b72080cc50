//! What an order came to when its run started.

use std::collections::BTreeMap;

use evalgate_core::connection::{ModelRef, Price};
use evalgate_core::run::{MAX_VARIANTS, Settings};
use evalgate_core::stage::Stage;
use evalgate_core::stored::Stored;
use evalgate_core::text;
use evalgate_engine::planner::RunSpec;
use evalgate_engine::{Listings, Models};
use evalgate_store::{Content, Db, Run, ServedFlow};
use serde::{Deserialize, Serialize};

use super::{FlowVersion, Order};
use crate::access::Actor;
use crate::app::App;
use crate::services::catalog::{self, Connections, DRAFT, FlowType, LIVE, Picked, Suite, Survey, content, tools};
use crate::services::find;
use crate::{Error, Result};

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
    #[serde(default)]
    pub simulator: Option<ModelRef>,
    /// What each name led to.
    pub connections: BTreeMap<String, Option<String>>,
    /// Fixed when the run starts, as an evaluator may measure cost.
    #[serde(default)]
    pub prices: Vec<(ModelRef, Price)>,
    pub author: String,
    pub schedule_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
}

/// What a revision is held to. Live cannot be asked again, so a stored run stands for it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Baseline {
    pub revision: String,
    /// There is none if Live has never finished a check.
    pub run_id: Option<String>,
    /// That run had today's cases, evaluators and judge.
    pub is_current: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tested {
    pub flow_id: String,
    pub flow_name: String,
    pub version: String,
    pub content: Content,
    /// What its MCP servers offered when the run started.
    #[serde(default, skip_serializing_if = "Listings::is_empty")]
    pub listings: Listings,
}

evalgate_core::stored_as_serialized!(Recipe);

impl Recipe {
    /// None for a run of the command line.
    pub fn of(run: &Run) -> Result<Option<Self>> {
        Ok(run.recipe.as_deref().map(Self::decode).transpose()?)
    }

    pub async fn new(app: &App, db: &Db, who: &Actor, order: &Order, survey: Option<Survey>) -> Result<Self> {
        let mut flows = Vec::new();
        let mut variants = Vec::new();
        for FlowVersion { flow_id, version } in &order.flows {
            let flow: ServedFlow = find(db, who, "Flow", flow_id).await?;
            if order.submitted.is_some() {
                let (flow_id, flow_name, content) =
                    (flow.id.clone(), flow.name.clone(), content::of_revision(version)?);
                variants.push(Tested {
                    flow_id,
                    flow_name,
                    version: version.clone(),
                    content,
                    listings: Listings::new(),
                });
                flows.push(flow);
                continue;
            }
            FlowType::of(&flow)?.refuse_questions()?;
            if order.regrade_of.is_some() {
                flows.push(flow);
                continue;
            }
            let content = catalog::content_at(db, &flow, version).await?;
            let live = db.live(&flow).await?.filter(|live| order.beside_live && live.sha != content.sha);
            for (version, content) in live.map(|live| (LIVE, live.content.0)).into_iter().chain([(&**version, content)])
            {
                let listings = tools::last_seen(app, db, &who.workspace, &content::flow(&content)?).await?;
                variants.push(Tested {
                    listings,
                    flow_id: flow.id.clone(),
                    flow_name: flow.name.clone(),
                    version: version.into(),
                    content,
                });
            }
            flows.push(flow);
        }
        let connections = Connections::of(app, db, &who.workspace).await?;
        if let Some(id) = &order.regrade_of {
            let source = db.run(&who.workspace, id).await?.as_ref().map(Self::of).transpose()?.flatten();
            variants = source.ok_or_else(|| Error::not_found("Evaluation"))?.variants;
        } else if let Some(stage) = order.stage {
            order.models.iter().try_for_each(|model| connections.check_task(model, stage.task()))?;
            variants = candidates(stage, &order.models, variants)?;
        }
        let (Some(flow), 1..=MAX_VARIANTS) = (flows.first(), variants.len()) else {
            return Err(Error::invalid(format!("A run needs 1 to {MAX_VARIANTS} flows.")));
        };
        let mut recipe = Self {
            order: order.clone(),
            variants,
            survey,
            evaluators: catalog::pick_evaluators(db, &who.workspace, &order.evaluator_ids).await?,
            judge: None,
            simulator: None,
            connections: BTreeMap::new(),
            prices: Vec::new(),
            author: who.label(),
            dataset_name: None,
            schedule_id: None,
            baseline: None,
        };
        let mut spec = recipe.spec()?;
        let cases = super::found(recipe.survey.as_ref());
        super::choose_judge(db, &mut spec, flow, order.judge.clone(), &cases).await?;
        if !spec.choose_simulator(&cases, order.simulator.clone().or(Suite::of(flow)?.simulator_model)) {
            return Err(Error::invalid("A case has a simulated user. Choose a model to play it, as `simulatorModel`."));
        }
        recipe.connections = connections.models.identities(spec.connections(&cases));
        let prices = connections.models.prices.into_iter();
        recipe.prices = prices.filter(|(model, _)| recipe.connections.contains_key(&model.connection)).collect();
        recipe.judge = spec.judge;
        recipe.simulator = spec.simulator;
        Ok(recipe)
    }

    pub fn is_baseline(&self, variant: usize) -> bool {
        variant == 0 && self.order.beside_live && self.variants.len() > 1
    }

    pub fn baseline_run_id(&self) -> Option<&str> {
        self.baseline.as_ref()?.run_id.as_deref()
    }

    /// The revision of an application that is tested.
    pub fn revision(&self) -> Option<&str> {
        self.order.submitted.as_ref().and(self.variants.first()).map(|tested| tested.version.as_str())
    }

    pub fn has_evaluators(&self) -> bool {
        !self.evaluators.is_empty() || self.survey.as_ref().is_some_and(|survey| survey.found.own_evaluators > 0)
    }

    pub fn spec(&self) -> Result<RunSpec> {
        let order = &self.order;
        let first_is_baseline = self.is_baseline(0);
        let variants = self.variant_names().into_iter().zip(&self.variants);
        Ok(RunSpec {
            variants: variants
                .map(|(name, tested)| super::variant(name, &tested.content, tested.listings.clone()))
                .collect::<Result<_>>()?,
            first_is_baseline,
            has_answers: order.regrade_of.is_some() || order.submitted.is_some(),
            regrade_of: order.regrade_of.clone(),
            evaluators: self.evaluators.iter().map(|picked| picked.evaluator.clone()).collect(),
            judge: self.judge.clone(),
            simulator: self.simulator.clone(),
            judge_samples: order.judge_samples,
            gate: order.gate.clone().comparing(first_is_baseline || self.baseline_run_id().is_some()),
            ungated: order.ungated,
            reducer: order.reducer,
            conversation: order.conversation,
            stage: order.stage,
        })
    }

    /// Refuses a template that reads a name which no row has. Questions from traffic are only a sample, so they show
    /// nothing about a name.
    pub fn settings(&self, survey: &Survey, models: &Models) -> Result<Settings> {
        let spec = self.spec()?;
        if self.order.dataset_id.is_some() {
            spec.check_names(&survey.found).map_err(|unknown| {
                let place = unknown.variant.map_or("An evaluator", |index| &spec.variants[index].name);
                Error::invalid(format!("{unknown}.")).within(place)
            })?;
            spec.check_gate(&survey.found).map_err(|unknown| Error::invalid(format!("{unknown}.")))?;
            spec.check_tools(&survey.found).map_err(|unknown| Error::invalid(format!("{unknown}.")))?;
        }
        let fail_fast = self.order.fail_fast.then(|| self.order.related_series());
        let labels = self.order.submitted.as_ref().map(|it| it.labels.clone()).unwrap_or_default();
        Ok(Settings { fail_fast, labels, ..spec.settings(&survey.found, models) })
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
                revision if self.order.submitted.is_some() => format!("{flow_name} ({})", text::short_hash(revision)),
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
