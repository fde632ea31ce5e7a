//! File descriptors belong to the program, which may have used them all. That passes, so it must be
//! told apart from a missing file, and never be remembered as a lasting failure.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

/// Enough for a compiler's worker and, beside it, for HIP to build its own kernels.
pub const SPARE_COUNT: usize = 6;

static SPARE: Mutex<Vec<OwnedFd>> = Mutex::new(Vec::new());

/// No more descriptors can be opened for now. It displays as the cause and its cure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    Process,
    System,
}

impl Shortage {
    /// The shortage that an error reports, if it does.
    pub fn of(error: &io::Error) -> Option<Self> {
        match error.raw_os_error()? {
            libc::EMFILE => Some(Self::Process),
            libc::ENFILE => Some(Self::System),
            _ => None,
        }
    }

    /// Finds out whether `wanted` descriptors are lacking now, for code that hides its errors.
    pub fn now(wanted: usize) -> Option<Self> {
        Self::of(&(0..wanted).map(|_| placeholder()).collect::<io::Result<Vec<_>>>().err()?)
    }
}

impl std::fmt::Display for Shortage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (who, limit) = match self {
            Self::Process => ("process", "`ulimit -n`"),
            Self::System => ("system", "fs.file-max"),
        };
        write!(f, "too many open files: the {who} has run out of file descriptors; ")?;
        write!(f, "close some, or raise {limit}")
    }
}

/// Sets some descriptors aside. Launches and copies need none on NVIDIA's driver, so they must not
/// fail here because the program has taken all the others.
pub fn keep_spare() {
    *SPARE.lock() = placeholders();
}

/// Runs `work` with `wanted` descriptors free, from the spare ones if need be, or not at all.
pub fn with_room<T>(wanted: usize, work: impl FnOnce() -> T) -> Result<T, Shortage> {
    let mut spare = lock();
    if Shortage::now(wanted).is_none() {
        drop(spare);
        return Ok(work());
    }
    spare.iter_mut().for_each(|spare| spare.clear());
    let result = Shortage::now(wanted).map_or_else(|| Ok(work()), Err);
    spare.iter_mut().for_each(|spare| **spare = placeholders());
    result
}

/// Runs `work` while no spare descriptor is let go, so that it takes none meant for another thread.
pub fn without_spare<T>(work: impl FnOnce() -> T) -> T {
    let _spare = lock();
    work()
}

/// `None` in a forked child, if a thread that no longer exists holds the lock.
fn lock() -> Option<MutexGuard<'static, Vec<OwnedFd>>> {
    SPARE.try_lock_for(Duration::from_secs(5))
}

fn placeholders() -> Vec<OwnedFd> {
    (0..SPARE_COUNT).map_while(|_| placeholder().ok()).collect()
}

fn placeholder() -> io::Result<OwnedFd> {
    // SAFETY: it takes no pointer, and nothing else owns the new descriptor.
    unsafe {
        match libc::eventfd(0, libc::EFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
        }
    }
}
