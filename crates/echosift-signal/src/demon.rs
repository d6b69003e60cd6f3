//! DEMON: the spectrum of a sound's envelope. A propeller's cavitation comes in a burst for each
//! blade, so the envelope has lines at the blade rate, and weaker ones at the shaft rate.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, check_rate};
use crate::{Framing, Lines, Lofar, LofarOptions, Stft, StftOptions, Window};

/// Samples of the envelope to a cycle of the highest modulation.
const OVERSAMPLING: f64 = 2.2;
/// The envelope's frames are at least twice this long, so that they have some bins to sum.
const SHORTEST_HOP: usize = 8;
/// Frames of the envelope that are whitened together.
const BLOCK: usize = 8192;
/// A bin's power counts up to this many times its mean, so that snaps do not drown the modulation.
const LOUDEST: f32 = 8.0;

/// All that defines a [`Demon`], apart from the sample rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DemonOptions {
    /// The band whose envelope is taken. It starts no lower than about twice `high_hz`.
    pub band_hz: Option<(f64, f64)>,
    /// The length of a frame of the envelope.
    pub frame_s: f64,
    /// The highest modulation frequency. It is lower at sample rates under 4.4 kHz.
    pub high_hz: f64,
}

impl Default for DemonOptions {
    fn default() -> Self {
        Self { band_hz: None, frame_s: 4.0, high_hz: 250.0 }
    }
}

/// A plan for envelope analysis.
#[derive(Clone, Debug)]
pub struct Demon {
    stft: Stft,
    bins: Range<usize>,
    envelope_rate: f64,
    spectrum: LofarOptions,
}

impl Demon {
    /// Plans for a sample rate.
    pub fn new(rate: f64, options: &DemonOptions) -> Result<Self> {
        check_rate(rate)?;
        if !(options.frame_s > 0.0 && options.high_hz > 0.0) {
            return Err(Error::Options(
                "a DEMON frame and its top frequency must be positive".into(),
            ));
        }
        let hop = ((rate / (OVERSAMPLING * options.high_hz)) as usize)
            .clamp(SHORTEST_HOP, Framing::LONGEST / 2);
        let plain = StftOptions::new(Framing::new(2 * hop, hop), Window::Hann);
        let stft = Stft::with(StftOptions { remove_dc: true, ..plain });
        let envelope_rate = rate / hop as f64;
        // Below two cycles a frame, a bin follows the wave and not its envelope.
        let (low, high) = options.band_hz.unwrap_or((0.0, rate));
        let bins = stft.bins_within(low.max(envelope_rate), high.min(0.46 * rate), rate);
        if bins.is_empty() {
            return Err(Error::Data(format!(
                "DEMON needs a band between {envelope_rate:.0} and {:.0} Hz at this sample rate",
                0.46 * rate
            )));
        }
        let high_hz = options.high_hz.min(envelope_rate / OVERSAMPLING);
        Ok(Self {
            stft,
            bins,
            envelope_rate,
            spectrum: LofarOptions { frame_s: options.frame_s, high_hz },
        })
    }

    /// Which samples make which point of the envelope.
    pub fn framing(&self) -> Framing {
        self.stft.framing()
    }

    /// Points of the envelope a second.
    pub fn envelope_rate(&self) -> f64 {
        self.envelope_rate
    }

    /// The band's power in time, about 1 on average. Each frequency is first divided by its own
    /// mean, so the recorder's response has no effect and no strong line takes over.
    pub fn envelope(&self, samples: &[f32]) -> Vec<f32> {
        let count = self.stft.count(samples);
        let blocks = count.div_ceil(BLOCK);
        let mut envelope = Vec::with_capacity(count);
        for block in 0..blocks {
            let frames = block * count / blocks..(block + 1) * count / blocks;
            let power = self.stft.power(&samples[self.framing().span(frames)], self.bins.clone());
            let mut gains = vec![1e-30; power.width];
            power
                .rows()
                .for_each(|row| gains.iter_mut().zip(row).for_each(|(sum, power)| *sum += power));
            gains.iter_mut().for_each(|sum| *sum = power.len() as f32 / *sum);
            let mean = |row| echosift_simd::dot(row, &gains) / power.width as f32;
            envelope.extend(power.rows().map(|row| mean(row).min(LOUDEST)));
        }
        envelope
    }

    /// The plan for the spectrum of an envelope of so many points: its frames are shortened to fit.
    pub fn analysis(&self, points: usize) -> Lofar {
        let frame_s = self.spectrum.frame_s.min(points.max(1) as f64 / self.envelope_rate);
        Lofar::new(self.envelope_rate, &LofarOptions { frame_s, ..self.spectrum })
            .expect("the options were checked")
    }

    /// The DEMON spectrum of a clip.
    pub fn lines(&self, samples: &[f32]) -> Lines {
        let envelope = self.envelope(samples);
        self.analysis(envelope.len()).lines(&envelope)
    }

    /// The spectra of an [`envelope`](Self::envelope), of its first half and of its second: what a
    /// [`Reading`](crate::Reading) is made from.
    pub fn spectra(&self, envelope: &[f32]) -> [Lines; 3] {
        let (first, second) = envelope.split_at(envelope.len() / 2);
        [envelope, first, second].map(|part| self.analysis(part.len()).lines(part))
    }
}

/// Significance on a scale where noise counts for little, and no one line for everything.
pub(crate) fn evidence(significance: &[f32]) -> Vec<f32> {
    let mut evidence: Vec<_> =
        significance.iter().map(|sigmas| 1.0 + sigmas * sigmas / 4.0).collect();
    echosift_simd::ln_in_place(&mut evidence);
    evidence
}
