//! Expands changes of layout into moves between lanes, and `ldmatrix` into loads.
//!
//! In register `r` of lane `16h + j`, WMMA leaves column `j` of row `2r + h` on RDNA3, and of row
//! `8h + r` on RDNA4. Rows and columns are fed in the order that puts each result within four lanes
//! of the one that PTX wants it in, which is the same place on both. Products that share an operand
//! share its moves, through LLVM.

use super::exchanges::{lane_has, moved_or, swap_if, transpose};
use super::{anchored, contains, uncast};
use crate::ir::mma::{Lines, QUAD, Relayout};
use crate::ir::{Builder, Function, Op, Type, Value};

pub fn run(function: &mut Function) {
    if !contains(function, |op| matches!(op, Op::Relayout(_) | Op::MatrixWord { .. })) {
        return;
    }
    function.rewrite(|b, _, instruction| {
        let args = &instruction.args;
        let is_zero = |&word: &Value| b.as_constant(uncast(&b.function(), word)) == Some(0);
        let parts = match instruction.op {
            Op::Relayout(Relayout::Gather(lines)) => gather(b, lines, [args[0], args[1]]),
            Op::Relayout(Relayout::ToWmma) if args.iter().all(is_zero) => {
                return Some(b.bits(instruction.ty, 0));
            }
            Op::Relayout(Relayout::ToWmma) if instruction.ty.element() == Type::F16 => {
                let halves: Vec<_> = args.iter().flat_map(|&it| [it, b.lshr(it, 16)]).collect();
                to_wmma(b, &halves).into_iter().map(|half| b.trunc(half, Type::I16)).collect()
            }
            Op::Relayout(Relayout::ToWmma) => to_wmma(b, args),
            Op::Relayout(Relayout::ToPtx) if b.type_of(args[0]).element() == Type::F16 => {
                let halves = b.zext(b.bitcast(args[0], Type::I16.vector(8)), Type::I32.vector(8));
                let halves = to_ptx(b, halves, instruction.ty.lanes() / 2);
                halves.into_iter().map(|half| b.trunc(half, Type::I16)).collect()
            }
            Op::Relayout(Relayout::ToPtx) => to_ptx(b, args[0], instruction.ty.lanes() / 4),
            Op::MatrixWord { matrix, transposed } => {
                let places = b.matrix_places(args[0], matrix.into(), transposed);
                let ty = Type::int(32 / places.len() as u32);
                places.into_iter().map(|place| b.load(ty, place)).collect()
            }
            _ => return None,
        };
        Some(b.bitcast(b.vector(&parts), instruction.ty))
    });
}

/// For each bit of the number of the line that a lane takes, the bit of the lane that gives it, or 0.
pub(super) fn line_bits(lines: Lines) -> [u32; 3] {
    match lines {
        Lines::OwnRow => [4, 8, 16],
        Lines::OwnColumn { .. } => [0, 1, 2],
        // Lane 8l + 2r + h feeds row 8l + 4h + r; lane 8n + 4p + t feeds column 2t + p of tile n.
        Lines::WmmaRow => [2, 4, 1],
        Lines::WmmaColumn | Lines::HalfColumn => [4, 1, 2],
        // Lane 8h + 4l + r feeds row 8l + 4h + r.
        Lines::HalfRow => [1, 2, 8],
        // Lane 16h + 8l + 4w + r feeds row 8l + 4h + r.
        Lines::QuarterRow => [1, 2, 16],
    }
}

/// Which of a set's eight lines this lane takes.
pub(super) fn line_number(b: &Builder, lines: Lines) -> Value {
    let first = b.i32(u32::from(lines == Lines::OwnColumn { odd: true }));
    line_bits(lines).into_iter().zip(0..).fold(first, |number, (bit, place)| {
        b.or(number, b.shl(b.zext(lane_has(b, bit), Type::I32), place))
    })
}

/// Whether this lane takes its line from the second of two sets.
pub(super) fn takes_far(b: &Builder, lines: Lines) -> Value {
    lane_has(b, if lines == Lines::HalfRow { 4 } else { 8 })
}

/// The first of its line's four words that this lane takes.
pub(super) fn first_word(b: &Builder, lines: Lines) -> Value {
    match lines {
        Lines::HalfRow | Lines::HalfColumn => b.and(b.lshr(b.lane(), 3), 2),
        Lines::QuarterRow => b.and(b.lshr(b.lane(), 1), 2),
        _ => b.i32(0),
    }
}

fn gather(b: &Builder, lines: Lines, [near, far]: [Value; 2]) -> Vec<Value> {
    if lines == Lines::WmmaRow {
        return transpose(b, 2, near, far).into_iter().flat_map(|it| spread_rows(b, it)).collect();
    }
    let first = b.or(b.mul(line_number(b, lines), QUAD), first_word(b, lines));
    if near == far {
        return (0..lines.words())
            .map(|member| b.read_wide_lane(near, b.or(first, member)))
            .collect();
    }
    // Neighbours in a quad offer different sets, so that one exchange serves both kinds of reader.
    let first = b.or(first, b.zext(takes_far(b, lines), Type::I32));
    if lines.words() < QUAD {
        return transpose(b, 1, near, far).map(|word| b.read_lane(word, first)).into();
    }
    let offers = swap_if(b, lane_has(b, 1), [near, far]);
    let of_pair = |pair: u32| {
        let taken = [0, 1].map(|odd| b.read_lane(offers[odd], b.xor(first, pair + odd as u32)));
        swap_if(b, takes_far(b, lines), taken)
    };
    [0, 2].map(of_pair).concat()
}

/// Two words of this lane's row for WMMA, where lane `16h + 4r + 2l + w` holds word `w` of row
/// `8l + 4h + r`. This takes five plain instructions, and no trip through the LDS unit.
fn spread_rows(b: &Builder, word: Value) -> [Value; 2] {
    let lane = b.lane();
    let moved = b.or(b.shl(b.and(lane, 6), 1), b.lshr(b.and(lane, 8), 2));
    let ordered = b.read_lane(word, b.or(b.and(lane, 17), moved));
    [0, 1].map(|word| {
        let holder = b.or(b.and(lane, 30), word);
        let [own, other] = [0, 16].map(|half| b.read_lane(ordered, b.xor(holder, half)));
        moved_or(b, b.eq(lane_has(b, 16), lane_has(b, 1)), own, other)
    })
}

/// Registers 0 to 3 of WMMA's sums change places with lanes 0, 4, 8 and 12, and so do 4 to 7.
fn to_ptx(b: &Builder, sums: Value, tiles: u32) -> Vec<Value> {
    let mut d = vec![Vec::new(); tiles as usize];
    for rows in b.elements(sums).chunks(4) {
        let [even, odd] = [0, 1].map(|row| match tiles {
            // A lone tile was fed twice, so both halves of the lanes have it already.
            1 => vec![b.select(takes_far(b, Lines::WmmaColumn), rows[row + 2], rows[row])],
            _ => transpose(b, 8, rows[row], rows[row + 2]).into(),
        });
        for (tile, elements) in d.iter_mut().enumerate() {
            elements.extend(transpose(b, 4, even[tile], odd[tile]));
        }
    }
    d.concat().into_iter().map(|element| anchored(b, element)).collect()
}

/// The inverse of [`to_ptx`].
fn to_wmma(b: &Builder, c: &[Value]) -> Vec<Value> {
    let of_half = |half: usize| {
        let of_tile = |tile: &[Value]| transpose(b, 4, tile[2 * half], tile[2 * half + 1]);
        let tiles: Vec<_> = c.chunks(4).map(of_tile).collect();
        let [even, odd] = [0, 1].map(|row| match tiles[..] {
            [near, far] => transpose(b, 8, near[row], far[row]),
            _ => [tiles[0][row]; 2],
        });
        [even[0], odd[0], even[1], odd[1]]
    };
    [0, 1].map(of_half).concat()
}
