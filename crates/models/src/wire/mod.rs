//! Each provider's requests and replies, as pure functions.

mod anthropic;
mod gemini;
mod openai;
mod schema;

use evalgate_core::case::{Message, Role};
use evalgate_core::connection::{Provider, Task};
use serde_json::Value;

use crate::dialect::Dialect;
use crate::{CallError, ChatReply, ChatRequest, TextRole, Tokens};

pub(crate) struct Call {
    /// Segments under the base URL.
    pub path: Vec<String>,
    pub query: Option<(&'static str, &'static str)>,
    pub body: Value,
}

impl Call {
    pub fn new(path: &[&str], body: Value) -> Self {
        Self { path: path.iter().map(ToString::to_string).collect(), query: None, body: without_nulls(body) }
    }
}

pub(crate) trait Wire: Sync {
    fn chat(&self, request: &ChatRequest, dialect: &Dialect, stream: bool) -> Call;

    /// Whether the provider can hold a reply to this schema, or to a narrowed copy of it.
    fn can_enforce(&self, _schema: &Value) -> bool {
        true
    }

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

/// Some models refuse a field even when it is null. Only the top level is touched: a schema may mean its nulls.
fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// For providers that take the system prompt apart from the turns.
fn split_system(messages: &[Message]) -> (Option<String>, Vec<&Message>) {
    let (system, turns): (Vec<_>, Vec<_>) = messages.iter().partition(|message| message.role == Role::System);
    let system: Vec<&str> = system.iter().map(|message| message.content.as_str()).collect();
    ((!system.is_empty()).then(|| system.join("\n\n")), turns)
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// All of them, or none if any is missing.
fn log_probabilities(tokens: &Value, field: &str) -> Vec<(String, f64)> {
    let read = |item: &Value| Some((item["token"].as_str()?.to_owned(), item[field].as_f64()?));
    items(tokens).iter().map(read).collect::<Option<_>>().unwrap_or_default()
}

fn vector(numbers: &Value) -> Option<Vec<f32>> {
    numbers.as_array()?.iter().map(|number| number.as_f64().map(|number| number as f32)).collect()
}
