//! `cublasSetMatrix` and its kin. The driver finds the direction, so setting and getting are alike.

use super::status::{Status, call, check};
use super::types::Int;
use crate::driver::{self, Rows, Stream};

fn transfer(sizes: [i64; 5], from: u64, to: u64, stream: Stream, wait: bool) -> Status {
    let [rows, columns, size, from_leading, to_leading] = sizes;
    call(|| {
        check(size > 0 && from_leading > 0 && to_leading > 0)?;
        if rows < 0 || columns < 0 {
            return Err(Status::MappingError);
        }
        if rows == 0 || columns == 0 {
            return Ok(());
        }
        let bytes = |elements: i64| elements.saturating_mul(size) as usize;
        // With nothing between the columns, they are one run of bytes.
        let dense = columns == 1 || [from_leading, to_leading] == [rows; 2];
        let (width, height) =
            if dense { (bytes(rows.saturating_mul(columns)), 1) } else { (bytes(rows), columns as usize) };
        let side = |address, leading| Rows { address, pitch: if dense { width } else { bytes(leading) } };
        let copy = || {
            driver::ensure_context()?;
            stream.copy(side(to, to_leading), side(from, from_leading), width, height)?;
            if wait { stream.synchronize() } else { Ok(()) }
        };
        copy().map_err(|_| Status::MappingError)
    })
}

pub extern "C" fn matrix<I: Int>(
    rows: I, columns: I, size: I, from: u64, from_leading: I, to: u64, to_leading: I,
) -> Status {
    transfer([rows, columns, size, from_leading, to_leading].map(Into::into), from, to, Stream::default(), true)
}

pub extern "C" fn matrix_async<I: Int>(
    rows: I, columns: I, size: I, from: u64, from_leading: I, to: u64, to_leading: I, stream: Stream,
) -> Status {
    transfer([rows, columns, size, from_leading, to_leading].map(Into::into), from, to, stream, false)
}

pub extern "C" fn vector<I: Int>(n: I, size: I, from: u64, from_step: I, to: u64, to_step: I) -> Status {
    transfer([1, n.into(), size.into(), from_step.into(), to_step.into()], from, to, Stream::default(), true)
}

pub extern "C" fn vector_async<I: Int>(
    n: I, size: I, from: u64, from_step: I, to: u64, to_step: I, stream: Stream,
) -> Status {
    transfer([1, n.into(), size.into(), from_step.into(), to_step.into()], from, to, stream, false)
}
