//! One execution of Live, and its record.

use std::sync::Arc;
use std::time::SystemTime;

use axum::http::StatusCode;
use evalgate_core::case::Case;
use evalgate_core::execution::Execution;
use evalgate_core::flow::{Flow, Start};
use evalgate_core::transcript;
use evalgate_core::usage::Usage;
use evalgate_engine::Models;
use evalgate_engine::flow::{self, Mode, Runnable};
use evalgate_models::TokenSink;
use evalgate_store::{ChatMessage, Json, Pinned, Recording, Remembered, ServedFlow, Timestamp, new_ordered_id};

use super::recorder::Record;
use super::{ANSWER, Admitted, EXTERNAL, PUBLIC, USER};
use crate::app::App;
use crate::error::ErrorCode;
use crate::services::catalog::{self, Connections, FlowType, LIVE, chats, content};
use crate::services::usage::{self, Purpose};
use crate::telemetry::Subject;
use crate::{Error, Result};

pub struct Turn {
    pub(super) flow: ServedFlow,
    is_stranger: bool,
    live: Arc<Live>,
    runnable: Arc<Runnable>,
    pub case: Case,
    /// The messages that the end of the case's history came from, and where in the history they begin.
    remembered: Option<(Remembered, usize)>,
    /// The last turns of the history again, with their tool calls and files, and how many messages come before them.
    past: (usize, Vec<transcript::Message>),
    pub(super) caller: flow::Caller,
    /// What the answer will be stored under.
    pub message_id: String,
    /// Without one, only the execution is recorded.
    pub chat: Option<Chat>,
    /// The caller's client sends a request again after any 5xx, which helps only in an outage.
    pub(super) caller_retries: bool,
}

/// What all turns of a flow have in common, until something is changed.
struct Live {
    sha: String,
    knowledge: Option<Pinned>,
    compiled: Arc<Runnable>,
    models: Models,
}

#[derive(Clone)]
pub struct Chat {
    pub id: String,
    pub session_id: String,
}

pub struct Answer {
    pub text: String,
    pub message_id: String,
    pub execution_id: String,
    pub execution: Execution,
}

impl Live {
    async fn of(app: &App, flow: &ServedFlow) -> Result<Arc<Self>> {
        FlowType::of(flow)?.refuse_questions()?;
        let content = catalog::content_at(&app.db(), flow, LIVE).await?;
        Ok(Arc::new(Self {
            compiled: content::compiled(app, &content).await?,
            models: Connections::of(app, &app.db(), &flow.workspace_id).await?.models,
            knowledge: content.knowledge,
            sha: content.sha,
        }))
    }
}

impl Turn {
    pub async fn new(app: &App, Admitted { flow, is_stranger }: Admitted) -> Result<Self> {
        let live = app.memo.get(flow.id.clone(), Box::pin(Live::of(app, &flow))).await?;
        usage::admit(app, &flow.workspace_id, &live.compiled.flow).await?;
        Ok(Self {
            runnable: content::with_knowledge(app, &flow.workspace_id, live.compiled.clone(), live.knowledge.as_ref())
                .await?,
            remembered: None,
            past: (0, Vec::new()),
            caller: flow::Caller::default(),
            live,
            case: Case::default(),
            message_id: new_ordered_id(),
            chat: None,
            caller_retries: false,
            flow,
            is_stranger,
        })
    }

    /// For the server's own clock.
    pub async fn scheduled(app: &App, flow: ServedFlow) -> Result<Self> {
        let mut turn = Self::new(app, Admitted { flow, is_stranger: false }).await?;
        turn.case.input = turn.runnable.flow.schedule.as_ref().map(|it| it.input.clone()).unwrap_or_default();
        turn.need_start(&[Start::Schedule]).map(|()| turn)
    }

    pub(super) fn start(&self) -> Start {
        self.runnable.flow.start
    }

    pub(super) fn chat_type(&self) -> &'static str {
        if self.is_stranger { PUBLIC } else { EXTERNAL }
    }

    /// Adds a session's messages, the oldest first, to the case's history.
    pub(super) async fn remember(&mut self, app: &App, earlier: &[ChatMessage]) -> Result<()> {
        let Some((first, last)) = earlier.first().zip(earlier.last()) else { return Ok(()) };
        let session_id = first.session_id.clone().unwrap_or_default();
        let stretch =
            Remembered { session_id, chat_type: first.chat_type.clone(), first: first.number, last: last.number };
        self.remembered = Some((stretch, self.case.history.len()));
        if self.runnable.flow.tools().next().is_some() {
            self.set_past(self.case.history.len(), Box::pin(chats::history_with_calls(&app.db(), earlier)).await?);
        }
        self.case.history.extend(chats::history_of(earlier));
        Ok(())
    }

    pub(super) fn set_past(&mut self, history_before: usize, past: Vec<transcript::Message>) {
        self.past = (history_before, past);
    }

    pub(super) fn definition(&self) -> &Flow {
        &self.runnable.flow
    }

    pub(super) fn need_start(&self, starts: &[Start]) -> Result<()> {
        let way = match self.start() {
            start if starts.contains(&start) => return Ok(()),
            Start::Chat => "a chat message. Send a `question` to /api/v1/prediction",
            Start::Form => "a form. Send a `form` to /api/v1/prediction",
            Start::Webhook => "a webhook. Call it at /api/v1/webhook",
            Start::Schedule => "a schedule, and runs by itself",
        };
        Err(Error::invalid(format!("This flow starts with {way}.")))
    }

    /// The execution is recorded whether or not it gives an answer.
    pub async fn run(&self, app: &App, sink: Option<TokenSink<'_>>) -> Result<Answer> {
        let asked_at = app.now();
        let began = SystemTime::now();
        let case = Arc::new(self.case.clone());
        // An application is told which turns belong together, and not the id by which a caller can continue them.
        let session = self.chat.as_ref().map(|chat| (&self.flow.id, self.chat_type(), &chat.session_id));
        let chat = flow::Chat {
            session_id: session.map(|session| evalgate_core::hash::of(&session)),
            past: self.past.1.clone(),
            history_before_past: self.past.0,
            caller: self.caller.clone(),
        };
        let (execution, fault) =
            self.runnable.execute_in_chat(chat, case, &self.live.models, Mode::Live { sink }, app.config.timeout).await;
        let subject = Subject { workspace: &self.flow.workspace_id, flow_id: &self.flow.id, test: None };
        app.telemetry.executed(subject, &execution, began);
        usage::charge(app, (&self.flow).into(), Purpose::Live, execution.spent_by_model()).await;
        if app.network.is_closed() {
            usage::charge(app, (&self.flow).into(), Purpose::Live, cut_call(&execution).into_iter().collect()).await;
        }
        if !execution.indexing.is_empty() {
            let Live { knowledge: pinned, models, .. } = &*self.live;
            Box::pin(catalog::keep_embeddings(app, &self.flow.workspace_id, pinned.as_ref(), &self.runnable, models))
                .await;
        }
        let text = execution.output.clone().unwrap_or_default();
        let answer = Answer { text, message_id: self.message_id.clone(), execution_id: new_ordered_id(), execution };
        // A caller that tried again would repeat the effect.
        let has_acted = answer.execution.has_acted;
        self.record(app, asked_at, &answer)
            .await
            .map_err(|error| if has_acted { error.not_to_be_retried() } else { error })?;
        let Some(fault) = fault else { return Ok(answer) };
        if fault.lacks_a_value {
            let advice = "The flow needs a value that the request does not have";
            return Err(Error::invalid(if self.is_stranger {
                format!("{advice}.")
            } else {
                format!("{advice}: {}.", fault.message)
            }));
        }
        // The cause names models and hosts, and quotes them.
        let cause = match (self.is_stranger, has_acted) {
            (false, _) => &fault.message,
            (true, false) => "try again later",
            (true, true) => "a part of it was carried out",
        };
        let error =
            Error::new(StatusCode::BAD_GATEWAY, ErrorCode::FlowFailed, format!("The flow could not answer: {cause}"));
        Err(if has_acted || (self.caller_retries && !fault.is_outage()) { error.not_to_be_retried() } else { error })
    }

    async fn record(&self, app: &App, asked_at: Timestamp, answer: &Answer) -> Result<()> {
        let flow = &self.flow;
        let mut asked = self.case.clone();
        asked.history.truncate(self.remembered.as_ref().map_or(usize::MAX, |(_, start)| *start));
        let recording = Recording {
            id: answer.execution_id.clone(),
            created: asked_at,
            workspace_id: flow.workspace_id.clone(),
            flow_id: flow.id.clone(),
            version_sha: self.live.sha.clone(),
            start: content::start_name(self.start()).to_owned(),
            asked: Json(asked),
            remembered: self.remembered.clone().map(|(stretch, _)| Json(stretch)),
            body: Json(answer.execution.clone()),
        };
        let mut messages = Vec::new();
        if let Some(chat) = &self.chat {
            let question = ChatMessage {
                id: new_ordered_id(),
                created: asked_at,
                workspace_id: flow.workspace_id.clone(),
                flow_id: flow.id.clone(),
                number: 0,
                role: USER.to_owned(),
                chat_type: self.chat_type().to_owned(),
                chat_id: chat.id.clone(),
                session_id: Some(chat.session_id.clone()),
                memory_type: None,
                recording_id: Some(recording.id.clone()),
                content: self.case.input.clone(),
            };
            let reply = answer.execution.output.clone().map(|content| ChatMessage {
                id: answer.message_id.clone(),
                created: app.now(),
                role: ANSWER.to_owned(),
                content,
                ..question.clone()
            });
            messages.extend([question].into_iter().chain(reply));
        }
        app.recorder.store(app, Record { recording, messages }).await
    }
}

/// The call that a stopping server cut short. The provider charges for it, and has not said how much.
fn cut_call(execution: &Execution) -> Option<(String, Usage)> {
    let step =
        execution.steps.last().filter(|step| step.error.is_some() && step.attempts > 0 && step.usage.is_empty())?;
    let usage = Usage { input_tokens: None, output_tokens: None, cost_usd: None, calls: 1, cached_calls: 0 };
    Some((step.model.clone()?, usage))
}
