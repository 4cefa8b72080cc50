//! Turns of clients that send the whole conversation each time, as OpenAI's do. They may bring tools and files.

use std::collections::HashMap;

use evalgate_core::attachment::Attachment;
use evalgate_core::case::Case;
use evalgate_core::flow::{Flow, Offer, Start, Step};
use evalgate_core::schema::Schema;
use evalgate_core::text;
use evalgate_core::transcript::{EndedBy, Message, Part, Role, ToolCall};
use evalgate_engine::flow;
use evalgate_store::{ChatMessage, Recording, ServedFlow, new_id};
use uuid::Uuid;

use super::prediction::checked;
use super::{Answer, Chat, Turn, admit};
use crate::access::{Actor, Caller};
use crate::app::App;
use crate::error::ErrorCode;
use crate::services::catalog::{self, FlowType, Verb};
use crate::{Error, Result};

/// A call's id begins with this where the flow's own tools ran before it.
const OWN_ID_PREFIX: &str = "eg";

/// What a client sends, in whichever protocol.
#[derive(Default)]
pub struct Conversation {
    pub messages: Vec<Message>,
    /// The files that the messages name.
    pub files: Vec<Attachment>,
    pub tools: Vec<Offer>,
    pub must_call: bool,
    pub schema: Option<Schema>,
}

/// `model` is a flow's id, or its name.
pub async fn begin(app: &App, caller: Caller, model: &str) -> Result<Turn> {
    let named = match &caller.actor {
        Ok(who) => flow_called(app, &who.workspace, model).await?,
        Err(_) => None,
    };
    let mut turn = Turn::new(app, admit(app, caller, named.as_deref().unwrap_or(model)).await?).await?;
    turn.need_start(&[Start::Chat])?;
    turn.caller_retries = true;
    let id = new_id();
    turn.chat = Some(Chat { session_id: id.clone(), id });
    Ok(turn)
}

async fn flow_called(app: &App, workspace: &str, model: &str) -> Result<Option<String>> {
    let read = async {
        let flow = catalog::flow_called(&app.db(), workspace, model).await?;
        flow.map(|flow| flow.id).ok_or_else(|| Error::not_found("Flow"))
    };
    match app.memo.get(format!("called {workspace} {model}"), read).await {
        Err(error) if error.code == ErrorCode::NotFound => Ok(None),
        found => found.map(Some),
    }
}

fn is_model(who: &Actor, flow: &ServedFlow) -> bool {
    FlowType::of(flow).is_ok_and(|kind| kind.refuse_questions().is_ok() && who.can(kind.permission(Verb::View)))
}

/// The flows that `begin` can name.
pub async fn models(app: &App, who: &Actor) -> Result<Vec<ServedFlow>> {
    let mut flows = app.db().every::<ServedFlow>(&who.workspace).await?;
    flows.retain(|flow| is_model(who, flow));
    Ok(flows)
}

pub async fn model(app: &App, who: &Actor, name: &str) -> Result<ServedFlow> {
    let flow = catalog::flow_called(&app.db(), &who.workspace, name).await?;
    flow.filter(|flow| is_model(who, flow)).ok_or_else(|| Error::not_found("Flow"))
}

impl Conversation {
    /// Refuses what the flow could not obey.
    fn check(&self, flow: &Flow) -> Result<()> {
        let steps: Vec<&Step> = flow.all_steps().collect();
        let last_model = steps.iter().rposition(|step| matches!(step, Step::Generate(_)));
        let asks_for_more = !self.tools.is_empty() || !self.files.is_empty() || self.schema.is_some();
        if last_model.is_none() && asks_for_more {
            return Err(Error::invalid(
                "This flow has no `generate` step, so it takes text only. Leave out tools, files and the format.",
            ));
        }
        let before = &steps[..last_model.unwrap_or(0)];
        if let Some(step) = before.iter().find(|step| step.effect().is_some()).filter(|_| !self.tools.is_empty()) {
            return Err(Error::invalid(format!(
                "This flow's step `{}` has an effect, which each tool result would repeat. Leave `tools` out.",
                step.label()
            )));
        }
        Ok(())
    }
}

impl Turn {
    /// An earlier answer of this flow, to a caller of the same kind.
    pub async fn earlier_answer(&self, app: &App, message_id: &str) -> Result<Option<ChatMessage>> {
        let found = app.db().find::<ChatMessage>(&self.flow.workspace_id, message_id).await?;
        Ok(found
            .filter(|it| it.flow_id == self.flow.id && it.chat_type == self.chat_type() && it.role == super::ANSWER))
    }

    pub async fn take(&mut self, app: &App, conversation: Conversation) -> Result<()> {
        conversation.check(self.definition())?;
        let Conversation { messages, files, tools, must_call, schema } = conversation;
        let mut earlier = self.with_own_calls(app, messages).await?;
        let asked_at = earlier.iter().rposition(|message| message.role == Role::User);
        let mut continuation = earlier.split_off(asked_at.map_or(0, |at| at + 1));
        let is_waiting = continuation.last().is_none_or(|last| last.role == Role::Tool);
        let has_content = |it: &Message| !text::is_blank(&it.said()) || it.files().next().is_some();
        let question = earlier.pop().filter(|last| is_waiting && has_content(last)).ok_or_else(|| {
            Error::invalid("The last of `messages` must be the user's, and have text, or be the result of a tool.")
        })?;
        earlier.extend(continuation.extract_if(.., |message| message.role == Role::System));
        let is_plain = files.is_empty() && earlier.iter().all(|message| message.role != Role::Tool);
        if !is_plain {
            // Only text can stand before messages with calls or files, so the instructions go first.
            earlier.sort_by_key(|message| message.role != Role::System);
        }
        let history = earlier.iter().filter_map(Message::as_history).collect();
        let (attachments, earlier_files) =
            files.into_iter().partition(|file| question.files().any(|it| it.hash == file.hash));
        self.case = checked(Case { input: question.said(), history, attachments, ..Case::default() })?;
        if !is_plain {
            let instructions =
                earlier.iter().filter(|it| it.role == Role::System).filter_map(Message::as_history).count();
            earlier.retain(|message| message.role != Role::System);
            self.set_past(instructions, earlier);
        }
        self.caller = flow::Caller { tools, must_call, schema, continuation, earlier_files };
        Ok(())
    }

    /// Puts back the calls of the flow's own tools, which the client never saw. The model would make them again.
    async fn with_own_calls(&self, app: &App, messages: Vec<Message>) -> Result<Vec<Message>> {
        let mut whole = Vec::new();
        let mut first_ids: HashMap<String, String> = HashMap::new();
        for mut message in messages {
            let leads_to = message.calls().next().and_then(|call| answer_behind(&call.id));
            if let Some(mut recorded) = self.recorded_messages(app, leads_to).await? {
                let handed_over = recorded.pop();
                let calls = handed_over.iter().flat_map(Message::calls).enumerate();
                first_ids
                    .extend(calls.map(|(index, call)| (own_id(leads_to.unwrap_or_default(), index), call.id.clone())));
                whole.extend(recorded);
            }
            for part in &mut message.parts {
                let id = match part {
                    Part::ToolCall(call) => &mut call.id,
                    Part::ToolResult(result) => &mut result.call_id,
                    _ => continue,
                };
                *id = first_ids.get(id).unwrap_or(id).clone();
            }
            whole.push(message);
        }
        Ok(whole)
    }

    async fn recorded_messages(&self, app: &App, answer_id: Option<Uuid>) -> Result<Option<Vec<Message>>> {
        let Some(id) = answer_id else { return Ok(None) };
        let Some(id) = self.earlier_answer(app, &id.to_string()).await?.and_then(|it| it.recording_id) else {
            return Ok(None);
        };
        Ok(app.db().find::<Recording>(&self.flow.workspace_id, &id).await?.map(|it| it.body.0.messages))
    }
}

impl Answer {
    /// The calls that the client is to run.
    pub fn calls(&self) -> Vec<ToolCall> {
        let messages = &self.execution.messages;
        let last = messages.last().filter(|_| self.execution.ended_by == EndedBy::ToolCall);
        let answer_id = Uuid::try_parse(&self.message_id).ok().filter(|_| messages.len() > 1);
        let named = |(index, call): (usize, &ToolCall)| ToolCall {
            id: answer_id.map_or_else(|| call.id.clone(), |id| own_id(id, index)),
            ..call.clone()
        };
        last.into_iter().flat_map(Message::calls).enumerate().map(named).collect()
    }
}

/// OpenAI takes ids of up to 40 characters.
fn own_id(answer_id: Uuid, index: usize) -> String {
    format!("{OWN_ID_PREFIX}{}{index}", answer_id.simple())
}

fn answer_behind(call_id: &str) -> Option<Uuid> {
    Uuid::try_parse(call_id.strip_prefix(OWN_ID_PREFIX)?.get(..32)?).ok()
}
