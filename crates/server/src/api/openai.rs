//! OpenAI's chat completions, with a flow as the model.

use axum::Json;
use axum::response::{IntoResponse, Response};
use evalgate_core::case::{Message, Role};
use evalgate_core::usage::Usage;
use futures::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa::openapi::path::Operation;

use super::describe::{Describe, Schemas};
use super::extract::Body;
use super::prediction::{Piece, pieces};
use super::reply::{Events, WholeOrStreamed};
use crate::access::{Actor, Caller};
use crate::app::App;
use crate::services::traffic::{Answer, prediction};
use crate::{Error, Result};

/// Sampling is the flow's own business, so `temperature` and the like are ignored.
#[derive(Deserialize, ToSchema)]
pub(super) struct Completion {
    /// A flow's id, or its name.
    model: String,
    messages: Vec<ChatTurn>,
    stream: Option<bool>,
    stream_options: Option<Value>,
    /// Refused unless it is 1.
    n: Option<u32>,
    /// Refused unless it is empty.
    #[serde(default)]
    tools: Vec<Value>,
}

#[derive(Deserialize, ToSchema)]
pub(super) struct ChatTurn {
    #[schema(value_type = String)]
    role: Role,
    /// Text, or a list of parts of the type `text`.
    content: Value,
}

/// Adds to an error what OpenAI's clients read.
pub(super) struct ForOpenai<T>(Result<T>);

impl ChatTurn {
    fn message(self) -> Result<Message> {
        let content = match &self.content {
            Value::Array(parts) => {
                parts.iter().map(|part| part["text"].as_str()).collect::<Option<Vec<_>>>().map(|it| it.join("\n"))
            }
            other => other.as_str().map(str::to_owned),
        };
        Ok(Message { role: self.role, content: content.ok_or_else(|| Error::invalid("Flows take text only."))? })
    }
}

pub(super) async fn complete(
    app: App,
    caller: Caller,
    body: Result<Body<Completion>>,
) -> ForOpenai<WholeOrStreamed<Value>> {
    ForOpenai(async { answer(&app, caller, body?.0).await }.await)
}

async fn answer(app: &App, caller: Caller, request: Completion) -> Result<WholeOrStreamed<Value>> {
    if request.n.is_some_and(|n| n != 1) || !request.tools.is_empty() {
        return Err(Error::invalid("A flow gives one answer and calls no tools. Leave `n` and `tools` out."));
    }
    let messages = request.messages.into_iter().map(ChatTurn::message).collect::<Result<_>>()?;
    let turn = prediction::complete(app, caller, &request.model, messages).await?;
    // It is the answer's message id, so that an application can rate what it was told.
    let head = json!({"id": turn.message_id, "created": app.now().utc().timestamp(), "model": request.model});
    let object = move |kind: &str, choices: Value, usage: Value| {
        let mut object = head.clone();
        (object["object"], object["choices"], object["usage"]) = (json!(kind), choices, usage);
        object
    };
    if request.stream != Some(true) {
        let answer = turn.run(app, None).await?;
        let choice = json!({"index": 0, "message": {"role": "assistant", "content": answer.text}, "finish_reason": finish(&answer)});
        return Ok(WholeOrStreamed::Whole(object("chat.completion", json!([choice]), usage(answer.execution.spent()))));
    }
    let wants_usage = request.stream_options.is_some_and(|options| options["include_usage"] == true);
    let chunk = move |choices: Value, usage: Value| object("chat.completion.chunk", choices, usage).to_string();
    let delta = |delta: Value, finish: Option<&str>| json!([{"index": 0, "delta": delta, "finish_reason": finish}]);
    let opening = stream::iter([chunk(delta(json!({"role": "assistant", "content": ""}), None), Value::Null)]);
    let rest = pieces(app, turn).flat_map(move |piece| {
        stream::iter(match piece {
            Piece::Token(token) => vec![chunk(delta(json!({"content": token}), None), Value::Null)],
            Piece::End(answer) => match *answer {
                Ok(answer) => {
                    let counted = wants_usage.then(|| chunk(json!([]), usage(answer.execution.spent())));
                    let last = chunk(delta(json!({}), Some(finish(&answer))), Value::Null);
                    [last].into_iter().chain(counted).chain(["[DONE]".to_owned()]).collect()
                }
                Err(error) => vec![json!({"error": error.for_openai()}).to_string()],
            },
        })
    });
    Ok(WholeOrStreamed::Streamed(Events(opening.chain(rest).boxed())))
}

fn finish(answer: &Answer) -> &'static str {
    if answer.execution.steps.last().is_some_and(|step| step.truncated) { "length" } else { "stop" }
}

fn usage(usage: Usage) -> Value {
    let counts = |total| json!({"prompt_tokens": usage.input_tokens, "completion_tokens": usage.output_tokens, "total_tokens": total});
    usage.total_tokens().map(counts).unwrap_or_default()
}

pub(super) async fn models(app: App, who: Result<Actor>) -> ForOpenai<Json<Value>> {
    let model = |flow: evalgate_store::ServedFlow| json!({"id": flow.id, "object": "model", "created": flow.created.utc().timestamp(), "owned_by": "evalgate", "name": flow.name});
    let flows = async { prediction::models(&app, &who?).await }.await;
    ForOpenai(
        flows.map(|flows| Json(json!({"object": "list", "data": flows.into_iter().map(model).collect::<Vec<_>>()}))),
    )
}

impl<T: IntoResponse> IntoResponse for ForOpenai<T> {
    fn into_response(self) -> Response {
        self.0.map(T::into_response).unwrap_or_else(|error| {
            let addition = error.for_openai();
            error.reply(Some(addition))
        })
    }
}

impl<T: Describe> Describe for ForOpenai<T> {
    fn describe(operation: &mut Operation, schemas: &mut Schemas) {
        T::describe(operation, schemas);
    }
}
