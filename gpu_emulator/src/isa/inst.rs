//! A decoded instruction: what the disassembler prints, the checks read and the lowering runs.

use super::judge::{Counter, Traffic};
use super::operations::{Action, Cache, Operation, Waited, flag};
use super::{Class, InstructionSet, image};

/// Scalar operand numbers. The decoder brings each family's own numbers to these.
pub mod scalar {
    pub const VCC: u8 = 106;
    pub const TTMP: u8 = 108;
    pub const M0: u8 = 124;
    pub const NULL: u8 = 125;
    pub const EXEC: u8 = 126;
    /// Only GCN can name it. Elsewhere it is a hardware register.
    pub const FLAT_SCRATCH: u8 = 140;
    pub const SHARED_BASE: u8 = 235;
    pub const PRIVATE_LIMIT: u8 = 238;
    pub const SCC: u8 = 253;
}

/// Accumulation registers are numbered after the VGPRs.
pub const FIRST_AGPR: u16 = 256;

/// The kinds of instruction, by AMD's names. A family lays out each in a [`Format`](super::Format).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    Ds,
    Flat,
    Global,
    Scratch,
    Mubuf,
    Mtbuf,
    Mimg,
    /// The image instructions that sample, where they have an encoding of their own.
    Vsample,
}

impl Encoding {
    /// Whether it is vector arithmetic in one dword, apart from a literal or an extension.
    pub fn is_short_vector(self) -> bool {
        matches!(self, Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc)
    }
}

/// How an instruction reads or writes an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ty {
    /// No operand.
    #[default]
    N,
    B8,
    /// The bits of a half-precision number, unconverted.
    B16,
    Bf16,
    U16,
    I16,
    /// Kernels see it widened to `f32`.
    F16,
    B32,
    F32,
    B64,
    I64,
    F64,
    /// Two halves, which the instruction treats one by one.
    PkU16,
    PkI16,
    PkF16,
    /// Two registers, which the instruction treats one by one.
    PkF32,
    /// Two halves, which the instruction treats together.
    F16x2,
    Bf16x2,
    /// A scalar with one bit for each lane.
    Mask,
    /// A scalar destination in a vector encoding.
    Sgpr,
    /// So many registers.
    R3,
    R4,
    R8,
    R16,
    R32,
    F64x4,
    /// A 16x16 matrix of 32-bit numbers: eight registers in wave32, four in wave64.
    Tile,
    /// The same of 16-bit numbers, and of 8-bit ones.
    Tile16,
    Tile8,
}

impl Ty {
    pub fn dwords(self, wave64: bool) -> u8 {
        match self {
            Ty::N => 0,
            Ty::B64 | Ty::I64 | Ty::F64 | Ty::PkF32 => 2,
            Ty::Mask => 1 + u8::from(wave64),
            Ty::R3 => 3,
            Ty::R4 => 4,
            Ty::R8 | Ty::F64x4 => 8,
            Ty::R32 => 32,
            Ty::Tile16 => 4 >> u8::from(wave64),
            Ty::Tile8 => 2 >> u8::from(wave64),
            Ty::R16 => 16,
            Ty::Tile => 8 >> u8::from(wave64),
            _ => 1,
        }
    }

    pub fn is_16_bit(self) -> bool {
        matches!(self, Ty::B16 | Ty::Bf16 | Ty::U16 | Ty::I16 | Ty::F16)
    }

    /// Whether a constant of this type has 64 bits.
    pub fn is_64_bit(self) -> bool {
        matches!(self, Ty::B64 | Ty::I64 | Ty::F64 | Ty::F64x4)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Ty::PkF32 | Ty::F16 | Ty::F32 | Ty::F64 | Ty::PkF16 | Ty::F16x2 | Ty::Bf16x2)
    }

    /// The type of each half of a packed type.
    pub fn component(self) -> Option<Ty> {
        match self {
            Ty::PkU16 => Some(Ty::U16),
            Ty::PkI16 => Some(Ty::I16),
            Ty::PkF16 => Some(Ty::F16),
            Ty::PkF32 => Some(Ty::F32),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Place {
    #[default]
    None,
    Vgpr(u16),
    Scalar(u8),
    /// An inline constant, by its operand number.
    Inline(u8),
    Literal(u32),
}

/// The bits of a register that an operand means. A 16-bit result that takes the dword clears the
/// high half.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Part {
    Byte(u8),
    Word(u8),
    #[default]
    Dword,
}

impl Part {
    /// The first bit and the width.
    pub fn field(self) -> (u32, u32) {
        match self {
            Part::Byte(n) => (8 * u32::from(n), 8),
            Part::Word(n) => (16 * u32::from(n), 16),
            Part::Dword => (0, 32),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operand {
    pub place: Place,
    pub ty: Ty,
    pub dwords: u8,
    pub part: Part,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
}

/// The inline float constants from operand 240 on: text, then bits as f16, bf16, f32 and f64.
pub const INLINE_FLOATS: [(&str, u16, u16, u32, u64); 9] = [
    ("0.5", 0x3800, 0x3f00, 0x3f00_0000, 0x3fe0 << 48),
    ("-0.5", 0xb800, 0xbf00, 0xbf00_0000, 0xbfe0 << 48),
    ("1.0", 0x3c00, 0x3f80, 0x3f80_0000, 0x3ff0 << 48),
    ("-1.0", 0xbc00, 0xbf80, 0xbf80_0000, 0xbff0 << 48),
    ("2.0", 0x4000, 0x4000, 0x4000_0000, 0x4000 << 48),
    ("-2.0", 0xc000, 0xc000, 0xc000_0000, 0xc000 << 48),
    ("4.0", 0x4400, 0x4080, 0x4080_0000, 0x4010 << 48),
    ("-4.0", 0xc400, 0xc080, 0xc080_0000, 0xc010 << 48),
    ("0.15915494", 0x3118, 0x3e22, 0x3e22_f983, 0x3fc4_5f30_6dc9_c882),
];

impl Operand {
    pub fn is_some(&self) -> bool {
        self.place != Place::None
    }

    /// The value of a constant, before modifiers.
    pub fn constant(&self) -> Option<u64> {
        Some(match self.place {
            Place::Inline(code @ 128..=192) => u64::from(code - 128),
            Place::Inline(code @ 193..=208) => (192 - i64::from(code)) as u64,
            Place::Inline(code) => {
                let (_, half, brain, single, double) = INLINE_FLOATS[usize::from(code - 240)];
                match self.ty {
                    Ty::B16 | Ty::F16 | Ty::PkF16 | Ty::F16x2 => half.into(),
                    Ty::Bf16 | Ty::Bf16x2 => brain.into(),
                    ty if ty.is_64_bit() => double,
                    _ => single.into(),
                }
            }
            Place::Literal(value) => match self.ty {
                Ty::F64 => u64::from(value) << 32,
                Ty::I64 => i64::from(value as i32) as u64,
                _ => value.into(),
            },
            _ => return None,
        })
    }

    /// The VGPRs that it names.
    pub fn vgprs(&self) -> std::ops::Range<u16> {
        match self.place {
            Place::Vgpr(first) => first..first + u16::from(self.dwords),
            _ => 0..0,
        }
    }
}

/// The extra dword of a vector instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extension {
    #[default]
    None,
    Dpp16 {
        control: u16,
        row_mask: u8,
        bank_mask: u8,
        bound_ctrl: bool,
        fetch_inactive: bool,
    },
    Dpp8 {
        selects: u32,
        fetch_inactive: bool,
    },
    /// `unused` is what becomes of the other destination bits: zero, sign, or as they were.
    Sdwa {
        unused: u8,
    },
}

/// Everything but the operands. The masks have one bit for each source.
#[derive(Clone, Copy, Debug, Default)]
pub struct Modifiers {
    /// A scalar load asks for an immediate offset beside its register, and so shows even a zero.
    pub has_both_offsets: bool,
    pub extension: Extension,
    pub clamp: bool,
    pub omod: u8,
    pub op_sel: u8,
    pub op_sel_hi: u8,
    pub neg_lo: u8,
    pub neg_hi: u8,
    /// The cache controls, which each family reads in its own way. In all of them, the lowest bit
    /// makes an atomic return a value.
    pub cache: u8,
    /// MFMA's `cbsz`, `abid` and `blgp`, which broadcast A and B between lanes.
    pub broadcasts: [u8; 3],
    pub offen: bool,
    pub idxen: bool,
    /// A memory offset, or the 16 immediate bits of SOPK and SOPP.
    pub imm: i32,
}

/// The caches that a load goes past.
#[derive(Clone, Copy, Default)]
pub struct Bypass {
    /// The CU's vector cache, or the scalar cache.
    pub nearest: bool,
    /// The shader array's cache, behind those.
    pub array: bool,
    /// It leaves no line in the Infinity Cache. That applies to a store too, and only to its time.
    pub infinity_cache: bool,
    /// An atomic on system memory crosses the bus, and is not made in L2.
    pub l2: bool,
}

impl Bypass {
    /// Those of the vector caches.
    pub fn caches(self) -> impl Iterator<Item = Cache> {
        let both = [(self.nearest, Cache::Level0), (self.array, Cache::Level1)];
        both.into_iter().filter_map(|(passed, cache)| passed.then_some(cache))
    }
}

/// Memory instructions keep their sources in these places.
pub mod slot {
    pub const ADDRESS: usize = 0;
    pub const DATA: usize = 1;
    /// A scalar base or a buffer descriptor; for LDS, the second data operand.
    pub const BASE: usize = 2;
    pub const SCALAR_OFFSET: usize = 3;
}

#[derive(Clone)]
pub struct Inst {
    pub isa: &'static InstructionSet,
    pub operation: &'static Operation,
    /// What its family calls it.
    pub mnemonic: &'static str,
    pub encoding: Encoding,
    /// Whether its family has both a 32-bit form of it and a VOP3 one.
    pub two_forms: bool,
    /// The length in bytes.
    pub len: u8,
    pub dst: Operand,
    /// The lane mask that a comparison or a carry writes.
    pub mask: Operand,
    /// EXEC, if a comparison writes that as well as `mask`.
    pub exec: Operand,
    /// Implicit sources (an accumulator, VCC) are here too.
    pub src: [Operand; 4],
    pub mods: Modifiers,
    pub bypass: Bypass,
    /// The second half of a dual-issue pair.
    pub dual: Option<Box<Inst>>,
    /// What the texture unit runs, and all that it reads.
    pub image: Option<Box<(image::Instruction, Vec<Operand>)>>,
}

impl Inst {
    /// This instruction and its dual-issue partner.
    pub fn pair(&self) -> impl Iterator<Item = &Inst> {
        std::iter::once(self).chain(self.dual.as_deref())
    }

    pub fn reads(&self) -> impl Iterator<Item = &Operand> {
        let image = self.image.iter().flat_map(|image| &image.1);
        self.pair().flat_map(|inst| &inst.src).chain(image).filter(|operand| operand.is_some())
    }

    pub fn writes(&self) -> impl Iterator<Item = &Operand> {
        self.pair()
            .flat_map(|inst| [&inst.dst, &inst.mask, &inst.exec])
            .filter(|operand| operand.is_some())
    }

    /// How often a matrix instruction passes through its unit.
    pub fn matrix_passes(&self) -> Option<u8> {
        if let Action::Matrix(_, passes) = self.operation.action { Some(passes) } else { None }
    }

    /// The wait states that it provides to the instructions around it.
    pub fn wait_states(&self) -> u8 {
        1 + if self.operation.name == "s_nop" { self.mods.imm as u8 & 15 } else { 0 }
    }

    pub fn is_salu(&self) -> bool {
        use Encoding::{Sop1, Sop2, Sopc, Sopk, Sopp};
        matches!(self.encoding, Sop1 | Sop2 | Sopc | Sopk | Sopp)
    }

    pub fn is_valu(&self) -> bool {
        use Encoding::{Vop1, Vop2, Vop3, Vop3p, Vopc, Vopd};
        matches!(self.encoding, Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vopd)
    }

    /// Whether it goes through the vector memory unit.
    pub fn is_vmem(&self) -> bool {
        use Encoding::{Flat, Global, Mimg, Mubuf, Scratch, Vsample};
        matches!(self.encoding, Flat | Global | Scratch | Mubuf | Mimg | Vsample)
    }

    /// Whether it waits until all vector arithmetic has finished.
    pub fn drains_vector_unit(&self) -> bool {
        self.waits_for_alu(0xf000)
    }

    /// Whether it waits for the dependency counter in these bits to reach zero.
    pub fn waits_for_alu(&self, field: i32) -> bool {
        matches!(self.operation.action, Action::WaitForAlu) && self.mods.imm & field == 0
    }

    /// The counters that it waits for, each with its place in the family's list, and with the count
    /// to which it must fall.
    pub fn waits(&self) -> impl Iterator<Item = (usize, &'static Counter, u8)> {
        let imm = self.mods.imm as u32;
        self.isa.counters.iter().enumerate().filter_map(move |(index, counter)| {
            let Action::Wait(waited) = self.operation.action else { return None };
            let counts = |traffic| counter.counts.contains(&traffic);
            let limit = match waited {
                Waited::Packed => counter.in_waitcnt?(imm),
                Waited::One(traffic) if counts(traffic) => imm,
                Waited::WithLds(traffic) if counts(traffic) => imm >> 8,
                Waited::WithLds(_) if counts(Traffic::Lds) => imm,
                Waited::All => 0,
                _ => return None,
            };
            Some((index, counter, limit as u8 & counter.largest))
        })
    }

    pub fn class(&self) -> Class {
        use Action::*;
        use Encoding::*;
        let operation = self.operation;
        match (operation.action, self.encoding) {
            (Branch { .. } | Call | End | Trap, _) => Class::Branch,
            (Barrier | Signal | AwaitSignals, _) => Class::Barrier,
            (
                Nothing | Sleep | Message | Wait(_) | WaitForAlu | Invalidate(_) | InvalidateScope,
                _,
            ) => Class::Wait,
            (Matrix(..), _) => Class::Wmma,
            (Image(_), _) => Class::Image,
            (_, Sop1 | Sop2 | Sopc | Sopk | Sopp) => Class::Salu,
            (_, Smem) => Class::ScalarMemory,
            (_, Ds) => Class::Lds,
            (_, Flat) => Class::Flat,
            (_, Global | Mubuf) => Class::Global,
            (_, Scratch) => Class::Scratch,
            _ if operation.types().any(|ty| ty == Ty::F64) => Class::F64,
            _ if operation.has(flag::TRANS) => Class::Transcendental,
            _ if operation.has(flag::SLOW) => Class::QuarterRate,
            _ => Class::Valu,
        }
    }
}
