//! A decoded instruction of the texture unit: the registers that it uses, and its text.

use std::ops::Range;

use super::descriptor::Shape;
use crate::isa::disassemble::scalar_name;

/// Where a sample's level of detail comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lod {
    Zero,
    Given,
    Gradients,
    /// Gradients given as halves.
    HalfGradients,
    /// The differences between the coordinates of each four lanes.
    Neighbours,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Load { mip: bool },
    Store { mip: bool },
    Describe,
    Sample { lod: Lod, offset: bool, gather: bool },
    Buffer { store: bool, channels: u8, d16: bool },
}

/// An offset, six gradients and three coordinates.
pub(super) const MAX_ADDRESSES: usize = 10;

#[derive(Clone, Copy)]
pub struct Instruction {
    pub kind: Kind,
    pub shape: Shape,
    /// Present if the image's descriptor gives the shape, which until then counts as a line. It
    /// says whether the addresses include a layer.
    pub declares_layers: Option<bool>,
    /// The channels that are loaded or stored; for a gather, the one that is gathered.
    pub mask: u32,
    pub data: u32,
    /// The VGPRs of the addresses. The first `address_count` are in use.
    pub addresses: [u8; MAX_ADDRESSES],
    pub address_count: usize,
    /// How many registers the encoding names, if the addresses need not be consecutive.
    pub named_addresses: Option<usize>,
    pub resource: u32,
    /// The sampler's first register, or the operand that is a buffer's scalar offset.
    pub scalar: u32,
    pub offset: u32,
    /// Whether a buffer's addresses include an index, and an offset.
    pub idxen: bool,
    pub offen: bool,
    pub unnormalized: bool,
    /// Whether the coordinates and the level have 16 bits.
    pub a16: bool,
    pub d16: bool,
}

impl Instruction {
    /// An instruction with these first registers, consecutive addresses and no options.
    pub fn new(kind: Kind, data: u32, address: u32, resource: u32) -> Instruction {
        Instruction {
            kind,
            shape: Shape::Line,
            declares_layers: None,
            mask: 0,
            data,
            addresses: std::array::from_fn(|index| (address + index as u32) as u8),
            address_count: 0,
            named_addresses: None,
            resource,
            scalar: 0,
            offset: 0,
            idxen: false,
            offen: false,
            unnormalized: false,
            a16: false,
            d16: false,
        }
    }

    /// How many registers the addresses take, given the kind, the shape and the options.
    pub fn count_addresses(&self) -> usize {
        let registers = |(count, packed): (usize, bool)| count.div_ceil(1 + usize::from(packed));
        self.address_runs().map(registers).iter().sum()
    }

    /// The instruction for an image of this shape, where its encoding leaves the shape open.
    pub(super) fn shaped(&self, image: Shape, layered: bool) -> Instruction {
        let shape = match image {
            Shape::Lines if !layered => Shape::Line,
            Shape::Planes if !layered => Shape::Plane,
            _ => image,
        };
        let shaped = Instruction { shape, declares_layers: None, ..*self };
        Instruction { address_count: shaped.count_addresses(), ..shaped }
    }

    /// The addresses in runs, each with its length and whether it has two to a register. A run
    /// starts a new register.
    pub(super) fn address_runs(&self) -> [(usize, bool); 4] {
        let (coordinates, none) = (self.shape.coordinates(), (0, false));
        let only = |count| [none, none, none, (count, self.a16)];
        match self.kind {
            Kind::Load { mip } | Kind::Store { mip } => only(coordinates + usize::from(mip)),
            Kind::Sample { lod, offset, .. } => {
                let gradient = match lod {
                    Lod::Gradients | Lod::HalfGradients => {
                        (self.shape.axes(), lod == Lod::HalfGradients)
                    }
                    Lod::Zero | Lod::Given | Lod::Neighbours => none,
                };
                let body = (coordinates + usize::from(lod == Lod::Given), self.a16);
                [(offset.into(), false), gradient, gradient, body]
            }
            Kind::Describe => only(1),
            Kind::Buffer { .. } => only(usize::from(self.idxen) + usize::from(self.offen)),
        }
    }

    pub fn is_store(&self) -> bool {
        matches!(self.kind, Kind::Store { .. } | Kind::Buffer { store: true, .. })
    }

    /// Whether it goes through the sampler, whose results may overtake those of other loads.
    pub fn samples(&self) -> bool {
        matches!(self.kind, Kind::Sample { .. })
    }

    pub fn gathers(&self) -> bool {
        matches!(self.kind, Kind::Sample { gather: true, .. })
    }

    /// The VGPRs that a load writes or a store reads.
    pub fn data_registers(&self) -> Range<u32> {
        let values = if self.gathers() { 4 } else { self.mask.count_ones() };
        self.data..self.data + if self.d16 { values.div_ceil(2) } else { values }
    }

    /// The VGPRs that hold the addresses.
    pub fn address_registers(&self) -> impl Iterator<Item = u32> + '_ {
        self.addresses[..self.address_count].iter().map(|&register| register.into())
    }

    /// The scalar operands that are read: the resource, and the sampler or the offset.
    pub fn scalar_operands(&self) -> [Range<u32>; 2] {
        let (resource, other) = match self.kind {
            Kind::Buffer { .. } => (4, 1),
            Kind::Sample { .. } => (8, 4),
            _ => (8, 0),
        };
        [self.resource..self.resource + resource, self.scalar..self.scalar + other]
    }

    fn address_text(&self) -> String {
        let consecutive = |index: usize| {
            let first = u32::from(self.addresses[index]);
            registers('v', first..first + (self.address_count - index) as u32)
        };
        match self.named_addresses {
            _ if self.address_count == 0 => "off".into(),
            None => consecutive(0),
            Some(named) => {
                let singles = self.addresses[..named - 1].iter().map(|first| format!("v{first}, "));
                format!("[{}{}]", singles.collect::<String>(), consecutive(named - 1))
            }
        }
    }
}

fn registers(file: char, range: Range<u32>) -> String {
    match range.len() {
        1 => format!("{file}{}", range.start),
        _ => format!("{file}[{}:{}]", range.start, range.end - 1),
    }
}

impl Instruction {
    /// What follows the mnemonic, as `llvm-objdump` writes it, given the text of the cache controls.
    pub fn text(&self, cache: &str) -> String {
        let [resource, other] = self.scalar_operands();
        let (data, resource) = (registers('v', self.data_registers()), registers('s', resource));
        let operands = format!("{data}, {}, {resource}", self.address_text());
        let option = |set: bool, text: &'static str| if set { text } else { "" };

        if let Kind::Buffer { .. } = self.kind {
            let scalar = match self.scalar as u8 {
                constant @ 128..=192 => (constant - 128).to_string(),
                _ => scalar_name(self.scalar as u8, 1),
            };
            let indexing = [option(self.idxen, " idxen"), option(self.offen, " offen")].concat();
            let offset =
                if self.offset == 0 { String::new() } else { format!(" offset:{}", self.offset) };
            return format!("{operands}, {scalar}{indexing}{offset}{cache}");
        }
        let sampler =
            if self.samples() { format!(", {}", registers('s', other)) } else { String::new() };
        let shape = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY"][self.shape as usize];
        let shape = format!(" dim:SQ_RSRC_IMG_{shape}");
        [
            format!("{operands}{sampler} dmask:{:#x}", self.mask).as_str(),
            if self.declares_layers.is_none() { &shape } else { "" },
            option(self.unnormalized, " unorm"),
            cache,
            option(self.a16, " a16"),
            option(self.declares_layers == Some(true), " da"),
            option(self.d16, " d16"),
        ]
        .concat()
    }
}
