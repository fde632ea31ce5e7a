//! How GCN lays out its instructions.

use crate::family::common::memory::{FlatBits, MubufBits, NO_BIT};
use crate::family::common::texture::{MimgBits, ShapeBits};
use crate::family::common::vector::{self, LongForms};
use crate::family::common::{memory, scalar, sdwa, texture};
use crate::family::rdna2::encodings as rdna2;
use crate::isa::Format;
use crate::isa::decode::{Decoded, Decoder, UNKNOWN, bit, bits, signed};
use crate::isa::inst::Encoding::*;
use crate::isa::inst::{Extension, Inst, Modifiers, Part, Ty, slot};
use crate::isa::operations::{Action, flag};

/// What differs between the families of GCN. The constants are GCN5's.
pub trait Generation {
    /// Whether any 16-bit result leaves the other half of its register.
    const KEEPS_HALVES: bool = true;
    const SMEM: fn(&mut Decoder, &mut Inst, [u32; 2]) -> Decoded<()> = smem_offsets;
    const FLAT: FlatBits = FLAT;
    const MUBUF: MubufBits = MUBUF;
    const MIMG: MimgBits = MIMG;
    /// The bits that make the data of LDS instructions, and MFMA's sums, accumulation registers.
    /// Without the second, the sums always are.
    const DS_ACCUMULATION: u32 = NO_BIT;
    const MFMA_ACCUMULATION: Option<u32> = None;
}

#[rustfmt::skip]
pub const fn formats<G: Generation>() -> [Format; 18] {[
    Format::new(Vop1,    "0111111. .......o ooooooo. ........", short::<G>),
    Format::new(Vopc,    "0111110o ooooooo. ........ ........", short::<G>),
    Format::new(Vop2,    "0oooooo. ........ ........ ........", short::<G>),
    Format::new(Sop1,    "10111110 1....... oooooooo ........", scalar::alu),
    Format::new(Sopc,    "10111111 0ooooooo ........ ........", scalar::alu),
    Format::new(Sopp,    "10111111 1ooooooo ........ ........", scalar::sopp),
    Format::new(Sopk,    "1011oooo o....... ........ ........", scalar::sopk),
    Format::new(Sop2,    "10oooooo o....... ........ ........", scalar::alu),
    Format::new(Vop3p,   "11010011 1ooooooo ........ ........", vop3p::<G>),
    Format::new(Vop3,    "110100oo oooooooo ........ ........", vop3::<G>),
    Format::new(Ds,      "110110.o ooooooo. ........ ........", |d, _| memory::ds(d, 16, G::DS_ACCUMULATION)),
    Format::new(Flat,    "110111.o oooooo.. 00...... ........", |d, _| memory::flat(d, &G::FLAT)),
    Format::new(Scratch, "110111.o oooooo.. 01...... ........", |d, _| memory::flat(d, &G::FLAT)),
    Format::new(Global,  "110111.o oooooo.. 10...... ........", |d, _| memory::flat(d, &G::FLAT)),
    Format::new(Mubuf,   "111000.o oooooo.. ........ ........", |d, _| memory::mubuf(d, &G::MUBUF)),
    Format::new(Mtbuf,   "111010.. ........ ........ ........", memory::mtbuf),
    Format::new(Mimg,    "111100.o oooooo.. ........ ........", |d, w| texture::mimg(d, w, &G::MIMG)),
    Format::new(Smem,    "110000oo oooooo.. ........ ........", |d, _| scalar::smem_with(d, &[16], G::SMEM)),
]}

const LONG: LongForms = LongForms { dpp: false, op_sel_everywhere: false };
/// The cache controls are GLC and SLC.
pub const FLAT: FlatBits =
    FlatBits { offset: (0, 13), no_base: 127, cache: &[16, 17], ..rdna2::FLAT };
pub const MUBUF: MubufBits = MubufBits { cache: &[14, 17], ..rdna2::MUBUF };
pub const MIMG: MimgBits = MimgBits {
    extra_dwords: (0, 0),
    shape: ShapeBits::Layered(14),
    a16: 15,
    cache: &[13, 25],
    unmodelled: &[16, 17],
    ..rdna2::MIMG
};

/// One bit asks for an immediate offset, and another for a scalar one beside it. With neither, the
/// immediate's place names a scalar.
fn smem_offsets(d: &mut Decoder, inst: &mut Inst, [word, second]: [u32; 2]) -> Decoded<()> {
    let (immediate, beside) = (bit(word, 17), bit(word, 14));
    inst.mods.imm = if immediate { signed(second, 21) } else { 0 };
    inst.mods.has_both_offsets = immediate && beside;
    if beside || !immediate {
        let code = if beside { second >> 25 } else { bits(second, 0, 7) };
        inst.src[slot::SCALAR_OFFSET] = d.operand(code, Ty::B32)?;
    }
    Ok(())
}

/// GCN3's 16-bit results clear the other half of their register. Later families keep that rule for
/// the opcodes that they took over unchanged.
fn with_rest_of_result<G: Generation>(mut inst: Inst) -> Inst {
    let adds_to_product =
        inst.operation.has(flag::ACCUMULATES | flag::LITERAL_MIDDLE | flag::LITERAL_LAST);
    let is_old = inst.two_forms && !adds_to_product || inst.mnemonic.contains("legacy");
    let chooses = matches!(inst.mods.extension, Extension::Sdwa { .. });
    if inst.dst.ty.is_16_bit() && !chooses && (is_old || !G::KEEPS_HALVES) {
        inst.dst.part = Part::Dword;
    }
    inst
}

fn short<G: Generation>(d: &mut Decoder, word: u32) -> Decoded<Inst> {
    sdwa::short(d, word).map(with_rest_of_result::<G>)
}

fn vop3<G: Generation>(d: &mut Decoder, word: u32) -> Decoded<Inst> {
    let inst = vector::vop3(d, word, &LONG)?;
    if d.has_literal() { Err(UNKNOWN) } else { Ok(with_rest_of_result::<G>(inst)) }
}

fn vop3p<G: Generation>(d: &mut Decoder, word: u32) -> Decoded<Inst> {
    let mut inst = vector::vop3p(d, word, &LONG)?;
    if let Action::Matrix(..) = inst.operation.action {
        // MFMA has other fields in place of the modifiers.
        let Modifiers { op_sel_hi: factors, neg_lo: pattern, .. } = inst.mods;
        let sums = G::MFMA_ACCUMULATION.is_none_or(|at| bit(word, at));
        let accumulators = [factors & 1 != 0, factors & 2 != 0, sums, false, sums];
        let operands = inst.src.iter_mut().chain([&mut inst.dst]).zip(accumulators);
        operands.filter(|(_, is)| *is).for_each(|(operand, _)| vector::to_accumulator(operand));
        let broadcasts = [bits(word, 8, 3) as u8, bits(word, 11, 4) as u8, pattern];
        inst.mods = Modifiers { broadcasts, op_sel_hi: 7, ..Modifiers::default() };
    }
    if d.has_literal() { Err(UNKNOWN) } else { Ok(inst) }
}
