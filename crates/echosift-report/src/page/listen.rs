//! A card's sound: brought into hearing, cleared of rumble, and made small.

use std::f64::consts::{PI, SQRT_2};

use echosift::signal::{Resampler, remove_dc};
use echosift::{Error, Result};
use serde::{Deserialize, Serialize};

use super::recordings::Tape;
use crate::scale::Scale;
use crate::source::to_real;

/// What small loudspeakers give and most ears hear. A sound outside it changes speed.
const EASY_HZ: (f64, f64) = (250.0, 9000.0);
/// The highest frequency that is kept, as it is heard.
const HIGHEST_HZ: f64 = 10_000.0;
/// The lowest rate that every browser plays.
const LOWEST_RATE: f64 = 8000.0;
/// The shortest playing time.
const SHORTEST_S: f64 = 0.6;
/// The longest playing time, and the most frames of the recording.
pub(crate) const LONGEST_S: f64 = 300.0;
const MOST_FRAMES: f64 = (1 << 25) as f64;
/// The fade at each end, in playing time.
const FADE_S: f64 = 0.01;

/// A sound for the page.
#[derive(Serialize, Deserialize)]
pub(crate) struct Sound {
    /// Its ends, in seconds from the start of the recording.
    pub time: [f64; 2],
    /// Counted from 1.
    channel: usize,
    /// Seconds of the recording to a second of playing.
    speed: f64,
    /// The frequency that was moved to 0 Hz, in complex baseband.
    shift_hz: f64,
    /// The band that is kept, from `shift_hz`.
    kept_hz: (f64, f64),
}

/// How an event is to be heard. Frequencies count from the bottom of the recording's band.
pub(crate) struct Hearing {
    speed: f64,
    shift_hz: f64,
    kept_hz: (f64, f64),
}

impl Hearing {
    /// For an event with its `own` band and peak, shown on `shown`, in a recording of `whole`.
    pub fn new(
        own: Option<(f64, f64)>,
        shown: Scale,
        whole: (f64, f64),
        peak_hz: Option<f64>,
    ) -> Self {
        let (shift_hz, top) = (whole.0, whole.1 - whole.0);
        let (low, high) =
            own.map_or((0.0, top / 2.0), |(low, high)| (low - shift_hz, high - shift_hz));
        let peak =
            peak_hz.map(|hz| hz - shift_hz).filter(|hz| (low.max(high / 8.0)..=high).contains(hz));
        let focus = peak.unwrap_or((low.max(high / 8.0) * high).sqrt());
        // Whole octaves, so that the page can say the change in a word.
        let octaves = (EASY_HZ.0 / focus).log2().ceil().max(0.0)
            + (EASY_HZ.1 / focus).log2().floor().min(0.0);
        let speed = octaves.clamp(-20.0, 12.0).exp2();
        let bottom = (shown.low - shift_hz).max(low / 2.0).max(20.0 / speed).min(top / 2.0);
        Self { speed, shift_hz, kept_hz: (bottom, (shown.high - shift_hz).min(HIGHEST_HZ / speed)) }
    }

    /// The least of the recording that is worth playing.
    pub fn least_s(&self) -> f64 {
        SHORTEST_S * self.speed
    }

    /// The sound of `time` on a `channel`, counted from 0, at `rate`. If that would play for more
    /// than `playing_s`, it is the part from just before `onset_s`.
    pub fn sound(
        &self,
        time: Scale,
        onset_s: f64,
        playing_s: f64,
        channel: usize,
        rate: f64,
    ) -> Sound {
        let longest = (playing_s * self.speed).min(MOST_FRAMES / rate);
        let from = (onset_s - 0.1 * longest).min(time.high - longest).max(time.low);
        let Self { speed, shift_hz, kept_hz } = *self;
        let time = [from, time.high.min(from + longest)];
        Sound { time, channel: channel + 1, speed, shift_hz, kept_hz }
    }
}

impl Sound {
    /// The sound as a WAV file.
    pub fn wav(&self, tape: &Tape) -> Result<Vec<u8>> {
        let (time, format) = (Scale::linear(self.time[0], self.time[1]), tape.format());
        let longest = (LONGEST_S * self.speed).min(MOST_FRAMES / format.rate);
        Error::require(&[
            ((1e-7..=4096.0).contains(&self.speed), "a sound cannot be played at that speed"),
            ((0.0..=1.001 * longest).contains(&time.width()), "that is too long to play"),
            ((1..=format.channels).contains(&self.channel), "there is no such channel"),
        ])?;
        let (mut audio, _) = tape.read(time, &[self.channel - 1])?;

        let real_rate = audio.rate * audio.values_per_frame() as f64;
        let needed = (2.0 * self.kept_hz.1 / Resampler::PASSBAND)
            .min(real_rate)
            .max(LOWEST_RATE / self.speed);
        // Eighths of an octave would save little, and a simple ratio is quick to plan.
        let octave = real_rate * (needed / real_rate).log2().ceil().exp2();
        let rate = if 0.75 * octave >= needed { 0.75 * octave } else { octave };
        let resampler = Resampler::new(real_rate, rate)?;
        let mut samples = audio.channels.remove(0);
        if audio.complex {
            samples = to_real(&samples);
        }
        remove_dc(&mut samples);
        let mut samples = resampler.apply(&samples);
        high_pass(&mut samples, (self.kept_hz.0 / rate).min(0.25));
        let peak = samples.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));

        let played_rate = rate * self.speed;
        let gain = 0.7 / peak.max(f32::MIN_POSITIVE);
        let fade = |at: usize| {
            (at.min(samples.len() - 1 - at) as f32 / (FADE_S * played_rate) as f32).min(1.0)
        };
        let codes = samples.iter().enumerate().map(|(at, sample)| mu_law(sample * gain * fade(at)));
        Ok(mu_law_wav(codes.collect(), played_rate.round() as u32))
    }
}

/// A Butterworth filter of the second order, with its corner in cycles a sample.
fn high_pass(samples: &mut [f32], corner: f64) {
    let k = (PI * corner).tan();
    let gain = 1.0 / (1.0 + SQRT_2 * k + k * k);
    let feedback = [2.0 * (k * k - 1.0) * gain, (1.0 - SQRT_2 * k + k * k) * gain];
    // As if the first sample had always been there, so that the start makes no click.
    let first = samples.first().map_or(0.0, |&sample| f64::from(sample));
    let (mut inputs, mut outputs) = ([first; 2], [0.0; 2]);
    for sample in samples {
        let input = f64::from(*sample);
        let output = gain * (input - 2.0 * inputs[0] + inputs[1])
            - feedback[0] * outputs[0]
            - feedback[1] * outputs[1];
        (inputs, outputs) = ([input, inputs[0]], [output, outputs[0]]);
        *sample = output as f32;
    }
}

/// A sample in G.711's eight bits, which keep a faint call beside a loud click.
fn mu_law(sample: f32) -> u8 {
    let biased = ((sample.abs() * 32_768.0) as u32).min(32_635) + 132;
    let exponent = biased.ilog2() - 7;
    let code = exponent << 4 | (biased >> (exponent + 3)) & 15;
    !(code as u8 | u8::from(sample < 0.0) << 7)
}

fn mu_law_wav(mut codes: Vec<u8>, rate: u32) -> Vec<u8> {
    const MU_LAW_MONO: [u8; 4] = [7, 0, 1, 0];
    const ONE_BYTE_OF_EIGHT_BITS: [u8; 4] = [1, 0, 8, 0];
    // A chunk's length must be even.
    codes.resize(codes.len().next_multiple_of(2), mu_law(0.0));
    let [file, format, rate, data] =
        [codes.len() as u32 + 36, 16, rate, codes.len() as u32].map(u32::to_le_bytes);
    let header = [
        *b"RIFF",
        file,
        *b"WAVE",
        *b"fmt ",
        format,
        MU_LAW_MONO,
        rate,
        rate,
        ONE_BYTE_OF_EIGHT_BITS,
        *b"data",
        data,
    ];
    [header.as_flattened(), &codes].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_band_is_brought_into_hearing_and_an_audible_one_is_left_alone() {
        let speed = |hz: f64| {
            let band = (0.9 * hz, 1.1 * hz);
            Hearing::new(Some(band), Scale::linear(0.0, 2.0 * hz), (0.0, 288e3), None).speed
        };
        assert_eq!(
            [20.0, 150.0, 1000.0, 8000.0, 100e3].map(speed),
            [16.0, 2.0, 1.0, 1.0, 1.0 / 16.0]
        );
    }

    #[test]
    fn the_codes_are_those_of_g711() {
        assert_eq!([0.0, 1.0, -1.0, 1000.0 / 32_768.0].map(mu_law), [0xff, 0x80, 0x00, 0xce]);
    }
}
