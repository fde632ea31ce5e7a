//! Events that several processes share: a page of counters, which hosts write and poll.
//!
//! Each record takes the next number, and its stream writes that number into a ring when it gets
//! there. A process keeps all the pages that it exports in one file, which others open in `/proc`.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use guest::descriptors::Shortage;
use guest::log;

use crate::base::cuda::laid_out_as;
use crate::base::error::{Error, Result, ensure, valid};
use crate::base::lock::{Mutex, Once, rank};
use crate::base::shared_file::{self, Token, words_of};
use crate::device::Device;
use crate::device::queue::{Marker, Queue};

const PAGE: u64 = 4096;

/// `CUipcEventHandle`
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct EventHandle {
    token: Token,
    process: u64,
    descriptor: u64,
    offset: u64,
    unused: [u64; 3],
}
laid_out_as!(EventHandle, CUipcEventHandle);

#[repr(C)]
struct Page {
    /// Zero once the exporter has destroyed the event, when all its records count as reached.
    token: [AtomicU64; 2],
    recorded: AtomicU64,
    reached: [AtomicU64; PAGE as usize / 8 - 3],
}

/// The file of the pages that this process exports.
pub struct EventFile {
    file: Once<rank::EventFile, File>,
    end: AtomicU64,
}

impl EventFile {
    pub(super) const fn new() -> Self {
        Self { file: Once::new(), end: AtomicU64::new(0) }
    }
}

pub struct SharedEvent {
    pub handle: EventHandle,
    page: NonNull<Page>,
    is_exporter: bool,
    /// The latest record that was waited for, so that polling starts only one thread.
    watched: Mutex<rank::EventMarker, Option<(u64, Arc<Marker>)>>,
}

// SAFETY: the page is all atomics, and stays mapped while this lives.
unsafe impl Send for SharedEvent {}
// SAFETY: as above.
unsafe impl Sync for SharedEvent {}

impl SharedEvent {
    pub fn create(pages: &EventFile) -> Result<Arc<Self>> {
        let file = pages.file.get_or_try_init(|| shared_file::create(c"cuprite-events"))?;
        let (token, offset) = (Token::new(), pages.end.fetch_add(PAGE, Ordering::Relaxed));
        let mut page = [0; PAGE as usize];
        page[..16].copy_from_slice(&token.0);
        file.write_all_at(&page, offset).or(Err(Error::OperatingSystem))?;
        let (process, descriptor) = (std::process::id().into(), file.as_raw_fd() as u64);
        Self::map(file, EventHandle { token, process, descriptor, offset, unused: [0; 3] }, true)
    }

    pub fn open(handle: EventHandle) -> Result<Arc<Self>> {
        let EventHandle { token, process, descriptor, offset, .. } = handle;
        valid(process != 0 && offset.is_multiple_of(PAGE))?;
        ensure(process != std::process::id().into(), Error::InvalidContext)?;
        let path = format!("/proc/{process}/fd/{descriptor}");
        let is_ours = |target: std::path::PathBuf| {
            target.to_string_lossy().starts_with("/memfd:cuprite-events")
        };
        let file = (std::fs::read_link(&path).is_ok_and(is_ours))
            .then(|| File::options().read(true).write(true).open(&path));
        let is_short = matches!(&file, Some(Err(error)) if Shortage::of(error).is_some());
        ensure(!is_short, Error::OperatingSystem)?;
        let Some(Ok(file)) = file else {
            log::once(format_args!(
                "cannot open an event of process {process}; it must still be running, as the same \
                 user and in the same PID namespace"
            ));
            return Err(Error::InvalidHandle);
        };
        let mut page = [0; PAGE as usize];
        let is_live = file.read_exact_at(&mut page, offset).is_ok() && page[..16] == token.0;
        ensure(is_live, Error::InvalidHandle)?;
        Self::map(&file, handle, false)
    }

    fn map(file: &File, handle: EventHandle, is_exporter: bool) -> Result<Arc<Self>> {
        let (protection, descriptor) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: the kernel picks the address, and the file holds the page and never shrinks.
        let address = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                PAGE as usize,
                protection,
                libc::MAP_SHARED,
                descriptor,
                handle.offset as i64,
            )
        };
        let page = NonNull::new(address.cast()).filter(|_| address != libc::MAP_FAILED);
        let page = page.ok_or(Error::OperatingSystem)?;
        Ok(Arc::new(Self { handle, page, is_exporter, watched: Mutex::default() }))
    }

    fn page(&self) -> &Page {
        // SAFETY: it is mapped until `drop`, and any bytes are valid atomics.
        unsafe { self.page.as_ref() }
    }

    fn slot(&self, record: u64) -> &AtomicU64 {
        let ring = &self.page().reached;
        &ring[record as usize % ring.len()]
    }

    fn is_reached(&self, record: u64) -> bool {
        let token = self.page().token.each_ref().map(|half| half.load(Ordering::Acquire));
        self.slot(record).load(Ordering::Acquire) >= record
            || token != words_of(&self.handle.token.0)
    }

    /// The write is part of the queue's work, so a process that has waited for that may exit.
    pub fn record(self: &Arc<Self>, queue: &Arc<Queue>) -> Result {
        let (event, record) =
            (self.clone(), self.page().recorded.fetch_add(1, Ordering::AcqRel) + 1);
        // A failure counts too, or the other processes would wait for ever.
        let reach = move |status| {
            event.slot(record).fetch_max(record, Ordering::AcqRel);
            status
        };
        if queue.is_idle() == Ok(true) { reach(Ok(())) } else { queue.on_host(reach) }
    }

    /// A marker for the latest record in any process, or `None` if that has been reached.
    pub fn marker(self: &Arc<Self>, device: &'static Device) -> Result<Option<Arc<Marker>>> {
        let record = self.page().recorded.load(Ordering::Acquire);
        if self.is_reached(record) {
            return Ok(None);
        }
        let mut watched = self.watched.lock();
        if watched.as_ref().is_none_or(|(latest, _)| *latest != record) {
            let (event, queue) = (self.clone(), Queue::new(device));
            queue.on_host(move |_| device.devices.wait_until(|| Ok(event.is_reached(record))))?;
            *watched = queue.marker()?.map(|marker| (record, marker));
        }
        Ok(watched.as_ref().map(|(_, marker)| marker.clone()))
    }
}

impl Drop for SharedEvent {
    fn drop(&mut self) {
        let address = self.page.as_ptr().cast();
        // SAFETY: the page is mapped, and nothing in this process refers to it any more.
        unsafe {
            if self.is_exporter {
                libc::madvise(address, PAGE as usize, libc::MADV_REMOVE);
            }
            libc::munmap(address, PAGE as usize);
        }
    }
}
