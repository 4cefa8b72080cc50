//! Reads a trace of real traffic as one question and its answer. Spans may be missing, and it shows what there is.

use std::collections::{HashMap, HashSet};

use super::conventions::{self, ModelCall, Outline, Work};
use super::{Done, TraceSpan, distinct_work, is_same_answer, read, tool_messages};
use crate::case::{self, Case};
use crate::execution::{Execution, Failure};
use crate::flow::StepKind;
use crate::text;
use crate::transcript::{Call, CallReport, Message, ReportedUsage, Role, Span, SpanKind, calls_in};
use crate::usage::Usage;

/// The timeline is for reading. The messages have the whole texts.
const SHOWN_CHARACTERS: usize = 2000;

pub struct Exchange {
    pub session_id: Option<String>,
    /// The case has the earlier turns as its history, and the tools' results as its mocks.
    pub case: Case,
    pub execution: Execution,
    pub start_ns: u64,
    /// A span with no parent has arrived. It ends last, so more spans are unlikely.
    pub has_root: bool,
}

impl Exchange {
    /// The order of `spans` makes no difference. `price` gives a reported usage its cost.
    pub fn of(mut spans: Vec<TraceSpan>, price: impl Fn(&ReportedUsage) -> Usage) -> Self {
        spans.sort_by(|a, b| (a.start_ns, &a.span_id).cmp(&(b.start_ns, &b.span_id)));
        let tree = in_tree_order(&spans);
        let Done { models, runs, passages, .. } = Done::of(&spans);
        let outline = outline(&tree, &models);
        let stated = outline.as_ref().and_then(|it| it.output.clone());
        let answer_of = |call: &ModelCall| call.output.iter().rev().find_map(Message::answer);
        let gave = |call: &ModelCall, stated: &str| answer_of(call).is_some_and(|it| is_same_answer(&it, stated));
        let answering = stated.as_ref().and_then(|stated| models.iter().rfind(|(_, call)| gave(call, stated)));
        let answering = answering.or(models.last()).map(|(_, call)| call);
        // What a model says as it calls a tool is no answer yet.
        let said = answering.filter(|call| call.output.iter().flat_map(Message::calls).next().is_none());
        let failed_root = tree.first().map(|(span, _)| *span).filter(|it| it.has_failed && it.parent_id.is_none());
        let output = stated.or(said.filter(|_| failed_root.is_none()).and_then(answer_of));
        let output = output.or(outline.as_ref().and_then(|it| it.raw_output.clone()));

        let mut case = asked(outline, answering);
        let mut messages = tool_messages(&models, runs);
        case.tool_mocks = calls_in(&messages).into_iter().filter_map(Call::into_mock).collect();
        messages.extend(output.as_ref().filter(|_| !messages.is_empty()).map(|it| Message::text(Role::Assistant, it)));

        // The first span may continue a trace that another service began.
        let caller = tree.first().and_then(|(span, _)| span.parent_id.as_deref()).unwrap_or_default();
        let gap = read(&spans, caller, &case, output.as_deref().unwrap_or_default()).err();
        let start_ns = spans.first().map_or(0, |span| span.start_ns);
        let end_ns = spans.iter().map(|span| span.end_ns).max().unwrap_or(0);
        let execution = Execution {
            failure: output.is_none().then(|| failure(&tree)),
            output,
            messages,
            latency_ms: end_ns.saturating_sub(start_ns) / 1_000_000,
            steps: timeline(&spans, &tree, start_ns, price),
            passages: passages.unwrap_or_default(),
            call_report: if gap.is_none() { CallReport::InMessages } else { CallReport::Unknown },
            report_gap: gap.map(|gap| format!("The trace is not whole: {gap}.")),
            ..Execution::default()
        };
        let session_id = tree.iter().find_map(|(span, _)| conventions::session_id(span));
        Self { session_id, case, execution, start_ns, has_root: spans.iter().any(|span| span.parent_id.is_none()) }
    }
}

/// A span, and the place of its parent among those before it.
type Node<'a> = (&'a TraceSpan, Option<usize>);

/// Each span comes before its children. Spans that name each other as parents hang under the first of them.
fn in_tree_order(spans: &[TraceSpan]) -> Vec<Node<'_>> {
    let ids: HashSet<&str> = spans.iter().map(|span| span.span_id.as_str()).collect();
    let mut children: HashMap<Option<&str>, Vec<&TraceSpan>> = HashMap::new();
    for span in spans {
        children.entry(span.parent_id.as_deref().filter(|id| ids.contains(id))).or_default().push(span);
    }
    let mut tops = children.remove(&None).unwrap_or_default();
    tops.sort_by_key(|span| span.parent_id.is_some());
    let mut ahead: Vec<Node<'_>> = tops.into_iter().chain(spans).rev().map(|span| (span, None)).collect();
    let (mut tree, mut seen) = (Vec::new(), HashSet::new());
    while let Some((span, parent)) = ahead.pop() {
        if seen.insert(span.span_id.as_str()) {
            let own = children.remove(&Some(span.span_id.as_str())).unwrap_or_default();
            ahead.extend(own.into_iter().rev().map(|child| (child, Some(tree.len()))));
            tree.push((span, parent));
        }
    }
    tree
}

/// What the outermost span around the last model call says.
fn outline(tree: &[Node<'_>], models: &[(&TraceSpan, ModelCall)]) -> Option<Outline> {
    let is_around = |span: &TraceSpan| {
        span.parent_id.is_none()
            || models.last().is_none_or(|(call, _)| span.start_ns <= call.start_ns && call.end_ns <= span.end_ns)
    };
    tree.iter().filter(|(span, _)| is_around(span) && Work::of(span).is_none()).find_map(|(span, _)| Outline::of(span))
}

/// The system prompt is the application's own, so it is no part of the history.
fn asked(outline: Option<Outline>, answering: Option<&ModelCall>) -> Case {
    let split = |messages: &[Message]| {
        let last = messages.iter().rposition(|it| it.role == Role::User && !text::is_blank(&it.said()))?;
        let earlier = messages[..last].iter().filter_map(Message::as_history);
        Some((messages[last].said(), earlier.filter(|it| it.role != case::Role::System).collect::<Vec<_>>()))
    };
    let (input, history) =
        match (outline.as_ref().and_then(|it| split(&it.input)), answering.and_then(|it| split(&it.input))) {
            (Some((input, history)), Some((_, remembered))) if history.is_empty() => (input, remembered),
            (Some(found), _) | (None, Some(found)) => found,
            (None, None) => (outline.and_then(|it| it.raw_input).unwrap_or_default(), Vec::new()),
        };
    Case { input, history, ..Case::default() }
}

fn error_of(span: &TraceSpan) -> Option<String> {
    let message = if text::is_blank(&span.status_message) { "it failed" } else { &span.status_message };
    span.has_failed.then(|| text::clip(message, SHOWN_CHARACTERS).into_owned())
}

fn failure(tree: &[Node<'_>]) -> Failure {
    let failed = tree.iter().find_map(|(span, _)| Some(Failure { stage: span.name.clone(), message: error_of(span)? }));
    failed.unwrap_or_else(|| Failure { stage: "trace".to_owned(), message: "no span has an answer".to_owned() })
}

fn timeline(
    spans: &[TraceSpan],
    tree: &[Node<'_>],
    start_ns: u64,
    price: impl Fn(&ReportedUsage) -> Usage,
) -> Vec<Span> {
    let mut work: HashMap<&str, Work> =
        distinct_work(spans).into_iter().map(|(span, work)| (span.span_id.as_str(), work)).collect();
    let step = |(span, parent): &Node<'_>| {
        let spending =
            |kind, usage: ReportedUsage| Span { kind, usage: price(&usage), model: usage.model, ..Span::default() };
        let mut step = match work.remove(span.span_id.as_str()) {
            Some(Work::Model(call)) if span.has_failed && call.output.is_empty() => {
                Span { kind: SpanKind::Step(StepKind::Generate), model: call.usage.model, ..Span::default() }
            }
            Some(Work::Model(call)) => Span {
                input: call.input.last().map(shown).unwrap_or_default(),
                output: call.output.last().map(shown),
                ..spending(SpanKind::Step(StepKind::Generate), call.usage)
            },
            Some(Work::Embedding(usage)) => spending(SpanKind::Other, usage),
            Some(Work::Tool(run)) => Span::of_call(&run.call.name, &run.call.arguments, Some(&run.result)),
            Some(Work::Search(passages)) => Span::of_search(&passages),
            None => Span::default(),
        };
        step.input = text::clip(&step.input, SHOWN_CHARACTERS).into_owned();
        Span {
            id: step.id.take().filter(|id| !id.is_empty()).or_else(|| Some(span.name.clone())),
            parent: *parent,
            started_ms: Some(span.start_ns.saturating_sub(start_ns) / 1_000_000),
            ms: span.ms(),
            attempts: 1,
            error: error_of(span),
            ..step
        }
    };
    tree.iter().map(step).collect()
}

fn shown(message: &Message) -> String {
    let calls = message.calls().map(|call| format!("{}({})", call.name, call.arguments));
    let said = message.tool_result().map_or_else(|| message.said(), |result| result.content.clone());
    let lines: Vec<String> = [said].into_iter().chain(calls).filter(|line| !line.is_empty()).collect();
    text::clip(&lines.join("\n"), SHOWN_CHARACTERS).into_owned()
}
