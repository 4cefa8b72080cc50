//! Reads one span's attributes as OpenTelemetry's GenAI conventions, OpenLLMetry or OpenInference write them.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::TraceSpan;
use crate::knowledge::Passage;
use crate::transcript::{Message, Part, ReportedUsage, Role, ToolCall, ToolResult, parse_arguments};
use crate::{json_text, text};

pub(super) enum Work {
    Model(ModelCall),
    Embedding(ReportedUsage),
    Tool(ToolRun),
    Search(Vec<Passage>),
}

pub(super) struct ModelCall {
    pub input: Vec<Message>,
    pub output: Vec<Message>,
    pub usage: ReportedUsage,
}

pub(super) struct ToolRun {
    pub call: ToolCall,
    pub has_arguments: bool,
    pub result: String,
}

/// A span's attributes, or the fields of one item in them.
struct Fields<'a>(BTreeMap<&'a str, &'a Value>);

impl Work {
    /// It is `None` for a span that says nothing of models, tools or searches.
    pub fn of(span: &TraceSpan) -> Option<Self> {
        let fields = Fields::of(&span.attributes);
        let kind = fields.text(&[
            "gen_ai.operation.name",
            "openinference.span.kind",
            "llm.request.type",
            "traceloop.span.kind",
        ])?;
        Some(match kind.to_lowercase().as_str() {
            "chat" | "text_completion" | "generate_content" | "completion" | "llm" => Self::Model(ModelCall {
                input: fields.messages("gen_ai.input.messages", ["llm.input_messages", "gen_ai.prompt"], Role::User),
                output: fields.messages(
                    "gen_ai.output.messages",
                    ["llm.output_messages", "gen_ai.completion"],
                    Role::Assistant,
                ),
                usage: fields.usage(),
            }),
            "embeddings" | "embedding" => Self::Embedding(ReportedUsage { output_tokens: Some(0), ..fields.usage() }),
            "execute_tool" | "tool" => Self::Tool(fields.tool_run()),
            "retrieval" | "retriever" => Self::Search(fields.passages()?),
            _ => return None,
        })
    }
}

/// What a span around the work, such as an agent's, says was asked and answered.
pub(super) struct Outline {
    pub input: Vec<Message>,
    pub output: Option<String>,
    /// A framework's own objects are seldom what a user typed or read, so a model call says it better.
    pub raw_input: Option<String>,
    pub raw_output: Option<String>,
}

impl Outline {
    pub fn of(span: &TraceSpan) -> Option<Self> {
        let fields = Fields::of(&span.attributes);
        let stated = |names: &[&str]| fields.text(names).filter(|it| !text::is_blank(it));
        let raw_input = stated(&["input.value", "traceloop.entity.input"]);
        let raw_output = stated(&["output.value", "traceloop.entity.output"]);
        let plain = |raw: &Option<String>| {
            raw.clone().filter(|it| !json_text::parse(it).is_ok_and(|json| json.is_object() || json.is_array()))
        };
        let mut input = fields.messages("gen_ai.input.messages", ["llm.input_messages", "gen_ai.prompt"], Role::User);
        input.extend(plain(&raw_input).filter(|_| input.is_empty()).map(|it| Message::text(Role::User, &it)));
        let replies =
            fields.messages("gen_ai.output.messages", ["llm.output_messages", "gen_ai.completion"], Role::Assistant);
        let output = replies.iter().rev().find_map(Message::answer).or(plain(&raw_output));
        let says_anything = !input.is_empty() || output.is_some() || raw_input.is_some() || raw_output.is_some();
        says_anything.then_some(Self { input, output, raw_input, raw_output })
    }
}

/// The conversation that the span belongs to.
pub(super) fn session_id(span: &TraceSpan) -> Option<String> {
    let names = ["gen_ai.conversation.id", "session.id", "traceloop.association.properties.session_id"];
    let given = names.iter().find_map(|name| span.attributes.get(*name).filter(|it| !text::is_blank_json(it)))?;
    Some(text::one_line(&text::of_json(given), 200))
}

impl ToolRun {
    pub fn is_of(&self, call: &ToolCall) -> bool {
        let own = &self.call;
        own.name == call.name
            && if own.id.is_empty() {
                !self.has_arguments || own.arguments == call.arguments
            } else {
                own.id == call.id
            }
    }

    pub fn result(self, call_id: &str, is_error: bool) -> ToolResult {
        ToolResult { call_id: call_id.to_owned(), content: self.result, is_error }
    }
}

impl<'a> Fields<'a> {
    fn of(object: &'a Map<String, Value>) -> Self {
        Self(object.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.as_str(), value)).collect())
    }

    fn get(&self, names: &[&str]) -> Option<&'a Value> {
        names.iter().find_map(|name| self.0.get(name).copied())
    }

    fn text(&self, names: &[&str]) -> Option<String> {
        self.get(names).map(text::of_json)
    }

    fn count(&self, names: &[&str]) -> Option<u64> {
        self.text(names)?.parse().ok()
    }

    /// The objects in a list, which may be given as a structure or as its JSON text.
    fn objects(&self, name: &str) -> Option<Vec<Map<String, Value>>> {
        let given = self.get(&[name])?;
        let list = given.as_str().map_or(Some(given.clone()), |json| json_text::parse(json).ok())?;
        serde_json::from_value(list).ok()
    }

    /// The items of a list that is flattened as `PREFIX.0.field`, in the order of their numbers.
    fn items(&self, prefix: &str) -> Vec<Fields<'a>> {
        let mut items: BTreeMap<u64, BTreeMap<&'a str, &'a Value>> = BTreeMap::new();
        for (key, value) in &self.0 {
            let parts = key.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('.')?.split_once('.'));
            if let Some((Ok(number), field)) = parts.map(|(number, field)| (number.parse(), field)) {
                // OpenInference names the kind of item before each of its fields.
                let kinds = ["message.", "message_content.", "tool_call.", "document."];
                items
                    .entry(number)
                    .or_default()
                    .insert(kinds.iter().find_map(|it| field.strip_prefix(it)).unwrap_or(field), value);
            }
        }
        items.into_values().map(Fields).collect()
    }

    fn messages(&self, whole: &str, flattened: [&str; 2], usual_role: Role) -> Vec<Message> {
        match self.objects(whole) {
            Some(messages) => messages.iter().flat_map(|it| Fields::of(it).of_parts(usual_role)).collect(),
            None => flattened.iter().flat_map(|prefix| self.items(prefix)).map(|it| it.of_flat(usual_role)).collect(),
        }
    }

    fn role(&self, usual: Role) -> Role {
        match self.text(&["role"]).as_deref() {
            Some("system" | "developer") => Role::System,
            Some("user" | "human") => Role::User,
            Some("assistant" | "model" | "ai") => Role::Assistant,
            Some("tool" | "function") => Role::Tool,
            _ => usual,
        }
    }

    /// Each tool's result in the message becomes a message of its own.
    fn of_parts(&self, usual_role: Role) -> Vec<Message> {
        let (mut messages, mut parts) = (Vec::new(), Vec::new());
        for part in self.objects("parts").iter().flatten().map(Fields::of) {
            match part.text(&["type"]).as_deref() {
                Some("text") => parts.extend(part.text(&["content", "text"]).map(Part::Text)),
                Some("tool_call") => parts.push(Part::ToolCall(part.call())),
                Some("tool_call_response") => messages.push(part.result(&["id"], &["response", "result"])),
                _ => {}
            }
        }
        messages.extend((!parts.is_empty()).then(|| Message { role: self.role(usual_role), parts }));
        messages
    }

    fn of_flat(&self, usual_role: Role) -> Message {
        let role = self.role(usual_role);
        if role == Role::Tool {
            return self.result(&["tool_call_id"], &["content", "contents.0.message_content.text"]);
        }
        let pieces = self.items("contents").into_iter().filter_map(|piece| piece.text(&["text"]));
        let said = self.text(&["content"]).into_iter().chain(pieces).map(Part::Text);
        Message {
            role,
            parts: said.chain(self.items("tool_calls").iter().map(|it| Part::ToolCall(it.call()))).collect(),
        }
    }

    fn call(&self) -> ToolCall {
        ToolCall {
            id: self.text(&["id"]).unwrap_or_default(),
            name: self.text(&["name", "function.name"]).unwrap_or_default(),
            arguments: parse_arguments(&self.text(&["arguments", "function.arguments"]).unwrap_or_default()),
        }
    }

    fn result(&self, id: &[&str], content: &[&str]) -> Message {
        let [call_id, content] = [id, content].map(|names| self.text(names).unwrap_or_default());
        Message::result(ToolResult { call_id, content, is_error: false })
    }

    fn tool_run(&self) -> ToolRun {
        let arguments = self.text(&["gen_ai.tool.call.arguments", "input.value"]);
        let call = ToolCall {
            id: self.text(&["gen_ai.tool.call.id", "tool_call.id", "tool.id"]).unwrap_or_default(),
            name: self.text(&["gen_ai.tool.name", "tool.name", "traceloop.entity.name"]).unwrap_or_default(),
            arguments: parse_arguments(arguments.as_deref().unwrap_or_default()),
        };
        let result = self.text(&["gen_ai.tool.call.result", "output.value", "traceloop.entity.output"]);
        ToolRun {
            has_arguments: arguments.is_some() && call.arguments.is_object(),
            call,
            result: result.unwrap_or_default(),
        }
    }

    fn usage(&self) -> ReportedUsage {
        let cached = [
            "gen_ai.usage.cache_read.input_tokens",
            "gen_ai.usage.cache_read_input_tokens",
            "llm.token_count.prompt_details.cache_read",
        ];
        let written = [
            "gen_ai.usage.cache_creation.input_tokens",
            "gen_ai.usage.cache_creation_input_tokens",
            "llm.token_count.prompt_details.cache_write",
        ];
        ReportedUsage {
            input_tokens: self.count(&[
                "gen_ai.usage.input_tokens",
                "gen_ai.usage.prompt_tokens",
                "llm.token_count.prompt",
            ]),
            output_tokens: self.count(&[
                "gen_ai.usage.output_tokens",
                "gen_ai.usage.completion_tokens",
                "llm.token_count.completion",
            ]),
            cache_read_tokens: self.count(&cached).unwrap_or(0),
            cache_write_tokens: self.count(&written).unwrap_or(0),
            model: self.text(&[
                "gen_ai.response.model",
                "gen_ai.request.model",
                "llm.model_name",
                "embedding.model_name",
            ]),
            ..ReportedUsage::default()
        }
    }

    /// It is `None` if the span does not have the documents' text.
    fn passages(&self) -> Option<Vec<Passage>> {
        let whole = self.objects("gen_ai.retrieval.documents");
        let documents: Vec<Fields<'_>> =
            whole.iter().flatten().map(Fields::of).chain(self.items("retrieval.documents")).collect();
        let passage = |document: &Fields<'_>| {
            let metadata =
                document.text(&["metadata"]).and_then(|json| json_text::parse(&json).ok()).unwrap_or_default();
            let about = |name: &str| document.text(&[name]).or(metadata[name].as_str().map(str::to_owned));
            let source = about("source").or(about("url")).or(about("id")).unwrap_or_default();
            let title = about("title").unwrap_or_else(|| source.clone());
            Some(Passage {
                source,
                title,
                url: about("url"),
                text: document.text(&["content", "text"])?,
                ..Passage::default()
            })
        };
        documents.iter().map(passage).collect::<Option<Vec<_>>>().filter(|found| whole.is_some() || !found.is_empty())
    }
}
