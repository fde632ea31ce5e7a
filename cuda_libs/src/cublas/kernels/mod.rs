//! What cuBLAS's Rust shares with its CUDA C++. The build script declares each constant, structure
//! and enumeration of this file in `interface.h`, so a type must come before its uses.

use library_kernels::{Address, kernels};

/// The size of a block, unless its work is too small to fill it.
pub const THREADS: u32 = 256;
/// A block of `gemm` makes this many rows and columns of D.
pub const TILE: u32 = 64;
/// A block of `gemv` makes this many rows of one column of D.
pub const STRIP: u32 = 16;
pub const WARP: u32 = 32;
/// A warp of `substitute` or `reflect` works on this many columns.
pub const WARP_WIDTH: u32 = 4;

/// A batch of matrices. Two strides express every layout, transposition and vector increment.
/// The offset and the strides count elements.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Matrices {
    pub address: Address,
    pub offset: i64,
    pub row_stride: i64,
    pub column_stride: i64,
    pub batch_stride: i64,
    /// `address` is that of an array with a pointer to each matrix.
    pub indirect: u32,
    pub conjugated: u32,
}

/// How a scalar is stored, relative to the type that the kernel computes in.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(u32)]
pub enum Form {
    #[default]
    Same,
    Half,
    Bfloat,
    RealPart,
}

/// Alpha or beta. The default is zero.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Scalar {
    /// On the device; if null, the value is in `bits`.
    pub address: Address,
    pub bits: [u64; 2],
    pub form: Form,
    pub conjugated: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(u32)]
pub enum Activation {
    #[default]
    Identity,
    Relu,
    Gelu,
}

/// Which elements of a result are written.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(u32)]
pub enum Part {
    Lower,
    Upper,
    #[default]
    Whole,
}

/// D = activation(alpha A B + beta C + bias), where A is m by k and B is k by n.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Product {
    pub a: Matrices,
    pub b: Matrices,
    pub c: Matrices,
    pub d: Matrices,
    pub bias: Matrices,
    pub alpha: Scalar,
    pub beta: Scalar,
    pub m: i64,
    pub n: i64,
    pub k: i64,
    pub batches: i64,
    /// Only sums in f32 get it.
    pub activation: Activation,
    pub part: Part,
    pub real_diagonal: u32,
}

kernels! {
    /// Products of any size and strides. The types are those of the inputs and of the result.
    mod product;
    types = [
        [F32, F32], [F64, F64], [C32, C32], [C64, C64], [F16, F16],
        [F16, F32], [Bf16, Bf16], [Bf16, F32], [I8, I32], [I8, F32], [Ci8, C32],
    ];
    most_threads = THREADS;
    fn gemm(Product);
    /// For a narrow B.
    fn gemv(Product);
}

kernels! {
    /// Products that are made for speed, in tiles of two sizes.
    mod blocked;
    types = [[F32, F32], [F16, F16], [F16, F32], [Bf16, Bf16], [Bf16, F32]];
    most_threads = THREADS;
    fn gemm64(Product);
    /// With four times the threads, which share out the terms.
    fn gemm64_sliced(Product);
    fn gemm128(Product);
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Operation {
    /// D = alpha A + beta B, where a zero scalar leaves its operand unread.
    Add,
    /// D = alpha A.
    Scale,
    /// Each element of D is the product of A's and B's.
    Multiply,
    Copy,
    Swap,
}

#[derive(Default)]
#[repr(C)]
pub struct Elementwise {
    pub a: Matrices,
    pub b: Matrices,
    pub d: Matrices,
    pub alpha: Scalar,
    pub beta: Scalar,
    pub m: i64,
    pub n: i64,
    pub batches: i64,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Reduction {
    Dot,
    Norm,
    AbsoluteSum,
    FirstLargest,
    FirstSmallest,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Reduce {
    pub x: Matrices,
    pub y: Matrices,
    pub partials: Address,
    pub result: Address,
    pub n: i64,
    pub partials_to_read: u32,
}

kernels! {
    mod vector;
    types = [[F32], [F64], [C32], [C64], [F16], [Bf16]];
    most_threads = THREADS;
    fn elementwise(Elementwise, operation: Operation);
    /// With `wide_index`, a result that is an index has 64 bits.
    fn reduce(Reduce, reduction: Reduction, wide_index: bool);
}

/// A plane rotation of two vectors.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Rotate {
    pub x: Matrices,
    pub y: Matrices,
    /// The cosine and the sine, or if `modified`, the flag and the matrix of `rotm`.
    pub scalars: [Scalar; 5],
    pub n: i64,
    pub modified: u32,
}

/// The arguments of `rotg` or `rotmg`, in their order.
#[repr(C)]
pub struct Givens {
    pub arguments: [Address; 5],
}

kernels! {
    mod rotation;
    types = [[F32], [F64], [C32], [C64], [F16], [Bf16]];
    most_threads = THREADS;
    fn rotate(Rotate);
    fn rotg(Givens);
    fn rotmg(Givens);
}

/// What a matrix has opposite the elements that it stores.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(u32)]
pub enum Mirror {
    #[default]
    Zeros,
    Symmetric,
    /// The diagonal is real, whatever is stored there.
    Hermitian,
}

/// A triangular, symmetric, Hermitian or banded matrix, in full, banded or packed storage.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Structured {
    pub stored: Matrices,
    /// How many diagonals are stored below and above the main one. No other element is touched.
    pub below: i64,
    pub above: i64,
    /// In packed storage, each stride is this much longer than the one before. So the element in
    /// column j lies `column_growth` j (j + 1) / 2 further on than the strides alone say.
    pub row_growth: i64,
    pub column_growth: i64,
    pub mirror: Mirror,
    pub unit_diagonal: u32,
}

/// y = alpha A x + beta y, where A is m by n.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct VectorProduct {
    pub a: Structured,
    pub x: Matrices,
    pub y: Matrices,
    pub alpha: Scalar,
    pub beta: Scalar,
    pub m: i64,
    pub n: i64,
}

/// A += alpha x y^T, and if `twice`, the mirror image of that too.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Update {
    pub a: Structured,
    pub x: Matrices,
    pub y: Matrices,
    pub alpha: Scalar,
    pub m: i64,
    pub n: i64,
    pub twice: u32,
}

/// Gives each element that `to` stores the value that it has in `from`. Both are of order n.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Assign {
    pub from: Structured,
    pub to: Structured,
    pub n: i64,
    pub batches: i64,
}

/// D = alpha A B or alpha A^-1 B, for a triangle A of order m. D may be B, and in a solve it is.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Triangular {
    pub a: Structured,
    pub b: Matrices,
    pub d: Matrices,
    pub alpha: Scalar,
    pub m: i64,
    pub columns: i64,
    pub batches: i64,
    /// In a solve, B has been multiplied by alpha already.
    pub scaled: u32,
}

kernels! {
    mod structured;
    types = [[F32], [F64], [C32], [C64]];
    most_threads = THREADS;
    fn multiply(VectorProduct);
    fn update(Update);
    fn assign(Assign);
    /// For a lower triangle.
    fn substitute(Triangular, solves: bool);
}

/// A step in factorising A, which is m by n, or in applying its factors to B, which is m by `columns`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Factors {
    pub a: Matrices,
    pub b: Matrices,
    pub tau: Matrices,
    pub pivots: Address,
    pub info: Address,
    pub m: i64,
    pub n: i64,
    pub columns: i64,
    pub batches: i64,
    /// The step is for the panel of A from column `first` up to `end`.
    pub first: i64,
    pub end: i64,
    pub backwards: u32,
}

kernels! {
    mod factor;
    types = [[F32], [F64], [C32], [C64]];
    most_threads = THREADS;
    fn lu(Factors);
    fn exchange(Factors);
    fn qr(Factors);
    fn reflect(Factors);
    fn first_zero(Factors);
}

/// The type of a matrix's elements, where one kernel serves them all.
#[derive(Clone, Copy, Default)]
#[repr(u32)]
pub enum Format {
    I8,
    I32,
    F16,
    Bf16,
    #[default]
    F32,
    F64,
    C32,
    C64,
}

/// cuBLASLt's orders that two strides cannot express.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(u32)]
pub enum Tiling {
    #[default]
    Plain,
    Columns32,
    Columns4x4,
    Columns32Interleaved,
}

/// Matrices of any type and order. Tiled ones have their leading dimension as the stride between stored columns.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct AnyMatrices {
    pub matrices: Matrices,
    pub format: Format,
    pub tiling: Tiling,
    /// Only for a tiled order, since strides say it otherwise.
    pub transposed: u32,
}

/// A matrix times a scalar. The default is zero, and a zero scalar leaves its matrix unread.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Term {
    pub operand: AnyMatrices,
    pub factor: Scalar,
    /// Unless null, a scalar for each row, in place of `factor`.
    pub factors: Matrices,
}

/// D = activation(the sum of the terms).
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Convert {
    pub terms: [Term; 3],
    pub d: AnyMatrices,
    pub m: i64,
    pub n: i64,
    /// A tiled D gets zeros up to these sizes.
    pub padded_m: i64,
    pub padded_n: i64,
    pub batches: i64,
    pub activation: Activation,
    /// How a result becomes an integer; see `converted`.
    pub saturates: u32,
}

kernels! {
    /// The type is that of the scalars and the arithmetic.
    mod convert;
    types = [[F32], [F64], [C32], [C64], [I32]];
    most_threads = THREADS;
    fn convert(Convert);
}

/// ReLU keeps a bit for each element, so this many rows share a byte.
pub const MASK_BITS: u32 = 8;

/// Applies an activation to D and keeps what its gradient needs, or `backwards`, multiplies D by its slope.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Auxiliary {
    pub d: Matrices,
    /// GELU's inputs, or the bytes of ReLU's mask. If it is null, nothing is kept.
    pub kept: Matrices,
    pub m: i64,
    pub n: i64,
    pub batches: i64,
    pub activation: Activation,
    pub backwards: u32,
}

/// The sum of each row of A, which is m by n.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct RowSums {
    pub a: Matrices,
    pub sums: Matrices,
    pub m: i64,
    pub n: i64,
    pub batches: i64,
}

kernels! {
    /// The types are those of the input and of the result.
    mod training;
    types = [[F32, F32], [F64, F64], [F16, F16], [F16, F32], [Bf16, Bf16], [Bf16, F32]];
    most_threads = THREADS;
    fn activation(Auxiliary);
    fn row_sums(RowSums);
}
