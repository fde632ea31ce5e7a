//! Links a relocatable object into the shared object that HIP loads, without touching the disk.

use std::ffi::{CString, c_char};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};

unsafe extern "C" {
    /// Defined in `lld.cpp`.
    fn cuprite_lld(arguments: *const *const c_char, count: usize) -> bool;
}

pub fn shared_object(relocatable: &[u8]) -> io::Result<Vec<u8>> {
    let (mut input, output) = (memory_file()?, memory_file()?);
    input.write_all(relocatable)?;
    let (input_path, output_path) = (path_of(&input), path_of(&output));
    let arguments = [
        "ld.lld",
        "-shared",
        "--no-undefined",
        "--threads=1",
        // Otherwise lld writes beside the output and renames.
        "--no-mmap-output-file",
        &input_path,
        "-o",
        &output_path,
    ];
    let arguments = arguments.into_iter().map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    // SAFETY: `pointers` holds that many C strings, which `arguments` keeps alive.
    if !unsafe { cuprite_lld(pointers.as_ptr(), pointers.len()) } {
        return Err(io::Error::other("lld could not link the kernel"));
    }
    fs::read(output_path)
}

fn path_of(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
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
