//! Reads a suite's cases once to check that its parts fit together, and makes the plan of a run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use evalgate_core::connection::ModelRef;
use evalgate_core::evaluator::Evaluator;
use evalgate_core::run::{Census, Fingerprint, Settings};
use evalgate_core::template::Scope;
use evalgate_core::{Problem, text};
use evalgate_engine::flow::{Runnable, unsent_effect};
use evalgate_engine::run::Plan;
use evalgate_engine::{Folders, Grader, Models};
use evalgate_models::Network;

use super::Suite;
use super::files::folder_of;
use crate::exit::Refusal;

pub struct Prepared {
    pub settings: Settings,
    pub plan: Plan,
    /// Of the enabled cases.
    pub cases_hash: String,
    pub missing_keys: Vec<Refusal>,
}

#[derive(Default)]
struct Survey {
    census: Census,
    variables: BTreeSet<String>,
    /// Those that the evaluators name.
    models: BTreeSet<ModelRef>,
    needs_judge: bool,
    disabled: u64,
    has_expected: bool,
    notes: Vec<String>,
}

impl Survey {
    fn add_evaluator(&mut self, suite: &Suite, evaluator: &Evaluator) -> Result<(), String> {
        self.needs_judge |= evaluator.needs_judge();
        self.models.extend(evaluator.model().cloned());
        evaluator.model().map_or(Ok(()), |model| suite.check_model(model))
    }
}

impl Suite {
    pub fn prepare(&self) -> Result<Prepared, Refusal> {
        self.check_flows()?;
        let mut survey = self.survey()?;
        self.check_names(&survey)?;
        let judge = self.resolve_judge(&mut survey)?;
        let flows = || self.variants.iter().map(|variant| &variant.flow);
        let called: BTreeSet<&ModelRef> =
            flows().flat_map(|flow| flow.models()).chain(&survey.models).chain(&judge).collect();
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

        let runnable = |variant: &super::Variant| Runnable {
            flow: variant.flow.clone(),
            knowledge: variant.knowledge(),
            folder: Some(folder_of(&variant.document.path)),
        };
        let folders = Some(Folders { suite: folder_of(&self.document.path), dataset: folder_of(&self.cases.path) });
        let plan = Plan {
            variants: self.variants.iter().map(runnable).collect(),
            grader: Grader { evaluators: self.evaluators.clone(), judge, judge_samples: self.judge_samples, folders },
            models,
            timeout: self.timeout,
            concurrency: self.concurrency,
            max_cost_usd: self.max_cost_usd,
        };
        let effects = flows().flat_map(|flow| flow.http_steps()).filter(|step| step.is_unsent_in_tests());
        survey.notes.extend(effects.map(|step| format!("Every case will be an Error: {}.", unsent_effect(step))));
        let settings = Settings {
            variants: self.variants.iter().map(|variant| variant.name.clone()).collect(),
            first_is_baseline: false,
            gate: self.gate,
            reducer: self.reducer,
            conversation: self.conversation,
            cases: survey.census.cases,
            scores: survey.census.scores,
            fingerprint: self.fingerprint(&plan, &survey.census),
            notes: survey.notes,
        };
        Ok(Prepared { settings, plan, cases_hash: survey.census.hash(), missing_keys })
    }

    fn check_flows(&self) -> Result<(), Refusal> {
        for variant in &self.variants {
            for model in variant.flow.models().chain(variant.flow.reserves()) {
                self.check_model(model).map_err(|message| variant.document.refuse_text(&model.to_string(), message))?;
            }
            for name in variant.flow.connections() {
                self.connection_spec(name).map_err(|message| variant.document.refuse_text(name, message))?;
            }
        }
        Ok(())
    }

    fn survey(&self) -> Result<Survey, Refusal> {
        let mut survey = Survey { census: Census::new(self.evaluators.len()), ..Survey::default() };
        for evaluator in &self.evaluators {
            let model = evaluator.model().map(ToString::to_string).unwrap_or_default();
            survey.add_evaluator(self, evaluator).map_err(|message| self.document.refuse_text(&model, message))?;
        }
        survey.notes = self.cases.each(|case| {
            survey.disabled += u64::from(!case.enabled);
            if case.enabled {
                survey.has_expected |= case.expectation().is_some();
                survey.census.add(&case);
                case.evaluators
                    .iter()
                    .try_for_each(|evaluator| survey.add_evaluator(self, evaluator))
                    .map_err(Problem::new)?;
                survey.variables.extend(case.vars.into_iter().map(|(name, _)| name));
            }
            Ok(())
        })?;
        let Census { cases, unscored, .. } = survey.census;
        if cases == 0 {
            return Err(Refusal::new(&self.cases.path, Problem::new("every case is disabled; enable at least one")));
        }
        if unscored == cases {
            return Err(self
                .document
                .refuse_key("evaluators", "nothing would be checked; add `evaluators`, such as [{type: contains}]"));
        }
        if survey.disabled > 0 {
            survey.notes.push(format!("{} left out, as disabled.", text::count(survey.disabled, "case")));
        }
        if let Some(evaluator) =
            self.evaluators.iter().find(|evaluator| !survey.has_expected && evaluator.needs_expected())
        {
            let advice = "Name the column `expected`, or set `dataset: {file, expected}`.";
            survey
                .notes
                .push(format!("No case has an expected output, so `{}` will give Errors. {advice}", evaluator.name()));
        }
        if unscored > 0 {
            survey.notes.push(format!("{} with no evaluator will count as errored.", text::count(unscored, "case")));
        }
        Ok(survey)
    }

    fn check_names(&self, survey: &Survey) -> Result<(), Refusal> {
        let of_flows = self.variants.iter().flat_map(|variant| {
            variant.flow.templates().map(move |template| (&variant.document, template, Scope::FLOW_NAMES))
        });
        let of_evaluators = self.evaluators.iter().flat_map(Evaluator::templates);
        let of_evaluators = of_evaluators.map(|(template, built_in)| (&self.document, template, built_in));
        of_flows.chain(of_evaluators).try_for_each(|(document, template, built_in)| {
            template
                .check_names(built_in, &survey.variables)
                .map_err(|message| document.refuse_text(template.source(), message))
        })
    }

    /// The model of the evaluators that name none: the suite's judge, or else the first flow's first model.
    fn resolve_judge(&self, survey: &mut Survey) -> Result<Option<ModelRef>, Refusal> {
        if let Some(judge) = &self.judge {
            self.check_model(judge).map_err(|message| self.document.refuse_key("judge", message))?;
        }
        if !survey.needs_judge || self.judge.is_some() {
            return Ok(self.judge.clone().filter(|_| survey.needs_judge));
        }
        let first = self.variants.first().and_then(|variant| variant.flow.models().next()).ok_or_else(|| {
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

    fn fingerprint(&self, plan: &Plan, census: &Census) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        let flows: Vec<_> = self.variants.iter().map(|variant| (&variant.name, &variant.flow)).collect();
        let knowledge: Vec<_> =
            plan.variants.iter().map(|variant| variant.knowledge.as_ref().map(|base| base.hash())).collect();
        let connections: BTreeMap<_, _> =
            plan.models.connections.iter().map(|(name, it)| (name, it.identity())).collect();
        fingerprint.set("the flow", &flows);
        fingerprint.set("the knowledge", &knowledge);
        fingerprint.set("a connection", &connections);
        fingerprint.set("the dataset", &(census.hash(), self.conversation));
        fingerprint.set("the evaluators", &self.evaluators);
        fingerprint.set("the judge", &(&plan.grader.judge, self.judge_samples));
        fingerprint.set("the gate", &self.gate);
        fingerprint.set("the repeats", &self.reducer);
        fingerprint
    }
}
