//! Level 1: operations on vectors.

use super::handle::{Blas, with};
use super::kernels::{Elementwise, Operation, Reduce, Reduction};
use super::operand::{Matrices, Scalar};
use super::status::{Result, Status, check};
use super::types::{Int, Type};
use crate::driver::Rows;
use crate::edge::Pointer;

/// An operation from the vector `x` into the vector `y`.
fn pair<I: Int>(n: I, x: u64, incx: I, y: u64, incy: I) -> Elementwise {
    let m = n.into();
    let (a, d) = (Matrices::vector(x, m, incx.into()), Matrices::vector(y, m, incy.into()));
    Elementwise { a, b: d, d, m, n: 1, batches: 1, ..Elementwise::default() }
}

pub extern "C" fn axpy<const T: u32, I: Int>(
    handle: u64, n: I, alpha: Pointer<u8>, x: u64, incx: I, y: u64, incy: I,
) -> Status {
    axpy_ex(handle, n, alpha, T, x, T, incx, y, T, incy, T)
}

pub extern "C" fn axpy_ex<I: Int>(
    handle: u64, n: I, alpha: Pointer<u8>, alpha_type: u32, x: u64, x_type: u32, incx: I, y: u64, y_type: u32, incy: I,
    compute: u32,
) -> Status {
    with(handle, |blas| {
        let element = element(&[x_type, y_type], &[alpha_type, compute])?;
        let alpha = blas.scalar(alpha, element.widened(), element)?;
        Elementwise { alpha, beta: Scalar::ONE, ..pair(n, x, incx, y, incy) }.run(blas.stream, element)
    })
}

/// The one floating-point type of the `vectors`, which `computed` must all be the widened form of.
fn element(vectors: &[u32], computed: &[u32]) -> Result<Type> {
    let element = Type::from_code(vectors[0])?;
    let agree = vectors.iter().all(|&code| code == element as u32)
        && computed.iter().all(|&code| code == element.widened() as u32);
    if agree && !matches!(element, Type::I8 | Type::I32) { Ok(element) } else { Err(Status::NotSupported) }
}

pub extern "C" fn scal<const T: u32, const ALPHA: u32, I: Int>(
    handle: u64, n: I, alpha: Pointer<u8>, x: u64, incx: I,
) -> Status {
    scal_ex(handle, n, alpha, ALPHA, x, T, incx, T)
}

pub extern "C" fn scal_ex<I: Int>(
    handle: u64, n: I, alpha: Pointer<u8>, alpha_type: u32, x: u64, x_type: u32, incx: I, compute: u32,
) -> Status {
    with(handle, |blas| {
        let (element, stored) = (element(&[x_type], &[compute])?, Type::from_code(alpha_type)?);
        if ![element.widened(), element.widened().real()].contains(&stored) {
            return Err(Status::NotSupported);
        }
        if incx.into() <= 0 {
            return Ok(());
        }
        let alpha = blas.scalar(alpha, stored, element)?;
        Elementwise { alpha, operation: Operation::Scale, ..pair(n, x, incx, x, incx) }.run(blas.stream, element)
    })
}

pub extern "C" fn copy<const T: u32, const SWAP: bool, I: Int>(
    handle: u64, n: I, x: u64, incx: I, y: u64, incy: I,
) -> Status {
    let operation = if SWAP { Operation::Swap } else { Operation::Copy };
    with(handle, |blas| Elementwise { operation, ..pair(n, x, incx, y, incy) }.run(blas.stream, Type::from_code(T)?))
}

/// Runs a reduction whose result has `bytes` bytes. A result on the host makes the call wait.
fn reduce(blas: &Blas, reduce: Reduce, element: Type, bytes: usize) -> Result {
    check(reduce.result != 0)?;
    let (on_device, partial_bytes) = (blas.scalars_on_device(), reduce.partial_bytes());
    let (memory, _kept) = blas.memory(partial_bytes + if on_device { 0 } else { bytes })?;
    let reduce = Reduce { partials: if partial_bytes > 0 { memory } else { 0 }, ..reduce };
    if on_device {
        return reduce.run(blas.stream, element);
    }
    let staging = memory + partial_bytes as u64;
    Reduce { result: staging, ..reduce }.run(blas.stream, element)?;
    let [to, from] = [reduce.result, staging].map(|address| Rows { address, pitch: bytes });
    blas.stream.copy(to, from, bytes, 1)?;
    Ok(blas.stream.synchronize()?)
}

pub extern "C" fn dot<const T: u32, const CONJUGATE: bool, I: Int>(
    handle: u64, n: I, x: u64, incx: I, y: u64, incy: I, result: u64,
) -> Status {
    dot_ex::<CONJUGATE, I>(handle, n, x, T, incx, y, T, incy, result, T, T)
}

pub extern "C" fn dot_ex<const CONJUGATE: bool, I: Int>(
    handle: u64, n: I, x: u64, x_type: u32, incx: I, y: u64, y_type: u32, incy: I, result: u64, result_type: u32,
    compute: u32,
) -> Status {
    with(handle, |blas| {
        let element = element(&[x_type, y_type, result_type], &[compute])?;
        let Elementwise { a: x, b: y, m: n, .. } = pair(n, x, incx, y, incy);
        let dot = Reduce { x: x.conjugated(CONJUGATE), y, result, n, ..Reduce::default() };
        reduce(blas, dot, element, element.size())
    })
}

// The reductions of one vector, as the const parameter of `measure`.
pub const NORM: usize = 0;
pub const ABSOLUTE_SUM: usize = 1;
pub const FIRST_LARGEST: usize = 2;
pub const FIRST_SMALLEST: usize = 3;

pub extern "C" fn measure<const T: u32, const WHAT: usize, I: Int>(
    handle: u64, n: I, x: u64, incx: I, result: u64,
) -> Status {
    with(handle, |blas| measure_as::<I>(blas, WHAT, Type::from_code(T)?, [n, incx].map(Into::into), x, result))
}

pub extern "C" fn norm_ex<I: Int>(
    handle: u64, n: I, x: u64, x_type: u32, incx: I, result: u64, result_type: u32, compute: u32,
) -> Status {
    with(handle, |blas| {
        let element = element(&[x_type], &[])?;
        if result_type != element.real() as u32 || Type::from_code(compute)?.real() != element.widened().real() {
            return Err(Status::NotSupported);
        }
        measure_as::<I>(blas, NORM, element, [n, incx].map(Into::into), x, result)
    })
}

fn measure_as<I>(blas: &Blas, what: usize, element: Type, [n, increment]: [i64; 2], x: u64, result: u64) -> Result {
    let (reduction, bytes) = match what {
        NORM => (Reduction::Norm, element.real().size()),
        ABSOLUTE_SUM => (Reduction::AbsoluteSum, element.real().size()),
        FIRST_LARGEST => (Reduction::FirstLargest, size_of::<I>()),
        _ => (Reduction::FirstSmallest, size_of::<I>()),
    };
    // As in BLAS, a vector that does not run forwards counts as empty.
    let n = if increment > 0 { n } else { 0 };
    let (x, wide_index) = (Matrices::vector(x, n, increment), (size_of::<I>() == 8).into());
    reduce(blas, Reduce { x, result, n, reduction, wide_index, ..Reduce::default() }, element, bytes)
}
