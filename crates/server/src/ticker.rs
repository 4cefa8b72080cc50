//! Does what has fallen due: schedules, webhooks, writing usage down, and clearing away.

use crate::Result;
use crate::app::App;
use crate::services::{schedules, usage};

pub async fn tick(app: App) {
    let mut next_sweep = app.now();
    while app.stopping.run_until_cancelled(tokio::time::sleep(app.config.tick)).await.is_some() {
        let mut outcomes =
            vec![schedules::fire_due(&app).await, schedules::deliver_due(&app).await, usage::flush(&app).await];
        if app.now() >= next_sweep {
            next_sweep = app.now().plus_seconds(60);
            outcomes.push(sweep(&app).await);
        }
        for error in outcomes.into_iter().filter_map(Result::err) {
            tracing::error!(cause = error.message, "background work failed");
        }
    }
}

async fn sweep(app: &App) -> Result<()> {
    let (tx, now) = (app.begin().await?, app.now());
    app.throttle.forget_past(now);
    tx.delete_expired_tokens(now).await?;
    tx.delete_spent_runs(now.plus_seconds(-60 * app.config.check_keep_minutes as i64), now.plus_seconds(-86_400))
        .await?;
    Ok(tx.commit().await?)
}
