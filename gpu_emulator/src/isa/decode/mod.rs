//! Machine code to [`Inst`]. Only the field layouts are here; opcodes come from the table.

mod memory;
mod vector;

use super::inst::{Encoding, Extension, Inst, Modifiers, Operand, Part, Place, Ty, scalar, slot};
use super::table::{self, Access, Action, Opcode, flag};
use super::{FaultKind, Generation, image};

type Decoded<T> = Result<T, FaultKind>;
const UNKNOWN: FaultKind = FaultKind::UnknownInstruction;

const DPP8: u32 = 233;
const DPP8_FETCH_INACTIVE: u32 = 234;
const SDWA: u32 = 249;
const DPP16: u32 = 250;
const LITERAL: u32 = 255;
const FIRST_VGPR: u32 = 256;

/// Decodes the instruction at the start of `code`.
pub fn decode(generation: Generation, wave64: bool, code: &[u8]) -> Decoded<Inst> {
    let mut decoder = Decoder { generation, wave64, code, fixed: 1, literal: false };
    let mut inst = decoder.instruction()?;
    inst.len = 4 * (decoder.fixed as u8 + u8::from(decoder.literal));
    Ok(inst)
}

fn bits(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

fn bit(word: u32, at: u32) -> bool {
    word >> at & 1 != 0
}

fn signed(word: u32, width: u32) -> i32 {
    (word << (32 - width)) as i32 >> (32 - width)
}

struct Decoder<'a> {
    generation: Generation,
    wave64: bool,
    code: &'a [u8],
    /// Dwords taken so far, without the literal.
    fixed: usize,
    literal: bool,
}

impl Decoder<'_> {
    fn rdna3(&self) -> bool {
        self.generation == Generation::Rdna3
    }

    fn word(&self, index: usize) -> Decoded<u32> {
        let bytes = self.code.get(4 * index..).and_then(|rest| rest.first_chunk());
        bytes.map(|bytes| u32::from_le_bytes(*bytes)).ok_or(UNKNOWN)
    }

    fn next_word(&mut self) -> Decoded<u32> {
        self.fixed += 1;
        self.word(self.fixed - 1)
    }

    fn begin(&self, encoding: Encoding, number: u32) -> Decoded<Inst> {
        Ok(Inst {
            opcode: table::find(self.generation, encoding, number).ok_or(UNKNOWN)?,
            generation: self.generation,
            encoding,
            len: 0,
            dst: Operand::default(),
            mask: Operand::default(),
            src: Default::default(),
            mods: Modifiers::default(),
            dual: None,
            image: None,
        })
    }

    fn at(&self, place: Place, ty: Ty) -> Operand {
        match ty {
            Ty::N => Operand::default(),
            _ => {
                let part = if ty.is_16_bit() { Part::Word(0) } else { Part::Dword };
                Operand { place, ty, dwords: ty.dwords(self.wave64), part, ..Operand::default() }
            }
        }
    }

    fn vgpr(&self, number: u32, ty: Ty) -> Operand {
        self.at(Place::Vgpr(number as u16), ty)
    }

    fn vcc(&self) -> Operand {
        self.at(Place::Scalar(scalar::VCC), Ty::Mask)
    }

    /// An operand by its 9-bit number.
    fn operand(&mut self, code: u32, ty: Ty) -> Decoded<Operand> {
        let dwords = u32::from(ty.dwords(self.wave64));
        let place = match code {
            _ if ty == Ty::N => Place::None,
            124 | 125 => Place::Scalar(code as u8 ^ u8::from(self.rdna3())),
            0..=127 if !code.is_multiple_of(dwords.min(4)) || code + dwords > 128 => {
                return Err(UNKNOWN);
            }
            0..=127 | 235..=238 | 253 => Place::Scalar(code as u8),
            128..=208 | 240..=248 => Place::Inline(code as u8),
            LITERAL => {
                self.literal = true;
                Place::Literal(self.word(self.fixed)?)
            }
            FIRST_VGPR.. if ty != Ty::Mask => Place::Vgpr((code - FIRST_VGPR) as u16),
            _ => return Err(UNKNOWN),
        };
        Ok(self.at(place, ty))
    }

    fn scalar_dst(&mut self, code: u32, ty: Ty) -> Decoded<Operand> {
        if code > 127 && ty != Ty::N { Err(UNKNOWN) } else { self.operand(code, ty) }
    }

    fn instruction(&mut self) -> Decoded<Inst> {
        let word = self.word(0)?;
        match word >> 23 {
            0x000..=0x0ff => self.short_vector(word),
            0x17d => self.salu(word, Encoding::Sop1, bits(word, 8, 8)),
            0x17e => self.salu(word, Encoding::Sopc, bits(word, 16, 7)),
            0x17f => {
                let mut inst = self.begin(Encoding::Sopp, bits(word, 16, 7))?;
                inst.mods.imm = bits(word, 0, 16) as i32;
                Ok(inst)
            }
            0x160..=0x17c => self.sopk(word),
            0x100..=0x15f => self.salu(word, Encoding::Sop2, bits(word, 23, 7)),
            _ => match word >> 26 {
                0x32 if self.rdna3() => self.vopd(word),
                0x33 if word >> 23 == 0x198 => self.vop3p(word),
                0x35 => self.vop3(word),
                0x36 => self.ds(word),
                0x37 => self.flat(word),
                0x38 => self.mubuf(word),
                0x3a => Err(FaultKind::NotModelled("typed buffer instructions")),
                0x3c => self.image(),
                0x3d => self.smem(word),
                _ => Err(UNKNOWN),
            },
        }
    }

    fn salu(&mut self, word: u32, encoding: Encoding, number: u32) -> Decoded<Inst> {
        let mut inst = self.begin(encoding, number)?;
        let opcode = inst.opcode;
        inst.dst = self.scalar_dst(bits(word, 16, 7), opcode.dst)?;
        inst.src[0] = self.operand(bits(word, 0, 8), opcode.src[0])?;
        if encoding == Encoding::Sop1 {
            inst.mods.imm = bits(word, 0, 8) as i32;
        } else {
            inst.src[1] = self.operand(bits(word, 8, 8), opcode.src[1])?;
        }
        if opcode.has(flag::ACCUMULATES) {
            inst.src[1] = inst.dst;
        }
        Ok(inst)
    }

    fn sopk(&mut self, word: u32) -> Decoded<Inst> {
        let mut inst = self.begin(Encoding::Sopk, bits(word, 23, 5))?;
        let opcode = inst.opcode;
        let register = if opcode.has(flag::LITERAL_LAST) { LITERAL } else { bits(word, 16, 7) };
        inst.mods.imm = bits(word, 0, 16) as i32;
        inst.dst = self.operand(register, opcode.dst)?;
        inst.src[0] = self.operand(register, opcode.src[0])?;
        let value = if opcode.src[1] == Ty::I16 { signed(word, 16) } else { inst.mods.imm };
        inst.src[1] = self.at(Place::Literal(value as u32), Ty::B32);
        Ok(inst)
    }

    fn smem(&mut self, word: u32) -> Decoded<Inst> {
        let second = self.next_word()?;
        let mut inst = self.begin(Encoding::Smem, bits(word, 18, 8))?;
        inst.dst = self.operand(bits(word, 6, 7), inst.opcode.dst)?;
        inst.src[slot::BASE] = self.operand(2 * bits(word, 0, 6), inst.opcode.src[0])?;
        if inst.src[slot::BASE].is_some() {
            inst.src[slot::SCALAR_OFFSET] = self.operand(second >> 25, Ty::B32)?;
            inst.mods.imm = signed(second, 21);
            inst.mods.glc = bit(word, if self.rdna3() { 14 } else { 16 });
            inst.mods.dlc = bit(word, if self.rdna3() { 13 } else { 14 });
        }
        Ok(inst)
    }
}
