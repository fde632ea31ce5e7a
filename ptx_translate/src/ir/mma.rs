//! A warp's matrix product, kept whole until the `matrix` pass so that passes can reason about it.
//!
//! Operands are in PTX's layout. Lane `4g + t` holds words `t`, `t + 4`, … of rows `g` and `g + 8` of
//! A and of column `g` of B, and columns `2t` and `2t + 1` of those two rows of C and D.

use super::float::Rounding;
use super::float8::Float8;
use super::{Builder, Op, Space, Type, Value};

/// The lanes that share a row of A or a column of B.
pub const QUAD: u32 = 4;

/// What the words of A and B hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Factors {
    F16,
    Bf16,
    /// The formats of A and of B.
    Float8([Float8; 2]),
    F32,
    /// The words have 64 bits.
    F64(Rounding),
    /// Elements of 8 or 4 bits, signed or not in A and in B.
    Int {
        bits: u8,
        signed: [bool; 2],
    },
    /// Single bits, whose "product" is their exclusive or, or else their and.
    Bits {
        xor: bool,
    },
}

impl Factors {
    pub fn accumulator(self) -> Type {
        match self {
            Factors::F16 | Factors::Bf16 | Factors::Float8(_) | Factors::F32 => Type::F32,
            Factors::F64(_) => Type::F64,
            Factors::Int { .. } | Factors::Bits { .. } => Type::I32,
        }
    }
}

/// An instruction that multiplies 16 rows of A by 16 columns of B.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wmma {
    pub factors: WmmaFactors,
    /// Whether two lanes share each row and column, as on RDNA4, or both hold all of it.
    pub is_shared: bool,
}

/// The [`Factors`] that WMMA takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WmmaFactors {
    F16,
    Bf16,
    Float8([Float8; 2]),
    Int { bits: u8, signed: [bool; 2] },
}

impl Wmma {
    /// The products that it adds to each sum.
    pub fn depth(self) -> u32 {
        let has_nibbles = matches!(self.factors, WmmaFactors::Int { bits: 4, .. });
        if has_nibbles && self.is_shared { 32 } else { 16 }
    }

    /// A lane's part of a row of A, or of a column of B.
    pub fn line(self) -> Type {
        let elements = self.depth() >> u32::from(self.is_shared);
        match self.factors {
            WmmaFactors::F16 => Type::F16.vector(elements),
            WmmaFactors::Bf16 => Type::I16.vector(elements),
            WmmaFactors::Float8(_) => Type::I32.vector(elements / 4),
            WmmaFactors::Int { bits, .. } => Type::I32.vector(elements * u32::from(bits) / 32),
        }
    }

    /// A lane's part of C, and of D.
    pub fn sums(self) -> Type {
        match self.factors {
            WmmaFactors::F16 | WmmaFactors::Bf16 | WmmaFactors::Float8(_) => Type::F32.vector(8),
            WmmaFactors::Int { .. } => Type::I32.vector(8),
        }
    }

    /// The row and the column that a lane feeds to it.
    pub fn lines(self) -> [Lines; 2] {
        match self.is_shared {
            true => [Lines::HalfRow, Lines::HalfColumn],
            false => [Lines::WmmaRow, Lines::WmmaColumn],
        }
    }
}

/// An instruction with which each four lanes multiply four rows by four columns, by what it takes of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mfma {
    F32,
    /// Four of them.
    F16,
    TwoBf16,
    FourBf16,
    /// Four, with signs.
    I8,
}

impl Mfma {
    /// A row of A, or a column of B.
    pub fn line(self) -> Type {
        match self {
            Mfma::F32 => Type::F32,
            Mfma::F16 => Type::F16.vector(4),
            Mfma::TwoBf16 => Type::I16.vector(2),
            Mfma::FourBf16 => Type::I16.vector(4),
            Mfma::I8 => Type::I32,
        }
    }

    /// A lane's column of C, and of D.
    pub fn sums(self) -> Type {
        if self == Mfma::I8 { Type::I32.vector(4) } else { Type::F32.vector(4) }
    }
}

/// The operands of [`Op::Mma`]: 16 rows of A times one or two tiles of 8 columns of B, plus C.
pub struct Product {
    pub factors: Factors,
    /// This lane's words of its upper row and of its lower row.
    pub a: [Vec<Value>; 2],
    /// For each tile, this lane's words of its column.
    pub b: Vec<Vec<Value>>,
    /// For each tile, two elements of the upper row and two of the lower. If they are f16, so is D: it
    /// is summed in f32, and rounded once.
    pub c: Vec<Value>,
}

impl Product {
    /// Reads back the operands of an instruction.
    pub fn of(factors: Factors, tiles: u8, args: &[Value]) -> Self {
        let tiles = usize::from(tiles);
        let (words, c) = args.split_at(args.len() - 4 * tiles);
        let mut lines: Vec<_> = words.chunks(words.len() / (2 + tiles)).map(Vec::from).collect();
        let b = lines.split_off(2);
        Product { factors, a: [0, 1].map(|row| lines[row].clone()), b, c: c.into() }
    }
}

/// A change between PTX's layout and one that the GPU's instructions want.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relayout {
    /// `(near, far)`, each a word of a set of eight lines: what this lane wants of the four words
    /// that a quad holds of its line. Half of the lanes take their line from the far set.
    Gather(Lines),
    /// `(the words of C…)`, of one tile or two: WMMA's vector of eight sums.
    ToWmma,
    /// `(WMMA's sums)`: the words of D, as a vector.
    ToPtx,
}

/// What PTX's layout keeps the elements of a vector in: two f16 share a word.
pub fn word_of(vector: Type) -> Type {
    if vector.element() == Type::F16 { Type::I32 } else { vector.element() }
}

/// The row of A or the column of B that a lane wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lines {
    /// That of its own elements of D.
    OwnRow,
    OwnColumn {
        odd: bool,
    },
    /// The one that it feeds to WMMA.
    WmmaRow,
    WmmaColumn,
    /// The same where two lanes share it. The lower half of the warp takes the first two words.
    HalfRow,
    HalfColumn,
    /// What it feeds to MFMA. Of sixteen lanes, the first four take the first two words of the near
    /// set, the next four the other two, and the other eight the same of the far set.
    QuarterRow,
}

impl Lines {
    pub fn are_for_wmma(self) -> bool {
        !matches!(self, Lines::OwnRow | Lines::OwnColumn { .. })
    }

    /// How many of a quad's words a lane takes.
    pub fn words(self) -> u32 {
        if matches!(self, Lines::HalfRow | Lines::HalfColumn | Lines::QuarterRow) {
            QUAD / 2
        } else {
            QUAD
        }
    }
}

impl Builder<'_> {
    /// Pointers to the parts of this lane's word of an 8 by 8 matrix: the word, or its two halves.
    /// Lane `8 * matrix + r` has the shared address of row `r`.
    pub fn matrix_places(&self, address: Value, matrix: u32, transposed: bool) -> Vec<Value> {
        let (line, pair) = (self.lshr(self.lane(), 2), self.mul(self.and(self.lane(), 3), 2));
        let place = |row, column| {
            let start = self.read_lane(address, self.or(row, 8 * matrix));
            self.offset(self.pointer(start, Space::Shared), self.mul(column, 2))
        };
        match transposed {
            true => vec![place(pair, line), place(self.or(pair, 1), line)],
            false => vec![place(line, pair)],
        }
    }

    /// Gives D, laid out as C.
    pub fn mma(&self, product: &Product) -> Vec<Value> {
        let Product { factors, a, b, c } = product;
        let args = [a.concat(), b.concat(), c.clone()].concat();
        let ty = self.type_of(c[0]).vector(c.len() as u32);
        self.elements(self.push(Op::Mma { factors: *factors, tiles: b.len() as u8 }, ty, &args))
    }
}
