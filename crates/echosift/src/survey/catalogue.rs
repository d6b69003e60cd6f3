//! The files of a survey, with what their headers say.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::{Error, Message, Progress, Result};
use echosift_io::{Audio, Info, ReadOptions, Recording, find_recordings};
use rayon::prelude::*;

use super::clips::has_clip_name;
use super::{Outcome, Settings};
use crate::detect::Format;

/// One input.
pub(super) struct File {
    pub path: PathBuf,
    /// What it holds, unless its header could not be read.
    pub info: Option<Info>,
    /// Why it is not analysed, if it is not.
    pub skipped: Option<(Outcome, Message)>,
    /// A pipe can be opened only once, so it waits here for its turn.
    pipe: Mutex<Option<Box<Recording>>>,
}

impl File {
    fn probe(path: PathBuf, options: &ReadOptions) -> Self {
        match Recording::open(&path, options) {
            Err(error) => Self::failed(error),
            Ok(recording) => {
                let info = recording.info().clone();
                let pipe = info.frames.is_none().then(|| recording.into());
                Self { path, info: Some(info), skipped: None, pipe: pipe.into() }
            }
        }
    }

    fn failed(error: echosift_io::Error) -> Self {
        let skipped = Some((Outcome::Failed, error.cause()));
        Self { path: error.path().into(), info: None, skipped, pipe: Mutex::default() }
    }

    /// The path as tables show it.
    pub fn name(&self) -> String {
        echosift_io::name_of(&self.path)
    }

    /// What it holds, if it is to be analysed.
    pub fn usable(&self) -> Option<&Info> {
        self.info.as_ref().filter(|_| self.skipped.is_none())
    }

    /// Its length; live input has none.
    pub fn seconds(&self) -> Option<f64> {
        self.info.as_ref().and_then(|info| Some(info.frames? as f64 / info.rate))
    }

    /// Opens it again. A recorder may have added to it since the plan, but nothing else may change.
    pub fn open(&self, options: &ReadOptions) -> echosift_io::Result<Recording> {
        if let Some(pipe) = self.pipe.lock().expect("taking cannot panic").take() {
            return Ok(*pipe);
        }
        let recording = Recording::open(&self.path, options)?;
        let now = recording.info();
        let holds = |then: &Info| format_of(then) == format_of(now) && then.frames <= now.frames;
        match self.info.as_ref().is_some_and(holds) {
            true => Ok(recording),
            false => Err(echosift_io::Error::content(&self.path, "it changed during the run")),
        }
    }
}

pub(super) fn format_of(info: &Info) -> Format {
    Format { rate: info.rate, channels: info.channels, complex: info.complex }
}

/// Finds the recordings among `inputs` and reads their headers.
pub(super) fn catalogue(
    inputs: &[PathBuf],
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Vec<File>> {
    let mut found = find_recordings(inputs);
    // Clips of an earlier or interrupted run are results, and not more to analyse.
    if let Some(clips) = settings.clip_folder().and_then(|folder| folder.canonicalize().ok()) {
        let is_within = |path: &PathBuf| path.canonicalize().is_ok_and(|at| at.starts_with(&clips));
        let apart = !inputs.iter().any(is_within);
        Error::require(&[(apart, "`clips` needs a folder that holds none of the inputs")])?;
        found.files.retain(|path| !(has_clip_name(path) && is_within(path)));
    }
    progress.begin("reading headers", found.files.len() as u64);
    let mut files = Vec::new();
    let probe = |path| match progress.step(1) {
        Ok(()) => File::probe(path, &settings.read),
        Err(cancelled) => File::failed(echosift_io::Error::content(path, cancelled.message())),
    };
    found.files.into_par_iter().map(probe).collect_into_vec(&mut files);
    progress.step(0)?;
    mark_copies(&mut files, inputs, &settings.read);
    mark_extracted(&mut files);
    files.extend(found.failures.into_iter().map(File::failed));
    Ok(files)
}

/// Finds recordings that are kept in two formats, such as `a.wav` and `a.flac`.
///
/// One that has the other's samples is skipped, unless the user named it. One that only looks like
/// a copy, as a lossy one does, is analysed with a warning.
fn mark_copies(files: &mut [File], named: &[PathBuf], options: &ReadOptions) {
    let mut firsts = HashMap::new();
    let mut pairs = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let (Some(info), Some(seconds)) = (&file.info, file.seconds()) else { continue };
        let alike = (file.path.file_stem(), info.channels, seconds.round() as u64);
        // Recorders share file names, so a file in the same folder is the likelier original.
        let originals = [file.path.parent(), None]
            .map(|folder| *firsts.entry((folder, alike)).or_insert(index));
        let other_format = |first: &usize| files[*first].path.extension() != file.path.extension();
        pairs.extend(originals.into_iter().find(other_format).map(|first| (first, index)));
    }
    let compare = |&(first, second): &(usize, usize)| {
        same_samples(&files[first].path, &files[second].path, options).unwrap_or(false)
    };
    let verdicts: Vec<bool> = pairs.par_iter().map(compare).collect();
    let named: std::collections::HashSet<_> = named.iter().collect();
    for ((first, second), same) in pairs.into_iter().zip(verdicts) {
        let original = files[first].name();
        let beside = files[first].path.parent() == files[second].path.parent();
        let copy = &mut files[second];
        if same && !named.contains(&copy.path) {
            copy.skipped = Some(copy_of(&original));
        } else if let Some(info) = copy.info.as_mut().filter(|_| same || beside) {
            info.warnings
                .push(format!("it looks like a copy of {original}; both are counted").into());
        }
    }
}

/// Skips a SoundTrap's compressed file where the recording that was extracted from it lies beside it.
fn mark_extracted(files: &mut [File]) {
    let is_packed = |file: &File| {
        file.info.is_none()
            && file.path.extension().is_some_and(|it| it.eq_ignore_ascii_case("sud"))
    };
    let packed = files.iter().enumerate().filter(|(_, file)| is_packed(file));
    let mut packed: HashMap<_, _> =
        packed.map(|(index, file)| (file.path.with_extension(""), index)).collect();
    for index in 0..files.len() {
        let file = &files[index];
        if let Some(copy) =
            file.info.as_ref().and_then(|_| packed.remove(&file.path.with_extension("")))
        {
            files[copy].skipped = Some(copy_of(&file.name()));
        }
    }
}

fn copy_of(original: &str) -> (Outcome, Message) {
    (Outcome::Duplicate, format!("skipped as a copy of {original}").into())
}

/// Whether two recordings have one length and, at their start, middle and end, one sound.
fn same_samples(first: &Path, second: &Path, options: &ReadOptions) -> Result<bool> {
    const COMPARED_FRAMES: u64 = 4096;
    let mut pair = [Recording::open(first, options)?, Recording::open(second, options)?];
    let [a, b] = pair.each_ref().map(|recording| recording.info());
    if (format_of(a), a.frames) != (format_of(b), b.frames) {
        return Ok(false);
    }
    let last = a.frames.unwrap_or(0).saturating_sub(COMPARED_FRAMES);
    let mut excerpts = [(); 2].map(|()| Audio::empty(1.0, 0, false));
    for (recording, excerpt) in pair.iter_mut().zip(&mut excerpts) {
        for frame in [0, last / 2, last] {
            recording.seek(frame)?;
            recording.read(COMPARED_FRAMES as usize, excerpt)?;
        }
    }
    let sounds = excerpts[0].channels.iter().flatten().any(|sample| *sample != 0.0);
    Ok(sounds && excerpts[0] == excerpts[1])
}
