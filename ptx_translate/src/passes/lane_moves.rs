//! Chooses the instructions that move values between lanes.
//!
//! The general one, `ds_bpermute`, goes through the LDS unit. Where the source lane depends on the
//! lane's own number alone, it is evaluated for all 32 lanes, and a pattern that one vector
//! instruction can do gets that instruction.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Options, fold};
use crate::abi::BlockShape;
use crate::ir::{Builder, Effects, Function, Input, Op, Type, Value};
use crate::target::{Target, WARP_SIZE};

const WARP: usize = WARP_SIZE as usize;
/// DPP and `permlane` work within rows of this many lanes.
const ROW: usize = 16;

/// The lane that each lane reads.
type Pattern = [usize; WARP];

pub fn run(function: &mut Function, options: &Options) {
    function.rewrite(|b, _, instruction| match (&instruction.op, &instruction.args[..]) {
        (Op::Ballot, &[vote]) => Some(cross_lane(b, "llvm.amdgcn.ballot", &[vote])),
        (Op::ReadLane, &[value, lane]) => {
            let pattern = options.optimise.then(|| pattern(&b.function(), lane, options)).flatten();
            let direct = pattern.and_then(|pattern| by_pattern(b, value, &pattern, options.target));
            Some(direct.unwrap_or_else(|| {
                cross_lane(b, "llvm.amdgcn.ds.bpermute", &[b.shl(lane, 2), value])
            }))
        }
        _ => None,
    });
}

fn cross_lane(b: &Builder, name: &'static str, args: &[Value]) -> Value {
    b.intrinsic_with(Effects::CrossLane, name, Type::I32, args)
}

fn by_pattern(b: &Builder, value: Value, pattern: &Pattern, target: &Target) -> Option<Value> {
    const ROW_SHARE: usize = 0x150;
    const ROW_XMASK: usize = 0x160;
    let is = |source: &dyn Fn(usize) -> usize| (0..WARP).all(|lane| pattern[lane] == source(lane));
    let dpp = |control: usize| {
        let all = b.i32(0xf);
        let args = [b.undefined(Type::I32), value, b.i32(control as u32), all, all, b.bool(true)];
        Some(cross_lane(b, "llvm.amdgcn.update.dpp", &args))
    };
    let packed = |sources: &[usize], bits: usize| {
        sources.iter().rev().fold(0, |packed, source| packed << bits | (source % (1 << bits)))
    };
    let permute = |name| {
        let [low, high] = [0, 8].map(|at| b.i32(packed(&pattern[at..at + 8], 4) as u32));
        let args = [b.undefined(Type::I32), value, low, high, b.bool(false), b.bool(true)];
        Some(cross_lane(b, name, &args))
    };
    let first = pattern[0];
    if is(&|lane| lane) {
        Some(value)
    } else if is(&|_| first) {
        Some(cross_lane(b, "llvm.amdgcn.readlane", &[value, b.i32(first as u32)]))
    } else if is(&|lane| lane / 4 * 4 + pattern[lane % 4] % 4) {
        dpp(packed(&pattern[..4], 2))
    } else if !target.has_row_permutes() {
        None
    } else if is(&|lane| lane ^ (first % ROW)) {
        dpp(ROW_XMASK + first)
    } else if is(&|lane| lane / ROW * ROW + first % ROW) {
        dpp(ROW_SHARE + first)
    } else if is(&|lane| lane / ROW * ROW + pattern[lane % ROW] % ROW) {
        permute("llvm.amdgcn.permlane16")
    } else if is(&|lane| ((lane / ROW) ^ 1) * ROW + pattern[lane % ROW] % ROW) {
        permute("llvm.amdgcn.permlanex16")
    } else {
        None
    }
}

/// The values of `lane` in every warp of the block, if they are known and the same in each.
fn pattern(function: &Function, lane: Value, options: &Options) -> Option<Pattern> {
    let shape = match options.variant.block {
        BlockShape::Exact(shape) => Some(shape.map(|size| size.max(1) as usize)),
        BlockShape::AtMost(_) => None,
    };
    let mut evaluation = Evaluation { function, shape, known: FxHashMap::default() };
    let sources = evaluation.values(lane, 0)?;
    let pattern: Pattern =
        std::array::from_fn(|lane| sources[lane % sources.len()] as usize % WARP);
    let agrees = |(thread, &source): (usize, &u128)| pattern[thread % WARP] as u128 == source;
    sources.iter().enumerate().all(agrees).then_some(pattern)
}

struct Evaluation<'f> {
    function: &'f Function,
    shape: Option<[usize; 3]>,
    known: FxHashMap<Value, Vec<u128>>,
}

impl Evaluation<'_> {
    /// What `value` is in each thread of the block. A shorter list repeats.
    fn values(&mut self, value: Value, depth: u32) -> Option<Vec<u128>> {
        const DEPTH_LIMIT: u32 = 24;
        if let Some(known) = self.known.get(&value) {
            return Some(known.clone());
        }
        let instruction = &self.function[value];
        let values = match instruction.op {
            Op::Const(bits) => vec![bits],
            Op::Input(Input::Lane) => (0..WARP as u128).collect(),
            Op::Input(Input::ThreadId(axis)) => {
                let (shape, axis) = (self.shape?, usize::from(axis));
                let stride: usize = shape[..axis].iter().product();
                let threads = shape.iter().product::<usize>().next_multiple_of(WARP);
                (0..threads).map(|thread| (thread / stride % shape[axis]) as u128).collect()
            }
            _ if depth < DEPTH_LIMIT
                && (instruction.op.is_pure() || instruction.op == Op::Freeze) =>
            {
                let args = instruction.args.iter().map(|&arg| self.values(arg, depth + 1));
                let args: Vec<_> = args.collect::<Option<_>>()?;
                let in_thread = |thread: usize| {
                    let bits: SmallVec<[_; 3]> =
                        args.iter().map(|all| all[thread % all.len()]).collect();
                    fold::evaluate(self.function, instruction, &bits)
                };
                (0..args.iter().map(Vec::len).max()?).map(in_thread).collect::<Option<_>>()?
            }
            _ => return None,
        };
        self.known.insert(value, values.clone());
        Some(values)
    }
}
