//! Scalar loads.

use super::buffer::Buffer;
use super::ordering;
use crate::isa::operations::flag;
use crate::isa::wave::{Op, Shared, Step, Wave};

/// The address at `mask`, or the address and the size of the buffer there.
#[inline(always)]
fn base<const BUFFER: bool>(wave: &Wave, shared: &Shared, op: &Op) -> (u64, u64) {
    if BUFFER {
        let buffer = Buffer::new(wave, shared, op);
        (buffer.base, buffer.stride.max(1) * buffer.records)
    } else {
        (wave.scalars.pair(op.mask), 0)
    }
}

/// [`load`], for a byte or a half. The address is rounded down to its size.
pub fn load_narrow<const BUFFER: bool>(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let inst = &shared.insts[usize::from(op.at)];
    let (bits, signed) = (inst.dst.part.field().1, inst.operation.has(flag::SIGNS));
    let (bytes, (base, size)) = (u64::from(bits / 8), base::<BUFFER>(wave, shared, op));
    let [scalar, immediate, base] =
        [wave.uniform(op, 0).into(), op.k[0], base].map(|it| it & !(bytes - 1));
    let offset = scalar.wrapping_add(immediate);
    let value = match BUFFER && offset >= size {
        true => 0,
        false => {
            ordering::scalar_load(shared, op, base.wrapping_add(offset), bytes as usize)? as u32
        }
    };
    let extended = ((value << (32 - bits)) as i32 >> (32 - bits)) as u32;
    wave.scalars.set(op.dst, if signed { extended } else { value });
    Ok(())
}

/// Loads `k[1]` dwords, at the offset `src[0] + k[0]` from the address or in the buffer at `mask`.
pub fn load<const BUFFER: bool>(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let offset = u64::from(wave.uniform(op, 0) & !3).wrapping_add(op.k[0] & !3);
    let (base, size) = base::<BUFFER>(wave, shared, op);
    let (start, dwords) = ((base & !3).wrapping_add(offset), op.k[1] as u16);
    let together = if BUFFER { 1 } else { dwords.min(4) };
    for first in (0..dwords).step_by(together.into()) {
        let skip = 4 * u64::from(first);
        let value = match BUFFER && offset.wrapping_add(skip) >= size {
            true => 0,
            false => ordering::scalar_load(
                shared,
                op,
                start.wrapping_add(skip),
                4 * usize::from(together),
            )?,
        };
        for dword in 0..together {
            wave.scalars.set(op.dst + first + dword, (value >> (32 * dword)) as u32);
        }
    }
    Ok(())
}
