//! Evaluates an integer in every thread of the block, where the thread's number alone decides it.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::fold;
use crate::abi::BlockShape;
use crate::ir::{Function, Input, Op, Value};
use crate::target::WARP_SIZE;

pub struct PerThread<'f> {
    function: &'f Function,
    shape: Option<[usize; 3]>,
    known: FxHashMap<Value, Vec<u128>>,
}

impl<'f> PerThread<'f> {
    pub fn new(function: &'f Function, block: BlockShape) -> Self {
        let shape = match block {
            BlockShape::Exact(shape) => Some(shape.map(|size| size.max(1) as usize)),
            BlockShape::AtMost(_) => None,
        };
        Self { function, shape, known: FxHashMap::default() }
    }

    /// What `value` is in each thread. A shorter list repeats.
    pub fn values(&mut self, value: Value) -> Option<Vec<u128>> {
        self.evaluate(value, 0)
    }

    fn evaluate(&mut self, value: Value, depth: u32) -> Option<Vec<u128>> {
        const DEPTH_LIMIT: u32 = 24;
        if let Some(known) = self.known.get(&value) {
            return Some(known.clone());
        }
        let instruction = &self.function[value];
        let values = match instruction.op {
            Op::Const(bits) => vec![bits],
            Op::Input(Input::Lane) => (0..WARP_SIZE.into()).collect(),
            Op::Input(Input::ThreadId(axis)) => {
                let (shape, axis) = (self.shape?, usize::from(axis));
                let stride: usize = shape[..axis].iter().product();
                let threads = shape.iter().product::<usize>().next_multiple_of(WARP_SIZE as usize);
                (0..threads).map(|thread| (thread / stride % shape[axis]) as u128).collect()
            }
            _ if depth < DEPTH_LIMIT
                && (instruction.op.is_pure() || instruction.op == Op::Freeze) =>
            {
                let args = instruction.args.iter().map(|&arg| self.evaluate(arg, depth + 1));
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
