//! Restates each direction of a convolution as the one nest of loops that the kernels run:
//!
//! ```text
//! result[group, row, column] = the sum over terms of image[group, row, term] filter[group, column, term]
//! ```
//!
//! Rows, columns and terms are four loops each, and every loop moves each tensor by a fixed step. So layouts,
//! strides, dilation and flipping are only values of steps.
//!
//! | Direction | Image | Filter | Rows | Columns | Terms |
//! |---|---|---|---|---|---|
//! | Forward | x | w | y's pixels, batch | y's channels | taps, x's channels |
//! | Backward data | y | w | x's pixels, batch | phases, x's channels | taps, y's channels |
//! | Backward filter | x | y | taps, x's channels | y's channels | y's pixels, batch |

use std::array;
use std::ops::{Add, Mul};

use super::kernels::Place;
use super::phases::Phases;
use super::problem::{Direction, Problem, Window};
use crate::cudnn::tensor::Tensor;

const AXES: usize = Problem::MOST_AXES;
/// Of four loops, that along the image's last axis. It is one that matters, if any axis does.
pub const LAST_AXIS: usize = AXES - 1;
/// Of four loops, that over channels or the batch, which moves no coordinate.
pub const FLAT: usize = AXES;

#[derive(Clone, Copy)]
pub struct Loop {
    pub extent: i64,
    pub step: Place,
}

#[derive(Clone, Copy)]
pub struct Correlation {
    pub first: Place,
    /// The image's size along each axis.
    pub bounds: [u32; AXES],
    /// How many elements the image and the filter reach over.
    pub spans: [u64; 2],
    pub groups: Loop,
    pub rows: [Loop; 4],
    pub columns: [Loop; 4],
    pub terms: [Loop; 4],
    /// Without one, the image's elements are only added up, and the columns may move through the image too.
    pub has_filter: bool,
    pub is_fma_only: bool,
}

/// One of a tensor's dimensions, within a group.
#[derive(Clone, Copy)]
struct Dimension {
    size: i64,
    stride: i64,
}

/// What the three tensors have along one axis.
#[derive(Clone, Copy)]
struct Axis {
    x: Dimension,
    w: Dimension,
    y: Dimension,
    window: Window,
}

impl Correlation {
    const ONE_ELEMENT: Self = Self {
        first: Place::ZERO,
        bounds: [1; AXES],
        spans: [0; 2],
        groups: Loop::ONCE,
        rows: [Loop::ONCE; 4],
        columns: [Loop::ONCE; 4],
        terms: [Loop::ONCE; 4],
        has_filter: false,
        is_fma_only: false,
    };

    /// Writes out the matrix that the forward pass gathers. Each channel and tap has a line, of all images' pixels.
    pub fn unfolding(problem: &Problem) -> Self {
        let (mut c, x) = (Self::ONE_ELEMENT, &problem.x);
        for (at, axis) in axes_of(problem).into_iter().enumerate() {
            c = c.backward_filter(at, axis, problem.is_flipped);
        }
        // That has left the taps in the rows, and the pixels in the terms.
        (c.columns, c.rows, c.terms) = (c.rows, c.terms, [Loop::ONCE; 4]);
        let along = |at: usize| Loop { extent: x.sizes[at], step: Place { image: x.strides[at], ..Place::ZERO } };
        [c.rows[FLAT], c.columns[FLAT]] = [along(0), along(1)];
        let mut stride = 1_i64;
        for loops in [&mut c.rows, &mut c.columns] {
            for at in (0..AXES).rev().chain([FLAT]) {
                loops[at].step.result = stride;
                stride = stride.saturating_mul(loops[at].extent);
            }
        }
        c
    }

    /// Together these write each element of the result once.
    pub fn all_of(problem: &Problem) -> Vec<Self> {
        let (Problem { x, w, y, direction, is_flipped, .. }, groups) = (problem, problem.groups());
        let [batch, inputs, outputs] = [x.sizes[0], w.sizes[1], w.sizes[0] / groups];
        let [image_span, filter_span, _] = direction.roles([x, w, y]).map(|tensor| tensor.span() as u64);
        let [x, w, y] = [x, w, y].map(|tensor| &tensor.strides);
        let flat = |extent, [image, filter, result]: [i64; 3], channel: i64| {
            let step = Place { image, filter, result, channel: channel as u32, ..Place::default() };
            array::from_fn(|at| if at == FLAT { Loop { extent, step } } else { Loop::ONCE })
        };
        // Each of these loops moves x, w and y by so much.
        let [batch, inputs, outputs, groups] = [
            (batch, [x[0], 0, y[0]], 0),
            (inputs, [x[1], w[1], 0], i64::from(*direction == Direction::BackwardData)),
            (outputs, [0, w[0], y[1]], i64::from(*direction == Direction::Forward)),
            (
                groups,
                [x[1].wrapping_mul(inputs), w[0].wrapping_mul(outputs), y[1].wrapping_mul(outputs)],
                if *direction == Direction::Forward { outputs } else { inputs },
            ),
        ]
        .map(|(extent, strides, channel)| flat(extent, direction.roles(strides), channel));
        let [rows, columns, terms] = match direction {
            Direction::Forward => [batch, outputs, inputs],
            Direction::BackwardData => [batch, inputs, outputs],
            Direction::BackwardFilter => [inputs, outputs, batch],
        };

        let (is_fma_only, spans, groups) = (problem.is_fma_only, [image_span, filter_span], groups[FLAT]);
        let start = Self { spans, groups, rows, columns, terms, has_filter: true, is_fma_only, ..Self::ONE_ELEMENT };
        axes_of(problem).into_iter().enumerate().fold(vec![start], |all, (at, axis)| match direction {
            Direction::Forward => all.into_iter().map(|it| it.forward(at, axis, *is_flipped)).collect(),
            Direction::BackwardFilter => all.into_iter().map(|it| it.backward_filter(at, axis, *is_flipped)).collect(),
            Direction::BackwardData => {
                let phases = Phases::all(axis.x.size, axis.w.size, axis.window);
                let pairs = all.iter().flat_map(|it| phases.iter().map(move |phases| (it, phases)));
                pairs.map(|(it, phases)| it.backward_data(at, axis, *is_flipped, phases)).collect()
            }
        })
    }

    fn forward(mut self, at: usize, Axis { x, w, y, window }: Axis, is_flipped: bool) -> Self {
        let (pixel, [first_tap, tap]) = (Place::pixel(at, x), Place::taps(w, is_flipped));
        self.bounds[at] = x.size as u32;
        self.first = self.first + pixel * -window.padding[0] + first_tap;
        self.rows[at] = Loop { extent: y.size, step: pixel * window.stride + Place::result(y.stride) };
        self.terms[at] = Loop { extent: w.size, step: pixel * window.dilation + tap };
        self
    }

    fn backward_data(mut self, at: usize, Axis { x, w, y, window }: Axis, is_flipped: bool, phases: &Phases) -> Self {
        let (pixel, [first_tap, tap]) = (Place::pixel(at, y), Place::taps(w, is_flipped));
        let (result, [between_taps, between_pixels]) = (Place::result(x.stride), Phases::spacing(window));
        self.bounds[at] = y.size as u32;
        self.first = self.first + pixel * phases.origin + first_tap + tap * phases.first_tap + result * phases.first;
        self.rows[at] = Loop { extent: phases.pixels, step: pixel + result * window.stride };
        self.columns[at] = Loop { extent: phases.count, step: tap + result };
        self.terms[at] = Loop { extent: phases.taps, step: pixel * -between_pixels + tap * between_taps };
        self
    }

    fn backward_filter(mut self, at: usize, Axis { x, w, y, window }: Axis, is_flipped: bool) -> Self {
        let pixel = Place::pixel(at, x);
        // A result's offsets must not be negative, so here it is the image that is read backwards.
        let [first_tap, tap] = if is_flipped { [w.size - 1, -1] } else { [0, 1] }.map(|taps| taps * window.dilation);
        self.bounds[at] = x.size as u32;
        self.first = self.first + pixel * (first_tap - window.padding[0]);
        self.rows[at] = Loop { extent: w.size, step: pixel * tap + Place::result(w.stride) };
        self.terms[at] = Loop { extent: y.size, step: pixel * window.stride + Place::filter(y.stride) };
        self
    }

    /// Forgets the coordinates that never leave the image, and joins the loops of pixels that only those kept apart.
    /// A pointwise convolution thus gets one long loop of pixels, which fills its strips.
    pub fn simplify(&mut self) {
        for axis in 0..AXES {
            let reach = |it: &Loop| i64::from(it.step.at[axis]) * (it.extent - 1).max(0);
            let reaches = [reach(&self.rows[axis]), reach(&self.terms[axis])];
            let furthest = |side: fn(i64, i64) -> i64| reaches.map(|it| side(it, 0)).iter().sum::<i64>();
            let ends = [furthest(i64::min), furthest(i64::max)].map(|it| it + i64::from(self.first.at[axis]));
            if ends.iter().all(|end| (0..self.bounds[axis].into()).contains(end)) {
                [self.first.at[axis], self.rows[axis].step.at[axis], self.terms[axis].step.at[axis]] = [0; 3];
            }
        }
        for loops in [&mut self.rows, &mut self.terms] {
            for outer in (0..LAST_AXIS).rev() {
                if let Some(both) = loops[LAST_AXIS].joined_by(loops[outer]) {
                    (loops[LAST_AXIS], loops[outer]) = (both, Loop::ONCE);
                }
            }
        }
    }

    /// The loops that move through the result, with the shortest step first.
    pub fn result_loops(&mut self) -> Vec<&mut Loop> {
        let mut loops: Vec<_> = self.rows.iter_mut().chain(&mut self.columns).chain([&mut self.groups]).collect();
        loops.sort_by_key(|it| it.step.result);
        loops
    }
}

/// Axes of length 1 come first, whether the problem has them or not: callers add them at either end.
fn axes_of(problem: &Problem) -> [Axis; AXES] {
    const POINT: Dimension = Dimension { size: 1, stride: 0 };
    let mut axes = [Axis { x: POINT, w: POINT, y: POINT, window: Window::STILL }; AXES];
    for (at, &window) in problem.windows.iter().enumerate() {
        let of = |tensor: &Tensor| Dimension { size: tensor.sizes[2 + at], stride: tensor.strides[2 + at] };
        axes[at] = Axis { x: of(&problem.x), w: of(&problem.w), y: of(&problem.y), window };
    }
    axes.sort_by_key(|axis| [axis.x, axis.w, axis.y].iter().any(|dimension| dimension.size > 1));
    axes
}

/// How many trips these loops make together.
pub fn trips<'a>(loops: impl IntoIterator<Item = &'a Loop>) -> u64 {
    loops.into_iter().fold(1, |trips: u64, it| trips.saturating_mul(it.extent as u64))
}

impl Loop {
    pub const ONCE: Self = Self { extent: 1, step: Place::ZERO };

    /// The same loop, `length` trips at a time.
    pub fn in_runs(self, length: u32) -> Self {
        Self { extent: (self.extent as u64).div_ceil(length.into()) as i64, step: self.step * length.into() }
    }

    /// One loop that does what this does inside `outer`, if there is one.
    pub fn joined_by(self, outer: Self) -> Option<Self> {
        let extent = self.extent.checked_mul(outer.extent).filter(|&extent| extent <= i32::MAX.into())?;
        (outer.step == self.step * self.extent).then_some(Self { extent, ..self })
    }

    /// The same loop, counting its trips in one of the marks.
    pub fn marked(mut self, mark: usize) -> Self {
        self.step.marks[mark] = 1;
        self
    }
}

impl Place {
    pub const ZERO: Self = Self { image: 0, filter: 0, result: 0, at: [0; _], channel: 0, marks: [0; _] };

    /// From one pixel of the image to the next along an axis.
    fn pixel(axis: usize, image: Dimension) -> Self {
        Self { image: image.stride, at: array::from_fn(|at| (at == axis).into()), ..Self::ZERO }
    }

    /// The first tap of a filter, and the step to the next.
    fn taps(filter: Dimension, is_flipped: bool) -> [Self; 2] {
        if is_flipped { [filter.size - 1, -1] } else { [0, 1] }.map(|taps| Self::filter(filter.stride) * taps)
    }

    fn filter(filter: i64) -> Self {
        Self { filter, ..Self::ZERO }
    }

    pub fn result(result: i64) -> Self {
        Self { result, ..Self::ZERO }
    }
}

// These wrap, as the kernels do. Only a place that is never read can be out of range.
impl Add for Place {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            image: self.image.wrapping_add(other.image),
            filter: self.filter.wrapping_add(other.filter),
            result: self.result.wrapping_add(other.result),
            at: array::from_fn(|axis| self.at[axis].wrapping_add(other.at[axis])),
            channel: self.channel.wrapping_add(other.channel),
            marks: array::from_fn(|mark| self.marks[mark].wrapping_add(other.marks[mark])),
        }
    }
}

impl Mul<i64> for Place {
    type Output = Self;

    fn mul(self, trips: i64) -> Self {
        Self {
            image: self.image.wrapping_mul(trips),
            filter: self.filter.wrapping_mul(trips),
            result: self.result.wrapping_mul(trips),
            at: self.at.map(|at| at.wrapping_mul(trips as i32)),
            channel: self.channel.wrapping_mul(trips as u32),
            marks: self.marks.map(|mark| mark.wrapping_mul(trips as u32)),
        }
    }
}
