//! Gives operations to RCCL, each in its turn in its CUDA stream.
//!
//! Usually every stream can be lent at once, and the caller makes RCCL's calls itself. Otherwise
//! each [`Part`] becomes a job of the driver's, which a graph can hold too. Jobs run on their
//! streams' own threads, so RCCL then sees a thread for each GPU.

use std::ffi::c_void;
use std::sync::Arc;

use c_edge::Failure;
use cuda_client::{Context, Stream};
use guest::log;
use hip_bindings::rccl::Comm;
use smallvec::SmallVec;

use super::alone::joined;
use super::group::{accepted, in_rccls_group};
use super::operation::{Kind, Operation};
use super::peers::Peers;
use super::reduction::{Factor, Reduction};
use super::status::{self, Error, Result};
use super::turns;
use super::types::Residence;
use crate::edge::driver::{self, Job, Loan};

/// Operations that are linked by a communicator or a stream. They all run in the first stream.
struct Part {
    context: Context,
    device: i32,
    streams: Vec<Stream>,
    peers: Vec<Arc<Peers>>,
    /// Each with its place in the group.
    operations: Vec<(usize, Operation)>,
}

/// A communicator, and the one stream that its operations use.
struct Lane<'a> {
    peers: &'a Peers,
    stream: Stream,
    loan: Loan,
}

type Lanes<'a> = SmallVec<[Lane<'a>; 4]>;

pub fn run(operations: impl AsRef<[Operation]> + IntoIterator<Item = Operation>) -> Result {
    let mut lanes = Lanes::new();
    if borrow_all(operations.as_ref(), &mut lanes)? {
        return issue_now(operations.as_ref(), &mut lanes);
    }
    drop(lanes);
    parts_of(operations)?.into_iter().try_for_each(Part::submit)
}

fn peers_of(operation: &Operation) -> Result<&Arc<Peers>> {
    operation.communicator.peers.as_ref().ok_or(Error::BUG)
}

fn lane_of<'a>(peers: &Peers, lanes: &'a [Lane<'a>]) -> Option<&'a Lane<'a>> {
    lanes.iter().find(|lane| std::ptr::eq(lane.peers, peers))
}

/// Borrows each communicator's stream, and says whether RCCL can be given all the operations now.
fn borrow_all<'a>(operations: &'a [Operation], lanes: &mut Lanes<'a>) -> Result<bool> {
    for operation @ &Operation { ref communicator, stream, .. } in operations {
        let peers = peers_of(operation)?;
        match lane_of(peers, lanes) {
            Some(lane) if lane.stream == stream => continue,
            // A call that does not block would use the stream after it has returned.
            None if peers.is_blocking && peers.line.is_empty() => {}
            _ => return Ok(false),
        }
        let borrow = || Ok::<_, Error>(driver::borrow(stream, communicator.device)?);
        let loan = if stream.is_default() { communicator.context.within(borrow) } else { borrow() }?;
        let Some(loan) = loan else { return Ok(false) };
        lanes.push(Lane { peers, stream, loan });
    }
    Ok(true)
}

fn issue_now(operations: &[Operation], lanes: &mut [Lane]) -> Result {
    let one = |operation| {
        let lane = lane_of(peers_of(operation)?, lanes).ok_or(Error::BUG)?;
        issue(operation, lane.peers, lane.loan.hip_stream())
    };
    let issued = match operations {
        [] => Ok(()),
        [only] => one(only),
        all => in_rccls_group(lanes[0].peers.rccl, || all.iter().try_for_each(|it| accepted(one(it)))),
    };
    lanes.iter_mut().fold(issued, |outcome, lane| outcome.and(lane.loan.end().map_err(Error::from)))
}

fn parts_of(operations: impl IntoIterator<Item = Operation>) -> Result<Vec<Part>> {
    let mut parts = Vec::<Part>::new();
    for (place, operation) in operations.into_iter().enumerate() {
        let (communicator, stream) = (&operation.communicator, operation.stream);
        let (context, device) = (communicator.context, communicator.device);
        let peers = peers_of(&operation)?.clone();
        let is_linked = |part: &Part| part.has(&peers) || (part.context == context && part.streams.contains(&stream));
        let first = parts.iter().position(is_linked).unwrap_or_else(|| {
            parts.push(Part { context, device, streams: Vec::new(), peers: Vec::new(), operations: Vec::new() });
            parts.len() - 1
        });
        for other in parts.extract_if(first + 1.., |part| is_linked(part)).collect::<Vec<_>>() {
            parts[first].absorb(other);
        }
        let part = &mut parts[first];
        part.streams.extend(Some(stream).filter(|stream| !part.streams.contains(stream)));
        part.peers.extend(Some(peers).filter(|peers| !part.has(peers)));
        part.operations.push((place, operation));
    }
    Ok(parts)
}

impl Part {
    fn has(&self, peers: &Arc<Peers>) -> bool {
        self.peers.iter().any(|own| Arc::ptr_eq(own, peers))
    }

    fn absorb(&mut self, other: Self) {
        self.streams.extend(other.streams);
        self.peers.extend(other.peers);
        self.operations.extend(other.operations);
        self.operations.sort_by_key(|&(place, _)| place);
    }

    fn submit(self) -> Result {
        let (lead, others, device) = (self.streams[0], self.streams[1..].to_vec(), self.device);
        self.context.within(|| {
            for other in &others {
                if other.is_capturing()? != lead.is_capturing()? {
                    return Err(Error::INVALID_USAGE
                        .because("all of a communicator's streams in a group must be captured, or none"));
                }
            }
            joined(lead, &others, || Ok(driver::submit(lead, device, self)?))
        })
    }

    fn issue(&self, stream: *mut c_void) -> Result {
        self.operations.iter().try_for_each(|(_, operation)| accepted(issue(operation, peers_of(operation)?, stream)))
    }

    /// Returns once RCCL has finished with the stream.
    fn issue_in_turn(&self, turn: u64, stream: *mut c_void) -> Result {
        let settle = || {
            self.peers.iter().try_for_each(|peers| {
                peers.settle().or_else(|error| if peers.drops_work() { Ok(()) } else { Err(error) })
            })
        };
        self.peers.iter().for_each(|peers| peers.line.wait_for_turn(turn));
        settle()?;
        let in_use: Vec<_> = self.peers.iter().map(|peers| peers.in_use.lock()).collect();
        accepted(in_rccls_group(self.peers[0].rccl, || self.issue(stream)))?;
        drop(in_use);
        settle()
    }

    /// Says whether the GPU may go on, although the results are unwritten.
    fn survives(&self, error: Error) -> bool {
        self.peers.iter().for_each(|peers| _ = peers.failure.set(error));
        // Such a program asks how its calls went, or has given them up.
        let is_expected = self.peers.iter().all(|peers| !peers.is_blocking || peers.drops_work());
        if !is_expected {
            let (status, reason) = (error.code(), status::reason().to_string_lossy());
            log::once(format_args!("a queued NCCL operation failed with status {status} ({reason}){}", driver::STICKY));
        }
        is_expected
    }
}

impl Job for Part {
    fn queued(&self) -> u64 {
        turns::join(self.peers.iter().map(|peers| &peers.line))
    }

    fn run(&self, turn: u64, stream: Option<*mut c_void>) -> bool {
        let outcome = stream.map_or(Ok(()), |stream| self.issue_in_turn(turn, stream));
        let goes_on = outcome.map_or_else(|error| self.survives(error), |()| true);
        self.peers.iter().for_each(|peers| peers.line.leave(turn));
        goes_on
    }
}

fn issue(operation: &Operation, peers: &Peers, stream: *mut c_void) -> Result {
    if peers.drops_work() {
        return Ok(());
    }
    let &Operation { kind, from, to, count, other, .. } = operation;
    let (rccl, comm, element) = (peers.rccl, peers.raw()?, operation.element as u32);
    // SAFETY: the communicator is live, the stream is lent, and the program vouches for the buffers.
    with_reduction(operation, peers, comm, |op| unsafe {
        Ok(match kind {
            Kind::AllReduce => rccl.all_reduce(from, to, count, element, op, comm, stream),
            Kind::Reduce => rccl.reduce(from, to, count, element, op, other, comm, stream),
            Kind::ReduceScatter => rccl.reduce_scatter(from, to, count, element, op, comm, stream),
            Kind::AllGather => rccl.all_gather(from, to, count, element, comm, stream),
            Kind::AllToAll => rccl.all_to_all(from, to, count, element, comm, stream),
            Kind::Broadcast => rccl.broadcast(from, to, count, element, other, comm, stream),
            Kind::Gather => rccl.gather(from, to, count, element, other, comm, stream),
            Kind::Scatter => rccl.scatter(from, to, count, element, other, comm, stream),
            Kind::Send => rccl.send(from, count, element, other, comm, stream),
            Kind::Receive => rccl.receive(to, count, element, other, comm, stream),
        }?)
    })
}

/// Gives `call` RCCL's number for the operation's reduction.
fn with_reduction(operation: &Operation, peers: &Peers, comm: Comm, call: impl FnOnce(u32) -> Result) -> Result {
    let (scalar, residence) = match &operation.reduction {
        &Reduction::BuiltIn(op) => return call(op),
        Reduction::Scaled(Factor::Bits(bits)) => (std::ptr::from_ref(bits) as u64, Residence::Host),
        &Reduction::Scaled(Factor::At(address)) => (address, Residence::Device),
    };
    let mut op = 0;
    // SAFETY: the communicator is live, and the scalar is where its residence says.
    unsafe { peers.rccl.create_scaled_sum(&mut op, scalar, operation.element as u32, residence as u32, comm) }?;
    let outcome = call(op);
    // SAFETY: RCCL has copied what it needs of it.
    unsafe { peers.rccl.destroy_reduction(op, comm) }?;
    outcome
}
