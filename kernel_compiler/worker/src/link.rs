//! Links a relocatable object into the shared object that HIP loads, without touching the disk.

use std::ffi::{CString, c_char};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd};

unsafe extern "C" {
    /// Defined in `lld.cpp`.
    fn cuprite_lld(arguments: *const *const c_char, count: usize) -> bool;
}

pub fn shared_object(relocatable: &[u8]) -> io::Result<Vec<u8>> {
    let (mut input, mut output) = (memory_file()?, memory_file()?);
    input.write_all(relocatable)?;
    // Given any name but that of standard output, lld writes beside it and renames.
    // SAFETY: `output` is open, and nothing else in the worker uses standard output.
    if unsafe { libc::dup2(output.as_raw_fd(), libc::STDOUT_FILENO) } < 0 {
        return Err(io::Error::last_os_error());
    }
    let input_path = format!("/proc/self/fd/{}", input.as_raw_fd());
    let arguments = ["ld.lld", "-shared", "--no-undefined", "--threads=1", &input_path, "-o", "-"];
    let arguments = arguments.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    // SAFETY: `pointers` holds that many C strings, which `arguments` keeps alive.
    if !unsafe { cuprite_lld(pointers.as_ptr(), pointers.len()) } {
        return Err(io::Error::other("lld could not link the kernel"));
    }
    let mut linked = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut linked)?;
    Ok(linked)
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"object".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    Ok(unsafe { File::from_raw_fd(descriptor) })
}
