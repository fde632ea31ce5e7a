//! The process between the program and a child of ours. It starts the child, waits for it, and ends.
//!
//! It shares the program's memory, so that a large program pays nothing for it, and is no thread of
//! the C library's. So it takes no lock, allocates nothing, cannot panic, and makes its system calls
//! directly: the library's would write another thread's `errno`, and may be a sanitizer's.

use std::arch::asm;
use std::ffi::{CString, c_char, c_int, c_long, c_void};
use std::os::fd::RawFd;
use std::sync::atomic::{AtomicI32, Ordering};

const STACK_BYTES: usize = 64 << 10;
/// The size of the kernel's set of signals.
const SIGNAL_SET_BYTES: usize = 8;

unsafe extern "C" {
    /// glibc's `clone`, by the name that ThreadSanitizer does not take for a `fork`.
    fn __clone(
        body: unsafe extern "C" fn(*mut c_void) -> c_int,
        stack: *mut c_void,
        flags: c_int,
        data: *mut c_void,
        ...
    ) -> c_int;
}

pub struct Plan {
    /// The first is the executable.
    pub arguments: Vec<CString>,
    pub environment: Vec<CString>,
    /// The descriptors, all above 2, that become the standard three.
    pub sources: [Option<RawFd>; 3],
}

/// What the keeper tells the program.
#[derive(Default)]
pub struct Report {
    /// The child's id, for as long as it is the child's.
    pub process: AtomicI32,
    /// The `errno` that kept the executable from running.
    pub error: AtomicI32,
}

struct Launch<'a> {
    arguments: *const *const c_char,
    environment: *const *const c_char,
    sources: [Option<RawFd>; 3],
    child_stack: *mut c_void,
    report: &'a Report,
}

/// Starts a keeper, calls `started` with zero once it has its copies of the descriptors or else with
/// an `errno`, and waits for its end. This blocks every signal of the calling thread for good.
pub fn run(plan: &Plan, report: &Report, started: impl FnOnce(c_int)) {
    let list = |texts: &[CString]| -> Vec<_> {
        texts.iter().map(|text| text.as_ptr()).chain([std::ptr::null()]).collect()
    };
    let (arguments, environment) = (list(&plan.arguments), list(&plan.environment));
    let mut stacks = [(); 2].map(|()| vec![0u128; STACK_BYTES / size_of::<u128>()]);
    let [own_stack, child_stack] = stacks.each_mut().map(|it| it.as_mut_ptr_range().end.cast());
    let launch = Launch {
        arguments: arguments.as_ptr(),
        environment: environment.as_ptr(),
        sources: plan.sources,
        child_stack,
        report,
    };
    // A debugger would take a traced keeper for one of the program's threads.
    let flags = libc::CLONE_VM | libc::CLONE_UNTRACED;
    // SAFETY: all that `launch` points to, and the stacks, live until the keeper has been reaped. It
    // inherits the mask, so none of the program's handlers runs in it.
    unsafe {
        let mut all = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, std::ptr::null_mut());
        match __clone(keep, own_stack, flags, (&raw const launch).cast_mut().cast()) {
            -1 => started(*libc::__errno_location()),
            keeper => {
                started(0);
                wait(keeper, 0);
            }
        }
    }
}

/// # Safety
/// `data` is a [`Launch`], and this is a process with a table of descriptors of its own.
unsafe extern "C" fn keep(data: *mut c_void) -> c_int {
    // SAFETY: the caller's contract. The kernel's `sigaction` is four words, and zeros are the
    // default action. This process is suspended while the child uses its stack.
    unsafe {
        let launch = &*data.cast::<Launch>();
        system_call(libc::SYS_setpgid, [0; 4]);
        let default = [0usize; 4];
        for signal in 1..=64 {
            let action = default.as_ptr() as usize;
            system_call(libc::SYS_rt_sigaction, [signal, action, 0, SIGNAL_SET_BYTES]);
        }
        for (standard, source) in launch.sources.into_iter().enumerate() {
            if let Some(source) = source {
                system_call(libc::SYS_dup2, [source as usize, standard, 0, 0]);
            }
        }
        close_from(3);
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        match __clone(execute, launch.child_stack, flags, data) {
            // The limit on processes is the one cause that a user can meet.
            -1 => launch.report.error.store(libc::EAGAIN, Ordering::Release),
            child => {
                launch.report.process.store(child, Ordering::Release);
                close_from(0);
                wait(child, libc::WNOWAIT);
                launch.report.process.store(0, Ordering::Release);
                wait(child, 0);
            }
        }
    }
    0
}

/// # Safety
/// `data` is a [`Launch`], and this is the keeper's child.
unsafe extern "C" fn execute(data: *mut c_void) -> c_int {
    // SAFETY: the caller's contract; both lists end with a null, and the first has an executable.
    unsafe {
        let Launch { arguments, environment, report, .. } = *data.cast::<Launch>();
        let (none, how) = (0u64, libc::SIG_SETMASK as usize);
        system_call(libc::SYS_rt_sigprocmask, [how, &raw const none as usize, 0, SIGNAL_SET_BYTES]);
        let operands = [*arguments as usize, arguments as usize, environment as usize, 0];
        report.error.store(-system_call(libc::SYS_execve, operands) as i32, Ordering::Release);
    }
    127
}

/// Waits for the end of a child of either kind.
fn wait(child: c_int, options: c_int) {
    let options = libc::WEXITED | libc::__WALL | options;
    let operands = [libc::P_PID as usize, child as usize, 0, options as usize];
    // SAFETY: Linux takes a null pointer for the result.
    while unsafe { system_call(libc::SYS_waitid, operands) } == -libc::EINTR as isize {}
}

/// # Safety
/// Nothing in this process owns the descriptors.
unsafe fn close_from(first: usize) {
    // SAFETY: the caller's contract; the one pointer is to `limit`.
    unsafe {
        if system_call(libc::SYS_close_range, [first, u32::MAX as usize, 0, 0]) == 0 {
            return;
        }
        // Before Linux 5.9.
        let (mut limit, kind) = ([0usize; 2], libc::RLIMIT_NOFILE as usize);
        system_call(libc::SYS_getrlimit, [kind, limit.as_mut_ptr() as usize, 0, 0]);
        for descriptor in first..limit[0] {
            system_call(libc::SYS_close, [descriptor, 0, 0, 0]);
        }
    }
}

/// Gives the result, or minus an `errno`. A fifth operand is zero.
///
/// # Safety
/// As for that system call.
unsafe fn system_call(number: c_long, [a, b, c, d]: [usize; 4]) -> isize {
    let result;
    // SAFETY: Linux's convention on x86-64, and the caller's contract.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number as isize => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") 0usize,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}
