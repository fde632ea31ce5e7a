//! Carries out `cp.async`, for which RDNA has no instruction.
//!
//! A copy is a load, made at once, and a store to shared memory that *lands* later. In between, its
//! data is in flight to registers, and the wave gets on with other work. [`landings`] picks the places.
//! Each copy has a flag for whether it is in flight, so a landing is right on every path to it.

mod landings;

use rustc_hash::{FxHashMap, FxHashSet};

use super::range::known_zeros;
use super::{Options, clean, dead_code};
use crate::ir::{Builder, Flags, Function, Instruction, Intrinsic, Op, Type, Value, Variable};

pub fn run(function: &mut Function, options: &Options) {
    let is_ours = |op: &Op| {
        use Intrinsic::{AwaitCopies, CommitCopies, CopyAsync};
        matches!(op, Op::Intrinsic(CopyAsync { .. } | CommitCopies | AwaitCopies { .. }))
    };
    if !function.placed().any(|value| is_ours(&function[value].op)) {
        return;
    }
    dead_code::run(function);
    let landings = options.optimise.then(|| landings::find(function, options));
    let values = Vec::from_iter(function.placed());
    let copies: Vec<_> = values.into_iter().filter_map(|it| Copy::new(function, it)).collect();
    function.prepend(|b| copies.iter().for_each(|copy| b.set(copy.is_in_flight, 0)));
    let copies: FxHashMap<_, _> = copies.into_iter().map(|copy| (copy.value, copy)).collect();
    function.rewrite(|b, value, instruction| {
        landings.iter().flat_map(|before| &before[value]).for_each(|due| copies[due].land(b));
        if let Some(copy) = copies.get(&value) {
            copy.start(b, instruction.args[1], instruction.args[2]);
            if landings.is_none() {
                copy.land(b);
            }
        } else if instruction.op == Op::Intrinsic(Intrinsic::CommitCopies) {
            // Or LLVM might move the loads down to their stores, to save registers.
            b.intrinsic(Intrinsic::ScheduleApart, &[]);
        }
        is_ours(&instruction.op).then(|| b.bool(false))
    });
    clean(function);
}

/// The words that an instruction copies, if it is a copy.
fn words_of(function: &Function, value: Value) -> Option<u32> {
    match function[value].op {
        Op::Intrinsic(Intrinsic::CopyAsync { words }) => Some(words.into()),
        _ => None,
    }
}

/// One instruction that copies, and the variables that hold its latest copy.
struct Copy {
    value: Value,
    ty: Type,
    /// The destination is their sum. The copies of one tile then need one register for all of theirs.
    base: Value,
    offset: u32,
    is_in_flight: Variable,
    held_base: Variable,
    data: Variable,
    /// The source's length, if that may end inside the data.
    length: Option<Variable>,
}

impl Copy {
    fn new(function: &mut Function, value: Value) -> Option<Self> {
        let ty = Type::I32.vector(words_of(function, value)?);
        let (mut base, mut offset) = (function[value].args[0], 0u32);
        while let Instruction { op: Op::Offset(1), args, .. } = &function[base]
            && let Some(bytes) = function.constant(args[1])
        {
            (base, offset) = (args[0], offset.wrapping_add(bytes as u32));
        }
        let may_be_short = !is_multiple(function, function[value].args[2], ty.bytes());
        let [is_in_flight, held_base, data] =
            [Type::I1, function[base].ty, ty].map(|ty| function.variables.push(ty));
        let length = may_be_short.then(|| function.variables.push(Type::I32));
        Some(Self { value, ty, base, offset, is_in_flight, held_base, data, length })
    }

    /// An empty source may be anywhere, so zeros are loaded in its place. A short one is loaded
    /// whole: it is aligned to the copy's size, so the rest is in the same page.
    fn start(&self, b: &Builder, source: Value, length: Value) {
        let source = b.select(b.ne(length, 0), source, b.intrinsic(Intrinsic::Zeros, &[]));
        b.set(self.data, b.flagged(b.load(self.ty, source), Flags::UNFENCED));
        b.set(self.held_base, self.base);
        b.set(self.is_in_flight, 1);
        self.length.inspect(|&held| b.set(held, length));
    }

    fn land(&self, b: &Builder) {
        b.when(b.get(self.is_in_flight), || {
            let data = b.get(self.data);
            let data = self.length.map_or(data, |length| first_bytes(b, data, b.get(length)));
            b.store(b.offset(b.get(self.held_base), self.offset), data);
        });
        b.set(self.is_in_flight, 0);
        // This frees their registers, where paths with and without the copy meet.
        for variable in [self.held_base, self.data].into_iter().chain(self.length) {
            let ty = b.function().variables[variable];
            b.set(variable, b.undefined(ty));
        }
    }
}

/// Whether every value that `length` may take is a multiple of `size`, a power of two.
fn is_multiple(function: &Function, length: Value, size: u32) -> bool {
    let (mut seen, mut pending) = (FxHashSet::default(), vec![length]);
    while let Some(value) = pending.pop() {
        let Instruction { op, args, .. } = &function[value];
        match op {
            _ if !seen.insert(value) => {}
            Op::Select => pending.extend(&args[1..]),
            Op::Phi(_) => pending.extend(args),
            _ if known_zeros(function, value) >= size.ilog2() => {}
            _ => return false,
        }
    }
    true
}

/// `words`, with zeros after the first `length` bytes.
fn first_bytes(b: &Builder, words: Value, length: Value) -> Value {
    let last = b.sub(b.shl(b.i32(1), b.shl(b.and(length, 3), 3)), 1);
    let kept = |(word, at): (Value, u32)| {
        let part = b.select(b.ugt(length, 4 * at), b.and(word, last), 0);
        b.select(b.uge(length, 4 * at + 4), word, part)
    };
    b.vector(&Vec::from_iter(b.elements(words).into_iter().zip(0..).map(kept)))
}
