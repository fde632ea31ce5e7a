//! The kernel driver's description of the GPUs, which can be read before HIP has started.

use std::fs::{self, File};
use std::io::{self, ErrorKind};

use crate::PciAddress;

const NODES: &str = "/sys/devices/virtual/kfd/kfd/topology/nodes";

/// A GPU or a CPU.
pub struct Node {
    pub gpu_id: u32,
    /// The name of its folder.
    index: u32,
    properties: String,
}

fn read(node: u32, file: &str) -> io::Result<String> {
    fs::read_to_string(format!("{NODES}/{node}/{file}"))
}

fn number_in(properties: &str, name: &str) -> Option<u32> {
    properties.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

/// A container may be forbidden to read the nodes of GPUs that it was not given.
pub(crate) fn nodes() -> impl Iterator<Item = Node> {
    let ids = (0..).map(|node| (node, read(node, "gpu_id"))).take_while(|(_, id)| {
        id.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::PermissionDenied)
    });
    ids.filter_map(|(node, id)| {
        let gpu_id = id.ok()?.trim().parse().ok()?;
        Some(Node { gpu_id, index: node, properties: read(node, "properties").ok()? })
    })
}

/// `None` if the kernel driver is not loaded.
pub fn gpus() -> Option<impl Iterator<Item = Node>> {
    fs::read_dir(NODES).ok().map(|_| nodes().filter(Node::is_gpu))
}

pub(crate) fn gpu_at(address: PciAddress) -> Option<Node> {
    nodes().find(|node| node.is_gpu() && node.pci() == Some(address))
}

/// Opens the device file that stands for a GPU, as only those who may use the GPU can.
pub fn open_render_node(address: PciAddress) -> io::Result<File> {
    let node = gpu_at(address).ok_or(ErrorKind::NotFound)?;
    File::options().read(true).write(true).open(node.render_node())
}

impl Node {
    fn is_gpu(&self) -> bool {
        self.gpu_id != 0
    }

    /// The GPU's processor, such as `gfx1100`, which no variable changes.
    pub fn architecture(&self) -> String {
        let version = self.number("gfx_target_version").unwrap_or(0);
        format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100)
    }

    /// The path of the GPU's device file.
    pub fn render_node(&self) -> String {
        format!("/dev/dri/renderD{}", self.number("drm_render_minor").unwrap_or(0))
    }

    /// Whether the GPU's link to the CPU is known to carry no atomics. HIP's
    /// `hostNativeAtomicSupported` has the same source, but is always 0 in 5.7.
    pub fn lacks_atomics(&self) -> bool {
        /// One flag for those of 32 bits, and one for those of 64.
        const NO_ATOMICS: u32 = 3 << 2;
        let link = read(self.index, "io_links/0/properties").ok();
        link.and_then(|link| number_in(&link, "flags")).is_some_and(|flags| flags & NO_ATOMICS != 0)
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        number_in(&self.properties, name)
    }

    /// One number divided by another.
    pub fn ratio(&self, above: &str, below: &str) -> Option<u32> {
        self.number(above)?.checked_div(self.number(below)?)
    }

    pub fn pci(&self) -> Option<PciAddress> {
        let (domain, location) = (self.number("domain").unwrap_or(0), self.number("location_id")?);
        Some(PciAddress { domain, bus: location >> 8, device: location >> 3 & 0x1f })
    }
}
