//! Processes of ours that the program cannot see: no `wait` of its own finds them, and no `SIGCHLD`
//! tells of them, even if it inherits orphans, as PID 1 of a container does.
//!
//! `wait` skips a child that was cloned without an exit signal, but `execve` restores that signal.
//! So the program's child is a `keeper` that executes nothing, and the process is the keeper's
//! child. A thread of ours starts the keeper, and reaps it.

mod keeper;

use std::ffi::{CString, OsStr, OsString, c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once, OnceLock};
use std::time::{Duration, Instant};

/// A running process. Dropping this does not end it: it is reaped whenever it ends.
pub struct Child {
    shared: Arc<Shared>,
    exit_handler: Once,
}

struct Shared {
    /// The process that started it. A forked copy of the program must leave it alone.
    owner: u32,
    report: keeper::Report,
    idle: AtomicBool,
    /// Zero once the keeper runs, or else an `errno`.
    started: OnceLock<c_int>,
    reaped: OnceLock<()>,
}

impl Child {
    /// Starts `executable` in a process group of its own, since Ctrl-C is for the program. It gets
    /// `environment`, and of the program's descriptors only the
    /// standard three, unless `streams` gives others for them.
    pub fn start(
        executable: &Path,
        arguments: &[&str],
        environment: &[(OsString, OsString)],
        streams: [Option<BorrowedFd>; 3],
    ) -> io::Result<Self> {
        let c_string = |text: &OsStr| CString::new(text.as_bytes());
        let words = [executable.as_os_str()].into_iter().chain(arguments.iter().map(OsStr::new));
        let variable = |(name, value): &(OsString, OsString)| {
            c_string(&[name.as_os_str(), value].join(OsStr::new("=")))
        };
        let environment = environment.iter().map(variable);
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

        let (report, idle, started, reaped) = Default::default();
        let shared = Arc::new(Shared { owner: std::process::id(), report, idle, started, reaped });
        let theirs = shared.clone();
        spawn(move || {
            keeper::run(&plan, &theirs.report, |error| _ = theirs.started.set(error));
            _ = theirs.reaped.set(());
        })?;
        match *shared.started.wait() {
            0 => Ok(Self { shared, exit_handler: Once::new() }),
            error => Err(io::Error::from_raw_os_error(error)),
        }
    }

    /// Why the executable never ran. That is known by the time its streams are closed.
    pub fn failure(&self) -> Option<io::Error> {
        let code = self.shared.report.error.load(Ordering::Acquire);
        (code != 0).then(|| io::Error::from_raw_os_error(code))
    }

    /// Waits until the process has ended and been reaped.
    pub fn wait(self) -> io::Result<()> {
        self.shared.reaped.wait();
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

/// Starts a detached thread. One of Rust's would first wait for the dynamic loader's lock, which our
/// caller holds if it is a library's constructor.
fn spawn<F: FnOnce() + Send + 'static>(body: F) -> io::Result<()> {
    extern "C" fn run<F: FnOnce()>(body: *mut c_void) -> *mut c_void {
        // SAFETY: the name is a C string, and `body` is the box made below.
        unsafe {
            libc::prctl(libc::PR_SET_NAME, c"cuprite-keeper".as_ptr());
            Box::from_raw(body.cast::<F>())();
        }
        std::ptr::null_mut()
    }
    let (body, mut thread) = (Box::into_raw(Box::new(body)), 0);
    // SAFETY: the box is the thread's if that starts, and otherwise still ours.
    unsafe {
        let error = libc::pthread_create(&mut thread, std::ptr::null(), run::<F>, body.cast());
        if error != 0 {
            drop(Box::from_raw(body));
            return Err(io::Error::from_raw_os_error(error));
        }
        libc::pthread_detach(thread);
    }
    Ok(())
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
    while shared.reaped.get().is_none() && start.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_micros(100));
    }
}
