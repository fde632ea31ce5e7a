//! The kernels that a queue launched last, for the report of a fault.
//!
//! The reader takes no lock, since a thread that the fault has caught inside HIP may hold its
//! queue's for ever.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

/// Names a kernel. It has the bits of a function's handle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KernelId(pub usize);

const REMEMBERED: usize = 8;

#[derive(Default)]
pub(super) struct RecentKernels([LastLaunch; REMEMBERED]);

#[derive(Default)]
struct LastLaunch {
    kernel: AtomicUsize,
    position: AtomicU64,
}

impl LastLaunch {
    fn kernel(&self) -> KernelId {
        KernelId(self.kernel.load(Ordering::Relaxed))
    }

    fn position(&self) -> u64 {
        self.position.load(Ordering::Acquire)
    }
}

impl RecentKernels {
    /// One thread at a time may call this.
    #[inline(always)]
    pub fn note(&self, kernel: KernelId, position: u64) {
        let same = self.0.iter().find(|launch| launch.kernel() == kernel);
        match same {
            Some(launch) => launch.position.store(position, Ordering::Release),
            None => self.replace_oldest(kernel, position),
        }
    }

    fn replace_oldest(&self, kernel: KernelId, position: u64) {
        if let Some(launch) = self.0.iter().min_by_key(|launch| launch.position()) {
            launch.kernel.store(kernel.0, Ordering::Relaxed);
            launch.position.store(position, Ordering::Release);
        }
    }

    pub fn after(&self, position: u64) -> Vec<KernelId> {
        self.0.iter().filter(|it| it.position() > position).map(LastLaunch::kernel).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_listed_once_and_the_least_recent_gives_way() {
        let recent = RecentKernels::default();
        for (position, bits) in (1..).zip([1, 2, 3, 4, 5, 6, 7, 8, 1, 9]) {
            recent.note(KernelId(bits), position);
        }
        let after = |position| recent.after(position).into_iter().map(|kernel| kernel.0);
        assert!(after(0).eq([1, 9, 3, 4, 5, 6, 7, 8]));
        assert!(after(8).eq([1, 9]));
    }
}
