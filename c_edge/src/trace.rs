//! Records the calls that a program makes: in the log, and in the file that `CUPRITE_CALLS` names.

use std::collections::BTreeSet;
use std::fmt::{Debug, Write as _};
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use guest::log;
use parking_lot::Mutex;
use tracing::level_filters::LevelFilter;

use crate::Failure;
use crate::entry::{attempt, status};

/// The file that gets the name of each symbol that has succeeded.
static CALLS: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::path::absolute(std::env::var_os("CUPRITE_CALLS")?).ok());

/// It starts true, so that the first call reads the settings and no other need test whether one has.
static MAY_TRACE: AtomicBool = AtomicBool::new(true);

/// Whether a call must go through [`traced`].
#[inline(always)]
pub fn may_trace() -> bool {
    MAY_TRACE.load(Ordering::Relaxed)
}

/// As [`call`](crate::call), and records the call if the user has asked for that.
#[cold]
pub fn traced<E: Failure>(
    symbol: &'static str,
    needs_init: bool,
    arguments: &[(&str, &dyn Debug)],
    body: &dyn Fn() -> Result<(), E>,
) -> u32 {
    if !logs_calls() && CALLS.is_none() {
        MAY_TRACE.store(false, Ordering::Relaxed);
        return status(attempt(symbol, needs_init, body));
    }
    let start = cpu_time();
    let outcome = attempt(symbol, needs_init, body);
    let cpu_us = cpu_time().saturating_sub(start).as_micros();
    if outcome.is_ok() {
        note_success(symbol);
    }
    if logs_calls() {
        let mut list = String::new();
        for (name, value) in arguments {
            let separator = if list.is_empty() { "" } else { ", " };
            let _ = write!(list, "{separator}{name}: {value:?}");
        }
        match outcome {
            Err(error) => tracing::debug!(cpu_us, "{symbol}({list}) -> {error:?}"),
            Ok(()) => tracing::trace!(cpu_us, "{symbol}({list}) -> Success"),
        }
    }
    status(outcome)
}

/// What the calling thread has used so far.
fn cpu_time() -> Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

/// `debug` logs the calls that fail, and `trace` all of them.
pub fn logs_calls() -> bool {
    log::level() >= LevelFilter::DEBUG
}

/// Adds a symbol to the file that `CUPRITE_CALLS` names, unless this process has done so.
fn note_success(symbol: &'static str) {
    static NOTED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    // In a forked child, a thread that no longer exists may hold the lock.
    let is_new =
        || NOTED.try_lock_for(Duration::from_secs(1)).is_some_and(|mut noted| noted.insert(symbol));
    let Some(path) = CALLS.as_ref().filter(|_| is_new()) else { return };
    let line = format!("{symbol}\n");
    let write = || File::options().append(true).create(true).open(path)?.write_all(line.as_bytes());
    // The call may have worked although the program holds every descriptor.
    if let Err(error) = guest::descriptors::with_room(1, write).unwrap_or_else(|_| write()) {
        log::once(format_args!("cannot write to CUPRITE_CALLS={}: {error}", path.display()));
    }
}
