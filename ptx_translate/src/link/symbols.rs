//! Symbol resolution: picks one definition for each name, and renames private ones that clash.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::ast::{Function, Linkage, Variable};
use crate::error::{Error, Result, Span, demangle};
use crate::parse::{Location, Outline, Renames};

/// A module's symbols, in source order, under unique names.
pub(super) struct Linked {
    pub functions: Vec<(Function, Location)>,
    pub variables: Vec<Variable>,
    pub renames: Vec<Renames>,
}

enum Item {
    Function(Function, Location),
    Variable(Variable),
}

/// Of two items with one name, the greater wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Declaration,
    /// With its size: the largest `.common` variable wins.
    Common(u64),
    Weak,
    Definition,
}

impl Item {
    fn facts(&self) -> (Linkage, Span) {
        match self {
            Self::Function(function, _) => (function.linkage, function.span),
            Self::Variable(variable) => (variable.linkage, variable.span),
        }
    }

    fn strength(&self) -> Strength {
        match (self, self.facts().0) {
            (Self::Function(Function { body: None, .. }, _), _) => Strength::Declaration,
            (Self::Variable(_), Linkage::Extern) => Strength::Declaration,
            (Self::Variable(variable), Linkage::Common) => Strength::Common(variable.size()),
            (_, Linkage::Weak) => Strength::Weak,
            _ => Strength::Definition,
        }
    }

    fn is_private(&self) -> bool {
        self.facts().0 == Linkage::Local && self.strength() == Strength::Definition
    }
}

type Table = BTreeMap<String, Item>;

fn merge(table: &mut Table, name: String, item: Item) -> Result<()> {
    let mut slot = match table.entry(name) {
        Entry::Vacant(slot) => {
            slot.insert(item);
            return Ok(());
        }
        Entry::Occupied(slot) => slot,
    };
    let (old, new) = (slot.get().strength(), item.strength());
    let problem = if std::mem::discriminant(slot.get()) != std::mem::discriminant(&item) {
        "is both a function and a variable"
    } else if old == Strength::Definition && new == Strength::Definition {
        "is defined twice"
    } else {
        if new > old {
            slot.insert(item);
        }
        return Ok(());
    };
    Err(Error::invalid(format!("`{}` {problem}", demangle(slot.key()))).at(item.facts().1))
}

pub(super) fn resolve(outlines: Vec<Outline>) -> Result<Linked> {
    let mut renames = vec![Renames::new(); outlines.len()];
    let (mut table, mut private, mut aliases) = (Table::new(), Vec::new(), Vec::new());
    for (unit, outline) in outlines.into_iter().enumerate() {
        let mut own = Table::new();
        for (function, location) in outline.functions {
            merge(&mut own, function.name.clone(), Item::Function(function, location))?;
        }
        for variable in outline.variables {
            merge(&mut own, variable.name.clone(), Item::Variable(variable))?;
        }
        for (alias, target) in outline.aliases {
            let is_private = own.get(&alias).is_none_or(|item| item.facts().0 == Linkage::Local);
            aliases.push((unit, alias, target, is_private));
        }
        for (name, item) in own {
            if item.is_private() {
                private.push((unit, name, item));
            } else {
                merge(&mut table, name, item)?;
            }
        }
    }
    for (unit, name, item) in private {
        let mut unique = name.clone();
        while table.contains_key(&unique) {
            unique = format!("{unique}${unit}");
        }
        if unique != name {
            renames[unit].insert(name, unique.clone());
        }
        table.insert(unique, item);
    }
    for (unit, alias, target, is_private) in aliases {
        let target = renames[unit].get(&target).cloned().unwrap_or(target);
        let seen_by = if is_private { unit..unit + 1 } else { 0..renames.len() };
        for renames in &mut renames[seen_by] {
            renames.entry(alias.clone()).or_insert_with(|| target.clone());
        }
    }
    Ok(in_source_order(table, renames))
}

fn in_source_order(table: Table, renames: Vec<Renames>) -> Linked {
    let mut items: Vec<_> = table.into_iter().collect();
    items.sort_by_key(|(_, item)| {
        let Span { unit, line, column } = item.facts().1;
        (unit, line, column)
    });
    let mut linked = Linked { functions: Vec::new(), variables: Vec::new(), renames };
    for (name, item) in items {
        match item {
            Item::Function(function, location) => {
                linked.functions.push((Function { name, ..function }, location));
            }
            Item::Variable(mut variable) => {
                let renames = &linked.renames[variable.span.unit as usize];
                for address in variable.initializer.iter_mut().flat_map(|it| &mut it.addresses) {
                    if let Some(renamed) = renames.get(&address.name) {
                        address.name.clone_from(renamed);
                    }
                }
                linked.variables.push(Variable { name, ..variable });
            }
        }
    }
    linked
}
