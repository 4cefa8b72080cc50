//! What a version is made of: a definition, and the snapshot of knowledge that goes with it.

use std::sync::Arc;

use evalgate_core::document::Node;
use evalgate_core::flow::{Flow, Start};
use evalgate_core::knowledge::Knowledge;
use evalgate_core::{Problem, hash, limits, redact};
use evalgate_engine::flow::Runnable;
use evalgate_store::{Content, Db, Pinned, ServedFlow};
use serde_json::{Value, json};

use super::{Connections, DRAFT, FlowType, LIVE, Timetable, Verb};
use crate::access::Actor;
use crate::app::App;
use crate::{Error, Result, input};

/// Takes the definition itself, or its JSON or YAML in a string.
pub fn parse(flow_data: &Value) -> Result<Flow> {
    read(flow_data).map_err(|problem| {
        if flow_data.is_string() { Error::from(problem) } else { input::without_line(problem) }.within("flowData")
    })
}

pub fn read(flow_data: &Value) -> std::result::Result<Flow, Problem> {
    let written = evalgate_core::text::of_json(flow_data);
    limits::get().cell_bytes.admit("the definition", written.len())?;
    let node = Node::from_json(&written, 1).or_else(|_| Node::from_yaml(&written))?;
    if node.get("nodes").or(node.get("edges")).is_some() {
        return Err(Problem::new(
            "This is a Flowise canvas, which Evalgate does not run. Keep it where it runs, and call it with an `http` step.",
        ));
    }
    node.read()
}

/// Checks that the workspace can run the flow, and pins its knowledge as that is now.
pub async fn build(app: &App, db: &Db, workspace: &str, kind: FlowType, flow: &Flow) -> Result<Content> {
    kind.refuse_steps()?;
    if flow.is_pipeline() != (kind == FlowType::Etl) {
        return Err(Error::invalid(
            "An ETL flow, and only an ETL flow, is made of `load`, `split`, `embed` and `index`.",
        ));
    }
    if flow.runs_a_command() {
        return Err(Error::invalid(
            "A `command` step runs only from the command line, never on a server. So do a `function` and a tool that is a program.",
        ));
    }
    if flow.start != Start::Chat && kind != FlowType::Agentflow {
        return Err(Error::invalid(format!("Only an AGENTFLOW can start with a {}.", start_name(flow.start))));
    }
    if let Some(schedule) = &flow.schedule {
        Timetable::new(&schedule.cron, schedule.timezone.as_deref())?.after(app.now())?;
    }
    Connections::of(app, db, workspace).await?.check_flow(flow)?;
    let knowledge = match &flow.knowledge {
        Some(name) => Some(super::pin(db, workspace, name).await?),
        None => None,
    };
    Ok(of(json!(flow), knowledge))
}

pub fn of(definition: Value, knowledge: Option<Pinned>) -> Content {
    let sha = hash::of(&(&definition, knowledge.as_ref().map(|pinned| &pinned.hash)));
    Content { sha, definition, knowledge }
}

/// An application's version is known only by its name, which stands in place of a hash.
pub fn of_revision(revision: &str) -> Result<Content> {
    let is_plain = !revision.contains(|c: char| c.is_whitespace() || c.is_control());
    if !is_plain || !(1..=200).contains(&revision.len()) || [LIVE, DRAFT].contains(&revision) {
        return Err(Error::invalid(
            "A revision has 1 to 200 characters and no space, and is not `live` or `draft`. Use a commit's hash.",
        ));
    }
    Ok(Content { sha: revision.to_owned(), definition: json!(Flow::without_steps()), knowledge: None })
}

pub fn flow(content: &Content) -> Result<Flow> {
    // This is the inherent function, which skips `Flow`'s checks: a version that was once accepted must still open.
    Ok(Flow::deserialize(&content.definition)?)
}

/// The definition as this caller may see it. Only the flow's editors see a credential that was typed into a header.
pub fn shown(who: &Actor, flow: &ServedFlow, mut definition: Value) -> Result<Value> {
    if !who.can(FlowType::of(flow)?.permission(Verb::Update)) {
        redact::step_headers(&mut definition);
    }
    Ok(definition)
}

pub async fn runnable(app: &App, workspace: &str, content: &Content) -> Result<Runnable> {
    let knowledge = knowledge(app, workspace, content.knowledge.as_ref()).await?;
    Ok(Runnable { flow: flow(content)?, knowledge, folder: None })
}

/// Spares live traffic the compiling of templates.
pub async fn shared_runnable(app: &App, workspace: &str, content: &Content) -> Result<Arc<Runnable>> {
    with_knowledge(app, workspace, compiled(app, content).await?, content.knowledge.as_ref()).await
}

/// The flow without its knowledge, so that keeping it never keeps an index in memory.
pub async fn compiled(app: &App, content: &Content) -> Result<Arc<Runnable>> {
    app.runnables
        .get(&content.sha, async { Ok(Runnable { flow: flow(content)?, knowledge: None, folder: None }) })
        .await
}

pub async fn with_knowledge(
    app: &App,
    workspace: &str,
    compiled: Arc<Runnable>,
    pinned: Option<&Pinned>,
) -> Result<Arc<Runnable>> {
    Ok(match knowledge(app, workspace, pinned).await? {
        None => compiled,
        knowledge => Arc::new(Runnable { flow: compiled.flow.clone(), knowledge, folder: None }),
    })
}

async fn knowledge(app: &App, workspace: &str, pinned: Option<&Pinned>) -> Result<Option<Arc<Knowledge>>> {
    match pinned {
        Some(pinned) => Box::pin(super::index(app, workspace, &pinned.snapshot_id)).await.map(Some),
        None => Ok(None),
    }
}

pub fn start_name(start: Start) -> &'static str {
    match start {
        Start::Chat => "chat",
        Start::Form => "form",
        Start::Webhook => "webhook",
        Start::Schedule => "schedule",
    }
}

pub fn refuse_dataset(start: Start) -> Result<()> {
    if start == Start::Chat {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "A dataset check asks each row as a chat message. This flow starts with a {}, so it cannot use a dataset.",
        start_name(start)
    )))
}
