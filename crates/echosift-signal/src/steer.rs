//! One beam in the time domain: delay and sum.

use std::f64::consts::{PI, TAU};

use crate::Geometry;

/// The taps on each side of an interpolated sample.
const SIDE: usize = 16;

/// The weights of samples `-15..=16` that give the value a `fraction` past sample 0: a sinc under a
/// Hann window.
pub fn fractional_delay(fraction: f64) -> [f32; 2 * SIDE] {
    std::array::from_fn(|tap| {
        let angle = PI * (tap as f64 + 1.0 - SIDE as f64 - fraction);
        let sinc = if angle == 0.0 { 1.0 } else { angle.sin() / angle };
        (sinc * (0.5 + 0.5 * (angle / SIDE as f64).cos())) as f32
    })
}

/// The mean of the channels, each delayed so that a level plane wave from one bearing is as at the
/// array's centre.
pub struct Beam {
    /// For each channel, in samples.
    leads: Vec<f64>,
    /// What zero stands for in complex samples, in cycles a sample.
    carrier: Option<f64>,
}

impl Beam {
    /// For samples at `rate`, which are complex if they have a `centre_hz`.
    pub fn new(geometry: &Geometry, degrees: f64, rate: f64, centre_hz: Option<f64>) -> Self {
        let leads =
            geometry.leads(degrees.to_radians(), 0.0).iter().map(|lead| lead * rate).collect();
        Self { leads, carrier: centre_hz.map(|hz| hz / rate) }
    }

    /// How many samples on each side an output depends on.
    pub fn reach(&self) -> usize {
        self.leads.iter().fold(0.0, |most, lead| lead.abs().max(most)) as usize + SIDE + 1
    }

    /// The beam, as long as the channels. Beyond their ends they are taken to hold their means.
    pub fn apply(&self, channels: &[Vec<f32>]) -> Vec<f32> {
        let (length, width) = (channels[0].len(), 1 + usize::from(self.carrier.is_some()));
        let (mut beam, margin) = (vec![0.0; length], self.reach() * width);
        let mut padded = vec![0.0; length + 2 * margin];
        for (samples, lead) in channels.iter().zip(&self.leads) {
            let own = &mut padded[margin..][..length];
            own.copy_from_slice(samples);
            match self.carrier {
                None => crate::remove_dc(own),
                Some(carrier) => {
                    let turn =
                        num_complex::Complex32::cis((-TAU * (carrier * lead).fract()) as f32);
                    bytemuck::cast_slice_mut(own)
                        .iter_mut()
                        .for_each(|it: &mut num_complex::Complex32| *it *= turn);
                }
            }
            let whole = (-lead).floor();
            let first =
                margin.wrapping_add_signed((whole as isize + 1 - SIDE as isize) * width as isize);
            let taps = fractional_delay(-lead - whole).map(|tap| tap / channels.len() as f32);
            // In stretches that stay in the cache from tap to tap.
            for (beam, start) in beam.chunks_mut(2048).zip((first..).step_by(2048)) {
                for (index, tap) in taps.iter().enumerate() {
                    let samples = &padded[start + index * width..][..beam.len()];
                    echosift_simd::add_scaled(beam, *tap, samples);
                }
            }
        }
        beam
    }
}
