//! A snapshot made ready to search. It is built once, and its embeddings are paid for once.

use std::sync::Arc;

use evalgate_core::connection::Task;
use evalgate_core::knowledge::{Knowledge, Vectors};
use evalgate_engine::Models;
use evalgate_engine::flow::Runnable;
use evalgate_store::{Embeddings, Pinned, Snapshot, Tx, new_id};

use crate::app::App;
use crate::{Error, Result};

pub async fn index(app: &App, workspace: &str, snapshot_id: &str) -> Result<Arc<Knowledge>> {
    let build = async {
        let db = app.db();
        let snapshot: Snapshot = db.find(workspace, snapshot_id).await?.ok_or_else(|| Error::not_found("Snapshot"))?;
        let (sources, stored) = (db.sources(&snapshot).await?, db.embeddings(&snapshot).await?);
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
            store(app, &tx, workspace, &pinned.snapshot_id, &key, &vectors).await?;
            Result::Ok(tx.commit().await?)
        };
        if vectors.len() == knowledge.passages().len()
            && let Err(error) = keep.await
        {
            tracing::error!(cause = error.message, "embeddings could not be stored");
        }
    }
}

pub(super) async fn store(
    app: &App,
    tx: &Tx,
    workspace: &str,
    snapshot_id: &str,
    key: &str,
    vectors: &Vectors,
) -> Result<()> {
    if !tx.has_embeddings(workspace, snapshot_id, key).await? {
        let (workspace_id, snapshot_id, key) = (workspace.to_owned(), snapshot_id.to_owned(), key.to_owned());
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
