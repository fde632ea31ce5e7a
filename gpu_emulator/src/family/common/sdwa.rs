//! Sub-dword addressing: each operand is a byte or a half of its register.

use super::vector;
use crate::isa::FaultKind;
use crate::isa::decode::{Decoded, Decoder, FIRST_VGPR, UNKNOWN, bit, bits};
use crate::isa::inst::Encoding::Vopc;
use crate::isa::inst::{Extension, Inst, Operand, Part, Ty};
use crate::isa::operations::Action;

/// Stands in place of the first source, and says that an SDWA dword follows.
const SDWA: u32 = 249;

/// VOP1, VOP2 and VOPC, plain or with DPP or SDWA.
pub fn short(d: &mut Decoder, word: u32) -> Decoded<Inst> {
    vector::short(d, word, |d, inst, word| match bits(word, 0, 9) {
        SDWA => sdwa(d, inst, bits(word, 9, 8)),
        _ => vector::short_sources(d, inst, word),
    })
}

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
