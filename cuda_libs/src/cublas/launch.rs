//! Chooses the kernel and the grid for each kind of work.
//!
//! The driver compiles a kernel again for each shape of block, so there are few shapes.

use cuda_client::{Shape, Stream};
use library_kernels::{Kernel, Type};

use super::kernels::*;
use super::product::ProductTypes;
use super::status::{Result, lacking};

/// A kernel, or why it could not be loaded.
pub type Found<P> = std::result::Result<Kernel<P>, library_kernels::Error>;
/// Finds a template's kernel for one type.
pub type Entry<P> = fn([Type; 1]) -> Found<P>;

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

/// Launches this many threads, or a few more.
fn launch_threads<P>(stream: Stream, count: u64, parameters: &P, kernel: impl FnOnce() -> Found<P>) -> Result {
    const BLOCK: u32 = 2 * WARP;
    launch(stream, [count.div_ceil(BLOCK.into()), 1, 1], BLOCK, parameters, kernel)
}

/// Launches a kernel that uses `WarpColumns`.
fn launch_warps<P>(
    stream: Stream, [columns, batches]: [i64; 2], parameters: &P, kernel: impl FnOnce() -> Found<P>,
) -> Result {
    launch_threads(
        stream,
        combinations([pieces(columns, WARP_WIDTH), pieces(batches, 1), WARP.into()]),
        parameters,
        kernel,
    )
}

/// Launches a kernel that uses `for_each_element`.
fn launch_elements<P>(
    stream: Stream, [m, n, batches]: [i64; 3], parameters: &P, kernel: impl FnOnce() -> Found<P>,
) -> Result {
    const COLUMNS_PER_THREAD: u32 = 4;
    const MOST_BLOCKS: u64 = u16::MAX as u64;
    if m <= 0 || n <= 0 || batches <= 0 {
        return Ok(());
    }
    let [down, across] = match (m, n) {
        (..=8, _) => [8, WARP / 8],
        (_, 1) | (256.., _) => [THREADS, 1],
        _ => [WARP, THREADS / WARP],
    };
    let grid = [pieces(m, down), pieces(n, across * COLUMNS_PER_THREAD), pieces(batches, 1)];
    let shape = Shape { grid: grid.map(|blocks| blocks.min(MOST_BLOCKS) as u32), block: [down, across, 1], shared: 0 };
    Ok(kernel()?.launch(stream, shape, parameters)?)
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
    /// Shorter sums are not worth sharing out, since the shares must be added.
    const LEAST_SLICED: i64 = 512;

    pub fn run(&self, stream: Stream, types: ProductTypes) -> Result {
        let lies_in_rows = self.d.row_stride != 1 && self.d.column_stride == 1;
        let turns = if self.m.min(self.n) <= Self::NARROW { self.m < self.n } else { lies_in_rows };
        if turns && self.part == Part::Whole {
            return self.transposed().run(stream, types);
        }
        if self.part != Part::Whole {
            return self.run_triangle(stream, types);
        }
        if self.n <= Self::NARROW || !super::rocblas::try_run(self, stream, types)? {
            return self.run_own(stream, types);
        }
        if self.bias.address == 0 && self.activation == Activation::Identity {
            return Ok(());
        }
        Self { alpha: Scalar::default(), beta: Scalar::ONE, c: self.d, ..*self }.run_own(stream, types)
    }

    /// rocBLAS makes only rectangles, so a large triangle is cut into one and two smaller triangles.
    fn run_triangle(&self, stream: Stream, types: ProductTypes) -> Result {
        const LARGEST_UNCUT: i64 = 256;
        if self.n > LARGEST_UNCUT {
            let middle = (self.n as u64).next_power_of_two() as i64 / 2;
            let (first, second) = ((0, middle), (middle, self.n - middle));
            let rectangle =
                if self.part == Part::Lower { self.piece(second, first) } else { self.piece(first, second) };
            if super::rocblas::try_run(&rectangle, stream, types)? {
                self.piece(first, first).run_triangle(stream, types)?;
                return self.piece(second, second).run_triangle(stream, types);
            }
        }
        self.run_own(stream, types)
    }

    /// The product that makes `m` rows of a triangle from `top` on, and `n` columns from `left` on.
    fn piece(&self, (top, m): (i64, i64), (left, n): (i64, i64)) -> Self {
        let (a, b) = (self.a.starting_at(top, 0), self.b.starting_at(0, left));
        let [c, d] = [self.c, self.d].map(|matrices| matrices.starting_at(top, left));
        Self { a, b, c, d, m, n, part: if top == left { self.part } else { Part::Whole }, ..*self }
    }

    fn run_own(&self, stream: Stream, types: ProductTypes) -> Result {
        let suits_blocked = self.suits_blocked(types.input) && !types.needs_plain_arithmetic();
        let types = [types.input, types.output];
        let tiles = |down, across| self.tiles(down, across);
        if self.n <= Self::NARROW {
            return launch(stream, tiles(STRIP, 1), THREADS, self, || product::gemv(types));
        }
        if !suits_blocked {
            return launch(stream, tiles(TILE, TILE), THREADS, self, || product::gemm(types));
        }
        if self.suits_large_tiles()? {
            return launch(stream, tiles(128, 128), 256, self, || blocked::gemm128(types));
        }
        match self.suits_slices()? {
            true => launch(stream, tiles(64, 64), 256, self, || blocked::gemm64_sliced(types)),
            false => launch(stream, tiles(64, 64), 64, self, || blocked::gemm64(types)),
        }
    }

    fn tiles(&self, down: u32, across: u32) -> [u64; 3] {
        [pieces(self.m, down), pieces(self.n, across), pieces(self.batches, 1)]
    }

    /// Large tiles load less for each product, but only small ones can spread a few over the GPU.
    fn suits_large_tiles(&self) -> Result<bool> {
        Ok(combinations(self.tiles(128, 128)) >= cuda_client::multiprocessors()?.into() && self.m.min(self.n) > 64)
    }

    /// Two small tiles give each SIMD of a multiprocessor only one wave, which has nothing to hide its waiting.
    fn suits_slices(&self) -> Result<bool> {
        self.has_few_long_tiles(64)
    }

    pub(super) fn is_small_and_deep(&self) -> Result<bool> {
        self.has_few_long_tiles(128)
    }

    fn has_few_long_tiles(&self, side: u32) -> Result<bool> {
        let are_few = combinations(self.tiles(side, side)) <= 2 * u64::from(cuda_client::multiprocessors()?);
        Ok(are_few && self.k >= Self::LEAST_SLICED)
    }

    /// What `blocked.cu` requires, and enough rows to fill most of a warp.
    pub(super) fn suits_blocked(&self, input: Type) -> bool {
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
    pub fn run(&self, stream: Stream, element: Type, operation: Operation) -> Result {
        launch_elements(stream, [self.m, self.n, self.batches], self, || vector::elementwise([element], operation))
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

impl Rotate {
    pub fn run(&self, stream: Stream, element: Type) -> Result {
        launch_elements(stream, [self.n, 1, 1], self, || rotation::rotate([element]))
    }
}

impl Givens {
    pub fn run(&self, kernel: Entry<Self>, stream: Stream, element: Type) -> Result {
        launch(stream, [1; 3], 1, self, || kernel([element]))
    }
}

impl VectorProduct {
    pub fn run(&self, stream: Stream, element: Type) -> Result {
        launch(stream, [pieces(self.m, STRIP), 1, 1], THREADS, self, || structured::multiply([element]))
    }
}

impl Update {
    pub fn run(&self, stream: Stream, element: Type) -> Result {
        launch_elements(stream, [self.m, self.n, 1], self, || structured::update([element]))
    }
}

impl Assign {
    pub fn run(&self, stream: Stream, element: Type) -> Result {
        launch_elements(stream, [self.n, self.n, self.batches], self, || structured::assign([element]))
    }
}

impl Triangular {
    pub fn substitute(&self, stream: Stream, element: Type, solves: bool) -> Result {
        launch_warps(stream, [self.columns, self.batches], self, || structured::substitute([element], solves))
    }
}

impl Factors {
    /// Runs `lu` or `qr`.
    pub fn factorise_panel(&self, kernel: Entry<Self>, stream: Stream, element: Type) -> Result {
        let threads = ((self.m - self.first).clamp(WARP.into(), THREADS.into()) as u32).next_power_of_two();
        launch(stream, [pieces(self.batches, 1), 1, 1], threads, self, || kernel([element]))
    }

    pub fn exchange_rows(&self, stream: Stream, element: Type) -> Result {
        let columns = if self.pivots == 0 { 0 } else { self.columns * self.batches };
        launch_threads(stream, columns as u64, self, || factor::exchange([element]))
    }

    pub fn reflect(&self, stream: Stream, element: Type) -> Result {
        launch_warps(stream, [self.columns, self.batches], self, || factor::reflect([element]))
    }

    pub fn report_singular(&self, stream: Stream, element: Type) -> Result {
        let matrices = if self.info == 0 { 0 } else { self.batches };
        launch_threads(stream, matrices as u64, self, || factor::first_zero([element]))
    }
}

impl Convert {
    pub fn run(&self, stream: Stream, arithmetic: Type) -> Result {
        launch_elements(stream, [self.padded_m, self.padded_n, self.batches], self, || convert::convert([arithmetic]))
    }
}

impl Auxiliary {
    pub fn run(&self, stream: Stream, element: Type) -> Result {
        let rows = if self.activation == Activation::Relu { pieces(self.m, MASK_BITS) as i64 } else { self.m };
        launch_elements(stream, [rows, self.n, self.batches], self, || training::activation([element; 2]))
    }
}

impl RowSums {
    pub fn run(&self, stream: Stream, types: [Type; 2]) -> Result {
        launch(stream, [pieces(self.m, STRIP), pieces(self.batches, 1), 1], THREADS, self, || training::row_sums(types))
    }
}
