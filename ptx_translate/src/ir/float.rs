//! Floating-point building blocks that lowerings and passes share.

use super::{Builder, Intrinsic, Op, Operand, Type, Value};

/// Sets of values, as [`Intrinsic::IsClass`] takes them.
pub mod class {
    pub const NAN: u32 = 0x003;
    pub const INFINITE: u32 = 0x204;
    pub const NORMAL: u32 = 0x108;
    pub const SUBNORMAL: u32 = 0x090;
    pub const ZERO: u32 = 0x060;
    pub const FINITE: u32 = NORMAL | SUBNORMAL | ZERO;
    /// Includes -0, and no NaN.
    pub const NEGATIVE: u32 = 0x03c;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

/// What an instruction must do with subnormal operands and results. The `subnormals` pass sees to
/// that, except for f32 [`Arithmetic`], around which the back end can change the wave's mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subnormals {
    /// Whatever the wave's mode does.
    Either,
    /// PTX's `.ftz`.
    Flush,
    /// Only an instruction that computes in f32 need say so: the other widths keep them anyway.
    Keep,
}

/// The operations that the hardware rounds correctly in every mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Fma,
}

impl Arithmetic {
    pub fn operands(self) -> usize {
        if self == Arithmetic::Fma { 3 } else { 2 }
    }
}

impl Builder<'_> {
    pub fn arithmetic(&self, operation: Arithmetic, rounding: Rounding, args: &[Value]) -> Value {
        self.push(Op::Arithmetic(operation, rounding), self.type_of(args[0]), args)
    }

    pub fn fadd(&self, a: Value, b: impl Operand) -> Value {
        self.arithmetic(Arithmetic::Add, Rounding::Nearest, &[a, b.value(self, self.type_of(a))])
    }

    pub fn fsub(&self, a: Value, b: impl Operand) -> Value {
        self.arithmetic(Arithmetic::Sub, Rounding::Nearest, &[a, b.value(self, self.type_of(a))])
    }

    pub fn fmul(&self, a: Value, b: impl Operand) -> Value {
        self.arithmetic(Arithmetic::Mul, Rounding::Nearest, &[a, b.value(self, self.type_of(a))])
    }

    pub fn fma(&self, a: Value, b: Value, c: Value) -> Value {
        self.arithmetic(Arithmetic::Fma, Rounding::Nearest, &[a, b, c])
    }

    /// Says how the instruction that has just been built treats subnormals, and gives it back.
    pub fn with_subnormals(&self, value: Value, subnormals: Subnormals) -> Value {
        self.function_mut()[value].subnormals = subnormals;
        value
    }

    pub fn fabs(&self, x: Value) -> Value {
        self.intrinsic(Intrinsic::FAbs, &[x])
    }

    /// `x`, with its origin hidden from LLVM.
    pub fn opaque(&self, x: Value) -> Value {
        match self.as_constant(x) {
            Some(_) => x,
            None => self.intrinsic(Intrinsic::Opaque, &[x]),
        }
    }

    pub fn copysign(&self, magnitude: Value, sign: Value) -> Value {
        self.intrinsic(Intrinsic::CopySign, &[magnitude, sign])
    }

    pub fn ldexp(&self, x: Value, exponent: Value) -> Value {
        self.intrinsic(Intrinsic::Ldexp, &[x, exponent])
    }

    /// A fraction in [0.5, 1) and an exponent. Zero, infinity and NaN give themselves and 0.
    pub fn frexp(&self, x: Value) -> (Value, Value) {
        let exponent = self.intrinsic(Intrinsic::Exponent, &[x]);
        (self.intrinsic(Intrinsic::Fraction, &[x]), exponent)
    }

    /// Whether `x` is in a union of the sets in [`class`].
    pub fn is_class(&self, x: Value, classes: u32) -> Value {
        self.intrinsic(Intrinsic::IsClass { classes }, &[x])
    }

    /// Replaces a subnormal with the zero of its sign, whatever the hardware's mode.
    pub fn flush(&self, x: Value) -> Value {
        let zero = self.copysign(self.bits(self.type_of(x), 0), x);
        self.select(self.is_class(x, class::SUBNORMAL), zero, x)
    }

    /// Flushes the operands and the result of any computation.
    pub fn flushing(&self, args: &[Value], build: impl FnOnce(&[Value]) -> Value) -> Value {
        let result = build(&args.iter().map(|&arg| self.flush(arg)).collect::<Vec<_>>());
        if self.type_of(result).is_float() { self.flush(result) } else { result }
    }

    /// Converts a scalar to a float type that holds it exactly.
    pub fn widen(&self, x: Value, to: Type) -> Value {
        if self.type_of(x) != Type::BF16 {
            return self.fpext(x, to);
        }
        let single = self.bitcast(self.shl(self.zext(self.to_int(x), Type::I32), 16), Type::F32);
        match to {
            Type::F32 => single,
            _ => self.with_subnormals(self.fpext(single, to), Subnormals::Keep),
        }
    }

    /// Applies `each` to corresponding elements of vectors, or once to scalars.
    pub fn elementwise(&self, args: &[Value], each: impl Fn(&[Value]) -> Value) -> Value {
        let elements: Vec<_> = args.iter().map(|&arg| self.elements(arg)).collect();
        let lane = |index| each(&elements.iter().map(|arg| arg[index]).collect::<Vec<_>>());
        self.vector(&(0..elements[0].len()).map(lane).collect::<Vec<_>>())
    }
}
