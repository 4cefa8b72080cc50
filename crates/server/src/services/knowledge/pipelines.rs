//! Runs a pipeline's Live version, and makes what it fetched the next snapshot of its knowledge base.

use evalgate_core::execution::StepRecord;
use evalgate_engine::pipeline;
use evalgate_store::{KnowledgeBase, Snapshot};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Edit, add, save};
use crate::access::Actor;
use crate::app::App;
use crate::error::ErrorCode;
use crate::permissions::Permission;
use crate::services::catalog::{self, Connections, LIVE, Verb, content};
use crate::services::usage::{self, Purpose};
use crate::{Error, Result};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PipelineRun {
    /// If a step broke, the knowledge is as it was.
    error: Option<String>,
    steps: Vec<StepRecord>,
    knowledge_id: Option<String>,
}

pub async fn run(app: &App, who: &Actor, id: &str) -> Result<PipelineRun> {
    let db = app.db();
    let flow = catalog::open_flow(&db, who, id, Verb::Update).await?;
    who.need(Permission::KnowledgeCreate).and(who.need(Permission::KnowledgeUpdate))?;
    let definition = content::flow(&catalog::content_at(&db, &flow, LIVE).await?)?;
    if !definition.is_pipeline() {
        return Err(Error::invalid("This flow is not a pipeline."));
    }
    usage::admit(app, &who.workspace, &definition).await?;
    let models = Connections::of(app, &db, &who.workspace).await?.models;
    let (execution, filled) = pipeline::run(&definition, &models, app.config.timeout).await;
    usage::charge(app, (&flow).into(), Purpose::Live, execution.spent_by_model()).await;
    let mut report =
        PipelineRun { error: execution.failure.map(|it| it.message), steps: execution.steps, knowledge_id: None };
    let Some(filled) = filled else { return Ok(report) };
    let tx = app.begin().await?;
    let mut base =
        match tx.every::<KnowledgeBase>(&who.workspace).await?.into_iter().find(|base| base.name == filled.base) {
            Some(base) => base,
            None => add(app, &tx, who, Some(&filled.base)).await?,
        };
    let held = tx.find::<Snapshot>(&who.workspace, &base.snapshot_id).await?.map(|it| it.sources.0).unwrap_or_default();
    if let Some(name) = held.keys().find(|name| !name.contains("://")) {
        let message = format!(
            "A pipeline replaces all of its base, and {} holds `{name}`, which was added by hand. Remove that, or index into another base.",
            base.name
        );
        return Err(Error::conflict(ErrorCode::BaseInUse, message));
    }
    let edit = Edit {
        replaces: true,
        add: filled.sources,
        remove: Vec::new(),
        splitting: Some(filled.splitting),
        restore: None,
    };
    save(app, &tx, who, &mut base, edit).await?;
    if let Some((key, vectors)) = &filled.vectors {
        catalog::store_embeddings(app, &tx, &who.workspace, &base.snapshot_id, key, vectors).await?;
    }
    tx.commit().await?;
    report.knowledge_id = Some(base.id);
    Ok(report)
}
