//! Launches our own kernels. Each parameter structure mirrors the one in its file under `kernels/`.

use super::operand::{Matrices, Scalar};
use super::status::{Result, lacking};
use super::types::{ProductTypes, Type};
use crate::driver::{self, Module, Parameters, Stream};

const THREADS: u64 = 256;

macro_rules! parameters_of {
    ($type:ty, $file:literal) => {
        // SAFETY: the structure is `repr(C)`, with the fields of the one in that file.
        unsafe impl Parameters for $type {
            fn module() -> &'static Module {
                static MODULE: Module =
                    Module::new(concat!(include_str!(concat!(env!("OUT_DIR"), "/", $file, ".ptx")), "\0"));
                &MODULE
            }
        }
    };
}

/// Launches the product of `factors` blocks.
fn launch(stream: Stream, kernel: &str, factors: [u64; 3], parameters: &impl Parameters) -> Result {
    launch_with(THREADS, stream, kernel, factors, parameters)
}

fn launch_with(threads: u64, stream: Stream, kernel: &str, factors: [u64; 3], parameters: &impl Parameters) -> Result {
    let blocks = i32::try_from(product_of(factors)).map_err(|_| lacking("an operation on 2^31 tiles"))?;
    if blocks > 0 {
        stream.launch(kernel, blocks as u32, threads as u32, parameters)?;
    }
    Ok(())
}

fn product_of(factors: [u64; 3]) -> u64 {
    factors.into_iter().fold(1, u64::saturating_mul)
}

fn pieces(length: i64, piece: u64) -> u64 {
    (length.max(0) as u64).div_ceil(piece)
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
parameters_of!(Product, "product");

impl Product {
    const TILE: u64 = 64;
    const STRIP: u64 = 16;
    /// Up to this many columns, reading A once for each costs less than filling tiles with zeros.
    const NARROW: i64 = 4;

    pub fn run(&self, stream: Stream, types: ProductTypes) -> Result {
        if self.m < self.n && self.m <= Self::NARROW && self.part == Part::Whole {
            return self.transposed().run(stream, types);
        }
        if self.n <= Self::NARROW || !super::rocblas::try_run(self, stream, types)? {
            return self.run_own(stream, types);
        }
        if self.bias.address == 0 && self.activation == Activation::Identity {
            return Ok(());
        }
        Self { alpha: Scalar::default(), beta: Scalar::ONE, c: self.d, ..*self }.run_own(stream, types)
    }

    fn run_own(&self, stream: Stream, types: ProductTypes) -> Result {
        let name = |kernel: &str| format!("{kernel}_{}_{}", types.input.name(), types.output.name());
        let tiles = |down, across| [pieces(self.m, down), pieces(self.n, across), pieces(self.batches, 1)];
        if self.n <= Self::NARROW {
            return launch(stream, &name("gemv"), tiles(Self::STRIP, 1), self);
        }
        if !Blocked::suits(self, types) {
            return launch(stream, &name("gemm"), tiles(Self::TILE, Self::TILE), self);
        }
        // Large tiles load less for each product, but only small ones can spread a few over the GPU.
        let [small, large] = Blocked::TILES;
        let fills_gpu = product_of(tiles(large, large)) >= driver::multiprocessors()?;
        let tile = if fills_gpu && self.m.min(self.n) as u64 > small { large } else { small };
        let threads = tile * tile / Blocked::SUMS_PER_THREAD;
        launch_with(threads, stream, &name(&format!("gemm{tile}")), tiles(tile, tile), &Blocked(*self))
    }

    /// The same product, seen as one that makes the transpose of D.
    fn transposed(&self) -> Self {
        let [a, b, c, d, bias] = [self.b, self.a, self.c, self.d, self.bias].map(Matrices::transposed);
        Self { a, b, c, d, bias, m: self.n, n: self.m, ..*self }
    }
}

/// A product for the kernels that are made for speed.
#[repr(transparent)]
struct Blocked(Product);
parameters_of!(Blocked, "blocked");

impl Blocked {
    const TILES: [u64; 2] = [64, 128];
    const SUMS_PER_THREAD: u64 = 64;

    /// What `blocked.cu` requires, and enough rows to fill most of a warp.
    fn suits(product: &Product, types: ProductTypes) -> bool {
        let Product { a, b, c, d, bias, m, .. } = *product;
        matches!(types.input, Type::F32 | Type::F16 | Type::Bf16)
            && m > 32
            && [a, b].iter().all(|factor| factor.row_stride == 1 || factor.column_stride == 1)
            && [c, d, bias].iter().all(|other| other.row_stride == 1 || other.address == 0)
    }
}

#[derive(Clone, Copy, Default)]
#[repr(u32)]
pub enum Operation {
    /// D = alpha A + beta B, where a zero factor leaves its operand unread.
    #[default]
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
    pub operation: Operation,
}
parameters_of!(Elementwise, "vector");

impl Elementwise {
    const MOST_BLOCKS: u64 = 1 << 16;

    pub fn run(&self, stream: Stream, element: Type) -> Result {
        let elements = self.m.saturating_mul(self.n).saturating_mul(self.batches);
        let blocks = pieces(elements, THREADS).min(Self::MOST_BLOCKS);
        launch(stream, &format!("elementwise_{}", element.name()), [blocks, 1, 1], self)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
#[repr(u32)]
pub enum Reduction {
    #[default]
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
    pub partials: u64,
    pub result: u64,
    pub n: i64,
    pub partials_to_read: u32,
    pub reduction: Reduction,
    pub wide_index: u32,
}
parameters_of!(Reduce, "vector");

impl Reduce {
    const PER_BLOCK: u64 = 16 * THREADS;
    const MOST_BLOCKS: u64 = 1024;
    const PARTIAL_BYTES: usize = 16;

    fn blocks(&self) -> u64 {
        pieces(self.n, Self::PER_BLOCK).min(Self::MOST_BLOCKS)
    }

    /// The room that `partials` must have, a multiple of 16.
    pub fn partial_bytes(&self) -> usize {
        if self.blocks() > 1 { self.blocks() as usize * Self::PARTIAL_BYTES } else { 0 }
    }

    /// The order of the additions depends on `n` alone, so a result is reproducible.
    pub fn run(mut self, stream: Stream, element: Type) -> Result {
        let (kernel, blocks) = (format!("reduce_{}", element.name()), self.blocks());
        if blocks > 1 {
            launch(stream, &kernel, [blocks, 1, 1], &self)?;
            self.partials_to_read = blocks as u32;
        }
        launch(stream, &kernel, [1; 3], &self)
    }
}

/// A is m by n, and B is m by `columns`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Solve {
    pub a: Matrices,
    pub b: Matrices,
    pub tau: Matrices,
    pub pivots: u64,
    pub info: u64,
    pub m: i64,
    pub n: i64,
    pub columns: i64,
    pub unit_diagonal: u32,
    pub backwards: u32,
}
parameters_of!(Solve, "solve");

impl Solve {
    /// Runs `substitute` or `exchange`, which give each column of B a thread.
    pub fn per_column(&self, kernel: &str, stream: Stream, element: Type, batches: i64) -> Result {
        let blocks = [pieces(self.columns, THREADS), pieces(batches, 1), 1];
        launch(stream, &format!("{kernel}_{}", element.name()), blocks, self)
    }

    /// Runs `lu` or `qr`, which give each matrix a block.
    pub fn per_matrix(&self, kernel: &str, stream: Stream, element: Type, batches: i64) -> Result {
        launch(stream, &format!("{kernel}_{}", element.name()), [pieces(batches, 1), 1, 1], self)
    }
}
