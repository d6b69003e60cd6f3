//! When the events happened, and when anyone was listening.

use std::path::Path;

use echosift::io::{EffortRow, Event};
use echosift::tables::warn_past_end;
use echosift::{Progress, Result};
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

use super::ReportOptions;
use super::gallery::Recordings;

/// A file carries on from another if it starts within this many seconds of that one's end.
const SEAM_S: f64 = 1.0;
/// The failed files that the page names.
const NAMED_FAILURES: usize = 200;

/// What is known of one recording's place in time.
#[derive(Clone, Copy, Default)]
struct Extent {
    /// Its start, in seconds since 1970.
    epoch_s: Option<f64>,
    /// How far it is known to reach.
    seconds: f64,
    zone_assumed: bool,
    surveyed: bool,
}

/// Times on one axis: seconds since 1970 if `dated`, else along the recordings laid end to end.
#[derive(Serialize)]
pub(super) struct Timeline {
    dated: bool,
    /// Whether some clock named no zone, and was taken for UTC.
    zone_assumed: bool,
    /// The start of each event; none if its recording is undated among dated ones.
    time: Vec<Option<f64>>,
    /// Whether `stretches` were analysed. If not, they are only the recordings that have events.
    effort_known: bool,
    /// The start, end and recording of each.
    stretches: Vec<(f64, f64, usize)>,
    /// Their whole length, undated ones included.
    seconds: f64,
    names: Vec<String>,
    /// How many stretches could not be analysed, and the file and cause of the first few.
    failed: usize,
    failures: Vec<(String, String)>,
}

fn epoch_s(time: Timestamp) -> f64 {
    time.as_duration().as_secs_f64()
}

impl Timeline {
    /// Places the `events`, whose recordings are at `places`, and notes which recording follows which.
    pub fn new(
        events: &[Event],
        places: &[usize],
        effort: Option<Vec<EffortRow>>,
        table: &Path,
        recordings: &mut Recordings,
        options: &ReportOptions,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let rows = effort.iter().flatten();
        let analysed: Vec<_> = rows
            .clone()
            .filter(|row| row.analysed)
            .map(|row| (row, recordings.place(&row.stretch.file)))
            .collect();
        let mut extents = vec![Extent::default(); recordings.names.len()];
        for &(row, place) in &analysed {
            let Extent { epoch_s: known, seconds, .. } = extents[place];
            extents[place] = Extent {
                epoch_s: known.or(row.start_utc.map(|time| epoch_s(time) - row.stretch.start_s)),
                seconds: seconds.max(row.stretch.end_s),
                zone_assumed: row.zone_assumed,
                surveyed: row.surveyed,
            };
        }
        progress.begin("reading headers", extents.len() as u64);
        extents.par_iter_mut().enumerate().try_for_each(|(place, extent)| {
            if let Some(source) =
                (!extent.surveyed).then(|| recordings.open(place, options).ok()).flatten()
            {
                let clock = source.clock.as_ref();
                extent.epoch_s =
                    extent.epoch_s.or(clock.map(|clock| epoch_s(clock.stretches[0].start)));
                extent.zone_assumed |= clock.is_some_and(|clock| clock.zone_assumed);
                extent.seconds = source.seconds();
            }
            progress.step(1)
        })?;
        let rows_and_lengths = events.iter().zip(places).filter_map(|(event, &place)| {
            let Extent { seconds, surveyed, .. } = extents[place];
            (!surveyed && seconds > 0.0).then_some((event.file.as_str(), event.start_s, seconds))
        });
        warn_past_end(table, rows_and_lengths, progress);
        for (event, &place) in events.iter().zip(places) {
            let extent = &mut extents[place];
            extent.seconds = extent.seconds.max(event.start_s);
            // The table was made with the user's zone and pattern, so its times come before a header's.
            if let Some(time) = event.start_utc.filter(|_| !extent.surveyed) {
                extent.epoch_s = Some(epoch_s(time) - event.start_s);
            }
        }
        link(&extents, recordings);

        let dated =
            2 * extents.iter().filter(|extent| extent.epoch_s.is_some()).count() > extents.len();
        let mut joined = 0.0;
        let mut origin = |extent: &Extent| {
            joined += extent.seconds;
            if dated { extent.epoch_s } else { Some(joined - extent.seconds) }
        };
        let origins: Vec<Option<f64>> = extents.iter().map(&mut origin).collect();
        let at = |own: Option<Timestamp>, place: usize, seconds: f64| {
            own.filter(|_| dated).map(epoch_s).or(origins[place].map(|origin| origin + seconds))
        };
        let listened: Vec<(Option<f64>, f64, usize)> = match effort {
            Some(_) => analysed
                .iter()
                .map(|&(row, place)| {
                    let (start_s, end_s) = (row.stretch.start_s, row.stretch.end_s);
                    (at(row.start_utc, place, start_s), end_s - start_s, place)
                })
                .collect(),
            None => extents
                .iter()
                .enumerate()
                .map(|(place, extent)| (origins[place], extent.seconds, place))
                .collect(),
        };
        let failures =
            rows.filter_map(|row| Some((row.stretch.file.clone(), row.failure.clone()?)));
        Ok(Self {
            dated,
            zone_assumed: extents.iter().any(|extent| extent.zone_assumed),
            time: events
                .iter()
                .zip(places)
                .map(|(event, &place)| at(event.start_utc, place, event.start_s))
                .collect(),
            effort_known: effort.is_some(),
            seconds: listened.iter().map(|(_, seconds, _)| seconds).sum(),
            stretches: listened
                .iter()
                .filter_map(|&(start, seconds, place)| Some((start?, start? + seconds, place)))
                .collect(),
            names: recordings.names.clone(),
            failed: failures.clone().count(),
            failures: failures.take(NAMED_FAILURES).collect(),
        })
    }
}

/// Notes each recording that starts where the one listed before it ends.
fn link(extents: &[Extent], recordings: &mut Recordings) {
    for (place, pair) in extents.windows(2).enumerate() {
        let gap = pair[0]
            .epoch_s
            .zip(pair[1].epoch_s)
            .map(|(first, second)| second - first - pair[0].seconds);
        if gap.is_some_and(|gap| gap.abs() < SEAM_S.min(0.1 * pair[0].seconds)) {
            recordings.next.insert(place, place + 1);
        }
    }
}
