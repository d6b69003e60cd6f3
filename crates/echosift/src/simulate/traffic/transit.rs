//! A vessel on a straight course past the hydrophone.

use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

use echosift_io::Event;
use echosift_signal::Resampler;
use rand::RngExt;

use crate::simulate::Noise;
use crate::simulate::fleet::{CLASSES, Vessel};
use crate::{generator, subseed};

const SOUND_SPEED: f64 = 1500.0;
/// The vessel's sound is made in segments of this length, which fade into each other.
const SEGMENT_S: f64 = 40.0;
const FADE_S: f64 = 0.5;
/// It is interpolated from so many times the rate. With fewer, a changing delay would modulate it.
const OVERSAMPLING: f64 = 4.0;
/// The frames over which a path's delay changes evenly.
const STEP: u64 = 64;
/// It fades out where its power is down to this share of the ambient noise's.
const FAINTEST: f64 = 0.06;

/// One passage, with the truth about it.
#[derive(Clone, Debug)]
pub struct Transit {
    class: &'static str,
    vessel: Vessel,
    seed: u64,
    rate: f64,
    /// Its shaft rate over the one at service speed.
    throttle: f64,
    closest_s: f64,
    closest_m: f64,
    metres_per_s: f64,
    /// The heights over the hydrophone of the propeller and of its image in the surface, each with its strength.
    paths: [(f64, f64); 2],
    /// Its power at its closest, over the ambient noise's.
    excess: f64,
    gain: f64,
}

impl Transit {
    /// A vessel of the fleet's class `class` that raises the broadband level by `rise_db`.
    pub fn new(class: usize, closest_s: f64, rise_db: f64, rate: f64, seed: u64) -> Self {
        let (mut random, class) = (generator(seed, 0), &CLASSES[class]);
        let (hydrophone_m, propeller_m) =
            (random.random_range(30.0..100.0), random.random_range(2.0..7.0));
        let surface = -random.random_range(0.3..0.7);
        let mut transit = Self {
            class: class.name,
            vessel: Vessel::new(class, &mut random),
            seed,
            rate,
            throttle: random.random_range(0.92..1.04),
            closest_s,
            // The loud ones are mostly the near ones.
            closest_m: (900.0 * 10f64.powf(-rise_db / 36.0)).max(60.0)
                * random.random_range(0.7..1.4),
            metres_per_s: random.random_range(4.0..9.0),
            paths: [(hydrophone_m - propeller_m, 1.0), (hydrophone_m + propeller_m, surface)],
            excess: 10f64.powf(rise_db / 10.0) - 1.0,
            gain: 1.0,
        };
        let mut top = vec![0.0; (8.0 * rate) as usize];
        transit.add_to(&mut top, ((closest_s - 4.0) * rate) as u64);
        let power = echosift_simd::sum_of_squares(&top) / top.len() as f64;
        transit.gain = Noise::LEVEL * (transit.excess / power).sqrt();
        transit
    }

    /// The seconds from its closest until spherical spreading brings it to this share of the ambient power.
    fn reach_s(&self, share: f64) -> f64 {
        self.path_m(0, self.closest_s) / self.metres_per_s
            * (self.excess / share - 1.0).max(1.0).sqrt()
    }

    fn path_m(&self, path: usize, time_s: f64) -> f64 {
        let along_m = self.metres_per_s * (time_s - self.closest_s);
        (along_m.powi(2) + self.closest_m.powi(2) + self.paths[path].0.powi(2)).sqrt()
    }

    /// Its annotation in a scene of so many `seconds`: the time in which it is louder than the ambient noise.
    pub fn truth(&self, seconds: f64) -> Event {
        let tenths = |seconds: f64| (10.0 * seconds).round() / 10.0;
        let extra = [
            ("closest_s", format!("{:.1}", self.closest_s)),
            ("shaft_hz", format!("{:.3}", self.vessel.service_hz * self.throttle)),
            ("blades", self.vessel.blades.len().to_string()),
        ];
        Event {
            start_s: tenths(self.closest_s - self.reach_s(1.0)).max(0.0),
            end_s: tenths(self.closest_s + self.reach_s(1.0)).min(seconds),
            snr_db: Some(tenths(10.0 * (1.0 + self.excess).log10())),
            range_m: Some(tenths(self.closest_m)),
            label: Some(self.class.into()),
            extra: extra.map(|(name, text)| (name.into(), text)).into(),
            ..Event::default()
        }
    }

    /// Adds itself to samples that begin at frame `first`. The two paths' delays change as it moves,
    /// which gives the Doppler shift and Lloyd's mirror.
    pub fn add_to(&self, samples: &mut [f32], first: u64) {
        let reach_s = self.reach_s(FAINTEST);
        let frame = |seconds: f64| {
            ((seconds * self.rate) as u64).clamp(first, first + samples.len() as u64)
        };
        let frames = frame(self.closest_s - reach_s)..frame(self.closest_s + reach_s);
        if frames.is_empty() {
            return;
        }
        let closest_m = self.path_m(0, self.closest_s);
        // When the sound that a path brings at a frame was made, in oversampled frames, and its gain.
        let heard = |path: usize, frame: u64| {
            let time_s = frame as f64 / self.rate;
            let metres = self.path_m(path, time_s);
            let fade = (3.0 * (1.0 - (time_s - self.closest_s).abs() / reach_s)).clamp(0.0, 1.0);
            let made = (time_s - (metres - closest_m) / SOUND_SPEED) * self.rate * OVERSAMPLING;
            (made, self.gain * fade * self.paths[path].1 * closest_m / metres)
        };
        let steps = frames.start / STEP..frames.end.div_ceil(STEP);
        let made =
            heard(1, steps.start * STEP).0 as i64 - 3..heard(0, steps.end * STEP).0 as i64 + 4;
        let radiated = self.radiated(made.clone());
        for (step, path) in steps.flat_map(|step| [(step, 0), (step, 1)]) {
            let ((from, gain), (to, _)) =
                (heard(path, step * STEP), heard(path, (step + 1) * STEP));
            for frame in (step * STEP).max(frames.start)..((step + 1) * STEP).min(frames.end) {
                let at = from + (to - from) * (frame % STEP) as f64 / STEP as f64;
                let whole = at as i64 - i64::from(at < 0.0);
                let around = &radiated[(whole - 1 - made.start) as usize..][..4];
                samples[(frame - first) as usize] +=
                    gain as f32 * cubic(around, (at - whole as f64) as f32);
            }
        }
    }

    /// Some oversampled frames of the sound at its source.
    fn radiated(&self, frames: Range<i64>) -> Vec<f32> {
        let [hop, fade] =
            [SEGMENT_S, FADE_S].map(|it| (it * self.rate) as i64 * OVERSAMPLING as i64);
        let resampler = Resampler::new(1.0, OVERSAMPLING).expect("the rates are positive");
        let mut sound = vec![0.0; (frames.end - frames.start) as usize];
        for segment in (frames.start - fade).div_euclid(hop)..=frames.end.div_euclid(hop) {
            let mut random = generator(subseed(self.seed, 2), segment as u64);
            let length = ((hop + fade) as f64 / OVERSAMPLING) as usize + 1;
            let own = self.vessel.radiate(
                self.throttle,
                self.rate,
                length,
                &mut generator(self.seed, 1),
                &mut random,
            );
            let (own, start) = (resampler.apply(&own), segment * hop);
            for frame in frames.start.max(start)..frames.end.min(start + hop + fade) {
                let inside = (frame - start).min(start + hop + fade - frame);
                let weight = if inside < fade {
                    (FRAC_PI_2 * inside as f64 / fade as f64).sin()
                } else {
                    1.0
                };
                sound[(frame - frames.start) as usize] +=
                    weight as f32 * own[(frame - start) as usize];
            }
        }
        sound
    }
}

/// Catmull and Rom's value, a `share` of the way from the second of four points to the third.
fn cubic(points: &[f32], share: f32) -> f32 {
    let (a, b, c, d) = (points[0], points[1], points[2], points[3]);
    b + 0.5
        * share
        * (c - a + share * (2.0 * a - 5.0 * b + 4.0 * c - d + share * (3.0 * (b - c) + d - a)))
}
