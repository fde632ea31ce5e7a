//! Worker processes that turn LLVM IR into code objects.
//!
//! This code runs inside someone else's program, which owns the signals, the children and the file
//! descriptors. So a worker is hidden from it, and known only by its socket: its death shows as the
//! end of the stream, and closing the socket ends it, even in the middle of a compilation.

mod detached;
mod protocol;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::num::NonZero;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use guest::child::Child;
use guest::descriptors::{self, Shortage};
pub use protocol::{Effort, Output};
use protocol::{Message, Reply, Request};

/// The largest kernels take LLVM a minute or so; one that takes this long will not finish.
const TIME_LIMIT: Duration = Duration::from_secs(600);
/// A worker in the background gets only the time that others leave, so it has this many time limits.
const BACKGROUND_PATIENCE: u32 = 6;
/// How many it takes to start a worker.
const DESCRIPTORS: usize = 3;

/// Whether [`Effort::Full`] may take seconds over this module, so that it is worth compiling with
/// [`Effort::Quick`] first.
pub fn is_large(ir: &str) -> bool {
    /// Each instruction has a line, and the slowest kernels take a third of a millisecond for each.
    const LINES: usize = 6_000;
    ir.lines().nth(LINES).is_some()
}

/// Why a module was not compiled.
#[derive(Debug, thiserror::Error)]
pub enum WorkerError {
    #[error("cannot start the kernel compiler {}: {source}; reinstall Cuprite", path.display())]
    Start { path: PathBuf, source: io::Error },
    /// The system has nothing to spare now, so a later attempt may succeed.
    #[error("cannot start the kernel compiler: {0}")]
    Exhausted(String),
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
    /// Taken once, since a thread in the background cannot read it while the program changes it.
    environment: Vec<(OsString, OsString)>,
    time_limit: Duration,
    workers: Workers,
    /// Only their seats: a worker in the background serves one request.
    background: Workers,
}

impl Pool {
    /// Starts nothing. A module that fails is saved in `failed_ir_dir`.
    pub fn new(executable: PathBuf, failed_ir_dir: PathBuf) -> Self {
        let (workers, background) = (Workers::new(), Workers::new());
        let is_kept = |(name, _): &(OsString, _)| name != "LD_PRELOAD" && name != "LD_AUDIT";
        let environment = std::env::vars_os().filter(is_kept).collect();
        Self { executable, failed_ir_dir, environment, time_limit: TIME_LIMIT, workers, background }
    }

    /// Sets how long one module may take.
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Optimises and compiles one module, waiting for a free worker if all are busy.
    pub fn compile(
        &self,
        gpu: &str,
        ir: &str,
        output: Output,
        effort: Effort,
    ) -> Result<Vec<u8>, WorkerError> {
        let request =
            Request { output, effort, in_background: false, gpu: gpu.into(), ir: ir.into() }
                .encode();
        let workers = self.workers.of_this_process();
        let mut seat = workers.take_seat();
        loop {
            let reused = seat.worker.is_some();
            let start = || descriptors::without_spare(|| self.start());
            let worker = match seat.worker.take().map_or_else(start, Ok) {
                Err(WorkerError::Exhausted(_)) if workers.make_do() => {
                    drop(seat);
                    seat = workers.take_seat();
                    continue;
                }
                Err(WorkerError::Exhausted(_)) => {
                    descriptors::with_room(DESCRIPTORS, || self.start())
                        .map_err(|shortage| WorkerError::Exhausted(shortage.to_string()))??
                }
                worker => worker?,
            };
            worker.process.set_idle(false);
            let failure = match worker.ask(&request) {
                Ok(Reply { result, worker_time, llvm_time }) => {
                    let [worker_us, llvm_us] = [worker_time, llvm_time].map(|it| it.as_micros());
                    tracing::debug!(worker_us, llvm_us, "a worker has answered");
                    worker.process.set_idle(true);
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
                Err(_) => match worker.process.failure() {
                    Some(error) => return Err(self.not_started(error)),
                    None => Failure::Died(worker.last_words()),
                },
            };
            return Err(WorkerError::Failed { failure, saved_ir: self.save(gpu, ir).ok() });
        }
    }

    /// Makes a code object with [`Effort::Full`], in a worker of the lowest priority. It blocks, but
    /// takes no worker from [`Self::compile`]. The program's exit ends it, so a failure says nothing
    /// about the module, which is not saved.
    pub fn compile_in_background(&self, gpu: &str, ir: &str) -> Result<Vec<u8>, WorkerError> {
        let (output, effort) = (Output::Object, Effort::Full);
        let request =
            Request { output, effort, in_background: true, gpu: gpu.into(), ir: ir.into() };
        let _seat = self.background.of_this_process().take_seat();
        let time_limit = self.time_limit * BACKGROUND_PATIENCE;
        let worker = descriptors::without_spare(|| Worker::start(self, time_limit))
            .map_err(|error| self.not_started(error))?;
        worker.process.set_idle(true);
        let failure = match worker.ask(&request.encode()) {
            Ok(Reply { result: Ok(code), worker_time, .. }) => {
                tracing::debug!(background_us = worker_time.as_micros(), "a worker has answered");
                return Ok(code);
            }
            Ok(Reply { result: Err(reason), .. }) => Failure::Refused(reason),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Failure::Stuck(time_limit),
            Err(_) => Failure::Died(worker.last_words()),
        };
        Err(WorkerError::Failed { failure, saved_ir: None })
    }

    fn start(&self) -> Result<Worker, WorkerError> {
        Worker::start(self, self.time_limit).map_err(|error| self.not_started(error))
    }

    fn spawn(&self, arguments: &[&str], streams: [BorrowedFd; 3]) -> io::Result<Child> {
        Child::start(&self.executable, arguments, &self.environment, streams.map(Some))
    }

    fn not_started(&self, source: io::Error) -> WorkerError {
        match (Shortage::of(&source), source.kind()) {
            (Some(shortage), _) => WorkerError::Exhausted(shortage.to_string()),
            (_, ErrorKind::WouldBlock | ErrorKind::OutOfMemory) => WorkerError::Exhausted(format!(
                "{source}; free some memory, or raise the limit on processes (`ulimit -u`)"
            )),
            _ => WorkerError::Start { path: self.executable.clone(), source },
        }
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
    cores: Option<usize>,
    /// A lower limit than the cores, until all seats are free again.
    shortage_limit: Option<usize>,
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
        let cores = *seats.cores.get_or_insert_with(cores);
        let mut seats = self
            .vacancy
            .wait_while(seats, |seats| seats.taken >= seats.shortage_limit.unwrap_or(cores))
            .unwrap_or_else(PoisonError::into_inner);
        seats.taken += 1;
        Seat { owner: self, worker: seats.idle.pop() }
    }

    /// When no further worker can start, makes its seat wait for another's, if there is one.
    fn make_do(&self) -> bool {
        let mut seats = self.seats();
        seats.shortage_limit = Some((seats.taken - 1).max(1));
        seats.taken > 1 || !seats.idle.is_empty()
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
        if seats.taken == 0 {
            seats.shortage_limit = None;
        }
        self.owner.vacancy.notify_all();
    }
}

struct Worker {
    /// The worker's standard input, which carries both directions.
    socket: UnixStream,
    /// What the worker prints.
    log: File,
    process: Child,
}

impl Worker {
    fn start(pool: &Pool, time_limit: Duration) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(time_limit))?;
        socket.set_write_timeout(Some(time_limit))?;
        let log = memory_file()?;
        let process = pool.spawn(&[], [theirs.as_fd(), log.as_fd(), log.as_fd()])?;
        Ok(Self { socket, log, process })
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
