//! Banks of triangular filters, and the log-mel spectrogram.

use std::f32::consts::LOG10_E;
use std::ops::Range;

use echosift_simd::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, check_count, check_rate};
use crate::lanes::{Banded, Lanes, store_rows};
use crate::{FrameFeatures, FrameOptions, Frames, Framing, Stft, StftOptions, Window};

const MOST_FILTERS: usize = 1024;

/// The axis along which filters are evenly spaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MelScale {
    /// Linear below 1 kHz and logarithmic above: librosa's default.
    #[default]
    Slaney,
    /// `ln(1 + f / 700 Hz)`.
    Htk,
    /// `ln(1 + f / knee)`, the knee in hertz: for sounds far above or below the human range.
    Knee(f64),
}

impl MelScale {
    /// Above 1 kHz, 27 of Slaney's mels span a factor of 6.4; 15 lie below.
    fn slaney_slope() -> f64 {
        27.0 / 15.0 / 6.4f64.ln()
    }

    fn position(self, hz: f64) -> f64 {
        match self {
            Self::Slaney if hz < 1000.0 => hz / 1000.0,
            Self::Slaney => 1.0 + (hz / 1000.0).ln() * Self::slaney_slope(),
            Self::Htk => Self::Knee(700.0).position(hz),
            Self::Knee(knee) => (hz / knee).ln_1p(),
        }
    }

    fn hertz(self, position: f64) -> f64 {
        match self {
            Self::Slaney if position < 1.0 => position * 1000.0,
            Self::Slaney => 1000.0 * ((position - 1.0) / Self::slaney_slope()).exp(),
            Self::Htk => Self::Knee(700.0).hertz(position),
            Self::Knee(knee) => knee * position.exp_m1(),
        }
    }
}

/// All that defines a [`MelSpectrogram`], apart from the sample rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MelOptions {
    /// The frames. A default frame also grows until it resolves the narrowest filter.
    pub frames: FrameOptions,
    /// The taper.
    pub window: Window,
    /// Where the lowest filter starts.
    pub low_hz: f64,
    /// Where the highest filter ends. By default, half the sample rate.
    pub high_hz: Option<f64>,
    /// How many filters there are.
    pub filters: usize,
    /// How they are spaced.
    pub scale: MelScale,
    /// The level given to anything quieter. The default is about the rounding noise of 24 bits.
    pub floor_db: f32,
    /// Whether each frame loses its mean, so that an offset has no effect.
    pub remove_dc: bool,
}

impl Default for MelOptions {
    fn default() -> Self {
        Self {
            frames: FrameOptions::default(),
            window: Window::Hann,
            low_hz: 0.0,
            high_hz: None,
            filters: 26,
            scale: MelScale::Slaney,
            floor_db: -140.0,
            remove_dc: true,
        }
    }
}

impl MelOptions {
    /// Filter `m` rises from corner `m` to the next, and falls to the one after.
    fn corners(&self, rate: f64) -> Result<Vec<f64>> {
        check_rate(rate)?;
        check_count("the number of mel filters", self.filters, MOST_FILTERS)?;
        if matches!(self.scale, MelScale::Knee(knee) if !(knee.is_finite() && knee > 0.0)) {
            return Err(Error::Options(
                "the knee of the scale must be a positive frequency".into(),
            ));
        }
        let (low, high) = (self.low_hz, self.high_hz.unwrap_or(rate / 2.0));
        if !(0.0..self.high_hz.unwrap_or(f64::INFINITY)).contains(&low) {
            return Err(Error::Options(format!("{low} to {high} Hz is not a band of frequencies")));
        }
        if low >= high || high > rate / 2.0 {
            return Err(Error::Data(format!(
                "the band reaches {} Hz, but a sample rate of {rate} Hz holds nothing above {} Hz",
                low.max(high),
                rate / 2.0
            )));
        }
        let (first, last) = (self.scale.position(low), self.scale.position(high));
        let step = (last - first) / (self.filters + 1) as f64;
        Ok((0..self.filters + 2)
            .map(|corner| self.scale.hertz(first + step * corner as f64))
            .collect())
    }
}

/// A plan for the power in each filter of a bank. The filters have unit area, as librosa's do.
///
/// As [`FrameFeatures`] it gives that power in decibels.
#[derive(Clone, Debug)]
pub struct MelSpectrogram {
    stft: Stft,
    bins: Range<usize>,
    bank: Banded,
    centres: Vec<f64>,
    floor: f32,
}

impl MelSpectrogram {
    /// Plans for a sample rate.
    pub fn new(rate: f64, options: &MelOptions) -> Result<Self> {
        if !(-300.0..=300.0).contains(&options.floor_db) {
            return Err(Error::Options("the floor must be from -300 to 300 dB".into()));
        }
        let corners = options.corners(rate)?;
        // A filter wider than the spacing of the bins cannot fall between two of them.
        let pad_to = ((rate / (corners[2] - corners[0])) as usize).saturating_add(1);
        if pad_to > Framing::LONGEST / 2 {
            let filters = options.filters;
            return Err(Error::Data(format!(
                "the band is too narrow for {filters} filters at {rate} Hz"
            )));
        }
        let framing = options.frames.resolving(rate, corners[1] - corners[0])?;
        let plain = StftOptions::new(framing, options.window);
        let stft = Stft::with(StftOptions { pad_to, remove_dc: options.remove_dc, ..plain });

        let bins = stft.bins_within(corners[0], corners[options.filters + 1], rate);
        let mut bank = Banded::default();
        for corners in corners.windows(3) {
            let (low, centre, high) = (corners[0], corners[1], corners[2]);
            let own = stft.bins_within(low, high, rate);
            let weights = own.clone().map(|bin| {
                let hz = stft.frequency(bin, rate);
                let height = ((hz - low) / (centre - low)).min((high - hz) / (high - centre));
                height.max(0.0) * 2.0 / (high - low)
            });
            bank.push_row(own.start - bins.start, weights);
        }
        let centres = corners[1..=options.filters].to_vec();
        Ok(Self { stft, bins, bank, centres, floor: 10f32.powf(options.floor_db / 10.0) })
    }

    /// The frequency of each filter's peak, in hertz.
    pub fn centres(&self) -> &[f64] {
        &self.centres
    }

    /// The power in each filter, with no floor and no logarithm, on the calling thread.
    pub fn power(&self, samples: &[f32]) -> Frames {
        let mut table = Frames::zeros(self.stft.count(samples), self.width());
        self.each_power(samples, |group, power| {
            store_rows(&power[..table.width], group, &mut table.values);
        });
        table
    }

    fn each_power(&self, samples: &[f32], mut take: impl FnMut(Range<usize>, &mut [Lanes])) {
        let (mut bins, mut filters) = (Banded::input(self.bins.len()), Banded::input(self.width()));
        self.stft.each_power(samples, self.bins.clone(), &mut bins, |group, bins| {
            self.bank.apply(bins, &mut filters);
            take(group, &mut filters);
        });
    }

    /// Calls `take` with each group of frames and their levels, padded as a [`Banded`] input.
    pub(crate) fn each_level(&self, samples: &[f32], mut take: impl FnMut(Range<usize>, &[Lanes])) {
        self.each_power(samples, |group, power| {
            dispatch!(Level::new(), simd => decibels(simd, self.floor, &mut power[..self.width()]));
            take(group, power);
        });
    }
}

#[simd]
fn decibels<S: Simd>(simd: S, floor: f32, powers: &mut [Lanes]) {
    for power in powers {
        let bounded = power.get(simd).min_precise(f32::MAX).max(floor);
        power.set(vector::ln(bounded) * (10.0 * LOG10_E));
    }
}

impl FrameFeatures for MelSpectrogram {
    fn framing(&self) -> Framing {
        self.stft.framing()
    }

    fn width(&self) -> usize {
        self.centres.len()
    }

    fn compute_into(&self, samples: &[f32], rows: &mut [f32]) {
        self.each_level(samples, |group, levels| store_rows(&levels[..self.width()], group, rows));
    }
}
