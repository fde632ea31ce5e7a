//! y = alpha op(A) x + beta y, as a product with one column.

use super::handle::enter;
use super::kernels::{Matrices, Product};
use super::product::{Batch, ProductTypes, multiply};
use super::status::{Result, known};
use super::types::*;

fn run<T: Element, I: Int>(
    handle: cublasHandle_t, transpose: cublasOperation_t, sizes: [I; 5], [a, x, y]: [u64; 3],
    scalars: [Anywhere<T>; 2], batch: Batch,
) -> Result {
    let (settings, transpose) = (enter(handle)?, known(transpose)?);
    let [m, n, lda, incx, incy] = sizes.map(I::into);
    // Against its manual, NVIDIA's takes a negative size for an empty matrix, and a zero increment
    // for a vector of one element, which is read for every column or written by the first row.
    let (m, n) = (m.max(0), n.max(0));
    let a = Matrices::columns(a, m, lda)?.with(transpose);
    let (m, k) = if transpose == Transpose::No { (m, n) } else { (n, m) };
    let m = if incy == 0 { m.min(1) } else { m };
    let (b, c) = (Matrices::vector(x, k, incx), Matrices::vector(y, m, incy));
    // Unlike gemm, gemv leaves y alone when A is empty.
    let product = Product { a, b, c, m, n: k.min(1), k, ..Product::default() };
    multiply(&settings, product, scalars, ProductTypes::all(T::TYPE), batch)
}

pub fn single<T: Element, I: Int>(
    handle: cublasHandle_t, transpose: cublasOperation_t, m: I, n: I, alpha: Anywhere<T>, a: Device<T>, lda: I,
    x: Device<T>, incx: I, beta: Anywhere<T>, y: Device<T>, incy: I,
) -> Result {
    run(handle, transpose, [m, n, lda, incx, incy], [a, x, y].map(|it| it.address), [alpha, beta], Batch::SINGLE)
}

pub fn strided<T: Element, I: Int>(
    handle: cublasHandle_t, transpose: cublasOperation_t, m: I, n: I, alpha: Anywhere<T>, a: Device<T>, lda: I,
    stride_a: i64, x: Device<T>, incx: I, stride_x: i64, beta: Anywhere<T>, y: Device<T>, incy: I, stride_y: i64,
    count: I,
) -> Result {
    let batch = Batch::Strided(count.into(), [stride_a, stride_x, stride_y]);
    run(handle, transpose, [m, n, lda, incx, incy], [a, x, y].map(|it| it.address), [alpha, beta], batch)
}

pub fn batched<T: Element, I: Int>(
    handle: cublasHandle_t, transpose: cublasOperation_t, m: I, n: I, alpha: Anywhere<T>, a: Device<Device<T>>, lda: I,
    x: Device<Device<T>>, incx: I, beta: Anywhere<T>, y: Device<Device<T>>, incy: I, count: I,
) -> Result {
    let batch = Batch::Indirect(count.into());
    run(handle, transpose, [m, n, lda, incx, incy], [a, x, y].map(|it| it.address), [alpha, beta], batch)
}
