//! Takes stack slots apart, so that their contents can live in registers.
//!
//! nvcc keeps all of a function's arrays in one slot, and calls pass their arguments in slots. If a
//! slot's address goes nowhere but to loads and stores, the bytes that each access can touch are
//! worked out, and accesses that overlap form a group. A group with only constant offsets becomes
//! variables. One that just holds a copy of kernel arguments is read from the arguments. Any other
//! gets a slot of its own, typed as an array if it is used as one, which LLVM keeps in a vector.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::range::unsigned_range;
use crate::ir::{
    Access, AccessKind, Builder, Function, Input, Instruction, Op, Slot, SlotData, Space, Type,
    Value, Variable,
};

/// A load or a store of a slot.
struct Use {
    instruction: Value,
    /// The bytes that it may touch.
    bytes: Range<u32>,
    ty: Type,
    is_fixed: bool,
}

/// Where a group's bytes go.
enum Home {
    /// Each variable, by the offset at which it starts.
    Variables(BTreeMap<u32, Variable>),
    /// The slot's bytes are those of the argument segment, this much further on.
    Arguments(i64),
    Slot {
        slot: Slot,
        start: u32,
    },
}

/// Says whether anything became a variable, which may have freed the address of another slot.
pub fn run(function: &mut Function) -> bool {
    let users = function.users();
    let mut homes = Vec::new();
    let mut home_of = FxHashMap::default();
    for slot in function.slots.keys() {
        let data = function.slots[slot];
        if data.count == 0 || data.element != Type::I8 {
            continue;
        }
        let pointer = function.floating(Op::Slot(slot), Type::ptr(Space::Private));
        let Some(mut uses) = uses(function, &users, pointer, data.bytes()) else { continue };
        uses.sort_by_key(|access| access.bytes.start);
        let mut end = 0;
        let overlaps = |previous: &Use, next: &Use| {
            end = end.max(previous.bytes.end);
            next.bytes.start < end
        };
        for group in uses.chunk_by(overlaps) {
            home_of.extend(group.iter().map(|access| (access.instruction, homes.len())));
            homes.push(home(function, group, data.align));
        }
    }
    if homes.is_empty() {
        return false;
    }
    function.rewrite(|b, value, instruction| {
        Some(relocate(b, instruction, &homes[*home_of.get(&value)?]))
    });
    homes.iter().any(|home| !matches!(home, Home::Slot { .. }))
}

/// Every access of the slot at `pointer`, unless its address is used in any other way.
fn uses(
    function: &Function,
    users: &crate::ir::Users,
    pointer: Value,
    size: u32,
) -> Option<Vec<Use>> {
    let mut uses = Vec::new();
    // Each derived pointer, with its least and greatest offset if they are known.
    let mut pending = vec![(pointer, Some((0, 0)))];
    while let Some((pointer, offsets)) = pending.pop() {
        for &user in &users[pointer] {
            let Instruction { op, args, ty, .. } = &function[user];
            let ty = match op {
                Op::Offset(1) => {
                    let step = match function.constant(args[1]) {
                        Some(bits) => Some([Type::I32.signed(bits) as i64; 2]),
                        None => unsigned_range(function, args[1])
                            .filter(|&most| most < 1 << 31)
                            .map(|most| [0, most as i64]),
                    };
                    pending.push((user, offsets.zip(step).map(|((a, b), [c, d])| (a + c, b + d))));
                    continue;
                }
                Op::Load(_) => *ty,
                Op::Store(_) if args[1] != pointer => function[args[1]].ty,
                _ => return None,
            };
            let (least, most) = offsets.unwrap_or((0, size.into()));
            let (start, end) = (least.max(0), (most + i64::from(ty.bytes())).min(size.into()));
            if end - start < ty.bytes().into() || ty.element().bits() < 8 || ty.space().is_some() {
                return None;
            }
            let is_fixed = offsets.is_some() && constant_offset(function, pointer).is_some();
            uses.push(Use { instruction: user, bytes: start as u32..end as u32, ty, is_fixed });
        }
    }
    Some(uses)
}

fn home(function: &mut Function, group: &[Use], align: u32) -> Home {
    if group.iter().all(|access| access.is_fixed) {
        return Home::Variables(variables(function, group));
    }
    if let Some(distance) = copied_from_arguments(function, group) {
        return Home::Arguments(distance);
    }
    // Accesses are aligned to their size, so those of one size are to whole elements of an array.
    let first = group[0].ty.element();
    let same = |describe: fn(Type) -> Type| {
        group.iter().all(|access| describe(access.ty.element()) == describe(first))
    };
    let element = match (same(|ty| ty), same(Type::as_int)) {
        _ if align < first.bytes() => Type::I8,
        (true, _) => first,
        (false, true) => first.as_int(),
        (false, false) => Type::I8,
    };
    let widest = group.iter().map(|access| access.ty.bytes()).max().unwrap_or(1);
    let align = align.min(widest.next_power_of_two());
    let start = group[0].bytes.start / align * align;
    let end = group.iter().map(|access| access.bytes.end).max().unwrap_or(start);
    let count = (end - start).div_ceil(element.bytes());
    Home::Slot { slot: function.slots.push(SlotData { element, count, align }), start }
}

/// One variable for each run of bytes that no element of any access begins or ends inside.
fn variables(function: &mut Function, group: &[Use]) -> BTreeMap<u32, Variable> {
    let mut cuts = BTreeSet::new();
    let mut types = FxHashMap::default();
    for access in group {
        let element = access.ty.element();
        for start in access.bytes.clone().step_by(element.bytes() as usize) {
            cuts.extend([start, start + element.bytes()]);
            types.entry((start, element.bytes())).or_insert(element);
        }
    }
    let pieces = cuts.iter().zip(cuts.iter().skip(1)).map(|(&start, &end)| {
        let ty = types.get(&(start, end - start)).copied().unwrap_or(Type::int(8 * (end - start)));
        (start, function.variables.push(ty))
    });
    pieces.collect()
}

/// If every store of the group copies kernel arguments from the same distance, that distance. Bytes
/// that no store covers are undefined, so they may as well come from there too.
fn copied_from_arguments(function: &Function, group: &[Use]) -> Option<i64> {
    const STEPS: u32 = 256;
    let stores =
        group.iter().filter(|access| matches!(function[access.instruction].op, Op::Store(_)));
    let mut distances = stores.map(|store| {
        let source =
            argument_offset(function, function[store.instruction].args[1], &mut { STEPS })?;
        store.is_fixed.then(|| source - i64::from(store.bytes.start))
    });
    let first = distances.next()??;
    distances.all(|distance| distance == Some(first)).then_some(first)
}

/// Where in the argument segment all of `value`'s bytes come from, in order. It gives up after
/// looking at `steps` instructions, since a chain of them can be longer than the stack is deep.
fn argument_offset(function: &Function, value: Value, steps: &mut u32) -> Option<i64> {
    use crate::ir::Cast::{Bitcast, SExt, Trunc, ZExt};
    *steps = steps.checked_sub(1)?;
    let Instruction { op, args, ty, .. } = &function[value];
    let element_bytes = |index: u32| i64::from(index * ty.element().bytes());
    let mut of = |index: usize| argument_offset(function, args[index], steps);
    match *op {
        Op::Load(_) if function[function.base_of(args[0])].op == Op::Input(Input::Arguments) => {
            constant_offset(function, args[0])
        }
        Op::Cast(Bitcast) => of(0),
        Op::Cast(Trunc)
            if !matches!(function[args[0]].op, Op::Cast(ZExt | SExt)) && !ty.is_vector() =>
        {
            of(0)
        }
        Op::Extract(index) => Some(of(0)? + element_bytes(index)),
        Op::Insert(index) => {
            let start = of(1)? - element_bytes(index);
            (function[args[0]].op == Op::Undefined || of(0) == Some(start)).then_some(start)
        }
        _ => None,
    }
}

/// The distance of `pointer` from its base, if it is constant.
fn constant_offset(function: &Function, mut pointer: Value) -> Option<i64> {
    let mut total = 0i64;
    while let Instruction { op: Op::Offset(scale), args, .. } = &function[pointer] {
        let step = function[args[1]].ty.signed(function.constant(args[1])?) as i64;
        total = total.checked_add(step.checked_mul((*scale).into())?)?;
        pointer = args[0];
    }
    Some(total)
}

/// Builds the distance of a private `pointer` from its base, plus `extra`.
fn total_offset(b: &Builder, mut pointer: Value, extra: i64) -> Value {
    let mut total = b.i32(extra);
    while let Instruction { op: Op::Offset(_), args, .. } = b.definition(pointer) {
        total = b.add(args[1], total);
        pointer = args[0];
    }
    total
}

fn relocate(b: &Builder, instruction: &Instruction, home: &Home) -> Value {
    let (pointer, stored) = (instruction.args[0], instruction.args.get(1).copied());
    let ty = stored.map_or(instruction.ty, |stored| b.type_of(stored));
    let size = ty.element().bytes();
    let each_element = |access: &dyn Fn(u32, Option<Value>) -> Value| {
        let stored = stored.map(|stored| b.elements(stored));
        let results =
            (0..ty.lanes()).map(|at| access(at, stored.as_ref().map(|all| all[at as usize])));
        let results: Vec<_> = results.collect();
        if stored.is_some() { results[0] } else { b.vector(&results) }
    };
    match home {
        Home::Variables(variables) => {
            let start = constant_offset(&b.function(), pointer).unwrap_or(0) as u32;
            each_element(&|at, stored| {
                in_variables(b, variables, start + at * size, ty.element(), stored)
            })
        }
        Home::Arguments(distance) => stored.unwrap_or_else(|| {
            let source = b.offset(b.input(Input::Arguments), total_offset(b, pointer, *distance));
            let align = 1 << (i64::from(size) | distance).trailing_zeros();
            b.push(Op::Load(Access { align, kind: AccessKind::Invariant }), ty, &[source])
        }),
        &Home::Slot { slot, start } => {
            let base = b.push(Op::Slot(slot), Type::ptr(Space::Private), &[]);
            let offset = total_offset(b, pointer, -i64::from(start));
            let element = b.function().slots[slot].element;
            if element.bytes() != size {
                let mut moved = instruction.clone();
                moved.args[0] = b.offset(base, offset);
                return b.append(moved);
            }
            let index = b.lshr(offset, size.trailing_zeros());
            each_element(&|at, stored| {
                let pointer = b.push(Op::Offset(size), b.type_of(base), &[base, b.add(index, at)]);
                stored
                    .inspect(|&stored| b.store(pointer, b.bitcast(stored, element)))
                    .unwrap_or_else(|| b.bitcast(b.load(element, pointer), ty.element()))
            })
        }
    }
}

/// Loads a scalar from the variables that hold its bytes, or stores one to them.
fn in_variables(
    b: &Builder,
    variables: &BTreeMap<u32, Variable>,
    start: u32,
    ty: Type,
    stored: Option<Value>,
) -> Value {
    let mut loaded = b.bits(ty.as_int(), 0);
    for (offset, &variable) in variables.range(start..start + ty.bytes()) {
        let (piece, shift) = (b.function().variables[variable], 8 * (offset - start));
        match stored {
            Some(stored) => {
                let bits = b.trunc(b.lshr(b.to_int(stored), shift), piece.as_int());
                b.set(variable, b.bitcast(bits, piece));
            }
            None => {
                // One piece that was never set must not make the others undefined.
                let bits = if piece.bits() < ty.bits() {
                    b.freeze(b.get(variable))
                } else {
                    b.get(variable)
                };
                loaded = b.or(loaded, b.shl(b.zext(b.to_int(bits), ty.as_int()), shift));
            }
        }
    }
    b.bitcast(loaded, ty)
}
