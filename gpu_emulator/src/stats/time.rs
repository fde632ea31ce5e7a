//! The modelled time of a dispatch. `docs/reference/time-model.md` describes it, with its sources.

use std::ops::AddAssign;

use rustc_hash::FxHashSet;

use super::far_caches::{FarCaches, Misses};
use crate::family::Model;
use crate::isa::timing::{LINE_BYTES, Observed, Processor, Touch};
use crate::isa::{Class, Config, Counts};

/// One group in so many is observed, and no more than about so many of a dispatch.
const OBSERVED_PERIOD: u64 = 64;
const OBSERVED_GROUPS: u64 = 32;

/// What can bound a dispatch: the launch, the waves' own waiting, and then each unit.
pub const LIMITS: [&str; 11] = [
    "launch",
    "latency",
    "vector",
    "scalar",
    "lds",
    "l0",
    "l1",
    "l2",
    "infinity_cache",
    "vram",
    "pcie",
];

#[derive(Default)]
pub struct Time {
    pub seconds: f64,
    /// The seconds that each of [`LIMITS`] would take if nothing else took any.
    pub limits: [f64; LIMITS.len()],
    pub round_trips: f64,
    pub bank_conflicts: f64,
}

impl AddAssign<&Time> for Time {
    fn add_assign(&mut self, other: &Time) {
        self.seconds += other.seconds;
        self.limits.iter_mut().zip(other.limits).for_each(|(sum, limit)| *sum += limit);
        self.round_trips += other.round_trips;
        self.bank_conflicts += other.bank_conflicts;
    }
}

/// What a dispatch's groups have done so far. The order in which they add to it does not matter.
#[derive(Default)]
pub struct Evidence {
    pub groups_ended: u64,
    pub counts: Counts,
    pub observed: Observed,
    pub touches: FxHashSet<Touch>,
}

/// A dispatch, as the model sees it.
pub struct Grid<'a> {
    pub model: &'static Model,
    pub config: &'a Config,
    pub groups: u64,
    pub resident_groups: u32,
}

impl Grid<'_> {
    /// The sample is fixed, has the first group, and does not fall into step with a grid's rows.
    pub fn observes(&self, group: u64) -> bool {
        let period = OBSERVED_PERIOD.max(self.groups / OBSERVED_GROUPS);
        group.wrapping_mul(0x9e37_79b9_7f4a_7c15) <= u64::MAX / period
    }

    pub fn round_of(&self, group: u64) -> u32 {
        (group / u64::from(self.resident_groups)) as u32
    }

    pub fn processor(&self) -> Processor {
        let (family, cus) = (self.model.family, self.config.cus());
        let lines = |kib: u32| (u64::from(kib) << 10) / LINE_BYTES;
        Processor {
            issue: family.costs.cycles,
            latencies: &family.timing.latencies,
            cus,
            simds: cus * family.geometry.simds_per_cu,
            l0_lines: lines(family.geometry.vector_cache_kib),
            l1_lines: lines(family.timing.l1_kib),
            has_bus: !self.model.integrated,
        }
    }

    /// For a dispatch that has ended. It leaves its lines in `caches`.
    pub fn time(&self, evidence: Evidence, caches: &mut FarCaches) -> Time {
        let Evidence { counts, observed, touches, .. } = evidence;
        let (model, processor) = (self.model, self.processor());
        let (timing, hertz) = (&model.family.timing, f64::from(model.clock_mhz) * 1e6);
        let misses = caches.serve(touches.into_iter().collect());
        // Groups differ, so the observed ones stand for the rest by their instructions.
        let scale = counts.total() as f64 / observed.instructions.max(1) as f64;

        // Groups are dealt evenly to the processors. The one that gets most ends last.
        let processors = model.compute_units / processor.cus;
        let dealt = self.groups.div_ceil(processors.into());
        let together = dealt.min((self.resident_groups / processors).into());
        let local = |cycles: f64, units: u32| {
            cycles * dealt as f64 / self.groups as f64 / f64::from(units) / hertz
        };
        let issuing = |chosen: fn(Class) -> bool| {
            let classes = Class::ALL.into_iter().filter(|&class| chosen(class));
            let cycles =
                |class| counts.issues(class) * (processor.issue)(class, self.config.wave_size);
            local(classes.map(cycles).sum::<u64>() as f64, processor.simds)
        };
        let moving = |lines: f64, bytes_per_second: f64| match bytes_per_second {
            0.0 => 0.0,
            _ => lines * LINE_BYTES as f64 / bytes_per_second,
        };
        let [behind_l2, behind_both] = misses.map(|it| (it.reads + it.writes) as f64);
        let arrays = model.shader_engines * model.arrays_per_engine();
        let l2_bytes_per_cycle = timing.l2_bytes_per_cycle_per_mib * model.l2_kib / 1024;
        let infinity_bits = if model.infinity_cache_mib == 0 { 0 } else { model.bus_bits };
        let units = [
            issuing(Class::is_vector),
            issuing(|class| matches!(class, Class::Salu | Class::Branch | Class::ScalarMemory)),
            local(observed.lds_cycles as f64 * scale, processor.cus),
            local(observed.l0_cycles as f64 * scale, processor.cus),
            moving(
                observed.l1_lines as f64 * scale,
                f64::from(arrays * timing.l1_bytes_per_cycle) * hertz,
            ),
            moving(observed.l2_lines as f64 * scale, f64::from(l2_bytes_per_cycle) * hertz),
            moving(behind_l2, f64::from(infinity_bits) * timing.infinity_gb_s_per_bus_bit * 1e9),
            moving(behind_both, f64::from(model.memory_gb_s) * 1e9),
            moving(observed.pcie_lines as f64 * scale, f64::from(model.pcie_lanes) * PCIE_LANE),
        ];

        let (cycles, round_trips) = self.duration(&observed, scale, misses);
        let alone = cycles * scale / self.groups as f64 / hertz;
        let busy = units.into_iter().fold(0.0, f64::max) / dealt as f64;
        let rounds = (dealt / together) as f64 * round(together, alone, busy);
        let launch = timing.launch_ns * 1e-9;
        let mut limits = [launch; LIMITS.len()];
        limits[1] = dealt.div_ceil(together) as f64 * alone;
        limits[2..].copy_from_slice(&units);
        Time {
            seconds: launch + rounds + round(dealt % together, alone, busy),
            limits,
            round_trips: round_trips * scale * f64::from(self.config.waves),
            bank_conflicts: observed.bank_conflicts as f64 * scale,
        }
    }

    /// The observed groups' cycles, now that it is known where their data came from; and the round
    /// trips beyond L1 that they made one after another.
    fn duration(&self, observed: &Observed, scale: f64, misses: [Misses; 2]) -> (f64, f64) {
        let latencies = &self.model.family.timing.latencies;
        let [l2, infinity_cache, vram] =
            [latencies.l2, latencies.infinity_cache, latencies.vram].map(|cycles| cycles as f64);
        let [cached, uncached] =
            [observed.duration.cached, observed.duration.uncached].map(|cycles| cycles as f64);
        let trips = (uncached - cached) / (vram - l2);
        // A trip is as long as the farthest of the loads that a wave has in flight together.
        let loads = (observed.l2_loads as f64 / f64::from(self.config.waves) / trips).max(1.0);
        let [past_l2, past_both] = misses.map(|misses| {
            let share = misses.reads as f64 / (observed.l2_lines_loaded as f64 * scale).max(1.0);
            1.0 - (1.0 - share.min(1.0)).powf(loads)
        });
        let further = past_l2 * (infinity_cache - l2) + past_both * (vram - infinity_cache);
        (cached + trips * further, trips)
    }
}

/// The bytes a second of one lane of PCIe 4.0.
const PCIE_LANE: f64 = 16e9 * 128.0 / 130.0 / 8.0;

/// How long so many groups take together, if each takes `alone` by itself, and for `busy` of that
/// needs a unit that they share. This is mean value analysis of a closed queue: a group that comes
/// to the unit finds there the queue that the others would make without it.
fn round(groups: u64, alone: f64, busy: f64) -> f64 {
    let elsewhere = (alone - busy).max(0.0);
    let (mut queue, mut time) = (0.0, 0.0);
    for present in 1..=groups {
        let at_unit = busy * (1.0 + queue);
        time = elsewhere + at_unit;
        queue = present as f64 * at_unit / time;
    }
    time
}
