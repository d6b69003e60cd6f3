//! How likely noise is to reach a given mean power over a box of cells.

/// The correlation of white noise between Hann-windowed cells: one and two bins apart, and one
/// frame apart at half overlap.
const NEXT_BIN: f64 = 2.0 / 3.0;
const SECOND_BIN: f64 = 1.0 / 6.0;
const NEXT_FRAME: f64 = 1.0 / 6.0;

/// The law of a box's mean power in noise: a shifted gamma law with the same first three cumulants,
/// over a background that is itself uncertain.
#[derive(Clone, Copy, Debug)]
pub struct NullDistribution {
    shape: f64,
    shift: f64,
    /// The variance of the true background about its estimate of 1.
    uncertainty: f64,
}

impl NullDistribution {
    /// For samples of white noise, on one or more independent channels.
    pub fn of_samples(count: usize) -> Self {
        Self { shape: count as f64, shift: 0.0, uncertainty: 0.0 }
    }

    /// For cells of a spectrogram. The cumulants of their sum are the traces of the powers of their
    /// correlation matrix, taken here as a product of one along time and one along frequency.
    pub fn of_cells(frames: usize, bins: usize, channels: usize) -> Self {
        let traces = |count: usize, next: f64, second: f64| {
            let (pairs, far_pairs) = ((count - 1) as f64, count.saturating_sub(2) as f64);
            let squares = pairs * next * next + far_pairs * second * second;
            let triangles = far_pairs * next * next * second;
            (count as f64 + 2.0 * squares, count as f64 + 6.0 * (squares + triangles))
        };
        let (time, frequency) =
            (traces(frames, NEXT_FRAME, 0.0), traces(bins, NEXT_BIN, SECOND_BIN));
        let (second, third) = (time.0 * frequency.0, time.1 * frequency.1);
        let (scale, shape) = (third / second, second.powi(3) / third.powi(2));
        Self {
            shape: shape * channels as f64,
            shift: 1.0 - scale * shape / (frames * bins) as f64,
            uncertainty: 0.0,
        }
    }

    /// The same law over a background with this much more variance.
    pub fn with_uncertainty(self, variance: f64) -> Self {
        Self { uncertainty: self.uncertainty + variance, ..self }
    }

    /// Minus the logarithm of the probability that noise exceeds `power`: the saddle-point
    /// approximation to the tail of the F law.
    pub fn significance(self, power: f64) -> f64 {
        let ratio = (power - self.shift) / (1.0 - self.shift);
        if ratio <= 1.0 {
            return 0.0;
        }
        let (k, m) = (self.shape, (1.0 - self.shift).powi(2) / self.uncertainty.max(1e-9));
        let deviance = (k + m) * (k * (ratio - 1.0) / (k + m)).ln_1p() - k * ratio.ln();
        let deviations = (ratio - 1.0) / (k * ratio + m) * (k * m * (k + m)).sqrt();
        deviance + (deviations * std::f64::consts::TAU.sqrt()).max(2.0).ln()
    }

    /// The power that has this significance.
    pub fn threshold(self, significance: f64) -> f64 {
        let (mut low, mut high) = (0.0, 16.0);
        for _ in 0..20 {
            let middle = f64::midpoint(low, high);
            *if self.significance(middle.exp()) < significance { &mut low } else { &mut high } =
                middle;
        }
        high.exp()
    }
}
