//! Tools and files in OpenAI's chat completions.

use evalgate_core::attachment::{Attachment, PDF};
use evalgate_core::flow::Offer;
use evalgate_core::transcript::{Role, ToolCall, parse_arguments};
use evalgate_core::{json_text, text};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{parse, replies};
use crate::continuation::{Form, sendable_arguments};
use crate::{ChatRequest, Sent};

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Tool<'a> {
    Function { function: &'a Offer },
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
pub(super) struct Turn<'a> {
    role: &'static str,
    #[serialize_always]
    content: Option<Content>,
    tool_call_id: Option<&'a str>,
    tool_calls: Option<Vec<SentCall<'a>>>,
    #[serde(flatten)]
    thinking: Option<&'a Thinking>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part {
    Text { text: String },
    ImageUrl { image_url: Image },
    File { file: File },
}

#[derive(Serialize)]
struct Image {
    url: String,
}

#[derive(Serialize)]
struct File {
    filename: String,
    file_data: String,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct SentCall<'a> {
    id: &'a str,
    function: SentFunction<'a>,
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct SentFunction<'a> {
    name: &'a str,
    arguments: String,
}

/// What has come of a reply so far, apart from its text.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Draft {
    thinking: Thinking,
    calls: Vec<DraftCall>,
}

/// Servers want the thinking back in the field in which they sent it, and refuse the fields of others.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Thinking {
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    reasoning: String,
    /// OpenRouter keeps other providers' signatures here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct DraftCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// Google's compatible endpoint keeps a thought's signature here.
    extra_content: Option<Value>,
}

replies! {
    struct Said {
        reasoning_content: Option<String>,
        reasoning: String,
        reasoning_details: Vec<Value>,
        tool_calls: Vec<Fragment>,
    }

    struct Fragment {
        index: Option<u64>,
        id: String,
        function: Function,
        extra_content: Option<Value>,
    }

    struct Function {
        name: String,
        arguments: Option<Value>,
    }
}

impl<'a> Turn<'a> {
    pub fn text(role: Role, text: String) -> Self {
        let role = match role {
            Role::System => "system",
            Role::User => "user",
            Role::Assistant => "assistant",
            Role::Tool => "tool",
        };
        Self { role, content: Some(Content::Text(text)), ..Self::default() }
    }

    pub fn of(sent: &'a Sent, request: &ChatRequest) -> Self {
        let message = &sent.message;
        if let Some(result) = message.tool_result() {
            return Self { tool_call_id: Some(&result.call_id), ..Self::text(Role::Tool, result.content.clone()) };
        }
        let draft = if let Some(Form::OpenAi(draft)) = sent.form_for(&request.model) { Some(draft) } else { None };
        let call = |(index, call): (usize, &'a ToolCall)| SentCall {
            id: &call.id,
            function: SentFunction { name: &call.name, arguments: sendable_arguments(call).to_string() },
            extra_content: draft.and_then(|draft| draft.calls.get(index)?.extra_content.as_ref()),
        };
        let calls: Vec<SentCall<'a>> = message.calls().enumerate().map(call).collect();
        let files: Vec<Part> = request.files_of(message).into_iter().map(file_part).collect();
        let said = Some(message.said()).filter(|said| !said.is_empty());
        let content = match files.is_empty() {
            true => said.map(Content::Text),
            false => Some(Content::Parts(files.into_iter().chain(said.map(|text| Part::Text { text })).collect())),
        };
        Self {
            content,
            tool_calls: Some(calls).filter(|calls| !calls.is_empty()),
            thinking: draft.map(|draft| &draft.thinking),
            ..Self::text(message.role, String::new())
        }
    }
}

fn file_part((file, base64): (&Attachment, String)) -> Part {
    let url = format!("data:{};base64,{base64}", file.media_type);
    if file.media_type == PDF {
        // A file's own name could give the answer away.
        return Part::File { file: File { filename: "document.pdf".to_owned(), file_data: url } };
    }
    Part::ImageUrl { image_url: Image { url } }
}

impl Draft {
    /// Adds a whole message.
    pub fn read(&mut self, message: &Value) {
        let fragments = self.read_thinking(message);
        self.calls.extend(fragments.into_iter().map(DraftCall::from));
    }

    /// Adds one piece of a stream.
    pub fn read_delta(&mut self, delta: &Value) {
        for fragment in self.read_thinking(delta).into_iter().map(DraftCall::from) {
            let latest = self.calls.iter_mut().rfind(|call| fragment.index.is_none() || call.index == fragment.index);
            match latest.filter(|call| call.goes_on_in(&fragment)) {
                None => self.calls.push(fragment),
                Some(call) => {
                    call.arguments.push_str(&fragment.arguments);
                    call.extra_content = call.extra_content.take().or(fragment.extra_content);
                    if call.name.is_empty() {
                        call.name = fragment.name;
                    }
                }
            }
        }
    }

    fn read_thinking(&mut self, message: &Value) -> Vec<Fragment> {
        let said: Said = parse(message);
        if let Some(piece) = said.reasoning_content {
            self.thinking.reasoning_content.get_or_insert_default().push_str(&piece);
        }
        self.thinking.reasoning.push_str(&said.reasoning);
        self.thinking.reasoning_details.extend(said.reasoning_details);
        said.tool_calls
    }

    pub fn calls(&self) -> Vec<ToolCall> {
        let call = |it: &DraftCall| ToolCall {
            id: it.id.clone(),
            name: it.name.clone(),
            arguments: parse_arguments(&it.arguments),
        };
        self.calls.iter().map(call).collect()
    }
}

/// Puts together the calls that an application passes on in pieces, as its model streamed them.
pub fn join_call_fragments(fragments: &[&Value]) -> Vec<ToolCall> {
    let mut draft = Draft::default();
    draft.read_delta(&serde_json::json!({"tool_calls": fragments}));
    draft.calls()
}

impl DraftCall {
    /// Some servers give every call the index 0, or none. There a new id or a new name tells the calls apart.
    fn goes_on_in(&self, fragment: &DraftCall) -> bool {
        if !fragment.id.is_empty() && fragment.id == self.id && fragment.arguments.is_empty() {
            return true;
        }
        let has_other_id = !fragment.id.is_empty() && !self.id.is_empty() && fragment.id != self.id;
        let starts_anew = || has_other_id || json_text::parse(&self.arguments).is_ok() || fragment.name != self.name;
        fragment.name.is_empty() || self.name.is_empty() || !starts_anew()
    }
}

impl From<Fragment> for DraftCall {
    fn from(Fragment { index, id, function, extra_content }: Fragment) -> Self {
        // Some servers send the arguments as an object, and not as its text.
        let arguments = function.arguments.as_ref().map(text::of_json).unwrap_or_default();
        Self { index, id, name: function.name, arguments, extra_content }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fragments_join_into_calls_however_a_server_numbers_them() {
        let piece = |index: Option<u64>, id: &str, name: &str, arguments: &str| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
        let (one, two) = (r#"{"n":1}"#, r#"{"n":2}"#);
        for pieces in [
            vec![piece(Some(0), "a", "f", ""), piece(Some(1), "b", "f", two), piece(Some(0), "", "", one)],
            vec![piece(Some(0), "a", "f", one), piece(Some(0), "b", "f", two)],
            vec![piece(None, "", "f", one), piece(None, "", "f", r#"{"n""#), piece(None, "", "", ":2}")],
            vec![piece(Some(0), "a", "f", r#"{"n""#), piece(Some(0), "a", "f", ":1}"), piece(Some(1), "a", "f", two)],
        ] {
            let mut draft = Draft::default();
            pieces.iter().for_each(|piece| draft.read_delta(piece));
            let calls: Vec<String> =
                draft.calls().iter().map(|call| format!("{}{}", call.name, call.arguments)).collect();
            assert_eq!(calls, [format!("f{one}"), format!("f{two}")], "{pieces:?}");
        }
    }
}
