//! Tests a connection with the smallest call that shows it to work.

use std::time::Duration;

use evalgate_core::case::Message;
use evalgate_core::connection::{ModelRef, Provider, Task};
use evalgate_core::text;
use evalgate_models::{CallError, ChatRequest, Clock, Connection, ServiceRequest, Tokens};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::Actor;
use crate::app::App;
use crate::permissions::Permission;
use crate::services::catalog::{self, Connections, Opened};
use crate::services::usage::{self, Payer, Purpose};
use crate::{Error, Result, input};

const PATIENCE: Duration = Duration::from_secs(30);
const GREETING: &str = "Say OK.";
/// The least that every provider accepts.
const REPLY_TOKENS: u32 = 16;

#[derive(Deserialize, ToSchema)]
pub struct Probe {
    /// Its name at the provider. Without one, the provider is only asked for its list of models.
    model: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct ProbeResult {
    ok: bool,
    message: String,
}

pub async fn test(app: &App, who: &Actor, id: &str, probe: Probe) -> Result<ProbeResult> {
    who.need_any(&[Permission::CredentialsCreate, Permission::CredentialsUpdate])?;
    let credential = catalog::usable_credential(&app.db(), who, id).await?;
    let mut sealed = Opened::of(app, &credential).await?.sealed.clone();
    // Someone is waiting, and the first failure is what they want to see.
    sealed.spec.retries = Some(0);
    let connection = Opened::new(app, &credential.name, sealed)?.connection;
    let clock = &mut Clock::new(PATIENCE.min(app.config.timeout));
    let outcome = match (connection.provider(), input::filled(probe.model)) {
        (Provider::Smtp, _) => {
            connection.greet_mail_server(clock).await.map(|()| "The mail server answered. Nothing was sent.".into())
        }
        (Provider::Http, _) => get(&connection, "", clock).await.map(|_| "The service answered.".into()),
        (_, Some(model)) => {
            let model = ModelRef { connection: credential.name, name: input::name(Some(&model), "A model's")? };
            usage::admit_call(app, &who.workspace).await?;
            let called = call_model(&connection, &model.name, clock).await;
            if let Ok(tokens) = called {
                charge(app, who, &model, tokens).await?;
            }
            called.map(|_| format!("{} answered.", model.name))
        }
        (provider, None) if provider.can(Task::Chat) => return Ok(list_models(&connection, clock).await),
        (provider, None) => {
            return Err(Error::invalid(format!("To test a {} connection, name a `model`.", provider.name())));
        }
    };
    Ok(outcome.map_or_else(ProbeResult::from, |message| ProbeResult { ok: true, message }))
}

async fn charge(app: &App, who: &Actor, model: &ModelRef, tokens: Tokens) -> Result<()> {
    let spent = Connections::of(app, &app.db(), &who.workspace).await?.models.tariff(model).usage(tokens);
    let payer = Payer { workspace: &who.workspace, flow_id: "connection-tests", flow_name: "Connection tests" };
    usage::charge(app, payer, Purpose::Evaluation, [(model.to_string(), spent)].into()).await;
    Ok(())
}

impl From<CallError> for ProbeResult {
    fn from(error: CallError) -> Self {
        Self { ok: false, message: format!("The test failed: {}", text::one_line(&error.message, 500)) }
    }
}

async fn list_models(connection: &Connection, clock: &mut Clock) -> ProbeResult {
    let reply = match get(connection, "models", clock).await {
        Ok(reply) => serde_json::from_str::<serde_json::Value>(&reply).unwrap_or_default(),
        Err(error) => return error.into(),
    };
    match reply["data"].as_array().or(reply["models"].as_array()) {
        Some(_) => ProbeResult { ok: true, message: "The provider listed its models. Name one to test it too.".into() },
        None => ProbeResult { ok: false, message: "The reply is no list of models. Is the address right?".into() },
    }
}

async fn get(connection: &Connection, path: &str, clock: &mut Clock) -> std::result::Result<String, CallError> {
    connection
        .call(&ServiceRequest { method: "GET".into(), url: path.into(), headers: Vec::new(), body: None }, clock)
        .await
}

/// A name does not say what a model is for, so each task is tried while the provider turns the request itself down.
async fn call_model(connection: &Connection, model: &str, clock: &mut Clock) -> std::result::Result<Tokens, CallError> {
    let mut tasks = [Task::Chat, Task::Embed, Task::Rerank].into_iter().filter(|task| connection.can(*task));
    let first = perform(connection, model, tasks.next().unwrap_or(Task::Chat), clock).await;
    if first.as_ref().is_err_and(|error| matches!(error.status, Some(400 | 403 | 404 | 422 | 500 | 501))) {
        for task in tasks {
            if let Ok(tokens) = perform(connection, model, task, clock).await {
                return Ok(tokens);
            }
        }
    }
    first
}

async fn perform(
    connection: &Connection,
    model: &str,
    task: Task,
    clock: &mut Clock,
) -> std::result::Result<Tokens, CallError> {
    Ok(match task {
        Task::Chat => {
            let model = model.to_owned();
            let messages = vec![Message::user(GREETING)];
            let request = ChatRequest { model, messages, max_tokens: Some(REPLY_TOKENS), ..ChatRequest::default() };
            connection.chat(&request, clock, None).await?.tokens
        }
        Task::Embed => connection.embed(model, &[GREETING], clock).await?.1,
        Task::Rerank => connection.rerank(model, (GREETING, &[GREETING.to_owned()]), 1, clock).await?.1,
    })
}
