//! The free parts of a pool's chunks, each with what must finish before another stream may use it.

use std::collections::{BTreeMap, BTreeSet};

/// Free bytes in one chunk.
#[derive(Clone, Debug, PartialEq)]
pub struct Span<F> {
    pub address: u64,
    pub size: u64,
    /// The start of its chunk. Chunks may touch, but no block may lie in two.
    pub chunk: u64,
    /// The free that gave it back, until that is known to have run.
    pub fence: Option<F>,
}

/// A point in a stream.
pub trait Fence: Clone {
    /// Whether this comes no earlier than `other`, in the same stream.
    fn covers(&self, other: &Self) -> bool;
}

pub struct FreeList<F> {
    spans: BTreeMap<u64, Span<F>>,
    by_size: BTreeSet<(u64, u64)>,
}

impl<F> Default for FreeList<F> {
    fn default() -> Self {
        Self { spans: BTreeMap::new(), by_size: BTreeSet::new() }
    }
}

impl<F: Fence> FreeList<F> {
    /// Adds a span, and joins it to the neighbours that its fence also guards.
    pub fn insert(&mut self, mut span: Span<F>) {
        let before = self.spans.range(..span.address).next_back();
        let before = before.filter(|(start, found)| *start + found.size == span.address);
        for address in before.map(|(start, _)| *start).into_iter().chain([span.address + span.size])
        {
            let joins = |other: &Span<F>| {
                let is_covered = |fence| span.fence.as_ref().is_some_and(|own| own.covers(fence));
                other.chunk == span.chunk && other.fence.as_ref().is_none_or(is_covered)
            };
            if self.spans.get(&address).is_some_and(joins)
                && let Some(other) = self.remove(address)
            {
                span.address = span.address.min(other.address);
                span.size += other.size;
            }
        }
        self.put(span);
    }

    /// Cuts `size` bytes from the smallest span that is `wanted`.
    pub fn take(&mut self, size: u64, wanted: impl Fn(&Span<F>) -> bool) -> Option<Span<F>> {
        let mut large_enough = self.by_size.range((size, 0)..).map(|&(_, address)| address);
        let address = large_enough.find(|address| wanted(&self.spans[address]))?;
        let span = self.remove(address)?;
        if span.size > size {
            self.put(Span { address: address + size, size: span.size - size, ..span.clone() });
        }
        Some(Span { size, ..span })
    }

    /// Replaces each fence with what `change` makes of it, and joins the spans that then agree.
    pub fn refence(&mut self, mut change: impl FnMut(F) -> Option<F>) {
        let fenced = self.spans.values().filter(|span| span.fence.is_some());
        // All come out first, since one that is put back may absorb another.
        let addresses: Vec<_> = fenced.map(|span| span.address).collect();
        let spans: Vec<_> =
            addresses.into_iter().filter_map(|address| self.remove(address)).collect();
        let (passed, pending): (Vec<_>, Vec<_>) = (spans.into_iter())
            .map(|span| Span { fence: span.fence.and_then(&mut change), ..span })
            .partition(|span| span.fence.is_none());
        passed.into_iter().chain(pending).for_each(|span| self.insert(span));
    }

    pub fn fences(&self) -> impl Iterator<Item = &F> {
        self.spans.values().filter_map(|span| span.fence.as_ref())
    }

    /// Whether all of a chunk is free, and no stream can still be using it.
    pub fn is_idle(&self, chunk: u64, size: u64) -> bool {
        self.spans.get(&chunk).is_some_and(|span| span.size == size && span.fence.is_none())
    }

    fn put(&mut self, span: Span<F>) {
        self.by_size.insert((span.size, span.address));
        self.spans.insert(span.address, span);
    }

    pub fn remove(&mut self, address: u64) -> Option<Span<F>> {
        let span = self.spans.remove(&address)?;
        self.by_size.remove(&(span.size, address));
        Some(span)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A stream and a position in it.
    impl Fence for (u64, u64) {
        fn covers(&self, other: &Self) -> bool {
            self.0 == other.0 && self.1 >= other.1
        }
    }

    /// Three streams allocate and free at random. The model knows, for each byte, its last free.
    #[test]
    fn no_stream_gets_bytes_that_another_may_still_use() {
        const CHUNK: u64 = 128;
        let mut seed = 1u64;
        let mut random = |below: u64| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) % below
        };
        let mut list = FreeList::default();
        for chunk in [0, CHUNK] {
            list.insert(Span { address: chunk, size: CHUNK, chunk, fence: None });
        }
        let mut freed_at = [Some((0, 0)); 2 * CHUNK as usize];
        let (mut finished, mut live, mut taken) = ([0; 3], Vec::<Span<_>>::new(), 0);
        for time in 1..20_000 {
            let stream = random(3);
            let bytes = |span: &Span<_>| span.address as usize..(span.address + span.size) as usize;
            let is_done =
                |(stream, time): (u64, u64), finished: [u64; 3]| time <= finished[stream as usize];
            match random(8) {
                0 => {
                    finished[stream as usize] = time;
                    list.refence(|fence| (!is_done(fence, finished)).then_some(fence));
                }
                1..4 if !live.is_empty() => {
                    let span = live.swap_remove(random(live.len() as u64) as usize);
                    freed_at[bytes(&span)].fill(Some((stream, time)));
                    list.insert(Span { fence: Some((stream, time)), ..span });
                }
                _ => {
                    let Some(span) = list.take(1 + random(24), |span: &Span<(u64, u64)>| {
                        span.fence.is_none_or(|fence| fence.0 == stream)
                    }) else {
                        continue;
                    };
                    assert!(
                        span.address >= span.chunk
                            && span.address + span.size <= span.chunk + CHUNK
                    );
                    for byte in &mut freed_at[bytes(&span)] {
                        let free = byte.take().expect("the byte is in use");
                        assert!(free.0 == stream || is_done(free, finished));
                    }
                    taken += 1;
                    live.push(span);
                }
            }
        }
        assert!(taken > 5000);
        live.into_iter().for_each(|span| list.insert(Span { fence: None, ..span }));
        list.refence(|_| None);
        assert!(list.is_idle(0, CHUNK) && list.is_idle(CHUNK, CHUNK));
    }
}
