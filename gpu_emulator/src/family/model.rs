//! A GPU that can be emulated. Each family lists one retail product for each of its chips.

use super::Family;

/// One GPU, with AMD's published figures.
pub struct Model {
    pub family: &'static Family,
    /// The LLVM target name.
    pub name: &'static str,
    pub product: &'static str,
    pub pci_id: u16,
    /// `AMDGPU_FAMILY_*` of the kernel driver.
    pub driver_family: u32,
    pub compute_units: u32,
    pub shader_engines: u32,
    pub clock_mhz: u32,
    /// For an integrated GPU, a carve-out that its firmware offers.
    pub vram_gib: u64,
    pub bus_bits: u32,
    pub memory_clock_mhz: u32,
    pub memory_gb_s: u32,
    pub l2_kib: u32,
    pub infinity_cache_mib: u32,
    /// The lanes of PCIe 4.0 that are as fast as its link.
    pub pcie_lanes: u32,
    /// The register file of one SIMD, in registers of 32 lanes, with any accumulation registers.
    pub vgprs_per_simd: u32,
    pub integrated: bool,
}

/// The models of a family, from a heading and one row for each.
macro_rules! models {
    ($family:ident [$($heading:ident)*] $(
        ($name:literal $product:literal $pci_id:literal $driver_family:literal $cus:literal
         $engines:literal $clock:literal $vram:literal $bus:literal $memory_clock:literal
         $bandwidth:literal $l2:literal $l3:literal $pcie:literal $vgprs:literal
         $integrated:literal)
    )*) => {
        &[$(Model {
            family: &$family,
            name: $name,
            product: $product,
            pci_id: $pci_id,
            driver_family: $driver_family,
            compute_units: $cus,
            shader_engines: $engines,
            clock_mhz: $clock,
            vram_gib: $vram,
            bus_bits: $bus,
            memory_clock_mhz: $memory_clock,
            memory_gb_s: $bandwidth,
            l2_kib: $l2,
            infinity_cache_mib: $l3,
            pcie_lanes: $pcie,
            vgprs_per_simd: $vgprs,
            integrated: $integrated,
        }),*]
    };
}
pub(super) use models;

impl Model {
    pub fn all() -> impl Iterator<Item = &'static Model> {
        super::ALL.iter().flat_map(|family| family.models)
    }

    pub fn named(name: &str) -> Option<&'static Model> {
        Model::all().find(|model| model.name == name)
    }

    /// Major, minor and stepping: the last two digits of the name are hexadecimal.
    pub fn version(&self) -> (u32, u32, u32) {
        let digits = &self.name["gfx".len()..];
        let (major, rest) = digits.split_at(digits.len() - 2);
        let rest = u32::from_str_radix(rest, 16).unwrap_or(0);
        (major.parse().unwrap_or(0), rest >> 4, rest & 15)
    }

    pub fn vram_bytes(&self) -> u64 {
        self.vram_gib << 30
    }

    pub fn simds(&self) -> u32 {
        self.compute_units * self.family.geometry.simds_per_cu
    }

    pub fn processors(&self) -> u32 {
        self.compute_units / self.family.geometry.cus_per_processor
    }

    pub fn arrays_per_engine(&self) -> u32 {
        let geometry = &self.family.geometry;
        (self.compute_units / geometry.min_cus_per_array).min(geometry.max_arrays_per_engine)
    }
}
