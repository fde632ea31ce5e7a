//! Contexts. HIP's are only names for devices, so these are entirely ours.
//!
//! A context is *active* from its creation, or for a primary one from a retain, until it is torn
//! down. An inactive context can still be current, and then refuses all that needs the GPU.

mod limits;
pub mod primary;
mod storage;
mod thread;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};

pub use self::limits::{Limit, Limits};
pub use self::primary::handle as primary_handle;
pub use self::storage::{Destructor, Storage};
pub use self::thread::{current, per_thread_stream, pop, push, set_current, top, with_current};
use crate::device::Device;
use crate::error::{Error, Result, ensure, valid};
use crate::handle::{Handle, Object, object};
use crate::services::{Fault, Services};
use crate::stream::{Event, Queue, Streams, all_reached};
use crate::texture::Textures;
use crate::{fault, gpu, memory, module, process, wait};

pub type CUcontext = Handle<Context>;
object!(Context, Context, InvalidContext);

const SCHEDULING_FLAGS: u32 = 0x07;
/// Host memory is always mapped, so this flag changes nothing.
const MAP_HOST: u32 = 0x08;
const ALL_FLAGS: u32 = 0xff;

pub struct Context {
    pub handle: CUcontext,
    pub device: &'static Device,
    pub limits: Limits,
    pub storage: Storage,
    pub streams: Streams,
    pub textures: Textures,
    /// `CUfunc_cache`: a preference that means nothing to an AMD GPU.
    pub cache_config: AtomicU32,
    is_primary: bool,
    active: AtomicBool,
    id: AtomicU64,
    flags: AtomicU32,
    grids: AtomicU64,
    /// Its users beyond its creator.
    attached: AtomicU32,
    peers: Mutex<Vec<CUcontext>>,
    services: RwLock<Option<Arc<Services>>>,
}

/// Whether any kernel has used a service, so that other programs' waits need not look.
static SERVICES_IN_USE: AtomicBool = AtomicBool::new(false);

impl Context {
    fn new(device: &'static Device, is_primary: bool, flags: u32) -> Result<Arc<Self>> {
        Handle::create(|handle| Self {
            handle,
            device,
            limits: Limits::default(),
            storage: Storage::default(),
            streams: Streams::default(),
            textures: Textures::default(),
            cache_config: AtomicU32::new(0),
            is_primary,
            active: AtomicBool::new(!is_primary),
            id: AtomicU64::new(process::unique_id()),
            flags: AtomicU32::new(flags),
            grids: AtomicU64::new(1),
            attached: AtomicU32::new(0),
            peers: Mutex::default(),
            services: RwLock::default(),
        })
    }

    /// Creates a context and makes it current.
    pub fn create(device: &'static Device, flags: u32) -> Result<CUcontext> {
        check_flags(flags)?;
        fault::check()?;
        let context = Self::new(device, false, flags)?;
        push(context.clone());
        Ok(context.handle)
    }

    pub fn destroy(&self) -> Result {
        ensure(!self.is_primary, Error::InvalidContext)?;
        self.tear_down();
        self.handle.remove()?;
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

    /// Whether the context can do work.
    #[inline]
    pub fn check(&self) -> Result {
        ensure(self.is_active(), Error::ContextIsDestroyed)?;
        fault::check()
    }

    pub fn is_active(&self) -> bool {
        self.active.load(Ordering::Acquire)
    }

    pub fn id(&self) -> u64 {
        self.id.load(Ordering::Relaxed)
    }

    pub fn flags(&self) -> u32 {
        self.flags.load(Ordering::Relaxed) | if self.is_primary { MAP_HOST } else { 0 }
    }

    pub fn set_flags(&self, flags: u32) -> Result {
        check_flags(flags).map(|()| self.flags.store(flags, Ordering::Relaxed))
    }

    /// The printf buffer and the heap keep the size that they had when a kernel first used them.
    pub fn set_limit(&self, limit: Limit, value: usize) -> Result {
        valid(!self.services.read().as_ref().is_some_and(|services| services.has_fixed(limit)))?;
        self.limits.set(limit, value)
    }

    /// The `%gridid` of a new launch.
    pub fn next_grid_id(&self) -> u64 {
        self.grids.fetch_add(1, Ordering::Relaxed)
    }

    /// Where the driver's own transfers run, so that they never wait behind the program's work.
    pub fn setup_queue(&self) -> Arc<Queue> {
        Queue::for_setup(self.device)
    }

    /// Waits for the work that the context's streams hold now.
    pub fn finish(&self) -> Result {
        self.streams.finish()
    }

    pub fn enable_peer(&self, peer: &Self) -> Result {
        ensure(self.device.can_access(peer.device)?, Error::PeerAccessUnsupported)?;
        let mut peers = self.peers.lock();
        ensure(!peers.contains(&peer.handle), Error::PeerAccessAlreadyEnabled)?;
        gpu::enable_peer_access(self.device, peer.device)?;
        peers.push(peer.handle);
        Ok(())
    }

    /// HIP's mapping stays, since it is per device and other contexts may rely on it.
    pub fn disable_peer(&self, peer: CUcontext) -> Result {
        let mut peers = self.peers.lock();
        let index = peers.iter().position(|&enabled| enabled == peer);
        peers.swap_remove(index.ok_or(Error::PeerAccessNotEnabled)?);
        Ok(())
    }

    pub fn has_peer_on(&self, device: i32) -> bool {
        let mut peers = self.peers.lock().clone().into_iter();
        peers.any(|peer| peer.get().is_ok_and(|peer| peer.device.ordinal == device))
    }

    /// What the context's kernels can ask of the host.
    pub fn services(&self) -> Result<Arc<Services>> {
        if let Some(services) = &*self.services.read() {
            return Ok(services.clone());
        }
        // Declared first, so that if another thread wins it is freed outside the lock.
        let made = Arc::new(Services::new(self)?);
        SERVICES_IN_USE.store(true, Ordering::Release);
        let mut services = self.services.write();
        Ok(services.get_or_insert_with(|| made.clone()).clone())
    }

    /// Frees all that the context owns, and leaves it inactive.
    fn tear_down(&self) {
        if !self.is_active() {
            return;
        }
        // After a fault nothing can be waited for or freed, but it is all still forgotten.
        let _ = self.finish();
        self.storage.clear(self.handle);
        self.active.store(false, Ordering::Release);
        self.streams.clear();
        for event in Event::table().all() {
            if event.context.handle == self.handle {
                let _ = event.handle.remove();
            }
        }
        module::unload_all(self.handle);
        self.textures.clear(self.handle);
        memory::free_all(self.handle);
        let services = self.services.write().take();
        drop(services);

        self.peers.lock().clear();
        for other in Self::table().all() {
            let _ = other.disable_peer(self.handle);
        }
        self.limits.reset();
        self.cache_config.store(0, Ordering::Relaxed);
        self.id.store(process::unique_id(), Ordering::Relaxed);
    }
}

fn check_flags(flags: u32) -> Result {
    valid(flags & !ALL_FLAGS == 0 && (flags & SCHEDULING_FLAGS).count_ones() <= 1)
}

/// The context that a handle names, where null names the current one. It may be inactive.
pub fn or_current(handle: CUcontext) -> Result<Arc<Context>> {
    if handle.is_null() { top() } else { handle.get() }
}

fn on(device: Option<&Device>) -> impl Iterator<Item = Arc<Context>> {
    let ordinal = device.map(|device| device.ordinal);
    let contexts = Context::table().all();
    contexts.filter(move |context| ordinal.is_none_or(|ordinal| context.device.ordinal == ordinal))
}

/// Waits for the work of every context on one device, or on all.
pub fn finish_all(device: Option<&Device>) -> Result {
    on(device).try_for_each(|context| context.finish())
}

/// As [`finish_all`], where NVIDIA's driver does not wait. Work that may be waiting for the caller
/// is given a second, for the sake of programs that count on a wait all the same.
pub fn let_finish(device: Option<&Device>) -> Result {
    let each: Vec<_> =
        on(device).map(|context| context.streams.markers()).collect::<Result<_>>()?;
    let markers: Vec<_> = each.into_iter().flatten().collect();
    wait::unless_held_up(Duration::from_secs(1), || all_reached(&markers))
}

/// Whether any stream's work may be waiting for something that the program has yet to do.
pub fn may_be_held_up() -> Result<bool> {
    let mut streams = on(None).flat_map(|context| context.streams.all());
    streams.try_fold(false, |found, stream| Ok(found || stream.queue.may_be_held_up()?))
}

/// Whether HIP has finished all that it was given, on one device or on all.
pub fn gpu_is_idle(device: Option<&Device>) -> Result<bool> {
    for stream in on(device).flat_map(|context| context.streams.all()) {
        if !stream.queue.gpu_is_idle()? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The names of the kernels that are not known to have finished.
pub fn kernels_in_flight() -> Vec<String> {
    let streams = on(None).flat_map(|context| context.streams.all());
    let functions =
        streams.flat_map(|stream| stream.queue.kernels_in_flight()).flat_map(Handle::get);
    let mut names: Vec<_> = functions.map(|function| function.kernel.info.name.clone()).collect();
    names.sort();
    names.dedup();
    names.iter().map(|name| ptx_translate::error::demangle(name)).collect()
}

/// Prints what kernels have written, and raises the fault of one that has asserted or trapped.
pub fn drain_services() {
    if SERVICES_IN_USE.load(Ordering::Acquire) {
        for context in on(None) {
            let services = context.services.read().clone();
            match services.and_then(|services| services.drain()) {
                Some(Fault::Assert) => fault::raise(Error::Assert),
                Some(Fault::Trap) => fault::raise(Error::LaunchFailed),
                None => {}
            }
        }
    }
}

/// As [`drain_services`], while the GPU can be used; gives the reason if it cannot.
pub fn serve_kernels() -> Result {
    fault::check().map(|()| drain_services()).and_then(|()| fault::check())
}
