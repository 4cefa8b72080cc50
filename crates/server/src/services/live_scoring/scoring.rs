//! Draws live answers as they are recorded, and scores them later, so that no user waits for a judge.

use std::sync::Arc;

use evalgate_core::evaluator::Evaluator;
use evalgate_core::hash;
use evalgate_engine::Grader;
use evalgate_store::{Json, LiveScore, Recording, ServedFlow, Timestamp, Tx};
use futures::future::join_all;

use super::Setup;
use crate::app::App;
use crate::services::catalog::{self, Connections, FlowType, content};
use crate::services::usage::{self, Purpose};
use crate::{Result, backlog};

/// Belongs in the transaction that stores the recordings. A turn that broke is drawn like any other.
pub async fn draw(tx: &Tx, recordings: &[Recording], percent: i32) -> Result<()> {
    for recording in recordings.iter().filter(|_| rand::random_range(0..100) < percent) {
        tx.insert(&waiting(recording, recording.created, recording.created)).await?;
    }
    Ok(())
}

/// A trace is drawn by its id, so that a late span does not draw it anew.
pub fn is_drawn(trace_id: &str, percent: i32) -> bool {
    hash::short(trace_id) % 100 < percent.max(0) as u64
}

pub fn waiting(recording: &Recording, created: Timestamp, due: Timestamp) -> LiveScore {
    LiveScore {
        id: recording.id.clone(),
        created,
        workspace_id: recording.workspace_id.clone(),
        flow_id: recording.flow_id.clone(),
        version_sha: recording.version_sha.clone(),
        due: Some(due),
        evaluators: String::new(),
        result: None,
        scores: Json::default(),
    }
}

/// Does one batch. False if none was due.
pub async fn advance(app: &App) -> Result<bool> {
    if app.db().due_live_scores(app.now(), 1).await?.is_empty() {
        return Ok(false);
    }
    let tx = app.begin().await?;
    let mut batch = tx.due_live_scores(app.now(), app.config.run_concurrency as u64).await?;
    for waiting in &mut batch {
        waiting.due = Some(backlog::lease(app));
        tx.update(waiting).await?;
    }
    tx.commit().await?;

    let scored = join_all(batch.iter().map(|waiting| score(app, waiting))).await;
    let tx = app.begin().await?;
    let mut fault = None;
    for (waiting, scored) in batch.iter().zip(scored) {
        // Otherwise its lease ran out and another process has it, or its message was deleted.
        if tx.find::<LiveScore>(&waiting.workspace_id, &waiting.id).await?.is_some_and(|now| now.due == waiting.due) {
            match scored {
                Ok(Some(scored)) => tx.update(&scored).await?,
                Ok(None) => tx.delete(waiting).await?,
                Err(error) => fault = Some(error),
            }
        }
    }
    tx.commit().await?;
    fault.map_or(Ok(true), Err)
}

/// None if scoring has been switched off since.
async fn score(app: &App, waiting: &LiveScore) -> Result<Option<LiveScore>> {
    let db = app.db();
    let workspace = &waiting.workspace_id;
    let flow = db.find::<ServedFlow>(workspace, &waiting.flow_id).await?;
    let Some((flow, recording)) = flow.zip(db.find::<Recording>(workspace, &waiting.id).await?) else {
        return Ok(None);
    };
    let setup = Setup::of(&db, &flow).await?;
    if setup.percent == 0 || setup.picked.is_empty() {
        return Ok(None);
    }
    let skipped = LiveScore { due: None, evaluators: setup.mark(), ..waiting.clone() };
    if setup.picked.iter().any(|it| it.evaluator.calls_a_model()) && usage::is_used_up(app, workspace).await? {
        return Ok(Some(skipped));
    }
    let evaluators = setup.picked.iter().map(|it| it.evaluator.clone()).collect();
    let grader = Grader { evaluators, judge: setup.judge, judge_samples: 1, folders: None };
    let models = Connections::of(app, &db, workspace).await?.models;
    let case = catalog::chats::asked(&db, &flow, &recording).await?;
    let mut execution = recording.body.0;
    if grader.evaluators.iter().any(Evaluator::reads_execution) && FlowType::of(&flow)? != FlowType::Application {
        let version = catalog::content_at(&db, &flow, &waiting.version_sha).await?;
        execution.blueprint = Some(content::shared_runnable(app, workspace, &version).await?.blueprint());
    }
    let (_, spent) = grader.grade_and_count(&Arc::new(case), &mut execution, &models, 0, app.config.timeout).await;
    usage::charge(app, (&flow).into(), Purpose::Scoring, spent).await;
    let result = Some(execution.outcome().name().to_owned());
    Ok(Some(LiveScore { result, scores: Json(execution.scores), ..skipped }))
}
