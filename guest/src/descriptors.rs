//! File descriptors belong to the program, which may have used them all. That passes, so it must be
//! told apart from a missing file, and never be remembered as a lasting failure.

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::time::Duration;

use parking_lot::Mutex;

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

/// Runs `work` with room for its descriptors, and takes back what it leaves.
pub fn with_spare<T>(work: impl FnOnce() -> T) -> T {
    // In a forked child, a thread that no longer exists may hold the lock.
    let Some(mut spare) = SPARE.try_lock_for(Duration::from_secs(5)) else { return work() };
    spare.clear();
    let result = work();
    *spare = placeholders();
    result
}

/// Gives `work` a second try if it may have failed for want of descriptors.
pub fn retried<T, E>(work: impl Fn() -> Result<T, E>) -> Result<T, E> {
    work().or_else(|error| match Shortage::now(SPARE_COUNT) {
        Some(_) => with_spare(work),
        None => Err(error),
    })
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
