//! The driver's description of the machine, which Linux keeps in sysfs.
//!
//! Node 0 is the CPU, and node N the Nth GPU.

use std::collections::BTreeMap;

use crate::config::Config;
use crate::family::Model;

pub const ROOT: &str = "/sys/devices/virtual/kfd/kfd/topology";
pub const FIRST_RENDER_MINOR: usize = 128;
pub const VENDOR_ID: u16 = 0x1002;

const FIRST_GPU_ID: u32 = 0x4001;
/// The two bits from here on give the kind of doorbell: 1 for 32 bits, and 2 for 64.
const CAPABILITY_DOORBELL: u32 = 12;
const CAPABILITY_SRAM_ECC: u64 = 1 << 26;
const CAPABILITY_SVM: u64 = 1 << 27;
const LINK_ENABLED: u64 = 1;
/// One bit for those of 32 bits, and one for those of 64.
const LINK_WITHOUT_ATOMICS: u64 = 3 << 2;

/// The number by which ioctls name a GPU.
pub fn gpu_id(index: usize) -> u32 {
    FIRST_GPU_ID + index as u32
}

pub fn gpu_index(id: u32) -> usize {
    id.wrapping_sub(FIRST_GPU_ID) as usize
}

pub fn pci_bus(index: usize) -> u64 {
    3 + index as u64
}

/// Each file's path and contents.
pub fn files(config: &Config) -> impl Iterator<Item = (String, String)> + use<> {
    let mut topology = Topology::default();
    topology.0.insert("/generation_id".into(), "1\n".into());
    let platform = [("platform_oem", 0), ("platform_id", 0), ("platform_rev", 0)];
    topology.add("/system_properties".into(), &platform);
    topology.add_cpu(config);
    for (index, model) in config.gpus.iter().enumerate() {
        topology.add_gpu(config, index, model);
    }
    topology.0.into_iter().map(|(path, text)| (format!("{ROOT}{path}"), text))
}

/// File contents by their path below [`ROOT`], which begins with a slash.
#[derive(Default)]
struct Topology(BTreeMap<String, String>);

impl Topology {
    fn add(&mut self, path: String, properties: &[(&str, u64)]) {
        let lines = properties.iter().map(|(name, value)| format!("{name} {value}\n"));
        self.0.insert(path, lines.collect());
    }

    fn add_link(&mut self, config: &Config, from: usize, number: usize, to: usize) {
        let lacks = if config.options.isa.host_atomics { 0 } else { LINK_WITHOUT_ATOMICS };
        let pcie = [
            ("type", 2),
            ("node_from", from as u64),
            ("node_to", to as u64),
            ("weight", 20),
            ("flags", LINK_ENABLED | lacks),
        ];
        self.add(format!("/nodes/{from}/io_links/{number}/properties"), &pcie);
    }

    fn add_cpu(&mut self, config: &Config) {
        // SAFETY: `sysconf` has no preconditions.
        let setting = |name| unsafe { libc::sysconf(name) }.max(1) as u64;
        // ROCr takes a link from the CPU to mean that it may write to VRAM.
        let links = if config.options.large_bar { config.gpus.len() } else { 0 };
        self.0.insert("/nodes/0/gpu_id".into(), "0\n".into());
        let node = [
            ("cpu_cores_count", setting(libc::_SC_NPROCESSORS_ONLN)),
            ("mem_banks_count", 1),
            ("io_links_count", links as u64),
            ("max_engine_clk_ccompute", 3000),
        ];
        self.add("/nodes/0/properties".into(), &node);
        let bank = [
            ("heap_type", 0),
            ("size_in_bytes", setting(libc::_SC_PHYS_PAGES) * setting(libc::_SC_PAGESIZE)),
            ("width", 64),
            ("mem_clk_max", 3200),
        ];
        self.add("/nodes/0/mem_banks/0/properties".into(), &bank);
        for link in 0..links {
            self.add_link(config, 0, link, link + 1);
        }
    }

    fn add_gpu(&mut self, config: &Config, index: usize, model: &Model) {
        let number = index + 1;
        let folder = format!("/nodes/{number}");
        let (major, minor, stepping) = model.version();
        let version =
            config.options.target_version.unwrap_or(major * 10000 + minor * 100 + stepping);
        let geometry = &model.family.geometry;
        let arrays = model.shader_engines * model.arrays_per_engine();
        let first_simd = 0x8000_0000 + 0x1000 * number as u64;
        let caches = [(1, geometry.vector_cache_kib), (2, model.l2_kib)];
        let doorbell = u64::from(model.family.queues.doorbell_bytes / 4) << CAPABILITY_DOORBELL;
        // Linux offers shared virtual memory from GCN5 on.
        let svm = if config.options.svm && major >= 9 { CAPABILITY_SVM } else { 0 };
        let ecc = if geometry.corrects_errors { CAPABILITY_SRAM_ECC } else { 0 };

        self.0.insert(format!("{folder}/gpu_id"), format!("{}\n", gpu_id(index)));
        let node = [
            ("simd_count", model.simds().into()),
            ("mem_banks_count", 1),
            ("caches_count", caches.len() as u64),
            ("io_links_count", 1),
            ("simd_id_base", first_simd),
            ("max_waves_per_simd", geometry.waves_per_simd.into()),
            ("lds_size_in_kb", (geometry.lds_bytes_per_cu >> 10).into()),
            ("wave_front_size", geometry.wave_size.into()),
            ("array_count", arrays.into()),
            ("simd_arrays_per_engine", model.arrays_per_engine().into()),
            ("cu_per_simd_array", (model.compute_units / arrays).into()),
            ("simd_per_cu", geometry.simds_per_cu.into()),
            ("max_slots_scratch_cu", 32),
            ("gfx_target_version", version.into()),
            ("vendor_id", VENDOR_ID.into()),
            ("device_id", model.pci_id.into()),
            ("location_id", pci_bus(index) << 8),
            ("domain", 0),
            ("drm_render_minor", (FIRST_RENDER_MINOR + index) as u64),
            ("num_sdma_engines", 2),
            ("num_sdma_queues_per_engine", 6),
            ("num_cp_queues", 8),
            ("num_gws", geometry.wave_sync_resources.into()),
            ("max_engine_clk_fcompute", model.clock_mhz.into()),
            ("fw_version", model.family.queues.firmware.into()),
            ("capability", doorbell | svm | ecc),
            ("sdma_fw_version", 19),
            ("unique_id", 0xc0de_0000_0000_0000 | u64::from(model.pci_id) << 16 | number as u64),
            ("num_xcc", 1),
        ];
        self.add(format!("{folder}/properties"), &node);
        let bank = [
            ("heap_type", if config.options.large_bar { 1 } else { 2 }),
            ("size_in_bytes", model.vram_bytes()),
            ("width", model.bus_bits.into()),
            ("mem_clk_max", model.memory_clock_mhz.into()),
        ];
        self.add(format!("{folder}/mem_banks/0/properties"), &bank);
        self.add_link(config, number, 0, 0);
        for (cache, (level, kib)) in caches.into_iter().enumerate() {
            let properties = [
                ("processor_id_low", first_simd),
                ("level", level),
                ("size", kib.into()),
                ("cache_line_size", geometry.cache_line_bytes.into()),
                ("type", 9),
                ("sibling_map", 1),
            ];
            self.add(format!("{folder}/caches/{cache}/properties"), &properties);
        }
    }
}
