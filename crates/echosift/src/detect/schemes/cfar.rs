//! Constant false alarm rate detection: each sample's power against that of the cells around it.
//!
//! Near the ends of a recording the reference cells slide inwards, so there are always as many.

use std::borrow::Cow;
use std::collections::HashMap;
use std::f32::consts::PI;
use std::ops::Range;
use std::sync::Mutex;

use echosift_io::Channel;
use echosift_signal::largest;
use echosift_simd::ranked;

use super::marks::{Joining, Marks, State};
use super::power::{ROUNDING, Scaled, sampled_quantile};
use super::threshold::{self, Factors};
use super::{Averaging, CfarOptions, Input, Scheme};
use crate::detect::{DetectOptions, Format, Tile, Tiling};
use crate::{Result, pages};

/// The longest gap that is closed unasked, in cells.
const LONGEST_GAP: f64 = 64.0;

pub(super) struct Cfar {
    options: CfarOptions,
    format: Format,
    per_channel: bool,
    probability: f64,
    /// Samples a cell, if they have been filtered.
    cell: Option<f64>,
    /// Samples from one reference cell to the next.
    stride: usize,
    /// Reference cells on each side.
    side: usize,
    /// By the number of reference cells and the bits of the noise's shape.
    factors: Mutex<HashMap<(usize, u64), Factors>>,
}

/// Where the reference cells lie in a row of cells.
#[derive(Clone, Copy)]
struct Window {
    length: usize,
    guard: usize,
    count: usize,
}

impl Window {
    /// The reference cells before and after a cell.
    fn around(self, cell: usize) -> [Range<usize>; 2] {
        let (gap_start, gap_end) =
            (cell.saturating_sub(self.guard), (cell + self.guard + 1).min(self.length));
        let after = (self.count - (self.count / 2).min(gap_start)).min(self.length - gap_end);
        [gap_start - (self.count - after)..gap_start, gap_end..gap_end + after]
    }
}

impl Cfar {
    pub fn new(options: &DetectOptions, input: Input) -> Self {
        let (cfar, format) = (options.schemes.cfar.clone(), input.format);
        let stride = input.cell.map_or(1, |cell| (cell - 0.05).ceil().max(1.0) as usize);
        let longest = options.duration.map_or(0.0, |span| span.high * format.rate / stride as f64);
        // A mean must keep clear of strong neighbours; an order statistic can afford to take them in.
        let fewest = if cfar.averaging == Averaging::CellAveraging { 32 } else { 512 };
        let side = ((4.0 * longest) as usize).clamp(fewest, CfarOptions::MOST_CELLS);
        let hourly = options.false_alarms_per_hour / (3600.0 * format.rate);
        Self {
            format,
            per_channel: options.schemes.per_channel,
            probability: cfar.false_alarm_probability.unwrap_or(hourly.clamp(1e-30, 0.5)),
            cell: input.cell,
            stride,
            side: cfar.reference_cells.unwrap_or(side),
            factors: Mutex::default(),
            options: cfar,
        }
    }

    /// The place of the order statistic among so many cells, from 1.
    fn rank(&self, cells: usize) -> usize {
        ((self.options.rank * cells as f64).round() as usize).clamp(1, cells)
    }

    fn factors(&self, cells: usize, shape: f64) -> Factors {
        let mut known = self.factors.lock().expect("finding a factor does not panic");
        *known.entry((cells, shape.to_bits())).or_insert_with(|| match self.options.averaging {
            Averaging::CellAveraging => threshold::cell_averaging(self.probability, shape, cells),
            Averaging::OrderStatistic => {
                threshold::order_statistic(self.probability, shape, cells, self.rank(cells))
            }
        })
    }

    /// The statistic of the `count` weakest of some cells.
    fn statistic(&self, cells: &mut [f32], count: usize) -> f32 {
        if self.options.averaging == Averaging::OrderStatistic {
            return ranked(cells, self.rank(count) - 1);
        }
        if cells.len() > count {
            ranked(cells, count);
        }
        (echosift_simd::sum(&cells[..count]) / count as f64) as f32
    }

    /// Tests every sample. Reference cells are the samples `phase`, `phase + stride` and so on.
    fn test(&self, channel: Channel, power: &[f32], shape: f64, phase: usize) -> Option<Marks> {
        let cells: Cow<'_, [f32]> = match self.stride {
            1 => power.into(),
            stride => power.iter().skip(phase).step_by(stride).copied().collect(),
        };
        let guard = self.options.guard_cells.min(cells.len() / 4);
        let count = (2 * self.side).min(cells.len().checked_sub(2 * guard + 2)? + 1);
        let window = Window { length: cells.len(), guard, count };
        let factors = self.factors(count, shape);
        let floor = ROUNDING * largest(power.iter().copied());
        let samples_of = |cells: Range<usize>| {
            let edge = |cell: usize| match cell {
                0 => 0,
                _ if cell == window.length => power.len(),
                _ => phase + cell * self.stride - self.stride / 2,
            };
            edge(cells.start)..edge(cells.end)
        };

        let mut marks =
            Marks::plain(channel, 0.0, self.format.rate, self.cell.map_or(1.0, f64::recip));
        marks.states = vec![State::Noise; power.len()];
        pages::reserve(&mut marks.ratios, power.len());
        let mut scratch = Vec::new();
        // No cell of a block has a statistic below that of the weakest of all their reference cells
        // together. That one bound clears nearly every sample, and the rest are tested exactly.
        let block = (count / 4).max(1);
        for first in (0..cells.len()).step_by(block) {
            let last = (first + block).min(cells.len()) - 1;
            scratch.clear();
            scratch.extend_from_slice(
                &cells[window.around(first)[0].start..window.around(last)[1].end],
            );
            let bound = self.statistic(&mut scratch, count).max(floor);
            let samples = &power[samples_of(first..last + 1)];
            marks.ratios.extend(samples.iter().map(|power| power / (bound * factors.mean)));
            let may_pass =
                |samples: &[f32]| largest(samples.iter().copied()) > bound * factors.threshold;
            if !may_pass(samples) {
                continue;
            }
            for cell in (first..=last).filter(|&cell| may_pass(&power[samples_of(cell..cell + 1)]))
            {
                scratch.clear();
                window
                    .around(cell)
                    .into_iter()
                    .for_each(|side| scratch.extend_from_slice(&cells[side]));
                let statistic = self.statistic(&mut scratch, count).max(floor);
                for at in samples_of(cell..cell + 1) {
                    marks.ratios[at] = power[at] / (statistic * factors.mean);
                    if power[at] > statistic * factors.threshold {
                        marks.states[at] = State::Signal;
                    }
                }
            }
        }
        Some(marks)
    }

    /// How many of the channels go together: a bound on the largest eigenvalue of the correlation
    /// of their noise. It is judged by phase alone and among the quieter cells, to leave signals out.
    fn redundancy(&self, channels: &[Scaled<'_>], total: &[f32]) -> f64 {
        let loud = sampled_quantile(total, 0.75);
        let frames = (0..total.len()).step_by(self.stride.max((total.len() / 4096) | 1));
        let frames: Vec<usize> = frames.filter(|&frame| total[frame] <= loud).collect();
        let phasors =
            |channel: &Scaled<'_>| frames.iter().flat_map(|&at| channel.phasor(at)).collect();
        let phasors: Vec<Vec<f32>> = channels.iter().map(phasors).collect();
        let chance = 4.5 / (frames.len() as f32).sqrt();
        let mut rows = vec![1.0; channels.len()];
        for (a, own) in phasors.iter().enumerate() {
            let turned: Vec<f32> =
                own.as_chunks().0.iter().flat_map(|&[re, im]| [-im, re]).collect();
            for (b, other) in phasors[..a].iter().enumerate() {
                let [re, im] = [own, &turned].map(|own| echosift_simd::dot(own, other));
                let agreement = re.hypot(im) / frames.len() as f32;
                if agreement > chance {
                    // The arcsine law for signs. For phases it errs on the high side.
                    let correlation = (PI / 2.0 * agreement.min(1.0)).sin();
                    rows[a] += correlation;
                    rows[b] += correlation;
                }
            }
        }
        // In steps, so that few thresholds need working out.
        (4.0 * f64::from(largest(rows.into_iter()))).round() / 4.0
    }
}

impl Scheme for Cfar {
    fn tiling(&self) -> Tiling {
        // Room for a cell's references, and as much again for an event to run on.
        let context =
            2 * (self.side + self.options.guard_cells + LONGEST_GAP as usize) * self.stride;
        let core =
            ((1 << 20) / self.format.channels).clamp(4 * context, (4 * context).max(1 << 17));
        Tiling { core, before: context, after: context }
    }

    fn joining(&self) -> Joining {
        let cell_s = self.stride as f64 / self.format.rate;
        // Closing gaps of g cells adds a share of p g^2 / 2 to the false alarms: a twentieth at most.
        let harmless = (0.1 / self.probability).sqrt().min(LONGEST_GAP) - 1.0;
        // Unfiltered samples pass only near their peaks, so one sound has many gaps.
        let always = if self.cell.is_some() { harmless.min(2.0) } else { harmless };
        Joining { always_s: always * cell_s, at_most_s: harmless * cell_s }
    }

    fn mark(&self, tile: &Tile<'_>) -> Result<Vec<Marks>> {
        let channels = Scaled::live_channels(tile.audio);
        let shape = if self.format.complex { 1.0 } else { 0.5 };
        let stride = self.stride as u64;
        let phase = (tile.first_frame.next_multiple_of(stride) - tile.first_frame) as usize;
        if self.per_channel || channels.len() < 2 {
            let alone =
                |channel: &Scaled<'_>| self.test(channel.channel(), &channel.power, shape, phase);
            return Ok(channels.iter().filter_map(alone).collect());
        }
        // Each channel counts against its own noise, so that a noisy one does not drown the rest.
        let mut total = vec![0.0; tile.audio.frames()];
        for channel in &channels {
            let weight = sampled_quantile(&channel.power, 0.5).max(ROUNDING).recip();
            echosift_simd::add_scaled(&mut total, weight, &channel.power);
        }
        let independent = channels.len() as f64 / self.redundancy(&channels, &total);
        Ok(self.test(Channel::All, &total, shape * independent, phase).into_iter().collect())
    }
}
