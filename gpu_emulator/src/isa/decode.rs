//! Machine code to [`Inst`]: finds the format, and lends its reader a [`Decoder`].
//!
//! Where the fields lie is the business of each family. Here is only what all of them need: the
//! instruction's dwords, its opcode, and operands by their numbers.

use super::inst::{Bypass, Inst, Modifiers, Operand, Part, Place, Ty, scalar};
use super::operations::Action;
use super::{FaultKind, Format, InstructionSet};

pub type Decoded<T> = Result<T, FaultKind>;
pub const UNKNOWN: FaultKind = FaultKind::UnknownInstruction;

/// Operand numbers.
pub const LITERAL: u32 = 255;
pub const FIRST_VGPR: u32 = 256;

/// Decodes the instruction at the start of `code`.
pub fn decode(isa: &'static InstructionSet, wave64: bool, code: &[u8]) -> Decoded<Inst> {
    let word = word_of(code, 0)?;
    let format = isa.formats.iter().find(|format| format.fits(word)).ok_or(UNKNOWN)?;
    let mut decoder = Decoder { isa, wave64, format, code, fixed: 1, literal: false };
    let mut inst = (format.read)(&mut decoder, word)?;
    inst.len = 4 * (decoder.fixed as u8 + u8::from(decoder.literal));
    inst.bypass = (isa.memory.bypass)(inst.mods.cache);
    Ok(inst)
}

pub fn bits(word: u32, low: u32, width: u32) -> u32 {
    word >> low & ((1 << width) - 1)
}

pub fn bit(word: u32, at: u32) -> bool {
    word >> at & 1 != 0
}

/// The low `width` bits, as a signed number.
pub fn signed(word: u32, width: u32) -> i32 {
    (word << (32 - width)) as i32 >> (32 - width)
}

/// `count` bits of a little-endian string of dwords, from bit `first`.
pub fn field(words: &[u32], first: u32, count: u32) -> u32 {
    let word = |index: u32| words.get(index as usize).map_or(0, |&word| u64::from(word));
    let pair = word(first / 32) | word(first / 32 + 1) << 32;
    (pair >> (first % 32) & ((1 << count) - 1)) as u32
}

/// The bits of a string of dwords at these places, the first lowest.
pub fn gathered(words: &[u32], places: &[u32]) -> u8 {
    places.iter().rev().fold(0, |all, &place| all << 1 | field(words, place, 1) as u8)
}

fn word_of(code: &[u8], index: usize) -> Decoded<u32> {
    let bytes = code.get(4 * index..).and_then(|rest| rest.first_chunk());
    bytes.map(|bytes| u32::from_le_bytes(*bytes)).ok_or(UNKNOWN)
}

/// One instruction that is being decoded. It counts the dwords taken, which gives the length.
pub struct Decoder<'a> {
    pub isa: &'static InstructionSet,
    pub wave64: bool,
    format: &'static Format,
    code: &'a [u8],
    /// Dwords taken so far, without the literal.
    fixed: usize,
    literal: bool,
}

impl Decoder<'_> {
    /// Takes the next dword. A literal comes last, so take all of them before any operand.
    pub fn next_word(&mut self) -> Decoded<u32> {
        self.fixed += 1;
        word_of(self.code, self.fixed - 1)
    }

    /// Takes dwords until there are `count`, of at most five, and gives them all and then zeros.
    pub fn words(&mut self, count: u32) -> Decoded<[u32; 5]> {
        self.fixed = count as usize;
        let mut words = [0; 5];
        for (index, word) in words.iter_mut().enumerate().take(self.fixed) {
            *word = word_of(self.code, index)?;
        }
        Ok(words)
    }

    /// Whether an operand so far has been a literal.
    pub fn has_literal(&self) -> bool {
        self.literal
    }

    /// The instruction that the format's opcode names, still without operands.
    pub fn begin(&self) -> Decoded<Inst> {
        self.begin_numbered(self.format.opcode(word_of(self.code, 0)?))
    }

    /// [`begin`](Self::begin), for a second opcode of the same encoding.
    pub fn begin_numbered(&self, number: u32) -> Decoded<Inst> {
        let (isa, encoding) = (self.isa, self.format.encoding);
        let opcode = isa.opcodes.by_number(isa.formats).get(&(encoding, number)).ok_or(UNKNOWN)?;
        if let Action::NotModelled(what) = opcode.operation.action {
            return Err(FaultKind::NotModelled(what));
        }
        Ok(Inst {
            isa,
            operation: opcode.operation,
            mnemonic: opcode.mnemonic,
            encoding,
            two_forms: opcode.two_forms,
            len: 0,
            dst: Operand::default(),
            mask: Operand::default(),
            exec: Operand::default(),
            src: Default::default(),
            mods: Modifiers::default(),
            bypass: Bypass::default(),
            dual: None,
            image: None,
        })
    }

    pub fn at(&self, place: Place, ty: Ty) -> Operand {
        match ty {
            Ty::N => Operand::default(),
            _ => {
                let part = match ty {
                    Ty::B8 => Part::Byte(0),
                    _ if ty.is_16_bit() => Part::Word(0),
                    _ => Part::Dword,
                };
                Operand { place, ty, dwords: ty.dwords(self.wave64), part, ..Operand::default() }
            }
        }
    }

    pub fn vgpr(&self, number: u32, ty: Ty) -> Operand {
        self.at(Place::Vgpr(number as u16), ty)
    }

    pub fn vcc(&self) -> Operand {
        self.at(Place::Scalar(scalar::VCC), Ty::Mask)
    }

    /// An operand by its 9-bit number.
    pub fn operand(&mut self, code: u32, ty: Ty) -> Decoded<Operand> {
        let dwords = u32::from(ty.dwords(self.wave64));
        let renumbered = self.isa.scalars.iter().find(|row| row.0 == code);
        let alignment = dwords.next_power_of_two().min(4);
        let place = match code {
            _ if ty == Ty::N => Place::None,
            _ if let Some(&(_, own)) = renumbered => Place::Scalar(own.ok_or(UNKNOWN)?),
            0..=127 if !code.is_multiple_of(alignment) || code + dwords > 128 => {
                return Err(UNKNOWN);
            }
            0..=127 | 235..=238 | 253 => Place::Scalar(code as u8),
            128..=208 | 240..=248 => Place::Inline(code as u8),
            LITERAL => {
                self.literal = true;
                Place::Literal(word_of(self.code, self.fixed)?)
            }
            FIRST_VGPR.. if ty != Ty::Mask => Place::Vgpr((code - FIRST_VGPR) as u16),
            _ => return Err(UNKNOWN),
        };
        Ok(self.at(place, ty))
    }

    pub fn scalar_dst(&mut self, code: u32, ty: Ty) -> Decoded<Operand> {
        if code > 127 && ty != Ty::N { Err(UNKNOWN) } else { self.operand(code, ty) }
    }
}
