//! Element types, and the combinations of them that a product can have.

use super::status::{Result, Status, lacking, unsupported};

macro_rules! types {
    ($($variant:ident = $code:literal, $name:literal, $size:literal;)*) => {
        /// `cudaDataType`.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(u32)]
        pub enum Type { $($variant = $code),* }

        impl Type {
            pub fn from_code(code: u32) -> Result<Self> {
                match code {
                    $($code => Ok(Self::$variant),)*
                    _ => Err(unsupported(format_args!("data type {code}"))),
                }
            }

            /// As the kernels' names spell it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub fn size(self) -> usize {
                match self { $(Self::$variant => $size),* }
            }
        }
    };
}

types! {
    F32 = 0, "f32", 4;
    F64 = 1, "f64", 8;
    F16 = 2, "f16", 2;
    I8 = 3, "i8", 1;
    C32 = 4, "c32", 8;
    C64 = 5, "c64", 16;
    I32 = 10, "i32", 4;
    Bf16 = 14, "bf16", 2;
}

// The letters in function names, as the const parameter of an entry point.
pub const S: u32 = Type::F32 as u32;
pub const D: u32 = Type::F64 as u32;
pub const C: u32 = Type::C32 as u32;
pub const Z: u32 = Type::C64 as u32;
pub const H: u32 = Type::F16 as u32;

impl Type {
    pub fn real(self) -> Self {
        match self {
            Self::C32 => Self::F32,
            Self::C64 => Self::F64,
            _ => self,
        }
    }

    /// The type that kernels compute in.
    pub fn widened(self) -> Self {
        if matches!(self, Self::F16 | Self::Bf16) { Self::F32 } else { self }
    }

    /// The real type of a `cublasComputeType_t`, or of the data type that older callers pass for one.
    pub fn from_compute(code: u32) -> Result<Self> {
        match code {
            64 | 65 => Ok(Self::F16),
            68 | 69 | 74 | 75 | 77 | 78 => Ok(Self::F32),
            70 | 71 | 79 => Ok(Self::F64),
            72 | 73 => Ok(Self::I32),
            _ => Ok(Self::from_code(code)?.real()),
        }
    }
}

/// The types of a product's factors, of its result, and of alpha and beta.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ProductTypes {
    pub input: Type,
    pub output: Type,
    pub scale: Type,
}

impl ProductTypes {
    pub fn all(element: Type) -> Self {
        Self { input: element, output: element, scale: element }
    }

    /// The combinations that cuBLAS has at compute capability 8.6.
    pub fn mixed([a, b, c]: [u32; 3], compute: Type) -> Result<Self> {
        use Type::*;
        if a != b {
            return Err(Status::NotSupported);
        }
        const COMPLEX_I8: u32 = 7;
        if (compute, a, c) == (F32, COMPLEX_I8, C) {
            return Err(lacking("a product of complex 8-bit integers"));
        }
        let (input, output) = (Type::from_code(a)?, Type::from_code(c)?);
        let scale = match (compute, input, output) {
            (F16, F16, F16) | (I32, I8, I32) | (F64, F64, F64) => compute,
            (F32, F16, F16) | (F32, Bf16, Bf16) | (F32, F16 | Bf16 | I8 | F32, F32) => compute,
            (F32, C32, C32) | (F64, C64, C64) => output,
            _ => return Err(Status::NotSupported),
        };
        Ok(Self { input, output, scale })
    }
}

/// The integer of an entry point's sizes: `int`, or `int64_t` in its `_64` twin.
pub trait Int: Copy + Into<i64> {}
impl Int for i32 {}
impl Int for i64 {}
