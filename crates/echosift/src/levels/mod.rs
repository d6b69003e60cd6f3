//! Sound levels in standard bands, interval by interval. docs/levels.md describes them.
//!
//! [`measure_levels`] measures samples in memory, and [`survey`](crate::survey) measures files.

mod bands;
mod distribution;
mod meter;

use std::ops::Range;

use echosift_io::{Cell, Column, Kind};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::bands::{Band, Bands};
pub use self::distribution::{Distribution, Histogram, PERCENTILES};
pub(crate) use self::meter::Meter;
use crate::samples::Samples;
use crate::{Error, Progress, Result, Scope};

/// What to measure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct LevelsOptions {
    /// How to divide the spectrum.
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t))]
    pub bands: Bands,

    /// The length of each interval that is averaged.
    #[cfg_attr(feature = "clap", arg(long, value_name = "SECONDS", default_value_t = Self::default().every))]
    pub every: f64,

    /// The band, channels and time, and the calibration.
    #[cfg_attr(feature = "clap", command(flatten))]
    #[serde(flatten)]
    pub scope: Scope,
}

impl Default for LevelsOptions {
    fn default() -> Self {
        Self { bands: Bands::default(), every: 60.0, scope: Scope::default() }
    }
}

impl LevelsOptions {
    /// Fails on options that are wrong whatever the recording.
    pub fn validate(&self) -> Result<()> {
        Error::require(&[
            ((0.01..=1e9).contains(&self.every), "`every` must be from 0.01 to 1e9 seconds"),
            (
                self.bands != Bands::Millidecade || self.every >= 1.0,
                "bands of 1 Hz need `every` of at least 1 second",
            ),
        ])?;
        self.scope.as_detection().validate()
    }

    /// The optional columns of a table of recordings that are `dated`, or have `several` channels.
    pub(crate) fn optional_columns(&self, dated: bool, several: bool) -> Vec<String> {
        let wanted = [dated, several, self.bands == Bands::Millidecade];
        OPTIONAL.iter().zip(wanted).filter(|it| it.1).map(|((name, _), _)| (*name).into()).collect()
    }
}

const OPTIONAL: [(&str, Kind); 3] =
    [("start_utc", Kind::Time), ("channel", Kind::Integer), ("density_db", Kind::Number)];

/// The levels of one channel over one interval.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Levels {
    /// The recording in which the interval starts.
    pub file: String,
    /// The channel, counted from 1.
    pub channel: usize,
    /// The interval's start.
    pub start_s: f64,
    /// Its end, which may lie past the end of `file`.
    pub end_s: f64,
    /// Its start by the recorder's clock.
    pub start_utc: Option<Timestamp>,
    /// The kind of its bands.
    pub bands: Bands,
    /// The bottom of the first band and the top of the last.
    pub span_hz: (f64, f64),
    /// Whether the levels are re 1 µPa, and not re full scale.
    pub calibrated: bool,
    /// The level of the mean square in each band. Digital silence has none.
    pub levels_db: Vec<Option<f32>>,
}

impl Levels {
    /// Each band with its level.
    pub fn each(&self) -> impl Iterator<Item = (Band, Option<f32>)> {
        self.bands
            .within(self.span_hz.0, self.span_hz.1)
            .into_iter()
            .zip(self.levels_db.iter().copied())
    }

    /// The columns of a table with these `optional` ones.
    pub fn columns(optional: &[String]) -> Vec<Column> {
        let mut columns =
            vec![("file", Kind::Text), ("start_s", Kind::Seconds), ("end_s", Kind::Seconds)];
        columns.extend(
            ["low_hz", "centre_hz", "high_hz", "level_db"].map(|name| (name, Kind::Number)),
        );
        columns
            .extend(OPTIONAL.into_iter().filter(|(name, _)| optional.iter().any(|it| it == name)));
        columns.into_iter().map(|(name, kind)| Column::new(name, kind)).collect()
    }

    /// A row of that table for each band.
    pub fn rows<'a>(
        &'a self,
        optional: &[String],
    ) -> impl Iterator<Item = Vec<Cell<'a>>> + use<'a> {
        let [dated, several, density] =
            OPTIONAL.map(|(name, _)| optional.iter().any(|it| it == name));
        self.each().map(move |(band, level)| {
            let mut row = Vec::with_capacity(10);
            row.push((&self.file).into());
            row.extend(
                [self.start_s, self.end_s, band.low_hz, band.centre_hz, band.high_hz]
                    .map(Cell::from),
            );
            let hundredths = |db: f64| (db * 100.0).round() / 100.0;
            row.push(level.map(|db| hundredths(db.into())).into());
            row.extend(dated.then(|| self.start_utc.into()));
            row.extend(several.then(|| self.channel.into()));
            let per_hertz = |db: f32| hundredths(f64::from(db) - 10.0 * band.width().log10());
            row.extend(density.then(|| level.map(per_hertz).into()));
            row
        })
    }
}

/// The frames of a stream in runs of whole intervals that are worth a thread each.
pub(crate) fn runs(
    meter: &Meter,
    frames: Range<u64>,
    live: bool,
) -> impl Iterator<Item = Range<u64>> + Send + use<> {
    let fewest = (1_u64 << 22).div_ceil(meter.channels.len() as u64);
    let length = if live { u64::MAX } else { fewest.next_multiple_of(meter.interval) };
    frames
        .clone()
        .step_by(length as usize)
        .map(move |start| start..start.saturating_add(length).min(frames.end))
}

/// The levels of `samples`, the same as a file of them gives, and the optional columns of their table.
pub fn measure_levels(
    samples: &dyn Samples,
    options: &LevelsOptions,
    progress: &dyn Progress,
) -> Result<(Vec<Levels>, Vec<String>)> {
    options.validate()?;
    let format = samples.format().checked()?;
    let meter = Meter::new(options, options.scope.calibration.response()?, format)?;
    let levels = options.scope.with_feed(samples, &meter.channels, |feed| {
        progress.begin("measuring", feed.frames.end - feed.frames.start);
        let measure = |frames: Range<u64>| {
            let mut all = Vec::new();
            meter.measure(&feed, frames, |levels, fate| {
                all.extend(levels.into_iter().map(|(frames, levels)| {
                    let [start_s, end_s] =
                        [frames.start, frames.end].map(|at| at as f64 / format.rate);
                    Levels { start_s, end_s, ..levels }
                }));
                progress.step(fate.map_or(0, |(frames, _)| frames.end - frames.start))
            })?;
            Ok(all)
        };
        let runs: Vec<_> = runs(&meter, feed.frames.clone(), false).collect();
        runs.into_par_iter().map(measure).collect::<Result<Vec<_>>>()
    })?;
    Ok((
        levels.into_iter().flatten().collect(),
        options.optional_columns(false, meter.channels.len() > 1),
    ))
}
