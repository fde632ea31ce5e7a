//! What the kernel says of a GPU as a PCI device. It is read at the start, when descriptors are
//! known to be free.

use hip_bindings::PciAddress;

#[derive(Debug)]
pub struct Bus {
    /// Two 16-bit identifiers in each word; 0 for one that cannot be read.
    pub device_ids: u32,
    pub subsystem_ids: u32,
    /// -1 if there is none.
    pub numa_node: i32,
}

impl Bus {
    pub fn of(address: PciAddress) -> Self {
        let address = address.to_string().to_ascii_lowercase();
        let read = |name| std::fs::read_to_string(format!("/sys/bus/pci/devices/{address}/{name}"));
        let id = |name| u32::from_str_radix(read(name).ok()?.trim().strip_prefix("0x")?, 16).ok();
        let ids = |high, low| id(high).unwrap_or(0) << 16 | id(low).unwrap_or(0);
        let numa_node = read("numa_node").ok().and_then(|node| node.trim().parse().ok());
        Self {
            device_ids: ids("device", "vendor"),
            subsystem_ids: ids("subsystem_device", "subsystem_vendor"),
            numa_node: numa_node.unwrap_or(-1),
        }
    }
}
