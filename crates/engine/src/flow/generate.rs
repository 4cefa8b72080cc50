//! The `generate` step.

use std::sync::atomic::{AtomicBool, Ordering};

use evalgate_core::case::Message;
use evalgate_core::execution::StepRecord;
use evalgate_core::flow::{Generate, Offer};
use evalgate_core::text;
use evalgate_core::transcript::Role;
use evalgate_models::{ChatReply, ChatRequest, Sent, Stop, TokenSink};

use super::conversation::Memory;
use super::{Caller, Mode, Output, Walk};
use crate::Fault;

/// How far a `generate` step with tools has got.
#[derive(Default)]
pub(super) struct ToolLoop {
    /// How often the model has replied.
    pub replies: u32,
    pub offers: Vec<(usize, Offer)>,
    /// The step's own messages begin at this place among those of the turn.
    start: usize,
}

impl Walk<'_> {
    /// Asks the model once. A step with tools is taken again after each reply that calls one.
    pub(super) async fn generate(
        &mut self,
        step: &Generate,
        is_final: bool,
        record: &mut StepRecord,
    ) -> Result<Output, Fault> {
        let prompt =
            step.prompt.as_ref().map_or_else(|| Ok(self.default_prompt()), |prompt| prompt.render(&self.scope))?;
        record.input = if self.tool_loop.replies == 0 { prompt.clone() } else { String::new() };
        if self.tool_loop.replies == 0 && !step.tools.is_empty() {
            self.tool_loop = ToolLoop { replies: 0, offers: self.offers(step).await?, start: self.said.len() };
        }
        let can_stream = is_final && step.schema.is_none();
        let is_timed = can_stream && self.times_first_token && self.execution.first_token_ms.is_none();
        let request = ChatRequest { is_timed, ..self.request(step, prompt)? };
        let follows_text = AtomicBool::new(self.has_streamed);
        let sink = if let Mode::Live { sink } = self.mode { sink.filter(|_| can_stream) } else { None };
        let pass_on = |piece: &str| {
            // What the model said before it called a tool is a paragraph of its own.
            let gap = follows_text.swap(false, Ordering::Relaxed).then_some("\n\n");
            sink.inspect(|sink| gap.into_iter().chain([piece]).for_each(sink));
        };
        let stream = (is_timed || sink.is_some()).then_some(&pass_on as TokenSink<'_>);
        let read = |reply: &ChatReply, record: &mut StepRecord| Ok((accept(step, reply, record)?, reply.streamed_ms));
        let (output, streamed_ms) = self.ask((&step.model, &step.reserves), request, stream, record, read).await?;
        if let Some(streamed_ms) = streamed_ms.filter(|_| is_timed) {
            let replayed = if record.cached { record.ms } else { 0 };
            self.execution.first_token_ms = Some((self.latency_ms() + replayed).saturating_sub(streamed_ms));
        }
        match output {
            Output::Calls(_) => self.tool_loop.replies += 1,
            _ => self.tool_loop = ToolLoop::default(),
        }
        Ok(output)
    }

    fn request(&self, step: &Generate, prompt: String) -> Result<ChatRequest, String> {
        let system = step.system.as_ref().map(|system| system.render(&self.scope)).transpose()?;
        let system = system.filter(|system| !text::is_blank(system)).map(Message::system);
        let examples = step.messages.as_ref().map(|examples| examples.render(&self.scope)).transpose()?;
        let Memory { history: history_before_past, past, files, .. } = &*self.memory;
        if text::is_blank(&prompt) && files.is_empty() {
            return Err("the prompt is blank; give the case an input, or the step a `prompt`".to_owned());
        }
        let history = &self.scope.case().history;
        let nobody = Caller::default();
        let caller = self.caller().unwrap_or(&nobody);
        let has_tools = !step.tools.is_empty() || !caller.tools.is_empty();
        let earlier_files = &self.memory.caller.earlier_files;
        let mut request = ChatRequest {
            messages: system.into_iter().chain(examples.into_iter().flatten()).collect(),
            temperature: step.temperature,
            max_tokens: step.max_tokens,
            schema: step.schema.as_ref().or(caller.schema.as_ref()).map(|schema| schema.source().clone()),
            options: step.options.clone(),
            ..ChatRequest::default()
        };
        if !has_tools && files.is_empty() && earlier_files.is_empty() && caller.continuation.is_empty() {
            request.messages.extend(history.iter().cloned().chain([Message::user(prompt)]));
            return Ok(request);
        }
        // Providers refuse tool calls in a request that offers no tools.
        let is_plain = |sent: &&Sent| sent.message.role != Role::Tool && !sent.message.has_calls();
        let past = past.iter().filter(|sent| has_tools || is_plain(sent)).cloned();
        let own = self.said.iter().skip(self.tool_loop.start).filter(|_| self.tool_loop.replies > 0).cloned();
        request.messages.extend(history.iter().take(*history_before_past).cloned());
        let turn = [self.memory.question(&prompt)].into_iter().chain(caller.continuation.iter().cloned());
        request.continuation = past.chain(turn.map(Sent::from)).chain(own).collect();
        let offers = self.tool_loop.offers.iter().map(|(_, offer)| offer).filter(|_| !caller.must_call);
        if let Some(twice) = offers.clone().find(|own| caller.tools.iter().any(|theirs| theirs.name == own.name)) {
            return Err(format!("the flow has a tool named `{}` itself; give the caller's another name", twice.name));
        }
        request.tools = offers.chain(&caller.tools).cloned().collect();
        request.must_call = caller.must_call;
        request.files = [&files[..], earlier_files].concat();
        Ok(request)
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
        Stop::Length if step.max_tokens.is_none() || !reply.tool_calls.is_empty() || text::is_blank(&reply.text) => {
            "it ran out of tokens before it finished; raise `maxTokens`".to_owned()
        }
        _ if !reply.tool_calls.is_empty() => return Ok(Output::Calls(Box::new(reply.to_sent()))),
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
