//! How much a channel hears: how far its spectrogram is from that of steady noise of any colour.

use echosift_signal::{Framing, Stft, Window};
use statrs::consts::EULER_MASCHERONI;
use statrs::function::gamma::digamma;

/// A channel counts if its weight is at least this share of the best one's.
const COUNTS: f64 = 0.1;
/// Steady sounds all have an activity of about this or less, and their level then decides.
const STEADY: f64 = 0.01;

/// The log of a bin's mean power less the mean of its log, over all bins, less what noise gives.
pub(super) struct Activity {
    value: f64,
    /// Its standard deviation in noise.
    deviation: f64,
}

impl Activity {
    /// Of `samples`, in a band that is given in shares of their rate.
    pub fn of(samples: &[f32], (low, high): (f64, f64)) -> Self {
        let length = 1 << (samples.len().max(1).ilog2() / 2).clamp(4, 10);
        let stft = Stft::new(Framing::new(length, length), Window::Hann);
        let bins = stft.bins_within(low.max(2.0 / length as f64), high.min(0.45), 1.0);
        if stft.count(samples) < 2 || bins.is_empty() {
            return Self { value: 0.0, deviation: 1.0 };
        }
        let mut power = stft.power(samples, bins);
        let (frames, cells) = (power.len() as f64, power.values.len() as f64);
        let least =
            (1e-12 * echosift_signal::largest(power.values.iter().copied())).max(f32::MIN_POSITIVE);
        power.values.iter_mut().for_each(|cell| *cell = cell.max(least));
        let mut means = vec![0.0; power.width];
        power
            .rows()
            .for_each(|row| echosift_simd::add_scaled(&mut means, frames.recip() as f32, row));
        let log_of_means = means.iter().map(|mean| f64::from(mean.max(least)).ln()).sum::<f64>()
            / means.len() as f64;
        echosift_simd::ln_in_place(&mut power.values);
        let in_noise = digamma(frames) - frames.ln() + EULER_MASCHERONI;
        // One cell's deviation is 0.8, and a window makes neighbours alike.
        Self {
            value: log_of_means - echosift_simd::sum(&power.values) / cells - in_noise,
            deviation: cells.sqrt().recip(),
        }
    }

    /// In standard deviations of plain noise.
    pub fn deflection(&self) -> f32 {
        (self.value / self.deviation) as f32
    }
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
