//! Keeps things that are dear to build, and that never change under their key.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::OnceCell;

use crate::Result;

type Slot<T> = Arc<OnceCell<Arc<T>>>;

type Weigh<T> = fn(&T) -> usize;

pub struct Recent<T> {
    capacity: usize,
    /// How many bytes it may hold, and how many a value takes. The value that was built last always stays.
    budget: Option<(usize, Weigh<T>)>,
    /// The one used last is last.
    slots: Mutex<Vec<(String, Slot<T>)>>,
}

impl<T> Recent<T> {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, budget: None, slots: Mutex::default() }
    }

    /// For values whose size has no small bound.
    pub fn within(self, bytes: usize, weigh: Weigh<T>) -> Self {
        Self { budget: Some((bytes, weigh)), ..self }
    }

    /// Callers who ask at once share one build.
    pub async fn get(&self, key: &str, build: impl Future<Output = Result<T>>) -> Result<Arc<T>> {
        let build = || async {
            let value = build.await?;
            self.make_room_for(&value);
            Ok(Arc::new(value))
        };
        self.slot(key).get_or_try_init(build).await.cloned()
    }

    fn make_room_for(&self, value: &T) {
        let Some((budget, weigh)) = self.budget else { return };
        let mut bytes = weigh(value);
        let mut slots = self.slots();
        slots.reverse();
        slots.retain(|(_, slot)| {
            bytes += slot.get().map_or(0, |value| weigh(value));
            bytes <= budget || !slot.initialized()
        });
        slots.reverse();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_least_recently_used_make_room_and_the_newest_always_stays() {
        let recent = Recent::new(10).within(10, |bytes: &usize| *bytes);
        let held = || recent.slots().iter().map(|(key, _)| key.clone()).collect::<Vec<_>>();
        for (key, bytes) in [("a", 4), ("b", 4), ("a", 0), ("c", 4)] {
            recent.get(key, async { Ok(bytes) }).await.unwrap();
        }
        assert_eq!(held(), ["a", "c"]);
        recent.get("d", async { Ok(50) }).await.unwrap();
        assert_eq!(held(), ["d"]);
    }
}
