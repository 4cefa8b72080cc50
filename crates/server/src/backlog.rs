//! Works off the grading that waits in the store: judges to be measured, and live answers to be scored.
//!
//! A process takes work by moving its due time on. If it dies, the work falls due again for any other.

use evalgate_store::Timestamp;

use crate::Result;
use crate::app::App;
use crate::services::live_scoring;
use crate::services::reviews::measuring;

/// Work that takes longer may be done twice, and is still stored once.
const LEASE_SECONDS: i64 = 600;

pub fn lease(app: &App) -> Timestamp {
    app.now().plus_seconds(LEASE_SECONDS)
}

pub async fn work(app: App) {
    let measure = keep_at(&app, || measuring::advance(&app));
    let score = keep_at(&app, || live_scoring::scoring::advance(&app));
    app.stopping.run_until_cancelled(async { tokio::join!(measure, score) }).await;
}

/// `advance` says whether it found anything to do.
async fn keep_at<F: Future<Output = Result<bool>>>(app: &App, advance: impl Fn() -> F) {
    loop {
        match advance().await {
            Ok(true) => continue,
            Ok(false) => {}
            Err(error) => tracing::error!(cause = error.message, "background grading failed"),
        }
        tokio::time::sleep(app.config.tick).await;
    }
}
