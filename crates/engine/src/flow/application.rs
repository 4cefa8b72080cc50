//! The steps that call an application's program or function, and what any application reports of its work.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evalgate_core::execution::StepRecord;
use evalgate_core::flow::{Command, Function, Paths, Step, StepKind};
use evalgate_core::transcript::{CallReport, Message, Reported, Role, Span, SpanKind};
use evalgate_core::{json_text, text};
use evalgate_models::ServiceReply;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Output, Walk, reply_body};
use crate::functions::{Call, Returned};
use crate::{Fault, process};

impl Walk<'_> {
    pub(super) async fn command(&mut self, step: &Command, record: &mut StepRecord) -> Result<Output, Fault> {
        let mut variables = vec![("EVALGATE_SESSION_ID", self.memory.session_id.to_string())];
        if let Some((inbox, trace)) = self.models.traces.as_ref().zip(self.trace.as_ref()) {
            variables.extend(inbox.exporter_settings().into_iter().chain([("TRACEPARENT", trace.traceparent.clone())]));
        }
        let folder = self.runnable.folder.as_deref();
        let printed =
            process::run_with(&step.run, &self.scope, folder, (&record.input, &variables), &self.clock).await?;
        if step.paths().answer.or(step.paths().messages).is_none() {
            return Ok(Output::Answer(printed));
        }
        // The program has ended well, so its last line is whole.
        self.read_reply(ServiceReply::stub(printed + "\n"), step.paths(), record)
    }

    pub(super) async fn function(&mut self, step: &Function, record: &mut StepRecord) -> Result<Output, Fault> {
        let input =
            step.input.as_ref().map_or_else(|| Ok(self.scope.case().input.clone()), |it| it.render(&self.scope))?;
        record.input.clone_from(&input);
        let arguments = [input.into(), self.context()];
        let traceparent = self.trace.as_ref().map(|trace| trace.traceparent.as_str());
        let call =
            Call { function: &step.run, folder: self.runnable.folder.as_deref(), arguments: &arguments, traceparent };
        let Returned { value, log } = self.models.call_function(call, &mut self.clock).await;
        record.log = log;
        let value = value?;
        // A function that only prepares a session may return whatever later steps need.
        if self.hook.is_some() || step.once {
            return Ok(Output::Structured(text::of_json(&value), value));
        }
        let (answer, reported) = Reported::of_function(&value, self.scope.case())?;
        self.reported = reported;
        Ok(Output::Structured(answer, value))
    }

    fn context(&self) -> Value {
        let (case, memory) = (self.scope.case(), &*self.memory);
        let history = case.history.iter().take(memory.history).map(|it| Message::text(it.role.into(), &it.content));
        let past = memory.past.iter().map(|sent| sent.message.clone());
        let messages: Vec<Message> = history.chain(past).chain([Message::text(Role::User, &case.input)]).collect();
        let files = memory.files.iter().filter(|_| memory.turn == 0).map(|file| {
            json!({"file": file.file, "mediaType": file.media_type, "content": file.content.as_ref().map(|it| STANDARD.encode(it))})
        });
        json!({
            "vars": case.vars, "history": case.history, "messages": messages, "sessionId": &*memory.session_id,
            "turn": memory.turn, "attachments": Value::from_iter(files), "toolMocks": case.tool_mocks,
            "traceparent": self.trace.as_ref().map(|trace| &trace.traceparent), "steps": self.named_outputs,
        })
    }

    pub(super) fn read_reply(
        &mut self,
        reply: ServiceReply,
        paths: Paths<'_>,
        record: &mut StepRecord,
    ) -> Result<Output, Fault> {
        if paths.answer.or(paths.messages).is_none() {
            return Ok(match record.id.as_ref().and_then(|_| json_text::parse(&reply.text).ok()) {
                Some(json) => Output::Structured(reply.text, json),
                None => Output::Answer(reply.text),
            });
        }
        match reply_body::read(&reply, paths, self.scope.case()) {
            Ok(reading) => {
                self.reported = reading.reported;
                self.execution.found_calls = self.execution.found_calls.max(reading.found_calls);
                Ok(Output::Structured(text::of_json(&reading.answer), reading.answer))
            }
            Err(cause) => Err(unusable(cause, reply, record)),
        }
    }

    /// Adds what the application says that it did for the step that was just recorded. After the turn's last call to an
    /// application, its trace fills in the rest.
    pub(super) async fn take_report(&mut self, ahead: &[&Step]) -> Result<(), Fault> {
        let mut reported = std::mem::take(&mut self.reported);
        let is_last = !ahead.iter().flat_map(|step| step.with_nested()).any(Step::is_outside);
        if let Some(mut trace) = self.trace.take_if(|_| is_last) {
            let waiting_since = Instant::now();
            match trace.read(self.scope.case(), &self.answer).await {
                Ok(traced) => reported = reported.or(traced),
                Err(gap) => {
                    self.execution.report_gap = Some(gap);
                    // What it took is then unknown, and must not count as nothing against a cap.
                    reported.usage.get_or_insert_with(|| vec![Default::default()]);
                }
            }
            self.clock.queued(waiting_since.elapsed());
        }
        let caller = self.execution.steps.len() - 1;
        let mut spans = Vec::new();
        if let Some(passages) = reported.passages.take() {
            let mut search = Span { kind: SpanKind::Step(StepKind::Retrieve), attempts: 1, ..Span::default() };
            search.note_passages(&passages);
            spans.push(search);
            self.scope.set("passages", &passages);
            self.execution.passages = passages;
        }
        for spent in reported.usage.take().into_iter().flatten() {
            let usage = self.models.priced(&spent);
            match spent.ms {
                Some(ms) => spans.push(Span {
                    kind: SpanKind::Step(StepKind::Generate),
                    model: spent.model,
                    usage,
                    ms,
                    attempts: 1,
                    ..Span::default()
                }),
                None => self.execution.steps[caller].usage += usage,
            }
        }
        spans.extend(self.take_calls(reported)?);
        self.execution.steps.extend(spans.into_iter().map(|span| Span { parent: Some(caller), ..span }));
        Ok(())
    }

    /// Returns a span for each call.
    fn take_calls(&mut self, Reported { replies, calls, .. }: Reported) -> Result<Vec<Span>, Fault> {
        let placed = replies.as_deref().map(evalgate_core::transcript::calls_in);
        let is_listed =
            calls.as_ref().is_some_and(|listed| placed.as_ref().is_none_or(|placed| placed.len() < listed.len()));
        let Some(made) = (if is_listed { calls } else { placed }) else { return Ok(Vec::new()) };
        let spans =
            made.iter().map(|call| Span::of_call(&call.name, &call.arguments, call.result.as_deref())).collect();
        let has_placed_calls =
            |said: &[evalgate_models::Sent]| said.iter().any(|sent| sent.message.calls().next().is_some());
        if !is_listed {
            let mut replies = replies.unwrap_or_default();
            // The turn's answer is added when the turn ends.
            replies.pop_if(|last| last.calls().next().is_none() && last.said() == self.answer);
            replies.into_iter().try_for_each(|reply| self.say(reply.into()))?;
        }
        let mut listed =
            if let CallReport::Listed(earlier) = &self.execution.call_report { earlier.clone() } else { Vec::new() };
        listed.extend(made.into_iter().filter(|_| is_listed));
        self.execution.call_report = match (listed.is_empty(), has_placed_calls(&self.said)) {
            _ if self.execution.call_report == CallReport::Unknown => CallReport::Unknown,
            (true, _) => CallReport::InMessages,
            (false, false) => CallReport::Listed(listed),
            (false, true) => CallReport::Unknown,
        };
        Ok(spans)
    }
}

/// Keeps the reply, and quotes its start.
pub(super) fn unusable(cause: String, reply: ServiceReply, record: &mut StepRecord) -> Fault {
    let message = format!("{cause}: {}", text::one_line(&reply.text, 200));
    record.output = Some(reply.text);
    Fault { message, ..cause.into() }
}
