//! Sound that can be read at any place from any thread, whether in a file or in memory.

use std::f32::consts::FRAC_PI_2;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use echosift::detect::{Format, Samples};
use echosift::io::{Audio, Clock, ReadOptions, Recording};
use echosift::signal::Resampler;
use echosift::{Error, Result};

/// Samples, over all of a file's channels, that are decoded at a time.
const BLOCK_SAMPLES: usize = 1 << 18;

/// The rule for `--centre-frequency`. Far past any sonar's, a band is lost in rounding.
pub(crate) fn centre_rule(centre_hz: f64) -> (bool, &'static str) {
    (centre_hz.abs() <= 1e10, "`centre_frequency` must be within ±1e10 Hz")
}

enum Store<'a> {
    File {
        path: PathBuf,
        options: Box<ReadOptions>,
        /// Readers that are not in use. Opening can cost a pass over the file, as with MP3.
        idle: Mutex<Vec<Recording>>,
    },
    Memory(&'a dyn Samples),
    /// Recordings end to end, with so many frames mirrored at each end.
    Joined(Vec<Arc<Source<'static>>>, u64),
}

/// One recording.
pub(crate) struct Source<'a> {
    pub format: Format,
    pub frames: u64,
    pub clock: Option<Clock>,
    store: Store<'a>,
}

impl<'a> Source<'a> {
    pub fn file(path: &Path, options: &ReadOptions) -> Result<Self> {
        let recording = Recording::open(path, options)?;
        let info = recording.info();
        let format = Format { rate: info.rate, channels: info.channels, complex: info.complex };
        let pipe = || Error::Data("a pipe cannot be read here; save it first".into()).in_file(path);
        let (frames, clock) = (info.frames.ok_or_else(pipe)?, info.clock.clone());
        let options = options.clone().into();
        let store = Store::File { path: path.into(), options, idle: vec![recording].into() };
        Ok(Self { format, frames, clock, store })
    }

    pub fn memory(samples: &'a dyn Samples) -> Self {
        let (format, frames) = (samples.format(), samples.frames() as u64);
        Self { format, frames, clock: None, store: Store::Memory(samples) }
    }

    /// `sources` of one format, end to end. So many frames at each end are `mirrored`, which lets a
    /// spectrum be centred on the first or last sample.
    pub fn joined(sources: Vec<Arc<Source<'static>>>, mirrored: u64) -> Self {
        let frames = sources.iter().map(|source| source.frames).sum::<u64>() + 2 * mirrored;
        let format = sources[0].format;
        Self { format, frames, clock: None, store: Store::Joined(sources, mirrored) }
    }

    pub fn seconds(&self) -> f64 {
        self.frames as f64 / self.format.rate
    }

    /// The frequencies that it can hold. `centre_hz` is what zero stands for in complex samples.
    pub fn band(&self, centre_hz: f64) -> (f64, f64) {
        self.format.frequencies(centre_hz).into()
    }

    /// Lets go of the file until it is next read.
    pub fn close(&self) {
        if let Store::File { idle, .. } = &self.store {
            idle.lock().expect("no holder panics").clear();
        }
    }

    /// No frames yet, of so many of its channels.
    pub fn empty(&self, channels: usize) -> Audio {
        Audio::empty(self.format.rate, channels, self.format.complex)
    }

    /// Appends some frames of `channels`, counted from 0, to the buffers of `into`.
    pub fn append(&self, frames: Range<u64>, channels: &[usize], into: &mut Audio) -> Result<()> {
        let frames = frames.start.min(self.frames)..frames.end.min(self.frames);
        let (path, options, idle) = match &self.store {
            Store::File { path, options, idle } => (path, options, idle),
            Store::Joined(sources, mirrored) => {
                return append_joined(sources, *mirrored, frames, channels, into);
            }
            Store::Memory(samples) => {
                for (&channel, values) in channels.iter().zip(&mut into.channels) {
                    let held = values.len();
                    samples.append(channel, frames.start as usize..frames.end as usize, values);
                    if !values[held..].iter().fold(true, |all, value| all & value.is_finite()) {
                        let number = channel + 1;
                        return Err(Error::Data(
                            format!("channel {number} holds a NaN or an infinity").into(),
                        ));
                    }
                }
                return Ok(());
            }
        };
        let spare = idle.lock().expect("no holder panics").pop();
        let mut recording = spare.map_or_else(|| Recording::open(path, options), Ok)?;
        recording.seek(frames.start)?;
        let mut block = self.empty(self.format.channels);
        let step = BLOCK_SAMPLES / self.format.channels;
        for first in frames.clone().step_by(step) {
            let wanted = step.min((frames.end - first) as usize);
            block.channels.iter_mut().for_each(Vec::clear);
            if recording.read(wanted, &mut block)? < wanted || Format::of(&block) != self.format {
                return Err(Error::Data("it changed while it was read".into()).in_file(path));
            }
            for (&channel, values) in channels.iter().zip(&mut into.channels) {
                values.extend_from_slice(&block.channels[channel]);
            }
        }
        idle.lock().expect("no holder panics").push(recording);
        Ok(())
    }
}

fn append_joined(
    sources: &[Arc<Source<'static>>],
    mirrored: u64,
    frames: Range<u64>,
    channels: &[usize],
    into: &mut Audio,
) -> Result<()> {
    let plain = |frames: Range<u64>, into: &mut Audio| -> Result<()> {
        let mut first = 0;
        for source in sources {
            let own = frames.start.saturating_sub(first)..frames.end.saturating_sub(first);
            if own.start < own.end.min(source.frames) {
                source.append(own, channels, into)?;
            }
            first += source.frames;
        }
        Ok(())
    };
    // Reversing complex pairs also swaps their parts, which keeps each frequency on its side of zero.
    let backwards = |frames: Range<u64>, into: &mut Audio| -> Result<()> {
        let held = into.channels[0].len();
        plain(frames, into)?;
        into.channels.iter_mut().for_each(|values| values[held..].reverse());
        Ok(())
    };
    let total: u64 = sources.iter().map(|source| source.frames).sum();
    let within = |first: u64, length: u64| {
        [frames.start, frames.end].map(|at| at.saturating_sub(first).min(length))
    };
    let [start, end] = within(0, mirrored);
    backwards(mirrored - end..mirrored - start, into)?;
    let [start, end] = within(mirrored, total);
    plain(start..end, into)?;
    let [start, end] = within(mirrored + total, mirrored);
    backwards(total - end..total - start, into)
}

/// Complex baseband as real samples at twice the rate, with the bottom of its band moved to 0 Hz.
pub(crate) fn to_real(pairs: &[f32]) -> Vec<f32> {
    let doubled = Resampler::new(1.0, 2.0).expect("doubling is allowed").apply_complex(pairs);
    let turns = [0.0, 1.0, 2.0, 3.0].map(|quarter: f32| (quarter * FRAC_PI_2).sin_cos());
    let pairs = doubled.as_chunks::<2>().0.iter().zip(turns.iter().cycle());
    pairs.map(|([re, im], (sin, cos))| re * cos - im * sin).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joined_recordings_run_on_and_are_mirrored_at_their_ends() {
        let source = |samples: Vec<f32>| {
            Arc::new(Source::memory(Box::leak(Box::new(Audio::real(1.0, vec![samples])))))
        };
        let joined = Source::joined(vec![source(vec![1.0, 2.0]), source(vec![3.0, 4.0, 5.0])], 3);
        let all = [3.0, 2.0, 1.0, 1.0, 2.0, 3.0, 4.0, 5.0, 5.0, 4.0, 3.0];
        for (start, end) in (0..=11).flat_map(|start| (start..=11).map(move |end| (start, end))) {
            let mut audio = joined.empty(1);
            joined.append(start as u64..end as u64, &[0], &mut audio).unwrap();
            assert_eq!(audio.channels[0], all[start..end]);
        }
    }
}
