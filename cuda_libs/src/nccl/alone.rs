//! The work of a communicator of one rank, where nearly every operation is a copy.

use std::sync::Arc;

use cuda_client::{Shape, Stream};
use library_kernels::Type;

use super::kernels::{Scaling, THREADS, scaling};
use super::operation::{Kind, Operation};
use super::reduction::{Factor, Reduction};
use super::status::{Error, Result};
use super::types::DataType;

const MOST_BLOCKS: usize = 1 << 12;

pub fn run(operations: &[Operation]) -> Result {
    let of = |kind| operations.iter().filter(move |operation| operation.kind == kind);
    let mut sends: Vec<_> = of(Kind::Send).collect();
    let mut pairs = Vec::new();
    for receive in of(Kind::Receive) {
        let send = sends.iter().position(|send| Arc::ptr_eq(&send.communicator, &receive.communicator));
        let send = send.map(|at| sends.remove(at)).filter(|send| bytes(send) == bytes(receive));
        pairs.push((send.ok_or_else(unmatched)?, receive));
    }
    if !sends.is_empty() {
        return Err(unmatched());
    }

    for operation in operations.iter().filter(|operation| !matches!(operation.kind, Kind::Send | Kind::Receive)) {
        operation.communicator.context.within(|| match operation.reduction {
            Reduction::Scaled(factor) => scale(operation, factor),
            Reduction::BuiltIn(_) => copy(operation.to, operation),
        })?;
    }
    pairs.into_iter().try_for_each(|(send, receive)| {
        send.communicator.context.within(|| joined(send.stream, &[receive.stream], || copy(receive.to, send)))
    })
}

/// Queues `work` in `lead`, as if it were in the `others` too.
pub fn joined(lead: Stream, others: &[Stream], work: impl FnOnce() -> Result) -> Result {
    others.iter().try_for_each(|&other| lead.follow(other))?;
    work()?;
    Ok(others.iter().try_for_each(|other| other.follow(lead))?)
}

fn unmatched() -> Error {
    Error::INVALID_USAGE.because("a send to oneself needs a receive of the same size in the same group")
}

fn bytes(operation: &Operation) -> usize {
    operation.count * operation.element.size()
}

fn copy(to: u64, operation: &Operation) -> Result {
    if to != operation.from && operation.count > 0 {
        // SAFETY: the program vouches for both buffers.
        unsafe { operation.stream.copy_bytes(to, operation.from, bytes(operation)) }?;
    }
    Ok(())
}

fn scale(operation: &Operation, factor: Factor) -> Result {
    let &Operation { from, to, count, element, stream, .. } = operation;
    let (like, is_integer) = match element {
        _ if count == 0 => return Ok(()),
        DataType::I8 | DataType::U8 | DataType::E4m3 | DataType::E5m2 => (Type::I8, true),
        DataType::I32 | DataType::U32 => (Type::F32, true),
        DataType::I64 | DataType::U64 => (Type::F64, true),
        DataType::F16 => (Type::F16, false),
        DataType::Bf16 => (Type::Bf16, false),
        DataType::F32 => (Type::F32, false),
        DataType::F64 => (Type::F64, false),
    };
    let (bits, address) = match factor {
        Factor::Bits(bits) => (bits, 0),
        Factor::At(address) => (0, address),
    };
    let blocks = count.div_ceil(THREADS as usize).min(MOST_BLOCKS) as u32;
    let shape = Shape { grid: [blocks, 1, 1], block: [THREADS, 1, 1], shared: 0 };
    let parameters = Scaling { from, to, count: count as u64, bits, address };
    Ok(scaling::scale([like], is_integer)?.launch(stream, shape, &parameters)?)
}
