//! What every operation means: its operands, and what it does with them.
//!
//! An operation is known by its name alone, which is as a rule RDNA3's mnemonic for it. Nothing
//! here says which families have it, or how they encode it. A row reads
//! `"name" Result(Sources) FLAGS => action`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::image;
use super::inst::{Part, Ty};
use super::judge::Traffic;
use super::wave::Handler;

macro_rules! operations {
    (
        $table:ident;
        $($name:literal $dst:ident($($src:ident),*) $($flag:ident)* => $action:expr;)*
    ) => {$(
        $table.add(
            Operation::new($name.into(), Ty::$dst, &[$(Ty::$src),*], $action)
                .with(0 $(| super::flag::$flag)*),
        );
    )*};
}

/// The action of a vector instruction, from a formula for one lane.
macro_rules! alu {
    ($($formula:tt)*) => {
        alu($crate::isa::exec::lanes::lanes!($($formula)*))
    };
}

mod compare;
mod float;
mod integer;
mod matrix;
mod memory;
mod scalar;
mod texture;
mod uniform;

pub mod flag {
    /// The destination is also the last source.
    pub const ACCUMULATES: u32 = 1;
    pub const LITERAL_MIDDLE: u32 = 1 << 1;
    pub const LITERAL_LAST: u32 = 1 << 2;
    pub const WRITES_MASK: u32 = 1 << 3;
    pub const WRITES_EXEC: u32 = 1 << 4;
    pub const READS_VCC: u32 = 1 << 5;
    /// The value to compare with comes before the value to store.
    pub const COMPARAND_FIRST: u32 = 1 << 6;
    /// Each source is single or half precision, as `op_sel_hi` says.
    pub const MIXED: u32 = 1 << 7;
    pub const HIGH_RESULT: u32 = 1 << 8;
    /// `op_sel` holds the options of a lane permutation.
    pub const PERMUTES: u32 = 1 << 9;
    /// It runs at a quarter of the full rate.
    pub const SLOW: u32 = 1 << 10;
    /// It runs in the transcendental unit, which has no rounding modes.
    pub const TRANS: u32 = 1 << 11;
    /// The result is one of the operands, so no arithmetic of the host flushes or quiets it.
    pub const SELECTS: u32 = 1 << 12;
    /// The formula needs the host to round to nearest, whatever the mode.
    pub const NEAREST: u32 = 1 << 13;
    /// The formula returns its source.
    pub const COPIES: u32 = 1 << 14;
    /// `neg_lo` says which sources are signed, and the formula gets it in place of the mode. A
    /// scalar load with this flag extends the sign.
    pub const SIGNS: u32 = 1 << 15;
    /// The accumulator of a matrix instruction has 16 bits.
    pub const SHORT_RESULT: u32 = 1 << 16;
    /// A vector formula whose operands and result are scalars.
    pub const UNIFORM: u32 = 1 << 17;
    /// Its first source is the high half of a register.
    pub const HIGH_SOURCE: u32 = 1 << 18;
    /// It runs once, across both halves of a wave64.
    pub const WHOLE_WAVE: u32 = 1 << 19;
    /// Its source is an accumulation register, or its result is.
    pub const FROM_AGPR: u32 = 1 << 20;
    pub const TO_AGPR: u32 = 1 << 21;
}

/// What an instruction does.
#[derive(Clone, Copy)]
pub enum Action {
    Nothing,
    /// A formula for scalars.
    Scalar(Handler),
    /// Jumps if a scalar is zero, or if it is not.
    Branch {
        on: u8,
        if_zero: bool,
    },
    /// Jumps to its source or by its immediate, and leaves the return address.
    Call,
    GetPc,
    End,
    Barrier,
    /// The two halves of a split barrier. With `WRITES_MASK`, SCC tells the first wave to signal.
    Signal,
    AwaitSignals,
    Sleep,
    Trap,
    /// Compilers emit it, but a wave must never reach it.
    Illegal,
    Message,
    SetRegister,
    /// Sets the four bits of the MODE register from this one on.
    SetMode(u32),
    /// Turns VGPR indexing on or off, or changes M0 for it.
    Indexing {
        enables: Option<bool>,
        handler: Option<Handler>,
    },
    Wait(Waited),
    WaitForAlu,
    Invalidate(Cache),
    /// Invalidates the caches that a load with its cache controls would go past.
    InvalidateScope,
    ScalarLoad,
    /// A formula for each lane, and the one that `clamp` asks for where the result is 32 bits or more.
    Alu {
        kernel: Handler,
        saturating: Option<Handler>,
    },
    Compare {
        kernel: Handler,
    },
    /// Runs once, whatever the wave size and EXEC.
    OneLane(Handler),
    /// Runs for each half of the wave on unmodified operands, with these constants.
    Rows(Handler, [u64; 2]),
    /// Moves data between lanes through the LDS crossbar.
    Crossbar(Handler),
    PermuteRows {
        across: bool,
    },
    SwapHalves,
    Swap,
    /// Takes one dword of each source, as `op_sel` says.
    MovePair,
    /// With the passes that it makes through the matrix unit.
    Matrix(Handler, u8),
    Memory(Access),
    /// Adds this much for each active lane to a counter in LDS.
    Append(i32),
    Image(image::Kind),
    /// Stops the wave, saying that the emulator does not model this.
    NotModelled(&'static str),
}

/// The counters that an instruction waits for.
#[derive(Clone, Copy)]
pub enum Waited {
    /// Those that have a place in its immediate.
    Packed,
    /// The one that counts this traffic.
    One(Traffic),
    /// That one, in the immediate's high byte, and LDS's in the low.
    WithLds(Traffic),
    /// All, until they are zero.
    All,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cache {
    /// A CU's vector cache.
    Level0,
    /// A shader array's cache, behind both others.
    Level1,
    Scalar,
}

#[derive(Clone, Copy)]
pub enum Access {
    /// `part` is the part of the register that is written.
    Load {
        bytes: u8,
        signed: bool,
        part: Part,
    },
    Store {
        bytes: u8,
        part: Part,
    },
    /// Two LDS loads or stores, whose offsets count in `stride` bytes.
    Pair {
        bytes: u8,
        stride: u16,
    },
    /// With the size in bytes.
    Atomic(Atomic, u8),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Atomic {
    Swap,
    CompareSwap,
    Add,
    Subtract,
    ReverseSubtract,
    ClampedSubtract,
    ConditionalSubtract,
    SignedMin,
    SignedMax,
    Min,
    Max,
    And,
    Or,
    Xor,
    MaskOr,
    Increment,
    Decrement,
    FloatCompareSwap,
    FloatAdd,
    FloatMin,
    FloatMax,
    /// Even a signalling NaN loses to a number.
    NumberMin,
    NumberMax,
    /// Of two halves, or of two bfloat16s.
    HalvesAdd,
    BrainsAdd,
}

impl Atomic {
    pub fn is_float(self) -> bool {
        use Atomic::*;
        matches!(
            self,
            FloatCompareSwap
                | FloatAdd
                | FloatMin
                | FloatMax
                | NumberMin
                | NumberMax
                | HalvesAdd
                | BrainsAdd
        )
    }
}

const fn alu(kernel: Handler) -> Action {
    Action::Alu { kernel, saturating: None }
}

pub struct Operation {
    pub name: String,
    pub dst: Ty,
    pub src: [Ty; 3],
    pub action: Action,
    flags: u32,
}

impl Operation {
    fn new(name: String, dst: Ty, sources: &[Ty], action: Action) -> Operation {
        let mut src = [Ty::N; 3];
        src[..sources.len()].copy_from_slice(sources);
        Operation { name, dst, src, action, flags: 0 }
    }

    fn with(self, flags: u32) -> Operation {
        Operation { flags: self.flags | flags, ..self }
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn types(&self) -> impl Iterator<Item = Ty> {
        self.src.into_iter().chain([self.dst])
    }
}

#[derive(Default)]
struct Table(FxHashMap<String, Operation>);

impl Table {
    fn add(&mut self, operation: Operation) {
        if let Some(earlier) = self.0.insert(operation.name.clone(), operation) {
            panic!("{} is defined twice", earlier.name);
        }
    }
}

/// Every operation, by its name.
pub fn all() -> &'static FxHashMap<String, Operation> {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        let mut table = Table::default();
        scalar::add(&mut table);
        integer::add(&mut table);
        float::add(&mut table);
        compare::add(&mut table);
        uniform::add(&mut table);
        matrix::add(&mut table);
        memory::add(&mut table);
        texture::add(&mut table);
        table
    });
    &TABLE.0
}
