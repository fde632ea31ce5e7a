//! Scalar loads.

use super::buffer::Buffer;
use super::ordering;
use crate::isa::wave::{Op, Shared, Step, Wave};

/// Loads `k[1]` dwords, at the offset `src[0] + k[0]` from the address or in the buffer at `mask`.
pub fn load<const BUFFER: bool>(wave: &mut Wave, shared: &mut Shared, op: &Op) -> Step {
    let offset = u64::from(wave.uniform(op, 0) & !3).wrapping_add(op.k[0] & !3);
    let (base, size) = if BUFFER {
        let buffer = Buffer::new(wave, shared, op);
        (buffer.base, buffer.stride.max(1) * buffer.records)
    } else {
        (wave.scalars.pair(op.mask), 0)
    };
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
