//! What a recording is correlated with: a replica made to suit it, or a band-pass filter.

use std::f64::consts::{PI, TAU};
use std::path::Path;

use echosift_io::{Audio, ReadOptions, Recording, message};
use echosift_signal::{MatchedFilter, Resampler, analytic};
use num_complex::{Complex32, Complex64};

use super::Chirp;
use crate::detect::{DetectOptions, Format};
use crate::simulate::Wave;
use crate::{Error, Result, Span};

/// The most samples in a kernel.
const LONGEST: f64 = (1 << 22) as f64;
/// The share of a pulse's energy that lies beyond each edge of its band.
const OUTSIDE: f64 = 0.005;

/// A pulse in the recording's own rate and kind of samples. Frequencies here are those of the
/// samples: for complex ones, offsets from the centre frequency.
pub(super) struct Kernel {
    pub samples: Vec<Complex32>,
    /// The sample that stands for time zero.
    pub origin: usize,
    format: Format,
}

impl Kernel {
    /// The replica, limited to the band if there is one; or else the band-pass filter alone.
    pub fn new(options: &DetectOptions, format: Format) -> Result<Self> {
        let centre = if format.complex { options.centre_frequency } else { 0.0 };
        let band =
            options.band.map(|band| Span { low: band.low - centre, high: band.high - centre });
        let sonar = &options.sonar;
        let convert = |pulse: &Audio| Self::recorded(pulse, format, options.centre_frequency);
        let replica = if let Some(path) = &sonar.replica {
            let variable = sonar.replica_variable.clone();
            let reading =
                ReadOptions { rate: sonar.replica_rate, variable, ..ReadOptions::default() };
            let pulse = read_replica(path, reading, format).and_then(|pulse| convert(&pulse));
            pulse.map_err(|error| error.in_file(path))?
        } else if let Some(pulse) = &sonar.pulse {
            convert(pulse)?
        } else if let Some(chirp) = sonar.chirp {
            Self::chirp(chirp, format, centre)?
        } else {
            return Self::band_pass(band.unwrap_or(format.frequencies(0.0)), format);
        };
        let Some(band) = band else { return Ok(replica) };
        let own = replica.spectrum().band();
        if own.low >= band.high || band.low >= own.high {
            return Err(Error::Data("`band` holds none of the transmitted pulse".into()));
        }
        replica.through(&Self::band_pass(band, format)?)
    }

    /// Complex samples, of which a real recording takes the real part.
    fn of(mut samples: Vec<Complex32>, origin: usize, format: Format) -> Self {
        if !format.complex {
            samples.iter_mut().for_each(|sample| sample.im = 0.0);
        }
        Self { samples, origin, format }
    }

    fn chirp(chirp: Chirp, format: Format, centre: f64) -> Result<Self> {
        let Chirp { from_hz, to_hz, seconds, taper } = chirp;
        let (from_hz, to_hz) = (from_hz - centre, to_hz - centre);
        check_fit(Span { low: from_hz.min(to_hz), high: from_hz.max(to_hz) }, format, centre)?;
        let wave = Wave::Sweep { from_hz, to_hz, taper };
        let sample = |at: usize| {
            let part = |phase| wave.value(at as f64 / format.rate, seconds, phase) as f32;
            Complex32::new(part(0.0), part(-PI / 2.0))
        };
        Ok(Self::of((0..checked_length(seconds * format.rate)?).map(sample).collect(), 0, format))
    }

    fn recorded(pulse: &Audio, format: Format, centre_hz: f64) -> Result<Self> {
        let [values] = &pulse.channels[..] else {
            let count = pulse.channels.len();
            return Err(Error::Data(format!("a replica has one channel, not {count}").into()));
        };
        checked_length(pulse.frames() as f64)?;
        checked_length(pulse.seconds() * format.rate)?;
        let mut samples: Vec<Complex32> = match pulse.complex {
            true => from_pairs(values),
            false => {
                let mean = (echosift_simd::sum(values) / values.len() as f64) as f32;
                values.iter().map(|value| (value - mean).into()).collect()
            }
        };
        if !echosift_simd::sum_of_squares(&to_pairs(&samples)).is_normal() {
            return Err(Error::Data("the replica is silent or not finite".into()));
        }
        if (pulse.rate, pulse.complex) == (format.rate, format.complex) {
            return Ok(Self::of(samples, 0, format));
        }

        // Down to zero frequency, across to the recording's rate, and up to where the band lies.
        let band = Self::of(samples.clone(), 0, Format::of(pulse)).spectrum().band();
        let zero = |complex: bool| if complex { centre_hz } else { 0.0 };
        let shift = zero(pulse.complex) - zero(format.complex);
        check_fit(
            Span { low: band.low + shift, high: band.high + shift },
            format,
            zero(format.complex),
        )?;
        if !pulse.complex {
            let mut padded: Vec<f32> = samples.iter().map(|sample| sample.re).collect();
            padded.resize((2 * samples.len()).next_power_of_two(), 0.0);
            samples.copy_from_slice(&analytic(&padded)[..values.len()]);
        }
        let middle = band.low.midpoint(band.high);
        mix(&mut samples, -middle / pulse.rate, 0.0);
        let pairs = Resampler::new(pulse.rate, format.rate)?.apply_complex(&to_pairs(&samples));
        let mut samples = from_pairs(&pairs);
        mix(&mut samples, (middle + shift) / format.rate, 0.0);
        Ok(Self::of(samples, 0, format))
    }

    /// A sinc under a Blackman window. Its edges each take a sixth of the band's width to fall.
    fn band_pass(band: Span, format: Format) -> Result<Self> {
        let width = band.width() / format.rate;
        let half = checked_length(32.0 / width)
            .map_err(|_| Error::Data("`band` is too narrow to filter at this rate".into()))?
            / 2;
        let tap = |at: usize| {
            let (lag, angle) = (at as f64 - half as f64, PI * at as f64 / half as f64);
            let sinc = if at == half { 1.0 } else { (PI * width * lag).sin() / (PI * width * lag) };
            Complex32::from((sinc * (0.42 - 0.5 * angle.cos() + 0.08 * (2.0 * angle).cos())) as f32)
        };
        let mut samples: Vec<Complex32> = (0..=2 * half).map(tap).collect();
        mix(&mut samples, band.low.midpoint(band.high) / format.rate, -(half as f64));
        Ok(Self::of(samples, half, format))
    }

    /// This kernel after a symmetric filter, with the tails that the filter gives it.
    fn through(&self, filter: &Self) -> Result<Self> {
        let lead = vec![Complex32::ZERO; 2 * filter.origin];
        let padded = Self::of([&lead[..], &self.samples].concat(), 0, self.format);
        let samples = filter.filter()?.apply(&padded.values());
        Ok(Self::of(samples, self.origin + filter.origin, self.format))
    }

    /// The samples as a recording stores them.
    pub fn values(&self) -> Vec<f32> {
        match self.format.complex {
            true => to_pairs(&self.samples),
            false => self.samples.iter().map(|sample| sample.re).collect(),
        }
    }

    /// For each length, the share of the energy in the kernel's start of that length.
    pub fn shares(&self) -> Vec<f32> {
        let energies = self.samples.iter().map(|sample| f64::from(sample.norm()).powi(2));
        let (total, mut sum) = (energies.clone().sum::<f64>(), 0.0);
        let shares = energies.map(|energy| {
            sum += energy;
            ((sum - energy) / total) as f32
        });
        shares.collect()
    }

    pub fn filter(&self) -> Result<MatchedFilter> {
        Ok(MatchedFilter::new(&self.values(), self.format.complex)?)
    }

    pub fn spectrum(&self) -> Spectrum {
        let size = (2 * self.samples.len()).next_power_of_two().max(256);
        let mut bins = self.samples.clone();
        bins.resize(size, Complex32::ZERO);
        echosift_signal::plan::forward(size).process(&mut bins);
        let mut power: Vec<f64> = bins.iter().map(|bin| f64::from(bin.norm()).powi(2)).collect();
        let mut first = 0;
        if self.format.complex {
            // Band-pass sampling may wrap the band round the ends of the spectrum. So the circle of
            // frequencies is opened opposite its centre of mass, if it has one.
            let turn = |(bin, &power): (usize, &f64)| {
                Complex64::from_polar(power, TAU * bin as f64 / size as f64)
            };
            let mass: Complex64 = power.iter().enumerate().map(turn).sum();
            let centre =
                if mass.norm() > 0.05 * power.iter().sum::<f64>() { mass.arg() } else { 0.0 };
            first = (centre / TAU * size as f64) as isize - size as isize / 2;
            power.rotate_left(first.rem_euclid(size as isize) as usize);
        } else {
            power.truncate(size / 2 + 1);
        }
        let bin_hz = self.format.rate / size as f64;
        Spectrum { power, first_hz: first as f64 * bin_hz, bin_hz }
    }
}

/// A replica that states no rate has the recording's, if its samples are of the same kind.
fn read_replica(path: &Path, reading: ReadOptions, format: Format) -> Result<Audio> {
    let rate = reading.rate.or(Some(format.rate));
    let pulse = echosift_io::read(path, &ReadOptions { rate, ..reading.clone() })?;
    if pulse.complex != format.complex && Recording::open(path, &reading).is_err() {
        let cause = "only one of the replica and the recording is complex, so give `replica_rate`";
        return Err(Error::Data(cause.into()));
    }
    Ok(pulse)
}

/// A kernel's power at rising frequencies.
pub(super) struct Spectrum {
    power: Vec<f64>,
    first_hz: f64,
    bin_hz: f64,
}

impl Spectrum {
    /// The band that holds nearly all of the energy.
    pub fn band(&self) -> Span {
        let beyond = OUTSIDE * self.power.iter().sum::<f64>();
        let margin = |bins: &mut dyn Iterator<Item = &f64>| {
            let mut sum = 0.0;
            bins.take_while(|&power| {
                sum += power;
                sum < beyond
            })
            .count()
        };
        let low = margin(&mut self.power.iter());
        let high = (self.power.len() - 1 - margin(&mut self.power.iter().rev())).max(low + 1);
        let hz = |bin: usize| self.first_hz + bin as f64 * self.bin_hz;
        Span { low: hz(low), high: hz(high) }
    }

    /// How many independent values a second filtered white noise has: `(sum P)^2 / sum P^2`.
    pub fn independent_hz(&self) -> f64 {
        let total: f64 = self.power.iter().sum();
        self.bin_hz / self.power.iter().map(|power| (power / total).powi(2)).sum::<f64>()
    }
}

/// Multiplies by a tone of `frequency` cycles a sample, given the index of the first sample.
pub(super) fn mix(samples: &mut [Complex32], frequency: f64, first: f64) {
    let step = Complex64::cis(TAU * frequency);
    let mut tone = Complex64::cis(TAU * (frequency * first).fract());
    for sample in samples {
        *sample *= Complex32::new(tone.re as f32, tone.im as f32);
        tone *= step;
    }
}

pub(super) fn to_pairs(samples: &[Complex32]) -> Vec<f32> {
    bytemuck::cast_slice(samples).to_vec()
}

fn from_pairs(values: &[f32]) -> Vec<Complex32> {
    values.as_chunks().0.iter().map(|&[re, im]| Complex32::new(re, im)).collect()
}

fn checked_length(samples: f64) -> Result<usize> {
    if (1.5..=LONGEST).contains(&samples) {
        return Ok(samples.round() as usize);
    }
    Err(Error::Data(
        format!("a pulse of {samples:.0} samples is outside the limits, 2 to {LONGEST}").into(),
    ))
}

/// Fails unless the samples can hold a band, given as offsets from `centre`. In complex samples a
/// band may wrap round, so long as its middle is in place.
fn check_fit(band: Span, format: Format, centre: f64) -> Result<()> {
    let nyquist = format.rate / 2.0;
    let fits = match format.complex {
        true => band.width() <= format.rate && band.low.midpoint(band.high).abs() <= nyquist,
        false => band.low >= 0.0 && band.high <= nyquist,
    };
    if fits {
        return Ok(());
    }
    let held = format.frequencies(centre);
    Err(Error::Data(message![
        format!(
            "the pulse covers {:.0} to {:.0} Hz, but the recording holds {:.0} to {:.0} \
         Hz; ",
            band.low + centre,
            band.high + centre,
            held.low,
            held.high
        ),
        "complex samples are placed by `centre_frequency`"
    ]))
}
