//! Cuts a run into slices, and gets them to whoever does them: this process on SQLite, any worker on PostgreSQL.

use std::time::Duration;

use evalgate_store::{Json, Purpose, Queue, Run, StoredSlice, Tx, Worker, new_id};

use super::execute::carry_out;
use crate::Result;
use crate::app::App;
use crate::services::planning::Recipe;

/// A slice keeps a worker's calls busy this many times over. Longer ones would leave other workers idle at the end.
const ROUNDS_PER_SLICE: u64 = 4;
const MOST_SLICES: u64 = 10_000;
const FEWEST_CHECK_PLACES: usize = 4;
const RECONNECT: Duration = Duration::from_secs(1);

/// A slice of no cases, in a round of its own.
pub(super) fn blank(app: &App, workspace: &str, run_id: &str) -> StoredSlice {
    StoredSlice {
        id: new_id(),
        created: app.now(),
        workspace_id: workspace.to_owned(),
        run_id: run_id.to_owned(),
        round: new_id(),
        number: 0,
        first: 0,
        past: 0,
        is_check: false,
        retries_errors: false,
        holder: String::new(),
        is_done: false,
        is_cancelled: false,
        reasons: Json::default(),
    }
}

/// Commits the transaction that sets a run going, together with its slices.
pub(super) async fn commit(app: &App, tx: Tx, run: &Run, retries_errors: bool) -> Result<()> {
    let cases = run.settings.cases;
    let blank = blank(app, &run.workspace_id, &run.id);
    let is_awaited = run.purpose == Purpose::Check || Recipe::of(run)?.is_some_and(|it| it.revision().is_some());
    let is_in_order = run.settings.conversation || run.settings.fail_fast.is_some();
    let size = if app.store.is_shared() && !is_in_order {
        let executions = ROUNDS_PER_SLICE * app.config.run_concurrency as u64;
        (executions / run.settings.executions_per_case().max(1)).max(cases.div_ceil(MOST_SLICES))
    } else {
        cases
    };
    let slice = |(first, number): (u64, i32)| StoredSlice {
        id: new_id(),
        number,
        first: first as i64,
        past: cases.min(first + size) as i64,
        is_check: is_awaited,
        retries_errors,
        ..blank.clone()
    };
    let slices: Vec<_> = (0..cases.max(1)).step_by(size.max(1) as usize).zip(0..).map(slice).collect();
    tx.add_slices(&slices).await?;
    tx.commit().await?;
    if app.store.is_shared() {
        app.slices_changed.send_replace(());
    } else {
        feed_self(app, slices);
    }
    Ok(())
}

/// Takes up the work that is waiting, and all that comes later.
pub async fn begin_working(app: &App) -> Result<()> {
    if app.store.is_shared() {
        Queue::ALL.into_iter().for_each(|queue| drop(app.tasks.spawn(work(app.clone(), queue))));
    } else {
        feed_self(app, app.db().all_slices().await?);
    }
    Ok(())
}

fn feed_self(app: &App, slices: Vec<StoredSlice>) {
    for slice in slices {
        app.tasks.spawn(carry_out(app.clone(), slice.id));
    }
}

async fn work(app: App, queue: Queue) {
    let places = match queue {
        Queue::Checks => app.config.runs_at_once.max(FEWEST_CHECK_PLACES),
        Queue::Evaluations => app.config.runs_at_once,
    };
    let worker = Worker { queue, places, takeover: app.config.takeover, nudges: app.slices_changed.subscribe() };
    // A task of its own, so that calls that have been paid for outlive the queue's connection.
    let start = {
        let app = app.clone();
        move |slice| {
            let task = app.tasks.spawn(carry_out(app.clone(), slice));
            async { task.await.unwrap_or(false) }
        }
    };
    while !app.stopping.is_cancelled() {
        if let Err(cause) = worker.run(&app.store, start.clone(), app.stopping.clone().cancelled_owned()).await {
            tracing::error!(queue = queue.name(), %cause, "a worker lost its queue, and will connect again");
            app.stopping.run_until_cancelled(tokio::time::sleep(RECONNECT)).await;
        }
    }
}
