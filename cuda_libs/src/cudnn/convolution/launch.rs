//! Chooses the kernel for a correlation, and lays its loops out over the grid.
//!
//! A correlation with too few results to fill the GPU cuts each sum into *shares*. Those go to the workspace, and a
//! second kernel adds them in a fixed order. There are only as many as fill the GPU, which bounds the workspace.

use std::array;

use cuda_client::{Shape, Stream};

use super::correlation::{Correlation, FLAT, LAST_AXIS, Loop, trips};
use super::kernels::*;
use crate::cublas::launch::Found;
use crate::cudnn::status::{Result, supported};
use crate::cudnn::types::Type;

/// The kernels number things in 32 bits, with a little room to count past the end.
const MOST_TRIPS: u64 = (1 << 32) - (1 << 12);

type FindDirect = fn([Type; 1]) -> Found<Direct>;
type FindTiled = fn([Type; 1], bool, bool) -> Found<Tiled>;

/// A kernel's parameters, but for its operands and its epilogue.
#[allow(clippy::large_enum_variant, reason = "both are large")]
enum Parameters {
    Tiled(FindTiled, Tiled),
    Direct(FindDirect, Direct),
}

pub struct Launch {
    element: Type,
    parameters: Parameters,
    blocks: u64,
    shares: Option<Shares>,
}

impl Launch {
    /// It uses shares if that helps to fill so many multiprocessors, and thus never if there are none.
    pub fn new(correlation: Correlation, element: Type, multiprocessors: u32) -> Result<Self> {
        // Up to this many columns, a tile would spend more on its empty ones than it saves.
        let narrow = if element.size() == 2 { 4 } else { 12 };
        // Tiles of 16-bit elements are multiplied by `mma`.
        let has_tiles = correlation.has_filter && !(correlation.is_fma_only && element.size() == 2);
        let lay_out = if has_tiles && trips(&correlation.columns) > narrow { tiled } else { direct };
        let launch = lay_out(correlation, element, multiprocessors.into())?;
        supported(launch.blocks <= MOST_TRIPS / u64::from(THREADS), "a convolution must have fewer than 2^24 tiles")?;
        Ok(launch)
    }

    pub fn workspace_bytes(&self) -> usize {
        let sums = self.shares.as_ref().map_or(0, |it| it.runs.size as usize * (it.run_length * it.count) as usize);
        sums * self.element.widened().size()
    }

    pub fn run(&self, stream: Stream, [image, filter]: [u64; 2], epilogue: Epilogue, workspace: u64) -> Result {
        let (types, shape) =
            ([self.element], |blocks| Shape { grid: [blocks, 1, 1], block: [THREADS, 1, 1], shared: 0 });
        let partial = Epilogue { result: workspace, is_partial: 1, ..Epilogue::default() };
        let with =
            |work| Work { image, filter, epilogue: if self.shares.is_some() { partial } else { epilogue }, ..work };
        let whole = shape(self.blocks as u32);
        match self.parameters {
            Parameters::Tiled(find, p) => {
                let size = self.element.size() as i64;
                let [image, filter] = [p.image, p.filter].map(|it| it.first_strip[1] - it.first_strip[0] == size);
                find(types, image, filter)?.launch(stream, whole, &Tiled { work: with(p.work), ..p })?;
            }
            Parameters::Direct(find, p) => find(types)?.launch(stream, whole, &Direct { work: with(p.work), ..p })?,
        }
        if let Some(shares) = self.shares {
            let shares = Shares { work: Work { image: workspace, epilogue, ..shares.work }, ..shares };
            convolve_direct::add_shares(types)?.launch(stream, shape(shares.runs.size.div_ceil(THREADS)), &shares)?;
        }
        Ok(())
    }
}

fn tiled(mut c: Correlation, element: Type, multiprocessors: u64) -> Result<Launch> {
    c.simplify();
    let is_wide = c.spans.iter().any(|span| span * element.size() as u64 > u32::MAX.into());
    let has_depth = [c.first, c.rows[0].step, c.terms[0].step].iter().any(|it| it.at[0] != 0);
    let tiles_of = |rows, columns| {
        let [down, across] = [trips(&c.rows).div_ceil(rows), trips(&c.columns).div_ceil(columns)];
        down.saturating_mul(across).saturating_mul(c.groups.extent as u64).min(MOST_TRIPS)
    };
    // A tall tile gathers twice as much of the image for the same products.
    let (find, tiles): (FindTiled, _) = match (tiles_of(128, 128), tiles_of(256, 64)) {
        (square, _) if is_wide || has_depth => (convolve_tiled::convolve_general, square),
        (square, tall) if 5 * tall < 4 * square => (convolve_tiled::convolve_tall, tall),
        (square, _) => (convolve_tiled::convolve_square, square),
    };

    let length = STRIP_BYTES / element.size() as u32;
    let cut = loop_to_cut(&c.terms, length);
    let (along_strip, mut strips) = (c.terms[cut], c.terms);
    strips[cut] = along_strip.marked(0).in_runs(length);
    let all_strips = trips(&strips).clamp(1, MOST_TRIPS);
    let wanted = quickest_shares(tiles, all_strips.div_ceil(PANEL_STRIPS.into()), element, multiprocessors);
    let strips_per_share = all_strips.div_ceil(wanted).next_multiple_of(PANEL_STRIPS.into());
    let (mut share, shares) = share_out(&mut c, all_strips.div_ceil(strips_per_share))?;
    share.step.marks[0] = strips_per_share as u32;

    // Neighbouring lanes should take neighbouring elements, and neighbouring strips share cache lines.
    let [image, filter, result]: [fn(&Loop) -> u64; 3] =
        [|it| it.step.image.unsigned_abs(), |it| it.step.filter.unsigned_abs(), |it| it.step.result.unsigned_abs()];
    let fastest = |loops: &[Loop], stride| loops.iter().find(|it| it.extent > 1).map_or(u64::MAX, stride);
    c.rows.sort_by_key(image);
    c.columns.sort_by_key(filter);
    strips.sort_by_key(image);

    let source = |span: u64, step: i64, lines, has_bounds: bool| {
        let size = element.size() as i64;
        let reach = step.saturating_mul(size * i64::from(length - 1));
        let last_start = ((span - 1) * size as u64).checked_sub(reach.unsigned_abs());
        let first_strip = array::from_fn(|term| last_start.map_or(0, |_| term as i64 * step * size - reach.min(0)));
        let is_ragged = last_start.is_none() || along_strip.extent % i64::from(length) != 0 || has_bounds;
        let [is_short, is_ragged, across] =
            [last_start.is_none(), is_ragged, lines < step.unsigned_abs()].map(u32::from);
        Source { first_strip, last_start: last_start.unwrap_or(0), is_short, is_ragged, across }
    };
    let contiguous_rows = (c.rows.iter().filter(|it| it.extent > 1))
        .try_fold(1, |rows, it| if it.step.result == rows { Ok(rows * it.extent) } else { Err(rows) })
        .unwrap_or_else(|rows| rows);

    let (mut digits, step) = (Digits::of(&c), along_strip.step);
    let parameters = Tiled {
        rows: digits.index(&c.rows)?,
        columns: digits.index(&c.columns)?,
        strips: digits.index(&strips)?,
        batches: digits.index(&[c.groups, share])?,
        work: digits.work,
        strips_per_share: strips_per_share as u32,
        along_strip: step,
        along_strip_extent: along_strip.extent as u32,
        image: source(c.spans[0], step.image, fastest(&c.rows, image), step.at[LAST_AXIS] != 0),
        filter: source(c.spans[1], step.filter, fastest(&c.columns, filter), false),
        has_runs: (contiguous_rows % i64::from(RESULT_RUN) == 0).into(),
        result_across: (fastest(&c.rows, result) < fastest(&c.columns, result)).into(),
    };
    Ok(Launch { element, parameters: Parameters::Tiled(find, parameters), blocks: tiles * share.extent as u64, shares })
}

/// Into how many shares to cut sums of so many panels. At most two blocks go to a multiprocessor.
fn quickest_shares(tiles: u64, panels: u64, element: Type, multiprocessors: u64) -> u64 {
    // Rough times, in those of one panel: a block's tables and stores, and the kernel that adds the shares.
    let (ends, adding) = (4, if element.size() == 2 { 16 } else { 12 });
    let time = |shares: &u64| {
        // A second block takes half as long again, since it runs while the first waits.
        let halves = if tiles * shares > multiprocessors { 3 } else { 2 };
        (panels.div_ceil(*shares) + ends) * halves / 2 + if *shares > 1 { adding + 2 * halves } else { 0 }
    };
    (1..=2 * multiprocessors / tiles).min_by_key(time).unwrap_or(1)
}

/// Which loop of terms to cut into strips: one that fills them, and then one along which the filter is contiguous.
fn loop_to_cut(terms: &[Loop; 4], length: u32) -> usize {
    let rank = |at: usize| {
        let Loop { extent, step } = terms[at];
        let empty_percent = 100 - 100 * extent / (terms[at].in_runs(length).extent * i64::from(length)).max(1);
        (if empty_percent < 20 { 0 } else { empty_percent }, step.filter != 1)
    };
    if rank(LAST_AXIS) < rank(FLAT) { LAST_AXIS } else { FLAT }
}

fn direct(mut c: Correlation, element: Type, multiprocessors: u64) -> Result<Launch> {
    const THREADS_PER_MULTIPROCESSOR: u64 = 2048;
    const LEAST_TERMS: u64 = 64;
    /// One thread adds all the shares of a sum.
    const MOST_SHARES: u64 = 1024;

    c.columns.sort_by_key(|it| -it.extent);
    let (find, columns): (FindDirect, _) = match c.columns[0].extent {
        _ if !c.has_filter => (convolve_direct::add_image, 1),
        1 => (convolve_direct::convolve_one_column, 1),
        _ => (convolve_direct::convolve_four_columns, 4),
    };
    let threads_of = |mut c: Correlation| {
        c.rows[LAST_AXIS] = c.rows[LAST_AXIS].marked(0).in_runs(DIRECT_ROWS);
        c.columns[0] = c.columns[0].marked(1).in_runs(columns);
        [&c.rows[..], &c.columns, &[c.groups]].concat()
    };

    // Shares take turns along the loops with the shortest steps, so that neighbours read neighbouring elements.
    let filling = multiprocessors * THREADS_PER_MULTIPROCESSOR / trips(&threads_of(c));
    let mut wanted = filling.min(trips(&c.terms) / LEAST_TERMS).clamp(1, MOST_SHARES) as i64;
    let mut turns: [Loop; 4] = array::from_fn(|at| c.terms[at].marked(at));
    let mut order = [0, 1, 2, 3];
    order.sort_by_key(|&at| turns[at].step.image.unsigned_abs());
    for at in order {
        turns[at].extent = turns[at].extent.clamp(1, wanted);
        wanted /= turns[at].extent;
    }
    let terms = array::from_fn(|at| {
        let (Loop { extent, step }, ways) = (c.terms[at], turns[at].extent);
        Terms { step: step * ways, extent: extent as u32, ways: ways as u32 }
    });
    let turns = order.map(|at| turns[at]);
    let (share, shares) = share_out(&mut c, trips(&turns))?;

    let mut threads = threads_of(c);
    threads.sort_by_key(|it| it.step.image.unsigned_abs());
    let between_shares = turns.iter().find(|it| it.extent > 1).map_or(0, |it| it.step.image.unsigned_abs());
    threads.insert(threads.partition_point(|it| it.step.image.unsigned_abs() < between_shares), share.marked(2));

    let (mut digits, row, column) = (Digits::of(&c), c.rows[LAST_AXIS], c.columns[0]);
    let parameters = Direct {
        threads: digits.index(&threads)?,
        shares: digits.index(&turns)?,
        work: digits.work,
        row: row.step,
        column: column.step,
        row_extent: row.extent as u32,
        column_extent: column.extent as u32,
        terms,
    };
    let blocks = parameters.threads.size.div_ceil(THREADS).into();
    Ok(Launch { element, parameters: Parameters::Direct(find, parameters), blocks, shares })
}

/// Sends a correlation's results to the workspace, if it has several shares. Gives the loop over them, and the
/// parameters of the kernel that adds them.
fn share_out(c: &mut Correlation, count: u64) -> Result<(Loop, Option<Shares>)> {
    if count == 1 {
        return Ok((Loop::ONCE, None));
    }
    let mut digits = Digits::of(c);
    c.first.result = 0;
    let loops = c.result_loops();
    let mut runs = Vec::<Loop>::new();
    for &&mut Loop { extent, step } in loops.iter().filter(|it| it.extent > 1) {
        let next = Loop { extent, step: Place { channel: step.channel, ..Place::result(step.result) } };
        let joined = runs.last().and_then(|last| last.joined_by(next));
        runs.truncate(runs.len() - usize::from(joined.is_some()));
        runs.push(joined.unwrap_or(next));
    }
    let (mut along_run, mut run_length) = (Place::ZERO, 1);
    if let Some(first) = runs.first_mut().filter(|it| it.extent % i64::from(RESULT_RUN) == 0) {
        (along_run, run_length, *first) = (first.step, RESULT_RUN, first.in_runs(RESULT_RUN));
    }
    let runs = digits.index(&runs)?;
    let mut stride = 1;
    for it in loops {
        it.step.result = stride;
        stride *= it.extent;
    }
    let shares = Shares { work: digits.work, runs, along_run, run_length, count: count as u32 };
    Ok((Loop { extent: count as i64, step: Place::result(stride) }, Some(shares)))
}

/// Fills the digits of a kernel's [`Work`].
struct Digits {
    work: Work,
    used: u32,
}

impl Digits {
    fn of(correlation: &Correlation) -> Self {
        Self { work: Work { first: correlation.first, bounds: correlation.bounds, ..Work::default() }, used: 0 }
    }

    /// The first loop is the fastest.
    fn index(&mut self, loops: &[Loop]) -> Result<Index> {
        supported(trips(loops) <= MOST_TRIPS, "a convolution must have fewer than 2^32 pixels")?;
        let first_digit = self.used;
        for &Loop { extent, step } in loops.iter().filter(|it| it.extent > 1) {
            let reciprocal = u64::MAX / extent as u64 + 1;
            self.work.digits[self.used as usize] = Digit { step, reciprocal, extent: extent as u32 };
            self.used += 1;
        }
        Ok(Index { first_digit, digits: self.used - first_digit, size: trips(loops) as u32 })
    }
}
