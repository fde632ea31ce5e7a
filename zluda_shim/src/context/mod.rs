//! The context layer. HIP's contexts are only names for devices, so these are entirely ours.
//!
//! A context is *active* from its creation, or for a primary one from a retain, until it is torn
//! down. An inactive context can still be current, and then refuses all that needs the GPU.

mod primary;
mod storage;
mod thread;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

pub use self::primary::Primary;
pub use self::storage::{Destructor, Storage};
pub use self::thread::{
    current, per_thread_stream, pop, push, set_current, top, top_tenant, with_current,
};
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::fault;
use crate::base::handle::{Handle, Table, object};
use crate::base::id::Ids;
use crate::base::lock::{Once, rank};
use crate::code::{Code, Environment};
use crate::device::{ContextId, Device, Tenant};
use crate::graph::capture::Captures;
use crate::memory::allocation;
use crate::work::{Scheduler, StreamSet};

pub type CUcontext = Handle<Context>;
object!(Context, Context, InvalidContext);

const SCHEDULING_FLAGS: u32 = 0x07;
const BLOCKING_SYNC: u32 = 0x04;
/// Host memory is always mapped, so this flag changes nothing.
const MAP_HOST: u32 = 0x08;
const ALL_FLAGS: u32 = 0xff;

/// The state of the context layer.
pub struct Contexts {
    pub handles: Table<Context>,
    code: &'static Code,
    scheduler: &'static Scheduler,
    captures: &'static Captures,
    primaries: Once<rank::Primaries, Vec<Primary>>,
    ids: Ids,
}

impl Contexts {
    pub const fn new(
        code: &'static Code,
        scheduler: &'static Scheduler,
        captures: &'static Captures,
    ) -> Self {
        Self {
            handles: Table::new(),
            code,
            scheduler,
            captures,
            primaries: Once::new(),
            ids: Ids::new(),
        }
    }

    /// Creates a context and makes it current.
    pub fn create(&'static self, device: &'static Device, flags: u32) -> Result<CUcontext> {
        check_flags(flags)?;
        fault::check()?;
        let context = Context::new(self, device, false, flags)?;
        device.set_waits_block(flags & BLOCKING_SYNC != 0);
        push(context.clone());
        Ok(context.handle)
    }

    /// The context that a handle names, where null names the current one. It may be inactive.
    pub fn or_current(&self, handle: CUcontext) -> Result<Arc<Context>> {
        if handle.is_null() { top() } else { self.handles.get(handle) }
    }
}

/// A context joins three parts, each of which refers to the one before. The layers below hold
/// those, and never the context.
pub struct Context {
    pub handle: CUcontext,
    /// For the device and memory layers: its device, limits and peers, and whether it is active.
    pub tenant: Arc<Tenant>,
    /// For the code layer: its textures, and the services that its kernels use.
    pub environment: Arc<Environment>,
    /// For the work and graph layers.
    pub streams: Arc<StreamSet>,
    pub storage: Storage,
    contexts: &'static Contexts,
    is_primary: bool,
    /// Changes at each tear-down.
    id: AtomicU64,
    flags: AtomicU32,
    /// Its users beyond its creator.
    attached: AtomicU32,
}

impl From<ContextId> for CUcontext {
    fn from(ContextId(bits): ContextId) -> Self {
        Self::from_bits(bits)
    }
}

impl Context {
    fn new(
        contexts: &'static Contexts,
        device: &'static Device,
        is_primary: bool,
        flags: u32,
    ) -> Result<Arc<Self>> {
        contexts.handles.create(|handle| {
            let tenant = Arc::new(Tenant::new(ContextId(handle.bits()), device));
            tenant.set_active(!is_primary);
            let environment = Arc::new(Environment::new(contexts.code, tenant.clone()));
            Self {
                handle,
                tenant,
                streams: Arc::new(StreamSet::new(contexts.scheduler, environment.clone())),
                environment,
                storage: Storage::default(),
                contexts,
                is_primary,
                id: AtomicU64::new(contexts.ids.next()),
                flags: AtomicU32::new(flags),
                attached: AtomicU32::new(0),
            }
        })
    }

    pub fn destroy(&self) -> Result {
        ensure(!self.is_primary, Error::InvalidContext)?;
        self.tear_down();
        self.contexts.handles.remove(self.handle)?;
        if top().is_ok_and(|top| top.handle == self.handle) {
            pop()?;
        }
        Ok(())
    }

    pub fn attach(&self) {
        self.attached.fetch_add(1, Ordering::Relaxed);
    }

    /// Destroys the context once every user, its creator too, has left.
    pub fn detach(&self) -> Result {
        let others = |count: u32| count.checked_sub(1);
        let left = self.attached.fetch_update(Ordering::AcqRel, Ordering::Acquire, others);
        left.map(drop).or_else(|_| self.destroy())
    }

    pub fn id(&self) -> u64 {
        self.id.load(Ordering::Relaxed)
    }

    pub fn flags(&self) -> u32 {
        self.flags.load(Ordering::Relaxed) | if self.is_primary { MAP_HOST } else { 0 }
    }

    pub fn set_flags(&self, flags: u32) -> Result {
        check_flags(flags)?;
        self.flags.store(flags, Ordering::Relaxed);
        self.tenant.device.set_waits_block(flags & BLOCKING_SYNC != 0);
        Ok(())
    }

    /// Frees all that the context owns, from the highest layer down, and leaves it inactive.
    fn tear_down(&self) {
        let Self { tenant, contexts, .. } = self;
        if !tenant.is_active() {
            return;
        }
        // After a fault nothing can be waited for or freed, but it is all still forgotten.
        let _ = tenant.finish();
        self.storage.clear(self.handle);
        tenant.set_active(false);
        self.streams
            .clear()
            .into_iter()
            .for_each(|stream| contexts.captures.stream_destroyed(&stream));
        self.environment.clear();
        allocation::free_all(contexts.code.memory, tenant.id);

        tenant.reset();
        for other in contexts.handles.all() {
            let _ = other.tenant.disable_peer(tenant.id);
        }
        self.id.store(contexts.ids.next(), Ordering::Relaxed);
    }
}

fn check_flags(flags: u32) -> Result {
    valid(flags & !ALL_FLAGS == 0 && (flags & SCHEDULING_FLAGS).count_ones() <= 1)
}
