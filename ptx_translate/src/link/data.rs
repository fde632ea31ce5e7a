//! Lays a module's `.global` and `.const` variables out in its two blocks.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Index, Symbol, VariableInfo};
use crate::abi::{Block, Placement};
use crate::ast::{Initializer, Linkage, Space, Variable};
use crate::error::{Error, Result, demangle};
use crate::limits;

/// Initial values closer together than this are uploaded as one piece.
const MAX_GAP: u64 = 4096;
/// Programs read a `char` array through wider pointers, and NVIDIA's layout lets them.
const MIN_ARRAY_ALIGNMENT: u32 = 16;

/// How to make one [`Block`]: allocate it, zero it, and copy in its [`Self::contents`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BlockImage {
    /// 0 if the block is not needed.
    pub size: u64,
    pub align: u32,
    segments: Vec<Segment>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Segment {
    offset: u64,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
}

/// Puts some `bytes` of an address at `offset` in a segment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Relocation {
    offset: usize,
    bytes: Range<u8>,
    /// The block whose address is added to `value`; none for a function.
    base: Option<Block>,
    value: u64,
}

impl BlockImage {
    /// The offsets and bytes of the initialised parts, once both blocks have addresses.
    pub fn contents(&self, data: u64, managed: u64) -> impl Iterator<Item = (u64, Vec<u8>)> {
        self.segments.iter().map(move |segment| {
            let mut bytes = segment.bytes.clone();
            for relocation in &segment.relocations {
                let base = match relocation.base {
                    Some(Block::Data) => data,
                    Some(Block::Managed) => managed,
                    None => 0,
                };
                let address = base.wrapping_add(relocation.value).to_le_bytes();
                let part = &address[relocation.bytes.start.into()..relocation.bytes.end.into()];
                bytes[relocation.offset..][..part.len()].copy_from_slice(part);
            }
            (segment.offset, bytes)
        })
    }

    fn allocate(&mut self, variable: &Variable) -> Result<u64> {
        let least = if variable.dimensions.is_empty() { 1 } else { MIN_ARRAY_ALIGNMENT };
        let align = variable.alignment().max(least);
        let offset = self.size.next_multiple_of(align.into());
        self.size = offset + variable.size().max(1);
        self.align = self.align.max(align);
        if self.size > limits::VARIABLE_BYTES {
            return Err(Error::limit("the module's variables exceed 1 TiB").at(variable.span));
        }
        Ok(offset)
    }

    /// Adds the next variable's value. Its relocations count from its own start.
    fn initialize(&mut self, mut value: Segment) {
        let ends = value.relocations.iter().map(|it| it.offset + it.bytes.len());
        value.bytes.resize(ends.fold(value.bytes.len(), usize::max), 0);
        match self.segments.last_mut() {
            _ if value.bytes.is_empty() => {}
            Some(last) if value.offset <= last.offset + last.bytes.len() as u64 + MAX_GAP => {
                let start = (value.offset - last.offset) as usize;
                last.bytes.resize(start, 0);
                last.bytes.append(&mut value.bytes);
                let moved = |it: Relocation| Relocation { offset: start + it.offset, ..it };
                last.relocations.extend(value.relocations.into_iter().map(moved));
            }
            _ => self.segments.push(value),
        }
    }
}

impl Index {
    /// Enters the variables as symbols. The functions must be there already.
    pub(super) fn lay_out(&mut self, mut variables: Vec<Variable>) -> Result<()> {
        // `.const` memory is one range, so that `isspacep` can tell it.
        variables.sort_by_key(|variable| variable.space != Space::Const);
        let mut initial_values = Vec::new();
        for mut variable in variables {
            let initializer = variable.initializer.take();
            let placement = self.place(&variable)?;
            initial_values.extend(placement.zip(initializer).map(|value| (value, variable.span)));
            self.symbols.insert(variable.name.clone(), Symbol::Variable(variable, placement));
        }
        for ((placement, initializer), span) in initial_values {
            let value = self.segment(placement.offset, initializer).map_err(|it| it.at(span))?;
            self.block(placement.block).initialize(value);
        }
        Ok(())
    }

    /// Where the `.const` variables, with which the data block starts, end.
    pub(super) fn constant_bytes(&self) -> u64 {
        let constants = self.variables.iter().filter(|variable| variable.space == Space::Const);
        constants.map(|variable| variable.placement.offset + variable.size).max().unwrap_or(0)
    }

    fn block(&mut self, block: Block) -> &mut BlockImage {
        match block {
            Block::Data => &mut self.data,
            Block::Managed => &mut self.managed,
        }
    }

    fn place(&mut self, variable: &Variable) -> Result<Option<Placement>> {
        let Variable { space, ty, .. } = *variable;
        if !matches!(space, Space::Global | Space::Const) || variable.linkage == Linkage::Extern {
            return Ok(None);
        }
        let block = if variable.managed { Block::Managed } else { Block::Data };
        let placement = Placement { block, offset: self.block(block).allocate(variable)? };
        let (name, size) = (variable.name.clone(), variable.size());
        self.const_size += if space == Space::Const { size } else { 0 };
        self.variables.push(VariableInfo { name, placement, size, space, ty });
        Ok(Some(placement))
    }

    fn segment(&mut self, offset: u64, initializer: Initializer) -> Result<Segment> {
        let mut relocations = Vec::new();
        for address in initializer.addresses {
            let (base, value) = match self.symbols.get_mut(&address.name) {
                Some(Symbol::Variable(_, Some(target))) => (Some(target.block), target.offset),
                Some(Symbol::Function { address, in_data, .. }) => {
                    *in_data = true;
                    (None, *address)
                }
                _ => {
                    let name = demangle(&address.name);
                    return Err(Error::invalid(format!(
                        "`{name}` is not a function, nor a `.global` or `.const` variable, of this module"
                    )));
                }
            };
            let (offset, value) =
                (address.offset as usize, value.wrapping_add_signed(address.addend));
            relocations.push(Relocation { offset, bytes: address.bytes, base, value });
        }
        Ok(Segment { offset, bytes: initializer.bytes, relocations })
    }
}
