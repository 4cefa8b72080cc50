//! The steps that call an application's program or function.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evalgate_core::execution::StepRecord;
use evalgate_core::flow::{Command, Function, Paths};
use evalgate_core::transcript::{Message, Reported, Role};
use evalgate_core::{json_text, text};
use evalgate_models::ServiceReply;
use serde_json::{Value, json};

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
}

/// Keeps the reply, and quotes its start.
pub(super) fn unusable(cause: String, reply: ServiceReply, record: &mut StepRecord) -> Fault {
    let message = format!("{cause}: {}", text::one_line(&reply.text, 200));
    record.output = Some(reply.text);
    Fault { message, ..cause.into() }
}
