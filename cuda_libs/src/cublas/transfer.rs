//! `cublasSetMatrix` and its kin. The driver finds the direction, so setting and getting are alike.

use cuda_client::{Rows, Stream};

use super::status::{Result, check};
use super::types::{Anywhere, Error, Int, c_void};

type Memory = Anywhere<c_void>;

/// Without a stream, it waits for the copy.
fn transfer(sizes: [i64; 5], from: Memory, to: Memory, stream: Option<Stream>) -> Result {
    let [rows, columns, size, from_leading, to_leading] = sizes;
    check(size > 0 && from_leading > 0 && to_leading > 0)?;
    if rows < 0 || columns < 0 {
        return Err(Error::MappingFailed);
    }
    if rows == 0 || columns == 0 {
        return Ok(());
    }
    let bytes = |elements: i64| elements.saturating_mul(size) as usize;
    // With nothing between the columns, they are one run of bytes.
    let dense = columns == 1 || [from_leading, to_leading] == [rows; 2];
    let (width, height) =
        if dense { (bytes(rows.saturating_mul(columns)), 1) } else { (bytes(rows), columns as usize) };
    let side = |Memory { address, .. }, leading| Rows { address, pitch: if dense { width } else { bytes(leading) } };
    let copy = || {
        cuda_client::ensure_context()?;
        stream.unwrap_or_default().copy(side(to, to_leading), side(from, from_leading), width, height)?;
        if stream.is_none() { Stream::DEFAULT.synchronize() } else { Ok(()) }
    };
    copy().or(Err(Error::MappingFailed))
}

pub fn matrix<I: Int>(
    rows: I, columns: I, size: I, from: Memory, from_leading: I, to: Memory, to_leading: I,
) -> Result {
    transfer([rows, columns, size, from_leading, to_leading].map(I::into), from, to, None)
}

pub fn matrix_async<I: Int>(
    rows: I, columns: I, size: I, from: Memory, from_leading: I, to: Memory, to_leading: I, stream: Stream,
) -> Result {
    transfer([rows, columns, size, from_leading, to_leading].map(I::into), from, to, Some(stream))
}

pub fn vector<I: Int>(n: I, size: I, from: Memory, from_step: I, to: Memory, to_step: I) -> Result {
    transfer([1, n.into(), size.into(), from_step.into(), to_step.into()], from, to, None)
}

pub fn vector_async<I: Int>(
    n: I, size: I, from: Memory, from_step: I, to: Memory, to_step: I, stream: Stream,
) -> Result {
    transfer([1, n.into(), size.into(), from_step.into(), to_step.into()], from, to, Some(stream))
}
