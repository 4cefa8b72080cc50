//! Notes on settings that are documented, and may still not do what their author expects. The command line and the
//! server put them in every run's report.

use crate::evaluator::{Evaluator, Type};
use crate::execution::Execution;
use crate::flow::{Flow, Step};
use crate::gate::{Count, Gate};
use crate::reducer::Reducer;

/// The parts of a run that the notes are about.
pub struct Parts<'a> {
    pub flows: Vec<&'a Flow>,
    pub evaluators: Vec<&'a Evaluator>,
    /// It is absent for a run that only compares.
    pub gate: Option<Gate>,
    pub reducer: Reducer,
    pub judge_samples: u32,
}

impl Parts<'_> {
    pub fn notes(&self) -> Vec<String> {
        let of_gate = self.gate.iter().flat_map(|gate| self.gate_notes(gate));
        let of_flows = self.flows.iter().flat_map(|flow| flow_notes(flow)).map(str::to_owned);
        let of_evaluators = self.evaluators.iter().flat_map(|evaluator| self.evaluator_notes(evaluator));
        let mut notes = Vec::new();
        add_new(&mut notes, of_gate.chain(of_flows).chain(of_evaluators));
        notes
    }

    fn gate_notes(&self, gate: &Gate) -> impl Iterator<Item = String> {
        let is_ignored = gate.count == Count::Scores && self.reducer.case_threshold < 1.0;
        let notes = [
            (gate.threshold == 1.0, "The gate's `threshold: 1` means one per cent. To require every case, write 100."),
            (
                is_ignored,
                "With `count: scores`, `caseThreshold` has no bearing on the gate's `threshold`. Use `count: cases`.",
            ),
        ];
        notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned())
    }

    fn evaluator_notes(&self, evaluator: &Evaluator) -> Vec<String> {
        let lacks_passages = evaluator.reads_passages() && self.flows.iter().any(|flow| !flow.retrieves());
        let is_asked_once = evaluator.spec().kind == Type::Llm && self.judge_samples > 1;
        let notes = [
            (
                lacks_passages,
                "It is shown the retrieved passages, and the flow retrieves none, so it will give Errors. \
                To grade without them, set `sees: [conversation]`.",
            ),
            (is_asked_once, "An `llm` evaluator is asked once. The judge's `samples` apply only to the type `judge`."),
        ];
        let notes = notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned());
        notes.chain(evaluator.note()).map(|note| about(evaluator.name(), &note)).collect()
    }
}

fn flow_notes(flow: &Flow) -> impl Iterator<Item = &'static str> {
    let reads_passages = flow.templates().any(|template| template.uses("passages") || template.uses("steps"))
        || flow.all_steps().any(|step| matches!(step, Step::Generate(step) if step.prompt.is_none()));
    let notes = [
        (
            flow.knowledge.is_some() && !flow.retrieves(),
            "The flow has `knowledge`, and no `retrieve` step to search it.",
        ),
        (
            flow.retrieves() && flow.chat_model().is_some() && !reads_passages,
            "The flow retrieves passages, and no step reads them. Put `{{ passages }}` in the `prompt`, or leave it out.",
        ),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note)
}

/// An application's answer is scored as its users would see it, so a ban can catch thinking that leaks.
pub(crate) fn of_answer(execution: &Execution) -> Option<(String, String)> {
    const NOTE: &str = "Its answer starts with `<think>`, and is scored with that thinking. To leave it out, set \
        `postProcess: \"{{ answer | split('</think>') | last }}\"`.";
    let step = execution.steps.last().filter(|step| step.model.is_none())?;
    execution.output.as_ref()?.trim_start().starts_with("<think>").then(|| (step.label().to_owned(), NOTE.to_owned()))
}

pub(crate) fn about(evaluator: &str, note: &str) -> String {
    format!("`{evaluator}`: {note}")
}

/// Adds the notes that the list does not have yet.
pub fn add_new(notes: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for note in more {
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
}
