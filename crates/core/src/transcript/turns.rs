//! Joins the turns of a conversation into one execution, and takes one turn out of it again.

use serde::{Deserialize, Serialize};

use super::{Call, CallReport, Message, Role, Span, Transcript, with_turns};
use crate::case::Case;
use crate::conversation::Turn;
use crate::execution::{Execution, KnownRoute};
use crate::flow::{AnswerKind, StepKind};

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
        self.call_report = self.calls_with(&turn, number);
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
        self.output = turn.output.map(|last| self.answers().pop().unwrap_or(last));
        (self.answer_kind, self.ended_by, self.stubs, self.stage) =
            (answer_kind, turn.ended_by, turn.stubs, turn.stage);
        (self.failure, self.cause) = (turn.failure, turn.cause);
    }

    /// Where the calls are to be found, once the turn with this number has been added.
    fn calls_with(&self, turn: &Execution, number: u32) -> CallReport {
        let has_placed_calls = |it: &Execution| it.messages.iter().any(|message| message.calls().next().is_some());
        let listed =
            |it: &Execution| if let CallReport::Listed(calls) = &it.call_report { calls.clone() } else { Vec::new() };
        let mut calls = listed(self);
        calls.extend(listed(turn).into_iter().map(|call| Call { turn: number, ..call }));
        match calls.is_empty() {
            _ if turn.timed_calls().is_none() || self.call_report == CallReport::Unknown => CallReport::Unknown,
            true => CallReport::InMessages,
            // A list could not say which of the calls in the messages were made together.
            false if has_placed_calls(self) || has_placed_calls(turn) => CallReport::Unknown,
            false => CallReport::Listed(calls),
        }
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

impl Transcript<'_> {
    /// One turn as a case and an execution of its own. It is `None` if the conversation did not get that far.
    pub fn turn(self, number: u32, turn: &Turn) -> Option<(Case, Execution)> {
        let whole = self.execution;
        let exchange = self.exchange();
        let of_turn = with_turns(&exchange).filter(|(turn, _)| *turn == number).map(|(_, message)| message);
        let messages: Vec<Message> = of_turn.skip_while(|it| it.role != Role::User).skip(1).cloned().collect();
        messages.first()?;
        let earlier = with_turns(&exchange).take_while(|(turn, _)| *turn < number);
        let case = Case {
            id: self.case.id.clone(),
            input: turn.input.clone(),
            expected: turn.expected.clone(),
            vars: self.case.vars.clone(),
            tags: self.case.tags.clone(),
            history: self.case.history.iter().cloned().chain(earlier.filter_map(|(_, it)| it.as_history())).collect(),
            ..Case::default()
        };
        let steps: Vec<Span> = whole.steps.iter().filter(|span| span.turn == Some(number)).cloned().collect();
        let chosen = steps.iter().filter(|span| span.kind.is(StepKind::Route)).filter_map(|span| span.choice.as_ref());
        let route =
            |it: &KnownRoute| KnownRoute { taken: chosen.clone().any(|choice| choice.route == it.id), ..it.clone() };
        let record = whole.turns.get(number as usize).cloned();
        let earlier_passages = whole.turns.iter().take(number as usize).map(|it| it.passages).sum();
        let execution = Execution {
            output: Some(messages.iter().rev().find_map(Message::answer).unwrap_or_default()),
            call_report: match &whole.call_report {
                CallReport::Listed(calls) => listed_in(calls, number, record.is_some()),
                other => other.clone(),
            },
            is_untimed: record.is_none(),
            latency_ms: record.as_ref().map_or(0, |it| it.latency_ms),
            first_token_ms: record.as_ref().and_then(|it| it.first_token_ms),
            answer_kind: record.as_ref().map(|it| it.answer_kind).unwrap_or_default(),
            passages: whole
                .passages
                .iter()
                .skip(earlier_passages)
                .take(record.map_or(0, |it| it.passages))
                .cloned()
                .collect(),
            routes: whole.routes.iter().map(route).collect(),
            stubs: whole.stubs.clone(),
            stage: whole.stage,
            redacted: whole.redacted,
            report_gap: whole.report_gap.clone(),
            blueprint: whole.blueprint.clone(),
            messages,
            steps,
            ..Execution::default()
        };
        Some((case, execution))
    }
}

/// A list from elsewhere whose calls all stand in turn 0 may just not have said when they were made.
fn listed_in(calls: &[Call], turn: u32, is_numbered: bool) -> CallReport {
    if !is_numbered && !calls.is_empty() && calls.iter().all(|call| call.turn == 0) {
        return CallReport::Unknown;
    }
    CallReport::Listed(calls.iter().filter(|call| call.turn == turn).cloned().collect())
}
