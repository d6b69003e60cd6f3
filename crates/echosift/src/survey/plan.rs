//! From inputs and settings to numbered units of work.

use std::ops::Range;
use std::path::PathBuf;

use echosift_io::Info;

use super::catalogue::{File, catalogue, format_of};
use super::streams::{Stream, streams};
use super::{Outcome, Settings, Task};
use crate::detect::{DetectOptions, Format, Search, Unnamed};
use crate::recognize::Model;
use crate::{Error, Progress, Result};

/// A survey that is ready to run.
pub struct Survey {
    pub(super) inputs: Vec<PathBuf>,
    pub(super) settings: Settings,
    pub(super) files: Vec<File>,
    /// In the order of the results. A file that is skipped or classified is a stream by itself.
    streams: Vec<Stream>,
    /// One for each format among the files, to detect with.
    searches: Vec<(Format, Search)>,
    /// To classify with.
    pub(super) model: Option<Model>,
}

/// Work for one thread.
pub(super) struct Unit<'a> {
    pub stream: &'a Stream,
    /// What to search, in a detection. Otherwise the unit is a whole file.
    pub tiles: Option<(&'a Search, Range<u64>)>,
    /// Its share of the work, in samples.
    pub weight: u64,
}

impl Survey {
    /// Finds the recordings among `inputs` (files, folders, or `-`) and reads their headers. It fails
    /// for wrong settings, and not for bad files.
    pub fn plan(
        inputs: &[PathBuf],
        mut settings: Settings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        settings.validate()?;
        if let Task::Detect { options, .. } = &mut settings.task {
            **options = options.with_examples(Unnamed::Inputs(inputs), &settings.read)?;
        }
        let model = match &settings.task {
            Task::Classify { model, .. } => Some(Model::load(model)?),
            Task::Detect { .. } => None,
        };
        let mut files = catalogue(inputs, &settings, progress)?;
        let (searches, mut streams) = match &settings.task {
            Task::Detect { options, .. } => {
                (searches(&mut files, options)?, streams(&files, options))
            }
            Task::Classify { .. } => Default::default(),
        };
        for (index, file) in files.iter().enumerate() {
            if model.is_some() || file.skipped.is_some() {
                let frames = file.info.as_ref().and_then(|info| info.frames);
                streams.push(Stream::whole(index, frames.unwrap_or(0)));
            }
        }
        streams.sort_by_key(Stream::first_file);
        let survey = Self { inputs: inputs.into(), settings, files, streams, searches, model };
        let assumed = |info: &&Info| info.clock.as_ref().is_some_and(|clock| clock.zone_assumed);
        if survey.model.is_none() && survey.usable().any(|info| assumed(&info)) {
            progress.warn("start_utc assumes that the recorder's clock was UTC; see --time-zone");
        }
        Ok(survey)
    }

    fn usable(&self) -> impl Iterator<Item = &Info> {
        self.files.iter().filter_map(File::usable)
    }

    /// Whether an input is a pipe, whose results are due as its samples arrive.
    pub(super) fn is_live(&self) -> bool {
        self.usable().any(|info| info.frames.is_none())
    }

    /// How many seconds of live input may arrive between an event's start and its row.
    pub fn live_delay_s(&self) -> Option<f64> {
        let info = self.usable().find(|info| info.frames.is_none())?;
        let grid = self.search(info)?.grid(0..u64::MAX, true);
        Some(((grid.tiling.core + grid.tiling.after) as u64 + grid.reach) as f64 / info.rate)
    }

    /// The optional columns of the events, or `None` if the rows are labels.
    pub fn event_columns(&self) -> Option<Vec<String>> {
        let dated = self.usable().any(|info| info.clock.is_some());
        let mut columns: Vec<_> = self.searches.iter().flat_map(|(_, it)| it.columns()).collect();
        columns.extend(dated.then_some("start_utc"));
        columns.extend(self.settings.clip_folder().map(|_| super::clips::COLUMN));
        columns.sort_unstable();
        columns.dedup();
        self.model.is_none().then(|| columns.into_iter().map(String::from).collect())
    }

    fn search(&self, info: &Info) -> Option<&Search> {
        let found = self.searches.iter().find(|(format, _)| *format == format_of(info));
        found.map(|(_, search)| search)
    }

    /// All the work, in the order of the results.
    pub(super) fn units(&self) -> impl Iterator<Item = Unit<'_>> + Send {
        /// What opening a file costs, in samples.
        const OPENING: u64 = 1 << 12;
        self.streams.iter().flat_map(move |stream| {
            let info = self.files[stream.first_file()].usable();
            let unit = move |tiles, frames: Range<u64>| {
                let known = info.filter(|info| info.frames.is_some());
                let samples =
                    known.map_or(0, |info| (frames.end - frames.start) * info.channels as u64);
                Unit { stream, tiles, weight: OPENING + samples }
            };
            let search = info.and_then(|info| self.search(info));
            let runs = search.into_iter().flat_map(move |search| {
                let grid =
                    search.grid(stream.frames(), info.is_some_and(|info| info.frames.is_none()));
                grid.runs().map(move |tiles| unit(Some((search, tiles.clone())), grid.owned(tiles)))
            });
            runs.chain(search.is_none().then(|| unit(None, stream.frames())))
        })
    }
}

/// Sets the options up for each format among `files`, and skips the files that they do not suit.
fn searches(files: &mut [File], options: &DetectOptions) -> Result<Vec<(Format, Search)>> {
    let mut tried: Vec<(Format, Result<Search, String>)> = Vec::new();
    for file in files {
        let Some(info) = file.usable() else { continue };
        let format = format_of(info);
        if info.frames.is_some_and(|frames| frames <= options.selected_frames(info.rate).start) {
            file.skipped = Some((Outcome::Outside, "it ends before --start".into()));
            continue;
        }
        if options.selected_frames(info.rate).is_empty() {
            file.skipped = Some((Outcome::Failed, "--start and --end select no sample".into()));
            continue;
        }
        let known = tried.iter().position(|(tried, _)| *tried == format);
        if known.is_none() {
            tried.push(match Search::new(options, format) {
                Err(Error::Data(cause)) => (format, Err(cause)),
                search => (format, Ok(search?)),
            });
        }
        if let Err(cause) = &tried[known.unwrap_or(tried.len() - 1)].1 {
            file.skipped = Some((Outcome::Failed, cause.clone()));
        }
    }
    Ok(tried.into_iter().filter_map(|(format, search)| Some((format, search.ok()?))).collect())
}
