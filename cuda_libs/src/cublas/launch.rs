//! Chooses the kernel and the grid for each kind of work.

use cuda_client::{Shape, Stream};
use library_kernels::{Kernel, Type};

use super::kernels::*;
use super::product::ProductTypes;
use super::status::{Result, lacking};

/// A kernel, or why it could not be loaded.
type Found<P> = std::result::Result<Kernel<P>, library_kernels::Error>;

/// Launches a block for each combination of `counts`, along one axis: the others hold too few.
/// With no work, `kernel` is not even loaded.
fn launch<P>(
    stream: Stream, counts: [u64; 3], threads: u32, parameters: &P, kernel: impl FnOnce() -> Found<P>,
) -> Result {
    let blocks = i32::try_from(combinations(counts)).map_err(|_| lacking("an operation on 2^31 tiles"))?;
    if blocks > 0 {
        let shape = Shape { grid: [blocks as u32, 1, 1], block: [threads, 1, 1], shared: 0 };
        kernel()?.launch(stream, shape, parameters)?;
    }
    Ok(())
}

fn combinations(counts: [u64; 3]) -> u64 {
    counts.into_iter().fold(1, u64::saturating_mul)
}

fn pieces(length: i64, piece: u32) -> u64 {
    (length.max(0) as u64).div_ceil(piece.into())
}

impl Product {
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
        let (suits_blocked, types) = (self.suits_blocked(types.input), [types.input, types.output]);
        let tiles = |down, across| [pieces(self.m, down), pieces(self.n, across), pieces(self.batches, 1)];
        if self.n <= Self::NARROW {
            return launch(stream, tiles(STRIP, 1), THREADS, self, || product::gemv(types));
        }
        if !suits_blocked {
            return launch(stream, tiles(TILE, TILE), THREADS, self, || product::gemm(types));
        }
        // Large tiles load less for each product, but only small ones can spread a few over the GPU.
        // In both, a thread keeps 64 sums.
        let fills_gpu = combinations(tiles(128, 128)) >= cuda_client::multiprocessors()?.into();
        match fills_gpu && self.m.min(self.n) > 64 {
            true => launch(stream, tiles(128, 128), 256, self, || blocked::gemm128(types)),
            false => launch(stream, tiles(64, 64), 64, self, || blocked::gemm64(types)),
        }
    }

    /// What `blocked.cu` requires, and enough rows to fill most of a warp.
    fn suits_blocked(&self, input: Type) -> bool {
        let Self { a, b, c, d, bias, m, .. } = *self;
        matches!(input, Type::F32 | Type::F16 | Type::Bf16)
            && m > 32
            && [a, b].iter().all(|input| input.row_stride == 1 || input.column_stride == 1)
            && [c, d, bias].iter().all(|other| other.row_stride == 1 || other.address == 0)
    }

    /// The same product, seen as one that makes the transpose of D.
    fn transposed(&self) -> Self {
        let [a, b, c, d, bias] = [self.b, self.a, self.c, self.d, self.bias].map(Matrices::transposed);
        Self { a, b, c, d, bias, m: self.n, n: self.m, ..*self }
    }
}

impl Elementwise {
    const MOST_BLOCKS: u64 = 1 << 16;

    pub fn run(&self, stream: Stream, element: Type, operation: Operation) -> Result {
        let elements = self.m.saturating_mul(self.n).saturating_mul(self.batches);
        let blocks = pieces(elements, THREADS).min(Self::MOST_BLOCKS);
        launch(stream, [blocks, 1, 1], THREADS, self, || vector::elementwise([element], operation))
    }
}

impl Reduce {
    const PER_BLOCK: u32 = 16 * THREADS;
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
    pub fn run(mut self, stream: Stream, element: Type, reduction: Reduction, wide_index: bool) -> Result {
        let (kernel, blocks) = (|| vector::reduce([element], reduction, wide_index), self.blocks());
        if blocks > 1 {
            launch(stream, [blocks, 1, 1], THREADS, &self, kernel)?;
            self.partials_to_read = blocks as u32;
        }
        launch(stream, [1; 3], THREADS, &self, kernel)
    }
}

type Solver = fn([Type; 1]) -> Found<Solve>;

impl Solve {
    /// Runs `substitute` or `exchange`, which give each column of B a thread.
    pub fn per_column(&self, kernel: Solver, stream: Stream, element: Type, batches: i64) -> Result {
        launch(stream, [pieces(self.columns, THREADS), pieces(batches, 1), 1], THREADS, self, || kernel([element]))
    }

    /// Runs `lu` or `qr`, which give each matrix a block.
    pub fn per_matrix(&self, kernel: Solver, stream: Stream, element: Type, batches: i64) -> Result {
        launch(stream, [pieces(batches, 1), 1, 1], THREADS, self, || kernel([element]))
    }
}
