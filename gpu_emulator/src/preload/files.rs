//! The C library's file functions: the GPU's device files, their ioctls and locks, and sysfs.
//!
//! Each has the contract of the function that it replaces. Those that C declares as variadic take
//! their one optional argument as a fixed one, which the System V calling conventions allow.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int, c_ulong, c_void};
use std::io::{Seek, Write};
use std::os::fd::IntoRawFd;
use std::ptr::null_mut;

use libc::{DIR, FILE, dirent64, mode_t};
use parking_lot::Mutex;

use super::{driver, or_errno, running};
use crate::kfd::{self, Driver, Errno};

const ABSENT: Errno = Errno(libc::ENOENT);

enum GpuFile<'a> {
    Kfd,
    Render(&'a str),
    Sysfs(Cow<'a, str>),
}

/// Recognises the paths that the emulator answers for.
///
/// # Safety
///
/// `path` is null or a C string that outlives the result.
unsafe fn gpu_file<'a>(path: *const c_char) -> Option<(&'static Driver, GpuFile<'a>)> {
    // SAFETY: the caller's promise.
    let path = unsafe { CStr::from_ptr(path.as_ref()?) }.to_str().ok()?;
    let usual = kfd::usual_path(path);
    let file = if path == "/dev/kfd" {
        GpuFile::Kfd
    } else if let Some(minor) = path.strip_prefix("/dev/dri/renderD") {
        GpuFile::Render(minor)
    } else if kfd::may_hold(&usual) && driver()?.holds(&usual) {
        GpuFile::Sysfs(usual)
    } else {
        return None;
    };
    Some((driver()?, file))
}

fn open_gpu_file(driver: &Driver, file: GpuFile) -> Result<c_int, Errno> {
    match file {
        GpuFile::Kfd => driver.open(),
        GpuFile::Render(minor) => driver.open_render(minor.parse().map_err(|_| ABSENT)?),
        GpuFile::Sysfs(path) => {
            let text = driver.read_file(&path).ok_or(ABSENT)?;
            let mut file = kfd::memory_file(c"sysfs")?;
            file.write_all(text.as_bytes())?;
            file.rewind()?;
            Ok(file.into_raw_fd())
        }
    }
}

/// What `stat` tells of a file or a folder in sysfs.
fn status_of(driver: &Driver, path: &str) -> Result<libc::stat, Errno> {
    // SAFETY: all-zero bytes are a valid record.
    let mut status: libc::stat = unsafe { std::mem::zeroed() };
    (status.st_mode, status.st_size) = match driver.read_file(path) {
        Some(_) => (libc::S_IFREG | 0o444, 4096),
        None if driver.list_folder(path).is_empty() => return Err(ABSENT),
        None => (libc::S_IFDIR | 0o755, 0),
    };
    (status.st_nlink, status.st_blksize) = (1, 4096);
    Ok(status)
}

/// An open sysfs folder. A real stream on `/` gives it an address of its own.
struct Listing {
    stream: usize,
    entries: Vec<dirent64>,
    read: usize,
}

static LISTINGS: Mutex<Vec<Listing>> = Mutex::new(Vec::new());

fn entry(name: &str) -> dirent64 {
    let mut d_name = [0; 256];
    d_name.iter_mut().zip(name.bytes()).for_each(|(to, byte)| *to = byte as c_char);
    let d_reclen = size_of::<dirent64>() as u16;
    dirent64 { d_ino: 1, d_off: 0, d_reclen, d_type: libc::DT_UNKNOWN, d_name }
}

/// The next entry, or null at the end, if the stream is one of ours.
fn next_entry(stream: *mut DIR) -> Option<*mut dirent64> {
    running()?;
    let mut listings = LISTINGS.lock();
    let listing = listings.iter_mut().find(|listing| listing.stream == stream as usize)?;
    listing.read += 1;
    Some(listing.entries.get_mut(listing.read - 1).map_or(null_mut(), std::ptr::from_mut))
}

/// Defines the functions that have a second name for large files.
macro_rules! large_file_twins {
    ($open:ident, $fopen:ident, $readdir:ident, $fcntl:ident, $stat:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $stat(path: *const c_char, status: *mut libc::stat) -> c_int {
            // SAFETY: the arguments are the C library's, and the type is its declaration.
            unsafe {
                if let Some((driver, GpuFile::Sysfs(path))) = gpu_file(path) {
                    return or_errno(status_of(driver, &path).map(|it| *status = it).map(|()| 0), -1);
                }
                // The C library exports it only from 2.33 on, and our own code calls it too.
                match next!($stat: unsafe extern "C" fn(*const c_char, *mut libc::stat) -> c_int) {
                    Some(stat) => stat(path, status),
                    None => libc::fstatat(libc::AT_FDCWD, path, status, 0),
                }
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $open(path: *const c_char, flags: c_int, mode: mode_t) -> c_int {
            // SAFETY: the arguments are the C library's, and the type is its declaration.
            unsafe {
                match gpu_file(path) {
                    Some((driver, file)) => or_errno(open_gpu_file(driver, file), -1),
                    None => next!($open: unsafe extern "C" fn(*const c_char, c_int, ...) -> c_int)
                        .map_or(-1, |open| open(path, flags, mode)),
                }
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $fopen(path: *const c_char, mode: *const c_char) -> *mut FILE {
            type Fopen = unsafe extern "C" fn(*const c_char, *const c_char) -> *mut FILE;
            // SAFETY: as above; `fdopen` takes over a descriptor that nothing else owns.
            unsafe {
                match gpu_file(path) {
                    Some((driver, file)) => {
                        let stream = open_gpu_file(driver, file).map(|fd| libc::fdopen(fd, mode));
                        or_errno(stream, null_mut())
                    }
                    None => next!($fopen: Fopen).map_or(null_mut(), |fopen| fopen(path, mode)),
                }
            }
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $readdir(stream: *mut DIR) -> *mut dirent64 {
            // SAFETY: as above; on 64-bit Linux `dirent` and `dirent64` are the same.
            next_entry(stream).unwrap_or_else(|| unsafe {
                next!($readdir: unsafe extern "C" fn(*mut DIR) -> *mut dirent64)
                    .map_or(null_mut(), |readdir| readdir(stream))
            })
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $fcntl(descriptor: c_int, command: c_int, argument: usize) -> c_int {
            let locks = matches!(command, libc::F_GETLK | libc::F_SETLK | libc::F_SETLKW);
            let target = running().filter(|_| locks).and_then(|it| it.lock_target(descriptor));
            // SAFETY: the arguments are the C library's, and the type is its declaration.
            unsafe {
                next!($fcntl: unsafe extern "C" fn(c_int, c_int, ...) -> c_int)
                    .map_or(-1, |fcntl| fcntl(target.unwrap_or(descriptor), command, argument))
            }
        }
    };
}

large_file_twins!(open, fopen, readdir, fcntl, stat);
large_file_twins!(open64, fopen64, readdir64, fcntl64, stat64);

#[unsafe(no_mangle)]
unsafe extern "C" fn opendir(path: *const c_char) -> *mut DIR {
    // SAFETY: the type is the C library's declaration, and every path below is a C string.
    let real = |path| unsafe {
        next!(opendir: unsafe extern "C" fn(*const c_char) -> *mut DIR)
            .map_or(null_mut(), |opendir| opendir(path))
    };
    // SAFETY: `opendir` takes a C string.
    let Some((driver, GpuFile::Sysfs(folder))) = (unsafe { gpu_file(path) }) else {
        return real(path);
    };
    let entries: Vec<_> = driver.list_folder(&folder).iter().map(|name| entry(name)).collect();
    if entries.is_empty() {
        return or_errno(Err(ABSENT), null_mut());
    }
    let stream = real(c"/".as_ptr());
    LISTINGS.lock().push(Listing { stream: stream as usize, entries, read: 0 });
    stream
}

#[unsafe(no_mangle)]
unsafe extern "C" fn closedir(stream: *mut DIR) -> c_int {
    if running().is_some() {
        LISTINGS.lock().retain(|listing| listing.stream != stream as usize);
    }
    // SAFETY: the argument is the C library's, and the type is its declaration.
    unsafe {
        next!(closedir: unsafe extern "C" fn(*mut DIR) -> c_int).map_or(-1, |close| close(stream))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realpath(path: *const c_char, buffer: *mut c_char) -> *mut c_char {
    type Checked = unsafe extern "C" fn(*const c_char, *mut c_char, usize) -> *mut c_char;
    const ROOM: usize = libc::PATH_MAX as usize;
    // SAFETY: `realpath` takes a C string.
    let real = unsafe { gpu_file(path) }.and_then(|(driver, file)| match file {
        GpuFile::Sysfs(path) => CString::new(driver.real_path(&path)?).ok(),
        _ => None,
    });
    // SAFETY: a buffer has `ROOM` bytes, and the type is the C library's declaration.
    unsafe {
        match real.filter(|real| real.count_bytes() < ROOM) {
            Some(real) if buffer.is_null() => libc::strdup(real.as_ptr()),
            Some(real) => libc::strcpy(buffer, real.as_ptr()),
            // Before glibc 2.36, the next `realpath` is an old version that needs a buffer.
            None => next!(__realpath_chk: Checked).map_or(null_mut(), |it| it(path, buffer, ROOM)),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(descriptor: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    let (number, family) = (request as u8, (request >> 8) as u8);
    // SAFETY: the caller passes the argument that the request calls for.
    unsafe {
        match running().filter(|driver| family == b'K' && driver.owns(descriptor)) {
            Some(driver) => or_errno(driver.ioctl(number, argument).map(|()| 0), -1),
            None => next!(ioctl: unsafe extern "C" fn(c_int, c_ulong, ...) -> c_int)
                .map_or(-1, |ioctl| ioctl(descriptor, request, argument)),
        }
    }
}
