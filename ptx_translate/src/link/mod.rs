//! Links a module's PTX texts, without parsing their function bodies, into an [`Index`]: all that
//! the driver needs before a launch, and where to find the rest.

mod check;
mod data;
mod extract;
mod names;
mod services;
mod symbols;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::data::BlockImage;
pub(crate) use self::services::{TRAP as TRAP_ROUTINE, UNIT as SERVICES_UNIT, check_call};
use crate::abi::{self, BlockShape, KernelInput, ParamLayout, Placement, Variant};
use crate::ast::{Function, Header, Space, Tuning, Type, Variable};
use crate::error::{Error, Result};
use crate::limits;
use crate::parse::{self, Location, Renames};

/// A linked module. It holds no PTX: methods that need the `texts` must get those that built it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// Sorted by name.
    pub kernels: Vec<KernelInfo>,
    /// The `.global` and `.const` variables, sorted by name.
    pub variables: Vec<VariableInfo>,
    pub data: BlockImage,
    pub managed: BlockImage,
    /// The bytes of all `.const` variables.
    pub const_size: u64,
    symbols: BTreeMap<String, Symbol>,
    /// For each text, the names that linking changed.
    renames: Vec<Renames>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelInfo {
    pub name: String,
    /// The value of a pointer to it.
    pub address: u64,
    pub params: ParamLayout,
    pub tuning: Tuning,
    pub header: Header,
}

impl KernelInfo {
    /// A kernel of which only the name is known.
    pub fn unknown(name: &str) -> Self {
        let (params, tuning) = Default::default();
        Self {
            name: name.into(),
            address: 0,
            params,
            tuning,
            header: Header { version: (0, 0), target: 0 },
        }
    }

    /// The most threads that a block of this kernel may have.
    #[inline]
    pub fn max_threads(&self) -> u32 {
        let declared = self.tuning.required_threads.or(self.tuning.max_threads);
        let declared = declared.map_or(u32::MAX, |shape| BlockShape::Exact(shape).max_threads());
        declared.min(BlockShape::MAX_THREADS)
    }

    /// The variant for blocks of a shape, or with `None` for every block that the kernel allows.
    pub fn variant_for(&self, block: Option<[u32; 3]>) -> Variant {
        let exact = block.or(self.tuning.required_threads).map(BlockShape::Exact);
        Variant::new(exact.unwrap_or(BlockShape::AtMost(self.max_threads())))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariableInfo {
    pub name: String,
    pub placement: Placement,
    pub size: u64,
    pub space: Space,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Symbol {
    Function {
        location: Location,
        address: u64,
        defined: bool,
        /// Whether an initialiser holds its address.
        in_data: bool,
    },
    /// A `.global` or `.const` variable with no placement is one that nothing defines.
    Variable(Variable, Option<Placement>),
}

impl Index {
    pub fn build(texts: &[&[u8]]) -> Result<Self> {
        Self::link(texts).map_err(|error| quoted(error, texts))
    }

    fn link(texts: &[&[u8]]) -> Result<Self> {
        limits::check_text_size(texts.iter().map(|text| text.len() as u64).sum())?;
        let outlines = (0..).zip(texts).map(|(unit, text)| parse::outline(text, unit));
        let outlines = outlines.collect::<Result<Vec<_>>>()?;
        let headers: Vec<Header> = outlines.iter().map(|outline| outline.header).collect();
        let linked = symbols::resolve(outlines)?;
        let mut index = Self { renames: linked.renames, ..Self::default() };
        for (number, (function, location)) in linked.functions.into_iter().enumerate() {
            let defined = function.body.is_some();
            let mut address = abi::function_address(number);
            if function.is_kernel && defined {
                let kernel = kernel_info(&function, number, headers[location.span.unit as usize])?;
                address = kernel.address;
                index.kernels.push(kernel);
            }
            let symbol = Symbol::Function { location, address, defined, in_data: false };
            index.symbols.insert(function.name, symbol);
        }
        index.lay_out(linked.variables)?;
        index.kernels.sort_by(|a, b| a.name.cmp(&b.name));
        index.variables.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(index)
    }

    pub fn kernel(&self, name: &str) -> Option<&KernelInfo> {
        let found = self.kernels.binary_search_by(|kernel| kernel.name.as_str().cmp(name));
        Some(&self.kernels[found.ok()?])
    }

    /// The kernel that a function pointer names.
    pub fn kernel_at(&self, address: u64) -> Option<&KernelInfo> {
        self.kernels.iter().find(|kernel| kernel.address == address)
    }

    pub fn variable(&self, name: &str) -> Option<&VariableInfo> {
        let found = self.variables.binary_search_by(|variable| variable.name.as_str().cmp(name));
        Some(&self.variables[found.ok()?])
    }

    fn parse_function(&self, texts: &[&[u8]], location: Location) -> Result<Function> {
        let unit = location.span.unit as usize;
        let (text, renames) = (texts.get(unit).zip(self.renames.get(unit)))
            .ok_or_else(|| Error::internal("the index belongs to another module"))?;
        parse::function(text, location, renames)
    }

    /// The names of the functions with bodies, and where they are.
    fn definitions(&self) -> impl Iterator<Item = (&str, Location)> {
        self.symbols.iter().filter_map(|(name, symbol)| match *symbol {
            Symbol::Function { location, defined: true, .. } => Some((name.as_str(), location)),
            _ => None,
        })
    }
}

fn kernel_info(kernel: &Function, number: usize, header: Header) -> Result<KernelInfo> {
    let params = ParamLayout::of(&kernel.signature.params).ok_or_else(|| {
        let message = format!("its parameters have more than {} bytes", ParamLayout::MAX_SIZE);
        Error::limit(message).at(kernel.span).in_kernel(&kernel.name)
    })?;
    let (name, tuning) = (kernel.name.clone(), kernel.tuning);
    let info = KernelInfo { name, address: 0, params, tuning, header };
    Ok(KernelInfo {
        address: abi::kernel_address(number, info.max_threads(), &info.params),
        ..info
    })
}

/// Adds to an error the line of `texts` that it points at.
pub fn quoted(error: Error, texts: &[&[u8]]) -> Error {
    match error.span().and_then(|span| texts.get(span.unit as usize)) {
        Some(text) => error.quoting(text),
        None => error,
    }
}

/// One kernel of a module that is a single text, ready for [`crate::pipeline`].
pub fn kernel_of(text: &str, kernel: &str) -> Result<KernelInput> {
    let texts = [text.as_bytes()];
    Index::build(&texts)?.extract(&texts, kernel)
}
