//! What a client of a served flow adds to a turn. It all goes to the flow's last model.

use evalgate_core::attachment::Attachment;
use evalgate_core::flow::Offer;
use evalgate_core::json_text;
use evalgate_core::schema::Schema;
use evalgate_core::transcript::{Message, Part};
use evalgate_models::Sent;

use super::Walk;

#[derive(Debug, Clone, Default)]
pub struct Caller {
    /// The caller runs these, so a call of one ends the turn.
    pub tools: Vec<Offer>,
    pub must_call: bool,
    /// The answer must be JSON that fits this.
    pub schema: Option<Schema>,
    /// The calls that followed the question, with their results.
    pub continuation: Vec<Message>,
    /// The files of the earlier turns.
    pub earlier_files: Vec<Attachment>,
}

impl Walk<'_> {
    /// It is `None` for any model but the last.
    pub(super) fn caller(&self) -> Option<&Caller> {
        self.is_last_model.then_some(&self.memory.caller)
    }

    /// The reply with only its calls of the caller's tools, if it has any. The others are not run, since the model
    /// would get no result for them.
    pub(super) fn calls_for_caller(&self, reply: &Sent) -> Option<Message> {
        let tools = &self.caller()?.tools;
        let mut message = Some(&reply.message).filter(|_| !tools.is_empty())?.clone();
        message
            .parts
            .retain(|part| !matches!(part, Part::ToolCall(call) if tools.iter().all(|it| it.name != call.name)));
        Some(message).filter(Message::has_calls)
    }

    /// A later step may have replaced what the model wrote, so it is the final answer that is checked.
    pub(super) fn hold_to_format(&mut self) -> Result<(), String> {
        let Some(schema) = &self.memory.caller.schema else { return Ok(()) };
        let json =
            schema.accept(&self.answer).map_err(|cause| format!("the answer does not fit the format: {cause}"))?;
        if json_text::parse(&self.answer).is_err() {
            self.answer = json.to_string();
        }
        Ok(())
    }
}
