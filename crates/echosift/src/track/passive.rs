//! An array as a sensor: each step's beams, against those around them.

use std::ops::Range;
use std::sync::OnceLock;

use echosift_hmm::Kinematics;
use echosift_io::message;
use echosift_signal::{Beamformer, Beamforming, median, quantile};
use rayon::prelude::*;

use super::tracker::{Model, Plot, Scan, Sensor, limited};
use super::{Point, TrackOptions, rounded};
use crate::detect::{Format, Samples, Tile, Tiling, check_band, chosen_channels, vertex};
use crate::{Error, Progress, Result};

/// The rates of turn on each side of rest, in beams a step. Far sources are many, and turn slowly.
const SLOPES: [f32; 18] = [
    0.03, 0.06, 0.09, 0.13, 0.17, 0.22, 0.28, 0.36, 0.48, 0.64, 0.85, 1.1, 1.4, 1.8, 2.2, 2.7, 3.3,
    4.0,
];
/// The shares and means of the normal deflections that a source gives: about the faintest that a window
/// can show, and a clear one. A louder source loses little by being taken for these.
const SOURCES: [(f32, f32); 2] = [(0.98, 0.5), (0.02, 3.0)];
/// The beams on each side that make a beam's background, in resolutions.
const SURROUNDINGS: f64 = 4.0;
/// The most samples in a step, over all channels.
const MOST_SAMPLES: usize = 1 << 27;
/// No array is known so well that a smaller difference of level between beams is a source.
const LEAST_SPREAD: f32 = 0.01;

pub(super) struct Passive {
    beamformer: Beamformer,
    model: Model,
    /// The frames of a step.
    step: usize,
    channels: usize,
    /// The standard deviation of a level in noise.
    spread: f32,
    /// The beams on each side that make a beam's background.
    reach: isize,
    /// The share of a source's deflection that it may give any beam, whatever its pattern says.
    ripple: f32,
    /// For a source in each beam, the deflection that it gives every beam, against its own.
    patterns: Vec<OnceLock<Vec<f32>>>,
}

impl Passive {
    pub fn new(options: &TrackOptions, format: Format) -> Result<Self> {
        let Format { rate, channels, complex } = format;
        let geometry = options
            .as_detection()
            .geometry(channels)?
            .filter(|_| !complex && (2..=512).contains(&channels));
        let geometry = geometry.ok_or(Error::Data(
            "bearings are tracked in real samples, of 2 to 512 channels".into(),
        ))?;
        // Up to where an even line has its elements half a wavelength apart, and further for a few
        // elements, whose false lobes a wide band smears out.
        let highest = ((channels as f64 / 2.0).max(12.0) / geometry.aperture()).min(rate / 2.0);
        let band = options.band.map_or([0.0, highest], |band| [band.low, band.high]);
        let method =
            if options.conventional { Beamforming::Conventional } else { Beamforming::Mvdr };
        let beamformer = Beamformer::new(&geometry, rate, band, method)
            .map_err(|it| Error::Data(it.to_string().into()))?;
        let shortest = beamformer.shortest() as f64 / rate;
        let round = if shortest > 1.0 { shortest.ceil() } else { (4.0 * shortest).ceil() / 4.0 };
        let step = (options.step.unwrap_or(round) * rate).ceil() as usize;
        if step < beamformer.shortest() || step > MOST_SAMPLES / channels {
            return Err(Error::Data(message![
                "`step`",
                format!(
                    " must be at least {} s for this array and band, and hold at most \
                 {MOST_SAMPLES} samples",
                    (shortest * 1e3).ceil() / 1e3
                )
            ]));
        }
        let (fan, rising) = (&beamformer.fan, SLOPES.into_iter());
        let slopes: Vec<f32> =
            rising.clone().rev().map(|slope| -slope).chain([0.0]).chain(rising).collect();
        // A source whose bearing changes fast is near, and so its rate changes fast too.
        let turns = slopes.iter().map(|slope| (0.003 + 0.15 * slope * slope).min(0.1)).collect();
        let reach = ((SURROUNDINGS * fan.resolution) as isize).min(fan.count as isize / 2);
        let model = Model {
            rows: vec![0; slopes.len()],
            motion: Kinematics {
                slopes,
                turns,
                survival: 0.998,
                circular: fan.is_circular(),
                overruns: true,
            },
            cells: fan.count,
            resolution: fan.resolution,
            agility: 0.003,
            period: step as f64,
            rate,
            hop: 64,
        };
        let patterns = vec![OnceLock::new(); fan.count];
        Ok(Self {
            patterns,
            ripple: if options.conventional { 0.03 } else { 0.005 },
            spread: beamformer.spread(step).hypot(LEAST_SPREAD),
            beamformer,
            model,
            step,
            channels,
            reach,
        })
    }

    /// The middle frame and the levels of each whole step that starts in a tile's core.
    fn levels(&self, tile: &Tile<'_>) -> Vec<(f64, Vec<f32>)> {
        let skipped = (tile.first_frame + tile.core.start as u64)
            .next_multiple_of(self.step as u64)
            - tile.first_frame;
        let end = tile.core.end.min((tile.audio.frames() + 1).saturating_sub(self.step));
        let step = |start: usize| {
            let channels: Vec<&[f32]> =
                tile.audio.channels.iter().map(|it| &it[start..][..self.step]).collect();
            (
                (tile.first_frame + start as u64) as f64 + self.step as f64 / 2.0,
                self.beamformer.levels(&channels),
            )
        };
        Vec::from_iter((skipped as usize..end).step_by(self.step))
            .into_par_iter()
            .map(step)
            .collect()
    }

    /// How far each beam stands over the median of those around it, in units of `spread`.
    fn deflections(&self, levels: &[f32]) -> Vec<f32> {
        let mut around = Vec::new();
        let deflection = |(level, beam): (&f32, isize)| {
            around.clear();
            around.extend(
                (beam - self.reach..=beam + self.reach)
                    .filter_map(|at| Some(levels[self.model.cell(at)?])),
            );
            (level - quantile(&mut around, 0.5)) / self.spread
        };
        levels.iter().zip(0..).map(deflection).collect()
    }
}

/// The standard deviation of some steps' deflections in noise. Beams share their noise with those around
/// them, and a sea is not Gaussian, so it is measured: from the change between steps, which a steady
/// source does not raise. Its limits keep a lack of noise, or a restless source, from setting it.
fn scatter(steps: &[&[f32]]) -> f32 {
    /// The median size of the difference of two standard normal variables.
    const NORMAL: f32 = 0.954;
    let changes =
        steps.windows(2).flat_map(|it| it[0].iter().zip(it[1]).map(|(a, b)| (a - b).abs()));
    if steps.len() < 2 { 1.0 } else { (median(changes) / NORMAL).clamp(0.7, 2.0) }
}

impl Sensor for Passive {
    fn model(&self) -> &Model {
        &self.model
    }

    fn tiling(&self) -> Tiling {
        Tiling {
            core: self.step * ((1 << 21) / (self.step * self.channels)).clamp(1, 16),
            before: 0,
            after: 0,
        }
    }

    fn has_dropouts(&self) -> bool {
        true
    }

    fn scans(&self, tile: &Tile<'_>) -> Result<Vec<Scan>> {
        let scan = |(frame, levels): (f64, Vec<f32>)| {
            let heights = self.deflections(&levels);
            Scan { frame, ratios: vec![1.0; heights.len()], heights, details: levels }
        };
        Ok(self.levels(tile).into_iter().map(scan).collect())
    }

    fn weigh(&self, window: &mut [Scan]) {
        let mut heard =
            Vec::from_iter(window.iter_mut().filter(|it| it.details.iter().any(|it| *it != 0.0)));
        let scatter = scatter(&Vec::from_iter(heard.iter().map(|scan| &scan.heights[..])));
        let ratio = |height: &f32| {
            let z = (height / scatter).min(20.0);
            let term = |(share, mean): (f32, f32)| share * (mean * z - mean * mean / 2.0).exp();
            limited(SOURCES.map(term).iter().sum::<f32>().ln())
        };
        heard.iter_mut().for_each(|scan| scan.ratios = scan.heights.iter().map(ratio).collect());
    }

    fn plot(&self, scan: &Scan, _: usize, cell: usize) -> (Plot, Range<usize>, Vec<isize>) {
        let level = |beam: isize| self.model.cell(beam).map(|at| f64::from(scan.details[at]));
        let run = |from: isize, way: isize, most: isize, goes_on: &dyn Fn(f64, f64) -> bool| {
            let passes = |count: &isize| {
                level(from + way * count)
                    .zip(level(from + way * (count + 1)))
                    .is_some_and(|(a, b)| goes_on(a, b))
            };
            (0..most).take_while(passes).count() as isize
        };
        let (cell, near) = (cell as isize, self.model.resolution.ceil() as isize);
        let rises = [-1, 1].map(|way| cell + way * run(cell, way, near, &|from, to| to > from));
        let top = if level(rises[0]) > level(rises[1]) { rises[0] } else { rises[1] };
        let height = f64::from(scan.heights[self.model.cell(top).unwrap_or(0)]).max(0.1);
        let around = [top - 1, top, top + 1].map(|beam| level(beam).unwrap_or(f64::MAX));
        let plot = Plot {
            position: top as f64 + vertex(around),
            error: (self.model.resolution / height).hypot(0.1),
            row: 0.0,
            is_peak: [top - 1, top + 1].into_iter().all(|beam| level(beam) <= level(top)),
            snr: (height * f64::from(self.spread)).exp_m1(),
        };
        // It fills its slopes as far as they fall clearly, and hides what lies on them.
        let clearly = f64::from(self.spread) / 2.0;
        let [left, right] = [-1, 1].map(|way| {
            let shoulder = near / 2;
            (shoulder + run(top + way * shoulder, way, self.reach, &|from, to| to < from - clearly))
                .max(near + 1)
        });
        // And it fills the beams that are no higher than twice its side lobes.
        let own = self.model.cell(top).unwrap_or(0);
        let pattern = self.patterns[own].get_or_init(|| {
            let deflections = self.deflections(&self.beamformer.pattern(own));
            deflections.iter().map(|it| it / deflections[own].max(1e-6)).collect()
        });
        let is_lobe = |beam: &usize| {
            (0.0..2.0 * pattern[*beam].max(self.ripple) * height as f32)
                .contains(&scan.heights[*beam])
        };
        let is_apart = |beam: &usize| {
            self.model.wrapped(*beam as f64 - own as f64).abs() > self.model.resolution
        };
        let lobes =
            (0..self.model.cells).filter(is_lobe).filter(is_apart).map(|beam| beam as isize);
        (plot, 0..1, (top - left..=top + right).chain(lobes).collect())
    }

    fn point(&self, position: f64, _: f64, _: f64) -> Point {
        Point {
            bearing_deg: Some(rounded(self.beamformer.fan.bearing(position), 2) % 360.0),
            ..Point::default()
        }
    }
}

/// The level of each beam at each step.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BearingTimeRecord {
    /// The middle of each step.
    pub times_s: Vec<f64>,
    /// The length of each.
    pub step_s: f64,
    /// The bearing of each beam, in degrees clockwise from +y.
    pub bearings_deg: Vec<f64>,
    /// By step and beam: the mean over frequency of the beam's level, in dB against what it would be if
    /// the channels shared nothing.
    pub levels_db: Vec<f32>,
    /// By step and beam: how far the level stands over the beams around it, in standard deviations of noise.
    pub deflections: Vec<f32>,
}

/// The beams in which the options' tracks are sought.
pub fn bearing_time_record(
    samples: &dyn Samples,
    options: &TrackOptions,
    progress: &dyn Progress,
) -> Result<BearingTimeRecord> {
    Error::require(&[(
        options.array.is_some() && !options.sonar.is_active(),
        "a bearing-time record needs `array`, and no replica",
    )])?;
    options.validate()?;
    let recorded = samples.format().checked()?;
    let channels = chosen_channels(&options.channels, recorded.channels)?;
    let format = Format { channels: channels.len(), ..recorded };
    check_band(&options.as_detection(), format)?;
    let passive = Passive::new(options, format)?;
    let (fan, step_s) = (&passive.beamformer.fan, passive.step as f64 / format.rate);
    let bearings_deg = (0..fan.count).map(|beam| fan.bearing(beam as f64)).collect();
    let mut record = BearingTimeRecord { step_s, bearings_deg, ..Default::default() };
    options.scope().with_feed(samples, &channels, |feed| {
        progress.begin("forming beams", feed.frames.end - feed.frames.start);
        feed.walk_tiles(feed.frames.clone(), passive.tiling(), true, |frames, _, tile| {
            for (frame, levels) in tile.into_iter().flat_map(|tile| passive.levels(tile)) {
                record.times_s.push(frame / format.rate);
                record.deflections.extend(passive.deflections(&levels));
                record
                    .levels_db
                    .extend(levels.iter().map(|level| 10.0 * std::f32::consts::LOG10_E * level));
            }
            progress.step(frames.end - frames.start)
        })
    })?;
    if record.times_s.is_empty() {
        return Err(Error::Data(
            format!("it is shorter than one step of the beams, {step_s} s").into(),
        ));
    }
    let scatter = scatter(&Vec::from_iter(record.deflections.chunks(fan.count)));
    record.deflections.iter_mut().for_each(|deflection| *deflection /= scatter);
    Ok(record)
}
