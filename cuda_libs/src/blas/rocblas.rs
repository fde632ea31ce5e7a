//! Hands matrix products to rocBLAS, where it is installed and has kernels for the GPU.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::path::Path;

use guest::descriptors::Shortage;
use guest::log;
use libloading::Library;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;

use super::kernels::{Part, Product};
use super::operand::{Form, Matrices, Scalar};
use super::status::Result;
use super::types::{ProductTypes, Type};
use crate::driver::{self, Stream};

type Factor = *const [u8; 16];

#[rustfmt::skip] // A row for each matrix.
type Strided = unsafe extern "C" fn(
    handle: usize, operation_a: u32, operation_b: u32, m: i32, n: i32, k: i32, alpha: Factor,
    a: u64, type_a: u32, leading_a: i32, stride_a: i64,
    b: u64, type_b: u32, leading_b: i32, stride_b: i64, beta: Factor,
    c: u64, type_c: u32, leading_c: i32, stride_c: i64,
    d: u64, type_d: u32, leading_d: i32, stride_d: i64,
    batches: i32, compute: u32, algorithm: u32, solution: i32, flags: u32,
) -> u32;

#[rustfmt::skip] // Likewise.
type Indirect = unsafe extern "C" fn(
    handle: usize, operation_a: u32, operation_b: u32, m: i32, n: i32, k: i32, alpha: Factor,
    a: u64, type_a: u32, leading_a: i32,
    b: u64, type_b: u32, leading_b: i32, beta: Factor,
    c: u64, type_c: u32, leading_c: i32,
    d: u64, type_d: u32, leading_d: i32,
    batches: i32, compute: u32, algorithm: u32, solution: i32, flags: u32,
) -> u32;

struct RocBlas {
    create: unsafe extern "C" fn(*mut usize) -> u32,
    set_stream: unsafe extern "C" fn(usize, *mut c_void) -> u32,
    strided: Strided,
    indirect: Indirect,
    /// A handle owns a workspace, so there is one for each GPU and each of the driver's slots.
    handles: Mutex<BTreeMap<(i32, usize), usize>>,
    _library: Library,
}

/// Computes alpha A B + beta C on rocBLAS, without the product's bias and activation. Where that
/// is not possible it does nothing, and returns false.
pub fn try_run(product: &Product, stream: Stream, types: ProductTypes) -> Result<bool> {
    let Some(call) = Call::new(product, types) else { return Ok(false) };
    // rocBLAS opens a kernel's file when it first needs it, and may abort if it cannot.
    if Shortage::now(2).is_some() {
        return Ok(false);
    }
    let device = driver::current_device()?;
    let Some(rocblas) = for_device(device, stream) else { return Ok(false) };
    // A graph holds only kernels that the driver knows.
    if stream.is_capturing()? {
        return Ok(false);
    }
    stream.on_hip(move |hip_stream, slot| {
        let status = call.run(rocblas, (device, slot), hip_stream);
        if status != 0 {
            let advice = "CUPRITE_ROCBLAS=0 uses Cuprite's own kernels";
            log::once(format!("rocBLAS failed with status {status}{}; {advice}", driver::STICKY));
        }
        status == 0
    })?;
    Ok(true)
}

fn for_device(device: i32, stream: Stream) -> Option<&'static RocBlas> {
    static CHOICES: Mutex<BTreeMap<i32, Option<&'static RocBlas>>> = Mutex::new(BTreeMap::new());
    *CHOICES.lock().entry(device).or_insert_with(|| {
        let choice = choose(stream);
        match &choice {
            Ok(_) => tracing::info!("cuBLAS: device {device} uses rocBLAS"),
            Err(reason) => tracing::info!("cuBLAS: device {device} uses Cuprite's own kernels: {reason}"),
        }
        choice.ok()
    })
}

fn choose(stream: Stream) -> std::result::Result<&'static RocBlas, String> {
    static LOADED: OnceCell<RocBlas> = OnceCell::new();
    let (architecture, hip) = stream.hip_target().map_err(|_| "the driver is of another release")?;
    let file = hip_bindings::find_rocblas(&hip, &architecture)?;
    LOADED.get_or_try_init(|| RocBlas::load(&file)).map_err(|error| format!("{}: {error}", file.display()))
}

impl RocBlas {
    fn load(file: &Path) -> std::result::Result<Self, libloading::Error> {
        // SAFETY: the file is rocBLAS, and these are its documented signatures.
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
}

/// One operand in rocBLAS's terms.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Operand {
    operation: u32,
    address: u64,
    leading: i32,
    stride: i64,
}

impl Operand {
    const PLAIN: u32 = 111;
    const TRANSPOSED: u32 = 112;
    const CONJUGATED: u32 = 113;

    fn new(matrices: Matrices, rows: i64, columns: i64) -> Option<Self> {
        let Matrices { address, offset: 0, row_stride, column_stride, batch_stride, conjugated, .. } = matrices else {
            return None;
        };
        let (operation, leading) = match conjugated {
            0 if row_stride == 1 && column_stride >= rows => (Self::PLAIN, column_stride),
            _ if column_stride != 1 || row_stride < columns => return None,
            0 => (Self::TRANSPOSED, row_stride),
            _ => (Self::CONJUGATED, row_stride),
        };
        Some(Self { operation, address, leading: leading.try_into().ok()?, stride: batch_stride })
    }
}

/// The arguments of one `rocblas_gemm_*_ex`.
struct Call {
    /// A, B, C and D.
    operands: [Operand; 4],
    /// m, n, k and the number of products.
    sizes: [i32; 4],
    factors: [[u8; 16]; 2],
    /// Of the factors, of the result, and of the arithmetic.
    types: [u32; 3],
    indirect: bool,
}

impl Call {
    /// `None` for a product that rocBLAS's GEMM cannot express, or would wait for the stream to do.
    fn new(product: &Product, types: ProductTypes) -> Option<Self> {
        let Product { a, b, c, d, m, n, k, batches, .. } = *product;
        let alike = [b, c, d].iter().all(|other| other.indirect == a.indirect);
        if product.part != Part::Whole || !alike || c.address == 0 || k == 0 {
            return None;
        }
        let operands = [Operand::new(a, m, k)?, Operand::new(b, k, n)?, Operand::new(c, m, n)?, Operand::new(d, m, n)?];
        if operands[2..].iter().any(|result| result.operation != Operand::PLAIN) {
            return None;
        }
        let [m, n, k, batches] = [m, n, k, batches].map(|size| i32::try_from(size).ok());
        let compute = types.scale.widened();
        Some(Self {
            operands,
            sizes: [m?, n?, k?, batches?],
            factors: [factor(product.alpha, compute)?, factor(product.beta, compute)?],
            types: [type_code(types.input)?, type_code(types.output)?, type_code(compute)?],
            indirect: a.indirect != 0,
        })
    }

    /// Gives rocBLAS's status.
    #[rustfmt::skip] // A row for each matrix.
    fn run(&self, rocblas: &RocBlas, key: (i32, usize), stream: *mut c_void) -> u32 {
        let ([a, b, c, d], [m, n, k, batches], [input, output, compute]) = (self.operands, self.sizes, self.types);
        let [alpha, beta] = &self.factors;
        let mut handle = rocblas.handles.lock().get(&key).copied().unwrap_or(0);
        // SAFETY: the operands are those that our caller vouches for, and the driver runs one task
        // of a stream at a time, so no other thread uses this handle.
        unsafe {
            if handle == 0 {
                let status = (rocblas.create)(&mut handle);
                if status != 0 {
                    return status;
                }
                rocblas.handles.lock().insert(key, handle);
            }
            match (rocblas.set_stream)(handle, stream) {
                0 if self.indirect => (rocblas.indirect)(
                    handle, a.operation, b.operation, m, n, k, alpha,
                    a.address, input, a.leading,
                    b.address, input, b.leading, beta,
                    c.address, output, c.leading,
                    d.address, output, d.leading,
                    batches, compute, 0, 0, 0,
                ),
                0 => (rocblas.strided)(
                    handle, a.operation, b.operation, m, n, k, alpha,
                    a.address, input, a.leading, a.stride,
                    b.address, input, b.leading, b.stride, beta,
                    c.address, output, c.leading, c.stride,
                    d.address, output, d.leading, d.stride,
                    batches, compute, 0, 0, 0,
                ),
                status => status,
            }
        }
    }
}

/// A factor on the host, as a value of type `compute`.
fn factor(scalar: Scalar, compute: Type) -> Option<[u8; 16]> {
    match scalar.form {
        _ if scalar.address != 0 => None,
        Form::Same => Some(scalar.bytes),
        Form::Half if compute == Type::F32 => {
            let value = half::f16::from_le_bytes([scalar.bytes[0], scalar.bytes[1]]).to_f32();
            Some(u128::from(value.to_bits()).to_le_bytes())
        }
        _ => None,
    }
}

/// `rocblas_datatype`. Its integer products have rules of their own, so ours serve for those.
fn type_code(element: Type) -> Option<u32> {
    match element {
        Type::F16 => Some(150),
        Type::F32 => Some(151),
        Type::F64 => Some(152),
        Type::C32 => Some(154),
        Type::C64 => Some(155),
        Type::Bf16 => Some(168),
        Type::I8 | Type::I32 => None,
    }
}
