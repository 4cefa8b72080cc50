//! Counts attempts in windows of time.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use evalgate_store::{Store, Timestamp};

use crate::{Error, Result};

pub struct Throttle {
    /// For each key, when its window ends and how many attempts it holds. A flood ends here, short of the database.
    windows: Mutex<HashMap<String, (Timestamp, usize)>>,
    /// Where several servers count together.
    shared: Option<Store>,
}

impl Throttle {
    pub fn new(store: &Store) -> Self {
        Self { windows: Mutex::default(), shared: store.is_shared().then(|| store.clone()) }
    }

    pub async fn admit(&self, key: &str, most: usize, seconds: i64, now: Timestamp) -> Result<()> {
        let (mut end, mut attempts) = self.count(key, seconds, now);
        if let Some(store) = self.shared.as_ref().filter(|_| attempts <= most) {
            let (all, shared_end) = store.read().count_attempt(key, now, seconds).await?;
            end = shared_end;
            attempts = all as usize;
            if attempts > most {
                store.read().refund_attempt(key).await?;
            }
        }
        if attempts > most {
            self.take_back(key);
            return Err(Error::too_many((end.0 - now.0 + 999_999) / 1_000_000));
        }
        Ok(())
    }

    /// Takes back an attempt that turned out to be in order.
    pub async fn refund(&self, key: &str) -> Result<()> {
        self.take_back(key);
        match &self.shared {
            Some(store) => Ok(store.read().refund_attempt(key).await?),
            None => Ok(()),
        }
    }

    pub fn forget_past(&self, now: Timestamp) {
        self.windows().retain(|_, (end, _)| *end > now);
    }

    fn count(&self, key: &str, seconds: i64, now: Timestamp) -> (Timestamp, usize) {
        let mut windows = self.windows();
        let window = windows.entry(key.to_owned()).or_insert((now, 0));
        *window = if window.0 <= now { (now.plus_seconds(seconds), 1) } else { (window.0, window.1 + 1) };
        *window
    }

    fn take_back(&self, key: &str) {
        self.windows().entry(key.to_owned()).and_modify(|(_, attempts)| *attempts = attempts.saturating_sub(1));
    }

    fn windows(&self) -> MutexGuard<'_, HashMap<String, (Timestamp, usize)>> {
        self.windows.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
