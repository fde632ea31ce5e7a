//! Bulk copies between global and shared memory, which CUB and Thrust use from `compute_90` on.
//!
//! The thread that asks for a copy makes it at once, so there is never anything to wait for.

use super::{Instr, Opcode, StateSpace, Ty, barrier, op};
use crate::error::Result;
use crate::ir::{Type, Value};

pub(super) const OPCODES: &[Opcode] = &[op("cp", bulk).when(|i| i.has("bulk"))];

/// PTX requires both addresses and the size to be multiples of this.
const PIECE: u32 = 16;
/// The loads that are in flight together. One lane has no other way to hide their latency.
const BATCH: u32 = 8;

fn bulk(i: &Instr) -> Result<()> {
    i.required(&[("async", ())])?;
    i.flag("bulk");
    i.skip_cache_hints()?;
    match i.any_of(&["commit_group", "wait_group", "prefetch"]) {
        Some("commit_group") => Ok(()),
        Some("wait_group") => {
            i.flag("read");
            i.immediate(0).map(drop)
        }
        Some(_) => {
            i.required(&[("L2", ())])?;
            i.address(0, i.state_space())?;
            i.read(1, Ty::U32).map(drop)
        }
        None => transfer(i),
    }
}

fn transfer(i: &Instr) -> Result<()> {
    use StateSpace::{Global, Shared};
    let (to, from) = (i.state_space(), i.state_space());
    let completion = match (to, from) {
        (Shared, Global | Shared) => "mbarrier::complete_tx::bytes",
        (Global, Shared) => "bulk_group",
        _ => return Err(i.invalid("must copy to or from .shared")),
    };
    i.required(&[(completion, ())])?;
    let size = i.read(2, Ty::U32)?;
    copy(i, i.address(0, to)?, i.address(1, from)?, size);
    if to == Shared {
        barrier::complete_transfer(i, i.address(3, Shared)?, size);
    }
    Ok(())
}

fn copy(i: &Instr, to: Value, from: Value, size: Value) {
    let copied = i.variable(i.i32(0));
    for pieces in [BATCH, 1] {
        let fits = || i.uge(i.sub(size, i.get(copied)), pieces * PIECE);
        i.when(fits(), || {
            i.repeat(|| {
                let at = i.get(copied);
                let piece = |pointer, number| i.offset(i.offset(pointer, at), number * PIECE);
                let load = |number| i.load(Type::I32.vector(PIECE / 4), piece(from, number));
                let loaded: Vec<_> = (0..pieces).map(load).collect();
                (0..).zip(loaded).for_each(|(number, data)| i.store(piece(to, number), data));
                i.set(copied, i.add(at, pieces * PIECE));
                fits()
            })
        });
    }
}
