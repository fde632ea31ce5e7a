//! cuBLASXt's gemm, whose matrices may be in host memory. The whole product runs on the current
//! GPU: the choice of devices and the block size only tune NVIDIA's, and do not change a result.

use std::sync::atomic::{AtomicI32, Ordering};

use c_edge::{Object, Table};
use cuda_client::{Rows, Scratch, Stream};

use super::kernels::{Matrices, Product, Scalar};
use super::product::ProductTypes;
use super::status::{Result, check};
use super::types::*;
use crate::edge::HandleKind;

pub struct Xt {
    handle: cublasXtHandle_t,
    block_size: AtomicI32,
}

impl Object for Xt {
    type Error = Error;
    const KIND: u8 = HandleKind::BlasXt as u8;
    const INVALID: Error = Error::NotInitialized;
}

static HANDLES: Table<Xt> = Table::new();

pub fn create(out: Out<cublasXtHandle_t>) -> Result {
    out.required()?.write(HANDLES.create(|handle| Xt { handle, block_size: 1024.into() })?.handle)
}

pub fn destroy(handle: cublasXtHandle_t) -> Result {
    HANDLES.remove(handle).map(drop)
}

pub fn select_devices(handle: cublasXtHandle_t, count: i32, devices: In<i32>) -> Result {
    HANDLES.get(handle)?;
    let present = 0..cuda_client::device_count()?;
    check(count > 0 && devices.slice(count as usize)?.iter().all(|device| present.contains(device)))
}

pub fn set_block_size(handle: cublasXtHandle_t, size: i32) -> Result {
    let xt = HANDLES.get(handle)?;
    check(size > 0).map(|()| xt.block_size.store(size, Ordering::Relaxed))
}

pub fn block_size(handle: cublasXtHandle_t, out: Out<i32>) -> Result {
    out.write(HANDLES.get(handle)?.block_size.load(Ordering::Relaxed))
}

/// A matrix of the caller's, and its copy on the device, which has the same leading dimension.
struct Staged {
    original: Rows,
    copy: Scratch,
    width: usize,
    height: usize,
}

impl Staged {
    fn new(
        stream: Stream, matrix: &mut Matrices, [rows, columns]: [i64; 2], transposed: bool, element: Type,
    ) -> Result<Self> {
        let (rows, height, leading) =
            if transposed { (columns, rows, matrix.row_stride) } else { (rows, columns, matrix.column_stride) };
        let [width, pitch] = [rows, leading].map(|elements| (elements as usize).saturating_mul(element.size()));
        let (original, height) = (Rows { address: matrix.address, pitch }, height as usize);
        let copy = Scratch::new(stream, pitch.saturating_mul(height))?;
        matrix.address = copy.address;
        stream.copy(Rows { address: copy.address, pitch }, original, width, height)?;
        Ok(Self { original, copy, width, height })
    }
}

pub fn gemm<T: Element>(
    handle: cublasXtHandle_t, transa: cublasOperation_t, transb: cublasOperation_t, m: usize, n: usize, k: usize,
    alpha: In<T>, a: Anywhere<T>, lda: usize, b: Anywhere<T>, ldb: usize, beta: In<T>, c: Anywhere<T>, ldc: usize,
) -> Result {
    HANDLES.get(handle)?;
    let [m, n, k, lda, ldb, ldc] = [m, n, k, lda, ldb, ldc].map(|size| size as i64);
    let mut product =
        super::gemm::layout([transa, transb], [m, n, k], [a, b, c].map(|it| it.address), [lda, ldb, ldc])?;
    let (element, stream) = (T::TYPE, Stream::DEFAULT);
    let [alpha, beta] = [alpha, beta].map(|scalar| Scalar::on_host(scalar, element, element));
    cuda_client::ensure_context()?;
    let _a = Staged::new(stream, &mut product.a, [m, k], !transa.is(Transpose::No), element)?;
    let _b = Staged::new(stream, &mut product.b, [k, n], !transb.is(Transpose::No), element)?;
    let c = Staged::new(stream, &mut product.c, [m, n], false, element)?;
    Product { alpha: alpha?, beta: beta?, d: product.c, batches: 1, ..product }
        .run(stream, ProductTypes::all(element))?;
    stream.copy(c.original, Rows { address: c.copy.address, ..c.original }, c.width, c.height)?;
    Ok(stream.synchronize()?)
}
