//! Appends instructions to a function. Every method takes `&self`, so that calls nest as the
//! formula reads: `b.add(b.mul(x, y), 1)`.

mod control;
mod memory;
mod packed;
mod warp;

use std::cell::{Cell, Ref, RefCell, RefMut};

use super::*;

/// A value, or a Rust number that becomes a constant of whatever type is needed. For a float type a
/// number is its value, not its bits; for a vector type it fills every element.
pub trait Operand: Copy {
    fn value(self, builder: &Builder, ty: Type) -> Value;
}

impl Operand for Value {
    fn value(self, _: &Builder, _: Type) -> Value {
        self
    }
}

impl Operand for f64 {
    fn value(self, builder: &Builder, ty: Type) -> Value {
        builder.float(ty, self)
    }
}

macro_rules! integer_operands {
    ($($integer:ty)*) => {$(
        impl Operand for $integer {
            fn value(self, builder: &Builder, ty: Type) -> Value {
                if ty.is_float() {
                    builder.float(ty, self as f64)
                } else {
                    builder.bits(ty, self as u128)
                }
            }
        }
    )*};
}
integer_operands!(i32 u32 i64 u64 u128);

macro_rules! binary_methods {
    ($general:ident $kind:ident: $($method:ident $variant:ident),*) => {$(
        pub fn $method(&self, a: Value, b: impl Operand) -> Value {
            self.$general($kind::$variant, a, b.value(self, self.type_of(a)))
        }
    )*};
}

macro_rules! cast_methods {
    ($($method:ident $variant:ident),*) => {$(
        pub fn $method(&self, value: Value, to: Type) -> Value {
            self.cast(Cast::$variant, value, to)
        }
    )*};
}

pub struct Builder<'f> {
    function: RefCell<&'f mut Function>,
    block: Cell<Block>,
}

impl<'f> Builder<'f> {
    /// A builder that appends to `block`.
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Builder { function: RefCell::new(function), block: Cell::new(block) }
    }

    /// The function so far. Let go of it before building more.
    pub fn function(&self) -> Ref<'_, Function> {
        Ref::map(self.function.borrow(), |function| &**function)
    }

    pub fn function_mut(&self) -> RefMut<'_, Function> {
        RefMut::map(self.function.borrow_mut(), |function| &mut **function)
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.function()[value].ty
    }

    /// The bits of `value`, if it is a constant.
    pub fn as_constant(&self, value: Value) -> Option<u128> {
        self.function().constant(value)
    }

    /// A copy of the instruction that gives `value`.
    pub fn definition(&self, value: Value) -> Instruction {
        self.function()[value].clone()
    }

    pub fn push(&self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.append(Instruction::new(op, ty, args))
    }

    pub fn append(&self, instruction: Instruction) -> Value {
        let mut function = self.function_mut();
        if instruction.op.is_floating() {
            return function.floating(instruction.op, instruction.ty);
        }
        let value = function.values.push(instruction);
        function.blocks[self.block.get()].values.push(value);
        value
    }

    /// Adds `flags` to the instruction that has just been built, and gives it back.
    pub fn flagged(&self, value: Value, flags: Flags) -> Value {
        let instruction = &mut self.function_mut()[value];
        instruction.flags = instruction.flags | flags;
        value
    }

    // Constants.

    /// The constant whose every element has these bits.
    pub fn bits(&self, ty: Type, bits: u128) -> Value {
        self.push(Op::Const(bits & ty.mask()), ty, &[])
    }

    /// The constant with this numeric value.
    pub fn constant(&self, ty: Type, number: impl Operand) -> Value {
        number.value(self, ty)
    }

    pub fn i32(&self, number: impl Operand) -> Value {
        number.value(self, Type::I32)
    }

    pub fn i64(&self, number: impl Operand) -> Value {
        number.value(self, Type::I64)
    }

    pub fn bool(&self, truth: bool) -> Value {
        self.bits(Type::I1, truth.into())
    }

    /// `number`, rounded to nearest in the float type `ty`.
    pub fn float(&self, ty: Type, number: f64) -> Value {
        let bits = match ty.element() {
            Type::F16 => half::f16::from_f64(number).to_bits().into(),
            Type::BF16 => half::bf16::from_f64(number).to_bits().into(),
            Type::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits().into(),
        };
        self.bits(ty, bits)
    }

    pub fn undefined(&self, ty: Type) -> Value {
        self.push(Op::Undefined, ty, &[])
    }

    // Arithmetic.

    pub fn binary(&self, op: Binary, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op), self.type_of(a), &[a, b])
    }

    binary_methods!(binary Binary: add Add, sub Sub, mul Mul, udiv UDiv, sdiv SDiv, urem URem,
        srem SRem, and And, or Or, xor Xor, shl Shl, lshr LShr, ashr AShr, fdiv FDiv);

    pub fn not(&self, a: Value) -> Value {
        self.xor(a, -1)
    }

    pub fn neg(&self, a: Value) -> Value {
        self.sub(self.bits(self.type_of(a), 0), a)
    }

    pub fn fneg(&self, a: Value) -> Value {
        self.push(Op::FNeg, self.type_of(a), &[a])
    }

    pub fn min(&self, a: Value, b: impl Operand, signed: bool) -> Value {
        self.intrinsic(Intrinsic::Min { signed }, &[a, b.value(self, self.type_of(a))])
    }

    pub fn max(&self, a: Value, b: impl Operand, signed: bool) -> Value {
        self.intrinsic(Intrinsic::Max { signed }, &[a, b.value(self, self.type_of(a))])
    }

    pub fn icmp(&self, compare: IntCompare, a: Value, b: impl Operand) -> Value {
        let ty = self.type_of(a);
        self.push(Op::IntCompare(compare), Type::I1.vector(ty.lanes()), &[a, b.value(self, ty)])
    }

    binary_methods!(icmp IntCompare: eq Eq, ne Ne, ult Ult, ule Ule, ugt Ugt, uge Uge, slt Slt,
        sle Sle, sgt Sgt, sge Sge);

    pub fn fcmp(&self, compare: FloatCompare, a: Value, b: impl Operand) -> Value {
        let ty = self.type_of(a);
        self.push(Op::FloatCompare(compare), Type::I1.vector(ty.lanes()), &[a, b.value(self, ty)])
    }

    pub fn select(&self, condition: Value, if_true: Value, if_false: impl Operand) -> Value {
        let ty = self.type_of(if_true);
        self.push(Op::Select, ty, &[condition, if_true, if_false.value(self, ty)])
    }

    pub fn freeze(&self, value: Value) -> Value {
        self.push(Op::Freeze, self.type_of(value), &[value])
    }

    // Conversions.

    /// A cast to the type that the value already has is the value itself.
    pub fn cast(&self, cast: Cast, value: Value, to: Type) -> Value {
        if self.type_of(value) == to { value } else { self.push(Op::Cast(cast), to, &[value]) }
    }

    cast_methods!(trunc Trunc, zext ZExt, sext SExt, fptrunc FpTrunc, fpext FpExt, fptoui FpToUi,
        fptosi FpToSi, uitofp UiToFp, sitofp SiToFp, bitcast Bitcast, ptr_to_int PtrToInt);

    /// Truncates or extends an integer.
    pub fn resize(&self, value: Value, to: Type, signed: bool) -> Value {
        match (self.type_of(value).bits() > to.bits(), signed) {
            (true, _) => self.trunc(value, to),
            (false, true) => self.sext(value, to),
            (false, false) => self.zext(value, to),
        }
    }

    /// All of a value's bits as one integer.
    pub fn to_int(&self, value: Value) -> Value {
        self.bitcast(value, Type::int(self.type_of(value).bits()))
    }

    // Vectors and pairs.

    pub fn extract(&self, aggregate: Value, index: u32) -> Value {
        self.push(Op::Extract(index), self.type_of(aggregate).part(index), &[aggregate])
    }

    pub fn insert(&self, vector: Value, index: u32, element: Value) -> Value {
        self.push(Op::Insert(index), self.type_of(vector), &[vector, element])
    }

    /// The vector of these elements, or the only element itself.
    pub fn vector(&self, elements: &[Value]) -> Value {
        if let [only] = elements {
            return *only;
        }
        let empty = self.undefined(self.type_of(elements[0]).vector(elements.len() as u32));
        elements.iter().zip(0..).fold(empty, |vector, (&part, at)| self.insert(vector, at, part))
    }

    /// The elements of a vector, or a scalar itself.
    pub fn elements(&self, vector: Value) -> Vec<Value> {
        match self.type_of(vector).lanes() {
            1 => vec![vector],
            lanes => (0..lanes).map(|index| self.extract(vector, index)).collect(),
        }
    }

    pub fn intrinsic(&self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        let first = args.first().map_or(Type::VOID, |&arg| self.type_of(arg));
        self.push(Op::Intrinsic(intrinsic), intrinsic.result(first), args)
    }
}
