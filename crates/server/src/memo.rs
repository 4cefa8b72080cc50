//! Remembers what was read from the store until the next change, so that live traffic need not ask again.
//!
//! It is only for what is written through `Store::begin`, never for results or traffic. It remembers nothing on
//! PostgreSQL, where other processes make changes too. On SQLite, `evalgate admin` only adds to what is read here, and
//! a refusal is never remembered.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use evalgate_store::Store;

use crate::Result;

const MOST_VALUES: usize = 1024;

pub struct Memo {
    store: Store,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The store's count of changes before the values were read.
    changes: u64,
    values: HashMap<(TypeId, String), Box<dyn Any + Send>>,
}

impl Memo {
    pub fn new(store: &Store) -> Self {
        Self { store: store.clone(), state: Mutex::default() }
    }

    /// `name` tells apart the values of one type.
    pub async fn get<T: Any + Clone + Send>(&self, name: String, read: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(changes) = self.store.changes() else { return read.await };
        let key = (TypeId::of::<T>(), name);
        if let Some(value) = self.state_at(changes).and_then(|state| state.values.get(&key)?.downcast_ref().cloned()) {
            return Ok(value);
        }
        let value = read.await?;
        if let Some(mut state) = self.state_at(changes).filter(|state| state.values.len() < MOST_VALUES) {
            state.values.insert(key, Box::new(value.clone()));
        }
        Ok(value)
    }

    /// None if it is known that the store has changed since.
    fn state_at(&self, changes: u64) -> Option<MutexGuard<'_, State>> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.changes < changes {
            *state = State { changes, values: HashMap::new() };
        }
        (state.changes == changes).then_some(state)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[tokio::test]
    async fn a_value_lasts_until_a_change_even_one_made_while_it_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).await.unwrap();
        let memo = Memo::new(&store);
        let get = async |fresh: u8| memo.get("a".into(), async { Ok(fresh) }).await.unwrap();
        assert!(memo.get::<u8>("a".into(), async { Err(Error::not_found("It")) }).await.is_err());
        assert_eq!((get(1).await, get(2).await), (1, 1));
        store.begin_beside().await.unwrap().commit().await.unwrap();
        assert_eq!(get(3).await, 1);
        store.begin().await.unwrap().commit().await.unwrap();
        let overtaken = async {
            store.begin().await.unwrap().commit().await.unwrap();
            assert_eq!(get(5).await, 5);
            Ok(4_u8)
        };
        assert_eq!((memo.get("a".into(), overtaken).await.unwrap(), get(6).await), (4, 5));
    }
}
