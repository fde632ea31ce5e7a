//! The registers that an operand occupies, in a form that is easy to compare.

use crate::isa::disassemble;
use crate::isa::inst::{Operand, Part, Place, scalar};

/// Halves of registers: those of the VGPRs, then those of the scalars.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Span {
    start: u16,
    end: u16,
}

impl Span {
    const SCALARS: u16 = 1024;

    pub fn of(operand: &Operand) -> Span {
        let start = match operand.place {
            Place::Vgpr(n) => 2 * n,
            Place::Scalar(n) if n != scalar::NULL => Span::SCALARS + 2 * u16::from(n),
            _ => return Span { start: 0, end: 0 },
        };
        match operand.part {
            Part::Word(half) => {
                Span { start: start + u16::from(half), end: start + u16::from(half) + 1 }
            }
            _ => Span { start, end: start + 2 * u16::from(operand.dwords) },
        }
    }

    /// Scalar registers, by their first number.
    pub fn scalars(first: u8, dwords: u8) -> Span {
        Span::of(&Operand { place: Place::Scalar(first), dwords, ..Operand::default() })
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.start.max(other.start) < self.end.min(other.end)
    }

    /// The first register that two spans share.
    pub fn shared_register(self, other: Span) -> String {
        let first = self.start.max(other.start);
        match first.checked_sub(Span::SCALARS) {
            Some(half) => disassemble::scalar_name((half / 2) as u8, 1),
            None => disassemble::vector_name(first / 2, 1),
        }
    }
}

/// The scalar registers among some operands, with one bit for each operand number.
pub fn scalars_of<'a>(operands: impl Iterator<Item = &'a Operand>) -> u128 {
    operands.fold(0, |all, operand| match operand.place {
        Place::Scalar(first @ ..128) if first != scalar::NULL => {
            all | ((1 << operand.dwords) - 1) << first
        }
        _ => all,
    })
}
