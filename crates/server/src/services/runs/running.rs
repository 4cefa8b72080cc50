//! The runs that this process is carrying out.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio_util::sync::CancellationToken;

#[derive(Clone, Default)]
pub struct Running(Arc<Mutex<HashMap<String, Control>>>);

#[derive(Clone, Default)]
struct Control {
    cancel: CancellationToken,
    ended: CancellationToken,
}

/// Held from before a run is visible until after its end is stored.
pub(super) struct Claim {
    running: Running,
    id: String,
    pub cancel: CancellationToken,
}

impl Running {
    pub fn has(&self, id: &str) -> bool {
        self.runs().contains_key(id)
    }

    /// Returns once the run's end is stored.
    pub async fn stop(&self, id: &str) {
        let control = self.runs().get(id).cloned();
        if let Some(Control { cancel, ended }) = control {
            cancel.cancel();
            ended.cancelled().await;
        }
    }

    /// None if it is claimed already.
    pub(super) fn claim(&self, id: &str) -> Option<Claim> {
        let mut runs = self.runs();
        let control = (!runs.contains_key(id)).then(|| runs.entry(id.to_owned()).or_default())?;
        Some(Claim { running: self.clone(), id: id.to_owned(), cancel: control.cancel.clone() })
    }

    fn runs(&self) -> MutexGuard<'_, HashMap<String, Control>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.running.runs().remove(&self.id).inspect(|control| control.ended.cancel());
    }
}
