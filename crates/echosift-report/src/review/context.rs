//! Any stretch of a recording as levels, which the page colours, scrolls and reads out.

use base64::prelude::{BASE64_STANDARD, Engine};
use echosift::{Error, Result};
use echosift_simd::quantile;
use serde::{Deserialize, Serialize};

use crate::contrast::{Background, Limits, absolute_limits, relative_limits};
use crate::gram::Gram;
use crate::grid::Grid;
use crate::page::listen::{Hearing, LONGEST_S, Sound};
use crate::page::recordings::Recordings;
use crate::scale::Scale;

/// The most samples of a view, over its channels, and the most of one frame.
const MOST_SAMPLES: f64 = (1 << 27) as f64;
const LONGEST_FRAME: f64 = (1 << 18) as f64;
/// The most channels of a view, and the most cells of them all.
const MOST_CHANNELS: usize = 16;
const MOST_CELLS: usize = 1 << 23;
/// A level is sent as a byte, in these steps from this far under the darkest colour.
const STEP_DB: f32 = 0.5;
const HEADROOM_DB: f32 = 30.0;

/// What the page wants to see.
#[derive(Deserialize)]
pub(super) struct View {
    recording: usize,
    /// In seconds from the start of that recording.
    time: [f64; 2],
    band: [f64; 2],
    columns: u16,
    /// Of each channel.
    rows: u16,
    /// Counted from 1. With none, the first few.
    channels: Vec<usize>,
    /// With none, one that suits the view.
    frame_s: Option<f64>,
    log: bool,
    relative: bool,
}

/// As much of it as there is.
#[derive(Serialize)]
pub(super) struct Context {
    time: [f64; 2],
    band: [f64; 2],
    log: bool,
    /// The time that the recordings in it cover, and each one's place and start.
    extent: [f64; 2],
    seams: Vec<(usize, f64)>,
    /// The band that they hold, their number of channels, and the longest view of them.
    whole: (f64, f64),
    all_channels: usize,
    longest_s: f64,
    channels: Vec<usize>,
    frame_s: f64,
    limits: Limits,
    /// The level of a byte of 0, and of each step up from it. 255 is no sound.
    floor_db: f32,
    step_db: f32,
    /// For each channel in base64, a byte for each cell: a column at a time, from the lowest row up.
    levels: Vec<String>,
    /// How to play it from its start.
    sound: Sound,
}

pub(super) fn draw(view: &View, recordings: &Recordings) -> Result<Context> {
    let source = recordings.open(view.recording)?;
    let (format, centre_hz) = (source.format, recordings.options.centre_frequency);
    let mut channels = view.channels.clone();
    channels.retain(|number| (1..=format.channels).contains(number));
    if channels.is_empty() {
        channels.extend(1..=format.channels);
    }
    channels.truncate(MOST_CHANNELS);
    let longest_s = MOST_SAMPLES / (format.rate * channels.len() as f64);
    let asked = Scale::linear(view.time[0], view.time[1].min(view.time[0] + longest_s));
    let tape = recordings.tape(view.recording, asked)?;
    let (time, whole) = (tape.held(asked), source.band(centre_hz));
    let mut band = Scale::linear(view.band[0].max(whole.0), view.band[1].min(whole.1));
    let (columns, rows) = (usize::from(view.columns), usize::from(view.rows));
    Error::require(&[
        (time.width() * format.rate >= 1.0, "nothing was recorded at this time"),
        (band.width() > 1e-6 * whole.1.abs(), "the recording holds nothing of this band"),
        ((1..=MOST_CELLS).contains(&(columns * rows * channels.len())), "the view is too large"),
    ])?;
    let hearing = Hearing::new(Some((band.low, band.high)), band, whole, None);
    if view.log && band.low >= 0.0 {
        band = Scale { low: band.low.max(band.high / 400.0), log: true, ..band };
    }
    let mut grid = Grid::new(time, columns, band, rows, centre_hz);
    let frame_s = view.frame_s.unwrap_or(grid.frame_s);
    grid.frame_s = frame_s.clamp(16.0 / format.rate, LONGEST_FRAME / format.rate);

    let indices: Vec<usize> = channels.iter().map(|number| number - 1).collect();
    let (mut grams, mut sample) = (tape.grams(&indices, &grid)?, Vec::new());
    for gram in &mut grams {
        let background = Background::of(gram);
        if view.relative {
            background.remove(gram);
        }
        sample.extend(background.sample(gram));
    }
    let peak = quantile(&mut sample, 0.9995);
    let limits = if view.relative {
        relative_limits(&mut sample, peak)
    } else {
        absolute_limits(&mut sample)
    };
    let floor_db = limits[0] - HEADROOM_DB;
    let bytes = |gram: &Gram| {
        let shares = gram.levels.iter().map(|level| (level - floor_db) / (254.0 * STEP_DB));
        BASE64_STANDARD.encode(crate::Palette::shades(shares, 255))
    };
    Ok(Context {
        time: [time.low, time.high],
        band: [band.low, band.high],
        log: band.log,
        extent: [tape.extent.low, tape.extent.high],
        whole,
        all_channels: format.channels,
        longest_s,
        frame_s: grid.frame_s,
        limits,
        floor_db,
        step_db: STEP_DB,
        levels: grams.iter().map(bytes).collect(),
        sound: hearing.sound(time, time.low, LONGEST_S, indices[0], format.rate),
        seams: tape.seams,
        channels,
    })
}
