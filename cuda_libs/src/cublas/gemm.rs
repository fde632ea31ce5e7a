//! C = alpha op(A) op(B) + beta C, in all its forms.

use super::handle::enter;
use super::kernels::{Matrices, Product};
use super::product::{Batch, ProductTypes, multiply};
use super::status::{Result, check, known};
use super::types::*;

/// Checks the sizes and lays out A, B and C; the scalars are left at zero.
pub fn layout<I: Int>(
    [transa, transb]: [cublasOperation_t; 2], sizes: [I; 3], [a, b, c]: [u64; 3], leading: [I; 3],
) -> Result<Product> {
    let ([m, n, k], [lda, ldb, ldc]) = (sizes.map(I::into), leading.map(I::into));
    check(m >= 0 && n >= 0 && k >= 0)?;
    let a = Matrices::operand(a, known(transa)?, [m, k], lda)?;
    let b = Matrices::operand(b, known(transb)?, [k, n], ldb)?;
    let c = Matrices::columns(c, m, ldc)?;
    Ok(Product { a, b, c, m, n, k, ..Product::default() })
}

pub fn single<T: Element, I: Int>(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t, m: I, n: I, k: I, alpha: Anywhere<T>,
    a: Device<T>, lda: I, b: Device<T>, ldb: I, beta: Anywhere<T>, c: Device<T>, ldc: I,
) -> Result {
    let settings = enter(handle)?;
    let product = layout([transa, transb], [m, n, k], [a, b, c].map(|it| it.address), [lda, ldb, ldc])?;
    multiply(&settings, product, [alpha, beta], ProductTypes::all(T::TYPE), Batch::SINGLE)
}

pub fn strided<T: Element, I: Int>(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t, m: I, n: I, k: I, alpha: Anywhere<T>,
    a: Device<T>, lda: I, stride_a: i64, b: Device<T>, ldb: I, stride_b: i64, beta: Anywhere<T>, c: Device<T>, ldc: I,
    stride_c: i64, count: I,
) -> Result {
    let settings = enter(handle)?;
    let product = layout([transa, transb], [m, n, k], [a, b, c].map(|it| it.address), [lda, ldb, ldc])?;
    let batch = Batch::Strided(count.into(), [stride_a, stride_b, stride_c]);
    multiply(&settings, product, [alpha, beta], ProductTypes::all(T::TYPE), batch)
}

pub fn batched<T: Element, I: Int>(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t, m: I, n: I, k: I, alpha: Anywhere<T>,
    a: Device<Device<T>>, lda: I, b: Device<Device<T>>, ldb: I, beta: Anywhere<T>, c: Device<Device<T>>, ldc: I,
    count: I,
) -> Result {
    let settings = enter(handle)?;
    let product = layout([transa, transb], [m, n, k], [a, b, c].map(|it| it.address), [lda, ldb, ldc])?;
    multiply(&settings, product, [alpha, beta], ProductTypes::all(T::TYPE), Batch::Indirect(count.into()))
}

/// `cublasSgemmEx`, whose arithmetic is in `T`.
pub fn single_in<T: Element, I: Int>(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t, m: I, n: I, k: I, alpha: Anywhere<T>,
    a: Device<c_void>, a_type: cudaDataType, lda: I, b: Device<c_void>, b_type: cudaDataType, ldb: I,
    beta: Anywhere<T>, c: Device<c_void>, c_type: cudaDataType, ldc: I,
) -> Result {
    let settings = enter(handle)?;
    let product = layout([transa, transb], [m, n, k], [a, b, c].map(|it| it.address), [lda, ldb, ldc])?;
    let types = ProductTypes::mixed([a_type, b_type, c_type], T::TYPE.real())?;
    multiply(&settings, product, [alpha, beta], types, Batch::SINGLE)
}

pub fn single_ex<I: Int>(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t, m: I, n: I, k: I,
    alpha: Anywhere<c_void>, a: Device<c_void>, a_type: cudaDataType, lda: I, b: Device<c_void>, b_type: cudaDataType,
    ldb: I, beta: Anywhere<c_void>, c: Device<c_void>, c_type: cudaDataType, ldc: I, compute: cublasComputeType_t,
    _: cublasGemmAlgo_t,
) -> Result {
    let settings = enter(handle)?;
    let product = layout([transa, transb], [m, n, k], [a, b, c].map(|it| it.address), [lda, ldb, ldc])?;
    let types = ProductTypes::mixed([a_type, b_type, c_type], compute_type(compute)?)?;
    multiply(&settings, product, [alpha, beta], types, Batch::SINGLE)
}

pub fn strided_ex<I: Int>(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t, m: I, n: I, k: I,
    alpha: Anywhere<c_void>, a: Device<c_void>, a_type: cudaDataType, lda: I, stride_a: i64, b: Device<c_void>,
    b_type: cudaDataType, ldb: I, stride_b: i64, beta: Anywhere<c_void>, c: Device<c_void>, c_type: cudaDataType,
    ldc: I, stride_c: i64, count: I, compute: cublasComputeType_t, _: cublasGemmAlgo_t,
) -> Result {
    let settings = enter(handle)?;
    let product = layout([transa, transb], [m, n, k], [a, b, c].map(|it| it.address), [lda, ldb, ldc])?;
    let types = ProductTypes::mixed([a_type, b_type, c_type], compute_type(compute)?)?;
    multiply(&settings, product, [alpha, beta], types, Batch::Strided(count.into(), [stride_a, stride_b, stride_c]))
}

pub fn batched_ex<I: Int>(
    handle: cublasHandle_t, transa: cublasOperation_t, transb: cublasOperation_t, m: I, n: I, k: I,
    alpha: Anywhere<c_void>, a: Device<Device<c_void>>, a_type: cudaDataType, lda: I, b: Device<Device<c_void>>,
    b_type: cudaDataType, ldb: I, beta: Anywhere<c_void>, c: Device<Device<c_void>>, c_type: cudaDataType, ldc: I,
    count: I, compute: cublasComputeType_t, _: cublasGemmAlgo_t,
) -> Result {
    let settings = enter(handle)?;
    let product = layout([transa, transb], [m, n, k], [a, b, c].map(|it| it.address), [lda, ldb, ldc])?;
    let types = ProductTypes::mixed([a_type, b_type, c_type], compute_type(compute)?)?;
    multiply(&settings, product, [alpha, beta], types, Batch::Indirect(count.into()))
}
