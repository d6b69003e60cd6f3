//! Examples of background from stretches that are fully annotated: above all the detector's own
//! false alarms, since those are what a model will have to turn down.

use std::ops::Range;
use std::path::PathBuf;

use echosift_io::{Channel, ReadOptions, Recording};
use rayon::prelude::*;

use super::annotations::knob;
use super::{Cutter, Hints};
use crate::detect::{DetectOptions, Format, candidates, detect_audio};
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
}

/// A window of a recording.
pub(super) type Window<'a> = (&'a Sheet, Range<f64>, Channel);

/// Windows that lie in a complete stretch, and touch neither a marked sound nor each other's middle.
pub(super) fn gather<'a>(
    sheets: &'a [Sheet],
    hints: Hints,
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Vec<Window<'a>>> {
    let mut gaps = Vec::new();
    for sheet in sheets {
        gaps.extend(
            sheet
                .gaps()
                .into_iter()
                .filter(|gap| gap.end - gap.start >= hints.clip_s)
                .map(|gap| (sheet, gap)),
        );
    }
    let stretches: Vec<_> = sheets
        .iter()
        .flat_map(|sheet| sheet.complete.iter().map(move |stretch| (sheet, stretch)))
        .collect();
    progress.begin(
        "Finding false alarms",
        stretches
            .iter()
            .map(|(sheet, stretch)| stretch.end.min(sheet.seconds) - stretch.start)
            .sum::<f64>() as u64,
    );
    let search = |&(sheet, stretch): &(&'a Sheet, &Range<f64>)| {
        false_alarms(sheet, stretch, hints, read, progress)
            .map_err(|error| error.in_file(&sheet.path))
    };
    let mut alarms = stretches.par_iter().map(search).collect::<Result<Vec<_>>>()?.concat();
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
    let stride = gaps
        .iter()
        .map(|(_, gap)| slots(gap))
        .sum::<usize>()
        .div_ceil(knob("QUIET", MOST_QUIET as f64) as usize);
    let mut next = stride / 2;
    for (sheet, gap) in gaps {
        while next < slots(&gap) {
            let start = gap.start + next as f64 * hints.clip_s;
            add((sheet, start..start + hints.clip_s, Channel::All));
            next += stride;
        }
        next -= slots(&gap);
    }
    Ok(windows)
}

impl Sheet {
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

/// The score and window of each event in a stretch that is clear of all marks.
fn false_alarms<'a>(
    sheet: &'a Sheet,
    stretch: &Range<f64>,
    hints: Hints,
    read: &ReadOptions,
    progress: &dyn Progress,
) -> Result<Vec<(f64, Window<'a>)>> {
    let recording = Recording::open(&sheet.path, read)?;
    let (rate, channels) = (recording.info().rate, recording.info().channels);
    let frames = (stretch.start * rate) as u64..(stretch.end * rate) as u64;
    let (gaps, mut alarms) = (sheet.gaps(), Vec::new());
    for cut in Cutter::file(recording, BLOCK_SAMPLES / rate / channels as f64).within(frames) {
        let cut = cut?;
        let options = candidates(&DetectOptions::default(), hints, Format::of(&cut.audio));
        for event in detect_audio(&cut.audio, &options, &Silent)? {
            let window =
                hints.window(cut.start_s + event.start_s..cut.start_s + event.end_s, sheet.seconds);
            let gap = gaps[..gaps.partition_point(|gap| gap.start <= window.start)].last();
            if gap.is_some_and(|gap| gap.end >= window.end) {
                alarms.push((event.score.unwrap_or(0.0), (sheet, window, event.channel)));
            }
        }
        progress.step(cut.audio.seconds() as u64)?;
    }
    Ok(alarms)
}
