//! The driver's files under `/sys`, which stay in memory: the topology, and what amdgpu tells
//! monitoring tools about each GPU and each process.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::topology::{self, gpu_id, pci_bus};
use super::{Driver, usage};
use crate::config::{Config, Options};
use crate::family::Model;

const PCI_DEVICES: &str = "/sys/bus/pci/devices/";
const PROCESSES: &str = "/sys/devices/virtual/kfd/kfd/proc";
/// Where the devices really are: each in the folder of the port that it is plugged into.
const PCI_ROOT: &str = "/sys/devices/pci0000:00/";
const PCI_BUSES: &str = "/sys/class/pci_bus/";
/// A link to the compute driver's folder, and where it leads.
const CLASS_LINK: [&str; 2] = ["/sys/class/kfd/kfd/", "/sys/devices/virtual/kfd/kfd/"];
/// The memory that allocations do not come from: a small carve-out, or else the GTT.
const OTHER_MEMORY_BYTES: u64 = 512 << 20;

/// Whether a path may be one of the driver's, and so worth starting the driver for.
pub fn may_hold(path: &str) -> bool {
    is_compute_drivers(path) || path.starts_with(PCI_DEVICES)
}

/// Sysfs has several paths to one file. This is the one by which the driver knows it.
pub fn usual_path(path: &str) -> Cow<'_, str> {
    let in_port = || Some(path.strip_prefix(PCI_ROOT)?.split_once('/')?.1);
    // A bus's folder lies two levels below the port that leads to it.
    let by_bus = || Some(path.strip_prefix(PCI_BUSES)?.split_once("/../../")?.1);
    if let Some(rest) = path.strip_prefix(CLASS_LINK[0]) {
        return format!("{}{rest}", CLASS_LINK[1]).into();
    }
    in_port().or_else(by_bus).map_or(path.into(), |rest| format!("{PCI_DEVICES}{rest}").into())
}

fn is_compute_drivers(path: &str) -> bool {
    path.starts_with(topology::ROOT) || path.starts_with(PROCESSES)
}

fn device_folder(gpu: usize) -> String {
    format!("{PCI_DEVICES}0000:{:02x}:00.0", pci_bus(gpu))
}

/// How the names of the files begin for the memory that allocations come from, and for the other.
fn memories(model: &Model, options: &Options) -> [&'static str; 2] {
    let [vram, gtt] = ["mem_info_vram", "mem_info_gtt"];
    if options.gtt && model.integrated { [gtt, vram] } else { [vram, gtt] }
}

/// Nothing here models heat, power or load: each GPU reports fixed figures of its own.
fn device_files(
    gpu: usize,
    model: &Model,
    options: &Options,
) -> impl Iterator<Item = (String, String)> {
    let (folder, index) = (device_folder(gpu), gpu as u64);
    let hertz = |megahertz: u32| u64::from(megahertz) * 1_000_000;
    let levels = |top: u32| format!("0: {}Mhz \n1: {top}Mhz *", top / 5);
    let microwatts = (20 + 3 * u64::from(model.compute_units)) * 1_000_000;
    let mut texts = vec![
        ("class", "0x030000".into()), // A display controller.
        ("vendor", format!("{:#06x}", topology::VENDOR_ID)),
        ("device", format!("{:#06x}", model.pci_id)),
        ("vbios_version", format!("113-EMULATED-{index}")),
        ("numa_node", "-1".into()),
        ("local_cpus", "ffffffff,ffffffff".into()),
        ("current_link_speed", "16.0 GT/s PCIe".into()),
        ("max_link_speed", "16.0 GT/s PCIe".into()),
        ("pp_dpm_sclk", levels(model.clock_mhz)),
        ("pp_dpm_mclk", levels(model.memory_clock_mhz)),
    ];
    let figures = [
        ("gpu_busy_percent", 2 + index),
        ("mem_busy_percent", 1 + index),
        ("vcn_busy_percent", 3 + index),
        ("current_link_width", 16),
        ("max_link_width", 16),
    ];
    let mut sensors = vec![
        ("temp1_input", (40 + index) * 1000),
        ("power1_average", (10 + index) * 1_000_000),
        ("power1_cap", microwatts),
        ("freq1_input", hertz(model.clock_mhz)),
        ("freq2_input", hertz(model.memory_clock_mhz)),
    ];
    if !model.integrated {
        texts.push(("pp_dpm_pcie", "0: 2.5GT/s, x1 310Mhz \n1: 16.0GT/s, x16 619Mhz *".into()));
        sensors.extend([
            ("temp3_input", (50 + index) * 1000),
            ("pwm1", 64 + index),
            ("pwm1_max", 255),
            ("power1_cap_default", microwatts),
            ("power1_cap_min", microwatts / 10 * 9),
            ("power1_cap_max", microwatts / 10 * 11),
        ]);
    }
    texts.extend(figures.map(|(name, value)| (name, value.to_string())));
    let sensor = move |(name, value): (_, u64)| {
        (format!("hwmon/hwmon{}/{name}", gpu + 1), value.to_string())
    };
    let sizes = memories(model, options).into_iter().zip([model.vram_bytes(), OTHER_MEMORY_BYTES]);
    let memory = |(name, bytes): (_, u64)| {
        [(format!("{name}_total"), bytes.to_string()), (format!("{name}_used"), "0".into())]
    };
    (texts.into_iter().map(|(name, text)| (name.to_string(), text)))
        .chain(sizes.flat_map(memory))
        .chain(sensors.into_iter().map(sensor))
        .map(move |(name, text)| (format!("{folder}/{name}"), text + "\n"))
}

/// Contents by path.
pub(super) struct Sysfs(BTreeMap<String, String>);

impl Sysfs {
    pub fn new(config: &Config) -> Sysfs {
        let gpus = config.gpus.iter().enumerate();
        let devices = gpus.flat_map(|(gpu, model)| device_files(gpu, model, &config.options));
        Sysfs(topology::files(config).filter(|_| config.options.driver).chain(devices).collect())
    }
}

impl Driver {
    /// Whether the driver answers for a path, even if only to say that it does not exist.
    pub fn holds(&self, path: &str) -> bool {
        is_compute_drivers(path) || self.gpu_of(path).is_some()
    }

    fn gpu_of(&self, path: &str) -> Option<usize> {
        (0..self.engine.gpus.len()).find(|&gpu| path.starts_with(&device_folder(gpu)))
    }

    /// A path in a GPU's folder, without its links. RCCL reads the shape of the PCI tree from that.
    pub fn real_path(&self, path: &str) -> Option<String> {
        let (gpu, rest) = self.gpu_of(path).zip(path.strip_prefix(PCI_DEVICES))?;
        let exists = self.sysfs.0.contains_key(path) || !self.list_folder(path).is_empty();
        exists.then(|| format!("{PCI_ROOT}0000:00:{:02x}.1/{rest}", pci_bus(gpu)))
    }

    /// The id of each process that can be seen to hold memory on a GPU, and how many bytes.
    fn users(&self, gpu: usize) -> impl Iterator<Item = (u32, u64)> {
        let own = || Some(self.model(gpu).ok()?.vram_bytes() - self.memory.free_vram(gpu).ok()?);
        let own = own().map(|bytes| (std::process::id(), bytes));
        own.into_iter().chain(usage::of_ancestors(gpu)).filter(|&(_, bytes)| bytes > 0)
    }

    /// The files among which `path` would be.
    fn files_around(&self, path: &str) -> Cow<'_, BTreeMap<String, String>> {
        if !path.starts_with(PROCESSES) {
            return Cow::Borrowed(&self.sysfs.0);
        }
        let files = |gpu| {
            self.users(gpu).map(move |(process, bytes)| {
                (format!("{PROCESSES}/{process}/vram_{}", gpu_id(gpu)), format!("{bytes}\n"))
            })
        };
        Cow::Owned((0..self.engine.gpus.len()).flat_map(files).collect())
    }

    pub fn read_file(&self, path: &str) -> Option<String> {
        let text = self.files_around(path).get(path)?.clone();
        let Some(gpu) = self.gpu_of(path) else { return Some(text) };
        let [memory, _] = memories(self.model(gpu).ok()?, &self.options);
        if !path.ends_with(&format!("{memory}_used")) {
            return Some(text);
        }
        let used: u64 = self.users(gpu).map(|(_, bytes)| bytes).sum();
        Some(format!("{used}\n"))
    }

    /// The names in a folder; none if it does not exist.
    pub fn list_folder(&self, path: &str) -> BTreeSet<String> {
        let prefix = format!("{}/", path.trim_end_matches('/'));
        let files = self.files_around(path);
        let names = files.keys().filter_map(|file| file.strip_prefix(&prefix)?.split('/').next());
        names.map(String::from).collect()
    }
}
