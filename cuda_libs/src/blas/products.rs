//! Levels 2 and 3: everything that is one matrix product or sum.

use super::handle::{Blas, with};
use super::kernels::{Elementwise, Part, Product};
use super::operand::{Matrices, Scalar, Transpose, is_second};
use super::status::{Result, Status, check};
use super::types::{Int, ProductTypes, Type};
use crate::edge::Pointer;

/// How the matrices of a batch lie, for A, B and C.
#[derive(Clone, Copy)]
pub enum Batch {
    Strided(i64, [i64; 3]),
    /// Each address is that of an array of pointers.
    Indirect(i64),
}

const SINGLE: Batch = Batch::Strided(1, [0; 3]);

/// The arguments that every form of gemm has.
pub struct Gemm {
    pub transposes: [u32; 2],
    /// m, n and k.
    pub sizes: [i64; 3],
    pub factors: [Pointer<u8>; 2],
    pub addresses: [u64; 3],
    pub leading: [i64; 3],
}

impl Gemm {
    /// Checks the sizes and lays out the operands; alpha and beta are left at zero.
    pub fn layout(&self) -> Result<Product> {
        let ([m, n, k], [a, b, c], [lda, ldb, ldc]) = (self.sizes, self.addresses, self.leading);
        let [transa, transb] = self.transposes.map(Transpose::from_code);
        check(m >= 0 && n >= 0 && k >= 0)?;
        let a = Matrices::operand(a, transa?, [m, k], lda)?;
        let b = Matrices::operand(b, transb?, [k, n], ldb)?;
        let c = Matrices::columns(c, m, ldc)?;
        Ok(Product { a, b, c, m, n, k, ..Product::default() })
    }

    fn run(&self, handle: u64, types: [u32; 3], compute: u32, batch: Batch) -> Status {
        with(handle, |blas| {
            let product = self.layout()?;
            multiply(blas, product, self.factors, ProductTypes::mixed(types, Type::from_compute(compute)?)?, batch)
        })
    }
}

/// Runs a product whose result replaces C.
fn multiply(
    blas: &Blas, mut product: Product, [alpha, beta]: [Pointer<u8>; 2], types: ProductTypes, batch: Batch,
) -> Result {
    let (Batch::Strided(count, _) | Batch::Indirect(count)) = batch;
    check(count >= 0)?;
    if product.m == 0 || product.n == 0 || count == 0 {
        return Ok(());
    }
    for (at, matrices) in [&mut product.a, &mut product.b, &mut product.c].into_iter().enumerate() {
        *matrices = match batch {
            Batch::Strided(_, strides) => matrices.strided(strides[at]),
            Batch::Indirect(_) => matrices.indirect(true),
        };
    }
    let alpha = blas.scalar(alpha, types.scale, types.output)?;
    let beta = blas.scalar(beta, types.scale, types.output)?;
    Product { alpha, beta, d: product.c, batches: count, ..product }.run(blas.stream, types)
}

fn uniform<const T: u32>() -> Result<ProductTypes> {
    Type::from_code(T).map(ProductTypes::all)
}

pub extern "C" fn gemm<const T: u32, I: Int>(
    handle: u64, transa: u32, transb: u32, m: I, n: I, k: I, alpha: Pointer<u8>, a: u64, lda: I, b: u64, ldb: I,
    beta: Pointer<u8>, c: u64, ldc: I,
) -> Status {
    gemm_ex(handle, transa, transb, m, n, k, alpha, a, T, lda, b, T, ldb, beta, c, T, ldc, T)
}

/// `cublasSgemmEx`, whose arithmetic is of type `T`.
pub extern "C" fn gemm_typed<const T: u32, I: Int>(
    handle: u64, transa: u32, transb: u32, m: I, n: I, k: I, alpha: Pointer<u8>, a: u64, a_type: u32, lda: I, b: u64,
    b_type: u32, ldb: I, beta: Pointer<u8>, c: u64, c_type: u32, ldc: I,
) -> Status {
    gemm_ex(handle, transa, transb, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, T)
}

pub extern "C" fn gemm_strided<const T: u32, I: Int>(
    handle: u64, transa: u32, transb: u32, m: I, n: I, k: I, alpha: Pointer<u8>, a: u64, lda: I, stride_a: i64, b: u64,
    ldb: I, stride_b: i64, beta: Pointer<u8>, c: u64, ldc: I, stride_c: i64, count: I,
) -> Status {
    gemm_strided_ex(
        handle, transa, transb, m, n, k, alpha, a, T, lda, stride_a, b, T, ldb, stride_b, beta, c, T, ldc, stride_c,
        count, T,
    )
}

pub extern "C" fn gemm_batched<const T: u32, I: Int>(
    handle: u64, transa: u32, transb: u32, m: I, n: I, k: I, alpha: Pointer<u8>, a: u64, lda: I, b: u64, ldb: I,
    beta: Pointer<u8>, c: u64, ldc: I, count: I,
) -> Status {
    gemm_batched_ex(handle, transa, transb, m, n, k, alpha, a, T, lda, b, T, ldb, beta, c, T, ldc, count, T)
}

// The `Ex` forms end with a choice of algorithm, which is a hint that we need not read.

pub extern "C" fn gemm_ex<I: Int>(
    handle: u64, transa: u32, transb: u32, m: I, n: I, k: I, alpha: Pointer<u8>, a: u64, a_type: u32, lda: I, b: u64,
    b_type: u32, ldb: I, beta: Pointer<u8>, c: u64, c_type: u32, ldc: I, compute: u32,
) -> Status {
    let [m, n, k, lda, ldb, ldc] = [m, n, k, lda, ldb, ldc].map(Into::into);
    gemm_strided_ex::<i64>(
        handle, transa, transb, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb, 0, beta, c, c_type, ldc, 0, 1,
        compute,
    )
}

pub extern "C" fn gemm_strided_ex<I: Int>(
    handle: u64, transa: u32, transb: u32, m: I, n: I, k: I, alpha: Pointer<u8>, a: u64, a_type: u32, lda: I,
    stride_a: i64, b: u64, b_type: u32, ldb: I, stride_b: i64, beta: Pointer<u8>, c: u64, c_type: u32, ldc: I,
    stride_c: i64, count: I, compute: u32,
) -> Status {
    let [sizes, leading] = [[m, n, k], [lda, ldb, ldc]].map(|three| three.map(Into::into));
    let gemm = Gemm { transposes: [transa, transb], sizes, factors: [alpha, beta], addresses: [a, b, c], leading };
    gemm.run(handle, [a_type, b_type, c_type], compute, Batch::Strided(count.into(), [stride_a, stride_b, stride_c]))
}

pub extern "C" fn gemm_batched_ex<I: Int>(
    handle: u64, transa: u32, transb: u32, m: I, n: I, k: I, alpha: Pointer<u8>, a: u64, a_type: u32, lda: I, b: u64,
    b_type: u32, ldb: I, beta: Pointer<u8>, c: u64, c_type: u32, ldc: I, count: I, compute: u32,
) -> Status {
    let [sizes, leading] = [[m, n, k], [lda, ldb, ldc]].map(|three| three.map(Into::into));
    let gemm = Gemm { transposes: [transa, transb], sizes, factors: [alpha, beta], addresses: [a, b, c], leading };
    gemm.run(handle, [a_type, b_type, c_type], compute, Batch::Indirect(count.into()))
}

/// y = alpha op(A) x + beta y, as a product with one column.
fn gemv_layout(transpose: u32, [m, n, lda, incx, incy]: [i64; 5], [a, x, y]: [u64; 3]) -> Result<Product> {
    let transpose = Transpose::from_code(transpose)?;
    // Against its manual, NVIDIA's takes a negative size for an empty matrix, and a zero increment
    // for a vector of one element, which is read for every column or written by the first row.
    let (m, n) = (m.max(0), n.max(0));
    let a = Matrices::columns(a, m, lda)?.with(transpose);
    let (m, k) = if transpose == Transpose::No { (m, n) } else { (n, m) };
    let m = if incy == 0 { m.min(1) } else { m };
    let (b, c) = (Matrices::vector(x, k, incx), Matrices::vector(y, m, incy));
    // Unlike gemm, gemv leaves y alone when A is empty.
    Ok(Product { a, b, c, m, n: k.min(1), k, ..Product::default() })
}

pub extern "C" fn gemv<const T: u32, I: Int>(
    handle: u64, transpose: u32, m: I, n: I, alpha: Pointer<u8>, a: u64, lda: I, x: u64, incx: I, beta: Pointer<u8>,
    y: u64, incy: I,
) -> Status {
    let [m, n, lda, incx, incy] = [m, n, lda, incx, incy].map(Into::into);
    gemv_strided::<T, i64>(handle, transpose, m, n, alpha, a, lda, 0, x, incx, 0, beta, y, incy, 0, 1)
}

pub extern "C" fn gemv_strided<const T: u32, I: Int>(
    handle: u64, transpose: u32, m: I, n: I, alpha: Pointer<u8>, a: u64, lda: I, stride_a: i64, x: u64, incx: I,
    stride_x: i64, beta: Pointer<u8>, y: u64, incy: I, stride_y: i64, count: I,
) -> Status {
    with(handle, |blas| {
        let product = gemv_layout(transpose, [m, n, lda, incx, incy].map(Into::into), [a, x, y])?;
        multiply(
            blas,
            product,
            [alpha, beta],
            uniform::<T>()?,
            Batch::Strided(count.into(), [stride_a, stride_x, stride_y]),
        )
    })
}

pub extern "C" fn gemv_batched<const T: u32, I: Int>(
    handle: u64, transpose: u32, m: I, n: I, alpha: Pointer<u8>, a: u64, lda: I, x: u64, incx: I, beta: Pointer<u8>,
    y: u64, incy: I, count: I,
) -> Status {
    with(handle, |blas| {
        let product = gemv_layout(transpose, [m, n, lda, incx, incy].map(Into::into), [a, x, y])?;
        multiply(blas, product, [alpha, beta], uniform::<T>()?, Batch::Indirect(count.into()))
    })
}

/// A += alpha x y^T, or y^H.
pub extern "C" fn ger<const T: u32, const CONJUGATE: bool, I: Int>(
    handle: u64, m: I, n: I, alpha: Pointer<u8>, x: u64, incx: I, y: u64, incy: I, a: u64, lda: I,
) -> Status {
    let [m, n, incx, incy, lda] = [m, n, incx, incy, lda].map(Into::into);
    with(handle, |blas| {
        check(m >= 0 && n >= 0 && incx != 0 && incy != 0)?;
        let (c, types) = (Matrices::columns(a, m, lda)?, uniform::<T>()?);
        let (a, b) = (Matrices::vector(x, m, incx), Matrices::vector(y, n, incy).transposed().conjugated(CONJUGATE));
        let (alpha, beta) = (blas.scalar(alpha, types.scale, types.output)?, Scalar::ONE);
        Product { a, b, c, d: c, alpha, beta, m, n, k: 1, batches: 1, ..Product::default() }.run(blas.stream, types)
    })
}

/// syrk and herk: one triangle of C = alpha op(A) op(A)^T + beta C, or with op(A)^H.
pub extern "C" fn rank_k<const T: u32, const HERMITIAN: bool, I: Int>(
    handle: u64, fill: u32, transpose: u32, n: I, k: I, alpha: Pointer<u8>, a: u64, lda: I, beta: Pointer<u8>, c: u64,
    ldc: I,
) -> Status {
    let [n, k, lda, ldc] = [n, k, lda, ldc].map(Into::into);
    with(handle, |blas| {
        let part = if is_second(fill)? { Part::Upper } else { Part::Lower };
        let mut types = uniform::<T>()?;
        let transpose = match Transpose::from_code(transpose)? {
            Transpose::No => Transpose::No,
            _ if HERMITIAN => Transpose::Conjugate,
            _ => Transpose::Yes,
        };
        if HERMITIAN {
            types.scale = types.scale.real();
        }
        check(n >= 0 && k >= 0)?;
        let (a, c) = (Matrices::operand(a, transpose, [n, k], lda)?, Matrices::columns(c, n, ldc)?);
        let (b, real_diagonal) = (a.transposed().conjugated(HERMITIAN), HERMITIAN.into());
        let product = Product { a, b, c, m: n, n, k, part, real_diagonal, ..Product::default() };
        multiply(blas, product, [alpha, beta], types, SINGLE)
    })
}

/// C = alpha op(A) + beta op(B).
pub extern "C" fn geam<const T: u32, I: Int>(
    handle: u64, transa: u32, transb: u32, m: I, n: I, alpha: Pointer<u8>, a: u64, lda: I, beta: Pointer<u8>, b: u64,
    ldb: I, c: u64, ldc: I,
) -> Status {
    let [m, n, lda, ldb, ldc] = [m, n, lda, ldb, ldc].map(Into::into);
    with(handle, |blas| {
        check(m >= 0 && n >= 0)?;
        let (element, d) = (Type::from_code(T)?, Matrices::columns(c, m, ldc)?);
        let operand = |address, transpose, leading| {
            let transpose = Transpose::from_code(transpose)?;
            // In place, each element must come from its own position.
            check(address != c || (transpose == Transpose::No && leading == ldc))?;
            Matrices::operand(address, transpose, [m, n], leading)
        };
        let (a, b) = (operand(a, transa, lda)?, operand(b, transb, ldb)?);
        let (alpha, beta) = (blas.scalar(alpha, element, element)?, blas.scalar(beta, element, element)?);
        Elementwise { a, b, d, alpha, beta, m, n, batches: 1, ..Elementwise::default() }.run(blas.stream, element)
    })
}
