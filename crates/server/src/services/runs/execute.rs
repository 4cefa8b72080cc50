//! Carries out one slice of a run. If it is called again for the same slice, in any process, the later call takes over.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use evalgate_engine::planner::Means;
use evalgate_engine::run::{Plan, Slice, WorkerPool};
use evalgate_store::{Run, StoredSlice};
use futures::FutureExt;
use tokio_util::sync::CancellationToken;

use super::account::Account;
use super::ending;
use crate::app::App;
use crate::services::catalog::{self, Connections, content, tools};
use crate::services::planning::Recipe;
use crate::telemetry::Subject;
use crate::{Error, Result};

const LOOK_AGAIN: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(2);

/// What a process builds once for all the slices of a round.
pub struct Prepared {
    recipe: Recipe,
    plan: Arc<Plan>,
    pool: WorkerPool,
}

impl Prepared {
    /// About how much memory it holds on to.
    pub fn bytes(&self) -> usize {
        let mut indexes: Vec<_> = self.plan.variants.iter().filter_map(|variant| variant.knowledge.as_ref()).collect();
        indexes.dedup_by(|a, b| Arc::ptr_eq(a, b));
        indexes.into_iter().map(|knowledge| knowledge.bytes()).sum()
    }
}

/// False if the slice is left for later, as it is by a process that is stopping.
pub(super) async fn carry_out(app: App, slice_id: String) -> bool {
    let patiently = async {
        loop {
            let error = match attempt(&app, &slice_id).boxed().await {
                Ok(is_done) => return is_done,
                Err(error) => error,
            };
            tracing::error!(slice = slice_id, cause = error.message, "a run is held up");
            tokio::time::sleep(RETRY).await;
            if !error.is_transient() {
                return false;
            }
        }
    };
    app.stopping.run_until_cancelled(patiently).await.unwrap_or(false)
}

/// False if another has taken the slice over, and not yet finished it.
async fn attempt(app: &App, slice_id: &str) -> Result<bool> {
    let tx = app.store.begin_beside().await?;
    let Some(slice) = tx.take_slice(slice_id).await? else { return Ok(true) };
    tx.commit().await?;
    if !slice.is_done {
        let cancel = CancellationToken::new();
        // Boxed, or a debug build copies it from frame to frame until the stack overflows.
        let executed = tokio::select! {
            executed = AssertUnwindSafe(execute(app, &slice, &cancel).boxed()).catch_unwind() => executed,
            never = cancel_once_lost(app, &slice, &cancel) => never,
        };
        let reasons = match executed.unwrap_or_else(|_| Err(Error::internal("a slice panicked"))) {
            Ok(reasons) => reasons,
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => vec![error.public_message().to_owned()],
        };
        let tx = app.store.begin_beside().await?;
        tx.finish_slice(&slice, &reasons).await?;
        tx.commit().await?;
        if app.db().slice(slice_id).await?.is_some_and(|now| !now.is_done) {
            return Ok(false);
        }
    }
    ending::conclude_if_done(app, &slice.run_id).await.map(|()| true)
}

/// Any process may stop the run, or take the slice over.
async fn cancel_once_lost<T>(app: &App, slice: &StoredSlice, cancel: &CancellationToken) -> T {
    let mut changes = app.slices_changed.subscribe();
    let is_lost = |now: StoredSlice| now.is_done || now.holder != slice.holder;
    loop {
        let _ = tokio::time::timeout(LOOK_AGAIN, changes.changed()).await;
        if app.db().slice(&slice.id).await.is_ok_and(|now| now.is_none_or(is_lost)) {
            cancel.cancel();
            return std::future::pending().await;
        }
    }
}

/// Returns why any work was left undone.
async fn execute(app: &App, claim: &StoredSlice, cancel: &CancellationToken) -> Result<Vec<String>> {
    // Someone is waiting for a check, so it never queues behind evaluations.
    let _slot = if claim.is_check { None } else { cancel.run_until_cancelled(app.evaluation_slots.acquire()).await };
    let run = app.db().run(&claim.workspace_id, &claim.run_id).await?;
    let Some(run) = run.filter(|_| !cancel.is_cancelled()) else { return Ok(Vec::new()) };
    let Prepared { recipe, plan, pool } = &*app.prepared.get(&claim.round, prepare(app, &run).boxed()).await?;
    let slice = Slice {
        store: &app.store,
        run: &run,
        plan: plan.clone(),
        positions: claim.first as u64..claim.past as u64,
        retry_errors: claim.retries_errors,
        cancel,
        on_saved: &|_, _| {},
    };
    let reasons = slice.execute_claimed(pool, claim).await?;
    for (tested, runnable) in recipe.variants.iter().zip(&plan.variants) {
        catalog::keep_embeddings(app, &run.workspace_id, tested.content.knowledge.as_ref(), runnable, &plan.models)
            .await;
    }
    Ok(reasons)
}

async fn prepare(app: &App, run: &Run) -> Result<Prepared> {
    let recipe = Recipe::of(run)?.ok_or_else(|| Error::not_found("Run"))?;
    let plan = plan(app, run, &recipe).await?;
    // A worker that joins during an outage must not take that for a faulty set-up.
    let mut pool = WorkerPool::joining(&app.store, run, &plan).await?;
    let telemetry = app.telemetry.clone();
    let workspace = run.workspace_id.clone();
    let run_id = run.id.clone();
    let flow_ids: Vec<String> = recipe.variants.iter().map(|tested| tested.flow_id.clone()).collect();
    pool.watcher = Some(Arc::new(move |slot, case, execution, began| {
        let subject =
            Subject { workspace: &workspace, flow_id: &flow_ids[slot.variant], test: Some((&run_id, &case.id)) };
        telemetry.executed(subject, execution, began);
    }));
    pool.is_submitted = recipe.revision().is_some();
    let recorder = app.recorder.clone();
    pool.must_give_way = Arc::new(move || recorder.is_busy());
    Ok(Prepared { recipe, plan: Arc::new(plan), pool })
}

async fn plan(app: &App, run: &Run, recipe: &Recipe) -> Result<Plan> {
    let mut connections = Connections::of(app, &app.db(), &run.workspace_id).await?;
    if connections.models.identities(recipe.connections.keys().map(String::as_str)) != recipe.connections {
        return Err(Error::invalid("A connection has changed since this run began. Run it again."));
    }
    connections.models.prices = recipe.prices.iter().cloned().collect();
    let mut variants = Vec::new();
    for (index, tested) in recipe.variants.iter().enumerate() {
        let runnable = content::runnable(app, &run.workspace_id, &tested.content).await?;
        if recipe.order.regrade_of.is_none() && !recipe.is_baseline(index) {
            let listed = connections.models.list_tools(&runnable.flow, None, tools::LISTING_TIME).await;
            if listed.map_err(|fault| Error::invalid(format!("{}.", fault.message)))? != tested.listings {
                return Err(Error::invalid(
                    "The tools of an MCP server have changed since this run began. Run it again.",
                ));
            }
        }
        variants.push(runnable);
    }
    Ok(recipe.spec()?.plan(Means {
        runnables: variants,
        folders: None,
        models: connections.models,
        timeout: app.config.timeout,
        concurrency: app.config.run_concurrency,
        max_cost_usd: None,
        budget: Some(Arc::new(Account::new(app, &run.workspace_id, recipe)?)),
    }))
}
