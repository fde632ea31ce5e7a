//! The scalar encodings.

use crate::isa::decode::{Decoded, Decoder, LITERAL, bit, bits, signed};
use crate::isa::inst::{Encoding, Inst, Place, Ty, slot};
use crate::isa::operations::flag;

pub fn sopp(d: &mut Decoder, word: u32) -> Decoded<Inst> {
    let mut inst = d.begin()?;
    inst.mods.imm = bits(word, 0, 16) as i32;
    Ok(inst)
}

/// SOP1, SOP2 and SOPC.
pub fn alu(d: &mut Decoder, word: u32) -> Decoded<Inst> {
    let mut inst = d.begin()?;
    let operation = inst.operation;
    inst.dst = d.scalar_dst(bits(word, 16, 7), operation.dst)?;
    inst.src[0] = d.operand(bits(word, 0, 8), operation.src[0])?;
    if inst.encoding == Encoding::Sop1 {
        inst.mods.imm = bits(word, 0, 8) as i32;
    } else {
        inst.src[1] = d.operand(bits(word, 8, 8), operation.src[1])?;
    }
    if operation.has(flag::ACCUMULATES) {
        inst.src[1] = inst.dst;
    }
    Ok(inst)
}

pub fn sopk(d: &mut Decoder, word: u32) -> Decoded<Inst> {
    let mut inst = d.begin()?;
    let operation = inst.operation;
    let register = if operation.has(flag::LITERAL_LAST) { LITERAL } else { bits(word, 16, 7) };
    inst.mods.imm = bits(word, 0, 16) as i32;
    inst.dst = d.operand(register, operation.dst)?;
    inst.src[0] = d.operand(register, operation.src[0])?;
    let value = if operation.src[1] == Ty::I16 { signed(word, 16) } else { inst.mods.imm };
    inst.src[1] = d.at(Place::Literal(value as u32), Ty::B32);
    Ok(inst)
}

/// The bits of SMEM that differ between families.
pub struct SmemBits {
    pub glc: u32,
    pub dlc: u32,
}

pub fn smem(d: &mut Decoder, word: u32, layout: &SmemBits) -> Decoded<Inst> {
    let second = d.next_word()?;
    let mut inst = d.begin()?;
    inst.dst = d.operand(bits(word, 6, 7), inst.operation.dst)?;
    inst.src[slot::BASE] = d.operand(2 * bits(word, 0, 6), inst.operation.src[0])?;
    if inst.src[slot::BASE].is_some() {
        inst.src[slot::SCALAR_OFFSET] = d.operand(second >> 25, Ty::B32)?;
        inst.mods.imm = signed(second, 21);
        inst.mods.glc = bit(word, layout.glc);
        inst.mods.dlc = bit(word, layout.dlc);
    }
    Ok(inst)
}
