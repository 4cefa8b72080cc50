//! Why a case flipped: the step at which two executions began to give different output.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::execution::StepRecord;
use crate::flow::StepKind;
use crate::hash;
use crate::transcript::SpanKind;

/// The phases stand in the order in which a flow usually has them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    Route,
    Retrieval,
    Rerank,
    ToolCall,
    Answer,
    PostProcess,
    /// Every step gave the same output, and it was scored differently.
    #[default]
    Judge,
}

/// Stands for one step's output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark(Phase, u32);

/// The steps that can be to blame. A pre-flight is not one: a guess that matters shows in the route that is taken.
pub fn suspects(steps: &[StepRecord]) -> impl Iterator<Item = (Phase, &StepRecord)> {
    let mut order = Vec::with_capacity(steps.len());
    let mut index = 0;
    while let Some(step) = steps.get(index) {
        let has_own_work = step.kind.is_outside() || step.kind.is(StepKind::Generate);
        let own_work = steps[index + 1..].iter().take_while(|next| has_own_work && next.parent == Some(index)).count();
        // An application answers after its searches and calls. What a model says while it calls a tool is left out.
        order.extend(&steps[index + 1..][..own_work]);
        order.extend(Some(step).filter(|_| own_work == 0 || step.kind.is_outside()));
        index += 1 + own_work;
    }
    order.into_iter().filter_map(|step: &StepRecord| {
        let phase = phase_of(step.kind)?;
        let has_no_effect = match phase {
            Phase::PostProcess => step.output.as_ref() == Some(&step.input) && step.output_hash.is_none(),
            Phase::Answer => step.output.is_none() && step.would_send.is_none(),
            _ => false,
        };
        (!has_no_effect).then_some((phase, step))
    })
}

fn phase_of(kind: SpanKind) -> Option<Phase> {
    use StepKind::{
        Command, Decide, Email, Embed, Function, Generate, Http, Index, Load, Reply, Rerank, Retrieve, Route, Split,
    };
    match kind {
        SpanKind::Step(Decide) | SpanKind::Setup | SpanKind::Teardown => None,
        SpanKind::Step(Route) => Some(Phase::Route),
        SpanKind::Step(Retrieve) => Some(Phase::Retrieval),
        SpanKind::Step(Rerank) => Some(Phase::Rerank),
        SpanKind::Tool => Some(Phase::ToolCall),
        SpanKind::PostProcess => Some(Phase::PostProcess),
        SpanKind::Step(Generate | Reply | Http | Command | Function | Email | Load | Split | Embed | Index)
        | SpanKind::Other => Some(Phase::Answer),
    }
}

#[allow(deprecated)]
pub use crate::compat::telling;

pub fn of(steps: &[StepRecord]) -> Vec<Mark> {
    let mark = |(phase, step): (Phase, &StepRecord)| {
        let output = hash::short(step.output_hash.as_ref().or(step.output.as_ref()).map_or("", String::as_str));
        let sent = step.would_send.as_ref().map_or(0, |sent| hash::short(&sent.to_string()).rotate_left(1));
        let call = if phase == Phase::ToolCall { hash::short(&hash::of(&call_of(step))).rotate_left(2) } else { 0 };
        Mark(phase, (output ^ sent ^ call) as u32)
    };
    suspects(steps).map(mark).collect()
}

/// The order in which a model writes its arguments is no difference.
fn call_of(span: &StepRecord) -> (&str, serde_json::Value) {
    (span.label(), crate::transcript::parse_arguments(&span.input))
}

/// Where two trails part, and that step's place among the `suspects`. A step that only one has differs too.
pub fn parting(a: &[Mark], b: &[Mark]) -> (Phase, usize) {
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let next = [a, b].into_iter().filter_map(|trail| trail.get(shared));
    (next.map(|mark| mark.0).min().unwrap_or(Phase::Judge), shared)
}

/// A step's phase, and its place among the `suspects`.
pub(crate) type Place = (Phase, usize);

/// Every step at which two trails differ, in order. Post-processing is left out where it was given another answer.
pub(crate) fn differences(a: &[Mark], b: &[Mark]) -> Vec<Place> {
    let differs = |place: usize| a.get(place) != b.get(place);
    let phase = |place: usize| [a, b].into_iter().filter_map(|trail| Some(trail.get(place)?.0)).min();
    let places = (0..a.len().max(b.len())).filter(|place| differs(*place));
    let places = places.filter_map(|place| Some((phase(place)?, place)));
    places.filter(|(phase, place)| *phase != Phase::PostProcess || *place == 0 || !differs(place - 1)).collect()
}

/// How often each step differs in the cases that did not flip. A step that fetches a new session id always does.
#[derive(Debug, Clone, Default)]
pub(crate) struct Noise {
    differing: HashMap<Place, u64>,
}

impl Noise {
    pub fn add(&mut self, a: &[Mark], b: &[Mark]) {
        for place in differences(a, b) {
            *self.differing.entry(place).or_default() += 1;
        }
    }

    /// Picks the step to blame among those at which a flipped case differs. None stands for the judge.
    pub fn blame(&self, differences: &[Place]) -> Option<Place> {
        let times = |place: &Place| self.differing.get(place).copied().unwrap_or(0);
        let quiet = differences.iter().find(|place| times(place) == 0);
        // Where all of them differ elsewhere too, it is the quietest of the first phase, or else the last of it.
        let (first_phase, _) = differences.first()?;
        let quietest = differences.iter().filter(|(phase, _)| phase == first_phase).rev().min_by_key(|it| times(it));
        quiet.or(quietest).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Steps are written `kind:output`. Post-processing is given `yes`.
    fn trail(written: &str) -> Vec<Mark> {
        let step = |step: &str| {
            let (kind, output) = step.split_once(':').unwrap();
            StepRecord { kind: kind.into(), input: "yes".into(), output: Some(output.into()), ..StepRecord::default() }
        };
        of(&written.split(' ').map(step).collect::<Vec<_>>())
    }

    #[test]
    fn names_the_first_step_that_differs() {
        for (a, b, expected) in [
            ("route:a generate:yes", "route:b reply:no", Phase::Route),
            ("decide:a route:a generate:yes", "decide:b route:a generate:no", Phase::Answer),
            ("retrieve:a route:a generate:yes", "retrieve:b route:b generate:no", Phase::Retrieval),
            ("retrieve:a rerank:b generate:yes", "retrieve:a generate:no", Phase::Rerank),
            ("generate:yes", "generate:yes postProcess:no", Phase::PostProcess),
            ("generate:yes", "generate:yes postProcess:yes", Phase::Judge),
            ("generate:yes", "http:yes", Phase::Judge),
        ] {
            assert_eq!([parting(&trail(a), &trail(b)).0, parting(&trail(b), &trail(a)).0], [expected; 2], "{a} | {b}");
        }
    }
}
