//! A passage as an example: the sound round its closest approach, which is what a model will be given
//! to name. The rest of it is fainter, and often shared with the vessel before or after.

use std::path::Path;

use echosift_io::{Event, ReadOptions, name_of};

use crate::passages::NAMED_S;
use crate::recognize::AnnotationOptions;
use crate::tables::{SummaryOptions, Timeline};
use crate::{Error, Result, Silent};

/// Finds the closest approaches of one table's rows.
pub(super) struct Approaches<'a> {
    table: &'a Path,
    options: SummaryOptions,
    /// Read once a passage runs past the file that it starts in.
    timeline: Option<Timeline>,
}

impl<'a> Approaches<'a> {
    pub fn new(table: &'a Path, options: &AnnotationOptions, read: &ReadOptions) -> Self {
        let options = SummaryOptions {
            audio: options.audio.clone(),
            recorder_zone: read.time_zone.clone(),
            read: read.clone(),
            ..SummaryOptions::default()
        };
        Self { table, options, timeline: None }
    }

    /// The example in a row whose file lasts so many `seconds`: the row itself, unless it is a passage.
    pub fn example(&mut self, row: &Event, seconds: f64) -> Result<Event> {
        let closest = row.extra("closest_s").and_then(|it| it.parse().ok());
        let Some(closest) = closest.filter(|at| (row.start_s..=row.end_s).contains(at)) else {
            return Ok(row.clone());
        };
        let (file, offset_s) =
            if closest < seconds { (row.file.clone(), 0.0) } else { self.holder(row, closest)? };
        Ok(Event {
            file,
            start_s: (row.start_s.max(closest - NAMED_S as f64) - offset_s).max(0.0),
            end_s: row.end_s.min(closest + NAMED_S as f64) - offset_s,
            // It is no box of the detector's, which would need a margin.
            score: None,
            ..row.clone()
        })
    }

    /// The recording that holds a time past the end of a row's own, and how much later it starts.
    fn holder(&mut self, row: &Event, at_s: f64) -> Result<(String, f64)> {
        let timeline = match &self.timeline {
            Some(timeline) => timeline,
            None => self.timeline.insert(Timeline::read(
                &[self.table.into()],
                &self.options,
                &Silent,
                |_| (),
            )?),
        };
        let found = timeline.place(&row.file).and_then(|own| {
            let (all, origin) = (timeline.recordings(), timeline.origin(own)?);
            let time = origin + at_s * 1e6;
            let holds = |place: &usize| {
                timeline.effort(*place).iter().any(|(start, end)| (*start..=*end).contains(&time))
            };
            // One recorder's files follow each other in the effort table, so its own is met first.
            let place = (own..all.len()).chain(0..own).find(holds)?;
            let path = std::path::absolute(all[place].path.as_ref()?).ok()?;
            Some((name_of(&path), (timeline.origin(place)? - origin) / 1e6))
        });
        found.ok_or_else(|| {
            Error::Data(echosift_io::message![
                format!("the passage at {} s of {} is closest in a later recording, ", row.start_s, row.file),
                "which was not found; keep the effort table beside this one, or give the folder with `audio`"
            ])
        })
    }
}
