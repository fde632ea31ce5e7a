//! What kernels ask of the host: assert, trap, printf and the heap.
//!
//! Kernels append records to rings in host memory (see [`abi::services`]) and never wait for an
//! answer. The host reads them whenever the program waits for the GPU.

mod printf;
mod record;
mod ring;
pub mod traps;

use std::io::Write;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use kernel_compiler::abi::{self, services as layout};
use parking_lot::Mutex;

use self::ring::Ring;
use crate::context::{Context, Limit};
use crate::error::Result;
use crate::launch::nested;
use crate::memory::staging;
use crate::{gpu, log};

/// Room for the messages of about a thousand failed asserts.
const FAULT_RING_BYTES: usize = 256 << 10;
/// After one thread has failed, how long a silence ends the wait for the others' messages.
const QUIET: Duration = Duration::from_millis(50);
const LONGEST_WAIT_FOR_MESSAGES: Duration = Duration::from_secs(1);

/// How a kernel ended itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Assert,
    Trap,
}

/// One context's services. Each is set up when a kernel that uses it is first launched.
pub struct Services {
    pub launches: nested::Resources,
    block: gpu::Memory,
    faults: OnceLock<Ring>,
    printf: OnceLock<Ring>,
    heap: OnceLock<gpu::Memory>,
    setting_up: Mutex<()>,
    /// Held while draining, so that output keeps its order and precedes the return of every wait.
    fault: Mutex<Option<Fault>>,
}

impl Services {
    pub fn new(context: &Context) -> Result<Self> {
        let block = gpu::Memory::device(context.device, layout::BLOCK_SIZE)?;
        let (launches, faults, printf, heap, setting_up, fault) = Default::default();
        Ok(Self { launches, block, faults, printf, heap, setting_up, fault })
    }

    /// The address of the services block, with the services in `used` ready.
    pub fn address(&self, context: &Context, used: abi::Services) -> Result<u64> {
        if used.fault {
            self.once(&self.faults, || self.open(context, layout::BLOCK_FAULTS, FAULT_RING_BYTES))?;
        }
        if used.printf {
            let size = || context.limits.get(Limit::PrintfFifoSize);
            self.once(&self.printf, || self.open(context, layout::BLOCK_PRINTF, size()))?;
        }
        if used.heap {
            self.once(&self.heap, || self.make_heap(context))?;
        }
        Ok(self.block.device_address())
    }

    /// Whether a limit has been acted on, after which CUDA does not let it change.
    pub fn has_fixed(&self, limit: Limit) -> bool {
        match limit {
            Limit::PrintfFifoSize => self.printf.get().is_some(),
            Limit::MallocHeapSize => self.heap.get().is_some(),
            _ => false,
        }
    }

    fn once<T>(&self, part: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result {
        if part.get().is_none() {
            let _alone = self.setting_up.lock();
            if part.get().is_none() {
                let made = make()?;
                part.get_or_init(|| made);
            }
        }
        Ok(())
    }

    fn open(&self, context: &Context, channel: usize, size: usize) -> Result<Ring> {
        let ring = Ring::new(context.device, size)?;
        let fields = [
            (layout::CHANNEL_RING, ring.device_address()),
            (layout::CHANNEL_CAPACITY, ring.capacity()),
            (layout::CHANNEL_CLAIMED, 0),
            (layout::CHANNEL_RESERVED, 0),
        ];
        self.describe(context, channel, fields).map(|()| ring)
    }

    /// The granules, and after them their bitmap.
    fn make_heap(&self, context: &Context) -> Result<gpu::Memory> {
        let granules = context.limits.get(Limit::MallocHeapSize).div_ceil(layout::GRANULE_SIZE);
        let size = granules * layout::GRANULE_SIZE;
        let bitmap_words = granules / 64 + 1;
        let heap = gpu::Memory::device(context.device, size + bitmap_words * 8)?;
        let bitmap = heap.device_address() + size as u64;
        context.setup_queue().on_gpu(move |stream| stream.fill(bitmap, 0, 4, bitmap_words * 2))?;
        let fields = [
            (layout::HEAP_START, heap.device_address()),
            (layout::HEAP_GRANULES, granules as u64),
            (layout::HEAP_BITMAP, bitmap),
            (layout::HEAP_ROVER, 0),
        ];
        self.describe(context, layout::BLOCK_HEAP, fields).map(|()| heap)
    }

    /// Writes one part of the services block, which running kernels do not use yet.
    fn describe(&self, context: &Context, part: usize, fields: [(usize, u64); 4]) -> Result {
        let mut bytes = [0; 32];
        for (offset, value) in fields {
            bytes[offset..][..8].copy_from_slice(&value.to_le_bytes());
        }
        let queue = context.setup_queue();
        staging::upload(&queue, self.block.device_address() + part as u64, &bytes)?;
        queue.finish()
    }

    /// Prints what kernels have written so far, and says whether one has failed.
    pub fn drain(&self) -> Option<Fault> {
        let mut fault = self.fault.lock();
        self.print_output();
        if let (None, Some(faults)) = (*fault, self.faults.get())
            && (faults.is_set(layout::RING_ASSERTED) || faults.is_set(layout::RING_TRAPPED))
        {
            *fault = Some(self.report(faults));
        }
        *fault
    }

    /// Returns whether there was any.
    fn print_output(&self) -> bool {
        let Some(ring) = self.printf.get() else { return false };
        let mut text = Vec::new();
        let any = ring.read(|record| printf::render(record::items(record), &mut text));
        if any {
            // The program's own `stdout`, so that its lines and its kernels' stay in order.
            // SAFETY: libc initialises `stdout` before any of our code runs; `text` is readable.
            unsafe {
                libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
                libc::fflush(stdout);
            }
        }
        if ring.is_set(layout::RING_OVERFLOWED) {
            log::once(
                "some of a kernel's printf output was lost, because the buffer was full; enlarge it \
                 with cudaDeviceSetLimit(cudaLimitPrintfFifoSize, ...)",
            );
        }
        any
    }

    /// Prints the failed asserts. The kernel may still be running, and may never end.
    fn report(&self, faults: &Ring) -> Fault {
        let start = Instant::now();
        loop {
            std::thread::sleep(QUIET);
            let mut text = Vec::new();
            let printed = self.print_output();
            let asserted = faults.read(|record| text.extend(record::assert_message(record)));
            // With standard error closed there is nobody to tell.
            let _ = std::io::stderr().write_all(&text);
            if !(printed || asserted) || start.elapsed() > LONGEST_WAIT_FOR_MESSAGES {
                break;
            }
        }
        if faults.is_set(layout::RING_ASSERTED) {
            return Fault::Assert;
        }
        traps::raise(faults.flag(layout::RING_TRAPPED));
        Fault::Trap
    }
}

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}
