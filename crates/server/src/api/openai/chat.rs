//! Chat completions.

use evalgate_core::text;
use evalgate_core::transcript::ToolCall;
use evalgate_core::usage::Usage;
use futures::{StreamExt, stream};
use serde_json::json;

use super::types::{CalledFunction, ChatCall, ChatCompletion, Choice, Completion, FinishReason, Said, TokenUsage};
use super::{ForOpenai, is_cut_off};
use crate::access::Caller;
use crate::api::extract::Body;
use crate::api::prediction::{Piece, pieces};
use crate::api::reply::{Events, WholeOrStreamed};
use crate::app::App;
use crate::services::traffic::Answer;
use crate::services::traffic::completion::{self, Conversation};
use crate::{Error, Result};

pub(in crate::api) async fn complete(
    app: App,
    caller: Caller,
    body: Result<Body<Completion>>,
) -> ForOpenai<WholeOrStreamed<ChatCompletion>> {
    ForOpenai(async { answer(&app, caller, body?.0).await }.await)
}

async fn answer(app: &App, caller: Caller, request: Completion) -> Result<WholeOrStreamed<ChatCompletion>> {
    if request.n.is_some_and(|n| n != 1) || request.functions.is_some() {
        return Err(Error::invalid(
            "A flow gives one answer, and takes functions as `tools`. Leave `n` and `functions` out.",
        ));
    }
    let mut turn = completion::begin(app, caller, &request.model).await?;
    let mut conversation = Conversation::default();
    request.messages.into_iter().try_for_each(|message| conversation.add_item(message))?;
    conversation.offer(&request.tools.unwrap_or_default(), request.tool_choice.as_ref())?;
    conversation.hold_to(request.response_format.as_ref())?;
    turn.take(app, conversation).await?;
    let most_calls = if request.parallel_tool_calls == Some(false) { 1 } else { usize::MAX };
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
        let (tool_calls, finish_reason) = ending(&answer, most_calls);
        let content = Some(answer.text).filter(|text| tool_calls.is_none() || !text.is_empty());
        let message = Some(Said { content, tool_calls, ..Said::by_assistant() });
        let choices = vec![Choice { index: 0, message, delta: None, finish_reason: Some(finish_reason) }];
        return Ok(WholeOrStreamed::Whole(ChatCompletion { choices, usage: usage(answer.execution.spent()), ..head }));
    }

    let wants_usage = request.stream_options.is_some_and(|options| options.include_usage == Some(true.into()));
    let chunk = move |choices: Vec<Choice>, usage: Option<TokenUsage>| {
        json!(ChatCompletion { object: "chat.completion.chunk", choices, usage, ..head.clone() }).to_string()
    };
    let delta = |said: Said, finish_reason| vec![Choice { index: 0, message: None, delta: Some(said), finish_reason }];
    let opening = chunk(delta(Said { content: Some(String::new()), ..Said::by_assistant() }, None), None);
    let rest = pieces(app, turn).flat_map(move |piece| {
        stream::iter(match piece {
            Piece::Token(token) => vec![chunk(delta(Said { content: Some(token), ..Said::default() }, None), None)],
            Piece::End(answer) => match *answer {
                Ok(answer) => {
                    let (calls, finish_reason) = ending(&answer, most_calls);
                    let calls =
                        calls.map(|it| chunk(delta(Said { tool_calls: Some(it), ..Said::default() }, None), None));
                    let counted = wants_usage.then(|| chunk(Vec::new(), usage(answer.execution.spent())));
                    let last = chunk(delta(Said::default(), Some(finish_reason)), None);
                    calls.into_iter().chain([last]).chain(counted).chain(["[DONE]".to_owned()]).collect()
                }
                Err(error) => vec![json!({"error": error.for_openai()}).to_string()],
            },
        })
    });
    Ok(WholeOrStreamed::Streamed(Events::new(stream::iter([opening]).chain(rest))))
}

fn ending(answer: &Answer, most_calls: usize) -> (Option<Vec<ChatCall>>, FinishReason) {
    let written = |(ToolCall { id, name, arguments }, index)| ChatCall {
        index,
        id,
        kind: "function",
        function: CalledFunction { name, arguments: text::of_json(&arguments) },
    };
    let calls: Vec<ChatCall> = answer.calls().into_iter().take(most_calls).zip(0..).map(written).collect();
    match calls.is_empty() {
        false => (Some(calls), FinishReason::ToolCalls),
        true => (None, if is_cut_off(answer) { FinishReason::Length } else { FinishReason::Stop }),
    }
}

fn usage(usage: Usage) -> Option<TokenUsage> {
    Some(TokenUsage {
        prompt_tokens: usage.input_tokens?,
        completion_tokens: usage.output_tokens?,
        total_tokens: usage.total_tokens()?,
    })
}
