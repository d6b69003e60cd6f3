//! Which stretches of a stream are searched, and how far away each of their samples is.

use std::ops::Range;

use super::baseband::Baseband;
use crate::detect::{DetectOptions, Format, Tile, Tiling};
use crate::{Error, Result};

use echosift_io::message;

/// The most samples in a ping, over all channels.
const MOST_SAMPLES: f64 = (1 << 26) as f64;
/// Tiles shorter than this would spend their time on bookkeeping.
const SHORTEST_TILE: usize = 1 << 16;

/// The times of the pings, in frames of the stream, whole or not.
pub(super) struct Pings {
    first: f64,
    interval: Option<f64>,
    /// The frames after each ping that are searched. With no gate and no interval they have no end.
    gate: Option<Range<f64>>,
    metres_per_frame: f64,
}

/// A stretch of a tile that is filtered and searched as one stream. Its ranges are frames of the
/// tile, and its first output sample lies at `seen.start`.
pub(crate) struct View {
    pub seen: Range<usize>,
    /// The index, on the inner detector's grid, of the first output sample.
    pub index: u64,
    /// The inner detector's tiles to search.
    pub tiles: Range<u64>,
    /// What is reported of it.
    pub kept: Range<usize>,
    /// When its ping started.
    pub ping: f64,
    /// How many pings came before it.
    pub number: u64,
}

impl Pings {
    pub fn new(options: &DetectOptions, input: Format, step: usize) -> Result<Self> {
        let (sonar, Format { rate, channels, .. }) = (&options.sonar, input);
        let metres_per_frame = options.sound_speed / rate / 2.0;
        let interval = sonar.ping_interval.map(|seconds| seconds * rate);
        let gate =
            (sonar.gate.map(|gate| gate.low / metres_per_frame..gate.high / metres_per_frame))
                .or(interval.map(|interval| 0.0..interval));
        if let Some(length) = gate.as_ref().map(|gate| gate.end - gate.start)
            && (length < 2.0 * step as f64 || length * channels as f64 > MOST_SAMPLES)
        {
            return Err(Error::Data(message![
                format!(
                    "pings of {length:.0} samples on {channels} channels are outside \
                 the limits, {} samples to {MOST_SAMPLES} in all: ",
                    2 * step
                ),
                "check `gate` and `ping_interval`"
            ]));
        }
        Ok(Self { first: sonar.first_ping.unwrap_or(0.0) * rate, interval, gate, metres_per_frame })
    }

    /// The output samples in a gate, if there is one.
    pub fn gate_length(&self, step: usize) -> Option<usize> {
        self.gate.as_ref().map(|gate| ((gate.end - gate.start).round() as usize).div_ceil(step))
    }

    /// Fails on the last tile of a stream that ends before anything was to be searched.
    pub fn check_reached(&self, tile: &Tile<'_>) -> Result<()> {
        let end = (tile.first_frame + tile.core.end as u64) as f64;
        let opens = self.first + self.gate.as_ref().map_or(0.0, |gate| gate.start);
        if tile.core.end < tile.audio.frames() || opens < end {
            return Ok(());
        }
        let range_m = (end - self.first) * self.metres_per_frame;
        Err(Error::Data(message![
            format!("it ends at a range of {range_m:.2} m, "),
            "before `gate` or `first_ping`"
        ]))
    }

    pub fn range_m(&self, view: &View, frame: f64) -> f64 {
        (frame - view.ping) * self.metres_per_frame
    }

    /// The tiles that give an inner detector what it asks for.
    pub fn tiling(&self, baseband: &Baseband, inner: Tiling) -> Tiling {
        let (step, reach) = (baseband.step, baseband.reach);
        let (unit, before, after) = match self.gate_length(step) {
            Some(length) => {
                let (before, after) = self.context(step, inner);
                (1, before + 1, length * step + after)
            }
            None => (inner.core * step, inner.before * step, inner.after * step),
        };
        // Long enough that filtering the margins is not most of the work.
        let margins = 2 * (reach.0 + reach.1) + if self.gate.is_some() { after } else { 0 };
        let core = margins.max(SHORTEST_TILE).next_multiple_of(unit);
        Tiling { core, before: before + reach.0, after: after + reach.1 }
    }

    /// The frames around a gate that an inner detector is shown: what it asks for, within the ping.
    fn context(&self, step: usize, inner: Tiling) -> (usize, usize) {
        let Some(gate) = &self.gate else { return (0, 0) };
        let room = self.interval.map_or(f64::MAX, |interval| interval - gate.end) as usize;
        (
            inner.before.min(gate.start.round() as usize / step) * step,
            (inner.after * step).min(room),
        )
    }

    pub fn views(&self, tile: &Tile<'_>, baseband: &Baseband, inner: Tiling) -> Vec<View> {
        match self.gate {
            Some(_) => self.gated(tile, baseband.step, inner),
            None => self.ungated(tile, baseband, inner).into_iter().collect(),
        }
    }

    /// The stretches that a tile owns, with no context.
    pub fn gates(&self, tile: &Tile<'_>) -> Vec<View> {
        if self.gate.is_some() {
            return self.gated(tile, 1, Tiling { core: 1, before: 0, after: 0 });
        }
        let ping = self.first - tile.first_frame as f64;
        let kept = tile.core.start.max(ping.round() as usize)..tile.core.end;
        let view = View { seen: kept.clone(), index: 0, tiles: 0..0, kept, ping, number: 0 };
        Vec::from_iter((!view.kept.is_empty()).then_some(view))
    }

    /// The frames from one ping to the next.
    pub fn interval(&self) -> Option<f64> {
        self.interval
    }

    fn gated(&self, tile: &Tile<'_>, step: usize, inner: Tiling) -> Vec<View> {
        let Some(gate) = &self.gate else { return Vec::new() };
        let length = (gate.end - gate.start).round();
        let (before, after) = self.context(step, inner);
        let first = self.first - tile.first_frame as f64;
        // A tile owns the gates that open in its core, and one that is open when the stream starts.
        let earliest = if tile.core.start == 0 { 1.0 - length } else { tile.core.start as f64 };
        let numbers = self.interval.map_or(0..1, |interval| {
            let number = |frame: f64| (frame - first - gate.start) / interval;
            (number(earliest) - 1.0) as u64..(number(tile.core.end as f64) + 2.0) as u64
        });
        let view = |number: u64| {
            let late = number as f64 * self.interval.unwrap_or(0.0);
            let opens = (self.first + late + gate.start).round() - tile.first_frame as f64;
            if !(earliest..tile.core.end as f64).contains(&opens) {
                return None;
            }
            let kept = opens as usize..((opens + length) as usize).min(tile.audio.frames());
            let start = kept.start - before.min(kept.start / step * step);
            let seen = start..(kept.end + after).min(tile.audio.frames());
            let tiles = 0..seen.len().div_ceil(step).div_ceil(inner.core) as u64;
            Some(View { seen, index: 0, tiles, kept, ping: first + late, number })
        };
        numbers.filter_map(view).collect()
    }

    /// The stream from the ping on, in the inner detector's own tiles.
    fn ungated(&self, tile: &Tile<'_>, baseband: &Baseband, inner: Tiling) -> Option<View> {
        let (step, length) = (baseband.step, tile.audio.frames());
        let ping = self.first - tile.first_frame as f64;
        // The filter's margins are left out, except where they are the ends of the stream.
        let start = baseband.reach.0.min(tile.core.start.saturating_sub(inner.before * step));
        let spare = (length - tile.core.end).saturating_sub(inner.after * step);
        let output = |frame: usize| (tile.first_frame + frame as u64).div_ceil(step as u64);
        let index = output(start.max(ping.ceil() as usize).min(length));
        let seen =
            (index * step as u64 - tile.first_frame) as usize..length - baseband.reach.1.min(spare);
        let core = inner.core as u64;
        let tiles = output(tile.core.start).max(index) / core..output(tile.core.end).div_ceil(core);
        (!seen.is_empty()).then(|| View { kept: seen.clone(), seen, index, tiles, ping, number: 0 })
    }
}
