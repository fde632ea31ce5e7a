//! Floating-point building blocks that lowerings and passes share.

use super::{Binary, Builder, Flags, Instruction, Op, Type, Value};
use crate::target::Target;

/// Sets of values, as `llvm.is.fpclass` takes them.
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

/// The operations that the hardware rounds correctly in every mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Sub,
    Mul,
    Fma,
}

impl Arithmetic {
    /// The operation that `instruction` is, if it is one of these, rounded to nearest.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        match &instruction.op {
            Op::Binary(Binary::FAdd) => Some(Arithmetic::Add),
            Op::Binary(Binary::FSub) => Some(Arithmetic::Sub),
            Op::Binary(Binary::FMul) => Some(Arithmetic::Mul),
            Op::Intrinsic(name, _) if name == "llvm.fma" => Some(Arithmetic::Fma),
            _ => None,
        }
    }

    /// The instruction, for f32 or f64 operands.
    pub fn assembly(self, ty: Type) -> String {
        let (name, sources) = match self {
            Arithmetic::Add => ("add", "$1, $2"),
            Arithmetic::Sub => ("add", "$1, -$2"),
            Arithmetic::Mul => ("mul", "$1, $2"),
            Arithmetic::Fma => ("fma", "$1, $2, $3"),
        };
        format!("v_{name}_f{} $0, {sources}", ty.bits())
    }
}

impl Builder<'_> {
    pub fn fabs(&self, x: Value) -> Value {
        self.math("llvm.fabs", &[x])
    }

    /// `x`, with its origin hidden from LLVM. `llvm.arithmetic.fence` is meant for this, but LLVM 22
    /// cannot select it for a value that all lanes share.
    pub fn opaque(&self, x: Value) -> Value {
        match self.as_constant(x) {
            Some(_) => x,
            None => self.asm("", "=v,0", self.type_of(x), &[x]),
        }
    }

    pub fn fma(&self, a: Value, b: Value, c: Value) -> Value {
        self.math("llvm.fma", &[a, b, c])
    }

    pub fn copysign(&self, magnitude: Value, sign: Value) -> Value {
        self.math("llvm.copysign", &[magnitude, sign])
    }

    pub fn ldexp(&self, x: Value, exponent: Value) -> Value {
        self.math("llvm.ldexp", &[x, exponent])
    }

    /// A fraction in [0.5, 1) and an exponent. Zero, infinity and NaN give themselves and 0.
    pub fn frexp(&self, x: Value) -> (Value, Value) {
        let exponent = self.intrinsic("llvm.amdgcn.frexp.exp", Type::I32, &[x]);
        (self.math("llvm.amdgcn.frexp.mant", &[x]), exponent)
    }

    /// Whether `x` is in a union of the sets in [`class`].
    pub fn is_class(&self, x: Value, classes: u32) -> Value {
        let ty = Type::I1.vector(self.type_of(x).lanes());
        self.intrinsic("llvm.is.fpclass", ty, &[x, self.i32(classes)])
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
            _ => self.flagged(self.fpext(single, to), Flags::KEEPS_SUBNORMALS),
        }
    }

    /// Applies `each` to corresponding elements of vectors, or once to scalars.
    pub fn elementwise(&self, args: &[Value], each: impl Fn(&[Value]) -> Value) -> Value {
        let elements: Vec<_> = args.iter().map(|&arg| self.elements(arg)).collect();
        let lane = |index| each(&elements.iter().map(|arg| arg[index]).collect::<Vec<_>>());
        self.vector(&(0..elements[0].len()).map(lane).collect::<Vec<_>>())
    }

    /// Pure assembly whose result and operands are all in vector registers.
    pub fn vector_asm(&self, target: &Target, text: &str, ty: Type, args: &[Value]) -> Value {
        let constraints = format!("=v{}", ",v".repeat(args.len()));
        self.asm(&format!("{}{text}", target.asm_prologue()), &constraints, ty, args)
    }

    /// One correctly rounded operation. A directed one is a single block of assembly that sets the
    /// mode and restores it: LLVM would merge or move operations across a change of mode.
    pub fn arithmetic(
        &self,
        target: &Target,
        operation: Arithmetic,
        rounding: Rounding,
        args: &[Value],
    ) -> Value {
        match (rounding, operation) {
            (Rounding::Nearest, Arithmetic::Add) => self.fadd(args[0], args[1]),
            (Rounding::Nearest, Arithmetic::Sub) => self.fsub(args[0], args[1]),
            (Rounding::Nearest, Arithmetic::Mul) => self.fmul(args[0], args[1]),
            (Rounding::Nearest, Arithmetic::Fma) => self.fma(args[0], args[1], args[2]),
            _ => {
                let ty = self.type_of(args[0]);
                self.vector_asm(
                    target,
                    &target.rounded(rounding, &operation.assembly(ty)),
                    ty,
                    args,
                )
            }
        }
    }
}
