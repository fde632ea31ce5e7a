//! A work-group: waves that share LDS and a barrier, and take turns.
//!
//! Turns are long, which is fast and exposes missing barriers: a wave that leaves a barrier may
//! overwrite LDS before the next has read it. `no-run-ahead` hides that one race, for programs
//! that have it, by ending a turn at the first read of LDS after a barrier.

use std::sync::Arc;

use super::code::{Block, CodeCache, Cursor, Visit};
use super::exec::float::Environment;
use super::inst::{FIRST_AGPR, scalar};
use super::lower::{Exit, Target};
use super::memory::{Caches, Destination, Lingering, Regions};
use super::timing::{Footprint, Observed, Observer, Processor, Touch};
use super::wave::{Arrival, LANES, Row, Shared, Wave, hidden, vgpr_row};
use super::{Config, Counts, Fault, Host};

/// The instructions that a wave runs before the next has its turn.
const QUANTUM: u64 = 2000;
/// Waves that wait for each other sleep too, so one round of sleep does not show that all are stuck.
const IDLE_ROUNDS: u32 = 2;

/// Why [`WorkGroup::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Every wave has ended, and its stores have arrived.
    Done,
    /// Every wave has ended, but some stores are still on their way.
    Draining,
    /// The budget is spent.
    Running,
    /// Every wave that could run executed `s_sleep`: the group is waiting for someone else.
    Sleeping,
}

struct Seat {
    wave: Wave,
    cursor: Cursor,
    /// How its last turn ended.
    exit: Exit,
}

/// What stays the same from one group of a dispatch to the next.
struct Kernel {
    config: Config,
    code: Arc<CodeCache>,
    origin: Arc<Visit>,
    junk: Row,
    scalars: [u32; 256],
}

impl Kernel {
    fn new(config: &Config, code: &Arc<CodeCache>) -> Kernel {
        // As a float each word is huge, and as an address or an index it is far from anything.
        let junk = |index: usize| {
            let mixed =
                (config.options.seed ^ index as u32).wrapping_add(1).wrapping_mul(0x9e37_79b1);
            0x7d00_0000 | (mixed ^ mixed >> 15) & 0x00ff_ffff
        };
        let mut wave = Wave::default();
        let scalars = &mut wave.scalars;
        (0..scalar::NULL).for_each(|index| scalars.set(index, junk(LANES + usize::from(index))));
        scalars.set_pair(scalar::EXEC, u64::MAX >> (64 - config.wave_size));
        scalars.set_pair(hidden::ONES, u64::MAX);
        scalars.set_pair(hidden::FIRST_LANE, 1);
        for (base, at) in [config.shared_aperture, config.private_aperture].into_iter().zip([0, 4])
        {
            scalars.set_pair(hidden::APERTURES + at, base);
            scalars.set_pair(hidden::APERTURES + at + 2, base | u64::from(u32::MAX));
        }
        Kernel {
            config: *config,
            code: code.clone(),
            origin: Arc::new(Visit::origin(config.isa)),
            junk: Row::from_fn(junk),
            scalars: scalars.0,
        }
    }
}

/// A work-group. Reuse one: [`start`](Self::start) keeps its allocations.
#[derive(Default)]
pub struct WorkGroup {
    kernel: Option<Kernel>,
    /// The first `config.waves` are in use, and their cursors began at the kernel's origin.
    seats: Vec<Seat>,
    lds: Vec<Row>,
    caches: Caches,
    lingering: Lingering,
    counts: Counts,
    signals: u32,
    footprint: Option<Footprint>,
    observer: Option<Observer>,
    observed: Observed,
}

impl WorkGroup {
    /// Begins a new group, with junk in registers and LDS and all lanes active.
    pub fn start(&mut self, config: &Config, code: &Arc<CodeCache>) {
        self.kernel.take_if(|kernel| kernel.config != *config || !Arc::ptr_eq(&kernel.code, code));
        let kernel = self.kernel.get_or_insert_with(|| Kernel::new(config, code));
        self.lds.clear();
        self.lds.resize((config.lds_bytes as usize).div_ceil(size_of::<Row>()), kernel.junk);
        self.caches.clear();
        self.lingering.clear();
        (self.observer, self.signals) = (None, 0);
        let (waves, vgprs, agprs) =
            (config.waves as usize, config.vgprs as u16, config.agprs as u16);
        let registers = if agprs == 0 { vgprs } else { FIRST_AGPR + agprs };
        let seat =
            || Seat { wave: Wave::default(), cursor: Cursor::new(&kernel.origin), exit: Exit::End };
        self.seats.resize_with(waves.max(self.seats.len()), seat);
        for (seat, index) in self.seats.iter_mut().zip(0..config.waves) {
            (seat.cursor, seat.exit) = (Cursor::new(&kernel.origin), Exit::Continue);
            let wave = &mut seat.wave;
            (wave.pc, wave.mode, wave.index, wave.reached) = (config.entry, config.mode, index, 0);
            (wave.leaves_barrier, wave.arrival) = (false, Arrival::Outside);
            let halves = (config.wave_size / 32) as u8;
            wave.rows.resize(vgpr_row(registers, halves - 1).into(), kernel.junk);
            for half in 0..halves {
                wave.rows_mut(vgpr_row(0, half), vgprs.into()).fill(kernel.junk);
                if agprs > 0 {
                    wave.rows_mut(vgpr_row(FIRST_AGPR, half), agprs.into()).fill(kernel.junk);
                }
            }
            wave.scratch.iter_mut().for_each(Vec::clear);
            wave.scalars.0 = kernel.scalars;
        }
    }

    fn wave(&mut self, wave: u32) -> &mut Wave {
        &mut self.seats[wave as usize].wave
    }

    /// Sets consecutive SGPRs of a wave.
    pub fn set_sgprs(&mut self, wave: u32, first: u32, values: &[u32]) {
        self.wave(wave).scalars.0[first as usize..][..values.len()].copy_from_slice(values);
    }

    /// Sets a VGPR of a wave, one value per lane from lane 0.
    pub fn set_vgpr(&mut self, wave: u32, register: u32, lanes: &[u32]) {
        for (lanes, half) in lanes.chunks(LANES).zip(0..) {
            self.wave(wave).row_mut(vgpr_row(register as u16, half))[..lanes.len()]
                .copy_from_slice(lanes);
        }
    }

    /// Sets a wave's active lanes.
    pub fn set_exec(&mut self, wave: u32, mask: u64) {
        self.wave(wave).scalars.set_pair(scalar::EXEC, mask);
    }

    /// Sets the address of a wave's scratch, as its scratch and flat instructions use it.
    pub fn set_flat_scratch(&mut self, wave: u32, address: u64) {
        self.wave(wave).scalars.set_pair(hidden::FLAT_SCRATCH, address);
    }

    /// Samples the lines that the group just started touches, in this round of its dispatch. Given
    /// a processor, also follows the group in time.
    pub(crate) fn watch(&mut self, round: u32, processor: Option<Processor>) {
        self.footprint.get_or_insert_default().round = round;
        let observed = processor.zip(self.kernel.as_ref());
        self.observer =
            observed.map(|(processor, kernel)| Observer::new(processor, &kernel.config));
    }

    /// Runs about `budget` wave-instructions.
    pub fn run(&mut self, host: &dyn Host, budget: u64) -> Result<Progress, Fault> {
        let Some(kernel) = &self.kernel else { return Ok(Progress::Done) };
        let mut shared = Shared {
            config: &kernel.config,
            host,
            regions: Regions::new(host),
            lds: &mut self.lds,
            caches: &mut self.caches,
            lingering: &mut self.lingering,
            counts: &mut self.counts,
            signals: &mut self.signals,
            footprint: self.footprint.as_mut(),
            junk: kernel.junk,
            insts: &[],
            stored: false,
        };
        // The thread may have inherited any environment from the program.
        let outer = Environment::current();
        Environment::DEFAULT.install();
        let seats = &mut self.seats[..kernel.config.waves as usize];
        let progress = take_turns(seats, &kernel.code, &mut shared, &mut self.observer, budget);
        outer.install();
        let progress = progress?;
        if let Some(observer) =
            self.observer.take_if(|it| progress == Progress::Done || it.has_seen_enough())
        {
            self.observed += observer.finish();
        }
        let Shared { regions, caches, lingering, .. } = &mut shared;
        lingering.end_turn(&mut Destination { regions, caches });
        let draining = progress == Progress::Done && !lingering.is_empty();
        Ok(if draining { Progress::Draining } else { progress })
    }

    /// Lets `start` begin the dispatch's next group while this one's stores are still on their way.
    pub fn hand_over<T>(&mut self, start: impl FnOnce(&mut WorkGroup) -> T) -> T {
        let mut lingering = std::mem::take(&mut self.lingering);
        let started = start(self);
        lingering.disown();
        self.lingering = lingering;
        started
    }

    /// What has been executed since the last call, over any number of groups.
    pub fn take_counts(&mut self) -> Counts {
        std::mem::take(&mut self.counts)
    }

    /// What [`watch`](Self::watch) has found since the last call.
    pub(crate) fn take_findings(&mut self) -> (Observed, impl Iterator<Item = Touch>) {
        let touches = self.footprint.iter_mut().flat_map(|it| it.touches.drain(..));
        (std::mem::take(&mut self.observed), touches)
    }
}

fn take_turns<'a>(
    seats: &mut [Seat],
    code: &'a CodeCache,
    shared: &mut Shared<'a>,
    observer: &mut Option<Observer>,
    budget: u64,
) -> Result<Progress, Fault> {
    let (mut executed, mut idle_rounds) = (0, 0);
    let runnable = |seat: &Seat| matches!(seat.exit, Exit::Continue | Exit::Yield | Exit::Sleep);
    loop {
        idle_rounds += 1;
        for seat in seats.iter_mut().filter(|seat| runnable(seat)) {
            executed += match observer {
                None => seat.take_turn(code, shared, |block, wave, shared| {
                    block.run(0..block.ops.len(), wave, shared)
                }),
                Some(observer) => seat.take_turn(code, shared, |block, wave, shared| {
                    observer.run(block, wave, shared)
                }),
            }?;
            if seat.exit != Exit::Sleep {
                idle_rounds = 0;
            }
        }
        if seats.iter().all(|seat| seat.exit == Exit::End) {
            return Ok(Progress::Done);
        }
        if seats.iter().all(Seat::has_arrived) {
            seats.iter_mut().for_each(Seat::release);
            *shared.signals = 0;
            observer.iter_mut().for_each(Observer::release_barrier);
        }
        if idle_rounds == IDLE_ROUNDS {
            return Ok(Progress::Sleeping);
        } else if executed >= budget {
            return Ok(Progress::Running);
        }
    }
}

impl Seat {
    /// Whether the barrier need not wait for this wave.
    fn has_arrived(&self) -> bool {
        matches!(self.exit, Exit::Barrier | Exit::End) || self.wave.arrival == Arrival::Signalled
    }

    fn release(&mut self) {
        if self.exit == Exit::Barrier {
            (self.exit, self.wave.arrival) = (Exit::Continue, Arrival::Outside);
        } else if self.wave.arrival == Arrival::Signalled {
            self.wave.arrival = Arrival::Complete;
        }
    }

    /// Runs blocks until the wave stops or its quantum is spent, and counts their instructions.
    fn take_turn<'a>(
        &mut self,
        code: &'a CodeCache,
        shared: &mut Shared<'a>,
        mut run: impl FnMut(&Block, &mut Wave, &mut Shared) -> Result<(), Fault>,
    ) -> Result<u64, Fault> {
        let (wave, target) = (&mut self.wave, Target::from(shared.config));
        let begun = wave.cycles;
        loop {
            // SAFETY: `start` makes a new origin, and new cursors, whenever the cache changes.
            let block = unsafe { self.cursor.advance(code, target, wave, shared.host) }?;
            *shared.counts += &block.counts;
            (shared.insts, wave.pc) = (&block.insts, block.end);
            run(block, wave, shared)?;
            wave.cycles += block.insts.len() as u64;
            if block.exit != Exit::Continue || wave.cycles - begun >= QUANTUM {
                self.exit = block.exit;
                match block.exit {
                    Exit::Barrier => wave.leaves_barrier = !shared.config.options.run_ahead,
                    Exit::Yield => wave.leaves_barrier = false,
                    _ => {}
                }
                if block.exit == Exit::Barrier && wave.arrival == Arrival::Complete {
                    (self.exit, wave.arrival) = (Exit::Continue, Arrival::Outside);
                }
                return Ok(wave.cycles - begun);
            }
        }
    }
}
