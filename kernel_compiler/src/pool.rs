//! Worker processes that turn LLVM IR into code objects.
//!
//! This code runs inside someone else's program, which owns the signals and the children. So a
//! worker is known only by its socket: it detaches as it starts, its death shows as the end of the
//! stream, and closing the socket ends it, even in the middle of a compilation.

mod protocol;

use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::num::NonZero;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

pub use protocol::Output;
use protocol::{Message, Reply, Request};

/// The largest kernels take LLVM a minute or so; one that takes this long will not finish.
const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Why a module was not compiled.
#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("cannot start the kernel compiler {}: {source}; reinstall Cuprite", path.display())]
    Start { path: PathBuf, source: io::Error },
    #[error("{failure}{}", saved_note(saved_ir.as_deref()))]
    Failed { failure: Failure, saved_ir: Option<PathBuf> },
}

/// How a running worker failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("LLVM refused the kernel: {0}")]
    Refused(String),
    #[error("the kernel compiler died: {0}")]
    Died(String),
    #[error("the kernel compiler gave no answer in {} s", .0.as_secs_f32())]
    Stuck(Duration),
}

fn saved_note(path: Option<&Path>) -> String {
    path.map_or_else(String::new, |path| format!(" (the LLVM IR is in {})", path.display()))
}

/// Up to one worker for each core, started on demand and kept for the next request.
pub struct Pool {
    executable: PathBuf,
    failed_ir_dir: PathBuf,
    time_limit: Duration,
    workers: Workers,
}

impl Pool {
    /// Starts nothing. A module that fails is saved in `failed_ir_dir`.
    pub fn new(executable: PathBuf, failed_ir_dir: PathBuf) -> Self {
        Self { executable, failed_ir_dir, time_limit: TIME_LIMIT, workers: Workers::new() }
    }

    /// Sets how long one module may take.
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Optimises and compiles one module, waiting for a free worker if all are busy.
    pub fn compile(&self, gpu: &str, ir: &str, output: Output) -> Result<Vec<u8>, WorkerError> {
        let request = Request { output, gpu: gpu.into(), ir: ir.into() }.encode();
        let mut seat = self.workers.of_this_process().take_seat();
        loop {
            let reused = seat.worker.is_some();
            let worker = seat.worker.take().map_or_else(|| self.start(), Ok)?;
            let failure = match worker.ask(&request) {
                Ok(Reply { result, worker_time, llvm_time }) => {
                    let [worker_us, llvm_us] = [worker_time, llvm_time].map(|it| it.as_micros());
                    tracing::debug!(worker_us, llvm_us, "a worker has answered");
                    seat.worker = Some(worker);
                    match result {
                        Ok(bytes) => return Ok(bytes),
                        Err(reason) => Failure::Refused(reason),
                    }
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    Failure::Stuck(self.time_limit)
                }
                // Workers leave when they have been idle for a while: blame only a fresh one.
                Err(_) if reused => continue,
                Err(_) => Failure::Died(worker.last_words()),
            };
            return Err(WorkerError::Failed { failure, saved_ir: self.save(gpu, ir).ok() });
        }
    }

    fn start(&self) -> Result<Worker, WorkerError> {
        Worker::start(&self.executable, self.time_limit)
            .map_err(|source| WorkerError::Start { path: self.executable.clone(), source })
    }

    fn save(&self, gpu: &str, ir: &str) -> io::Result<PathBuf> {
        let name = format!("{:.16}.{gpu}.ll", blake3::hash(ir.as_bytes()).to_hex());
        crate::cache::write_atomically(&self.failed_ir_dir, &name, ir.as_bytes())?;
        Ok(self.failed_ir_dir.join(name))
    }
}

/// The workers of one process.
struct Workers {
    pid: u32,
    seats: Mutex<Seats>,
    vacancy: Condvar,
    /// A forked child shares its parent's sockets and may have inherited a held lock, so it touches
    /// neither, and starts over here.
    after_fork: OnceLock<Box<Workers>>,
}

#[derive(Default)]
struct Seats {
    taken: usize,
    limit: Option<usize>,
    idle: Vec<Worker>,
}

impl Workers {
    fn new() -> Self {
        Self {
            pid: process::id(),
            seats: Mutex::default(),
            vacancy: Condvar::new(),
            after_fork: OnceLock::new(),
        }
    }

    fn of_this_process(&self) -> &Self {
        if self.pid == process::id() {
            return self;
        }
        self.after_fork.get_or_init(|| Box::new(Self::new())).of_this_process()
    }

    fn seats(&self) -> MutexGuard<'_, Seats> {
        self.seats.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_seat(&self) -> Seat<'_> {
        let mut seats = self.seats();
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let limit = *seats.limit.get_or_insert_with(cores);
        let mut seats = self
            .vacancy
            .wait_while(seats, |seats| seats.taken == limit)
            .unwrap_or_else(PoisonError::into_inner);
        seats.taken += 1;
        Seat { owner: self, worker: seats.idle.pop() }
    }
}

/// The right to run one worker. A worker left in the seat goes back to the pool.
struct Seat<'a> {
    owner: &'a Workers,
    worker: Option<Worker>,
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut seats = self.owner.seats();
        seats.taken -= 1;
        seats.idle.extend(self.worker.take());
        self.owner.vacancy.notify_one();
    }
}

struct Worker {
    /// The worker's standard input, which carries both directions.
    socket: UnixStream,
    /// The worker's standard error.
    log: File,
}

impl Worker {
    fn start(executable: &Path, time_limit: Duration) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(time_limit))?;
        socket.set_write_timeout(Some(time_limit))?;
        let log = memory_file()?;
        let mut launcher = Command::new(executable)
            .env_remove("LD_PRELOAD")
            .env_remove("LD_AUDIT")
            // Ctrl-C is for the program, which may well survive it.
            .process_group(0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(log.try_clone()?)
            .spawn()?;
        // This fails if the program ignores SIGCHLD or reaped the launcher first; both are fine.
        let _ = launcher.wait();
        Ok(Self { socket, log })
    }

    fn ask(&self, mut request: &[u8]) -> io::Result<Reply> {
        while !request.is_empty() {
            let (socket, bytes) = (self.socket.as_raw_fd(), request.as_ptr().cast());
            // SAFETY: `bytes` points at `request.len()` readable bytes.
            let sent = unsafe { libc::send(socket, bytes, request.len(), libc::MSG_NOSIGNAL) };
            match usize::try_from(sent).map_err(|_| io::Error::last_os_error()) {
                Ok(sent) => request = &request[sent..],
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Reply::decode(&mut BufReader::new(&self.socket))
    }

    /// The start of what the worker printed, on one line.
    fn last_words(&self) -> String {
        let mut log = [0; 1024];
        let length = self.log.read_at(&mut log, 0).unwrap_or(0);
        let log = String::from_utf8_lossy(&log[..length]);
        match log.split_whitespace().collect::<Vec<_>>().join(" ") {
            words if words.is_empty() => "it crashed, or was killed for lack of memory".into(),
            words => words,
        }
    }
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"cuprite-worker".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(descriptor) })
}
