//! The messages of a request that are more than text: those with files, tool calls or tools' results.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use evalgate_core::attachment::Attachment;
use evalgate_core::transcript::{Message, Part, Role, ToolCall};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::wire::openai_tools;
use crate::{CallError, ChatReply, ChatRequest, Secrets};

/// A message of the conversation, as it is sent again with each later request.
#[derive(Debug, Clone, Serialize)]
pub struct Sent {
    pub message: Message,
    #[serde(skip_serializing_if = "Option::is_none")]
    native: Option<Native>,
}

/// A reply in its provider's own form. Thinking and its signatures must go back to the model unchanged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Native {
    model: String,
    pub(crate) form: Form,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Form {
    OpenAi(openai_tools::Draft),
    AnthropicBlocks(Vec<Value>),
    GeminiParts(Vec<Value>),
}

impl From<Message> for Sent {
    fn from(message: Message) -> Self {
        Self { message, native: None }
    }
}

impl Sent {
    /// A reserve model cannot read the signatures of another.
    pub(crate) fn form_for(&self, model: &str) -> Option<&Form> {
        self.native.as_ref().filter(|native| native.model == model).map(|native| &native.form)
    }
}

impl ChatRequest {
    /// The files of one of its messages, each with its content in Base64.
    pub(crate) fn files_of(&self, message: &Message) -> Vec<(&Attachment, String)> {
        let attached = message.files().filter_map(|file| self.files.iter().find(|it| it.hash == file.hash));
        attached.filter_map(|file| Some((file, STANDARD.encode(file.content.as_ref()?)))).collect()
    }

    /// A model that was not shown a file could still guess the right answer.
    pub(crate) fn check_files(&self) -> Result<(), CallError> {
        let is_loaded = |hash: &str| self.files.iter().any(|it| it.hash == hash && it.content.is_some());
        let mut files = self.continuation.iter().flat_map(|sent| sent.message.files());
        match files.all(|file| is_loaded(&file.hash)) {
            true => Ok(()),
            false => Err(CallError::rejected("the content of an attachment is missing; attach the file again")),
        }
    }

    /// The continuation, with the results that follow one reply together.
    pub(crate) fn grouped(&self) -> impl Iterator<Item = &[Sent]> {
        self.continuation.chunk_by(|a, b| a.message.role == Role::Tool && b.message.role == Role::Tool)
    }
}

impl ChatReply {
    /// A reply that is yet to be read. Its own form is collected only where tools are offered.
    pub(crate) fn blank(request: &ChatRequest, form: Form) -> Self {
        let native = (!request.tools.is_empty()).then(|| Native { model: request.model.clone(), form });
        Self { native, ..Self::default() }
    }

    pub(crate) fn form_mut(&mut self) -> Option<&mut Form> {
        self.native.as_mut().map(|native| &mut native.form)
    }

    /// Gives each call an id of its own, and takes the secrets out. `place` is that of the reply in its conversation.
    pub(crate) fn take_calls(&mut self, calls: Vec<ToolCall>, place: usize, secrets: &Secrets) {
        for (index, mut call) in calls.into_iter().enumerate() {
            if call.id.is_empty() || self.tool_calls.iter().any(|earlier| earlier.id == call.id) {
                // Mistral takes only ids of nine letters and digits.
                call.id = format!("call{:05}", place + index);
            }
            secrets.scrub_json(&mut call.arguments);
            self.tool_calls.push(call);
        }
        if self.tool_calls.is_empty() || secrets.scrub(&mut serde_json::json!(self.native).to_string()) {
            self.native = None;
        }
    }

    pub fn to_sent(&self) -> Sent {
        let text = (!evalgate_core::text::is_blank(&self.text)).then(|| Part::Text(self.text.clone()));
        let parts = text.into_iter().chain(self.tool_calls.iter().cloned().map(Part::ToolCall)).collect();
        Sent { message: Message { role: Role::Assistant, parts }, native: self.native.clone() }
    }
}

/// Servers refuse a conversation that holds arguments which are no object. The call's result tells the model of them.
pub(crate) fn sendable_arguments(call: &ToolCall) -> Value {
    call.arguments.as_object().cloned().unwrap_or_else(Map::new).into()
}
