//! Lower bounds on distances, from products of 8-bit integers.
//!
//! Half a squared distance is `|p|^2 / 2 - p.q + |q|^2 / 2`. With `p = u (P + e)` and
//! `q = v (Q + f)`, where `P` and `Q` are whole, `p.q` is at most `u v (P.Q + |e| |Q + f| + |P| |f|)`.
//! Wide points are cut into segments, each with its own units, so that `P.Q` fits in 16 bits.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m256i, _mm256_maddubs_epi16};
use std::ops::Range;

use echosift_simd::prelude::*;
use fearless_simd::{i8x32, i16x16};

use crate::ROUNDER;
use crate::scaler::column_means;

/// A tile of 32 points by 4 queries keeps its sums and products in registers.
pub const PANEL: usize = 32;
pub const TILE: usize = 4;
/// The most columns in a segment. Rounding lengthens so many by less than 5.7.
const SEGMENT: usize = 128;
/// `(150 + 5.7) (204 + 5.7) < 2^15`.
const POINT: Limits = Limits { length: 150.0, value: 63.0 };
const QUERY: Limits = Limits { length: 204.0, value: 127.0 };
/// Added to a point's values, since x86 multiplies signed bytes only by unsigned ones.
const OFFSET: i8 = 64;

/// How large a segment may be before it is rounded.
struct Limits {
    length: f32,
    value: f32,
}

/// A segment of a vector in whole multiples of `unit`. The lengths are in that unit.
struct Rounded {
    values: [i8; SEGMENT],
    unit: f32,
    length: f32,
    error: f32,
}

impl Rounded {
    #[inline(always)]
    fn new<S: Simd>(simd: S, point: &[f32], origin: &[f32], limits: Limits) -> Self {
        let mut rest = [0.0; SEGMENT];
        let rest = &mut rest[..point.len().next_multiple_of(8)];
        let mut largest = 0;
        for (rest, (value, origin)) in rest.iter_mut().zip(point.iter().zip(origin)) {
            *rest = value - origin;
            largest = rest.abs().to_bits().max(largest);
        }
        let length = vector::dot(simd, rest, rest).sqrt().max(1e-17);
        let unit = (length / limits.length).max(f32::from_bits(largest) / limits.value);
        let (mut values, scale) = ([0; SEGMENT], unit.recip());
        for (value, rest) in values.iter_mut().zip(&mut *rest) {
            let whole = *rest * scale + ROUNDER;
            *value = whole.to_bits() as i8;
            *rest = *rest * scale - (whole - ROUNDER);
        }
        Self { values, unit, length: length * scale, error: vector::dot(simd, rest, rest).sqrt() }
    }
}

/// Two columns of a panel of points.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Pairs([[i8; 2]; PANEL]);

/// Some columns of all the points.
#[derive(Clone, Debug)]
struct Segment {
    columns: Range<usize>,
    /// By panel and pair of columns.
    pairs: Vec<Pairs>,
    units: Vec<[f32; PANEL]>,
    /// The largest `|P|` and `|e|`.
    longest: f32,
    error: f32,
}

/// A segment of a tile of queries.
pub struct Tile {
    /// By pair of columns. Each pair is there twice, since 32 bits are quicker to broadcast than 16.
    pairs: [[i32; TILE]; SEGMENT / 2],
    /// What takes [`OFFSET`] out of a product again, modulo 2^16.
    starts: [i16; TILE],
    /// `-v`.
    units: [f32; TILE],
    /// `-v (|e| |Q + f| + |P| |f|)`.
    margins: [f32; TILE],
}

/// The training points, rounded.
#[derive(Clone, Debug)]
pub struct Index {
    origin: Vec<f32>,
    segments: Vec<Segment>,
    /// Infinite in the padding.
    half_norms: Vec<[f32; PANEL]>,
}

impl Index {
    #[simd]
    pub fn new<S: Simd>(simd: S, points: &[f32], width: usize) -> Self {
        let panels = (points.len() / width).div_ceil(PANEL);
        let step = width.div_ceil(width.div_ceil(SEGMENT)).next_multiple_of(2);
        let segment = |columns: Range<usize>| Segment {
            pairs: vec![Pairs([[OFFSET; 2]; PANEL]); panels * columns.len().div_ceil(2)],
            units: vec![[0.0; PANEL]; panels],
            longest: 0.0,
            error: 0.0,
            columns,
        };
        let starts = (0..width).step_by(step);
        let mut index = Self {
            origin: column_means(points, width),
            segments: starts.map(|start| segment(start..width.min(start + step))).collect(),
            half_norms: vec![[f32::INFINITY; PANEL]; panels],
        };
        for (number, point) in points.chunks_exact(width).enumerate() {
            let (panel, lane) = (number / PANEL, number % PANEL);
            index.half_norms[panel][lane] = index.half_norm(simd, point);
            for segment in &mut index.segments {
                let (columns, depth) = (&segment.columns, segment.columns.len().div_ceil(2));
                let origin = &index.origin[columns.clone()];
                let rounded = Rounded::new(simd, &point[columns.clone()], origin, POINT);
                let pairs = segment.pairs[panel * depth..][..depth].iter_mut();
                for (pairs, pair) in pairs.zip(rounded.values.as_chunks::<2>().0) {
                    pairs.0[lane] = pair.map(|value| value.wrapping_add(OFFSET));
                }
                segment.units[panel][lane] = rounded.unit;
                segment.longest = segment.longest.max(rounded.length + rounded.error);
                segment.error = segment.error.max(rounded.error);
            }
        }
        index
    }

    pub fn panels(&self) -> usize {
        self.half_norms.len()
    }

    /// `|p|^2 / 2`, less the point's share of all that floats may be out by in a bound and in the
    /// distance to which it is compared.
    #[inline(always)]
    pub fn half_norm<S: Simd>(&self, simd: S, point: &[f32]) -> f32 {
        let float_error = (32.0 + point.len() as f32 / 4.0) * f32::EPSILON;
        vector::squared_distance(simd, point, &self.origin) * (0.5 - float_error) - 1e-30
    }

    /// Rounds up to [`TILE`] queries: a tile for each segment.
    #[inline(always)]
    pub fn round<S: Simd>(&self, simd: S, queries: &[f32]) -> Vec<Tile> {
        let mut tiles = Vec::with_capacity(self.segments.len());
        for Segment { columns, longest, error, .. } in &self.segments {
            let mut tile = Tile {
                pairs: [[0; TILE]; SEGMENT / 2],
                starts: [0; TILE],
                units: [0.0; TILE],
                margins: [0.0; TILE],
            };
            for (slot, query) in queries.chunks_exact(self.origin.len()).enumerate() {
                let origin = &self.origin[columns.clone()];
                let rounded = Rounded::new(simd, &query[columns.clone()], origin, QUERY);
                for (pairs, pair) in tile.pairs.iter_mut().zip(rounded.values.as_chunks().0) {
                    let pair = u16::from_ne_bytes(pair.map(i8::cast_unsigned));
                    pairs[slot] = (u32::from(pair) * 0x1_0001).cast_signed();
                }
                let sum: i16 = rounded.values.iter().map(|&value| i16::from(value)).sum();
                tile.starts[slot] = sum.wrapping_mul(-i16::from(OFFSET));
                tile.units[slot] = -rounded.unit;
                tile.margins[slot] =
                    -rounded.unit * (error * rounded.length + longest * rounded.error);
            }
            tiles.push(tile);
        }
        tiles
    }

    /// Bounds `|p|^2 / 2 - p.q` from below for some panels. `bounds` gets a row for each query.
    #[inline(always)]
    pub fn bound<S: Simd>(
        &self,
        simd: S,
        panels: Range<usize>,
        tiles: &[Tile],
        bounds: &mut [[f32; PANEL]],
    ) {
        for (number, (segment, tile)) in self.segments.iter().zip(tiles).enumerate() {
            let depth = segment.columns.len().div_ceil(2);
            for (place, panel) in panels.clone().enumerate() {
                let products = products(simd, &segment.pairs[panel * depth..][..depth], tile);
                for (slot, products) in products.into_iter().enumerate() {
                    let bounds = &mut bounds[slot * panels.len() + place];
                    for (half, products) in products.into_iter().enumerate() {
                        let lanes = 16 * half..16 * (half + 1);
                        let so_far = if number == 0 { &self.half_norms[panel] } else { &*bounds };
                        let so_far = f32x16::from_slice(simd, &so_far[lanes.clone()]);
                        let units = f32x16::from_slice(simd, &segment.units[panel][lanes.clone()]);
                        let (low, high) = products.widen();
                        let products: f32x16<S> = low.combine(high).to_float();
                        products
                            .mul_add(tile.units[slot], tile.margins[slot])
                            .mul_add(units, so_far)
                            .store_slice(&mut bounds[lanes]);
                    }
                }
            }
        }
    }
}

/// `P.Q` for each query of a tile and each point of a panel. The sums may wrap on the way.
#[inline(always)]
fn products<S: Simd>(simd: S, panel: &[Pairs], tile: &Tile) -> [[i16x16<S>; 2]; TILE] {
    let mut sums = [[i16x16::splat(simd, 0); 2]; TILE];
    for (sums, &start) in sums.iter_mut().zip(&tile.starts) {
        *sums = [i16x16::splat(simd, start); 2];
    }
    for (points, queries) in panel.iter().zip(&tile.pairs) {
        let (low, high) = points.0.as_flattened().split_at(32);
        let (low, high) = (i8x32::from_slice(simd, low), i8x32::from_slice(simd, high));
        for (sums, &query) in sums.iter_mut().zip(queries) {
            let query = i32x8::splat(simd, query).bitcast();
            sums[0] += pair_products(low, query);
            sums[1] += pair_products(high, query);
        }
    }
    sums
}

/// `a[2i] b[2i] + a[2i + 1] b[2i + 1]`, where no value of `a` is negative.
#[inline(always)]
fn pair_products<S: Simd>(a: i8x32<S>, b: i8x32<S>) -> i16x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = a.simd.level().as_avx2() {
        return pair_products_avx2(avx2, a.into(), b.into()).simd_into(a.simd);
    }
    a.pairwise_dot_product(b)
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn pair_products_avx2(avx2: Avx2, a: __m256i, b: __m256i) -> __m256i {
        _mm256_maddubs_epi16(a, b)
    }
);

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[simd]
    fn check<S: Simd>(simd: S, points: &[f32], width: usize) {
        let index = Index::new(simd, points, width);
        let (queries, panels) = (&points[..TILE * width], index.panels());
        let mut bounds = vec![[0.0; PANEL]; TILE * panels];
        index.bound(simd, 0..panels, &index.round(simd, queries), &mut bounds);
        for (query, bounds) in queries.chunks(width).zip(bounds.chunks(panels)) {
            for (point, bound) in points.chunks(width).zip(bounds.as_flattened()) {
                let half = echosift_simd::squared_distance(point, query) / 2.0;
                let gap = half - (bound + index.half_norm(simd, query));
                let norms = index.half_norm(simd, query) + index.half_norm(simd, point);
                assert!((0.0..0.15 * norms).contains(&gap), "{width}: {gap} of {norms}");
            }
        }
    }

    #[test]
    fn bounds_are_a_little_below_the_distances_on_any_processor() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        for width in [1, 2, 7, 127, 128, 129, 400] {
            let mut points: Vec<f32> =
                (0..40 * width).map(|_| random.random_range(-1.0..1.0)).collect();
            // Each point's opposite gives the most negative product.
            points.extend(points.clone().iter().map(|value| -value));
            for level in [Level::new(), Level::baseline()] {
                dispatch!(level, simd => check(simd, &points, width));
            }
        }
    }
}
