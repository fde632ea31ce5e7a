//! The shared objects of this process.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// # Safety
/// `name` is a C string.
unsafe fn path_of(name: *const c_char) -> PathBuf {
    // SAFETY: the caller's contract.
    OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()).into()
}

/// The file that holds the code at an address, as the loader was given it.
#[allow(clippy::not_unsafe_ptr_arg_deref, reason = "the address is only compared")]
pub fn holding(address: *const c_void) -> Option<PathBuf> {
    // SAFETY: `Dl_info` is plain data, and the name in it is copied while its object is in use.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| path_of(info.dli_fname))
    }
}

/// The library that this crate is linked into, with no symbolic link in its path.
pub fn own() -> PathBuf {
    let path = holding(own as *const c_void).unwrap_or_default();
    path.canonicalize().unwrap_or(path)
}

/// The files of the functions on this thread's stack, the innermost first.
pub fn callers() -> Vec<PathBuf> {
    let mut frames = [std::ptr::null_mut(); 64];
    // SAFETY: the array has that many elements.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as c_int) };
    frames[..count as usize].iter().filter_map(|&frame| holding(frame)).collect()
}

/// Every loaded library.
pub fn loaded() -> Vec<PathBuf> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and `all` as given below.
        let (path, all) = unsafe { (path_of((*info).dlpi_name), &mut *all.cast::<Vec<PathBuf>>()) };
        all.extend(std::path::absolute(path));
        0
    }
    let mut all = Vec::<PathBuf>::new();
    // SAFETY: `visit` uses `all` only during this call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut all).cast()) };
    all
}
