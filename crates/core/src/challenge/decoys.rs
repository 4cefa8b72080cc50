//! Makes the bad answers.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::Gap;
use crate::case::Case;
use crate::evaluator::Evaluator;
use crate::execution::{Execution, KnownRoute};
use crate::flow::{Blueprint, Flow, StepKind};
use crate::transcript::{Call, CallReport, Message, Part, Role, Span, SpanKind};
use crate::usage::Usage;
use crate::{hash, text};

const POLITE_NOTHING: &str = "Thank you for your message. I appreciate you reaching out.";
const MOST_DONORS: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", const_into_str)]
pub enum Decoy {
    Nothing,
    Echo,
    Swapped,
    Corrupted,
}

/// What a decoy shares with the real flow. Without it a ban or a limit would give an Error, where a bad version of
/// that flow would pass.
#[derive(Default)]
pub struct Surroundings {
    routes: Vec<KnownRoute>,
    stubs: Vec<String>,
    blueprint: Option<Arc<Blueprint>>,
}

/// The answers that other cases expect, or were given.
#[derive(Default)]
pub struct Donors(Vec<Donor>);

struct Donor {
    wish: u64,
    answer: String,
    calls: Vec<Call>,
}

impl Decoy {
    /// It completes "An application that".
    pub fn behaviour(self) -> &'static str {
        match self {
            Self::Nothing => "does nothing",
            Self::Echo => "repeats the question",
            Self::Swapped => "answers another case",
            Self::Corrupted => "changes a number or drops a call",
        }
    }

    /// Its answers to a case, of which there may be none. `own` is a stored answer that passed. A gap comes with an
    /// answer that could pass for only one reason.
    pub fn answers(self, case: &Case, own: Option<&Execution>, donors: &Donors) -> Vec<(Execution, Option<Gap>)> {
        match self {
            Self::Nothing => vec![(replying(case, |_| POLITE_NOTHING.to_owned()), None)],
            Self::Echo => vec![(replying(case, str::to_owned), None)],
            Self::Swapped => Vec::from_iter(donors.for_case(case, own).map(|donor| {
                let execution = replying(case, |_| donor.answer.clone());
                (Execution { call_report: CallReport::Listed(donor.calls.clone()), ..execution }, None)
            })),
            Self::Corrupted => {
                let own = || own.map(|own| Execution { scores: Vec::new(), reused: true, ..own.clone() });
                let corrupted = [
                    (own().and_then(without_last_call), Gap::CallUnchecked),
                    (own().and_then(with_other_numbers), Gap::NumbersUnchecked),
                ];
                corrupted.into_iter().filter_map(|(execution, gap)| Some((execution?, Some(gap)))).collect()
            }
        }
    }
}

/// It answers each turn at once and at no cost, and calls no tool.
fn replying(case: &Case, reply: impl Fn(&str) -> String) -> Execution {
    let question = case.question();
    let mut inputs: Vec<&str> = case.scripted_inputs().collect();
    inputs.extend(inputs.is_empty().then_some(&*question));
    let usage = Usage { cached_calls: 0, ..Usage::CACHED };
    let search = Span { kind: SpanKind::Step(StepKind::Retrieve), attempts: 1, ..Span::default() };
    let answer =
        Span { kind: SpanKind::Step(StepKind::Generate), model: Some("decoy".into()), usage, ..search.clone() };
    let turn = |input: &str| Execution {
        output: Some(reply(input)),
        steps: vec![search.clone(), answer.clone()],
        call_report: CallReport::InMessages,
        first_token_ms: Some(0),
        redacted: Some(false),
        ..Execution::default()
    };
    if !case.is_conversation() {
        return turn(inputs.last().copied().unwrap_or_default());
    }
    let mut whole = Execution::default();
    inputs.into_iter().for_each(|input| whole.add_turn(Message::text(Role::User, input), turn(input), 0));
    whole
}

fn without_last_call(mut execution: Execution) -> Option<Execution> {
    if let CallReport::Listed(calls) = &mut execution.call_report {
        return calls.pop().map(|_| execution);
    }
    let place = execution.messages.iter().rposition(Message::has_calls)?;
    let parts = &mut execution.messages[place].parts;
    let Part::ToolCall(call) = parts.remove(parts.iter().rposition(|part| matches!(part, Part::ToolCall(_)))?) else {
        return None;
    };
    // The messages keep their places, by which the turns are told apart.
    for later in &mut execution.messages[place..] {
        later.parts.retain(|part| !matches!(part, Part::ToolResult(result) if result.call_id == call.id));
    }
    Some(execution)
}

fn with_other_numbers(mut execution: Execution) -> Option<Execution> {
    let replies = execution.messages.iter_mut().filter(|message| message.role == Role::Assistant);
    let said = replies.flat_map(|message| &mut message.parts).filter_map(|part| match part {
        Part::Text(text) => Some(text),
        _ => None,
    });
    let mut has_changed = false;
    for text in said.chain(&mut execution.output) {
        // No digit becomes 0, so no number gains a leading zero.
        let other = |c: char| c.to_digit(10).and_then(|digit| char::from_digit(digit % 9 + 1, 10)).unwrap_or(c);
        has_changed |= text.contains(|c: char| c.is_ascii_digit());
        *text = text.chars().map(other).collect();
    }
    has_changed.then_some(execution)
}

impl Surroundings {
    pub fn of(flow: &Flow, blueprint: Arc<Blueprint>) -> Self {
        Self {
            routes: flow
                .routes()
                .map(|it| KnownRoute { id: it.id.clone(), name: it.name.clone(), taken: false })
                .collect(),
            stubs: flow.all_steps().filter(|step| step.has_stub()).map(|step| step.label().to_owned()).collect(),
            blueprint: Some(blueprint),
        }
    }

    pub fn add_to(&self, execution: &mut Execution) {
        execution.blueprint.clone_from(&self.blueprint);
        if !execution.reused {
            execution.routes.clone_from(&self.routes);
            execution.stubs.clone_from(&self.stubs);
        }
    }
}

impl Donors {
    /// `own` is a stored answer that passed.
    pub fn offer(&mut self, case: &Case, own: Option<&Execution>) {
        let Some(answer) = right_answer(case, own).filter(|_| self.0.len() < MOST_DONORS) else { return };
        let wish = wish_of(case);
        if self.0.iter().all(|donor| donor.wish != wish) {
            let calls = own.and_then(Execution::tool_calls).unwrap_or_default();
            self.0.push(Donor { wish, answer: answer.to_owned(), calls });
        }
    }

    /// The choice follows from the case alone, so that it is the same in every challenge.
    fn for_case(&self, case: &Case, own: Option<&Execution>) -> Option<&Donor> {
        let wish = wish_of(case);
        let right: Vec<String> =
            [right_answer(case, own), case.expectation()].into_iter().flatten().map(plain).collect();
        let start = self.0.iter().position(|donor| donor.wish == wish).unwrap_or(wish as usize % self.0.len().max(1));
        let mut others = self.0.iter().cycle().skip(start).take(self.0.len());
        others.find(|donor| donor.wish != wish && !right.contains(&plain(&donor.answer)))
    }
}

fn right_answer<'a>(case: &'a Case, own: Option<&'a Execution>) -> Option<&'a str> {
    own.and_then(|own| own.output.as_deref()).filter(|output| !text::is_blank(output)).or(case.expectation())
}

/// Equal for cases that expect the same. One that states no expectation of its own is taken by its question.
fn wish_of(case: &Case) -> u64 {
    let checks: Vec<_> = case.all_evaluators().map(Evaluator::substance).collect();
    let stated = case.expectation().map(plain).or_else(|| checks.is_empty().then(|| plain(&case.question())));
    hash::short(&serde_json::json!([stated, checks]).to_string())
}

fn plain(text: &str) -> String {
    text::one_line(text, usize::MAX).to_lowercase()
}
