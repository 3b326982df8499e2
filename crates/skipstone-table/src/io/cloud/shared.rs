//! What the clients of one process share, since many calls make a client of their own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use crate::PerProcess;

const MOST_VALUES: usize = 64;

pub(super) struct Shared<Key, Value>(PerProcess<Mutex<Entries<Key, Value>>>);

type Entries<Key, Value> = VecDeque<(Key, Arc<Value>)>;

impl<Key: PartialEq, Value> Shared<Key, Value> {
    pub(super) const fn new() -> Self {
        Self(PerProcess::new())
    }

    /// The value for `key`, which `make` gives the first time.
    pub(super) fn get(&self, key: Key, make: impl FnOnce() -> Value) -> Arc<Value> {
        let mut all = self.0.get(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = all.iter().find(|(other, _)| *other == key) {
            return value.clone();
        }
        let value = Arc::new(make());
        all.push_front((key, value.clone()));
        all.truncate(MOST_VALUES);
        value
    }
}
