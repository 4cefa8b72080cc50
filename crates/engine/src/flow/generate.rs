//! The `generate` step.

use evalgate_core::case::Message;
use evalgate_core::execution::StepRecord;
use evalgate_core::flow::Generate;
use evalgate_core::text;
use evalgate_models::{ChatReply, ChatRequest, Stop};

use super::{Mode, Output, Walk};
use crate::Fault;

impl Walk<'_> {
    pub(super) async fn generate(
        &mut self,
        step: &Generate,
        is_final: bool,
        record: &mut StepRecord,
    ) -> Result<Output, Fault> {
        let request = self.request(step)?;
        record.input = request.messages.last().map(|prompt| prompt.content.clone()).unwrap_or_default();
        let sink = match self.mode {
            Mode::Live { sink } if is_final && step.schema.is_none() => sink,
            _ => None,
        };
        self.ask((&step.model, &step.reserves), request, sink, record, |reply, record| accept(step, reply, record))
            .await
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
            options: step.options.clone(),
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
fn accept(step: &Generate, reply: &ChatReply, record: &mut StepRecord) -> Result<Output, String> {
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
    Err(cause)
}
