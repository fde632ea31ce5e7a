//! How ROCr can share an allocation with another process.
//!
//! Most releases use two requests that only AMD's own build of the kernel driver has. From
//! 6.3 on it can be told to pass dma-bufs instead, which a distribution's kernel has too.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::LazyLock;

use crate::{Hip, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    ByName,
    ByDmaBuf,
}

impl Sharing {
    /// What a machine needs for either way.
    pub const NEEDS: &str =
        "ROCm 6.3 or later with Linux 6.4 or later, or AMD's own kernel driver (amdgpu-dkms)";
}

/// The first way that the kernel driver offers.
pub(crate) static OFFERED: LazyLock<Option<Sharing>> = LazyLock::new(|| {
    const IPC_EXPORT_HANDLE: libc::Ioctl = libc::_IOWR::<[u64; 4]>(b'K' as u32, 0x81);
    const EXPORT_DMABUF: libc::Ioctl = libc::_IOWR::<[u64; 2]>(b'K' as u32, 0x24);
    let driver = File::options().read(true).write(true).open("/dev/kfd").ok()?;
    // An unknown request and a bad argument can both be `EINVAL`. But the driver reads the argument
    // only of a request that it knows.
    let knows = |request| {
        // SAFETY: a null pointer makes the request fail before it does anything.
        let status = unsafe { libc::ioctl(driver.as_raw_fd(), request, std::ptr::null::<u8>()) };
        status != 0 && std::io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT)
    };
    let ways = [(IPC_EXPORT_HANDLE, Sharing::ByName), (EXPORT_DMABUF, Sharing::ByDmaBuf)];
    ways.into_iter().find_map(|(request, way)| knows(request).then_some(way))
});

impl Hip {
    /// `None` if [`crate::Memory::export`] cannot work.
    pub fn sharing(self) -> Option<Sharing> {
        OFFERED.filter(|&way| way == Sharing::ByName || self.version() >= Version::new(6, 3))
    }
}
