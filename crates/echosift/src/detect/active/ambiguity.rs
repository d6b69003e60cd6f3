//! The ambiguity function of a pulse: where in range and Doppler one echo shows.

use echosift_learn::argmax;
use echosift_simd::largest;
use rayon::prelude::*;

use super::vertex;

/// An echo's side lobes may be so many times as strong as the replica's own.
const MARGIN: f32 = 4.0;
/// The main lobe reaches down to this share of the peak's power.
const LOBE: f32 = 0.05;

pub(crate) struct Ambiguity {
    /// The half width of the main lobe, in samples.
    pub lobe: usize,
    /// How many rows of speed away from its own an echo still has a main lobe.
    pub rows: usize,
    /// How many samples later the main lobe lies in each next row: the range-Doppler coupling.
    pub coupling: f64,
    /// By row and lag, with the echo in the middle: the most that it puts there, outside its main lobe.
    sides: Vec<Vec<f32>>,
}

impl Ambiguity {
    /// From the replica's own map, which is centred on it.
    pub fn new(map: &[Vec<f32>]) -> Self {
        let (own, middle) = (map.len() / 2, map[0].len() / 2);
        let top = map[own][middle];
        let falling =
            map[own][middle..].windows(2).take_while(|it| it[1] < it[0] && it[0] > LOBE * top);
        let lobe = falling.count().max(1);
        let reach = |share: f32| {
            map[own + 1..].iter().take_while(|row| row[argmax(row)] > share * top).count()
        };
        let far = reach(0.4);
        let (row, peak) = (&map[own + far], argmax(&map[own + far]).clamp(1, 2 * middle - 1));
        let lag = peak as f64 - middle as f64
            + vertex([peak - 1, peak, peak + 1].map(|at| row[at].sqrt().into()));
        let coupling = if far > 0 { lag / far as f64 } else { 0.0 };
        let mut this = Self { lobe, rows: reach(LOBE), coupling, sides: Vec::new() };
        // An echo lies up to half a row and a few samples from where it is thought to be.
        let slack = lobe / 2 + 1 + (coupling.abs() / 2.0) as usize;
        let widened: Vec<_> = map.par_iter().map(|row| running_maximum(row, slack)).collect();
        let side = |row: usize, lag: usize| {
            if this.holds(row as isize - own as isize, lag as f64 - middle as f64) {
                return 0.0;
            }
            let shifted = |other: usize| {
                let lag = lag as f64 + coupling * (other as f64 - row as f64);
                widened[other][((lag + 0.5) as usize).min(2 * middle)]
            };
            MARGIN * largest((row.saturating_sub(1)..map.len().min(row + 2)).map(shifted)) / top
        };
        let row = |row: usize| (0..=2 * middle).map(|lag| side(row, lag)).collect();
        let sides = (0..map.len()).into_par_iter().map(row).collect();
        this.sides = sides;
        this
    }

    /// Whether an echo's main lobe holds the cell so many rows and samples away.
    pub fn holds(&self, rows: isize, samples: f64) -> bool {
        rows.unsigned_abs() <= self.rows + 1
            && (samples - self.coupling * rows as f64).abs() <= self.lobe as f64
    }

    /// How many samples from an echo its side lobes reach.
    pub fn reach(&self) -> usize {
        self.sides[0].len() / 2
    }

    /// The side lobes that an echo of power 1 in one row puts in another, from that far before it.
    pub fn sides(&self, echo: usize, row: usize) -> &[f32] {
        &self.sides[self.sides.len() / 2 + row - echo]
    }
}

/// The greatest value within `reach` of each, by windows that double.
fn running_maximum(values: &[f32], reach: usize) -> Vec<f32> {
    let (mut greatest, mut covered) = (values.to_vec(), 0);
    while covered < reach {
        let (by, last) = ((covered + 1).min(reach - covered).min(values.len()), greatest.clone());
        greatest[by..].iter_mut().zip(&last).for_each(|(own, other)| *own = own.max(*other));
        greatest.iter_mut().zip(&last[by..]).for_each(|(own, other)| *own = own.max(*other));
        covered += by;
    }
    greatest
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_running_maximum_agrees_with_each_window() {
        let values = Vec::from_iter((0..40_u16).map(|at| f32::from(at * 37 % 101)));
        for reach in [0, 1, 2, 5, 12, 60] {
            let window = |at: usize| &values[at.saturating_sub(reach)..40.min(at + reach + 1)];
            let plain =
                Vec::from_iter((0..40).map(|at| super::largest(window(at).iter().copied())));
            assert_eq!(super::running_maximum(&values, reach), plain);
        }
    }
}
