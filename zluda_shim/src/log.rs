//! Records the calls that a program makes: in the log, and in the file that `CUPRITE_CALLS` names.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

pub use guest::log::once;
use parking_lot::Mutex;
use tracing::level_filters::LevelFilter;

/// The file that gets the name of each symbol that has succeeded.
static CALLS: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::path::absolute(std::env::var_os("CUPRITE_CALLS")?).ok());

/// Whether calls are logged or noted. The first use starts the log.
#[inline]
pub fn traces_calls() -> bool {
    static WANTED: LazyLock<bool> = LazyLock::new(|| logs_calls() || CALLS.is_some());
    *WANTED
}

/// What the calling thread has used so far.
#[cold]
pub fn cpu_time() -> Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

/// `debug` logs the calls that fail, and `trace` all of them.
pub fn logs_calls() -> bool {
    guest::log::level() >= LevelFilter::DEBUG
}

/// Adds a symbol to the file that `CUPRITE_CALLS` names, unless this process has done so.
pub fn note_success(symbol: &'static str) {
    static NOTED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    // In a forked child, a thread that no longer exists may hold the lock.
    let is_new =
        || NOTED.try_lock_for(Duration::from_secs(1)).is_some_and(|mut noted| noted.insert(symbol));
    let Some(path) = CALLS.as_ref().filter(|_| is_new()) else { return };
    let line = format!("{symbol}\n");
    let write = || File::options().append(true).create(true).open(path)?.write_all(line.as_bytes());
    // The call may have worked although the program holds every descriptor.
    if let Err(error) = guest::descriptors::with_room(1, write).unwrap_or_else(|_| write()) {
        once(format_args!("cannot write to CUPRITE_CALLS={}: {error}", path.display()));
    }
}
