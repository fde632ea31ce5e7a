//! What the layers below contexts know of one: plain data, with no way back to the context.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::limits::Limits;
use super::queue::{Markers, all_reached};
use super::{Device, Scope};
use crate::base::error::{Error, Result, ensure};
use crate::base::fault;
use crate::base::id::Ids;
use crate::base::lock::{Mutex, rank};

/// Names a context. It has the bits of the context's handle, but cannot be looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContextId(pub usize);

impl ContextId {
    /// The owner of what outlives contexts.
    pub const NONE: Self = Self(0);
}

/// A context, as one of the users of a device.
pub struct Tenant {
    pub id: ContextId,
    pub device: &'static Device,
    pub limits: Limits,
    /// `CUfunc_cache`: a preference that means nothing to an AMD GPU.
    pub cache_config: AtomicU32,
    /// The `%gridid` of each launch.
    pub grids: Ids,
    active: AtomicBool,
    /// The contexts whose memory it may use, each with its device's ordinal.
    peers: Mutex<rank::Peers, Vec<(ContextId, i32)>>,
}

impl Tenant {
    /// It starts inactive.
    pub fn new(id: ContextId, device: &'static Device) -> Self {
        let (limits, cache_config, active, peers) = Default::default();
        Self { id, device, limits, cache_config, grids: Ids::new(), active, peers }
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

    pub fn set_active(&self, active: bool) {
        self.active.store(active, Ordering::Release);
    }

    /// Waits for the work that the context's streams hold now.
    pub fn finish(&self) -> Result {
        let markers = self.markers()?;
        self.device.devices.wait_at(self.device.pace(), || all_reached(&markers))
    }

    /// Markers after that work.
    pub fn markers(&self) -> Result<Markers> {
        self.device.devices.workload.markers(Scope::Context(self.id))
    }

    pub fn enable_peer(&self, peer: &Self) -> Result {
        ensure(self.device.can_access(peer.device)?, Error::PeerAccessUnsupported)?;
        let mut peers = self.peers.lock();
        ensure(peers.iter().all(|&(id, _)| id != peer.id), Error::PeerAccessAlreadyEnabled)?;
        self.device.enable_access(peer.device)?;
        peers.push((peer.id, peer.device.ordinal));
        Ok(())
    }

    /// HIP's mapping stays, since it is per device and other contexts may rely on it.
    pub fn disable_peer(&self, peer: ContextId) -> Result {
        let mut peers = self.peers.lock();
        let index = peers.iter().position(|&(id, _)| id == peer);
        peers.swap_remove(index.ok_or(Error::PeerAccessNotEnabled)?);
        Ok(())
    }

    pub fn has_peer_on(&self, device: i32) -> bool {
        self.peers.lock().iter().any(|&(_, ordinal)| ordinal == device)
    }

    /// Forgets all that the program has set.
    pub fn reset(&self) {
        self.peers.lock().clear();
        self.limits.reset();
        self.cache_config.store(0, Ordering::Relaxed);
    }
}
