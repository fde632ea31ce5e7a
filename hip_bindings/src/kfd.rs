//! The kernel driver's compute interface (KFD), for what HIP does not pass on.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::OnceLock;

use guest::descriptors;

const APERTURES: u32 = 0x14;
const ALLOCATE: u32 = 0x16;
const FREE: u32 = 0x17;
const MAP: u32 = 0x18;
const UNMAP: u32 = 0x19;

/// Flags for [`Buffer::new`].
pub(crate) const VIDEO_MEMORY: u32 = 1 << 0;
pub(crate) const HOST_MEMORY: u32 = 1 << 1;
pub(crate) const WRITABLE: u32 = 1 << 31;

/// `kfd_process_device_apertures`
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Apertures {
    lds_and_scratch: [u64; 4],
    first_address: u64,
    last_address: u64,
    gpu_id: u32,
    padding: u32,
}

/// `kfd_ioctl_get_process_apertures_new_args`
#[repr(C)]
struct ListApertures {
    list: *mut Apertures,
    count: u32,
    padding: u32,
}

/// `kfd_ioctl_alloc_memory_of_gpu_args`
#[repr(C)]
struct Allocate {
    address: u64,
    size: u64,
    handle: u64,
    mmap_offset: u64,
    gpu_id: u32,
    flags: u32,
}

/// `kfd_ioctl_map_memory_to_gpu_args`, and that for unmapping.
#[repr(C)]
struct Map<'a> {
    handle: u64,
    gpu_ids: &'a u32,
    count: u32,
    done: u32,
}

/// However often a process opens the driver, it gets the state that ROCr uses.
#[derive(Debug)]
pub(crate) struct Kfd(File);

impl Kfd {
    pub fn open() -> io::Result<Self> {
        File::options().read(true).write(true).open("/dev/kfd").map(Self)
    }

    /// One that stays open, for requests that must work when the program has no descriptor left.
    fn lasting() -> io::Result<&'static Self> {
        static DRIVER: OnceLock<Kfd> = OnceLock::new();
        if let Some(driver) = DRIVER.get() {
            return Ok(driver);
        }
        let opened = descriptors::with_room(1, Self::open);
        let opened = opened.map_err(|shortage| io::Error::other(shortage.to_string()))??;
        Ok(DRIVER.get_or_init(|| opened))
    }

    /// Makes a request that reads and writes its argument.
    ///
    /// # Safety
    /// `T` must be the request's structure, and the addresses in it valid for what it does.
    pub unsafe fn request<T>(&self, number: u32, argument: &mut T) -> io::Result<()> {
        let request = libc::_IOWR::<T>(b'K'.into(), number);
        // SAFETY: the same contract.
        while unsafe { libc::ioctl(self.0.as_raw_fd(), request, &raw mut *argument) } != 0 {
            let error = io::Error::last_os_error();
            if !matches!(error.raw_os_error(), Some(libc::EINTR | libc::EAGAIN)) {
                return Err(error);
            }
        }
        Ok(())
    }

    /// The highest address that a GPU's page tables can hold.
    pub fn last_address(&self, gpu_id: u32) -> io::Result<u64> {
        const MOST_GPUS: usize = 64;
        let mut all = [Apertures::default(); MOST_GPUS];
        let mut request =
            ListApertures { list: all.as_mut_ptr(), count: MOST_GPUS as u32, padding: 0 };
        // SAFETY: that is its structure, and the list has room for `count` entries.
        unsafe { self.request(APERTURES, &mut request) }?;
        let found = all.iter().find(|it| it.gpu_id == gpu_id).ok_or(io::ErrorKind::NotFound)?;
        Ok(found.last_address)
    }
}

/// Memory that ROCr knows nothing of. Its address is fixed, but means nothing until it is mapped.
#[derive(Debug)]
pub(crate) struct Buffer {
    driver: &'static Kfd,
    handle: u64,
    /// The ids of the GPUs for which it is mapped.
    users: Vec<u32>,
}

impl Buffer {
    pub fn new(gpu_id: u32, address: u64, size: u64, flags: u32) -> io::Result<Self> {
        let driver = Kfd::lasting()?;
        let mut request = Allocate { address, size, handle: 0, mmap_offset: 0, gpu_id, flags };
        // SAFETY: that is its structure, and the address is only noted.
        unsafe { driver.request(ALLOCATE, &mut request) }?;
        Ok(Self { driver, handle: request.handle, users: Vec::new() })
    }

    /// On return the GPU sees the change, and every earlier one. It waits for no kernel.
    ///
    /// # Safety
    /// To map it, its addresses must be ours, and hold nothing else that a GPU uses.
    pub unsafe fn set_mapped(&mut self, gpu_id: u32, mapped: bool) -> io::Result<()> {
        if mapped != self.users.contains(&gpu_id) {
            let mut request = Map { handle: self.handle, gpu_ids: &gpu_id, count: 1, done: 0 };
            // SAFETY: that is the structure of both, which read one id.
            unsafe { self.driver.request(if mapped { MAP } else { UNMAP }, &mut request) }?;
            self.users.retain(|&user| user != gpu_id);
            self.users.extend(mapped.then_some(gpu_id));
        }
        Ok(())
    }

    pub fn unmap(&mut self) -> io::Result<()> {
        // SAFETY: it maps nothing.
        self.users.clone().into_iter().try_for_each(|id| unsafe { self.set_mapped(id, false) })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut handle = self.handle;
        // SAFETY: the request's structure is the handle alone.
        let freed = self.unmap().and_then(|()| unsafe { self.driver.request(FREE, &mut handle) });
        if let Err(error) = freed {
            tracing::debug!("cannot free memory through KFD: {error}");
        }
    }
}
