//! The Fourier transform of eight frames at once (see [`lanes`](crate::lanes)).
//!
//! Radix-4 decimation in frequency, in place, so the result is in bit-reversed order; the bins
//! that are wanted are picked out of it afterwards. A real frame is transformed as a complex one
//! of half the length, its even samples the real parts and its odd samples the imaginary ones.

use std::f32::consts::FRAC_1_SQRT_2;
use std::f64::consts::TAU;
use std::ops::{Add, Range, Sub};

use echosift_simd::prelude::*;
use num_complex::{Complex32, Complex64};

use crate::lanes::Lanes;

/// Points that fit in half of a level-1 cache. Such a block is finished before the next is begun.
const CACHED_POINTS: usize = 256;

/// `exp(2 pi i k cycles)` for `k = 0, 1, ...`
pub(crate) fn phasors(cycles: f64) -> impl Iterator<Item = Complex64> {
    let step = Complex64::cis(TAU * cycles);
    std::iter::successors(Some(Complex64::ONE), move |phasor| Some(phasor * step))
}

pub(crate) fn narrow(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

/// Where a bin is found among the transformed points.
#[derive(Clone, Copy, Debug)]
struct Bin {
    point: u32,
    /// For real frames: the point of the opposite frequency, and `exp(-2 pi i bin / length)`.
    mirror: u32,
    twiddle: Complex32,
}

/// A plan for one length, which is a power of two.
#[derive(Clone, Debug)]
pub(crate) struct LaneFft {
    points: usize,
    complex: bool,
    /// For each pass, longest blocks first: `w^j`, `w^2j` and `w^3j` for a quarter of a block.
    passes: Vec<Vec<[Complex32; 3]>>,
    /// By rising frequency.
    bins: Vec<Bin>,
}

impl LaneFft {
    pub fn new(length: usize, complex: bool) -> Self {
        assert!(length.is_power_of_two() && length >= 2, "{length} is not 2, 4, 8, ...");
        let points = if complex { length } else { length / 2 };
        let blocks = std::iter::successors(Some(points), |block| Some(block / 4));
        let passes = blocks.take_while(|&block| block > 8).map(|block| {
            let roots = phasors(-1.0 / block as f64).take(block / 4);
            roots.map(|root| [root, root * root, root * root * root].map(narrow)).collect()
        });
        let place = |index: usize| {
            ((index % points) as u32).reverse_bits().unbounded_shr(32 - points.ilog2())
        };
        let (first, count) = if complex { (points / 2, points) } else { (0, points + 1) };
        let bins =
            (first..first + count).zip(phasors(-1.0 / length as f64)).map(|(index, root)| Bin {
                point: place(index),
                mirror: place(2 * points - index),
                twiddle: narrow(root),
            });
        Self { points, complex, passes: passes.collect(), bins: bins.collect() }
    }

    pub fn bins(&self) -> usize {
        self.bins.len()
    }

    /// What the samples must be multiplied by beforehand, which a window does at no cost.
    pub fn input_scale(&self) -> f32 {
        if self.complex { 1.0 } else { 0.5 }
    }

    /// Room for a group of frames.
    pub fn buffer(&self) -> Vec<Lanes> {
        Lanes::zeros(self.buffer_length())
    }

    pub fn buffer_length(&self) -> usize {
        2 * self.points
    }

    /// Writes the squared magnitude of each of `bins`, and leaves `frames` spoilt.
    pub fn power(&self, frames: &mut [Lanes], bins: Range<usize>, output: &mut [Lanes]) {
        let points = frames.as_chunks_mut().0;
        dispatch!(Level::new(), simd => {
            transform(simd, self, points);
            pick(simd, self, points, bins, output, #[inline(always)] |output, bin| {
                output.set(bin.re.mul_add(bin.re, bin.im * bin.im));
            });
        });
    }

    /// Writes the real and imaginary parts of each of `bins`, and leaves `frames` spoilt.
    pub fn spectrum(&self, frames: &mut [Lanes], bins: Range<usize>, output: &mut [Lanes]) {
        let (points, output) = (frames.as_chunks_mut().0, output.as_chunks_mut().0);
        dispatch!(Level::new(), simd => {
            transform(simd, self, points);
            pick(simd, self, points, bins, output, #[inline(always)] |output, bin| bin.store(output));
        });
    }
}

/// A complex number of each frame, in memory.
type Point = [Lanes; 2];

/// A complex number of each frame, in registers.
#[derive(Clone, Copy)]
struct Value<S: Simd> {
    re: f32x8<S>,
    im: f32x8<S>,
}

impl<S: Simd> Value<S> {
    #[inline(always)]
    fn load(simd: S, [re, im]: &Point) -> Self {
        Self { re: re.get(simd), im: im.get(simd) }
    }

    #[inline(always)]
    fn store(self, [re, im]: &mut Point) {
        re.set(self.re);
        im.set(self.im);
    }

    #[inline(always)]
    fn times(self, factor: Complex32) -> Self {
        Self {
            re: self.re.mul_sub(factor.re, self.im * factor.im),
            im: self.re.mul_add(factor.im, self.im * factor.re),
        }
    }

    #[inline(always)]
    fn times_minus_i(self) -> Self {
        Self { re: self.im, im: -self.re }
    }
}

impl<S: Simd> Add for Value<S> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Simd> Sub for Value<S> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

/// The transform of four points, in bit-reversed order: bins 0, 2, 1, 3.
#[inline(always)]
fn butterfly<S: Simd>([a, b, c, d]: [Value<S>; 4]) -> [Value<S>; 4] {
    let (even_sum, even_difference) = (a + c, a - c);
    let (odd_sum, odd_difference) = (b + d, (b - d).times_minus_i());
    [
        even_sum + odd_sum,
        even_sum - odd_sum,
        even_difference + odd_difference,
        even_difference - odd_difference,
    ]
}

#[inline(always)]
fn load_four<S: Simd>(simd: S, [a, b, c, d]: [&Point; 4]) -> [Value<S>; 4] {
    [Value::load(simd, a), Value::load(simd, b), Value::load(simd, c), Value::load(simd, d)]
}

#[inline(always)]
fn store_four<S: Simd>(values: [Value<S>; 4], points: [&mut Point; 4]) {
    for (value, point) in values.into_iter().zip(points) {
        value.store(point);
    }
}

#[simd]
fn transform<S: Simd>(simd: S, plan: &LaneFft, points: &mut [Point]) {
    let long = plan.passes.partition_point(|twiddles| 4 * twiddles.len() > CACHED_POINTS);
    for twiddles in &plan.passes[..long] {
        pass(simd, twiddles, points);
    }
    for points in points.chunks_mut(CACHED_POINTS) {
        for twiddles in &plan.passes[long..] {
            pass(simd, twiddles, points);
        }
        last_pass(simd, plan.passes.last().map_or(plan.points, Vec::len), points);
    }
}

/// Splits each block into four transforms of a quarter of its length.
#[simd]
fn pass<S: Simd>(simd: S, twiddles: &[[Complex32; 3]], points: &mut [Point]) {
    let quarter = twiddles.len();
    for block in points.chunks_exact_mut(4 * quarter) {
        let (a, rest) = block.split_at_mut(quarter);
        let (b, rest) = rest.split_at_mut(quarter);
        let (c, d) = rest.split_at_mut(quarter);
        for ((((a, b), c), d), &[first, second, third]) in
            a.iter_mut().zip(b).zip(c).zip(d).zip(twiddles)
        {
            let [w, x, y, z] = butterfly(load_four(simd, [a, b, c, d]));
            store_four([w, x.times(second), y.times(first), z.times(third)], [a, b, c, d]);
        }
    }
}

/// Transforms blocks of up to eight points, whose twiddles are constants.
#[simd]
fn last_pass<S: Simd>(simd: S, block: usize, points: &mut [Point]) {
    const EIGHTH: Complex32 = Complex32::new(FRAC_1_SQRT_2, -FRAC_1_SQRT_2);
    match (block, points) {
        (8, points) => {
            for [low, high] in points.as_chunks_mut::<4>().0.as_chunks_mut().0 {
                let [a, b, c, d] = load_four(simd, low.each_ref());
                let [e, f, g, h] = load_four(simd, high.each_ref());
                let odd = [
                    a - e,
                    (b - f).times(EIGHTH),
                    (c - g).times_minus_i(),
                    (d - h).times(EIGHTH).times_minus_i(),
                ];
                store_four(butterfly([a + e, b + f, c + g, d + h]), low.each_mut());
                store_four(butterfly(odd), high.each_mut());
            }
        }
        (4, points) => {
            for four in points.as_chunks_mut().0 {
                store_four(butterfly(load_four(simd, four.each_ref())), four.each_mut());
            }
        }
        (2, [first, second]) => {
            let (a, b) = (Value::load(simd, first), Value::load(simd, second));
            (a + b).store(first);
            (a - b).store(second);
        }
        _ => {}
    }
}

/// Hands each wanted bin to `write`. For real frames of halved samples, with `n` points,
/// `X[k] = (Z[k] + Z*[n-k]) - i w^k (Z[k] - Z*[n-k])`.
#[simd]
fn pick<S: Simd, T>(
    simd: S,
    plan: &LaneFft,
    points: &[Point],
    bins: Range<usize>,
    output: &mut [T],
    write: impl Fn(&mut T, Value<S>),
) {
    let wanted = plan.bins[bins].iter().zip(output);
    if plan.complex {
        for (bin, output) in wanted {
            write(output, Value::load(simd, &points[bin.point as usize]));
        }
        return;
    }
    for (bin, output) in wanted {
        let own = Value::load(simd, &points[bin.point as usize]);
        let mirror = Value::load(simd, &points[bin.mirror as usize]);
        let (sum, difference, twiddle) = (own + mirror, own - mirror, bin.twiddle);
        let re = sum.im.mul_add(twiddle.re, difference.re.mul_add(twiddle.im, sum.re));
        let im = sum.im.mul_sub(twiddle.im, difference.re.mul_sub(twiddle.re, difference.im));
        write(output, Value { re, im });
    }
}
