//! The ways to make a communicator.

use std::sync::Arc;

use c_edge::Failure;
use cuda_client::Context;
use hip_bindings::rccl::{self, UniqueId};

use super::communicator::{Communicator, Place};
use super::config::{self, Config};
use super::peers::Peers;
use super::status::{Error, Result, require};
use super::types::{In, Out, ncclComm_t, ncclConfig_t};
use super::{engine, group};
use crate::edge::driver;

const NO_COLOR: i32 = -1;
const SHRINK_ABORTS: i32 = 1;
const ALONE: Place = Place { rank: 0, ranks: 1 };

/// The id of a process without RCCL. It is asked for before the number of ranks is known.
fn id_for_one_rank() -> UniqueId {
    const TEXT: &[u8] = b"cuprite: there is no RCCL here";
    UniqueId(std::array::from_fn(|at| TEXT.get(at).copied().unwrap_or(0)))
}

pub fn unique_id(out: Out<UniqueId>) -> Result {
    let (out, mut id) = (out.required()?, id_for_one_rank());
    let mut devices = 0..cuda_client::device_count().unwrap_or(0);
    if let Some(rccl) = devices.find_map(|device| engine::find(device).ok()) {
        // SAFETY: the only pointer is a reference.
        unsafe { rccl.get_unique_id(&mut id) }?;
    }
    out.write(id)
}

pub fn init(made: Out<ncclComm_t>, ranks: i32, id: UniqueId, rank: i32, config: In<ncclConfig_t>) -> Result {
    group::noting_failure(|| join(made, Context::current()?, Place { rank, ranks }, vec![id], config))
}

pub fn init_scalable(
    made: Out<ncclComm_t>, ranks: i32, rank: i32, count: i32, ids: In<UniqueId>, config: In<ncclConfig_t>,
) -> Result {
    group::noting_failure(|| {
        require((1..=ranks).contains(&count), "there must be from one id to as many as there are ranks")?;
        join(made, Context::current()?, Place { rank, ranks }, ids.slice(count as usize)?.into(), config)
    })
}

pub fn init_all(made: Out<ncclComm_t>, ranks: i32, devices: In<i32>) -> Result {
    group::noting_failure(|| {
        let (made, visible) = (made.required()?, cuda_client::device_count()?);
        require((0..=visible).contains(&ranks), "the number of devices is negative, or more than there are")?;
        let devices: Vec<_> =
            if devices.is_null() { (0..ranks).collect() } else { devices.slice(ranks as usize)?.into() };
        require(devices.iter().all(|device| (0..visible).contains(device)), "there is no such device")?;
        if (1..devices.len()).any(|end| devices[..end].contains(&devices[end])) {
            return Err(Error::INVALID_USAGE.because("a device is named twice"));
        }
        let mut id = id_for_one_rank();
        if let [first, _, ..] = devices[..] {
            devices.iter().try_for_each(|&device| engine::require(device).map(drop))?;
            // SAFETY: the only pointer is a reference.
            unsafe { engine::require(first)?.get_unique_id(&mut id) }?;
        }
        group::start()?;
        for (rank, device) in (0..).zip(devices) {
            let (made, place) = (made.at(rank as usize), Place { rank, ranks });
            // The group's end reports a failure.
            let _ = group::noting_failure(|| join(made, Context::primary(device)?, place, vec![id], In::NULL));
        }
        group::end()
    })
}

fn join(made: Out<ncclComm_t>, context: Context, place: Place, ids: Vec<UniqueId>, config: In<ncclConfig_t>) -> Result {
    let Place { rank, ranks } = place;
    made.write(ncclComm_t::NULL)?;
    require((0..ranks).contains(&rank), "the rank is not among the ranks")?;
    let (config, device) = (Config::read(config)?, context.within(cuda_client::current_device)?);
    if ranks == 1 {
        ids.iter().for_each(UniqueId::withdraw);
        return made.write(Communicator::create(context, device, None, Some(ALONE))?);
    }
    let peers = Peers::new(engine::require(device)?, device, config, None);
    if ids.contains(&id_for_one_rank()) {
        return Err(engine::unavailable("the process that made the unique id has none for its GPUs"));
    }
    make(made, context, peers, Some(place), move |peers| {
        let (rccl, made, config) = (peers.rccl, peers.made, config::address(&peers.config));
        driver::select_for_hip(device)?;
        // SAFETY: the structure and the ids outlive the call.
        let outcome = unsafe {
            match ids[..] {
                [id] if config.is_null() => rccl.init(made, ranks, id, rank),
                [id] => match rccl.init_with(made, ranks, id, rank, config) {
                    // The rest of the structure is hints.
                    Err(rccl::Error::Lacks(_)) if peers.is_blocking => rccl.init(made, ranks, id, rank),
                    outcome => outcome,
                },
                _ => rccl.init_scalable(made, ranks, rank, ids.len() as i32, ids.as_ptr(), config),
            }
        };
        Ok(outcome?)
    })
}

/// Gives the program its handle, and has RCCL make what lies behind it, now or when the group ends.
fn make(
    made: Out<ncclComm_t>, context: Context, peers: Arc<Peers>, place: Option<Place>,
    call: impl FnOnce(&Peers) -> Result + 'static,
) -> Result {
    let handle = Communicator::create(context, peers.device, Some(peers.clone()), place)?;
    made.write(handle)?;
    let outcome = group::manage(peers.rccl, move || call(&peers));
    if outcome.is_err_and(|error| error != Error::IN_PROGRESS) {
        made.write(ncclComm_t::NULL)?;
        Communicator::forget(handle)?;
    }
    outcome
}

pub fn split(comm: ncclComm_t, color: i32, key: i32, made: Out<ncclComm_t>, config: In<ncclConfig_t>) -> Result {
    group::noting_failure(|| {
        let (from, config) = (Communicator::get(comm)?, Config::read(config)?);
        made.write(ncclComm_t::NULL)?;
        let Some(parent) = from.peers.clone() else {
            let alone = || made.write(Communicator::create(from.context, from.device, None, Some(ALONE))?);
            return if color == NO_COLOR { Ok(()) } else { alone() };
        };
        let child = Peers::new(parent.rccl, parent.device, config, Some(&parent));
        let call = move |child: &Peers| {
            // SAFETY: the handle is live, and the structure outlives the call.
            Ok(unsafe {
                child.rccl.split(parent.caught_up()?, color, key, child.made, config::address(&child.config))
            }?)
        };
        match color {
            // It takes part all the same.
            NO_COLOR => group::manage(child.rccl, move || call(&child)),
            _ => make(made, from.context, child, None, call),
        }
    })
}

pub fn shrink(
    comm: ncclComm_t, excluded: In<i32>, count: i32, made: Out<ncclComm_t>, config: In<ncclConfig_t>, flags: i32,
) -> Result {
    group::noting_failure(|| {
        let (from, config) = (Communicator::get(comm)?, Config::read(config)?);
        made.write(ncclComm_t::NULL)?;
        let (place, excluded) = (from.place()?, excluded.slice(count.max(0) as usize)?.to_vec());
        let is_another = |rank: &i32| (0..place.ranks).contains(rank) && *rank != place.rank;
        let parent = from.peers.clone().filter(|_| count > 0 && excluded.iter().all(is_another));
        let parent = parent.ok_or_else(|| Error::INVALID_VALUE.because("only other ranks can be left out"))?;
        let child = Peers::new(parent.rccl, parent.device, config, Some(&parent));
        make(made, from.context, child, None, move |child| {
            // The parent's work is to be aborted, so it may never reach RCCL.
            let raw = if flags & SHRINK_ABORTS == 0 { parent.caught_up() } else { parent.cut_short() }?;
            let (mut excluded, config) = (excluded, config::address(&child.config));
            // SAFETY: the handle is live, and the list, which RCCL sorts, and the structure outlive the call.
            Ok(unsafe { child.rccl.shrink(raw, excluded.as_mut_ptr(), count, child.made, config, flags) }?)
        })
    })
}
