//! Inlines calls, so that later passes see pointers and waits across them.
//!
//! Only recursive functions, and large ones with many callers, are left for LLVM to judge. The
//! calls to one that only reports a failure share a single copy. The bodies of functions that are no
//! longer called are dropped.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::call_graph::{callees, callees_first, recurses};
use crate::ir::{
    Block, BlockData, Builder, Function, FunctionId, Instruction, Module, Op, Terminator, Type,
    Value,
};

/// How many instructions the extra copies of one function may add.
const GROWTH_LIMIT: usize = 4_000;
/// The same for a function that synchronises: if one stays a call, the whole kernel is scheduled.
const SYNCHRONISING_GROWTH_LIMIT: usize = 200_000;
/// A function this small costs less than its call.
const TINY: usize = 60;

pub fn run(module: &mut Module) {
    let order = callees_first(module);
    let mut calls = SecondaryMap::<FunctionId, usize>::new();
    for &id in &order {
        callees(&module.functions[id]).for_each(|callee| calls[callee] += 1);
    }
    let (mut inlinable, mut failing) = (EntitySet::new(), EntitySet::new());
    // With recursion some calls stay whatever is inlined, so more growth would seldom buy anything.
    let synchronising_limit =
        if recurses(module) { GROWTH_LIMIT } else { SYNCHRONISING_GROWTH_LIMIT };
    for id in order {
        let mut function = std::mem::replace(&mut module.functions[id], empty());
        function.rewrite(|b, _, instruction| match instruction.op {
            Op::Call(callee) if inlinable.contains(callee) => {
                Some(splice(b, &module.functions[callee], &instruction.args))
            }
            _ => None,
        });
        super::clean(&mut function);
        if id != Module::KERNEL && only_fails(&function) {
            failing.insert(id);
        } else if is_worth_inlining(&function, id, calls[id], synchronising_limit) {
            inlinable.insert(id);
        }
        module.functions[id] = function;
    }
    for id in callees_first(module).into_iter().filter(|&id| !failing.contains(id)) {
        let mut function = std::mem::replace(&mut module.functions[id], empty());
        share_failures(&mut function, module, &failing);
        module.functions[id] = function;
    }
    let mut called = EntitySet::new();
    called.extend(callees_first(module));
    for (id, function) in module.functions.iter_mut() {
        if !called.contains(id) {
            *function = empty();
        }
    }
}

pub fn empty() -> Function {
    Function::new(String::new(), Vec::new())
}

/// Whether a function takes only numbers, calls nothing and always aborts, as `__assertfail` does.
fn only_fails(function: &Function) -> bool {
    let ends_well =
        |block: &BlockData| matches!(block.terminator, Terminator::Return | Terminator::Exit);
    function.parameters.iter().all(|ty| ty.is_int())
        && callees(function).next().is_none()
        && !function.blocks.values().any(ends_well)
}

/// Turns the calls to each of the `failing` functions into jumps to one copy of it.
fn share_failures(function: &mut Function, module: &Module, failing: &EntitySet<FunctionId>) {
    let mut copies = FxHashMap::default();
    function.rewrite(|b, _, instruction| {
        let Op::Call(callee) = instruction.op else { return None };
        if !failing.contains(callee) {
            return None;
        }
        let (start, parameters) = copies.entry(callee).or_insert_with(|| {
            let callee = &module.functions[callee];
            let parameters: Vec<_> = callee.parameters.iter().map(|&ty| b.declare(ty)).collect();
            let (start, caller) = (b.new_block(), b.current_block());
            b.switch_to(start);
            splice(b, callee, &parameters.iter().map(|&it| b.get(it)).collect::<Vec<_>>());
            b.switch_to(caller);
            (start, parameters)
        });
        parameters.iter().zip(&instruction.args).for_each(|(&it, &argument)| b.set(it, argument));
        b.jump(*start);
        Some(b.bool(true))
    });
    if !copies.is_empty() {
        super::clean(function);
    }
}

fn is_worth_inlining(
    function: &Function,
    id: FunctionId,
    calls: usize,
    synchronising_limit: usize,
) -> bool {
    let ops = || function.placed().map(|value| &function[value].op);
    let synchronises = function.placed().any(|value| function[value].is_poll())
        || ops().any(|op| matches!(op, Op::Collective(_) | Op::Barrier { .. }));
    let limit = if synchronises { synchronising_limit } else { GROWTH_LIMIT };
    let size = ops().count();
    // Inlining a dynamic allocation into a loop would let the stack grow without bound.
    !ops().any(|op| matches!(op, Op::Alloca(_)) || *op == Op::Call(id))
        && (size <= TINY || size * calls.saturating_sub(1) <= limit)
}

/// Builds a copy of `callee`, and gives the value of the call.
pub fn splice(b: &Builder, callee: &Function, arguments: &[Value]) -> Value {
    let order = crate::ir::cfg::reverse_postorder(callee);
    let mut blocks = SecondaryMap::with_default(Function::ENTRY);
    order.iter().for_each(|&block| blocks[block] = b.new_block());
    b.jump(blocks[Function::ENTRY]);
    let after: Block = b.current_block();

    let mut caller = b.function_mut();
    let placeholder = caller.floating(Op::Undefined, Type::VOID);
    let mut copies = SecondaryMap::<Value, Option<Value>>::new();
    for value in callee.placed() {
        copies[value] = Some(caller.values.push(callee[value].clone()));
    }
    let mut copy_of = |caller: &mut Function, value: Value| {
        let Instruction { op, ty, .. } = &callee[value];
        *copies[value].get_or_insert_with(|| match op {
            Op::Parameter(index) => arguments[*index as usize],
            Op::Slot(slot) => {
                let slot = caller.slots.push(callee.slots[*slot]);
                caller.floating(Op::Slot(slot), *ty)
            }
            _ if op.is_floating() => caller.floating(op.clone(), *ty),
            _ => placeholder,
        })
    };
    for &block in &order {
        for &value in &callee.blocks[block].values {
            let copy = copy_of(&mut caller, value);
            caller[copy].args =
                callee[value].args.iter().map(|&arg| copy_of(&mut caller, arg)).collect();
            if let Op::Phi(sources) = &mut caller[copy].op {
                sources.iter_mut().for_each(|source| *source = blocks[*source]);
            }
            caller.blocks[blocks[block]].values.push(copy);
        }
        caller.blocks[blocks[block]].terminator = match callee.blocks[block].terminator {
            Terminator::Jump(target) => Terminator::Jump(blocks[target]),
            Terminator::Branch(condition, targets) => {
                Terminator::Branch(copy_of(&mut caller, condition), targets.map(|to| blocks[to]))
            }
            Terminator::Return => Terminator::Jump(after),
            ref end => end.clone(),
        };
    }
    caller.floating(Op::Const(0), Type::I1)
}
