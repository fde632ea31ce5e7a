//! `cublasLtMatmul`, on the kernels of cuBLAS's products.

use super::descriptor::{self as id, Descriptor, LAYOUT, OPERATION, PREFERENCE};
use crate::blas::handle::with;
use crate::blas::kernels::{Activation, Product};
use crate::blas::operand::{Matrices, Scalar, Transpose, is_second};
use crate::blas::status::{Required, Result, Status, check, lacking, only_asked, unsupported};
use crate::blas::types::{ProductTypes, Type};
use crate::driver::Stream;
use crate::edge::Pointer;

/// A matrix as the product sees it, that is, after its transposition.
struct Operand {
    matrices: Matrices,
    shape: [i64; 2],
    element: u32,
    batches: i64,
}

impl Operand {
    fn new(layout: u64, address: u64, transpose: u32) -> Result<Self> {
        let (layout, transpose) = (Descriptor::usable(LAYOUT, layout)?, Transpose::from_code(transpose)?);
        let [rows, columns, leading] = [id::ROWS, id::COLUMNS, id::LEADING].map(|id| layout.value(id));
        check(rows >= 0 && columns >= 0)?;
        let stored = match layout.code(id::ORDER) {
            0 => Matrices::columns(address, rows, leading)?,
            1 => Matrices::columns(address, columns, leading)?.transposed(),
            2..=4 if matches!(Type::from_code(layout.code(id::TYPE))?, Type::I8 | Type::I32) => {
                return Err(lacking("a tiled matrix order"));
            }
            other => return Err(unsupported(format_args!("matrix order {other} for this type"))),
        };
        let stored = stored.strided(layout.value(id::BATCH_STRIDE)).indirect(is_second(layout.code(id::BATCH_MODE))?);
        Ok(Self {
            matrices: stored.with(transpose),
            shape: if transpose == Transpose::No { [rows, columns] } else { [columns, rows] },
            element: layout.code(id::TYPE),
            batches: (layout.code(id::BATCH_COUNT) as i32).into(),
        })
    }
}

/// Checks a matmul of A, B, C and D, and describes all of it but alpha and beta.
fn plan(operation: &Descriptor, layouts: [u64; 4], addresses: [u64; 4]) -> Result<(Product, ProductTypes)> {
    let transposes = [operation.code(id::TRANSA), operation.code(id::TRANSB), 0, 0];
    let operand = |at: usize| Operand::new(layouts[at], addresses[at], transposes[at]);
    let (a, b, c, d) = (operand(0)?, operand(1)?, operand(2)?, operand(3)?);
    let ([m, k], n, batches) = (a.shape, b.shape[1], d.batches);
    check(b.shape == [k, n] && c.shape == [m, n] && d.shape == [m, n])?;
    check(batches > 0 && [a.batches, b.batches, c.batches] == [batches; 3])?;

    let compute = Type::from_compute(operation.code(id::COMPUTE_TYPE))?;
    if compute == Type::I32 && [&a, &b, &c, &d].iter().all(|matrix| matrix.element == Type::I8 as u32) {
        return Err(lacking("a product with 8-bit results"));
    }
    let types = ProductTypes::mixed([a.element, b.element, d.element], compute)?;
    if c.element != d.element || operation.code(id::SCALE_TYPE) != types.scale as u32 {
        return Err(unsupported("this mixture of types in cublasLtMatmul"));
    }
    if operation.code(id::POINTER_MODE) > 1 {
        return Err(lacking("a vector as alpha"));
    }

    let epilogue = operation.code(id::EPILOGUE);
    let is_real_float = !matches!(types.output, Type::C32 | Type::C64 | Type::I32);
    let refuse = |what: String| if is_real_float { lacking(what) } else { unsupported(what) };
    let (activation, biased) = match epilogue {
        1 => (Activation::Identity, false),
        2 => (Activation::Relu, false),
        4 => (Activation::Identity, true),
        6 => (Activation::Relu, true),
        32 => (Activation::Gelu, false),
        36 => (Activation::Gelu, true),
        _ => return Err(refuse(format!("cuBLASLt's epilogue {epilogue}"))),
    };
    let in_f32 = types.output.widened() == Type::F32;
    if !(in_f32 || activation == Activation::Identity || (activation, types.output) == (Activation::Relu, Type::F64)) {
        return Err(refuse(format!("this activation on {}", types.output.name())));
    }
    let mut bias = Matrices::default();
    if biased {
        if ![u32::MAX, d.element].contains(&operation.code(id::BIAS_DATA_TYPE)) {
            return Err(unsupported("a bias of another type than the result"));
        }
        let address = operation.value(id::BIAS_POINTER) as u64;
        bias = Matrices::vector(address, m, 1).strided(operation.value(id::BIAS_BATCH_STRIDE));
    }
    let [a, b, c, d] = [a, b, c, d].map(|operand| operand.matrices);
    Ok((Product { a, b, c, d, bias, m, n, k, batches, activation, ..Product::default() }, types))
}

/// We have one algorithm, and it needs no workspace.
pub extern "C" fn matmul(
    handle: u64, operation: u64, alpha: Pointer<u8>, a: u64, a_layout: u64, b: u64, b_layout: u64, beta: Pointer<u8>,
    c: u64, c_layout: u64, d: u64, d_layout: u64, _algorithm: u64, _workspace: u64, _workspace_bytes: usize,
    stream: Stream,
) -> Status {
    with(handle, |_| {
        let operation = Descriptor::usable(OPERATION, operation)?;
        let (product, types) = plan(&operation, [a_layout, b_layout, c_layout, d_layout], [a, b, c, d])?;
        let bias_missing = product.bias.row_stride != 0 && product.bias.address == 0;
        check(!bias_missing)?;
        let on_device = operation.code(id::POINTER_MODE) == 1;
        let [alpha, beta] = [alpha, beta].map(|factor| Scalar::new(factor, on_device, types.scale, types.output));
        Product { alpha: alpha?, beta: beta?, ..product }.run(stream, types)
    })
}

/// `cublasLtMatmulHeuristicResult_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Heuristic {
    algorithm: [u64; 8],
    workspace_bytes: usize,
    status: u32,
    waves: f32,
    reserved: [u32; 4],
}

pub extern "C" fn heuristic(
    handle: u64, operation: u64, a_layout: u64, b_layout: u64, c_layout: u64, d_layout: u64, preference: u64,
    wanted: i32, results: Pointer<Heuristic>, found: Pointer<i32>,
) -> Status {
    with(handle, |_| {
        Descriptor::get(PREFERENCE, preference)?;
        check(wanted > 0)?;
        found.write(0).required()?;
        let layouts = [a_layout, b_layout, c_layout, d_layout];
        only_asked(Descriptor::usable(OPERATION, operation).and_then(|operation| plan(&operation, layouts, [0; 4])))?;
        results.write(Heuristic { waves: 1.0, ..Heuristic::default() }).required()?;
        found.write(1).required()
    })
}
