//! How to tell an instruction's encoding and opcode from its first dword.

use super::decode::{Decoded, Decoder};
use super::inst::{Encoding, Inst};

/// Decodes an instruction, given its first dword.
pub type Reader = fn(&mut Decoder, u32) -> Decoded<Inst>;

/// One encoding, as one family lays it out.
pub struct Format {
    pub encoding: Encoding,
    pub(crate) read: Reader,
    /// The bits that mark the encoding, and their values.
    marked: u32,
    marks: u32,
    /// The opcode's lowest bit and its width, and the mask of one more bit that lies apart.
    first: u32,
    width: u32,
    top: u32,
}

impl Format {
    /// `pattern` draws the first dword, from bit 31 down: `0` and `1` mark the encoding, `o` is the
    /// opcode, `O` its top bit if that lies apart, and `.` anything else. Spaces do not count.
    pub(crate) const fn new(encoding: Encoding, pattern: &str, read: Reader) -> Format {
        let (marks, opcode) = (bits_drawn(pattern, b'1'), bits_drawn(pattern, b'o'));
        Format {
            encoding,
            read,
            marked: marks | bits_drawn(pattern, b'0'),
            marks,
            first: opcode.trailing_zeros() % 32,
            width: opcode.count_ones(),
            top: bits_drawn(pattern, b'O'),
        }
    }

    pub fn fits(&self, word: u32) -> bool {
        word & self.marked == self.marks
    }

    /// The number of the opcode in a dword that fits.
    pub fn opcode(&self, word: u32) -> u32 {
        word >> self.first & ((1 << self.width) - 1) | u32::from(word & self.top != 0) << self.width
    }

    /// The bits that neither mark the encoding nor number the opcode.
    pub fn free_bits(&self) -> u32 {
        !(self.marked | ((1 << self.width) - 1) << self.first | self.top)
    }

    /// For each opcode, the dword that fits and has zeros in all other fields.
    pub fn blank_words(&self) -> impl Iterator<Item = u32> {
        (0..1 << (self.width + self.top.count_ones())).map(|opcode: u32| {
            let low = opcode & ((1 << self.width) - 1);
            self.marks | low << self.first | if low == opcode { 0 } else { self.top }
        })
    }
}

/// The bits of a pattern that are drawn with a symbol.
const fn bits_drawn(pattern: &str, symbol: u8) -> u32 {
    let (mut rest, mut bits, mut count) = (pattern.as_bytes(), 0, 0);
    while let [next, tail @ ..] = rest {
        if *next != b' ' {
            (bits, count) = (bits << 1 | (*next == symbol) as u32, count + 1);
        }
        rest = tail;
    }
    assert!(count == 32, "a pattern draws 32 bits");
    bits
}
