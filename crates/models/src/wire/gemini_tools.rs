//! Tools and files in Google's Gemini API.

use evalgate_core::flow::Offer;
use evalgate_core::text;
use evalgate_core::transcript::{Role, ToolCall, ToolResult, parse_arguments};
use serde::Serialize;
use serde_json::Value;

use crate::continuation::{Form, sendable_arguments};
use crate::{ChatRequest, Sent};

/// Gemini 3 refuses a call that has no signature. Google documents this value for calls that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tools<'a> {
    function_declarations: Vec<Declaration<'a>>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Declaration<'a> {
    name: &'a str,
    description: Option<&'a str>,
    /// Unlike `parameters`, this field takes JSON Schema as it is.
    parameters_json_schema: &'a Value,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub(super) struct Content<'a> {
    pub role: Option<&'static str>,
    pub parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(super) enum Part<'a> {
    Text { text: String },
    File { inline_data: Blob<'a> },
    Call { function_call: FunctionCall<'a>, thought_signature: &'static str },
    Result { function_response: FunctionResponse<'a> },
    AsReceived(&'a Value),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Blob<'a> {
    mime_type: &'a str,
    data: String,
}

#[derive(Serialize)]
pub(super) struct FunctionCall<'a> {
    name: &'a str,
    args: Value,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub(super) struct FunctionResponse<'a> {
    id: Option<&'a str>,
    name: &'a str,
    response: Response<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Response<'a> {
    Output(&'a str),
    Error(&'a str),
}

pub(super) fn tools(offers: &[Offer]) -> Option<[Tools<'_>; 1]> {
    let declarations = offers.iter().map(|offer| Declaration {
        name: &offer.name,
        description: offer.description.as_deref(),
        parameters_json_schema: offer.parameters.source(),
    });
    (!offers.is_empty()).then(|| [Tools { function_declarations: declarations.collect() }])
}

/// The results of one reply's calls must all be in the one content that follows it.
pub(super) fn contents(request: &ChatRequest) -> Vec<Content<'_>> {
    let mut contents = Vec::new();
    let mut caller = None;
    for group in request.grouped() {
        let first = &group[0];
        let results = group.iter().filter_map(|sent| sent.message.tool_result());
        let parts = match caller.filter(|_| first.message.role == Role::Tool) {
            Some(caller) => results.map(|it| result(it, caller, request)).collect(),
            None => parts(first, request),
        };
        let role = if first.message.role == Role::Assistant { "model" } else { "user" };
        contents.push(Content { role: Some(role), parts });
        caller = Some(first);
    }
    contents
}

fn received<'a>(sent: &'a Sent, request: &ChatRequest) -> Option<&'a [Value]> {
    if let Some(Form::GeminiParts(parts)) = sent.form_for(&request.model) { Some(parts) } else { None }
}

fn parts<'a>(sent: &'a Sent, request: &'a ChatRequest) -> Vec<Part<'a>> {
    if let Some(received) = received(sent, request) {
        return received.iter().map(Part::AsReceived).collect();
    }
    let message = &sent.message;
    let files = request.files_of(message).into_iter();
    let files = files.map(|(file, data)| Part::File { inline_data: Blob { mime_type: &file.media_type, data } });
    let said = Some(message.said()).filter(|said| !said.is_empty()).map(|text| Part::Text { text });
    let calls = message.calls().map(|call| Part::Call {
        function_call: FunctionCall { name: &call.name, args: sendable_arguments(call) },
        thought_signature: NO_SIGNATURE,
    });
    files.chain(said).chain(calls).collect()
}

/// A result names its call by the tool, and by an id only if the model gave one.
fn result<'a>(result: &'a ToolResult, caller: &'a Sent, request: &ChatRequest) -> Part<'a> {
    let id = result.call_id.as_str();
    let name = caller.message.calls().find(|call| call.id == id).map_or("", |call| &call.name);
    let has_own_id = received(caller, request).unwrap_or_default().iter().any(|part| part["functionCall"]["id"] == id);
    let response = if result.is_error { Response::Error(&result.content) } else { Response::Output(&result.content) };
    Part::Result { function_response: FunctionResponse { id: has_own_id.then_some(id), name, response } }
}

pub(super) fn calls(parts: &mut Vec<Value>) -> Vec<ToolCall> {
    // A stream ends with an empty text, which the API does not take back unless it bears a signature.
    parts.retain(|part| part["text"] != "" || part.get("thoughtSignature").is_some());
    let call = |call: &Value| {
        let [id, name] = ["id", "name"].map(|field| call[field].as_str().unwrap_or_default().to_owned());
        let written = call.get("args").filter(|args| !args.is_null()).map(text::of_json);
        ToolCall { id, name, arguments: parse_arguments(&written.unwrap_or_default()) }
    };
    parts.iter().filter_map(|part| part.get("functionCall")).filter(|call| !call.is_null()).map(call).collect()
}
