//! Decodes and disassembles MIMG instructions, and the MUBUF instructions that convert a format.

use std::fmt;
use std::ops::Range;

use super::bits;
use super::descriptor::Shape;
use crate::isa::Generation;

/// Where a sample's level of detail comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lod {
    Zero,
    Given,
    Gradients,
    /// Gradients given as halves.
    HalfGradients,
    /// The differences between the coordinates of each four lanes.
    Neighbours,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Load { mip: bool },
    Store { mip: bool },
    Describe,
    Sample { lod: Lod, offset: bool, gather: bool },
    Buffer { store: bool, indexed: bool, offset: bool },
}

/// Names without `image_`, and opcodes on RDNA2 and RDNA3.
const IMAGE_OPCODES: &[(&str, [u32; 2], Operation)] = {
    use Lod::*;
    use Operation::*;
    const fn sample(lod: Lod, offset: bool) -> Operation {
        Sample { lod, offset, gather: false }
    }
    const fn gather(lod: Lod, offset: bool) -> Operation {
        Sample { lod, offset, gather: true }
    }
    &[
        ("load", [0x00, 0x00], Load { mip: false }),
        ("load_mip", [0x01, 0x01], Load { mip: true }),
        ("store", [0x08, 0x06], Store { mip: false }),
        ("store_mip", [0x09, 0x07], Store { mip: true }),
        ("get_resinfo", [0x0e, 0x17], Describe),
        ("sample", [0x20, 0x1b], sample(Neighbours, false)),
        ("sample_d", [0x22, 0x1c], sample(Gradients, false)),
        ("sample_l", [0x24, 0x1d], sample(Given, false)),
        ("sample_lz", [0x27, 0x1f], sample(Zero, false)),
        ("sample_o", [0x30, 0x25], sample(Neighbours, true)),
        ("sample_d_o", [0x32, 0x26], sample(Gradients, true)),
        ("sample_l_o", [0x34, 0x27], sample(Given, true)),
        ("sample_lz_o", [0x37, 0x29], sample(Zero, true)),
        ("sample_d_g16", [0xa2, 0x39], sample(HalfGradients, false)),
        ("sample_d_o_g16", [0xb2, 0x3b], sample(HalfGradients, true)),
        ("gather4", [0x40, 0x2f], gather(Neighbours, false)),
        ("gather4_l", [0x44, 0x30], gather(Given, false)),
        ("gather4_lz", [0x47, 0x32], gather(Zero, false)),
        ("gather4_lz_o", [0x57, 0x36], gather(Zero, true)),
    ]
};

/// An offset, six gradients and three coordinates.
pub(super) const MAX_ADDRESSES: usize = 10;

const MIMG: u32 = 0b111100;
const MUBUF: u32 = 0b111000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub(super) generation: Generation,
    pub(super) operation: Operation,
    name: &'static str,
    pub(super) shape: Shape,
    /// The channels that are loaded or stored; for a gather, the one that is gathered.
    pub(super) mask: u32,
    pub(super) data: u32,
    addresses: [u8; MAX_ADDRESSES],
    address_count: usize,
    /// How many registers the encoding names, if the addresses need not be consecutive.
    named_addresses: Option<usize>,
    pub(super) resource: u32,
    /// The sampler's first register, or the operand that is a buffer's scalar offset.
    pub(super) scalar: u32,
    pub(super) offset: u32,
    pub(super) unnormalized: bool,
    /// Whether the coordinates and the level have 16 bits.
    pub(super) a16: bool,
    pub(super) d16: bool,
    /// GLC, SLC and DLC.
    cache: [bool; 3],
    dwords: usize,
}

impl Instruction {
    /// `None` unless `words` begin with an instruction that the texture unit models.
    pub fn decode(generation: Generation, words: &[u32]) -> Option<Instruction> {
        let field = |first, count| bits(words, first, count);
        let common = Instruction {
            generation,
            operation: Operation::Describe,
            name: "",
            shape: Shape::Line,
            mask: 0,
            data: field(40, 8),
            addresses: std::array::from_fn(|index| (field(32, 8) + index as u32) as u8),
            address_count: 0,
            named_addresses: None,
            resource: field(48, 5) * 4,
            scalar: 0,
            offset: 0,
            unnormalized: false,
            a16: false,
            d16: false,
            cache: [false; 3],
            dwords: 2,
        };
        let decoded = match field(26, 6) {
            MIMG => common.image(words)?,
            MUBUF => common.buffer(words)?,
            _ => return None,
        };
        let fits = decoded.data_registers().end <= 256 && decoded.dwords <= words.len();
        fits.then_some(decoded)
    }

    fn image(mut self, words: &[u32]) -> Option<Instruction> {
        let field = |first, count| bits(words, first, count);
        let flag = |bit| field(bit, 1) != 0;
        // The flags that are not modelled are R128, TFE and LWE.
        let (opcode, extra, shape, sampler, unorm, [a16, d16], cache, unmodelled) =
            match self.generation {
                Generation::Rdna2 => {
                    let opcode = field(0, 1) << 7 | field(18, 7);
                    (opcode, field(1, 2), 3, 53, 12, [62, 63], [13, 25, 7], [15, 16, 17])
                }
                Generation::Rdna3 => {
                    (field(18, 8), field(0, 1), 2, 58, 7, [16, 17], [14, 12, 13], [15, 53, 54])
                }
            };
        let row = IMAGE_OPCODES.iter().find(|row| row.1[self.generation as usize] == opcode)?;
        (self.name, _, self.operation) = *row;
        self.shape = Shape::from_code(field(shape, 3))?;
        self.mask = field(8, 4);
        self.scalar = field(sampler, 5) * 4;
        (self.unnormalized, self.d16, self.cache) = (flag(unorm), flag(d16), cache.map(flag));
        self.dwords += extra as usize;
        self.a16 = flag(a16);
        let registers = |(count, packed): (usize, bool)| count.div_ceil(1 + usize::from(packed));
        self.address_count = self.address_runs().map(registers).iter().sum();
        if extra > 0 {
            // Addresses past the last that is named follow it, which only RDNA3 allows.
            let named = self.address_count.min(1 + 4 * extra as usize);
            if named < self.address_count && self.generation == Generation::Rdna2 {
                return None;
            }
            for index in 1..self.address_count {
                self.addresses[index] = match index < named {
                    true => field(56 + 8 * index as u32, 8) as u8,
                    false => self.addresses[index - 1].checked_add(1)?,
                };
            }
            self.named_addresses = Some(named);
        }
        let channels = self.mask.count_ones();
        let valid = if self.gathers() { channels == 1 } else { channels > 0 };
        (valid && !unmodelled.into_iter().any(flag)).then_some(self)
    }

    fn buffer(mut self, words: &[u32]) -> Option<Instruction> {
        let field = |first, count| bits(words, first, count);
        let flag = |bit| field(bit, 1) != 0;
        // The flags that are not modelled are LDS and TFE.
        let (d16, offset, indexed, cache, unmodelled) = match self.generation {
            Generation::Rdna2 => (0x80, 12, 13, [14, 54, 15], flag(16) || flag(55)),
            Generation::Rdna3 => (0x08, 54, 55, [14, 12, 13], flag(53)),
        };
        let (opcode, offset, indexed) = (field(18, 8), flag(offset), flag(indexed));
        self.operation = Operation::Buffer { store: opcode & 4 != 0, indexed, offset };
        self.mask = (2 << (opcode & 3)) - 1;
        self.address_count = usize::from(indexed) + usize::from(offset);
        (self.scalar, self.offset) = (field(56, 8), field(0, 12));
        (self.d16, self.cache) = (opcode & d16 != 0, cache.map(flag));
        (opcode & !d16 < 8 && !unmodelled).then_some(self)
    }

    /// The addresses in runs, each with its length and whether it has two to a register. A run
    /// starts a new register.
    pub(super) fn address_runs(&self) -> [(usize, bool); 4] {
        let (coordinates, none) = (self.shape.coordinates(), (0, false));
        let only = |count| [none, none, none, (count, self.a16)];
        match self.operation {
            Operation::Load { mip } | Operation::Store { mip } => {
                only(coordinates + usize::from(mip))
            }
            Operation::Sample { lod, offset, .. } => {
                let gradient = match lod {
                    Lod::Gradients | Lod::HalfGradients => {
                        (self.shape.axes(), lod == Lod::HalfGradients)
                    }
                    Lod::Zero | Lod::Given | Lod::Neighbours => none,
                };
                let body = (coordinates + usize::from(lod == Lod::Given), self.a16);
                [(offset.into(), false), gradient, gradient, body]
            }
            Operation::Describe => only(1),
            Operation::Buffer { .. } => only(self.address_count),
        }
    }

    /// The length of the encoding.
    pub fn dwords(&self) -> usize {
        self.dwords
    }

    pub fn is_store(&self) -> bool {
        matches!(self.operation, Operation::Store { .. } | Operation::Buffer { store: true, .. })
    }

    /// Whether it goes through the sampler, whose results may overtake those of other loads.
    pub fn samples(&self) -> bool {
        matches!(self.operation, Operation::Sample { .. })
    }

    pub(super) fn gathers(&self) -> bool {
        matches!(self.operation, Operation::Sample { gather: true, .. })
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
        let (resource, other) = match self.operation {
            Operation::Buffer { .. } => (4, 1),
            Operation::Sample { .. } => (8, 4),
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

/// As `llvm-objdump` writes it.
impl fmt::Display for Instruction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [resource, other] = self.scalar_operands();
        let (data, resource) = (registers('v', self.data_registers()), registers('s', resource));
        let operands = format!("{data}, {}, {resource}", self.address_text());
        let option = |set: bool, text: &'static str| if set { text } else { "" };
        let [glc, slc, dlc] = self.cache;
        let cache = [option(glc, " glc"), option(slc, " slc"), option(dlc, " dlc")].concat();

        if let Operation::Buffer { store, indexed, offset } = self.operation {
            let action = if store { "store" } else { "load" };
            let format = match (self.d16, self.generation) {
                (false, _) => "format",
                (true, Generation::Rdna2) => "format_d16",
                (true, Generation::Rdna3) => "d16_format",
            };
            let channels = &"xyzw"[..self.mask.count_ones() as usize];
            let scalar = match (self.scalar, self.generation) {
                (constant @ 128..=192, _) => (constant - 128).to_string(),
                (125, Generation::Rdna2) | (124, Generation::Rdna3) => "null".into(),
                (124 | 125, _) => "m0".into(),
                _ => registers('s', other),
            };
            write!(out, "buffer_{action}_{format}_{channels} {operands}, {scalar}")?;
            write!(out, "{}{}", option(indexed, " idxen"), option(offset, " offen"))?;
            if self.offset != 0 {
                write!(out, " offset:{}", self.offset)?;
            }
            return out.write_str(&cache);
        }
        write!(out, "image_{} {operands}", self.name)?;
        if self.samples() {
            write!(out, ", {}", registers('s', other))?;
        }
        let shape = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY"][self.shape as usize];
        write!(out, " dmask:{:#x} dim:SQ_RSRC_IMG_{shape}", self.mask)?;
        write!(out, "{}{cache}", option(self.unnormalized, " unorm"))?;
        write!(out, "{}{}", option(self.a16, " a16"), option(self.d16, " d16"))
    }
}
