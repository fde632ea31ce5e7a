//! How RDNA4 lays out its instructions. Those for vector memory have three dwords.

use crate::family::common::memory::{self, FlatBits, MubufBits, NO_BIT, TextureRegisters};
use crate::family::common::texture::{self, MimgBits, ShapeBits};
use crate::family::common::{scalar, vector};
use crate::family::rdna3::encodings::{LONG, dual, short};
use crate::isa::Format;
use crate::isa::inst::Encoding::*;

#[rustfmt::skip]
pub const FORMATS: &[Format] = &[
    Format::new(Vop1,    "0111111. .......o ooooooo. ........", short),
    Format::new(Vopc,    "0111110o ooooooo. ........ ........", short),
    Format::new(Vop2,    "0oooooo. ........ ........ ........", short),
    Format::new(Sop1,    "10111110 1....... oooooooo ........", scalar::alu),
    Format::new(Sopc,    "10111111 0ooooooo ........ ........", scalar::alu),
    Format::new(Sopp,    "10111111 1ooooooo ........ ........", scalar::sopp),
    Format::new(Sopk,    "1011oooo o....... ........ ........", scalar::sopk),
    Format::new(Sop2,    "10oooooo o....... ........ ........", scalar::alu),
    Format::new(Vopd,    "110010.. ..ooooo. ........ ........", dual),
    Format::new(Vop3p,   "11001100 0ooooooo ........ ........", |d, w| vector::vop3p(d, w, &LONG)),
    Format::new(Vop3,    "110101oo oooooooo ........ ........", |d, w| vector::vop3(d, w, &LONG)),
    Format::new(Ds,      "110110oo oooooo.. ........ ........", |d, _| memory::ds(d, NO_BIT, NO_BIT)),
    Format::new(Flat,    "11101100 ..oooooo oo...... ........", |d, _| memory::flat(d, &FLAT)),
    Format::new(Scratch, "11101101 ..oooooo oo...... ........", |d, _| memory::flat(d, &FLAT)),
    Format::new(Global,  "11101110 ..oooooo oo...... ........", |d, _| memory::flat(d, &FLAT)),
    Format::new(Mtbuf,   "110001.. ..1000.. ........ ........", memory::mtbuf),
    Format::new(Mubuf,   "110001.. ..oooooo oo...... ........", |d, _| memory::mubuf(d, &BUFFER)),
    Format::new(Mimg,    "110100.. ..oooooo oo...... ........", |d, w| texture::mimg(d, w, &IMAGE)),
    Format::new(Vsample, "111001.. ..oooooo oo...... ........", |d, w| texture::mimg(d, w, &SAMPLE)),
    Format::new(Smem,    "111101.. .....ooo ooo..... ........", |d, _| scalar::smem(d, SMEM_CACHE, 24)),
];

/// The temporal hint, and then the scope.
const CACHE: &[u32] = &[52, 53, 54, 50, 51];
const SMEM_CACHE: &[u32] = &[23, 24, NO_BIT, 21, 22];
const REGISTERS: TextureRegisters = TextureRegisters { address: 64, data: 32, resource: 43 };

const FLAT: FlatBits = FlatBits {
    dwords: 3,
    offset: (72, 24),
    signs_flat_offset: true,
    registers: [64, 55, 0, 32],
    no_base: 124,
    cache: CACHE,
    into_lds: NO_BIT,
    accumulation: NO_BIT,
    scratch_by_lane: Some(49),
};
const BUFFER: MubufBits = MubufBits {
    dwords: 3,
    offset: (72, 23),
    scalar_offset: (0, 7),
    registers: REGISTERS,
    offen: 62,
    idxen: 63,
    cache: CACHE,
    accumulation: NO_BIT,
    // The last would make the offset negative, which is not allowed.
    unmodelled: &[22, 95],
};
const IMAGE: MimgBits = MimgBits {
    dwords: 3,
    extra_dwords: (0, 0),
    registers: REGISTERS,
    more_addresses: &[72, 80, 88, 56],
    addresses_run_on: true,
    shape: ShapeBits::Dimension(0),
    mask: 22,
    sampler: NO_BIT,
    unnormalized: NO_BIT,
    a16: 6,
    d16: 5,
    cache: CACHE,
    unmodelled: &[4, 55],
};
const SAMPLE: MimgBits = MimgBits {
    more_addresses: &[72, 80, 88],
    sampler: 57,
    unnormalized: 13,
    unmodelled: &[3, 4, 40],
    ..IMAGE
};
