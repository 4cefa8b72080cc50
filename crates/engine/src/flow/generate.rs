//! The `generate` step, and failing over to its reserves.

use std::sync::atomic::{AtomicBool, Ordering};

use evalgate_core::case::Message;
use evalgate_core::connection::ModelRef;
use evalgate_core::execution::StepRecord;
use evalgate_core::flow::Generate;
use evalgate_core::text;
use evalgate_models::{ChatReply, ChatRequest, ErrorKind, Stop, TokenSink};

use super::{Mode, Output, Walk};
use crate::Fault;
use crate::models::Draw;

impl Walk<'_> {
    pub(super) async fn generate(
        &mut self,
        step: &Generate,
        is_final: bool,
        record: &mut StepRecord,
    ) -> Result<Output, Fault> {
        let mut request = self.request(step)?;
        record.input = request.messages.last().map(|prompt| prompt.content.clone()).unwrap_or_default();
        let (reserves, draw, sink) = match self.mode {
            Mode::Test { repeat } => (&[][..], Draw { repeat, sample: 0 }, None),
            Mode::Live { sink } => {
                (&step.reserves[..], Draw::default(), sink.filter(|_| is_final && step.schema.is_none()))
            }
        };
        let has_streamed = AtomicBool::new(false);
        let watched = |token: &str| {
            has_streamed.store(true, Ordering::Relaxed);
            sink.inspect(|sink| sink(token));
        };
        let (mut model, mut reserves) = (&step.model, reserves.iter());
        loop {
            request.model = model.name.clone();
            self.clock.share_among(1 + reserves.len());
            let sink = sink.map(|_| &watched as TokenSink<'_>);
            let accept = |reply: &ChatReply| accept(step, model, reply, record);
            let called = self.models.chat(model, (&request, draw), &mut self.clock, sink, accept).await;
            self.clock.share_among(1);
            self.has_streamed = has_streamed.load(Ordering::Relaxed);
            (record.model, record.cached, record.ms) = (Some(model.to_string()), called.cached, called.ms);
            record.usage += called.usage;
            let is_outage = |fault: &Fault| matches!(fault.kind, Some(ErrorKind::Outage | ErrorKind::Exhausted));
            match reserves.next() {
                // Half an answer that has reached the user cannot be taken back.
                Some(reserve) if called.result.as_ref().is_err_and(is_outage) && !self.has_streamed => model = reserve,
                _ => return called.result,
            }
        }
    }

    fn request(&self, step: &Generate) -> Result<ChatRequest, String> {
        let system = step.system.as_ref().map(|system| system.render(&self.scope)).transpose()?;
        let prompt =
            step.prompt.as_ref().map_or_else(|| Ok(self.default_prompt()), |prompt| prompt.render(&self.scope))?;
        if text::is_blank(&prompt) {
            return Err("the prompt is blank; give the case an input, or the step a `prompt`".to_owned());
        }
        let system = system.filter(|system| !text::is_blank(system)).map(Message::system);
        Ok(ChatRequest {
            messages: system
                .into_iter()
                .chain(self.scope.case().history.clone())
                .chain([Message::user(prompt)])
                .collect(),
            temperature: step.temperature,
            max_tokens: step.max_tokens,
            schema: step.schema.as_ref().map(|schema| schema.source().clone()),
            ..ChatRequest::default()
        })
    }

    fn default_prompt(&self) -> String {
        let input = &self.scope.case().input;
        if self.execution.passages.is_empty() {
            return input.clone();
        }
        let passages = self
            .execution
            .passages
            .iter()
            .map(|found| format!("[{}: {}]\n{}\n\n", found.source, found.title, found.text));
        format!("Answer the question from these passages.\n\n{}Question: {input}", passages.collect::<String>())
    }
}

/// An answer cut at the step's own `maxTokens` is what users would get. One cut by anything else is no answer.
fn accept(step: &Generate, model: &ModelRef, reply: &ChatReply, record: &mut StepRecord) -> Result<Output, Fault> {
    let cause = match &reply.stop {
        Stop::Other(reason) => format!("it stopped without an answer ({reason})"),
        Stop::Length if step.max_tokens.is_none() || text::is_blank(&reply.text) => {
            "it ran out of tokens before it finished; raise `maxTokens`".to_owned()
        }
        _ if text::is_blank(&reply.text) => "the reply has no content".to_owned(),
        stop => {
            record.truncated = *stop == Stop::Length;
            match step.schema.as_ref().map(|schema| schema.accept(&reply.text)) {
                None => return Ok(Output::Answer(reply.text.clone())),
                Some(Ok(json)) => return Ok(Output::Structured(reply.text.clone(), json)),
                Some(Err(cause)) => format!("the reply does not fit `schema`: {cause}"),
            }
        }
    };
    record.output = Some(reply.text.clone()).filter(|text| !text.is_empty());
    Err(format!("{model}: {cause}").into())
}
