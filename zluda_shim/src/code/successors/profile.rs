//! Finds the values that stay the same over a kernel's launches, and says when they have been used
//! enough to repay a compilation.
//!
//! Launches with the same readings form a group. When there are too many groups, the probes that
//! vary most are given up until there are few enough. So a kernel that serves a few shapes gets code
//! for each, and a counter among its parameters is soon ignored. Nothing here depends on time.

use kernel_compiler::abi::{Facts, Probe, Reading};

const MOST_GROUPS: usize = 4;
/// A group is hot once its launches have had this many threads.
const HOT: u64 = 1 << 23;
/// What one launch counts as, so that it takes between 32 and 4,096 of them.
const LEAST_HEAT: u64 = HOT / 4096;
const MOST_HEAT: u64 = HOT / 32;

pub struct Profile {
    probes: Vec<Probe>,
    groups: Vec<Group>,
}

struct Group {
    /// One for each probe.
    readings: Vec<Reading>,
    heat: u64,
}

impl Profile {
    pub fn new(probes: Vec<Probe>) -> Self {
        Self { probes, groups: Vec::new() }
    }

    /// Counts a launch. If that makes its group hot, gives what the group's launches have in common.
    #[inline]
    pub fn note(&mut self, parameters: &[u8], grid: [u32; 3], threads: u64) -> Option<Facts> {
        loop {
            let readings = || self.probes.iter().map(|probe| probe.read(parameters, grid));
            let is_own = |group: &&mut Group| readings().eq(group.readings.iter().copied());
            let Some(group) = self.groups.iter_mut().find(is_own) else {
                self.add(readings().collect());
                continue;
            };
            group.heat += threads.clamp(LEAST_HEAT, MOST_HEAT);
            if group.heat < HOT {
                return None;
            }
            group.heat = 0;
            return Some(Facts(self.probes.iter().copied().zip(readings()).collect()));
        }
    }

    #[cold]
    fn add(&mut self, readings: Vec<Reading>) {
        self.groups.push(Group { readings, heat: 0 });
        while self.groups.len() > MOST_GROUPS
            && let Some(restless) = (0..self.probes.len()).max_by_key(|&at| self.variety(at))
        {
            self.probes.remove(restless);
            for mut group in std::mem::take(&mut self.groups) {
                group.readings.remove(restless);
                match self.groups.iter_mut().find(|other| other.readings == group.readings) {
                    Some(other) => other.heat += group.heat,
                    None => self.groups.push(group),
                }
            }
        }
    }

    /// How many different readings a probe has had.
    fn variety(&self, probe: usize) -> usize {
        let reading = |group: usize| self.groups[group].readings[probe];
        let is_new = |&group: &usize| (0..group).all(|earlier| reading(earlier) != reading(group));
        (0..self.groups.len()).filter(is_new).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROBES: [Probe; 2] =
        [Probe::Parameter { offset: 0, bytes: 4 }, Probe::Parameter { offset: 4, bytes: 4 }];

    /// The numbers of the launches that made a group hot, each with the values that it kept.
    fn hot(
        launches: u32,
        threads: u64,
        words: impl Fn(u32) -> [u32; 2],
    ) -> Vec<(u32, Vec<Reading>)> {
        let mut profile = Profile::new(PROBES.into());
        let note = |launch| {
            let parameters = words(launch).map(u32::to_le_bytes);
            let facts = profile.note(parameters.as_flattened(), [1; 3], threads)?;
            Some((launch, facts.0.into_iter().map(|(_, reading)| reading).collect()))
        };
        (1..=launches).filter_map(note).collect()
    }

    #[test]
    fn it_takes_both_launches_and_threads() {
        let both = vec![Reading::Is(7), Reading::Is(8)];
        assert_eq!(hot(32, u64::MAX, |_| [7, 8]), [(32, both.clone())]);
        assert_eq!(hot(128, 1 << 16, |_| [7, 8]), [(128, both.clone())]);
        assert_eq!(hot(4096, 1, |_| [7, 8]), [(4096, both)]);
    }

    #[test]
    fn a_counter_is_given_up_and_a_few_shapes_are_kept_apart() {
        let shapes = hot(96, u64::MAX, |launch| [launch % 3, launch]);
        let expected = [(94, 1), (95, 2), (96, 0)].map(|(at, it)| (at, vec![Reading::Is(it)]));
        assert_eq!(shapes, expected);
        assert_eq!(hot(32, u64::MAX, |launch| [launch, launch * 3]), [(32, vec![])]);
    }
}
