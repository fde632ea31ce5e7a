//! How RDNA1 and RDNA2 lay out their instructions.

use crate::family::common::memory::{self, FlatBits, MubufBits, NO_BIT, TextureRegisters};
use crate::family::common::scalar;
use crate::family::common::sdwa;
use crate::family::common::texture::{self, MimgBits, ShapeBits};
use crate::family::common::vector::{self, LongForms};
use crate::isa::Format;
use crate::isa::inst::Encoding::*;

#[rustfmt::skip]
pub const FORMATS: &[Format] = &[
    Format::new(Vop1,    "0111111. .......o ooooooo. ........", sdwa::short),
    Format::new(Vopc,    "0111110o ooooooo. ........ ........", sdwa::short),
    Format::new(Vop2,    "0oooooo. ........ ........ ........", sdwa::short),
    Format::new(Sop1,    "10111110 1....... oooooooo ........", scalar::alu),
    Format::new(Sopc,    "10111111 0ooooooo ........ ........", scalar::alu),
    Format::new(Sopp,    "10111111 1ooooooo ........ ........", scalar::sopp),
    Format::new(Sopk,    "1011oooo o....... ........ ........", scalar::sopk),
    Format::new(Sop2,    "10oooooo o....... ........ ........", scalar::alu),
    Format::new(Vop3p,   "11001100 0ooooooo ........ ........", |d, w| vector::vop3p(d, w, &LONG)),
    Format::new(Vop3,    "110101oo oooooooo ........ ........", |d, w| vector::vop3(d, w, &LONG)),
    Format::new(Ds,      "110110oo oooooo.. ........ ........", |d, _| memory::ds(d, 17, NO_BIT)),
    Format::new(Flat,    "110111.o oooooo.. 00...... ........", |d, _| memory::flat(d, &FLAT)),
    Format::new(Scratch, "110111.o oooooo.. 01...... ........", |d, _| memory::flat(d, &FLAT)),
    Format::new(Global,  "110111.o oooooo.. 10...... ........", |d, _| memory::flat(d, &FLAT)),
    Format::new(Mubuf,   "111000oo oooooo.. ........ ........", |d, _| memory::mubuf(d, &MUBUF)),
    Format::new(Mtbuf,   "111010.. ........ ........ ........", memory::mtbuf),
    Format::new(Mimg,    "111100.o oooooo.. ........ .......O", |d, w| texture::mimg(d, w, &MIMG)),
    Format::new(Smem,    "111101oo oooooo.. ........ ........", |d, _| scalar::smem(d, SMEM_CACHE, 21)),
];

const LONG: LongForms = LongForms { dpp: false, op_sel_everywhere: false };
/// The cache controls are GLC, SLC and DLC.
const SMEM_CACHE: &[u32] = &[16, NO_BIT, 14];
pub const FLAT: FlatBits = FlatBits {
    dwords: 2,
    offset: (0, 12),
    signs_flat_offset: false,
    registers: [32, 40, 48, 56],
    no_base: 125,
    cache: &[16, 17, 12],
    into_lds: 13,
    accumulation: NO_BIT,
    scratch_by_lane: None,
};
pub const MUBUF: MubufBits = MubufBits {
    dwords: 2,
    offset: (0, 12),
    scalar_offset: (56, 8),
    registers: TextureRegisters::USUAL,
    offen: 12,
    idxen: 13,
    cache: &[14, 54, 15],
    accumulation: NO_BIT,
    unmodelled: &[55, 16],
};
pub const MIMG: MimgBits = MimgBits {
    dwords: 2,
    extra_dwords: (1, 2),
    registers: TextureRegisters::USUAL,
    more_addresses: &[64, 72, 80, 88, 96, 104, 112, 120, 128],
    addresses_run_on: false,
    shape: ShapeBits::Dimension(3),
    mask: 8,
    sampler: 53,
    unnormalized: 12,
    a16: 62,
    d16: 63,
    cache: &[13, 25, 7],
    unmodelled: &[15, 16, 17],
};
