//! What cuBLAS's Rust shares with its CUDA C++. The build script declares each constant, structure
//! and enumeration of this file in `interface.h`, so a type must come before its uses.

use library_kernels::{Address, kernels};

/// Every kernel runs in one-dimensional blocks of this size, but for `gemm64`.
pub const THREADS: u32 = 256;
/// A block of `gemm` makes this many rows and columns of D.
pub const TILE: u32 = 64;
/// A block of `gemv` makes this many rows of one column of D.
pub const STRIP: u32 = 16;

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
    pub activation: Activation,
    pub part: Part,
    pub real_diagonal: u32,
}

kernels! {
    /// Products of any size and strides. The types are those of the inputs and of the result.
    mod product;
    types = [
        [F32, F32], [F64, F64], [C32, C32], [C64, C64], [F16, F16],
        [F16, F32], [Bf16, Bf16], [Bf16, F32], [I8, I32], [I8, F32],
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
    fn gemm128(Product);
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Operation {
    /// D = alpha A + beta B, where a zero scalar leaves its operand unread.
    Add,
    /// D = alpha A.
    Scale,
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

/// A is m by n, and B is m by `columns`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Solve {
    pub a: Matrices,
    pub b: Matrices,
    pub tau: Matrices,
    pub pivots: Address,
    pub info: Address,
    pub m: i64,
    pub n: i64,
    pub columns: i64,
    pub unit_diagonal: u32,
    pub backwards: u32,
}

kernels! {
    mod solve;
    types = [[F32], [F64], [C32], [C64]];
    most_threads = THREADS;
    fn substitute(Solve);
    fn exchange(Solve);
    fn lu(Solve);
    fn qr(Solve);
}
