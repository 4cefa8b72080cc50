//! Keeps things that are dear to build, and that never change under their key.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::OnceCell;

use crate::Result;

type Slot<T> = Arc<OnceCell<Arc<T>>>;

pub struct Recent<T> {
    capacity: usize,
    /// The one used last is last.
    slots: Mutex<Vec<(String, Slot<T>)>>,
}

impl<T> Recent<T> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, slots: Mutex::default() }
    }

    /// Callers who ask at once share one build.
    pub async fn get(&self, key: &str, build: impl Future<Output = Result<T>>) -> Result<Arc<T>> {
        self.slot(key).get_or_try_init(|| async { build.await.map(Arc::new) }).await.cloned()
    }

    pub fn forget(&self, key: &str) {
        self.slots().retain(|(held, _)| held != key);
    }

    pub fn clear(&self) {
        self.slots().clear();
    }

    fn slots(&self) -> MutexGuard<'_, Vec<(String, Slot<T>)>> {
        self.slots.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn slot(&self, key: &str) -> Slot<T> {
        let mut slots = self.slots();
        let found = slots.iter().rposition(|(held, _)| held == key).map(|index| slots.remove(index));
        let (key, slot) = found.unwrap_or_else(|| (key.to_owned(), Slot::default()));
        if slots.len() >= self.capacity {
            slots.remove(0);
        }
        slots.push((key, slot.clone()));
        slot
    }
}
