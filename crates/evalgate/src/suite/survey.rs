//! Reads a suite's cases once, and checks that its parts fit together.

use std::collections::BTreeSet;

use evalgate_core::connection::{ModelRef, Provider, Task};
use evalgate_core::evaluator::{Evaluator, Type};
use evalgate_core::run::Census;
use evalgate_core::stage::Stage;
use evalgate_core::template::Scope;
use evalgate_core::{Problem, text};

use super::{Suite, Variant};
use crate::exit::Refusal;

#[derive(Default)]
pub(super) struct Survey {
    pub census: Census,
    variables: BTreeSet<String>,
    /// Those that the evaluators name.
    pub models: BTreeSet<ModelRef>,
    pub needs_judge: bool,
    pub measures_cost: bool,
    /// The names of the evaluators that the stage does not score.
    left_out: BTreeSet<String>,
    disabled: u64,
    has_expected: bool,
    pub notes: Vec<String>,
}

impl Survey {
    fn add_evaluator(&mut self, suite: &Suite, evaluator: &Evaluator) -> Result<(), String> {
        if !suite.scores(evaluator) {
            self.left_out.insert(evaluator.name().to_owned());
            return Ok(());
        }
        self.needs_judge |= evaluator.needs_judge();
        self.models.extend(evaluator.model().cloned());
        self.measures_cost |= evaluator.measures_cost();
        evaluator.model().map_or(Ok(()), |model| suite.check_model(model, evaluator.task()))
    }
}

impl Suite {
    pub(super) fn scores(&self, evaluator: &Evaluator) -> bool {
        self.stage.is_none_or(|stage| stage.counts(evaluator))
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

    pub(super) fn survey(&self) -> Result<Survey, Refusal> {
        self.check_flows()?;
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
        self.check_names(&survey)?;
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
}
