//! Turns an application's OpenTelemetry spans into what it did for one answer.

mod census;
mod conventions;
mod exchange;
pub mod otlp;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::conventions::{ModelCall, ToolRun, Work};
pub use self::exchange::Exchange;
use crate::case::Case;
use crate::knowledge::Passage;
use crate::transcript::{Message, Part, Reported, ReportedUsage, Role, ToolResult};
use crate::{folding, redact, text};

/// One span, as it arrived. Its ids are hexadecimal.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TraceSpan {
    pub name: String,
    pub trace_id: String,
    pub span_id: String,
    pub parent_id: Option<String>,
    pub start_ns: u64,
    pub end_ns: u64,
    pub has_failed: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub status_message: String,
    /// An SDK keeps only so many attributes of a span, which a flattened conversation can exceed.
    #[serde(skip_serializing_if = "is_none")]
    pub dropped_attributes: u32,
    pub attributes: Map<String, Value>,
}

crate::stored_as_serialized!(TraceSpan);

fn is_none(count: &u32) -> bool {
    *count == 0
}

impl TraceSpan {
    /// OTLP has ids of 16 and of 8 bytes, and calls one of all zeros invalid.
    pub fn has_valid_ids(&self) -> bool {
        let is_valid = |id: &str, digits: usize| id.len() == digits && id.bytes().any(|digit| digit != b'0');
        is_valid(&self.trace_id, 32) && is_valid(&self.span_id, 16)
    }

    fn ms(&self) -> u64 {
        self.end_ns.saturating_sub(self.start_ns) / 1_000_000
    }

    /// Takes out what looks like a credential, and whatever `also` matches.
    pub fn redact(&mut self, also: Option<&redact::Pattern>) {
        self.name = text::one_line(&self.name, 200);
        redact::nested_text(&mut self.name, also);
        redact::nested_text(&mut self.status_message, also);
        redact::nested_fields(&mut self.attributes, also);
    }
}

/// Why the spans do not show all that was done.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Gap {
    #[error("no span arrived")]
    NoSpans,
    #[error("the parent of a span did not arrive")]
    MissingParent,
    #[error("the span of a model call that called a tool did not arrive")]
    MissingCall,
    #[error("no span has the model call that gave the answer")]
    NoAnswer,
    #[error(
        "the spans carry no messages; set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY in the application"
    )]
    NoContent,
    #[error("a span has lost attributes; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT in the application")]
    DroppedAttributes,
}

impl Gap {
    /// Whether further spans could close it.
    pub fn may_close(self) -> bool {
        !matches!(self, Self::NoContent | Self::DroppedAttributes)
    }
}

/// `root_id` is the span that the application was told to continue, and `answer` is what it replied to the case.
pub fn read(spans: &[TraceSpan], root_id: &str, case: &Case, answer: &str) -> Result<Reported, Gap> {
    let ids: HashSet<&str> = spans.iter().map(|span| span.span_id.as_str()).chain([root_id]).collect();
    if spans.is_empty() {
        return Err(Gap::NoSpans);
    }
    if spans.iter().filter_map(|span| span.parent_id.as_deref()).any(|parent| !ids.contains(parent)) {
        return Err(Gap::MissingParent);
    }
    if spans.iter().any(|span| span.dropped_attributes > 0) {
        return Err(Gap::DroppedAttributes);
    }
    let Done { models, runs, passages, usage } = Done::of(spans);
    if models.iter().any(|(_, call)| call.input.is_empty() && call.output.is_empty()) {
        return Err(Gap::NoContent);
    }
    let gave_answer =
        |call: &ModelCall| call.output.iter().filter_map(Message::answer).any(|it| is_same_answer(&it, answer));
    let (_, last) = models.iter().rfind(|(_, call)| gave_answer(call)).ok_or(Gap::NoAnswer)?;
    let made = || models.iter().flat_map(|(_, call)| &call.output).flat_map(Message::calls);
    let remembered = Reported::replies_in(last.input.clone(), case);
    if remembered
        .iter()
        .flat_map(Message::calls)
        .any(|call| made().all(|it| (&it.id, &it.name) != (&call.id, &call.name)))
    {
        return Err(Gap::MissingCall);
    }
    Ok(Reported { replies: Some(tool_messages(&models, runs)), calls: None, passages, usage: Some(usage) })
}

/// Whether a span of the application's own is around all its work. That span ends last, so nothing can follow it.
pub fn is_enclosed(spans: &[TraceSpan], root_id: &str) -> bool {
    spans.iter().all(|span| span.parent_id.as_deref() != Some(root_id) || Work::of(span).is_none())
}

/// The work that a trace describes, in the order in which it began.
#[derive(Default)]
struct Done<'a> {
    models: Vec<(&'a TraceSpan, ModelCall)>,
    runs: Vec<(&'a TraceSpan, ToolRun)>,
    passages: Option<Vec<Passage>>,
    usage: Vec<ReportedUsage>,
}

impl<'a> Done<'a> {
    fn of(spans: &'a [TraceSpan]) -> Self {
        let mut done = Self::default();
        for (span, work) in distinct_work(spans) {
            let timed = |usage| ReportedUsage { ms: Some(span.ms()), ..usage };
            match work {
                // A call that failed gave nothing, and its retry has a span of its own.
                Work::Model(call) if span.has_failed && call.output.is_empty() => {}
                Work::Model(call) => {
                    done.usage.push(timed(call.usage.clone()));
                    done.models.push((span, call));
                }
                Work::Embedding(spent) => done.usage.push(timed(spent)),
                Work::Tool(run) => done.runs.push((span, run)),
                Work::Search(found) => done.passages.get_or_insert_default().extend(found),
            }
        }
        done
    }
}

/// An application may add to what its model wrote, or show only a part of it.
fn is_same_answer(written: &str, answer: &str) -> bool {
    let [written, answer] = [written, answer].map(|text| folding::canonical(text.trim()).into_owned());
    // A word such as a classifier's "yes" is in many an answer that it did not give.
    let is_most_of = |part: &str, whole: &str| whole.contains(part) && 4 * part.len() >= whole.len();
    is_most_of(&written, &answer) || is_most_of(&answer, &written)
}

/// In the order in which they began. Where two libraries describe one model call, the inner span counts.
fn distinct_work(spans: &[TraceSpan]) -> Vec<(&TraceSpan, Work)> {
    let mut work: Vec<(&TraceSpan, Work)> = spans.iter().filter_map(|span| Some((span, Work::of(span)?))).collect();
    let parents: std::collections::HashMap<&str, &str> =
        spans.iter().filter_map(|span| Some((span.span_id.as_str(), span.parent_id.as_deref()?))).collect();
    let mut around_a_call = HashSet::new();
    for (span, _) in work.iter().filter(|(_, work)| matches!(work, Work::Model(_))) {
        let mut id = span.span_id.as_str();
        while let Some(parent) = parents.get(id).filter(|parent| around_a_call.insert(**parent)) {
            id = parent;
        }
    }
    work.retain(|(span, work)| !(matches!(work, Work::Model(_)) && around_a_call.contains(span.span_id.as_str())));
    work.sort_by_key(|(span, _)| span.start_ns);
    work
}

/// The calls and their results. What the models wrote is left out, since a user may never have seen it.
fn tool_messages(models: &[(&TraceSpan, ModelCall)], mut runs: Vec<(&TraceSpan, ToolRun)>) -> Vec<Message> {
    let mut timed: Vec<(u64, Message)> = Vec::new();
    for (index, (span, model)) in models.iter().enumerate() {
        let calls: Vec<_> = model.output.iter().flat_map(Message::calls).cloned().collect();
        if !calls.is_empty() {
            timed.push((
                span.end_ns,
                Message { role: Role::Assistant, parts: calls.iter().cloned().map(Part::ToolCall).collect() },
            ));
        }
        for call in calls {
            let run = runs.iter().position(|(_, run)| run.is_of(&call)).map(|at| runs.remove(at));
            // Ids repeat, so of the next request's results it is the last with this id.
            let passed_on = models[index + 1..].iter().find_map(|(next, model)| {
                let result =
                    model.input.iter().rev().filter_map(Message::tool_result).find(|it| it.call_id == call.id)?;
                Some((next.start_ns, result.clone()))
            });
            let is_error = run.as_ref().is_some_and(|(span, _)| span.has_failed);
            let own = run.map(|(span, run)| (span.end_ns, run.result(&call.id, is_error)));
            let result = passed_on
                .map(|(at, result)| (at, ToolResult { is_error: is_error || result.is_error, ..result }))
                .or(own);
            timed.extend(result.map(|(at, result)| (at.max(span.end_ns), Message::result(result))));
        }
    }
    // These are the tools that the application ran with no model asking for them.
    for (span, mut run) in runs {
        run.call.id.clone_from(&span.span_id);
        if !run.has_arguments && run.call.arguments.is_object() {
            run.call.arguments = Value::Null;
        }
        timed.push((span.start_ns, Message { role: Role::Assistant, parts: vec![Part::ToolCall(run.call.clone())] }));
        timed.push((span.end_ns.max(span.start_ns), Message::result(run.result(&span.span_id, span.has_failed))));
    }
    timed.sort_by_key(|(at, _)| *at);
    timed.into_iter().map(|(_, message)| message).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::execution::Execution;
    use crate::transcript::CallReport;

    fn span(id: u64, parent: &str, attributes: Value) -> TraceSpan {
        let attributes = attributes.as_object().cloned().unwrap_or_default();
        TraceSpan {
            span_id: id.to_string(),
            parent_id: Some(parent.into()),
            start_ns: 10 * id,
            end_ns: 10 * id + 5,
            attributes,
            ..TraceSpan::default()
        }
    }

    /// A model looks an order up and then answers, as each convention writes that.
    fn conventions() -> [[Value; 2]; 3] {
        let question = json!({"role": "user", "parts": [{"type": "text", "content": "Where?"}]});
        let call = json!({"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "lookup", "arguments": {"id": 7}}]});
        let result = json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "sent"}]});
        let answer = json!([{"role": "assistant", "parts": [{"type": "text", "content": "It was sent."}]}]);
        let flat = |prefix: &str, fields: Value| {
            fields
                .as_object()
                .unwrap()
                .iter()
                .map(|(key, value)| (key.replace('*', prefix), value.clone()))
                .collect::<Value>()
        };
        [
            [
                json!({"gen_ai.operation.name": "chat", "gen_ai.input.messages": [question], "gen_ai.output.messages": [call], "gen_ai.usage.input_tokens": 3}),
                json!({"gen_ai.operation.name": "chat", "gen_ai.input.messages": json!([question, call, result]).to_string(), "gen_ai.output.messages": answer.to_string(), "gen_ai.usage.input_tokens": 4}),
            ],
            [
                flat(
                    "gen_ai.completion.0",
                    json!({"llm.request.type": "chat", "*.role": "assistant", "*.tool_calls.0.id": "c", "*.tool_calls.0.name": "lookup", "*.tool_calls.0.arguments": "{\"id\":7}", "gen_ai.usage.prompt_tokens": 3}),
                ),
                flat(
                    "gen_ai.prompt",
                    json!({"llm.request.type": "chat", "*.0.role": "user", "*.0.content": "Where?", "*.1.role": "assistant", "*.1.tool_calls.0.id": "c", "*.1.tool_calls.0.name": "lookup", "*.10.role": "tool", "*.10.tool_call_id": "c", "*.10.content": "sent", "gen_ai.completion.0.content": "It was sent.", "gen_ai.usage.prompt_tokens": 4}),
                ),
            ],
            [
                flat(
                    "llm.output_messages.0.message.tool_calls.0.tool_call",
                    json!({"openinference.span.kind": "LLM", "*.id": "c", "*.function.name": "lookup", "*.function.arguments": "{\"id\":7}", "llm.token_count.prompt": 3}),
                ),
                flat(
                    "llm.input_messages",
                    json!({"openinference.span.kind": "LLM", "*.0.message.role": "user", "*.0.message.content": "Where?", "*.1.message.role": "assistant", "*.1.message.tool_calls.0.tool_call.id": "c", "*.1.message.tool_calls.0.tool_call.function.name": "lookup", "*.2.message.role": "tool", "*.2.message.tool_call_id": "c", "*.2.message.content": "sent", "llm.output_messages.0.message.contents.0.message_content.text": "It was sent.", "llm.token_count.prompt": 4}),
                ),
            ],
        ]
    }

    /// The calls with their results, and then the input tokens.
    fn summary(spans: &[TraceSpan]) -> Result<String, Gap> {
        let reported = read(spans, "root", &Case { input: "Where?".into(), ..Case::default() }, "It was sent. Bye!")?;
        let execution = Execution {
            messages: reported.replies.unwrap(),
            call_report: CallReport::InMessages,
            ..Execution::default()
        };
        let calls =
            execution.tool_calls().unwrap().into_iter().map(|it| format!("{} {} ", it.signature(), it.result.unwrap()));
        Ok(format!(
            "{}{}",
            String::from_iter(calls),
            reported.usage.unwrap().iter().filter_map(|it| it.input_tokens).sum::<u64>()
        ))
    }

    #[test]
    fn each_convention_gives_each_call_once_and_only_from_a_whole_trace() {
        let whole = Ok(r#"lookup({"id":7}) sent 7"#.to_owned());
        let tool = |name: &str| json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.result": "ok"});
        for [first, second] in conventions() {
            let (calling, answering) = (span(2, "root", first.clone()), span(4, "root", second.clone()));
            assert_eq!(summary(&[answering.clone(), calling.clone()]), whole);
            assert_eq!(summary(&[calling.clone(), span(3, "root", tool("lookup")), answering.clone()]), whole);
            assert_eq!(summary(&[calling.clone(), answering.clone(), span(5, "4", second.clone())]), whole);
            let unasked = summary(&[span(1, "root", tool("refund")), calling.clone(), answering.clone()]);
            assert_eq!(unasked.unwrap(), r#"refund(null) ok lookup({"id":7}) sent 7"#);

            assert_eq!(summary(std::slice::from_ref(&calling)), Err(Gap::NoAnswer));
            assert_eq!(summary(&[answering]), Err(Gap::MissingCall));
            assert_eq!(summary(&[calling, span(4, "9", second)]), Err(Gap::MissingParent));
        }
        assert_eq!(summary(&[span(1, "root", json!({"gen_ai.operation.name": "chat"}))]), Err(Gap::NoContent));
    }
}
