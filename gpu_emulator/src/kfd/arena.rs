//! The storage behind the driver's allocations: one sparse in-memory file.
//!
//! The device files are duplicates of it, so the runtime's `mmap` needs no interposing. The
//! emulator reaches it through a mapping of its own, which stays valid for ever: VRAM that the
//! runtime leaves inaccessible to the CPU is readable here.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

use parking_lot::Mutex;

const NAME: &CStr = c"cuprite-emulator";
/// The room for allocations. The file is twice as long: `sharing` uses the second half.
pub const SIZE: u64 = 1 << 40;
pub const PAGE: u64 = 4096;

/// Junk costs real memory and time, so only this much of an allocation gets it; the rest is zero.
const JUNK_BYTES: u64 = 4 << 20;

pub struct Arena {
    file: File,
    identity: FileIdentity,
    view: View,
    /// Lengths by offset. No two of them touch.
    free: Mutex<BTreeMap<u64, u64>>,
    junk: Vec<u8>,
}

/// A new file that lives in memory alone.
pub fn memory_file(name: &CStr) -> io::Result<File> {
    // SAFETY: the name is a C string, and a descriptor that is returned belongs to us.
    unsafe {
        match libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

/// Whether the target of a link in `/proc/PID/fd` is an arena.
pub fn is_path_of_one(target: &Path) -> bool {
    target.as_os_str().as_encoded_bytes() == [b"/memfd:", NAME.to_bytes(), b" (deleted)"].concat()
}

/// Makes a part of an arena zero, and gives back its memory.
pub fn erase(file: &File, offset: u64, size: u64) {
    let punch = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    // SAFETY: this changes nothing but the file's contents.
    unsafe { libc::fallocate(file.as_raw_fd(), punch, offset as i64, size as i64) };
}

/// A part of an arena, mapped for the emulator's own use.
pub struct View {
    address: usize,
    size: usize,
}

impl View {
    pub fn new(file: &File, offset: u64, size: u64) -> io::Result<View> {
        let (size, access) = (size as usize, libc::PROT_READ | libc::PROT_WRITE);
        let flags = libc::MAP_SHARED | libc::MAP_NORESERVE;
        // SAFETY: a new mapping, at an address that the kernel chooses, replaces nothing, and the
        // advice leaves its contents alone.
        unsafe {
            let address = libc::mmap(
                std::ptr::null_mut(),
                size,
                access,
                flags,
                file.as_raw_fd(),
                offset as _,
            );
            if address == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            libc::madvise(address, size, libc::MADV_DONTDUMP);
            libc::madvise(address, size, libc::MADV_DONTFORK);
            Ok(View { address: address as usize, size })
        }
    }

    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and whoever uses its address keeps the view.
        unsafe { libc::munmap(self.address as *mut _, self.size) };
    }
}

/// The device and inode.
type FileIdentity = (u64, u64);

/// Tells apart the files that descriptors refer to.
fn identity(descriptor: RawFd) -> Option<FileIdentity> {
    // SAFETY: `stat` is plain data, and `fstat` writes nothing but it.
    unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        (libc::fstat(descriptor, &mut status) == 0).then_some((status.st_dev, status.st_ino))
    }
}

impl Arena {
    pub fn new(seed: u32) -> io::Result<Arena> {
        let file = memory_file(NAME)?;
        file.set_len(2 * SIZE)?;
        let view = View::new(&file, 0, SIZE)?;
        // The runtime takes an offset of 0 for none.
        let free = Mutex::new(BTreeMap::from([(PAGE, SIZE - PAGE)]));
        let identity = identity(file.as_raw_fd()).ok_or_else(io::Error::last_os_error)?;
        Ok(Arena { file, identity, view, free, junk: junk(seed) })
    }

    /// A new descriptor of the file, for the caller to close.
    pub fn duplicate(&self) -> io::Result<RawFd> {
        Ok(self.file.try_clone()?.into_raw_fd())
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn is(&self, descriptor: RawFd) -> bool {
        identity(descriptor) == Some(self.identity)
    }

    pub fn host_address(&self, offset: u64) -> usize {
        self.view.address() + offset as usize
    }

    /// Reserves zeroed pages, and returns their offset.
    pub fn reserve(&self, size: u64) -> Option<u64> {
        let mut free = self.free.lock();
        let (&offset, &length) = free.iter().find(|&(_, &length)| length >= size)?;
        free.remove(&offset);
        if length > size {
            free.insert(offset + size, length - size);
        }
        Some(offset)
    }

    pub fn release(&self, mut offset: u64, mut size: u64) {
        erase(&self.file, offset, size);
        let mut free = self.free.lock();
        size += free.remove(&(offset + size)).unwrap_or(0);
        if let Some((&before, &length)) = free.range(..offset).next_back()
            && before + length == offset
        {
            (offset, size) = (before, size + length);
        }
        free.insert(offset, size);
    }

    pub fn fill_with_junk(&self, offset: u64, size: u64) -> io::Result<()> {
        let size = size.min(JUNK_BYTES);
        (0..size).step_by(self.junk.len()).try_for_each(|done| {
            let length = self.junk.len().min((size - done) as usize);
            self.file.write_all_at(&self.junk[..length], offset + done)
        })
    }
}

/// Bytes from 0x40 to 0x5f. As floats of any width they are finite and above 1, since a program
/// that compares with a tolerance accepts NaN; as pointers they are invalid.
fn junk(seed: u32) -> Vec<u8> {
    let mut state = u64::from(seed);
    let mut byte = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        0x40 | (state >> 59) as u8
    };
    (0..64 << 10).map(|_| byte()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn released_neighbours_merge() {
        let arena = Arena::new(0).unwrap();
        let offsets = [(); 3].map(|()| arena.reserve(PAGE).unwrap());
        for index in [0, 2, 1] {
            arena.release(offsets[index], PAGE);
        }
        assert_eq!(arena.reserve(SIZE - PAGE), Some(offsets[0]));
    }
}
