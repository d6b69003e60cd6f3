//! Each ping as a map of range and Doppler, with its background and its clear echoes.

use std::ops::Range;

use echosift_io::message;
use echosift_signal::{DopplerBank, largest, quantile};

use super::ambiguity::Ambiguity;
use super::background::{Background, Cfar};
use super::baseband::{LEAST_SHARE, OVERSAMPLING};
use super::kernel::Kernel;
use super::pings::{Pings, View};
use crate::detect::{DetectOptions, Format, Tile, Tiling};
use crate::{Error, Result, Span};

/// Neighbouring speeds lie so close that each keeps this share of the power of the other's echo.
const OVERLAP: f32 = 0.8;
const MOST_SPEEDS: usize = 1025;
/// The most cells in the map of one ping.
const MOST_CELLS: usize = 1 << 26;
/// The samples of a map, where no gate sets them.
const UNGATED: usize = 1 << 15;

/// A pulse, its pings and a bank of speeds, set up for one format.
pub(crate) struct Sonar {
    /// That of each row, rising.
    pub speeds: Vec<f64>,
    /// Input frames for each sample of a map.
    pub step: usize,
    pub ambiguity: Ambiguity,
    /// The pulse's, in true frequencies.
    pub band: Span,
    pub rate: f64,
    pub sound_speed: f64,
    pings: Pings,
    bank: DopplerBank,
    cfar: Cfar,
    /// For each length, the share of the pulse's energy in its start of that length.
    shares: Vec<f32>,
    /// The samples on each side of a gate that are mapped with it.
    context: usize,
}

/// One ping.
pub(crate) struct Map {
    /// The frames from the transmission to the first sample.
    pub delay: f64,
    /// By row and sample.
    pub powers: Vec<Vec<f32>>,
    pub background: Background,
    /// The side lobes of the echoes.
    sides: Vec<Vec<f32>>,
    /// The row and sample of each echo that passes the threshold, loudest first.
    pub echoes: Vec<(usize, usize)>,
}

impl Map {
    /// A cell's power over its background and the side lobes that fall on it.
    pub fn ratio(&self, row: usize, sample: usize) -> f32 {
        self.powers[row][sample] / (self.background.mean(row, sample) + self.sides[row][sample])
    }

    /// Whether a cell passes the threshold, with the side lobes that fall on it.
    pub fn passes(&self, row: usize, sample: usize) -> bool {
        self.powers[row][sample] > self.background.threshold(row, sample) + self.sides[row][sample]
    }

    /// Where a row peaks near a sample that is higher than its neighbours, and how high.
    pub fn peak(&self, row: usize, sample: usize) -> (f64, f64) {
        let powers = &self.powers[row];
        let around = [sample.saturating_sub(1), sample, (sample + 1).min(powers.len() - 1)];
        let heights = around.map(|at| f64::from(powers[at]).sqrt());
        let offset = vertex(heights);
        (sample as f64 + offset, heights[1] + offset * (heights[2] - heights[0]) / 4.0)
    }
}

/// The offset of the vertex of the parabola through three points, if the middle one is the highest.
pub(crate) fn vertex([left, middle, right]: [f64; 3]) -> f64 {
    if middle > left.max(right) {
        0.5 * (left - right) / (left - 2.0 * middle + right)
    } else {
        0.0
    }
}

impl Sonar {
    pub fn new(options: &DetectOptions, format: Format) -> Result<Self> {
        let (kernel, rate, sound_speed) =
            (Kernel::new(options, format)?, format.rate, options.sound_speed);
        let (spectrum, zero_hz) =
            (kernel.spectrum(), if format.complex { options.centre_frequency } else { 0.0 });
        let own = spectrum.band();
        let band = Span { low: own.low + zero_hz, high: own.high + zero_hz };
        let searched = options.sonar.speeds.unwrap_or(Span { low: 0.0, high: 0.0 });
        if searched.width() > 0.0 && format.complex && band.low <= 0.0 {
            return Err(Error::Data(
                "speeds are found in complex samples only with `centre_frequency`".into(),
            ));
        }
        let scale = |speed: f64| (sound_speed + speed) / (sound_speed - speed);
        let spread_hz = band.high.abs() * (scale(searched.high) - scale(searched.low));
        let step = (rate / (OVERSAMPLING * (band.width() + spread_hz))).max(1.0) as usize;
        let bank = |speeds: &[f64], middle: f64| {
            let scales: Vec<f64> = speeds.iter().map(|speed| scale(*speed)).collect();
            let centre = (band.low.midpoint(band.high) * scale(middle) - zero_hz) / rate;
            DopplerBank::new(
                &kernel.samples,
                kernel.origin,
                &scales,
                step,
                centre,
                format.complex.then_some(zero_hz / rate),
            )
        };
        let (pulse, replica) =
            ((1.25 * kernel.samples.len() as f64) as usize / step + 8, [kernel.values()]);
        let own_map = |speeds: &[f64]| {
            bank(speeds, 0.0).powers(
                &replica,
                &[1.0],
                kernel.origin as isize - (pulse * step) as isize,
                2 * pulse + 1,
            )
        };

        // The fewest speeds, among some numbers, whose neighbours overlap enough.
        let counts = std::iter::successors(Some(3), |count| Some(count + (count / 4).max(2)));
        let counts: Vec<usize> =
            counts.take_while(|count| *count <= MOST_SPEEDS && searched.width() > 0.0).collect();
        let spacings = counts.iter().map(|count| searched.width() / (count - 1) as f64);
        let trials = own_map(&Vec::from_iter([0.0].into_iter().chain(spacings)));
        let suffices = |row: &Vec<f32>| largest(row.iter().copied()) >= OVERLAP * trials[0][pulse];
        let fallback = if counts.is_empty() { 1 } else { MOST_SPEEDS + 1 };
        let count = trials[1..].iter().position(suffices).map_or(fallback, |index| counts[index]);
        let (pings, spacing) =
            (Pings::new(options, format, step)?, searched.width() / (count - 1).max(1) as f64);
        let cell = (rate / step as f64 / spectrum.independent_hz()).max(1.0);
        let samples = pings.gate_length(step).unwrap_or(UNGATED) + 4 * pulse;
        if count > MOST_SPEEDS || count * samples > MOST_CELLS {
            return Err(Error::Data(message![
                format!("a ping may have {MOST_SPEEDS} speeds and {MOST_CELLS} cells; "),
                "give narrower `speeds` or a `gate`"
            ]));
        }
        let speeds: Vec<f64> = (0..count).map(|row| searched.low + spacing * row as f64).collect();
        let offsets: Vec<f64> =
            (1 - count as isize..count as isize).map(|rows| spacing * rows as f64).collect();
        let ambiguity = Ambiguity::new(&own_map(&offsets));
        // A peak has about two chances for each independent cell, in range and in speed.
        let tests = 2.0 * rate / step as f64 / cell
            * (2.0 * count as f64 / (ambiguity.rows + 1) as f64).max(1.0);
        let cfar = Cfar {
            probability: (options.false_alarms_per_hour / (3600.0 * tests)).clamp(1e-30, 0.1),
            stride: (cell - 0.05).ceil() as usize,
            channels: format.channels,
            resolves_speed: count > 4 * ambiguity.rows + 4,
            factors: Default::default(),
        };
        let (bank, context) =
            (bank(&speeds, searched.low.midpoint(searched.high)), cfar.reach().max(pulse));
        let shares = kernel.shares().split_off(kernel.origin);
        Ok(Self {
            speeds,
            step,
            ambiguity,
            band,
            rate,
            sound_speed,
            pings,
            bank,
            cfar,
            shares,
            context,
        })
    }

    pub fn tiling(&self) -> Tiling {
        let (gate, pulse) = (self.pings.gate_length(self.step), 2 * self.shares.len());
        let margin = self.context * self.step + pulse;
        let core =
            gate.map_or(UNGATED * self.step, |gate| (4 * gate * self.step).clamp(1 << 16, 1 << 20));
        Tiling { core, before: margin, after: margin + gate.unwrap_or(0) * self.step }
    }

    /// The gates that open in a tile.
    pub fn gates(&self, tile: &Tile<'_>) -> Result<Vec<View>> {
        self.pings.check_reached(tile)?;
        Ok(self.pings.gates(tile))
    }

    /// The length of the pulse, in samples of a map.
    pub fn pulse(&self) -> usize {
        self.shares.len() / self.step
    }

    /// The speed from one row to the next.
    pub fn spacing(&self) -> f64 {
        self.speeds.get(1).map_or(0.0, |next| next - self.speeds[0])
    }

    /// The range, when the ping left, of a target whose echo took so many frames to come back.
    pub fn range_m(&self, delay: f64, speed: f64) -> f64 {
        delay / self.rate * (self.sound_speed + speed) / 2.0
    }

    /// The map of a gate and its surroundings, unless too little of it was recorded.
    pub fn map(&self, tile: &Tile<'_>, view: &View) -> Option<Map> {
        let (delay, powers, held) = self.compress(tile, view)?;
        let background = self.cfar.measure(&powers, held, -delay / self.step as f64);
        let sides = vec![vec![0.0; powers[0].len()]; powers.len()];
        let mut map = Map { delay, powers, background, sides, echoes: Vec::new() };
        self.find_echoes(&mut map);
        Some(map)
    }

    /// The `delay` and `powers` of that map, and its samples that lie within the ping.
    pub fn compress(
        &self,
        tile: &Tile<'_>,
        view: &View,
    ) -> Option<(f64, Vec<Vec<f32>>, Range<usize>)> {
        let (step, frames) = (self.step as isize, tile.audio.frames());
        // Only the side lobes of what lies outside the ping matter, and they reach a pulse's length.
        let pulse = (self.pulse() + 8) as isize * step;
        let closes = view.ping + self.pings.interval().unwrap_or(1e18);
        let context = self.context as isize * step;
        let before = context.min((view.kept.start as f64 - view.ping) as isize + pulse) / step;
        let first = view.kept.start as isize - before * step;
        let heard =
            frames as isize - self.shares.partition_point(|share| *share < LEAST_SHARE) as isize;
        let end = (view.kept.end as isize + context).min(closes as isize + pulse).min(heard);
        let count = usize::try_from((end - first) / step).ok()?;
        let sample =
            |frame: f64| (((frame - first as f64) / step as f64).ceil() as usize).min(count);
        let held = sample(view.ping.max(0.0))..sample(closes);
        (held.len() >= 3).then_some(())?;

        let mut powers =
            self.bank.powers(&tile.audio.channels, &weights(&tile.audio.channels), first, count);
        // Where an echo is partly there, this keeps the noise as strong up to the end.
        for at in sample(frames as f64 - self.shares.len() as f64)..count {
            let share = self
                .shares
                .get((frames as isize - first - at as isize * step) as usize)
                .unwrap_or(&1.0);
            powers.iter_mut().for_each(|row| row[at] /= share);
        }
        Some((first as f64 - view.ping, powers, held))
    }

    /// Takes the peaks from the loudest down, each against the background and the louder ones' lobes.
    fn find_echoes(&self, map: &mut Map) {
        let mut peaks = Vec::new();
        for (row, powers) in map.powers.iter().enumerate() {
            for (around, sample) in powers.windows(3).zip(1..) {
                if around[1] > map.background.threshold(row, sample)
                    && around[1] >= around[0].max(around[2])
                {
                    peaks.push((around[1], row, sample));
                }
            }
        }
        peaks.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut taken = std::collections::BTreeSet::new();
        let reach = self.ambiguity.lobe
            + (self.ambiguity.coupling.abs() * self.speeds.len() as f64) as usize
            + 1;
        for (power, row, sample) in peaks {
            let is_its = |&(at, other): &(usize, usize)| {
                self.ambiguity.holds(row as isize - other as isize, sample as f64 - at as f64)
            };
            let mut near = taken.range((sample.saturating_sub(reach), 0)..(sample + reach + 1, 0));
            if map.passes(row, sample) && !near.any(is_its) {
                self.ambiguity.add_sides((row, sample), power, &mut map.sides);
                taken.insert((sample, row));
                map.echoes.push((row, sample));
            }
        }
    }
}

/// What makes each channel count against its own noise, so that a noisy one does not drown the rest.
fn weights(channels: &[Vec<f32>]) -> Vec<f32> {
    let weight = |samples: &Vec<f32>| {
        let changes =
            samples.windows(3).step_by((samples.len() / 1024) | 1).map(|it| (it[2] - it[0]).abs());
        let mut changes: Vec<f32> = changes.filter(|change| *change > 0.0).collect();
        if changes.is_empty() { 0.0 } else { f64::from(quantile(&mut changes, 0.5)).powi(-2) }
    };
    let weights: Vec<f64> = channels.iter().map(weight).collect();
    let total = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    weights.iter().map(|weight| (weight / total) as f32).collect()
}
