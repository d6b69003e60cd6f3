//! One query's nearest points so far. Only points that their bounds cannot rule out are measured.

use echosift_simd::prelude::*;

use super::bounds::PANEL;

/// Space that the shortlists of a task share.
#[derive(Default)]
pub struct Scratch {
    minima: Vec<[f32; PANEL]>,
    candidates: Vec<usize>,
}

pub struct Shortlist<'a> {
    points: &'a [f32],
    query: &'a [f32],
    /// What the bounds leave out of half a squared distance.
    half_norm: f32,
    k: usize,
    /// The bits of a squared distance, which sort as it does, above the index of its point.
    nearest: Vec<u64>,
    /// The `k`-th of those, once there are so many.
    farthest: Option<u64>,
}

impl<'a> Shortlist<'a> {
    pub fn new(points: &'a [f32], query: &'a [f32], half_norm: f32, k: usize) -> Self {
        Self { points, query, half_norm, k, nearest: Vec::with_capacity(4 * k), farthest: None }
    }

    /// Takes in the bounds of the points from `first` on, and of any padding after the last.
    #[inline(always)]
    pub fn see<S: Simd>(
        &mut self,
        simd: S,
        first: usize,
        bounds: &[[f32; PANEL]],
        scratch: &mut Scratch,
    ) {
        // Measuring the most promising points first gives a limit that rules out most others.
        let mut done = None;
        if self.farthest.is_none() {
            let promising = bound_on_kth(simd, bounds, self.k, &mut scratch.minima);
            list_between(simd, bounds, None, promising, &mut scratch.candidates);
            self.measure(simd, first, &scratch.candidates);
            done = Some(promising);
        }
        let limit = self.farthest.map_or(f32::INFINITY, |farthest| {
            f32::from_bits((farthest >> 32) as u32) / 2.0 - self.half_norm
        });
        list_between(simd, bounds, done, limit, &mut scratch.candidates);
        self.measure(simd, first, &scratch.candidates);
    }

    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, first: usize, candidates: &[usize]) {
        let (width, before) = (self.query.len(), self.nearest.len());
        let (mut kept, farthest) = (before, self.farthest.unwrap_or(u64::MAX));
        self.nearest.resize(before + candidates.len(), 0);
        for candidate in candidates {
            let index = first + candidate;
            let Some(point) = self.points.get(index * width..(index + 1) * width) else { break };
            let distance = vector::squared_distance(simd, self.query, point);
            let entry = u64::from(distance.to_bits()) << 32 | index as u64;
            self.nearest[kept] = entry;
            kept += usize::from(entry < farthest);
        }
        self.nearest.truncate(kept);
        if kept > before && kept >= self.k {
            self.farthest = Some(*self.nearest.select_nth_unstable(self.k - 1).1);
            self.nearest.truncate(self.k);
        }
    }

    /// The indices of the nearest points, nearest first; of equals, the earlier first.
    pub fn finish(mut self, indices: &mut [usize]) {
        self.nearest.sort_unstable();
        for (index, entry) in indices.iter_mut().zip(self.nearest) {
            *index = entry as u32 as usize;
        }
    }
}

/// Lists the places of the bounds that are above `low` and not above `high`.
#[inline(always)]
fn list_between<S: Simd>(
    simd: S,
    bounds: &[[f32; PANEL]],
    low: Option<f32>,
    high: f32,
    places: &mut Vec<usize>,
) {
    places.clear();
    for (group, bounds) in bounds.chunks(64 / PANEL).enumerate() {
        let mut found = 0;
        for (part, bounds) in bounds.as_flattened().chunks_exact(16).enumerate() {
            let bounds = f32x16::from_slice(simd, bounds);
            let mut between = !bounds.simd_gt(high);
            if let Some(low) = low {
                between &= bounds.simd_gt(low);
            }
            found |= between.to_bitmask() << (16 * part);
        }
        while found != 0 {
            places.push(64 * group + found.trailing_zeros() as usize);
            found &= found - 1;
        }
    }
}

/// A value that at least `k` bounds do not exceed: the `k`-th least of the minima of several times
/// `k` disjoint sets of them.
#[inline(always)]
fn bound_on_kth<S: Simd>(
    simd: S,
    bounds: &[[f32; PANEL]],
    k: usize,
    minima: &mut Vec<[f32; PANEL]>,
) -> f32 {
    minima.clear();
    minima.resize((3 * k).div_ceil(PANEL), [f32::INFINITY; PANEL]);
    let sets = minima.len();
    for (set, minima) in minima.iter_mut().enumerate() {
        let mut least = [f32x16::splat(simd, f32::INFINITY); PANEL / 16];
        for bounds in bounds.iter().skip(set).step_by(sets) {
            for (least, bounds) in least.iter_mut().zip(bounds.chunks_exact(16)) {
                *least = least.min(f32x16::from_slice(simd, bounds));
            }
        }
        for (least, minima) in least.iter().zip(minima.chunks_exact_mut(16)) {
            least.store_slice(minima);
        }
    }
    *minima.as_flattened_mut().select_nth_unstable_by(k - 1, f32::total_cmp).1
}
