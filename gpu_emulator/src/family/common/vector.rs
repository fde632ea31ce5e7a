//! The encodings of vector arithmetic, and their DPP extension.

use crate::isa::FaultKind;
use crate::isa::decode::{Decoded, Decoder, FIRST_VGPR, LITERAL, UNKNOWN, bit, bits};
use crate::isa::inst::{Extension, FIRST_AGPR, Inst, Modifiers, Operand, Part, Place, Ty, scalar};
use crate::isa::operations::{Action, Operation, flag};

/// Numbers that stand in place of the first source, and say that a DPP dword follows.
const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;
const DPP16: u32 = 250;

/// What a family allows in VOP3 and VOP3P.
pub struct LongForms {
    pub dpp: bool,
    /// Whether `op_sel` also works for opcodes that have a 32-bit form.
    pub op_sel_everywhere: bool,
}

/// Whether it is one of the DPP16 controls within a row that every family has.
pub fn is_row_control(control: u16) -> bool {
    matches!(control, 0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141)
}

/// Takes the DPP dword if `code` asks for one. Returns the real first source and that dword.
fn dpp(d: &mut Decoder, inst: &mut Inst, code: u32) -> Decoded<(u32, u32)> {
    let family = d.isa.dpp;
    if code != DPP16 && !(family.has_eights && matches!(code, DPP8 | DPP8_FETCH_INACTIVE)) {
        return Ok((code, 0));
    }
    let operation = inst.operation;
    let wide = operation.src.iter().chain([&operation.dst]).any(|ty| ty.dwords(false) > 1);
    if matches!(operation.action, Action::Rows(..)) {
        return Err(FaultKind::NotModelled("DPP or SDWA on this instruction"));
    } else if wide && code != DPP16
        || !matches!(operation.action, Action::Alu { .. } | Action::Compare { .. })
    {
        return Err(UNKNOWN);
    }
    let word = d.next_word()?;
    let control = bits(word, 8, 9) as u16;
    inst.mods.extension = match control {
        _ if code != DPP16 => Extension::Dpp8 { selects: word >> 8, fetch_inactive: code != DPP8 },
        _ if !(family.has_control)(control, wide) => return Err(UNKNOWN),
        _ => Extension::Dpp16 {
            control,
            row_mask: bits(word, 28, 4) as u8,
            bank_mask: bits(word, 24, 4) as u8,
            bound_ctrl: bit(word, 19),
            fetch_inactive: family.has_eights && bit(word, 18),
        },
    };
    Ok((FIRST_VGPR + bits(word, 0, 8), if code == DPP16 { word } else { 0 }))
}

fn vector_dst(d: &mut Decoder, code: u32, operation: &Operation) -> Decoded<Operand> {
    match operation.dst {
        ty if ty == Ty::Sgpr || operation.has(flag::UNIFORM) => d.scalar_dst(code, ty),
        ty => Ok(d.vgpr(code, ty)),
    }
}

/// Makes a VGPR the accumulation register of the same number.
pub fn to_accumulator(operand: &mut Operand) {
    if let Place::Vgpr(number) = &mut operand.place {
        *number += FIRST_AGPR;
    }
}

/// Fills in what VOP1, VOP2, VOPC and VOPD leave unsaid.
pub fn implicit_operands(d: &mut Decoder, inst: &mut Inst) -> Decoded<()> {
    let operation = inst.operation;
    if operation.src[2] == Ty::Mask {
        inst.src[2] = d.vcc();
    } else if operation.has(flag::LITERAL_LAST) {
        inst.src[2] = d.operand(LITERAL, operation.src[2])?;
    } else if operation.has(flag::LITERAL_MIDDLE) {
        inst.src[2] = inst.src[1];
        inst.src[1] = d.operand(LITERAL, operation.src[1])?;
    }
    if operation.has(flag::WRITES_MASK) && !inst.mask.is_some() {
        inst.mask = d.vcc();
    }
    tied_operands(d, inst);
    Ok(())
}

fn tied_operands(d: &Decoder, inst: &mut Inst) {
    if inst.operation.has(flag::ACCUMULATES) {
        inst.src[2] = inst.dst;
    }
    if inst.operation.has(flag::READS_VCC) {
        inst.src[3] = d.vcc();
    }
    if inst.operation.has(flag::WRITES_EXEC) {
        let written = if d.isa.cmpx_writes_mask { &mut inst.exec } else { &mut inst.mask };
        *written = d.at(Place::Scalar(scalar::EXEC), Ty::Mask);
    }
    if inst.operation.has(flag::FROM_AGPR) {
        to_accumulator(&mut inst.src[0]);
    }
    if inst.operation.has(flag::TO_AGPR) {
        to_accumulator(&mut inst.dst);
    }
}

/// VOP1, VOP2 and VOPC. `sources` reads the sources, as a rule with [`short_sources`].
pub fn short(
    d: &mut Decoder,
    word: u32,
    sources: fn(&mut Decoder, &mut Inst, u32) -> Decoded<()>,
) -> Decoded<Inst> {
    let mut inst = d.begin()?;
    inst.dst = vector_dst(d, bits(word, 17, 8), inst.operation)?;
    sources(d, &mut inst, word)?;
    implicit_operands(d, &mut inst)?;
    Ok(inst)
}

/// The two sources of VOP1, VOP2 and VOPC, plain or with DPP.
pub fn short_sources(d: &mut Decoder, inst: &mut Inst, word: u32) -> Decoded<()> {
    let (first, dpp) = dpp(d, inst, bits(word, 0, 9))?;
    inst.src[0] = d.operand(first, inst.operation.src[0])?;
    inst.src[1] = d.vgpr(bits(word, 9, 8), inst.operation.src[1]);
    for (source, at) in inst.src.iter_mut().zip([20, 22]) {
        (source.neg, source.abs) = (bit(dpp, at), bit(dpp, at + 1));
    }
    inst.mods.op_sel_hi = 7;
    Ok(())
}

/// The three sources of VOP3 and VOP3P.
fn long_sources(
    d: &mut Decoder,
    inst: &mut Inst,
    word: u32,
    types: [Ty; 3],
    forms: &LongForms,
) -> Decoded<()> {
    let mut codes = [0, 9, 18].map(|at| bits(word, at, 9));
    if forms.dpp {
        codes[0] = dpp(d, inst, codes[0])?.0;
    }
    let explicit = if inst.operation.has(flag::ACCUMULATES) { 2 } else { 3 };
    for index in 0..explicit {
        inst.src[index] = d.operand(codes[index], types[index])?;
    }
    if d.has_literal() && inst.mods.extension != Extension::None { Err(UNKNOWN) } else { Ok(()) }
}

pub fn vop3(d: &mut Decoder, word: u32, forms: &LongForms) -> Decoded<Inst> {
    let second = d.next_word()?;
    let mut inst = d.begin()?;
    let operation = inst.operation;
    inst.dst = vector_dst(d, bits(word, 0, 8), operation)?;
    long_sources(d, &mut inst, second, operation.src, forms)?;
    let mut abs = 0;
    if operation.has(flag::WRITES_MASK) && inst.dst.is_some() {
        inst.mask = d.operand(bits(word, 8, 7), Ty::Mask)?;
    } else {
        let exec_alone = operation.has(flag::WRITES_EXEC) && !d.isa.cmpx_writes_mask;
        if operation.has(flag::WRITES_MASK) && !exec_alone {
            inst.mask = d.scalar_dst(bits(word, 0, 8), Ty::Mask)?;
        }
        abs = bits(word, 8, 3);
        if forms.op_sel_everywhere || !inst.two_forms {
            inst.mods.op_sel = bits(word, 11, 4) as u8;
        }
    }
    inst.mods.clamp = bit(word, 15);
    inst.mods.omod = bits(second, 27, 2) as u8;
    for (operand, index) in inst.src[..3].iter_mut().chain([&mut inst.dst]).zip(0..) {
        if operand.ty.is_16_bit() {
            operand.part = Part::Word(inst.mods.op_sel >> index & 1);
        } else if operand.ty == Ty::B8 {
            // Two bits of `op_sel` choose a byte. For a source, the first is the higher.
            let op_sel = inst.mods.op_sel;
            operand.part =
                Part::Byte(if index == 0 { op_sel.reverse_bits() >> 6 } else { op_sel >> 2 });
        }
        if index < 3 {
            (operand.neg, operand.abs) = (bit(second, 29 + index), bit(abs, index));
        }
    }
    tied_operands(d, &mut inst);
    Ok(inst)
}

pub fn vop3p(d: &mut Decoder, word: u32, forms: &LongForms) -> Decoded<Inst> {
    let second = d.next_word()?;
    let mut inst = d.begin()?;
    let operation = inst.operation;
    inst.dst = d.vgpr(bits(word, 0, 8), operation.dst);
    inst.mods = Modifiers {
        clamp: bit(word, 15),
        op_sel: bits(word, 11, 3) as u8,
        op_sel_hi: (bits(second, 27, 2) | bits(word, 14, 1) << 2) as u8,
        neg_lo: bits(second, 29, 3) as u8,
        neg_hi: bits(word, 8, 3) as u8,
        ..Modifiers::default()
    };
    let mods = inst.mods;
    if !operation.has(flag::MIXED) {
        long_sources(d, &mut inst, second, operation.src, forms)?;
        tied_operands(d, &mut inst);
        return Ok(inst);
    }
    let types = [0, 1, 2].map(|i| if mods.op_sel_hi >> i & 1 != 0 { Ty::F16 } else { Ty::F32 });
    long_sources(d, &mut inst, second, types, forms)?;
    for (index, source) in inst.src[..3].iter_mut().enumerate() {
        if source.ty == Ty::F16 {
            source.part = Part::Word(mods.op_sel >> index & 1);
        }
        source.neg = mods.neg_lo >> index & 1 != 0;
        source.abs = mods.neg_hi >> index & 1 != 0;
    }
    if operation.has(flag::HIGH_RESULT) {
        inst.dst.part = Part::Word(1);
    }
    Ok(inst)
}
