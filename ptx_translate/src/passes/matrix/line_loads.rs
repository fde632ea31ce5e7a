//! Loads a row or a column whole, in the lane that wants it. `ldmatrix` spreads it over four.

use super::moves;
use crate::ir::mma::Lines;
use crate::ir::{Binary, Builder, Cast, Instruction, Op, Space, Type, Value};

/// Loads the four words that a gather of two of `ldmatrix`'s words would give.
pub fn load_line(b: &Builder, lines: Lines, words: [Value; 2]) -> Value {
    let mut is_column = false;
    let [near, far] = words.map(|word| {
        let Instruction { op, args, .. } = b.definition(word);
        let mut address = Address::default();
        if let Op::MatrixWord { matrix, transposed } = op {
            (is_column, address.first_lane) = (transposed, 8 * u32::from(matrix));
        }
        address.add(b, args[0], 0);
        address.terms.sort_unstable();
        address
    });
    let either = |near: u32, far: u32| {
        b.add(b.select(moves::takes_far(b), b.i32(far.wrapping_sub(near)), 0), near)
    };
    let row = |row: Value| {
        let lane = b.or(either(near.first_lane, far.first_lane), row);
        let mut start = b.read_lane(near.varying(b), lane);
        if near.terms != far.terms {
            start = b.select(moves::takes_far(b), b.read_lane(far.varying(b), lane), start);
        }
        b.pointer(b.add(start, either(near.constant, far.constant)), Space::Shared)
    };
    let (line, ty) = (moves::line_number(b, lines), Type::I32.vector(4));
    if !is_column {
        return b.load(ty, row(line));
    }
    let element = |at: u32| b.load(Type::I16, b.offset(row(b.i32(at)), b.mul(line, 2)));
    b.bitcast(b.vector(&(0..8).map(element).collect::<Vec<_>>()), ty)
}

/// The row addresses of one matrix. With the constant set apart, loads from one tile ask other lanes
/// for the same sum, and LLVM asks once.
#[derive(Default)]
struct Address {
    first_lane: u32,
    terms: Vec<Value>,
    constant: u32,
}

impl Address {
    fn add(&mut self, b: &Builder, term: Value, depth: u32) {
        const DEPTH_LIMIT: u32 = 6;
        let Instruction { op, args, .. } = b.definition(term);
        match op {
            Op::Const(bits) => self.constant = self.constant.wrapping_add(bits as u32),
            Op::Binary(Binary::Add) | Op::Offset(1) | Op::Cast(Cast::PtrToInt | Cast::IntToPtr)
                if depth < DEPTH_LIMIT =>
            {
                args.into_iter().for_each(|arg| self.add(b, arg, depth + 1));
            }
            _ => self.terms.push(term),
        }
    }

    fn varying(&self, b: &Builder) -> Value {
        self.terms.iter().fold(b.i32(0), |sum, &term| b.add(sum, b.ptr_to_int(term, Type::I32)))
    }
}
