//! How RDNA3 lays out its instructions. Dual issue and halves of registers are its own; the other
//! readers are shared.

use crate::family::common::memory::{self, FlatBits, MubufBits, NO_BIT};
use crate::family::common::scalar;
use crate::family::common::texture::{self, MimgBits, ShapeBits};
use crate::family::common::vector::{self, LongForms};
use crate::family::rdna2::encodings as rdna2;
use crate::isa::Format;
use crate::isa::decode::{Decoded, Decoder, UNKNOWN, bits};
use crate::isa::inst::Encoding::*;
use crate::isa::inst::{Inst, Part, Place};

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
    Format::new(Ds,      "110110oo oooooo.. ........ ........", |d, _| memory::ds(d, 17, NO_BIT)),
    Format::new(Flat,    "110111.o oooooo00 ........ ........", |d, _| memory::flat(d, &FLAT)),
    Format::new(Scratch, "110111.o oooooo01 ........ ........", |d, _| memory::flat(d, &FLAT)),
    Format::new(Global,  "110111.o oooooo10 ........ ........", |d, _| memory::flat(d, &FLAT)),
    Format::new(Mubuf,   "111000oo oooooo.. ........ ........", |d, _| memory::mubuf(d, &MUBUF)),
    Format::new(Mtbuf,   "111010.. ........ ........ ........", memory::mtbuf),
    Format::new(Mimg,    "111100oo oooooo.. ........ ........", |d, w| texture::mimg(d, w, &MIMG)),
    Format::new(Smem,    "111101oo oooooo.. ........ ........", |d, _| scalar::smem(d, SMEM_CACHE, 21)),
];

pub const LONG: LongForms = LongForms { dpp: true, op_sel_everywhere: true };
/// The cache controls are GLC, SLC and DLC.
const SMEM_CACHE: &[u32] = &[14, NO_BIT, 13];
const FLAT: FlatBits = FlatBits {
    offset: (0, 13),
    no_base: 124,
    cache: &[14, 15, 13],
    into_lds: NO_BIT,
    scratch_by_lane: Some(55),
    ..rdna2::FLAT
};
const MUBUF: MubufBits =
    MubufBits { offen: 54, idxen: 55, cache: &[14, 12, 13], unmodelled: &[53], ..rdna2::MUBUF };
const MIMG: MimgBits = MimgBits {
    extra_dwords: (0, 1),
    addresses_run_on: true,
    shape: ShapeBits::Dimension(2),
    sampler: 58,
    unnormalized: 7,
    a16: 16,
    d16: 17,
    cache: &[14, 12, 13],
    unmodelled: &[15, 53, 54],
    ..rdna2::MIMG
};

pub fn short(d: &mut Decoder, word: u32) -> Decoded<Inst> {
    vector::short(d, word, |d, inst, word| {
        vector::short_sources(d, inst, word)?;
        // The top bit of a 16-bit operand's register number chooses the half.
        for operand in inst.src.iter_mut().chain([&mut inst.dst]) {
            if let (Place::Vgpr(number), true) = (operand.place, operand.ty.is_16_bit()) {
                operand.place = Place::Vgpr(number & 127);
                operand.part = Part::Word((number >> 7) as u8);
            }
        }
        Ok(())
    })
}

/// A pair, X and Y. The format's opcode is Y's; X has the same numbers in one bit less.
pub fn dual(d: &mut Decoder, word: u32) -> Decoded<Inst> {
    let second = d.next_word()?;
    if d.wave64 {
        return Err(UNKNOWN);
    }
    let mut half = |number, sources, dst| {
        let mut inst = d.begin_numbered(number)?;
        inst.dst = d.vgpr(dst, inst.operation.dst);
        inst.src[0] = d.operand(bits(sources, 0, 9), inst.operation.src[0])?;
        inst.src[1] = d.vgpr(bits(sources, 9, 8), inst.operation.src[1]);
        vector::implicit_operands(d, &mut inst).map(|()| inst)
    };
    let mut x = half(bits(word, 22, 4), word, second >> 24)?;
    let y = half(bits(word, 17, 5), second, bits(second, 17, 7) << 1 | !second >> 24 & 1)?;
    x.dual = Some(Box::new(y));
    Ok(x)
}
