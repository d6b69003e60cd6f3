//! Reads the sound around some bounds, each stretch once and in bounded memory.

use std::ops::Range;
use std::path::Path;

use echosift_io::{Audio, Channel, ReadOptions, Recording};
use rayon::prelude::*;

use super::patch::{CONTEXT, patch};
use super::{Bounds, Embedding};
use crate::samples::{Format, Samples, append_checked};
use crate::{Error, Progress, Result};

/// The most values that are read for several sounds together, and for the context of one.
const VALUES: f64 = 4e6;
/// The most values of one sound. A longer one is judged by its middle.
const LONGEST: f64 = 2e7;
/// The patches that go through the network together.
const BATCH: usize = 8;

/// Where samples come from.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// A recording.
    File(&'a Path, &'a ReadOptions),
    /// Memory.
    Memory(&'a dyn Samples),
}

impl Origin<'_> {
    /// The format of the samples, and how many frames there are.
    pub(crate) fn extent(self) -> Result<(Format, u64)> {
        match self {
            Self::Memory(samples) => Ok((samples.format(), samples.frames() as u64)),
            Self::File(path, read) => {
                let recording = Recording::open(path, read)?;
                let &echosift_io::Info { rate, channels, complex, frames, .. } = recording.info();
                let frames =
                    frames.ok_or(Error::Data("sounds cannot be cut from a pipe".into()))?;
                Ok((Format { rate, channels, complex }, frames))
            }
        }
    }

    fn read(self, format: Format, frames: Range<u64>) -> Result<Audio> {
        let mut audio = Audio::empty(format.rate, format.channels, false);
        match self {
            Self::Memory(samples) => {
                for (channel, into) in audio.channels.iter_mut().enumerate() {
                    append_checked(
                        samples,
                        channel,
                        frames.start as usize..frames.end as usize,
                        into,
                    )?;
                }
            }
            Self::File(path, read) => {
                let mut recording = Recording::open(path, read)?;
                recording.seek(frames.start)?;
                recording.read((frames.end - frames.start) as usize, &mut audio)?;
            }
        }
        Ok(audio)
    }
}

fn check(bounds: &Bounds, format: Format, seconds: f64) -> Result<()> {
    let start_s = bounds.start_s;
    let cause = match bounds.channel {
        _ if format.complex => "its samples are complex, and likeness needs real ones".into(),
        _ if !(bounds.seconds().is_finite() && bounds.end_s >= 0.0)
            || (bounds.low_hz + bounds.high_hz).is_nan() =>
        {
            format!("the sound at {start_s} s has no proper time or band")
        }
        _ if start_s >= seconds => {
            format!("a sound starts at {start_s} s, past the end at {seconds} s")
        }
        _ if bounds.low_hz >= format.rate / 2.0 => {
            format!(
                "the sound at {start_s} s lies above the {} Hz that it holds",
                format.rate / 2.0
            )
        }
        Channel::Number(number) if !(1..=format.channels).contains(&number) => {
            format!("the sound at {start_s} s is on channel {number} of {}", format.channels)
        }
        _ => return Ok(()),
    };
    Err(Error::Data(cause.into()))
}

/// Calls `visit` with samples that hold some of the sounds and their context, their bounds in those
/// samples, and their places in `all`. It gives a result for each, and these come back in order.
pub(crate) fn each_excerpt<T: Send>(
    origin: Origin<'_>,
    all: &[Bounds],
    visit: impl Fn(&Audio, &[(usize, Bounds)]) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let work = || {
        let (format, frames) = origin.extent()?;
        all.iter().try_for_each(|bounds| check(bounds, format, frames as f64 / format.rate))?;
        let seconds = |values: f64| values / format.channels as f64 / format.rate;
        let cut = |bounds: Bounds| {
            if bounds.seconds() > seconds(LONGEST) {
                bounds.lasting(seconds(LONGEST))
            } else {
                bounds
            }
        };
        let needed = |index: usize| {
            let shown = cut(all[index]).shown_at(format.rate);
            let reach =
                ((CONTEXT + 1.0) * shown.seconds()).min(seconds(VALUES).max(shown.seconds() / 2.0));
            let frame = |seconds: f64| ((seconds * format.rate) as u64).min(frames);
            frame(shown.start_s - reach)..frame(shown.end_s + reach)
        };
        let mut order: Vec<usize> = (0..all.len()).collect();
        order.sort_by_cached_key(|index| needed(*index).start);
        let mut runs: Vec<(Range<u64>, Vec<usize>)> = Vec::new();
        for index in order {
            let own = needed(index);
            // Reading on costs less than opening the file again.
            let joins = |run: &Range<u64>| {
                own.start <= run.end + (1 << 16)
                    && own.end <= run.end.max(run.start + (seconds(VALUES) * format.rate) as u64)
            };
            match runs.last_mut().filter(|(run, _)| joins(run)) {
                Some((run, members)) => {
                    run.end = run.end.max(own.end);
                    members.push(index);
                }
                None => runs.push((own, vec![index])),
            }
        }
        let work = |(run, members): (Range<u64>, Vec<usize>)| {
            let start_s = run.start as f64 / format.rate;
            let sounds: Vec<_> =
                members.iter().map(|&at| (at, cut(all[at]).shifted(-start_s))).collect();
            let results = visit(&origin.read(format, run)?, &sounds)?;
            Ok(members.into_iter().zip(results).collect::<Vec<_>>())
        };
        let runs: Vec<Result<_>> = runs.into_par_iter().map(work).collect();
        let mut results: Vec<_> =
            runs.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    };
    work().map_err(|error: Error| match origin {
        Origin::File(path, _) => error.in_file(path),
        Origin::Memory(_) => error,
    })
}

impl Embedding {
    /// The embedding of each of some sounds in `audio`, which is real and has their channels.
    pub(crate) fn within(audio: &Audio, sounds: &[Bounds]) -> Vec<Self> {
        let batch = |sounds: &[Bounds]| {
            let patches: Vec<_> = sounds.iter().map(|bounds| patch(audio, *bounds)).collect();
            let sounds = patches.iter().map(Vec::as_slice).zip(sounds.iter().copied());
            Self::of(&Vec::from_iter(sounds), audio.rate)
        };
        sounds.chunks(BATCH).flat_map(batch).collect()
    }
}

/// The embedding of each sound of one recording. Each is a step of `progress`.
pub fn embed(
    origin: Origin<'_>,
    sounds: &[Bounds],
    progress: &dyn Progress,
) -> Result<Vec<Embedding>> {
    each_excerpt(origin, sounds, |audio, sounds| {
        let embeddings =
            Embedding::within(audio, &Vec::from_iter(sounds.iter().map(|sound| sound.1)));
        progress.step(sounds.len() as u64).map(|()| embeddings)
    })
}

/// The same for sounds in many recordings, each given with its file.
pub fn embed_files(
    sounds: &[(&Path, Bounds)],
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Vec<Embedding>> {
    /// Results are gathered for so many sounds at a time, so that they are never held twice.
    const AT_ONCE: usize = 1 << 16;
    progress.begin("embedding", sounds.len() as u64);
    let mut order: Vec<usize> = (0..sounds.len()).collect();
    order.sort_by(|&a, &b| {
        sounds[a]
            .0
            .as_os_str()
            .cmp(sounds[b].0.as_os_str())
            .then(sounds[a].1.start_s.total_cmp(&sounds[b].1.start_s))
    });
    let mut all = vec![Embedding::BLANK; sounds.len()];
    for part in order.chunks(AT_ONCE) {
        let file = |rows: &[usize]| {
            let bounds: Vec<_> = rows.iter().map(|&row| sounds[row].1).collect();
            embed(Origin::File(sounds[rows[0]].0, read), &bounds, progress)
        };
        let files: Vec<_> = part
            .par_chunk_by(|&a, &b| sounds[a].0.as_os_str() == sounds[b].0.as_os_str())
            .map(file)
            .collect();
        let embeddings = files.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten();
        part.iter().zip(embeddings).for_each(|(&row, embedding)| all[row] = embedding);
    }
    Ok(all)
}
