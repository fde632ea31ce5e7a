//! The interface to a family's hazards: pairs of instructions that must not come too close.

use std::any::Any;
use std::hash::{Hash, Hasher};

use crate::isa::inst::Inst;

/// What a family remembers of a wave's last few instructions.
///
/// Each distinct value is judged and cached apart, so it should forget whatever no longer matters.
pub trait Hazards: Clone + Default + Eq + Hash + Send + Sync + 'static {
    /// Checks the next instruction, and records it. The error says what the hazard is.
    fn admit(&mut self, inst: &Inst) -> Result<(), &'static str>;
}

/// A family may take its hazards from several sets.
impl<A: Hazards, B: Hazards> Hazards for (A, B) {
    fn admit(&mut self, inst: &Inst) -> Result<(), &'static str> {
        Hazards::admit(&mut self.0, inst).and_then(|()| Hazards::admit(&mut self.1, inst))
    }
}

/// The [`Hazards`] of any family, as a value that can be copied, compared and hashed.
pub struct HazardState(Box<dyn AnyHazards>);

impl HazardState {
    pub fn new<H: Hazards>() -> HazardState {
        HazardState(Box::new(H::default()))
    }

    pub fn admit(&mut self, inst: &Inst) -> Result<(), &'static str> {
        self.0.admit(inst)
    }
}

/// [`Hazards`] in a form that can stand behind `dyn`.
trait AnyHazards: Any + Send + Sync {
    fn admit(&mut self, inst: &Inst) -> Result<(), &'static str>;
    fn boxed(&self) -> Box<dyn AnyHazards>;
    fn equals(&self, other: &dyn Any) -> bool;
    fn hash_into(&self, state: &mut dyn Hasher);
}

impl<H: Hazards> AnyHazards for H {
    fn admit(&mut self, inst: &Inst) -> Result<(), &'static str> {
        Hazards::admit(self, inst)
    }

    fn boxed(&self) -> Box<dyn AnyHazards> {
        Box::new(self.clone())
    }

    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn hash_into(&self, mut state: &mut dyn Hasher) {
        self.hash(&mut state);
    }
}

impl Clone for HazardState {
    fn clone(&self) -> HazardState {
        HazardState(self.0.boxed())
    }
}

impl PartialEq for HazardState {
    fn eq(&self, other: &HazardState) -> bool {
        self.0.equals(&*other.0)
    }
}

impl Eq for HazardState {}

impl Hash for HazardState {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash_into(state);
    }
}
