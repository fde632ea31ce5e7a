//! A work-group: waves that share LDS and a barrier.

use std::sync::Arc;

use super::{Config, Counts, Fault, FaultKind, Host};

/// Decoded code, shared by all work-groups of a GPU.
#[derive(Default)]
pub struct CodeCache {}

/// Why [`WorkGroup::run`] returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Every wave has ended.
    Done,
    /// The budget is spent.
    Running,
    /// Every wave that could run executed `s_sleep`: the group is waiting for someone else.
    Sleeping,
}

/// A work-group. Reuse one: [`start`](Self::start) keeps its allocations.
#[derive(Default)]
pub struct WorkGroup {
    entry: u64,
}

impl WorkGroup {
    /// Begins a new group, with junk in registers and LDS and all lanes active.
    pub fn start(&mut self, config: &Config, _code: &Arc<CodeCache>) {
        self.entry = config.entry;
    }

    /// Sets consecutive SGPRs of a wave.
    pub fn set_sgprs(&mut self, _wave: u32, _first: u32, _values: &[u32]) {}

    /// Sets a VGPR of a wave, one value per lane from lane 0.
    pub fn set_vgpr(&mut self, _wave: u32, _register: u32, _lanes: &[u32]) {}

    /// Sets a wave's active lanes.
    pub fn set_exec(&mut self, _wave: u32, _mask: u64) {}

    /// Runs about `budget` wave-instructions.
    pub fn run(&mut self, _host: &dyn Host, _budget: u64) -> Result<Progress, Fault> {
        let kind = FaultKind::UnknownInstruction;
        Err(Fault { kind, pc: self.entry, wave: 0, instruction: String::new() })
    }

    /// What has been executed since the last call, over any number of groups.
    pub fn take_counts(&mut self) -> Counts {
        Counts::default()
    }
}
