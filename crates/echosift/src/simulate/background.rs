//! What a scene's sounds are added to, and how loud it is where each falls.

use std::f64::consts::{LN_2, PI};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use echosift_io::{Audio, ReadOptions, Recording};
use rayon::prelude::*;

use super::Noise;
use crate::samples::Format;
use crate::{Error, Result, Span};

/// The background of a scene.
#[derive(Clone)]
pub enum Background {
    /// Simulated noise.
    Noise(Noise),
    /// Real samples in memory.
    Memory(Arc<Audio>),
    /// A recording, read as it is needed. [`Background::open`] makes one.
    File {
        /// The open file.
        recording: Arc<Mutex<Recording>>,
        /// The kind of its samples.
        format: Format,
        /// Its length.
        frames: u64,
    },
}

/// How many spectra around a sound measure a recorded background.
const SPECTRA: u64 = 64;

impl Background {
    /// Opens a recording.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let recording = Recording::open(path, options)?;
        let info = recording.info();
        let format = Format { rate: info.rate, channels: info.channels, complex: info.complex };
        let piped = || Error::Data("a background must be a file, not a pipe".into()).in_file(path);
        let frames = info.frames.ok_or_else(piped)?;
        Ok(Self::File { recording: Arc::new(Mutex::new(recording)), format, frames })
    }

    /// The kind of its samples.
    pub fn format(&self) -> Format {
        match self {
            Self::Noise(noise) => {
                Format { rate: noise.rate, channels: noise.channels, complex: false }
            }
            Self::Memory(audio) => Format::of(audio),
            Self::File { format, .. } => *format,
        }
    }

    /// Its length.
    pub fn frames(&self) -> u64 {
        match self {
            Self::Noise(noise) => noise.frames,
            Self::Memory(audio) => audio.frames() as u64,
            Self::File { frames, .. } => *frames,
        }
    }

    pub(super) fn read(&self, frames: Range<u64>) -> Result<Audio> {
        Ok(match self {
            Self::Noise(noise) => {
                let channels = (0..noise.channels).into_par_iter();
                Audio::real(noise.rate, channels.map(|c| noise.render(c, frames.clone())).collect())
            }
            Self::Memory(audio) => audio.excerpt(frames.start as usize..frames.end as usize),
            Self::File { recording, format, .. } => {
                let mut recording = recording.lock().expect("reading does not panic");
                let mut audio = Audio::empty(format.rate, format.channels, format.complex);
                recording.seek(frames.start)?;
                recording.read((frames.end - frames.start) as usize, &mut audio)?;
                audio
            }
        })
    }

    /// Each channel's power within a band around a time.
    pub(super) fn powers_in(&self, band: Span, time_s: f64) -> Result<Vec<f64>> {
        let Format { rate, channels, .. } = self.format();
        if let Self::Noise(noise) = self {
            return Ok(vec![noise.power_in(band, time_s); channels]);
        }
        // At least eight bins across the band, where the recording is long enough.
        let size = ((8.0 * rate / band.width()) as u64).clamp(256, 1 << 15).next_power_of_two();
        let length = (SPECTRA * size / 2).min(self.frames());
        let start = ((time_s * rate) as u64).saturating_sub(length / 2).min(self.frames() - length);
        let audio = self.read(start..start + length)?;
        let size = size.min(length / 4).max(2) as usize;
        let bins =
            Span { low: band.low * size as f64 / rate, high: band.high * size as f64 / rate };
        Ok(audio.channels.iter().map(|samples| median_power(samples, size, bins)).collect())
    }
}

/// The power between two fractional bins of Hann spectra of `size` samples. Each bin counts by its
/// median over time, which the recording's own passing sounds do not move.
fn median_power(samples: &[f32], size: usize, bins: Span) -> f64 {
    let forward = echosift_signal::plan::real_forward(size);
    let window: Vec<f64> =
        (0..size).map(|at| (PI * at as f64 / size as f64).sin().powi(2)).collect();
    let mean = echosift_simd::sum(samples) / samples.len() as f64;
    let spectra: Vec<_> = (samples.windows(size).step_by(size / 2))
        .map(|frame| {
            let mut input: Vec<f32> = frame
                .iter()
                .zip(&window)
                .map(|(&x, w)| ((f64::from(x) - mean) * w) as f32)
                .collect();
            let mut spectrum = forward.make_output_vec();
            forward.process(&mut input, &mut spectrum).expect("the plan sized both buffers");
            spectrum
        })
        .collect();
    let medians =
        (bins.low.round() as usize..=(bins.high.round() as usize).min(size / 2)).map(|bin| {
            let inside = bins.high.min(bin as f64 + 0.5) - bins.low.max(bin as f64 - 0.5);
            let powers = spectra.iter().map(|spectrum| f64::from(spectrum[bin].norm()).powi(2));
            inside * echosift_simd::median(powers)
        });
    // The median of an exponential variable is ln 2 times its mean.
    let gain = size as f64 * window.iter().map(|w| w * w).sum::<f64>();
    2.0 * medians.sum::<f64>() / (LN_2 * gain)
}
