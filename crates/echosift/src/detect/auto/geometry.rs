//! Where the hydrophones are: beams, and the bearing of a sound.

use std::f64::consts::TAU;
use std::path::Path;

use num_complex::{Complex32, Complex64};

use super::scene::{Scene, narrow};
use crate::{Error, Result};

/// The most beams that are formed. A wide array needs more for its highest frequencies, which are
/// then left to the channels' summed energy.
const MOST_BEAMS: usize = 16;
/// Beams are not formed across more samples than this, where no sea stays coherent.
const WIDEST: f64 = 1024.0;
/// The most bearings tried before the best is refined.
const MOST_BEARINGS: f64 = 720.0;

/// The positions of the channels about their centre, as the time that sound takes to get there.
#[derive(Clone, Debug)]
pub(super) struct Geometry {
    positions: Vec<[f64; 3]>,
}

/// One frequency of a sound.
pub(super) struct Component {
    /// In cycles for each unit of the geometry's time.
    pub frequency: f64,
    pub channels: Vec<Complex32>,
}

impl Geometry {
    /// The positions, in seconds, of the channels with these numbers.
    pub fn read(path: &Path, numbers: &[usize], sound_speed: f64) -> Result<Self> {
        let hydrophones = echosift_io::read_geometry(path)?;
        let place = |&number: &usize| {
            let found = hydrophones.iter().find(|hydrophone| hydrophone.channel == number);
            let missing =
                || Error::Data(format!("{} does not place channel {number}", path.display()));
            found.map(|hydrophone| hydrophone.position).ok_or_else(missing)
        };
        let positions = numbers.iter().map(place).collect::<Result<Vec<_>>>()?;
        Ok(Self { positions }.select(&(0..numbers.len()).collect::<Vec<_>>(), sound_speed.recip()))
    }

    /// Some of the channels, in a unit of time that is `scale` times shorter.
    pub fn select(&self, channels: &[usize], scale: f64) -> Self {
        let centre = [0, 1, 2]
            .map(|axis| channels.iter().map(|&channel| self.positions[channel][axis]).sum::<f64>());
        let place = |&channel: &usize| {
            [0, 1, 2].map(|axis| {
                (self.positions[channel][axis] - centre[axis] / channels.len() as f64) * scale
            })
        };
        Self { positions: channels.iter().map(place).collect() }
    }

    /// No two arrivals are further apart than this.
    pub fn aperture(&self) -> f64 {
        2.0 * self.positions.iter().map(|[x, y, z]| x.hypot(*y).hypot(*z)).fold(0.0, f64::max)
    }

    /// The horizontal position furthest from the centre.
    fn outermost(&self) -> [f64; 2] {
        let level = self.positions.iter().map(|&[x, y, _]| [x, y]);
        level.max_by(|a, b| a[0].hypot(a[1]).total_cmp(&b[0].hypot(b[1]))).unwrap_or_default()
    }

    /// The bearing of the line on which all the channels lie, as seen from above, if they do.
    fn line(&self) -> Option<f64> {
        let [east, north] = self.outermost();
        let beside = |&[x, y, _]: &[f64; 3]| {
            (x * north - y * east).abs() <= 1e-3 * (east * east + north * north)
        };
        self.positions.iter().all(beside).then(|| east.atan2(north))
    }

    /// How much earlier than at the centre a plane wave reaches each channel.
    fn leads(&self, bearing: f64, elevation: f64) -> Vec<f64> {
        let ((east, north), (up, level)) = (bearing.sin_cos(), elevation.sin_cos());
        self.positions.iter().map(|[x, y, z]| (x * east + y * north) * level + z * up).collect()
    }

    /// Evenly spaced bearings, `density` of them to a wavelength of the array's circumference. A
    /// line hears its two sides alike, so one is enough.
    fn bearings(&self, frequency: f64, density: f64, most: f64) -> Vec<f64> {
        let [east, north] = self.outermost();
        let count = (density * TAU * east.hypot(north) * frequency).ceil();
        match self.line() {
            Some(line) => {
                let count = (count / 3.0).ceil().clamp(2.0, most - 1.0);
                (0..=count as usize)
                    .map(|index| line + (1.0 - 2.0 * index as f64 / count).acos())
                    .collect()
            }
            None => {
                let count = count.clamp(4.0, most);
                (0..count as usize).map(|index| TAU * index as f64 / count).collect()
            }
        }
    }

    /// Delay-and-sum beams all round, from a scene's channels, whose band starts at `bottom`.
    pub fn beams(&self, scene: &Scene, bottom: f64) -> Vec<Vec<Complex32>> {
        let size =
            ((8.0 * self.aperture()) as usize).clamp(64, 8 * WIDEST as usize).next_power_of_two();
        if self.aperture() > WIDEST || size > scene.len() {
            return Vec::new();
        }
        let (transform, hop) = (scene.transform(size), size / 2);
        let steer = |&bearing: &f64| -> Vec<Complex32> {
            let turn = |lead: f64, bin: usize| {
                -TAU * lead * (bottom + ((bin + hop) % size) as f64 / size as f64)
            };
            let leads = self.leads(bearing, 0.0).into_iter();
            leads
                .flat_map(|lead| (0..size).map(move |bin| narrow(Complex64::cis(turn(lead, bin)))))
                .collect()
        };
        let weights: Vec<_> = self
            .bearings(bottom.abs().max(bottom + 1.0), 3.0, MOST_BEAMS as f64)
            .iter()
            .map(steer)
            .collect();
        let mut beams = vec![vec![Complex32::ZERO; scene.len()]; weights.len()];
        let (mut spectra, mut sum) = (Vec::new(), vec![Complex32::ZERO; size]);
        for start in (0..=scene.len() - size).step_by(hop) {
            spectra.clear();
            for channel in &scene.signals[..scene.channels] {
                spectra.extend(
                    channel[start..]
                        .iter()
                        .zip(&transform.window)
                        .map(|(sample, weight)| sample * weight),
                );
            }
            transform.forward.process(&mut spectra);
            for (beam, weights) in beams.iter_mut().zip(&weights) {
                sum.fill(Complex32::ZERO);
                for (spectrum, weights) in
                    spectra.chunks_exact(size).zip(weights.chunks_exact(size))
                {
                    sum.iter_mut()
                        .zip(spectrum)
                        .zip(weights)
                        .for_each(|((sum, bin), weight)| *sum += bin * weight);
                }
                transform.inverse.process(&mut sum);
                let shaped = sum.iter().zip(&transform.window);
                beam[start..]
                    .iter_mut()
                    .zip(shaped)
                    .for_each(|(sample, (value, weight))| *sample += value * weight);
            }
        }
        beams
    }

    /// The bearing, in degrees, of the plane wave that gives a sound the most power when steered
    /// to. Of the two that a line cannot tell apart, it is the one nearer to +y, or else to +x.
    pub fn bearing(&self, components: &[Component]) -> Option<f64> {
        let [east, north] = self.outermost();
        if east.hypot(north) <= 1e-3 * self.aperture() {
            return None;
        }
        let power = |(bearing, elevation): (f64, f64)| {
            let leads = self.leads(bearing, elevation);
            let steered = |component: &Component| {
                let turn = |lead: &f64| {
                    Complex32::cis((-TAU * (lead * component.frequency).fract()) as f32)
                };
                component
                    .channels
                    .iter()
                    .zip(&leads)
                    .map(|(bin, lead)| bin * turn(lead))
                    .sum::<Complex32>()
                    .norm_sqr()
            };
            (components.iter().map(steered).sum::<f32>(), (bearing, elevation))
        };
        let best = |directions: Vec<(f64, f64)>| {
            directions
                .into_iter()
                .map(power)
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .map(|(_, direction)| direction)
        };
        let highest =
            components.iter().map(|component| component.frequency.abs()).fold(0.0, f64::max);
        let bearings = self.bearings(highest, 6.0, MOST_BEARINGS);
        // A sound from above or below crosses the array faster, which a line takes for a bearing.
        let tilt = if self.line().is_some() { 0.0 } else { 0.5 };
        let elevations: &[f64] = if tilt > 0.0 { &[-1.0, -0.5, 0.5, 1.0, 0.0] } else { &[0.0] };
        let coarse = elevations
            .iter()
            .flat_map(|&elevation| bearings.iter().map(move |&bearing| (bearing, elevation)));
        let (mut bearing, mut elevation) = best(coarse.collect())?;
        let (mut turn, mut tilt) = (TAU / bearings.len() as f64, tilt);
        for _ in 0..10 {
            (turn, tilt) = (0.55 * turn, 0.55 * tilt);
            (bearing, _) =
                best([-turn, turn, 0.0].map(|turn| (bearing + turn, elevation)).to_vec())?;
            (_, elevation) = best(
                [-tilt, tilt, 0.0]
                    .map(|tilt| (bearing, (elevation + tilt).clamp(-1.5, 1.5)))
                    .to_vec(),
            )?;
        }
        let preference = |bearing: f64| bearing.cos() + 1e-6 * bearing.sin();
        let mirror = self
            .line()
            .map(|line| 2.0 * line - bearing)
            .filter(|&other| preference(other) > preference(bearing));
        Some(mirror.unwrap_or(bearing).to_degrees().rem_euclid(360.0))
    }
}
