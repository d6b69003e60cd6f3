//! How much a channel hears: how far its spectrogram is from that of steady noise of any colour.

use echosift_signal::{Frames, Framing, Stft, Window, largest};
use statrs::consts::EULER_MASCHERONI;
use statrs::function::gamma::digamma;

/// A channel counts if its weight is at least this share of the best one's.
const COUNTS: f64 = 0.1;
/// Steady sounds all have an activity of about this or less, and their level then decides.
const STEADY: f64 = 0.01;

/// The log of a bin's mean power less the mean of its log, over all bins, less what noise gives.
struct Activity {
    value: f64,
    /// Its standard deviation in noise.
    deviation: f64,
}

impl Activity {
    /// Of `samples`, in a band that is given in shares of their rate.
    fn of(samples: &[f32], band: (f64, f64)) -> Self {
        let length = 1 << (samples.len().max(1).ilog2() / 2).clamp(4, 10);
        let Some(mut power) = spectrogram(samples, length, band) else {
            return Self { value: 0.0, deviation: 1.0 };
        };
        let (frames, cells) = (power.len() as f64, power.values.len() as f64);
        let log_of_means = means(&power).into_iter().map(|mean| f64::from(mean).ln()).sum::<f64>()
            / power.width as f64;
        echosift_simd::ln_in_place(&mut power.values);
        let in_noise = digamma(frames) - frames.ln() + EULER_MASCHERONI;
        // One cell's deviation is 0.8, and a window makes neighbours alike.
        Self {
            value: log_of_means - echosift_simd::sum(&power.values) / cells - in_noise,
            deviation: cells.sqrt().recip(),
        }
    }
}

/// How far `samples` are from plain noise, in about its standard deviations: by their activity, or by
/// their strongest narrow line.
pub(super) fn deflection(samples: &[f32], band: (f64, f64)) -> f32 {
    /// The spectra in which a line is sought, and the bins from it to its background.
    const FRAMES: usize = 16;
    const ASIDE: usize = 3;
    let Activity { value, deviation } = Activity::of(samples, band);
    let length = 1 << (samples.len() / FRAMES).max(1).ilog2().clamp(4, 14);
    let Some(power) = spectrogram(samples, length, band) else { return 0.0 };
    let means = means(&power);
    let rise = |bins: &[f32]| bins[ASIDE] / bins[0].max(bins[2 * ASIDE]);
    let highest = f64::from(means.windows(2 * ASIDE + 1).map(rise).fold(1.0, f32::max));
    // What the highest of so many bins of noise comes to, and it varies by under a half.
    let in_noise = 1.3 * (2.0 * (means.len() as f64).ln()).sqrt() - 1.4;
    let line = 2.0 * (highest.ln() * (power.len() as f64).sqrt() - in_noise.max(1.0));
    (value / deviation).max(line) as f32
}

/// Frames that do not overlap, with no cell of zero, unless there are too few samples for two.
fn spectrogram(samples: &[f32], length: usize, (low, high): (f64, f64)) -> Option<Frames> {
    let stft = Stft::new(Framing::new(length, length), Window::Hann);
    let bins = stft.bins_within(low.max(2.0 / length as f64), high.min(0.45), 1.0);
    (stft.count(samples) > 1 && !bins.is_empty()).then_some(())?;
    let mut power = stft.power(samples, bins);
    let least = (1e-12 * largest(power.values.iter().copied())).max(1e-30);
    power.values.iter_mut().for_each(|cell| *cell = cell.max(least));
    Some(power)
}

fn means(power: &Frames) -> Vec<f32> {
    let mut means = vec![0.0; power.width];
    power
        .rows()
        .for_each(|row| echosift_simd::add_scaled(&mut means, 1.0 / power.len() as f32, row));
    means
}

/// Leaves out the channels that hear far less than another, such as an input with no hydrophone.
/// What changes counts most, so that a channel of loud, steady noise does not outweigh a call.
pub(super) fn keep_hearing(channels: &mut Vec<Vec<f32>>, band: (f64, f64)) {
    if channels.len() < 2 {
        return;
    }
    let weight = |samples: &Vec<f32>| {
        let Activity { value, deviation } = Activity::of(samples, band);
        ((value - 2.0 * deviation).max(0.0) + STEADY).powi(2)
            * echosift_simd::sum_of_squares(samples).sqrt()
    };
    let weights: Vec<f64> = channels.iter().map(weight).collect();
    let (best, mut weights) = (weights.iter().copied().fold(0.0, f64::max), weights.into_iter());
    channels.retain(|_| {
        weights.next().is_none_or(|weight| weight >= COUNTS * best || !best.is_finite())
    });
}
