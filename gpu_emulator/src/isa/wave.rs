//! The state that micro-operations work on.
//!
//! A vector register is a [`Row`] of 32 lanes. A wave64 has two rows for each, and runs each vector
//! instruction as two passes, as the hardware does.

use std::ops::{Deref, DerefMut};

use super::inst::{Inst, scalar};
use super::memory::{Caches, Lingering, Regions};
use super::timing::Footprint;
use super::{Config, Counts, FaultKind, Host};

pub const LANES: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct Row(pub [u32; LANES]);

impl Row {
    #[inline(always)]
    pub fn splat(value: u32) -> Row {
        Row([value; LANES])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> u32) -> Row {
        let mut row = Row::default();
        for (lane, slot) in row.iter_mut().enumerate() {
            *slot = value(lane);
        }
        row
    }
}

impl Deref for Row {
    type Target = [u32; LANES];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The lanes that a mask holds, lowest first.
#[inline(always)]
pub fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The first rows hold values that live within one instruction.
pub const TEMPORARY_ROWS: u16 = STAGED_ROWS + 2;
/// The last two of those keep their values from one half of the wave to the next.
pub const STAGED_ROWS: u16 = 16;

/// The row of a VGPR or an accumulation register in the lower (0) or upper (1) half of a wave.
pub const fn vgpr_row(register: u16, half: u8) -> u16 {
    TEMPORARY_ROWS + 512 * half as u16 + register
}

/// Marks a vector source as a place in the scalar file rather than a row.
pub const UNIFORM: u16 = 1 << 15;

/// Places in the scalar file that no instruction can name. Each is a pair.
pub mod hidden {
    pub const ZERO: u8 = 128;
    pub const ONES: u8 = 130;
    /// A lane mask of the first lane alone.
    pub const FIRST_LANE: u8 = 132;
    /// A lane mask on its way to its destination.
    pub const MASK_OUT: u8 = 134;
    /// The lanes that a DPP instruction writes.
    pub const DPP_EXEC: u8 = 138;
    pub use crate::isa::inst::scalar::FLAT_SCRATCH;
    /// Shared base and limit, then private base and limit.
    pub const APERTURES: u8 = 142;
    /// Takes what is written to NULL, up to 16 dwords.
    pub const SINK: u8 = 160;
}

/// The spaces that a flat load can reach, one bit each. They decide which counters count it.
pub mod reached {
    pub const MEMORY: u8 = 1;
    pub const LDS: u8 = 2;
}

/// SGPRs and all else that a scalar operand can name, by operand number.
pub struct Scalars(pub [u32; 256]);

impl Scalars {
    #[inline(always)]
    pub fn get(&self, index: impl Into<u16>) -> u32 {
        self.0[usize::from(index.into() as u8)]
    }

    #[inline(always)]
    pub fn set(&mut self, index: impl Into<u16>, value: u32) {
        self.0[usize::from(index.into() as u8)] = value;
    }

    #[inline(always)]
    pub fn pair(&self, index: impl Into<u16>) -> u64 {
        let index = index.into();
        u64::from(self.get(index)) | u64::from(self.get(index + 1)) << 32
    }

    #[inline(always)]
    pub fn set_pair(&mut self, index: impl Into<u16>, value: u64) {
        let index = index.into();
        self.set(index, value as u32);
        self.set(index + 1, (value >> 32) as u32);
    }

    #[inline(always)]
    pub fn scc(&self) -> bool {
        self.get(scalar::SCC) != 0
    }
}

/// How far a wave has come through a split barrier.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Arrival {
    #[default]
    Outside,
    Signalled,
    /// All waves have signalled, and this one has yet to wait.
    Complete,
}

pub struct Wave {
    pub rows: Vec<Row>,
    pub scalars: Scalars,
    /// While a block runs, the address that follows it; a taken branch changes that.
    pub pc: u64,
    pub mode: u32,
    /// The position in the group.
    pub index: u32,
    /// The private memory touched so far, for each half of the wave: one row for each dword.
    pub scratch: [Vec<Row>; 2],
    /// The spaces that a flat load has just [`reached`].
    pub reached: u8,
    /// Whether it has passed a barrier and not read LDS since. Its turn ends when it does.
    pub leaves_barrier: bool,
    pub arrival: Arrival,
    /// Instructions executed, which stand in for the shader clock.
    pub cycles: u64,
}

impl Default for Wave {
    fn default() -> Self {
        let scalars = Scalars([0; 256]);
        let (rows, scratch, leaves_barrier, arrival) = Default::default();
        Wave {
            rows,
            scalars,
            pc: 0,
            mode: 0,
            index: 0,
            scratch,
            reached: 0,
            leaves_barrier,
            arrival,
            cycles: 0,
        }
    }
}

impl Wave {
    #[inline(always)]
    pub fn row(&self, row: u16) -> &Row {
        &self.rows[usize::from(row)]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: u16) -> &mut Row {
        &mut self.rows[usize::from(row)]
    }

    #[inline(always)]
    pub fn rows(&self, first: u16, count: usize) -> &[Row] {
        &self.rows[usize::from(first)..][..count]
    }

    #[inline(always)]
    pub fn rows_mut(&mut self, first: u16, count: usize) -> &mut [Row] {
        &mut self.rows[usize::from(first)..][..count]
    }

    /// A source that is known to be a scalar or a constant.
    #[inline(always)]
    pub fn uniform(&self, op: &Op, index: usize) -> u32 {
        self.scalars.get(op.src[index]) | op.constants[index]
    }

    #[inline(always)]
    pub fn source(&self, op: &Op, index: usize) -> Row {
        let at = op.src[index];
        if at & UNIFORM == 0 { *self.row(at) } else { Row::splat(self.uniform(op, index)) }
    }

    /// One lane of a source.
    #[inline(always)]
    pub fn lane(&self, op: &Op, index: usize, lane: usize) -> u32 {
        let at = op.src[index];
        if at & UNIFORM == 0 { self.row(at)[lane] } else { self.uniform(op, index) }
    }

    /// The row of the upper half of the wave that goes with one of the lower.
    pub const fn upper_row(row: u16) -> u16 {
        row + vgpr_row(0, 1) - vgpr_row(0, 0)
    }

    /// Sets one lane of the rows that hold so many bytes.
    #[inline(always)]
    pub fn set_element(&mut self, first: u16, bytes: usize, lane: usize, mut value: u128) {
        for row in self.rows_mut(first, bytes.div_ceil(4)) {
            row[lane] = value as u32;
            value >>= 32;
        }
    }

    /// The active lanes of the whole wave.
    pub fn exec(&self, config: &Config) -> u64 {
        self.scalars.pair(scalar::EXEC) & u64::MAX >> (64 - config.wave_size)
    }

    /// The second dword of a 64-bit source.
    #[inline(always)]
    pub fn upper_source(&self, op: &Op, index: usize) -> Row {
        let at = op.src[index] + 1;
        if at & UNIFORM == 0 { *self.row(at) } else { Row::splat(self.scalars.get(at)) }
    }
}

/// What the waves of a running group share.
pub struct Shared<'a> {
    pub config: &'a Config,
    pub host: &'a dyn Host,
    pub regions: Regions<'a>,
    /// Covers `config.lds_bytes`.
    pub lds: &'a mut [Row],
    pub caches: &'a mut Caches,
    pub lingering: &'a mut Lingering,
    pub counts: &'a mut Counts,
    /// The waves that have signalled the split barrier since it was last complete.
    pub signals: &'a mut u32,
    /// Present only if statistics are kept.
    pub footprint: Option<&'a mut Footprint>,
    /// What fresh memory holds.
    pub junk: Row,
    /// The instructions of the running block.
    pub insts: &'a [Inst],
    /// Whether a global store has been made since the last wait for stores.
    pub stored: bool,
}

/// The fault is boxed so that success comes back in a register.
pub type Step = Result<(), Box<FaultKind>>;

/// Runs a micro-operation. It is unsafe only because it may use CPU features.
pub type Handler = unsafe fn(&mut Wave, &mut Shared, &Op) -> Step;

/// A micro-operation: a handler, and operands resolved to rows or places in the scalar file.
#[derive(Clone, Copy)]
pub struct Op {
    pub run: Handler,
    pub dst: u16,
    pub src: [u16; 4],
    /// Or'ed into [`UNIFORM`] sources. A constant is the zero register and this.
    pub constants: [u32; 4],
    /// The scalar that says which lanes take part.
    pub exec: u8,
    /// The scalar that takes a lane mask result, or holds a base address or a descriptor.
    pub mask: u8,
    /// The half of the wave.
    pub half: u8,
    /// The position of its instruction in the block.
    pub at: u8,
    /// Constants, whose meaning is up to the handler.
    pub k: [u64; 2],
}
