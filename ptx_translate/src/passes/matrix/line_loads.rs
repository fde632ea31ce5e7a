//! Loads a row or a column in the lane that wants it, or the two. PTX spreads it over four.

use super::addresses::Addresses;
use super::exchanges::transpose_halves;
use super::moves::{first_word, line_bits, line_number, takes_far};
use crate::ir::mma::{Lines, QUAD};
use crate::ir::{Access, AccessKind, Builder, Function, Instruction, Op, Space, Type, Value};
use crate::passes::terms::Terms;

/// How a word was loaded from shared memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loaded {
    /// By `ldmatrix`.
    Rows,
    /// By `ldmatrix.trans`.
    Columns,
    /// By an ordinary load, in which each quad reads four words in a row.
    Words,
}

impl Loaded {
    pub fn of(function: &Function, addresses: &mut Addresses, word: Value) -> Option<Self> {
        let Instruction { op, args, ty, .. } = &function[word];
        match op {
            Op::MatrixWord { transposed: false, .. } => Some(Loaded::Rows),
            Op::MatrixWord { transposed: true, .. } => Some(Loaded::Columns),
            Op::Load(Access { kind: AccessKind::Plain, .. }) => {
                let is_word = ty.bits() == 32 && function[args[0]].ty == Type::ptr(Space::Shared);
                (is_word && addresses.step(function, args[0]) == Some(4)).then_some(Loaded::Words)
            }
            _ => None,
        }
    }
}

/// The words that a gather of these two would give. The whole warp is running.
pub fn load_line(
    b: &Builder,
    addresses: &mut Addresses,
    lines: Lines,
    loaded: Loaded,
    words: [Value; 2],
) -> Value {
    let sets = words.map(|word| Set::of(b, addresses, word));
    let is_aligned = loaded != Loaded::Words
        || sets.iter().all(|set| addresses.starts_aligned(&b.function(), &set.address));
    let row = |holder, offset| row_pointer(b, addresses, lines, &sets, holder, offset);
    let (line, first, count) = (line_number(b, lines), first_word(b, lines), lines.words());
    let word_of_row = |row_number, word| b.load(Type::I32, row(row_number, b.mul(word, 4)));
    match loaded {
        Loaded::Rows | Loaded::Words => {
            let holder = if loaded == Loaded::Rows { line } else { b.mul(line, QUAD) };
            let align = if is_aligned { 4 * count } else { 4 };
            let access = Access { align: align as _, kind: AccessKind::Plain };
            b.push(Op::Load(access), Type::I32.vector(count), &[row(holder, b.mul(first, 4))])
        }
        // The lanes of two neighbouring columns load those from two rows, and exchange halves.
        Loaded::Columns if lines.are_for_wmma() => {
            let of_rows = |pair: u32| {
                let both = word_of_row(
                    b.or(b.or(b.and(line, 1), b.mul(first, 2)), 2 * pair),
                    b.lshr(line, 1),
                );
                transpose_halves(b, line_bits(lines)[0], both)
            };
            b.vector(&(0..count).map(of_rows).collect::<Vec<_>>())
        }
        // Many lanes want each column, so the warp loads the matrix once, and passes it round.
        Loaded::Columns => {
            let own = transpose_halves(b, 4, word_of_row(b.lshr(b.lane(), 2), b.and(b.lane(), 3)));
            let holder = b.or(b.mul(b.and(line, 1), QUAD), b.lshr(line, 1));
            b.vector(&[0, 8, 16, 24].map(|pair| b.read_lane(own, b.or(holder, pair))))
        }
    }
}

/// Where a set of lines lies: the lanes from `first_lane` on have its addresses.
struct Set {
    first_lane: u32,
    address: Terms,
}

impl Set {
    /// Matrices at a constant distance from each other share the registers that hold their addresses.
    fn of(b: &Builder, addresses: &mut Addresses, word: Value) -> Self {
        let Instruction { op, args, .. } = b.definition(word);
        let mut address = Terms::of(b, args[0]);
        let Op::MatrixWord { matrix, .. } = op else { return Set { first_lane: 0, address } };
        let own = 8 * u32::from(matrix);
        let from = |lane| Some((lane, addresses.distance(&b.function(), &address, lane, own)?));
        let (first_lane, distance) = (0..own).step_by(8).find_map(from).unwrap_or((own, 0));
        address.constant = address.constant.wrapping_add(distance);
        Set { first_lane, address }
    }
}

/// `offset` bytes past the address that lane `holder` of this lane's set has.
fn row_pointer(
    b: &Builder,
    addresses: &Addresses,
    lines: Lines,
    [near, far]: &[Set; 2],
    holder: Value,
    offset: Value,
) -> Value {
    let either = |near, far| b.select(takes_far(b, lines), far, near);
    let lane = b.or(holder, either(b.i32(near.first_lane), b.i32(far.first_lane)));
    let mut start = addresses.in_lane(b, &near.address, lane);
    if near.address.varying != far.address.varying {
        start = either(start, addresses.in_lane(b, &far.address, lane));
    }
    // With the constant added last, loads from one tile compute the same sum, and LLVM keeps one.
    let constant = near.address.constant;
    let further = either(b.i32(0), b.i32(far.address.constant.wrapping_sub(constant)));
    b.offset(b.pointer(b.add(start, b.add(offset, further)), Space::Shared), constant)
}
