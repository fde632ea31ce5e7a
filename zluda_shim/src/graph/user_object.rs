//! User objects: counted references to something of the program's, which graphs can hold.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Graphs;
use crate::base::error::{Error, Result};
use crate::base::handle::{Handle, object};
use crate::base::process;
use crate::work::HostFunction;

pub type CUuserObject = Handle<UserObject>;
object!(UserObject, UserObject, InvalidValue);

pub struct UserObject {
    pub handle: CUuserObject,
    graphs: &'static Graphs,
    destructor: HostFunction,
    references: AtomicU64,
}

impl UserObject {
    pub fn create(
        graphs: &'static Graphs,
        destructor: HostFunction,
        references: u32,
    ) -> Result<CUuserObject> {
        let references = AtomicU64::new(references.into());
        Ok(graphs
            .user_objects
            .create(|handle| Self { handle, graphs, destructor, references })?
            .handle)
    }

    pub fn retain(&self, count: u32) {
        self.references.fetch_add(count.into(), Ordering::Relaxed);
    }

    pub fn release(&self, count: u32) -> Result {
        let less = |held: u64| held.checked_sub(count.into());
        let held = self.references.fetch_update(Ordering::AcqRel, Ordering::Acquire, less);
        if held.or(Err(Error::InvalidValue))? == u64::from(count) {
            self.graphs.user_objects.remove(self.handle)?;
            let HostFunction { function, data } = self.destructor;
            // The caller may hold a lock that the destructor takes.
            process::spawn("cuprite-object", move || process::check().map(|()| function(data)))?;
        }
        Ok(())
    }
}

/// The references that a graph or an executable owns.
#[derive(Default)]
pub struct References(Vec<(Arc<UserObject>, u32)>);

impl References {
    /// Takes over references that have been counted already.
    pub fn adopt(&mut self, object: Arc<UserObject>, count: u32) {
        self.0.push((object, count));
    }

    /// Releases up to `count` references, as many as are held.
    pub fn release(&mut self, object: &UserObject, mut count: u32) -> Result {
        for (_, held) in self.0.iter_mut().filter(|(held, _)| held.handle == object.handle) {
            let released = count.min(*held);
            (count, *held) = (count - released, *held - released);
            if released > 0 {
                object.release(released)?;
            }
        }
        self.0.retain(|&(_, held)| held > 0);
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Clone for References {
    fn clone(&self) -> Self {
        self.0.iter().for_each(|(object, count)| object.retain(*count));
        Self(self.0.clone())
    }
}

impl Drop for References {
    fn drop(&mut self) {
        for (object, count) in &self.0 {
            // It fails only if the program has released references that it had given away.
            let _ = object.release(*count);
        }
    }
}
