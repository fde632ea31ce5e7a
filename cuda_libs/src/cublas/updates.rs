//! The other functions that add to a matrix: an outer product, a matrix times itself, or a matrix.

use super::handle::enter;
use super::kernels::{Elementwise, Matrices, Operation, Part, Product, Scalar};
use super::product::{Batch, ProductTypes, multiply};
use super::status::{Result, check, known};
use super::types::*;

/// A += alpha x y^T, or y^H.
pub fn ger<T: Element, I: Int>(
    conjugate: Conjugate, handle: cublasHandle_t, m: I, n: I, alpha: Anywhere<T>, x: Device<T>, incx: I, y: Device<T>,
    incy: I, a: Device<T>, lda: I,
) -> Result {
    let (settings, [m, n, incx, incy, lda]) = (enter(handle)?, [m, n, incx, incy, lda].map(I::into));
    check(m >= 0 && n >= 0 && incx != 0 && incy != 0)?;
    let c = Matrices::columns(a.address, m, lda)?;
    let a = Matrices::vector(x.address, m, incx);
    let b = Matrices::vector(y.address, n, incy).transposed().conjugated(conjugate == Conjugate::Yes);
    let (alpha, beta) = (settings.scalar(alpha, T::TYPE, T::TYPE)?, Scalar::ONE);
    let product = Product { a, b, c, d: c, alpha, beta, m, n, k: 1, batches: 1, ..Product::default() };
    product.run(settings.stream, ProductTypes::all(T::TYPE))
}

/// syrk and herk: one triangle of C = alpha op(A) op(A)^T + beta C, or with op(A)^H.
pub fn rank_k<T: Element, S: Element, I: Int>(
    conjugate: Conjugate, handle: cublasHandle_t, fill: cublasFillMode_t, transpose: cublasOperation_t, n: I, k: I,
    alpha: Anywhere<S>, a: Device<T>, lda: I, beta: Anywhere<S>, c: Device<T>, ldc: I,
) -> Result {
    let (settings, [n, k, lda, ldc]) = (enter(handle)?, [n, k, lda, ldc].map(I::into));
    let hermitian = conjugate == Conjugate::Yes;
    let part = if known(fill)? == Fill::Upper { Part::Upper } else { Part::Lower };
    let transpose = match known(transpose)? {
        Transpose::No => Transpose::No,
        _ if hermitian => Transpose::Conjugate,
        _ => Transpose::Yes,
    };
    check(n >= 0 && k >= 0)?;
    let (a, c) = (Matrices::operand(a.address, transpose, [n, k], lda)?, Matrices::columns(c.address, n, ldc)?);
    let (b, real_diagonal) = (a.transposed().conjugated(hermitian), hermitian.into());
    let product = Product { a, b, c, m: n, n, k, part, real_diagonal, ..Product::default() };
    let types = ProductTypes { scalar: S::TYPE, ..ProductTypes::all(T::TYPE) };
    multiply(&settings, product, [alpha, beta], types, Batch::SINGLE)
}

/// C = alpha op(A) + beta op(B).
pub fn geam<T: Element, I: Int>(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t, m: I, n: I, alpha: Anywhere<T>,
    a: Device<T>, lda: I, beta: Anywhere<T>, b: Device<T>, ldb: I, c: Device<T>, ldc: I,
) -> Result {
    let (settings, [m, n, lda, ldb, ldc]) = (enter(handle)?, [m, n, lda, ldb, ldc].map(I::into));
    check(m >= 0 && n >= 0)?;
    let d = Matrices::columns(c.address, m, ldc)?;
    let operand = |matrix: Device<T>, transpose, leading| {
        let transpose = known(transpose)?;
        // In place, each element must come from its own position.
        check(matrix.address != c.address || (transpose == Transpose::No && leading == ldc))?;
        Matrices::operand(matrix.address, transpose, [m, n], leading)
    };
    let (a, b) = (operand(a, transa, lda)?, operand(b, transb, ldb)?);
    let (alpha, beta) = (settings.scalar(alpha, T::TYPE, T::TYPE)?, settings.scalar(beta, T::TYPE, T::TYPE)?);
    Elementwise { a, b, d, alpha, beta, m, n, batches: 1 }.run(settings.stream, T::TYPE, Operation::Add)
}
