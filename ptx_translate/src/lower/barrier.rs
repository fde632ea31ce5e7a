//! A block's numbered barriers, and `mbarrier` objects in shared memory.

use std::ops::Range;

use super::{Instr, Opcode, StateSpace, Ty, op};
use crate::error::Result;
use crate::ir::{
    AccessKind, Barrier, Cast, Intrinsic, Op, Ordering, Rmw, Scope, Space, Type, Value,
};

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

/// A field of an `mbarrier`, whose layout PTX leaves to us. The token that an arrival gives is the
/// object as it was before.
#[derive(Clone, Copy)]
enum Field {
    /// The phase's parity.
    Phase,
    /// Arrivals still missing from this phase.
    Pending,
    /// Arrivals that each new phase waits for.
    Expected,
    /// Bytes of asynchronous transfers still missing. Highest, since it can go below zero.
    Transfers,
}

impl Field {
    fn bits(self) -> Range<u32> {
        match self {
            Field::Phase => 0..1,
            Field::Pending => 1..22,
            Field::Expected => 22..43,
            Field::Transfers => 43..64,
        }
    }

    fn of(self, i: &Instr, word: Value) -> Value {
        let Range { start, end } = self.bits();
        i.and(i.trunc(i.lshr(word, start), Type::I32), (1 << (end - start)) - 1)
    }
}

/// The word whose addition changes these fields by these signed amounts.
fn change(i: &Instr, amounts: &[(Field, Value)]) -> Value {
    amounts.iter().fold(i.i64(0), |word, &(field, amount)| {
        i.add(word, i.shl(i.sext(amount, Type::I64), field.bits().start))
    })
}

/// Changes an object, starts its next phase if nothing is missing, and gives the token. Nothing comes
/// between the two steps, since PTX forbids using a phase before it has been seen to start.
fn update(i: &Instr, object: Value, amounts: &[(Field, Value)]) -> Value {
    let add = |step| {
        let op = Op::Atomic(Rmw::Add, Ordering::AcqRel, Scope::Block);
        i.push(op, Type::I64, &[object, step])
    };
    let step = change(i, amounts);
    let old = add(step);
    let new = i.add(old, step);
    i.when(i.eq(i.or(Field::Pending.of(i, new), Field::Transfers.of(i, new)), 0), || {
        let flip = i.sub(i.i32(1), i.shl(Field::Phase.of(i, new), 1));
        add(change(i, &[(Field::Phase, flip), (Field::Pending, Field::Expected.of(i, new))]))
    });
    old
}

/// The modifier by which an asynchronous instruction reports its bytes to an `mbarrier`.
pub(super) const COMPLETION: &str = "mbarrier::complete_tx::bytes";

/// Counts `bytes` as having arrived, at the object that operand `index` names in `space`.
pub(super) fn complete_transfer(
    i: &Instr,
    index: usize,
    space: StateSpace,
    bytes: Value,
) -> Result<()> {
    update(i, object_in(i, index, space)?, &[(Field::Transfers, i.neg(bytes))]);
    Ok(())
}

/// Ends `st.async` or `red.async`, which we carry out at once.
pub(super) fn complete_if_async(i: &Instr, space: StateSpace, bytes: u32) -> Result<()> {
    if matches!(i.opcode(), "st" | "red") && i.flag("async") && i.flag(COMPLETION) {
        complete_transfer(i, 2, space, i.i32(bytes))?;
    }
    Ok(())
}

fn object(i: &Instr, index: usize) -> Result<Value> {
    object_in(i, index, i.state_space())
}

/// An object is always in shared memory, even when its address is generic.
fn object_in(i: &Instr, index: usize, space: StateSpace) -> Result<Value> {
    if !matches!(space, StateSpace::Generic | StateSpace::Shared) {
        return Err(i.invalid("needs an object in shared memory"));
    }
    let pointer = i.generic(i.address(index, space)?);
    Ok(i.cast(Cast::AddrSpace, pointer, Type::ptr(Space::Shared)))
}

fn mbarrier(i: &Instr) -> Result<()> {
    let operation = i.take(Some).ok_or_else(|| i.invalid("lacks an operation"))?;
    i.ty_in(&[Ty::B64])?;
    // Every form gets the strongest order that it can ask for.
    i.ordering();
    i.scope();
    match operation {
        "init" => {
            let count = i.read(1, Ty::U32)?;
            i.store(object(i, 0)?, change(i, &[(Field::Pending, count), (Field::Expected, count)]));
        }
        "inval" => _ = object(i, 0)?,
        "expect_tx" | "complete_tx" => {
            let bytes = i.read(1, Ty::U32)?;
            let bytes = if operation == "expect_tx" { bytes } else { i.neg(bytes) };
            update(i, object(i, 0)?, &[(Field::Transfers, bytes)]);
        }
        "arrive" | "arrive_drop" => {
            i.flag("noComplete");
            let given = if i.operand_count() > 2 { i.read(2, Ty::U32)? } else { i.i32(1) };
            let (count, bytes) =
                if i.flag("expect_tx") { (i.i32(1), given) } else { (given, i.i32(0)) };
            let dropped = if operation == "arrive_drop" { count } else { i.i32(0) };
            let amounts = [
                (Field::Pending, i.neg(count)),
                (Field::Expected, i.neg(dropped)),
                (Field::Transfers, bytes),
            ];
            i.write(0, Ty::B64, update(i, object(i, 1)?, &amounts))?;
        }
        "test_wait" | "try_wait" => {
            let awaited = match i.flag("parity") {
                true => i.and(i.read(2, Ty::U32)?, 1),
                false => Field::Phase.of(i, i.read(2, Ty::B64)?),
            };
            if operation == "try_wait" && i.operand_count() > 3 {
                // How long the thread may be suspended; it need not be.
                i.read(3, Ty::U32)?;
            }
            let acquire = AccessKind::Atomic(Ordering::Acquire, Scope::Block);
            let phase = Field::Phase.of(i, i.load_as(acquire, Type::I64, object(i, 1)?));
            i.write(0, Ty::Pred, i.ne(phase, awaited))?;
        }
        "pending_count" => i.write(0, Ty::U32, Field::Pending.of(i, i.read(1, Ty::B64)?))?,
        _ => return Err(i.invalid("lacks an operation")),
    }
    Ok(())
}

/// The thread waits for its copies, so the arrival is immediate. Without `.noinc` it would first
/// raise the pending count, and the two cancel.
fn arrive_after_copies(i: &Instr) -> Result<()> {
    for modifier in ["async", "mbarrier", "arrive", "b64"] {
        i.required(&[(modifier, ())])?;
    }
    let object = object(i, 0)?;
    i.intrinsic(Intrinsic::AwaitCopies { but: 0 }, &[]);
    if i.flag("noinc") {
        update(i, object, &[(Field::Pending, i.i32(-1))]);
    } else {
        i.fence(Ordering::Release, Scope::Block);
    }
    Ok(())
}
