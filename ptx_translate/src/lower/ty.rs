//! The types that instructions name, and the IR types of their values.

use crate::ast;
use crate::ir::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float,
}

macro_rules! types {
    ($($variant:ident $name:literal $kind:ident $ir:expr;)*) => {
        /// A type modifier.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Ty { $($variant),* }

        impl Ty {
            pub fn from_name(name: &str) -> Option<Ty> {
                match name { $($name => Some(Ty::$variant),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Ty::$variant => $name),* }
            }

            /// The type of a value that is read or written as this. Formats that LLVM lacks are
            /// integers.
            pub fn ir(self) -> Type {
                match self { $(Ty::$variant => $ir),* }
            }

            fn kind(self) -> Kind {
                match self { $(Ty::$variant => Kind::$kind),* }
            }
        }
    };
}

types! {
    Pred "pred" Predicate Type::I1;
    B1 "b1" Bits Type::I1;
    B8 "b8" Bits Type::I8;
    B16 "b16" Bits Type::I16;
    B32 "b32" Bits Type::I32;
    B64 "b64" Bits Type::I64;
    B128 "b128" Bits Type::I128;
    U2 "u2" Unsigned Type::int(2);
    U4 "u4" Unsigned Type::int(4);
    U8 "u8" Unsigned Type::I8;
    U16 "u16" Unsigned Type::I16;
    U32 "u32" Unsigned Type::I32;
    U64 "u64" Unsigned Type::I64;
    U16x2 "u16x2" Unsigned Type::I16.vector(2);
    S2 "s2" Signed Type::int(2);
    S4 "s4" Signed Type::int(4);
    S8 "s8" Signed Type::I8;
    S16 "s16" Signed Type::I16;
    S32 "s32" Signed Type::I32;
    S64 "s64" Signed Type::I64;
    S16x2 "s16x2" Signed Type::I16.vector(2);
    F16 "f16" Float Type::F16;
    F16x2 "f16x2" Float Type::F16.vector(2);
    Bf16 "bf16" Float Type::BF16;
    Bf16x2 "bf16x2" Float Type::BF16.vector(2);
    F32 "f32" Float Type::F32;
    F32x2 "f32x2" Float Type::F32.vector(2);
    F64 "f64" Float Type::F64;
    Tf32 "tf32" Float Type::I32;
    E4m3 "e4m3" Float Type::I8;
    E5m2 "e5m2" Float Type::I8;
    E4m3x2 "e4m3x2" Float Type::I16;
    E5m2x2 "e5m2x2" Float Type::I16;
}

impl Ty {
    pub fn bits(self) -> u32 {
        self.ir().bits()
    }

    pub fn is_signed(self) -> bool {
        self.kind() == Kind::Signed
    }

    pub fn is_float(self) -> bool {
        self.kind() == Kind::Float
    }

    /// Whether this is a `.u` or an `.s` type.
    pub fn is_integer(self) -> bool {
        matches!(self.kind(), Kind::Signed | Kind::Unsigned)
    }

    /// The `.u` or `.s` type of 8, 16, 32 or 64 bits.
    pub fn integer(bits: u32, signed: bool) -> Ty {
        let [unsigned_type, signed_type] = match bits {
            8 => [Ty::U8, Ty::S8],
            16 => [Ty::U16, Ty::S16],
            32 => [Ty::U32, Ty::S32],
            _ => [Ty::U64, Ty::S64],
        };
        if signed { signed_type } else { unsigned_type }
    }

    /// The `.b` type of this width, from 8 bits up.
    pub fn of_bits(bits: u32) -> Option<Ty> {
        [Ty::B8, Ty::B16, Ty::B32, Ty::B64, Ty::B128].into_iter().find(|ty| ty.bits() == bits)
    }

    /// How a register declared as `declared` is held.
    pub(super) fn of_register(declared: ast::Type) -> Ty {
        match declared {
            ast::Type::Pred => Ty::Pred,
            ast::Type::F32 => Ty::F32,
            ast::Type::F64 => Ty::F64,
            other if other.size() == 16 => Ty::B128,
            other => Ty::integer(other.size() * 8, false),
        }
    }
}
