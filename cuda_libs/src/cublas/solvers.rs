//! Triangular solves, and the batched LU, QR and least-squares functions.

use cuda_client::Stream;

use super::handle::enter;
use super::kernels::{Elementwise, Matrices, Operation, Product, Scalar, Solve, solve};
use super::product::ProductTypes;
use super::status::{Result, check, known};
use super::types::*;

/// B = A^-1 B, for a triangle A of `m` rows.
#[derive(Clone, Copy)]
struct Triangular {
    a: Matrices,
    b: Matrices,
    m: i64,
    columns: i64,
    batches: i64,
    upper: bool,
    unit_diagonal: bool,
}

impl Triangular {
    /// Substitution is serial in the rows, so beyond this many the work goes to products.
    const SUBSTITUTED_ROWS: i64 = 32;

    fn with(self, transpose: Transpose) -> Self {
        Self { a: self.a.with(transpose), upper: self.upper == (transpose == Transpose::No), ..self }
    }

    fn run(self, stream: Stream, element: Type) -> Result {
        let Self { a, b, m, columns, batches, .. } = self;
        if m == 0 {
            return Ok(());
        }
        if self.upper {
            // Read from its last corner backwards, an upper triangle is a lower one.
            let a = a.upside_down(m).transposed().upside_down(m).transposed();
            return Self { a, b: b.upside_down(m), upper: false, ..self }.run(stream, element);
        }
        if m <= Self::SUBSTITUTED_ROWS {
            let small = Solve { a, b, m, columns, unit_diagonal: self.unit_diagonal.into(), ..Solve::default() };
            return small.per_column(solve::substitute, stream, element, batches);
        }
        let top = (m as u64).next_power_of_two() as i64 / 2;
        let rest = b.starting_at(top, 0);
        Self { m: top, ..self }.run(stream, element)?;
        let (alpha, beta) = (Scalar::MINUS_ONE, Scalar::ONE);
        let update = Product {
            a: a.starting_at(top, 0),
            b,
            c: rest,
            d: rest,
            alpha,
            beta,
            m: m - top,
            n: columns,
            k: top,
            batches,
            ..Product::default()
        };
        update.run(stream, ProductTypes::all(element))?;
        Self { a: a.starting_at(top, top), b: rest, m: m - top, ..self }.run(stream, element)
    }
}

pub fn trsm<T: Element, I: Int>(
    handle: cublasHandle_t, side: cublasSideMode_t, fill: cublasFillMode_t, transpose: cublasOperation_t,
    diagonal: cublasDiagType_t, m: I, n: I, alpha: Anywhere<T>, a: Device<T>, lda: I, b: Device<T>, ldb: I,
) -> Result {
    let sizes = [m, n, lda, ldb].map(I::into);
    any_trsm(handle, side, fill, transpose, diagonal, sizes, alpha, [a.address, b.address], None)
}

pub fn trsm_batched<T: Element, I: Int>(
    handle: cublasHandle_t, side: cublasSideMode_t, fill: cublasFillMode_t, transpose: cublasOperation_t,
    diagonal: cublasDiagType_t, m: I, n: I, alpha: Anywhere<T>, a: Device<Device<T>>, lda: I, b: Device<Device<T>>,
    ldb: I, count: I,
) -> Result {
    let sizes = [m, n, lda, ldb].map(I::into);
    any_trsm(handle, side, fill, transpose, diagonal, sizes, alpha, [a.address, b.address], Some(count.into()))
}

/// With a `count`, each address is that of an array of pointers.
fn any_trsm<T: Element>(
    handle: cublasHandle_t, side: cublasSideMode_t, fill: cublasFillMode_t, transpose: cublasOperation_t,
    diagonal: cublasDiagType_t, [m, n, lda, ldb]: [i64; 4], alpha: Anywhere<T>, [a, b]: [u64; 2], count: Option<i64>,
) -> Result {
    let (settings, batches) = (enter(handle)?, count.unwrap_or(1));
    let (right, upper) = (known(side)? == Side::Right, known(fill)? == Fill::Upper);
    let (unit_diagonal, transpose) = (known(diagonal)? == Diagonal::Unit, known(transpose)?);
    check(m >= 0 && n >= 0 && batches >= 0)?;
    let a = Matrices::columns(a, if right { n } else { m }, lda)?.indirect(count.is_some());
    let b = Matrices::columns(b, m, ldb)?.indirect(count.is_some());
    let alpha = settings.scalar(alpha, T::TYPE, T::TYPE)?;
    let scaling = Elementwise { a: b, d: b, alpha, m, n, batches, ..Elementwise::default() };
    scaling.run(settings.stream, T::TYPE, Operation::Add)?;
    // With a zero alpha the result is zero, whatever A holds.
    if alpha.address == 0 && alpha.bits == [0; 2] {
        return Ok(());
    }
    let mut system = Triangular { a, b, m, columns: n, batches, upper, unit_diagonal }.with(transpose);
    if right {
        // X A = B is A^T X^T = B^T.
        system = Triangular { b: b.transposed(), m: n, columns: m, ..system }.with(Transpose::Yes);
    }
    system.run(settings.stream, T::TYPE)
}

fn batch<T>(array: Device<Device<T>>, rows: i32, leading: i32) -> Result<Matrices> {
    Ok(Matrices::columns(array.address, rows.into(), leading.into())?.indirect(true))
}

/// LAPACK's way to refuse an argument: `info` gets minus the position of the first invalid one.
fn check_arguments(info: Out<i32>, arguments: &[(i32, bool)]) -> Result {
    let invalid = arguments.iter().find(|(_, valid)| !valid).map_or(0, |(position, _)| -position);
    info.write(invalid)?;
    check(invalid == 0)
}

pub fn getrf<T: Element>(
    handle: cublasHandle_t, n: i32, a: Device<Device<T>>, lda: i32, pivots: Device<i32>, info: Device<i32>, count: i32,
) -> Result {
    let stream = enter(handle)?.stream;
    check(n >= 0 && count >= 0)?;
    let (a, pivots, info) = (batch(a, n, lda)?, pivots.address, info.address);
    let lu = Solve { a, pivots, info, m: n.into(), n: n.into(), ..Solve::default() };
    lu.per_matrix(solve::lu, stream, T::TYPE, if n == 0 { 0 } else { count.into() })
}

pub fn getrs<T: Element>(
    handle: cublasHandle_t, transpose: cublasOperation_t, n: i32, columns: i32, a: Device<Device<T>>, lda: i32,
    pivots: Device<i32>, b: Device<Device<T>>, ldb: i32, info: Out<i32>, count: i32,
) -> Result {
    if handle.is_null() {
        // Unlike every other function of NVIDIA's.
        return Err(Error::Internal);
    }
    let stream = enter(handle)?.stream;
    let valid = [
        (1, transpose.get().is_some()),
        (2, n >= 0),
        (3, columns >= 0),
        (5, lda >= n.max(1)),
        (8, ldb >= n.max(1)),
        (10, count >= 0),
    ];
    check_arguments(info, &valid)?;
    let (transpose, a, b, pivots) = (known(transpose)?, batch(a, n, lda)?, batch(b, n, ldb)?, pivots.address);
    let [m, columns, batches] = [n, columns, count].map(i64::from);
    let triangle = |upper: bool| {
        Triangular { a, b, m, columns, batches, upper, unit_diagonal: !upper }.with(transpose).run(stream, T::TYPE)
    };
    let exchange = |backwards: bool| {
        let rows = Solve { b, pivots, m, columns, backwards: backwards.into(), ..Solve::default() };
        if pivots == 0 { Ok(()) } else { rows.per_column(solve::exchange, stream, T::TYPE, batches) }
    };
    if transpose == Transpose::No {
        exchange(false)?;
        triangle(false)?;
        triangle(true)
    } else {
        triangle(true)?;
        triangle(false)?;
        exchange(true)
    }
}

pub fn geqrf<T: Element>(
    handle: cublasHandle_t, m: i32, n: i32, a: Device<Device<T>>, lda: i32, tau: Device<Device<T>>, info: Out<i32>,
    count: i32,
) -> Result {
    let stream = enter(handle)?.stream;
    check_arguments(info, &[(1, m >= 0), (2, n >= 0), (4, lda >= m.max(1)), (7, count >= 0)])?;
    let qr = Solve { a: batch(a, m, lda)?, tau: batch(tau, 0, 1)?, m: m.into(), n: n.into(), ..Solve::default() };
    qr.per_matrix(solve::qr, stream, T::TYPE, if m.min(n) == 0 { 0 } else { count.into() })
}

/// Like NVIDIA's, this solves only overdetermined systems that are not transposed.
pub fn gels<T: Element>(
    handle: cublasHandle_t, transpose: cublasOperation_t, m: i32, n: i32, columns: i32, a: Device<Device<T>>, lda: i32,
    c: Device<Device<T>>, ldc: i32, info: Out<i32>, device_info: Device<i32>, count: i32,
) -> Result {
    let stream = enter(handle)?.stream;
    let valid = [
        // NVIDIA's numbers, which are not the arguments' positions.
        (1, transpose.get().is_some() && m >= 0),
        (2, columns >= 0),
        (3, n >= 0),
        (5, lda >= m.max(1)),
        (7, ldc >= m.max(1)),
        (11, count >= 0),
    ];
    check_arguments(info, &valid)?;
    if m < n || !transpose.is(Transpose::No) {
        return Err(Error::NotSupported);
    }
    let (a, b) = (batch(a, m, lda)?, batch(c, m, ldc)?);
    let [m, n, columns, batches] = [m, n, columns, if n == 0 { 0 } else { count }].map(i64::from);
    let qr = Solve { a, b, info: device_info.address, m, n, columns, ..Solve::default() };
    qr.per_matrix(solve::qr, stream, T::TYPE, batches)?;
    Triangular { a, b, m: n, columns, batches, upper: true, unit_diagonal: false }.run(stream, T::TYPE)
}
