//! Hands matrix products to rocBLAS, where it is installed and has kernels for the GPU.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use cuda_client::Stream;
use guest::descriptors::Shortage;
use guest::log;
use hip_bindings::rocblas::{DataType, Gemm, Operand, Operation, RocBlas};
use library_kernels::Type;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use ptx_translate::target::Target;

use super::kernels::{Form, Matrices, Part, Product, Scalar};
use super::product::ProductTypes;
use super::status::Result;
use crate::edge::driver;

/// The rocBLAS that serves a device.
struct Choice {
    rocblas: &'static RocBlas,
    untuned: BTreeSet<String>,
    has_matrices: bool,
    /// `CUPRITE_ROCBLAS=1`.
    is_forced: bool,
}

impl Choice {
    /// Whether our kernel is the faster, as it is for two kinds of product with 16-bit inputs.
    fn loses(&self, product: &Product, types: ProductTypes) -> Result<bool> {
        let Some(name) = name_of(types).filter(|_| !self.is_forced && product.suits_blocked(types.input)) else {
            return Ok(false);
        };
        // rocBLAS's generic kernels use neither matrix nor dot instructions, and cost three to five times as much.
        // And without WMMA, its tiles are too large or too small for a small result with long sums.
        Ok(self.untuned.contains(name) || (!self.has_matrices && product.is_small_and_deep()?))
    }
}

/// Computes alpha A B + beta C on rocBLAS, without the product's bias and activation. Where that
/// is not possible, or our kernels are faster, it does nothing, and returns false.
pub fn try_run(product: &Product, stream: Stream, types: ProductTypes) -> Result<bool> {
    let Some(gemm) = gemm(product, types) else { return Ok(false) };
    // rocBLAS opens a kernel's file when it first needs it, and may abort if it cannot.
    if Shortage::now(2).is_some() {
        return Ok(false);
    }
    let device = cuda_client::current_device()?;
    let Some(choice) = for_device(device, stream) else { return Ok(false) };
    if choice.loses(product, types)? {
        return Ok(false);
    }
    let rocblas = choice.rocblas;
    // A graph holds only kernels that the driver knows.
    if stream.is_capturing()? {
        return Ok(false);
    }
    driver::on_hip(stream, move |hip_stream, slot| {
        // SAFETY: the operands are those that our caller vouches for, and the driver runs one task
        // of a slot at a time, with its device current.
        let outcome = unsafe { rocblas.gemm(device, slot, hip_stream, &gemm) };
        if let Err(status) = outcome {
            let advice = "CUPRITE_ROCBLAS=0 uses Cuprite's own kernels";
            log::once(format!("rocBLAS failed with status {status}{}; {advice}", driver::STICKY));
        }
        outcome.is_ok()
    })?;
    Ok(true)
}

fn for_device(device: i32, stream: Stream) -> Option<Arc<Choice>> {
    static CHOICES: Mutex<BTreeMap<i32, Option<Arc<Choice>>>> = Mutex::new(BTreeMap::new());
    let choose = || {
        let choice = choose(stream);
        match &choice {
            Ok(_) => tracing::info!("cuBLAS: device {device} uses rocBLAS"),
            Err(reason) => tracing::info!("cuBLAS: device {device} uses Cuprite's own kernels: {reason}"),
        }
        choice.ok().map(Arc::new)
    };
    CHOICES.lock().entry(device).or_insert_with(choose).clone()
}

fn choose(stream: Stream) -> std::result::Result<Choice, String> {
    static LOADED: OnceCell<(PathBuf, RocBlas)> = OnceCell::new();
    let (architecture, hip) = driver::hip_target(stream).map_err(|_| "the driver is of another release")?;
    let file = hip_bindings::rocblas::find(&hip, &architecture)?;
    // SAFETY: the file is rocBLAS.
    let load = || unsafe { RocBlas::load(&file) }.map(|rocblas| (file.clone(), rocblas));
    let (loaded, rocblas) = LOADED.get_or_try_init(load).map_err(|error| format!("{}: {error}", file.display()))?;
    // A second copy would look for its kernels beside the first, and abort.
    let choice = || Choice {
        rocblas,
        untuned: hip_bindings::rocblas::untuned_products(&file, &architecture),
        has_matrices: Target::from_name(&architecture).is_some_and(|target| target.matrices.exist()),
        is_forced: std::env::var_os("CUPRITE_ROCBLAS").is_some_and(|setting| setting == "1"),
    };
    (*loaded == file).then(choice).ok_or_else(|| format!("another GPU uses {}", loaded.display()))
}

/// What rocBLAS's files call a product of 16-bit inputs that is summed in f32.
fn name_of(types: ProductTypes) -> Option<&'static str> {
    match (types.input, types.output) {
        (Type::F16, Type::F16) => Some("HH_HPA"),
        (Type::F16, Type::F32) => Some("HS_HPA"),
        (Type::Bf16, Type::Bf16) => Some("BB_HPA"),
        (Type::Bf16, Type::F32) => Some("BS_HPA"),
        _ => None,
    }
}

/// `None` for a product that rocBLAS's GEMM cannot express, would get wrong, or would wait for the stream to do.
fn gemm(product: &Product, types: ProductTypes) -> Option<Gemm> {
    let Product { a, b, c, d, m, n, k, batches, .. } = *product;
    let alike = [b, c, d].iter().all(|other| other.indirect == a.indirect);
    if product.part != Part::Whole || !alike || c.address == 0 || k == 0 || types.needs_plain_arithmetic() {
        return None;
    }
    // Some of its kernels for gfx90a then skip the wait for their first sums.
    if product.alpha.is_known_zero() {
        return None;
    }
    let ProductTypes { input, output, .. } = types;
    let operands =
        [operand(a, input, m, k)?, operand(b, input, k, n)?, operand(c, output, m, n)?, operand(d, output, m, n)?];
    if operands[2..].iter().any(|result| result.operation != Operation::Plain) {
        return None;
    }
    let [m, n, k, batches] = [m, n, k, batches].map(|size| i32::try_from(size).ok());
    let compute = output.widened();
    Some(Gemm {
        operands,
        sizes: [m?, n?, k?, batches?],
        scalars: [scalar(product.alpha, compute)?, scalar(product.beta, compute)?],
        types: [data_type(types.input)?, data_type(types.output)?, data_type(compute)?],
        indirect: a.indirect != 0,
    })
}

fn operand(matrices: Matrices, element: Type, rows: i64, columns: i64) -> Option<Operand> {
    let Matrices { address, offset, row_stride, column_stride, batch_stride, indirect, conjugated } = matrices;
    // rocBLAS takes any stride between matrices, but its kernels keep only 32 bits and no sign.
    if (indirect != 0 && offset != 0) || !(0..=i32::MAX.into()).contains(&batch_stride) {
        return None;
    }
    let address = address.wrapping_add_signed(offset * element.size() as i64);
    let (operation, leading) = match conjugated {
        0 if row_stride == 1 && column_stride >= rows => (Operation::Plain, column_stride),
        _ if column_stride != 1 || row_stride < columns => return None,
        0 => (Operation::Transposed, row_stride),
        _ => (Operation::Conjugated, row_stride),
    };
    Some(Operand { operation, address, leading: leading.try_into().ok()?, stride: batch_stride })
}

/// A scalar on the host, as a value of type `compute`.
fn scalar(scalar: Scalar, compute: Type) -> Option<[u64; 2]> {
    let [mut low, mut high] = scalar.bits;
    match scalar.form {
        _ if scalar.address != 0 => return None,
        Form::Same | Form::RealPart => {}
        Form::Half if compute.real() == Type::F32 => low = half::f16::from_bits(low as u16).to_f32().to_bits().into(),
        Form::Half => low = half::f16::from_bits(low as u16).to_f64().to_bits(),
        Form::Bfloat => return None,
    }
    const SIGN: u64 = 1 << 63;
    match compute {
        Type::C32 if scalar.conjugated != 0 => low ^= SIGN,
        Type::C64 if scalar.conjugated != 0 => high ^= SIGN,
        _ => {}
    }
    Some([low, high])
}

/// rocBLAS's integer products have rules of their own, so ours serve for those.
fn data_type(element: Type) -> Option<DataType> {
    match element {
        Type::F16 => Some(DataType::F16),
        Type::F32 => Some(DataType::F32),
        Type::F64 => Some(DataType::F64),
        Type::C32 => Some(DataType::C32),
        Type::C64 => Some(DataType::C64),
        Type::Bf16 => Some(DataType::Bf16),
        Type::I8 | Type::Ci8 | Type::I32 => None,
    }
}
