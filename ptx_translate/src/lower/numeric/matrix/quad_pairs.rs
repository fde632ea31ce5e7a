//! `mma.m8n8k4` on f16, Volta's form: four separate products, each shared by a quad in the lower half
//! of the warp and the matching quad in the upper half. It is slow on NVIDIA's later GPUs too.

use super::{read_accumulator, read_fragment, write_accumulator};
use crate::error::Result;
use crate::ir::{Type, Value};
use crate::lower::{Instr, Ty};

pub(super) fn multiply(i: &Instr, row_major: [bool; 2], d_type: Ty, c_type: Ty) -> Result<()> {
    if (d_type, c_type) == (Ty::F16, Ty::F32) {
        return Err(i.invalid("cannot give .f16 from an .f32 accumulator"));
    }
    let lane = i.lane();
    // Lines 0 to 3 of a matrix are in the lower quad, and 4 to 7 in the upper.
    let holder = |line, member| i.or(i.or(i.and(lane, 12), i.shl(i.and(line, 4), 2)), member);
    let element = |words: &[Value], lane, index| {
        let words: Vec<_> = words.iter().map(|&word| i.read_lane(word, lane)).collect();
        let all = i.to_int(i.vector(&words));
        let bits = i.trunc(i.lshr(all, i.zext(i.mul(index, 16), i.type_of(all))), Type::I16);
        i.fpext(i.bitcast(bits, Type::F16), Type::F32)
    };
    // A lane holds a whole row of A or column of B, or else one element of each of four.
    let factor = |words: &[Value], whole: bool, line, k: u32| match whole {
        true => element(words, holder(line, i.and(line, 3)), i.i32(k)),
        false => element(words, holder(line, i.i32(k)), i.and(line, 3)),
    };

    let (a, b) = (read_fragment(i, 1, Ty::F16, 2)?, read_fragment(i, 2, Ty::F16, 2)?);
    let upper = i.lshr(i.and(lane, 16), 2);
    let place = |index: u32| match d_type {
        Ty::F16 => (i.or(upper, i.and(lane, 3)), i.i32(index)),
        _ => (i.or(upper, i.or(i.and(lane, 1), index & 2)), i.or(i.and(lane, 2), index & 5)),
    };
    let c = if c_type == d_type {
        read_accumulator(i, 3, c_type, Ty::F32, 8)?
    } else {
        let words = read_fragment(i, 3, c_type, 4)?;
        let fetch = |(row, column)| element(&words, holder(row, i.and(row, 3)), column);
        (0..8).map(place).map(fetch).collect()
    };
    let sum = |(index, c)| {
        let (row, column) = place(index);
        (0..4).fold(c, |sum, k| {
            i.fma(factor(&a, row_major[0], row, k), factor(&b, !row_major[1], column, k), sum)
        })
    };
    write_accumulator(i, d_type, &(0..8).zip(c).map(sum).collect::<Vec<_>>())
}
