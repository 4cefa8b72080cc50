//! Real use of a flow: asking it, and the messages, executions and ratings that this leaves.

pub mod completion;
pub mod erasing;
pub mod feedback;
pub mod history;
pub mod prediction;
mod recorder;
pub mod search;
mod turn;

use evalgate_store::ServedFlow;

pub use self::recorder::Recorder;
pub use self::turn::{Answer, Chat, Turn};
use super::catalog::chats::{ANSWER, ChatRole, EXTERNAL, PUBLIC, USER};
use super::catalog::{FlowType, Verb};
use super::find;
use crate::access::{Caller, Identity};
use crate::app::App;
use crate::{Error, Result};

/// A flow that the caller may use, and whether they are a stranger to its workspace.
pub struct Admitted {
    flow: ServedFlow,
    is_stranger: bool,
}

/// A public flow admits anyone, at a limited rate. Any other needs a key of its workspace, or a member who may view it.
pub async fn admit(app: &App, caller: Caller, flow_id: &str) -> Result<Admitted> {
    let member = async {
        let who = caller.actor?;
        let name = format!("{} {flow_id}", who.workspace);
        let flow: ServedFlow = app.memo.get(name, find(&app.db(), &who, "Flow", flow_id)).await?;
        if matches!(who.identity, Identity::User { .. }) {
            who.need(FlowType::of(&flow)?.permission(Verb::View))?;
        }
        match (&flow.api_key_id, &who.identity) {
            (None, _) => Ok(flow),
            (Some(wanted), Identity::Key { id, .. }) if id == wanted => Ok(flow),
            (Some(_), _) => Err(Error::forbidden("This flow answers only to the API key that is set on it.")),
        }
    };
    let refusal = match member.await {
        Ok(flow) => return Ok(Admitted { flow, is_stranger: false }),
        Err(refusal) => refusal,
    };
    let public = async { app.db().public_flow(flow_id).await?.ok_or(refusal) };
    let flow = app.memo.get(format!("public {flow_id}"), public).await?;
    let key = format!("public {flow_id} {}", caller.address);
    app.throttle.admit(&key, app.config.public_requests_per_minute, 60, app.now()).await?;
    Ok(Admitted { flow, is_stranger: true })
}
