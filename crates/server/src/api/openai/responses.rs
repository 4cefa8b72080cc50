//! The part of the Responses API in which a client sends the whole conversation.

use evalgate_core::text;
use evalgate_core::transcript::ToolCall;
use futures::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::{ForOpenai, is_cut_off};
use crate::access::Caller;
use crate::api::extract::Body;
use crate::api::prediction::{Piece, pieces};
use crate::api::reply::{Events, WholeOrStreamed};
use crate::app::App;
use crate::services::traffic::completion::{self, Conversation};
use crate::services::traffic::{Answer, Turn};
use crate::{Error, Result};

/// An output message's id is this and the id of its answer, by which a client may refer to it later.
const MESSAGE_PREFIX: &str = "msg_";

/// The flow does its own sampling, so `temperature` and the like are ignored.
#[derive(Deserialize, ToSchema)]
pub(in crate::api) struct ResponseRequest {
    /// The flow's id, or its name.
    model: String,
    /// The input is text, or a list of items.
    input: Value,
    instructions: Option<String>,
    stream: Option<bool>,
    #[schema(value_type = Option<Vec<HashMap<String, Value>>>)]
    tools: Option<Vec<Value>>,
    tool_choice: Option<Value>,
    parallel_tool_calls: Option<bool>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    text: Option<Value>,
    /// The server refuses this and the fields after it, as it keeps no state for a client.
    previous_response_id: Option<String>,
    #[schema(value_type = Option<String>)]
    conversation: Option<Value>,
    #[schema(value_type = Option<HashMap<String, Value>>)]
    prompt: Option<Value>,
    background: Option<bool>,
}

/// A response, as OpenAI describes it. Its `id` is that of the answer's message, by which it can be rated.
#[derive(Serialize, ToSchema)]
#[schema(value_type = HashMap<String, Value>)]
pub(in crate::api) struct ModelResponse(Value);

/// Writes a response, and the events that lead up to it.
struct Writer {
    response: Value,
    message_id: String,
    most_calls: usize,
    /// The text that has been streamed.
    said: String,
    events: u64,
}

type Event = (&'static str, String);

pub(in crate::api) async fn create(
    app: App,
    caller: Caller,
    body: Result<Body<ResponseRequest>>,
) -> ForOpenai<WholeOrStreamed<ModelResponse>> {
    ForOpenai(async { answer(&app, caller, body?.0).await }.await)
}

async fn answer(app: &App, caller: Caller, request: ResponseRequest) -> Result<WholeOrStreamed<ModelResponse>> {
    let stateful = [
        ("previous_response_id", request.previous_response_id.is_some()),
        ("conversation", request.conversation.is_some()),
        ("prompt", request.prompt.is_some()),
        ("background", request.background == Some(true)),
    ];
    if let Some((field, _)) = stateful.into_iter().find(|(_, is_given)| *is_given) {
        return Err(Error::invalid(format!("A flow does not take `{field}`. Send the whole conversation as `input`.")));
    }
    let mut turn = completion::begin(app, caller, &request.model).await?;
    let mut writer = Writer::new(app, &turn, &request);
    let is_streamed = request.stream == Some(true);
    let conversation = read(app, &turn, request).await?;
    turn.take(app, conversation).await?;
    if !is_streamed {
        let answer = turn.run(app, None).await?;
        writer.said.clone_from(&answer.text);
        return Ok(WholeOrStreamed::Whole(ModelResponse(writer.finished(&answer))));
    }
    let opening = ["response.created", "response.in_progress"]
        .map(|name| writer.event(name, json!({"response": writer.response.clone()})));
    let rest = pieces(app, turn).flat_map(move |piece| {
        stream::iter(match piece {
            Piece::Token(token) => writer.token(&token),
            Piece::End(answer) => match *answer {
                Ok(answer) => writer.ending(&answer),
                Err(error) => writer.failure(&error),
            },
        })
    });
    Ok(WholeOrStreamed::Streamed(Events::named(stream::iter(opening).chain(rest))))
}

async fn read(app: &App, turn: &Turn, request: ResponseRequest) -> Result<Conversation> {
    let items = match request.input {
        Value::String(text) => vec![json!({"role": "user", "content": text})],
        Value::Array(items) => items,
        _ => return Err(Error::invalid("`input` must be text, or a list of items.")),
    };
    let mut conversation = Conversation::default();
    for mut item in request.instructions.map(|it| json!({"role": "system", "content": it})).into_iter().chain(items) {
        // Vercel's SDK sends an earlier answer as its id alone.
        if item["type"] == "item_reference" {
            let id = item["id"].as_str().and_then(|id| id.strip_prefix(MESSAGE_PREFIX)).unwrap_or_default();
            let gone =
                || Error::invalid("An `item_reference` names no answer that the flow has. Send the item itself.");
            item =
                json!({"role": "assistant", "content": turn.earlier_answer(app, id).await?.ok_or_else(gone)?.content});
        }
        conversation.add_item(item)?;
    }
    conversation.offer(&request.tools.unwrap_or_default(), request.tool_choice.as_ref())?;
    conversation.hold_to(request.text.as_ref().map(|text| &text["format"]).filter(|format| !format.is_null()))?;
    Ok(conversation)
}

impl Writer {
    fn new(app: &App, turn: &Turn, request: &ResponseRequest) -> Self {
        let is_parallel = request.parallel_tool_calls != Some(false);
        let response = json!({
            "id": turn.message_id, "object": "response", "created_at": app.now().utc().timestamp(),
            "status": "in_progress", "model": request.model, "output": [], "usage": null, "error": null,
            "incomplete_details": null, "instructions": request.instructions, "parallel_tool_calls": is_parallel,
            "tool_choice": request.tool_choice.clone().unwrap_or_else(|| "auto".into()),
            "tools": request.tools.as_deref().unwrap_or_default(),
        });
        let most_calls = if is_parallel { usize::MAX } else { 1 };
        Self { response, message_id: turn.message_id.clone(), most_calls, said: String::new(), events: 0 }
    }

    fn part(text: &str) -> Value {
        json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []})
    }

    fn message(&self, status: &str, content: Value) -> Value {
        let id = format!("{MESSAGE_PREFIX}{}", self.message_id);
        json!({"type": "message", "id": id, "role": "assistant", "status": status, "content": content})
    }

    fn finished(&self, answer: &Answer) -> Value {
        let call = |(index, ToolCall { id, name, arguments })| {
            json!({
                "type": "function_call", "id": format!("fc_{}_{index}", self.message_id), "call_id": id, "name": name,
                "arguments": text::of_json(&arguments), "status": "completed",
            })
        };
        let message = (!self.said.is_empty()).then(|| self.message("completed", json!([Self::part(&self.said)])));
        let calls = answer.calls().into_iter().take(self.most_calls).enumerate().map(call);
        let spent = answer.execution.spent();
        let mut response = self.response.clone();
        response["output"] = message.into_iter().chain(calls).collect();
        response["status"] = if is_cut_off(answer) { "incomplete" } else { "completed" }.into();
        response["incomplete_details"] = is_cut_off(answer).then(|| json!({"reason": "max_output_tokens"})).into();
        let counts = if spent.is_empty() { Some((0, 0)) } else { spent.input_tokens.zip(spent.output_tokens) };
        let usage = |(input, output): (u64, u64)| {
            json!({
                "input_tokens": input, "output_tokens": output, "total_tokens": input.saturating_add(output),
                "input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0},
            })
        };
        response["usage"] = counts.map(usage).into();
        response
    }

    fn event(&mut self, name: &'static str, mut fields: Value) -> Event {
        fields["type"] = name.into();
        fields["sequence_number"] = self.events.into();
        self.events += 1;
        (name, fields.to_string())
    }

    /// An event about the one part of the message.
    fn text_event(&mut self, name: &'static str, field: &str, value: Value) -> Event {
        let id = format!("{MESSAGE_PREFIX}{}", self.message_id);
        self.event(name, json!({"item_id": id, "output_index": 0, "content_index": 0, "logprobs": [], field: value}))
    }

    fn token(&mut self, token: &str) -> Vec<Event> {
        let mut events = Vec::new();
        if self.said.is_empty() && !token.is_empty() {
            let item = self.message("in_progress", json!([]));
            events.push(self.event("response.output_item.added", json!({"output_index": 0, "item": item})));
            events.push(self.text_event("response.content_part.added", "part", Self::part("")));
        }
        events
            .extend((!token.is_empty()).then(|| self.text_event("response.output_text.delta", "delta", token.into())));
        self.said.push_str(token);
        events
    }

    fn ending(&mut self, answer: &Answer) -> Vec<Event> {
        let response = self.finished(answer);
        let mut events = Vec::new();
        for (index, item) in response["output"].as_array().into_iter().flatten().enumerate() {
            if item["type"] == "message" {
                let part = &item["content"][0];
                events.push(self.text_event("response.output_text.done", "text", part["text"].clone()));
                events.push(self.text_event("response.content_part.done", "part", part.clone()));
            } else {
                let mut begun = item.clone();
                (begun["arguments"], begun["status"]) = ("".into(), "in_progress".into());
                events.push(self.event("response.output_item.added", json!({"output_index": index, "item": begun})));
                let about = |field: &str| json!({"item_id": item["id"], "output_index": index, "name": item["name"], field: item["arguments"]});
                events.push(self.event("response.function_call_arguments.delta", about("delta")));
                events.push(self.event("response.function_call_arguments.done", about("arguments")));
            }
            events.push(self.event("response.output_item.done", json!({"output_index": index, "item": item})));
        }
        let name = if is_cut_off(answer) { "response.incomplete" } else { "response.completed" };
        events.push(self.event(name, json!({"response": response})));
        events
    }

    /// OpenAI's SDK raises only for an event with `error`, and others read `code` and `message`.
    fn failure(&mut self, error: &Error) -> Vec<Event> {
        let shown = json!(error.for_openai());
        let fields = json!({"code": shown["code"], "message": shown["message"], "param": null, "error": shown});
        let mut response = self.response.clone();
        (response["status"], response["error"]) =
            ("failed".into(), json!({"code": "server_error", "message": shown["message"]}));
        vec![self.event("error", fields), self.event("response.failed", json!({"response": response}))]
    }
}
