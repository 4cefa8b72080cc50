//! Reads a suite's cases once, and checks that its parts fit together.

use evalgate_core::connection::{Provider, Task};
use evalgate_core::evaluator::{Evaluator, Type};
use evalgate_core::stage::Stage;
use evalgate_core::{Problem, text};
use evalgate_engine::planner::{RunSpec, Survey, Surveyor, UnknownName, UnknownPart, UnknownTool};

use super::{Suite, Variant};
use crate::exit::Refusal;

impl Suite {
    pub(super) fn check_flows(&self) -> Result<(), Refusal> {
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

    fn check_evaluator(&self, evaluator: &Evaluator) -> Result<(), String> {
        let model = evaluator.model().filter(|_| self.stage.is_none_or(|stage| stage.counts(evaluator)));
        model.map_or(Ok(()), |model| self.check_model(model, evaluator.task()))
    }

    /// Also returns the notes on the dataset.
    pub(super) fn survey(&self, spec: &RunSpec) -> Result<(Survey, Vec<String>), Refusal> {
        self.check_flows()?;
        for evaluator in &self.evaluators {
            let model = evaluator.model().map(ToString::to_string).unwrap_or_default();
            self.check_evaluator(evaluator).map_err(|message| self.document.refuse_text(&model, message))?;
        }
        let mut surveyor = Surveyor::new(self.stage);
        // What a template or the gate names need not be among the cases that filters have chosen.
        let mut of_whole = self.cases.selection.as_ref().map(|_| Surveyor::new(self.stage));
        let mut is_asked = self.cases.chooser();
        let mut disabled = 0;
        let mut notes = self.cases.each(|case| {
            if !case.enabled {
                disabled += 1;
                return Ok(());
            }
            for surveyor in is_asked(&case).then_some(&mut surveyor).into_iter().chain(&mut of_whole) {
                surveyor.add(&case);
            }
            case.all_evaluators().try_for_each(|evaluator| self.check_evaluator(evaluator)).map_err(Problem::new)
        })?;
        let survey = surveyor.finish();
        if survey.cases == 0 {
            return Err(Refusal::new(&self.cases.path, Problem::new("every case is disabled; enable at least one")));
        }
        if survey.unscored(spec.scored_evaluators().count()) == survey.cases && !self.ungated {
            let kind = self.stage.and_then(Stage::only_evaluator).unwrap_or(Type::Contains).name();
            let message = format!("nothing would be checked; add `evaluators`, such as [{{type: {kind}}}]");
            return Err(self.document.refuse_key("evaluators", message));
        }
        if disabled > 0 {
            notes.push(format!("{} left out, as disabled.", text::count(disabled, "case")));
        }
        if let Some(evaluator) = spec.scored_evaluators().find(|it| !survey.has_expected && it.needs_expected()) {
            let advice = "Name the column `expected`, or set `dataset: {file, expected}`.";
            notes.push(format!("No case has an expected output, so `{}` will give Errors. {advice}", evaluator.name()));
        }
        let whole = of_whole.map(Surveyor::finish);
        self.check_names(spec, whole.as_ref().unwrap_or(&survey))?;
        Ok((survey, notes))
    }

    pub fn check_tools(&self, spec: &RunSpec, cases: &Survey) -> Result<(), Refusal> {
        spec.check_tools(cases).map_err(|UnknownTool { name, case_id, message }| match case_id {
            Some(_) => self.cases.refuse_text(&name, message),
            None => self.document.refuse_text(&name, message),
        })
    }

    /// Points a misspelt name out in the file that has it.
    pub fn check_names(&self, spec: &RunSpec, cases: &Survey) -> Result<(), Refusal> {
        spec.check_names(cases).map_err(|UnknownName { variant, template, message }| {
            let document = variant.map_or(&self.document, |index| &self.variants[index].document);
            document.refuse_text(&template, message)
        })?;
        spec.check_gate(cases).map_err(|UnknownPart { name, message }| {
            let line = self.document.root.get("gate").and_then(|gate| gate.line_of(&name));
            Refusal::new(&self.document.path, Problem { line, ..Problem::new(message) })
        })
    }
}
