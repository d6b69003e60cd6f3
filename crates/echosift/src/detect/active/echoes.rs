//! The default method on echoes: the peaks of each ping's map, as events.

use std::ops::Range;

use echosift_io::Event;
use echosift_learn::argmax;
use rayon::prelude::*;

use super::pings::View;
use super::{Map, Sonar, selected, vertex};
use crate::detect::{DetectOptions, Detector, Format, Samples, Tile, Tiling};
use crate::{Error, Result, Span};

/// The peaks of one target, such as a shell or the seabed, lie within so many main lobes of each other.
const JOINED: usize = 6;

pub(in crate::detect) struct EchoFinder {
    sonar: Sonar,
    options: DetectOptions,
}

impl EchoFinder {
    pub fn new(options: &DetectOptions, format: Format) -> Result<Self> {
        Ok(Self { sonar: Sonar::new(options, format)?, options: options.clone() })
    }

    /// An echo's sample and speed, between the cells. It is followed along its ridge, so that the range
    /// of a chirp goes with the speed.
    fn summit(&self, map: &Map, (row, sample): (usize, usize)) -> (f64, f64) {
        let Sonar { ambiguity, speeds, .. } = &self.sonar;
        let (place, height) = map.peak(row, sample);
        if row == 0 || row + 1 == speeds.len() {
            return (place, speeds[row]);
        }
        let beside = |other: usize| {
            let ridge = (place + ambiguity.coupling * (other as f64 - row as f64)).round() as usize;
            let last = map.powers[other].len() - 1;
            let first = ridge.saturating_sub(1).min(last);
            map.peak(other, first + argmax(&map.powers[other][first..=last.min(ridge + 1)])).1
        };
        let offset = vertex([beside(row - 1), height, beside(row + 1)]);
        (place + offset * ambiguity.coupling, speeds[row] + offset * self.sonar.spacing())
    }

    /// The samples of a row that an echo covers: as far as they pass the threshold with only short gaps.
    fn extent(&self, map: &Map, (row, sample): (usize, usize)) -> Range<usize> {
        // A tone's main lobe is as long as the pulse, which bounds the gap.
        let gap = (JOINED * self.sonar.ambiguity.lobe).min(self.sonar.pulse() / 4).max(1);
        let (mut first, mut last) = (sample, sample);
        while let Some(at) = (first.saturating_sub(gap)..first).find(|&at| map.passes(row, at)) {
            first = at;
        }
        while let Some(at) =
            (last + 1..map.powers[row].len().min(last + gap + 1)).rfind(|&at| map.passes(row, at))
        {
            last = at;
        }
        first..last + 1
    }

    fn events(&self, map: &Map, view: &View) -> Vec<Event> {
        let (ambiguity, mut events) = (&self.sonar.ambiguity, Vec::new());
        let mut covered: Vec<(usize, Range<usize>)> = Vec::new();
        for &(row, sample) in &map.echoes {
            let holds = |(other, extent): &(usize, Range<usize>)| {
                let along = sample as f64 + ambiguity.coupling * (*other as f64 - row as f64);
                row.abs_diff(*other) <= ambiguity.rows && extent.contains(&(along.round() as usize))
            };
            if !covered.iter().any(holds) {
                let extent = self.extent(map, (row, sample));
                events.extend(self.event(map, view, (row, sample), &extent));
                covered.push((row, extent));
            }
        }
        events
    }

    fn event(
        &self,
        map: &Map,
        view: &View,
        (row, sample): (usize, usize),
        extent: &Range<usize>,
    ) -> Option<Event> {
        let (Sonar { rate, band, .. }, step) = (&self.sonar, self.sonar.step as f64);
        let (place, speed) = self.summit(map, (row, sample));
        let frame = |sample: f64| view.ping + map.delay + sample * step;
        // A transmission belongs to its own ping, though its peak may come a little early.
        let late = if self.options.sonar.gate.is_some_and(|gate| gate.low > 0.0) {
            0.0
        } else {
            self.sonar.ambiguity.lobe as f64
        };
        (view.kept.start as f64..view.kept.end as f64)
            .contains(&frame(place + late))
            .then_some(())?;

        let (powers, background) = (&map.powers[row], &map.background);
        let start = frame(extent.start as f64 - 0.5).max(view.ping).max(0.0);
        let end = frame(extent.end as f64 - 0.5).max(start + 1.0);
        let lasts = |span: Span| (span.low..=span.high).contains(&((end - start) / rate));
        self.options.duration.is_none_or(lasts).then_some(())?;

        // Minus the logarithm of the false alarms an hour that are as strong, by the exponential tail.
        let mean = background.mean(row, sample);
        let [own, least] = [powers[sample], background.threshold(row, sample)]
            .map(|it| background.discounted(sample, it / mean));
        let excess = f64::from(background.shape * (own - least)) / std::f64::consts::LN_10;
        let mut event = Event {
            start_s: start / rate,
            end_s: end / rate,
            low_hz: Some(band.low),
            high_hz: Some(band.high),
            score: Some(excess - self.options.false_alarms_per_hour.log10()),
            snr_db: Some(10.0 * f64::from(powers[sample] / mean - 1.0).max(1e-3).log10()),
            extra: Vec::from_iter(
                self.options.sonar.speeds.map(|_| ("speed_m_s".into(), format!("{speed:.3}"))),
            ),
            ..Event::default()
        };
        let range_m = self.sonar.range_m(map.delay + place * step, speed);
        self.options.sonar.place(&mut event, range_m, view.number).then_some(event)
    }
}

impl Detector for EchoFinder {
    fn tiling(&self) -> Tiling {
        self.sonar.tiling()
    }

    fn columns(&self) -> Vec<&'static str> {
        [vec!["snr_db"], self.options.sonar.columns()].concat()
    }

    fn detect(&self, tile: &Tile<'_>) -> Result<Vec<Event>> {
        let events = |view: &View| {
            self.sonar.map(tile, view).map_or(Vec::new(), |map| self.events(&map, view))
        };
        Ok(self.sonar.gates(tile)?.par_iter().flat_map_iter(events).collect())
    }
}

/// The level of one ping by range and speed.
#[derive(Clone, Debug, PartialEq)]
pub struct RangeDoppler {
    /// The ping's number, from 1.
    pub ping: u64,
    /// The range of each row's first level, for a target at rest.
    pub first_m: f64,
    /// The distance from one level to the next.
    pub step_m: f64,
    /// That of each row, in m/s and positive when closing.
    pub speeds: Vec<f64>,
    /// The rows, in dB against an echo as strong as the replica.
    pub levels_db: Vec<Vec<f32>>,
}

/// The range-Doppler map of the first ping whose gate opens in the time that the options select.
pub fn range_doppler(samples: &dyn Samples, options: &DetectOptions) -> Result<RangeDoppler> {
    options.validate()?;
    Error::require(&[(options.sonar.speeds.is_some(), "a range-Doppler map needs `speeds`")])?;
    let (part, frames, options) = &selected(samples, options)?;
    let sonar = Sonar::new(options, Format::of(part))?;
    let is_gated = options.sonar.gate.is_some() || options.sonar.ping_interval.is_some();
    let core = 0..if is_gated { part.frames() } else { part.frames().min(sonar.tiling().core) };
    let tile = &Tile { audio: part, first_frame: frames.start, core, seed: 0 };
    let gates = sonar.gates(tile)?;
    let view = gates.iter().find(|view| view.ping > -1.0).or(gates.first());
    let Some((view, (delay, powers, _))) =
        view.and_then(|view| Some((view, sonar.compress(tile, view)?)))
    else {
        return Err(Error::Data("no ping is heard in this time and range".into()));
    };
    let first = ((view.kept.start as f64 - view.ping - delay) / sonar.step as f64).round() as usize;
    let level = |power: &f32| 10.0 * power.max(1e-30).log10();
    let row = |powers: &Vec<f32>| {
        powers.iter().skip(first).take(view.kept.len().div_ceil(sonar.step)).map(level).collect()
    };
    Ok(RangeDoppler {
        ping: view.number + 1,
        first_m: sonar.range_m(view.kept.start as f64 - view.ping, 0.0),
        step_m: sonar.range_m(sonar.step as f64, 0.0),
        levels_db: powers.iter().map(row).collect(),
        speeds: sonar.speeds,
    })
}
