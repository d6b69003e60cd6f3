//! Tracks of sources in bearing, and of a sonar's targets in range. docs/tracking.md describes the method.
//!
//! A sensor, [`passive`] or [`active`], turns each step of a stream into a scan: the likelihood ratio of a
//! source in every cell. The one [`tracker`] finds tracks in the scans, on a [`Trellis`](echosift_hmm::Trellis),
//! and the [`smoother`] refines each.
//! [`track_audio`] follows samples in memory, and [`survey`](crate::survey) follows files.

mod active;
mod options;
mod passive;
mod smoother;
mod tracker;

use std::ops::Range;

use echosift_io::{Cell, Column, Kind};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::options::TrackOptions;
pub use self::passive::{BearingTimeRecord, bearing_time_record};
use self::tracker::{Sensor, Tracker};
use crate::detect::{Format, Samples, Steering, check_band, chosen_channels};
use crate::slow::{Fate, Feed};
use crate::{Progress, Result};

/// Where a track is at one step or ping.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Point {
    /// The recording.
    pub file: String,
    /// The track, counted from 1 in each stream.
    pub track: usize,
    /// The middle of the step, or the start of the ping.
    pub time_s: f64,
    /// That time by the recorder's clock.
    pub time_utc: Option<Timestamp>,
    /// The source's power over the background's, in its beam or cell. A track that coasts has none.
    pub snr_db: Option<f64>,
    /// Degrees clockwise from +y.
    pub bearing_deg: Option<f64>,
    /// The distance when the ping left.
    pub range_m: Option<f64>,
    /// Positive when closing.
    pub speed_m_s: Option<f64>,
}

type Field = (&'static str, Kind, for<'a> fn(&'a Point) -> Cell<'a>);

/// Every table has the first four.
const FIELDS: [Field; 8] = [
    ("file", Kind::Text, |point| (&point.file).into()),
    ("track", Kind::Integer, |point| point.track.into()),
    ("time_s", Kind::Seconds, |point| point.time_s.into()),
    ("snr_db", Kind::Number, |point| point.snr_db.into()),
    ("bearing_deg", Kind::Number, |point| point.bearing_deg.into()),
    ("range_m", Kind::Number, |point| point.range_m.into()),
    ("speed_m_s", Kind::Number, |point| point.speed_m_s.into()),
    ("time_utc", Kind::Time, |point| point.time_utc.into()),
];

fn fields(optional: &[String]) -> impl Iterator<Item = &Field> {
    FIELDS[..4]
        .iter()
        .chain(FIELDS[4..].iter().filter(|field| optional.iter().any(|it| it == field.0)))
}

impl Point {
    /// The columns of a table with these `optional` ones.
    pub fn columns(optional: &[String]) -> Vec<Column> {
        fields(optional).map(|(name, kind, _)| Column::new(*name, *kind)).collect()
    }

    /// Its row of that table.
    pub fn cells(&self, optional: &[String]) -> Vec<Cell<'_>> {
        fields(optional).map(|(.., cell)| cell(self)).collect()
    }
}

fn rounded(value: f64, decimals: i32) -> f64 {
    (value * 10_f64.powi(decimals)).round() / 10_f64.powi(decimals)
}

/// The options, set up for recordings of one format.
pub(crate) struct Tracking {
    /// The index in the recording of each channel to read.
    pub channels: Vec<usize>,
    steering: Option<Steering>,
    sensor: Box<dyn Sensor>,
    false_tracks_per_hour: f64,
}

impl Tracking {
    /// Fails if the options, which must be valid, do not suit the format.
    pub fn new(options: &TrackOptions, recorded: Format) -> Result<Self> {
        let (detection, channels) =
            (options.as_detection(), chosen_channels(&options.channels, recorded.channels)?);
        let format = Format { channels: channels.len(), ..recorded };
        check_band(&detection, format)?;
        let (steering, detection, format) = match Steering::new(&detection, format)? {
            Some((steering, behind, format)) => (Some(steering), behind, format),
            None => (None, detection, format),
        };
        let sensor: Box<dyn Sensor> = match options.sonar.is_active() {
            true => Box::new(active::Active::new(detection, format)?),
            false => Box::new(passive::Passive::new(options, format)?),
        };
        Ok(Self {
            channels,
            steering,
            sensor,
            false_tracks_per_hour: options.false_tracks_per_hour,
        })
    }

    /// Goes through a stream. `take` is given points as they are settled, each with its frame, and what
    /// became of each stretch of frames.
    pub fn follow(
        &self,
        feed: &Feed<'_>,
        progress: &dyn Progress,
        mut take: impl FnMut(Vec<(f64, Point)>, Option<(Range<u64>, Fate)>) -> Result<()>,
    ) -> Result<()> {
        let (mut tracker, own) =
            (Tracker::new(&*self.sensor, self.false_tracks_per_hour), self.sensor.tiling());
        let tiling = self.steering.as_ref().map_or(own, |steering| steering.widen(own));
        let mut heard = 0;
        feed.walk_tiles(
            feed.frames.clone(),
            tiling,
            self.sensor.has_dropouts(),
            |frames, fate, tile| {
                let scans = match (tile, &self.steering) {
                    (None, _) => Vec::new(),
                    (Some(tile), None) => self.sensor.scans(tile)?,
                    (Some(tile), Some(steering)) => {
                        steering.with(tile, |beam| self.sensor.scans(beam))?
                    }
                };
                heard += scans.len();
                progress.step(if feed.live {
                    0
                } else {
                    (frames.end - frames.start) * feed.format.channels as u64
                })?;
                take(
                    scans.into_iter().flat_map(|scan| tracker.push(scan)).collect(),
                    Some((frames, fate)),
                )
            },
        )?;
        if heard < 3 && !feed.live {
            let seconds = rounded(self.sensor.model().period / self.sensor.model().rate, 3);
            return Err(crate::Error::Data(
                format!("it is too short for a track, which needs three steps of {seconds} s")
                    .into(),
            ));
        }
        take(tracker.finish(), None)
    }
}

/// The points of the tracks in `samples`, in order of time: the same as a file of these samples gives.
pub fn track_audio(
    samples: &dyn Samples,
    options: &TrackOptions,
    progress: &dyn Progress,
) -> Result<Vec<Point>> {
    options.validate()?;
    let format = samples.format().checked()?;
    let (tracking, mut all) = (Tracking::new(options, format)?, Vec::new());
    options.scope().with_feed(samples, &tracking.channels, |feed| {
        progress
            .begin("tracking", (feed.frames.end - feed.frames.start) * feed.format.channels as u64);
        tracking.follow(&feed, progress, |points, _| {
            all.extend(
                points
                    .into_iter()
                    .map(|(frame, point)| Point { time_s: frame / format.rate, ..point }),
            );
            Ok(())
        })
    })?;
    Ok(all)
}
