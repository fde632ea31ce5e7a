//! Communicators: what they are, what they tell, and their end.

use std::sync::Arc;

use c_edge::{Failure, Object, Table};
use cuda_client::Context;
use hip_bindings::rccl;
use once_cell::sync::OnceCell;

use super::group;
use super::peers::{End, Peers};
use super::reduction::Scalings;
use super::status::{Error, Result};
use super::types::{Out, ncclComm_t};
use crate::edge::HandleKind;

static ALL: Table<Communicator> = Table::new();

pub struct Communicator {
    pub handle: ncclComm_t,
    /// It gives the default streams their meaning, whichever context is current at a call.
    pub context: Context,
    pub device: i32,
    /// `None` if it was made with one rank.
    pub peers: Option<Arc<Peers>>,
    /// RCCL settles that of a split one.
    place: OnceCell<Place>,
    pub scalings: Scalings,
}

#[derive(Clone, Copy)]
pub struct Place {
    pub rank: i32,
    pub ranks: i32,
}

impl Object for Communicator {
    type Error = Error;
    const KIND: u8 = HandleKind::Communicator as u8;
    const INVALID: Error = Error::INVALID_VALUE;
}

impl Communicator {
    pub fn create(
        context: Context, device: i32, peers: Option<Arc<Peers>>, place: Option<Place>,
    ) -> Result<ncclComm_t> {
        let (place, scalings) = (place.map(OnceCell::with_value).unwrap_or_default(), Scalings::default());
        ALL.create(|handle| Self { handle, context, device, peers, place, scalings }).map(|made| made.handle)
    }

    pub fn get(handle: ncclComm_t) -> Result<Arc<Self>> {
        ALL.get(handle).map_err(|error| error.because("the communicator is null, or has been destroyed"))
    }

    pub fn forget(handle: ncclComm_t) -> Result<Arc<Self>> {
        Self::get(handle).and_then(|_| ALL.remove(handle))
    }

    pub fn place(&self) -> Result<Place> {
        let ask = || {
            let (peers, mut place) = (self.peers.as_ref().ok_or(Error::BUG)?, Place { rank: 0, ranks: 0 });
            // SAFETY: the handle is live, and the only pointers are references.
            unsafe {
                peers.rccl.rank(peers.raw()?, &mut place.rank)?;
                peers.rccl.count(peers.raw()?, &mut place.ranks)?;
            }
            Ok(place)
        };
        self.place.get_or_try_init(ask).copied()
    }
}

pub fn count(comm: ncclComm_t, count: Out<i32>) -> Result {
    count.write(Communicator::get(comm)?.place()?.ranks)
}

pub fn rank(comm: ncclComm_t, rank: Out<i32>) -> Result {
    rank.write(Communicator::get(comm)?.place()?.rank)
}

pub fn device(comm: ncclComm_t, device: Out<i32>) -> Result {
    device.write(Communicator::get(comm)?.device)
}

pub fn async_error(comm: ncclComm_t, result: Out<u32>) -> Result {
    let state = Communicator::get(comm)?.peers.as_ref().map_or(Ok(()), |peers| peers.state());
    result.write(state.map_or_else(Error::code, |()| 0))
}

pub fn finalize(comm: ncclComm_t) -> Result {
    let Some(peers) = (if comm.is_null() { None } else { Communicator::get(comm)?.peers.clone() }) else {
        return Ok(());
    };
    // SAFETY: the handle is live.
    group::manage(peers.rccl, move || match unsafe { peers.rccl.finalize(peers.caught_up()?) } {
        // A release without it does the same as it destroys the communicator.
        Err(rccl::Error::Lacks(_)) => Ok(()),
        outcome => Ok(outcome?),
    })
}

pub fn destroy(comm: ncclComm_t) -> Result {
    close(comm, End::Destroyed)
}

pub fn abort(comm: ncclComm_t) -> Result {
    close(comm, End::Aborted)
}

fn close(comm: ncclComm_t, end: End) -> Result {
    let peers = if comm.is_null() { None } else { Communicator::forget(comm)?.peers.clone() };
    peers.map_or(Ok(()), |peers| group::manage(peers.rccl, move || peers.close(end)))
}
