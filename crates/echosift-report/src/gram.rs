//! Levels on a grid of time and frequency, from sound of any length in bounded memory.
//!
//! Each column is the mean of the frames whose middles lie in it, so no sound is passed over
//! however long the input. A column depends on its own samples alone, and runs of them go to threads.

use std::f32::consts::LOG10_E;
use std::ops::Range;

use echosift::{Progress, Result};
use rayon::prelude::*;

use crate::analysis::Analysis;
use crate::grid::{Grid, Measure, Part};

/// The level of digital silence.
pub(crate) const SILENCE_DB: f32 = -300.0;
/// About how many values are transformed at a time, over all channels.
const BLOCK_VALUES: usize = 1 << 19;
/// About how many samples make one thread's run, and the most columns of one.
const RUN_SAMPLES: f64 = 1e6;
const RUN_COLUMNS: usize = 128;
/// The runs that are held before they are added up.
const RUNS_AT_ONCE: usize = 256;

/// Levels in decibels, a column at a time from the lowest row up. NaN is where there is no sound.
#[derive(Clone, Debug)]
pub(crate) struct Gram {
    pub rows: usize,
    pub levels: Vec<f32>,
}

/// What one part adds to one column: the sum over its frames, for each panel's rows in turn.
struct Sum {
    column: usize,
    frames: usize,
    rows: Vec<f32>,
}

/// The levels of `parts` on a grid. Each of the `panels` lists the channels that it averages.
pub(crate) fn grams(
    parts: &[Part<'_>],
    panels: &[Vec<usize>],
    grid: &Grid,
    progress: &dyn Progress,
) -> Result<Vec<Gram>> {
    let mut runs = Vec::new();
    for part in parts {
        let column =
            |seconds| (grid.time.share(seconds) * grid.columns as f64).min(grid.columns as f64);
        let columns = column(part.start_s) as usize..column(part.end_s()).ceil() as usize;
        let per_column = grid.time.width() * part.source.format.rate / grid.columns as f64;
        let step = ((RUN_SAMPLES / per_column) as usize).clamp(4, RUN_COLUMNS);
        let starts = columns.clone().step_by(step);
        runs.extend(starts.map(|first| (part, first..columns.end.min(first + step))));
    }
    progress.begin("drawing", runs.iter().map(|(_, columns)| columns.len() as u64).sum());

    let height = panels.len() * grid.rows;
    let mut totals = vec![[0f32; 2]; grid.columns * height];
    for batch in runs.chunks(RUNS_AT_ONCE) {
        let sum_run = |(part, columns): &(&Part<'_>, Range<usize>)| {
            let sums = sum_columns(part, columns.clone(), panels, grid, progress);
            if parts.len() > 1 {
                part.source.close();
            }
            sums
        };
        let sums: Vec<Vec<Sum>> = batch.par_iter().map(sum_run).collect::<Result<_>>()?;
        for sum in sums.iter().flatten() {
            let cells = totals[sum.column * height..].iter_mut().zip(&sum.rows);
            for ([total, frames], &value) in cells.filter(|(_, value)| !value.is_nan()) {
                *total += value;
                *frames += sum.frames as f32;
            }
        }
    }
    let panel = |panel: usize| {
        let mut levels = Vec::with_capacity(grid.columns * grid.rows);
        for column in totals.chunks(height) {
            let cells = column[panel * grid.rows..][..grid.rows].iter();
            levels.extend(cells.map(|[total, frames]| total / frames));
        }
        let mut unit = 1.0;
        if grid.measure == Measure::Density {
            echosift_simd::ln_in_place(&mut levels);
            unit = 10.0 * LOG10_E;
        }
        levels.iter_mut().for_each(|level| *level = (unit * *level).clamp(SILENCE_DB, -SILENCE_DB));
        Gram { rows: grid.rows, levels }
    };
    Ok((0..panels.len()).map(panel).collect())
}

fn sum_columns(
    part: &Part<'_>,
    columns: Range<usize>,
    panels: &[Vec<usize>],
    grid: &Grid,
    progress: &dyn Progress,
) -> Result<Vec<Sum>> {
    let analysis = Analysis::new(part, grid)?;
    let (framing, width) = (analysis.framing, analysis.bins);
    let count = framing.count(part.length() as usize);
    let first_frame = |column: usize| {
        let seconds = grid.time.at(column as f64 / grid.columns as f64) - part.start_s;
        let start = seconds * part.source.format.rate - framing.centre(0);
        ((start / framing.hop() as f64).ceil() as usize).min(count)
    };
    // A column that holds no frame's middle, at a part's end or under a long frame, takes the next.
    let frames_of = |column: usize| {
        let first = first_frame(column).min(count - 1);
        first..first_frame(column + 1).max(first + 1)
    };
    let all = frames_of(columns.start).start..frames_of(columns.end - 1).end;
    let channels = panels.concat();
    let step = (BLOCK_VALUES / (framing.length() * channels.len())).max(1).next_multiple_of(8);

    let mut sums = Vec::new();
    let (mut held, mut held_from) = (part.source.empty(channels.len()), framing.start(all.start));
    let mut bins = vec![vec![0.0; width]; panels.len()];
    let mut columns = columns.peekable();
    for first in all.clone().step_by(step) {
        let block = first..all.end.min(first + step);
        let span = framing.span(block.clone());
        let unread = held_from + held.frames()..span.end;
        let stale = (span.start - held_from) * held.values_per_frame();
        held.channels.iter_mut().for_each(|values| drop(values.drain(..stale)));
        held_from = span.start;
        let in_source = |frame: usize| part.frames.start + frame as u64;
        part.source.append(in_source(unread.start)..in_source(unread.end), &channels, &mut held)?;

        let mut samples = held.channels.iter();
        let mut panel_frames = |panel: &Vec<usize>| {
            let each = samples.by_ref().take(panel.len()).map(|samples| analysis.frames(samples));
            each.reduce(|mut sum, values| {
                add(&mut sum, &values);
                sum
            })
        };
        let frames: Vec<Vec<f32>> = panels.iter().filter_map(&mut panel_frames).collect();
        while let Some(&column) = columns.peek() {
            let own = frames_of(column);
            for frame in own.start.max(block.start)..own.end.min(block.end) {
                for (sum, frames) in bins.iter_mut().zip(&frames) {
                    add(sum, &frames[(frame - block.start) * width..]);
                }
            }
            if own.end > block.end {
                break;
            }
            let mut rows = Vec::with_capacity(panels.len() * grid.rows);
            for (bins, panel) in bins.iter().zip(panels) {
                analysis.append_rows(bins, (panel.len() as f32).recip(), &mut rows);
            }
            sums.push(Sum { column, frames: own.len(), rows });
            bins.iter_mut().for_each(|sum| sum.fill(0.0));
            columns.next();
            progress.advance(1);
        }
        progress.step(0)?;
    }
    Ok(sums)
}

fn add(sum: &mut [f32], values: &[f32]) {
    sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

#[cfg(test)]
mod tests {
    use echosift::Silent;
    use echosift::io::Audio;

    use super::*;
    use crate::scale::Scale;
    use crate::source::Source;

    /// 20 s at 2 kHz, silent but for an offset and a tone of 300 Hz from 10 to 15 s.
    fn tone(offset: f32) -> Audio {
        let sample = |n: usize| {
            let wave = (std::f64::consts::TAU * 0.15 * n as f64).sin() as f32;
            offset + if (20_000..30_000).contains(&n) { 0.5 * wave } else { 0.0 }
        };
        Audio::real(2000.0, vec![(0..40_000).map(sample).collect()])
    }

    fn gram_of(audio: &Audio, columns: usize, band: Scale, centre_hz: f64) -> Gram {
        let grid = Grid::new(Scale::linear(0.0, 20.0), columns, band, 100, centre_hz);
        let source = Source::memory(audio);
        grams(&[Part::whole(&source, 0.0)], &[vec![0]], &grid, &Silent).unwrap().remove(0)
    }

    fn power(column: &[f32], row_hz: f32) -> f32 {
        column.iter().map(|level| 10_f32.powf(level / 10.0) * row_hz).sum()
    }

    #[test]
    fn a_tone_has_its_power_at_its_time_and_frequency_whatever_the_offset() {
        for (columns, offset) in [(4, 0.0), (400, 0.0), (400, 3.0), (4000, 3.0)] {
            let gram = gram_of(&tone(offset), columns, Scale::linear(5.0, 1005.0), 0.0);
            let column =
                |share: f64| &gram.levels[(share * columns as f64) as usize * 100..][..100];
            let loudest = (0..100).max_by(|&a, &b| column(0.6)[a].total_cmp(&column(0.6)[b]));
            assert_eq!(loudest, Some(29));
            let found = power(&column(0.6)[..99], 10.0);
            assert!((found / 0.125 - 1.0).abs() < 0.15, "{found} in {columns} columns");
            assert!(power(&column(0.1)[..99], 10.0) < 1e-9);
        }
    }

    #[test]
    fn complex_samples_keep_their_side_of_the_centre() {
        let pair = |n: usize| {
            let (sin, cos) = (std::f64::consts::TAU * -0.105 * n as f64).sin_cos();
            [cos as f32, sin as f32]
        };
        let channels = vec![(0..40_000).flat_map(pair).collect()];
        let audio = Audio { rate: 2000.0, complex: true, channels };
        let gram = gram_of(&audio, 10, Scale::linear(9000.0, 11_000.0), 10_000.0);
        let loudest = (0..100).max_by(|&a, &b| gram.levels[a].total_cmp(&gram.levels[b]));
        assert_eq!(loudest, Some(39));
    }
}
