//! Makes the plan and the settings of a run from a suite.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use evalgate_core::caution;
use evalgate_core::connection::{ModelRef, Task};
use evalgate_core::flow::{Flow, InTests, Step};
use evalgate_core::run::{Fingerprint, Settings};
use evalgate_core::stage::Stage;
use evalgate_engine::flow::Runnable;
use evalgate_engine::run::Plan;
use evalgate_engine::{Folders, Grader, Models};
use evalgate_models::Network;

use super::files::folder_of;
use super::survey::Survey;
use super::{Suite, Variant, knowledge_of};
use crate::exit::Refusal;

/// The part of a fingerprint that stands for the cases.
pub const DATASET_PART: &str = "the dataset";

pub struct Prepared {
    pub settings: Settings,
    pub plan: Plan,
    /// Of the enabled cases.
    pub cases_hash: String,
    pub missing_keys: Vec<Refusal>,
}

impl Suite {
    pub fn prepare(&self) -> Result<Prepared, Refusal> {
        let mut survey = self.survey()?;

        let judge = self.resolve_judge(&mut survey)?;
        let flows = || self.variants.iter().map(|variant| &variant.flow).filter(|_| self.asks_flows);
        let graders = survey.models.iter().chain(&judge).cloned().collect::<Vec<_>>();
        let called: BTreeSet<&ModelRef> = flows().flat_map(|flow| self.called_by(flow)).chain(&graders).collect();
        let names =
            called.iter().map(|model| model.connection.as_str()).chain(flows().flat_map(|flow| flow.connections()));

        let network = Arc::new(Network::default());
        let mut models = Models::new(network.clone());
        models.prices.clone_from(&self.prices);
        let mut missing_keys = Vec::new();
        for name in names.collect::<BTreeSet<_>>() {
            let (connection, missing_key) = self.open(name, &network)?;
            models.connections.insert(name.to_owned(), Arc::new(connection));
            missing_keys.extend(missing_key);
        }
        if self.max_cost_usd.is_some()
            && let Some(model) = called.iter().find(|model| !models.tariff(model).is_known())
        {
            let message = format!("`maxCostUsd` cannot be kept, as {model} has no price; give it one under `prices`");
            return Err(self.document.refuse_key("maxCostUsd", message));
        }

        for Variant { flow, document, .. } in self.variants.iter().filter(|_| self.asks_flows) {
            models.check_headers(flow).map_err(|message| document.refuse_text("headers", message))?;
        }

        let runnable = |(variant, knowledge): (&Variant, _)| Runnable {
            flow: variant.flow.clone(),
            knowledge,
            folder: Some(folder_of(&variant.document.path)),
        };
        let folders = Some(Folders { suite: folder_of(&self.document.path), dataset: folder_of(&self.cases.path) });
        let plan = Plan {
            variants: self.variants.iter().zip(knowledge_of(&self.variants)).map(runnable).collect(),
            grader: Grader { evaluators: self.evaluators.clone(), judge, judge_samples: self.judge_samples, folders },
            models,
            timeout: self.timeout,
            concurrency: self.concurrency,
            max_cost_usd: self.max_cost_usd,
            budget: None,
        };
        survey.notes.extend(flows().flat_map(effect_warnings).collect::<BTreeSet<_>>());
        survey.notes.extend(self.cautions(&called));
        let regraded = self.regraded.as_ref();
        survey
            .notes
            .extend(regraded.map(|run| format!("These are the answers of run {:.8}. No flow was asked.", run.id)));
        let own_names = || self.variants.iter().map(|variant| variant.name.clone()).collect();
        let settings = Settings {
            variants: regraded.map_or_else(own_names, |run| run.settings.variants.clone()),
            first_is_baseline: regraded.is_some_and(|run| run.settings.first_is_baseline),
            fail_fast: None,
            suite_path: None,
            regrade_of: regraded.map(|run| run.id.clone()),
            gate: self.gate,
            stage: self.stage,
            ungated: self.ungated,
            reducer: self.reducer,
            conversation: self.conversation,
            cases: survey.census.cases,
            scores: survey.census.scores,
            fingerprint: self.fingerprint(&plan, &survey),
            notes: survey.notes,
        };
        Ok(Prepared { settings, plan, cases_hash: survey.census.hash(), missing_keys })
    }

    /// Notes on the settings that would otherwise do less than they seem to.
    fn cautions(&self, called: &BTreeSet<&ModelRef>) -> Vec<String> {
        let flows: Vec<&Flow> = self.variants.iter().map(|variant| &variant.flow).filter(|_| self.asks_flows).collect();
        let is_outside = |step: &&Step| matches!(step, Step::Http(_) | Step::Command(_)) && !step.has_stub();
        let outside =
            flows.iter().flat_map(|flow| flow.all_steps()).find(is_outside).filter(|_| self.max_cost_usd.is_some());
        let uncapped = outside.map(|step| {
            format!(
                "`maxCostUsd` caps only the model calls that Evalgate makes. What the step `{}` costs is not known.",
                step.label()
            )
        });
        let unpriced = self.prices.keys().filter(|model| self.asks_flows && !called.contains(model));
        let unused =
            unpriced.filter(|model| !flows.iter().any(|flow| flow.reserves().any(|reserve| reserve == *model)));
        let unused = unused.map(|model| format!("`prices` names {model}, which this suite does not call."));
        let of_connections = self.connections.iter().flat_map(|(name, spec)| super::connections::notes(name, spec));
        let parts = caution::Parts {
            evaluators: self.evaluators.iter().filter(|evaluator| self.scores(evaluator)).collect(),
            gate: (!self.ungated).then_some(self.gate),
            reducer: self.reducer,
            judge_samples: self.judge_samples,
            flows: flows.clone(),
        };
        parts.notes().into_iter().chain(uncapped).chain(unused).chain(of_connections).collect()
    }

    fn called_by<'a>(&self, flow: &'a Flow) -> Vec<&'a ModelRef> {
        self.stage.map_or_else(|| flow.models().collect(), |stage| stage.models_called(flow))
    }

    /// The model of the evaluators that name none: the suite's judge, or else the first flow's first model.
    fn resolve_judge(&self, survey: &mut Survey) -> Result<Option<ModelRef>, Refusal> {
        if let Some(judge) = &self.judge {
            self.check_model(judge, Task::Chat).map_err(|message| self.document.refuse_key("judge", message))?;
        }
        if !survey.needs_judge || self.judge.is_some() {
            return Ok(self.judge.clone().filter(|_| survey.needs_judge));
        }
        // The `fallback` stage promises that the flow's own model is never called.
        let first = self.variants.first().and_then(|Variant { flow, .. }| match self.stage {
            Some(Stage::Fallback) => flow.reserves().next(),
            _ => flow.chat_model(),
        });
        let first = first.ok_or_else(|| {
            self.document.refuse_key(
                "evaluators",
                "an evaluator needs a model to grade with; add `judge: {model: connection/model}`",
            )
        })?;
        survey
            .notes
            .push(format!("The judge is {first}, which is also under test. Set `judge: {{model: …}}` to use another."));
        Ok(Some(first.clone()))
    }

    fn fingerprint(&self, plan: &Plan, survey: &Survey) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        let flows: Vec<_> = self.variants.iter().map(|variant| (&variant.name, &variant.flow)).collect();
        let knowledge: Vec<_> =
            plan.variants.iter().map(|variant| variant.knowledge.as_ref().map(|base| base.hash())).collect();
        let connections: BTreeMap<_, _> =
            plan.models.connections.iter().map(|(name, it)| (name, it.identity())).collect();
        fingerprint.set("the flow", &flows);
        fingerprint.set("the knowledge", &knowledge);
        fingerprint.set("a connection", &connections);
        fingerprint.set(DATASET_PART, &(survey.census.hash(), self.conversation));
        fingerprint.set("the evaluators", &self.evaluators);
        let graders = survey.models.iter().chain(&plan.grader.judge);
        let addresses: Vec<_> = graders.map(|model| connections.get(&model.connection)).collect();
        fingerprint.set("the judge", &(&plan.grader.judge, self.judge_samples, addresses));
        fingerprint.set("the gate", &self.gate);
        fingerprint.set("the repeats", &self.reducer);
        if survey.measures_cost {
            fingerprint.set("the prices", &Vec::from_iter(&self.prices));
        }
        if let Some(stage) = self.stage {
            fingerprint.set("the stage", &(stage, self.ungated));
        }
        fingerprint
    }
}

fn effect_warnings(flow: &Flow) -> impl Iterator<Item = String> {
    let cases = if flow.routes().next().is_some() { "Every case that gets there" } else { "Every case" };
    let refused = flow.effects().filter(|effect| effect.in_tests == InTests::Refused);
    refused.map(move |effect| format!("{cases} will be an Error: {}.", effect.refusal()))
}
