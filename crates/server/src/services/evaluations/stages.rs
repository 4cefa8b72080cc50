//! Which stages of a flow can be compared, and with which of the workspace's models.

use std::collections::BTreeSet;

use evalgate_core::connection::{ModelRef, Price, Task};
use evalgate_core::evaluator::Type;
use evalgate_core::stage::Stage;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::Result;
use crate::access::Actor;
use crate::app::App;
use crate::paging::Listing;
use crate::services::catalog::{self, Connections, FlowType, LIVE, Verb, content};

#[derive(Deserialize, IntoParams)]
pub struct AtVersion {
    /// The version is `live` (the default), `draft` or a sha.
    version: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct StageView {
    stage: Stage,
    /// Why this flow, or this workspace, cannot run it.
    unavailable: Option<String>,
    /// These connections can run the stage. Any of their models may be named.
    connections: Vec<String>,
    /// These are their models that the workspace's Live flows use for such work, or that have a price.
    models: Vec<String>,
    /// A stage that stops before the answer is scored only by evaluators of this type.
    only_evaluator_type: Option<Type>,
}

pub async fn list(app: &App, who: &Actor, id: &str, query: AtVersion) -> Result<Listing<StageView>> {
    let db = app.db();
    let flow = catalog::open_flow(&db, who, id, Verb::View).await?;
    let definition = content::flow(&catalog::content_at(&db, &flow, query.version.as_deref().unwrap_or(LIVE)).await?)?;
    let connections = Connections::of(app, &db, &who.workspace).await?.models;
    let mut in_use = vec![definition.clone()];
    for other in db.every(&who.workspace).await? {
        if who.can(FlowType::of(&other)?.permission(Verb::View)) {
            in_use.extend(db.live(&other).await?.map(|live| content::flow(&live.content)).transpose()?);
        }
    }
    let used: Vec<_> =
        in_use.iter().flat_map(|flow| flow.tasks().chain(flow.reserves().map(|it| (it, Task::Chat)))).collect();
    let unused = connections.prices.iter().filter(|(priced, _)| used.iter().all(|(model, _)| model != priced));
    let task_of = |model: &ModelRef, price: &Price| match connections.connections.get(&model.connection) {
        Some(connection) if !connection.can(Task::Chat) => Task::Rerank,
        // Only a model that writes nothing charges for input alone.
        _ if price.output == 0.0 && price.input > 0.0 => Task::Embed,
        _ => Task::Chat,
    };
    let known: Vec<_> =
        unused.map(|(model, price)| (model, task_of(model, price))).chain(used.iter().copied()).collect();
    let view = |stage: Stage| {
        let able = connections.connections.iter().filter(|(_, connection)| connection.can(stage.task()));
        let connections: Vec<String> = able.map(|(name, _)| name.clone()).collect();
        let models =
            known.iter().filter(|(model, task)| *task == stage.task() && connections.contains(&model.connection));
        let models = models.map(|(model, _)| model.to_string()).collect::<BTreeSet<_>>().into_iter().collect();
        let unconnected =
            connections.is_empty().then(|| "No connection of this workspace can run this stage.".to_owned());
        StageView {
            stage,
            unavailable: stage.check(&definition).err().or(unconnected),
            connections,
            models,
            only_evaluator_type: stage.only_evaluator(),
        }
    };
    Ok(Listing::Whole(Stage::ALL.map(view).into()))
}
