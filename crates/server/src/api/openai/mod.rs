//! OpenAI's chat completions, with a flow as the model.

mod types;

use axum::Json;
use axum::response::{IntoResponse, Response};
use evalgate_core::case::Message;
use evalgate_core::usage::Usage;
use futures::{StreamExt, stream};
use serde_json::json;
use utoipa::openapi::path::Operation;

use self::types::{
    ChatCompletion, ChatContent, ChatTurn, Choice, Completion, FinishReason, ListedModel, ModelList, Said, TokenUsage,
};
use super::describe::{Describe, Schemas};
use super::extract::Body;
use super::prediction::{Piece, pieces};
use super::reply::{Events, WholeOrStreamed};
use crate::access::{Actor, Caller};
use crate::app::App;
use crate::services::traffic::{Answer, prediction};
use crate::{Error, Result};

/// Adds to an error what OpenAI's clients read.
pub(super) struct ForOpenai<T>(Result<T>);

impl ChatTurn {
    fn message(self) -> Result<Message> {
        let content = match self.content {
            Some(ChatContent::Text(text)) => Some(text),
            Some(ChatContent::Parts(parts)) => {
                parts.into_iter().map(|part| part.text).collect::<Option<Vec<_>>>().map(|texts| texts.join("\n"))
            }
            None => None,
        };
        Ok(Message { role: self.role, content: content.ok_or_else(|| Error::invalid("Flows take text only."))? })
    }
}

pub(super) async fn complete(
    app: App,
    caller: Caller,
    body: Result<Body<Completion>>,
) -> ForOpenai<WholeOrStreamed<ChatCompletion>> {
    ForOpenai(async { answer(&app, caller, body?.0).await }.await)
}

async fn answer(app: &App, caller: Caller, request: Completion) -> Result<WholeOrStreamed<ChatCompletion>> {
    if request.n.is_some_and(|n| n != 1) || !request.tools.is_empty() {
        return Err(Error::invalid("A flow gives one answer and calls no tools. Leave `n` and `tools` out."));
    }
    let messages = request.messages.into_iter().map(ChatTurn::message).collect::<Result<_>>()?;
    let turn = prediction::complete(app, caller, &request.model, messages).await?;
    // It is the answer's message id, so that an application can rate what it was told.
    let head = ChatCompletion {
        id: turn.message_id.clone(),
        created: app.now().utc().timestamp(),
        model: request.model,
        object: "chat.completion",
        choices: Vec::new(),
        usage: None,
    };
    if request.stream != Some(true) {
        let answer = turn.run(app, None).await?;
        let choice = Choice::whole(answer.text.clone(), finish(&answer));
        let usage = usage(answer.execution.spent());
        return Ok(WholeOrStreamed::Whole(ChatCompletion { choices: vec![choice], usage, ..head }));
    }
    let wants_usage = request.stream_options.is_some_and(|options| options.include_usage == Some(true.into()));
    let chunk = move |choices: Vec<Choice>, usage: Option<TokenUsage>| {
        json!(ChatCompletion { object: "chat.completion.chunk", choices, usage, ..head.clone() }).to_string()
    };
    let delta = |said: Said, finish_reason| vec![Choice { index: 0, message: None, delta: Some(said), finish_reason }];
    let opening = stream::iter([chunk(delta(Said::by_assistant(String::new()), None), None)]);
    let rest = pieces(app, turn).flat_map(move |piece| {
        stream::iter(match piece {
            Piece::Token(token) => vec![chunk(delta(Said { role: None, content: Some(token) }, None), None)],
            Piece::End(answer) => match *answer {
                Ok(answer) => {
                    let counted = wants_usage.then(|| chunk(Vec::new(), usage(answer.execution.spent())));
                    let last = chunk(delta(Said::default(), Some(finish(&answer))), None);
                    [last].into_iter().chain(counted).chain(["[DONE]".to_owned()]).collect()
                }
                Err(error) => vec![json!({"error": error.for_openai()}).to_string()],
            },
        })
    });
    Ok(WholeOrStreamed::Streamed(Events(opening.chain(rest).boxed())))
}

fn finish(answer: &Answer) -> FinishReason {
    if answer.execution.steps.last().is_some_and(|step| step.truncated) {
        FinishReason::Length
    } else {
        FinishReason::Stop
    }
}

fn usage(usage: Usage) -> Option<TokenUsage> {
    Some(TokenUsage {
        prompt_tokens: usage.input_tokens?,
        completion_tokens: usage.output_tokens?,
        total_tokens: usage.total_tokens()?,
    })
}

pub(super) async fn models(app: App, who: Result<Actor>) -> ForOpenai<Json<ModelList>> {
    let model = |flow: evalgate_store::ServedFlow| ListedModel {
        id: flow.id,
        object: "model",
        created: flow.created.utc().timestamp(),
        owned_by: "evalgate",
        name: flow.name,
    };
    let flows = async { prediction::models(&app, &who?).await }.await;
    ForOpenai(flows.map(|flows| Json(ModelList { object: "list", data: flows.into_iter().map(model).collect() })))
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
