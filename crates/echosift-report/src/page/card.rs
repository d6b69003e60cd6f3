//! The picture and the sound of one event, with enough around it to judge it by.

use echosift::io::{Audio, Channel, Event};
use echosift::{Error, Result, Silent};
use serde::Serialize;

use super::ReportOptions;
use super::listen::{Hearing, Sound};
use crate::contrast::{Background, Limits, absolute_limits, quantile, relative_limits};
use crate::gram::{Gram, Grid, Part, grams};
use crate::scale::Scale;
use crate::source::Source;

/// The most frames that a card reads. A longer event is shown from its start.
const MOST_FRAMES: f64 = (1 << 23) as f64;
/// The most channels that are averaged for an event on all of them.
const MOST_CHANNELS: usize = 16;
/// The least seconds times hertz in a picture: fewer leave nothing but blur.
const LEAST_CELLS: f64 = 400.0;
/// An echo's row is as short as the compressed pulse. The pulse itself is taken to fill this many.
const ECHO_CELLS: f64 = 600.0;

/// The pixels and colours of a picture.
#[derive(Clone, Copy)]
pub(super) struct Size {
    columns: usize,
    rows: usize,
    shades: u8,
}

impl Size {
    pub const LARGE: Self = Self { columns: 400, rows: 200, shades: 64 };
    pub const SMALL: Self = Self { columns: 192, rows: 96, shades: 24 };
}

/// What the page shows of an event, beside its row.
#[derive(Serialize)]
pub(super) struct Card {
    /// The picture's ends, in seconds from the start of the recording.
    time: [f64; 2],
    /// Its bottom and top, in hertz.
    band: [f64; 2],
    /// Whether frequency is on a logarithmic axis.
    log: bool,
    /// Whether its levels are over the background.
    relative: bool,
    limits: Limits,
    pub sound: Sound,
    #[serde(skip)]
    pub png: Vec<u8>,
}

impl Card {
    /// The card of an `event` in `source`. `next` opens the recording that carries on from it.
    pub fn new<'a>(
        event: &Event,
        source: &Source<'_>,
        next: impl Fn() -> Option<Source<'a>>,
        size: Size,
        options: &ReportOptions,
    ) -> Result<Self> {
        let (rate, seconds) = (source.format.rate, source.seconds());
        if event.start_s >= seconds || event.end_s < 0.0 {
            let start_s = event.start_s;
            return Err(Error::Data(format!("a row at {start_s} s lies outside its {seconds} s")));
        }
        let whole = source.band(options.centre_frequency);
        let own = own_band(event, whole, source.format.complex)?;
        // A row with no band stands for all that is heard, and its spectrum's shape matters.
        let is_clip = own.is_none()
            && (event.probability.is_some() || event.end_s - event.start_s >= 0.9 * seconds);
        let band = match own {
            Some((low, high)) => {
                let margin = (0.5 * (high - low)).max(0.25 * (high - whole.0));
                Scale::linear((low - margin).max(whole.0), (high + margin).min(whole.1))
            }
            None if is_clip && !source.format.complex => {
                Scale { low: whole.1 / 400.0, high: whole.1, log: true }
            }
            None => Scale::linear(whole.0, whole.1),
        };
        let hearing = Hearing::new(own, band, whole, event.peak_hz);

        let echo_s = event.range_m.map_or(0.0, |_| ECHO_CELLS / band.width());
        let event = &Event { end_s: event.end_s.max(event.start_s + echo_s), ..event.clone() };
        let length = event.end_s - event.start_s;
        let margin = if is_clip { 0.0 } else { 0.6 * length };
        let around = |least_s: f64| {
            let margin = margin.max((least_s - length) / 2.0).min(0.4 * MOST_FRAMES / rate);
            let start = (event.start_s - margin).max(0.0);
            Scale::linear(start, (event.end_s + margin).min(start + MOST_FRAMES / rate))
        };
        let (seen, heard) = (around(LEAST_CELLS / band.width()), around(hearing.least_s()));
        let first = (seen.low.min(heard.low) * rate) as u64;
        let end = ((seen.high.max(heard.high) * rate).ceil() as u64).max(first + 1);
        let channels = channels(event, source, end - first)?;
        let mut audio = source.empty(channels.len());
        source.append(first..end, &channels, &mut audio)?;
        if let Some(next) =
            (end > source.frames).then(next).flatten().filter(|next| next.format == source.format)
        {
            next.append(0..end - source.frames, &channels, &mut audio)?;
        }
        let start_s = first as f64 / rate;
        let held = |time: Scale| Scale::linear(time.low, time.high.min(start_s + audio.seconds()));

        let grid = Grid::new(held(seen), size.columns, band, size.rows, options.centre_frequency);
        let (gram, limits) = picture(&audio, start_s, &grid, (!is_clip).then_some(event))?;
        Ok(Self {
            time: [grid.time.low, grid.time.high],
            band: [band.low, band.high],
            log: band.log,
            relative: !is_clip,
            limits,
            sound: hearing.sound(&audio, start_s, held(heard), event.start_s)?,
            png: gram.png(limits, options.colours, size.shades),
        })
    }

    /// About how much it adds to the page, where three bytes take four letters.
    pub fn text_bytes(&self) -> usize {
        (self.png.len() + self.sound.wav.len()) * 4 / 3 + 250
    }
}

/// The part of the event's band that the recording holds, if it has a band.
fn own_band(event: &Event, whole: (f64, f64), complex: bool) -> Result<Option<(f64, f64)>> {
    let Some(high) = event.high_hz else { return Ok(None) };
    let low = event.low_hz.unwrap_or(whole.0).min(high);
    if low > whole.1 || high <= whole.0 {
        let advice = if complex { "; give its --centre-frequency" } else { "" };
        let (bottom, top) = whole;
        return Err(Error::Data(format!(
            "a row from {low} to {high} Hz lies outside its {bottom} to {top} Hz{advice}"
        )));
    }
    Ok(Some((low.max(whole.0), high.min(whole.1))))
}

/// The event's channel, or as many of all as there is room for, evenly spread.
fn channels(event: &Event, source: &Source<'_>, frames: u64) -> Result<Vec<usize>> {
    let all = source.format.channels;
    match event.channel {
        Channel::Number(number) if (1..=all).contains(&number) => Ok(vec![number - 1]),
        Channel::Number(number) => {
            Err(Error::Data(format!("a row is on channel {number}, and it has {all}")))
        }
        Channel::All => {
            let count = ((MOST_FRAMES / frames as f64) as usize).clamp(1, all.min(MOST_CHANNELS));
            Ok((0..count).map(|index| index * all / count).collect())
        }
    }
}

/// The spectrogram and its limits: over the background and suited to the `event`, or as it is.
fn picture(
    audio: &Audio,
    start_s: f64,
    grid: &Grid,
    event: Option<&Event>,
) -> Result<(Gram, Limits)> {
    let source = Source::memory(audio);
    let panel = (0..audio.channels.len()).collect();
    let mut gram = grams(&[Part::whole(&source, start_s)], &[panel], grid, &Silent)?.remove(0);
    let background = Background::of(&gram);
    let Some(event) = event else {
        let limits = absolute_limits(&mut background.sample(&gram));
        return Ok((gram, limits));
    };
    background.remove(&mut gram);
    let cells = |scale: Scale, count: usize, low: f64, high: f64| {
        let cell = |value| ((scale.share(value) * count as f64) as usize).min(count - 1);
        cell(low)..=cell(high).max(cell(low))
    };
    let (low, high) = (event.low_hz.unwrap_or(f64::MIN), event.high_hz.unwrap_or(f64::MAX));
    let rows = cells(grid.band, grid.rows, low, high);
    let columns = cells(grid.time, grid.columns, event.start_s, event.end_s);
    let inside = columns.flat_map(|column| &gram.levels[column * grid.rows..][rows.clone()]);
    let peak = quantile(&mut inside.copied().collect::<Vec<_>>(), 0.998);
    let limits = relative_limits(&mut background.sample(&gram), peak);
    Ok((gram, limits))
}
