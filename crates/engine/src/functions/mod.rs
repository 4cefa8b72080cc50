//! Calls the user's functions. Each file has one process, which serves many calls at a time for the whole run.

mod process;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use evalgate_core::flow::FunctionRef;
use evalgate_core::text;
use evalgate_models::Clock;
use serde_json::Value;
use tokio::time::Instant;

use self::process::{Ended, Worker};
use crate::{Fault, Models};

/// A call that a broken process never began is sent to the next one, up to so many times.
const MOST_TRIES: usize = 16;
/// Importing a large framework can take longer than a short `timeoutSeconds` allows.
const LEAST_TIME_TO_START: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Workers(Mutex<HashMap<PathBuf, Arc<Slot>>>);

/// The lock is held while a process starts, so that a file gets only one.
type Slot = tokio::sync::Mutex<Option<Arc<Worker>>>;

/// One call of a function.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub function: &'a FunctionRef,
    /// Without it, functions are refused.
    pub folder: Option<&'a Path>,
    pub arguments: &'a [Value],
    pub traceparent: Option<&'a str>,
}

pub(crate) struct Returned {
    pub value: Result<Value, Fault>,
    /// What the function printed, if anything.
    pub log: Option<String>,
}

impl Models {
    /// Starts the function's process, so that a file which cannot be loaded is known before any case is asked.
    pub async fn load_function(&self, function: &FunctionRef, folder: &Path, limit: Duration) -> Result<(), Fault> {
        self.worker(function, Some(folder), &mut Clock::new(limit)).await.map(drop)
    }

    pub(crate) async fn call_function(&self, call: Call<'_>, clock: &mut Clock) -> Returned {
        let mut tries = 0;
        let fault = loop {
            let worker = match self.worker(call.function, call.folder, clock).await {
                Ok(worker) => worker,
                Err(fault) => break fault,
            };
            let sent = Instant::now();
            tries += 1;
            match worker.call(call, clock).await {
                Ok(returned) => return returned,
                Err(Ended { has_begun: false, .. }) if tries < MOST_TRIES => clock.queued(sent.elapsed()),
                Err(Ended { fault, .. }) => break fault,
            }
        };
        Returned { value: Err(fault), log: None }
    }

    async fn worker(
        &self,
        function: &FunctionRef,
        folder: Option<&Path>,
        clock: &mut Clock,
    ) -> Result<Arc<Worker>, Fault> {
        let folder = folder.ok_or_else(|| "functions run only from the command line, never on a server".to_owned())?;
        let slot = self
            .functions
            .0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(folder.join(&function.file))
            .or_default()
            .clone();
        let asked = Instant::now();
        let limit = clock.deadline().saturating_duration_since(asked).max(LEAST_TIME_TO_START);
        let mut current = slot.lock().await;
        let worker = match current.clone().filter(|worker| !worker.is_retired()) {
            Some(worker) => worker,
            None => {
                let variables = self.traces.as_ref().map(|inbox| inbox.exporter_settings()).unwrap_or_default();
                *current = None;
                current.insert(Arc::new(Worker::start(function, folder, &variables, limit).await?)).clone()
            }
        };
        clock.queued(asked.elapsed());
        if !worker.names.contains(&function.name) {
            return Err(
                format!("{}: {}", function.file, text::unknown("function", &function.name, &worker.names)).into()
            );
        }
        Ok(worker)
    }
}
