//! Examples of background from stretches that are fully annotated: above all the detector's own
//! false alarms, since those are what a model will have to turn down.

use std::ops::Range;
use std::path::{Path, PathBuf};

use echosift_io::{Channel, Event, ReadOptions, Recording};
use rayon::prelude::*;

use crate::detect::{DetectOptions, Format, candidates, detect_audio};
use crate::recognize::{Cut, Cutter, Hints};
use crate::{Progress, Result, Silent};

/// The false alarms that are kept, the strongest first.
const MOST_FALSE_ALARMS: usize = 600;
/// The quiet windows that are kept, evenly spread.
const MOST_QUIET: usize = 100;
/// About how many samples are searched at a time.
const BLOCK_SAMPLES: f64 = 2e7;

/// A recording and what is known of it, in seconds.
pub(super) struct Sheet {
    pub path: PathBuf,
    pub seconds: f64,
    /// The rows of the table.
    pub marked: Vec<Range<f64>>,
    /// The stretches in which every sound of interest is marked.
    pub complete: Vec<Range<f64>>,
    /// What the detector finds in those stretches.
    pub found: Vec<Event>,
}

/// A window of a recording.
pub(super) type Window<'a> = (&'a Sheet, Range<f64>, Channel);

/// Runs the detector over the complete stretches, as it will run in front of the model.
pub(super) fn search(
    sheets: Vec<&mut Sheet>,
    hints: Hints,
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<()> {
    let seconds = |sheet: &&mut Sheet| {
        sheet
            .complete
            .iter()
            .map(|stretch| stretch.end.min(sheet.seconds) - stretch.start)
            .sum::<f64>()
    };
    progress.begin("Finding false alarms", sheets.iter().map(seconds).sum::<f64>() as u64);
    sheets.into_par_iter().try_for_each(|sheet| {
        for stretch in &sheet.complete {
            let found = detect(&sheet.path, stretch, hints, read, progress);
            sheet.found.extend(found.map_err(|error| error.in_file(&sheet.path))?);
        }
        Ok(())
    })
}

/// Windows that lie in a complete stretch, and touch neither a marked sound nor each other's middle.
pub(super) fn gather<'a>(sheets: &'a [Sheet], hints: Hints) -> Vec<Window<'a>> {
    let (mut gaps, mut alarms) = (Vec::new(), Vec::new());
    for sheet in sheets {
        let clear = sheet.gaps();
        for event in &sheet.found {
            let window = hints.window(event.start_s..event.end_s, sheet.seconds);
            let gap = clear[..clear.partition_point(|gap| gap.start <= window.start)].last();
            if gap.is_some_and(|gap| gap.end >= window.end) {
                alarms.push((strength(event), (sheet, window, event.channel)));
            }
        }
        gaps.extend(clear.into_iter().map(|gap| (sheet, gap)));
    }
    alarms.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut windows: Vec<Window<'a>> = Vec::new();
    let mut add = |window: Window<'a>| {
        let middle = (window.1.start + window.1.end) / 2.0;
        let is_new =
            !windows.iter().any(|kept| kept.0.path == window.0.path && kept.1.contains(&middle));
        if is_new {
            windows.push(window);
        }
        is_new
    };
    alarms.into_iter().filter(|alarm| add(alarm.1.clone())).take(MOST_FALSE_ALARMS).for_each(drop);

    let slots = |gap: &Range<f64>| ((gap.end - gap.start) / hints.clip_s) as usize;
    let stride = gaps.iter().map(|(_, gap)| slots(gap)).sum::<usize>().div_ceil(MOST_QUIET);
    let mut next = stride / 2;
    for (sheet, gap) in gaps {
        while next < slots(&gap) {
            let start = gap.start + next as f64 * hints.clip_s;
            add((sheet, start..start + hints.clip_s, Channel::All));
            next += stride;
        }
        next -= slots(&gap);
    }
    windows
}

fn strength(event: &Event) -> f64 {
    event.score.unwrap_or(0.0)
}

impl Sheet {
    /// The time of the strongest detection inside a mark, or else the mark's own. A model should
    /// learn a sound as it will be handed over, and boxes are often drawn loosely.
    pub fn as_detected(&self, mark: Range<f64>, hints: Hints) -> Range<f64> {
        let longest = 2.0 * hints.clip_s.max(mark.end - mark.start);
        let inside = self.found.iter().filter(|event| {
            mark.contains(&((event.start_s + event.end_s) / 2.0))
                && event.end_s - event.start_s <= longest
        });
        let best = inside.max_by(|a, b| strength(a).total_cmp(&strength(b)));
        best.map_or(mark.clone(), |event| event.start_s..event.end_s)
    }

    /// The complete stretches less what is marked, in order.
    fn gaps(&self) -> Vec<Range<f64>> {
        let mut marked = self.marked.clone();
        marked.sort_by(|a, b| a.start.total_cmp(&b.start));
        let mut gaps = Vec::new();
        for stretch in &self.complete {
            let (mut start, end) = (stretch.start.max(0.0), stretch.end.min(self.seconds));
            for mark in marked.iter().take_while(|mark| mark.start < end) {
                gaps.extend((mark.start > start).then_some(start..mark.start));
                start = start.max(mark.end);
            }
            gaps.extend((end > start).then_some(start..end));
        }
        gaps.sort_by(|a, b| a.start.total_cmp(&b.start));
        gaps
    }
}

fn detect(
    path: &Path,
    stretch: &Range<f64>,
    hints: Hints,
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Vec<Event>> {
    let recording = Recording::open(path, read)?;
    let (rate, channels) = (recording.info().rate, recording.info().channels);
    let frames = (stretch.start * rate) as u64..(stretch.end * rate) as u64;
    let mut found = Vec::new();
    for cut in Cutter::new(recording.into(), BLOCK_SAMPLES / rate / channels as f64).within(frames)
    {
        let Cut { start_s, audio, .. } = cut?;
        let options = candidates(&DetectOptions::default(), hints, Format::of(&audio));
        let place = |event: Event| Event {
            start_s: start_s + event.start_s,
            end_s: start_s + event.end_s,
            ..event
        };
        found.extend(detect_audio(&audio, &options, &Silent)?.into_iter().map(place));
        progress.step(audio.seconds() as u64)?;
    }
    Ok(found)
}
