//! The machine's GPUs, and what the amdgpu driver publishes about each in sysfs.

use std::io::Read;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::{fs, io};

use guest::child::Child;
use guest::descriptors::Shortage;
use guest::{log, visible};
use once_cell::sync::OnceCell;

use super::types::{Error, Result};

/// Where the compute driver lists GPUs and the processes that use them.
pub const KFD: &str = "/sys/devices/virtual/kfd/kfd";

#[derive(Debug, PartialEq)]
pub struct Gpu {
    pub uuid: String,
    /// Domain, bus and device.
    pub pci: [u32; 3],
    pub memory: u64,
    pub capability: [i32; 2],
    pub name: String,
    pub integrated: bool,
}

/// Every usable GPU in CUDA's order, whatever `CUDA_VISIBLE_DEVICES` says.
///
/// Another process asks the driver. Programs use NVML to count GPUs before they fork, which they
/// could not do once HIP had started in their own.
pub fn all() -> Result<&'static [Gpu]> {
    static GPUS: OnceCell<Vec<Gpu>> = OnceCell::new();
    let explain = |error: io::Error| {
        let (cause, status) = match Shortage::of(&error) {
            Some(shortage) => (shortage.to_string(), Error::OperatingSystem),
            None => (error.to_string(), Error::DriverNotLoaded),
        };
        log::once(format!("NVML cannot run `cuprite gpus`: {cause}"));
        status
    };
    let ask = || {
        let gpus: Option<Vec<_>> = listing().map_err(explain)?.lines().map(Gpu::parse).collect();
        gpus.filter(|gpus| !gpus.is_empty()).ok_or(Error::DriverNotLoaded)
    };
    GPUS.get_or_try_init(ask).map(Vec::as_slice)
}

/// How many of `gpus` are devices now. As with NVIDIA's, `CUDA_VISIBLE_DEVICES` hides none; but an
/// integrated GPU beside a card counts only if the variable names it, as it does for the driver.
pub fn listed(gpus: &[Gpu]) -> usize {
    let (uuids, integrated): (Vec<_>, Vec<_>) = gpus.iter().map(|gpu| (&gpu.uuid, gpu.integrated)).unzip();
    let named = visible::named(&visible::setting().unwrap_or_default(), &uuids);
    named.into_iter().map(|number| number + 1).fold(visible::by_default(&integrated), usize::max)
}

fn listing() -> io::Result<String> {
    let cuprite = guest::objects::own().with_file_name("../../bin/cuprite");
    let ((mut output, theirs), mut listing) = (io::pipe()?, String::new());
    let environment = Vec::from_iter(std::env::vars_os());
    let child = Child::start(&cuprite, &["gpus", "--all"], &environment, [None, Some(theirs.as_fd()), None])?;
    drop(theirs);
    output.read_to_string(&mut listing)?;
    child.wait().map(|()| listing)
}

/// Reads `[DOMAIN:]BUS:DEVICE[.FUNCTION]`.
pub fn parse_pci(address: &str) -> Option<[u32; 3]> {
    let mut parts = address.split('.').next()?.rsplit(':').map(|part| u32::from_str_radix(part, 16).ok());
    let (device, bus) = (parts.next()??, parts.next()??);
    Some([parts.next().unwrap_or(Some(0))?, bus, device])
}

impl Gpu {
    fn parse(line: &str) -> Option<Self> {
        let [_, uuid, pci, memory, capability, name, kind] = line.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let (major, minor) = capability.split_once('.')?;
        let capability = [major.parse().ok()?, minor.parse().ok()?];
        Some(Self {
            uuid: uuid.into(),
            pci: parse_pci(pci)?,
            memory: memory.parse().ok()?,
            capability,
            name: name.into(),
            integrated: kind == "integrated",
        })
    }

    fn folder(&self) -> PathBuf {
        let [domain, bus, device] = self.pci;
        format!("/sys/bus/pci/devices/{domain:04x}:{bus:02x}:{device:02x}.0").into()
    }

    /// One of the device's files, without its last newline.
    pub fn text(&self, file: &str) -> Option<String> {
        Some(fs::read_to_string(self.folder().join(file)).ok()?.trim().into())
    }

    /// The number in one of the device's files.
    pub fn read(&self, file: &str) -> Option<u64> {
        number(self.folder().join(file))
    }

    /// The number in one of the files of its hardware monitor.
    pub fn sensor(&self, file: &str) -> Option<u64> {
        children(self.folder().join("hwmon")).find_map(|monitor| number(monitor.join(file)))
    }

    /// The id of each process that holds some of the GPU's memory, and how many bytes.
    pub fn processes(&self, kfd: &Path) -> Vec<(u64, u64)> {
        let [domain, bus, device] = self.pci;
        let place = [format!("domain {domain}"), format!("location_id {}", bus << 8 | device << 3)];
        let is_this = |node: &PathBuf| {
            let properties = fs::read_to_string(node.join("properties")).unwrap_or_default();
            place.iter().all(|wanted| properties.lines().any(|line| line == wanted))
        };
        let node = children(kfd.join("topology/nodes")).find(is_this);
        let id = node.and_then(|node| number(node.join("gpu_id")));
        let usage = |process: PathBuf| {
            let bytes = number(process.join(format!("vram_{}", id?))).filter(|&bytes| bytes > 0)?;
            Some((process.file_name()?.to_str()?.parse().ok()?, bytes))
        };
        children(kfd.join("proc")).filter_map(usage).collect()
    }
}

fn children(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn number(file: PathBuf) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    match text.trim().strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.trim().parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processes_are_those_with_memory_on_this_gpu() {
        let kfd = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("topology/nodes/1/properties", "location_id 768\ndomain 0\n"),
            ("topology/nodes/1/gpu_id", "11\n"),
            ("topology/nodes/2/properties", "location_id 1024\ndomain 0\n"),
            ("topology/nodes/2/gpu_id", "22\n"),
            ("proc/500/vram_11", "4096\n"),
            ("proc/500/vram_22", "0\n"),
            ("proc/600/vram_22", "8192\n"),
        ] {
            let file = kfd.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        }
        let gpu = Gpu::parse("0\tGPU-1\t0000:04:00.0\t1\t8.6\tRadeon\tdiscrete").unwrap();
        assert_eq!(gpu.processes(kfd.path()), [(600, 8192)]);
    }

    #[test]
    fn pci_addresses_may_omit_the_domain_and_the_function() {
        assert_eq!(parse_pci("00000001:0A:1f.0"), Some([1, 10, 31]));
        assert_eq!(parse_pci("03:00"), Some([0, 3, 0]));
        assert_eq!(parse_pci("03"), None);
        assert_eq!(parse_pci("x:03:00.0"), None);
    }
}
