//! What the convolutions' Rust shares with their CUDA C++. The kernels know only the nest of loops
//! that `correlation.rs` describes, and nothing of directions, layouts or groups.

use library_kernels::{Address, kernels};

pub const THREADS: u32 = 256;
/// A *strip* is this many bytes of consecutive terms, which one thread fetches together.
pub const STRIP_BYTES: u32 = 16;
/// A block multiplies this many strips of each line between two barriers.
pub const PANEL_STRIPS: u32 = 4;
/// So many neighbouring elements of the result are stored together, where its layout allows.
pub const RESULT_RUN: u32 = 4;
/// A thread of a direct kernel makes this many rows of the result.
pub const DIRECT_ROWS: u32 = 4;

/// Where the loops have got to, or how far one trip of a loop moves. Offsets count elements.
#[derive(Clone, Copy, Default, PartialEq)]
#[repr(C)]
pub struct Place {
    pub image: i64,
    pub filter: i64,
    pub result: i64,
    /// The coordinates in the image, which is zero beyond its bounds.
    pub at: [i32; 3],
    /// The element of the bias.
    pub channel: u32,
    /// The counters of those loops that a kernel asks about. Its parameters say which they are.
    pub marks: [u32; 4],
}

/// One loop of an [`Index`].
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Digit {
    pub step: Place,
    /// 2^64 / `extent`, rounded up.
    pub reciprocal: u64,
    /// At least 2.
    pub extent: u32,
}

/// Nested loops whose trips are numbered as one. Its digits lie in [`Work::digits`], the fastest first.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Index {
    pub first_digit: u32,
    pub digits: u32,
    pub size: u32,
}

/// One number in both precisions, since converting a double is slow on a Radeon.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Number {
    pub wide: f64,
    pub narrow: f32,
}

/// The arguments of `activate` in `activation.h`, and the slope of a leaky ReLU below zero.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Curve {
    pub mode: u32,
    pub keeps_nan: u32,
    pub parameter: Number,
    pub slope: Number,
}

/// result = curve(alpha sum + beta residual + gamma bias). The residual has the result's strides.
/// It and the bias may be null.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Epilogue {
    pub result: Address,
    pub residual: Address,
    pub bias: Address,
    pub bias_stride: i64,
    pub alpha: Number,
    pub beta: Number,
    pub gamma: Number,
    pub curve: Curve,
    /// The sums are only shares, and are stored as they are for `add_shares`.
    pub is_partial: u32,
}

/// What every kernel takes.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Work {
    pub image: Address,
    pub filter: Address,
    pub epilogue: Epilogue,
    pub first: Place,
    pub bounds: [u32; 3],
    pub digits: [Digit; 14],
}

/// How a tiled kernel reads the strips of the image or of the filter. Offsets count bytes.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Source {
    /// Where each term lies, of the first strip that is wholly in the tensor.
    pub first_strip: [i64; 8],
    /// How far the last such strip lies beyond the first.
    pub last_start: u64,
    /// There is no such strip, and the fields above are zero.
    pub is_short: u32,
    /// Whether a strip may have some of its terms and lack others.
    pub is_ragged: u32,
    /// Whether neighbouring lanes take neighbouring lines, or else neighbouring strips of one line.
    pub across: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Tiled {
    pub work: Work,
    pub rows: Index,
    pub columns: Index,
    /// Mark 0 counts the trips of `along_strip`.
    pub strips: Index,
    /// The groups, and the shares of each sum. Mark 0 is the number of a share's first strip.
    pub batches: Index,
    pub strips_per_share: u32,
    /// The loop of terms that is cut into strips. Of the coordinates, it moves only the last.
    pub along_strip: Place,
    pub along_strip_extent: u32,
    pub image: Source,
    pub filter: Source,
    /// Whether the rows come in whole runs that are contiguous in the result.
    pub has_runs: u32,
    /// Whether neighbouring lanes store neighbouring rows, or else neighbouring columns.
    pub result_across: u32,
}

kernels! {
    /// Implicit matrix products, in tiles of two shapes. The constants say whose strips are contiguous.
    mod convolve_tiled;
    types = [[F32], [F64], [F16], [Bf16]];
    most_threads = THREADS;
    /// 128 rows by 128 columns.
    fn convolve_square(Tiled, contiguous_image: bool, contiguous_filter: bool);
    /// 256 rows by 64 columns.
    fn convolve_tall(Tiled, contiguous_image: bool, contiguous_filter: bool);
    /// As the first, also for operands of 4 GiB or more, and for images with bounds on three axes.
    fn convolve_general(Tiled, contiguous_image: bool, contiguous_filter: bool);
}

/// A loop of terms, of which a thread takes every `ways`th trip. The step is that of so many trips.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Terms {
    pub step: Place,
    pub extent: u32,
    pub ways: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Direct {
    pub work: Work,
    /// Marks 0 and 1 count the trips of `row` and `column`, and mark 2 is the number of a share.
    pub threads: Index,
    /// The first term of each share. The marks count the trips of `terms`.
    pub shares: Index,
    /// The loops of which a thread takes several trips. Of the coordinates, `row` moves only the last.
    pub row: Place,
    pub column: Place,
    pub row_extent: u32,
    pub column_extent: u32,
    /// One for each coordinate, and then one that moves none.
    pub terms: [Terms; 4],
}

/// The "image" holds the shares: all sums of the first, in the order of `runs`, then those of the next.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Shares {
    pub work: Work,
    pub runs: Index,
    pub along_run: Place,
    /// 1 or [`RESULT_RUN`].
    pub run_length: u32,
    pub count: u32,
}

kernels! {
    /// Kernels in which each thread works alone.
    mod convolve_direct;
    types = [[F32], [F64], [F16], [Bf16]];
    most_threads = THREADS;
    fn convolve_one_column(Direct);
    fn convolve_four_columns(Direct);
    /// As `convolve_one_column` with a filter of ones.
    fn add_image(Direct);
    fn add_shares(Shares);
}
