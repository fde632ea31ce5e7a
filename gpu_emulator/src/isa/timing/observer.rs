//! Follows one work-group in time.
//!
//! Each wave has a clock, which its instructions and its waits advance. From one barrier to the
//! next, the group takes as long as its slowest wave, or as the unit that its waves keep busiest.

use std::collections::VecDeque;

use super::banks::Banks;
use super::near_caches::NearCaches;
use super::plan::Event;
use super::{Cycles, LINE_BYTES, Observed, Plan, Processor};
use crate::isa::code::Block;
use crate::isa::inst::Bypass;
use crate::isa::memory::Reach;
use crate::isa::operations::{Access, Action, Cache};
use crate::isa::wave::{Op, Shared, Wave};
use crate::isa::{Class, Config, Fault};

/// The rest of a longer group is taken to go on as it began.
const MAX_INSTRUCTIONS: u64 = 1 << 20;

#[derive(Clone, Default)]
struct Clock {
    now: Cycles,
    /// When the latest access ends. LDS and vector memory each answer a wave in order.
    latest: Cycles,
    lds: Cycles,
    memory: Cycles,
    /// For each wait counter, when the instructions in flight end, oldest first.
    counters: Vec<VecDeque<Cycles>>,
}

impl Clock {
    fn wait(&mut self, counter: usize, limit: u8) {
        let in_flight = &mut self.counters[counter];
        let arrived = in_flight.drain(..in_flight.len().saturating_sub(limit.into()));
        self.now = arrived.fold(self.now, Cycles::max);
    }
}

pub struct Observer {
    processor: Processor,
    clocks: Vec<Clock>,
    caches: NearCaches,
    banks: Banks,
    /// Its `duration` reaches to the last barrier.
    seen: Observed,
    /// What had been seen at that barrier, and each SIMD's vector cycles since.
    at_barrier: Observed,
    vector_cycles: Vec<u64>,
    reach: Reach,
}

impl Observer {
    pub fn new(processor: Processor, config: &Config) -> Observer {
        let counters = vec![VecDeque::new(); config.isa.counters.len()];
        Observer {
            processor,
            clocks: vec![Clock { counters, ..Clock::default() }; config.waves as usize],
            caches: NearCaches::new(&processor),
            banks: Banks::default(),
            seen: Observed::default(),
            at_barrier: Observed::default(),
            vector_cycles: vec![0; processor.simds as usize],
            reach: Reach::default(),
        }
    }

    pub fn has_seen_enough(&self) -> bool {
        self.seen.instructions >= MAX_INSTRUCTIONS
    }

    /// Runs a block, and looks at each access before it is made.
    pub fn run(
        &mut self,
        block: &Block,
        wave: &mut Wave,
        shared: &mut Shared,
    ) -> Result<(), Fault> {
        let (wave_size, index) = (shared.config.wave_size, wave.index as usize);
        let plan = block
            .plan
            .get_or_init(|| Plan::new(&block.insts, &block.ops, &self.processor, wave_size));
        let latencies = self.processor.latencies;
        let mut ran = 0;
        for step in &plan.steps {
            block.run(ran..step.ops, wave, shared)?;
            ran = step.ops;
            let clock = &mut self.clocks[index];
            clock.now = clock.now.plus(step.cycles);
            match step.event {
                Event::Access => self.access(wave, shared, &block.ops[ran]),
                Event::Crossbar => self.use_lds(index, (wave_size / 32).into()),
                Event::Image => {
                    let Processor { issue, simds, cus, .. } = self.processor;
                    let cycles = issue(Class::Image, wave_size) / u64::from(simds / cus);
                    let arrival = clock.now.plus(latencies.l1);
                    self.use_memory(index, arrival, cycles);
                }
                Event::Count { counter, largest } => {
                    clock.counters[counter].push_back(clock.latest);
                    clock.wait(counter, largest);
                }
                Event::Wait { counter, limit } => clock.wait(counter, limit),
                Event::Invalidate(cache) => self.caches.invalidate(cache),
            }
        }
        block.run(ran..block.ops.len(), wave, shared)?;
        let jump = if wave.pc == block.end { 0 } else { latencies.taken_branch };
        self.clocks[index].now = self.clocks[index].now.plus(plan.rest + jump);
        self.vector_cycles[index % self.processor.simds as usize] += plan.vector_cycles;
        self.seen.instructions += block.insts.len() as u64;
        Ok(())
    }

    fn use_lds(&mut self, wave: usize, cycles: u64) {
        let clock = &mut self.clocks[wave];
        clock.lds = clock.now.plus(self.processor.latencies.lds).max(clock.lds).plus(cycles);
        clock.latest = clock.lds;
        self.seen.lds_cycles += cycles;
    }

    fn use_memory(&mut self, wave: usize, arrival: Cycles, cycles: u64) {
        let clock = &mut self.clocks[wave];
        clock.memory = arrival.max(clock.memory).plus(cycles);
        clock.latest = clock.memory;
        self.seen.l0_cycles += cycles;
    }

    fn access(&mut self, wave: &Wave, shared: &mut Shared, op: &Op) {
        let (inst, index) = (&shared.insts[usize::from(op.at)], wave.index as usize);
        let (now, latencies) = (self.clocks[index].now, self.processor.latencies);
        let Action::Memory(access) = inst.operation.action else {
            self.reach.find_scalar(wave, shared, op);
            // In system memory it is nearly always an argument, which the launch's time covers.
            self.reach.lines.retain(|_| !self.reach.system);
            self.clocks[index].latest =
                self.load(now, Cache::Scalar, latencies.scalar_cache, inst.bypass);
            return;
        };
        let (bytes, times) = match access {
            // Each half of a pair of stores is an operation of its own.
            Access::Pair { bytes, .. } => (bytes, 1 + u64::from(inst.dst.is_some())),
            Access::Load { bytes, .. } | Access::Store { bytes, .. } => (bytes, 1),
            Access::Atomic(_, bytes) => (bytes, 1),
        };
        let atomic = matches!(access, Access::Atomic(..));
        self.reach.find(wave, shared, op, bytes.into());
        self.clocks[index].latest = now;
        let Reach { lds_lanes, memory_lanes, .. } = self.reach;
        if lds_lanes != 0 {
            let (passes, conflicts) =
                self.banks.cycles(&self.reach.lds_offsets, lds_lanes, bytes.into(), atomic);
            self.seen.bank_conflicts += times * conflicts;
            self.use_lds(index, times * (passes + conflicts));
        }
        if memory_lanes != 0 {
            let (lanes, lines) = (u64::from(memory_lanes), self.reach.lines.len() as u64);
            let arrival = if let Access::Load { .. } = access {
                self.load(now, Cache::Level0, latencies.l0, inst.bypass)
            } else if self.crosses_bus() {
                self.seen.pcie_lines += lines;
                now.plus(latencies.pcie)
            } else {
                // Stores and atomics go straight through to L2, which answers them.
                self.seen.l2_lines += lines;
                now.plus(latencies.l2)
            };
            let moving = (lanes * u64::from(bytes)).div_ceil(LINE_BYTES);
            self.use_memory(index, arrival, if atomic { lanes } else { lines.max(moving) });
        }
    }

    fn crosses_bus(&self) -> bool {
        self.reach.system && self.processor.has_bus
    }

    /// When the last of the lines in `reach` arrives.
    fn load(&mut self, now: Cycles, nearest: Cache, hit: u64, bypass: Bypass) -> Cycles {
        let (latencies, crosses_bus) = (self.processor.latencies, self.crosses_bus());
        let if_missed = match crosses_bus {
            true => now.plus(latencies.pcie),
            false => Cycles {
                cached: now.cached + latencies.l2,
                uncached: now.uncached + latencies.vram,
            },
        };
        let (mut arrival, mut missed) = (now.plus(hit), 0);
        for &line in &self.reach.lines {
            let (holder, there) = self.caches.load(line, nearest, bypass, if_missed);
            arrival = arrival.max(there);
            if holder != Some(nearest) {
                self.seen.l1_lines += 1;
                arrival = arrival.max(now.plus(latencies.l1));
            }
            missed += u64::from(holder.is_none());
        }
        if crosses_bus {
            self.seen.pcie_lines += missed;
        } else {
            self.seen.l2_loads += missed.min(1);
            self.seen.l2_lines_loaded += missed;
            self.seen.l2_lines += missed;
        }
        arrival
    }

    /// All waves have reached a barrier. What they have in flight stays so.
    pub fn release_barrier(&mut self) {
        let (seen, before, cus) = (&self.seen, &self.at_barrier, u64::from(self.processor.cus));
        let shared_units = [seen.lds_cycles - before.lds_cycles, seen.l0_cycles - before.l0_cycles];
        let simds = self.vector_cycles.iter_mut().map(std::mem::take);
        let busiest = simds.chain(shared_units.map(|cycles| cycles / cus)).max().unwrap_or(0);
        let waves = self.clocks.iter().map(|clock| clock.now);
        let release = waves.fold(seen.duration.plus(busiest), Cycles::max);
        self.clocks.iter_mut().for_each(|clock| clock.now = release);
        self.seen.duration = release;
        self.at_barrier = self.seen;
    }

    pub fn finish(mut self) -> Observed {
        // A wave keeps its place until its stores have been answered.
        self.clocks.iter_mut().for_each(|clock| clock.now = clock.now.max(clock.memory));
        self.release_barrier();
        self.seen
    }
}
