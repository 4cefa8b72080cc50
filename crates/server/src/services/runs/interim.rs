//! A run's totals for a page that cannot wait. Those of a large run that is going on are added up in the background.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use evalgate_core::report::{Status, Summary};
use evalgate_engine::totals;
use evalgate_store::Run;

use crate::Result;
use crate::app::App;

/// So many executions are added up within a request.
const QUICK_EXECUTIONS: u64 = 2048;
/// Adding up rests this many times as long as it took, which leaves the machine to the run.
const REST: u32 = 2;

#[derive(Default)]
pub struct Interim(Mutex<State>);

#[derive(Default)]
struct State {
    latest: Option<Summary>,
    is_busy: bool,
}

impl Interim {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// It may lag behind a run that is going on, but is exact for one that has stopped.
pub async fn summary(app: &App, run: &Run) -> Result<Summary> {
    if run.status != Status::Running || run.settings.executions() <= QUICK_EXECUTIONS {
        return Ok(totals::summary(&app.store, run).await?);
    }
    let interim = app.interims.get(&run.id, async { Ok(Interim::default()) }).await?;
    let latest = interim.state().latest.clone();
    if !std::mem::replace(&mut interim.state().is_busy, true) {
        let store = app.store.clone();
        let run = run.clone();
        app.tasks.spawn(app.stopping.clone().run_until_cancelled_owned(async move {
            let started = Instant::now();
            match totals::summary(&store, &run).await {
                Ok(summary) => interim.state().latest = Some(summary),
                Err(cause) => tracing::error!(run = run.id, %cause, "a run's totals could not be added up"),
            }
            tokio::time::sleep(started.elapsed() * REST).await;
            interim.state().is_busy = false;
        }));
    }
    match latest {
        Some(summary) => Ok(summary),
        None => Ok(totals::summary_of_first_page(&app.store, run).await?),
    }
}
