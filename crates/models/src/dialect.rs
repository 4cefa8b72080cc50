//! Learns from a model's refusals what it takes, and fits each request to that.
//!
//! Only what Evalgate asks for of its own accord is changed. A reply is checked as strictly, however it was asked for.

use evalgate_core::case::{Message, Role};
use evalgate_core::connection::Provider;
use evalgate_core::options::Setting;
use evalgate_core::text;

use crate::{CallError, ChatReply, ChatRequest, Stop};

/// What one model is known to take.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Dialect {
    takes_temperature: bool,
    takes_probabilities: bool,
    pub takes_stream_options: bool,
    pub format: Format,
    pub cap_field: CapField,
    has_tried_both_cap_fields: bool,
}

/// How a reply in JSON is asked for, from the strictest way down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Schema,
    AnyObject,
    /// The system message alone asks for it.
    Prompted,
}

/// The name of the cap on tokens in OpenAI's protocol. OpenAI's newer models refuse the old one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CapField {
    MaxCompletionTokens,
    MaxTokens,
}

impl CapField {
    pub fn name(self) -> &'static str {
        match self {
            Self::MaxCompletionTokens => "max_completion_tokens",
            Self::MaxTokens => "max_tokens",
        }
    }
}

/// How providers name structured output when they refuse it.
const FORMAT_WORDS: &[&str] = &[
    "response_format",
    "response format",
    "json_schema",
    "json_object",
    "json mode",
    "output_config",
    "output format",
    "structured output",
    "responsejsonschema",
];

/// A dialect for the next attempt.
pub(crate) struct Lesson {
    pub dialect: Dialect,
    /// It holds for every request to the model, and not only for this one's schema.
    pub is_general: bool,
}

impl Dialect {
    pub fn usual_for(provider: Provider) -> Self {
        use Provider::{Deepseek, Mistral, Ollama, Openrouter, Together};
        let reads_old_name = matches!(provider, Ollama | Mistral | Deepseek | Together | Openrouter);
        Self {
            takes_temperature: true,
            takes_probabilities: true,
            takes_stream_options: true,
            format: Format::Schema,
            cap_field: if reads_old_name { CapField::MaxTokens } else { CapField::MaxCompletionTokens },
            has_tried_both_cap_fields: false,
        }
    }

    /// The request as the model takes it. The cache's key is made before this.
    pub fn fit(&self, request: &ChatRequest) -> ChatRequest {
        let is_dropped = |setting| request.options.sets(setting);
        let keeps_temperature =
            (self.takes_temperature || !request.temperature_is_optional) && !is_dropped(Setting::Temperature);
        let schema = request.schema.clone().filter(|_| !is_dropped(Setting::Schema));
        let instruction = schema.as_ref().filter(|_| self.format != Format::Schema).map(|schema| {
            Message::system(format!(
                "Reply with JSON alone, and no Markdown fence. It must fit this JSON Schema: {schema}"
            ))
        });
        ChatRequest {
            model: request.model.clone(),
            messages: tidy(request.messages.iter().chain(&instruction)),
            temperature: request.temperature.filter(|_| keeps_temperature),
            max_tokens: request.max_tokens.filter(|_| !is_dropped(Setting::MaxTokens)),
            wants_probabilities: request.wants_probabilities && self.takes_probabilities,
            options: request.options.clone(),
            tools: request.tools.clone(),
            continuation: request.continuation.clone(),
            files: request.files.clone(),
            schema,
            ..*request
        }
    }

    /// What to change after the refusal of `sent`, if it names something that Evalgate can do without.
    pub fn after_refusal(self, sent: &ChatRequest, error: &CallError) -> Option<Lesson> {
        let said = error.message.to_lowercase();
        let names =
            |words: &[&str]| matches!(error.status, Some(400 | 403 | 422)) && words.iter().any(|it| said.contains(it));
        let mut is_general = true;
        let dialect = if sent.temperature_is_optional && sent.temperature.is_some() && names(&["temperature"]) {
            Self { takes_temperature: false, ..self }
        } else if sent.wants_probabilities && names(&["logprobs"]) {
            Self { takes_probabilities: false, ..self }
        } else if self.takes_stream_options && names(&["stream_options"]) {
            Self { takes_stream_options: false, ..self }
        } else if sent.schema.is_some() && self.format != Format::Prompted && names(FORMAT_WORDS) {
            is_general = !names(&["invalid schema", "format.schema"]);
            Self { format: if self.format == Format::Schema { Format::AnyObject } else { Format::Prompted }, ..self }
        } else if sent.max_tokens.is_some()
            && names(&[self.cap_field.name()])
            && names(&[
                "unsupported",
                "not supported",
                "not permitted",
                "extra_forbidden",
                "unknown",
                "unrecognized",
                "unexpected",
            ])
        {
            self.with_other_cap_field()?
        } else {
            return None;
        };
        Some(Lesson { dialect, is_general })
    }

    /// A server that does not know the new name of the cap may ignore it, and then writes on past the cap.
    pub fn after_reply(self, sent: &ChatRequest, reply: &ChatReply) -> Option<Lesson> {
        let is_overrun = reply.stop != Stop::Length && reply.visible_tokens? > sent.max_tokens?.into();
        let dialect =
            self.with_other_cap_field().filter(|_| is_overrun && self.cap_field == CapField::MaxCompletionTokens)?;
        Some(Lesson { dialect, is_general: true })
    }

    fn with_other_cap_field(self) -> Option<Self> {
        let cap_field = match self.cap_field {
            CapField::MaxCompletionTokens => CapField::MaxTokens,
            CapField::MaxTokens => CapField::MaxCompletionTokens,
        };
        (!self.has_tried_both_cap_fields).then_some(Self { cap_field, has_tried_both_cap_fields: true, ..self })
    }
}

/// Many chat templates take one system message, and only at the start. Anthropic refuses a blank turn, and Gemma
/// refuses the two turns in a row that dropping one would leave.
fn tidy<'a>(messages: impl Iterator<Item = &'a Message>) -> Vec<Message> {
    let (system, turns): (Vec<_>, Vec<_>) = messages.partition(|message| message.role == Role::System);
    let system: Vec<&str> = system.iter().map(|it| it.content.as_str()).filter(|it| !text::is_blank(it)).collect();
    let mut tidied = Vec::from_iter((!system.is_empty()).then(|| Message::system(system.join("\n\n"))));
    let mut follows_blank = false;
    for turn in turns {
        let is_blank = text::is_blank(&turn.content);
        match tidied.last_mut() {
            _ if is_blank => {}
            Some(last) if follows_blank && last.role == turn.role => last.content.extend(["\n\n", &turn.content]),
            _ => tidied.push(turn.clone()),
        }
        follows_blank = is_blank;
    }
    tidied
}
