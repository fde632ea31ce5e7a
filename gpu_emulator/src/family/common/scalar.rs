//! The scalar encodings.

use super::vector;
use crate::isa::decode::{Decoded, Decoder, LITERAL, bits, gathered, signed};
use crate::isa::inst::{Encoding, Inst, Place, Ty, slot};
use crate::isa::operations::{Action, flag};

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
    } else if let Action::Indexing { .. } = operation.action {
        inst.mods.imm = bits(word, 8, 8) as i32;
    } else {
        inst.src[1] = d.operand(bits(word, 8, 8), operation.src[1])?;
    }
    if operation.has(flag::UNIFORM) {
        vector::implicit_operands(d, &mut inst)?;
    } else if operation.has(flag::ACCUMULATES) {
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

/// SMEM's destination and base. With a base, `offsets` reads the rest from the two dwords.
pub fn smem_with(
    d: &mut Decoder,
    cache: &[u32],
    offsets: impl FnOnce(&mut Decoder, &mut Inst, [u32; 2]) -> Decoded<()>,
) -> Decoded<Inst> {
    let [word, second, ..] = d.words(2)?;
    let mut inst = d.begin()?;
    inst.dst = d.operand(bits(word, 6, 7), inst.operation.dst)?;
    inst.src[slot::BASE] = d.operand(2 * bits(word, 0, 6), inst.operation.src[0])?;
    if inst.src[slot::BASE].is_some() {
        inst.mods.cache = gathered(&[word], cache);
        offsets(d, &mut inst, [word, second])?;
    }
    Ok(inst)
}

/// SMEM with both a scalar offset and an immediate one, which has so many bits.
pub fn smem(d: &mut Decoder, cache: &[u32], offset_bits: u32) -> Decoded<Inst> {
    smem_with(d, cache, |d, inst, [_, second]| {
        inst.src[slot::SCALAR_OFFSET] = d.operand(second >> 25, Ty::B32)?;
        inst.mods.imm = signed(second, offset_bits);
        Ok(())
    })
}
