//! Triangular solves, and the batched LU, QR and least-squares functions.

use super::handle::with;
use super::kernels::{Elementwise, Product, Solve};
use super::operand::{Matrices, Scalar, Transpose, is_second};
use super::status::{Required, Result, Status, check};
use super::types::{Int, ProductTypes, Type};
use crate::driver::Stream;
use crate::edge::Pointer;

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
            let solve = Solve { a, b, m, columns, unit_diagonal: self.unit_diagonal.into(), ..Solve::default() };
            return solve.per_column("substitute", stream, element, batches);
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

pub extern "C" fn trsm<const T: u32, const BATCHED: bool, I: Int>(
    handle: u64, side: u32, fill: u32, transpose: u32, diagonal: u32, m: I, n: I, alpha: Pointer<u8>, a: u64, lda: I,
    b: u64, ldb: I, count: I,
) -> Status {
    let [m, n, lda, ldb] = [m, n, lda, ldb].map(Into::into);
    let batches = count.into();
    with(handle, |blas| {
        let (right, upper, unit_diagonal) = (is_second(side)?, is_second(fill)?, is_second(diagonal)?);
        let (transpose, element) = (Transpose::from_code(transpose)?, Type::from_code(T)?);
        check(m >= 0 && n >= 0 && batches >= 0)?;
        let a = Matrices::columns(a, if right { n } else { m }, lda)?.indirect(BATCHED);
        let b = Matrices::columns(b, m, ldb)?.indirect(BATCHED);
        let alpha = blas.scalar(alpha, element, element)?;
        Elementwise { a: b, d: b, alpha, m, n, batches, ..Elementwise::default() }.run(blas.stream, element)?;
        // With a zero alpha the result is zero, whatever A holds.
        if alpha.address == 0 && alpha.bytes == [0; 16] {
            return Ok(());
        }
        let mut solve = Triangular { a, b, m, columns: n, batches, upper, unit_diagonal }.with(transpose);
        if right {
            // X A = B is A^T X^T = B^T.
            solve = Triangular { b: b.transposed(), m: n, columns: m, ..solve }.with(Transpose::Yes);
        }
        solve.run(blas.stream, element)
    })
}

pub extern "C" fn trsm_single<const T: u32, I: Int>(
    handle: u64, side: u32, fill: u32, transpose: u32, diagonal: u32, m: I, n: I, alpha: Pointer<u8>, a: u64, lda: I,
    b: u64, ldb: I,
) -> Status {
    let [m, n, lda, ldb] = [m, n, lda, ldb].map(Into::into);
    trsm::<T, false, i64>(handle, side, fill, transpose, diagonal, m, n, alpha, a, lda, b, ldb, 1)
}

fn batch(array: u64, rows: i32, leading: i32) -> Result<Matrices> {
    Ok(Matrices::columns(array, rows.into(), leading.into())?.indirect(true))
}

/// LAPACK's way to refuse an argument: `info` gets minus the position of the first invalid one.
fn check_arguments(info: Pointer<i32>, arguments: &[(i32, bool)]) -> Result {
    let invalid = arguments.iter().find(|(_, valid)| !valid).map_or(0, |(position, _)| -position);
    info.write(invalid).required()?;
    check(invalid == 0)
}

pub extern "C" fn getrf<const T: u32>(
    handle: u64, n: i32, a: u64, lda: i32, pivots: u64, info: u64, count: i32,
) -> Status {
    with(handle, |blas| {
        check(n >= 0 && count >= 0)?;
        let lu = Solve { a: batch(a, n, lda)?, pivots, info, m: n.into(), n: n.into(), ..Solve::default() };
        lu.per_matrix("lu", blas.stream, Type::from_code(T)?, if n == 0 { 0 } else { count.into() })
    })
}

pub extern "C" fn getrs<const T: u32>(
    handle: u64, transpose: u32, n: i32, columns: i32, a: u64, lda: i32, pivots: u64, b: u64, ldb: i32,
    info: Pointer<i32>, count: i32,
) -> Status {
    if handle == 0 {
        // Unlike every other function of NVIDIA's.
        return Status::InternalError;
    }
    with(handle, |blas| {
        let valid = [
            (1, transpose <= 2),
            (2, n >= 0),
            (3, columns >= 0),
            (5, lda >= n.max(1)),
            (8, ldb >= n.max(1)),
            (10, count >= 0),
        ];
        check_arguments(info, &valid)?;
        let (transpose, element) = (Transpose::from_code(transpose)?, Type::from_code(T)?);
        let (a, b) = (batch(a, n, lda)?, batch(b, n, ldb)?);
        let [m, columns, batches] = [n, columns, count].map(i64::from);
        let factor = |upper: bool| {
            Triangular { a, b, m, columns, batches, upper, unit_diagonal: !upper }
                .with(transpose)
                .run(blas.stream, element)
        };
        let exchange = |backwards: bool| {
            let rows = Solve { b, pivots, m, columns, backwards: backwards.into(), ..Solve::default() };
            if pivots == 0 { Ok(()) } else { rows.per_column("exchange", blas.stream, element, batches) }
        };
        if transpose == Transpose::No {
            exchange(false)?;
            factor(false)?;
            factor(true)
        } else {
            factor(true)?;
            factor(false)?;
            exchange(true)
        }
    })
}

pub extern "C" fn geqrf<const T: u32>(
    handle: u64, m: i32, n: i32, a: u64, lda: i32, tau: u64, info: Pointer<i32>, count: i32,
) -> Status {
    with(handle, |blas| {
        check_arguments(info, &[(1, m >= 0), (2, n >= 0), (4, lda >= m.max(1)), (7, count >= 0)])?;
        let qr = Solve { a: batch(a, m, lda)?, tau: batch(tau, 0, 1)?, m: m.into(), n: n.into(), ..Solve::default() };
        qr.per_matrix("qr", blas.stream, Type::from_code(T)?, if m.min(n) == 0 { 0 } else { count.into() })
    })
}

/// Like NVIDIA's, this solves only overdetermined systems that are not transposed.
pub extern "C" fn gels<const T: u32>(
    handle: u64, transpose: u32, m: i32, n: i32, columns: i32, a: u64, lda: i32, c: u64, ldc: i32, info: Pointer<i32>,
    device_info: u64, count: i32,
) -> Status {
    with(handle, |blas| {
        let valid = [
            // NVIDIA's numbers, which are not the arguments' positions.
            (1, transpose <= 2 && m >= 0),
            (2, columns >= 0),
            (3, n >= 0),
            (5, lda >= m.max(1)),
            (7, ldc >= m.max(1)),
            (11, count >= 0),
        ];
        check_arguments(info, &valid)?;
        if m < n || transpose != 0 {
            return Err(Status::NotSupported);
        }
        let (a, b, element) = (batch(a, m, lda)?, batch(c, m, ldc)?, Type::from_code(T)?);
        let [m, n, columns, batches] = [m, n, columns, if n == 0 { 0 } else { count }].map(i64::from);
        Solve { a, b, info: device_info, m, n, columns, ..Solve::default() }.per_matrix(
            "qr",
            blas.stream,
            element,
            batches,
        )?;
        Triangular { a, b, m: n, columns, batches, upper: true, unit_diagonal: false }.run(blas.stream, element)
    })
}
