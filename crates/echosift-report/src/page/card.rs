//! The picture and the sound of one event, with enough around it to judge it by.

use base64::prelude::{BASE64_STANDARD, Engine};
use echosift::io::Event;
use echosift::{Error, Result};
use echosift_simd::quantile_of;
use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::channels::{Candidates, Heard};
use super::listen::{Hearing, Sound};
use super::recordings::Recordings;
use crate::contrast::{Background, Limits, absolute_limits, relative_limits};
use crate::gram::Gram;
use crate::grid::Grid;
use crate::scale::Scale;

/// The most frames that a card reads. A longer event is shown from its start.
const MOST_FRAMES: f64 = (1 << 25) as f64;
/// The least seconds times hertz in a picture: fewer leave nothing but blur.
const LEAST_CELLS: f64 = 400.0;
/// An echo's row is as short as the compressed pulse. The pulse itself is taken to fill this many.
const ECHO_CELLS: f64 = 600.0;
/// The most that is shown on either side of an event, in seconds.
const WIDEST_MARGIN_S: f64 = 30.0;

/// The pixels and colours of a picture, and the longest playing time of its sound.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    columns: usize,
    rows: usize,
    shades: u8,
    playing_s: f64,
}

impl Size {
    pub const SMALL: Self = Self { columns: 192, rows: 96, shades: 24, playing_s: 10.0 };
    pub const LARGE: Self = Self { columns: 400, rows: 200, shades: 64, playing_s: 10.0 };
    /// For a card that is drawn on demand, and for one that fills the screen.
    pub const SERVED: Self = Self { columns: 320, rows: 160, shades: 96, playing_s: 120.0 };
    pub const ENLARGED: Self = Self { columns: 960, rows: 480, ..Self::SERVED };
}

/// The length and band that cards share, so that sounds can be compared by eye.
#[derive(Clone, Copy, Deserialize)]
pub(crate) struct Axes {
    seconds: f64,
    band: [f64; 2],
}

/// What the page shows of an event, beside its row.
#[derive(Serialize)]
pub(crate) struct Card {
    /// The picture's ends, in seconds from the start of the recording.
    time: [f64; 2],
    /// Its bottom and top, in hertz.
    band: [f64; 2],
    /// Whether frequency is on a logarithmic axis.
    log: bool,
    /// Whether its levels are over the background.
    relative: bool,
    limits: Limits,
    /// The channels in the picture, counted from 1; none if the recording has only one.
    channels: Vec<usize>,
    pub sound: Sound,
    /// The picture, as PNG in base64.
    #[serde(skip)]
    pub picture: String,
}

impl Card {
    /// The card of an `event` in the recording at `place`, on its own axes or `shared` ones.
    pub fn new(
        event: &Event,
        recordings: &Recordings,
        place: usize,
        size: Size,
        shared: Option<Axes>,
    ) -> Result<Self> {
        let (source, options) = (recordings.open(place)?, &recordings.options);
        let (rate, seconds) = (source.format.rate, source.seconds());
        if event.start_s >= seconds || event.end_s < 0.0 {
            let start_s = event.start_s;
            return Err(Error::Data(
                format!("a row at {start_s} s lies outside its {seconds} s").into(),
            ));
        }
        let whole = source.band(options.centre_frequency);
        let own = own_band(event, whole, source.format.complex)?;
        // A row with no band stands for all that is heard, and its spectrum's shape matters. So it
        // does for a passing ship, which lasts too long to be told from the background.
        let length = event.end_s - event.start_s;
        let is_clip = own.is_none() && (event.probability.is_some() || length >= 0.9 * seconds);
        let is_steady = is_clip || super::lines::is_passage(event);
        let mut band = match own {
            _ if is_steady && !source.format.complex => {
                Scale { low: whole.1 / 400.0, high: whole.1, log: true }
            }
            Some((low, high)) => {
                let margin = (0.5 * (high - low)).max(0.25 * (high - whole.0));
                Scale::linear((low - margin).max(whole.0), (high + margin).min(whole.1))
            }
            None => Scale::linear(whole.0, whole.1),
        };
        let hearing = Hearing::new(
            own.filter(|_| !is_steady),
            band,
            whole,
            event.peak_hz.filter(|_| !is_steady),
        );

        let echo_s = event.range_m.map_or(0.0, |_| ECHO_CELLS / band.width());
        let event = &Event { end_s: event.end_s.max(event.start_s + echo_s), ..event.clone() };
        let (length, longest) = (event.end_s - event.start_s, MOST_FRAMES / rate);
        let margin = if is_clip { 0.0 } else { (0.6 * length).min(WIDEST_MARGIN_S) };
        let with_margin = |margin: f64| {
            let start = event.start_s - margin.min(0.2 * longest);
            Scale::linear(start, (event.end_s + margin).min(start + longest))
        };
        let around = |least_s: f64| with_margin(margin.max((least_s - length) / 2.0));
        let (mut seen, heard) = (around(LEAST_CELLS / band.width()), around(hearing.least_s()));
        if let Some(Axes { seconds, band: [low, high] }) = shared {
            band = Scale::linear(low.max(whole.0), high.min(whole.1));
            if !(band.width() > 0.0 && seconds * rate >= 1.0) {
                return Err(Error::Data("the shared axes hold nothing of it".into()));
            }
            seen = with_margin(((seconds - length) / 2.0).max(0.05 * seconds));
            seen.high = seen.high.min(seen.low + seconds);
        }
        let both = Scale::linear(seen.low.min(heard.low), seen.high.max(heard.high));
        let tape = recordings.tape(place, both)?;
        let (seen, heard) = (tape.held(seen), tape.held(heard));

        let grid = Grid::new(seen, size.columns, band, size.rows, options.centre_frequency);
        let candidates = Candidates::of(event, source.format.channels, seen.width() * rate)?;
        let cells = Cells::of(event, &grid);
        let grams = tape.grams(&candidates.channels, &grid)?;
        let Heard { gram, background, channels, clearest } =
            candidates.choose(grams, &cells, !is_steady);
        let limits = limits(&gram, &background, (!is_steady).then_some(&cells));
        let named = channels.iter().filter(|_| source.format.channels > 1);
        // A ship is heard best where it is nearest.
        let onset_s = super::lines::closest_s(event).unwrap_or(event.start_s);
        Ok(Self {
            time: [seen.low, seen.high],
            band: [band.low, band.high],
            log: band.log,
            relative: !is_steady,
            limits,
            channels: named.map(|channel| channel + 1).collect(),
            sound: hearing.sound(heard, onset_s, size.playing_s, clearest, rate),
            picture: BASE64_STANDARD.encode(gram.png(limits, options.colours, size.shades)),
        })
    }
}

/// The part of the event's band that the recording holds, if it has a band.
fn own_band(event: &Event, whole: (f64, f64), complex: bool) -> Result<Option<(f64, f64)>> {
    let Some(high) = event.high_hz else { return Ok(None) };
    let low = event.low_hz.unwrap_or(whole.0).min(high);
    if low > whole.1 || high <= whole.0 {
        let advice = if complex { "; give its `centre_frequency`" } else { "" };
        let (bottom, top) = whole;
        return Err(Error::Data(
            format!("a row from {low} to {high} Hz lies outside its {bottom} to {top} Hz{advice}")
                .into(),
        ));
    }
    Ok(Some((low.max(whole.0), high.min(whole.1))))
}

/// The ends of the colours: suited to an event's `cells` over the background, or to all levels.
fn limits(gram: &Gram, background: &Background, cells: Option<&Cells>) -> Limits {
    let mut sample = background.sample(gram);
    let Some(cells) = cells else { return absolute_limits(&mut sample) };
    let inside = cells.columns.clone().flat_map(|column| cells.in_column(gram, column));
    relative_limits(&mut sample, quantile_of(inside.copied(), 0.998))
}
