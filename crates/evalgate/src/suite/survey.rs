//! Reads a suite's cases once to check that its parts fit together, and makes the plan of a run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use evalgate_core::connection::{ModelRef, Provider, Task};
use evalgate_core::evaluator::{Evaluator, Type};
use evalgate_core::flow::{Flow, InTests};
use evalgate_core::run::{Census, Fingerprint, Settings};
use evalgate_core::stage::Stage;
use evalgate_core::template::Scope;
use evalgate_core::{Problem, text};
use evalgate_engine::flow::Runnable;
use evalgate_engine::run::Plan;
use evalgate_engine::{Folders, Grader, Models};
use evalgate_models::Network;

use super::files::folder_of;
use super::{Suite, Variant, knowledge_of};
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
    /// The names of the evaluators that the stage does not score.
    left_out: BTreeSet<String>,
    disabled: u64,
    has_expected: bool,
    notes: Vec<String>,
}

impl Survey {
    fn add_evaluator(&mut self, suite: &Suite, evaluator: &Evaluator) -> Result<(), String> {
        if !suite.scores(evaluator) {
            self.left_out.insert(evaluator.name().to_owned());
            return Ok(());
        }
        self.needs_judge |= evaluator.needs_judge();
        self.models.extend(evaluator.model().cloned());
        let task = if evaluator.spec().kind == Type::Similar { Task::Embed } else { Task::Chat };
        evaluator.model().map_or(Ok(()), |model| suite.check_model(model, task))
    }
}

impl Suite {
    pub fn prepare(&self) -> Result<Prepared, Refusal> {
        self.check_flows()?;
        let mut survey = self.survey()?;
        self.check_names(&survey)?;
        let judge = self.resolve_judge(&mut survey)?;
        let flows = || self.variants.iter().map(|variant| &variant.flow).filter(|_| self.asks_flows);
        let called: BTreeSet<&ModelRef> =
            flows().flat_map(|flow| self.called_by(flow)).chain(&survey.models).chain(&judge).collect();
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
        let regraded = self.regraded.as_ref();
        survey
            .notes
            .extend(regraded.map(|run| format!("These are the answers of run {:.8}. No flow was asked.", run.id)));
        let own_names = || self.variants.iter().map(|variant| variant.name.clone()).collect();
        let settings = Settings {
            variants: regraded.map_or_else(own_names, |run| run.settings.variants.clone()),
            first_is_baseline: regraded.is_some_and(|run| run.settings.first_is_baseline),
            fail_fast: None,
            regrade_of: regraded.map(|run| run.id.clone()),
            gate: self.gate,
            stage: self.stage,
            ungated: self.ungated,
            reducer: self.reducer,
            conversation: self.conversation,
            cases: survey.census.cases,
            scores: survey.census.scores,
            fingerprint: self.fingerprint(&plan, &survey.census),
            notes: survey.notes,
        };
        Ok(Prepared { settings, plan, cases_hash: survey.census.hash(), missing_keys })
    }

    fn scores(&self, evaluator: &Evaluator) -> bool {
        self.stage.is_none_or(|stage| stage.counts(evaluator))
    }

    fn called_by<'a>(&self, flow: &'a Flow) -> Vec<&'a ModelRef> {
        self.stage.map_or_else(|| flow.models().collect(), |stage| stage.models_called(flow))
    }

    fn check_flows(&self) -> Result<(), Refusal> {
        for Variant { name, flow, document, .. } in &self.variants {
            for (model, task) in flow.tasks().chain(flow.reserves().map(|reserve| (reserve, Task::Chat))) {
                let written = model.to_string();
                // A candidate is written in the suite, wherever the flow is.
                let document = if self.stage.is_some() && written == *name { &self.document } else { document };
                self.check_model(model, task).map_err(|message| document.refuse_text(&written, message))?;
            }
            for name in flow.connections() {
                self.connection_spec(name).map_err(|message| document.refuse_text(name, message))?;
            }
            let is_smtp = |name| self.connection_spec(name).is_ok_and(|spec| spec.provider == Provider::Smtp);
            if let Some(step) = flow.email_steps().find(|step| !is_smtp(&step.connection)) {
                let message =
                    format!("`email` needs a connection with `provider: smtp`; `{}` is not one", step.connection);
                return Err(document.refuse_text("email", message));
            }
        }
        Ok(())
    }

    fn survey(&self) -> Result<Survey, Refusal> {
        let mut survey = Survey { census: Census::of_stage(self.stage, &self.evaluators), ..Survey::default() };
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
        if unscored == cases && !self.ungated {
            let kind = self.stage.and_then(Stage::only_evaluator).unwrap_or(Type::Contains).name();
            let message = format!("nothing would be checked; add `evaluators`, such as [{{type: {kind}}}]");
            return Err(self.document.refuse_key("evaluators", message));
        }
        if !survey.left_out.is_empty() {
            let names = text::quoted_list(&Vec::from_iter(&survey.left_out));
            survey.notes.push(format!("This stage stops before the answer, so it does not score {names}."));
        }
        if survey.disabled > 0 {
            survey.notes.push(format!("{} left out, as disabled.", text::count(survey.disabled, "case")));
        }
        if let Some(evaluator) = self
            .evaluators
            .iter()
            .find(|evaluator| !survey.has_expected && self.scores(evaluator) && evaluator.needs_expected())
        {
            let advice = "Name the column `expected`, or set `dataset: {file, expected}`.";
            survey
                .notes
                .push(format!("No case has an expected output, so `{}` will give Errors. {advice}", evaluator.name()));
        }
        if unscored > 0 {
            let fate = if self.ungated { "be left out of accuracy" } else { "count as errored" };
            survey.notes.push(format!("{} with no evaluator will {fate}.", text::count(unscored, "case")));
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
