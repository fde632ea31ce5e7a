//! Moves the functions in which lanes may wait into the kernel, when they could not be inlined.
//!
//! A wave has one call stack, so a lane cannot wait in one call while others go on in another. Each
//! such function therefore gets one copy in the kernel, and each lane a stack of its own: a call
//! pushes the caller's live variables and jumps, and a return jumps back by the number of the call.

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::events::Event;
use super::frames::Frames;
use super::polling;
use crate::ir::cfg::Cfg;
use crate::ir::{
    Block, BlockData, Builder, Function, FunctionId, Instruction, Module, Op, Replacements, Space,
    Type, Value, Variable,
};
use crate::passes::lane_stack::LaneStack;
use crate::passes::{Options, call_graph, clean, demote, inline, liveness};

pub fn run(module: &mut Module, options: &Options) {
    let joined = functions_that_wait(module);
    if joined.is_empty() {
        return;
    }
    module.has_joined_calls = true;
    let take = |id| (id, std::mem::replace(&mut module.functions[id], inline::empty()));
    let functions: Vec<_> = joined.iter().map(take).collect();
    module.uses_stack = true;
    let kernel = &mut module.functions[Module::KERNEL];
    let frames = Frames::new(kernel, &module.traps);
    let stack = &frames.stack;
    let copy =
        |(id, function): &(FunctionId, Function)| (*id, Callee::new(kernel, function, stack));
    let mut copies: FxHashMap<_, _> = functions.iter().map(copy).collect();

    demote::phis(kernel);
    let calls = end_blocks_at_calls(kernel, &copies);
    demote::values(kernel);
    let mut resumed = EntitySet::new();
    resumed.extend(calls.iter().map(|call| call.after));
    let live = liveness::at_starts(
        kernel,
        |it| it != stack.top && it != stack.end,
        |it| resumed.contains(it),
    );
    let mut frame_bytes = 0;
    for Call { block, callee, after } in calls {
        let Some(callee) = copies.get_mut(&callee) else { continue };
        let b = Builder::new(kernel, block);
        frame_bytes += frames.push(&b, &live[after]);
        b.set(callee.caller, callee.returns.len() as u32);
        b.jump(callee.start);
        callee.returns.push(b.current_block());
        frames.pop(&b, &live[after]);
        b.jump(after);
    }
    copies.values().for_each(|copy| copy.build_return(kernel));
    frame_bytes += copies.values().map(|copy| copy.frame_bytes).sum::<u32>();
    frames.reserve(kernel, frame_bytes, options);
    clean(kernel);
}

/// Those that hold an event or use what they poll, and their callers.
fn functions_that_wait(module: &mut Module) -> EntitySet<FunctionId> {
    let mut found = EntitySet::new();
    for (id, function) in module.functions.iter_mut().filter(|(id, _)| *id != Module::KERNEL) {
        polling::expose_spins(function);
        let users = function.users();
        let waits = |value: Value| {
            Event::of(function, value) != Event::None
                || function[value].is_poll() && !users[value].is_empty()
        };
        if function.placed().any(waits) || !polling::find(function, &Cfg::new(function)).is_empty()
        {
            found.insert(id);
        }
    }
    let calls_one = |found: &EntitySet<_>, id: FunctionId| {
        !found.contains(id)
            && call_graph::callees(&module.functions[id]).any(|it| found.contains(it))
    };
    while let Some(id) = module.functions.keys().skip(1).find(|&id| calls_one(&found, id)) {
        found.insert(id);
    }
    found
}

/// The kernel's copy of a function.
struct Callee {
    start: Block,
    parameters: Vec<Variable>,
    /// Which of the `returns` the call in progress goes back to.
    caller: Variable,
    end: Block,
    returns: Vec<Block>,
    frame_bytes: u32,
}

impl Callee {
    fn new(kernel: &mut Function, function: &Function, stack: &LaneStack) -> Self {
        let (function, start) = (&on_stack(function), kernel.blocks.push(Default::default()));
        let b = Builder::new(kernel, start);
        let parameters: Vec<_> = function.parameters.iter().map(|&ty| b.declare(ty)).collect();
        let caller = b.declare(Type::I32);
        let (old_top, this_caller) = (b.get(stack.top), b.get(caller));
        let first_block = b.function().blocks.len();
        inline::splice(&b, function, &parameters.iter().map(|&it| b.get(it)).collect::<Vec<_>>());
        b.set(stack.top, old_top);
        b.set(caller, this_caller);
        let end = b.current_block();

        let mut moved = Default::default();
        for block in (first_block..kernel.blocks.len()).map(Block::new) {
            use_own_stack(kernel, block, stack, &mut moved);
        }
        kernel.rename_predecessors(&moved);
        let frame_bytes = function.slots.values().map(|slot| slot.bytes() + slot.align).sum();
        Callee { start, parameters, caller, end, returns: Vec::new(), frame_bytes }
    }

    fn build_return(&self, kernel: &mut Function) {
        let b = Builder::new(kernel, self.end);
        let Some((&last, others)) = self.returns.split_last() else { return };
        for (&block, number) in others.iter().zip(0u32..) {
            b.when(b.eq(b.get(self.caller), number), || b.jump(block));
        }
        b.jump(last);
    }
}

/// A copy of `function` that allocates its slots as it starts.
fn on_stack(function: &Function) -> Function {
    let (mut copy, mut replacements) = (function.clone(), Replacements::default());
    copy.prepend(|b| {
        for (slot, data) in function.slots.iter().filter(|(_, data)| data.count > 0) {
            let pointer = Type::ptr(Space::Private);
            let allocated = b.push(Op::Alloca(data.align), pointer, &[b.i32(data.bytes())]);
            replacements.insert(b.push(Op::Slot(slot), pointer, &[]), allocated);
        }
    });
    copy.replace(&replacements);
    copy
}

/// Turns a block's operations on the stack into the same on the lane's own.
fn use_own_stack(
    kernel: &mut Function,
    block: Block,
    stack: &LaneStack,
    moved: &mut SecondaryMap<Block, Option<Block>>,
) {
    let BlockData { values, terminator } = std::mem::take(&mut kernel.blocks[block]);
    let b = Builder::new(kernel, block);
    for value in values {
        let instruction @ Instruction { ty, .. } = b.definition(value);
        let pointer = stack.carry_out(&b, &instruction);
        if instruction.op == Op::StackRestore {
            continue;
        }
        let same = pointer.map(|it| Instruction::new(Op::Offset(1), ty, &[it, b.i32(0)]));
        let (current, mut kernel) = (b.current_block(), b.function_mut());
        if let Some(same) = same {
            kernel[value] = same;
        }
        kernel.blocks[current].values.push(value);
    }
    let last = b.current_block();
    kernel.blocks[last].terminator = terminator;
    moved[block] = Some(last).filter(|&last| last != block);
}

struct Call {
    /// Sets the callee's parameters, and for now jumps straight to `after`.
    block: Block,
    callee: FunctionId,
    after: Block,
}

fn end_blocks_at_calls(kernel: &mut Function, copies: &FxHashMap<FunctionId, Callee>) -> Vec<Call> {
    let (mut calls, mut replacements) = (Vec::new(), Replacements::default());
    for first in kernel.blocks.keys() {
        let BlockData { values, terminator } = std::mem::take(&mut kernel.blocks[first]);
        let b = Builder::new(kernel, first);
        for value in values {
            let (Instruction { op, args, .. }, block) = (b.definition(value), b.current_block());
            if let Op::Call(callee) = op
                && let Some(copy) = copies.get(&callee)
            {
                copy.parameters
                    .iter()
                    .zip(args)
                    .for_each(|(&parameter, arg)| b.set(parameter, arg));
                let after = b.new_block();
                b.jump(after);
                b.switch_to(after);
                calls.push(Call { block, callee, after });
                // A thread that exits in the callee now does so for good.
                replacements.insert(value, b.bool(false));
            } else {
                b.function_mut().blocks[block].values.push(value);
            }
        }
        let last = b.current_block();
        kernel.blocks[last].terminator = terminator;
    }
    kernel.replace(&replacements);
    calls
}
