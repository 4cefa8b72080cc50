//! Each provider's requests and replies, as pure functions. A request leaves out what is not set, since some
//! models refuse a field even when it is null.

mod anthropic;
mod anthropic_tools;
mod gemini;
mod gemini_tools;
mod openai;
pub(crate) mod openai_tools;
pub(crate) mod rerank;
mod schema;

use evalgate_core::case::{Message, Role};
use evalgate_core::connection::{Provider, Task};
use evalgate_core::transcript::ToolCall;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::continuation::Form;
use crate::dialect::Dialect;
use crate::{CallError, ChatReply, ChatRequest, TextRole, Tokens};

pub(crate) struct Call {
    /// Segments under the base URL.
    pub path: Vec<String>,
    pub query: Option<(&'static str, &'static str)>,
    pub body: Value,
}

impl Call {
    pub fn new(path: &[&str], body: &impl Serialize) -> Self {
        Self { path: path.iter().map(ToString::to_string).collect(), query: None, body: serde_json::json!(body) }
    }
}

pub(crate) trait Wire: Sync {
    fn chat(&self, request: &ChatRequest, dialect: &Dialect, stream: bool) -> Call;

    /// Whether the provider can hold a reply to this schema, or to a narrowed copy of it.
    fn can_enforce(&self, _schema: &Value) -> bool {
        true
    }

    /// The field of a request by which its reply must call a tool.
    fn demand_for_a_call(&self) -> (&'static str, Value);

    /// The form in which a reply with tool calls is collected.
    fn empty_form(&self) -> Form;

    fn read(&self, body: &Value, reply: &mut ChatReply) -> Result<(), CallError>;

    /// Adds one event of a stream to the reply.
    fn read_event(&self, event: &Value, reply: &mut ChatReply) -> Result<(), CallError>;

    fn embed(&self, _model: &str, _texts: &[&str], _role: TextRole) -> Result<Call, CallError> {
        Err(CallError::rejected("this provider has no embedding models; use another connection"))
    }

    fn read_embeddings(&self, _body: &Value) -> Option<(Vec<Vec<f32>>, Tokens)> {
        None
    }
}

pub(crate) fn of(provider: Provider, task: Task) -> Result<&'static dyn Wire, CallError> {
    provider.check(task).map_err(CallError::rejected)?;
    match provider {
        Provider::Openai
        | Provider::Ollama
        | Provider::Jina
        | Provider::Openrouter
        | Provider::Groq
        | Provider::Mistral
        | Provider::Deepseek
        | Provider::Together
        | Provider::Azure => Ok(&openai::OpenAi::Usual),
        Provider::Xai => Ok(&openai::OpenAi::Xai),
        Provider::Voyage => Ok(&openai::OpenAi::Voyage),
        Provider::Anthropic => Ok(&anthropic::Anthropic),
        Provider::Gemini => Ok(&gemini::Gemini),
        Provider::Cohere | Provider::Http | Provider::Smtp => {
            Err(CallError::rejected("this provider has no such model"))
        }
    }
}

/// Completes a reply that has been read to its end, and returns its calls.
pub(crate) fn calls_in(form: &mut Form) -> Vec<ToolCall> {
    match form {
        Form::OpenAi(draft) => draft.calls(),
        Form::AnthropicBlocks(blocks) => anthropic_tools::finish(blocks),
        Form::GeminiParts(parts) => gemini_tools::calls(parts),
    }
}

/// For providers that take the system prompt apart from the turns.
fn split_system(messages: &[Message]) -> (Option<String>, Vec<&Message>) {
    let (system, turns): (Vec<_>, Vec<_>) = messages.iter().partition(|message| message.role == Role::System);
    let system: Vec<&str> = system.iter().map(|message| message.content.as_str()).collect();
    ((!system.is_empty()).then(|| system.join("\n\n")), turns)
}

/// Reads a reply into its type.
fn parse<'a, T: Deserialize<'a> + Default>(body: &'a Value) -> T {
    T::deserialize(body).unwrap_or_default()
}

/// Compatible servers send null, or a value of another type, in fields that they do not fill. Such a field counts as
/// absent, and a reply that lacks its answer is refused later.
fn lenient<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(deserializer: D) -> Result<T, D::Error> {
    Ok(T::deserialize(deserializer).unwrap_or_default())
}

/// Declares the parts of a provider's reply. Each field is read with `lenient`.
macro_rules! replies {
    ($($(#[$attribute:meta])* struct $name:ident { $($(#[$own:meta])* $field:ident: $type:ty,)* })*) => {$(
        #[derive(Default, serde::Deserialize)]
        $(#[$attribute])*
        struct $name {
            $($(#[$own])* #[serde(default, deserialize_with = "crate::wire::lenient")] $field: $type,)*
        }
    )*};
}
use replies;
