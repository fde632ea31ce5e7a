//! Buffers that are shared between processes.
//!
//! An exported buffer stays in its owner's arena, with a [`Label`] beside it. What Linux hands out
//! as a dma-buf is here that file, opened anew, positioned at the buffer and holding a read lock on
//! its first byte. Such a lock goes wherever the descriptor is passed and ends with its last copy,
//! so the owner can tell whether the pages are still wanted, and no process has to outlive another.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsRawFd, IntoRawFd, RawFd};
use std::os::unix::fs::FileExt;

use super::arena::{self, View};
use super::{Errno, INVALID};

/// The size of libdrm's `amdgpu_bo_metadata`.
pub const METADATA_BYTES: usize = 280;

/// Bytes that the exporting runtime leaves for the importing one, by their place after the label.
#[derive(Clone, Copy)]
pub enum Note {
    /// ROCr's own flags for the allocation.
    Flags = 64,
    Metadata = 128,
}

/// What an importer is told.
#[derive(Clone, Copy)]
pub struct Label {
    pub size: u64,
    pub gpu_id: u32,
    pub flags: u32,
    /// Tells apart the buffers that have had one offset.
    pub serial: u32,
}

/// A buffer's place in an arena, which may be another process's.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub file: &'a File,
    pub offset: u64,
}

impl Place<'_> {
    /// Labels fill the second half of the file, each at its buffer's offset in that half.
    fn label_offset(self) -> u64 {
        arena::SIZE + self.offset
    }

    /// Fails unless the buffer is exported.
    pub fn label(self) -> Result<Label, Errno> {
        let mut words = [0_u64; 3];
        let bytes = object::pod::bytes_of_slice_mut(&mut words);
        self.file.read_exact_at(bytes, self.label_offset()).map_err(|_| INVALID)?;
        let [size, owner, serial] = words;
        let (gpu_id, flags) = (owner as u32, (owner >> 32) as u32);
        (size > 0).then_some(Label { size, gpu_id, flags, serial: serial as u32 }).ok_or(INVALID)
    }

    pub fn set_label(self, Label { size, gpu_id, flags, serial }: Label) -> io::Result<()> {
        let words = [size, u64::from(flags) << 32 | u64::from(gpu_id), serial.into()];
        self.file.write_all_at(object::pod::bytes_of_slice(&words), self.label_offset())
    }

    pub fn note<const BYTES: usize>(self, note: Note) -> io::Result<[u8; BYTES]> {
        let mut bytes = [0; BYTES];
        self.file.read_exact_at(&mut bytes, self.label_offset() + note as u64)?;
        Ok(bytes)
    }

    pub fn set_note(self, note: Note, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.label_offset() + note as u64)
    }

    /// Ends the export, unless someone still holds the buffer.
    pub fn withdraw(self) -> bool {
        let unwanted = self.lock(libc::F_OFD_SETLK, libc::F_WRLCK).is_ok();
        if unwanted {
            arena::erase(self.file, self.label_offset(), arena::PAGE);
            // Unlocking a whole lock allocates nothing, so it cannot fail.
            let _ = self.lock(libc::F_OFD_SETLK, libc::F_UNLCK);
        }
        unwanted
    }

    fn lock(self, command: i32, kind: i32) -> io::Result<()> {
        let lock = libc::flock {
            l_type: kind as i16,
            l_whence: libc::SEEK_SET as i16,
            l_start: self.offset as i64,
            l_len: 1,
            l_pid: 0,
        };
        // SAFETY: the lock commands only read the structure.
        match unsafe { libc::fcntl(self.file.as_raw_fd(), command, &lock) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// A new dma-buf, for the caller to close.
    pub fn descriptor(self) -> Result<RawFd, Errno> {
        let share = Share::open(std::process::id(), self.file.as_raw_fd(), self.offset)?;
        Ok(share.file.into_raw_fd())
    }

    /// The name by which the older IPC ioctls find the buffer, while this process has it.
    pub fn name(self) -> Result<[u32; 4], Errno> {
        let page = (self.offset / arena::PAGE) as u32;
        Ok([std::process::id(), self.file.as_raw_fd() as u32, page, self.label()?.serial])
    }
}

/// A hold on an exported buffer.
pub struct Share {
    file: File,
    offset: u64,
}

impl Share {
    pub fn from_descriptor(descriptor: RawFd) -> Result<Share, Errno> {
        // SAFETY: this only asks for the position, and fails on a descriptor that is not open.
        let offset = unsafe { libc::lseek(descriptor, 0, libc::SEEK_CUR) };
        Share::open(std::process::id(), descriptor, offset.try_into().map_err(|_| INVALID)?)
    }

    pub fn from_name([process, descriptor, page, serial]: [u32; 4]) -> Result<Share, Errno> {
        let share = Share::open(process, descriptor as RawFd, u64::from(page) * arena::PAGE)?;
        (share.place().label()?.serial == serial).then_some(share).ok_or(INVALID)
    }

    fn open(process: u32, descriptor: RawFd, offset: u64) -> Result<Share, Errno> {
        let path = format!("/proc/{process}/fd/{descriptor}");
        // A made-up name must not get any other file opened.
        if !fs::read_link(&path).is_ok_and(|target| arena::is_path_of_one(&target)) {
            return Err(INVALID);
        }
        let mut file = File::options().read(true).write(true).open(path)?;
        file.seek(SeekFrom::Start(offset))?;
        let share = Share { file, offset };
        share.place().lock(libc::F_OFD_SETLKW, libc::F_RDLCK)?;
        share.place().label()?;
        Ok(share)
    }

    pub fn place(&self) -> Place<'_> {
        Place { file: &self.file, offset: self.offset }
    }

    pub fn view(&self, size: u64) -> io::Result<View> {
        View::new(&self.file, self.offset, size)
    }
}
