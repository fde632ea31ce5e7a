//! The threads that play all of a process's GPUs.
//!
//! One thread is the command processor. It polls every doorbell, since ringing one is a plain
//! store, and between polls it runs work-groups itself: a small dispatch never changes threads.
//! Helpers, one for each further core, join in when a dispatch outlasts a turn.
//!
//! Locks are taken in this order: the queues, a `Memory`, a GPU's code, then any one other.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Once, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::queue::{Queue, QueueKind, Ring, Stop};
use super::scheduler::{Scheduler, Turn};
use super::signal::Signal;
use super::{Gpu, Interrupts};
use crate::config::Options;
use crate::family::Model;
use crate::isa;
use crate::stats::Stats;

/// Idle for less than this, the command processor does not sleep.
const SPIN: Duration = Duration::from_micros(20);
/// After that it sleeps for an eighth of the time that it has been idle, within these bounds.
const SHORTEST_NAP: Duration = Duration::from_micros(20);
const LONGEST_NAP: Duration = Duration::from_millis(10);

pub struct Engine {
    pub gpus: Vec<Gpu>,
    pub(super) options: isa::Options,
    pub(super) rocr_scratch: bool,
    pub(super) reset_after: Option<Duration>,
    pub(super) driver: Arc<dyn Interrupts>,
    pub(super) stats: Option<Stats>,
    pub(super) scheduler: Scheduler,
    /// A queue's id is its index here, and that of its doorbell.
    queues: Mutex<Vec<Option<Queue>>>,
    processor: OnceLock<Thread>,
    helpers: Once,
    stopped: AtomicBool,
}

impl Engine {
    pub fn new(
        models: &[&'static Model],
        options: &Options,
        driver: Arc<dyn Interrupts>,
        stats: Option<Stats>,
    ) -> Engine {
        Engine {
            gpus: models.iter().enumerate().map(|(index, model)| Gpu::new(index, model)).collect(),
            options: options.isa,
            rocr_scratch: options.rocr_scratch,
            reset_after: options.reset_after,
            driver,
            stats,
            scheduler: Scheduler::new(models.len()),
            queues: Mutex::default(),
            processor: OnceLock::new(),
            helpers: Once::new(),
            stopped: AtomicBool::new(false),
        }
    }

    /// Returns the queue's id, which is the index of its doorbell; nothing if none is free.
    pub fn create_queue(
        &'static self,
        gpu: &'static Gpu,
        kind: QueueKind,
        ring: Ring,
        doorbells: &'static [AtomicU64],
    ) -> Option<u32> {
        let mut queues = self.queues.lock();
        let id = queues.iter().position(Option::is_none).unwrap_or(queues.len());
        let queue = Queue::new(gpu, kind, ring, doorbells, id)?;
        if id == queues.len() {
            queues.push(None);
        }
        queues[id] = Some(queue);
        self.processor.get_or_init(|| {
            // Counting opens files, which can need the dynamic loader's lock. The caller may hold it.
            let cores = thread::available_parallelism().map_or(1, usize::from);
            spawn("gpu-queues", move || self.process_commands(cores))
        });
        Some(id as u32)
    }

    pub fn destroy_queue(&self, id: u32) -> Option<()> {
        self.queues.lock().get_mut(id as usize)?.take().map(drop)
    }

    /// Gives nothing if there is no such queue.
    pub fn set_priority(&self, id: u32, priority: u32) -> Option<()> {
        if let Queue::Aql(queue) = self.queues.lock().get_mut(id as usize)?.as_mut()? {
            queue.priority = priority;
        }
        Some(())
    }

    /// Ends the command processor's nap.
    pub fn wake(&self) {
        if let Some(processor) = self.processor.get() {
            processor.unpark();
        }
    }

    pub fn save_stats(&self) {
        if let Some(stats) = &self.stats {
            stats.save();
        }
    }

    /// Stops every queue for good, says why, and tells the runtime as the hardware would.
    /// `errors` is where the queue at fault keeps the handle of its error signal.
    pub(super) fn stop(&self, gpu: &Gpu, errors: Option<u64>, place: &str, stop: &Stop) {
        if self.stopped.swap(true, SeqCst) {
            return;
        }
        crate::report(format_args!("{}: {place}: {stop}", gpu.model.name));
        // The runtime's usual answer is to abort.
        self.save_stats();
        if let Some(fault) = stop.page_fault() {
            return self.driver.page_fault(gpu.index, fault);
        }
        let memory = gpu.space.memory();
        let signal = errors.and_then(|address| Signal::new(memory.read(address).ok()?));
        if signal
            .is_none_or(|signal| signal.change(&memory, &*self.driver, |_| stop.code()).is_err())
        {
            // The hardware would hang, and so would the program.
            std::process::abort();
        }
    }

    /// Stops every queue for good, as the driver does when it takes the GPU to have hung.
    pub(super) fn reset(&self, gpu: &Gpu) {
        if !self.stopped.swap(true, SeqCst) {
            crate::report(format_args!("{}: reset, since a kernel ran too long", gpu.model.name));
            self.save_stats();
            self.driver.reset(gpu.index);
        }
    }

    fn process_commands(&'static self, cores: usize) {
        let mut last_busy = Instant::now();
        while !self.stopped.load(Relaxed) {
            let mut advanced = false;
            for queue in self.queues.lock().iter_mut().flatten() {
                advanced |= !self.stopped.load(Relaxed) && queue.advance(self);
            }
            let turn = self.scheduler.take_turn(self);
            if turn == Turn::Overworked {
                self.helpers.call_once(|| self.start_helpers(cores));
                self.scheduler.call_for_help();
            }
            if advanced || matches!(turn, Turn::Worked | Turn::Overworked) {
                last_busy = Instant::now();
            } else if last_busy.elapsed() > SPIN {
                thread::park_timeout((last_busy.elapsed() / 8).clamp(SHORTEST_NAP, LONGEST_NAP));
            }
        }
    }

    fn start_helpers(&'static self, cores: usize) {
        for _ in 1..cores {
            spawn("gpu-waves", || {
                while !self.stopped.load(Relaxed) {
                    if matches!(self.scheduler.take_turn(self), Turn::Idle | Turn::Polled) {
                        self.scheduler.wait_until_called();
                    }
                }
            });
        }
    }
}

/// Starts a thread that is isolated from the program's signals and floating-point settings.
fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Thread {
    let thread = thread::Builder::new().name(name.into()).spawn(|| {
        isolate_thread();
        // Had the thread died alone, the program would wait for ever.
        if std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err() {
            std::process::abort();
        }
    });
    thread.map(|handle| handle.thread().clone()).unwrap_or_else(|error| {
        crate::report(format_args!("cannot start a thread: {error}"));
        std::process::abort()
    })
}

fn isolate_thread() {
    unsafe extern "C" {
        fn fesetenv(environment: isize) -> libc::c_int;
    }
    const FE_DFL_ENV: isize = -1;
    // SAFETY: these change only this thread's settings, and `signals` is plain data.
    unsafe {
        fesetenv(FE_DFL_ENV);
        // By default Linux lengthens every nap by 50 microseconds.
        libc::prctl(libc::PR_SET_TIMERSLACK, 5_000);
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&mut signals);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
    }
}
