//! Processes of ours that the program cannot see: no `wait` of its own finds them, and no `SIGCHLD`
//! tells of them, even if it inherits orphans, as PID 1 of a container does.
//!
//! `wait` skips a child that was cloned without an exit signal, but `execve` restores that signal.
//! So the program's child is a [`keeper`] that executes nothing, and the process is the keeper's
//! child. A thread of ours starts the keeper, and reaps it.

mod keeper;

use std::ffi::{CString, OsStr, c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, mpsc};
use std::thread;
use std::time::{Duration, Instant};

/// A running process. Dropping this does not end it: it is reaped whenever it ends.
pub struct Child {
    shared: Arc<Shared>,
    /// Says whether the keeper has started, and is closed once it has been reaped.
    outcome: mpsc::Receiver<io::Result<()>>,
    exit_handler: Once,
}

struct Shared {
    /// The process that started it. A forked copy of the program must leave it alone.
    owner: u32,
    report: keeper::Report,
    idle: AtomicBool,
    reaped: AtomicBool,
}

impl Child {
    /// Starts `executable` in a process group of its own, since Ctrl-C is for the program. It gets
    /// the environment less the variables in `unset`, and of the program's descriptors only the
    /// standard three, unless `streams` gives others for them.
    pub fn start(
        executable: &Path,
        arguments: &[&str],
        unset: &[&str],
        streams: [Option<BorrowedFd>; 3],
    ) -> io::Result<Self> {
        let c_string = |text: &OsStr| CString::new(text.as_bytes());
        let words = [executable.as_os_str()].into_iter().chain(arguments.iter().map(OsStr::new));
        let kept = std::env::vars_os().filter(|(name, _)| !unset.iter().any(|unset| name == unset));
        let environment = kept.map(|(name, value)| c_string(&[name, value].join(OsStr::new("="))));
        // A program that has closed a standard descriptor leaves its number to ours, which the
        // keeper would overwrite before it had copied it.
        let mut moved = Vec::new();
        let mut sources: [Option<RawFd>; 3] = [None; 3];
        for (source, stream) in sources.iter_mut().zip(streams) {
            *source = match stream {
                Some(low) if low.as_raw_fd() < 3 => {
                    Some(moved.push_mut(low.try_clone_to_owned()?).as_raw_fd())
                }
                other => other.map(|stream| stream.as_raw_fd()),
            };
        }
        let plan = keeper::Plan {
            arguments: words.map(c_string).collect::<Result<_, _>>()?,
            environment: environment.collect::<Result<_, _>>()?,
            sources,
        };

        let (report, idle, reaped) = Default::default();
        let shared = Arc::new(Shared { owner: std::process::id(), report, idle, reaped });
        let (theirs, (started, outcome)) = (shared.clone(), mpsc::channel());
        thread::Builder::new().name("cuprite-keeper".into()).spawn(move || {
            keeper::run(&plan, &theirs.report, |result| drop(started.send(result)));
            theirs.reaped.store(true, Ordering::Release);
        })?;
        outcome.recv().map_err(io::Error::other)??;
        Ok(Self { shared, outcome, exit_handler: Once::new() })
    }

    /// Why the executable never ran. That is known by the time its streams are closed.
    pub fn failure(&self) -> Option<io::Error> {
        let code = self.shared.report.error.load(Ordering::Acquire);
        (code != 0).then(|| io::Error::from_raw_os_error(code))
    }

    /// Waits until the process has ended and been reaped.
    pub fn wait(self) -> io::Result<()> {
        let _ = self.outcome.recv();
        self.failure().map_or(Ok(()), Err)
    }

    /// An idle process is ended and reaped when the program exits. It would otherwise become an
    /// orphan, which the program's own parent may inherit.
    pub fn set_idle(&self, idle: bool) {
        unsafe extern "C" {
            fn on_exit(
                handler: unsafe extern "C" fn(c_int, *mut c_void),
                data: *mut c_void,
            ) -> c_int;
        }
        self.shared.idle.store(idle, Ordering::Release);
        // SAFETY: the handler gets the reference that it expects, and our libraries stay loaded.
        self.exit_handler.call_once(|| unsafe {
            on_exit(dismiss, Arc::into_raw(self.shared.clone()).cast_mut().cast());
        });
    }
}

/// # Safety
/// `shared` is from `Arc::<Shared>::into_raw`, and is used once.
unsafe extern "C" fn dismiss(_status: c_int, shared: *mut c_void) {
    const PATIENCE: Duration = Duration::from_secs(1);
    // SAFETY: the caller's contract.
    let shared = unsafe { Arc::from_raw(shared.cast::<Shared>()) };
    if shared.owner != std::process::id() || !shared.idle.load(Ordering::Acquire) {
        return;
    }
    let (process, start) = (shared.report.process.load(Ordering::Acquire), Instant::now());
    if process > 0 {
        // SAFETY: it takes no pointer.
        unsafe { libc::kill(process, libc::SIGKILL) };
    }
    while !shared.reaped.load(Ordering::Acquire) && start.elapsed() < PATIENCE {
        thread::sleep(Duration::from_micros(100));
    }
}
