//! Every opcode, defined once: its numbers, names, operands and meaning.
//!
//! A row reads `RDNA2 RDNA3 "name" Result(Sources) FLAGS => action`. A number is `_` where the
//! instruction does not exist, and `"old/new"` gives the two generations different names.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::inst::{Encoding, Part, Ty};
use super::wave::Handler;
use super::{Class, Generation};

macro_rules! number {
    (_) => {
        None
    };
    ($number:literal) => {
        Some($number)
    };
}

macro_rules! opcodes {
    (
        $table:ident, $encoding:ident;
        $($old:tt $new:tt $name:literal $dst:ident($($src:ident),*) $($flag:ident)* => $action:expr;)*
    ) => {$(
        $table.add(
            [number!($old), number!($new)],
            Opcode::new(Encoding::$encoding, $name, Ty::$dst, &[$(Ty::$src),*], $action)
                .with(0 $(| flag::$flag)*),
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
mod memory;
mod scalar;

pub mod flag {
    /// The destination is also the last source.
    pub const ACCUMULATES: u32 = 1;
    pub const LITERAL_MIDDLE: u32 = 1 << 1;
    pub const LITERAL_LAST: u32 = 1 << 2;
    pub const WRITES_MASK: u32 = 1 << 3;
    pub const WRITES_EXEC: u32 = 1 << 4;
    pub const READS_VCC: u32 = 1 << 5;
    /// It has no VOP3 form.
    pub const SHORT_ONLY: u32 = 1 << 6;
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
    /// `neg_lo` says which sources are signed, and the formula gets it in place of the mode.
    pub const SIGNS: u32 = 1 << 15;
    /// The accumulator of a matrix instruction has 16 bits.
    pub const SHORT_RESULT: u32 = 1 << 16;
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
    Sleep,
    Trap,
    /// Compilers emit it, but a wave must never reach it.
    Illegal,
    Message,
    SetRegister,
    /// Sets the four bits of the MODE register from this one on.
    SetMode(u32),
    /// Waits for the counters in its immediate, or for the one given.
    Wait(Option<Counter>),
    WaitForAlu,
    Invalidate(Cache),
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
    Matrix(Handler),
    Memory(Access),
    /// Adds this much for each active lane to a counter in LDS.
    Append(i32),
    Image,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counter {
    Loads,
    Stores,
    Exports,
    LdsAndScalar,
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
}

const fn alu(kernel: Handler) -> Action {
    Action::Alu { kernel, saturating: None }
}

#[derive(Clone)]
pub struct Opcode {
    names: Box<str>,
    pub encoding: Encoding,
    pub dst: Ty,
    pub src: [Ty; 3],
    pub action: Action,
    flags: u32,
}

impl Opcode {
    fn new(encoding: Encoding, names: &str, dst: Ty, sources: &[Ty], action: Action) -> Opcode {
        let mut src = [Ty::N; 3];
        src[..sources.len()].copy_from_slice(sources);
        Opcode { names: names.into(), encoding, dst, src, action, flags: 0 }
    }

    fn with(self, flags: u32) -> Opcode {
        Opcode { flags: self.flags | flags, ..self }
    }

    pub fn name(&self, generation: Generation) -> &str {
        match (self.names.split_once('/'), generation) {
            (None, _) => &self.names,
            (Some((old, _)), Generation::Rdna2) => old,
            (Some((_, new)), Generation::Rdna3) => new,
        }
    }

    pub fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    pub fn types(&self) -> impl Iterator<Item = Ty> {
        self.src.into_iter().chain([self.dst])
    }

    pub fn class(&self) -> Class {
        use Action::*;
        use Encoding::*;
        match (self.action, self.encoding) {
            (Branch { .. } | Call | End | Trap, _) => Class::Branch,
            (Barrier, _) => Class::Barrier,
            (Nothing | Sleep | Message | Wait(_) | WaitForAlu | Invalidate(_), _) => Class::Wait,
            (Matrix(_), _) => Class::Wmma,
            (_, Sop1 | Sop2 | Sopc | Sopk | Sopp) => Class::Salu,
            (_, Smem) => Class::ScalarMemory,
            (_, Ds) => Class::Lds,
            (_, Flat) => Class::Flat,
            (_, Global | Mubuf) => Class::Global,
            (_, Scratch) => Class::Scratch,
            (_, Encoding::Image) => Class::Image,
            _ if self.types().any(|ty| ty == Ty::F64) => Class::F64,
            _ if self.has(flag::TRANS) => Class::Transcendental,
            _ if self.has(flag::SLOW) => Class::QuarterRate,
            _ => Class::Valu,
        }
    }
}

#[derive(Default)]
struct Table {
    opcodes: Vec<Opcode>,
    positions: FxHashMap<(Generation, Encoding, u32), usize>,
}

impl Table {
    fn add(&mut self, numbers: [Option<u32>; 2], opcode: Opcode) {
        for (generation, number) in [Generation::Rdna2, Generation::Rdna3].into_iter().zip(numbers)
        {
            let key = number.map(|number| (generation, opcode.encoding, number));
            let earlier = key.and_then(|key| self.positions.insert(key, self.opcodes.len()));
            assert!(earlier.is_none(), "{} has the number of another opcode", opcode.names);
        }
        self.opcodes.push(opcode);
    }

    fn find(&self, generation: Generation, encoding: Encoding, number: u32) -> Option<&Opcode> {
        self.positions.get(&(generation, encoding, number)).map(|&position| &self.opcodes[position])
    }

    /// The halves of dual-issue pairs are short instructions under other numbers.
    fn add_dual_issue(&mut self) {
        const NAMES: [&str; 19] = [
            "fmac_f32",
            "fmaak_f32",
            "fmamk_f32",
            "mul_f32",
            "add_f32",
            "sub_f32",
            "subrev_f32",
            "mul_dx9_zero_f32",
            "mov_b32",
            "cndmask_b32",
            "max_f32",
            "min_f32",
            "dot2acc_f32_f16",
            "",
            "",
            "",
            "add_nc_u32",
            "lshlrev_b32",
            "and_b32",
        ];
        for (name, number) in NAMES.into_iter().zip(0..) {
            let named =
                |opcode: &&Opcode| opcode.name(Generation::Rdna3).strip_prefix("v_") == Some(name);
            if let Some(opcode) = self.opcodes.iter().find(named).cloned() {
                let names = format!("v_dual_{name}").into();
                self.add(
                    [None, Some(number)],
                    Opcode { names, encoding: Encoding::Vopd, ..opcode },
                );
            }
        }
    }
}

pub fn find(generation: Generation, encoding: Encoding, number: u32) -> Option<&'static Opcode> {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        let mut table = Table::default();
        scalar::add(&mut table);
        integer::add(&mut table);
        float::add(&mut table);
        table.add_dual_issue();
        compare::add(&mut table);
        memory::add(&mut table);
        table
    });
    TABLE.find(generation, encoding, number)
}
