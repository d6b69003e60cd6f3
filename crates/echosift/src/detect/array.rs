//! Detectors that wrap another for an array: one searches a single beam, and one adds positions.

use echosift_io::{Audio, Channel, Event};
use echosift_signal::{Beam, Fix, locate};

use super::{
    DetectOptions, Detector, Format, Marks, Overview, OverviewPlan, Tile, Tiling, unchecked,
};
use crate::Result;

/// The beam of `--steer`.
pub(crate) struct Steering {
    beam: Beam,
    degrees: f64,
}

impl Steering {
    /// The beam if the options ask for one, and the options and format that hold behind it.
    pub fn new(
        options: &DetectOptions,
        format: Format,
    ) -> Result<Option<(Self, DetectOptions, Format)>> {
        let Some(degrees) = options.steer else { return Ok(None) };
        let Some(geometry) = options.geometry(format.channels)? else { return Ok(None) };
        let beam = Beam::new(
            &geometry,
            degrees,
            format.rate,
            format.complex.then_some(options.centre_frequency),
        );
        let behind =
            DetectOptions { array: None, steer: None, channels: Vec::new(), ..options.clone() };
        Ok(Some((Self { beam, degrees }, behind, Format { channels: 1, ..format })))
    }

    pub fn widen(&self, Tiling { core, before, after }: Tiling) -> Tiling {
        Tiling { core, before: before + self.beam.reach(), after: after + self.beam.reach() }
    }

    pub fn beam(&self, audio: &Audio) -> Audio {
        Audio {
            rate: audio.rate,
            complex: audio.complex,
            channels: vec![self.beam.apply(&audio.channels)],
        }
    }

    /// Runs `job` on the beam of a tile.
    pub fn with<T>(&self, tile: &Tile<'_>, job: impl FnOnce(&Tile<'_>) -> T) -> T {
        job(&Tile { audio: &self.beam(tile.audio), ..tile.clone() })
    }
}

/// A detector behind a beam.
pub(super) struct Steered {
    steering: Steering,
    inner: Box<dyn Detector>,
}

impl Steered {
    pub fn new(options: &DetectOptions, format: Format) -> Result<Option<Self>> {
        let Some((steering, options, format)) = Steering::new(options, format)? else {
            return Ok(None);
        };
        Ok(Some(Self { steering, inner: unchecked(&options, format)? }))
    }
}

impl Detector for Steered {
    fn tiling(&self) -> Tiling {
        self.steering.widen(self.inner.tiling())
    }

    fn columns(&self) -> Vec<&'static str> {
        [self.inner.columns(), vec!["bearing_deg"]].concat()
    }

    fn detect(&self, tile: &Tile<'_>) -> Result<Vec<Event>> {
        let bearing_deg = Some(self.steering.degrees.rem_euclid(360.0));
        let events = self.steering.with(tile, |beam| self.inner.detect(beam))?;
        Ok(events
            .into_iter()
            .map(|event| Event { channel: Channel::All, bearing_deg, ..event })
            .collect())
    }

    fn marks(&self, tile: &Tile<'_>) -> Result<Vec<Marks>> {
        let mut all = self.steering.with(tile, |beam| self.inner.marks(beam))?;
        all.iter_mut().for_each(|marks| marks.channel = Channel::All);
        Ok(all)
    }
}

/// A detector whose events' delays are turned into positions.
pub(super) struct Located {
    positions: Vec<[f64; 3]>,
    sound_speed: f64,
    inner: Box<dyn Detector>,
}

impl Located {
    pub fn new(options: &DetectOptions, format: Format) -> Result<Option<Self>> {
        if !options.locate {
            return Ok(None);
        }
        let inner = unchecked(&DetectOptions { locate: false, ..options.clone() }, format)?;
        let positions = options.positions(format.channels)?.unwrap_or_default();
        Ok(Some(Self { positions, sound_speed: options.sound_speed, inner }))
    }

    fn place(&self, mut event: Event, rate: f64) -> Event {
        let heard = self.positions.iter().zip(&event.delays_s);
        let arrivals: Vec<_> = heard
            .filter_map(|(place, delay)| Some((*place, (*delay)? * self.sound_speed)))
            .collect();
        // The Cramér-Rao bound on a time of arrival, 1 / (2 pi f sqrt(2 E / N)), or a tenth of a sample.
        let width = event.high_hz.zip(event.low_hz).map_or(0.0, |(high, low)| high - low);
        let energy = 10_f64.powf(event.snr_db.unwrap_or(0.0) / 10.0)
            * (width * (event.end_s - event.start_s)).max(1.0);
        let frequency = event.peak_hz.unwrap_or(0.0).abs().max(width / 4.0);
        let seconds =
            (std::f64::consts::TAU * frequency * (2.0 * energy).sqrt()).recip().max(0.1 / rate);
        let fix = locate(&arrivals, seconds * self.sound_speed);
        if let Some(Fix { position: [x, y, z], error }) = fix {
            let cells = COLUMNS.iter().zip([x, y, z, error]);
            event
                .extra
                .extend(cells.map(|(name, metres)| (name.to_string(), format!("{metres:.4}"))));
        }
        let kind = fix.map(|_| "position").or(event.bearing_deg.map(|_| "bearing"));
        event.extra.push((COLUMNS[4].into(), kind.unwrap_or("none").into()));
        event
    }
}

const COLUMNS: [&str; 5] = ["x_m", "y_m", "z_m", "error_m", "fix"];

impl Detector for Located {
    fn tiling(&self) -> Tiling {
        self.inner.tiling()
    }

    fn columns(&self) -> Vec<&'static str> {
        [&self.inner.columns()[..], &COLUMNS].concat()
    }

    fn detect(&self, tile: &Tile<'_>) -> Result<Vec<Event>> {
        self.detect_in(tile, None)
    }

    fn overview_plan(&self) -> Option<&OverviewPlan> {
        self.inner.overview_plan()
    }

    fn detect_in(&self, tile: &Tile<'_>, overview: Option<&Overview>) -> Result<Vec<Event>> {
        let events = self.inner.detect_in(tile, overview)?;
        Ok(events.into_iter().map(|event| self.place(event, tile.audio.rate)).collect())
    }
}
