//! The types of IR values. Integers carry no sign, as in LLVM: operations do.

use std::fmt;

/// An address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// Any of global, shared and private memory, told apart by the hardware at each access.
    Flat,
    Global,
    /// LDS.
    Shared,
    /// Global memory that nothing writes while the kernel runs.
    Constant,
    /// A lane's own stack.
    Private,
}

impl Space {
    /// The integer type that holds an address in this space.
    pub fn address_type(self) -> Type {
        match self {
            Space::Shared | Space::Private => Type::I32,
            Space::Flat | Space::Global | Space::Constant => Type::I64,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Scalar {
    Void,
    Int(u8),
    F16,
    BF16,
    F32,
    F64,
    Ptr(Space),
}

/// A scalar, a vector of scalars, or a pair of scalars (what some intrinsics return).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type {
    scalar: Scalar,
    lanes: u8,
    second: Option<Scalar>,
}

impl Type {
    pub const VOID: Type = Type::of(Scalar::Void);
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const I128: Type = Type::int(128);
    pub const F16: Type = Type::of(Scalar::F16);
    pub const BF16: Type = Type::of(Scalar::BF16);
    pub const F32: Type = Type::of(Scalar::F32);
    pub const F64: Type = Type::of(Scalar::F64);

    const fn of(scalar: Scalar) -> Type {
        Type { scalar, lanes: 1, second: None }
    }

    /// An integer of 1 to 128 bits.
    pub const fn int(bits: u32) -> Type {
        Type::of(Scalar::Int(bits as u8))
    }

    pub const fn ptr(space: Space) -> Type {
        Type::of(Scalar::Ptr(space))
    }

    /// A vector of `lanes` of this type's elements; one lane is the scalar itself.
    pub const fn vector(self, lanes: u32) -> Type {
        Type { scalar: self.scalar, lanes: lanes as u8, second: None }
    }

    /// Two scalars together.
    pub const fn pair(first: Type, second: Type) -> Type {
        Type { scalar: first.scalar, lanes: 1, second: Some(second.scalar) }
    }

    pub fn element(self) -> Type {
        Type::of(self.scalar)
    }

    /// The type of part `index` of a vector or a pair.
    pub fn part(self, index: u32) -> Type {
        Type::of(self.second.filter(|_| index == 1).unwrap_or(self.scalar))
    }

    pub fn lanes(self) -> u32 {
        self.lanes.into()
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    pub fn is_pair(self) -> bool {
        self.second.is_some()
    }

    /// Whether this is an integer or a vector of integers.
    pub fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::Int(_)) && !self.is_pair()
    }

    /// Whether this is a float or a vector of floats.
    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F16 | Scalar::BF16 | Scalar::F32 | Scalar::F64)
            && !self.is_pair()
    }

    /// The address space, if this is a pointer.
    pub fn space(self) -> Option<Space> {
        match self.scalar {
            Scalar::Ptr(space) => Some(space),
            _ => None,
        }
    }

    /// The width of the whole value.
    pub fn bits(self) -> u32 {
        let element = match self.scalar {
            Scalar::Void => 0,
            Scalar::Int(bits) => bits.into(),
            Scalar::F16 | Scalar::BF16 => 16,
            Scalar::F32 => 32,
            Scalar::F64 => 64,
            Scalar::Ptr(space) => space.address_type().bits(),
        };
        element * self.lanes()
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The integer type with the same lanes and the same width in each.
    pub fn as_int(self) -> Type {
        Type::int(self.element().bits()).vector(self.lanes())
    }

    /// All bits of one element set.
    pub fn mask(self) -> u128 {
        u128::MAX.checked_shr(128 - self.element().bits()).unwrap_or(0)
    }

    /// The bits of one element, read as two's complement.
    pub fn signed(self, bits: u128) -> i128 {
        let unused = 128 - self.element().bits();
        ((bits << unused) as i128) >> unused
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Scalar::Void => out.write_str("void"),
            Scalar::Int(bits) => write!(out, "i{bits}"),
            Scalar::F16 => out.write_str("f16"),
            Scalar::BF16 => out.write_str("bf16"),
            Scalar::F32 => out.write_str("f32"),
            Scalar::F64 => out.write_str("f64"),
            Scalar::Ptr(space) => write!(out, "ptr({space:?})"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.second {
            Some(second) => write!(out, "{{ {}, {second} }}", self.scalar),
            None if self.is_vector() => write!(out, "<{} x {}>", self.lanes, self.scalar),
            None => self.scalar.fmt(out),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}
