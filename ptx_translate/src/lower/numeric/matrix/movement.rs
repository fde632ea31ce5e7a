//! `ldmatrix`, `stmatrix` and `movmatrix`, on 8 by 8 matrices of 16-bit elements.
//!
//! Lane `8m + r` supplies the address of row `r` of matrix `m`. Lane `4g + t` holds elements `2t` and
//! `2t + 1` of row `g`, or with `.trans` of column `g`.

use super::converge;
use crate::error::Result;
use crate::ir::{Cast, Intrinsic, Op, Space, Type, Value};
use crate::lower::{Instr, Ty};

fn take_shape(i: &Instr) -> Result<()> {
    converge(i);
    if !i.flag("m8n8") {
        return Err(i.unsupported("can be translated only with .m8n8"));
    }
    i.ty_in(&[Ty::B16]).map(drop)
}

/// This lane's row address, the number of matrices, and whether they are transposed.
fn take_rows(i: &Instr, operand: usize) -> Result<(Value, u8, bool)> {
    take_shape(i)?;
    let (count, transposed) = (i.required(&[("x1", 1), ("x2", 2), ("x4", 4)])?, i.flag("trans"));
    // Even a generic address must point into shared memory.
    let pointer =
        i.cast(Cast::AddrSpace, i.address(operand, i.state_space())?, Type::ptr(Space::Shared));
    Ok((i.ptr_to_int(pointer, Type::I32), count, transposed))
}

pub(super) fn load(i: &Instr) -> Result<()> {
    let (address, count, transposed) = take_rows(i, 1)?;
    let load = |matrix| i.push(Op::MatrixWord { matrix, transposed }, Type::I32, &[address]);
    i.write_vector(0, Ty::B32, &(0..count).map(load).collect::<Vec<_>>())
}

pub(super) fn store(i: &Instr) -> Result<()> {
    let (address, count, transposed) = take_rows(i, 0)?;
    for (word, matrix) in super::read_fragment(i, 1, Ty::B16, count.into())?.into_iter().zip(0..) {
        let places = i.matrix_places(address, matrix, transposed);
        let parts = places.len() as u32;
        let values = i.elements(i.bitcast(word, Type::int(32 / parts).vector(parts)));
        places.into_iter().zip(values).for_each(|(place, value)| i.store(place, value));
    }
    Ok(())
}

pub(super) fn transpose(i: &Instr) -> Result<()> {
    take_shape(i)?;
    i.required(&[("trans", ())])?;
    let (word, lane) = (i.read(1, Ty::B32)?, i.lane());
    let even_row = i.or(i.mul(i.and(lane, 3), 8), i.lshr(lane, 3));
    let [low, high] = [0, 4].map(|odd| i.read_lane(word, i.or(even_row, odd)));
    let halves = i.select(i.eq(i.and(lane, 4), 0), i.i32(0x0504_0100), 0x0706_0302);
    i.write(0, Ty::B32, i.intrinsic(Intrinsic::PermuteBytes, &[high, low, halves]))
}
