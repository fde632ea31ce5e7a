//! `cublasLtMatmul`, on the kernels of cuBLAS's products.

use super::attributes::{self as id, Operation};
use super::descriptor::Values;
use super::types::*;
use crate::cublas::handle::enter;
use crate::cublas::kernels::{Activation, Matrices, Product, Scalar};
use crate::cublas::product::ProductTypes;
use crate::cublas::status::{Result, check, known, lacking, only_asked, unsupported};

enumerations! {
    pub enum Order { Columns = 0, Rows = 1, Columns32 = 2, Columns4x4 = 3, Columns32Interleaved = 4 }
    pub enum BatchMode { Strided = 0, Pointers = 1 }
    /// Those that we have.
    pub enum Epilogue { Plain = 1, Relu = 2, Bias = 4, ReluBias = 6, Gelu = 32, GeluBias = 36 }
}

/// A matrix as the product sees it, that is, after its transposition.
struct Operand {
    matrices: Matrices,
    shape: [i64; 2],
    element: cudaDataType,
    batches: i64,
}

impl Operand {
    fn new(layout: cublasLtMatrixLayout_t, address: u64, transpose: cublasOperation_t) -> Result<Self> {
        let (layout, transpose) = (Values::usable(layout)?, known(transpose)?);
        let [rows, columns, leading] = [id::ROWS, id::COLUMNS, id::LEADING].map(|id| layout.value(id));
        check(rows >= 0 && columns >= 0)?;
        let (order, element) = (layout.choice(id::ORDER), layout.choice(id::TYPE));
        let stored = match order.get() {
            Some(Order::Columns) => Matrices::columns(address, rows, leading)?,
            Some(Order::Rows) => Matrices::columns(address, columns, leading)?.transposed(),
            Some(_) if matches!(data_type(element)?, Type::I8 | Type::I32) => {
                return Err(lacking("a tiled matrix order"));
            }
            _ => return Err(unsupported(format_args!("matrix order {} for this type", order.code))),
        };
        let indirect = known::<BatchMode>(layout.choice(id::BATCH_MODE))? == BatchMode::Pointers;
        Ok(Self {
            matrices: stored.strided(layout.value(id::BATCH_STRIDE)).indirect(indirect).with(transpose),
            shape: if transpose == Transpose::No { [rows, columns] } else { [columns, rows] },
            element,
            batches: (layout.value(id::BATCH_COUNT) as i32).into(),
        })
    }
}

/// A matmul that has been checked: all of it but the values of its scalars.
struct Plan {
    product: Product,
    types: ProductTypes,
    pointer_mode: PointerMode,
}

/// The arrays are of A, B, C and D.
fn plan(operation: cublasLtMatmulDesc_t, layouts: [cublasLtMatrixLayout_t; 4], addresses: [u64; 4]) -> Result<Plan> {
    let (operation, plain) = (Values::usable(operation)?, Transpose::No.into());
    let transposes = [operation.choice(id::TRANSA), operation.choice(id::TRANSB), plain, plain];
    let operand = |at: usize| Operand::new(layouts[at], addresses[at], transposes[at]);
    let (a, b, c, d) = (operand(0)?, operand(1)?, operand(2)?, operand(3)?);
    let ([m, k], n, batches) = (a.shape, b.shape[1], d.batches);
    check(b.shape == [k, n] && c.shape == [m, n] && d.shape == [m, n])?;
    check(batches > 0 && [a.batches, b.batches, c.batches] == [batches; 3])?;

    let compute = compute_type(operation.choice(id::COMPUTE_TYPE))?;
    if compute == Type::I32 && [&a, &b, &c, &d].iter().all(|matrix| matrix.element.is(Type::I8)) {
        return Err(lacking("a product with 8-bit results"));
    }
    let types = ProductTypes::mixed([a.element, b.element, d.element], compute)?;
    if !c.element.is(types.output) || !operation.choice(id::SCALE_TYPE).is(types.scalar) {
        return Err(unsupported("this mixture of types in cublasLtMatmul"));
    }
    let pointer_mode = operation.choice(id::POINTER_MODE).get().ok_or_else(|| lacking("a vector as alpha"))?;

    let (activation, bias) = epilogue(&operation, types.output, m)?;
    let [a, b, c, d] = [a, b, c, d].map(|operand| operand.matrices);
    let product = Product { a, b, c, d, bias, m, n, k, batches, activation, ..Product::default() };
    Ok(Plan { product, types, pointer_mode })
}

/// The activation, and the bias of a result with this many rows.
fn epilogue(operation: &Values<Operation>, output: Type, rows: i64) -> Result<(Activation, Matrices)> {
    let is_real_float = !matches!(output, Type::C32 | Type::C64 | Type::I32);
    let refuse = |what: String| if is_real_float { lacking(what) } else { unsupported(what) };
    let epilogue = operation.choice(id::EPILOGUE);
    let (activation, biased) = match epilogue.get() {
        Some(Epilogue::Plain) => (Activation::Identity, false),
        Some(Epilogue::Relu) => (Activation::Relu, false),
        Some(Epilogue::Gelu) => (Activation::Gelu, false),
        Some(Epilogue::Bias) => (Activation::Identity, true),
        Some(Epilogue::ReluBias) => (Activation::Relu, true),
        Some(Epilogue::GeluBias) => (Activation::Gelu, true),
        None => return Err(refuse(format!("cuBLASLt's epilogue {}", epilogue.code))),
    };
    let in_f32 = output.widened() == Type::F32;
    if !(in_f32 || activation == Activation::Identity || (activation, output) == (Activation::Relu, Type::F64)) {
        return Err(refuse(format!("this activation on {}", output.name())));
    }
    if !biased {
        return Ok((activation, Matrices::default()));
    }
    let bias_type = operation.choice(id::BIAS_DATA_TYPE);
    if bias_type.code != u32::MAX && !bias_type.is(output) {
        return Err(unsupported("a bias of another type than the result"));
    }
    let bias = Matrices::vector(operation.value(id::BIAS_POINTER) as u64, rows, 1);
    Ok((activation, bias.strided(operation.value(id::BIAS_BATCH_STRIDE))))
}

/// We have one algorithm, and it needs no workspace.
pub fn matmul(
    handle: cublasLtHandle_t, operation: cublasLtMatmulDesc_t, alpha: Anywhere<c_void>, a: Device<c_void>,
    a_layout: cublasLtMatrixLayout_t, b: Device<c_void>, b_layout: cublasLtMatrixLayout_t, beta: Anywhere<c_void>,
    c: Device<c_void>, c_layout: cublasLtMatrixLayout_t, d: Device<c_void>, d_layout: cublasLtMatrixLayout_t,
    _algorithm: In<cublasLtMatmulAlgo_t>, _workspace: Device<c_void>, _workspace_bytes: usize, stream: cudaStream_t,
) -> Result {
    enter(handle)?;
    let Plan { product, types, pointer_mode } =
        plan(operation, [a_layout, b_layout, c_layout, d_layout], [a, b, c, d].map(|it| it.address))?;
    let bias_missing = product.bias.row_stride != 0 && product.bias.address == 0;
    check(!bias_missing)?;
    let [alpha, beta] = [alpha, beta].map(|scalar| Scalar::new(scalar, pointer_mode, types.scalar, types.output));
    Product { alpha: alpha?, beta: beta?, ..product }.run(stream, types)
}

pub fn heuristic(
    handle: cublasLtHandle_t, operation: cublasLtMatmulDesc_t, a_layout: cublasLtMatrixLayout_t,
    b_layout: cublasLtMatrixLayout_t, c_layout: cublasLtMatrixLayout_t, d_layout: cublasLtMatrixLayout_t,
    preference: cublasLtMatmulPreference_t, wanted: i32, results: Out<cublasLtMatmulHeuristicResult_t>,
    found: Out<i32>,
) -> Result {
    enter(handle)?;
    Values::of(preference)?;
    check(wanted > 0)?;
    found.write(0)?;
    only_asked(plan(operation, [a_layout, b_layout, c_layout, d_layout], [0; 4]))?;
    results.write(cublasLtMatmulHeuristicResult_t { waves: 1.0, ..Default::default() })?;
    found.write(1)
}
