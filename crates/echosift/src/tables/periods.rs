//! Hours and days as a zone's clocks show them. A day may have 23 or 25 hours.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The most periods of a summary: over a century of hours.
const MOST_PERIODS: usize = 1_000_000;

/// What one row of a summary covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Period {
    /// Each hour of the survey.
    #[default]
    Hour,
    /// Each day of the survey.
    Day,
    /// The 24 hours of the day, each over the whole survey.
    HourOfDay,
}

/// Time cut into periods, each of which adds to one row.
pub(super) struct Periods {
    /// The start of each and the end of the last, in microseconds since 1970.
    edges: Vec<f64>,
    rows: Vec<usize>,
    /// The start of each row, in ISO 8601.
    pub names: Vec<String>,
}

impl Period {
    /// The start of the period that holds `time`, and of the next.
    fn around(self, time: &ZonedDateTime) -> Result<[Timestamp; 2], jiff::Error> {
        if self == Self::Day {
            let next = time.date().tomorrow()?.to_zoned_datetime(time.time_zone().clone())?;
            return Ok([time.start_of_day()?.timestamp(), next.start_of_day()?.timestamp()]);
        }
        let (now, zone) = (time.timestamp(), time.time_zone());
        let past_hour = SignedDuration::new(
            60 * i64::from(time.minute()) + i64::from(time.second()),
            time.subsec_nanosecond(),
        );
        let start = now.checked_sub(past_hour)?;
        let end = start.checked_add(SignedDuration::from_hours(1))?;
        // Clocks may change in the middle of an hour.
        let change = zone.following(now).next().map(|change| change.timestamp());
        Ok([start, change.map_or(end, |change| end.min(change))])
    }
}

impl Periods {
    /// The periods that cover the microseconds from `first` up to `last`.
    pub fn new(period: Period, zone: &TimeZone, first: f64, last: f64) -> Result<Self> {
        let fault = |error: jiff::Error| Error::Data(error.to_string().into());
        let zoned = |time: Timestamp| time.to_zoned_datetime(zone.clone());
        let first = zoned(Timestamp::from_microsecond(first as i64).map_err(fault)?);
        let mut start = period.around(&first).map_err(fault)?[0];
        let mut periods = Self { edges: Vec::new(), rows: Vec::new(), names: Vec::new() };
        if period == Period::HourOfDay {
            periods.names.extend((0..24).map(|hour| format!("{hour:02}:00")));
        }
        loop {
            periods.edges.push(start.as_microsecond() as f64);
            if start.as_microsecond() as f64 >= last {
                return Ok(periods);
            }
            if periods.rows.len() == MOST_PERIODS {
                let cause =
                    format!("its times span more than {MOST_PERIODS} periods, from {first}");
                return Err(Error::Data(cause.into()));
            }
            let local = zoned(start);
            if period == Period::HourOfDay {
                periods.rows.push(local.hour() as usize);
            } else {
                periods.rows.push(periods.names.len());
                periods.names.push(local.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string());
            }
            start = period.around(&local).map_err(fault)?[1];
        }
    }

    /// The row that holds a microsecond.
    pub fn row(&self, time: f64) -> Option<usize> {
        let period = self.edges.partition_point(|edge| *edge <= time).checked_sub(1)?;
        self.rows.get(period).copied()
    }

    /// Adds to each row's total the microseconds of it that lie between `start` and `end`.
    pub fn spread(&self, (start, end): (f64, f64), totals: &mut [f64]) {
        let first = self.edges.partition_point(|edge| *edge <= start) - 1;
        let periods = self.edges[first..].windows(2).zip(&self.rows[first..]);
        for (edges, row) in periods.take_while(|(edges, _)| edges[0] < end) {
            totals[*row] += edges[1].min(end) - edges[0].max(start);
        }
    }
}
