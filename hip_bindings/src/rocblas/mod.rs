//! Loads rocBLAS, and runs its matrix products.

mod find;

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

pub use find::{find, untuned_products};
use libloading::Library;

/// `rocblas_operation`.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub enum Operation {
    Plain = 111,
    Transposed = 112,
    Conjugated = 113,
}

/// `rocblas_datatype`.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum DataType {
    F16 = 150,
    F32 = 151,
    F64 = 152,
    C32 = 154,
    C64 = 155,
    Bf16 = 168,
}

/// A batch of column-major matrices.
#[derive(Clone, Copy)]
pub struct Operand {
    pub operation: Operation,
    pub address: u64,
    pub leading: i32,
    pub stride: i64,
}

/// The bits of a value of any type, from the first on.
type Scalar = [u64; 2];

/// D = alpha A B + beta C.
pub struct Gemm {
    /// A, B, C and D. Only A's and B's operations count.
    pub operands: [Operand; 4],
    /// m, n, k and the number of products.
    pub sizes: [i32; 4],
    /// Alpha and beta, in the type of the arithmetic.
    pub scalars: [Scalar; 2],
    /// Of A and B, of C and D, and of the arithmetic.
    pub types: [DataType; 3],
    /// Whether each address is that of an array of pointers.
    pub indirect: bool,
}

/// `rocblas_handle`.
type Handle = usize;

#[rustfmt::skip] // A row for each matrix.
type Strided = unsafe extern "C" fn(
    handle: Handle, operation_a: Operation, operation_b: Operation, m: i32, n: i32, k: i32, alpha: &Scalar,
    a: u64, type_a: DataType, leading_a: i32, stride_a: i64,
    b: u64, type_b: DataType, leading_b: i32, stride_b: i64, beta: &Scalar,
    c: u64, type_c: DataType, leading_c: i32, stride_c: i64,
    d: u64, type_d: DataType, leading_d: i32, stride_d: i64,
    batches: i32, compute: DataType, algorithm: u32, solution: i32, flags: u32,
) -> u32;

#[rustfmt::skip] // Likewise.
type Indirect = unsafe extern "C" fn(
    handle: Handle, operation_a: Operation, operation_b: Operation, m: i32, n: i32, k: i32, alpha: &Scalar,
    a: u64, type_a: DataType, leading_a: i32,
    b: u64, type_b: DataType, leading_b: i32, beta: &Scalar,
    c: u64, type_c: DataType, leading_c: i32,
    d: u64, type_d: DataType, leading_d: i32,
    batches: i32, compute: DataType, algorithm: u32, solution: i32, flags: u32,
) -> u32;

pub struct RocBlas {
    create: unsafe extern "C" fn(&mut Handle) -> u32,
    set_stream: unsafe extern "C" fn(Handle, *mut c_void) -> u32,
    strided: Strided,
    indirect: Indirect,
    /// A handle owns a workspace, so there is one for each GPU and slot.
    handles: Mutex<BTreeMap<(i32, usize), Handle>>,
    _library: Library,
}

impl RocBlas {
    /// # Safety
    /// The file is rocBLAS.
    pub unsafe fn load(file: &Path) -> Result<Self, libloading::Error> {
        // SAFETY: these are its documented signatures.
        unsafe {
            let library = Library::new(file)?;
            Ok(Self {
                create: *library.get("rocblas_create_handle")?,
                set_stream: *library.get("rocblas_set_stream")?,
                strided: *library.get("rocblas_gemm_strided_batched_ex")?,
                indirect: *library.get("rocblas_gemm_batched_ex")?,
                handles: Mutex::default(),
                _library: library,
            })
        }
    }

    /// Queues a product on a `hipStream_t`. An error is rocBLAS's status.
    ///
    /// # Safety
    /// The operands are valid, `device` is the stream's and is current, and work with the same `slot`
    /// never overlaps, on the host or on the GPU.
    #[rustfmt::skip] // A row for each matrix.
    pub unsafe fn gemm(&self, device: i32, slot: usize, stream: *mut c_void, gemm: &Gemm) -> Result<(), u32> {
        let Gemm { operands: [a, b, c, d], sizes: [m, n, k, batches], types: [input, output, compute], .. } = *gemm;
        let ([alpha, beta], handle) = (&gemm.scalars, self.handle(device, slot)?);
        // SAFETY: the caller's promise.
        unsafe {
            checked((self.set_stream)(handle, stream))?;
            checked(match gemm.indirect {
                true => (self.indirect)(
                    handle, a.operation, b.operation, m, n, k, alpha,
                    a.address, input, a.leading,
                    b.address, input, b.leading, beta,
                    c.address, output, c.leading,
                    d.address, output, d.leading,
                    batches, compute, 0, 0, 0,
                ),
                false => (self.strided)(
                    handle, a.operation, b.operation, m, n, k, alpha,
                    a.address, input, a.leading, a.stride,
                    b.address, input, b.leading, b.stride, beta,
                    c.address, output, c.leading, c.stride,
                    d.address, output, d.leading, d.stride,
                    batches, compute, 0, 0, 0,
                ),
            })
        }
    }

    fn handle(&self, device: i32, slot: usize) -> Result<Handle, u32> {
        let handles = || self.handles.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&handle) = handles().get(&(device, slot)) {
            return Ok(handle);
        }
        let mut handle = 0;
        // SAFETY: the only pointer is a reference.
        checked(unsafe { (self.create)(&mut handle) })?;
        handles().insert((device, slot), handle);
        Ok(handle)
    }
}

fn checked(status: u32) -> Result<(), u32> {
    if status == 0 { Ok(()) } else { Err(status) }
}
