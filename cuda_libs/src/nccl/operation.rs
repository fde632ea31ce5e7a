//! Collectives, sends and receives, as values that have passed NCCL's checks.
//!
//! RCCL may get one long after its call has returned, too late to refuse it.

use std::ffi::c_void;
use std::sync::Arc;

use c_edge::Failure;
use cuda_client::Stream;

use super::communicator::Communicator;
use super::group;
use super::reduction::Reduction;
use super::status::{Error, Result, require};
use super::types::{DataType, ncclComm_t, ncclDataType_t, ncclRedOp_t};
use crate::edge::arguments::Device;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    AllReduce,
    Reduce,
    ReduceScatter,
    AllGather,
    AllToAll,
    Broadcast,
    Gather,
    Scatter,
    Send,
    Receive,
}

pub struct Operation {
    pub kind: Kind,
    /// A send and a receive have their one buffer as both.
    pub from: u64,
    pub to: u64,
    pub count: usize,
    pub element: DataType,
    pub reduction: Reduction,
    /// The root or the peer, if it has one.
    pub other: i32,
    pub communicator: Arc<Communicator>,
    pub stream: Stream,
}

impl Operation {
    /// Whether its communicator has one rank, and so needs no RCCL.
    pub fn is_alone(&self) -> bool {
        self.communicator.peers.is_none()
    }
}

pub fn reduce(
    kind: Kind, from: Device<c_void>, to: Device<c_void>, count: usize, element: ncclDataType_t, op: ncclRedOp_t,
    other: i32, comm: ncclComm_t, stream: Stream,
) -> Result {
    group::noting_failure(|| {
        let (communicator, (from, to)) = (Communicator::get(comm)?, (from.address, to.address));
        let mut element = element.get().ok_or_else(|| Error::INVALID_VALUE.because("there is no such type"))?;
        let reduction = communicator.scalings.resolve(op, element)?;
        if element.is_fp8() {
            // Most releases of RCCL mean other formats by these numbers.
            let reduces = matches!(kind, Kind::AllReduce | Kind::Reduce | Kind::ReduceScatter);
            require(!reduces, "a reduction of 8-bit floats needs compute capability 9.0")?;
            element = DataType::U8;
        }
        let ranks = communicator.place()?.ranks;
        require((0..ranks).contains(&other), "the root or the peer is not among the ranks")?;
        let bytes = count.checked_mul(element.size() * ranks as usize);
        require(bytes.is_some_and(|bytes| bytes <= isize::MAX as usize), "the count is too large")?;
        communicator.peers.as_ref().map_or(Ok(()), |peers| peers.takes_work())?;
        group::add(Operation { kind, from, to, count, element, reduction, other, communicator, stream })
    })
}

/// An operation that only moves its elements.
pub fn transfer(
    kind: Kind, from: Device<c_void>, to: Device<c_void>, count: usize, element: ncclDataType_t, other: i32,
    comm: ncclComm_t, stream: Stream,
) -> Result {
    reduce(kind, from, to, count, element, Reduction::SUM, other, comm, stream)
}
