//! How a spectrogram rises, falls and sweeps, at scales from one frame to some tens.

use std::array::from_fn;

use super::levels::Levels;
use super::rows::{BANDS, Features, Row, add, blend, blur, pool, slope, weighted_mean, zip};

/// Each scale is twice as slow as the one before.
const SCALES: usize = 5;
/// The scales whose edges are also kept in order of time.
const SHAPE_SCALES: [usize; 2] = [1, 2];
/// The parts, each with an equal share of the sound, into which its course is cut.
const PARTS: usize = 4;
/// A scale with more frames than this drops every other one on the way to the next.
const PLENTY: usize = 96;

/// The spectrogram over its steady background, blurred to one scale.
struct Scale {
    rows: Vec<Row>,
    weights: Vec<f32>,
    /// The scale's unit of time, in rows.
    step: usize,
    /// What turns a slope of `rows` across the bands into one of the sound's own spectrum.
    detail: Row,
}

/// Adds the statistics of the modulations to `texture`, and their course in time to `shape`.
#[inline(always)]
pub fn describe(levels: &Levels, texture: &mut Features<'_>, shape: &mut Features<'_>) {
    let excess = |row| zip(row, &levels.median, |level, median| level - median);
    let rows: Vec<_> = levels.rows.iter().map(excess).collect();
    let detail = zip(
        &levels.detail,
        &weighted_mean(&rows, levels.weights.iter().copied()),
        |detail, mean| detail - mean,
    );
    let mut scale = Scale { rows, weights: levels.weights.clone(), step: 1, detail };
    for index in 0..SCALES {
        scale.blur();
        scale.strengths(texture);
        if index % 2 == 0 {
            scale.agreement(texture);
        }
        if SHAPE_SCALES.contains(&index) {
            scale.course(shape);
        }
        scale.slow_down();
    }
}

impl Scale {
    /// The rows a step before and after a frame.
    #[inline(always)]
    fn around(&self, frame: usize) -> (&Row, &Row) {
        (
            &self.rows[frame.saturating_sub(self.step)],
            &self.rows[(frame + self.step).min(self.rows.len() - 1)],
        )
    }

    /// The rise of each band in a step.
    #[inline(always)]
    fn rise(&self, frame: usize) -> Row {
        let (before, after) = self.around(frame);
        zip(after, before, |after, before| 0.5 * (after - before))
    }

    #[inline(always)]
    fn blur(&mut self) {
        let mut blurred = Vec::with_capacity(self.rows.len());
        for (frame, row) in self.rows.iter().enumerate() {
            let (before, after) = self.around(frame);
            blurred.push(blur(&blend(before, row, after)));
        }
        (self.rows, self.detail) = (blurred, blur(&self.detail));
    }

    fn slow_down(&mut self) {
        if self.rows.len() > PLENTY {
            self.rows = self.rows.iter().step_by(2).copied().collect();
            self.weights = self.weights.chunks(2).map(|pair| pair.iter().sum()).collect();
        } else {
            self.step *= 2;
        }
    }

    /// The mean in the foreground, and the deviation over all, of five kinds of edge: across the
    /// bands, onset, decay, downward sweep and upward sweep.
    #[inline(always)]
    fn strengths(&self, features: &mut Features<'_>) {
        let mut sums = [[[0.0; BANDS]; 3]; 5];
        let share = 1.0 / self.rows.len() as f32;
        for (frame, (row, &weight)) in self.rows.iter().zip(&self.weights).enumerate() {
            let (across, along) = (slope(row), self.rise(frame));
            let sweep = zip(&across, &along, |across, along| {
                (across * along).abs().sqrt().copysign(across * along)
            });
            let edges = [
                zip(&across, &across, |edge, _| edge.abs()),
                part(&along, 1.0),
                part(&along, -1.0),
                part(&sweep, 1.0),
                part(&sweep, -1.0),
            ];
            for ([foreground, mean, square], edge) in sums.iter_mut().zip(&edges) {
                add(foreground, weight, edge);
                add(mean, share, edge);
                add(square, share, &zip(edge, edge, |left, right| left * right));
            }
        }
        for [foreground, mean, square] in &sums {
            features.push_logs(pool::<8>(foreground), 1e-3);
            features.push_logs(
                pool::<8>(&zip(square, mean, |square, mean| square - mean * mean))
                    .map(|variance| variance.max(0.0).sqrt()),
                1e-3,
            );
        }
    }

    /// How well a band's rises agree with those 1, 2, 4 and 8 bands below: high for clicks, and
    /// low for tones and noise.
    #[inline(always)]
    fn agreement(&self, features: &mut Features<'_>) {
        const GAPS: [usize; 4] = [1, 2, 4, 8];
        let (mut energy, mut products) = ([1e-6; BANDS], [[0.0; BANDS]; GAPS.len()]);
        for frame in 0..self.rows.len() {
            let rise = self.rise(frame);
            add(&mut energy, 1.0, &zip(&rise, &rise, |left, right| left * right));
            for (products, gap) in products.iter_mut().zip(GAPS) {
                for band in gap..BANDS {
                    products[band] += rise[band] * rise[band - gap];
                }
            }
        }
        for (products, gap) in products.iter().zip(GAPS) {
            let correlation =
                |band: usize| products[band] / (energy[band] * energy[band - gap]).sqrt();
            features.push(
                pool::<4>(&from_fn(|band| correlation(band.max(gap)))).map(|mean| 4.0 * mean),
            );
        }
    }

    /// The edges in eight directions, in each part of the sound. The parts go by the sound's own
    /// energy, so neither its place in the clip nor its tempo matters.
    #[inline(always)]
    fn course(&self, features: &mut Features<'_>) {
        // Two more parts at the ends take what spills over.
        let mut sums = [[[0.0; BANDS]; 8]; PARTS + 2];
        let (detail, mut done) = (slope(&self.detail), 0.0);
        for (frame, (row, &weight)) in self.rows.iter().zip(&self.weights).enumerate() {
            let (across, along) =
                (zip(&slope(row), &detail, |own, steady| own + steady), self.rise(frame));
            let diagonals = [1.0, -1.0]
                .map(|sign| zip(&across, &along, |across, along| 0.7 * (across + sign * along)));
            let place = (done + weight / 2.0) * PARTS as f32 + 0.5;
            let earlier = (place as usize).min(PARTS);
            let late = place - earlier as f32;
            done += weight;
            for (index, edge) in
                [&across, &along, &diagonals[0], &diagonals[1]].into_iter().enumerate()
            {
                for (direction, edge) in [(index, part(edge, 1.0)), (index + 4, part(edge, -1.0))] {
                    add(&mut sums[earlier][direction], weight * (1.0 - late), &edge);
                    add(&mut sums[earlier + 1][direction], weight * late, &edge);
                }
            }
        }
        for sum in sums[1..=PARTS].as_flattened() {
            features.push(pool::<8>(sum).map(|mean| (mean.max(0.0) * PARTS as f32).sqrt()));
        }
    }
}

/// The size of the values that have this sign, and zero for the others.
#[inline(always)]
fn part(row: &Row, sign: f32) -> Row {
    zip(row, row, |value, _| if sign * value > 0.0 { sign * value } else { 0.0 })
}
