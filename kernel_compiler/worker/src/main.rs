//! Compiles LLVM IR text to AMDGPU code objects, for the pool in `kernel_compiler`.
//!
//! LLVM lives in a process of its own because it aborts on some input, and because the user's program
//! may already hold another LLVM. Standard input is a socket that carries requests and replies.

mod detached;
mod effort;
mod link;
mod llvm;
#[path = "../../src/pool/protocol.rs"]
mod protocol;

use std::io::{self, BufReader, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use protocol::{Message, Output, Reply, Request};

/// Programs compile in bursts; between them the worker's memory is better given back.
const IDLE_LIMIT: Duration = Duration::from_secs(30);
/// LLVM recurses over long chains of instructions, and kernels are unrolled a long way.
const STACK_BYTES: usize = 256 << 20;
const LOWEST_PRIORITY: libc::c_int = 19;

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cuprite-worker: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> io::Result<()> {
    // The pool saves the module that crashed LLVM, which says more than a core file.
    // SAFETY: the pointer is to a live value.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
    keep_freed_memory();
    if std::env::args_os().nth(1).is_some_and(|it| it == protocol::DETACHED) {
        return detached::run();
    }
    prepare()?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    socket.set_read_timeout(Some(IDLE_LIMIT))?;
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _ = std::panic::catch_unwind(|| serve(&socket));
        leave()
    })?;
    wait_for_hang_up();
    leave()
}

/// Checks that a pool has started this process.
fn prepare() -> io::Result<()> {
    // SAFETY: the pointers are to live locals.
    unsafe {
        let mut input = std::mem::zeroed::<libc::stat>();
        if libc::fstat(0, &mut input) != 0 || input.st_mode & libc::S_IFMT != libc::S_IFSOCK {
            return Err(io::Error::other("Cuprite starts this program; try `cuprite compile`"));
        }
    }
    Ok(())
}

/// LLVM allocates and frees several megabytes for even the smallest kernel. Handing them back to the
/// system each time, as glibc would, costs a quarter of such a compilation in page faults.
fn keep_freed_memory() {
    const KEPT_BYTES: libc::c_int = 32 << 20;
    // SAFETY: `mallopt` has no preconditions, and no other thread exists yet.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, KEPT_BYTES);
        libc::mallopt(libc::M_TRIM_THRESHOLD, KEPT_BYTES);
    }
}

/// Answers requests until the pool falls silent.
fn serve(mut socket: &UnixStream) -> io::Result<()> {
    let mut compiler = llvm::Compiler::new();
    let mut requests = BufReader::new(socket);
    let mut reported = Duration::ZERO;
    loop {
        let request = Request::decode(&mut requests)?;
        if request.in_background {
            // SAFETY: it takes no pointer. On Linux it acts on this thread, which does all the work.
            unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, LOWEST_PRIORITY) };
        }
        let start = cpu_time();
        let mut result = compiler.compile(&request);
        let llvm_time = cpu_time() - start;
        if let (Ok(object), Output::Object) = (&mut result, request.output) {
            // lld cannot be trusted after a failure, so that ends the worker.
            *object = link::shared_object(object).inspect_err(|error| eprintln!("{error}"))?;
        }
        let worker_time = cpu_time() - reported;
        reported += worker_time;
        socket.write_all(&Reply { result, worker_time, llvm_time }.encode())?;
    }
}

fn cpu_time() -> Duration {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

/// Waits until the pool closes its socket, or its process ends: a forked child may hold a copy.
fn wait_for_hang_up() {
    let socket = io::stdin().as_raw_fd();
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: `peer` has that size. If either call fails, `poll` ignores the -1.
    let process = unsafe {
        libc::getsockopt(
            socket,
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut peer).cast(),
            &mut size,
        );
        libc::syscall(libc::SYS_pidfd_open, peer.pid, 0) as libc::c_int
    };
    let mut watched = [(socket, libc::POLLRDHUP), (process, libc::POLLIN)]
        .map(|(fd, events)| libc::pollfd { fd, events, revents: 0 });
    // SAFETY: `watched` has two valid entries.
    while unsafe { libc::poll(watched.as_mut_ptr(), 2, -1) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
}

/// Exits without running LLVM's destructors, which another thread may be inside.
fn leave() -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(0) }
}
