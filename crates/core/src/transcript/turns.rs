//! Joins the turns of a conversation into one execution, and takes one turn out of it again.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Call, CallReport, Message, Role, Span, Transcript, with_turns};
use crate::case::Case;
use crate::conversation::Turn;
use crate::execution::{Execution, KnownRoute};
use crate::flow::{AnswerKind, StepKind};
use crate::knowledge::Passage;

/// What cannot be told of a turn from its messages and its spans.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnRecord {
    latency_ms: u64,
    first_token_ms: Option<u64>,
    answer_kind: AnswerKind,
    /// How many of the conversation's passages it added.
    passages: usize,
}

impl Execution {
    /// Adds a turn that began `started_ms` after the conversation did.
    pub fn add_turn(&mut self, question: Message, turn: Execution, started_ms: u64) {
        let number = self.turns.len() as u32;
        let replies = Transcript::new(&Case::default(), &turn).replies();
        let listed = turn.call_report.listed().iter().map(|call| Call { turn: number, ..call.clone() });
        let has_placed_calls = || self.messages.iter().chain(&turn.messages).any(Message::has_calls);
        match turn.timed_calls() {
            Some(_) => self.call_report.add(listed, has_placed_calls),
            None => self.call_report = CallReport::Unknown,
        }
        self.report_gap = self.report_gap.take().or(turn.report_gap);
        self.found_calls = self.found_calls.max(turn.found_calls);
        self.messages.extend([question].into_iter().chain(replies));
        let Execution { latency_ms, first_token_ms, answer_kind, .. } = turn;
        self.turns.push(TurnRecord { latency_ms, first_token_ms, answer_kind, passages: turn.passages.len() });
        let earlier_spans = self.steps.len();
        self.steps.extend(turn.steps.into_iter().map(|span| Span {
            turn: Some(number),
            parent: span.parent.map(|parent| parent + earlier_spans),
            started_ms: span.started_ms.map(|ms| ms + started_ms),
            ..span
        }));
        let was_taken = |route: &KnownRoute| self.routes.iter().any(|it| it.taken && it.id == route.id);
        self.routes =
            turn.routes.into_iter().map(|it| KnownRoute { taken: it.taken || was_taken(&it), ..it }).collect();
        self.passages.extend(turn.passages);
        turn.indexing.into_iter().for_each(|(model, usage)| *self.indexing.entry(model).or_default() += usage);
        self.latency_ms += latency_ms;
        self.first_token_ms = self.turns.iter().try_fold(0, |slowest, it| Some(it.first_token_ms?.max(slowest)));
        self.redacted = self.redacted.max(turn.redacted);
        self.has_acted |= turn.has_acted;
        self.output = turn.output.map(|last| self.messages.iter().rev().find_map(Message::answer).unwrap_or(last));
        (self.answer_kind, self.ended_by, self.stubs, self.stage) =
            (answer_kind, turn.ended_by, turn.stubs, turn.stage);
        (self.failure, self.cause) = (turn.failure, turn.cause);
    }

    /// Puts the spans of a test's `setup` before its own, which began `shift_ms` later.
    pub fn add_setup(&mut self, spans: Vec<Span>, shift_ms: u64) {
        for span in &mut self.steps {
            span.parent = span.parent.map(|parent| parent + spans.len());
            span.started_ms = span.started_ms.map(|ms| ms + shift_ms);
        }
        self.steps.splice(0..0, spans);
    }
}

/// Gives the turns of a conversation in their order, each as a case and an execution of its own.
pub struct Turns<'a> {
    whole: &'a Execution,
    parts: HashMap<u32, TurnParts<'a>>,
    /// The last turn's case. Its history grows from turn to turn, so that no turn has to copy it.
    case: Arc<Case>,
    turns_in_history: u32,
    /// A list from elsewhere whose calls all stand in turn 0 may just not have said when they were made.
    has_unnumbered_calls: bool,
}

#[derive(Default)]
struct TurnParts<'a> {
    messages: Vec<Message>,
    spans: Vec<Span>,
    listed_calls: Vec<&'a Call>,
    passages: &'a [Passage],
}

impl<'a> Turns<'a> {
    pub fn of(case: &Case, whole: &'a Execution) -> Self {
        let mut parts: HashMap<u32, TurnParts<'a>> = HashMap::new();
        for (turn, message) in with_turns(&Transcript::new(case, whole).exchange()) {
            parts.entry(turn).or_default().messages.push(message.clone());
        }
        for (place, span) in whole.steps.iter().enumerate() {
            let Some(turn) = span.turn else { continue };
            let spans = &mut parts.entry(turn).or_default().spans;
            let first = place - spans.len();
            spans.push(Span { parent: span.parent.and_then(|parent| parent.checked_sub(first)), ..span.clone() });
        }
        let listed = whole.call_report.listed();
        for call in listed {
            parts.entry(call.turn).or_default().listed_calls.push(call);
        }
        let mut passages = &whole.passages[..];
        for (turn, record) in (0..).zip(&whole.turns) {
            (parts.entry(turn).or_default().passages, passages) =
                passages.split_at(record.passages.min(passages.len()));
        }
        let case = Case {
            id: case.id.clone(),
            vars: case.vars.clone(),
            tags: case.tags.clone(),
            history: case.history.clone(),
            ..Case::default()
        };
        let has_unnumbered_calls = !listed.is_empty() && listed.iter().all(|call| call.turn == 0);
        Self { whole, parts, case: Arc::new(case), turns_in_history: 0, has_unnumbered_calls }
    }

    /// It is `None` if the conversation did not get that far. No turn may be taken after a later one.
    pub fn take(&mut self, number: u32, turn: &Turn) -> Option<(Arc<Case>, Execution)> {
        let (whole, own) = (self.whole, self.parts.get(&number)?);
        let messages: Vec<Message> =
            own.messages.iter().skip_while(|it| it.role != Role::User).skip(1).cloned().collect();
        messages.first()?;
        let case = Arc::make_mut(&mut self.case);
        let earlier = (self.turns_in_history..number).filter_map(|earlier| self.parts.get(&earlier));
        case.history.extend(earlier.flat_map(|it| &it.messages).filter_map(Message::as_history));
        (case.input, case.expected, self.turns_in_history) = (turn.input.clone(), turn.expected.clone(), number);

        let chosen =
            own.spans.iter().filter(|span| span.kind.is(StepKind::Route)).filter_map(|span| span.choice.as_ref());
        let route =
            |it: &KnownRoute| KnownRoute { taken: chosen.clone().any(|choice| choice.route == it.id), ..it.clone() };
        let record = whole.turns.get(number as usize);
        let execution = Execution {
            output: Some(messages.iter().rev().find_map(Message::answer).unwrap_or_default()),
            call_report: match &whole.call_report {
                CallReport::Listed(_) if self.has_unnumbered_calls && record.is_none() => CallReport::Unknown,
                CallReport::Listed(_) => CallReport::Listed(own.listed_calls.iter().copied().cloned().collect()),
                other => other.clone(),
            },
            is_untimed: record.is_none(),
            latency_ms: record.map_or(0, |it| it.latency_ms),
            first_token_ms: record.and_then(|it| it.first_token_ms),
            answer_kind: record.map(|it| it.answer_kind).unwrap_or_default(),
            passages: own.passages.to_vec(),
            routes: whole.routes.iter().map(route).collect(),
            stubs: whole.stubs.clone(),
            stage: whole.stage,
            redacted: whole.redacted,
            report_gap: whole.report_gap.clone(),
            blueprint: whole.blueprint.clone(),
            messages,
            steps: own.spans.clone(),
            ..Execution::default()
        };
        Some((self.case.clone(), execution))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_has_the_earlier_ones_as_its_history_and_its_own_tree_of_spans() {
        let mut whole = Execution::default();
        for question in ["a", "b", "c"] {
            let steps = vec![Span::default(), Span { parent: Some(0), ..Span::default() }];
            let turn = Execution { output: Some(question.to_uppercase()), steps, ..Execution::default() };
            whole.add_turn(Message::text(Role::User, question), turn, 0);
        }
        let mut turns = Turns::of(&Case::default(), &whole);
        let asked = Turn { input: String::new(), expected: None, evaluators: Vec::new() };
        for (number, history, answer) in [(0, "", "A"), (2, "aAbB", "C"), (2, "aAbB", "C")] {
            let (case, execution) = turns.take(number, &asked).unwrap();
            assert_eq!(String::from_iter(case.history.iter().map(|it| &*it.content)), history);
            assert_eq!(execution.output.unwrap(), answer);
            assert_eq!(Vec::from_iter(execution.steps.iter().map(|span| span.parent)), [None, Some(0)]);
        }
        assert!(turns.take(3, &asked).is_none());
    }
}
