//! GCN3's machine code: gfx803, the Radeon RX 400 and 500 series. It lacks much of GCN5: packed
//! arithmetic, global and scratch instructions, and offsets in flat ones.

use super::common::descriptors::{self, Layout};
use super::common::memory::{FlatBits, NO_BIT};
use super::common::texture::MimgBits;
use super::gcn::encodings::{self, Generation};
use super::launch::{LaunchRules, NewWave};
use super::model::models;
use super::{Family, Geometry, Model, Queues, gcn, vega10};
use crate::isa::decode::{Decoded, Decoder, bit, bits, field};
use crate::isa::image::DescriptorReaders;
use crate::isa::image::descriptor::Packing;
use crate::isa::inst::{Inst, Ty, scalar, slot};
use crate::isa::instruction_set::{LdsRule, MemoryRules, RangeCheck};
use crate::isa::judge::Counter;
use crate::isa::opcodes::{Opcodes, Renamings};
use crate::isa::{Format, InstructionSet, WorkGroup};

static OPCODES: Opcodes =
    Opcodes::new(Some(&vega10::OPCODES), include_str!("opcodes.txt"), &[RENAMED]);

/// Every 32-bit addition writes a carry.
const RENAMED: Renamings = &[
    ("v_add_u32", "v_add_co_u32"),
    ("v_addc_u32", "v_add_co_ci_u32"),
    ("v_sub_u32", "v_sub_co_u32"),
    ("v_subb_u32", "v_sub_co_ci_u32"),
    ("v_subbrev_u32", "v_subrev_co_ci_u32"),
    ("v_subrev_u32", "v_subrev_co_u32"),
];

pub static FAMILY: Family = Family {
    name: "gcn3",
    models: MODELS,
    isa: InstructionSet {
        formats: &FORMATS,
        opcodes: &OPCODES,
        real_time_mhz: 25,
        // It also lacks the apertures' registers.
        scalars: &[
            (102, Some(scalar::FLAT_SCRATCH)),
            (103, Some(scalar::FLAT_SCRATCH + 1)),
            (104, None),
            (105, None),
            (125, None),
            (235, None),
            (236, None),
            (237, None),
            (238, None),
        ],
        hardware_registers: gcn::HARDWARE_REGISTERS.split_at(gcn::HARDWARE_REGISTERS.len() - 1).0,
        counters: &COUNTERS,
        memory: MemoryRules {
            range_check: RangeCheck::Bytes,
            lds_rule: Some(LdsRule::AlignedBelowM0),
            flat_scratch_is_offset: true,
            ..vega10::FAMILY.isa.memory
        },
        textures: DescriptorReaders {
            image: |words| descriptors::image(words, descriptors::shape(words)?, &LAYOUT),
            buffer: |words| descriptors::buffer(words, &LAYOUT),
            ..gcn::descriptors::READERS
        },
        ..vega10::FAMILY.isa
    },
    launch: LaunchRules {
        // An offset from the start of all scratch, and a lane's size.
        flat_scratch: |config| u64::from(config.scratch_bytes.next_multiple_of(4)) << 32,
        start_wave,
        ..vega10::FAMILY.launch
    },
    geometry: Geometry {
        address_config: 0x2201_1003,
        tile_modes: TILE_MODES,
        address_bits: 40,
        ..vega10::FAMILY.geometry
    },
    // The runtime leaves it to older firmware to notice that code has changed.
    queues: Queues {
        firmware: 730,
        doorbell_bytes: 4,
        doubles_rings: true,
        ..vega10::FAMILY.queues
    },
    ..vega10::FAMILY
};

static MODELS: &[Model] = models! {
    FAMILY
    [name     product               pci_id driver CUs SEs MHz  GiB bus  MHz  GBps L2   L3 PCIe VGPRs integrated]
    ("gfx803" "Radeon RX 580"       0x67df 130    36  4   1340 8   256  2000 256  2048 0  8    512   false)
};

struct Gcn3;

impl Generation for Gcn3 {
    const KEEPS_HALVES: bool = false;
    const SMEM: fn(&mut Decoder, &mut Inst, [u32; 2]) -> Decoded<()> = smem_offset;
    const FLAT: FlatBits = FlatBits { offset: (0, 1), into_lds: NO_BIT, ..encodings::FLAT };
    // Its 16-bit data takes a whole register for each channel.
    const MIMG: MimgBits =
        MimgBits { a16: NO_BIT, unmodelled: &[15, 16, 17, 63], ..encodings::MIMG };
}

static FORMATS: [Format; 18] = encodings::formats::<Gcn3>();
static COUNTERS: [Counter; 3] = gcn::counters(15);

/// Either an immediate without a sign, or a scalar.
fn smem_offset(d: &mut Decoder, inst: &mut Inst, [word, second]: [u32; 2]) -> Decoded<()> {
    match bit(word, 17) {
        true => inst.mods.imm = bits(second, 0, 20) as i32,
        false => inst.src[slot::SCALAR_OFFSET] = d.operand(bits(second, 0, 7), Ty::B32)?,
    }
    Ok(())
}

/// M0 limits LDS, and starts at zero so that a kernel which does not set it is caught.
fn start_wave(wave: &NewWave, group: &mut WorkGroup) {
    (vega10::FAMILY.launch.start_wave)(wave, group);
    group.set_sgprs(wave.index, scalar::M0.into(), &[0]);
}

const LAYOUT: Layout = Layout {
    pitch: (141, 14),
    last_layer: Some((173, 13)),
    // The view's last level stands for the image's.
    max_level: (112, 4),
    linear: LINEAR_MODE,
    packing: |words| Packing::ByLevel { pads_first: field(words, 121, 1) != 0 },
    range_check: |_| 4,
    ..gcn::descriptors::LAYOUT
};

/// The place of the linear layout among the tile modes.
const LINEAR_MODE: u32 = 8;

/// As Linux sets them for Polaris 10.
#[rustfmt::skip]
const TILE_MODES: [&[u32]; 2] = [
    &[
        0x080_0310, 0x080_0b10, 0x080_1310, 0x080_1b10, 0x080_2b10, 0x080_2b08, 0x080_2b14, 0x080_2954,
        0x000_0304, 0x200_0308, 0x200_0310, 0x600_0314, 0x600_0154, 0x240_0308, 0x240_0310, 0x240_0330,
        0x640_0314, 0x640_0154, 0x040_030c, 0x100_030c, 0x100_031c, 0x100_0334, 0x100_0324, 0x100_0164,
        0x040_031c, 0x100_0320, 0x100_0338, 0x2c0_0308, 0x2c0_0310, 0x6c0_0314, 0x6c0_0154, 0,
    ],
    &[0xe8, 0xe8, 0xe8, 0xe8, 0xd4, 0xc0, 0xc0, 0, 0xec, 0xe8, 0xd4, 0xc0, 0x80, 0x40, 0x40, 0],
];
