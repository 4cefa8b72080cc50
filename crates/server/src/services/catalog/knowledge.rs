//! A snapshot made ready to search. It is built once, and its embeddings are paid for once.

use std::sync::Arc;

use evalgate_core::connection::Task;
use evalgate_core::knowledge::{Knowledge, Vectors};
use evalgate_core::text;
use evalgate_engine::Models;
use evalgate_engine::flow::Runnable;
use evalgate_store::{Db, Embeddings, KnowledgeBase, Pinned, Snapshot, Tx, new_id};

use crate::app::App;
use crate::{Error, Result};

pub async fn index(app: &App, workspace: &str, snapshot_id: &str) -> Result<Arc<Knowledge>> {
    let build = async {
        let db = app.db();
        let snapshot: Snapshot = db.find(workspace, snapshot_id).await?.ok_or_else(|| Error::not_found("Snapshot"))?;
        let sources = db.sources(&snapshot).await?;
        let stored = db.embeddings(&snapshot).await?;
        let assemble = move || {
            let knowledge = Knowledge::split(sources, *snapshot.splitting);
            for (key, vectors) in stored.iter().filter_map(|it| Some((&it.key, Vectors::from_bytes(&it.vectors)?))) {
                knowledge.restore(key, vectors);
            }
            knowledge
        };
        Ok(tokio::task::spawn_blocking(assemble).await?)
    };
    app.indexes.get(snapshot_id, build).await
}

/// Stores the embeddings that running a flow has made. They can be made again, so a failure is only logged.
pub async fn keep_embeddings(
    app: &App,
    workspace: &str,
    pinned: Option<&Pinned>,
    runnable: &Runnable,
    models: &Models,
) {
    let Some((pinned, knowledge)) = pinned.zip(runnable.knowledge.as_ref()) else { return };
    let embedders = runnable.flow.tasks().filter(|(_, task)| *task == Task::Embed);
    for key in embedders.filter_map(|(model, _)| models.embeddings_key(model).ok()).collect::<Vec<_>>() {
        let vectors = knowledge.embeddings(&key).lock().await.clone();
        let keep = async {
            let tx = app.begin().await?;
            store_embeddings(app, &tx, workspace, &pinned.snapshot_id, &key, &vectors).await?;
            Result::Ok(tx.commit().await?)
        };
        if vectors.len() == knowledge.passages().len()
            && let Err(error) = keep.await
        {
            tracing::error!(cause = error.message, "embeddings could not be stored");
        }
    }
}

pub async fn store_embeddings(
    app: &App,
    tx: &Tx,
    workspace: &str,
    snapshot_id: &str,
    key: &str,
    vectors: &Vectors,
) -> Result<()> {
    if !tx.has_embeddings(workspace, snapshot_id, key).await? {
        let workspace_id = workspace.to_owned();
        let snapshot_id = snapshot_id.to_owned();
        let key = key.to_owned();
        tx.insert(&Embeddings {
            id: new_id(),
            created: app.now(),
            workspace_id,
            snapshot_id,
            key,
            vectors: vectors.to_bytes(),
        })
        .await?;
    }
    Ok(())
}

/// The current snapshot of the base that a flow names.
pub async fn pin(db: &Db, workspace: &str, name: &str) -> Result<Pinned> {
    let bases = db.every::<KnowledgeBase>(workspace).await?;
    let base = bases.iter().find(|base| base.name == name || base.id == name).ok_or_else(|| {
        Error::invalid(text::unknown("knowledge base", name, &bases.iter().map(|base| &base.name).collect::<Vec<_>>()))
    })?;
    Ok(pinned(current_snapshot(db, base).await?))
}

pub fn pinned(snapshot: Snapshot) -> Pinned {
    Pinned { base_id: snapshot.base_id, snapshot_id: snapshot.id, hash: snapshot.hash }
}

pub async fn current_snapshot(db: &Db, base: &KnowledgeBase) -> Result<Snapshot> {
    db.find(&base.workspace_id, &base.snapshot_id).await?.ok_or_else(|| Error::not_found("Snapshot"))
}
