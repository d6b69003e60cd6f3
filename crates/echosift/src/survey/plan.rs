//! From inputs and settings to numbered units of work.

use std::ops::Range;
use std::path::PathBuf;

use crate::{Error, Message, Progress, Result};

use super::catalogue::{File, catalogue, format_of};
use super::results::Columns;
use super::slow::{resumes, seconds_in};
use super::streams::{Stream, streams};
use super::{Outcome, Settings, Task};
use crate::detect::{DetectOptions, Format, Search, Unnamed};
use crate::levels::{self, Meter};
use crate::passages::{CORE_S, Finder};
use crate::recognize::Model;
use crate::track::Tracking;

use echosift_io::Info;

/// A survey that is ready to run.
pub struct Survey {
    pub(super) inputs: Vec<PathBuf>,
    pub(super) settings: Settings,
    pub(super) files: Vec<File>,
    /// In the order of the results. A file that is skipped or classified is a stream by itself.
    streams: Vec<Stream>,
    /// One for each format among the files, unless they are classified.
    setups: Setups,
    /// To classify with.
    pub(super) model: Option<Model>,
}

type Setups = Vec<(Format, Setup)>;

/// A task's options, set up for recordings of one format.
enum Setup {
    Search(Search),
    Meter(Meter),
    Finder(Finder),
    Tracking(Box<Tracking>),
}

/// Work for one thread.
pub(super) struct Unit<'a> {
    pub work: Work<'a>,
    /// Its share of the work, in samples.
    pub weight: u64,
}

pub(super) enum Work<'a> {
    /// A file that is classified or skipped.
    File(&'a Stream),
    /// Tiles to search.
    Tiles(&'a Stream, &'a Search, Range<u64>),
    /// A whole stream, through which tracks are followed.
    Tracks(&'a Stream, &'a Tracking),
    /// Frames to measure.
    Intervals(&'a Stream, &'a Meter, Range<u64>),
    /// Seconds of a recorder's streams, taken end to end, in which to find passages.
    Hours(&'a [Stream], &'a Finder, Range<u64>),
}

impl Survey {
    /// Finds the recordings among `inputs` (files, folders, or `-`) and reads their headers. It fails
    /// for wrong settings, and not for bad files.
    pub fn plan(
        inputs: &[PathBuf],
        mut settings: Settings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        match &mut settings.task {
            Task::Detect { options, .. } => options.arrange_pings(inputs, &mut settings.read),
            Task::Track { options } => options.arrange_pings(inputs, &mut settings.read),
            _ => {}
        }
        settings.validate()?;
        if let Task::Detect { options, .. } = &mut settings.task {
            **options = options.with_examples(Unnamed::Inputs(inputs), &settings.read)?;
        }
        let model = match &settings.task {
            Task::Classify { model, .. } => Some(Model::load(model)?),
            _ => None,
        };
        let mut files = catalogue(inputs, &settings, progress)?;
        let (setups, mut streams) = match &settings.task {
            Task::Detect { options, .. } => set_up(&mut files, options, |format, _| {
                Search::new(options, format).map(Setup::Search)
            })?,
            Task::Levels { options } => {
                let response = options.scope.calibration.response()?;
                if response.is_none() {
                    progress.advise(
                        "with no calibration, levels are in dB re full scale; see `sensitivity`"
                            .into(),
                    );
                }
                set_up(&mut files, &options.scope.as_detection(), |format, _| {
                    Meter::new(options, response.clone(), format).map(Setup::Meter)
                })?
            }
            Task::Passages { options } => {
                let (response, model) =
                    (options.scope.calibration.response()?, options.load_model()?);
                let is_piped =
                    files.iter().filter_map(File::usable).any(|info| info.frames.is_none());
                Error::require(&[(
                    !is_piped,
                    "passages are read twice, so they need files and not a pipe",
                )])?;
                set_up(&mut files, &options.scope.as_detection(), |format, name| {
                    let (has, wanted) = (
                        format.rate / 2.0,
                        model.as_ref().map_or(0.0, |it| it.front_end().highest_hz()),
                    );
                    if has < 0.9 * wanted {
                        progress.warn(&format!(
                            "{name}: it reaches {has} Hz, and the model listens up to {wanted} Hz"
                        ));
                    }
                    Finder::new(options, response.clone(), model.clone(), format).map(Setup::Finder)
                })?
            }
            Task::Track { options } => set_up(&mut files, &options.as_detection(), |format, _| {
                Ok(Setup::Tracking(Tracking::new(options, format)?.into()))
            })?,
            Task::Classify { .. } => Default::default(),
        };
        for (index, file) in files.iter().enumerate() {
            if model.is_some() || file.skipped.is_some() {
                let frames = file.info.as_ref().and_then(|info| info.frames);
                streams.push(Stream::whole(index, frames.unwrap_or(0)));
            }
        }
        // A recorder's streams come in order of time, which a passage across a pause needs.
        if !matches!(settings.task, Task::Passages { .. }) {
            streams.sort_by_key(Stream::first_file);
        }
        let survey = Self { inputs: inputs.into(), settings, files, streams, setups, model };
        let assumed = |info: &&Info| info.clock.as_ref().is_some_and(|clock| clock.zone_assumed);
        if survey.model.is_none() && survey.usable().any(|info| assumed(&info)) {
            progress.advise(
                "start_utc assumes that the recorder's clock was UTC; see `time_zone`".into(),
            );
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
        let Setup::Search(search) = self.setup(info)? else { return None };
        let grid = search.grid(0..u64::MAX, true);
        Some(((grid.tiling.core + grid.tiling.after) as u64 + grid.reach) as f64 / info.rate)
    }

    /// The kind of table that it gives, and that table's optional columns.
    pub fn columns(&self) -> Columns {
        let setups = || self.setups.iter().map(|(_, setup)| setup);
        let events = |mut names: Vec<&str>| {
            names.extend(self.is_dated().then_some("start_utc"));
            Columns::Events { event_columns: names.into_iter().map(String::from).collect() }
        };
        match &self.settings.task {
            Task::Detect { .. } => {
                let own = setups().flat_map(|setup| match setup {
                    Setup::Search(search) => search.columns(),
                    _ => Vec::new(),
                });
                let clip = self.settings.clip_folder().map(|_| super::clips::COLUMN);
                let mut seen = std::collections::HashSet::new();
                events(own.chain(clip).filter(|name| seen.insert(*name)).collect())
            }
            Task::Passages { options } => events(options.columns()),
            Task::Levels { options } => {
                let several =
                    setups().any(|it| matches!(it, Setup::Meter(it) if it.channels.len() > 1));
                Columns::Levels {
                    level_columns: options.optional_columns(self.is_dated(), several),
                }
            }
            Task::Track { options } => {
                Columns::Tracks { track_columns: options.optional_columns(self.is_dated()) }
            }
            Task::Classify { .. } => Columns::Labels {},
        }
    }

    fn is_dated(&self) -> bool {
        self.usable().any(|info| info.clock.is_some())
    }

    fn setup(&self, info: &Info) -> Option<&Setup> {
        self.setups.iter().find(|(format, _)| *format == format_of(info)).map(|(_, setup)| setup)
    }

    /// All the work, in the order of the results.
    pub(super) fn units(&self) -> impl Iterator<Item = Unit<'_>> + Send {
        let watches = matches!(self.settings.task, Task::Passages { .. });
        let groups = self.streams.chunk_by(move |a, b| watches && resumes(&self.files, a, b));
        groups.flat_map(|streams| self.units_in(streams))
    }

    /// The work of one stream, or for passages of all that make a watch.
    fn units_in<'a>(
        &'a self,
        streams: &'a [Stream],
    ) -> Box<dyn Iterator<Item = Unit<'a>> + Send + 'a> {
        /// What opening a file costs, in samples.
        const OPENING: u64 = 1 << 12;
        let stream = &streams[0];
        let info = self.files[stream.first_file()].usable();
        let live = info.is_some_and(|info| info.frames.is_none());
        let unit = move |work, frames: Range<u64>| {
            let samples = info
                .filter(|_| !live)
                .map_or(0, |it| (frames.end - frames.start) * it.channels as u64);
            Unit { work, weight: OPENING + samples }
        };
        match info.and_then(|info| self.setup(info)) {
            None => Box::new([unit(Work::File(stream), stream.frames())].into_iter()),
            Some(Setup::Search(search)) => {
                let grid = search.grid(stream.frames(), live);
                Box::new(grid.runs().map(move |tiles| {
                    unit(Work::Tiles(stream, search, tiles.clone()), grid.owned(tiles))
                }))
            }
            Some(Setup::Tracking(tracking)) => {
                Box::new([unit(Work::Tracks(stream, tracking), stream.frames())].into_iter())
            }
            Some(Setup::Meter(meter)) => {
                let runs = levels::runs(meter, stream.frames(), live);
                Box::new(runs.map(move |frames| {
                    unit(Work::Intervals(stream, meter, frames.clone()), frames)
                }))
            }
            Some(Setup::Finder(finder)) => {
                let length: u64 = streams.iter().map(|stream| seconds_in(stream, finder)).sum();
                Box::new((0..length).step_by(CORE_S as usize).map(move |start| {
                    let core = start..length.min(start + CORE_S);
                    let weight =
                        (core.end - start) * finder.second() * finder.channels.len() as u64;
                    Unit { work: Work::Hours(streams, finder, core), weight }
                }))
            }
        }
    }
}

/// Sets a task up for each format among `files`, skips the files that it does not suit, and joins what
/// `selection` takes of the rest into streams. `make` is also given the name of a file of its format.
fn set_up(
    files: &mut [File],
    selection: &DetectOptions,
    make: impl Fn(Format, &str) -> Result<Setup>,
) -> Result<(Setups, Vec<Stream>)> {
    let mut tried: Vec<(Format, Result<Setup, Message>)> = Vec::new();
    for file in files.iter_mut() {
        let Some(info) = file.usable() else { continue };
        let format = format_of(info);
        if info.frames.is_some_and(|frames| frames <= selection.selected_frames(info.rate).start) {
            file.skipped = Some((Outcome::Outside, "it ends before `start`".into()));
            continue;
        }
        if selection.selected_frames(info.rate).is_empty() {
            file.skipped = Some((Outcome::Failed, "`start` and `end` select no sample".into()));
            continue;
        }
        let known = tried.iter().position(|(tried, _)| *tried == format);
        if known.is_none() {
            tried.push(match make(format, &file.name()) {
                Err(Error::Data(cause)) => (format, Err(cause)),
                setup => (format, Ok(setup?)),
            });
        }
        if let Err(cause) = &tried[known.unwrap_or(tried.len() - 1)].1 {
            file.skipped = Some((Outcome::Failed, cause.clone()));
        }
    }
    let setups = tried.into_iter().filter_map(|(format, setup)| Some((format, setup.ok()?)));
    Ok((setups.collect(), streams(files, selection)))
}
