//! A detector with the work that every method shares: the choice of channels, exact times, levels
//! and order. Samples in memory and files on disk both come through here.

use std::cell::RefCell;
use std::ops::Range;

use echosift_io::{Channel, Event, message};

use super::{
    BACKGROUND, DetectOptions, Detector, Format, Grid, Marks, Part, Source, Tile, level, unchecked,
};
use crate::slow::overview::{Lookahead, Overview};
use crate::{Error, Response, Result};

/// An event and its place in the stream.
pub(crate) struct Found {
    /// Its frames, counted like [`Tile::first_frame`].
    pub frames: Range<u64>,
    /// All but its file and times.
    pub event: Event,
}

/// The options, set up for recordings of one format.
pub(crate) struct Search {
    detector: Box<dyn Detector>,
    /// The format of the chosen channels.
    format: Format,
    /// The index of each chosen channel in the recording.
    channels: Vec<usize>,
    options: DetectOptions,
    response: Option<Response>,
}

impl Search {
    /// Fails if the options, which must be valid, do not suit the format.
    pub fn new(options: &DetectOptions, recorded: Format) -> Result<Self> {
        let channels = chosen_channels(&options.channels, recorded.channels)?;
        let format = Format { channels: channels.len(), ..recorded };
        check_band(options, format)?;
        Ok(Self {
            detector: unchecked(options, format)?,
            format,
            channels,
            options: options.clone(),
            response: options.calibration.response()?,
        })
    }

    /// The index in the recording of each channel to read.
    pub fn channels(&self) -> &[usize] {
        &self.channels
    }

    /// The optional columns that the events fill.
    pub fn columns(&self) -> Vec<&'static str> {
        let mut columns = self.detector.columns();
        columns.extend(self.response.as_ref().map(|_| "level_db"));
        columns.extend((self.options.channels.len() > 1).then_some(echosift_io::CHANNELS));
        columns
    }

    /// The tiles of a stream, which is `live` if it is a pipe.
    pub fn grid(&self, frames: Range<u64>, live: bool) -> Grid {
        let plan = self
            .detector
            .overview_plan()
            .filter(|plan| frames.end.saturating_sub(frames.start) > 2 * plan.held);
        Grid {
            reach: plan.map_or(0, |plan| plan.reach),
            format: self.format,
            tiling: self.detector.tiling(),
            frames,
            live,
            // A sonar's zeros are the padding of its pings, or its receiver's blanking.
            dropouts: !self.options.sonar.is_active(),
            seed: self.options.seed,
        }
    }

    /// Reads `tiles` in order and visits each, with its overview if the detector has one. Returns the
    /// source of the samples, of which `open` may be asked for two unless the stream is live.
    pub fn visit<S: Source>(
        &self,
        grid: Grid,
        tiles: Range<u64>,
        open: impl Fn() -> S,
        mut visit: impl FnMut(Part<&Tile<'_>>, Option<&Overview>) -> Result<()>,
    ) -> Result<S> {
        let mut source = open();
        let Some(plan) = self.detector.overview_plan().filter(|_| grid.reach > 0) else {
            grid.visit(tiles, &mut source, |part| visit(part, None))?;
            return Ok(source);
        };
        let start = grid
            .window(tiles.start)
            .start
            .saturating_add(plan.reach)
            .min(grid.owned(tiles.clone()).start);
        let overview = RefCell::new(plan.begin(&grid.frames, start));
        let follower = (!grid.live && !plan.can_wait()).then(open);
        let mut source = Lookahead::new(plan, &overview, &grid, source, follower);
        grid.visit(tiles, &mut source, |part| {
            overview.borrow_mut().drop_before(match &part {
                Part::Sound(tile) => tile.first_frame + tile.core.start as u64,
                Part::Dropout(frames) => frames.start,
            });
            visit(part, Some(&overview.borrow()))
        })?;
        Ok(source.into_source())
    }

    /// A tile's events in order of time, and how many more were left out as background.
    pub fn find(
        &self,
        tile: &Tile<'_>,
        overview: Option<&Overview>,
    ) -> Result<(Vec<Found>, usize)> {
        let mut events = self.detector.detect_in(tile, overview)?;
        let detected = events.len();
        if !self.options.keep_background {
            events.retain(|event| event.label.as_deref() != Some(BACKGROUND));
        }
        let background = detected - events.len();
        let mut found: Vec<_> =
            events.into_iter().map(|event| self.place(event, tile, overview)).collect();
        found.sort_by_key(|found| (found.frames.start, found.event.channel));
        Ok((found, background))
    }

    /// The states of a tile's samples, with times counted like [`Tile::first_frame`].
    pub fn marks(&self, tile: &Tile<'_>) -> Result<Vec<Marks>> {
        let mut all = self.detector.marks(tile)?;
        all.retain(|marks| !marks.states.is_empty());
        for marks in &mut all {
            marks.start_s += tile.first_frame as f64 / self.format.rate;
            marks.channel = self.recorded(marks.channel);
        }
        Ok(all)
    }

    /// One of the chosen channels, as the recording numbers it.
    fn recorded(&self, channel: Channel) -> Channel {
        match channel {
            Channel::Number(number) => Channel::Number(self.channels[number - 1] + 1),
            Channel::All if self.channels.len() == 1 => Channel::Number(self.channels[0] + 1),
            Channel::All => Channel::All,
        }
    }

    /// Moves an event to whole samples and the recording's channels, and drops meaningless digits.
    fn place(&self, mut event: Event, tile: &Tile<'_>, overview: Option<&Overview>) -> Found {
        let frame = |seconds: f64| (seconds * self.format.rate).round() as usize;
        let start = frame(event.start_s).min(tile.audio.frames() - 1);
        let end = frame(event.end_s).max(start + 1);
        if let Some(response) = &self.response {
            let (seen, centre_hz) =
                (start..end.min(tile.audio.frames()), self.options.centre_frequency);
            let frames = tile.first_frame + start as u64..tile.first_frame + end as u64;
            let power = match overview.filter(|_| seen.end < end) {
                Some(overview) => overview.power(frames, &event, centre_hz, response),
                None => level::power(tile.audio, seen, &event, centre_hz, response),
            };
            event.level_db = (power > 0.0).then(|| 10.0 * power.log10());
        }
        let Event { low_hz, high_hz, peak_hz, score, range_m, probability, .. } = &mut event;
        for value in [low_hz, high_hz, peak_hz, score, range_m, probability].into_iter().flatten() {
            *value = format!("{value:.5e}").parse().expect("a number was written");
        }
        let Event { snr_db, level_db, bearing_deg, .. } = &mut event;
        for value in [snr_db, level_db, bearing_deg].into_iter().flatten() {
            *value = (*value * 100.0).round() / 100.0;
        }
        event.channel = self.recorded(event.channel);
        if self.options.channels.len() > 1 {
            let numbers: Vec<_> = self.channels.iter().map(|at| (at + 1).to_string()).collect();
            event.extra.push((echosift_io::CHANNELS.into(), numbers.join(" ")));
        }
        Found { frames: tile.first_frame + start as u64..tile.first_frame + end as u64, event }
    }
}

pub(crate) fn chosen_channels(numbers: &[usize], available: usize) -> Result<Vec<usize>> {
    if let Some(number) = numbers.iter().find(|&&number| number > available) {
        return Err(Error::Data(message![
            "`channels`",
            format!(" asks for channel {number} of {available}")
        ]));
    }
    Ok(match numbers {
        [] => (0..available).collect(),
        _ => numbers.iter().map(|number| number - 1).collect(),
    })
}

pub(crate) fn check_band(options: &DetectOptions, format: Format) -> Result<()> {
    let Some(band) = options.band else { return Ok(()) };
    let held = format.frequencies(options.centre_frequency);
    if band.low >= held.low && band.high <= held.high {
        return Ok(());
    }
    let limit = match format.complex {
        true => "placed by `centre_frequency`",
        false => "its Nyquist frequency",
    };
    Err(Error::Data(message![
        "`band`",
        format!(
            " {band} is outside the recording, which holds {} to {} Hz ({limit})",
            held.low, held.high
        )
    ]))
}
