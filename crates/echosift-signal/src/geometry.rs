//! Where the hydrophones are: the directions of beams, and the bearing of a sound.

use std::f64::consts::TAU;

use num_complex::Complex32;

/// The most beams that are formed. A wide array needs more for its highest frequencies, which are
/// then left to the channels' summed energy.
const MOST_BEAMS: usize = 16;
/// The most bearings tried before the best is refined.
const MOST_BEARINGS: f64 = 720.0;

/// The positions of the channels about their centre, as the time that sound takes to get there.
#[derive(Clone, Debug)]
pub struct Geometry {
    pub(crate) positions: Vec<[f64; 3]>,
}

/// One frequency of a sound.
#[derive(Clone, Debug)]
pub struct Component {
    /// In cycles for each unit of the geometry's time.
    pub frequency: f64,
    /// Its amplitude on each channel.
    pub channels: Vec<Complex32>,
}

impl Component {
    /// The strongest bins of some channels' spectra, down to 20 dB under the first.
    pub fn strongest(spectra: &[Vec<Complex32>], frequency: impl Fn(usize) -> f64) -> Vec<Self> {
        const MOST: usize = 384;
        let power = |bin: usize| (spectra.iter().map(|it| it[bin].norm_sqr()).sum::<f32>(), bin);
        let mut bins: Vec<_> = (0..spectra.first().map_or(0, Vec::len)).map(power).collect();
        bins.sort_by(|a, b| b.0.total_cmp(&a.0));
        let component = |&(_, bin): &(f32, usize)| Self {
            frequency: frequency(bin),
            channels: spectra.iter().map(|it| it[bin]).collect(),
        };
        bins.iter().take(MOST).take_while(|it| it.0 >= 1e-2 * bins[0].0).map(component).collect()
    }
}

impl Geometry {
    /// Hydrophones at positions in metres, with time in seconds.
    pub fn new(positions: Vec<[f64; 3]>, sound_speed: f64) -> Self {
        let all: Vec<usize> = (0..positions.len()).collect();
        Self { positions }.select(&all, sound_speed.recip())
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
    pub(crate) fn outermost(&self) -> [f64; 2] {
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

    /// How much earlier than at the centre a plane wave reaches each channel. Angles are radians.
    pub fn leads(&self, bearing: f64, elevation: f64) -> Vec<f64> {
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

    /// For each of some level beams all round, how much earlier than at the centre its sound reaches
    /// each channel. They lie close enough for sounds up to `frequency`, or number 16.
    pub fn beams(&self, frequency: f64) -> Vec<Vec<f64>> {
        let bearings = self.bearings(frequency, 3.0, MOST_BEAMS as f64);
        bearings.into_iter().map(|bearing| self.leads(bearing, 0.0)).collect()
    }

    /// The bearing, in degrees, of the plane wave that gives a sound the most power when steered
    /// to. Of the two that a line cannot tell apart, it is the one nearer to +y, or else to +x.
    pub fn bearing(&self, components: &[Component]) -> Option<f64> {
        let [east, north] = self.outermost();
        if components.is_empty() || east.hypot(north) <= 1e-3 * self.aperture() {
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
        Some(reported(bearing, self.line()))
    }
}

/// A bearing in degrees, on the side of a `line` that is nearer to +y, or else to +x.
pub(crate) fn reported(bearing: f64, line: Option<f64>) -> f64 {
    let preference = |bearing: f64| bearing.cos() + 1e-6 * bearing.sin();
    let mirror = line
        .map(|line| 2.0 * line - bearing)
        .filter(|&other| preference(other) > preference(bearing));
    mirror.unwrap_or(bearing).to_degrees().rem_euclid(360.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plane_wave_gives_its_bearing_and_a_line_the_one_nearer_to_north() {
        let square = vec![[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [0.0, 1.0, 0.3]];
        let line = (0..6).map(|index| [f64::from(index), 0.0, 0.0]).collect();
        for (positions, from, expected) in [(square, 221.0, 221.0), (line, 150.0, 30.0)] {
            let geometry = Geometry::new(positions, 1500.0);
            let leads = geometry.leads(f64::to_radians(from), 0.0);
            let component = |frequency: f64| {
                let phase = |lead: &f64| Complex32::cis((TAU * lead * frequency) as f32);
                Component { frequency, channels: leads.iter().map(phase).collect() }
            };
            let found = geometry.bearing(&[300.0, 470.0, 650.0].map(component)).unwrap();
            assert!((found - expected).abs() < 0.3, "{found} for {expected}");
        }
    }
}
