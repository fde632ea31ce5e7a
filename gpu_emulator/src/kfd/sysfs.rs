//! The driver's files under `/sys`, which stay in memory: the topology, and for each GPU what
//! amdgpu tells monitoring tools.

use std::collections::{BTreeMap, BTreeSet};

use super::Driver;
use super::topology::{self, pci_bus};
use crate::config::Config;
use crate::family::Model;

const PCI_DEVICES: &str = "/sys/bus/pci/devices/";
const VRAM_USED: &str = "mem_info_vram_used";

/// Whether a path may be one of the driver's, and so worth starting the driver for.
pub fn may_hold(path: &str) -> bool {
    path.starts_with(topology::ROOT) || path.starts_with(PCI_DEVICES)
}

fn device_folder(gpu: usize) -> String {
    format!("{PCI_DEVICES}0000:{:02x}:00.0", pci_bus(gpu))
}

/// Nothing here models heat, power or load: each GPU reports fixed figures of its own.
fn device_files(gpu: usize, model: &Model) -> impl Iterator<Item = (String, String)> {
    let (folder, index) = (device_folder(gpu), gpu as u64);
    let hertz = |megahertz: u32| u64::from(megahertz) * 1_000_000;
    let ids = [("vendor", topology::VENDOR_ID), ("device", model.pci_id)];
    let figures = [
        ("mem_info_vram_total", model.vram_bytes()),
        (VRAM_USED, 0),
        ("gpu_busy_percent", 2 + index),
        ("mem_busy_percent", 1 + index),
    ];
    let sensors = [
        ("temp1_input", (40 + index) * 1000),
        ("power1_average", (10 + index) * 1_000_000),
        ("power1_cap", (20 + 3 * u64::from(model.compute_units)) * 1_000_000),
        ("freq1_input", hertz(model.clock_mhz)),
        ("freq2_input", hertz(model.memory_clock_mhz)),
    ];
    let sensor = move |(name, value)| (format!("hwmon/hwmon{}/{name}", gpu + 1), value);
    let numbers = figures.map(|(name, value)| (name.to_string(), value));
    let numbers = numbers.into_iter().chain(sensors.map(sensor));
    (ids.map(|(name, id)| (name.to_string(), format!("{id:#06x}"))).into_iter())
        .chain(numbers.map(|(name, value)| (name, value.to_string())))
        .map(move |(name, text)| (format!("{folder}/{name}"), text + "\n"))
}

/// Contents by path.
pub(super) struct Sysfs(BTreeMap<String, String>);

impl Sysfs {
    pub fn new(config: &Config) -> Sysfs {
        let gpus = config.gpus.iter().enumerate();
        let devices = gpus.flat_map(|(gpu, model)| device_files(gpu, model));
        Sysfs(topology::files(config).filter(|_| config.options.driver).chain(devices).collect())
    }
}

impl Driver {
    /// Whether the driver answers for a path, even if only to say that it does not exist.
    pub fn holds(&self, path: &str) -> bool {
        path.starts_with(topology::ROOT) || self.gpu_of(path).is_some()
    }

    fn gpu_of(&self, path: &str) -> Option<usize> {
        (0..self.engine.gpus.len()).find(|&gpu| path.starts_with(&device_folder(gpu)))
    }

    pub fn read_file(&self, path: &str) -> Option<String> {
        let text = self.sysfs.0.get(path)?;
        if !path.ends_with(VRAM_USED) {
            return Some(text.clone());
        }
        let gpu = self.gpu_of(path)?;
        let used = self.model(gpu).ok()?.vram_bytes() - self.memory.free_vram(gpu).ok()?;
        Some(format!("{used}\n"))
    }

    /// The names in a folder; none if it does not exist.
    pub fn list_folder(&self, path: &str) -> BTreeSet<&str> {
        let prefix = format!("{}/", path.trim_end_matches('/'));
        let files = self.sysfs.0.keys();
        files.filter_map(|file| file.strip_prefix(&prefix)?.split('/').next()).collect()
    }
}
