//! The ambiguity function of a pulse: where in range and Doppler one echo shows.

use echosift_learn::argmax;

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
        let around =
            |at: usize, by: usize, length: usize| at.saturating_sub(by)..length.min(at + by + 1);
        let side = |row: usize, lag: usize| {
            if this.holds(row as isize - own as isize, lag as f64 - middle as f64) {
                return 0.0;
            }
            let shifted = |other: usize| {
                let lag = (lag as f64 + coupling * (other as f64 - row as f64))
                    .round()
                    .clamp(0.0, 2.0 * middle as f64);
                map[other][around(lag as usize, slack, 2 * middle + 1)].iter().copied()
            };
            MARGIN * echosift_signal::largest(around(row, 1, map.len()).flat_map(shifted)) / top
        };
        let sides = (0..map.len())
            .map(|row| (0..=2 * middle).map(|lag| side(row, lag)).collect())
            .collect();
        this.sides = sides;
        this
    }

    /// Whether an echo's main lobe holds the cell so many rows and samples away.
    pub fn holds(&self, rows: isize, samples: f64) -> bool {
        rows.unsigned_abs() <= self.rows + 1
            && (samples - self.coupling * rows as f64).abs() <= self.lobe as f64
    }

    /// Adds the side lobes of an echo of some `power` to a map.
    pub fn add_sides(&self, (row, sample): (usize, usize), power: f32, map: &mut [Vec<f32>]) {
        let middle = self.sides[0].len() / 2;
        for (target, sides) in map.iter_mut().zip(&self.sides[self.sides.len() / 2 - row..]) {
            let samples = sample.saturating_sub(middle)..target.len().min(sample + middle + 1);
            let sides = &sides[samples.start + middle - sample..][..samples.len()];
            echosift_simd::add_scaled(&mut target[samples], power, sides);
        }
    }
}
