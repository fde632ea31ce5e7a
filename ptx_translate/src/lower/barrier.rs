//! A block's numbered barriers, and `mbarrier` objects in shared memory.

use super::{Instr, Opcode, StateSpace, Ty, op};
use crate::error::Result;
use crate::ir::{AccessKind, Barrier, Cast, Op, Ordering, Scope, Space, Type, Value};

pub(super) const OPCODES: &[Opcode] = &[
    op("bar", barrier),
    op("barrier", barrier),
    op("mbarrier", mbarrier),
    op("cp", arrive_after_copies).when(|i| i.has("async") && i.has("mbarrier")),
];

fn barrier(i: &Instr) -> Result<()> {
    i.flag("cta");
    let aligned = i.opcode() == "bar" || i.flag("aligned");
    let kinds = [("sync", Barrier::Sync), ("arrive", Barrier::Arrive), ("red", Barrier::Count)];
    let kind = i.required(&kinds)?;
    // A reduction has a result in front and a vote behind.
    let extra = usize::from(kind == Barrier::Count);
    let has_count = kind == Barrier::Arrive || i.operand_count() > 1 + 2 * extra;
    let number = i.read(extra, Ty::U32)?;
    if i.as_constant(number).is_some_and(|number| number > 15) {
        return Err(i.invalid("needs a barrier from 0 to 15"));
    }
    let threads = if has_count { i.read(extra + 1, Ty::U32)? } else { i.i32(0) };
    let wait = |ty, vote| i.push(Op::Barrier { kind, aligned }, ty, &[number, threads, vote]);
    if kind != Barrier::Count {
        wait(Type::VOID, i.bool(false));
        return Ok(());
    }
    let vote = i.read(2 + usize::from(has_count), Ty::Pred)?;
    let (ty, result) = match i.any_of(&["popc", "and", "or"]) {
        Some("popc") => (Ty::U32, wait(Type::I32, vote)),
        Some("and") => (Ty::Pred, i.eq(wait(Type::I32, i.not(vote)), 0)),
        Some(_) => (Ty::Pred, i.ne(wait(Type::I32, vote), 0)),
        None => return Err(i.invalid("needs .popc, .and or .or")),
    };
    i.write(0, i.ty_in(&[ty])?, result)
}

/// The fields of an `mbarrier`, whose layout PTX leaves to us. The token that an arrival gives is the
/// object as it was before.
#[derive(Clone, Copy)]
struct State {
    /// Arrivals still missing from this phase.
    pending: Value,
    /// Arrivals that each new phase waits for.
    expected: Value,
    /// Bytes of asynchronous transfers still missing, modulo the field.
    transfers: Value,
    /// The phase's parity.
    phase: Value,
}

impl State {
    const FIELD_BITS: u32 = 21;
    const FIELD_MASK: u32 = (1 << Self::FIELD_BITS) - 1;

    fn unpack(i: &Instr, word: Value) -> State {
        let field =
            |at| i.and(i.trunc(i.lshr(word, at * Self::FIELD_BITS), Type::I32), Self::FIELD_MASK);
        State { pending: field(0), expected: field(1), transfers: field(2), phase: field(3) }
    }

    fn pack(self, i: &Instr) -> Value {
        let fields = [self.phase, self.transfers, self.expected, self.pending];
        fields.into_iter().fold(i.i64(0), |word, field| {
            i.or(i.shl(word, Self::FIELD_BITS), i.zext(i.and(field, Self::FIELD_MASK), Type::I64))
        })
    }
}

/// Changes an object atomically, starts its next phase if nothing is missing, and gives the token.
fn update(i: &Instr, object: Value, change: impl Fn(State) -> State) -> Value {
    i.fence(Ordering::Release, Scope::Block);
    i.update_atomically(Scope::Block, Type::I64, object, |old| {
        let new = change(State::unpack(i, old));
        let complete = i.eq(i.and(i.or(new.pending, new.transfers), State::FIELD_MASK), 0);
        let pending = i.select(complete, new.expected, new.pending);
        State { pending, phase: i.xor(new.phase, i.zext(complete, Type::I32)), ..new }.pack(i)
    })
}

/// An object is always in shared memory, even when its address is generic.
fn object(i: &Instr, index: usize) -> Result<Value> {
    match i.state_space() {
        space @ (StateSpace::Generic | StateSpace::Shared) => {
            let pointer = i.generic(i.address(index, space)?);
            Ok(i.cast(Cast::AddrSpace, pointer, Type::ptr(Space::Shared)))
        }
        _ => Err(i.invalid("needs an object in shared memory")),
    }
}

fn mbarrier(i: &Instr) -> Result<()> {
    let operation = i.take(Some).ok_or_else(|| i.invalid("lacks an operation"))?;
    i.ty_in(&[Ty::B64])?;
    // Every form gets the strongest order that it can ask for.
    i.ordering();
    i.scope();
    match operation {
        "init" => {
            let (count, zero) = (i.read(1, Ty::U32)?, i.i32(0));
            let state = State { pending: count, expected: count, transfers: zero, phase: zero };
            i.store(object(i, 0)?, state.pack(i));
        }
        "inval" => _ = object(i, 0)?,
        "expect_tx" | "complete_tx" => {
            let bytes = i.read(1, Ty::U32)?;
            let bytes = if operation == "expect_tx" { bytes } else { i.neg(bytes) };
            update(i, object(i, 0)?, |old| State { transfers: i.add(old.transfers, bytes), ..old });
        }
        "arrive" | "arrive_drop" => {
            i.flag("noComplete");
            let given = if i.operand_count() > 2 { i.read(2, Ty::U32)? } else { i.i32(1) };
            let (count, bytes) =
                if i.flag("expect_tx") { (i.i32(1), given) } else { (given, i.i32(0)) };
            let dropped = if operation == "arrive_drop" { count } else { i.i32(0) };
            let token = update(i, object(i, 1)?, |old| State {
                pending: i.sub(old.pending, count),
                expected: i.sub(old.expected, dropped),
                transfers: i.add(old.transfers, bytes),
                ..old
            });
            i.write(0, Ty::B64, token)?;
        }
        "test_wait" | "try_wait" => {
            let awaited = match i.flag("parity") {
                true => i.and(i.read(2, Ty::U32)?, 1),
                false => State::unpack(i, i.read(2, Ty::B64)?).phase,
            };
            if operation == "try_wait" && i.operand_count() > 3 {
                // How long the thread may be suspended; it need not be.
                i.read(3, Ty::U32)?;
            }
            let acquire = AccessKind::Atomic(Ordering::Acquire, Scope::Block);
            let now = State::unpack(i, i.load_as(acquire, Type::I64, object(i, 1)?));
            i.write(0, Ty::Pred, i.ne(now.phase, awaited))?;
        }
        "pending_count" => i.write(0, Ty::U32, State::unpack(i, i.read(1, Ty::B64)?).pending)?,
        _ => return Err(i.invalid("lacks an operation")),
    }
    Ok(())
}

/// Our copies are complete already, so the arrival is immediate. Without `.noinc` it would first
/// raise the pending count, and the two cancel.
fn arrive_after_copies(i: &Instr) -> Result<()> {
    for modifier in ["async", "mbarrier", "arrive", "b64"] {
        i.required(&[(modifier, ())])?;
    }
    let object = object(i, 0)?;
    if i.flag("noinc") {
        update(i, object, |old| State { pending: i.sub(old.pending, 1), ..old });
    } else {
        i.fence(Ordering::Release, Scope::Block);
    }
    Ok(())
}
