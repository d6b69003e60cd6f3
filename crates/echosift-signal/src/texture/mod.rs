//! A fixed-length description of a sound that owes nothing to the gain or to a smooth frequency
//! response, in several views:
//!
//! - for each of a ladder of frame lengths, the *texture* of the log-mel spectrogram (how levels are
//!   distributed, and how they rise, fall and sweep), its *shape* (the same edges in order of time)
//!   and its *contours* (the strongest ridge of each slope);
//! - the narrow lines of the spectrum (LOFAR), and those of the envelope (DEMON).
//!
//! What a clip cannot show, because it is too short or its band too narrow, is NaN.

mod bandwidth;
mod combs;
mod contours;
mod levels;
mod modulation;
mod rows;

use std::ops::Range;

use echosift_simd::prelude::*;
use serde::{Deserialize, Serialize};

use self::levels::{Levels, RHYTHM_FRAMES};
use self::rows::{BANDS, Features, Row};
use crate::error::{Error, Result, check_rate};
use crate::{
    Demon, DemonOptions, FrameOptions, Framing, Lofar, LofarOptions, MelOptions, MelScale,
    MelSpectrogram, Resampler, Stft, Window,
};

/// The shortest and the longest frame, in samples. Each is four times the one before.
const FRAMES: (usize, usize) = (64, 1 << 18);
/// No frame is longer than this, nor than this share of a usual clip.
const LONGEST_FRAME_S: f64 = 1.1;
const LONGEST_FRAME_SHARE: f64 = 0.25;
/// A clip that is as long as so many frames has them in plenty.
const PLENTY_FRAMES: f64 = 150.0;
/// A spectrogram spans at most so many bins, so longer frames look closer at the lower frequencies.
const MOST_BINS: f64 = 240.0;
/// A band with fewer bins than this is left to longer frames.
const FEWEST_BINS: f64 = 8.0;
/// The frames of the line spectra, in clips that are long enough.
const LOFAR_FRAME_S: f64 = 1.0;
const DEMON_FRAME_S: f64 = 5.0;

/// All that defines a [`Texture`], apart from the sample rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TextureOptions {
    /// The bottom of the band.
    pub low_hz: f64,
    /// Its top, unless the sample rate sets a lower one.
    pub high_hz: f64,
    /// How long the clips usually are. It sets the frame lengths.
    pub clip_s: f64,
}

/// Some columns of a description that belong together.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    /// What they show, in words.
    pub name: String,
    /// Where they are.
    pub columns: Range<usize>,
}

/// A plan for describing clips.
#[derive(Clone, Debug)]
pub struct Texture {
    rate: f64,
    options: TextureOptions,
    lenses: Vec<Lens>,
    rhythm: Stft,
    /// How many features a lens gives for its texture, its shape and its contours.
    widths: [usize; 3],
}

/// A spectrogram of one frame length.
#[derive(Clone, Debug)]
struct Lens {
    mel: MelSpectrogram,
    frame: usize,
    high_hz: f64,
    /// Each band's centre.
    octaves: Row,
}

impl Texture {
    /// Plans for a sample rate.
    pub fn new(rate: f64, options: &TextureOptions) -> Result<Self> {
        check_rate(rate)?;
        let options = TextureOptions {
            high_hz: options.high_hz.min(Resampler::PASSBAND * rate / 2.0),
            ..*options
        };
        let TextureOptions { low_hz, high_hz, clip_s } = options;
        let longest = rate * LONGEST_FRAME_S.min(LONGEST_FRAME_SHARE * clip_s);
        let ladder = std::iter::successors(Some(FRAMES.0), |frame| Some(4 * frame))
            .take_while(|&frame| frame <= FRAMES.1);
        let ladder = ladder.filter(|&frame| {
            low_hz >= 0.0 && (high_hz - low_hz) * frame as f64 / rate >= FEWEST_BINS
        });
        let ladder =
            ladder.enumerate().take_while(|&(index, frame)| index == 0 || frame as f64 <= longest);
        let lenses = ladder
            .map(|(_, frame)| Lens::new(rate, frame, &options))
            .collect::<Result<Vec<_>>>()?;
        if lenses.is_empty() {
            return Err(Error::Data(format!(
                "a sample rate of {rate} Hz leaves too little of the band above {low_hz} Hz"
            )));
        }
        let rhythm = Stft::new(Framing::new(RHYTHM_FRAMES, RHYTHM_FRAMES / 4), Window::Hann);
        let widths = describe_spectrogram(vec![[1.0; BANDS]], &lenses[0].octaves, BANDS, &rhythm)
            .map(|view| view.len());
        Ok(Self { rate, options, lenses, rhythm, widths })
    }

    /// The views, which together cover a description.
    pub fn views(&self) -> Vec<View> {
        let mut named = Vec::new();
        for lens in &self.lenses {
            let frame_ms = 1e3 * lens.frame as f64 / self.rate;
            let decimals = if frame_ms < 10.0 { 1 } else { 0 };
            let place = format!(
                "{frame_ms:.decimals$} ms frames, {:.0}-{:.0} Hz",
                self.options.low_hz, lens.high_hz
            );
            named.extend(
                ["texture", "shape", "contours"]
                    .map(|kind| format!("{kind} ({place})"))
                    .into_iter()
                    .zip(self.widths),
            );
        }
        let lines = self.describe_lines(&[], 0.0).map(|view| view.len());
        named.extend(
            ["narrow lines (LOFAR)", "envelope lines (DEMON)"]
                .map(String::from)
                .into_iter()
                .zip(lines),
        );
        let mut end = 0;
        let views = named.into_iter().map(|(name, width)| {
            end += width;
            View { name, columns: end - width..end }
        });
        views.collect()
    }

    /// The share of their rate at which samples stop short, if they were resampled or filtered.
    pub fn cliff(samples: &[f32]) -> Option<f64> {
        bandwidth::cliff(samples)
    }

    /// Describes a clip without an offset, which was first recorded at `recorded_rate`.
    pub fn describe(&self, samples: &[f32], recorded_rate: f64) -> Vec<f32> {
        // At unit power, no square overflows or vanishes.
        let power = samples.iter().map(|&sample| f64::from(sample).powi(2)).sum::<f64>()
            / samples.len() as f64;
        let gain = if power > 0.0 { power.sqrt().recip() } else { 0.0 };
        let margin = self
            .lenses
            .last()
            .map_or(0, |lens| lens.frame / 2)
            .min(samples.len().saturating_sub(1));
        let padded = mirrored(samples, margin, gain);
        let samples = &padded[margin..margin + samples.len()];
        // A cliff so low that no spectrogram would be left is the sound's own doing.
        let cliff_hz = bandwidth::cliff(samples).map(|cliff| cliff * self.rate);
        let cliff_hz =
            cliff_hz.filter(|&hz| self.lenses.iter().any(|lens| lens.heard(hz, margin).is_some()));
        let heard_hz = cliff_hz.unwrap_or(f64::MAX).min(Resampler::PASSBAND * recorded_rate / 2.0);

        let mut features = Vec::new();
        for lens in &self.lenses {
            let reach = lens.frame / 2;
            let views = if let Some(heard) = lens.heard(heard_hz, margin) {
                let power = lens.mel.power(&padded[margin - reach..padded.len() - margin + reach]);
                describe_spectrogram(
                    power.values.as_chunks().0.to_vec(),
                    &lens.octaves,
                    heard,
                    &self.rhythm,
                )
            } else {
                self.widths.map(|width| vec![f32::NAN; width])
            };
            features.extend(views.into_iter().flatten());
        }
        features.extend(self.describe_lines(samples, heard_hz).into_iter().flatten());
        features
    }

    /// The LOFAR view and the DEMON view.
    fn describe_lines(&self, samples: &[f32], heard_hz: f64) -> [Vec<f32>; 2] {
        let TextureOptions { low_hz, high_hz, clip_s } = self.options;
        let seconds = samples.len().max(1) as f64 / self.rate;
        let unseen = crate::Lines { levels_db: vec![0.0], bin_hz: 1.0, averages: 0 };
        let mut views = [Vec::new(), Vec::new()];

        // Short clips resolve only the higher frequencies, so the range moves up with them.
        let frame_s = LOFAR_FRAME_S.min(clip_s / 2.0);
        let top_hz = high_hz.min(low_hz + 2000.0 / frame_s);
        let lofar =
            Lofar::new(self.rate, &LofarOptions { frame_s: frame_s.min(seconds), high_hz: top_hz });
        let lines = lofar.map_or(unseen.clone(), |lofar| lofar.lines(samples));
        combs::describe(&lines, low_hz.max(4.0 / frame_s), top_hz, heard_hz, &mut views[0]);

        let frame_s = DEMON_FRAME_S.min(clip_s);
        let top_hz = (250f64).max(100.0 / frame_s).min(self.rate / 18.0);
        let options = DemonOptions {
            band_hz: Some((low_hz, high_hz.min(heard_hz))),
            frame_s,
            high_hz: top_hz,
        };
        let lines = Demon::new(self.rate, &options).map_or(unseen, |demon| demon.lines(samples));
        combs::describe(&lines, 4.0 / frame_s, top_hz, f64::MAX, &mut views[1]);
        views
    }
}

impl Lens {
    /// How many bands lie under `heard_hz`, if that is half of them and half a frame fits the margin.
    fn heard(&self, heard_hz: f64, margin: usize) -> Option<usize> {
        let heard = self.mel.centres().partition_point(|&centre| centre <= heard_hz);
        (2 * heard >= BANDS && self.frame / 2 <= margin).then_some(heard)
    }

    fn new(rate: f64, frame: usize, options: &TextureOptions) -> Result<Self> {
        let TextureOptions { low_hz, high_hz, clip_s } = *options;
        let bin_hz = rate / frame as f64;
        let low_hz = low_hz.max(0.7 * bin_hz);
        let bins = MOST_BINS.min((high_hz - low_hz) / bin_hz);
        let high_hz = low_hz + bins * bin_hz;
        // Few bins make the scale more nearly linear, so that no band is much narrower than a bin.
        let scale = MelScale::Knee(bin_hz * (bins / 12.0).max(600.0 / bins));
        // Where a clip has frames in plenty, a greater overlap would add time and nothing else.
        let plenty = clip_s * rate / frame as f64 > PLENTY_FRAMES;
        let hop = if plenty { (frame / 2).max(64) } else { (frame / 4).max(32) };
        let frames =
            FrameOptions { frame_s: Some(frame as f64 / rate), hop_s: Some(hop as f64 / rate) };
        let options = MelOptions {
            frames,
            low_hz,
            high_hz: Some(high_hz),
            filters: BANDS,
            scale,
            ..MelOptions::default()
        };
        let mel = MelSpectrogram::new(rate, &options)?;
        Ok(Self {
            octaves: std::array::from_fn(|band| mel.centres()[band].log2() as f32),
            mel,
            frame,
            high_hz,
        })
    }
}

/// The texture, shape and contour views of a spectrogram's powers.
fn describe_spectrogram(
    power: Vec<Row>,
    octaves: &Row,
    heard: usize,
    rhythm: &Stft,
) -> [Vec<f32>; 3] {
    let mut views = [const { Vec::new() }; 3];
    let [mut texture, mut shape, mut contours] =
        views.each_mut().map(|values| Features { values, heard });
    // The row arithmetic is plain loops, compiled here for the machine's widest vectors.
    dispatch!(Level::new(), _simd => {
        let levels = Levels::new(power, octaves, heard);
        levels.distribution(&mut texture);
        levels.rhythm(rhythm, &mut texture);
        modulation::describe(&levels, &mut texture, &mut shape);
        contours::describe(&levels, &mut contours);
    });
    views
}

/// The samples times a gain, continued at each end by their mirror image, so that frames can be
/// centred on the ends without meeting a step.
fn mirrored(samples: &[f32], margin: usize, gain: f64) -> Vec<f32> {
    let scaled = |sample: &f32| (f64::from(*sample) * gain) as f32;
    let mut padded = Vec::with_capacity(samples.len() + 2 * margin);
    padded.extend(samples.iter().skip(1).take(margin).rev().map(scaled));
    padded.extend(samples.iter().map(scaled));
    padded.extend(samples.iter().rev().skip(1).take(margin).map(scaled));
    padded
}
