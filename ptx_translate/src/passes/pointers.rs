//! Turns integer address arithmetic back into a base pointer and offsets.
//!
//! LLVM's alias analysis, its address-space inference and our `stack` pass all stop at an integer
//! that becomes a pointer. So each such integer is traced back through adds, selects and phis to its
//! base. Where it is unclear which operand is the base, the sum itself becomes the base.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::range::known_zeros;
use crate::ir::{
    Binary, Block, Cast, Function, Instruction, Op, Replacements, Space, Type, Value, cfg,
};

/// What an integer is made from. A sum is as high as its highest term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// Something that is no address by itself: a constant, a product, a widened number.
    #[default]
    Index,
    /// Could be either.
    Opaque,
    /// The address of global memory.
    Global,
    /// The address of a shared variable or a stack slot.
    Object,
    /// Such an address, after arithmetic that may have led to another object.
    Scrambled,
}

pub fn run(function: &mut Function) {
    let order = cfg::reverse_postorder(function);
    let origins = origins(function, &order);
    let mut recovery = Recovery {
        function,
        origins,
        pointers: FxHashMap::default(),
        after: SecondaryMap::new(),
        at_entry: Vec::new(),
        open_phis: Vec::new(),
        replacements: Replacements::default(),
    };
    recovery.run(&order);
}

fn origins(function: &Function, order: &[Block]) -> SecondaryMap<Value, Origin> {
    let mut origins = SecondaryMap::<Value, Origin>::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &value in order.iter().flat_map(|&block| &function.blocks[block].values) {
            let origin = origin(function, &origins, value);
            if origin > origins[value] {
                origins[value] = origin;
                changed = true;
            }
        }
    }
    origins
}

fn origin(function: &Function, origins: &SecondaryMap<Value, Origin>, value: Value) -> Origin {
    use Origin::*;
    let Instruction { op, args, ty, .. } = &function[value];
    if !ty.is_int() || *ty == Type::I1 {
        return Index;
    }
    let highest = args.iter().map(|&arg| origins[arg]).max().unwrap_or_default();
    let is_narrow = |arg: Value| function[arg].ty.bits() < 32;
    match op {
        Op::Cast(Cast::PtrToInt) => match function.space_behind(args[0]) {
            Some(Space::Shared | Space::Private) => Object,
            Some(Space::Flat) => Opaque,
            _ => Global,
        },
        Op::Phi(_) | Op::Select => highest,
        _ if is_sum(function, value) => highest,
        Op::Binary(Binary::Sub) if origins[args[1]] == Index => highest,
        Op::Cast(Cast::Trunc) if ty.bits() == 32 => highest,
        Op::Cast(Cast::ZExt) if highest >= Object && !is_narrow(args[0]) => highest,
        _ if highest >= Object => Scrambled,
        // A shift by 32 may be putting a pointer together from its halves.
        Op::Binary(Binary::Shl) if function.constant(args[1]) == Some(32) => Opaque,
        Op::Binary(Binary::And | Binary::Or | Binary::Xor | Binary::Sub) => highest.min(Opaque),
        Op::Binary(_) | Op::Cast(Cast::ZExt | Cast::SExt | Cast::Trunc) | Op::Input(_) => Index,
        _ => Opaque,
    }
}

/// An add, or the `or` that compilers use to add a small constant to an aligned stack address.
fn is_sum(function: &Function, value: Value) -> bool {
    let Instruction { op, args, .. } = &function[value];
    match op {
        Op::Binary(Binary::Add) => true,
        Op::Binary(Binary::Or) => function
            .constant(args[1])
            .is_some_and(|bits| bits < 1 << known_zeros(function, args[0]).min(16)),
        _ => false,
    }
}

struct Recovery<'f> {
    function: &'f mut Function,
    origins: SecondaryMap<Value, Origin>,
    pointers: FxHashMap<(Value, Space), Value>,
    /// New instructions, to go after the integer that they stand for.
    after: SecondaryMap<Value, Vec<Value>>,
    at_entry: Vec<Value>,
    /// Pointer phis that still lack their inputs, each with its integer phi.
    open_phis: Vec<(Value, Value, Space)>,
    replacements: Replacements,
}

/// How the pointer for an integer is made from the pointers for other integers.
enum Recipe {
    Leaf,
    Cast(Value),
    Same(Value),
    Offset { base: Value, index: Value, subtract: bool },
    Select([Value; 3]),
    Phi,
}

impl Recovery<'_> {
    fn run(&mut self, order: &[Block]) {
        let casts: Vec<_> = self.function.placed().collect();
        for cast in casts {
            let Instruction { op, args, ty, .. } = &self.function[cast];
            let (Op::Cast(Cast::IntToPtr), Some(space)) = (op, ty.space()) else { continue };
            let pointer = self.pointer(args[0], space);
            self.replacements.insert(cast, pointer);
        }
        while let Some((phi, integer, space)) = self.open_phis.pop() {
            let inputs = self.function[integer].args.clone();
            self.function[phi].args =
                inputs.iter().map(|&input| self.pointer(input, space)).collect();
        }
        for &block in order {
            let mut values = std::mem::take(&mut self.at_entry);
            for &value in &self.function.blocks[block].values {
                values.push(value);
                values.append(&mut self.after[value]);
            }
            values.sort_by_key(|&value| !matches!(self.function[value].op, Op::Phi(_)));
            self.function.blocks[block].values = values;
        }
        self.function.replace(&self.replacements);
    }

    /// Works through an explicit stack, since an unrolled loop makes a chain of any length.
    fn pointer(&mut self, integer: Value, space: Space) -> Value {
        let mut pending = vec![integer];
        while let Some(&next) = pending.last() {
            if !self.pointers.contains_key(&(next, space)) {
                match self.build(next, space) {
                    Ok(pointer) => _ = self.pointers.insert((next, space), pointer),
                    Err(needed) => pending.push(needed),
                }
            } else {
                pending.pop();
            }
        }
        self.pointers[&(integer, space)]
    }

    fn recipe(&self, integer: Value, space: Space) -> Recipe {
        let Instruction { op, args, ty, .. } = &self.function[integer];
        let is_short = space.address_type() == Type::I32;
        match op {
            _ if self.origins[integer] == Origin::Scrambled => Recipe::Leaf,
            Op::Cast(Cast::PtrToInt) => match self.function[args[0]].ty.space() {
                Some(from) if from == space || !is_short && *ty == Type::I64 => {
                    Recipe::Cast(args[0])
                }
                _ => Recipe::Leaf,
            },
            Op::Cast(Cast::Trunc | Cast::ZExt)
                if is_short && self.function[args[0]].ty.bits() >= 32 =>
            {
                Recipe::Same(args[0])
            }
            _ if self.origins[integer] == Origin::Index => Recipe::Leaf,
            Op::Phi(_) => Recipe::Phi,
            Op::Select => Recipe::Select([args[0], args[1], args[2]]),
            Op::Binary(Binary::Sub) if self.origins[args[1]] == Origin::Index => {
                Recipe::Offset { base: args[0], index: args[1], subtract: true }
            }
            _ if is_sum(self.function, integer) => {
                let mut terms = [args[0], args[1]];
                terms.sort_by_key(|&term| self.origins[term]);
                let [index, base] = terms;
                match terms.map(|term| self.origins[term]) {
                    [Origin::Index, _] | [Origin::Opaque, Origin::Global | Origin::Object] => {
                        Recipe::Offset { base, index, subtract: false }
                    }
                    _ => Recipe::Leaf,
                }
            }
            _ => Recipe::Leaf,
        }
    }

    /// The pointer for `integer`, or another integer whose pointer is needed first.
    fn build(&mut self, integer: Value, space: Space) -> Result<Value, Value> {
        let (ty, address_type) = (Type::ptr(space), space.address_type());
        let known = |needed| self.pointers.get(&(needed, space)).copied().ok_or(needed);
        Ok(match self.recipe(integer, space) {
            Recipe::Same(other) => known(other)?,
            Recipe::Cast(pointer) => self.cast(integer, Cast::AddrSpace, pointer, ty),
            Recipe::Leaf => {
                let address = self.cast(integer, Cast::Trunc, integer, address_type);
                self.cast(integer, Cast::IntToPtr, address, ty)
            }
            Recipe::Offset { base, index, subtract } => {
                let base = known(base)?;
                let mut index = self.cast(integer, Cast::Trunc, index, address_type);
                if subtract {
                    let args = [self.function.floating(Op::Const(0), address_type), index];
                    index = self.add(integer, Op::Binary(Binary::Sub), address_type, &args);
                }
                self.add(integer, Op::Offset(1), ty, &[base, index])
            }
            Recipe::Select([condition, yes, no]) => {
                let args = [condition, known(yes)?, known(no)?];
                self.add(integer, Op::Select, ty, &args)
            }
            Recipe::Phi => {
                let phi = self.add(integer, self.function[integer].op.clone(), ty, &[]);
                self.open_phis.push((phi, integer, space));
                if self.function[integer].ty == address_type
                    && self.replacements.resolve(integer) == integer
                {
                    // One induction variable serves the addresses and the loop's test.
                    let address = self.cast(integer, Cast::PtrToInt, phi, address_type);
                    self.replacements.insert(integer, address);
                }
                phi
            }
        })
    }

    fn cast(&mut self, place: Value, cast: Cast, value: Value, to: Type) -> Value {
        if self.function[value].ty == to {
            value
        } else {
            self.add(place, Op::Cast(cast), to, &[value])
        }
    }

    fn add(&mut self, place: Value, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.values.push(Instruction::new(op, ty, args));
        match self.function[place].op.is_floating() {
            true => self.at_entry.push(value),
            false => self.after[place].push(value),
        }
        value
    }
}
