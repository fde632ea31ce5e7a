//! The encodings that reach LDS and memory from each lane.

use super::texture;
use crate::isa::FaultKind;
use crate::isa::decode::{Decoded, Decoder, bit, bits, field, signed};
use crate::isa::inst::{Encoding, Inst, Modifiers, Ty, slot};
use crate::isa::operations::{Access, Action, Operation};

pub fn ds(d: &mut Decoder, word: u32) -> Decoded<Inst> {
    let second = d.next_word()?;
    let mut inst = d.begin()?;
    if bit(word, 17) {
        return Err(FaultKind::NotModelled("the global data share"));
    }
    inst.mods.imm = bits(word, 0, 16) as i32;
    inst.dst = d.vgpr(second >> 24, inst.operation.dst);
    for (index, at) in [0, 8, 16].into_iter().enumerate() {
        inst.src[index] = d.vgpr(bits(second, at, 8), inst.operation.src[index]);
    }
    narrow_data(&mut inst);
    Ok(inst)
}

/// The bits of the flat, global and scratch encodings that differ between families, counted
/// through both dwords.
pub struct FlatBits {
    pub offset_bits: u32,
    /// GLC, SLC and DLC.
    pub cache: [u32; 3],
    pub into_lds: Option<u32>,
    /// Says that a scratch instruction has an address in a VGPR. Without such a bit, it has one
    /// when its scalar base is NULL.
    pub scratch_by_lane: Option<u32>,
}

pub fn flat(d: &mut Decoder, word: u32, layout: &FlatBits) -> Decoded<Inst> {
    let second = d.next_word()?;
    let flag = |at| field(&[word, second], at, 1) != 0;
    let mut inst = d.begin()?;
    if layout.into_lds.is_some_and(flag) {
        return Err(FaultKind::NotModelled("loads straight into LDS"));
    }
    [inst.mods.glc, inst.mods.slc, inst.mods.dlc] = layout.cache.map(flag);
    inst.mods.imm = match inst.encoding {
        Encoding::Flat => bits(word, 0, layout.offset_bits - 1) as i32,
        _ => signed(word, layout.offset_bits),
    };
    let (base, null) = (bits(second, 16, 7), d.isa.null);
    let (address, base_ty) = match inst.encoding {
        Encoding::Global if base != null => (Ty::B32, Ty::B64),
        Encoding::Scratch => {
            let by_lane = layout.scratch_by_lane.map_or(base == null, flag);
            let present = |there| if there { Ty::B32 } else { Ty::N };
            (present(by_lane), present(base != null && base != 127))
        }
        _ => (Ty::B64, Ty::N),
    };
    inst.src[slot::ADDRESS] = d.vgpr(bits(second, 0, 8), address);
    inst.src[slot::BASE] = d.operand(base, base_ty)?;
    data_operands(d, &mut inst, second >> 24, bits(second, 8, 8));
    Ok(inst)
}

/// The bits of MUBUF that differ between families, counted through both dwords.
pub struct MubufBits {
    pub offen: u32,
    pub idxen: u32,
    /// GLC, SLC and DLC.
    pub cache: [u32; 3],
    /// TFE, and the bit for loads into LDS where there is one.
    pub unmodelled: &'static [u32],
}

pub fn mubuf(d: &mut Decoder, word: u32, layout: &MubufBits) -> Decoded<Inst> {
    let second = d.next_word()?;
    let flag = |at| field(&[word, second], at, 1) != 0;
    let mut inst = d.begin()?;
    match inst.operation.action {
        Action::Memory(_) => {}
        Action::Image(_) => return texture::formatted(d, inst, [word, second], layout),
        _ => return Ok(inst),
    }
    if layout.unmodelled.iter().copied().any(flag) {
        return Err(FaultKind::NotModelled("buffer loads with tfe or into LDS"));
    }
    let ([offen, idxen], [glc, slc, dlc]) =
        ([layout.offen, layout.idxen].map(flag), layout.cache.map(flag));
    let imm = bits(word, 0, 12) as i32;
    inst.mods = Modifiers { offen, idxen, glc, slc, dlc, imm, ..Modifiers::default() };
    let address = [Ty::N, Ty::B32, Ty::B64][usize::from(offen) + usize::from(idxen)];
    inst.src[slot::ADDRESS] = d.vgpr(bits(second, 0, 8), address);
    inst.src[slot::BASE] = d.operand(4 * bits(second, 16, 5), Ty::R4)?;
    inst.src[slot::SCALAR_OFFSET] = d.operand(second >> 24, Ty::B32)?;
    data_operands(d, &mut inst, bits(second, 8, 8), bits(second, 8, 8));
    Ok(inst)
}

pub fn mtbuf(_: &mut Decoder, _: u32) -> Decoded<Inst> {
    Err(FaultKind::NotModelled("typed buffer instructions"))
}

/// The data operands of FLAT and MUBUF. An atomic returns a value only with `glc`.
fn data_operands(d: &Decoder, inst: &mut Inst, dst: u32, data: u32) {
    let Operation { dst: result, src, action, .. } = inst.operation;
    if inst.mods.glc || !matches!(action, Action::Memory(Access::Atomic(..))) {
        inst.dst = d.vgpr(dst, *result);
    }
    inst.src[slot::DATA] = d.vgpr(data, src[slot::DATA]);
    narrow_data(inst);
}

/// Marks the half of a register that a narrow load writes or a narrow store reads.
fn narrow_data(inst: &mut Inst) {
    match inst.operation.action {
        Action::Memory(Access::Load { part, .. }) => inst.dst.part = part,
        Action::Memory(Access::Store { part, .. }) => inst.src[slot::DATA].part = part,
        _ => {}
    }
}
