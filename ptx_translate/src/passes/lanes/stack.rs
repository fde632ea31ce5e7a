//! A lane's own call stack, which grows upwards in its private memory.

use cranelift_entity::EntityRef;

use crate::ir::{
    Access, AccessKind, Block, Builder, Function, Op, Slot, Space, Type, Value, Variable,
};
use crate::passes::{Options, stack_checks};
use crate::trap::Traps;

/// The stack pointer stays a multiple of this.
const WORD: u32 = 4;
const ACCESS: Access = Access { align: WORD, kind: AccessKind::Plain };

pub struct Stack {
    /// The first free address.
    pub top: Variable,
    /// Where lanes go that have run out of it.
    overflow: Block,
    pub end: Variable,
    /// The addition that gives the end, whose size is filled in last.
    sum: Value,
    memory: Slot,
}

impl Stack {
    pub fn new(kernel: &mut Function, traps: &Traps) -> Self {
        let [top, end] = [(); 2].map(|()| kernel.variables.push(Type::I32));
        let (memory, mut sum) = (Slot::new(kernel.slots.len()), None);
        kernel.prepend(|b| {
            let bottom = b.ptr_to_int(b.stack_slot(WORD, WORD), Type::I32);
            b.set(top, bottom);
            b.set(end, *sum.insert(b.add(bottom, 0)));
        });
        let overflow = kernel.blocks.push(Default::default());
        traps.raise(&Builder::new(kernel, overflow), stack_checks::overflow());
        Stack { top, overflow, end, sum: sum.expect("`prepend` builds"), memory }
    }

    /// Gives room for one of each frame, besides what the program has asked for.
    pub fn reserve(&self, kernel: &mut Function, frames: u32, options: &Options) {
        let bytes = frames + stack_checks::room(kernel, frames, options);
        kernel.slots[self.memory].count = bytes;
        kernel[self.sum].args[1] = kernel.floating(Op::Const(bytes.into()), Type::I32);
    }

    pub fn allocate(&self, b: &Builder, bytes: Value, align: u32) -> Value {
        let round_up = |value, to: u32| b.and(b.add(value, to - 1), !(to - 1));
        let start = if align > WORD { round_up(b.get(self.top), align) } else { b.get(self.top) };
        let (wanted, fits) =
            (b.add(b.zext(start, Type::I64), b.zext(bytes, Type::I64)), b.new_block());
        b.branch(b.ugt(wanted, b.zext(b.get(self.end), Type::I64)), self.overflow, fits);
        b.switch_to(fits);
        b.set(self.top, b.add(start, round_up(bytes, WORD)));
        b.pointer(start, Space::Private)
    }

    /// The place of each variable in a frame, and the frame's size.
    fn layout(b: &Builder, variables: &[Variable]) -> (Vec<(Variable, Type, u32)>, u32) {
        let mut size = 0;
        let place = |&variable: &Variable| {
            let (ty, offset) = (b.function().variables[variable], size);
            size += ty.bytes().next_multiple_of(WORD);
            (variable, ty, offset)
        };
        (variables.iter().map(place).collect(), size)
    }

    /// Gives the number of bytes.
    pub fn push(&self, b: &Builder, variables: &[Variable]) -> u32 {
        let (places, size) = Self::layout(b, variables);
        let frame = self.allocate(b, b.i32(size), WORD);
        for (variable, _, offset) in places {
            b.push(Op::Store(ACCESS), Type::VOID, &[b.offset(frame, offset), b.get(variable)]);
        }
        size
    }

    pub fn pop(&self, b: &Builder, variables: &[Variable]) {
        let (places, size) = Self::layout(b, variables);
        b.set(self.top, b.sub(b.get(self.top), size));
        let frame = b.pointer(b.get(self.top), Space::Private);
        for (variable, ty, offset) in places {
            b.set(variable, b.push(Op::Load(ACCESS), ty, &[b.offset(frame, offset)]));
        }
    }
}
