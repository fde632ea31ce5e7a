//! The GPUs that can be emulated: one retail product for each chip.

/// One GPU, with AMD's published figures.
#[derive(Debug)]
pub struct Model {
    /// The LLVM target name.
    pub name: &'static str,
    pub product: &'static str,
    pub pci_id: u16,
    /// `AMDGPU_FAMILY_*` of the kernel driver.
    pub family: u32,
    pub compute_units: u32,
    pub shader_engines: u32,
    pub clock_mhz: u32,
    /// For an integrated GPU, a carve-out that its firmware offers.
    pub vram_gib: u64,
    pub bus_bits: u32,
    pub memory_clock_mhz: u32,
    pub l2_kib: u32,
    /// The register file of one SIMD, in registers of 32 lanes.
    pub vgprs_per_simd: u32,
    pub integrated: bool,
}

pub const SIMDS_PER_CU: u32 = 2;
pub const WAVES_PER_SIMD: u32 = 16;
pub const LDS_BYTES_PER_CU: u32 = 64 << 10;

macro_rules! models {
    ([$($field:ident)*] $($row:tt)*) => { &[$(models!(@row $row)),*] };
    (@row ($name:literal $product:literal $pci_id:literal $family:literal $cus:literal
           $engines:literal $clock:literal $vram:literal $bus:literal $memory_clock:literal
           $l2:literal $vgprs:literal $integrated:literal)) => {
        Model {
            name: $name,
            product: $product,
            pci_id: $pci_id,
            family: $family,
            compute_units: $cus,
            shader_engines: $engines,
            clock_mhz: $clock,
            vram_gib: $vram,
            bus_bits: $bus,
            memory_clock_mhz: $memory_clock,
            l2_kib: $l2,
            vgprs_per_simd: $vgprs,
            integrated: $integrated,
        }
    };
}

pub const MODELS: &[Model] = models! {
    [name      product                  pci_id family CUs SEs MHz  GiB bus MHz  L2   VGPRs integrated]
    ("gfx1030" "AMD Radeon RX 6900 XT"  0x73bf 143    80  4   2250 16  256 1000 4096 1024  false)
    ("gfx1031" "AMD Radeon RX 6700 XT"  0x73df 143    40  2   2581 12  192 1000 3072 1024  false)
    ("gfx1032" "AMD Radeon RX 6600 XT"  0x73ff 143    32  2   2589 8   128 1000 2048 1024  false)
    ("gfx1034" "AMD Radeon RX 6500 XT"  0x743f 143    16  1   2815 4   64  1125 1024 1024  false)
    ("gfx1036" "AMD Radeon Graphics"    0x164e 149    2   1   2200 4   128 2600 256  1024  true)
    ("gfx1100" "AMD Radeon RX 7900 XTX" 0x744c 145    96  6   2500 24  384 1250 6144 1536  false)
    ("gfx1101" "AMD Radeon RX 7800 XT"  0x747e 145    60  3   2430 16  256 1219 4096 1536  false)
    ("gfx1102" "AMD Radeon RX 7600"     0x7480 145    32  2   2655 8   128 1125 2048 1024  false)
    ("gfx1103" "AMD Radeon 780M"        0x15bf 148    12  1   2700 4   128 2800 2048 1024  true)
};

impl Model {
    pub fn named(name: &str) -> Option<&'static Model> {
        MODELS.iter().find(|model| model.name == name)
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

    /// A shader array holds at least one pair of compute units.
    pub fn arrays_per_engine(&self) -> u32 {
        (self.compute_units / 2).min(2)
    }
}
