//! Why a case flipped: the first step at which two executions gave different output.

use serde::{Deserialize, Serialize};

use crate::execution::StepRecord;
use crate::hash;

/// In the order in which a flow usually has them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Phase {
    Route,
    Retrieval,
    Rerank,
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
pub fn telling(steps: &[StepRecord]) -> impl Iterator<Item = (Phase, &StepRecord)> {
    steps.iter().filter_map(|step| {
        let phase = match step.kind.as_str() {
            "decide" => return None,
            "route" => Phase::Route,
            "retrieve" => Phase::Retrieval,
            "rerank" => Phase::Rerank,
            "postProcess" if step.output.as_ref() == Some(&step.input) && step.output_hash.is_none() => return None,
            "postProcess" => Phase::PostProcess,
            _ if step.output.is_none() && step.would_send.is_none() => return None,
            _ => Phase::Answer,
        };
        Some((phase, step))
    })
}

pub fn of(steps: &[StepRecord]) -> Vec<Mark> {
    let mark = |(phase, step): (Phase, &StepRecord)| {
        let output = hash::short(step.output_hash.as_ref().or(step.output.as_ref()).map_or("", String::as_str));
        let sent = step.would_send.as_ref().map_or(0, |sent| hash::short(&sent.to_string()).rotate_left(1));
        Mark(phase, (output ^ sent) as u32)
    };
    telling(steps).map(mark).collect()
}

/// Where two trails part, and that step's place among the `telling` ones. A step that only one has differs too.
pub fn parting(a: &[Mark], b: &[Mark]) -> (Phase, usize) {
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let next = [a, b].into_iter().filter_map(|trail| trail.get(shared));
    (next.map(|mark| mark.0).min().unwrap_or(Phase::Judge), shared)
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
