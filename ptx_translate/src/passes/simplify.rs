//! Local identities. LLVM knows all of them too: these are the ones that our own passes need to see
//! through what lowering leaves behind. Float arithmetic is never touched.

use smallvec::SmallVec;

use super::fold;
use crate::ir::{Binary, Builder, Cast, Function, Instruction, Op, Space, Type, Value};

pub fn run(function: &mut Function) {
    // A loop's phi can go only after its body has been simplified, and may then open up more.
    const ROUNDS: usize = 4;
    for _ in 0..ROUNDS {
        function.rewrite(simplify);
        let is_trivial = |value| only_input(function, value, &function[value]).is_some();
        if !function.placed().any(is_trivial) {
            break;
        }
    }
}

fn simplify(b: &Builder, value: Value, instruction: &Instruction) -> Option<Value> {
    let Instruction { op, args, ty, .. } = instruction;
    if let Op::Phi(_) = op {
        return only_input(&b.function(), value, instruction);
    }
    if args.iter().all(|&arg| b.as_constant(arg).is_some()) {
        let known: SmallVec<[u128; 3]> = args.iter().filter_map(|&it| b.as_constant(it)).collect();
        let bits = fold::evaluate(&b.function(), instruction, &known);
        if let Some(bits) = bits {
            return Some(b.bits(*ty, bits));
        }
    }
    match op {
        Op::Binary(op) if ty.is_int() => arithmetic(b, *op, args[0], args[1]),
        Op::Select if args[1] == args[2] => Some(args[1]),
        Op::Select => Some(args[if b.as_constant(args[0])? == 1 { 1 } else { 2 }]),
        Op::Cast(cast) => cast_of_cast(b, *cast, args[0], *ty),
        Op::Extract(index) => element(b, args[0], *index),
        Op::Insert(index) => reassembled(b, instruction, *index),
        Op::Offset(1) => offset(b, args[0], args[1]),
        _ if op.accesses_memory() => {
            let mut direct = instruction.clone();
            direct.args[0] = specific(b, args[0])?;
            Some(b.append(direct))
        }
        _ => None,
    }
}

/// The one value, apart from itself, that a phi can give.
fn only_input(function: &Function, value: Value, instruction: &Instruction) -> Option<Value> {
    let Op::Phi(_) = instruction.op else { return None };
    let mut inputs = instruction.args.iter().copied().filter(|&input| input != value);
    let first = inputs.next()?;
    (inputs.all(|input| input == first) && function[first].ty == instruction.ty).then_some(first)
}

fn arithmetic(b: &Builder, op: Binary, left: Value, right: Value) -> Option<Value> {
    use Binary::*;
    let ones = b.type_of(left).mask();
    let (other, constant) = match (b.as_constant(left), b.as_constant(right)) {
        (_, Some(constant)) => (left, constant),
        (Some(constant), _) if matches!(op, Add | Mul | And | Or | Xor) => (right, constant),
        _ => return None,
    };
    match (op, constant) {
        (Add | Sub | Or | Xor | Shl | LShr | AShr, 0) | (Mul | UDiv, 1) => Some(other),
        (Mul | And, 0) => Some(b.bits(b.type_of(left), 0)),
        (And, _) if constant == ones => Some(other),
        _ => None,
    }
}

fn cast_of_cast(b: &Builder, outer: Cast, operand: Value, to: Type) -> Option<Value> {
    let Instruction { op, args, ty: middle, .. } = b.definition(operand);
    let inner = match op {
        Op::Cast(inner) => inner,
        // Lowering adds an address's displacement in 64 bits, even in a space of 32.
        Op::Binary(Binary::Add) if outer == Cast::Trunc => {
            let (extended, displacement) = (b.definition(args[0]), b.as_constant(args[1])?);
            let fits = extended.op == Op::Cast(Cast::ZExt) && b.type_of(extended.args[0]) == to;
            return fits.then(|| b.add(extended.args[0], displacement));
        }
        Op::Undefined if outer == Cast::Bitcast => return Some(b.undefined(to)),
        _ => return None,
    };
    let (source, from) = (args[0], b.type_of(args[0]));
    match (outer, inner) {
        (Cast::Bitcast, Cast::Bitcast) | (Cast::ZExt, Cast::ZExt) | (Cast::Trunc, Cast::Trunc) => {
            Some(b.cast(outer, source, to))
        }
        (Cast::Trunc, Cast::ZExt | Cast::SExt) => Some(b.resize(source, to, inner == Cast::SExt)),
        (Cast::AddrSpace, Cast::AddrSpace) if from == to && middle.bits() >= to.bits() => {
            Some(source)
        }
        _ => None,
    }
}

fn element(b: &Builder, mut vector: Value, index: u32) -> Option<Value> {
    loop {
        let Instruction { op, args, ty, .. } = b.definition(vector);
        match op {
            Op::Insert(at) if at == index => return Some(args[1]),
            Op::Insert(_) => vector = args[0],
            Op::Const(_) | Op::Undefined => return Some(b.push(op, ty.part(index), &[])),
            _ => return None,
        }
    }
}

/// The vector whose elements, in order, the last of a chain of inserts has put back together.
fn reassembled(b: &Builder, last: &Instruction, index: u32) -> Option<Value> {
    let whole = *b.definition(last.args[1]).args.first()?;
    let is_part = |part, at| {
        let Instruction { op, args, .. } = b.definition(part);
        op == Op::Extract(at) && args[0] == whole
    };
    let complete = b.type_of(whole) == last.ty
        && index + 1 == last.ty.lanes()
        && is_part(last.args[1], index)
        && (0..index).all(|at| element(b, last.args[0], at).is_some_and(|part| is_part(part, at)));
    complete.then_some(whole)
}

fn offset(b: &Builder, base: Value, bytes: Value) -> Option<Value> {
    if b.as_constant(bytes) == Some(0) {
        return Some(base);
    }
    // Arithmetic stays in the narrower space, and the cast moves towards the access.
    let inner = specific(b, base)?;
    let index = b.type_of(inner).space()?.address_type();
    let bytes = match b.as_constant(bytes) {
        Some(bytes) => b.bits(index, bytes),
        None => b.trunc(bytes, index),
    };
    Some(b.cast(Cast::AddrSpace, b.offset(inner, bytes), b.type_of(base)))
}

/// The pointer that a 64-bit pointer was cast from, if that says more about the space.
fn specific(b: &Builder, pointer: Value) -> Option<Value> {
    let Instruction { op: Op::Cast(Cast::AddrSpace), args, ty, .. } = b.definition(pointer) else {
        return None;
    };
    let spaces = (b.type_of(args[0]).space()?, ty.space()?);
    matches!(spaces, (_, Space::Flat) | (Space::Constant, Space::Global)).then_some(args[0])
}
