//! How RDNA2 lays out its instructions. SDWA is its own; the other readers are shared.

use crate::family::rdna::memory::{self, FlatBits, MubufBits};
use crate::family::rdna::scalar::{self, SmemBits};
use crate::family::rdna::texture::{self, MimgBits};
use crate::family::rdna::vector::{self, LongForms};
use crate::isa::decode::{Decoded, Decoder, FIRST_VGPR, UNKNOWN, bit, bits};
use crate::isa::inst::Encoding::*;
use crate::isa::inst::{Extension, Inst, Operand, Part, Ty};
use crate::isa::operations::Action;
use crate::isa::{FaultKind, Format};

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
    Format::new(Vop3p,   "11001100 0ooooooo ........ ........", |d, w| vector::vop3p(d, w, &LONG)),
    Format::new(Vop3,    "110101oo oooooooo ........ ........", |d, w| vector::vop3(d, w, &LONG)),
    Format::new(Ds,      "110110oo oooooo.. ........ ........", memory::ds),
    Format::new(Flat,    "110111.o oooooo.. 00...... ........", |d, w| memory::flat(d, w, &FLAT)),
    Format::new(Scratch, "110111.o oooooo.. 01...... ........", |d, w| memory::flat(d, w, &FLAT)),
    Format::new(Global,  "110111.o oooooo.. 10...... ........", |d, w| memory::flat(d, w, &FLAT)),
    Format::new(Mubuf,   "111000oo oooooo.. ........ ........", |d, w| memory::mubuf(d, w, &MUBUF)),
    Format::new(Mtbuf,   "111010.. ........ ........ ........", memory::mtbuf),
    Format::new(Mimg,    "111100.o oooooo.. ........ .......O", |d, w| texture::mimg(d, w, &MIMG)),
    Format::new(Smem,    "111101oo oooooo.. ........ ........", |d, w| scalar::smem(d, w, &SMEM)),
];

const LONG: LongForms = LongForms { dpp: false, op_sel_everywhere: false };
const SMEM: SmemBits = SmemBits { glc: 16, dlc: 14 };
const FLAT: FlatBits =
    FlatBits { offset_bits: 12, cache: [16, 17, 12], into_lds: Some(13), scratch_by_lane: None };
const MUBUF: MubufBits =
    MubufBits { offen: 12, idxen: 13, cache: [14, 54, 15], unmodelled: &[55, 16] };
const MIMG: MimgBits = MimgBits {
    extra_dwords: (1, 2),
    addresses_run_on: false,
    shape: 3,
    sampler: 53,
    unnormalized: 12,
    a16: 62,
    d16: 63,
    cache: [13, 25, 7],
    unmodelled: [15, 16, 17],
};

/// Stands in place of the first source, and says that an SDWA dword follows.
const SDWA: u32 = 249;

fn short(d: &mut Decoder, word: u32) -> Decoded<Inst> {
    vector::short(d, word, |d, inst, word| match bits(word, 0, 9) {
        SDWA => sdwa(d, inst, bits(word, 9, 8)),
        _ => vector::short_sources(d, inst, word),
    })
}

/// Sub-dword addressing: each operand is a byte or a half of its register.
fn sdwa(d: &mut Decoder, inst: &mut Inst, second: u32) -> Decoded<()> {
    if !matches!(inst.operation.action, Action::Alu { .. } | Action::Compare { .. }) {
        return Err(FaultKind::NotModelled("DPP or SDWA on this instruction"));
    }
    let word = d.next_word()?;
    let part = |at| match bits(word, at, 3) as u8 {
        byte @ 0..=3 => Ok(Part::Byte(byte)),
        half @ 4..=5 => Ok(Part::Word(half - 4)),
        6 => Ok(Part::Dword),
        _ => Err(UNKNOWN),
    };
    for (index, (number, at)) in [(bits(word, 0, 8), 16), (second, 24)].into_iter().enumerate() {
        let code = if bit(word, at + 7) { number } else { FIRST_VGPR + number };
        let source = d.operand(code, inst.operation.src[index])?;
        if source.dwords > 1 || inst.dst.dwords > 1 || d.has_literal() {
            return Err(UNKNOWN);
        }
        if source.is_some() {
            let [sext, neg, abs] = [3, 4, 5].map(|offset| bit(word, at + offset));
            inst.src[index] = Operand { part: part(at)?, sext, neg, abs, ..source };
        }
    }
    let mut unused = 0;
    if inst.encoding != Vopc {
        inst.dst.part = part(8)?;
        unused = bits(word, 11, 2) as u8;
        inst.mods.clamp = bit(word, 13);
        inst.mods.omod = bits(word, 14, 2) as u8;
    } else if bit(word, 15) {
        inst.mask = d.operand(bits(word, 8, 7), Ty::Mask)?;
    }
    inst.mods.extension = Extension::Sdwa { unused };
    if unused == 3 { Err(UNKNOWN) } else { Ok(()) }
}
