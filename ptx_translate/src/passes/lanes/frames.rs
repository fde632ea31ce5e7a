//! The frames of joined calls, on a [`LaneStack`].

use cranelift_entity::EntityRef;

use crate::ir::{Access, AccessKind, Builder, Function, Op, Slot, Space, Type, Value, Variable};
use crate::passes::Options;
use crate::passes::lane_stack::{self, LaneStack, WORD};
use crate::trap::Traps;

const ACCESS: Access = Access { align: WORD, kind: AccessKind::Plain };

pub struct Frames<'t> {
    pub stack: LaneStack<'t>,
    /// The addition that gives the end, whose size is filled in last.
    sum: Value,
    memory: Slot,
}

impl<'t> Frames<'t> {
    pub fn new(kernel: &mut Function, traps: &'t Traps) -> Self {
        let stack = LaneStack::new(kernel, traps);
        let (memory, mut sum) = (Slot::new(kernel.slots.len()), None);
        kernel.prepend(|b| {
            let bottom = b.ptr_to_int(b.stack_slot(WORD, WORD), Type::I32);
            b.set(stack.top, bottom);
            b.set(stack.end, *sum.insert(b.add(bottom, 0)));
        });
        Frames { stack, sum: sum.expect("`prepend` builds"), memory }
    }

    /// Gives room for one of each frame, besides what the program has asked for.
    pub fn reserve(&self, kernel: &mut Function, frames: u32, options: &Options) {
        let bytes = frames + lane_stack::room(kernel, frames, options);
        kernel.slots[self.memory].count = bytes;
        kernel[self.sum].args[1] = kernel.floating(Op::Const(bytes.into()), Type::I32);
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
        let frame = self.stack.allocate(b, b.i32(size), WORD);
        for (variable, _, offset) in places {
            b.push(Op::Store(ACCESS), Type::VOID, &[b.offset(frame, offset), b.get(variable)]);
        }
        size
    }

    pub fn pop(&self, b: &Builder, variables: &[Variable]) {
        let (places, size) = Self::layout(b, variables);
        b.set(self.stack.top, b.sub(b.get(self.stack.top), size));
        let frame = b.pointer(b.get(self.stack.top), Space::Private);
        for (variable, ty, offset) in places {
            b.set(variable, b.push(Op::Load(ACCESS), ty, &[b.offset(frame, offset)]));
        }
    }
}
