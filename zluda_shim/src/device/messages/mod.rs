//! What kernels tell the host: printed text, failed asserts and traps.
//!
//! Kernels append records to rings in host memory (see [`layout`]) and never wait for an answer.
//! The host reads them whenever it waits for the GPU.

mod printf;
mod record;
mod ring;
mod traps;

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use guest::log;
use kernel_compiler::Trap;
use kernel_compiler::abi::services as layout;
use smallvec::SmallVec;

pub use self::ring::Ring;
use self::traps::Traps;
use crate::base::error::Error;
use crate::base::fault;
use crate::base::lock::{Mutex, Once, RwLock, rank};

/// After one thread has failed, how long a silence ends the wait for the others' messages.
const QUIET: Duration = Duration::from_millis(50);
const LONGEST_WAIT_FOR_MESSAGES: Duration = Duration::from_secs(1);

/// The mailboxes of all contexts.
pub struct Mailboxes {
    /// Whether there has ever been one, so that other programs' waits need not look.
    any: AtomicBool,
    all: RwLock<rank::Mailboxes, Vec<Arc<Mailbox>>>,
    traps: Traps,
}

impl Mailboxes {
    pub(super) const fn new() -> Self {
        Self { any: AtomicBool::new(false), all: RwLock::new(Vec::new()), traps: Traps::new() }
    }

    /// Has every wait read a mailbox from now on.
    pub fn add(&self, mailbox: &Arc<Mailbox>) {
        self.all.write().push(mailbox.clone());
        self.any.store(true, Ordering::Release);
    }

    pub fn remove(&self, mailbox: &Arc<Mailbox>) {
        self.all.write().retain(|other| !Arc::ptr_eq(other, mailbox));
    }

    /// Notes the traps of code that is being loaded.
    pub fn expect(&self, traps: &[Trap]) {
        self.traps.learn(traps);
    }

    /// Prints what kernels have written, and raises the fault of one that has asserted or trapped.
    pub fn drain(&self) {
        if self.any.load(Ordering::Acquire) {
            let all: SmallVec<[_; 4]> = self.all.read().iter().cloned().collect();
            all.iter().filter_map(|mailbox| mailbox.drain(&self.traps)).for_each(fault::raise);
        }
    }
}

/// One context's rings. Each is made when a kernel that uses it is first launched.
#[derive(Default)]
pub struct Mailbox {
    pub faults: Once<rank::ServiceSetup, Ring>,
    pub printf: Once<rank::ServiceSetup, Ring>,
    /// Held while draining, so that output keeps its order and precedes the return of every wait.
    fault: Mutex<rank::Mailbox, Option<Error>>,
}

impl Mailbox {
    /// Prints what kernels have written so far, and gives the error of one that has failed.
    fn drain(&self, traps: &Traps) -> Option<Error> {
        let mut fault = self.fault.lock();
        self.print_output();
        if let (None, Some(faults)) = (*fault, self.faults.get())
            && (faults.is_set(layout::RING_ASSERTED) || faults.is_set(layout::RING_TRAPPED))
        {
            *fault = Some(self.report(faults, traps));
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
    fn report(&self, faults: &Ring, traps: &Traps) -> Error {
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
            return Error::Assert;
        }
        traps.raise(faults.flag(layout::RING_TRAPPED));
        Error::LaunchFailed
    }
}

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}
