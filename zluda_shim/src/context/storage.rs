//! What the CUDA runtime keeps in a context. It learns that a context was reset from a miss here.

use super::CUcontext;
use crate::base::lock::{RwLock, rank};

/// Called with the context, the key and the value when the context is torn down.
pub type Destructor = extern "C" fn(CUcontext, usize, usize);

struct Entry {
    key: usize,
    value: usize,
    destructor: Option<Destructor>,
}

/// Holds one entry for each copy of the runtime in the process, so a list will do.
#[derive(Default)]
pub struct Storage(RwLock<rank::Storage, Vec<Entry>>);

impl Storage {
    pub fn get(&self, key: usize) -> Option<usize> {
        self.0.read().iter().find(|entry| entry.key == key).map(|entry| entry.value)
    }

    pub fn set(&self, key: usize, value: usize, destructor: Option<Destructor>) {
        let mut entries = self.0.write();
        entries.retain(|entry| entry.key != key);
        entries.push(Entry { key, value, destructor });
    }

    pub fn remove(&self, key: usize) {
        self.0.write().retain(|entry| entry.key != key);
    }

    pub(super) fn clear(&self, context: CUcontext) {
        let entries = std::mem::take(&mut *self.0.write());
        for Entry { key, value, destructor } in entries {
            destructor.inspect(|destructor| destructor(context, key, value));
        }
    }
}
