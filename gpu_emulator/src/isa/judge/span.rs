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

    pub fn overlaps(self, other: Span) -> bool {
        self.start.max(other.start) < self.end.min(other.end)
    }

    /// The first register that two spans share.
    pub fn shared_register(self, other: Span) -> String {
        let first = self.start.max(other.start);
        match first.checked_sub(Span::SCALARS) {
            Some(half) => disassemble::scalar_name((half / 2) as u8, 1),
            None => format!("v{}", first / 2),
        }
    }
}
