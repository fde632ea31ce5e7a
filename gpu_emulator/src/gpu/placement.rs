//! Which processor a group runs on: a work-group processor (WGP), or on GCN a CU.
//!
//! Only a wave that reads its hardware id can tell, so a group is given its place when one asks.

use parking_lot::Mutex;

use crate::family::Model;
use crate::isa::{Options, Position};

/// One GPU's processors, in the order in which its dispatcher goes round them.
pub struct Processors(Mutex<Loads>);

struct Loads {
    /// The shares that placed groups hold on each processor.
    held: Vec<u64>,
    next: usize,
}

/// A group's hold on a processor.
pub struct Place {
    processors: &'static Processors,
    index: usize,
    share: u64,
}

impl Processors {
    pub fn new(model: &Model) -> Processors {
        Processors(Mutex::new(Loads { held: vec![0; model.processors() as usize], next: 0 }))
    }

    /// Takes a share of the next processor among those with most room.
    pub fn place(&'static self, share: u64) -> Place {
        let Loads { held, next } = &mut *self.0.lock();
        let in_turn = (*next..held.len()).chain(0..*next);
        let index = in_turn.min_by_key(|&index| held[index]).unwrap_or_default();
        held[index] += share;
        *next = index + 1;
        Place { processors: self, index, share }
    }
}

impl Place {
    pub fn position(&self, model: &Model, options: &Options) -> Position {
        let (index, engines) = (self.index as u32, model.shader_engines);
        let arrays = engines * model.arrays_per_engine();
        let (array, rank) = (index % arrays, index / arrays);
        // Each die has its own defects, so the gap differs from one array to the next.
        let fused_off = options.seed.wrapping_add(array) % (model.processors() / arrays);
        let processor = rank + u32::from(options.harvested && rank >= fused_off);
        Position { engine: array % engines, array: array / engines, processor }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.processors.0.lock().held[self.index] -= self.share;
    }
}
