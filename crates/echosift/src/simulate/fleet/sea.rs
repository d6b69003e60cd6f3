//! What lies between a ship and the file: range, multipath, ambient noise and the recorder.

use rand::RngExt;

use super::sound::{STEP, add_at_level, high_pass, low_pass, white};
use crate::Generator;

const SOUND_SPEED: f64 = 1500.0;

/// A ship's sound as recorded at a random site, while the ship passes on a straight course.
pub fn record(radiated: &[f32], rate: f64, random: &mut Generator) -> Vec<f32> {
    let closest_m = 150.0 * 8f64.powf(random.random());
    let mut sound = vec![0.0; radiated.len()];
    // Spreading between spherical and cylindrical, against an ambient level that varies by the day.
    let snr_db = 19.0 - 15.0 * (closest_m / 150.0).log10() + random.random_range(-3.0..3.0);
    add_at_level(&mut sound, &propagate(radiated, rate, closest_m, random), snr_db);

    let mut wind = white(sound.len(), random);
    low_pass(&mut wind, random.random_range(300.0..900.0) / rate, 0.05);
    add_at_level(&mut sound, &wind, random.random_range(-6.0..0.0));
    let mut far_shipping = white(sound.len(), random);
    high_pass(&mut far_shipping, 15.0 / rate);
    low_pass(&mut far_shipping, random.random_range(40.0..100.0) / rate, 0.0);
    add_at_level(&mut sound, &far_shipping, random.random_range(-6.0..0.0));
    if random.random_bool(0.3) {
        add_at_level(
            &mut sound,
            &shrimp(radiated.len(), rate, random),
            random.random_range(-20.0..-10.0),
        );
    }

    let peak = sound.iter().fold(f32::MIN_POSITIVE, |peak, sample| peak.max(sample.abs()));
    let gain = random.random_range(0.3..0.9) / peak;
    sound.iter_mut().for_each(|sample| *sample *= gain);
    sound
}

/// The sum over the direct path and the source's first images in the surface and the seabed. Their
/// delays change as the ship moves, which draws the interference pattern of a passage.
fn propagate(radiated: &[f32], rate: f64, closest_m: f64, random: &mut Generator) -> Vec<f32> {
    let water_m = random.random_range(30.0..150.0);
    let (source_m, receiver_m) =
        (random.random_range(2.0..7.0), water_m - random.random_range(1.0..10.0));
    let (surface, seabed) = (-random.random_range(0.3..0.7), random.random_range(0.2..0.5));
    // Each image's height over the receiver, and its strength.
    let images: [(f64, f32); 4] = [
        (receiver_m - source_m, 1.0),
        (receiver_m + source_m, surface),
        (2.0 * water_m - receiver_m - source_m, seabed),
        (2.0 * water_m + receiver_m - source_m, surface * seabed),
    ];
    let metres_per_s = random.random_range(3.0..8.0);
    let closest_s = random.random::<f64>() * radiated.len() as f64 / rate;

    let mut received = vec![0.0; radiated.len()];
    for (index, block) in received.chunks_mut(STEP).enumerate() {
        let along_m = metres_per_s * ((index * STEP) as f64 / rate - closest_s);
        let path_m =
            |height_m: f64| (closest_m.powi(2) + along_m.powi(2) + height_m.powi(2)).sqrt();
        for (height_m, strength) in images {
            let delay = (path_m(height_m) - path_m(images[0].0)) / SOUND_SPEED * rate;
            let gain = strength * (closest_m / path_m(height_m)).powf(0.75) as f32;
            let late = delay.fract() as f32;
            for (lag, share) in [(delay as usize, 1.0 - late), (delay as usize + 1, late)] {
                if let Some(start) = (index * STEP).checked_sub(lag) {
                    let earlier = &radiated[start..start + block.len()];
                    echosift_simd::add_scaled(block, gain * share, earlier);
                }
            }
        }
    }
    // A rough surface and a lossy seabed take more of the high frequencies the longer the way.
    low_pass(&mut received, 4e6 / closest_m / rate, 0.0);
    received
}

/// Snaps at random times, most of them faint.
fn shrimp(length: usize, rate: f64, random: &mut Generator) -> Vec<f32> {
    let mut snaps = vec![0.0; length];
    let count = random.random_range(5.0..40.0) * length as f64 / rate;
    for _ in 0..count as usize {
        snaps[random.random_range(0..length)] += 1.0 / random.random_range(0.15..1.0);
    }
    high_pass(&mut snaps, 2000.0 / rate);
    snaps
}
