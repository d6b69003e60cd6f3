//! A sonar as a sensor: each ping's range-Doppler map, in cells that a target can be followed through.
//!
//! A cell is a delay as the middle row of speeds shows it. The other rows are shifted by the coupling of
//! range and Doppler, so one target lies in one cell of all of them.

use std::ops::Range;

use echosift_hmm::{Kinematics, Lattice};
use rayon::prelude::*;

use super::tracker::{Model, Plot, Scan, Sensor, UNHEARD, limited};
use super::{Point, rounded};
use crate::detect::{DetectOptions, Format, Map, Sonar, Tile, Tiling, vertex};
use crate::{Result, Span};

/// The speeds that are searched unless the user gives some, in m/s.
const SPEEDS: Span = Span { low: -10.0, high: 10.0 };
/// The most cells a ping from one rate to the next.
const RATE_SPACING: f64 = 0.8;
/// Cells are made coarser until the rates, and the states of all cells, are no more than these.
const MOST_RATES: f64 = 160.0;
const MOST_STATES: f64 = (1 << 19) as f64;

pub(super) struct Active {
    sonar: Sonar,
    model: Model,
    /// The samples of a map in each cell.
    pool: usize,
    /// The frames from a ping to the first cell, and the cells that lie in the gate.
    opens: f64,
    gated: usize,
    /// The slope of a target that closes at 1 m/s.
    unit: f64,
    /// Whether a ping's Doppler tells more of the speed than the change of range does.
    trusts_doppler: bool,
}

impl Active {
    pub fn new(mut options: DetectOptions, format: Format) -> Result<Self> {
        let speeds = *options.sonar.speeds.get_or_insert(SPEEDS);
        let (sonar, interval) =
            (Sonar::new(&options, format)?, options.sonar.ping_interval.unwrap_or(1.0));
        let (sample_m, rows) = (sonar.range_m(sonar.step as f64, 0.0), sonar.speeds.len());
        let gate = options
            .sonar
            .gate
            .unwrap_or(Span { low: 0.0, high: options.sound_speed * interval / 2.0 });
        let (samples, travel) = (gate.width() / sample_m, interval / sample_m);
        let rates = speeds.width() * travel / RATE_SPACING;
        let fastest = speeds.high.max(-speeds.low) * travel;
        let pools = [
            sonar.ambiguity.lobe as f64 / 2.0,
            rates.max(fastest) / MOST_RATES,
            (rates * samples / MOST_STATES).sqrt(),
            rows as f64 * samples / MOST_STATES,
        ];
        let pool = pools.into_iter().fold(1.0, f64::max).ceil();
        let (count, unit) = (((rates / pool).ceil() as usize + 1).max(rows), -travel / pool);
        // Slopes rise, so speeds fall.
        let share = |rate: usize| 1.0 - rate as f64 / (count - 1) as f64;
        let slopes = (0..count)
            .map(|rate| (unit * (speeds.low + speeds.width() * share(rate))) as f32)
            .collect();
        let (gated, turn) = ((samples / pool).ceil() as usize, 0.2);
        let model = Model {
            motion: Kinematics {
                slopes,
                turns: vec![turn; count],
                survival: 0.98,
                circular: false,
                overruns: false,
            },
            rows: (0..count)
                .map(|rate| (share(rate) * (rows - 1) as f64).round() as usize)
                .collect(),
            cells: gated.next_multiple_of(Lattice::LANES),
            resolution: (2.0 * sonar.ambiguity.lobe as f64 / pool).max(2.0),
            agility: 2.0 * f64::from(turn) * (unit * speeds.width() / (count - 1) as f64).powi(2),
            period: interval * format.rate,
            rate: format.rate,
            hop: 16,
        };
        let trusts_doppler = sonar.spacing() * travel < sonar.ambiguity.lobe as f64;
        let opens = gate.low / sonar.range_m(1.0, 0.0);
        Ok(Self { sonar, model, pool: pool as usize, opens, gated, unit, trusts_doppler })
    }

    /// How many samples later than in the middle row an echo shows in this one.
    fn shift(&self, row: f64) -> f64 {
        self.sonar.ambiguity.coupling * (row - (self.sonar.speeds.len() - 1) as f64 / 2.0)
    }

    /// Each cell's mean likelihood ratio, its highest power over the background, and where that lies.
    fn scan(&self, map: &Map<'_>, frame: f64) -> Scan {
        let (cells, size) = (self.model.cells, self.model.cells * map.powers.len());
        let mut scan = Scan {
            frame,
            ratios: vec![0.1; size],
            heights: vec![0.0; size],
            details: vec![0.0; size],
        };
        // An echo of a fluctuating target (Swerling I) may be missing, faint or clear.
        let shape = map.background.shape;
        let terms = [(0.5_f32, 3.0 / shape.sqrt()), (0.4, 12.0 / shape.sqrt())];
        let terms =
            terms.map(|(share, snr)| (shape * snr / (1.0 + snr), share.ln() - shape * snr.ln_1p()));
        for row in 0..map.powers.len() {
            let origin = (self.opens - map.delay) / self.sonar.step as f64 + self.shift(row as f64);
            let ratios = map.ratios(row);
            for cell in 0..self.gated {
                let (first, at) =
                    (origin.round() as isize + (cell * self.pool) as isize, row * cells + cell);
                if first < 0 || first as usize + self.pool > map.powers[row].len() {
                    scan.ratios[at] = UNHEARD;
                    continue;
                }
                let (mut sum, mut best) = (0.0, (0.0, first as usize));
                for (sample, &ratio) in
                    ratios.iter().enumerate().skip(first as usize).take(self.pool)
                {
                    let known = map.background.discounted(sample, ratio);
                    sum += terms
                        .iter()
                        .map(|(gain, bias)| (gain * known + bias).min(80.0).exp())
                        .sum::<f32>();
                    best = if ratio > best.0 { (ratio, sample) } else { best };
                }
                scan.ratios[at] = limited((0.1 + sum / self.pool as f32).ln());
                (scan.heights[at], scan.details[at]) =
                    (best.0, ((map.peak(row, best.1).0 - origin) / self.pool as f64) as f32);
            }
        }
        scan
    }
}

impl Sensor for Active {
    fn model(&self) -> &Model {
        &self.model
    }

    fn tiling(&self) -> Tiling {
        self.sonar.tiling()
    }

    fn has_dropouts(&self) -> bool {
        false
    }

    fn scans(&self, tile: &Tile<'_>) -> Result<Vec<Scan>> {
        let gates = self.sonar.gates(tile)?;
        // A gate that a gap cuts in two is scanned once.
        let whole = gates.par_iter().filter(|view| view.ping + self.opens > -1.0);
        Ok(whole
            .filter_map(|view| {
                Some(self.scan(&self.sonar.map(tile, view)?, tile.first_frame as f64 + view.ping))
            })
            .collect())
    }

    fn plot(&self, scan: &Scan, row: usize, cell: usize) -> (Plot, Range<usize>, Vec<isize>) {
        let (cells, rows, ambiguity) =
            (self.model.cells, self.sonar.speeds.len(), &self.sonar.ambiguity);
        let around =
            |at: usize, by: usize, length: usize| at.saturating_sub(by)..length.min(at + by + 1);
        let near = around(row, if self.trusts_doppler { ambiguity.rows / 2 } else { 0 }, rows)
            .flat_map(|row| {
                around(cell, ambiguity.lobe.div_ceil(self.pool), cells)
                    .map(move |cell| row * cells + cell)
            });
        let top = near.max_by(|a, b| scan.heights[*a].total_cmp(&scan.heights[*b])).unwrap_or(cell);
        let (row, snr) = (top / cells, f64::from(scan.heights[top] - 1.0).max(0.1));
        let beside = [top.wrapping_sub(cells), top, top + cells]
            .map(|at| scan.heights.get(at).map_or(f64::MAX, |it| it.sqrt().into()));
        let error = (self.model.resolution / 2.0 / snr.sqrt()).hypot(0.1);
        let plot = Plot {
            position: scan.details[top].into(),
            error,
            row: row as f64 + vertex(beside),
            snr,
            is_peak: true,
        };
        let (middle, reach) = ((top % cells) as isize, self.model.resolution.ceil() as isize);
        (plot, around(row, ambiguity.rows + 1, rows), (middle - reach..=middle + reach).collect())
    }

    fn point(&self, position: f64, slope: f64, row: f64) -> Point {
        let Sonar { speeds, sound_speed, step, .. } = &self.sonar;
        // The delay falls by 2 v / (c + v) of the time between pings.
        let apparent = slope / self.unit;
        let by_range = apparent * sound_speed / (sound_speed - apparent);
        let speed =
            if self.trusts_doppler { speeds[0] + row * self.sonar.spacing() } else { by_range };
        let sample =
            position * self.pool as f64 + self.shift((speed - speeds[0]) / self.sonar.spacing());
        let range_m = self.sonar.range_m(self.opens + sample * *step as f64, speed).max(0.0);
        Point {
            range_m: Some(rounded(range_m, 3)),
            speed_m_s: Some(rounded(speed, 3)),
            ..Point::default()
        }
    }
}
