//! A pool's books: its chunks, what is free in them, and which stream may have that again.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::free_list::{self, FreeList, Span};
use super::{CHUNK_GRANULE, MEDIUM};
use crate::base::cuda::*;
use crate::base::error::Result;
use crate::device::gpu;
use crate::device::queue::{Marker, Queue};

#[derive(Default)]
pub(super) struct State {
    pub chunks: BTreeMap<u64, (gpu::Memory, u64)>,
    pub free: FreeList<Fence>,
    pub used: Gauge,
    pub reserved: Gauge,
    pub release_threshold: u64,
    /// The reuse policies that were turned off, one bit for each attribute.
    pub forbidden: u32,
    pub peers: Vec<i32>,
    pub destroyed: bool,
}

#[derive(Default)]
pub(super) struct Gauge {
    pub current: u64,
    pub high: u64,
}

impl Gauge {
    pub fn add(&mut self, bytes: u64) {
        self.current += bytes;
        self.high = self.high.max(self.current);
    }
}

#[derive(Clone)]
pub(super) struct Fence {
    position: u64,
    pub marker: Arc<Marker>,
}

impl Fence {
    /// The present end of a stream's queue, unless it is known to be idle.
    pub fn after(queue: &Queue) -> Result<Option<Self>> {
        let position = queue.submitted();
        Ok(queue.marker()?.map(|marker| Self { position, marker }))
    }

    pub fn is_in(&self, queue: &Queue) -> bool {
        queue.owns(&self.marker)
    }
}

impl free_list::Fence for Fence {
    fn covers(&self, other: &Self) -> bool {
        self.marker.shares_queue_with(&other.marker) && self.position >= other.position
    }
}

/// Whether a block may be cut from a chunk, all of which it will keep from being given back.
fn suits(chunk_size: u64, size: u64) -> bool {
    chunk_size <= (size + size.min(MEDIUM).max(size / 8)).next_multiple_of(CHUNK_GRANULE)
}

impl State {
    pub fn allows(&self, policy: u32) -> bool {
        self.forbidden & 1 << policy == 0
    }

    /// What the stream itself has freed comes first, since no other stream can use that yet.
    pub fn reuse(&mut self, size: u64, queue: Option<&Queue>) -> Option<Span<Fence>> {
        let is_own = |fence: Option<&Fence>| {
            fence.zip(queue).is_some_and(|(fence, queue)| fence.is_in(queue))
        };
        let span = self
            .take(size, true, is_own)
            .or_else(|| self.take(size, true, |fence| fence.is_none()));
        if span.is_some() || !self.allows(CU_MEMPOOL_ATTR_REUSE_ALLOW_OPPORTUNISTIC) {
            return span;
        }
        self.forget_passed_fences();
        self.take(size, true, |fence| fence.is_none() || is_own(fence))
    }

    pub fn take(
        &mut self,
        size: u64,
        must_suit: bool,
        wanted: impl Fn(Option<&Fence>) -> bool,
    ) -> Option<Span<Fence>> {
        let Self { free, chunks, .. } = self;
        free.take(size, |span| {
            wanted(span.fence.as_ref()) && (!must_suit || suits(chunks[&span.chunk].1, size))
        })
    }

    pub fn forget_passed_fences(&mut self) {
        self.free.refence(|fence| (fence.marker.is_reached() != Ok(true)).then_some(fence));
    }

    /// Removes unused chunks. `wanted` is told the bytes reserved without and with each.
    pub fn take_unused(&mut self, mut wanted: impl FnMut(u64, u64) -> bool) -> Vec<gpu::Memory> {
        let Self { chunks, free, reserved, .. } = self;
        let unused = chunks.extract_if(.., |&chunk, &mut (_, size)| {
            let goes =
                free.is_idle(chunk, size) && wanted(reserved.current - size, reserved.current);
            if goes {
                free.remove(chunk);
                reserved.current -= size;
            }
            goes
        });
        unused.map(|(_, (memory, _))| memory).collect()
    }
}
