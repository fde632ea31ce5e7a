//! Reductions: NCCL's own, and the scaled sums that a program makes.
//!
//! A program may destroy one as soon as the call that uses it has returned. So an operation holds
//! its factor, and RCCL's counterpart lasts only for RCCL's call.

use std::ffi::c_void;

use c_edge::Failure;
use parking_lot::Mutex;

use super::communicator::Communicator;
use super::status::{Error, Result, require};
use super::types::{DataType, Out, Residence, ncclComm_t, ncclDataType_t, ncclRedOp_t, ncclScalarResidence_t};
use crate::edge::arguments::Anywhere;

/// Sum, product, maximum, minimum and mean. RCCL gives them the same numbers.
const BUILT_IN: u32 = 5;

#[derive(Clone, Copy)]
pub enum Reduction {
    BuiltIn(u32),
    /// A sum, before which each rank multiplies its elements by its own factor.
    Scaled(Factor),
}

impl Reduction {
    pub const SUM: ncclRedOp_t = 0;
}

#[derive(Clone, Copy)]
pub enum Factor {
    Bits(u64),
    /// In device memory, and read when the operation runs.
    At(u64),
}

/// A communicator's scaled sums, in the order of their numbers.
#[derive(Default)]
pub struct Scalings(Mutex<Vec<Option<(Factor, DataType)>>>);

impl Scalings {
    pub fn resolve(&self, op: ncclRedOp_t, element: DataType) -> Result<Reduction> {
        let Some(index) = op.checked_sub(BUILT_IN) else { return Ok(Reduction::BuiltIn(op)) };
        let (factor, own) = self.0.lock().get(index as usize).copied().flatten().ok_or_else(unknown)?;
        require(own == element, "the reduction was made for another type").map(|()| Reduction::Scaled(factor))
    }
}

fn unknown() -> Error {
    Error::INVALID_VALUE.because("the communicator has no such reduction")
}

pub fn create(
    op: Out<ncclRedOp_t>, scalar: Anywhere<c_void>, element: ncclDataType_t, residence: ncclScalarResidence_t,
    comm: ncclComm_t,
) -> Result {
    let (op, communicator) = (op.required()?, Communicator::get(comm)?);
    let (element, residence) = element.get().zip(residence.get()).ok_or(Error::INVALID_VALUE)?;
    require(scalar.address != 0, "the scalar is null")?;
    let factor = match residence {
        Residence::Device => Factor::At(scalar.address),
        Residence::Host => {
            // SAFETY: the program has said that it is a host pointer.
            let (given, mut bits) = (unsafe { scalar.on_host::<Error>() }.cast::<u8>(), [0; 8]);
            bits[..element.size()].copy_from_slice(given.slice(element.size())?);
            Factor::Bits(u64::from_le_bytes(bits))
        }
    };
    let mut all = communicator.scalings.0.lock();
    let index = all.iter().position(Option::is_none).unwrap_or(all.len());
    if index == all.len() {
        all.push(None);
    }
    all[index] = Some((factor, element));
    op.write(BUILT_IN + index as u32)
}

pub fn destroy(op: ncclRedOp_t, comm: ncclComm_t) -> Result {
    let communicator = Communicator::get(comm)?;
    let mut all = communicator.scalings.0.lock();
    op.checked_sub(BUILT_IN).and_then(|index| all.get_mut(index as usize)?.take()).map(drop).ok_or_else(unknown)
}
