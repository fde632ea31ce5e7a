//! The `.global` and `.const` variables of the open blocks, and their module-scope names.

use std::collections::HashMap;

#[derive(Default)]
pub struct Hoisted {
    /// The names as written, in the order of their declarations.
    declared: Vec<String>,
    /// For each of those, the innermost declaration is last.
    unique: HashMap<String, Vec<String>>,
}

impl Hoisted {
    pub fn declare(&mut self, written: String, unique: String) {
        self.declared.push(written.clone());
        self.unique.entry(written).or_default().push(unique);
    }

    pub fn find(&self, written: &str) -> Option<&String> {
        self.unique.get(written)?.last()
    }

    pub fn count(&self) -> usize {
        self.declared.len()
    }

    /// Forgets all but the first `count` declarations.
    pub fn truncate(&mut self, count: usize) {
        for written in self.declared.drain(count..) {
            self.unique.get_mut(&written).and_then(Vec::pop);
        }
    }
}
