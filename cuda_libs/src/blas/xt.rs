//! cuBLASXt's gemm, whose matrices may be in host memory. The whole product runs on the current
//! GPU: the choice of devices and the block size only tune NVIDIA's, and do not change a result.

use super::kernels::Product;
use super::operand::{Matrices, Scalar};
use super::products::Gemm;
use super::status::{Required, Result, Status, call, check};
use super::types::{ProductTypes, Type};
use crate::driver::{self, Rows, Scratch, Stream};
use crate::edge::{Handles, Pointer};

/// Each handle's block size.
static HANDLES: Handles<i32> = Handles::new();

fn with(handle: u64, body: impl FnOnce(&mut i32) -> Result) -> Status {
    call(|| HANDLES.update(handle, body).ok_or(Status::NotInitialized)?)
}

pub extern "C" fn create(handle: Pointer<u64>) -> Status {
    call(|| HANDLES.create(handle, 1024).required())
}

pub extern "C" fn destroy(handle: u64) -> Status {
    call(|| HANDLES.destroy(handle).map(drop).ok_or(Status::NotInitialized))
}

pub extern "C" fn select_devices(handle: u64, count: i32, devices: Pointer<i32>) -> Status {
    with(handle, |_| {
        let present = 0..driver::device_count()?;
        check(count > 0 && devices.read_all(count as usize).required()?.all(|device| present.contains(&device)))
    })
}

pub extern "C" fn set_block_size(handle: u64, size: i32) -> Status {
    with(handle, |block| check(size > 0).map(|()| *block = size))
}

pub extern "C" fn get_block_size(handle: u64, size: Pointer<i32>) -> Status {
    with(handle, |block| size.write(*block).required())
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
        let copy = stream.scratch(pitch.saturating_mul(height))?;
        matrix.address = copy.address;
        stream.copy(Rows { address: copy.address, pitch }, original, width, height)?;
        Ok(Self { original, copy, width, height })
    }
}

pub extern "C" fn gemm<const T: u32>(
    handle: u64, transa: u32, transb: u32, m: i64, n: i64, k: i64, alpha: Pointer<u8>, a: u64, lda: i64, b: u64,
    ldb: i64, beta: Pointer<u8>, c: u64, ldc: i64,
) -> Status {
    let gemm = Gemm {
        transposes: [transa, transb],
        sizes: [m, n, k],
        factors: [alpha, beta],
        addresses: [a, b, c],
        leading: [lda, ldb, ldc],
    };
    call(|| {
        HANDLES.get(handle).ok_or(Status::NotInitialized)?;
        let (mut product, element, stream) = (gemm.layout()?, Type::from_code(T)?, Stream::default());
        let [alpha, beta] = gemm.factors.map(|factor| Scalar::new(factor, false, element, element));
        driver::ensure_context()?;
        let _a = Staged::new(stream, &mut product.a, [m, k], transa != 0, element)?;
        let _b = Staged::new(stream, &mut product.b, [k, n], transb != 0, element)?;
        let c = Staged::new(stream, &mut product.c, [m, n], false, element)?;
        Product { alpha: alpha?, beta: beta?, d: product.c, batches: 1, ..product }
            .run(stream, ProductTypes::all(element))?;
        stream.copy(c.original, Rows { address: c.copy.address, ..c.original }, c.width, c.height)?;
        Ok(stream.synchronize()?)
    })
}
