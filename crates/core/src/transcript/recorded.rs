//! An answer that was made elsewhere, as one line of the file that `evalgate score` reads.

use serde::Deserialize;
use serde_json::Value;

use super::reported::{CALL_FIELDS, hides_calls, list};
use super::spellings::{error_in, field};
use super::{
    CallReport, EndedBy, Message, ReportedUsage, Role, Span, calls_in, read_calls, read_messages, read_passage,
};
use crate::case::Case;
use crate::execution::Execution;
use crate::knowledge::Passage;
use crate::score::Cause;
use crate::usage::Usage;
use crate::{limits, text};

const SPAN_CHARACTERS: usize = 300;

pub struct Recorded {
    pub case_id: String,
    pub variant: Option<String>,
    /// It is counted from 0.
    pub repeat: u32,
    error: Option<String>,
    answer: Option<String>,
    messages: Vec<Message>,
    call_report: CallReport,
    passages: Vec<Passage>,
    usage: Vec<ReportedUsage>,
    latency_ms: Option<u64>,
    ended_by: Option<EndedBy>,
}

impl Recorded {
    /// Further fields are passed over, as logs have many.
    pub fn read(line: &Value) -> Result<Self, String> {
        let case_id = field(line, &["caseId", "case_id"]).ok_or("this line has no `caseId`")?;
        let error = error_in(line);
        let answer = field(line, &["answer"]).map(text::of_json);
        let messages = list(line, &["messages"])?.map(read_messages).transpose()?;
        if answer.is_none() && messages.is_none() && error.is_none() {
            return Err("this line needs one of `answer`, `messages` and `error`".to_owned());
        }
        answer.iter().try_for_each(|answer| limits::get().answer_bytes.check("the answer", answer.len()))?;
        let placed = messages.as_deref().filter(|messages| !hides_calls(line, messages)).map(calls_in);
        let call_report = CallReport::choose(list(line, CALL_FIELDS)?.map(read_calls).transpose()?, placed.as_deref());
        Ok(Self {
            case_id: text::of_json(case_id),
            variant: field(line, &["variant"]).map(text::of_json),
            repeat: typed(line, "repeat")?.unwrap_or(0),
            error,
            answer,
            messages: messages.unwrap_or_default(),
            call_report,
            passages: list(line, &["passages"])?.into_iter().flatten().map(read_passage).collect::<Result<_, _>>()?,
            usage: field(line, &["usage"]).map(ReportedUsage::read_all).transpose()?.unwrap_or_default(),
            latency_ms: typed::<f64>(line, "latencyMs")?.filter(|ms| *ms >= 0.0).map(|ms| ms.ceil() as u64),
            ended_by: typed(line, "endedBy")?.or(typed(line, "ended_by")?),
        })
    }

    /// `price` gives a reported usage its cost.
    pub fn into_execution(self, case: &Case, price: impl Fn(&ReportedUsage) -> Usage) -> Execution {
        let mut messages = without_history(self.messages, case);
        let last_answer = messages.iter().rev().find_map(Message::answer);
        let has_messages = !messages.is_empty();
        if let Some(answer) = self.answer.as_ref().filter(|it| has_messages && last_answer.as_ref() != Some(it)) {
            messages.push(Message::text(Role::Assistant, answer));
        }
        let last_reply = messages.iter().rfind(|message| message.role == Role::Assistant);
        let has_reply = last_reply.is_some() || self.answer.is_some();
        let ends_in_call = last_reply.is_some_and(Message::has_calls);
        let mut execution = Execution {
            output: Some(self.answer.or(last_answer).unwrap_or_default()),
            ended_by: self.ended_by.unwrap_or(if ends_in_call { EndedBy::ToolCall } else { EndedBy::Answer }),
            messages,
            call_report: self.call_report,
            passages: self.passages,
            latency_ms: self.latency_ms.unwrap_or(0),
            is_untimed: self.latency_ms.is_none(),
            ..Execution::default()
        };
        execution.steps = spans(&execution, self.usage.iter().map(price).sum());
        let written_turns = case.scripted_inputs().count() as u32;
        let is_short = execution.turn_count() < written_turns && execution.ended_by.failure().is_none();
        let flaw = match self.error {
            Some(error) => text::clip(&error, 2000).into_owned(),
            None if !has_reply => "the recorded `messages` have no reply of the assistant".to_owned(),
            None if is_short => {
                format!(
                    "the case has {written_turns} turns, and the recorded `messages` answer only {}",
                    execution.turn_count()
                )
            }
            None => return execution,
        };
        Execution {
            output: None,
            failure: Execution::broken("answers", flaw).failure,
            cause: Some(Cause::Unusable),
            ..execution
        }
    }
}

/// The history is the case's own text, so no evaluator may take it for what the application said.
fn without_history(mut messages: Vec<Message>, case: &Case) -> Vec<Message> {
    let spoken: Vec<_> = case.history.iter().filter(|message| Role::from(message.role) != Role::System).collect();
    let start = messages.iter().take_while(|message| message.role == Role::System).count();
    let is_repeated =
        |(known, recorded): (&&crate::case::Message, &Message)| recorded.as_history().as_ref() == Some(*known);
    let is_verbatim = messages.len() >= start + spoken.len() && spoken.iter().zip(&messages[start..]).all(is_repeated);
    // A log may word the earlier turns otherwise, or have their tool calls. It then has more questions than the case.
    let earlier = spoken.iter().filter(|message| Role::from(message.role) == Role::User).count();
    let questions: Vec<usize> = (start..messages.len()).filter(|at| messages[*at].role == Role::User).collect();
    let opening = case.scripted_inputs().next().unwrap_or_default().trim();
    let has_both = earlier > 0 && questions.len() >= earlier + case.scripted_inputs().count();
    let asked = questions.get(earlier).filter(|at| has_both && messages[**at].said().contains(opening));
    messages.drain(start..asked.copied().or(is_verbatim.then_some(start + spoken.len())).unwrap_or(start));
    messages
}

/// With these, a comparison can say at which call two answers began to differ.
fn spans(execution: &Execution, usage: Usage) -> Vec<Span> {
    let has_turns = execution.turn_count() > 1;
    let calls = execution.tool_calls().into_iter().flatten().map(|call| Span {
        turn: has_turns.then_some(call.turn),
        ..Span::of_call(&call.name, &call.arguments, call.result.as_deref())
    });
    let output = execution.output.as_deref().unwrap_or_default();
    let answer = Span {
        id: Some("answer".to_owned()),
        output: Some(text::clip(output, SPAN_CHARACTERS).into_owned()),
        output_hash: (output.len() > SPAN_CHARACTERS).then(|| crate::hash::of(&output)),
        attempts: 1,
        usage,
        ms: execution.latency_ms,
        ..Span::default()
    };
    calls.chain([answer]).collect()
}

fn typed<'a, T: Deserialize<'a>>(line: &'a Value, name: &str) -> Result<Option<T>, String> {
    field(line, &[name]).map(T::deserialize).transpose().map_err(|error| format!("`{name}`: {error}"))
}
