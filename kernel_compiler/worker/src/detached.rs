//! A worker that outlives the program which started it, for a kernel that takes longer to compile
//! than that program runs.
//!
//! Standard input is a file that holds one request, and standard output a file for the code object.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::os::fd::AsFd;

use crate::protocol::{Message, Request};
use crate::{LOWEST_PRIORITY, STACK_BYTES, leave, link, llvm};

/// Nobody is left to give up on it.
const TIME_LIMIT_SECONDS: libc::c_uint = 3600;

pub fn run() -> io::Result<()> {
    let request = Request::decode(&mut BufReader::new(io::stdin()))?;
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // The process that waits for this one shares the program's memory, and must not keep that alive.
    // SAFETY: no other thread exists yet, and the one pointer is to a C string.
    unsafe {
        if libc::fork() != 0 {
            leave();
        }
        libc::setsid();
        libc::chdir(c"/".as_ptr());
        libc::setpriority(libc::PRIO_PROCESS, 0, LOWEST_PRIORITY);
        libc::alarm(TIME_LIMIT_SECONDS);
    }
    let compile = move || {
        let object = llvm::Compiler::new().compile(&request).map_err(io::Error::other)?;
        output.write_all(&link::shared_object(&object)?)
    };
    _ = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(compile)?.join();
    leave()
}
