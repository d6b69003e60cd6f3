//! Labelled clips, in files or in memory. Only their headers are read here.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::{Error, Message, Progress, Result};
use echosift_io::{Audio, Info, ReadOptions, Recording, message};
use echosift_simd::quantile_of;
use rayon::prelude::*;

use super::{AnnotationOptions, Cutter, Hints, Sound};
use crate::likeness::Query;
use crate::samples::Samples;

/// How many unusable files an error names.
const FAILURES_NAMED: usize = 10;

/// Where a clip's samples are.
#[derive(Clone, Debug)]
pub enum Source<'a> {
    /// In a recording.
    File(PathBuf),
    /// In memory.
    Memory(Arc<dyn Samples + Send + 'a>),
}

/// A labelled recording, or a labelled part of one.
#[derive(Clone, Debug)]
pub struct Clip<'a> {
    /// What messages and results call it. Parts of one recording share a name.
    pub name: String,
    /// Its samples.
    pub source: Source<'a>,
    /// Where the part starts, in seconds.
    pub start_s: Option<f64>,
    /// Where it ends.
    pub end_s: Option<f64>,
    /// The one channel to use, counted from 1. By default each channel is an example.
    pub channel: Option<usize>,
    /// Its class.
    pub label: String,
    /// What must not stand on both sides of a split, such as a vessel. By default its name.
    pub group: Option<String>,
    /// The fold in which it is tested.
    pub fold: Option<String>,
}

impl<'a> Clip<'a> {
    /// A whole recording.
    pub fn file(path: impl Into<PathBuf>, label: impl Into<String>) -> Self {
        let path = path.into();
        Self::whole(echosift_io::name_of(&path), Source::File(path), label.into())
    }

    /// Samples in memory, under a name that no other clip has.
    pub fn memory(
        name: impl Into<String>,
        audio: impl Into<Arc<Audio>>,
        label: impl Into<String>,
    ) -> Self {
        Self::whole(name.into(), Source::Memory(Into::<Arc<Audio>>::into(audio)), label.into())
    }

    /// Samples in any layout, such as a borrowed [`Waveform`](crate::Waveform), under a name that no
    /// other clip has.
    pub fn samples(
        name: impl Into<String>,
        samples: impl Samples + Send + 'a,
        label: impl Into<String>,
    ) -> Self {
        Self::whole(name.into(), Source::Memory(Arc::new(samples)), label.into())
    }

    fn whole(name: String, source: Source<'a>, label: String) -> Self {
        Self {
            name,
            source,
            start_s: None,
            end_s: None,
            channel: None,
            label,
            group: None,
            fold: None,
        }
    }

    /// The name of its group.
    pub fn group_name(&self) -> &str {
        self.group.as_deref().unwrap_or(&self.name)
    }

    fn extent(&self, headers: &BTreeMap<&Path, Info>) -> Result<Extent> {
        let (rate, channels, frames) = match &self.source {
            Source::Memory(samples) => {
                (samples.format().rate, samples.format().channels, Some(samples.frames() as u64))
            }
            Source::File(path) => {
                let info = &headers[path.as_path()];
                (info.rate, info.channels, info.frames)
            }
        };
        let refuse = |cause: String| Err(Error::Data(cause.into()).in_file(&self.name));
        let Some(frames) = frames else { return refuse("a pipe cannot be trained on".into()) };
        if !(rate.is_finite() && rate > 0.0) {
            return refuse(format!("the rate must be a positive number, not {rate}"));
        }
        if let Some(channel) = self.channel.filter(|channel| !(1..=channels).contains(channel)) {
            return refuse(format!("there is no channel {channel} among its {channels}"));
        }
        let frame = |seconds: f64| ((seconds * rate).round() as u64).min(frames);
        let part = self.start_s.map_or(0, frame)..self.end_s.map_or(frames, frame);
        if part.is_empty() {
            let (start, length) = (self.start_s.unwrap_or(0.0), frames as f64 / rate);
            return refuse(format!(
                "the clip at {start} s has no samples; the recording lasts {length} s"
            ));
        }
        Ok(Extent { rate, frames: part })
    }
}

/// The samples that a clip covers.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    /// Frames a second.
    pub rate: f64,
    /// Its frames in its source. Never empty.
    pub frames: Range<u64>,
}

impl Extent {
    /// The length in seconds.
    pub fn seconds(&self) -> f64 {
        (self.frames.end - self.frames.start) as f64 / self.rate
    }
}

/// Clips of two classes or more, all of which open.
#[derive(Clone, Debug)]
pub struct Dataset<'a> {
    clips: Vec<Clip<'a>>,
    extents: Vec<Extent>,
    classes: Vec<String>,
    read: ReadOptions,
    pub(crate) hints: Hints,
    /// See [`Model`](super::Model)'s.
    pub(crate) sounds: BTreeMap<String, Query>,
}

impl<'a> Dataset<'a> {
    /// The clips of a manifest, of a folder of class folders, or of a reviewed event table.
    pub fn open(path: &Path, read: &ReadOptions, progress: &dyn Progress) -> Result<Self> {
        Self::open_annotated(path, &AnnotationOptions::default(), read, progress)
    }

    /// Checks that every clip can be used. A model must not quietly lack some of its examples, so
    /// any file that does not open is an error.
    pub fn new(clips: Vec<Clip<'a>>, read: &ReadOptions, progress: &dyn Progress) -> Result<Self> {
        read.validate().map_err(Error::Usage)?;
        let labels: BTreeSet<_> = clips.iter().map(|clip| clip.label.clone()).collect();
        let classes: Vec<_> = labels.into_iter().collect();
        match &classes[..] {
            [] => return Err(Error::Data("there are no clips".into())),
            [only] => {
                return Err(Error::Data(format!(
                    "every clip is of one class, {only}; at least two are needed. To find more sounds like these, give them to `echosift detect --like`"
                ).into()));
            }
            _ => {}
        }
        let mut spellings = BTreeMap::new();
        for class in &classes {
            if let Some(other) = spellings.insert(class.to_lowercase(), class) {
                progress.warn(&format!(
                    "{other} and {class} differ only in letter case, and are taken for two classes"
                ));
            }
        }
        let headers = read_headers(&clips, read, progress)?;
        let extents: Vec<_> =
            clips.iter().map(|clip| clip.extent(&headers)).collect::<Result<_>>()?;
        let hints = Hints {
            clip_s: quantile_of(extents.iter().map(Extent::seconds), 0.5),
            ..Hints::default()
        };
        Ok(Self { clips, extents, classes, read: read.clone(), hints, sounds: BTreeMap::new() })
    }

    /// The clips, as given.
    pub fn clips(&self) -> &[Clip<'a>] {
        &self.clips
    }

    /// The rate and frames of each clip.
    pub fn extents(&self) -> &[Extent] {
        &self.extents
    }

    /// The labels, sorted.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// Where the sounds lie.
    pub fn hints(&self) -> Hints {
        self.hints
    }

    /// The files that the clips are in.
    pub fn files(&self) -> BTreeSet<&Path> {
        files(&self.clips)
    }

    /// Reads clip number `index` in pieces of about `piece_s` seconds.
    pub(super) fn pieces(&self, index: usize, piece_s: f64) -> Result<Cutter<'_>> {
        let (clip, frames) = (&self.clips[index], self.extents[index].frames.clone());
        let sound = match &clip.source {
            Source::File(path) => Recording::open(path, &self.read)?.into(),
            Source::Memory(samples) => Sound::Memory(&**samples),
        };
        Ok(Cutter::new(sound, piece_s).within(frames).on_channel(clip.channel))
    }
}

fn files<'a>(clips: &'a [Clip<'_>]) -> BTreeSet<&'a Path> {
    let paths = clips.iter().filter_map(|clip| match &clip.source {
        Source::File(path) => Some(path.as_path()),
        Source::Memory(_) => None,
    });
    paths.collect()
}

fn read_headers<'a>(
    clips: &'a [Clip],
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<BTreeMap<&'a Path, Info>> {
    let paths = files(clips);
    progress.begin("Opening", paths.len() as u64);
    let open = |path: &'a Path| {
        progress.step(1)?;
        Ok((path, Recording::open(path, read).map(|recording| recording.info().clone())))
    };
    let (mut headers, mut failures) = (BTreeMap::new(), Vec::new());
    for (path, opened) in paths.into_par_iter().map(open).collect::<Result<Vec<_>>>()? {
        match opened {
            Ok(info) => {
                info.warnings
                    .iter()
                    .for_each(|warning| progress.advise(warning.clone().about(path)));
                headers.insert(path, info);
            }
            Err(failure) => failures.push(failure),
        }
    }
    match failures.len() {
        0 => Ok(headers),
        1 => Err(failures.remove(0).into()),
        count => {
            let named: Vec<_> =
                failures.iter().take(FAILURES_NAMED).map(echosift_io::Error::message).collect();
            let more = if count > FAILURES_NAMED { "\n  ..." } else { "" };
            let heading = format!("{count} recordings cannot be read:\n  ");
            Err(Error::Data(message![heading, Message::join(named, "\n  "), more]))
        }
    }
}
