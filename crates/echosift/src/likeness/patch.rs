//! A sound's box as a small spectrogram, in units of the background around it.
//!
//! The network was fitted to patches of this layout (scripts/embedding/drawing.py), and stored
//! models depend on it: a change here needs a new [`VERSION`](super::VERSION).

use std::sync::OnceLock;

use echosift_io::{Audio, Channel};
use echosift_signal::{Framing, Stft, StftOptions, Window, largest, quantile};
use echosift_simd::product;

use super::Bounds;

/// The columns of time, and the rows of frequency.
pub const SIDE: usize = 32;
/// What is shown on each side of the box, in its lengths and in its heights.
const MARGINS: [f64; 2] = [0.25, 0.125];
/// A column, in lengths of the box.
pub const COLUMN: f64 = (1.0 + 2.0 * MARGINS[0]) / SIDE as f64;
/// The background is measured in so many frames on each side, over so many lengths of the sound.
const CONTEXT_FRAMES: usize = 24;
pub const CONTEXT: f64 = 8.0;
/// The share of those frames that must be free of sound, and its normal deviate.
const QUIET: (f64, f64) = (0.3, -0.524);

/// Power over the background's, a column of time after another.
pub type Patch = [[f32; SIDE]];

/// The patch of `bounds`, whose channel `audio` must have. The samples must be real.
pub fn patch(audio: &Audio, bounds: Bounds) -> Vec<[f32; SIDE]> {
    strip(audio, bounds, 0)
}

/// The same with `extra` columns on each side, so that any [`SIDE`] of them are a shifted patch.
pub fn strip(audio: &Audio, bounds: Bounds, extra: usize) -> Vec<[f32; SIDE]> {
    let channels = match bounds.channel {
        Channel::All => &audio.channels[..],
        Channel::Number(number) => &audio.channels[number - 1..number],
    };
    let layout = Layout::new(bounds.shown_at(audio.rate), audio.rate, extra);
    let excess =
        |strip: &Vec<[f32; SIDE]>| echosift_simd::sum(strip[extra..][..SIDE].as_flattened());
    let strips = channels.iter().map(|samples| layout.whitened(samples));
    strips.max_by(|a, b| excess(a).total_cmp(&excess(b))).expect("there is a channel")
}

/// The frames and bins that make up a strip.
struct Layout {
    stft: &'static Stft,
    /// The first sample of each frame of the strip, and of each frame of its context.
    starts: Vec<isize>,
    context: Vec<isize>,
    frames_a_column: usize,
    bins: std::ops::Range<usize>,
    /// Each bin's share in each row.
    weights: Vec<[f32; SIDE]>,
    /// For each row, the [`QUIET`] quantile of noise over its mean; 0 if it is outside the recording.
    quiet: [f32; SIDE],
}

/// The transform whose length is nearest to so many samples, in quarters of an octave.
fn transform(samples: f64) -> &'static Stft {
    static PLANS: [OnceLock<Stft>; 81] = [const { OnceLock::new() }; 81];
    let step = (4.0 * samples.log2()).round().clamp(12.0, 80.0);
    PLANS[step as usize].get_or_init(|| {
        let length = (step / 4.0).exp2() as usize;
        let plain = StftOptions::new(Framing::new(length, length), Window::Hann);
        Stft::with(StftOptions { remove_dc: true, ..plain })
    })
}

impl Layout {
    fn new(bounds: Bounds, rate: f64, extra: usize) -> Self {
        let (start, length) = (bounds.start_s * rate, bounds.seconds() * rate);
        let column = COLUMN * length;
        let height =
            |edge: usize| (1.0 + 2.0 * MARGINS[1]) * edge as f64 / SIDE as f64 - MARGINS[1];
        let edges: [f64; SIDE + 1] =
            std::array::from_fn(|edge| bounds.frequency(height(edge)) / rate);
        // A Hann window of this length blurs as much across the rows as across the columns.
        let stft = transform(2.0 * (column / (edges[13] - edges[12])).sqrt());
        let (window, bin) = (stft.framing().length() as f64, 1.0 / stft.fft_length() as f64);

        let frames_a_column = (2.0 * column / window).ceil() as usize;
        let first = start - MARGINS[0] * length - extra as f64 * column;
        let frame = |middle: f64| (middle - window / 2.0).round() as isize;
        let starts = (0..(SIDE + 2 * extra) * frames_a_column)
            .map(|index| frame(first + (index as f64 + 0.5) * column / frames_a_column as f64));
        let context = (0..CONTEXT_FRAMES).flat_map(|index| {
            let distance = CONTEXT * length * (index as f64 + 0.5) / CONTEXT_FRAMES as f64;
            [frame(start - distance), frame(start + length + distance)]
        });

        let middles: [f64; SIDE] = std::array::from_fn(|row| edges[row].midpoint(edges[row + 1]));
        let reaches: [f64; SIDE] =
            std::array::from_fn(|row| (edges[row + 1] - edges[row]).max(bin));
        let bins =
            stft.bins_within(middles[0] - reaches[0], middles[SIDE - 1] + reaches[SIDE - 1], 1.0);
        let share = |at: usize, row: usize| {
            (1.0 - (at as f64 * bin - middles[row]).abs() / reaches[row]).max(0.0) as f32
        };
        let weights = bins.clone().map(|at| std::array::from_fn(|row| share(at, row))).collect();
        let quiet = std::array::from_fn(|row| {
            // The approximation of Wilson and Hilferty, for a mean of so many independent cells.
            let cells = ((edges[row + 1] - edges[row]) * window / 1.2).max(1.0);
            let ratio = (1.0 - 1.0 / (9.0 * cells) + QUIET.1 / (3.0 * cells.sqrt())).powi(3);
            if (0.5 / window..0.5).contains(&middles[row]) { ratio as f32 } else { 0.0 }
        });
        Self {
            stft,
            starts: starts.collect(),
            context: context.collect(),
            frames_a_column,
            bins,
            weights,
            quiet,
        }
    }

    /// The power in each row of those of `starts` whose frames lie inside `samples`.
    fn rows(&self, samples: &[f32], starts: &[isize]) -> Vec<[f32; SIDE]> {
        let length = self.stft.framing().length();
        let (mut rows, mut frames) = (Vec::with_capacity(starts.len()), Vec::new());
        // In groups, so that a long sound's frames stay in the cache.
        for starts in starts.chunks(16) {
            frames.clear();
            let inside =
                |start: &isize| samples.get(usize::try_from(*start).ok()?..)?.get(..length);
            starts.iter().filter_map(inside).for_each(|frame| frames.extend_from_slice(frame));
            let power = self.stft.power(&frames, self.bins.clone());
            let pooled = product(&power.values, self.weights.as_flattened(), &[0.0; SIDE]);
            rows.extend_from_slice(pooled.as_chunks().0);
        }
        rows
    }

    fn whitened(&self, samples: &[f32]) -> Vec<[f32; SIDE]> {
        let (own, context) = (self.rows(samples, &self.starts), self.rows(samples, &self.context));
        let mut columns = vec![[0.0; SIDE]; self.starts.len() / self.frames_a_column];
        // What the recording does not hold counts as background.
        let mut frames = vec![[1.0; SIDE]; self.starts.len()];
        if !own.is_empty() {
            let floor = self.floor(&own, &context);
            let missing = self.starts.partition_point(|start| *start < 0);
            for (frame, power) in frames[missing..].iter_mut().zip(&own) {
                for row in (0..SIDE).filter(|row| self.quiet[*row] > 0.0) {
                    frame[row] = (power[row] / floor[row]).min(1e9);
                }
            }
        }
        for (column, frames) in columns.iter_mut().zip(frames.chunks(self.frames_a_column)) {
            frames.iter().for_each(|frame| {
                echosift_simd::add_scaled(column, 1.0 / frames.len() as f32, frame)
            });
        }
        columns
    }

    /// The background's power in each row. A clip with nothing around it must show that itself.
    fn floor(&self, own: &[[f32; SIDE]], context: &[[f32; SIDE]]) -> [f32; SIDE] {
        let is_bare = context.len() < CONTEXT_FRAMES / 2;
        let (frames, share) = if is_bare { (own, QUIET.0 / 2.0) } else { (context, QUIET.0) };
        // A window leaks this much, and under it lies nothing but rounding.
        let least = (1e-7 * largest(own.as_flattened().iter().copied())).max(f32::MIN_POSITIVE);
        let mut values = Vec::new();
        let floor: [f32; SIDE] = std::array::from_fn(|row| {
            values.clear();
            values
                .extend(frames.iter().step_by(frames.len().div_ceil(256)).map(|frame| frame[row]));
            (quantile(&mut values, share) / self.quiet[row]).max(least)
        });
        if !is_bare {
            return floor;
        }
        // A steady note fills its row from end to end, and only the rows beside it show the background.
        std::array::from_fn(|row| {
            let reach = row.min(SIDE - 1 - row).min(3);
            floor[row].min(2.0 * quantile(&mut floor[row - reach..=row + reach].to_vec(), 0.5))
        })
    }
}
