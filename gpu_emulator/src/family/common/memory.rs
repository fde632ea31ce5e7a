//! The encodings that reach LDS and memory from each lane. Bits are counted through all dwords.

use super::texture;
use crate::isa::FaultKind;
use crate::isa::decode::{Decoded, Decoder, bits, field, gathered, signed};
use crate::isa::inst::{Encoding, FIRST_AGPR, Inst, Modifiers, Ty, slot};
use crate::isa::operations::{Access, Action, Operation};

/// Stands for a cache control that an encoding lacks. It lies past the longest instruction.
pub const NO_BIT: u32 = 255;

/// The names of those cache controls that are set.
pub fn spell_flags(inst: &Inst, names: &[&str]) -> String {
    let set = names.iter().zip(0..).filter(|(_, bit)| inst.mods.cache >> bit & 1 != 0);
    set.map(|(name, _)| format!(" {name}")).collect()
}

/// What to add to the numbers of the data registers, if this bit makes them accumulation registers.
fn data_file(words: &[u32], accumulation: u32) -> u32 {
    field(words, accumulation, 1) * u32::from(FIRST_AGPR)
}

pub fn ds(d: &mut Decoder, gds: u32, accumulation: u32) -> Decoded<Inst> {
    let words @ [word, second, ..] = d.words(2)?;
    let (mut inst, file) = (d.begin()?, data_file(&words, accumulation));
    if field(&words, gds, 1) != 0 {
        return Err(FaultKind::NotModelled("the global data share"));
    }
    inst.mods.imm = bits(word, 0, 16) as i32;
    inst.dst = d.vgpr(file + (second >> 24), inst.operation.dst);
    for (index, (at, file)) in [(0, 0), (8, file), (16, file)].into_iter().enumerate() {
        inst.src[index] = d.vgpr(file + bits(second, at, 8), inst.operation.src[index]);
    }
    narrow_data(&mut inst);
    Ok(inst)
}

/// Where the fields of the flat, global and scratch encodings lie.
pub struct FlatBits {
    pub dwords: u32,
    /// The first bit and the width.
    pub offset: (u32, u32),
    /// Whether a flat instruction's offset has a sign too. If not, it lacks that bit.
    pub signs_flat_offset: bool,
    /// The first bits of the address, the data, the scalar base and the destination.
    pub registers: [u32; 4],
    /// The scalar base that stands for none.
    pub no_base: u32,
    pub cache: &'static [u32],
    pub into_lds: u32,
    pub accumulation: u32,
    /// Says that a scratch instruction has an address in a VGPR. Without such a bit, it has one
    /// when it has no scalar base.
    pub scratch_by_lane: Option<u32>,
}

pub fn flat(d: &mut Decoder, layout: &FlatBits) -> Decoded<Inst> {
    let words = d.words(layout.dwords)?;
    let flag = |at| field(&words, at, 1) != 0;
    let mut inst = d.begin()?;
    if flag(layout.into_lds) {
        return Err(FaultKind::NotModelled("loads straight into LDS"));
    }
    inst.mods.cache = gathered(&words, layout.cache);
    if !matches!(inst.operation.action, Action::Memory(_)) {
        return Ok(inst);
    }
    let (first, width) = layout.offset;
    inst.mods.imm = match inst.encoding {
        Encoding::Flat if !layout.signs_flat_offset => field(&words, first, width - 1) as i32,
        _ => signed(field(&words, first, width), width),
    };
    let [address, data, base, dst] = layout.registers.map(|first| field(&words, first, 8));
    let (base, none) = (base & 127, layout.no_base);
    let (address_ty, base_ty) = match inst.encoding {
        Encoding::Global if base != none => (Ty::B32, Ty::B64),
        Encoding::Scratch => {
            let by_lane = layout.scratch_by_lane.map_or(base == none, flag);
            let present = |there| if there { Ty::B32 } else { Ty::N };
            (present(by_lane), present(base != none && base != 127))
        }
        _ => (Ty::B64, Ty::N),
    };
    inst.src[slot::ADDRESS] = d.vgpr(address, address_ty);
    inst.src[slot::BASE] = d.operand(base, base_ty)?;
    let file = data_file(&words, layout.accumulation);
    data_operands(d, &mut inst, file + dst, file + data);
    Ok(inst)
}

/// Where the fields of the buffer encoding lie.
pub struct MubufBits {
    pub dwords: u32,
    /// The first bit and the width of each.
    pub offset: (u32, u32),
    pub scalar_offset: (u32, u32),
    pub registers: TextureRegisters,
    pub offen: u32,
    pub idxen: u32,
    pub cache: &'static [u32],
    pub accumulation: u32,
    /// TFE, and the bit for loads into LDS where there is one.
    pub unmodelled: &'static [u32],
}

/// The first bits of the registers that buffer and image instructions both have.
#[derive(Clone, Copy)]
pub struct TextureRegisters {
    pub address: u32,
    pub data: u32,
    /// It counts in fours.
    pub resource: u32,
}

impl TextureRegisters {
    /// Where they lie in an instruction of two dwords.
    pub const USUAL: TextureRegisters = TextureRegisters { address: 32, data: 40, resource: 48 };

    /// The numbers of the three.
    pub fn read(&self, words: &[u32]) -> [u32; 3] {
        [
            field(words, self.address, 8),
            field(words, self.data, 8),
            4 * field(words, self.resource, 5),
        ]
    }
}

pub fn mubuf(d: &mut Decoder, layout: &MubufBits) -> Decoded<Inst> {
    let words = d.words(layout.dwords)?;
    let flag = |at| field(&words, at, 1) != 0;
    let mut inst = d.begin()?;
    let [imm, scalar_offset] =
        [layout.offset, layout.scalar_offset].map(|(first, width)| field(&words, first, width));
    let (offen, idxen, cache) =
        (flag(layout.offen), flag(layout.idxen), gathered(&words, layout.cache));
    if !matches!(inst.operation.action, Action::Memory(_) | Action::Image(_)) {
        return Ok(inst);
    }
    inst.mods = Modifiers { offen, idxen, cache, imm: imm as i32, ..Modifiers::default() };
    let registers @ [address, data, resource] = layout.registers.read(&words);
    let (file, unmodelled) =
        (data_file(&words, layout.accumulation), layout.unmodelled.iter().copied().any(flag));
    if let Action::Image(kind) = inst.operation.action {
        texture::refuse_unless(!unmodelled && file == 0)?;
        return texture::formatted(d, inst, kind, registers, scalar_offset);
    } else if unmodelled {
        return Err(FaultKind::NotModelled("buffer loads with tfe or into LDS"));
    }
    let address_ty = [Ty::N, Ty::B32, Ty::B64][usize::from(offen) + usize::from(idxen)];
    inst.src[slot::ADDRESS] = d.vgpr(address, address_ty);
    inst.src[slot::BASE] = d.operand(resource, Ty::R4)?;
    inst.src[slot::SCALAR_OFFSET] = d.operand(scalar_offset, Ty::B32)?;
    data_operands(d, &mut inst, file + data, file + data);
    Ok(inst)
}

pub fn mtbuf(_: &mut Decoder, _: u32) -> Decoded<Inst> {
    Err(FaultKind::NotModelled("typed buffer instructions"))
}

/// The data operands of FLAT and MUBUF. An atomic returns a value only if its cache controls ask.
fn data_operands(d: &Decoder, inst: &mut Inst, dst: u32, data: u32) {
    let Operation { dst: result, src, action, .. } = inst.operation;
    if inst.mods.cache & 1 != 0 || !matches!(action, Action::Memory(Access::Atomic(..))) {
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
