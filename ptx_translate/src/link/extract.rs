//! Parses one kernel, and all that it reaches, out of a module.

use std::collections::{BTreeMap, BTreeSet};

use super::check::undefined;
use super::names::Uses;
use super::{Index, Symbol, quoted, services};
use crate::abi::{KernelInput, ModuleFunction, ModuleVariable, Services};
use crate::ast::{Function, Space};
use crate::error::{Error, Result};

/// The walk over what a kernel reaches.
struct Reach<'a> {
    index: &'a Index,
    texts: &'a [&'a [u8]],
    /// The functions found so far, each with whether it may run: one that is only pointed to by a
    /// kernel without indirect calls cannot.
    wanted: BTreeMap<&'a str, bool>,
    unparsed: Vec<&'a str>,
    calls_indirectly: bool,
    uses_textures: bool,
    services: Services,
    variables: BTreeMap<String, ModuleVariable>,
}

impl Index {
    pub fn extract(&self, texts: &[&[u8]], kernel: &str) -> Result<KernelInput> {
        self.reach(texts, kernel).map_err(|error| quoted(error, texts).in_kernel(kernel))
    }

    fn reach(&self, texts: &[&[u8]], name: &str) -> Result<KernelInput> {
        let info = self.kernel(name).ok_or_else(|| Error::invalid("there is no such kernel"))?;
        let mut reach = Reach {
            index: self,
            texts,
            wanted: BTreeMap::new(),
            unparsed: Vec::new(),
            calls_indirectly: false,
            uses_textures: false,
            services: Services::default(),
            variables: BTreeMap::new(),
        };
        let mut kernel = reach.visit(name)?.function;
        let mut functions = BTreeMap::new();
        reach.visit_all(&mut functions)?;
        if reach.calls_indirectly {
            let targets = self.address_taken(texts);
            targets.iter().for_each(|target| reach.want(target, true));
            reach.visit_all(&mut functions)?;
            for (name, function) in &mut functions {
                function.address_taken = targets.contains(name.as_str());
            }
        }
        if functions.contains_key(services::ERROR_SLOT) {
            services::call_first(&mut kernel, services::CLEAR_ERROR);
            reach.want(services::CLEAR_ERROR, true);
            reach.visit_all(&mut functions)?;
        }
        for (name, _) in std::mem::take(&mut reach.wanted).into_iter().filter(|&(_, runs)| !runs) {
            let mut declaration = reach.parse(name)?;
            declaration.function.body = None;
            functions.insert(name.to_owned(), declaration);
        }
        let (header, params) = (info.header, info.params.clone());
        Ok(KernelInput {
            header,
            kernel,
            params,
            functions,
            variables: reach.variables,
            services: reach.services,
            constant_bytes: self.constant_bytes(),
            uses_textures: reach.uses_textures,
            facts: Default::default(),
        })
    }

    /// The `.func`s that an indirect call could reach. A pointer can come from any other kernel of
    /// the module, so this parses every body.
    fn address_taken(&self, texts: &[&[u8]]) -> BTreeSet<&str> {
        let mut taken = BTreeSet::new();
        for (_, location) in self.definitions() {
            // A function that does not parse never runs, so it makes no pointers.
            if let Ok(function) = self.parse_function(texts, location) {
                let values = Uses::of(&function).names.into_iter().filter(|it| !it.called);
                taken.extend(values.map(|it| it.name.to_owned()));
            }
        }
        let is_target = |(name, symbol): &(&String, &Symbol)| {
            let Symbol::Function { in_data, defined, .. } = **symbol else { return false };
            (in_data || taken.contains(*name))
                && (defined || services::find(name).is_some())
                && self.kernel(name).is_none()
        };
        self.symbols.iter().filter(is_target).map(|(name, _)| name.as_str()).collect()
    }
}

impl<'a> Reach<'a> {
    fn want(&mut self, name: &'a str, runs: bool) {
        let known_to_run = self.wanted.entry(name).or_insert(false);
        if runs && !std::mem::replace(known_to_run, true) {
            self.unparsed.push(name);
        }
    }

    fn visit_all(&mut self, functions: &mut BTreeMap<String, ModuleFunction>) -> Result<()> {
        while let Some(name) = self.unparsed.pop() {
            functions.insert(name.to_owned(), self.visit(name)?);
        }
        Ok(())
    }

    /// A function of the module, or a service routine.
    fn parse(&mut self, name: &str) -> Result<ModuleFunction> {
        let (location, address, defined) = match self.index.symbols.get(name) {
            Some(&Symbol::Function { location, address, defined, .. }) => {
                (Some(location), address, defined)
            }
            _ => (None, 0, false),
        };
        let routine = services::link(name, defined, &mut self.services);
        let function = routine.or_else(|| Some(self.index.parse_function(self.texts, location?)));
        let function =
            function.ok_or_else(|| Error::internal(format!("no function `{name}`")))??;
        let function = Function { name: name.to_owned(), ..function };
        Ok(ModuleFunction { function, address, address_taken: false })
    }

    /// Parses a function and notes what it uses.
    fn visit(&mut self, name: &str) -> Result<ModuleFunction> {
        let parsed = self.parse(name)?;
        let uses = Uses::of(&parsed.function);
        self.uses_textures |= uses.has_textures;
        self.calls_indirectly |= uses.calls_indirectly;
        for it in uses.names {
            // Lowering makes such a call a trap.
            if it.called && services::check_call(it.name).is_err() {
                continue;
            }
            match self.index.symbols.get_key_value(it.name) {
                Some((name, Symbol::Function { .. })) => self.want(name, it.called),
                Some((name, Symbol::Variable(variable, placement))) => {
                    if placement.is_none() && matches!(variable.space, Space::Global | Space::Const)
                    {
                        return Err(undefined(name).at(it.span));
                    }
                    let (variable, placement) = (variable.clone(), *placement);
                    self.variables.insert(name.clone(), ModuleVariable { variable, placement });
                }
                None if it.called => {
                    services::find(it.name).into_iter().for_each(|routine| self.want(routine, true))
                }
                // A special register, or an error that lowering reports.
                None => {}
            }
        }
        Ok(parsed)
    }
}
