//! Giving memory back: at a synchronisation, and when an allocation finds too little.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::POOLS;
use crate::error::{Error, Result};
use crate::graph::window;
use crate::stream::all_reached;
use crate::{context, retire, wait};

/// How long an allocation waits for memory that is behind work which may never end.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
/// The same, while there are other ways to try.
pub(super) const SHORT_PATIENCE: Duration = Duration::from_secs(1);

/// Applies each pool's release threshold. The program has just waited for the GPU.
pub fn release_unused() {
    let pools = POOLS.read().clone();
    // HIP waits for the whole GPU when it frees, which the program has not asked for.
    let idle = LazyLock::new(|| context::gpu_is_idle(None) == Ok(true));
    for pool in pools {
        let mut state = pool.state.lock();
        state.forget_passed_fences();
        let threshold = if state.destroyed { 0 } else { state.release_threshold };
        let unused = state.take_unused(|_, reserved| reserved > threshold && *idle);
        let finished = state.destroyed && state.chunks.is_empty();
        drop(state);
        drop(unused);
        if finished {
            POOLS.write().retain(|other| !Arc::ptr_eq(other, &pool));
        }
    }
}

/// Tries an allocation. If memory is short it tries again with all that pools and graphs can spare,
/// and then with all that queued work is going to free.
pub fn making_room<T>(allocate: impl Fn() -> Result<T>) -> Result<T> {
    if_short(sparing_idle(&allocate), || after_pending_frees(PATIENCE, &allocate))
}

pub(super) fn if_short<T>(result: Result<T>, next: impl FnOnce() -> Result<T>) -> Result<T> {
    if matches!(result, Err(Error::OutOfMemory)) { next() } else { result }
}

pub(super) fn sparing_idle<T>(allocate: impl Fn() -> Result<T>) -> Result<T> {
    if_short(allocate(), || release_idle(SHORT_PATIENCE).and_then(|()| allocate()))
}

pub(super) fn after_pending_frees<T>(
    patience: Duration,
    allocate: impl Fn() -> Result<T>,
) -> Result<T> {
    let mut pending = window::launches_in_flight();
    for pool in POOLS.read().iter() {
        pending.extend(pool.state.lock().free.fences().map(|fence| fence.marker.clone()));
    }
    wait::unless_held_up(patience, || Ok(retire::is_done() && all_reached(&pending)?))?;
    release_idle(patience).and_then(|()| allocate())
}

fn release_idle(patience: Duration) -> Result {
    window::evict_idle(None);
    let pools = POOLS.read().clone();
    let unused = pools.iter().flat_map(|pool| pool.take_unused(0));
    retire::now(unused.collect(), patience)
}
