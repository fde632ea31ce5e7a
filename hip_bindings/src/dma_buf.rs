//! What the kernel driver knows of shared video memory. HIP takes it for the current GPU's.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, BorrowedFd};

use crate::PciAddress;

const NODES: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";

/// `kfd_ioctl_get_dmabuf_info_args`
#[derive(Default)]
#[repr(C)]
struct Info {
    size: u64,
    metadata: u64,
    metadata_size: u32,
    gpu_id: u32,
    flags: u32,
    descriptor: i32,
}

/// The GPU that holds the memory behind a descriptor.
pub fn owner_of(descriptor: BorrowedFd<'_>) -> Option<PciAddress> {
    const GET_DMABUF_INFO: libc::Ioctl = libc::_IOWR::<Info>(b'K' as u32, 0x1c);
    let driver = File::options().read(true).write(true).open("/dev/kfd").ok()?;
    let mut info = Info { descriptor: descriptor.as_raw_fd(), ..Info::default() };
    // SAFETY: it fills `info`, and with no room for metadata nothing else.
    (unsafe { libc::ioctl(driver.as_raw_fd(), GET_DMABUF_INFO, &raw mut info) } == 0)
        .then_some(())?;

    let read = |node: u32, file| fs::read_to_string(format!("{NODES}/{node}/{file}"));
    // A container may be forbidden to read the nodes of GPUs that it was not given.
    let is_absent = |id: &std::io::Result<_>| {
        id.as_ref().is_err_and(|error| error.kind() != std::io::ErrorKind::PermissionDenied)
    };
    let mut ids =
        (0..).map(|node| (node, read(node, "gpu_id"))).take_while(|(_, id)| !is_absent(id));
    let (node, _) =
        ids.find(|(_, id)| id.as_ref().is_ok_and(|id| id.trim().parse() == Ok(info.gpu_id)))?;
    let properties = read(node, "properties").ok()?;
    let number = |name| -> Option<u32> {
        properties.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
    };
    let (domain, location) = (number("domain").unwrap_or(0), number("location_id")?);
    Some(PciAddress { domain, bus: location >> 8, device: location >> 3 & 0x1f })
}
