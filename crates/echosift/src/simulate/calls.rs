//! Tones, sweeps, calls, clicks, knocks and pulse trains, over an array.

use std::f64::consts::{PI, TAU};
use std::path::PathBuf;

use echosift_io::{ReadOptions, message, read_geometry};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::scene::{MAX_ARRIVALS, require_snr};
use super::{Background, Kind, NoiseKind, Scene};
use crate::{Error, Result, Span, generator, subseed};

/// A scene of assorted sounds at a set signal-to-noise ratio.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
#[serde(default)]
pub struct CallsOptions {
    /// The kinds of sound, which take turns [default: all]
    #[cfg_attr(
        feature = "clap",
        arg(long, value_enum, value_name = "LIST", value_delimiter = ',')
    )]
    pub kinds: Vec<Kind>,

    /// How many sounds; 0 gives the background alone [default: one in 5 s, fewer if they are long]
    #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
    pub count: Option<usize>,

    /// Each sound's mean power over its length, against the background's within its band.
    #[cfg_attr(feature = "clap", arg(long, value_name = "DB", allow_negative_numbers = true, default_value_t = Self::default().snr))]
    pub snr: f64,

    /// Keep the sounds between these frequencies [default: 0.025 to 0.4 of the rate]
    #[cfg_attr(feature = "clap", arg(long, value_name = "LO:HI"))]
    pub band: Option<Span>,

    /// The lengths of tones, sweeps, calls and trains, in seconds.
    #[cfg_attr(feature = "clap", arg(long, value_name = "MIN:MAX", default_value_t = Self::default().duration))]
    pub duration: Span,

    /// List each pulse of a train in the truth, not the train.
    #[cfg_attr(feature = "clap", arg(long))]
    pub list_pulses: bool,

    /// The kind of noise.
    #[cfg_attr(feature = "clap", arg(long, value_enum, default_value_t))]
    pub noise: NoiseKind,

    /// The length of the recording.
    #[cfg_attr(feature = "clap", arg(long, default_value_t = Self::default().seconds))]
    pub seconds: f64,

    /// Frames a second [default: 8000, or the background's]
    #[cfg_attr(feature = "clap", arg(long, value_name = "HZ"))]
    pub rate: Option<f64>,

    /// Add the sounds to this recording, not to noise.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", conflicts_with_all = ["noise", "seconds", "channels"]))]
    pub background: Option<PathBuf>,

    /// Hydrophone positions (channel,x_m,y_m,z_m), in place of the ring.
    #[cfg_attr(
        feature = "clap",
        arg(long, value_name = "GEOMETRY.csv", conflicts_with = "channels")
    )]
    pub array: Option<PathBuf>,

    /// How many hydrophones, on a ring, half a wavelength apart at the top of the band.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t = Self::default().channels))]
    pub channels: usize,

    /// Where all sounds come from, in degrees clockwise from +y [default: anywhere]
    #[cfg_attr(feature = "clap", arg(long, value_name = "DEGREES", allow_negative_numbers = true))]
    pub bearing: Option<f64>,

    /// The speed of sound.
    #[cfg_attr(feature = "clap", arg(long, value_name = "M_PER_S", default_value_t = Self::default().sound_speed))]
    pub sound_speed: f64,

    /// The seed of the sounds and the noise.
    #[cfg_attr(feature = "clap", arg(long, value_name = "N", default_value_t))]
    pub seed: u64,
}

impl Default for CallsOptions {
    fn default() -> Self {
        Self {
            kinds: Vec::new(),
            count: None,
            snr: 15.0,
            band: None,
            duration: Span { low: 0.3, high: 1.5 },
            list_pulses: false,
            noise: NoiseKind::White,
            seconds: 60.0,
            rate: None,
            background: None,
            array: None,
            channels: 1,
            bearing: None,
            sound_speed: 1500.0,
            seed: 0,
        }
    }
}

impl CallsOptions {
    /// Plans the scene.
    pub fn scene(&self) -> Result<Scene> {
        let array = self.array.as_ref().map(read_geometry).transpose()?;
        let mut scene = match &self.background {
            Some(path) => {
                let reading = ReadOptions { rate: self.rate, ..ReadOptions::default() };
                Scene::new(Background::open(path, &reading)?)
                    .map_err(|error| error.in_file(path))?
            }
            None => {
                let channels = array.as_ref().map_or(self.channels, Vec::len);
                let (rate, seed) = (self.rate.unwrap_or(8000.0), subseed(self.seed, u64::MAX));
                Scene::noise(self.noise, rate, channels, self.seconds, seed)?
            }
        };
        if let Some((array, path)) = array.zip(self.array.as_ref()) {
            let channels = scene.background.format().channels;
            if !array.iter().map(|hydrophone| hydrophone.channel).eq(1..=channels) {
                let cause = format!("it must place each of the channels 1 to {channels}");
                return Err(Error::Data(cause.into()).in_file(path));
            }
            scene.positions = array.iter().map(|hydrophone| hydrophone.position).collect();
        }
        self.add_to(scene)
    }

    /// The files that the scene is made from.
    pub fn files(&self) -> Vec<PathBuf> {
        self.background.iter().chain(&self.array).cloned().collect()
    }

    /// Adds the sounds to a scene whose background, and array if it has one, are the caller's.
    ///
    /// The recording is cut into one slot a sound, and each falls at random within the middle of
    /// its own, so none overlap.
    pub fn add_to(&self, mut scene: Scene) -> Result<Scene> {
        let format = scene.background.format();
        let seconds = scene.background.frames() as f64 / format.rate;
        let band = self.band.unwrap_or(Span { low: 0.025 * format.rate, high: 0.4 * format.rate });
        let usual = (seconds / (3.0 * self.duration.high).max(5.0)).max(1.0);
        let count = self.count.unwrap_or(usual as usize);
        self.validate(band, format.rate)?;
        Error::require(&[(
            count as f64 * format.channels as f64 <= MAX_ARRIVALS / 20.0,
            "`count` times the number of channels may be at most 500,000",
        )])?;
        if scene.positions.is_empty() && format.channels > 1 {
            scene.positions = ring(format.channels, self.sound_speed / band.high / 2.0);
        }
        let kinds = if self.kinds.is_empty() { &Kind::ALL[..] } else { &self.kinds };
        let slot_s = seconds / count as f64;
        for (index, kind) in kinds.iter().cycle().take(count).enumerate() {
            let mut random = generator(self.seed, index as u64);
            let Span { low, high } = self.duration;
            let mut sound = kind.draw(band, low * (high / low).powf(random.random()), &mut random);
            let (place, turn): (f64, f64) = (random.random(), random.random());
            if !scene.positions.is_empty() {
                let bearing_deg = self.bearing.unwrap_or(360.0 * turn).rem_euclid(360.0);
                sound.delays_s = plane_wave(&scene.positions, bearing_deg, self.sound_speed);
                sound.bearing_deg = Some(bearing_deg);
            }
            let free_s = slot_s - sound.length_s();
            if free_s < 0.0 {
                let (label, length_s) = (&sound.label, sound.length_s());
                return Err(Error::Usage(message![
                    format!("a {label} of {length_s:.3} s does not fit in the {slot_s:.3} s"),
                    " that each sound has: lower `count` or `duration`"
                ]));
            }
            sound.start_s = index as f64 * slot_s + free_s * (0.2 + 0.6 * place);
            sound.snr_db = self.snr;
            if self.list_pulses {
                sound.each_pulse().try_for_each(|pulse| scene.add(&pulse))?;
            } else {
                scene.add(&sound)?;
            }
        }
        Ok(scene)
    }

    fn validate(&self, band: Span, rate: f64) -> Result<()> {
        require_snr(self.snr)?;
        Span::check("band", band)?;
        Span::check("duration", self.duration)?;
        Error::require(&[
            (
                band.low >= 0.0 && band.high <= rate / 2.0,
                "`band` must lie between 0 and half the rate",
            ),
            (self.duration.low * rate >= 4.0, "`duration` must be at least 4 samples"),
            (band.width() >= 1e-9 * rate, "`band` is too narrow"),
            (
                (1.0..=1e5).contains(&self.sound_speed),
                "`sound_speed` must lie between 1 and 100000",
            ),
            (self.bearing.is_none_or(f64::is_finite), "`bearing` must be a finite number"),
        ])
    }
}

/// Positions on a level circle, `spacing_m` from their neighbours. Unlike a line, a ring of three
/// or more tells every bearing from every other.
fn ring(count: usize, spacing_m: f64) -> Vec<[f64; 3]> {
    let radius = spacing_m / (2.0 * (PI / count as f64).sin());
    let angles = (0..count).map(|index| TAU * index as f64 / count as f64);
    angles.map(|angle| [radius * angle.cos(), radius * angle.sin(), 0.0]).collect()
}

/// The delays of a level plane wave, counted from its first arrival.
fn plane_wave(positions: &[[f64; 3]], bearing_deg: f64, sound_speed: f64) -> Vec<Option<f64>> {
    let (east, north) = bearing_deg.to_radians().sin_cos();
    let towards = positions.iter().map(|[x, y, _]| x * east + y * north);
    let nearest = towards.clone().fold(f64::MIN, f64::max);
    towards.map(|metres| Some((nearest - metres) / sound_speed)).collect()
}
