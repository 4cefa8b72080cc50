//! Counts attempts in windows of time.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use evalgate_store::Timestamp;

use crate::{Error, Result};

/// For each key, when its window ends and how many attempts it holds.
#[derive(Default)]
pub struct Throttle(Mutex<HashMap<String, (Timestamp, usize)>>);

impl Throttle {
    pub fn admit(&self, key: &str, most: usize, seconds: i64, now: Timestamp) -> Result<()> {
        let mut windows = self.windows();
        let (end, attempts) = windows.entry(key.to_owned()).or_insert((now, 0));
        if *end <= now {
            (*end, *attempts) = (now.plus_seconds(seconds), 0);
        }
        if *attempts >= most {
            return Err(Error::too_many((end.0 - now.0 + 999_999) / 1_000_000));
        }
        *attempts += 1;
        Ok(())
    }

    /// Takes back an attempt that turned out to be in order.
    pub fn refund(&self, key: &str) {
        self.windows().entry(key.to_owned()).and_modify(|(_, attempts)| *attempts = attempts.saturating_sub(1));
    }

    pub fn forget_past(&self, now: Timestamp) {
        self.windows().retain(|_, (end, _)| *end > now);
    }

    fn windows(&self) -> MutexGuard<'_, HashMap<String, (Timestamp, usize)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
