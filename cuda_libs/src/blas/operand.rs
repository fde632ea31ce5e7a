//! Matrices and factors, as `kernels/common.h` lays them out.

use super::status::{Required, Result, check};
use super::types::Type;
use crate::edge::Pointer;

/// `cublasOperation_t`.
#[derive(Clone, Copy, PartialEq)]
pub enum Transpose {
    No,
    Yes,
    Conjugate,
}

impl Transpose {
    pub fn from_code(code: u32) -> Result<Self> {
        [Self::No, Self::Yes, Self::Conjugate].get(code as usize).copied().required()
    }
}

/// An enumeration of two values, such as a fill mode or a side: whether it is the second.
pub fn is_second(code: u32) -> Result<bool> {
    check(code <= 1).map(|()| code == 1)
}

/// A batch of matrices. Two strides express every layout, transposition and vector increment.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Matrices {
    pub address: u64,
    pub offset: i64,
    pub row_stride: i64,
    pub column_stride: i64,
    pub batch_stride: i64,
    /// `address` is that of an array with a pointer to each matrix.
    pub indirect: u32,
    pub conjugated: u32,
}

impl Matrices {
    /// A column-major matrix of `rows` rows.
    pub fn columns(address: u64, rows: i64, leading: i64) -> Result<Self> {
        check(leading >= rows.max(1))?;
        Ok(Self { address, row_stride: 1, column_stride: leading, ..Self::default() })
    }

    /// A column-major matrix that is `rows` by `columns` once `transpose` is applied.
    pub fn operand(address: u64, transpose: Transpose, [rows, columns]: [i64; 2], leading: i64) -> Result<Self> {
        let stored_rows = if transpose == Transpose::No { rows } else { columns };
        Ok(Self::columns(address, stored_rows, leading)?.with(transpose))
    }

    /// A vector as one column. With a negative increment it starts at its far end, as in BLAS.
    pub fn vector(address: u64, length: i64, increment: i64) -> Self {
        let offset = (1 - length).min(0).wrapping_mul(increment.min(0));
        Self { address, offset, row_stride: increment, ..Self::default() }
    }

    pub fn with(self, transpose: Transpose) -> Self {
        match transpose {
            Transpose::No => self,
            Transpose::Yes => self.transposed(),
            Transpose::Conjugate => self.transposed().conjugated(true),
        }
    }

    pub fn transposed(self) -> Self {
        Self { row_stride: self.column_stride, column_stride: self.row_stride, ..self }
    }

    pub fn conjugated(self, conjugate: bool) -> Self {
        Self { conjugated: self.conjugated ^ u32::from(conjugate), ..self }
    }

    pub fn strided(self, batch_stride: i64) -> Self {
        Self { batch_stride, ..self }
    }

    pub fn indirect(self, indirect: bool) -> Self {
        Self { indirect: indirect.into(), ..self }
    }

    /// The part from one element on.
    pub fn starting_at(self, row: i64, column: i64) -> Self {
        Self { offset: self.offset + row * self.row_stride + column * self.column_stride, ..self }
    }

    /// The first `rows` rows, last first.
    pub fn upside_down(self, rows: i64) -> Self {
        Self { row_stride: -self.row_stride, ..self.starting_at(rows - 1, 0) }
    }
}

/// How a factor is stored, relative to the type that the kernel computes in.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(u32)]
pub enum Form {
    #[default]
    Same,
    Half,
    RealPart,
}

/// A factor such as alpha. The default is zero.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Scalar {
    /// On the device; if null, the value is in `bytes`.
    pub address: u64,
    pub bytes: [u8; 16],
    pub form: Form,
}

impl Scalar {
    /// Every type converts from f16, so one constant serves for all.
    const fn half(bits: u16) -> Self {
        Self { address: 0, bytes: (bits as u128).to_le_bytes(), form: Form::Half }
    }

    pub const ONE: Self = Self::half(0x3c00);
    pub const MINUS_ONE: Self = Self::half(0xbc00);

    /// The caller's factor of type `stored`, for a kernel on elements of type `element`.
    pub fn new(pointer: Pointer<u8>, on_device: bool, stored: Type, element: Type) -> Result<Self> {
        let form = match stored {
            Type::F16 => Form::Half,
            _ if stored != element && stored == element.real() => Form::RealPart,
            _ => Form::Same,
        };
        let mut scalar = Self { form, ..Self::default() };
        if on_device {
            check(!pointer.is_null())?;
            scalar.address = pointer.address();
        } else {
            let bytes = pointer.read_all(stored.size()).required()?;
            scalar.bytes.iter_mut().zip(bytes).for_each(|(to, from)| *to = from);
        }
        Ok(scalar)
    }
}
