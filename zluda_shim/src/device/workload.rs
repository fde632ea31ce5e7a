//! The queues behind the program's streams, for those who must wait for all work of a context or a
//! GPU without knowing streams. The driver's own queues are not listed: their users wait for them.

use std::sync::Arc;

use smallvec::SmallVec;

use super::queue::{KernelId, Markers, Queue};
use super::{ContextId, Device};
use crate::base::error::Result;
use crate::base::lock::{RwLock, rank};

/// Whose work is meant.
#[derive(Clone, Copy)]
pub enum Scope<'a> {
    All,
    Device(&'a Device),
    Context(ContextId),
}

pub struct Workload(RwLock<rank::Workload, Vec<(ContextId, Arc<Queue>)>>);

impl Workload {
    pub(super) const fn new() -> Self {
        Self(RwLock::new(Vec::new()))
    }

    pub fn add(&self, owner: ContextId, queue: &Arc<Queue>) {
        self.0.write().push((owner, queue.clone()));
    }

    pub fn remove(&self, queue: &Arc<Queue>) {
        self.0.write().retain(|(_, other)| !Arc::ptr_eq(other, queue));
    }

    /// A copy of the list, since a fault may leave a queue's lock held for ever.
    fn queues(&self, scope: Scope) -> SmallVec<[Arc<Queue>; 4]> {
        let is_wanted = |(owner, queue): &&(ContextId, Arc<Queue>)| match scope {
            Scope::All => true,
            Scope::Device(device) => queue.device() == device,
            Scope::Context(context) => *owner == context,
        };
        self.0.read().iter().filter(is_wanted).map(|(_, queue)| queue.clone()).collect()
    }

    /// Markers after all the work that the queues hold now.
    pub fn markers(&self, scope: Scope) -> Result<Markers> {
        self.queues(scope).iter().filter_map(|queue| queue.marker().transpose()).collect()
    }

    /// Whether any work may be waiting for something that the program has yet to do.
    pub fn may_be_held_up(&self) -> Result<bool> {
        let queues = self.queues(Scope::All);
        queues.iter().try_fold(false, |found, queue| Ok(found || queue.may_be_held_up()?))
    }

    /// Whether HIP has finished all that it was given.
    pub fn gpu_is_idle(&self) -> Result<bool> {
        self.queues(Scope::All)
            .iter()
            .try_fold(true, |idle, queue| Ok(idle && queue.gpu_is_idle()?))
    }

    /// The kernels that are not known to have finished.
    pub fn kernels_in_flight(&self) -> Vec<KernelId> {
        self.queues(Scope::All).iter().flat_map(|queue| queue.kernels_in_flight()).collect()
    }
}
