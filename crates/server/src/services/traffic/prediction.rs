//! Turns each way of asking a flow into the case that it runs.

use std::sync::Arc;

use evalgate_core::case::{Case, Message, Role};
use evalgate_core::execution::Execution;
use evalgate_core::flow::Start;
use evalgate_core::{redact, text};
use evalgate_engine::flow::Mode;
use evalgate_store::{ChatMessage, MessageFilter, new_id};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::{Admitted, Chat, Turn};
use crate::access::Actor;
use crate::app::App;
use crate::services::catalog::chats::REMEMBERED;
use crate::services::catalog::{self, Connections, DRAFT, FlowType, LIVE, Verb, content};
use crate::services::usage::{self, Purpose};
use crate::{Error, Result, input};

/// Parts of the names of headers that differ from call to call, or describe only the way here.
const VOLATILE: &[&str] = &[
    "accept-",
    "cf-",
    "connection",
    "content-length",
    "csrf",
    "date",
    "delivery",
    "forwarded",
    "host",
    "idempotency",
    "nonce",
    "real-ip",
    "request-id",
    "sec-",
    "signature",
    "timestamp",
    "trace",
    "transfer-",
    "user-agent",
    "via",
    "webhook-id",
    "auth",
    "key",
    "hmac",
    "jwt",
];

/// Fields that are null or unknown are ignored.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Prediction {
    pub question: Option<String>,
    /// The question continues that chat.
    pub chat_id: Option<String>,
    /// Earlier turns, which come before those that the chat remembers.
    #[serde(default, deserialize_with = "input::list")]
    pub history: Vec<HistoryItem>,
    pub streaming: Option<bool>,
    /// A flow that starts with a form takes its fields as variables.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    pub form: Option<Map<String, Value>>,
    pub override_config: Option<OverrideConfig>,
    /// The server refuses this unless it is empty.
    #[serde(default)]
    #[schema(value_type = Vec<String>, max_items = 0)]
    pub uploads: Vec<Value>,
}

#[serde_with::skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OverrideConfig {
    pub session_id: Option<String>,
    #[schema(value_type = HashMap<String, Value>)]
    pub vars: Map<String, Value>,
}

/// An earlier turn has `role` and `content`, or `type` and `message`. Some clients send all four, with nulls.
#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
pub struct HistoryItem {
    #[schema(value_type = Option<String>, examples("user", "assistant", "userMessage", "apiMessage"))]
    pub role: Option<Role>,
    #[serde(rename = "type")]
    #[schema(value_type = Option<String>, examples("userMessage", "apiMessage"))]
    pub kind: Option<Role>,
    pub content: Option<String>,
    pub message: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct DraftAnswer {
    text: Option<String>,
    error: Option<String>,
    execution: Execution,
}

impl Prediction {
    fn case(self, start: Start) -> Result<Case> {
        if !self.uploads.is_empty() {
            return Err(Error::invalid("Flows take text only. Leave `uploads` out."));
        }
        let turn = |item: HistoryItem| {
            Some(Message { role: item.role.or(item.kind)?, content: item.content.or(item.message)? })
        };
        let history = self.history.into_iter().map(turn).collect::<Option<_>>();
        let history =
            history.ok_or_else(|| Error::invalid("Each item of `history` needs a `role` and its `content`."))?;
        let form = self.form.filter(|form| !form.is_empty());
        let lines = form.iter().flatten().map(|(name, value)| format!("{name}: {}", text::of_json(value)));
        let input = match (input::filled(self.question), start) {
            (_, Start::Form) if form.is_none() => {
                return Err(Error::invalid("This flow starts with a form. Send `form`."));
            }
            (Some(question), _) => question,
            (None, Start::Form) => lines.collect::<Vec<_>>().join("\n"),
            (None, _) => return Err(Error::invalid("`question` is required.")),
        };
        let vars =
            self.override_config.into_iter().flat_map(|config| config.vars).chain(form.into_iter().flatten()).collect();
        checked(Case { input, vars, history, ..Case::default() })
    }
}

pub(super) fn checked(case: Case) -> Result<Case> {
    input::cell("question", &case.input)?;
    input::cell("history", &json!(case.history).to_string())?;
    input::cell("form", &json!(case.vars).to_string())?;
    Ok(case)
}

pub async fn ask(app: &App, admitted: Admitted, request: Prediction) -> Result<Turn> {
    let mut turn = Turn::new(app, admitted).await?;
    turn.need_start(&[Start::Chat, Start::Form])?;
    let session_id = request.override_config.as_ref().and_then(|config| config.session_id.clone());
    let (chat, earlier) = recall(app, &turn, input::filled(request.chat_id.clone()), input::filled(session_id)).await?;
    turn.case = request.case(turn.start())?;
    turn.chat = Some(chat);
    turn.remember(app, &earlier).await?;
    Ok(turn)
}

/// The chat, and the latest messages of its session with the oldest first.
async fn recall(
    app: &App,
    turn: &Turn,
    chat_id: Option<String>,
    mut session_id: Option<String>,
) -> Result<(Chat, Vec<ChatMessage>)> {
    if chat_id.iter().chain(&session_id).any(|id| id.len() > 200 || id.contains(char::is_control)) {
        return Err(Error::invalid("`chatId` and `sessionId` can be at most 200 characters, on one line."));
    }
    let db = app.db();
    let flow = &turn.flow;
    let newest =
        MessageFilter { newest_first: true, chat_type: Some(turn.chat_type().to_owned()), ..MessageFilter::default() };
    if session_id.is_none() && chat_id.is_some() {
        let last =
            db.first_messages(flow, &MessageFilter { chat_id: chat_id.clone(), ..newest.clone() }, 1).await?.pop();
        session_id = last.and_then(|last| last.session_id);
    }
    let mut earlier = Vec::new();
    if session_id.is_some() {
        earlier =
            db.first_messages(flow, &MessageFilter { session_id: session_id.clone(), ..newest }, REMEMBERED).await?;
    }
    earlier.reverse();
    let id = chat_id.unwrap_or_else(new_id);
    Ok((Chat { session_id: session_id.unwrap_or_else(|| id.clone()), id }, earlier))
}

/// The body is the input. `vars` has it as `body`, read as JSON if it is that, beside `headers` and `query`.
/// Credentials and volatile headers reach neither the flow nor its record, so a replay is the same request.
pub async fn call_webhook(
    app: &App,
    admitted: Admitted,
    [mut headers, mut query]: [Map<String, Value>; 2],
    body: String,
) -> Result<Turn> {
    let mut turn = Turn::new(app, admitted).await?;
    turn.need_start(&[Start::Webhook])?;
    headers.retain(|name, _| !redact::is_secret_name(name) && !VOLATILE.iter().any(|part| name.contains(part)));
    query.retain(|name, _| !redact::is_secret_name(name) && !["key", "sig", "signature"].contains(&name.as_str()));
    input::cell("question", &body)?;
    let parsed = evalgate_core::document::Node::from_json(&body, 1).map_or_else(|_| json!(body), |node| node.to_json());
    let vars = [("body", parsed), ("headers", headers.into()), ("query", query.into())];
    turn.case = checked(Case {
        input: body,
        vars: vars.into_iter().map(|(name, it)| (name.into(), it)).collect(),
        ..Case::default()
    })?;
    Ok(turn)
}

/// The test chat. It runs the draft, or Live if there is none, as a test: no effects, no reserves, and no record.
pub async fn try_draft(app: &App, who: &Actor, flow_id: &str, request: Prediction) -> Result<DraftAnswer> {
    let db = app.db();
    let flow = catalog::open_flow(&db, who, flow_id, Verb::Update).await?;
    FlowType::of(&flow)?.refuse_questions()?;
    let version = catalog::content_at(&db, &flow, if flow.draft.is_some() { DRAFT } else { LIVE }).await?;
    let runnable = content::shared_runnable(app, &who.workspace, &version).await?;
    usage::admit(app, &who.workspace, &runnable.flow).await?;
    let case = Arc::new(request.case(runnable.flow.start)?);
    let models = Connections::of(app, &db, &who.workspace).await?.models;
    let (execution, fault) = runnable.execute(case, &models, Mode::Test { repeat: 0 }, app.config.timeout).await;
    usage::charge(app, (&flow).into(), Purpose::Evaluation, execution.spent_by_model()).await;
    catalog::keep_embeddings(app, &who.workspace, version.knowledge.as_ref(), &runnable, &models).await;
    Ok(DraftAnswer { text: execution.output.clone(), error: fault.map(|fault| fault.message), execution })
}
