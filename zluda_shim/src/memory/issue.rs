//! Gives copies and fills to HIP, in pieces where they cross from one mapping into the next.
//!
//! The addresses that come here have been checked against the provenance table, or are the driver's
//! own, and freeing waits for the streams. That is what HIP's calls require.

use super::Memory;
use super::provenance::{Allocation, Kind, Source};
use crate::base::error::{Error, Result};
use crate::device::gpu::{self, Direction, Rows};

/// How many bytes from `address` one of HIP's copies or fills can reach: it refuses to go from one
/// mapping into the next, and would take a graph's window without memory for the host's.
#[inline]
fn reach(memory: &Memory, address: u64) -> Result<usize> {
    let provenance = &memory.provenance;
    match provenance.has_had_mappings().then(|| provenance.find(address)).flatten() {
        Some(Allocation { kind: Kind::Mapped { .. }, base, size, .. }) => {
            Ok((base + size - address) as usize)
        }
        Some(Allocation { kind: Kind::Pool { source: Source::Absent, .. }, .. }) => {
            Err(Error::InvalidValue)
        }
        _ => Ok(usize::MAX),
    }
}

#[inline(always)]
pub fn copy(
    memory: &Memory,
    stream: &gpu::Stream,
    mut to: u64,
    mut from: u64,
    mut size: usize,
    direction: Direction,
) -> Result {
    while size > 0 {
        let piece = size.min(reach(memory, to)?).min(reach(memory, from)?);
        // SAFETY: see the module's header.
        unsafe { stream.copy(to, from, piece, direction) }?;
        (to, from, size) = (to + piece as u64, from + piece as u64, size - piece);
    }
    Ok(())
}

/// Copies `height` rows of `width` bytes.
pub fn copy_rows(
    memory: &Memory,
    stream: &gpu::Stream,
    to: Rows,
    from: Rows,
    [width, height]: [usize; 2],
    direction: Direction,
) -> Result {
    let mut done = 0;
    while done < height {
        let [to, from] = [to, from].map(|rows| Rows { address: rows.row(done), ..rows });
        let fit = |rows: Rows| reach(memory, rows.address).map(|bytes| bytes / rows.pitch.max(1));
        let rows = (height - done).min(fit(to)?).min(fit(from)?).max(1);
        match rows {
            1 => copy(memory, stream, to.address, from.address, width, direction),
            // SAFETY: see the module's header.
            _ => unsafe { stream.copy_rows(to, from, [width, rows], direction) },
        }?;
        done += rows;
    }
    Ok(())
}

/// Writes `count` copies of the low `element_size` bytes of `value`.
pub fn fill(
    memory: &Memory,
    stream: &gpu::Stream,
    mut address: u64,
    value: u32,
    element_size: usize,
    mut count: usize,
) -> Result {
    while count > 0 {
        let piece = count.min(reach(memory, address)? / element_size);
        // SAFETY: see the module's header.
        unsafe { stream.fill(address, value, element_size, piece) }?;
        (address, count) = (address + (piece * element_size) as u64, count - piece);
    }
    Ok(())
}
