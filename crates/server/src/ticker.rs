//! Does what has fallen due: schedules, webhooks, writing usage down, and clearing away.
//!
//! Every server does all of it. What must happen only once is claimed in a transaction.

use std::time::{Duration, Instant};

use crate::Result;
use crate::app::App;
use crate::services::{runs, scheduler, schedules, usage};

/// A large backlog is deleted over several sweeps, so that it does not hold up what is due.
const BATCHES_PER_SWEEP: usize = 25;
const EXPIRING_TIME: Duration = Duration::from_secs(10);

pub async fn tick(app: App) {
    let mut next_sweep = app.now();
    while has_ticked(&app).await {
        log(scheduler::fire_due(&app).await);
        log(schedules::deliver_due(&app).await);
        if app.now() >= next_sweep {
            next_sweep = app.now().plus_seconds(60);
            log(sweep(&app).await);
            log(runs::stop_abandoned(&app).await);
            log(expire_traces(&app).await);
        }
    }
}

/// Workers do this too.
pub async fn write_usage(app: App) {
    while has_ticked(&app).await {
        log(usage::flush(&app).await);
    }
}

/// Purges the rows of what was deleted. It also looks now and then, for what another process has left.
pub async fn purge(app: App) {
    let purging = async {
        loop {
            let started = Instant::now();
            match app.store.purge_some().await {
                // Nobody waits for a purge, and writing without a rest fills the disk's queue ahead of live answers.
                Ok(true) => {
                    tokio::time::sleep(started.elapsed()).await;
                    continue;
                }
                outcome => log(outcome.map(drop).map_err(Into::into)),
            }
            let _ = tokio::time::timeout(app.config.tick * 60, app.discarded.notified()).await;
        }
    };
    app.stopping.run_until_cancelled(purging).await;
}

async fn has_ticked(app: &App) -> bool {
    app.stopping.run_until_cancelled(tokio::time::sleep(app.config.tick)).await.is_some()
}

fn log(outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::error!(cause = error.message, "background work failed");
    }
}

async fn expire_traces(app: &App) -> Result<()> {
    let moment = app.now().plus_seconds(-86_400 * app.config.keep_traces_days as i64);
    let began = Instant::now();
    while began.elapsed() < EXPIRING_TIME {
        let started = Instant::now();
        let tx = app.store.begin_beside().await?;
        let found_any = tx.delete_traces_before(moment).await?;
        tx.commit().await?;
        if !found_any {
            break;
        }
        tokio::time::sleep(started.elapsed()).await;
    }
    Ok(())
}

async fn sweep(app: &App) -> Result<()> {
    let tx = app.begin().await?;
    let now = app.now();
    app.throttle.forget_past(now);
    tx.delete_expired_tokens(now).await?;
    tx.delete_counters_before(now.plus_seconds(-3600)).await?;
    tx.delete_finished_jobs().await?;
    tx.delete_spent_runs(now.plus_seconds(-60 * app.config.check_keep_minutes as i64), now.plus_seconds(-86_400))
        .await?;
    tx.commit().await?;
    if app.config.keep_messages_days.or(app.config.keep_runs_days).is_none() {
        return Ok(());
    }
    let ago = |days: usize| now.plus_seconds(-86_400 * days as i64);
    for _ in 0..BATCHES_PER_SWEEP {
        let tx = app.begin().await?;
        let mut found_any = false;
        if let Some(days) = app.config.keep_messages_days {
            found_any |= tx.delete_traffic_before(ago(days)).await?;
        }
        if let Some(days) = app.config.keep_runs_days {
            found_any |= tx.delete_run_before(ago(days)).await?;
        }
        tx.commit().await?;
        if !found_any {
            break;
        }
    }
    Ok(())
}
